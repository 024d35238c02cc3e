"""The highest LOD that chance gives across the genome, from permuted residuals.

Permuting what the covariates leave of a trait keeps its skew and its outliers (Freedman and Lane
1983). The result depends on a trait only through the shape of those values. So among many traits,
those of one shape pool their permutations, each giving an equal part.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.mapping.peaks import (
    Batch,
    batch_of,
    batch_size,
    best_of,
    find_peaks,
    fits,
    groups_of,
    spans_of,
)
from traitnet.stats.linear import basis_of, unit_residuals

MOST_UNPOOLED = 20
# Pooled traits agree this closely in the logarithms of their size, largest residual and kurtosis.
_STEPS = np.array([0.05, 0.1, 0.2])
_RELIABLE = 10  # with fewer permutations above a LOD, theory may give it a smaller p
_ROBUST_STEPS = 10


class Null(NamedTuple):
    traits: Ints
    maxima: Floats  # in rising order

    def threshold(self, alpha: float) -> float:
        """The LOD that a peak must pass for its permutation p to be at most `alpha`."""
        return float(self.maxima[-int(alpha * (len(self.maxima) + 1) + 1e-9)])

    def p_values(self, lods: Floats) -> Floats:
        count = len(self.maxima)
        return np.asarray((count + 1 - np.searchsorted(self.maxima, lods)) / (count + 1))

    def outrun_by(self, lods: Floats, alpha: float) -> Bools:
        """Which significant LODs are so high that the permutations cannot tell their p."""
        return lods > max(self.threshold(alpha), self.maxima[-_RELIABLE])


class _Task(NamedTuple):
    pool: int
    start: int
    traits: Sequence[int]  # whose residuals each permutation takes
    sparsest: int  # the trait of the pool whose individuals are used
    blocks: Sequence[MarkerBlock]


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
        so_far = maxima[task.pool][task.start : task.start + len(highest)]
        np.maximum(so_far, highest, out=so_far)
    # Single precision must not let a LOD pass a permutation that equals it.
    return [
        Null(np.array(pool), np.sort(lods) * (1 + 1e-4))
        for pool, lods in zip(pools, maxima, strict=True)
    ]


def pools_of(panel: Panel) -> list[list[int]]:
    """The traits that share their permutations, the one with the fewest values first."""
    traits = range(len(panel.traits))
    if len(traits) <= MOST_UNPOOLED:
        return [[trait] for trait in traits if batch_of(panel, [trait]).values.any()]
    pools: dict[tuple[float, ...], list[tuple[int, int]]] = {}
    for group in groups_of(panel, traits):
        _, values, observed = _errors(panel, group)
        sizes = np.full(len(group), values.shape[1]) if observed is None else observed.sum(axis=1)
        squares = values * values
        # The LOD of a genotype that only the most extreme individual has goes with this.
        extreme = -np.log1p(-np.minimum(squares.max(axis=1), 1 - 1e-12))
        measures = [sizes, np.sqrt(extreme), (squares * squares).sum(axis=1)]
        shapes = np.floor(np.log(np.transpose(measures) + 1e-300) / _STEPS).tolist()
        for i in np.flatnonzero(squares.any(axis=1)):
            pools.setdefault(tuple(shapes[i]), []).append((int(sizes[i]), group[i]))
    return [[trait for _, trait in sorted(pools[shape])] for shape in sorted(pools)]


def bounds_on_p(panel: Panel, traits: Sequence[int], workers: Workers) -> Floats:
    """(traits, chromosomes): Bonferroni's bound, for peaks beyond the permutations' reach.

    It rests on normal theory, which a few extreme values on a rare genotype would break. So the
    most extreme values of each trait are first pulled in.
    """
    data, tamed = panel.data, dict[int, Floats]()
    for group in groups_of(panel, traits):
        rows, values, observed = _errors(panel, group)
        whole = np.full((len(group), len(data)), np.nan)
        whole[:, rows] = values if observed is None else np.where(observed, values, np.nan)
        sizes = np.isfinite(whole).sum(axis=1, keepdims=True)
        pulled = np.minimum(4 + sizes // 200, sizes // 4)
        bounds = (
            np.take_along_axis(np.sort(whole), i, axis=1) for i in (pulled, sizes - 1 - pulled)
        )
        tamed |= dict(zip(group, np.clip(whole, *bounds), strict=True))
    variables = (*data.variables, *[Variable("")] * len(traits))
    extended = replace(
        data, variables=variables, columns=(*data.columns, *map(tamed.__getitem__, traits))
    )
    places = tuple(range(len(data.variables), len(variables)))
    panel = replace(panel, data=extended, traits=places)
    lod, marker, n = find_peaks(panel, workers)
    for group in groups_of(panel, range(len(traits))):
        values = batch_of(panel, group).values
        # No bound for a trait whose variance still lies with a handful of individuals.
        enough = np.minimum(n[group].max(axis=1) / 6, 30)
        lod[group] *= (enough * np.square(values * values).sum(axis=1) < 1)[:, None]
    df = np.array([max(len(data.variables[i].states) - 1, 2) for i in panel.markers])[marker]
    # With two degrees of freedom p is 10 to the minus LOD, if n is the residual ones.
    exponent = np.maximum(lod, 0) * np.maximum(1 - (len(panel.design) + df) / np.maximum(n, 1), 0)
    tests = sum(len(block.markers) for block in panel.blocks)
    return np.asarray(tests * 10 ** -np.minimum(exponent * 2 / df, 300))


def _errors(panel: Panel, traits: Sequence[int]) -> Batch:
    """Residuals from a robust fit of the covariates (Huber's), centred and of length 1.

    Least squares would spread an outlier over everyone, and so make its permutations too tame.
    """
    batch = batch_of(panel, traits)
    if len(panel.design) == 1:
        return batch
    values, basis = batch.values, basis_of(panel.design[:, batch.rows])
    present = np.ones(values.shape, dtype=bool) if batch.observed is None else batch.observed
    usual = int(0.9 * values.shape[1])
    for _ in range(_ROBUST_STEPS):
        limit = np.partition(np.abs(values), usual, axis=1)[:, usual, None]
        values -= (np.clip(values, -limit, limit) @ basis.T) @ basis * present
    values -= present * (values.sum(axis=1) / np.maximum(present.sum(axis=1), 1))[:, None]
    return batch._replace(values=values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-300))


def _highest_lods(job: tuple[Panel, int], task: _Task) -> Floats:
    panel, seed = job
    random = random_stream(seed, "permutation", task.pool, task.start)
    distinct = sorted(set(task.traits))
    source = _errors(panel, distinct)
    rows = batch_of(panel, [task.sparsest]).rows
    size, chosen = int(rows.sum()), np.searchsorted(distinct, task.traits)
    if source.observed is None:
        permuted = random.permuted(source.values[chosen], axis=1)[:, :size]
    else:
        known = (source.values[i, source.observed[i]] for i in chosen)
        permuted = np.array([random.permutation(values)[:size] for values in known])
    batch = Batch(rows, unit_residuals(permuted, basis_of(panel.design[:, rows])))
    highest = np.zeros(len(permuted))
    for _, some, fit in fits(panel, batch, task.blocks, rough=True):
        highest[some] = np.maximum(highest[some], best_of(fit)[0])
    return highest
