"""One pass over the genome: each trait's peak and its interval on every chromosome."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Reals, thinned
from traitnet._core.parallel import Workers
from traitnet.mapping.association import TIED, UNTESTED, Estimates, MarkerFit, lod_of
from traitnet.mapping.batches import (
    Batch,
    BlockFit,
    SharedWeights,
    batch_of,
    fits,
    groups_of,
    heritability_levels,
)
from traitnet.mapping.panel import MarkerBlock, Panel

LOD_DROP = 1.5
SPAN = 16  # blocks in one task
# When one factorisation for all batches is quicker than one for each; timed on 1,814 mice.
_SHARING_BATCHES, _SHARING_INDIVIDUALS, _SHARING_GAPS = 12, 500, 0.3
_SHARING_CELLS = 2**26  # of a chromosome's markers, which are all held at once
_INFLATION_TRAITS, _INFLATION_BLOCKS = 64, 64
_MEDIANS_OF_CHI_SQUARED = 0.454936, 1.386294


class Peaks(NamedTuple):
    """Arrays of (peaks,). Traits and markers are places in the panel's."""

    trait: Ints
    marker: Ints
    low: Ints  # the markers at the ends of the interval
    high: Ints
    lod: Floats
    n: Floats
    effect: Floats
    se: Floats
    share: Floats  # of the trait's residual variance
    lod_given: Floats  # the trait's other peaks on the chromosome; NaN if it has none

    def take(self, rows: Ints | Bools) -> "Peaks":
        return Peaks._make(part[rows] for part in self)


class Survey(NamedTuple):
    peaks: Peaks
    ratios: Floats  # of a sample of test statistics to their null medians
    estimates: list[Floats]  # if wanted, `Estimates` as one array of (5, traits, markers)


def joined(parts: Iterable[Peaks]) -> Peaks:
    none = [np.empty(0, np.intp)] * 4 + [np.empty(0)] * 6
    return Peaks._make(map(np.concatenate, zip(none, *parts, strict=True)))


def by_chromosome(blocks: Sequence[MarkerBlock]) -> list[list[MarkerBlock]]:
    return [list(some) for _, some in groupby(blocks, lambda block: block.chromosome)]


def survey(panel: Panel, all_markers: bool, workers: Workers) -> Survey:
    """Every trait at every marker."""
    spans: list[list[MarkerBlock]] = []
    for blocks in by_chromosome(panel.blocks):
        if not spans or len(spans[-1]) >= SPAN:
            spans.append([])
        spans[-1] += blocks
    groups = groups_of(panel, range(len(panel.traits)))
    sharing = _sharing_weights(panel, groups)
    tasks = [(sharing, blocks) for blocks in by_chromosome(panel.blocks) if sharing]
    tasks += [([group], span) for group in groups if group not in sharing for span in spans]
    found = workers.map(_survey_span, (panel, all_markers), tasks, "Scanning")
    estimates = []
    if all_markers:
        whole = np.empty((len(Estimates._fields), len(panel.traits), len(panel.markers)))
        for (some, span), parts in zip(tasks, found, strict=True):
            markers = np.concatenate([block.markers for block in span])
            for group, part in zip(some, parts, strict=True):
                whole[:, np.array(group)[:, None], markers] = np.concatenate(part.estimates, axis=2)
        estimates.append(whole)
    return _together([part for parts in found for part in parts])._replace(estimates=estimates)


def _sharing_weights(panel: Panel, groups: list[list[int]]) -> list[list[int]]:
    """The batches to test through `SharedWeights`: several, or none."""
    size = len(panel.data)
    if not panel.polygenic or panel.replication or size < _SHARING_INDIVIDUALS:
        return []
    longest = np.bincount(panel.chromosome_of).max()
    if size * longest > _SHARING_CELLS or any(block.columns > 1 for block in panel.blocks):
        return []
    levels = heritability_levels(panel)
    heritable = [group for group in groups if levels[group[0]]]
    some = [g for g in heritable if panel.data.gaps(panel.traits[g[0]]).mean() <= _SHARING_GAPS]
    return some if len(some) >= _SHARING_BATCHES else []


def _survey_span(
    job: tuple[Panel, bool], task: tuple[list[list[int]], Sequence[MarkerBlock]]
) -> list[Survey]:
    """By batch."""
    (panel, all_markers), (groups, span) = job, task
    batches = [batch_of(panel, group) for group in groups]
    found: list[list[Survey]] = [[] for _ in groups]
    for blocks in by_chromosome(span):
        shared = SharedWeights(panel, batches, blocks) if len(groups) > 1 else None
        for i, traits in enumerate(map(np.array, groups)):
            found[i].append(
                _summary(panel, traits, shared.fits(i), blocks, all_markers)
                if shared
                else survey_chromosome(panel, traits, batches[i], blocks, all_markers)
            )
    return list(map(_together, found))


