"""Genes whose mean expression differs between cases and controls.

A shift may be a cause of disease or a reaction to it, and one gene's data cannot tell which. So a
causal shift is weighed against how often genes shift at all in this cohort. Where many do, it
counts for next to nothing; where few do, it lifts a gene above the noise, but seldom to a call.

Outliers are measured from each group's own centre, so that a reaction makes none. That alone would
hide a gene that is far out in most cases. So a gene is given no less evidence than it would have if
its shift were smaller, or if only some of its cases had it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.gene_model.evidence import OUTLIER_SIDES
from traitnet.gene_model.expression import (
    BLANK,
    STEPS,
    Z_OF_LEVEL,
    ZERO,
    Expression,
    Levels,
    against_controls,
    blocks,
    level_of,
)
from traitnet.gene_model.status import StatusModel
from traitnet.stats.linear import basis_of, fitted

_SIZES = np.array([0.0, 0.1, 0.25, 0.6])  # SDs of the prior on a shift, in SDs of expression
_CAUSAL = np.array([0.0, 0.5, 0.5, 0.0])  # a cause shifts little, or it would decide status alone
_CAP = 2  # SDs; outliers have their own part in the model
_SMALLER = np.arange(2, 8.1, 0.25)  # shifts in standard errors, among which the evidence peaks
_CLEAR, _LEAST_SHIFT = 3.5, 0.3  # in standard errors, and in SDs
# Among fewer people, outliers in half of the cases inflate the spread, yet make no clear slope.
# These were checked on real arrays of 26 samples, with planted genes and with shuffled status.
_FEW_PEOPLE, _FEWEST_APART, _SHARE_APART = 80, 5, 0.3
_SHARES = 0.7 ** np.arange(8)  # of a gene's cases
_LARGEST_REACTION = 1.1  # SDs; at 1.5, evidence for 3 SDs stalls from a third of the cases on
_MEDIAN_BLUR = 0.25  # SDs; a sharp median is noisier
# If more genes shift than sex alone would move, disease or a batch does it, and sets the scale.
_MANY_GENES, _SHIFT_OF_MANY = 30, 0.8
_ONE_SIDE = 0.4  # about the prior share of causal genes with outliers on a given side


class Shifts(NamedTuple):
    difference: Floats  # cases less controls, in SDs, for each row of the levels
    clear: Bools  # whether that is beyond chance
    log_bf: Floats  # for a causal shift, against none or a reaction
    levels: Levels  # with each group centred, so that a reaction makes no outliers


class Departures(NamedTuple):
    """Genes in which the cases stand far from the controls."""

    genes: Ints
    difference: Floats  # in SDs of the controls
    log_bf: Floats
    levels: Levels  # (these genes, people), by the controls' centre and spread


def find_shifts(levels: Levels, status: Bools, design: Floats) -> Shifts:
    """For (rows, people) levels and a (people, columns) design: the shift of each row."""
    contrast = status - design @ (status @ design) / len(status)
    difference, variance = _differences(levels, contrast.astype(np.float32))
    measured = np.isfinite(variance)
    signal = _SIZES**2 / (variance[:, None] + _SIZES**2)
    errors = abs(difference) / np.sqrt(variance)
    fit = _fit(signal, errors)
    mixture = _mixture(fit[measured])
    overall = fit @ mixture
    likely = difference * ((fit * signal) @ mixture) / overall
    moved = np.flatnonzero(abs(likely) * STEPS * abs(contrast).max() > 0.5)
    centred = levels.copy() if len(moved) else levels
    for row in moved:
        known = levels[row] != BLANK
        shifted = levels[row] - np.rint(likely[row] * STEPS * contrast)
        centred[row, known] = shifted[known].clip(0, 2 * ZERO)
    log_bf, large = np.log(fit @ _CAUSAL / overall), np.flatnonzero(errors > _SMALLER[0])
    for size in _SMALLER:
        fit = _fit(signal[large], np.minimum(errors[large], size))
        log_bf[large] = np.maximum(log_bf[large], np.log(fit @ _CAUSAL / (fit @ mixture)))
    return Shifts(np.where(measured, difference, np.nan), errors > _CLEAR, log_bf, centred)


def _fit(signal: Floats, errors: Floats) -> Floats:
    """(rows, sizes): the relative likelihood of a shift of this many standard errors."""
    log_fit = np.log1p(-signal) / 2 + signal * errors[:, None] ** 2 / 2
    return np.asarray(np.exp(np.maximum(log_fit - log_fit.max(axis=1, keepdims=True), -300)))


def find_departures(
    expression: Expression, clear: Bools, model: StatusModel, up: Floats
) -> Departures:
    """`clear` marks genes that are known to shift, and `up` is that of the model's evidence."""
    status, (count, n) = model.status, expression.values.shape
    # A hidden factor may be status itself, so only its part within the groups is removed.
    known = basis_of(np.vstack([model.design.T, status]))
    others = basis_of(
        np.vstack([model.design.T / n**0.5, expression.factors - fitted(expression.factors, known)])
    )
    status_residual = status - fitted(status[None] * 1.0, others)[0]
    basis = np.vstack([others, status_residual / np.linalg.norm(status_residual)])
    measured = expression.levels[:count].min(axis=1) != BLANK
    genes = np.flatnonzero(measured & (clear[:count] | _clear(expression.values, basis, status)))
    levels, difference = np.empty((len(genes), n), dtype=np.uint8), np.empty(len(genes))
    for rows in blocks(len(genes), n):
        z = against_controls(expression.values[genes[rows]], status, basis, expression.noisiness)
        levels[rows] = np.where(np.isnan(z), BLANK, level_of(z))
        counts = np.isfinite(z) @ np.eye(2)[1 * status]
        means = np.nan_to_num(z) @ np.eye(2)[1 * status] / np.maximum(counts, 1)
        difference[rows] = np.where(counts.all(axis=1), means[:, 1] - means[:, 0], 0)
    scale = np.sort(abs(difference))[: 1 - _MANY_GENES].max(initial=_SHIFT_OF_MANY) / _SHIFT_OF_MANY
    far = abs(difference) > _LEAST_SHIFT * scale
    genes, difference, levels = genes[far], difference[far], levels[far]
    high = up[np.flatnonzero(np.array(OUTLIER_SIDES) > 0)]
    log_bf = np.empty(len(genes))
    for rows in blocks(len(genes), n):
        z = Z_OF_LEVEL[levels[rows]] * np.sign(difference[rows, None]) / scale
        log_bf[rows] = _best_share(z, model, high)
    return Departures(genes, difference, log_bf, levels)


