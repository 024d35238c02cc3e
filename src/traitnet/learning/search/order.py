"""Search over orders (Andrews et al. 2023; Wienöbst et al. 2025).

Each node in turn goes to its best place in the order, and parents are refitted only where a row
shows that the move changes something. Two escapes lead on from a local optimum: kicks, which suit
small and discrete problems, and jumps to an equivalent graph, which suit large ones.
"""

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.compiled import inlined_kernel, kernel
from traitnet.learning.search.state import (
    BEST,
    COUNT,
    DIRTY,
    FIRST,
    GAIN,
    KEY,
    ORDER,
    OTHER_TRIAL,
    POSITION,
    SCORE,
    SEQUENCE,
    STACK,
    TRIAL,
    Graph,
    RowCache,
    adopt,
    below,
    copy_family,
    find,
    flip,
    has_detour,
    keep,
    restore,
    toggle,
    total_score,
)  # fmt: skip

_MOST_PASSES = 200


@inlined_kernel
def _regrow(rows: RowCache, child: int, family: Ints, position: Ints) -> int:
    """Greedily add and remove parents from among the earlier nodes. Returns the row's slot."""
    slot, nodes, limit = find(rows, child, family), len(rows.priors), position[child]
    while rows.gains[slot, BEST] > GAIN:
        gains, best, choice = rows.gains[slot], GAIN, -1
        for node in range(nodes):
            if gains[node] > best and position[node] < limit:
                best, choice = gains[node], node
        if choice < 0:
            break
        score = gains[SCORE]
        toggle(family, choice, rows.codes)
        better = find(rows, child, family)
        if rows.gains[better, SCORE] <= score:  # rounding in a near-singular family
            toggle(family, choice, rows.codes)
            break
        slot = better
    return slot


@kernel
def _within_tier(stages: Ints, order: Ints, start: int, goal: int) -> int:
    """The place nearest to `goal` that the node at `start` reaches without passing another tier."""
    stage = stages[order[start]] if len(stages) else 0
    if stage:
        step = 1 if goal > start else -1
        for here in range(start + step, goal + step, step):
            if 0 < stages[order[here]] != stage:
                return here - step
    return goal


@kernel
def _slide(rows: RowCache, graph: Graph, node: int, goal: int, commit: bool) -> tuple[float, int]:
    """Take a node past its neighbours towards `goal`. Returns the best gain on the way, and where.

    Positions are even, so that an odd one can put the node between two others for a trial.
    """
    order, position = graph.work[ORDER], graph.work[POSITION]
    family, theirs, gains = graph.work[TRIAL], graph.work[OTHER_TRIAL], graph.gains
    start = position[node] // 2
    step = 1 if goal > start else -1
    copy_family(graph.families[node], family)
    row, slot = gains[node], -1
    others, best, place, reached = -row[SCORE], 0.0, start, start
    for here in range(start + step, _within_tier(graph.stages, order, start, goal) + step, step):
        other = order[here]
        if step > 0:
            loses, they_lose = False, graph.linked[other, node]
            changes, they_change = row[other] > GAIN, they_lose
        else:
            loses, they_lose = False, False
            for i in range(family[COUNT]):
                loses |= family[FIRST + i] == other
            changes, they_change = loses, gains[other, node] > GAIN
        if changes or they_change:
            if (loses and rows.priors[node, other] == np.inf) or (
                they_lose and rows.priors[other, node] == np.inf
            ):
                break
            position[node] = 2 * here + step
            if they_change:
                copy_family(graph.families[other], theirs)
                if they_lose:
                    toggle(theirs, node, rows.codes)
                found = rows.gains[_regrow(rows, other, theirs, position)]
                others += found[SCORE] - gains[other, SCORE]
                if commit:
                    adopt(graph, other, theirs, found)
            if changes or slot >= 0:  # if nothing changes, this still keeps the row in the ring
                if loses:
                    toggle(family, other, rows.codes)
                slot = (
                    _regrow(rows, node, family, position) if changes else find(rows, node, family)
                )
                row = rows.gains[slot]
            if others + row[SCORE] > best + GAIN:
                best, place = others + row[SCORE], here
        reached = here
    if commit:
        if family[KEY] != graph.families[node, KEY]:
            adopt(graph, node, family, row)
        for here in range(start, reached, step):
            order[here] = order[here + step]
            position[order[here]] = 2 * here
        order[reached] = node
    position[node] = 2 * (reached if commit else start)
    return best, place


@kernel
def _settle(rows: RowCache, graph: Graph) -> None:
    """Move marked nodes to their best places until none is marked."""
    nodes, dirty = len(graph.gains), graph.work[DIRTY]
    for _ in range(_MOST_PASSES):
        moved, offset = False, below(graph.uniform, nodes)
        for turn in range(nodes):
            node = (turn + offset) % nodes
            if dirty[node]:
                best, goal = 0.0, -1
                for end in (0, nodes - 1):
                    gain, place = _slide(rows, graph, node, end, False)
                    if gain > best:
                        best, goal = gain, place
                if goal >= 0:
                    _slide(rows, graph, node, goal, True)
                    moved = True
                dirty[node] = 0
        if not moved:
            break


