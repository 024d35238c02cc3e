"""A Metropolis walk over graphs: cooled for annealing, at temperature 1 for MCMC."""

import math

from traitnet._core.compiled import kernel
from traitnet.learning.search.state import (
    COUNT,
    FIRST,
    OTHER_TRIAL,
    Graph,
    RowCache,
    below,
    copy_family,
    find,
    flip,
    has_detour,
    toggle,
    total_score,
)  # fmt: skip

_UNIT = 2**31
_NEVER = -22.0  # below the logarithm of any random number that we draw


@kernel
def walk(rows: RowCache, graph: Graph, steps: int, temperature: float) -> float:
    """Each step draws an ordered pair and a coin. Every proposal is as likely as its undoing.

    An edge is removed or reversed; a missing one is added, or swapped for one of the child's.
    """
    nodes, gains, linked, uniform = len(graph.gains), graph.gains, graph.linked, graph.uniform
    trial = graph.work[OTHER_TRIAL]
    for _ in range(steps):
        child, pick = below(uniform, nodes), below(uniform, 16 * nodes)
        parent, simple, swapped = pick >> 4, pick & 1, -1
        if parent == child or linked[parent, child]:
            continue
        gain, exists = gains[child, parent], linked[child, parent]
        reverses = exists and not simple
        if reverses:
            gain += gains[parent, child]
        elif not simple:
            family = graph.families[child]
            if not family[COUNT] or pick & 14:  # swaps are dear, so one in eight is tried
                continue
            swapped = family[FIRST + below(uniform, family[COUNT])]
            if gains[child, swapped] == -math.inf:
                continue
            copy_family(family, trial)
            toggle(trial, swapped, rows.codes)
            gain = gains[child, swapped] + rows.gains[find(rows, child, trial), parent]
        gain /= temperature
        if gain < 0 and (gain < _NEVER or below(uniform, _UNIT) >= _UNIT * math.exp(gain)):
            continue
        if reverses and has_detour(graph, parent, child):
            continue
        if not exists and has_detour(graph, child, parent):
            continue
        if swapped >= 0:
            flip(rows, graph, swapped, child)
        flip(rows, graph, parent, child)
        if reverses:
            flip(rows, graph, child, parent)
    return total_score(graph)
