"""Means of broken lines and steps, from a characteristic function.

Within a window, the sign of x, |x| and x|x| are Fourier series of odd harmonics.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.data.transforms import Transform
from traitnet.inference.stacked.forest import Complexes


class Curves(NamedTuple):
    """Each is a line plus, at each bend, half its weight times |x - bend| or the sign of that."""

    bends: Floats  # (curves, bends), ascending
    weights: Floats  # padded with 0
    steps: bool  # the sign
    lines: Floats  # (curves, intercept and slope)

    @classmethod
    def drawn(cls, transforms: Sequence[Transform]) -> Self:
        """The traits in their own units."""
        bends, weights = np.zeros((2, len(transforms), max(len(x.pieces[0]) for x in transforms)))
        lines = np.empty((len(transforms), 2))
        for i, (own, intercepts, slopes) in enumerate(x.pieces for x in transforms):
            bends[i], bends[i, : len(own)], weights[i, : len(own)] = own[-1], own, np.diff(slopes)
            lines[i] = intercepts[[0, -1]].mean(), slopes[[0, -1]].mean()
        return cls(bends, weights, False, lines)

    @classmethod
    def above(cls, cuts: Floats) -> Self:
        """1 above each cut, and 0 below."""
        return cls(cuts[:, None], np.ones((len(cuts), 1)), True, np.tile([0.5, 0], (len(cuts), 1)))


class Windows(NamedTuple):
    """Each is of an offset, plus a sum of genotypes' effects, plus Gaussian noise."""

    curves: Ints  # (windows,)
    halves: Floats  # how far it reaches to each side of each mean
    counts: Ints  # of harmonics
    variances: Floats  # of the noise
    means: Floats  # (windows, rows)
    offsets: Floats  # (windows, rows)

    def averages(self, curves: Curves, waves: Complexes) -> Floats:
        """(windows, rows). `waves` has the means of exp(i k sum pi / (2 half)) for odd k."""
        found, most = np.empty(self.means.shape), self.counts.max(initial=0)
        totals = np.zeros((curves.bends.shape[1] + 1, most), complex)
        arrays: tuple[Any, ...] = (*curves[:3], *self, waves, found, totals, np.empty(most))
        _averages(*arrays)
        intercepts, slopes = curves.lines[self.curves].T[..., None]
        return np.asarray(found + intercepts + slopes * self.means)

    def moments(self, curves: Curves, waves: Complexes) -> Floats:
        """(windows, rows, mean and variance), of broken lines. It is for a few windows."""
        found = np.empty((*self.means.shape, 2))
        for i, own in enumerate(np.split(waves, self.counts.cumsum()[:-1])):
            curve, half, means = self.curves[i], self.halves[i], self.means[i]
            rates = np.arange(0.5, len(own)) * (math.pi / half)
            own = own.T * np.exp(1j * rates * (self.offsets[i] - means)[:, None])
            own *= np.exp(-self.variances[i] * rates**2 / 2)
            bends, weights, line = curves.bends[curve], curves.weights[curve], curves.lines[curve]
            powers = _powers(own, rates, half, means, bends)
            found[i, :, 0], found[i, :, 1] = _moments(bends, weights, line, means, *powers)
        return found


def _powers(
    waves: Complexes, rates: Floats, half: float, means: Floats, bends: Floats
) -> tuple[Floats, Floats, Floats]:
    """The variance, (rows,); and the means of |x| and x|x| from each bend, (rows, bends).

    `waves`, (rows, rates), is the characteristic function around the mean.
    """
    variances = half**2 - 4 / half * waves.real @ ((-1) ** np.arange(len(rates)) / rates**3)
    waves = waves * np.exp(1j * rates * means[:, None]) / rates**2
    turns, gaps = np.exp(-1j * rates[:, None] * bends), means[:, None] - bends
    first = half - 2 / half * (waves @ turns).real
    second = 2 * half * gaps - 4 / half * (waves / rates @ turns).imag
    near, far = np.abs(gaps) < half, np.copysign(gaps**2 + variances[:, None], gaps)
    return variances, np.where(near, first, np.abs(gaps)), np.where(near, second, far)


def _moments(
    bends: Floats,
    weights: Floats,
    line: Floats,
    means: Floats,
    variances: Floats,
    first: Floats,
    second: Floats,
) -> tuple[Floats, Floats]:
    """The curve's square is the mean of its outer pieces' squares, plus |x| and x|x| at each bend.

    Those pieces are the `line` plus and minus a tilt.
    """
    (intercept, slope), tilt, lift = line, weights.sum() / 2, first @ weights / 2
    heights = slope * (bends - means[:, None]) + np.abs(bends[:, None] - bends) @ weights / 2
    slopes = slope - tilt + weights.cumsum() - weights / 2  # halfway round each bend
    outer = lift**2 + (tilt * means - weights @ bends / 2) ** 2 + (slope**2 + tilt**2) * variances
    inner = ((heights - lift[:, None]) * first + slopes * second) @ weights
    return intercept + slope * means + lift, np.maximum(outer + inner, 0)


@kernel
def _averages(
    all_bends: Floats,
    all_weights: Floats,
    steps: bool,
    curves: Ints,
    halves: Floats,
    counts: Ints,
    variances: Floats,
    means: Floats,
    offsets: Floats,
    waves: Complexes,
    found: Floats,
    totals: Complexes,
    heights: Floats,
) -> None:
    """The bends in a window are a run, so running totals give their coefficients in any row."""
    start = 0
    for i in range(len(curves)):
        bends, weights, half = all_bends[curves[i]], all_weights[curves[i]], halves[i]
        rate, count = math.pi / (2 * half), counts[i]
        for k in range(count):
            own = rate * (2 * k + 1)
            heights[k] = math.exp(-variances[i] * own * own / 2) / (own if steps else own * own)
        for b in range(len(bends)):
            turn = cmath.rect(1.0, -rate * bends[b]) if weights[b] else 0j
            term, turn = weights[b] * turn, turn * turn
            for k in range(count):
                totals[b + 1, k] = totals[b, k] + term
                term *= turn
        for row in range(means.shape[1]):
            low, high, plain = 0, 0, 0.0
            for b in range(len(bends)):
                gap = means[i, row] - bends[b]
                low, high = low + (gap >= half), high + (gap > -half)
                far = math.copysign(1, gap) if steps else abs(gap)
                plain += weights[b] * (far if abs(gap) >= half else 0 if steps else half)
            term, series = cmath.rect(1.0, rate * offsets[i, row]), 0j
            turn = term * term
            for k in range(count):
                series += (
                    (totals[high, k] - totals[low, k]) * heights[k] * term * waves[start + k, row]
                )
                term *= turn
            found[i, row] = plain / 2 + (series.imag if steps else -series.real) / half
        start += count
