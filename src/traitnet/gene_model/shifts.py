"""Genes whose mean expression differs between cases and controls.

A shift may be a cause of disease or a reaction to it, and one gene's data cannot tell which. So a
causal shift is weighed against how often genes shift at all in this cohort. Where many do, it
counts for next to nothing; where few do, it lifts a gene above the noise, but seldom to a call.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.gene_model.expression import BLANK, STEPS, ZERO, Levels, blocks

_SIZES = np.array([0.0, 0.1, 0.25, 0.6])  # SDs of the prior on a shift, in SDs of expression
_CAUSAL = np.array([0.0, 0.5, 0.5, 0.0])  # a cause shifts little, or it would decide status alone
_CAP = 2 * STEPS  # outliers have their own part in the model


class Shifts(NamedTuple):
    difference: Floats  # cases less controls, in SDs, for each row of the levels
    log_bf: Floats  # for a causal shift, against none or a reaction
    levels: Levels  # with each group centred, so that a reaction makes no outliers


def find_shifts(levels: Levels, status: Bools, design: Floats) -> Shifts:
    """For (rows, people) levels and a (people, columns) design: the shift of each row."""
    contrast = status - design @ (status @ design) / len(status)
    difference, variance = _differences(levels, contrast.astype(np.float32))
    measured = np.isfinite(variance)
    signal = _SIZES**2 / (variance[:, None] + _SIZES**2)
    log_fit = np.log1p(-signal) / 2 + signal * (difference**2 / variance)[:, None] / 2
    fit = np.exp(np.maximum(log_fit - log_fit.max(axis=1, keepdims=True), -300))
    mixture = _mixture(fit[measured])
    overall = fit @ mixture
    likely = difference * ((fit * signal) @ mixture) / overall
    moved = np.flatnonzero(abs(likely) * STEPS * abs(contrast).max() > 0.5)
    centred = levels.copy() if len(moved) else levels
    for row in moved:
        known = levels[row] != BLANK
        shifted = levels[row] - np.rint(likely[row] * STEPS * contrast)
        centred[row, known] = shifted[known].clip(0, 2 * ZERO)
    return Shifts(np.where(measured, difference, np.nan), np.log(fit @ _CAUSAL / overall), centred)


def _differences(levels: Levels, contrast: Floats) -> tuple[Floats, Floats]:
    """Each row's slope on status, and its variance if there is no shift."""
    slope, variance = np.zeros(len(levels)), np.full(len(levels), np.inf)
    for rows in blocks(*levels.shape):
        known = (levels[rows] != BLANK).astype(np.float32)
        z = (levels[rows].clip(ZERO - _CAP, ZERO + _CAP) - np.float32(ZERO)) * known / STEPS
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
