"""Means of broken lines and steps, from a characteristic function.

Within a window, |x| and the sign of x are Fourier series of odd harmonics.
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
