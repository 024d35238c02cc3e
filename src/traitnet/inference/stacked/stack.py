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
from traitnet._core.compiled import kernel
from traitnet.inference.stacked.elimination import NONE, eliminated
from traitnet.inference.stacked.forest import Forest
from traitnet.network.graph import Graph
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode

_LONG = 64  # an axis along which NumPy is quick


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
        self.first_states = dict(zip(self.discrete, self.starts.tolist(), strict=True))
        # Their slots again: as a slice if they come first, which is far quicker.
        leading = self.discrete == list(range(len(self.discrete)))
        self.span = slice(len(self.states)) if leading else self.states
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


class Arcs(NamedTuple):
    """Each is (networks, arcs), in an order that completes a parent before it is used."""

    children: Ints
    parents: Ints
    slopes: Floats  # padded with 0


@dataclass(frozen=True)
class Stack:
    layout: Layout
    numbers: Ints  # (networks,): the place of each among those that were given
    arcs: Arcs
    intercepts: Floats  # (networks, rows)
    noise: Floats  # (networks, rows): variances
    chances: Floats  # (networks, states), without evidence
    forest: Forest

    def take(self, networks: Ints) -> Self:
        arcs = Arcs._make(part[networks] for part in self.arcs)
        arrays = self.intercepts[networks], self.noise[networks], self.chances[networks]
        forest = self.forest.take(networks)
        taken = type(self)(self.layout, self.numbers[networks], arcs, *arrays, forest)
        taken.__dict__["means"] = self.means[networks]
        return taken

    def held(self, slots: Bools) -> Self:
        """The networks with these slots cut off from their parents."""
        free = np.pad(~slots, (0, self.noise.shape[1] - len(slots)))
        return replace(
            self, arcs=self.arcs._replace(slopes=self.arcs.slopes * free[self.arcs.children])
        )

    @cached_property
    def means(self) -> Floats:
        """(networks, rows), without evidence."""
        inputs = self.intercepts.copy()
        inputs[:, self.layout.states] = self.chances
        return self.solved(inputs[..., None])[..., 0]

    def units(self, rows: Ints | Sequence[int]) -> Floats:
        """(networks, rows, k): a 1 in each of these rows, which are (k,) or (networks, k)."""
        found = blank(*self.noise.shape, np.shape(rows)[-1])
        found[np.arange(len(found))[:, None], rows, np.arange(found.shape[2])] = 1
        return found

    def solved(self, inputs: Floats) -> Floats:
        """x for each z, both (networks, rows, k). The inputs may be overwritten."""
        return _followed(*self.arcs, inputs, backward=False)

    def traced(self, weights: Floats) -> Floats:
        """Weighted sums of x as weighted sums of z. Otherwise as `solved`."""
        children, parents, slopes = self.arcs
        return _followed(parents, children, slopes, weights, backward=True)


def blank(*shape: int) -> Floats:
    """Zeros of that shape. NumPy is slow along a short last axis, so rows then lie side by side."""
    networks, rows, count = shape
    if count >= _LONG:
        return np.zeros(shape)
    return np.zeros((networks, count, rows)).swapaxes(1, 2)


def product(one: Floats, other: Floats) -> Floats:
    """one @ other, laid out as `blank` has it."""
    found = blank(*one.shape[:2], other.shape[2])
    if one.shape[2] == 1:  # far quicker than so many products of matrices
        return np.multiply(one, other, out=found)
    if one.shape[2]:
        np.matmul(other.swapaxes(1, 2), one.swapaxes(1, 2), out=found.swapaxes(1, 2))
    return found


def _followed(ends: Ints, starts: Ints, slopes: Floats, values: Floats, backward: bool) -> Floats:
    if values.flags.c_contiguous:
        _follow(ends, starts, slopes, values[:, None], backward)
        return values
    turned = np.ascontiguousarray(values.swapaxes(1, 2))
    _follow(ends, starts, slopes, turned[..., None], backward)
    return turned.swapaxes(1, 2)


@kernel
def _follow(ends: Ints, starts: Ints, slopes: Floats, values: Floats, backward: bool) -> None:
    """`values` is (networks, j, rows, k)."""
    for network in range(len(values)):
        for turn in range(slopes.shape[1]):
            arc = slopes.shape[1] - 1 - turn if backward else turn
            end, start, slope = ends[network, arc], starts[network, arc], slopes[network, arc]
            for j in range(values.shape[1] if slope else 0):
                target, source = values[network, j, end], values[network, j, start]
                for k in range(len(target)):
                    target[k] += slope * source[k]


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


def _linear_system(layout: Layout, networks: list[Any]) -> tuple[Arcs, Floats, Floats]:
    """The arcs, intercepts and noise. Children and parents are first numbered flat."""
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
    return _in_order(*arcs, *noise.shape), intercepts, noise


def _in_order(children: Ints, parents: Ints, slopes: Floats, count: int, width: int) -> Arcs:
    networks, rows = np.divmod(children, width)
    above, depths = children - rows + parents, np.zeros(count * width, dtype=np.intp)
    while (late := depths[children] <= depths[above]).any():
        np.maximum.at(depths, children[late], depths[above[late]] + 1)
    order, sizes = np.lexsort((depths[children], networks)), np.bincount(networks, minlength=count)
    shape, places = (count, sizes.max()), (networks[order], _ranks(sizes))
    arcs = Arcs(np.zeros(shape, np.intp), np.zeros(shape, np.intp), np.zeros(shape))
    for padded, flat in zip(arcs, (rows, parents, slopes), strict=True):
        padded[places] = flat[order]
    return arcs


def _ranks(sizes: Ints) -> Ints:
    """0, 1, 2 and so on within each of these runs."""
    return np.asarray(np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes))


def _integers(values: list[int]) -> Ints:
    return np.array(values, dtype=np.intp)


def _joined(arrays: list[Any]) -> Floats:
    return np.concatenate([np.empty(0), *arrays])
