"""Outcomes: a Gaussian liability that makes a case where it is above 0."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats


class Truncated(NamedTuple):
    """A liability, Gaussian before its outcome was seen, and the two states' chances after."""

    mean: Any
    spread: Any
    log_evidence: Any
    case: Any  # the probability of lying above 0

    @classmethod
    def of(cls, mean: Any, variance: Any, likelihood: tuple[Any, Any]) -> "Truncated":
        from scipy.special import log_ndtr

        spread = np.sqrt(variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            below, above = (
                np.log(weight) + log_ndtr(side * mean / spread) if np.any(weight) else -np.inf
                for side, weight in zip((-1, 1), likelihood, strict=True)
            )
            total = np.logaddexp(below, above)
            return cls(mean, spread, total, np.nan_to_num(np.exp(above - total)))

    def moments(self, likelihood: tuple[Any, Any]) -> tuple[Any, Any]:
        z = self.mean / self.spread
        log_density = -z * z / 2 - math.log(math.tau) / 2
        possible = np.where(self.log_evidence > -np.inf, self.log_evidence, 0)
        pull = (likelihood[1] - likelihood[0]) * np.exp(log_density - possible)
        return self.mean + self.spread * pull, self.spread**2 * np.maximum(1 - pull * (pull + z), 0)

    def on_side(self, side: int, share: Any) -> Any:
        """The value beyond which lies this share of the part above (1) or below (-1) zero."""
        from scipy.special import log_ndtr, ndtri_exp

        beyond = np.log(share) + log_ndtr(side * self.mean / self.spread)
        return self.mean - side * self.spread * ndtri_exp(beyond)

    def drawn(self, uniform: Floats) -> Any:
        """A draw of the liability for each uniform number."""
        is_case = uniform < self.case
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.where(is_case, uniform / self.case, (1 - uniform) / (1 - self.case))
        return self.on_side(np.where(is_case, 1, -1), np.maximum(share, 1e-300))  # type: ignore[arg-type]

    def risk_of_other(self, intercept: Any, slope: Any, variance: Any) -> Any:
        """The risk of a liability that regresses on this one, by quadrature on each side of 0."""
        total = 0.0
        for side, chance in ((-1, 1 - self.case), (1, self.case)):
            for share, weight in _quadrature() if np.any(chance) else ():
                total += (
                    chance * weight * risk(intercept + slope * self.on_side(side, share), variance)
                )
        return total


def risk(mean: Any, variance: Any) -> Any:
    from scipy.special import ndtr

    return ndtr(mean / np.sqrt(np.maximum(variance, 1e-300)))


@cache
def _quadrature(step: float = 1 / 6) -> list[tuple[float, float]]:
    """The tanh-sinh rule on (0, 1), which is at ease with the infinite quantile at one end."""
    places = step * np.arange(-18, 19)
    shares = 1 / (1 + np.exp(-math.pi * np.sinh(places)))
    weights = shares * shares[::-1] * np.cosh(places)
    return list(zip(shares.tolist(), (weights / weights.sum()).tolist(), strict=True))
