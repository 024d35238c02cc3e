"""Searches that add, remove or reverse one edge at a time: hill-climbing and tabu."""

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.compiled import kernel
from traitnet.learning.search.state import (
    BEST,
    COUNT,
    FIRST,
    GAIN,
    KEY,
    Graph,
    RowCache,
    below,
    flip,
    has_detour,
    keep,
    restore,
    total_score,
)  # fmt: skip

_MOST_STEPS = 200  # per node


@kernel
def _key_change(codes: Ints, families: Ints, parent: int, child: int) -> int:
    """A graph's key sums its families' keys, each times its child's code."""
    key = families[child, KEY]
    return int(((key ^ codes[parent]) - key) * (codes[len(families) + child] | 1))


@kernel
def _is_among(key: int, keys: Ints) -> bool:
    for other in keys:  # noqa: SIM110
        if other == key:
            return True
    return False


@kernel
def best_move(
    graph: Graph, codes: Ints, key: int, avoided: Ints, least: float
) -> tuple[float, int, int, bool, int]:
    """(gain, parent, child, is a reversal, the graph's key after it). No move has parent -1."""
    nodes, families, linked = len(graph.gains), graph.families, graph.linked
    move = (least, -1, -1, False, key)
    # Equivalent moves tie but for rounding, so the first one found stays.
    for child in range(nodes):
        gains = graph.gains[child]
        for parent in range(nodes if gains[BEST] > move[0] + GAIN else 0):
            if gains[parent] > move[0] + GAIN and not linked[parent, child]:
                after = key + _key_change(codes, families, parent, child)
                if not _is_among(after, avoided) and (
                    linked[child, parent] or not has_detour(graph, child, parent)
                ):
                    move = (gains[parent], parent, child, False, after)
        for parent in families[child, FIRST : FIRST + families[child, COUNT]]:
            gain = gains[parent] + graph.gains[parent, child]
            if gain > move[0] + GAIN:
                after = key + _key_change(codes, families, parent, child)
                after += _key_change(codes, families, child, parent)
                if not _is_among(after, avoided) and not has_detour(graph, parent, child):
                    move = (gain, parent, child, True, after)
    return move


@kernel
def _perturb(rows: RowCache, graph: Graph, changes: int) -> None:
    """Reverse or remove some edges at random."""
    for _ in range(changes):
        child = below(graph.uniform, len(graph.gains))
        family = graph.families[child]
        if family[COUNT]:
            parent = family[FIRST + below(graph.uniform, family[COUNT])]
            if graph.gains[child, parent] > -np.inf:
                flip(rows, graph, parent, child)
                if graph.gains[parent, child] > 0 and not has_detour(graph, parent, child):
                    flip(rows, graph, child, parent)


@kernel
def climb(rows: RowCache, graph: Graph, restarts: int, tabu: Ints, best: Ints) -> float:
    """Climb, then restart from a perturbed best graph.

    With room in `tabu`, go on through as many steps without a new record, never returning to one
    of that many latest graphs.
    """
    nodes, record = len(graph.gains), total_score(graph)
    keep(graph, best)
    for restart in range(restarts + 1):
        if restart:
            _perturb(rows, graph, 10 + nodes // 4)
        key, idle, peak = 0, 0, total_score(graph)  # keys need only differ within one climb
        for step in range(_MOST_STEPS * nodes):
            if len(tabu):
                tabu[step % len(tabu)] = key
            least = -np.inf if len(tabu) else 0.0
            avoided = tabu[: step + 1]
            _, parent, child, reverse, key = best_move(graph, rows.codes, key, avoided, least)
            if parent < 0:
                break
            flip(rows, graph, parent, child)
            if reverse:
                flip(rows, graph, child, parent)
            score = total_score(graph)
            idle, peak = (0, score) if score > peak + GAIN else (idle + 1, peak)
            if score > record + GAIN:
                record = score
                keep(graph, best)
            if idle > len(tabu):
                break
        restore(rows, graph, best)
    return record
