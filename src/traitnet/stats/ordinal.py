"""The ordered probit: states that cut a standard normal liability into intervals."""

import math
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.stats.design import indicators
from traitnet.stats.glm import probit

_MOST_STEPS = 200
_LONGEST_STEP = 3.0  # of any individual's liability
_MOST_NARROWING = 0.9  # of an interval, in one step
_UNDERFLOW = -30.0  # further out than this, only logarithms hold a normal probability
_FAR = 1e6  # stands for an infinite bound, whose density times itself must be 0
_LOG_PEAK = -math.log(math.tau) / 2


def log_between(low: Floats, high: Floats) -> Floats:
    """The log probability that a standard normal lies in (low, high], precise in both tails."""
    from scipy.special import log_ndtr

    upper = low > 0
    near, far = log_ndtr(np.where(upper, -low, high)), log_ndtr(np.where(upper, -high, low))
    with np.errstate(divide="ignore"):
        found: Floats = near + np.log(-np.expm1(far - near))
    return found


class RowTerms(NamedTuple):
    """Each row's log likelihood, and its derivatives by the mean of the liability."""

    logs: Floats
    slopes: Floats
    curvatures: Floats  # minus the second derivative
    # The rest serve the cuts after the first, which two states do not have.
    upper: Floats  # the derivative by the interval's upper end
    upper_curvatures: Floats  # minus the second derivative by that end
    tied: Floats  # the derivative by both ends


def row_terms(means: Floats, cuts: Floats, states: Ints) -> RowTerms:
    """(sets, rows) each, for means (sets, rows), cuts (sets, states - 1) and states (rows,)."""
    from scipy.special import ndtr

    if cuts.shape[1] == 1:  # one end of each interval is open, which halves the work
        signs = 2.0 * states - 1
        logs, hazards, curvatures = probit((means - cuts) * signs)
        return RowTerms(logs, hazards * signs, curvatures, *np.zeros((3, 1, 1)))
    ends = np.full((len(cuts), 1), _FAR)
    bounds = np.hstack([-ends, cuts, ends])
    low, high = bounds.take(states, axis=1) - means, bounds.take(states + 1, axis=1) - means
    near, far = np.minimum(high, -low), np.minimum(low, -high)  # mirrored into the lower tail
    chances = ndtr(np.maximum(near, _UNDERFLOW)) - ndtr(far)
    logs = np.log(np.maximum(chances, 1e-300))
    if (remote := near < _UNDERFLOW).any():
        logs[remote] = log_between(far[remote], near[remote])
    # The floor spares the exponential its slow path, for the open end of an interval.
    lower, upper = (np.exp(np.maximum(_LOG_PEAK - x * x / 2 - logs, -200)) for x in (low, high))
    slopes, bent = lower - upper, upper * high
    curvatures = np.maximum(slopes * slopes + bent - lower * low, 0)
    return RowTerms(logs, slopes, curvatures, upper, bent + upper * upper, lower * upper)


class OrdinalFit(NamedTuple):
    coefficients: Floats  # (sets, columns)
    cuts: Floats  # (sets, states - 1), rising from 0
    log_likelihood: Floats  # (sets,)
    information: Floats  # (sets, parameters, parameters): the columns, then the cuts but the first
    terms: RowTerms  # before the last, negligible step


def cut_scores(states: Ints, size: int, terms: RowTerms) -> Floats:
    """(sets, cuts but the first, rows): each row's log likelihood, differentiated by each cut."""
    cuts, upper = np.arange(1, size - 1)[:, None], terms.upper[:, None]
    lower = upper + terms.slopes[:, None]
    return np.asarray(upper * (states == cuts) - lower * (states == cuts + 1))


