"""The peaks of a scan on founder probabilities: major loci, and each founder's effect."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.parallel import Workers
from traitnet.genetics.markers import has_many_founders
from traitnet.mapping.batches import batch_of, groups_of, same_gaps, weighed
from traitnet.mapping.panel import Panel
from traitnet.mapping.peaks import Peaks, Survey, joined, survey_chromosome
from traitnet.stats.linear import basis_of, fitted
from traitnet.stats.mixed import heritability_of

_CELLS = 2**22
_MAJOR = 0.15  # of the variance; in the MAGIC lines, lesser loci move a LOD by under 6%
_FEWEST_CARRIERS = 0.5  # a founder's probabilities must sum to this for it to have an effect
_EFFECT_COLUMNS = ["peak", "founder", "effect", "se"]


class _Task(NamedTuple):
    peaks: Ints  # on one chromosome, of traits of one batch
    given: Sequence[int]  # the markers of their other peaks there


def with_major_loci_apart(panel: Panel, found: Survey, workers: Workers) -> tuple[Panel, Survey]:
    """Chromosomes with a major locus scanned again, with the heritability of the others alone.

    Such a locus is much of a trait's heritability, and kinship elsewhere would get its weight.
    """
    peaks, polygenic = found.peaks, panel.polygenic
    loci = panel.data.each(panel.markers, has_many_founders, bool)
    major, homes = loci[peaks.marker] & (peaks.share > _MAJOR), panel.chromosome_of[peaks.marker]
    if not polygenic or not major.any():
        return panel, found
    without = {home: polygenic.heritability.copy() for home in homes[major].tolist()}
    traits = {home: peaks.trait[major & (homes == home)].tolist() for home in without}
    tasks = [(home, group) for home in without for group in same_gaps(panel, traits[home])]
    estimates = workers.map(_heritability_without, panel, tasks, "Major loci")
    for (home, group), heritability in zip(tasks, estimates, strict=True):
        without[home][group] = heritability
    panel = replace(panel, polygenic=polygenic._replace(without=without))
    tasks = [(x, group) for x in without for group in groups_of(panel.on(x), traits[x])]
    again = workers.map(_survey_again, (panel, bool(found.estimates)), tasks, "Scanning")
    for (home, group), part in zip(tasks, again, strict=True):
        for block, refitted in zip(panel.on(home).blocks, part.estimates, strict=False):
            found.estimates[0][:, np.array(group)[:, None], block.markers] = refitted
    return panel, found._replace(peaks=joined([peaks.take(~major), *(x.peaks for x in again)]))


def _heritability_without(panel: Panel, task: tuple[int, list[int]]) -> Floats:
    assert panel.polygenic
    batch = batch_of(panel, task[1])
    kinship = panel.polygenic.kinship.matrix(batch.rows, without=panel.chromosomes[task[0]])
    return heritability_of(kinship, basis_of(batch.design), batch.values).estimate


def _survey_again(job: tuple[Panel, bool], task: tuple[int, list[int]]) -> Survey:
    here, traits = job[0].on(task[0]), task[1]
    return survey_chromosome(here, np.array(traits), batch_of(here, traits), here.blocks, job[1])


def founder_effects(panel: Panel, peaks: Peaks, workers: Workers) -> pd.DataFrame:
    """`peak`, `founder`, `effect` and `se`, for each peak at a locus with many founders.

    An effect is the mean with only that founder's copies, less the mean of the population. It is
    given the trait's other peaks on the chromosome.
    """
    wanted = np.flatnonzero(panel.data.each(panel.markers, has_many_founders, bool)[peaks.marker])
    if not len(wanted):
        return pd.DataFrame([], columns=_EFFECT_COLUMNS)
    sets = panel.data.each(panel.markers, lambda locus: locus.founders, object)
    kinds = pd.factorize(sets)[0]
    homes, alone = panel.chromosome_of[peaks.marker], np.isnan(peaks.lod_given)
    batches = np.zeros((len(panel.chromosomes), len(panel.traits)), dtype=np.intp)
    for home in np.unique(homes[wanted]).tolist():
        for number, group in enumerate(groups_of(panel.on(home), range(len(panel.traits)))):
            batches[home, group] = number
    keys = (
        batches[homes, peaks.trait],
        homes,
        kinds[peaks.marker],
        np.where(alone, -1, range(len(alone))),
    )
    tasks = []
    for _, alike in pd.Series(wanted).groupby([key[wanted] for key in keys]):
        some = alike.to_numpy()
        beside = (peaks.trait == peaks.trait[some[0]]) & (homes == homes[some[0]])
        beside[some[0]] = False
        step = max(1, _CELLS // (len(panel.data) * len(sets[peaks.marker[some[0]]])))
        given = peaks.marker[beside].tolist()
        tasks += [_Task(some[i : i + step], given) for i in range(0, len(some), step)]
    found = workers.map(_effects, (panel, peaks), tasks, "Founder effects")
    names = [sets[peaks.marker[task.peaks[0]]] for task in tasks]
    rows = [
        (peak, *cells)
        for task, founders, (effects, errors) in zip(tasks, names, found, strict=True)
        for peak, *by_founder in zip(
            task.peaks.tolist(), effects.tolist(), errors.tolist(), strict=True
        )
        for cells in zip(founders, *by_founder, strict=True)
    ]
    table = pd.DataFrame(rows, columns=_EFFECT_COLUMNS)
    return table.sort_values("peak", kind="stable", ignore_index=True)


def with_founder_columns(table: pd.DataFrame, effects: pd.DataFrame) -> pd.DataFrame:
    """The peaks with `effect_A` and so on. `allele` becomes the founder that stands out most."""
    if (known := effects.dropna()).empty:
        return table
    clearest = known.loc[(known["effect"] / known["se"]).abs().groupby(known["peak"]).idxmax()]
    table = table.copy()
    for column, source in (("effect", "effect"), ("se", "se"), ("allele", "founder")):
        table.loc[clearest["peak"], column] = clearest[source].to_numpy()
    wide = effects.pivot(index="peak", columns="founder", values="effect")
    return table.join(wide[effects["founder"].unique()].add_prefix("effect_"))


def _effects(job: tuple[Panel, Peaks], task: _Task) -> tuple[Floats, Floats]:
    """Effects and their standard errors, as (peaks, founders)."""
    panel, peaks = job
    markers = peaks.marker[task.peaks]
    panel = panel.on(panel.chromosome_of[markers[0]])
    batch = batch_of(panel, peaks.trait[task.peaks].tolist(), task.given)
    chromosome = panel.chromosomes[panel.chromosome_of[markers[0]]]
    batch, basis, whitener = weighed(panel, batch, chromosome)
    columns = panel.probabilities(markers, batch.rows).transpose(1, 0, 2).astype(np.float64)
    known = ~np.isnan(columns[:, :1])
    if batch.observed is not None:
        known &= batch.observed[:, None]
    carriers, count = np.where(known, columns, 0).sum(axis=2), columns.shape[1]
    shares = carriers / carriers.sum(axis=1, keepdims=True)
    columns, values = np.where(known, columns - shares[:, :, None], 0), batch.values[:, None]
    if whitener or known.all():
        columns = np.asarray(whitener(columns) if whitener else columns, dtype=np.float64)
        columns -= fitted(columns, basis)
    else:  # each pair has its own individuals
        known_basis, both = basis * known, np.concatenate([columns, values * known], axis=1)
        both -= both @ np.linalg.pinv(known_basis, rcond=1e-7) @ known_basis
        columns, values = both[:, :-1], both[:, -1:]
    # One imaginary individual at the mean, shared among the founders, bounds the effects of those
    # that the markers can hardly tell apart.
    inverse = np.linalg.inv(columns @ columns.mT + np.eye(count) / count)
    products = (columns @ values.mT)[:, :, 0]
    slopes = np.matvec(inverse, products)
    free = np.maximum(known.sum(axis=(1, 2)) - len(basis) - count + 1, 1)
    variances = (np.vecdot(values, values)[:, 0] - np.vecdot(slopes, products)) / free
    contrasts = np.eye(count) - shares[:, None, :]
    errors = np.sqrt(np.vecdot(contrasts @ inverse, contrasts) * variances[:, None])
    scales = np.where(carriers < _FEWEST_CARRIERS, np.nan, batch.sizes[:, None])
    return np.matvec(contrasts, slopes) * scales, errors * scales
