"""Means of products of one factor per genotype, by messages along each network's tree.

A message is 1 until a node below has a factor, so only the branches that have one cost anything.
Several products go through side by side, in the lanes of a row of `space`.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import inlined_kernel, kernel
from traitnet._core.lanes import LANES, filled, load, plus, space_for, store, times
from traitnet.inference.stacked.elimination import (
    CELLS,
    MAP,
    NONE,
    PARENT,
    SIZE,
    TABLE,
    Maps,
    Trees,
)

Complexes = NDArray[np.complex128]

# Of a node in one pass: the first rows of its factor, of its harmonics, and of its messages to and
# from its parent; its first child that sends one, and its parent's next.
_FACTOR, _OWN, _UP, _DOWN, _CHILD, _SIBLING = range(6)
_BY_STATE, _BY_CELL = -1, -2  # in place of a map
_ONES = 0  # a row of `space`
NO_EFFECT = 1e-13  # in SDs: what rounding leaves of a path that `do` has cut


class Factors(NamedTuple):
    """Of some networks. Any other node's factor is 1."""

    networks: Ints
    loci: Ints  # (networks, loci): nodes, padded with NONE
    values: Complexes  # (networks, loci, states, terms)


class Sums(NamedTuple):
    """Sums of genotypes' effects, each in one of the networks of some `Factors`."""

    among: Ints  # (sums,): which of those
    loci: Ints  # (networks, loci)
    angles: Floats  # (sums, states - 1, loci): those of the first state are 0
    counts: Ints  # (sums,): of harmonics


@dataclass(frozen=True)
class Forest:
    trees: Trees
    starts: Ints  # (nodes + 1,): states are numbered node by node
    rows: int  # that any pass needs in `space`
    _latest: threading.local = field(default_factory=threading.local)  # a block of `with_state`

    @classmethod
    def of(cls, trees: Trees, sizes: Sequence[int]) -> Self:
        starts, cells = np.cumsum([0, *sizes]), trees.nodes[..., CELLS].sum(axis=1).max(initial=0)
        return cls(trees, starts, 1 + 3 * starts[-1] + 2 * cells)

    @property
    def cells(self) -> Ints:
        """(networks,): in all the tables."""
        return np.asarray((self.trees.nodes[..., SIZE] * self.trees.nodes[..., CELLS]).sum(axis=1))

    def take(self, networks: Ints) -> Self:
        orders, nodes, tables, maps = self.trees
        trees = Trees(orders[networks], nodes[networks], tables, maps)
        return type(self)(trees, self.starts, self.rows)

    def split(self, factors: Factors, parts: int = 2) -> Floats:
        """The mean of each product times each state's indicator.

        It is (networks, states, real and imaginary parts, terms). One part is the real one alone.
        """
        count, terms = len(factors.networks), factors.values.shape[3]
        found = np.empty((count, parts, terms, self.starts[-1]))
        _split(*self.trees, *factors, self.starts, found, *self._space())
        return found.transpose(0, 3, 1, 2)

    def chances(self) -> Floats:
        """(networks, states), without evidence."""
        count = len(self.trees.orders)
        nothing = np.empty((count, 0), np.intp), np.empty((count, 0, 1, 1), complex)
        return self.split(Factors(np.arange(count), *nothing), 1)[:, :, 0, 0]

    def with_state(self, state: int) -> Floats:
        """(networks, states): the chance of both. A pass serves the states near this one too."""
        block, lane = divmod(state, LANES)
        if getattr(self._latest, "block", None) != block:
            states = np.arange(block * LANES, min((block + 1) * LANES, self.starts[-1]))
            nodes = self.starts.searchsorted(states, "right") - 1
            loci, places = np.unique(nodes, return_inverse=True)
            values = np.ones((len(loci), np.diff(self.starts).max(), len(states)), complex)
            values[places, :, np.arange(len(states))] = 0
            values[places, states - self.starts[nodes], np.arange(len(states))] = 1
            count = len(self.trees.orders)
            each = loci[None].repeat(count, axis=0), values[None].repeat(count, axis=0)
            split = self.split(Factors(np.arange(count), *each), 1)
            self._latest.block, self._latest.pairs = block, split[:, :, 0]
        return np.asarray(self._latest.pairs[..., lane])

    def waves(self, factors: Factors, weights: Complexes, sums: Sums) -> Complexes:
        """For each sum and k = 1, 3, 5...: the mean of exp(i k sum) times the weighted products.

        `weights` is (networks, terms, rows), and the result (all the counts, rows).
        """
        rows = weights.shape[2]
        found = np.empty((sums.counts.sum(), rows), complex)
        arrays: tuple[Any, ...] = (*self.trees, *factors, weights, *sums, found, *self._space(rows))
        _waves(*arrays)
        return found

    def _space(self, more: int = 0) -> tuple[Floats, Ints, Ints]:
        nodes, space = len(self.starts), space_for(self.rows + more)
        space[_ONES] = np.arange(2 * LANES) < LANES
        return space, np.empty((nodes, 6), np.intp), np.empty((nodes + 2, 2), np.intp)


