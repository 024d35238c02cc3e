"""What each continuous column can be, as far as its values as a whole show it."""

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Dataset
from traitnet.data.transforms import Limits
from traitnet.learning.scales.curves import piles

_FEWEST = 10  # values of one sign, to believe that the other cannot occur
_NEAR = 0.5  # SDs: values that come this near to 100, and never pass it, are percentages


def limits_in(data: Dataset) -> dict[str, Limits]:
    """For each continuous column with a limit, in its own units."""
    found = {}
    for variable, column in zip(data.variables, data.columns, strict=True):
        if not (variable.discrete or variable.ancestry):
            limits = limits_of(column[~np.isnan(column)], variable.role == "genotype")
            if limits != (None, None):
                found[variable.name] = limits
    return found


def limits_of(values: Floats, dosage: bool = False) -> Limits:
    """A floor or ceiling that many share, or else 0, 1 or 100; never one individual's extreme."""
    if not len(values) or not np.ptp(values):
        return None, None
    least, most = values.min(), values.max()
    if dosage and least >= 0 and most <= 2:
        return 0.0, 2.0
    low, high = piles(values)
    if len(values) < _FEWEST:
        return low, high
    if low is None:
        low = 0.0 if least >= 0 else None
    if high is None and most <= 0:
        high = 0.0
    if high is None and least >= 0:
        near = np.quantile(values, 0.95) + _NEAR * values.std()
        high = next((end for end in (1.0, 100.0) if most <= end <= near), None)
    return low, high
