"""The plan of an exact query, made from the graph alone.

Summing the continuous nodes out leaves one likelihood table per component of findings, and the
rest is a discrete junction tree. A trait's mean and variance are then tables over its own discrete
ancestors only, mixed by those ancestors' joint posterior. One lone additive finding may go without
its table, as a Fourier integral.
"""

import math
from collections.abc import Sequence
from functools import cached_property

from traitnet.inference.exact.additive import Additive
from traitnet.inference.exact.elimination import best_elimination
from traitnet.inference.exact.fourier import Fourier
from traitnet.inference.exact.tree import Tree
from traitnet.inference.query import Component, Query
from traitnet.network.graph import as_set, nodes_in, union

_MOST_AXES = 20  # NumPy slows down with many axes, so wider sets of tables are made in turns
_OVERHEAD = 10_000  # cells: the time that any joint table costs, however small
_FEW_TABLES = 200
_SMALL_TABLE = 3**6  # cells: a likelihood this small is as quick as the integral for any rows
_INTEGRAL_CELLS = 2**16  # the likelihood's cells, over all rows, that cost as much as setting it up
_COPIES = 6  # the arrays behind one trait's table: mean, variance, covariances, temporaries


class TooLargeError(Exception):
    """The tables would pass the limit."""


class Plan:
    """A plan whose size is known before anything is allocated.

    It gives the marginals of the query's targets; or, given `families`, each such set's mixture.
    `order` is one of elimination that may be good enough, for these nodes or more.
    """

    def __init__(
        self,
        query: Query,
        limit: float,
        families: Sequence[int] | None,
        uses: int,
        integrate: bool = False,
        order: tuple[int, ...] = (),
    ) -> None:
        self.query, self.limit, self.cells = query, limit, 0
        graph = query.graph
        if query.drawn:
            raise TooLargeError
        self.integrated = (
            to_integrate(query, limit, uses) if integrate and families is None else None
        )
        self.components = [each for each in query.components if each is not self.integrated]
        for component in self.components:
            self._spend(query.cells(component.scope) * _COPIES)
            # Gaps make every slope an array of rows, and eliminating their nodes links them all.
            self._spend((component.hidden & query.uncertain).bit_count() ** 3 // 8)
        # For each table: its node, its shape, the order for its axes, and its fixed nodes.
        self.tables, scopes = [], []
        for node in nodes_in(query.discrete & ~query.cut & ~query.bounded):
            family = (*graph.parents[node], node)
            fixed = [other for other in family if query.fixed >> other & 1]
            free = [other for other in family if other not in fixed]
            shape = [graph.sizes[i] for i in family]
            self.tables.append((node, shape, [family.index(i) for i in free + fixed], fixed))
            scopes.append(free)
        self.uncertain = nodes_in(query.uncertain & query.free)
        scopes += [[node] for node in self.uncertain]

        linked = [*map(as_set, scopes), *(component.scope for component in self.components)]
        elimination = best_elimination(frozenset(linked), graph.sizes, limit / 2, uses, order)
        if elimination is None:
            raise TooLargeError
        self.tree = Tree(elimination, graph.sizes)
        self._spend(2 * sum(self.tree.cells))
        self.axes = [self.tree.axes(component.scope) for component in self.components]

        self.additive = self.fourier = None
        if self.integrated:
            self.additive = Additive(
                query, self.tree, query.targets & query.hidden, self.integrated.scope
            )
            self._spend(
                Fourier.cells(self.tree, self.additive.indicators) + self.additive.form_cells
            )
            self.fourier, families = Fourier(self.tree, self.additive.indicators), []
        if families is None:
            traits = nodes_in(query.targets & query.hidden)
            shifted = as_set(t for t in traits if not query.supports[t] & query.switching)
            switched = union(query.supports, as_set(traits) & ~shifted)
            if shifted and (
                not switched or union(query.supports, shifted) & query.free & ~switched
            ):
                self.additive = Additive(query, self.tree, shifted)
                self._spend(self.additive.cells)
                traits = [trait for trait in traits if not shifted >> trait & 1]
            families = [1 << trait for trait in traits]
        self.turns = self._plan_tables(families)
        self.program = self.tree.program(scopes + self.axes)
        self.state_slots = graph.slots_of(self.tree.nodes)

    @cached_property
    def fits_without_integral(self) -> bool:
        try:
            Plan(self.query, self.limit, None, 1)
        except TooLargeError:
            return False
        return True

    def _spend(self, cells: int) -> None:
        self.cells += cells
        if self.cells > self.limit:
            raise TooLargeError

    def _plan_tables(self, families: Sequence[int]) -> list[list[tuple[int, int, int]]]:
        """Turns of (family, its support, its scope as steps), each on one set of axes."""
        query, tree = self.query, self.tree
        turns: list[list[tuple[int, int, int]]] = []
        axes, joints = 0, {0}
        for family in families:
            support = union(query.supports, family)
            self._spend(query.cells(support & query.free) * _COPIES * family.bit_count())
            steps = tree.steps(support & query.free)
            for joint in list(tree.route(steps, joints)):
                joints.add(joint)
                self._spend(math.prod(tree.sizes[step] for step in nodes_in(joint)))
            if len(joints) > _FEW_TABLES + self.limit / _OVERHEAD:
                raise TooLargeError
            if not turns or (steps & ~axes and (axes | steps).bit_count() > _MOST_AXES):
                turns.append([])
                axes = 0
            turns[-1].append((family, support, steps))
            axes |= steps
        return turns


def to_integrate(query: Query, limit: float, uses: int) -> Component | None:
    """The widest component of one additive finding, if the integral is cheaper than its table."""
    lone = [
        component
        for component in query.components
        if component.observed.bit_count() == 1
        and not (component.hidden | component.observed) & query.switching
    ]
    if not lone:
        return None
    widest = max(lone, key=lambda component: query.cells(component.scope))
    cells = query.cells(widest.scope)
    if cells <= _SMALL_TABLE or (cells * uses <= _INTEGRAL_CELLS and 4 * _COPIES * cells <= limit):
        return None
    return None if union(query.supports, query.targets & query.hidden) & query.switching else widest