def derivatives(
    design: Floats, states: Ints, size: int, weights: Floats, terms: RowTerms
) -> tuple[Floats, Floats]:
    """The gradient, (sets, parameters), and the observed information, of `size` states."""
    width, count = len(design), len(design) + size - 2
    gradient, information = np.empty((len(weights), count)), np.zeros((len(weights), count, count))
    gradient[:, :width] = (weights * terms.slopes) @ design.T
    information[:, :width, :width] = ((weights * terms.curvatures)[:, None] * design) @ design.T
    if size > 2:
        below, above = indicators(states, range(1, size - 1)), indicators(states, range(2, size))
        tied, top = weights * terms.tied, weights * terms.upper_curvatures
        bottom = weights * terms.curvatures - top + 2 * tied
        gradient[:, width:] = np.matvec(cut_scores(states, size, terms), weights)
        mixed = ((tied - top)[:, None] * below + (tied - bottom)[:, None] * above) @ design.T
        information[:, width:, :width], information[:, :width, width:] = mixed, mixed.mT
        at = np.arange(width, count)
        information[:, at, at] = top @ below.T + bottom @ above.T
        information[:, at[1:], at[:-1]] = information[:, at[:-1], at[1:]] = -tied @ below[1:].T
    return gradient, information


def fit_ordinal(
    design: Floats,
    states: Ints,
    size: int,
    weights: Floats,
    ridge: Floats | float,
    start: tuple[Floats, Floats] | None = None,
    converged: float = 1e-9,
) -> OrdinalFit:
    """One fit for each of `weights` (sets, rows), by Newton's method until so little gain is left.

    `design` is (columns, rows): ones, and then centred columns. Each of the `size` states needs
    some weight. The ridge keeps coefficients finite under perfect separation.
    """
    sets, width = len(weights), len(design)
    begun = start or _rough_fit(design, states, size, weights.mean(axis=0), ridge)
    coefficients, cuts = np.zeros((sets, width)) + begun[0], np.zeros((sets, size - 1)) + begun[1]
    at = np.arange(width)
    for _ in range(_MOST_STEPS):
        terms = row_terms(coefficients @ design, cuts, states)
        gradient, information = derivatives(design, states, size, weights, terms)
        plain = gradient.copy()
        gradient[:, :width] -= ridge * coefficients
        information[:, at, at] += ridge
        step = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        left = np.vecdot(step, gradient).max()
        excess = np.abs(step[:, :width] @ design).max(axis=1) / _LONGEST_STEP
        if size > 2:
            narrowing = -np.diff(step[:, width:], prepend=0) / np.diff(cuts)
            excess = np.maximum(excess, narrowing.max(axis=1) / _MOST_NARROWING)
        step /= np.maximum(excess, 1)[:, None]
        coefficients += step[:, :width]
        cuts[:, 1:] += step[:, width:]
        if left < converged:
            break
    fit = np.vecdot(weights, terms.logs) + np.vecdot(step, plain - gradient / 2)
    return OrdinalFit(coefficients, cuts, fit, information, terms)


def _rough_fit(
    design: Floats, states: Ints, size: int, weights: Floats, ridge: Floats | float
) -> tuple[Floats, Floats]:
    """From least squares on each state's mean liability; exact if the columns are Gaussian."""
    from scipy.special import ndtri

    shares = np.bincount(states, weights, size) / weights.sum()
    cuts = ndtri(np.clip(shares.cumsum()[:-1], 1e-15, 1 - 1e-15))
    scores = -np.diff(np.exp(_LOG_PEAK - cuts * cuts / 2), prepend=0, append=0) / shares
    weighted = design * weights
    products = weighted @ design.T + (ridge + 1e-6) * np.eye(len(design))
    targets = weighted @ scores[states] / (shares @ scores**2)
    slopes = np.linalg.solve(products, targets)
    explained = max(float(slopes @ targets / weights.sum()), 1e-9)
    # Rare states and columns that are far from Gaussian can overshoot, so the start is capped.
    kept = min(explained, 0.8)
    slopes *= math.sqrt(kept / explained)
    slopes /= max(float(np.abs(slopes @ design).max()) / 5, 1)
    slopes[0] -= cuts[0]
    return slopes / math.sqrt(1 - kept), (cuts - cuts[0]) / math.sqrt(1 - kept)
