"""Probit and logistic regression by Newton's method, for several sets of weights at once."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats

_MOST_STEPS = 200
_CONVERGED = 1e-9  # the gain that is left
_LONGEST_STEP = 3.0  # on the linear scale, for any individual

# From margins (linear predictors, signed by status) to each one's log likelihood, its first
# derivative, and minus its second.
Link = Callable[[Floats], tuple[Floats, Floats, Floats]]


class BinaryFit(NamedTuple):
    coefficients: Floats  # (sets, columns)
    log_likelihood: Floats  # (sets,)
    slopes: Floats  # (sets, rows): each row's log likelihood, differentiated by its predictor
    curvatures: Floats  # (sets, rows): minus its second derivative


def probit(margins: Floats) -> tuple[Floats, Floats, Floats]:
    from scipy.special import log_ndtr

    logs = log_ndtr(margins)
    hazards = np.exp(-margins * margins / 2 - math.log(math.tau) / 2 - logs)
    return logs, hazards, hazards * (hazards + margins)


def logit(margins: Floats) -> tuple[Floats, Floats, Floats]:
    logs = -np.logaddexp(0, -margins)
    misses = -np.expm1(logs)
    return logs, misses, misses * (1 - misses)


def fit_binary(
    link: Link,
    design: Floats,
    cases: Floats,
    weights: Floats,
    ridge: Floats | float,
    start: Floats | None = None,
) -> BinaryFit:
    """One fit of `cases` (0 or 1) on `design` (columns, rows) for each of `weights` (sets, rows).

    The ridge, one for each column or for all, keeps coefficients finite under perfect separation.
    """
    signs, penalty = 2 * cases - 1, ridge * np.eye(len(design))
    coefficients = np.zeros((len(weights), len(design))) + (0 if start is None else start)
    for _ in range(_MOST_STEPS):
        logs, slopes, curvatures = link(coefficients @ design * signs)
        slopes *= signs
        gradient = (weights * slopes) @ design.T - ridge * coefficients
        information = ((weights * curvatures)[:, None, :] * design) @ design.T + penalty
        step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        left = np.vecdot(step, gradient).max()
        longest = np.abs(step @ design).max(axis=1, keepdims=True)
        coefficients += step / np.maximum(longest / _LONGEST_STEP, 1)
        if left < _CONVERGED:
            break
    return BinaryFit(coefficients, np.vecdot(weights, logs), slopes, curvatures)
