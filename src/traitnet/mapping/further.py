"""Further QTLs on a chromosome: markers that pass the threshold given the peaks found so far.

A dip in the curve would not do. Gaps and miscalls make dips, and two linked QTLs may leave none.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.parallel import Workers
from traitnet.genetics.markers import has_many_founders, profiles_of
from traitnet.mapping.association import Estimates, lod_of
from traitnet.mapping.batches import batch_of, fits, groups_of
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.mapping.peaks import (
    Peaks,
    intervals,
    joined,
    peaks_at,
)
from traitnet.stats.linear import basis_of, mean_filled, squares, unit_residuals

MOST_PEAKS = 10  # on one chromosome
_WORTH_A_LOOK = 0.8  # of the threshold, for the rough LOD given the first peak
_LINKED, _SAME = 0.1, 0.9  # values of r²
_AT_ONCE = 64

_Task = tuple[list[int], list[int]]  # traits of one batch, and their peaks on one chromosome


def with_further_peaks(panel: Panel, peaks: Peaks, thresholds: Floats, workers: Workers) -> Peaks:
    """Where a chromosome has several, each one's effect and interval are given the others."""
    homes, tasks = panel.chromosome_of[peaks.marker], list[_Task]()
    passed = peaks.lod > thresholds[peaks.trait]
    for chromosome in np.unique(homes[passed]):
        here = peaks.take(passed & (homes == chromosome))
        best = dict(zip(here.trait.tolist(), here.marker.tolist(), strict=True))
        tasks += [
            (group, [best[t] for t in group])
            for group in groups_of(panel.on(chromosome), sorted(best))
        ]
    several = joined(workers.map(_search, (panel, thresholds), tasks, "Further peaks"))
    keys = [some.trait * len(panel.markers) + some.marker for some in (peaks, several)]
    return joined([peaks.take(~np.isin(keys[0], keys[1])), several])


def _search(job: tuple[Panel, Floats], task: _Task) -> Peaks:
    (panel, thresholds), (traits, markers) = job, task
    panel = panel.on(panel.chromosome_of[markers[0]])
    blocks = panel.blocks
    hopeful: Bools = np.ones(len(traits), dtype=bool)
    if len(traits) > 1 and panel.have_effects(np.array(markers)).all():
        hopeful = _rough_lods(panel, blocks, task) > _WORTH_A_LOOK * thresholds[traits]
    return joined(
        peak
        for i in np.flatnonzero(hopeful)
        for peak in _several(panel, blocks, traits[i], markers[i], thresholds[traits[i]])
    )


def _rough_lods(panel: Panel, blocks: Sequence[MarkerBlock], task: _Task) -> Floats:
    """(traits,): about the highest LOD given each one's own peak, in one pass for them all."""
    traits, markers = task
    batch = batch_of(panel, traits)
    dosages = panel.genotypes(np.array(markers), batch.rows)
    known = ~np.isnan(dosages) & (True if batch.observed is None else batch.observed)
    basis = basis_of(batch.design)
    peaks = unit_residuals(mean_filled(np.where(known, dosages, np.nan)), basis)
    left = (batch.values - peaks * np.vecdot(peaks, batch.values)[:, None]) * known
    values = np.vstack([unit_residuals(left, basis), peaks])
    observed = None if batch.observed is None else np.vstack([batch.observed] * 2)
    both = batch._replace(
        values=values if observed is None else values * observed,
        sizes=np.ones(len(values)),
        observed=observed,
    )
    highest, shares = np.zeros(len(traits)), []
    for _, _, some, fit in fits(panel, both, blocks):
        shares.append(np.maximum(fit.share, 0))
        if some.stop >= len(values):
            explained, linked = np.split(np.vstack(shares), 2)
            highest = np.maximum(highest, (explained / np.maximum(1 - linked, 0.05)).max(axis=1))
            shares.clear()
    return np.asarray(lod_of(highest, known.sum(axis=1).astype(np.float64)), dtype=np.float64)


def _several(
    panel: Panel, blocks: Sequence[MarkerBlock], trait: int, first: int, threshold: float
) -> list[Peaks]:
    """The trait's peaks on this chromosome by forward selection, or none if it has only one."""
    distinct = np.sort(np.concatenate([block.markers for block in blocks]))

    @cache
    def given(*markers: int, only: int | None = None) -> Floats:
        """`Estimates` as one array of (5, distinct)."""
        at = blocks if only is None else [panel.block_of(only)]
        found = np.full((len(Estimates._fields), len(distinct)), -1.0)
        for block, _, _, fit in fits(panel, batch_of(panel, [trait], markers), at):
            found[:, distinct.searchsorted(block.markers)] = np.array(fit.estimates())[:, 0]
        return found

    loci = [[first]]  # each QTL's peak, and then any markers on its other side
    for _ in range(MOST_PEAKS - 1):
        lods = given(*(marker for locus in loci for marker in locus))[0]
        if lods.max() <= threshold:
            break
        new = int(distinct[lods.argmax()])
        if same := [x for x in loci if any(_flank_one_qtl(panel, distinct, m, new) for m in x)]:
            same[0].append(new)
        else:
            loci.append([new])
    peaks: list[Peaks] = []
    while len(peaks) < len(loci) > 1:
        marker = loci[len(peaks)][0]
        place = distinct.searchsorted([marker])
        found = given(*(other for locus in loci if locus[0] != marker for other in locus))
        if marker != first and found[0, place] <= threshold:  # later peaks have explained it
            del loci[len(peaks)]
            peaks.clear()
            continue
        low, high = intervals(panel, distinct, 10 ** (-2 * found[:1] / len(panel.data)))
        ends = np.minimum(low, marker), np.maximum(high, marker)
        peak = peaks_at(np.array([trait]), np.array([marker]), *ends, Estimates(*found[:, place]))
        lod, n = given(only=marker)[:2, place]
        beside = np.maximum(peak.lod, 0)
        peaks.append(peak._replace(lod=lod, n=n, lod_given=beside, share=np.maximum(peak.share, 0)))
    return peaks


def _flank_one_qtl(panel: Panel, distinct: Ints, one: int, other: int) -> bool:
    """Whether they are linked neighbours. A QTL between two such markers shows at both."""
    between = distinct[(distinct > min(one, other)) & (distinct < max(one, other))]
    everyone = np.ones(len(panel.data), dtype=bool)
    if has_many_founders(panel.data.variables[panel.markers[one]]):  # these fill their own gaps
        ends = profiles_of(panel.data, [panel.markers[one], panel.markers[other]])
        return bool((ends[0] @ ends[1]) ** 2 >= (_SAME if len(between) else _LINKED))
    ends = panel.genotypes(np.array([one, other]), everyone)
    if not _squared_correlations(ends[:1], ends[1])[0] >= _LINKED:
        return False
    if panel.chromosomes[panel.chromosome_of[one]] is None:  # their order is not known
        return True
    for start in range(0, len(between), _AT_ONCE):
        inner = panel.genotypes(between[start : start + _AT_ONCE], everyone)
        if (np.fmax(*(_squared_correlations(inner, end) for end in ends)) < _SAME).any():
            return False
    return True


def _squared_correlations(markers: Floats, other: Floats) -> Floats:
    """(markers,), among those with both calls; NaN if either is constant there."""
    x, y = (mean_filled(one + 0 * two) for one, two in ((markers, other), (other, markers)))
    x, y = (rows - rows.mean(axis=1, keepdims=True) for rows in (x, y))
    scales = squares(x) * squares(y)
    return np.asarray(np.vecdot(x, y) ** 2 / np.where(scales > 1e-12, scales, np.nan))
