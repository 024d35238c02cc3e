"""The discrete nodes of several networks, each laid out as a Markov chain of equal length.

A step takes in one node. The chain's state is then that node and the earlier ones that some table
still needs. Networks differ in their routes, but their padded transition matrices stack.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import or_
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.streams import random_stream
from traitnet.network.graph import as_set, nodes_in, union
from traitnet.network.nodes.configurations import configuration

Family = tuple[int, ...]  # a node's parents and then itself, as the axes of its table
Complexes = NDArray[np.complex128]

# Tuned on resamples of a cross of 150 markers, where an attempt takes a twentieth of the time
# that the engine needs for one question.
_ATTEMPTS, _FEW_MOVES = 12, 2**16


class Step(NamedTuple):
    before: tuple[int, ...]  # the nodes that make up the state, the newest first
    after: tuple[int, ...]
    families: tuple[Family, ...]  # those that the new node completes


class Route(NamedTuple):
    steps: tuple[Step, ...]
    carried: int  # the most configurations of earlier nodes that any state holds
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
    left, steps, carried, cells, count = (1 << len(near)) - 1, [], 1, 1, 0
    state: tuple[int, ...] = ()
    for node in order:
        left ^= 1 << node
        kept = sorted(other for other in state if near[other] & left)
        whole = tuple(family for family in homes[node] if not as_set(family) & left)
        steps.append(Step(state, state := (node, *kept), whole))
        count += cells * sizes[node]
        cells = math.prod(sizes[other] for other in state)
        carried = max(carried, cells // sizes[node])
    return Route(tuple(steps), carried, count)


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


def moves(step: Step, sizes: tuple[int, ...]) -> tuple[Ints, Ints, list[Ints]]:
    """For each new state and old cell: that cell, the new one, and its place in each table."""
    nodes = step.after[0], *step.before
    groups = (tuple(map(nodes.index, group)) for group in (step.after, *step.families))
    return _moves(tuple(sizes[node] for node in nodes), *groups)


@lru_cache(4096)
def _moves(sizes: tuple[int, ...], *groups: tuple[int, ...]) -> tuple[Ints, Ints, list[Ints]]:
    states = dict(enumerate(np.indices(sizes).reshape(len(sizes), -1)))
    cells, *places = (configuration(sizes, group, states) for group in groups)
    return np.arange(len(cells)) % math.prod(sizes[1:]), cells, places


def transition(step: Step, sizes: tuple[int, ...], tables: Sequence[Floats]) -> Floats:
    """(networks, new states, carried, old states, carried), from the tables of its families."""
    columns, rows, places = moves(step, sizes)
    weights = np.ones((1, 1))
    for table, place in zip(tables, places, strict=True):
        weights = weights * table.reshape(len(table), -1)[:, place]
    new, old = _shape(step.after, sizes), _shape(step.before, sizes)
    matrix = np.zeros((len(weights), math.prod(new), math.prod(old)))
    matrix[:, rows, columns] = weights
    return matrix.reshape(-1, *new, *old)


@dataclass(frozen=True)
class Chain:
    """States of all the discrete nodes are numbered in turn. One more number serves as padding."""

    transitions: list[Floats]  # for each step: (networks, states, carried, the last step's cells)
    states: list[Ints]  # for each step: (networks, states), the numbers of the new node's states
    count: int  # of networks

    @classmethod
    def of(
        cls, routes: Sequence[Route], tables: Sequence[Sequence[Floats]], sizes: tuple[int, ...]
    ) -> Self:
        """`tables` has each network's table for each node."""
        first, transitions, states = np.cumsum([0, *sizes]), [], []
        last = (1, 1)
        for steps in zip(*(each.steps for each in routes), strict=True):
            users = defaultdict(list)
            for network, step in enumerate(steps):
                users[step].append(network)
            shape = tuple(np.max([_shape(step.after, sizes) for step in users], axis=0))
            padded = np.zeros((len(routes), *shape, *last))
            numbers = np.full((len(routes), shape[0]), first[-1])
            for step, networks in users.items():
                own = [np.array([tables[i][f[-1]] for i in networks]) for f in step.families]
                block, node = transition(step, sizes, own), step.after[0]
                _, a, b, c, d = block.shape
                padded[networks, :a, :b, :c, :d] = block
                numbers[networks, : sizes[node]] = range(first[node], first[node + 1])
            transitions.append(padded.reshape(len(routes), *shape, -1))
            states.append(numbers)
            last = shape
        return cls(transitions, states, len(routes))

    def take(self, networks: Ints) -> Self:
        parts = [each[networks] for each in self.transitions], [s[networks] for s in self.states]
        return type(self)(*parts, len(networks))

    @property
    def widths(self) -> list[int]:
        return [each.shape[1] * each.shape[2] for each in self.transitions]

    def at_steps(self, by_state: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """(networks, all states + 1, ...) as (networks, states, ...) for each step."""
        networks = np.arange(self.count)[:, None]
        return (by_state[networks, numbers] for numbers in self.states)

    def split_by_state(self, factors: Complexes) -> Complexes:
        """The mean of the factors' product times each state's indicator. Shaped like them."""
        steps = list(zip(self.transitions, self.at_steps(factors), self.states, strict=True))
        message, forward = np.ones_like(factors[:, :1]), []
        for matrix, factor, _ in steps:
            forward.append(_moved(matrix, message) * factor[:, :, None])
            message = forward[-1].reshape(self.count, -1, factors.shape[2])
        found, message = np.zeros_like(factors), np.ones_like(message)
        for matrix, factor, numbers in reversed(steps):
            later = message.reshape(forward[-1].shape)
            found[np.arange(self.count)[:, None], numbers] = (forward.pop() * later).sum(axis=2)
            weighted = (later * factor[:, :, None]).reshape(message.shape)
            back = matrix.reshape(self.count, -1, matrix.shape[3]).swapaxes(1, 2)
            message = (back @ weighted.view(float)).view(complex)
        return found


def _moved(matrix: Floats, message: Complexes) -> Complexes:
    """(networks, states, carried, k). The matrix is real, so it can act on pairs of reals."""
    moved = matrix.reshape(len(matrix), -1, matrix.shape[3]) @ message.view(float)
    return np.asarray(moved.view(complex).reshape(*matrix.shape[:3], -1))


def _shape(state: tuple[int, ...], sizes: tuple[int, ...]) -> tuple[int, int]:
    return math.prod(sizes[n] for n in state[:1]), math.prod(sizes[n] for n in state[1:])
