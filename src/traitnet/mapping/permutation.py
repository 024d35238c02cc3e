"""The highest LOD that chance gives across the genome, from permuted residuals.

A small study's permutations are written out and fitted as traits are. In a large one they are the
`shifts` of a few shuffles.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.mapping.association import Markers, tolerated_gaps
from traitnet.mapping.batches import (
    Batch,
    batch_of,
    batch_size,
    dense_columns,
    fits,
    heritability_levels,
    noise_levels,
    weighed,
)
from traitnet.mapping.packed.directions import PackedDirections
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.mapping.peaks import SPAN
from traitnet.mapping.pools import Pools
from traitnet.mapping.shifts import Directions, Shifts, shift_count, shifted
from traitnet.mapping.tails import kinds_of, tail_of
from traitnet.stats.linear import basis_of, unit_residuals

_RELIABLE = 10  # so many permutations above a LOD tell its p well enough to check theory by
_MARGIN = 4  # theory may stay this far above them: linkage matters less further out
_KIND_SHAPE = 256, 64, 64
# Individuals times markers times permutations: so many take as long as compiled code to load.
_SHIFTED_PRODUCTS = 10**10
_FEWEST_SHUFFLES, _FEWEST_POOLED = 3, 15  # for one trait, and to stand for a pool of them
_TASK_MARKERS, _TASK_SHUFFLES = 2**14, 256  # in one task with shifts


class Null(NamedTuple):
    traits: Ints
    maxima: Floats  # in rising order
    errors: Floats  # of the most skewed of the traits
    rank: int  # of the covariates
    kinds: Ints  # of markers, as `kinds_of` gives them
    counts: Ints  # how many there are of each

    def threshold(self, alpha: float) -> float:
        """The LOD that a peak must pass for its permutation p to be at most `alpha`."""
        return float(self.maxima[-int(alpha * (len(self.maxima) + 1) + 1e-9)])

    def p_values(self, lods: Floats) -> Floats:
        """The share of permutations that reach each LOD; past them all, by `tail`."""
        count = len(self.maxima)
        found = np.asarray((count + 1 - np.searchsorted(self.maxima, lods)) / (count + 1))
        if (beyond := lods > self.maxima[-1]).any() and len(self.kinds):
            found[beyond] = np.minimum(found[beyond], self.tail(lods[beyond]))
        return found

    def tail(self, lods: Floats) -> Floats:
        """Theory's chance of each LOD, scaled to agree with the highest permutations."""
        asked = np.append(self.maxima[-_RELIABLE], lods)
        theory = tail_of(self.errors, self.rank, self.kinds, self.counts, asked)
        ratio = _RELIABLE / (len(self.maxima) + 1) / theory[0]
        return np.asarray(theory[1:] * np.clip(1, ratio, _MARGIN * ratio))


class _Draw(NamedTuple):
    """Some of a pool's permutations."""

    pool: int
    start: int
    size: int
    traits: Sequence[int]  # whose residuals each shuffle takes
    shifts: int  # the permutations that each shuffle gives
    sparsest: int  # the trait of the pool whose individuals are used


class _Task(NamedTuple):
    draws: Sequence[_Draw]  # on the same individuals and weights; only one if written out
    blocks: Sequence[MarkerBlock]
    counts_kinds: bool = True


class _Found(NamedTuple):
    highest: list[Floats]  # by draw
    kinds: Ints  # of markers, as single numbers
    counts: Ints
    passed: Ints  # the markers with too many gaps for shifts


_Job = tuple[Panel, Floats, int]  # with the errors and the seed


def null_distributions(
    panel: Panel, pools: Pools, permutations: int, seed: int, workers: Workers
) -> list[Null]:
    products = len(panel.data) * len(panel.markers) * permutations * len(pools.traits)
    large = products >= _SHIFTED_PRODUCTS
    permuted = pools.with_few_gaps_filled(panel) if large else pools
    job, draws = (panel, permuted.errors, seed), _draws(panel, permuted, permutations, large)
    blocks = panel.merged_blocks()
    quick = _shifted_tasks(panel, permuted, blocks, [draw for draw in draws if draw.shifts > 1])
    found = workers.map(_shifted_lods, job, quick, "Permuting") if quick else []
    plain = [_Task([draw], blocks, not draw.start) for draw in draws if draw.shifts == 1]
    plain += _leftover_tasks(panel, quick, found)
    plain = [
        task._replace(blocks=task.blocks[i : i + SPAN])
        for task in plain
        for i in range(0, len(task.blocks), SPAN)
    ]
    found += workers.map(_written_out_lods, job, plain, "Permuting") if plain else []
    maxima: list[dict[int, Floats]] = [{} for _ in pools.traits]
    counted: list[list[_Found]] = [[] for _ in pools.traits]
    for task, part in zip(quick + plain, found, strict=True):
        for draw, lods in zip(task.draws, part.highest, strict=True):
            maxima[draw.pool][draw.start] = np.maximum(maxima[draw.pool].get(draw.start, 0), lods)
            counted[draw.pool] += [] if draw.start else [part]
    return [
        _null(panel, pools.errors, pool, np.concatenate([*lods.values()]), parts)
        for pool, lods, parts in zip(pools.traits, maxima, counted, strict=True)
    ]


