"""Networks of the same nodes, in which discrete parents only shift the continuous ones.

Each is a linear system x = B x + z with a row for each slot, then for each hidden cause, then one
for padding. For a state, z is its indicator. Otherwise z is the intercept plus independent noise.
A node with a liability has that in its first slot.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.stacked.elimination import NONE, eliminated
from traitnet.inference.stacked.forest import Forest
from traitnet.network.graph import Graph
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode


class Layout:
    """Where the nodes are in the arrays, which is the same for every network."""

    def __init__(self, network: Network) -> None:
        self.graph: Graph = network.graph
        self.slots = self.graph.first_slots[-1]
        self.first = dict(zip(network.names, self.graph.first_slots, strict=False))
        tabled = [isinstance(node, DiscreteNode) for node in network.nodes]
        self.discrete = [i for i, has_table in enumerate(tabled) if has_table]
        self.continuous = [i for i, has_table in enumerate(tabled) if not has_table]
        self.places = {network.nodes[node].name: i for i, node in enumerate(self.discrete)}
        self.sizes = tuple(network.sizes[node] for node in self.discrete)
        self.states = self.graph.slots_of(
            self.discrete
        )  # the slot of each of the discrete nodes' states
        self.starts = np.cumsum([0, *self.sizes])[:-1]  # the first state of each discrete node
        # (discrete nodes, the most states): the states of each, padded with its first.
        ranks = np.arange(max(self.sizes, default=1))
        self.cells = self.starts[:, None] + ranks * (ranks < np.c_[list(self.sizes)])
        self.own = np.array(self.graph.first_slots)[self.continuous]  # the slots that have noise
        self.liable = {node.name for node in network.nodes if node.has_liability}

    def families(self, network: Network) -> tuple[tuple[int, ...], ...]:
        nodes = (network.nodes[i] for i in self.discrete)
        return tuple((*map(self.places.__getitem__, n.parents), i) for i, n in enumerate(nodes))

    def is_additive(self, network: Network) -> bool:
        nodes: Any = network.nodes
        if self.liable and not all(self.liable.isdisjoint(node.parents) for node in nodes):
            return False
        return not any([nodes[i].discrete_parents for i in self.continuous])  # noqa: C419


class Equation(NamedTuple):
    """One node of each network, taken in an order that puts parents first."""

    row: Ints  # (networks,)
    parents: Ints  # (networks, parents)
    slopes: Floats


@dataclass(frozen=True)
class Stack:
    layout: Layout
    numbers: Ints  # (networks,): the place of each among those that were given
    equations: list[Equation]
    intercepts: Floats  # (networks, rows)
    noise: Floats  # (networks, rows): variances
    chances: Floats  # (networks, states), without evidence
    forest: Forest

    def take(self, networks: Ints) -> Self:
        equations = [Equation(r[networks], p[networks], s[networks]) for r, p, s in self.equations]
        arrays = self.intercepts[networks], self.noise[networks], self.chances[networks]
        forest = self.forest.take(networks)
        taken = type(self)(self.layout, self.numbers[networks], equations, *arrays, forest)
        taken.__dict__["means"] = self.means[networks]
        return taken

    def held(self, slots: Bools) -> Self:
        """The networks with these slots cut off from their parents."""
        free = np.pad(~slots, (0, self.noise.shape[1] - len(slots)))
        equations = [e._replace(slopes=e.slopes * free[e.row, None]) for e in self.equations]
        return replace(self, equations=equations)

    @cached_property
    def means(self) -> Floats:
        """(networks, rows), without evidence."""
        inputs = self.intercepts.copy()
        inputs[:, self.layout.states] = self.chances
        return self.solved(inputs[..., None])[..., 0]

    def units(self, rows: Ints | Sequence[int]) -> Floats:
        """(networks, rows, k): a 1 in each of these rows, which are (k,) or (networks, k)."""
        found = np.zeros((*self.noise.shape, np.shape(rows)[-1]))
        found[np.arange(len(found))[:, None], rows, np.arange(found.shape[2])] = 1
        return found

    def solved(self, inputs: Floats) -> Floats:
        """x for each z, both (networks, rows, k)."""
        flat = inputs.reshape(self.noise.size, inputs.shape[2]).copy()
        for row, parents, slopes in self._flat_equations if flat.size else ():
            flat[row] += (slopes[:, None] @ flat.take(parents, axis=0))[:, 0]
        return flat.reshape(inputs.shape)

    def traced(self, weights: Floats) -> Floats:
        """Weighted sums of x as weighted sums of z, both (networks, rows, k)."""
        flat = weights.reshape(self.noise.size, weights.shape[2]).copy()
        for row, parents, slopes in reversed(self._flat_equations if flat.size else []):
            flat[parents] += slopes[..., None] * flat.take(row, axis=0)[:, None]
        return flat.reshape(weights.shape)

    @cached_property
    def _flat_equations(self) -> list[Equation]:
        starts = np.arange(len(self.noise)) * self.noise.shape[1]
        return [
            Equation(row + starts, parents + starts[:, None], slopes)
            for row, parents, slopes in self.equations
            if slopes.size
        ]


def stacks(networks: Sequence[Network], most: int) -> Iterator[Stack]:
    """Those that are additive and not too tangled, at most so many to a stack."""
    layout = Layout(networks[0])
    additive = np.flatnonzero([layout.is_additive(network) for network in networks])
    for numbers in np.array_split(additive, -(-len(additive) // most)) if len(additive) else ():
        fits, trees = eliminated(*_tables(layout, [networks[i] for i in numbers]))
        if fits.any():
            forest, some = Forest.of(trees, layout.sizes), [networks[i] for i in numbers[fits]]
            system = _linear_system(layout, some)
            yield Stack(layout, numbers[fits], *system, forest.chances(), forest)


def _tables(layout: Layout, networks: list[Any]) -> tuple[Ints, Floats, Ints]:
    """The discrete nodes' families, tables and sizes, as `eliminated` takes them."""
    nodes = [network.nodes[i] for network in networks for i in layout.discrete]
    counts, length = _integers([len(node.parents) for node in nodes]), len(layout.discrete)
    families, rows = np.full((len(nodes), counts.max(initial=0) + 1), NONE), np.arange(len(nodes))
    parents = [layout.places[parent] for node in nodes for parent in node.parents]
    families[rows.repeat(counts), _ranks(counts)] = parents
    families[rows, counts] = rows % max(length, 1)
    families = families.reshape(len(networks), length, families.shape[1])
    return families, _joined([node.table.ravel() for node in nodes]), _integers(list(layout.sizes))


