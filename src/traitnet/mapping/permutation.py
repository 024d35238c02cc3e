"""The highest LOD that chance gives across the genome, from permuted residuals.

Permuting what the covariates leave of a trait keeps its skew and its outliers (Freedman and Lane
1983). Relatives are not exchangeable, so their residuals are whitened first. The result depends on
a trait only through the shape of those values. So among many traits or markers, traits of one shape
pool their permutations, each giving an equal part.
"""

from collections.abc import Sequence
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints, Singles
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.mapping.batches import (
    Batch,
    batch_of,
    batch_size,
    fits,
    groups_of,
    heritability_levels,
    noise_levels,
    weighed,
)
from traitnet.mapping.packed.carriers import Carriers
from traitnet.mapping.packed.contenders import Hits, Screen, directions_of
from traitnet.mapping.packed.fits import Terms
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.mapping.peaks import SPAN
from traitnet.mapping.tails import kinds_of, tail_of
from traitnet.stats.linear import basis_of, unit_residuals

_MOST_UNPOOLED, _MOST_UNPOOLED_TESTS = 20, 10**6  # traits, and pairs of trait and marker
# Pooled traits agree this closely in the logarithms of their size, largest residual and kurtosis.
_STEPS = np.array([0.05, 0.1, 0.2])
_HERITABILITY_STEP = 0.25
_RELIABLE = 10  # so many permutations above a LOD tell its p well enough to check theory by
_MARGIN = 4  # theory may stay this far above them: linkage matters less further out
_ROBUST_STEPS = 10
_KIND_SHAPE = 256, 64, 64
# In one task, which draws its permutations anew: that takes a tenth of its time, with 2,000 people.
_SCREENED_MARKERS, _SCREENED_CELLS = 2**16, 2**25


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


class Pools(NamedTuple):
    errors: Floats  # (traits, individuals): centred and of length 1, with NaN for a gap
    traits: list[list[int]]  # that share their permutations, the one with the fewest values first


class _Task(NamedTuple):
    pool: int
    start: int
    traits: Sequence[int]  # whose residuals each permutation takes
    sparsest: int  # the trait of the pool whose individuals are used
    blocks: Sequence[MarkerBlock]
    counts_kinds: bool


class _Found(NamedTuple):
    highest: Floats
    kinds: Ints  # in a pool's first tasks, the markers' kinds as single numbers
    counts: Ints


class _Screened(NamedTuple):
    hits: list[Hits]  # by draw
    floors: list[Singles]
    kinds: tuple[Ints, Ints]  # and their counts
    passed: Ints  # the first markers of the blocks that cannot be screened


_Job = tuple[Panel, Floats, int]  # with the errors and the seed


