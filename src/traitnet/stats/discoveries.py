"""False discovery rates."""

import numpy as np

from traitnet._core.arrays import Bools, Floats


def discoveries(p_values: Floats, rate: float) -> Bools:
    """Which tests pass at this false discovery rate (Benjamini and Hochberg 1995)."""
    ranked = np.sort(p_values)
    passing = ranked[ranked <= rate * np.arange(1, len(ranked) + 1) / max(len(ranked), 1)]
    return np.asarray(p_values <= passing.max(initial=-1))
