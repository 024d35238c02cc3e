"""Exact beliefs.

Summing the continuous nodes out leaves one likelihood table per component of findings, and the
rest is a discrete junction tree. A trait's mean and variance are then tables over its own discrete
ancestors only, mixed by those ancestors' joint posterior.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs, first_lines, lines_of
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.additive import Additive
from traitnet.inference.exact.elimination import best_elimination
from traitnet.inference.exact.tree import Calibrated, Tree
from traitnet.inference.factors import log_table, safe_log
from traitnet.inference.gaussian import POINT_MASS, Findings, condition, posterior
from traitnet.inference.moments import Moments, mixture
from traitnet.inference.query import Query, States
from traitnet.network.graph import as_set, nodes_in, union

_MOST_AXES = 20  # NumPy slows down with many axes, so wider sets of tables are made in turns
_OVERHEAD = 10_000  # cells: the time that any joint table costs, however small
_FEW_TABLES = 200
_COPIES = 6  # the arrays behind one trait's table: mean, variance, covariances, temporaries
_LAST_AXIS = np.zeros(1, dtype=np.intp)  # as an index, it broadcasts to the rows if states vary


class TooLargeError(Exception):
    """The tables would pass the limit."""


class Mixture(NamedTuple):
    """Given each state of the discrete nodes, the hidden continuous ones are Gaussian."""

    nodes: int
    weights: Floats  # an axis for each node of `states` that is free, and then the rows
    states: States
    moments: Moments


class Exact:
    """A plan whose size is known before anything is allocated.

    It gives the marginals of the query's targets; or, given `families`, each such set's mixture.
    """

    def __init__(
        self, query: Query, limit: float, families: Sequence[int] | None, uses: int
    ) -> None:
        self.query, self.limit, self.cells = query, limit, 0
        network = query.network
        if query.drawn:
            raise TooLargeError
        for component in query.components:
            self._spend(query.cells(component.scope) * _COPIES)
            # Gaps make every slope an array of rows, and eliminating their nodes links them all.
            self._spend((component.hidden & query.uncertain).bit_count() ** 3 // 8)
        self._tables = []
        scopes = []
        for node in nodes_in(query.discrete & ~query.cut):
            family = (*network.parents[node], node)
            fixed = [other for other in family if query.fixed >> other & 1]
            free = [other for other in family if other not in fixed]
            table = log_table(network, node).transpose([family.index(i) for i in free + fixed])
            self._tables.append((table[..., None] if fixed else table[..., None].copy(), fixed))
            scopes.append(free)
        self._uncertain = nodes_in(query.uncertain & query.free)
        scopes += [[node] for node in self._uncertain]

        linked = [*map(as_set, scopes), *(component.scope for component in query.components)]
        elimination = best_elimination(frozenset(linked), tuple(network.sizes), limit / 2, uses)
        if elimination is None:
            raise TooLargeError
        self.tree = Tree(elimination, network.sizes)
        self._spend(2 * sum(self.tree.cells))
        self._axes = [self.tree.axes(component.scope) for component in query.components]

        self._additive = None
        if families is None:
            traits = nodes_in(query.targets & query.hidden)
            shifted = as_set(t for t in traits if not query.supports[t] & query.switching)
            switched = union(query.supports, as_set(traits) & ~shifted)
            if shifted and (
                not switched or union(query.supports, shifted) & query.free & ~switched
            ):
                self._additive = Additive(query, self.tree, shifted)
                self._spend(self._additive.cells)
                traits = [trait for trait in traits if not shifted >> trait & 1]
            families = [1 << trait for trait in traits]
        self._turns = self._plan_tables(families)
        self._program = self.tree.program(scopes + self._axes)
        self._state_lines = lines_of(network, self.tree.nodes)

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

    def calibrate(self, evidence: Evidence, point_mass: float = POINT_MASS) -> Calibrated:
        query, sizes = self.query, self.query.network.sizes
        fixed = query.fixed_states(evidence)
        factors = [
            table[..., *map(fixed.get, given), _LAST_AXIS] if given else table
            for table, given in self._tables
        ]
        factors += [safe_log(evidence.likelihood(node, sizes[node])) for node in self._uncertain]
        findings = Findings.of(query, evidence)._replace(point_mass=point_mass)
        for component, axes in zip(query.components, self._axes, strict=True):
            table = condition(query, component, fixed | query.mesh(axes), findings).log_likelihood
            factors.append(_filled(table, [sizes[node] for node in axes]))
        calibrated = Calibrated(self.tree, self._program, factors, evidence.rows)
        at_points = any(f.max() > POINT_MASS / 2 for f in factors[len(factors) - len(self._axes) :])
        if at_points and point_mass == POINT_MASS:
            # Take the stand-in density of point masses out again: raising it by 1 counts the hits.
            possible = calibrated.log_evidence > -np.inf
            raised = self.calibrate(evidence, POINT_MASS + 1).log_evidence[possible]
            hits = np.round(raised - calibrated.log_evidence[possible])
            calibrated.log_evidence[possible] -= hits * POINT_MASS
        return calibrated

    def mixtures(self, calibrated: Calibrated, evidence: Evidence) -> Iterator[Mixture]:
        query = self.query
        fixed, findings = query.fixed_states(evidence), Findings.of(query, evidence)
        for turn in self._turns:
            support = steps = 0
            for _, own_support, own_steps in turn:
                support, steps = support | own_support, steps | own_steps
            axes = nodes_in(steps)
            states = fixed | query.mesh(self.tree.nodes[step] for step in axes)
            together = [family for family, _, _ in turn if family.bit_count() > 1]
            moments = Moments(
                posterior(query, support, states, findings), [*together, query.network.outcomes]
            )
            for family, _, own in turn:
                weights = calibrated.joint(own).reshape(calibrated.spread(own, axes))
                yield Mixture(family, weights, states, moments)

    def beliefs(self, evidence: Evidence) -> Beliefs:
        query, rows = self.query, evidence.rows
        first = first_lines(query.network)
        calibrated = self.calibrate(evidence)
        beliefs = Beliefs.blank(query.network, rows)
        beliefs.log_evidence = calibrated.log_evidence
        means, variances = beliefs.moments[MEAN], beliefs.moments[VARIANCE]
        if query.targets & query.free:
            means[self._state_lines] = calibrated.marginals
        means[[first[node] for node in nodes_in(query.targets & query.fixed)]] = 1
        if self._additive:
            lines = [first[node] for node in self._additive.targets]
            findings = Findings.of(query, evidence)
            fixed = query.fixed_states(evidence)
            means[lines], variances[lines] = self._additive.moments(calibrated, fixed, findings)
        for nodes, weights, _, moments in self.mixtures(calibrated, evidence):
            node, shape = nodes.bit_length() - 1, weights.shape[:-1]
            tables = weights, *moments.figures(query, node)
            flat = [_filled(table, shape).reshape(weights.size // rows, -1).T for table in tables]
            means[first[node]], variances[first[node]] = mixture(*flat)
        beliefs.spread_risks(query.network, query.targets & query.network.outcomes)
        return beliefs


def _filled(table: Any, shape: Sequence[int]) -> Floats:
    """The table with a value in every cell, and a last axis of the rows or of 1."""
    table = np.asarray(table)
    full = (*shape, table.shape[-1] if table.ndim else 1)
    if table.shape == full:
        return np.asarray(table)
    filled = np.empty(full)
    filled[...] = table
    return filled