def _clear(values: Floats, basis: Floats, status: Bools) -> Bools:
    """(genes,): whether the slope on the basis's last row is clear, or many cases stand apart."""
    found, basis = np.zeros(len(values), dtype=np.bool_), basis.astype(np.float32)
    for rows in blocks(*values.shape):
        z = values[rows].astype(np.float32)
        known = np.isfinite(z)
        z[~known] = 0
        z -= (z.sum(axis=1) / np.maximum(known.sum(axis=1, dtype=np.float32), 1))[:, None]
        z[~known] = 0
        parts = (z @ basis.T) ** 2
        left = np.einsum("gi,gi->g", z, z) - parts[:, :-1].sum(axis=1)
        found[rows] = parts[:, -1] * (z.shape[1] - len(basis)) > _CLEAR**2 * left
        if len(status) < _FEW_PEOPLE:
            adjusted = np.where(known, z - fitted(z, basis[:-1]), np.nan).astype(np.float64)
            found[rows] |= _apart(adjusted, status) | _apart(-adjusted, status)
    return found


def _apart(z: Floats, status: Bools) -> Bools:
    """(genes,): whether many cases lie above every control, and far above everyone else."""
    above = z > np.fmax.reduce(z[:, ~status], axis=1)[:, None]
    found = np.asarray(above.sum(axis=1) >= max(_FEWEST_APART, _SHARE_APART * status.sum()))
    high, rest = (np.where(x[found], z[found], np.nan) for x in (above, ~above))
    gap = np.nanmedian(high, axis=1) - np.nanmean(rest, axis=1)
    found[found] = gap > _CLEAR * np.nanstd(rest, axis=1)
    return found