def null_distributions(
    panel: Panel, pools: Pools, permutations: int, seed: int, workers: Workers
) -> list[Null]:
    draws, maxima, size = [], [], min(batch_size(panel), 1000)
    for number, pool in enumerate(pools.traits):
        sources = np.resize(pool, max(permutations, len(pool))).tolist()
        maxima.append(np.zeros(len(sources)))
        draws += [
            _Task(number, start, sources[start : start + size], pool[0], panel.blocks, not start)
            for start in range(0, len(sources), size)
        ]
    job, parts = (panel, pools.errors, seed), [list[_Found]() for _ in maxima]
    if draws and panel.layout and not (panel.polygenic or panel.replication):
        screened = _with_contenders(job, draws, workers)
        draws = [draw for draw, _ in screened]
        for draw, counted in screened:
            parts[draw.pool] += [counted] if counted else []
    tasks = [
        draw._replace(blocks=draw.blocks[i : i + SPAN])
        for draw in draws
        for i in range(0, len(draw.blocks), SPAN)
    ]
    found = workers.map(_highest_lods, job, tasks, "Permuting")
    for task, part in zip(tasks, found, strict=True):
        so_far = maxima[task.pool][task.start : task.start + len(part.highest)]
        np.maximum(so_far, part.highest, out=so_far)
        parts[task.pool].append(part)
    nulls = []
    for pool, lods, some in zip(pools.traits, maxima, parts, strict=True):
        errors = pools.errors[pool[np.abs(np.nansum(pools.errors[pool] ** 3, axis=1)).argmax()]]
        codes, places = np.unique(np.concatenate([x.kinds for x in some]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([x.counts for x in some])).astype(np.int64)
        kinds = np.transpose(np.unravel_index(codes, _KIND_SHAPE))
        # Single precision must not let a LOD pass a permutation that equals it.
        lods = np.sort(lods) * (1 + 1e-4)
        known = errors[~np.isnan(errors)]
        nulls.append(Null(np.array(pool), lods, known, len(panel.design), kinds, counts))
    return nulls


def pools_of(panel: Panel) -> Pools:
    errors = np.full((len(panel.traits), len(panel.data)), np.nan)
    for group in groups_of(panel, range(len(panel.traits))):
        errors[group] = _errors(panel, group)
    sizes, squares = np.isfinite(errors).sum(axis=1), np.nan_to_num(errors * errors)
    varying = np.flatnonzero(squares.any(axis=1)).tolist()
    if len(panel.traits) <= min(_MOST_UNPOOLED, _MOST_UNPOOLED_TESTS / max(len(panel.markers), 1)):
        return Pools(errors, [[trait] for trait in varying])
    # The LOD of a genotype that only the most extreme individual has goes with this.
    extreme = -np.log1p(-np.minimum(squares.max(axis=1), 1 - 1e-12))
    measures = np.transpose([sizes, np.sqrt(extreme), (squares * squares).sum(axis=1)])
    levels = np.c_[heritability_levels(panel), noise_levels(panel)] / _HERITABILITY_STEP
    shapes = np.floor(np.column_stack([np.log(measures + 1e-300) / _STEPS, levels])).tolist()
    pools: dict[tuple[float, ...], list[int]] = {}
    for trait in sorted(varying, key=sizes.tolist().__getitem__):
        pools.setdefault(tuple(shapes[trait]), []).append(trait)
    return Pools(errors, [pools[shape] for shape in sorted(pools)])


def _errors(panel: Panel, traits: Sequence[int]) -> Floats:
    """(traits, individuals): residuals from a robust fit of the covariates (Huber's).

    Least squares would spread an outlier over everyone, and so make its permutations too tame.
    """
    batch, basis, _ = weighed(panel, batch_of(panel, traits), None)
    values = batch.values
    present = np.ones(values.shape, dtype=bool) if batch.observed is None else batch.observed
    usual = int(0.9 * values.shape[1])
    for _ in range(_ROBUST_STEPS if len(basis) > 1 else 0):
        limit = np.partition(np.abs(values), usual, axis=1)[:, usual, None]
        values -= (np.clip(values, -limit, limit) @ basis.T) @ basis * present
    values -= present * (values.sum(axis=1) / np.maximum(present.sum(axis=1), 1))[:, None]
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-300
    errors = np.full((len(traits), len(batch.rows)), np.nan)
    errors[:, batch.rows] = np.where(present, values, np.nan)
    return errors


def _permuted(job: _Job, task: _Task) -> Batch:
    panel, errors, seed = job
    random = random_stream(seed, "permutation", task.pool, task.start)
    batch = batch_of(panel, [task.sparsest])
    known = {trait: errors[trait][~np.isnan(errors[trait])] for trait in set(task.traits)}
    sources, size = list(map(known.__getitem__, task.traits)), int(batch.rows.sum())
    if all(len(values) == size for values in known.values()):
        permuted = np.array(sources)
        random.permuted(permuted, axis=1, out=permuted)
    else:
        permuted = np.array([random.permutation(values)[:size] for values in sources])
    if not (batch.heritability or batch.noise_share):  # else once the covariates are whitened
        permuted = unit_residuals(permuted, basis_of(batch.design))
    return batch._replace(values=permuted, sizes=np.ones(len(permuted)), permuted=True)


def _highest_lods(job: _Job, task: _Task) -> _Found:
    batch = _permuted(job, task)
    highest, kinds = np.zeros(len(batch.values)), []
    for _, markers, some, fit in fits(job[0], batch, task.blocks):
        cells = np.arange(len(fit.share)), (best := fit.best())
        peak = fit._replace(share=fit.share[cells], n=fit.n[0, best])
        highest[some] = np.maximum(highest[some], peak.lod())
        if markers and task.counts_kinds and some.start == 0:
            extremes = np.maximum(markers.directions.max(axis=2), -markers.directions.min(axis=2))
            kinds.append(kinds_of(extremes, markers.n, markers.df)[~markers.untested])
    return _Found(highest, *_counted(kinds))


def _counted(kinds: Sequence[Ints]) -> tuple[Ints, Ints]:
    every = np.vstack([np.empty((0, 3), dtype=np.int64), *kinds])
    return np.unique(np.ravel_multi_index(tuple(every.T), _KIND_SHAPE), return_counts=True)


def _with_contenders(
    job: _Job, draws: Sequence[_Task], workers: Workers
) -> list[tuple[_Task, _Found | None]]:
    """The draws cut down to the markers that may be some permutation's best, and all the kinds."""
    panel, errors, _ = job
    alike: dict[bytes, list[_Task]] = {}  # those on the same individuals share their lists
    for draw in draws:
        alike.setdefault(np.isnan(errors[draw.sparsest]).tobytes(), []).append(draw)
    most = max(1, _SCREENED_CELLS // (len(draws[0].traits) * len(panel.data)))
    groups = [some[i : i + most] for some in alike.values() for i in range(0, len(some), most)]
    cuts = np.array_split(range(len(panel.blocks)), -(-len(panel.markers) // _SCREENED_MARKERS))
    spans = [panel.blocks[span[0] : span[-1] + 1] for span in cuts if len(span)]
    tasks = [[draw._replace(blocks=span) for draw in group] for group in groups for span in spans]
    found, left = iter(workers.map(_screened, job, tasks, "Permuting")), []
    for group in groups:
        parts = list(islice(found, len(spans)))
        passed = {marker for part in parts for marker in part.passed.tolist()}
        kinds = (np.concatenate(x) for x in zip(*(part.kinds for part in parts), strict=True))
        counted = _Found(np.empty(0), *kinds)
        for i, draw in enumerate(group):
            floors = np.max([part.floors[i] for part in parts], axis=0)
            markers = np.concatenate([part.hits[i].reaching(floors).markers for part in parts])
            best = draw._replace(blocks=_regrouped(panel, markers), counts_kinds=False)
            left.append((best, counted if draw.counts_kinds else None))
            if passed:
                left.append(
                    (
                        draw._replace(blocks=[x for x in panel.blocks if x.markers[0] in passed]),
                        None,
                    )
                )
    return left


def _regrouped(panel: Panel, markers: Ints) -> list[MarkerBlock]:
    """These markers in blocks of their own. Without kinship, all autosomes are tested alike."""
    wanted, blocks = np.zeros(len(panel.markers), dtype=bool), []
    wanted[markers] = True
    size = max(len(block.markers) for block in panel.blocks)

    def kind(block: MarkerBlock) -> tuple[bool, int]:
        return _is_on_x(panel, block), block.columns

    for _, alike in groupby(sorted(panel.blocks, key=kind), kind):
        together = list(alike)
        kept = np.concatenate([block.markers[wanted[block.markers]] for block in together])
        cuts = (kept[i : i + size] for i in range(0, len(kept), size))
        blocks += [together[0]._replace(markers=some) for some in cuts]
    return blocks


def _is_on_x(panel: Panel, block: MarkerBlock) -> bool:
    return panel.x is not None and panel.chromosomes[block.chromosome] == panel.x


def _screened(job: _Job, draws: Sequence[_Task]) -> _Screened:
    """For draws on the same individuals and blocks."""
    panel, screens, kinds, passed = job[0], list[Screen](), [], []
    assert panel.layout
    hits: list[list[Hits]] = [[] for _ in draws]
    floors = [np.zeros(len(draw.traits), np.float32) for draw in draws]
    first = batch_of(panel, [draws[0].sparsest])
    for _, together in groupby(draws[0].blocks, partial(_is_on_x, panel)):
        blocks = list(together)
        chromosome = panel.chromosomes[blocks[0].chromosome]
        basis = weighed(panel, first, chromosome).basis
        covariates = Terms(panel.layout, first.rows, basis, basis[:0])
        permuted = (weighed(panel, _permuted(job, draw), chromosome).batch.values for draw in draws)
        screens = [
            Screen(x, covariates.individuals, low) for x, low in zip(permuted, floors, strict=True)
        ]
        for block in blocks:
            if (classes := panel.classes(block)) is None:
                passed.append(block.markers[0])
                continue
            carriers = Carriers(classes, covariates.individuals)
            found = directions_of(carriers, covariates, block.columns)
            kinds.append(
                kinds_of(found.extremes.T[: block.columns], found.n, found.df)[found.tested]
            )
            for screen, so_far in zip(screens, hits, strict=True):
                so_far.append(screen.hits(block.markers, carriers, found))
        floors = [screen.floors[: len(low)] for screen, low in zip(screens, floors, strict=True)]
    joined = [Hits.joined(some).reaching(low) for some, low in zip(hits, floors, strict=True)]
    return _Screened(joined, floors, _counted(kinds), np.array(passed, dtype=np.intp))