def _linear_system(layout: Layout, networks: list[Any]) -> tuple[list[Equation], Floats, Floats]:
    """The equations, intercepts and noise. Children and parents are first numbered flat."""
    width = layout.slots + max(len(network.hidden) for network in networks) + 1
    first, starts = layout.first, np.arange(len(networks))[:, None] * width
    rows = (starts + layout.own).ravel()
    nodes = [network.nodes[i] for network in networks for i in layout.continuous]
    intercepts, noise = np.zeros((2, len(networks), width))
    intercepts.flat[rows] = _joined([node.intercepts for node in nodes])
    noise.flat[rows] = _joined([node.variances for node in nodes])
    noise[:, layout.slots : -1] = 1

    shifts = [shift for node in nodes for shift in node.shifts.values()]
    sizes = _integers(list(map(len, shifts)))
    shifted = rows.repeat([len(node.shifts) for node in nodes])
    shifting = _integers([first[parent] for node in nodes for parent in node.shifts])
    children = [shifted.repeat(sizes), rows.repeat([len(n.continuous_parents) for n in nodes])]
    parents = [
        shifting.repeat(sizes) + _ranks(sizes),
        _integers([first[parent] for node in nodes for parent in node.continuous_parents]),
    ]
    slopes = [*shifts, *[node.coefficients[0] for node in nodes if node.continuous_parents]]
    for start, network in zip(starts, networks, strict=True):
        for row, cause in enumerate(network.hidden, layout.slots):
            children.append(start + _integers([first[name] for name in cause.loadings]))
            parents.append(np.full(len(cause.loadings), row))
            slopes.append(list(cause.loadings.values()))
    arcs = np.concatenate(children), np.concatenate(parents), _joined(slopes)
    return _in_order(*arcs, layout.own, noise.shape), intercepts, noise


def _in_order(
    children: Ints, parents: Ints, slopes: Floats, own: Ints, shape: tuple[int, ...]
) -> list[Equation]:
    count, width = shape
    above, depths = children - children % width + parents, np.zeros(count * width, dtype=np.intp)
    while (late := depths[children] <= depths[above]).any():
        np.maximum.at(depths, children[late], depths[above[late]] + 1)
    degrees = np.bincount(children, minlength=count * width)
    keys = (depths * width + degrees).reshape(shape)[:, own]
    ranks = np.empty_like(children)
    ranks[np.argsort(children, kind="stable")] = _ranks(degrees)
    order, turns = own[np.argsort(keys)], np.empty(shape, dtype=np.intp)
    np.put_along_axis(turns, order, np.arange(len(own)), axis=1)
    most = np.take_along_axis(degrees.reshape(shape), order, axis=1).max(axis=0)
    ends = np.cumsum(most)
    places = children // width, (ends - most)[turns.flat[children]] + ranks
    all_parents, all_slopes = np.full((count, most.sum()), width - 1), np.zeros((count, most.sum()))
    all_parents[places], all_slopes[places] = parents, slopes
    parts = (np.split(each, ends[:-1], axis=1) for each in (all_parents, all_slopes))
    return list(map(Equation, order.T, *parts))


def _ranks(sizes: Ints) -> Ints:
    """0, 1, 2 and so on within each of these runs."""
    return np.asarray(np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes))


def _integers(values: list[int]) -> Ints:
    return np.array(values, dtype=np.intp)


def _joined(arrays: list[Any]) -> Floats:
    return np.concatenate([np.empty(0), *arrays])
