"""The discrete nodes of a network, laid out as a Markov chain.

A step takes in one node. The chain's state is then that node and the earlier ones that some table
still needs.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.streams import random_stream
from traitnet.network.graph import as_set, nodes_in, union
from traitnet.network.nodes.configurations import configuration

Family = tuple[int, ...]  # a node's parents and then itself, as the axes of its table

# Tuned on resamples of a cross of 150 markers, where an attempt takes a twentieth of the time
# that the engine needs for one question.
_ATTEMPTS, _FEW_MOVES = 12, 2**16


class Step(NamedTuple):
    before: tuple[int, ...]  # the nodes that make up the state, the newest first
    after: tuple[int, ...]
    families: tuple[Family, ...]  # those that the new node completes


class Route(NamedTuple):
    steps: tuple[Step, ...]
    widths: tuple[int, ...]  # the configurations of the state after each
    moves: int  # from a state to a next one, in all the steps


def route(families: Sequence[Family], sizes: Sequence[int]) -> Route:
    """An order that keeps few nodes waiting. Node i has the i-th family."""
    near, homes = [0] * len(families), [list[Family]() for _ in families]
    for family in families:
        together = as_set(family)
        for node in family:
            near[node] |= together
            homes[node].append(family)
    best = _route(_order(near), near, homes, sizes)
    for attempt in range(_ATTEMPTS):
        if best.moves <= _FEW_MOVES:
            break
        # Ties go to the lowest number, and among tangled markers they can matter a hundredfold.
        nodes = random_stream(attempt, "route").permutation(len(near)).tolist()
        numbers = np.argsort(nodes).tolist()
        order = _order([as_set(numbers[other] for other in nodes_in(near[n])) for n in nodes])
        other = _route((nodes[number] for number in order), near, homes, sizes)
        best = other if other.moves < best.moves else best
    return best


def _route(
    order: Iterable[int], near: list[int], homes: list[list[Family]], sizes: Sequence[int]
) -> Route:
    left, steps, widths, count = (1 << len(near)) - 1, [], [1], 0
    state: tuple[int, ...] = ()
    for node in order:
        left ^= 1 << node
        kept = sorted(other for other in state if near[other] & left)
        whole = tuple(family for family in homes[node] if not as_set(family) & left)
        steps.append(Step(state, state := (node, *kept), whole))
        count += widths[-1] * sizes[node]
        widths.append(math.prod(sizes[other] for other in state))
    return Route(tuple(steps), tuple(widths[1:]), count)


def _order(near: list[int]) -> Iterator[int]:
    """Where the nodes that are left fall apart, each piece is finished, the smallest first."""
    pieces, links = _pieces(near, (1 << len(near)) - 1), list[int]()
    while pieces:
        piece = pieces.pop()
        awaited = [link & piece for link in links if link & piece]  # by each node that waits
        next_to = nodes_in(reduce(or_, awaited, 0)) or nodes_in(_rings(near, piece)[-1])
        node = min(next_to, key=lambda n: _burden([*awaited, near[n] & piece], n))
        yield node
        piece ^= 1 << node
        links = [rest for link in links if (rest := link & ~(1 << node))] + [near[node] & piece]
        pieces += _pieces(near, piece) if links[-1].bit_count() != 1 else [piece]


def _burden(awaited: list[int], node: int) -> tuple[int, int]:
    """How many would wait after this node, and for how many."""
    return len(awaited) - awaited.count(1 << node), reduce(or_, awaited).bit_count()


def _pieces(near: list[int], nodes: int) -> list[int]:
    """The connected ones, largest first."""
    found = []
    while nodes:
        piece = reduce(or_, _rings(near, nodes))
        found.append(piece)
        nodes ^= piece
    return sorted(found, key=int.bit_count, reverse=True)


def _rings(near: list[int], nodes: int) -> list[int]:
    """Those that are 0, 1, 2 and more links away from the first of these nodes."""
    rings = [nodes & -nodes]
    while ring := union(near, rings[-1]) & (nodes := nodes ^ rings[-1]):
        rings.append(ring)
    return rings


@lru_cache(4096)
def _moves(sizes: tuple[int, ...], *groups: tuple[int, ...]) -> tuple[Ints, Ints, list[Ints]]:
    """For each new state and old cell: that cell, the new one, and its place in each table."""
    states = dict(enumerate(np.indices(sizes).reshape(len(sizes), -1)))
    cells, *places = (configuration(sizes, group, states) for group in groups)
    return np.arange(len(cells)) % math.prod(sizes[1:]), cells, places


def transition(step: Step, sizes: tuple[int, ...], tables: Sequence[Floats]) -> Floats:
    """(versions, new states, carried, old cells), from versions of the tables of its families."""
    nodes = step.after[0], *step.before
    groups = (tuple(map(nodes.index, group)) for group in (step.after, *step.families))
    columns, rows, places = _moves(tuple(sizes[node] for node in nodes), *groups)
    weights = np.ones((1, 1))
    for table, place in zip(tables, places, strict=True):
        weights = weights * table.reshape(len(table), -1)[:, place]
    new, old = (math.prod(sizes[node] for node in state) for state in (step.after, step.before))
    matrix = np.zeros((len(weights), new, old))
    matrix[:, rows, columns] = weights
    return matrix.reshape(len(weights), sizes[nodes[0]], -1, old)