def _best_share(z: Floats, model: StatusModel, high: Floats) -> Floats:
    """(genes,): the most evidence for high outliers, were some cases like the controls instead.

    `high` has the profiles of hits, the strongest last.
    """
    status, odds, effect = model.status, model.baseline_odds, np.exp(model.effect)
    cases, controls = z[:, status], z[:, ~status]
    known = np.isfinite(cases).sum(axis=1)

    def chances(z: Floats) -> Floats:
        # Between levels, or a small change of reaction would move every case by a whole one.
        hit = [np.interp(z, Z_OF_LEVEL[:BLANK], profile[:BLANK]) for profile in high]
        return np.where(np.isnan(z), high[:, BLANK, None, None], hit)

    def evidence(hit: Floats, odds: Floats, gain: float) -> Floats:
        return np.asarray(np.log1p(hit * (gain * (1 + odds) / (1 + effect * odds) - 1)).sum(axis=2))

    in_controls, best = chances(controls), np.full(len(z), -np.inf)
    for share, reaction in zip(_SHARES, _reactions(cases, controls), strict=True):
        kept, undone = chances(cases - reaction), chances(controls - reaction)
        # As in the fit, the more cases a gene explains, the lower is the risk of those it misses.
        left = 1 - share * (kept[-1].sum(axis=1) / known)[:, None]
        total = evidence(in_controls, left * odds[~status], 1)
        total += share * evidence(kept, left * odds[status], effect)
        as_many = (1 - share) * known / np.isfinite(controls).sum(axis=1)
        total += as_many * evidence(undone, left * np.median(odds[status]), effect)
        best = np.maximum(best, np.logaddexp.reduce(total))
    return np.asarray(best + np.log(_ONE_SIDE / len(high)))


def _reactions(cases: Floats, controls: Floats) -> Floats:
    """(shares, genes, 1): the shift of all cases, were only each share of them as they are.

    A reaction moves the median as far as the mean. Outliers move the mean further, and were that
    taken in full, the reaction would swallow what each further outlier adds.
    """
    groups, shares = (cases, controls), _SHARES[:, None]
    moved, still = (np.nanmean(x.clip(-_CAP, _CAP), axis=1) for x in groups)
    mean = _LARGEST_REACTION * np.tanh(shares * (moved - still) / _LARGEST_REACTION)
    above, usual = (np.nanmean(ndtr(x / _MEDIAN_BLUR), axis=1) for x in groups)
    median = (ndtri(usual + shares * (above - usual)) - ndtri(usual)) * np.hypot(1, _MEDIAN_BLUR)
    return np.asarray(np.clip(median, mean, _LARGEST_REACTION)[:, :, None])


def _differences(levels: Levels, contrast: Floats) -> tuple[Floats, Floats]:
    """Each row's slope on status, and its variance if there is no shift."""
    slope, variance = np.zeros(len(levels)), np.full(len(levels), np.inf)
    for rows in blocks(*levels.shape):
        known = (levels[rows] != BLANK).astype(np.float32)
        z = (
            (levels[rows].clip(ZERO - _CAP * STEPS, ZERO + _CAP * STEPS) - np.float32(ZERO))
            * known
            / STEPS
        )
        count = np.maximum(known.sum(axis=1), 1)
        z -= (z.sum(axis=1) / count)[:, None] * known
        spread = known @ contrast**2 - (known @ contrast) ** 2 / count
        noise = np.einsum("gi,gi->g", z, z) / count
        usable = (spread > 1e-3) & (noise > 0)
        np.divide(z @ contrast, spread, out=slope[rows], where=usable)
        np.divide(noise, spread, out=variance[rows], where=usable)
    return slope, variance


def _mixture(fit: Floats) -> Floats:
    """The share of genes with each size of shift, by EM, with one imaginary gene of each."""
    shares = np.array([0.97, 0.01, 0.01, 0.01])
    for _ in range(100):
        shares = (shares * ((1 / (fit @ shares)) @ fit) + 1) / (len(fit) + len(shares))
    return shares
