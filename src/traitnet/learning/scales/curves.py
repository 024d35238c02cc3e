"""Curves and cuts through one column's values, none of which gives away an individual's.

Each cut is a round number in a gap, with at least CROWD values on either side. The only values that
are kept as they are belong to CROWD individuals or more.
"""

import math
from statistics import NormalDist

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.data.transforms import Limits, Transform

CROWD = 5
_NORMAL = NormalDist()
_PILE = 0.05  # the least share of the values that makes a floor or a ceiling
_FAR = np.array([2, 4, 16, 256])  # times as far beyond the last cut as the mean of the tail
_LOG_STEPS = np.r_[np.arange(-4, 4.1, 1 / 3), 5, 6, 8]  # SDs; a chord then errs by under 0.02 SD


def normal_scores(values: Floats) -> Floats:
    """Of the ranks; ties share a score, and gaps stay."""
    seen = ~np.isnan(values)
    _, places, ties = np.unique(values[seen], return_inverse=True, return_counts=True)
    scores = values.copy()
    scores[seen] = _quantiles((ties.cumsum() - ties / 2) / seen.sum())[places]
    return scores


def cuts(values: Floats, shares: Floats) -> tuple[Floats, Ints]:
    """A cut near each of these rising quantiles if there is room, and the count below each."""
    distinct, ties = np.unique(values, return_counts=True)
    below = ties.cumsum()[:-1]
    gaps = np.flatnonzero((below >= CROWD) & (below <= len(values) - CROWD))
    kept: list[int] = []
    for share in shares if len(gaps) else ():
        gap = gaps[np.abs(below[gaps] - share * len(values)).argmin()]
        if not kept or below[gap] - below[kept[-1]] >= CROWD:
            kept.append(gap)
    return np.array([_round_between(*distinct[gap : gap + 2]) for gap in kept]), below[kept]


def piles(values: Floats) -> Limits:
    """The floor and the ceiling, where many values lie at the very end."""
    least = max(CROWD, _PILE * len(values))
    low, high = (
        float(end) if np.count_nonzero(values == end) >= least else None
        for end in (values.min(), values.max())
    )
    return low, high


def rank_curve(values: Floats, step: float) -> tuple[Floats, Floats] | None:
    """Knots about `step` apart in their normal scores, and those scores; None if nearly all tie."""
    knots, below = cuts(values, np.array([_NORMAL.cdf(z) for z in np.arange(-4, 4.01, step)]))
    if not len(knots):
        return None
    scores = _quantiles(below / len(values))
    ends = []
    for side, tail in ((0, values[values < knots[0]]), (-1, values[values > knots[-1]])):
        # A tail goes on straight through its own mean, which is blurred unless all of it is tied.
        if len(np.unique(tail)) == 2:  # its mean would tell the odd one out
            tail = np.full(len(tail), np.sort(tail)[len(tail) // 2])
        excess, sign = float(tail.mean() - knots[side]), 1 if side else -1
        knot = knots[side] + _rounded(excess, 2) if np.ptp(tail) else tail[0]
        ends.append((knot, sign * _NORMAL.pdf(scores[side]) * len(values) / len(tail)))
    return np.r_[ends[0][0], knots, ends[1][0]], np.r_[ends[0][1], scores, ends[1][1]]


def by_ranks(values: Floats, limits: Limits) -> Transform | None:
    """An automatic scale on which the values are Gaussian, as far as their ties allow."""
    if (curve := rank_curve(values, step=0.5)) is None:
        return None
    knots, scores = curve[0], curve[1].round(4)
    levels = scores.copy()
    piled = piles(values) != (None, None)
    # A pile takes up its whole tail, and leaves the scores less spread than the levels.
    if piled and limits[0] == knots[0]:
        levels[0] = levels[1] - 0.002
    if piled and limits[1] == knots[-1]:
        levels[-1] = levels[-2] + 0.002
    points = np.array([knots, scores, levels])
    if limits[0] is None:
        points = _with_far_tail(points[:, ::-1])[:, ::-1]
    if limits[1] is None:
        points = _with_far_tail(points)
    knots, scores, levels = points[0], points[1].round(4), points[2].round(4)
    if piled:
        found = Transform("automatic", _listed(knots), _listed(scores)).apply(values)
        levels = (round(found.mean(), 2) + round(found.std(), 2) * levels).round(6)
    return Transform("automatic", _listed(knots), _listed(scores), _listed(levels), limits)


def _with_far_tail(points: Floats) -> Floats:
    """Knots, scores and levels, (3, points), with more past the last, where scores grow slowly.

    On a straight line, a new individual far out in a heavy tail would lie dozens of SDs away.
    """
    steps = np.array([_FAR, 1 + np.log2(_FAR), _FAR])
    return np.hstack([points, points[:, [-2]] + np.diff(points[:, -2:]) * steps])


def by_logarithms(values: Floats) -> Transform:
    """An automatic scale that follows the logarithm, but has a place for 0 too."""
    logs = np.log(values)
    spread = _rounded(logs.std(), 2)
    digits = 3 - math.floor(math.log10(min(spread, 1)))
    knots = [_rounded(x, digits) for x in np.exp(logs.mean() + spread * _LOG_STEPS).tolist()]
    scores = np.log(knots).round(digits + 2)
    return Transform("automatic", tuple(knots), _listed(scores), (), (0.0, None))


def _quantiles(shares: Floats) -> Floats:
    return np.array(list(map(_NORMAL.inv_cdf, shares.tolist())))


def _listed(numbers: Floats) -> tuple[float, ...]:
    return tuple(numbers.tolist())


def _rounded(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def _round_between(low: float, high: float) -> float:
    """The roundest number in the middle half of the gap."""
    middle = low / 2 + high / 2
    options = (_rounded(middle, digits) for digits in range(1, 18))
    return next(x for x in options if abs(x - middle) <= (high - low) / 4)