@kernel
def _split(
    orders: Ints,
    all_nodes: Ints,
    tables: Floats,
    maps: Maps,
    networks: Ints,
    loci: Ints,
    values: Complexes,
    starts: Ints,
    found: Floats,
    space: Floats,
    work: Ints,
    inputs: Ints,
) -> None:
    terms = values.shape[3]
    for i in range(len(networks)):
        order, nodes = orders[networks[i]], all_nodes[networks[i]]
        for first in range(0, terms, LANES):
            width = terms - first if terms - first < LANES else LANES
            free = _begin(loci[i], nodes, work)
            for k in range(loci.shape[1]):
                node = loci[i, k]
                for state in range(0 if node == NONE else nodes[node, SIZE]):
                    row = work[node, _FACTOR] + state
                    store(space, row, filled(0j))
                    for lane in range(width):
                        value = values[i, k, state, first + lane]
                        space[row, lane], space[row, LANES + lane] = value.real, value.imag
            free = _planned(order, nodes, work, free)
            for turn in range(len(order)):
                node = order[turn]
                if work[node, _UP] != NONE:
                    _send(node, NONE, work[node, _UP], nodes, tables, maps, space, work, inputs)
            for turn in range(len(order) - 1, -1, -1):
                node = order[turn]
                parent, work[node, _DOWN] = nodes[node, PARENT], _ONES
                if parent != NONE:
                    work[node, _DOWN] = free
                    _send(parent, node, free, nodes, tables, maps, space, work, inputs)
                    free += nodes[node, CELLS]
                _send(node, node, free, nodes, tables, maps, space, work, inputs)
                for state in range(nodes[node, SIZE]):
                    for part in range(found.shape[1]):
                        row, place = space[free + state], np.uint64(starts[node] + state)
                        for lane in range(width):
                            number = row[np.uint64(part * LANES + lane)]
                            found[i, part, np.uint64(first + lane), place] = number


@kernel
def _waves(
    orders: Ints,
    all_nodes: Ints,
    tables: Floats,
    maps: Maps,
    networks: Ints,
    loci: Ints,
    values: Complexes,
    weights: Complexes,
    among: Ints,
    own_loci: Ints,
    angles: Floats,
    counts: Ints,
    found: Complexes,
    space: Floats,
    work: Ints,
    inputs: Ints,
) -> None:
    """A pass takes one of the terms, with a harmonic in each lane."""
    start, rows = 0, found.shape[1]
    for number in range(len(among)):
        i = among[number]
        order, nodes = orders[networks[i]], all_nodes[networks[i]]
        for low in range(0, counts[number], LANES):
            # A node of the likelihood has its harmonics in the rows after its factor's.
            free = _begin(loci[i], nodes, work)
            for row in range(_ONES + 1, free):
                store(space, row, filled(1 + 0j))
            for k in range(own_loci.shape[1]):
                node = own_loci[i, k]
                size = nodes[node, SIZE]
                for state in range(1, size):
                    angle = angles[number, state - 1, k]
                    if abs(angle) > NO_EFFECT:
                        if work[node, _FACTOR] == NONE:
                            work[node, _FACTOR], work[node, _OWN] = free, free
                            for _ in range(size):
                                store(space, free, filled(1 + 0j))
                                free += 1
                        _harmonics(angle, low, space[work[node, _OWN] + state])
            free = _planned(order, nodes, work, free)
            for row in range(free, free + rows):
                store(space, row, filled(0j))
            for term in range(values.shape[3]):
                for k in range(loci.shape[1]):
                    node = loci[i, k]
                    for state in range(0 if node == NONE else nodes[node, SIZE]):
                        own, value = (
                            load(space, work[node, _OWN] + state),
                            values[i, k, state, term],
                        )
                        store(space, work[node, _FACTOR] + state, times(own, filled(value)))
                root = _ONES
                for turn in range(len(order)):
                    node = order[turn]
                    if work[node, _UP] != NONE:
                        root = work[node, _UP]
                        _send(node, NONE, root, nodes, tables, maps, space, work, inputs)
                for row in range(rows):
                    weighted = times(load(space, root), filled(weights[i, term, row]))
                    store(space, free + row, plus(load(space, free + row), 1.0, weighted))
            for lane in range(min(LANES, counts[number] - low)):
                for row in range(rows):
                    found[start, row] = complex(
                        space[free + row, lane], space[free + row, LANES + lane]
                    )
                start += 1


