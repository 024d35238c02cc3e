"""Directed graphs on numbered nodes. A set of nodes is an int with one bit per node."""

import heapq
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError

Parents = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Graph:
    """All that plans know of a network. Networks that differ only in numbers have equal graphs.

    Beliefs have one slot for each continuous node, and one for each state of any other.
    """

    parents: tuple[tuple[int, ...], ...]
    order: tuple[int, ...]  # parents before children
    sizes: tuple[int, ...]  # numbers of states; 0 for a continuous node
    switches: tuple[int, ...]  # how many leading parents select each node's row of parameters
    ordered: int  # the set of nodes that have a liability: ordered traits and outcomes

    @cached_property
    def lineages(self) -> list[int]:
        """For each node, the set of itself and its ancestors."""
        return lineages(self.parents, self.order)

    @cached_property
    def relatives(self) -> list[int]:
        """For each node, the set of those that share an ancestor with it."""
        found = lineages(children_of(self.parents), reversed(self.order))
        for node in self.order:
            for parent in self.parents[node]:
                found[node] |= found[parent]
        return found

    @cached_property
    def first_slots(self) -> list[int]:
        """Where each node's slots start, and where the last ones end."""
        return list(accumulate((max(size, 1) for size in self.sizes), initial=0))

    @cached_property
    def slot_nodes(self) -> Ints:
        """(slots,): the node of each."""
        return np.repeat(np.arange(len(self.sizes)), np.diff(self.first_slots))

    @cached_property
    def state_slots(self) -> Bools:
        """(slots,): which hold the probability of a state."""
        return np.array(self.sizes, dtype=bool)[self.slot_nodes]

    def slots_of(self, nodes: Iterable[int]) -> Ints:
        """The slots of these nodes in turn."""
        first = self.first_slots
        return np.array([slot for i in nodes for slot in range(first[i], first[i + 1])], np.intp)

    def slots_within(self, nodes: int) -> Bools:
        """(slots,): which belong to this set of nodes."""
        packed = np.frombuffer(nodes.to_bytes(len(self.sizes) // 8 + 1, "little"), dtype=np.uint8)
        return np.unpackbits(packed, bitorder="little").view(bool)[self.slot_nodes]


def as_set(nodes: Iterable[int]) -> int:
    bits = 0
    for node in nodes:
        bits |= 1 << node
    return bits


def nodes_in(bits: int) -> list[int]:
    """The nodes of a set, ascending."""
    nodes = []
    while bits:
        highest = bits.bit_length() - 1
        nodes.append(highest)
        bits ^= 1 << highest
    nodes.reverse()
    return nodes


def union(sets: Sequence[int], nodes: int) -> int:
    """The union of the sets that belong to these nodes."""
    bits = 0
    for node in nodes_in(nodes):
        bits |= sets[node]
    return bits


def reached(steps: Sequence[int], nodes: int) -> int:
    """These nodes, and all to which steps lead from them. `steps` has a set for each node."""
    found = fresh = nodes
    while fresh:
        fresh = union(steps, fresh) & ~found
        found |= fresh
    return found


def children_of(parents: Sequence[Collection[int]]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for child, above in enumerate(parents):
        for parent in above:
            children[parent].append(child)
    return children


def descendants(parents: Sequence[Collection[int]], node: int) -> Bools:
    """(nodes,): the node and all that lie below it."""
    children, found, stack = children_of(parents), np.zeros(len(parents), dtype=bool), [node]
    while stack:
        if not found[node := stack.pop()]:
            found[node] = True
            stack += children[node]
    return found


def topological_order(parents: Parents, names: Sequence[str]) -> list[int]:
    """Parents before children, otherwise in the given order. A cycle is an error that shows it."""
    children = children_of(parents)
    waiting = [len(above) for above in parents]
    ready = [node for node, count in enumerate(waiting) if not count]
    order = []
    while ready:
        order.append(heapq.heappop(ready))
        for child in children[order[-1]]:
            waiting[child] -= 1
            if not waiting[child]:
                heapq.heappush(ready, child)
    if len(order) < len(parents):
        loop = " -> ".join(names[node] for node in _cycle(parents, waiting))
        raise InputError(f"The edges form a cycle: {loop}. Remove or reverse one of them.")
    return order


def _cycle(parents: Parents, stuck: Sequence[int]) -> list[int]:
    node = next(node for node, count in enumerate(stuck) if count)
    visited: dict[int, int] = {}
    while node not in visited:
        visited[node] = len(visited)
        node = next(parent for parent in parents[node] if stuck[parent])
    return [node, *reversed(list(visited)[visited[node] :])]


def lineages(parents: Parents, order: Iterable[int]) -> list[int]:
    """For each node, the set of itself and its ancestors."""
    found = [0] * len(parents)
    for node in order:
        bits = 1 << node
        for parent in parents[node]:
            bits |= found[parent]
        found[node] = bits
    return found


def markov_blanket(parents: Parents, node: int) -> set[int]:
    """Parents, children and the children's other parents."""
    families = ({child, *above} for child, above in enumerate(parents) if node in above)
    return set(parents[node]).union(*families) - {node}
