"""Read counts as log values that mean the same at any sequencing depth.

Dividing by depth leaves shallow samples noisier, and so makes outliers of them. Where counting
noise matters, a count is replaced by its normal score under a negative binomial at its sample's
depth. Ties are broken at random, which makes the scores normal even for counts of 0 and 1.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from traitnet._core.arrays import Bools, Floats, Singles, thinned
from traitnet._core.compiled import kernel
from traitnet._core.errors import log
from traitnet._core.streams import random_stream
from traitnet.gene_model.expression import blocks
from traitnet.stats.linear import mean_filled, unit_residuals

_FEWEST_FOR_DEPTH, _MOST_FOR_DEPTH = 50, 2000
_STRAY_READS = 10  # so few do not show that a gene is on
_NEGLIGIBLE = 0.1  # counting noise, as a share of the variance between people
_MOST_SUMMED = 50  # above this count, a power of it is near enough to normal
_LENGTH_RATIO = 15  # few genes are more times longer or shorter than the usual one
_DIFFERENT = 4  # standard errors between cases and controls
_LEAST_TAIL = 1e-15


def take_logs(values: Singles, status: Bools) -> None:
    """In place, on (genes, people). Values that hide their reads are only scaled and logged."""
    counted = _restore_reads(values) or _estimate_reads(values)
    depths = _depths(values)
    for rows in blocks(*values.shape):
        block = values[rows]
        block[:] = (
            _from_reads(block, depths, status, rows.start) if counted else np.log1p(block / depths)
        )


def _restore_reads(values: Singles) -> bool:
    """Estimated counts are mostly whole, and counts per million are multiples of one read."""
    some = thinned(values, _MOST_FOR_DEPTH).astype(np.float64)
    if not _mostly_whole(some[some > 0.5]):
        least = np.min(values, axis=0, where=values > 0, initial=np.inf)
        reads = some / least
        few = reads[(reads > 1.5) & (reads < _MOST_SUMMED)]
        # The same least value everywhere comes of rounding, and is not one read.
        if np.median(least) == least.min() or len(few) < len(least) or not _mostly_whole(few):
            return False
        values /= least
    np.rint(values, out=values)
    return True


def _mostly_whole(values: Floats) -> bool:
    return bool(2 * np.sum(abs(values - np.rint(values)) < 0.05) > len(values))


def _estimate_reads(values: Singles) -> bool:
    """In TPM and FPKM, one read is worth a factor for the sample times one for the gene.

    Genes that are mostly 0 show the first, as their other values are mostly single reads. The
    second is a gene's least value, within what the lengths of genes allow.
    """
    seen = (values > 0).mean(axis=1)
    sparse = np.flatnonzero((seen > 0.05) & (seen < 0.5))
    if len(sparse) < _FEWEST_FOR_DEPTH:
        return False
    some = values[thinned(sparse, _MOST_FOR_DEPTH)]
    logs = pd.DataFrame(np.log(np.where(some > 0, some, np.nan)))
    by_sample = pd.Series(np.zeros(values.shape[1]))
    for _ in range(3):
        by_gene = logs.sub(by_sample).quantile(0.25, axis=1)
        by_sample = logs.sub(by_gene, axis=0).quantile(0.25).fillna(0)
    values /= np.exp(by_sample.to_numpy() + by_gene.median())
    least = np.min(values, axis=1, where=values > 0, initial=np.inf)
    # The more zeros a gene has, the surer it is that its least value is one read.
    values /= least.clip(1 / _LENGTH_RATIO, np.interp(seen, (0.7, 1), (_LENGTH_RATIO, 2)))[:, None]
    np.rint(values, out=values)
    return True


def _depths(counts: Singles) -> Floats:
    """Each sample's median ratio to the genes' geometric means (Anders and Huber 2010)."""
    expressed = np.flatnonzero((counts > 0).mean(axis=1) >= 0.9)
    if len(expressed) < _FEWEST_FOR_DEPTH:
        log.info("Too few genes are expressed throughout to correct for sequencing depth.")
        return np.ones(counts.shape[1])
    some = counts[thinned(expressed, _MOST_FOR_DEPTH)]
    logs = np.log(np.where(some > 0, some, np.nan))
    ratios = pd.DataFrame(logs - np.nanmean(logs, axis=1, keepdims=True)).median().fillna(0)
    return np.exp(ratios.to_numpy(dtype=np.float64))


def _from_reads(block: Singles, depths: Floats, status: Bools, number: int) -> Floats:
    """(genes, people): log values. `number` picks the random stream that breaks ties."""
    logs = np.log1p(block / depths)
    most = np.fmax.reduce(block, axis=1)
    off = (most <= _STRAY_READS) & ((block > 0).sum(axis=1) < (block == 0).sum(axis=1))
    flat = off | ~(most > np.fmin.reduce(block, axis=1))
    logs[flat] *= 0
    rows = np.flatnonzero(~flat)
    counts = block[rows].astype(np.float64)
    # Where the groups differ, cases would widen the distribution until none of them stood out.
    contrast = (status - status.mean()) / status.std()
    differing = abs(unit_residuals(mean_filled(logs[rows]), contrast[None]) @ contrast) > _DIFFERENT
    mean, dispersion = _fit(np.where(differing[:, None] & status, np.nan, counts), depths)
    noisy = (mean * depths.min() * dispersion * _NEGLIGIBLE < 1)[:, 0]
    counts, mean, dispersion = counts[noisy], mean[noisy], dispersion[noisy]
    ties = random_stream(0, "count residuals", number).random(counts.shape)
    z = _scores(counts, mean * depths, dispersion, ties)
    logs[rows[noisy]] = np.log1p(mean) + z * np.sqrt(dispersion + 1 / (1 + mean))
    return np.asarray(logs)


def _fit(counts: Floats, depths: Floats) -> tuple[Floats, Floats]:
    """Each gene's mean and dispersion as columns, by moments, without counts far above the rest."""
    known = np.isfinite(counts)
    upper = np.sort(counts / depths, axis=1)[np.arange(len(counts)), 3 * known.sum(axis=1) // 4]
    usual = counts <= 5 * upper[:, None] * depths + _STRAY_READS * np.maximum(depths, 1)
    counts, exposure = np.where(usual, counts, 0), usual * depths
    mean = np.maximum(counts.sum(axis=1), 0.5) / exposure.sum(axis=1)
    expected = mean[:, None] * exposure
    excess = ((counts - expected) ** 2 - expected).sum(axis=1) / (expected**2).sum(axis=1)
    return mean[:, None], np.maximum(excess, 1e-6)[:, None]


def _scores(counts: Floats, expected: Floats, dispersion: Floats, ties: Floats) -> Floats:
    """(genes, people): the normal score of each count under its negative binomial."""
    variance = 1 / expected + dispersion  # relative to the square of the mean
    power = (1 + 1 / (1 + dispersion * expected)) / 3  # the one that takes out the skew
    centre = 1 + power * (power - 1) * variance / 2
    z = ((counts / expected) ** power - centre) / (power * np.sqrt(variance))
    low = counts <= _MOST_SUMMED
    sizes = np.broadcast_to(1 / dispersion, counts.shape)
    below = np.zeros(low.sum())
    _sum_below(counts[low], expected[low], sizes[low], ties[low], below)
    z[low] = ndtri(below.clip(_LEAST_TAIL, 1 - _LEAST_TAIL))
    return np.asarray(z)


@kernel
def _sum_below(
    counts: Floats, expected: Floats, sizes: Floats, ties: Floats, below: Floats
) -> None:
    """The probability of a lower count, and the share `ties` of that of the same count."""
    for i in range(len(counts)):
        mass = np.exp(-sizes[i] * np.log1p(expected[i] / sizes[i]))
        ratio = expected[i] / (expected[i] + sizes[i])
        for k in range(int(counts[i])):
            below[i] += mass
            mass *= ratio * (k + sizes[i]) / (k + 1)
        below[i] += ties[i] * mass
