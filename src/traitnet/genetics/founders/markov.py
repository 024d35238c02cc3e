"""The forward-backward algorithm, for one or two chromosome copies that descend from founders.

Between markers each copy, on its own, either stays or is drawn anew from the founders' shares. So a
step takes a few operations for each state, and is the same in both directions. The innermost
loops run over a block of individuals, in vector instructions.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints, Singles
from traitnet._core.compiled import kernel

_BLOCK = 64  # individuals at a time


class Chain(NamedTuple):
    """One chromosome of some individuals. A state is a founder, or an unordered pair of them."""

    founders: Ints  # (states, copies)
    shares: Floats  # (founders, individuals): each one's chance, before any call is seen
    redraws: Floats  # (markers - 1, individuals): the chance of a new draw before the next marker
    kinds: Ints  # (markers, states): rows of `emissions`
    emissions: Floats  # (kinds, calls): the chance of each call
    columns: Ints  # (states, 2): where the two halves of a state's probability are added


def posteriors(chain: Chain, calls: Ints, width: int) -> Singles:
    """(markers, width, individuals), given (markers, individuals) of calls."""
    markers, individuals = calls.shape
    result = np.empty((markers, width, individuals), dtype=np.float32)
    founders, kinds, columns = (
        np.ascontiguousarray(x, dtype=np.int64)
        for x in (chain.founders, chain.kinds, chain.columns)
    )
    ahead = np.empty((markers, len(founders), _BLOCK))
    block = np.empty((markers, width, _BLOCK), dtype=np.float32)
    for start in range(0, individuals, _BLOCK):
        count = min(_BLOCK, individuals - start)
        some = np.minimum(np.arange(start, start + _BLOCK), individuals - 1)
        shares = chain.shares.take(some, axis=1)
        prior = shares[founders].prod(axis=1)
        orders = 1 + (founders[:, :1] != founders[:, -1:])
        _smooth(
            founders,
            shares,
            chain.redraws.take(some, axis=1),
            kinds,
            np.ascontiguousarray(chain.emissions),
            columns,
            calls.take(some, axis=1).astype(np.uint8),
            prior,
            orders / np.where(prior > 0, prior, np.inf),
            ahead,
            np.empty((2, *prior.shape)),
            np.empty((len(chain.emissions), _BLOCK)),
            np.empty((max(len(shares), width) + 2, _BLOCK)),
            block,
        )
        result[:, :, start : start + count] = block[:, :, :count]
    return result


@kernel
def _smooth(
    founders: Ints,
    shares: Floats,
    redraws: Floats,
    kinds: Ints,
    emissions: Floats,
    columns: Ints,
    calls: Ints,
    prior: Floats,
    weights: Floats,
    ahead: Floats,
    space: Floats,
    chances: Floats,
    sums: Floats,
    result: Singles,
) -> None:
    """`ahead[m]` and `behind` are beliefs about marker m from the calls on either side of it."""
    markers, behind, seen = len(calls), space[0], space[1]
    width, total = result.shape[1], len(sums) - 1
    for state in range(len(prior)):
        for i in range(_BLOCK):
            ahead[0, state, i] = behind[state, i] = prior[state, i]
    for m in range(markers - 1):
        _observe(ahead[m], kinds[m], emissions, calls[m], chances, seen)
        _move(seen, founders, shares, redraws[m], sums, ahead[m + 1])
    for m in range(markers - 1, -1, -1):
        _observe(behind, kinds[m], emissions, calls[m], chances, seen)
        _clear(sums)
        for state in range(len(prior)):
            first, second = sums[columns[state, 0]], sums[columns[state, 1]]
            for i in range(_BLOCK):
                behind[state, i] = ahead[m, state, i] * seen[state, i] * weights[state, i]
            _add(first, behind[state])
            _add(second, behind[state])
        for column in range(width):
            _add(sums[total], sums[column])
        for column in range(width):
            for i in range(_BLOCK):
                result[m, column, i] = sums[column, i] / sums[total, i]
        if m:
            _move(seen, founders, shares, redraws[m - 1], sums, behind)


@kernel
def _observe(
    belief: Floats, kinds: Ints, emissions: Floats, calls: Ints, chances: Floats, seen: Floats
) -> None:
    for kind in range(len(emissions)):
        for i in range(_BLOCK):
            chances[kind, i] = emissions[kind, calls[i]]
    for state in range(len(belief)):
        chance = chances[kinds[state]]
        for i in range(_BLOCK):
            seen[state, i] = belief[state, i] * chance[i]


@kernel
def _move(
    belief: Floats, founders: Ints, shares: Floats, redraw: Floats, sums: Floats, moved: Floats
) -> None:
    """The belief at the next marker, scaled to sum to 1 over ordered pairs."""
    paired, stay, total = founders.shape[1] == 2, sums[len(sums) - 2], sums[len(sums) - 1]
    _clear(sums)
    for state in range(len(belief)):
        _add(sums[founders[state, 0]], belief[state])
        if founders[state, 0] != founders[state, -1]:
            _add(sums[founders[state, 1]], belief[state])
    for founder in range(len(shares)):
        _add(total, sums[founder])
    for i in range(_BLOCK):
        stay[i] = (1 - redraw[i]) / total[i]
    if not paired:
        for state in range(len(belief)):
            for i in range(_BLOCK):
                moved[state, i] = stay[i] * belief[state, i] + redraw[i] * shares[state, i]
        return
    # Now the chance that one copy has this founder and the other is drawn anew; a draw of both
    # counts half for each.
    for founder in range(len(shares)):
        for i in range(_BLOCK):
            drawn = redraw[i] * shares[founder, i] / 2
            sums[founder, i] = redraw[i] * (stay[i] * sums[founder, i] + drawn)
    for i in range(_BLOCK):
        stay[i] *= 1 - redraw[i]
    for state in range(len(belief)):
        a, b = founders[state, 0], founders[state, 1]
        for i in range(_BLOCK):
            drawn = sums[a, i] * shares[b, i] + sums[b, i] * shares[a, i]
            moved[state, i] = stay[i] * belief[state, i] + drawn


@kernel
def _add(sums: Floats, values: Floats) -> None:
    for i in range(_BLOCK):
        sums[i] += values[i]


@kernel
def _clear(sums: Floats) -> None:
    for row in range(len(sums)):
        for i in range(_BLOCK):
            sums[row, i] = 0
