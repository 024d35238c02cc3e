"""Probit regression by Newton's method, for several sets of weights at once."""

import math
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats

_MOST_STEPS = 200
_CONVERGED = 1e-9  # the gain that is left
_LONGEST_STEP = 3.0  # in liability SDs, for any individual


class Probit(NamedTuple):
    coefficients: Floats  # (sets, columns)
    log_likelihood: Floats  # (sets,)
    slopes: Floats  # (sets, rows): each row's log likelihood, differentiated by its liability
    curvatures: Floats  # (sets, rows): minus its second derivative


def probit(
    design: Floats, cases: Floats, weights: Floats, ridge: Floats, start: Floats | None = None
) -> Probit:
    """`design` is (columns, rows). The ridge keeps coefficients finite under perfect separation."""
    from scipy.special import log_ndtr

    signs = 2 * cases - 1
    coefficients = np.zeros((len(weights), len(design))) + (0 if start is None else start)
    for _ in range(_MOST_STEPS):
        margins = coefficients @ design * signs
        logs = log_ndtr(margins)
        hazards = np.exp(-margins * margins / 2 - math.log(math.tau) / 2 - logs)
        slopes, curvatures = hazards * signs, hazards * (hazards + margins)
        gradient = (weights * slopes) @ design.T - ridge * coefficients
        information = ((weights * curvatures)[:, None, :] * design) @ design.T + np.diag(ridge)
        step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        left = np.vecdot(step, gradient).max()
        longest = np.abs(step @ design).max(axis=1, keepdims=True)
        coefficients += step / np.maximum(longest / _LONGEST_STEP, 1)
        if left < _CONVERGED:
            break
    return Probit(coefficients, np.vecdot(weights, logs), slopes, curvatures)
