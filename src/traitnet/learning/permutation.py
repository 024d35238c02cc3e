"""The highest LOD that chance gives across the genome, from permuted residuals.

Permuting what the covariates leave of a trait keeps its skew and its outliers (Freedman and Lane
1983). The result depends on a trait only through the shape of those values. So among many traits,
those of one shape pool their permutations, each giving an equal part.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet.arrays import Floats, Ints
from traitnet.learning.association import basis_of, unit_residuals
from traitnet.learning.panel import Block, Panel
from traitnet.learning.peaks import Batch, batch_of, batch_size, best_of, fits, groups_of, spans_of
from traitnet.parallel import Workers, task_random

MOST_UNPOOLED = 20
# Pooled traits agree this closely in the logarithms of their size, largest residual and kurtosis.
_STEPS = np.array([0.05, 0.1, 0.2])
_RELIABLE = 10  # with fewer permutations above a LOD, its p is extrapolated
_TAIL = 50


class Null(NamedTuple):
    traits: Ints
    maxima: Floats  # in rising order

    def threshold(self, alpha: float) -> float:
        """The LOD that a peak must pass for its permutation p to be at most `alpha`."""
        return float(self.maxima[-int(alpha * (len(self.maxima) + 1) + 1e-9)])

    def p_values(self, lods: Floats) -> Floats:
        """Genome-wide. Past the permutations' reach, the tail falls off exponentially."""
        maxima, count = self.maxima, len(self.maxima)
        counted = (count + 1 - np.searchsorted(maxima, lods)) / (count + 1)
        top = maxima[-min(_TAIL, count // 2) :]
        # By theory p falls tenfold with each unit of LOD. Heavy tails make it fall more slowly.
        scale = max(float(np.mean(top[1:] - top[0])), 1 / np.log(10))
        rank = min(_RELIABLE, count // 2)
        beyond = np.maximum(lods - maxima[-rank], 0)
        extrapolated = rank / (count + 1) * np.exp(-beyond / scale)
        return np.asarray(np.where(beyond > 0, extrapolated, counted))


class _Task(NamedTuple):
    pool: int
    start: int
    traits: Sequence[int]  # whose residuals each permutation takes
    sparsest: int  # the trait of the pool whose individuals are used
    blocks: Sequence[Block]


def null_distributions(
    panel: Panel, pools: Sequence[Sequence[int]], permutations: int, seed: int, workers: Workers
) -> list[Null]:
    tasks, maxima, size = [], [], min(batch_size(panel), 1000)
    for number, pool in enumerate(pools):
        sources = np.resize(pool, max(permutations, len(pool))).tolist()
        maxima.append(np.zeros(len(sources)))
        tasks += [
            _Task(number, start, sources[start : start + size], pool[0], span)
            for start in range(0, len(sources), size)
            for span in spans_of(panel)
        ]
    found = workers.map(_highest_lods, (panel, seed), tasks, "Permuting")
    for task, highest in zip(tasks, found, strict=True):
        own = maxima[task.pool][task.start : task.start + len(highest)]
        np.maximum(own, highest, out=own)
    # Single precision must not let a LOD pass a permutation that equals it.
    return [
        Null(np.array(pool), np.sort(own) * (1 + 1e-4))
        for pool, own in zip(pools, maxima, strict=True)
    ]


def pools_of(panel: Panel) -> list[list[int]]:
    """The traits that share their permutations, the one with the fewest values first."""
    traits = range(len(panel.traits))
    if len(traits) <= MOST_UNPOOLED:
        return [[trait] for trait in traits if batch_of(panel, [trait]).values.any()]
    pools: dict[tuple[float, ...], list[tuple[int, int]]] = {}
    for group in groups_of(panel, traits):
        _, values, observed = batch_of(panel, group)
        sizes = np.full(len(group), values.shape[1]) if observed is None else observed.sum(axis=1)
        squares = values * values
        measures = [sizes, np.sqrt(squares.max(axis=1)), (squares * squares).sum(axis=1)]
        shapes = np.floor(np.log(np.transpose(measures) + 1e-300) / _STEPS).tolist()
        for i in np.flatnonzero(squares.any(axis=1)):
            pools.setdefault(tuple(shapes[i]), []).append((int(sizes[i]), group[i]))
    return [[trait for _, trait in sorted(pools[shape])] for shape in sorted(pools)]


def _highest_lods(job: tuple[Panel, int], task: _Task) -> Floats:
    panel, seed = job
    random = task_random(seed, 12, task.pool, task.start)
    distinct = sorted(set(task.traits))
    source = batch_of(panel, distinct)
    rows = batch_of(panel, [task.sparsest]).rows
    size, chosen = int(rows.sum()), np.searchsorted(distinct, task.traits)
    if source.observed is None:
        permuted = random.permuted(source.values[chosen], axis=1)[:, :size]
    else:
        own = (source.values[i, source.observed[i]] for i in chosen)
        permuted = np.array([random.permutation(values)[:size] for values in own])
    batch = Batch(rows, unit_residuals(permuted, basis_of(panel.design[:, rows])))
    highest = np.zeros(len(permuted))
    for _, some, fit in fits(panel, batch, task.blocks, rough=True):
        highest[some] = np.maximum(highest[some], best_of(fit)[0])
    return highest
