"""Ordered nodes: a Gaussian liability, whose state tells between which cut points it lies."""

import math
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.stats.ordinal import log_between

_CELLS_AT_ONCE = 2**14  # of a quadrature's points times a table


class Truncated(NamedTuple):
    """A Gaussian liability, once its state is known."""

    mean: Any
    spread: Any  # negative where the interval is mirrored, so that it lies mostly below the mean
    low: Any  # the interval, in units of `spread` from the mean
    high: Any
    log_evidence: Any

    @classmethod
    def of(cls, mean: Any, variance: Any, low: Any, high: Any) -> "Truncated":
        spread = np.sqrt(variance) * np.where(low + high > 2 * mean, -1, 1)
        ends = (low - mean) / spread, (high - mean) / spread
        low, high = np.minimum(*ends), np.maximum(*ends)
        return cls(mean, spread, low, high, log_between(low, high))

    def moments(self) -> tuple[Any, Any]:
        possible = np.where(self.log_evidence > -np.inf, self.log_evidence, 0)
        low, high = np.maximum(self.low, -1e150), self.high
        below, above = (np.exp(-z * z / 2 - math.log(math.tau) / 2 - possible) for z in (low, high))
        pull = below - above
        left = np.clip(1 + low * below - high * above - pull * pull, 0, 1)
        return self.mean + self.spread * pull, self.spread**2 * left

    def at(self, share: Any) -> Any:
        """The value that cuts off this share of the interval's probability."""
        from scipy.special import log_ndtr, ndtri_exp

        below = np.logaddexp(log_ndtr(self.low), np.log(share) + self.log_evidence)
        return self.mean + self.spread * np.minimum(ndtri_exp(np.minimum(below, 0)), self.high)

    def chances_of_other(self, bounds: Floats, intercept: Any, slope: Any, variance: Any) -> Any:
        """`chances` for a liability that regresses on this one, by quadrature."""
        table, total = np.broadcast(self.low, intercept, slope, variance), 0.0
        step = max(1, _CELLS_AT_ONCE // table.size)
        shares, weights = _quadrature().reshape(2, -1, *[1] * table.ndim)
        for some in (slice(start, start + step) for start in range(0, len(shares), step)):
            found = chances(bounds, intercept + slope * self.at(shares[some]), variance)
            total += (weights[some] * found).sum(axis=1)
        return total


def chances(bounds: Floats, mean: Any, variance: Any) -> Floats:
    """(states, ...): the probability of each, for a Gaussian liability."""
    from scipy.special import ndtr

    spread = np.sqrt(np.maximum(variance, 1e-300))
    cuts = [(cut - mean) / spread for cut in bounds[1:-1]]
    sides = [(a, b, np.where(a > 0, -1, 1)) for a, b in pairwise(cuts)]
    inner = (np.abs(ndtr(side * b) - ndtr(side * a)) for a, b, side in sides)
    return np.array([ndtr(cuts[0]), *inner, ndtr(-cuts[-1])])


@cache
def _quadrature(step: float = 1 / 6) -> Floats:
    """The tanh-sinh rule's points on (0, 1) and weights. It is at ease with infinite quantiles."""
    places = step * np.arange(-18, 19)
    shares = 1 / (1 + np.exp(-math.pi * np.sinh(places)))
    weights = shares * shares[::-1] * np.cosh(places)
    return np.array([shares, weights / weights.sum()])
