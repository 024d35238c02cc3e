"""A network as flat arrays, for kernels that take one individual at a time."""

import math
from collections.abc import Sequence, Sized
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import inlined_kernel
from traitnet.network.graph import Graph
from traitnet.network.nodes import GaussianNode, Node, Nodes, OrderedNode


class Flat(NamedTuple):
    """Node i owns the entries from `first_x[i]` to `first_x[i + 1]` of each list x."""

    sizes: Ints
    first_parent: Ints
    parents: Ints  # those that select a row of numbers, then those that shift, then continuous
    # By parent: the stride between the rows that it selects, where its shifts start, or its slope's
    # place in the row.
    places: Ints
    first_shift: Ints  # among the parents
    first_slope: Ints
    first_child: Ints
    children: Ints
    links: Ints  # by child: the entry of this node among its parents
    first_row: Ints  # among the numbers
    first_bound: Ints  # only a node with a liability has any
    numbers: Floats  # log probabilities; or shifts, then rows of (intercept, variance, slopes)
    bounds: Floats

    @classmethod
    def of(cls, graph: Graph, nodes: Nodes) -> "Flat":
        numbers = [node.density_terms() for node in nodes]
        bounds = [x.bounds if isinstance(x, OrderedNode) else np.empty(0) for x in nodes]
        first_parent = _starts(graph.parents)
        places, first_shift, first_slope, first_row = [], [], [], []
        for i, (node, start) in enumerate(zip(nodes, _starts(numbers), strict=False)):
            sizes, switches = (
                [graph.sizes[parent] for parent in graph.parents[i]],
                graph.switches[i],
            )
            slopes, width = sizes.count(0), _row_width(node)
            *shifts, row = accumulate(sizes[switches : len(sizes) - slopes], initial=start)
            places += [width * math.prod(sizes[j + 1 : switches]) for j in range(switches)]
            places += [*shifts, *range(2, 2 + slopes)]
            first_shift.append(first_parent[i] + switches)
            first_slope.append(first_parent[i + 1] - slopes)
            first_row.append(row)
        parents = np.array(list(chain(*graph.parents)), dtype=np.int64)
        links = parents.argsort(kind="stable")
        lists = (
            graph.sizes,
            first_parent,
            parents,
            places,
            first_shift,
            first_slope,
            parents[links].searchsorted(np.arange(len(nodes) + 1)),
            np.searchsorted(first_parent, links, side="right") - 1,
            links,
            first_row,
            _starts(bounds),
        )
        arrays = (np.array(values, dtype=np.int64) for values in lists)
        return cls._make((*arrays, np.concatenate(numbers), np.concatenate(bounds)))


def _starts(lists: Sequence[Sized]) -> list[int]:
    return list(accumulate(map(len, lists), initial=0))


def _row_width(node: Node) -> int:
    return 2 + len(node.continuous_parents) if isinstance(node, GaussianNode) else len(node.states)


@inlined_kernel
def has_liability(flat: Flat, node: int) -> bool:
    return bool(flat.first_bound[node] < flat.first_bound[node + 1])


@inlined_kernel
def given_parents(flat: Flat, node: int, values: Floats) -> tuple[int, float]:
    """Where the node's row of numbers starts; and, unless that is of a table, its mean."""
    row, mean = flat.first_row[node], 0.0
    for i in range(flat.first_parent[node], flat.first_parent[node + 1]):
        value, place = values[flat.parents[i]], flat.places[i]
        if i < flat.first_shift[node]:
            row += place * int(value)
        elif i < flat.first_slope[node]:
            mean += flat.numbers[place + int(value)]
        else:
            mean += flat.numbers[row + place] * value
    return row, mean + flat.numbers[row]


@inlined_kernel
def interval(
    flat: Flat, node: int, state: int, mean: float, variance: float
) -> tuple[float, float, float]:
    """A state's ends, in SDs of its liability, and its chance; which is 0 beyond 38 SDs."""
    bound, spread = flat.first_bound[node] + state, math.sqrt(variance)
    low, high = (flat.bounds[bound] - mean) / spread, (flat.bounds[bound + 1] - mean) / spread
    near, far = max(low, -high) / math.sqrt(2), max(high, -low) / math.sqrt(2)
    return low, high, (math.erfc(near) - math.erfc(far)) / 2
