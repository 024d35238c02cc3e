"""Batches of traits against a panel's blocks of markers: peaks, whole curves and inflation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.parallel import Workers
from traitnet.mapping.association import MarkerFit, Markers, columns_of, lod_of
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.stats.linear import basis_of, unit_residuals

_BATCH_CELLS, _BATCH_TRAITS = 2**22, 4096
_SPAN = 16  # blocks in one task
_FEW_PATTERNS = 8  # so many sets of gaps each get a batch, as does any that many traits share
_SHARED_BY_MANY = 64
_GAPPED_CELLS = 2**22  # of all the sums that a fit with gaps holds
_INFLATION_TRAITS, _INFLATION_BLOCKS = 64, 64
_MEDIANS_OF_CHI_SQUARED = 0.454936, 1.386294


class Batch(NamedTuple):
    """Traits on the same individuals."""

    rows: Bools
    values: Floats  # (traits, rows), as `unit_residuals` gives them, and 0 for a gap
    observed: Bools | None = None  # if the traits differ in their gaps


class Peaks(NamedTuple):
    """Arrays of (traits, chromosomes). The LOD is negative where nothing could be tested."""

    lod: Floats
    marker: Ints
    n: Ints


def spans_of(panel: Panel) -> list[Sequence[MarkerBlock]]:
    """The blocks of markers, in runs that each make one task."""
    return [panel.blocks[i : i + _SPAN] for i in range(0, len(panel.blocks), _SPAN)]


def batch_size(panel: Panel) -> int:
    """How many traits to test at a time."""
    return max(1, min(_BATCH_TRAITS, _BATCH_CELLS // len(panel.data)))


def groups_of(panel: Panel, traits: Sequence[int]) -> list[list[int]]:
    """The traits in batches: those with the same gaps together, and then the rest."""
    alike: dict[bytes, list[int]] = {}
    for trait in traits:
        alike.setdefault(panel.data.gaps(panel.traits[trait]).tobytes(), []).append(trait)
    least = 1 if len(alike) <= _FEW_PATTERNS else _SHARED_BY_MANY
    groups = [group for group in alike.values() if len(group) >= least]
    groups.append([trait for group in alike.values() if len(group) < least for trait in group])
    size = batch_size(panel)
    return [group[i : i + size] for group in groups for i in range(0, len(group), size)]


def batch_of(panel: Panel, traits: Sequence[int]) -> Batch:
    """These traits free of the covariates, on the individuals who have any of them."""
    values = panel.values(traits)
    observed = np.isfinite(values)
    rows = np.asarray(observed.any(axis=0))
    if not rows.any():
        return Batch(~rows, np.zeros_like(values))
    if not rows.all():
        values, observed = values[:, rows], observed[:, rows]
    design = panel.design[:, rows]
    if observed.all():
        return Batch(rows, unit_residuals(values, basis_of(design)))
    residuals = np.zeros_like(values)
    for trait, known in enumerate(observed):
        if known.any():
            left = unit_residuals(values[trait, known][None], basis_of(design[:, known]))
            residuals[trait, known] = left[0]
    return Batch(rows, residuals, observed)


def fits(
    panel: Panel, batch: Batch, blocks: Sequence[MarkerBlock], rough: bool = False
) -> Iterator[tuple[MarkerBlock, slice, MarkerFit]]:
    """Each block against the batch, some traits at a time."""
    design = panel.design[:, batch.rows]
    usual, usual_values = basis_of(design), batch.values.astype(np.float32) if rough else None
    for block in blocks:
        basis, values = usual, batch.values if usual_values is None else usual_values
        if len(panel.x_design) and panel.chromosomes[block.chromosome] == panel.x:
            basis = basis_of(np.vstack([design, panel.x_design[:, batch.rows]]))
            if batch.observed is None:
                values = unit_residuals(batch.values, basis)
        columns, called = columns_of(panel.genotypes(block, batch.rows), block.columns)
        markers = Markers(columns, called, basis, rough)
        step = markers.rows_at_once
        if batch.observed is not None:
            step = max(1, _GAPPED_CELLS // ((len(basis) + len(columns) + 1) ** 2 * len(called)))
        for start in range(0, len(values), step):
            some = slice(start, start + step)
            if batch.observed is None:
                yield block, some, markers.fit(values[some])
            else:
                yield block, some, markers.fit_with_gaps(batch.values[some], batch.observed[some])


def best_of(fit: MarkerFit) -> tuple[Floats, Ints, Ints]:
    """Each trait's highest LOD, the marker that has it, and its number of individuals."""
    same_n = fit.n.shape[1] == 1 or (fit.n == fit.n[:, :1]).all()
    best = (fit.share if same_n else fit.lod()).argmax(axis=1)
    cells = np.arange(len(best)), best
    n = np.broadcast_to(fit.n, fit.share.shape)[cells]
    lod = np.where(fit.share[cells] < 0, -1.0, lod_of(fit.share[cells], n))
    return lod.astype(np.float64), best, n.astype(np.int32)


