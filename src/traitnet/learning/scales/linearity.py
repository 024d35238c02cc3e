"""Which skewed traits are linear in their causes as they are.

Where only the noise is skewed, a change of scale would bend relations that were straight.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Dataset
from traitnet.stats.linear import basis_of, fitted, mean_filled, unit_residuals

# These were tuned on simulated networks, with skewed noise and with exponentiated traits.
_RELATED = 5.0  # standard errors of a correlation
_CHANCE = 8.0  # a chi-square that means nothing
_CLEARLY, _ON_AVERAGE, _EXCEPTION = 0.4, 0.15, 3.0  # logs of how much straighter a scale must be
_SLOPE_STEPS = 4


class Candidate(NamedTuple):
    scores: Floats  # the trait on its other scale, with its gaps
    basis: Floats  # (terms, those seen): an intercept, and its QTLs and covariates


def linear_as_they_are(
    data: Dataset, columns: Sequence[Floats], candidates: Mapping[int, Candidate]
) -> set[int]:
    """Judged by each candidate's closest partner, and by its QTLs and covariates."""
    if not candidates:
        return set()
    from scipy.sparse.csgraph import connected_components

    pool = [
        i
        for i, v in enumerate(data.variables)
        if not (v.discrete or v.role == "genotype" or data.gaps(i).all())
    ]
    places, level = (
        np.flatnonzero(np.isin(pool, list(candidates))),
        basis_of(np.ones((1, len(data)))),
    )
    plain, scores = (
        unit_residuals(mean_filled(np.array(rows)), level)
        for rows in (
            [columns[i] for i in pool],
            [candidates[i].scores if i in candidates else columns[i] for i in pool],
        )
    )
    closeness = np.abs(scores[places] @ scores.T)
    closeness[np.arange(len(places)), places] = -1
    bends = np.zeros((2, len(places)))
    for k, (place, partner) in enumerate(zip(places, closeness.argmax(axis=1), strict=True)):
        seen, basis = ~data.gaps(pool[place]), candidates[pool[place]].basis
        both = seen & ~data.gaps(pool[partner])
        for side, rows in enumerate((plain, scores)):
            if partner != place and both.sum() > 2:
                one, other = rows[place, both], rows[partner, both]
                bends[side, k] = min(_curvature(one, other), _curvature(other, one))
            if len(basis) > 1:
                values = rows[place, seen]
                bends[side, k] += _curvature(
                    np.asarray(fitted(values, basis).round(9), np.float64), values
                )
    # Related traits are judged together, as a mix of scales would bend the relations among them.
    related = closeness[:, places] > _RELATED / math.sqrt(len(data))
    groups = connected_components(related, directed=False)[1]
    # Logarithms, as a pair with a common cause can look very bent on both scales.
    leads = np.log((bends[1] + _CHANCE) / (bends[0] + _CHANCE))
    sizes = np.bincount(groups)
    linear = np.bincount(groups, leads) > np.maximum(_CLEARLY * np.sqrt(sizes), _ON_AVERAGE * sizes)
    return {pool[place] for place in places[linear[groups] & (leads > -_EXCEPTION)]}


def _curvature(cause: Floats, effect: Floats) -> float:
    """A chi-square for residuals whose level or spread follows the cause.

    Ranks keep the shape of the noise out of it, and the slope is the one that suits them.
    """
    terms, cause = _rank_terms(cause), cause - cause.mean()
    if not (size := float(cause @ cause)) > 0:
        return 0.0
    slope, tried = float(cause @ effect) / size, list[tuple[float, Floats]]()
    rate = -math.sqrt(size) / max(float(np.linalg.norm(effect - slope * cause)), 1e-12)
    for _ in range(_SLOPE_STEPS):  # the secant method, on the correlation of the ranks
        found = terms @ _rank_terms(effect - slope * cause).T
        if tried and (rise := found[0, 0] - tried[-1][1][0, 0]) * (slope - tried[-1][0]) < 0:
            rate = rise / (slope - tried[-1][0])
        tried.append((slope, found))
        if len(cause) * found[0, 0] ** 2 < 0.1:
            break
        slope -= found[0, 0] / rate
    return len(cause) * min(float((found**2).sum()) for _, found in tried)


def _rank_terms(values: Floats) -> Floats:
    """(2, values): the ranks and their squares, centred and of length 1."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = ((ties.cumsum() - ties / 2) / len(values) - 0.5)[places]
    terms = np.array([ranks, ranks**2 - np.mean(ranks**2)])
    return np.asarray(terms / np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), 1e-9))
