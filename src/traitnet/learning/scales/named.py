"""Logarithms, normal scores and quantile bins of the columns that the user names."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, log, require_whole
from traitnet.data.dataset import MISSING, Column, Dataset, Variable
from traitnet.data.transforms import Transform
from traitnet.learning.scales.curves import CROWD, cuts, normal_scores, rank_curve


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
        if (bins or i in ranks) and count < CROWD * (bins or 2):
            raise InputError(
                f"{variable.name} has only {count} values. Of its quantiles each needs "
                f"{CROWD}, or the model would show individuals' values. Ask for fewer."
            )
        if bins is not None:
            variables[i], columns[i] = _binned(variable, column, bins)
        elif i in logs or i in ranks:
            transform, columns[i] = (
                _logarithms(variable, column) if i in logs else _ranked(variable, column)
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


def _ranked(variable: Variable, values: Floats) -> tuple[Transform | None, Floats]:
    seen = values[~np.isnan(values)]
    if (curve := rank_curve(seen, step=0.1)) is None:
        return None, _without_exceptions(variable, values)
    knots, scores = curve[0], normal_scores(values)
    # A knot that is a value must lead to that value's own score.
    for end in (0, -1):
        if (tied := values == knots[end]).sum() >= CROWD:
            curve[1][end] = scores[tied][0]
    return Transform("rank-normal", tuple(knots.tolist()), tuple(curve[1].tolist())), scores


def _without_exceptions(variable: Variable, values: Floats) -> Floats:
    """A column whose few exceptions would show in any summary of it, with its usual value alone."""
    usual = np.nanmedian(values)
    if count := np.count_nonzero(np.abs(values - usual) > 0):
        log.warning(
            "All but %d of the values of %s are the same, so it counts as constant.",
            count,
            variable.name,
        )
    return np.where(np.isnan(values), np.nan, usual)


def _binned(variable: Variable, values: Floats, bins: int) -> tuple[Variable, Column]:
    """Ties share a bin, which may leave fewer bins."""
    places = cuts(values[~np.isnan(values)], np.arange(1, bins) / bins)[0]
    transform = Transform("bins", tuple(places.tolist()))
    states = tuple(f"q{number + 1}" for number in range(len(places) + 1))
    codes = np.nan_to_num(transform.apply(values), nan=MISSING).astype(np.int8)
    return replace(variable, states=states, transform=transform, role_known=True), codes
