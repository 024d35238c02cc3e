"""exp and log as plain arithmetic, which compiles to vector instructions as library calls do not.

Both are good to the last digit or two.
"""

import math

import numpy as np

from traitnet._core.compiled import kernel

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in a float's last bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@kernel
def exp_of_negative(x: float) -> float:
    """0 for anything below the normal floats' range, and for NaN."""
    rounded = np.float64(x * (1 / math.log(2)) + _ROUNDER)
    twos = rounded - _ROUNDER
    rest, series = x - twos * _LN2_HIGH - twos * _LN2_LOW, 0.0
    for term in _EXP_SERIES:
        series = series * rest + term
    power = np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
    return float(series * power) if x > -708 else 0.0


@kernel
def log_of_positive(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)  # within a factor of root 2 from 1
    ratio, series = (rest - 1) / (rest + 1), 0.0
    for term in _ATANH_SERIES:
        series = series * (ratio * ratio) + term
    whole = np.int64(twos + _ROUNDER_BITS).view(np.float64) - _ROUNDER
    return float(whole * math.log(2) + ratio * series)
