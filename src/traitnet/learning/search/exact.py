"""The best graph of all, by dynamic programming over sets (Silander and Myllymäki 2006)."""

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet._core.errors import InputError
from traitnet.learning.search.space import Space
from traitnet.learning.search.state import COUNT, FIRST, KEY, SCORE, RowCache, find
from traitnet.network.graph import as_set

MOST_NODES = 22


def best_dag(space: Space) -> list[list[int]]:
    """Each node's parents in the graph with the highest score."""
    nodes, rules = space.nodes, space.rules
    if nodes > MOST_NODES:
        raise InputError(
            f"Exact search takes up to {MOST_NODES} nodes, not {nodes}. Use the default method."
        )
    if nodes == 1:
        return [[]]
    # For each child and set of other nodes: the best score with parents from that set.
    best = np.full((nodes, *[2] * (nodes - 1)), -np.inf)
    for child in range(nodes):
        others = [node for node in reversed(range(nodes)) if node != child]
        free = rules.allowed[child] & ~rules.required[child]
        scores = np.full(2 ** int(free.sum()), np.nan)
        start, trial = space.graph.families[child], space.best[child]
        _score_subsets(space.rows, child, start, trial, np.flatnonzero(free), scores)
        for bit in range(int(free.sum())):
            halves = scores.reshape(-1, 2, 2**bit)
            np.maximum(halves[:, 0], halves[:, 1], out=halves[:, 1])
        with_required = tuple(slice(int(rules.required[child, node]), 2) for node in others)
        best[child][with_required] = scores.reshape([1 + int(free[node]) for node in others])
    best = best.reshape(nodes, -1)

    sinks = np.zeros(2**nodes, dtype=np.int8)
    later = (np.flatnonzero(rules.stages > (stage or nodes)).tolist() for stage in rules.stages)
    _best_sinks(best, np.array(list(map(as_set, later))), np.zeros(2**nodes), sinks)
    dag: list[list[int]] = [[] for _ in range(nodes)]
    left = 2**nodes - 1
    while left:
        child = int(sinks[left])
        left ^= 1 << child
        parents, top = left, best[child, _without(left, child)]
        for node in range(nodes):
            if best[child, _without(parents & ~(1 << node), child)] == top:
                parents &= ~(1 << node)
        dag[child] = [node for node in range(nodes) if parents >> node & 1]
    return dag


@kernel
def _without(nodes: int, child: int) -> int:
    """A set's number among the sets that lack the child."""
    return nodes & ((1 << child) - 1) | (nodes >> (child + 1)) << child


@kernel
def _score_subsets(
    rows: RowCache, child: int, start: Ints, family: Ints, candidates: Ints, scores: Floats
) -> None:
    """A row scores a set and its neighbours, so rows at the words of a Hamming code cover all."""
    coded = 15 if len(candidates) >= 15 else 7 if len(candidates) >= 7 else 0
    for wanted in range(len(scores)):
        syndrome, known = 0, not np.isnan(scores[wanted])
        for bit in range(len(candidates)):
            if wanted >> bit & 1:
                syndrome ^= bit + 1 if bit < coded else 0
                if scores[wanted ^ 1 << bit] == -np.inf:
                    scores[wanted], known = -np.inf, True
        for subset in (wanted ^ (1 << syndrome >> 1), wanted):
            if known or not np.isnan(scores[wanted]):
                break
            family[KEY], family[COUNT], genotypes = start[KEY], start[COUNT], 0
            for i in range(start[COUNT]):
                family[FIRST + i] = start[FIRST + i]
                genotypes += rows.limits[start[FIRST + i]]
            fits = True
            for bit, node in enumerate(candidates):
                if subset >> bit & 1:
                    genotypes += rows.limits[node]
                    fits &= family[COUNT] < rows.limits[-2] and genotypes <= rows.limits[-1]
                    if fits:
                        family[KEY] ^= rows.codes[node]
                        family[FIRST + family[COUNT]] = node
                        family[COUNT] += 1
            if not fits:
                scores[subset] = -np.inf
                continue
            gains = rows.gains[find(rows, child, family)]
            scores[subset] = gains[SCORE]
            for bit, node in enumerate(candidates):
                if gains[node] > -np.inf or not subset >> bit & 1:
                    scores[subset ^ 1 << bit] = gains[SCORE] + gains[node]


@kernel
def _best_sinks(best: Floats, later: Ints, totals: Floats, sinks: Ints) -> None:
    """`later` has for each node the set of those in later tiers."""
    for nodes in range(1, len(totals)):
        totals[nodes] = -np.inf
        for child in range(len(best)):
            if nodes >> child & 1 and not nodes & later[child]:
                total = totals[nodes ^ 1 << child] + best[child, _without(nodes, child)]
                if total > totals[nodes]:
                    totals[nodes], sinks[nodes] = total, child
