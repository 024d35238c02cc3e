"""The discrete nodes of several networks, each eliminated in an order of its own.

That leaves a tree, in which a node has a table given its separator: the neighbours that it had at
its turn. The node and its separator are its clique, and the node's own state varies slowest.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import kernel

# Of a node: its states, its separator's cells, where its table and its map start, and its parent.
# A map gives the separator's cell for each cell of the parent's table.
SIZE, CELLS, TABLE, MAP, PARENT = range(5)
NONE = -1
_WIDEST = 18  # nodes in a clique
_COUNTED = 18  # neighbours in a cost, so that a node with very many takes no longer
_MOST_CELLS = 2**18  # in the tables and maps of one network; past this, the engine does better

Maps = NDArray[np.int32]


class Trees(NamedTuple):
    orders: Ints  # (networks, nodes): children first
    nodes: Ints  # (networks, nodes, the five fields above)
    tables: Floats
    maps: Maps


def eliminated(families: Ints, tables: Floats, sizes: Ints) -> tuple[Bools, Trees]:
    """Which networks are not too tangled, and the trees of those.

    `families` is (networks, nodes, most): the axes of each table, padded with NONE. `tables` has
    them all in turn.
    """
    sizes = np.append(sizes, 1)  # so that NONE counts as a node of one state
    fits, orders, cliques = _cliques(families, sizes)
    parents, cells = _parents(orders, cliques), sizes[cliques].prod(axis=2, dtype=float)
    cells = np.minimum(cells, 2 * _MOST_CELLS).astype(np.intp)
    mapped = np.take_along_axis(cells, parents, axis=1) * (parents != NONE)
    fits[fits.copy()] = small = (cells + mapped).sum(axis=1) <= _MOST_CELLS
    orders, cliques, parents, cells, mapped = (
        x[small] for x in (orders, cliques, parents, cells, mapped)
    )
    starts, families = _starts(sizes[families].prod(axis=2))[fits], families[fits]
    homes = _earliest(orders, families)
    own = np.broadcast_to(sizes[:-1], cells.shape)
    nodes = np.stack([own, cells // own, _starts(cells), _starts(mapped), parents], axis=2)
    trees = Trees(orders, nodes, np.ones(cells.sum()), np.empty(mapped.sum(), np.int32))
    places, sums = np.empty(cells.max(initial=0), np.int32), np.empty(cells.max(initial=0))
    shared: tuple[Any, ...] = tables, sizes, trees.tables, trees.maps, places, sums
    for each in zip(families, starts, homes, cliques, orders, nodes, strict=True):
        _fill(*each, *shared)
    return fits, trees


def _cliques(families: Ints, sizes: Ints) -> tuple[Bools, Ints, Ints]:
    """Which are narrow enough; and of those, the order and the cliques, padded with NONE."""
    count, length = families.shape[:2]
    orders, cliques = np.zeros((count, length), np.intp), np.full((count, length, _WIDEST), NONE)
    space = np.empty((length, length), bool), np.empty(length), np.empty(length, np.intp)
    narrow = [_order(*own, sizes, *space) for own in zip(families, orders, cliques, strict=True)]
    cliques = cliques[..., : max(np.count_nonzero(cliques.max(axis=(0, 1), initial=NONE) + 1), 2)]
    fits = np.array(narrow)
    return fits, orders[fits], np.ascontiguousarray(cliques[fits])


def _parents(orders: Ints, cliques: Ints) -> Ints:
    """The root of each separate piece hangs from that of the next, which leaves one tree."""
    parents = _earliest(orders, cliques[..., 1:])
    networks, turns = (np.take_along_axis(parents, orders, axis=1) == NONE).nonzero()
    roots, same = orders[networks, turns], networks[1:] == networks[:-1]
    parents[networks[1:][same], roots[:-1][same]] = roots[1:][same]
    return parents


def _earliest(orders: Ints, groups: Ints) -> Ints:
    """(networks, nodes): the first of each group to be eliminated, or NONE for an empty one."""
    networks = np.arange(len(orders))[:, None]
    orders = np.pad(orders, ((0, 0), (0, 1)), constant_values=NONE)
    turns = np.empty_like(orders)
    turns[networks, orders] = np.arange(orders.shape[1])
    return np.asarray(orders[networks, turns[networks[..., None], groups].min(axis=2)])


def _starts(lengths: Ints) -> Ints:
    return np.asarray(lengths.cumsum().reshape(lengths.shape) - lengths)


@kernel
def _order(
    families: Ints,
    order: Ints,
    cliques: Ints,
    sizes: Ints,
    near: Bools,
    costs: Floats,
    around: Ints,
) -> bool:
    """Greedily, by the links that each adds and its table's size. False if one is too wide."""
    length = len(order)
    for node in range(length):
        costs[node] = NONE
        for other in range(length):
            near[node, other] = False
    for node in range(length):
        _join(families, node, near)
    for turn in range(length):
        best = 0
        for node in range(length):
            if costs[node] == NONE:
                costs[node] = _cost(node, sizes, near, around)
            best = node if costs[node] < costs[best] else best
        order[turn], cliques[best, 0], width = best, best, 1
        for other in range(length):
            if near[best, other]:
                if width == cliques.shape[1]:
                    return False
                cliques[best, width], costs[other] = other, NONE
                width += 1
        _join(cliques, best, near)
        costs[best] = np.inf
        for i in range(width):
            near[cliques[best, i], best] = False
    return True