def find_peaks(panel: Panel, workers: Workers) -> Peaks:
    """Each trait's highest LOD on each chromosome."""
    groups = groups_of(panel, range(len(panel.traits)))
    tasks = [(group, span) for group in groups for span in spans_of(panel)]
    peaks = _no_peaks(len(panel.traits), len(panel.chromosomes))
    found = workers.map(_peaks_in_span, panel, tasks, "Scanning")
    for (group, span), in_span in zip(tasks, found, strict=True):
        chromosomes = np.arange(span[0].chromosome, span[-1].chromosome + 1)
        _keep_higher(peaks, np.ix_(np.array(group), chromosomes), in_span)
    return peaks


def _peaks_in_span(panel: Panel, task: tuple[Sequence[int], Sequence[MarkerBlock]]) -> Peaks:
    group, span = task
    first = span[0].chromosome
    peaks = _no_peaks(len(group), span[-1].chromosome - first + 1)
    for block, some, fit in fits(panel, batch_of(panel, group), span):
        lod, best, n = best_of(fit)
        _keep_higher(peaks, (some, block.chromosome - first), Peaks(lod, block.markers[best], n))
    return peaks


def _no_peaks(*shape: int) -> Peaks:
    return Peaks(np.full(shape, -1.0), np.zeros(shape, np.int32), np.zeros(shape, np.int32))


def _keep_higher(peaks: Peaks, cells: tuple[Ints | slice | int, ...], found: Peaks) -> None:
    higher = found.lod > peaks.lod[cells]
    for kept, new in zip(peaks, found, strict=True):
        kept[cells] = np.where(higher, new, kept[cells])


def lod_curves(panel: Panel, traits: Sequence[int]) -> Floats:
    """(traits, markers) for traits of one batch; NaN where nothing could be tested."""
    lods = np.full((len(traits), len(panel.markers)), np.nan)
    for block, some, fit in fits(panel, batch_of(panel, traits), panel.blocks):
        lods[some, block.markers] = np.where(fit.share < 0, np.nan, fit.lod())
    return lods[:, panel.twin]


def genomic_inflation(panel: Panel) -> float:
    """The median ratio of a test statistic to the median of its null distribution."""
    traits = range(0, len(panel.traits), -(-len(panel.traits) // _INFLATION_TRAITS))
    blocks = panel.blocks[:: -(-len(panel.blocks) // _INFLATION_BLOCKS)]
    ratios = [np.empty(0)]
    for group in groups_of(panel, traits):
        for _, _, fit in fits(panel, batch_of(panel, group), blocks):
            df = np.maximum(fit.df, 1)
            # With Bartlett's factor, the likelihood ratio is chi-squared in small samples too.
            statistics = 2 * np.log(10) * lod_of(fit.share, fit.residual_df + df / 2 - 1)
            medians = np.select([df == 1, df == 2], _MEDIANS_OF_CHI_SQUARED, df - 2 / 3 + 0.08 / df)
            ratios.append((statistics / medians)[fit.share >= 0])
    tested = np.concatenate(ratios)
    return float(np.median(tested)) if len(tested) else np.nan