@kernel
def _reorder(graph: Graph) -> None:
    """Order the nodes as in SEQUENCE, except that ancestors and earlier tiers come first."""
    order, position, stack = graph.work[ORDER], graph.work[POSITION], graph.work[STACK]
    nodes, placed = len(graph.gains), 0
    for node in range(nodes):
        position[node] = -1
    for wanted in graph.work[SEQUENCE][:nodes]:
        stack[0], height = wanted, int(position[wanted] < 0)
        while height:
            node, waits = stack[height - 1], False
            family = graph.families[node]
            for parent in family[FIRST : FIRST + family[COUNT]]:
                if position[parent] < 0:
                    stack[height], waits = parent, True
            for other in range(len(graph.stages)):
                if position[other] < 0 < graph.stages[other] < graph.stages[node]:
                    stack[height], waits = other, True
                    break
            if waits:
                height += 1
            else:
                order[placed], position[node] = node, 2 * placed
                placed, height = placed + 1, height - 1


@kernel
def _tree_sequence(graph: Graph, tiers: Ints) -> None:
    """Tier by tier, next comes the node that gains most from one already placed."""
    nodes, sequence, anchor = len(tiers), graph.work[SEQUENCE], graph.work[STACK]
    for node in range(nodes):
        sequence[node] = anchor[node] = node
    for placed in range(nodes):
        pick = placed
        for i in range(placed, nodes):
            node, rival = sequence[i], sequence[pick]
            gains = graph.gains[node]
            if placed and gains[sequence[placed - 1]] > gains[anchor[node]]:
                anchor[node] = sequence[placed - 1]
            stronger = gains[anchor[node]] > graph.gains[rival, anchor[rival]]
            if tiers[node] < tiers[rival] or (tiers[node] == tiers[rival] and stronger):
                pick = i
        sequence[placed], sequence[pick] = sequence[pick], sequence[placed]


@kernel
def _jump(rows: RowCache, graph: Graph) -> None:
    """Reverse covered edges at random, which keeps the score, and shuffle the sequence."""
    nodes, families, sequence = len(graph.gains), graph.families, graph.work[SEQUENCE]
    for _ in range(3 * nodes):
        child = below(graph.uniform, nodes)
        for parent in families[child, FIRST : FIRST + families[child, COUNT]]:
            covered = families[child, KEY] == families[parent, KEY] ^ rows.codes[parent]
            if covered and graph.gains[child, parent] + graph.gains[parent, child] > -1:
                if len(graph.stages) and has_detour(graph, parent, child):
                    continue
                flip(rows, graph, parent, child)
                flip(rows, graph, child, parent)
                break
    for i in range(nodes):
        j = below(graph.uniform, i + 1)
        sequence[i], sequence[j] = sequence[j], sequence[i]


@kernel
def _kick(rows: RowCache, graph: Graph) -> None:
    """Throw a few linked nodes to random places."""
    nodes = len(graph.gains)
    node = below(graph.uniform, nodes)
    for _ in range(2 + below(graph.uniform, 3)):
        following, seen = below(graph.uniform, nodes), 0
        for other in range(nodes):
            if graph.linked[node, other] or graph.linked[other, node]:
                seen += 1
                following = following if below(graph.uniform, seen) else other
        _slide(rows, graph, node, below(graph.uniform, nodes), True)
        node = following


@kernel
def _lift(rows: RowCache, graph: Graph) -> None:
    """Force one more parent on a node. Parents that only tell together are found no other way."""
    nodes, position, trial = len(graph.gains), graph.work[POSITION], graph.work[TRIAL]
    child = below(graph.uniform, nodes)
    gains, choice, best = graph.gains[child], -1, -np.inf
    for node in range(nodes):
        is_free = not graph.linked[child, node] and position[node] < position[child]
        if is_free and gains[node] > best and below(graph.uniform, 2):
            choice, best = node, gains[node]
    if choice >= 0:
        copy_family(graph.families[child], trial)
        toggle(trial, choice, rows.codes)
        adopt(graph, child, trial, rows.gains[_regrow(rows, child, trial, position)])


@kernel
def order_search(
    rows: RowCache, graph: Graph, tiers: Ints, fresh: bool, jumps: int, kicks: int, best: Ints
) -> float:
    """Start from the graph as it is. `kicks` follow the start and each jump; none loses ground."""
    nodes, work = len(tiers), graph.work
    if fresh:
        _tree_sequence(graph, tiers)
    record = total_score(graph)
    keep(graph, best)
    for turn in range((jumps + 1) * (kicks + 1)):
        if turn % (kicks + 1):
            _kick(rows, graph)
            _lift(rows, graph)
        else:
            if turn or not fresh:
                _jump(rows, graph)
            _reorder(graph)
            for node in work[ORDER][:nodes]:
                copy_family(graph.families[node], work[TRIAL])
                slot = _regrow(rows, node, work[TRIAL], work[POSITION])
                adopt(graph, node, work[TRIAL], rows.gains[slot])
        _settle(rows, graph)
        score = total_score(graph)
        if score > record - GAIN:
            record = score
            keep(graph, best)
            for i in range(nodes):
                work[SEQUENCE, i] = work[ORDER, i]
        else:
            restore(rows, graph, best)
            _reorder(graph)
            for node in range(nodes):
                work[DIRTY, node] = 0
    return record