def _null(
    panel: Panel, errors: Floats, pool: list[int], lods: Floats, parts: Sequence[_Found]
) -> Null:
    skewed = errors[pool[np.abs(np.nansum(errors[pool] ** 3, axis=1)).argmax()]]
    codes, places = np.unique(np.concatenate([x.kinds for x in parts]), return_inverse=True)
    counts = np.bincount(places, np.concatenate([x.counts for x in parts])).astype(np.int64)
    kinds = np.transpose(np.unravel_index(codes, _KIND_SHAPE))
    # Single precision must not let a LOD pass a permutation that equals it.
    lods = np.sort(lods) * (1 + 1e-4)
    return Null(np.array(pool), lods, skewed[~np.isnan(skewed)], len(panel.design), kinds, counts)


def _draws(panel: Panel, pools: Pools, permutations: int, large: bool) -> list[_Draw]:
    draws, sizes = [], np.isfinite(pools.errors).sum(axis=1)
    for number, pool in enumerate(pools.traits):
        total, sparsest = max(permutations, len(pool)), pool[sizes[pool].argmin()]
        fewest = _FEWEST_SHUFFLES if len(pool) == 1 else _FEWEST_POOLED
        shifts = shift_count(int(sizes[sparsest]), total // fewest) if large else 1
        shuffles = -(-total // shifts)
        # Evenly from the tamest of the pool to the wildest.
        sources = np.take(pool, (2 * np.arange(shuffles) + 1) * len(pool) // (2 * shuffles))
        step = min(batch_size(panel), 1000 if shifts == 1 else _TASK_SHUFFLES)
        for first in range(0, shuffles, step):
            traits, start = sources[first : first + step].tolist(), first * shifts
            count = min(len(traits) * shifts, total - start)
            draws.append(_Draw(number, start, count, traits, shifts, sparsest))
    return draws


def _shifted_tasks(
    panel: Panel, pools: Pools, blocks: Sequence[MarkerBlock], draws: Sequence[_Draw]
) -> list[_Task]:
    """Draws on the same individuals and weights share the work of preparing the markers."""
    levels = np.c_[heritability_levels(panel), noise_levels(panel)]
    alike: dict[tuple[bytes, bytes, int], list[list[_Draw]]] = {}
    for draw in draws:
        gaps = np.isnan(pools.errors[draw.sparsest]).tobytes()
        groups = alike.setdefault((gaps, levels[draw.sparsest].tobytes(), draw.shifts), [[]])
        shuffles = sum(len(other.traits) for other in (draw, *groups[-1]))
        if shuffles > min(_TASK_SHUFFLES, batch_size(panel)):
            groups.append([])
        groups[-1].append(draw)
    # Under the mixed model, each chromosome of a task has a matrix to factorise.
    ends = np.cumsum([len(block.markers) for block in blocks])
    places = [x.chromosome for x in blocks] if panel.polygenic else ends // _TASK_MARKERS
    spans = np.split(np.arange(len(ends)), np.flatnonzero(np.diff(places)) + 1)
    return [
        _Task(group, blocks[span[0] : span[-1] + 1])
        for groups in alike.values()
        for group in groups
        for span in spans
    ]


def _leftover_tasks(panel: Panel, tasks: Sequence[_Task], found: Sequence[_Found]) -> list[_Task]:
    """For the markers that shifts passed over."""
    left = []
    for draws, pairs in groupby(zip(tasks, found, strict=True), lambda pair: pair[0].draws):
        if len(passed := np.concatenate([part.passed for _, part in pairs])):
            blocks = panel.merged_blocks(passed)
            left += [_Task([draw], blocks, counts_kinds=False) for draw in draws]
    return left


def _shuffles(job: _Job, draw: _Draw) -> Floats:
    """(shuffles, individuals), centred and of length 1."""
    _, errors, seed = job
    random = random_stream(seed, "permutation", draw.pool, draw.start)
    known = {trait: errors[trait][~np.isnan(errors[trait])] for trait in set(draw.traits)}
    sources = list(map(known.__getitem__, draw.traits))
    size = int(np.isfinite(errors[draw.sparsest]).sum())
    if all(len(values) == size for values in known.values()):
        return random.permuted(shuffles := np.array(sources), axis=1, out=shuffles)
    shuffles = np.array([random.permutation(values)[:size] for values in sources])
    return unit_residuals(shuffles, np.ones((1, size)))


def _batch(job: _Job, draw: _Draw) -> Batch:
    """The individuals, covariates and weights that a draw's permutations meet."""
    panel, errors, _ = job
    rows = np.isfinite(errors[draw.sparsest])
    return batch_of(panel, [draw.sparsest])._replace(
        rows=rows, design=panel.design[:, rows], values=errors[[draw.sparsest]][:, rows]
    )


def _written_out(job: _Job, draw: _Draw) -> Iterator[Batch]:
    """A draw's permutations, in turn."""
    batch, shuffles = _batch(job, draw), _shuffles(job, draw)
    batch = batch._replace(permuted=True, tolerated=tolerated_gaps(shuffles))
    for start in range(0, draw.size, size := batch_size(job[0])):
        permuted = shifted(shuffles, np.arange(start, min(start + size, draw.size)), draw.shifts)
        if not (batch.heritability or batch.noise_share):  # else once the covariates are whitened
            permuted = unit_residuals(permuted, basis_of(batch.design))
        yield batch._replace(values=permuted, sizes=np.ones(len(permuted)))


def _written_out_lods(job: _Job, task: _Task) -> _Found:
    lods, kinds = list[Floats](), []
    for batch in _written_out(job, task.draws[0]):
        highest = np.zeros(len(batch.values))
        for _, markers, some, fit in fits(job[0], batch, task.blocks):
            cells = np.arange(len(fit.share)), (best := fit.best())
            peak = fit._replace(share=fit.share[cells], n=fit.n[0, best])
            highest[some] = np.maximum(highest[some], peak.lod())
            if markers and task.counts_kinds and some.start == 0 and not lods:
                extremes = np.maximum(markers.directions.max(2), -markers.directions.min(2))
                kinds.append(kinds_of(extremes, markers.n, markers.df)[~markers.untested])
        lods.append(highest)
    return _Found([np.concatenate(lods)], *_counted(kinds), np.empty(0, np.intp))


def _shifted_lods(job: _Job, task: _Task) -> _Found:
    panel, first = job[0], task.draws[0]
    batch = _batch(job, first)
    shuffles = np.vstack([_shuffles(job, draw) for draw in task.draws])
    highest, kinds, passed = np.zeros((len(shuffles), first.shifts)), [], []
    for chromosome, blocks in groupby(task.blocks, lambda block: block.chromosome):
        _, basis, whitener = weighed(panel, batch, panel.chromosomes[chromosome])
        shifts, packed = Shifts(shuffles, basis, highest), None
        if panel.layout and not (panel.polygenic or whitener):
            packed = PackedDirections(panel.layout, batch.rows, basis)
        for block in blocks:
            if packed and (calls := panel.calls(block)) is not None:
                markers = packed.of(calls, block.columns)
            else:
                columns, called = dense_columns(panel, block, batch.rows, whitener)
                markers = Directions.of(Markers(columns, called, basis, rough=True, tolerated=1))
            taken = markers.tested & shifts.can_take(markers)
            shifts.meet(markers, taken)
            passed.append(block.markers[markers.tested & ~taken])
            kinds.append(kinds_of(markers.extremes(), markers.n, markers.df)[markers.tested])
    parts = np.split(highest, np.cumsum([len(draw.traits) for draw in task.draws[:-1]], dtype=int))
    lods = [part.ravel()[: draw.size] for part, draw in zip(parts, task.draws, strict=True)]
    return _Found(lods, *_counted(kinds), np.concatenate(passed))


def _counted(kinds: Sequence[Ints]) -> tuple[Ints, Ints]:
    every = np.vstack([np.empty((0, 3), dtype=np.int64), *kinds])
    return np.unique(np.ravel_multi_index(tuple(every.T), _KIND_SHAPE), return_counts=True)
