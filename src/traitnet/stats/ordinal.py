"""The ordered probit: states that cut a standard normal liability into intervals."""

import numpy as np

from traitnet._core.arrays import Floats


def log_between(low: Floats, high: Floats) -> Floats:
    """The log probability that a standard normal lies in (low, high], precise in both tails."""
    from scipy.special import log_ndtr

    upper = low > 0
    near, far = log_ndtr(np.where(upper, -low, high)), log_ndtr(np.where(upper, -high, low))
    with np.errstate(divide="ignore"):
        found: Floats = near + np.log(-np.expm1(far - near))
    return found
