"""One node's state and liability, drawn from one uniform number.

`states` is working memory, with a column for each state. Only those from `low` up to `high` agree
with the node's finding.
"""

import math
from functools import cache

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.compiled import kernel

# The rows of `states`: the standardised cut point below, the normal tail beyond that, the state's
# probability, and its weight in the proposal.
_EDGE, _TAIL, CHANCE, OFFER = range(4)
# The columns of `records`: whether a state was taken, and with what standardised liability; its
# chance of that, and the liability to be expected with it.
TAKEN, TAKEN_LIABILITY, _OFFERED, _OFFERED_LIABILITY = range(4)
TINY = 1e-300
LOG_ROOT_TAU = math.log(math.tau) / 2
_QUANTILE_STEPS = 512  # per unit of sqrt(-2 log p); interpolation is then good to 1e-6


@cache
def quantile_table() -> Floats:
    from scipy.special import ndtri_exp

    depths = np.arange(1, 39 * _QUANTILE_STEPS) / _QUANTILE_STEPS
    return np.append(0, ndtri_exp(-(depths**2) / 2))


@kernel
def fill_chances(
    states: Floats, tops: Floats, low: int, high: int, mean: float, spread: float
) -> None:
    """For a liability with these cut points above its states. They are precise in both tails."""
    for s in range(low, high + 1):
        states[_EDGE, s] = edge = (tops[s - 1] - mean) / spread if s else -math.inf
        states[_TAIL, s] = math.erfc(abs(edge) * 0.5**0.5) / 2 if abs(edge) < math.inf else 0.0
    for s in range(low, high):
        below, above = states[_TAIL, s], states[_TAIL, s + 1]
        across = states[_EDGE, s] <= 0 < states[_EDGE, s + 1]
        states[CHANCE, s] = 1 - below - above if across else abs(above - below)


@kernel
def _density(z: float) -> float:
    return math.exp(-z * z / 2 - LOG_ROOT_TAU) if abs(z) < math.inf else 0.0


@kernel
def explore(
    states: Floats, records: Floats, low: int, high: int, total: float, least: float, liable: bool
) -> float:
    """Record the offers' shares of their total, raise each to `least`, and return their new sum."""
    raised, below = 0.0, _density(states[_EDGE, low]) if liable else 0.0
    for s in range(low, high):
        records[s, TAKEN] = records[s, TAKEN_LIABILITY] = 0
        records[s, _OFFERED] = share = states[OFFER, s] / total
        if liable:
            above = _density(states[_EDGE, s + 1])
            records[s, _OFFERED_LIABILITY] = share * (below - above) / max(states[CHANCE, s], TINY)
            below = above
        states[OFFER, s] = max(share, least) if share > 0 else 0.0
        raised += states[OFFER, s]
    return raised


@kernel
def choose(states: Floats, low: int, high: int, place: float) -> tuple[int, float]:
    """The state at this place among the offers, and how far into its own offer that is."""
    state, share = low, 0.0
    for s in range(low, high):
        if states[OFFER, s] > 0:
            state, share = s, min(place / states[OFFER, s], 1.0)
            if share < 1:
                break
            place -= states[OFFER, s]
    return state, share


@kernel
def liability(states: Floats, quantiles: Floats, state: int, share: float) -> float:
    """The standardised value that has this share of the state's probability below it."""
    tail, side = states[_TAIL, state] + share * states[CHANCE, state], 1.0
    if states[_EDGE, state] > 0 or (tail > 0.5 and states[_EDGE, state + 1] > 0):
        tail, side = states[_TAIL, state + 1] + (1 - share) * states[CHANCE, state], -1.0
    place = math.sqrt(-2 * math.log(max(tail, TINY))) * _QUANTILE_STEPS
    below = int(place)
    return side * float(
        quantiles[below] + (place - below) * (quantiles[below + 1] - quantiles[below])
    )
