"""Logarithms, normal scores and quantile bins of continuous columns."""

from collections.abc import Collection
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, require_whole
from traitnet.data.dataset import MISSING, Column, Dataset, Variable
from traitnet.data.transforms import Transform

_MOST_KNOTS = 60
_ROWS_PER_KNOT = 5  # each knot is an average, so that none is an individual's value


def rescaled(
    data: Dataset, logs: Collection[int], ranks: Collection[int], bins: int | None
) -> Dataset:
    """With `bins`, every other continuous column is cut into that many quantiles."""
    if bins is not None:
        require_whole("--discretise", bins, 2, 100)
    variables, columns = list(data.variables), list(data.columns)
    for i, (variable, column) in enumerate(zip(data.variables, data.columns, strict=True)):
        if i in logs and i in ranks:
            raise InputError(
                f"{variable.name} is named by both --log and --rank-normal. Choose one."
            )
        if variable.discrete or np.isnan(column).all():
            continue
        count = np.count_nonzero(~np.isnan(column))
        if (bins or i in ranks) and count < _ROWS_PER_KNOT * (bins or 2):
            raise InputError(
                f"{variable.name} has only {count} values. Of its quantiles each needs "
                f"{_ROWS_PER_KNOT}, or the model would show individuals' values. Ask for fewer."
            )
        if bins is not None:
            variables[i], columns[i] = _binned(variable, column, bins)
        elif i in logs or i in ranks:
            transform, columns[i] = (
                _logarithms(variable, column) if i in logs else _normal_scores(column)
            )
            variables[i] = replace(variable, transform=transform)
    return replace(data, variables=tuple(variables), columns=tuple(columns))


def _logarithms(variable: Variable, values: Floats) -> tuple[Transform, Floats]:
    if np.nanmin(values) <= 0:
        raise InputError(
            f"{variable.name} has the value {np.nanmin(values):g}, which has no logarithm. "
            "Use --rank-normal for it instead."
        )
    return Transform("log"), np.log(values)


def _normal_scores(values: Floats) -> tuple[Transform | None, Floats]:
    seen = ~np.isnan(values)
    distinct, places, ties = np.unique(values[seen], return_inverse=True, return_counts=True)
    shares = (ties.cumsum() - ties / 2) / seen.sum()
    scores = np.array([NormalDist().inv_cdf(share) for share in shares])
    result = values.copy()
    result[seen] = scores[places]
    if len(distinct) < 2:
        return None, result
    # Knots crowd towards the tails, where the curve bends most.
    edges = np.linspace(scores[0], scores[-1], _MOST_KNOTS + 1)[1:-1]
    cuts, rows = [0], np.append(0, ties.cumsum())
    for cut in np.searchsorted(scores, edges).tolist():
        if min(rows[cut] - rows[cuts[-1]], rows[-1] - rows[cut]) >= _ROWS_PER_KNOT:
            cuts.append(cut)
    cuts = cuts if len(cuts) > 1 else [0, len(distinct) // 2]
    sizes = np.add.reduceat(ties, cuts)
    knots, levels = (np.add.reduceat(ties * scale, cuts) / sizes for scale in (distinct, scores))
    return Transform("rank-normal", tuple(knots.tolist()), tuple(levels.tolist())), result


def _binned(variable: Variable, values: Floats, bins: int) -> tuple[Variable, Column]:
    """Cuts fall midway between two values. Ties share a bin, which may leave fewer bins."""
    distinct, ties = np.unique(values[~np.isnan(values)], return_counts=True)
    below = ties.cumsum()[:-1]
    wanted = np.arange(1, bins if len(below) else 0) * ties.sum() / bins
    places = np.unique(np.array([np.abs(below - rows).argmin() for rows in wanted], dtype=np.intp))
    transform = Transform("bins", tuple(((distinct[places] + distinct[places + 1]) / 2).tolist()))
    states = tuple(f"q{number + 1}" for number in range(len(places) + 1))
    codes = np.nan_to_num(transform.apply(values), nan=MISSING).astype(np.int8)
    return replace(variable, states=states, transform=transform, role_known=True), codes
