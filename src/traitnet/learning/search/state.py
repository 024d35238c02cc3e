"""A graph under search: each node's parents, its score, and the gain of toggling each other node.

Constraints live in the gains, as minus infinity, so every search honours them without knowing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import call_address, inlined_kernel, kernel
from traitnet.learning.scores.sample import Sample

GAIN = 1e-7  # less than this is rounding


class RowCache(NamedTuple):
    """Where rows of gains come from, and the ring of those already computed."""

    sample: Sample
    addresses: Ints  # of each node's score
    priors: Floats  # [child, parent]: an edge's log prior odds; -inf if forbidden, inf if required
    limits: Ints  # for each node, 1 if it is a genotype; then the most parents and genotype parents
    codes: Ints  # random: a family's key is the XOR of its parents' codes, and then its child's
    places: NDArray[np.int32]  # from a key's last bits to a slot; last of all, the slots used
    keys: Ints
    gains: Floats  # (slots, nodes + 2), ending in the best gain and the family's score


class Graph(NamedTuple):
    families: Ints  # (nodes, FIRST + most parents): key, number of parents, parents
    gains: Floats  # each family's row, as in `RowCache`
    linked: Bools  # [child, parent]
    work: Ints  # (WORK_ROWS, nodes + FIRST + 1)
    uniform: NDArray[np.uint64]  # the state of the random numbers
    stages: Ints  # as in `Rules`, but empty if all are 0


KEY, COUNT, FIRST = 0, 1, 2
BEST, SCORE = -2, -1
WORK_ROWS = 8
STACK, SEEN, TRIAL, OTHER_TRIAL, POSITION, DIRTY, SEQUENCE, ORDER = range(WORK_ROWS)


@kernel
def below(uniform: NDArray[np.uint64], count: int) -> int:
    """A random whole number below `count`, from a 64-bit mixing of a counter."""
    uniform[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (uniform[0] ^ (uniform[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))  # type: ignore[return-value]


@kernel
def copy_family(source: Ints, target: Ints) -> None:
    for i in range(FIRST + source[COUNT]):
        target[i] = source[i]


@kernel
def toggle(family: Ints, node: int, codes: Ints) -> None:
    family[KEY] ^= codes[node]
    end = FIRST + family[COUNT]
    for i in range(FIRST, end):
        if family[i] == node:
            family[i] = family[end - 1]
            family[COUNT] -= 1
            return
    family[end] = node
    family[COUNT] += 1


@inlined_kernel
def find(rows: RowCache, child: int, family: Ints) -> int:
    """The slot that holds this family's row, for as long as the ring does not come round."""
    nodes, index = len(rows.priors), rows.places
    key = family[KEY] ^ rows.codes[nodes + child]
    place = key & (len(index) - 2)
    if index[place] and rows.keys[index[place] - 1] == key:
        return int(index[place] - 1)
    slot = index[-1] % len(rows.keys)
    index[place], index[-1], rows.keys[slot] = slot + 1, slot + 1, key
    _fill(rows, child, family[FIRST : FIRST + family[COUNT]], rows.gains[slot])
    return int(slot)


@kernel
def _fill(rows: RowCache, child: int, parents: Ints, gains: Floats) -> None:
    nodes, limits, priors = len(rows.priors), rows.limits, rows.priors[child]
    genotypes, score = 0, 0.0
    for parent in parents:
        genotypes += limits[parent]
    room = -1 if len(parents) >= limits[nodes] else int(genotypes < limits[nodes + 1])
    for node in range(nodes):
        gains[node] = priors[node] if limits[node] <= room else -np.inf
    for parent in parents:
        gains[parent] = -priors[parent]
        score += priors[parent] if priors[parent] < np.inf else 0.0
    score += call_address(rows.addresses[child], (rows.sample, child, parents, gains[:nodes]))
    best = -np.inf
    for node in range(nodes):
        if gains[node] > best:
            best = gains[node]
    gains[BEST], gains[SCORE] = best, score


@kernel
def adopt(graph: Graph, child: int, family: Ints, row: Floats) -> None:
    """Make this the child's family, and mark all whom that touches as worth another look."""
    current, linked = graph.families[child], graph.linked[child]
    dirty, gains = graph.work[DIRTY], graph.gains[child]
    for parent in current[FIRST : FIRST + current[COUNT]]:
        linked[parent], dirty[parent] = False, 1
    copy_family(family, current)
    for parent in current[FIRST : FIRST + current[COUNT]]:
        linked[parent], dirty[parent] = True, 1
    dirty[child] = 1
    for i in range(len(row)):
        gains[i] = row[i]


@kernel
def flip(rows: RowCache, graph: Graph, parent: int, child: int) -> None:
    """Add the edge, or remove it."""
    trial = graph.work[TRIAL]
    copy_family(graph.families[child], trial)
    toggle(trial, parent, rows.codes)
    adopt(graph, child, trial, rows.gains[find(rows, child, trial)])


@kernel
def restore(rows: RowCache, graph: Graph, families: Ints) -> None:
    for child in range(len(families)):
        if families[child, KEY] != graph.families[child, KEY]:
            adopt(graph, child, families[child], rows.gains[find(rows, child, families[child])])


@kernel
def begin(rows: RowCache, graph: Graph, families: Ints) -> None:
    """As `restore`, but nothing of the current graph is relied on."""
    for node in range(len(families)):
        graph.families[node, KEY], graph.work[SEQUENCE, node] = -1, node
    restore(rows, graph, families)


@kernel
def forget(rows: RowCache) -> None:
    rows.places[-1] = slot = 0
    while slot < len(rows.keys) and rows.keys[slot]:
        rows.keys[slot] = 0
        slot += 1


@kernel
def keep(graph: Graph, families: Ints) -> None:
    for child in range(len(families)):
        copy_family(graph.families[child], families[child])


@kernel
def total_score(graph: Graph) -> float:
    total = 0.0
    for child in range(len(graph.gains)):
        total += graph.gains[child, SCORE]
    return total


@kernel
def has_detour(graph: Graph, start: int, end: int) -> bool:
    """Whether a directed path leads from start to end, other than their own edge.

    A node of an earlier tier counts as a parent.
    """
    stack, seen, stages, reached = graph.work[STACK], graph.work[SEEN], graph.stages, 1
    seen[-1] += 1  # a new mark saves clearing the old ones
    stack[0], height = end, 1
    while height:
        height -= 1
        node = stack[height]
        family = graph.families[node]
        for parent in family[FIRST : FIRST + family[COUNT]]:
            if parent == start:
                if node != end:
                    return True
            elif seen[parent] != seen[-1]:
                seen[parent], stack[height] = seen[-1], parent
                height += 1
        if len(stages) and stages[node] > reached:
            reached = stages[node]
            for other in range(len(stages)):
                if 0 < stages[other] < reached and seen[other] != seen[-1]:
                    if other == start:
                        return True
                    seen[other], stack[height] = seen[-1], other
                    height += 1
    return False