@kernel
def _join(groups: Ints, row: int, near: Bools) -> None:
    for i in range(groups.shape[1]):
        for j in range(i):
            one, other = groups[row, i], groups[row, j]
            if one != NONE and other != NONE:
                near[one, other] = near[other, one] = True


@kernel
def _cost(node: int, sizes: Ints, near: Bools, around: Ints) -> float:
    count, cells, links = 0, 1.0 * sizes[node], 0
    for other in range(len(near)):
        if near[node, other]:
            for i in range(count if count < _COUNTED else _COUNTED):
                links += not near[other, around[i]]
            around[count] = other
            count += 1
            cells *= sizes[other] if count <= _COUNTED else 1
    return links + math.log2(cells)


@kernel
def _fill(
    families: Ints,
    starts: Ints,
    homes: Ints,
    cliques: Ints,
    order: Ints,
    nodes: Ints,
    given: Floats,
    sizes: Ints,
    tables: Floats,
    maps: Maps,
    places: Maps,
    sums: Floats,
) -> None:
    """Each `given` table is multiplied into its home's; then each node's sums into its parent's."""
    for node in range(len(order)):
        home = homes[node]
        for cell in range(_places(cliques[home], families[node], 0, sizes, places, 0)):
            tables[nodes[home, TABLE] + cell] *= given[starts[node] + places[cell]]
    for turn in range(len(order)):
        node = order[turn]
        start, cells, parent = nodes[node, TABLE], nodes[node, CELLS], nodes[node, PARENT]
        for cell in range(cells):
            total = 0.0
            for state in range(sizes[node]):
                total += tables[start + state * cells + cell]
            for state in range(sizes[node]):
                tables[start + state * cells + cell] /= total if total else 1.0
            sums[cell] = total
        if parent != NONE:
            first = nodes[node, MAP]
            for cell in range(_places(cliques[parent], cliques[node], 1, sizes, maps, first)):
                tables[nodes[parent, TABLE] + cell] *= sums[maps[first + cell]]


@kernel
def _places(clique: Ints, axes: Ints, first: int, sizes: Ints, found: Maps, start: int) -> int:
    """Find each of the clique's cells in a table with the axes from `first`; and count them."""
    found[start], count = 0, 1
    for i in range(len(clique) - 1, -1, -1):
        stride = 0
        for j in range(first, len(axes)):
            stride = 1 if axes[j] == clique[i] else stride * sizes[axes[j]]
        for cell in range(count, count * sizes[clique[i]]):
            found[start + cell] = found[start + cell - count] + stride
        count *= sizes[clique[i]]
    return count
