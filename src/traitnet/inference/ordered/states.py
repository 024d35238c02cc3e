"""One node's states and liabilities, each drawn from one uniform number.

Only the states from `low` up to `high` agree with the node's finding.
"""

import math

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.compiled import kernel
from traitnet.inference.exact.vector_math import exp_of_negative, log_of_positive
from traitnet.inference.ordered.layout import DEEPEST, TABLE_STEPS, Choice

TINY = 1e-300


@kernel
def fill_chances(
    choice: Choice, table: Floats, tops: Floats, low: int, high: int, means: Floats,
    spreads: Floats, shift: float, exactly: bool,
) -> None:  # fmt: skip
    """For liabilities with these cut points above their states. Both tails keep their precision."""
    for s in range(low, high + 1):
        edges, tails, cut = choice.edges[s], choice.tails[s], tops[s - 1] if s else -math.inf
        for lane in range(len(means)):
            edges[lane], tails[lane] = (cut - means[lane]) / spreads[lane] - shift, 0.0
        if abs(cut) < math.inf and exactly:
            for lane in range(len(means)):
                tails[lane] = math.erfc(abs(edges[lane]) * 0.5**0.5) / 2
        elif abs(cut) < math.inf:
            for lane in range(len(means)):
                place = (abs(edges[lane]) if abs(edges[lane]) < DEEPEST else DEEPEST) * TABLE_STEPS
                knot = np.uint32(place + 0.5)
                gap = place - knot
                tails[lane] = table[knot, 0] + gap * (table[knot, 1] + gap * table[knot, 2])
    for s in range(low, high):
        chances, below, above = choice.chances[s], choice.tails[s], choice.tails[s + 1]
        bottoms, ends = choice.edges[s], choice.edges[s + 1]
        for lane in range(len(means)):
            across, beside = 1 - below[lane] - above[lane], abs(above[lane] - below[lane])
            chances[lane] = across if (bottoms[lane] <= 0) & (ends[lane] > 0) else beside


@kernel
def fill_offers(
    choice: Choice, likelihoods: Floats, factors: Floats, low: int, high: int, lanes: int
) -> None:
    """The states' shares of chance times likelihood times factor, and the total of those."""
    totals = choice.totals
    for lane in range(lanes):
        totals[lane] = 0
    for s in range(low, high):
        offers, chances, factor = choice.offers[s], choice.chances[s], likelihoods[s] * factors[s]
        for lane in range(lanes):
            offers[lane] = chances[lane] * factor
            totals[lane] += offers[lane]
    for s in range(low, high):
        offers = choice.offers[s]
        for lane in range(lanes):
            offers[lane] /= max(totals[lane], TINY)


@kernel
def expected_liabilities(choice: Choice, state: int, found: Floats) -> None:
    """Standardised, within one state."""
    bottoms, tops, chances = choice.edges[state], choice.edges[state + 1], choice.chances[state]
    for lane in range(len(found)):
        fall = exp_of_negative(-(bottoms[lane] ** 2) / 2) - exp_of_negative(-(tops[lane] ** 2) / 2)
        found[lane] = fall / math.sqrt(math.tau) / max(chances[lane], TINY)


@kernel
def choose(
    choice: Choice, states: Floats, low: int, high: int, floors: Floats, tilted: bool
) -> None:
    """Pick states by the uniform numbers in `shares`, which then tell how far into them they fell.

    If `tilted`, a possible state is offered its floor at least. `totals` gets the offers' sum.
    """
    shares, totals, taken = choice.shares, choice.totals, choice.taken
    for lane in range(len(states)):
        totals[lane] = 0
    for s in range(low, high):
        offers, least = choice.offers[s], floors[s] * tilted
        for lane in range(len(states)):
            offers[lane] = max(offers[lane], least) if offers[lane] > 0 else 0.0
            totals[lane] += offers[lane]
    offers = choice.offers[low]
    for lane in range(len(states)):
        shares[lane] *= totals[lane] * (1 - 1e-12)
        states[lane], taken[lane] = low, offers[lane]
    for s in range(low + 1, high):
        offers = choice.offers[s]
        for lane in range(len(states)):
            passed = 1.0 * (shares[lane] >= taken[lane])
            shares[lane] -= passed * taken[lane]
            states[lane] += passed
            taken[lane] = offers[lane] * passed + taken[lane] * (1 - passed)
    for lane in range(len(states)):
        shares[lane] = min(shares[lane] / max(taken[lane], TINY), 1.0)


@kernel
def draw_liabilities(choice: Choice, table: Floats, states: Floats, found: Floats) -> None:
    """The standardised values that have `shares` of their states' probabilities below them."""
    shares = choice.shares
    for lane in range(len(states)):
        state, above = np.uint32(states[lane]), np.uint32(states[lane] + 1)
        chance, share = choice.chances[state, lane], shares[lane]
        lower = choice.tails[state, lane] + share * chance
        upper = choice.tails[above, lane] + (1 - share) * chance
        high = (choice.edges[state, lane] > 0) | (lower > 0.5) & (choice.edges[above, lane] > 0)
        shares[lane], found[lane] = upper if high else lower, 1.0 - 2.0 * high
    for lane in range(len(states)):
        shares[lane] = math.sqrt(-2 * log_of_positive(min(max(shares[lane], TINY), 0.5)))
    for lane in range(len(states)):
        place = shares[lane] * TABLE_STEPS
        knot = np.uint32(place)
        found[lane] *= table[knot, 3] + (place - knot) * table[knot, 4]
