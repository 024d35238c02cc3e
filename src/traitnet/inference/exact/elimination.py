"""Triangulation: the order in which to sum variables out decides the size of every table."""

import heapq
import math
import random
from collections.abc import Iterable, Sequence
from functools import lru_cache

from traitnet.network.graph import nodes_in

# Each variable in turn, with the set of its neighbours when it goes.
Elimination = list[tuple[int, int]]

_CELLS_PER_TRY = 5_000  # per variable: the table work that costs as much as one more try
_MOST_TRIES = 24


@lru_cache(maxsize=8)
def best_elimination(
    scopes: frozenset[int],
    sizes: tuple[int, ...],
    limit: float,
    uses: int,
    order: tuple[int, ...] = (),
) -> Elimination | None:
    """The smallest of several greedy orders, or None if each needs more than `limit` cells.

    More orders are tried for tables that are large, or have many `uses`. None is tried if the
    given `order` leaves less work than that would be.
    """
    if order:
        steps, cells = _in_order(scopes, sizes, order)
        if cells <= min(limit, _CELLS_PER_TRY * len(steps) / uses):
            return steps
    neighbours = moral_graph(sorted(scopes))
    best, fewest = None, limit
    for attempt in range(_MOST_TRIES):
        noise = random.Random(attempt) if attempt else None
        steps, cells = eliminate(neighbours, sizes, limit=min(64 * limit, 64 * fewest), noise=noise)
        if cells <= fewest:
            best, fewest = steps, cells
        if best is None and cells > 64 * limit and attempt:
            break
        if best is not None and fewest * uses <= (attempt + 1) * _CELLS_PER_TRY * len(neighbours):
            break
    return best


def _in_order(
    scopes: Iterable[int], sizes: Sequence[int], order: Sequence[int]
) -> tuple[Elimination, int]:
    """Also counts the cells. Each scope waits for the first of its variables to go."""
    rank = {node: place for place, node in enumerate(order)}.__getitem__
    waiting: dict[int, int] = {}
    for scope in filter(None, scopes):
        first = min(nodes_in(scope), key=rank)
        waiting[first] = waiting.get(first, 0) | scope
    steps, cells = [], 0
    for node in order:
        if node in waiting:
            near = waiting[node] ^ 1 << node
            steps.append((node, near))
            others = nodes_in(near)
            cells += sizes[node] * math.prod(map(sizes.__getitem__, others))
            if others:
                first = min(others, key=rank)
                waiting[first] = waiting.get(first, 0) | near
    return steps, cells


def moral_graph(scopes: Iterable[int]) -> dict[int, int]:
    """Each variable's neighbours, when all that share a scope are linked."""
    neighbours: dict[int, int] = {}
    for scope in scopes:
        for node in nodes_in(scope):
            neighbours[node] = neighbours.get(node, 0) | (scope ^ 1 << node)
    return neighbours


def eliminate(
    graph: dict[int, int],
    sizes: Sequence[int],
    *,
    first: int = 0,
    limit: float = math.inf,
    noise: random.Random | None = None,
) -> tuple[Elimination, int]:
    """Greedy minimum fill, with the set `first` before all others. Also counts the cells."""
    neighbours = dict(graph)
    jitter = {node: 1 + noise.random() / 2 if noise else 1.0 for node in neighbours}
    depth = dict.fromkeys(neighbours, 0)  # breaks ties, so that the tree is shallow

    def priority(node: int) -> tuple[int, float, int, int, int]:
        near, fill, cells = neighbours[node], 0, sizes[node]
        for other in nodes_in(near):
            fill += ((near & ~neighbours[other]).bit_count() - 1) * sizes[other]
            cells *= sizes[other]
        return ~first >> node & 1, fill * jitter[node], cells, depth[node], node

    current = {node: priority(node) for node in neighbours}
    queue = sorted(current.values())
    steps, total = [], 0
    while queue and total <= limit:
        entry = heapq.heappop(queue)
        node = entry[-1]
        if current.get(node) != entry:
            continue
        del current[node]
        near = neighbours.pop(node)
        steps.append((node, near))
        total += entry[2]
        seen, changed = 0, near
        for other in nodes_in(near):
            depth[other] = max(depth[other], depth[node] + 1)
            if near & ~neighbours[other] != 1 << other:
                # A variable next to both ends of a new link has less fill than before.
                changed |= seen & neighbours[other]
                seen |= neighbours[other]
            neighbours[other] = (neighbours[other] | near) & ~(1 << other | 1 << node)
        for other in nodes_in(changed & ~(1 << node)):
            current[other] = priority(other)
            heapq.heappush(queue, current[other])
    return steps, total
