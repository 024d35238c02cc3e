"""An integral over a few hidden factors, whose posterior many traits make all but Gaussian.

Gauss-Hermite rules of rising order follow each other, each centred and scaled by the one before.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import TypeVar

import numpy as np

from traitnet._core.arrays import Floats

_ORDERS = 3, 3, 5, 6, 8, 11, 16, 24  # the first two only find the peak
_USUAL = 4  # rules, until two agree
_AGREEMENT = 1e-10  # of their log integrals

_Found = TypeVar("_Found")


def usual_points(factors: int) -> int:
    return int(sum(order**factors for order in _ORDERS[:_USUAL]))


def integral(
    density: Callable[[Floats], tuple[Floats, _Found] | None], factors: int, most_points: float
) -> tuple[float, Floats, _Found] | None:
    """The log integral, each point's share of it, and what else `density` found at the points.

    `density` takes (points, factors) and gives logs, or None if it fails. So does this.
    """
    centre, scales, before = np.zeros(factors), np.eye(factors), np.nan
    for order in _ORDERS:
        most_points -= order**factors
        if most_points < 0:
            break
        points, weights = _rule(order, factors)
        if not (found := density(centre + points @ scales.T)):
            break
        logs = found[0] - (top := found[0].max())
        terms = weights * np.exp(
            logs + (np.vecdot(points, points) + factors * math.log(math.tau)) / 2
        )
        total = top + math.log(terms.sum()) + np.linalg.slogdet(scales)[1]
        if abs(total - before) < _AGREEMENT:
            return total, terms / terms.sum(), found[1]
        before = total if order > _ORDERS[0] else np.nan
        # Newton's step, with the slope and curvature of the quadratic that fits the logs best.
        deviations = weights * (logs - weights @ logs)
        precisions, axes = np.linalg.eigh(-(points.T * deviations) @ points)
        if not precisions.min() > 0:
            break
        centre = centre + scales @ axes @ (deviations @ points @ axes / precisions)
        scales = scales @ axes / np.sqrt(precisions)
    return None


@lru_cache(len(_ORDERS))
def _rule(order: int, factors: int) -> tuple[Floats, Floats]:
    """The points, (points, factors), and weights of a standard normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(order)
    grid = np.array(list(product(range(order), repeat=factors)))
    return points[grid], (weights / weights.sum())[grid].prod(axis=1)