def _together(found: Sequence[Survey]) -> Survey:
    ratios = np.concatenate([part.ratios for part in found])
    estimates = [block for part in found for block in part.estimates]
    return Survey(joined(part.peaks for part in found), ratios, estimates)


def survey_chromosome(
    panel: Panel, traits: Ints, batch: Batch, blocks: Sequence[MarkerBlock], all_markers: bool
) -> Survey:
    """Of the blocks of one chromosome. Any estimates are by block."""
    found = ((block, some, fit) for block, _, some, fit in fits(panel, batch, blocks))
    return _summary(panel, traits, found, blocks, all_markers)


def _summary(
    panel: Panel,
    traits: Ints,
    results: Iterable[BlockFit],
    blocks: Sequence[MarkerBlock],
    all_markers: bool,
) -> Survey:
    distinct = np.sort(np.concatenate([block.markers for block in blocks]))
    curves = np.empty((len(traits), len(distinct)), dtype=np.float32)
    top, marker = np.full((len(Estimates._fields), len(traits)), UNTESTED), np.zeros_like(traits)
    sampled = traits % -(-len(panel.traits) // _INFLATION_TRAITS) == 0
    sampled_blocks = thinned(panel.blocks, _INFLATION_BLOCKS)
    firsts = {int(block.markers[0]) for block in sampled_blocks}
    ratios, estimates = [np.empty(0)], []
    for block, some, fit in results:
        best = fit.best()
        found = np.array(fit.at(best).estimates())
        higher = found[0] > top[0, some] + TIED * abs(found[0])
        top[:, some] = np.where(higher, found, top[:, some])
        marker[some] = np.where(higher, block.markers[best], marker[some])
        places = slice(None) if len(blocks) == 1 else distinct.searchsorted(block.markers)
        curves[some, places] = fit.unexplained(len(panel.data))
        if block.markers[0] in firsts and sampled[some].any():
            ratios.append(_ratios(fit, sampled[some]))
        if all_markers:
            if not some.start:
                estimates.append(np.empty((len(top), len(traits), len(block.markers))))
            estimates[-1][:, some] = fit.estimates()
    low, high = intervals(panel, distinct, curves)
    peaks = peaks_at(traits, marker, low, high, Estimates(*top))
    return Survey(peaks.take(top[0] >= 0), np.concatenate(ratios), estimates)


def peaks_at(traits: Ints, markers: Ints, low: Ints, high: Ints, found: Estimates) -> Peaks:
    share = -np.expm1(-2 * np.log(10) * found.lod / np.maximum(found.n, 1))
    alone = np.full(len(traits), np.nan)
    return Peaks(traits, markers, low, high, *found[:4], share, alone)


def intervals(panel: Panel, distinct: Ints, curves: Reals) -> tuple[Ints, Ints]:
    """The markers at the ends of each interval, from `unexplained` (traits, distinct).

    They are the next ones outside all that come within LOD_DROP of the chromosome's highest LOD,
    as a QTL may lie anywhere up to the first marker that speaks against it.
    """
    on = np.flatnonzero(panel.chromosome_of == panel.chromosome_of[distinct[0]])
    place, last = distinct.searchsorted(panel.twin[on]), distinct.astype(np.int32)
    np.maximum.at(last, place, on.astype(np.int32))
    best = np.maximum(curves.min(axis=1, keepdims=True), 1e-13)
    near = curves <= np.minimum(best * 10 ** (2 * LOD_DROP / len(panel.data)), 1)
    if not len(tested := on[(curves.min(axis=0) <= 1)[place]]):
        tested = on
    low = tested.searchsorted(distinct[near.argmax(axis=1)]) - 1
    high = tested.searchsorted((near * last).max(axis=1)) + 1
    return tested.take(low, mode="clip"), tested.take(high, mode="clip")


def lod_curve(panel: Panel, trait: int) -> Floats:
    """(markers,), NaN where nothing could be tested."""
    lods = np.full(len(panel.markers), np.nan)
    for here in map(panel.on, range(len(panel.chromosomes))):
        for block, _, _, fit in fits(here, batch_of(here, [trait]), here.blocks):
            lods[block.markers] = np.where(fit.share < 0, np.nan, fit.lod())[0]
    return lods[panel.twin]


def _ratios(fit: MarkerFit, traits: Bools) -> Floats:
    """Of test statistics to the medians of their null distributions."""
    parts = fit.share, fit.df, fit.residual_df
    share, df, residual_df = (x[traits] if len(x) == len(traits) else x for x in parts)
    df = np.maximum(df, 1)
    # With Bartlett's factor, the likelihood ratio is chi-squared in small samples too.
    statistics = 2 * np.log(10) * lod_of(share, residual_df + df / 2 - 1)
    medians = np.select([df == 1, df == 2], _MEDIANS_OF_CHI_SQUARED, df - 2 / 3 + 0.08 / df)
    return np.asarray((statistics / medians)[share >= 0])
