"""Directed graphs on numbered nodes. A set of nodes is an int with one bit per node."""

import heapq
from collections.abc import Iterable, Sequence

from traitnet._core.errors import InputError

Parents = Sequence[Sequence[int]]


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


def children_of(parents: Parents) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in own:
            children[parent].append(child)
    return children


def topological_order(parents: Parents, names: Sequence[str]) -> list[int]:
    """Parents before children, otherwise in the given order. A cycle is an error that shows it."""
    children = children_of(parents)
    waiting = [len(own) for own in parents]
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
    families = ({child, *own} for child, own in enumerate(parents) if node in own)
    return set(parents[node]).union(*families) - {node}
