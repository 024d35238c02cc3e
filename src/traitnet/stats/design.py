"""Design matrices: a row for each regressor, and a column for each individual."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats


def indicators(codes: NDArray[Any], states: Iterable[int]) -> Floats:
    """(states, *codes.shape): 1 where the code is that state."""
    return np.asarray(np.equal.outer(np.fromiter(states, np.intp), codes), dtype=np.float64)


def centred_coding(coding: Floats, counts: Floats, unfitted: Bools) -> Floats:
    """(..., states, columns): a factor's coding with mean 0, given (..., states) of counts.

    An unfitted state is coded 0, and so gets the average of the others.
    """
    shares = counts * ~unfitted
    shares /= np.maximum(shares.sum(axis=-1, keepdims=True), 1e-300)
    return np.asarray((coding - (shares @ coding)[..., None, :]) * ~unfitted[..., None])


def covariate_design(columns: Iterable[NDArray[Any]], individuals: int) -> Floats:
    """An intercept, then floats standardised and integer codes as indicators.

    A gap is the mean, or a state of its own.
    """
    rows = [np.ones(individuals)]
    for column in columns:
        if column.dtype.kind == "i":
            rows += [*indicators(column, np.unique(column)[1:])]
        elif np.nanmin(column) < np.nanmax(column):
            rows.append(np.nan_to_num((column - np.nanmean(column)) / np.nanstd(column)))
    return np.array(rows)