@kernel
def _harmonics(angle: float, low: int, row: Floats) -> None:
    turn = complex(math.cos(angle), math.sin(angle))
    value = (
        complex(math.cos(angle * (2 * low + 1)), math.sin(angle * (2 * low + 1))) if low else turn
    )
    turn *= turn
    for lane in range(LANES):
        row[lane], row[LANES + lane] = value.real, value.imag
        value *= turn


@kernel
def _begin(loci: Ints, nodes: Ints, work: Ints) -> int:
    """Forget the last pass, and give these nodes rows. Returns the first row that is free."""
    free = _ONES + 1
    for node in range(len(work)):
        for i in range(6):
            work[node, i] = NONE
    for k in range(len(loci)):
        if loci[k] != NONE:
            work[loci[k], _FACTOR], work[loci[k], _OWN] = free, free + nodes[loci[k], SIZE]
            free += 2 * nodes[loci[k], SIZE]
    return free


@kernel
def _planned(order: Ints, nodes: Ints, work: Ints, free: int) -> int:
    """Give rows to the messages that are not 1. Returns the first row that is free."""
    for turn in range(len(order)):
        node = order[turn]
        if work[node, _FACTOR] != NONE or work[node, _CHILD] != NONE:
            parent = nodes[node, PARENT]
            work[node, _UP], work[node, _SIBLING] = free, work[parent, _CHILD]
            work[parent, _CHILD] = node  # the root's goes to a spare row
            free += nodes[node, CELLS]
    return free


@inlined_kernel
def _send(
    node: int,
    to: int,
    first: int,
    nodes: Ints,
    tables: Floats,
    maps: Maps,
    space: Floats,
    work: Ints,
    inputs: Ints,
) -> None:
    """Sum the node's table times its factor and the others' messages, into the rows from `first`.

    It goes `to` a child; or to the node itself, by its states; or with NONE to its parent.
    """
    count, child = 0, work[node, _CHILD]
    for kind, way in ((_FACTOR, _BY_STATE), (_DOWN, _BY_CELL)):
        if work[node, kind] != NONE:
            inputs[count, 0], inputs[count, 1] = work[node, kind], way
            count += 1
    while child != NONE:
        if child != to:
            inputs[count, 0], inputs[count, 1] = work[child, _UP], nodes[child, MAP]
            count += 1
        child = work[child, _SIBLING]
    size, cells, table = nodes[node, SIZE], nodes[node, CELLS], nodes[node, TABLE]
    way, lead, leading = _BY_STATE, inputs[0, 0], inputs[0, 1]
    if to != NONE:
        way = _BY_STATE if to == node else nodes[to, MAP]
        for row in range(first, first + nodes[to, SIZE if to == node else CELLS]):
            store(space, row, filled(0j))
    for cell in range(cells):
        total = filled(0j)
        for state in range(size):
            place = state * cells + cell
            value = load(space, _row(lead, leading, maps, state, cell, place))
            for k in range(1, count):
                row = _row(inputs[k, 0], inputs[k, 1], maps, state, cell, place)
                value = times(value, load(space, row))
            weight = tables[np.uint64(table + place)]
            if to == NONE:
                total = plus(total, weight, value)
            else:
                row = _row(first, way, maps, state, cell, place)
                store(space, row, plus(load(space, row), weight, value))
        if to == NONE:
            store(space, first + cell, total)


@kernel
def _row(first: int, way: int, maps: Maps, state: int, cell: int, place: int) -> int:
    return first + (
        maps[np.uint64(way + place)] if way >= 0 else state if way == _BY_STATE else cell
    )
