"""Chains that carry too many nodes for padded matrices, as with tangled markers in resamples.

Each network keeps only the moves that can happen, and a kernel makes them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.inference.stacked.chain import Complexes, Route, moves

_STATE, _SIZE, _CARRIED = range(3)
_CELLS, _FEWEST_TERMS = 2**15, 16  # at one time, so that messages stay in the processor's cache


class _Moves(NamedTuple):
    """Of one network. A step has a move for each state of its node and each cell of the last."""

    steps: Ints  # (steps, 3): the node's first state, its number of states, and the cells carried
    ends: Ints  # (moves,): the cell that each leads to
    weights: Floats  # (moves,)


@dataclass(frozen=True)
class WideChain:
    """It answers as a `Chain` does."""

    networks: list[_Moves]

    @classmethod
    def of(
        cls, routes: Sequence[Route], tables: Sequence[Sequence[Floats]], sizes: tuple[int, ...]
    ) -> Self:
        first, networks = np.cumsum([0, *sizes]).tolist(), []
        for route, own in zip(routes, tables, strict=True):
            steps, ends, weights = [], [], []
            for step in route.steps:
                node, (_, cells, places) = step.after[0], moves(step, sizes)
                weight = np.ones(len(cells))
                for family, place in zip(step.families, places, strict=True):
                    weight *= own[family[-1]].take(place)
                steps.append(
                    (first[node], sizes[node], math.prod(sizes[n] for n in step.after[1:]))
                )
                ends.append(cells)
                weights.append(weight)
            networks.append(_Moves(np.array(steps), np.concatenate(ends), np.concatenate(weights)))
        return cls(networks)

    def take(self, networks: Ints) -> Self:
        return type(self)([self.networks[i] for i in networks])

    @property
    def widths(self) -> list[int]:
        """Networks go through one at a time, so only their factors take room together."""
        return self.networks[0].steps[:, _SIZE].tolist()  # type: ignore[no-any-return]

    def expectation(self, one: Complexes, other: Complexes) -> Complexes:
        found = np.empty((len(one), one.shape[2] * other.shape[2]), dtype=complex)
        for i, network in enumerate(self.networks):
            factors = (one[i, :, :, None] * other[i, :, None]).reshape(one.shape[1], -1)
            for terms, _, messages, last in _passes(network, factors):
                found[i, terms] = messages[last:].sum(axis=0)
        return found.reshape(len(one), one.shape[2], -1)

    def split_by_state(self, factors: Complexes) -> Complexes:
        found = np.empty(factors.shape, dtype=complex)
        for i, network in enumerate(self.networks):
            for terms, own, messages, last in _passes(network, factors[i]):
                later, split = np.zeros_like(messages), np.zeros_like(own)
                later[last:] = 1
                _backward(*network, own, messages, later, split)
                found[i, :, terms] = split
        return found


def _passes(
    network: _Moves, factors: Complexes
) -> Iterator[tuple[slice, Complexes, Complexes, int]]:
    """Some terms, their factors, their messages (cells, terms), and the last step's first cell."""
    cells = 1 + int(network.steps[:, _SIZE] @ network.steps[:, _CARRIED])
    step = max(_CELLS // cells, _FEWEST_TERMS)
    for start in range(0, factors.shape[1], step):
        own = np.ascontiguousarray(factors[:, start : start + step])
        messages = np.zeros((cells, own.shape[1]), dtype=complex)
        messages[0] = 1
        yield slice(start, start + step), own, messages, _forward(*network, own, messages)


@kernel
def _forward(
    steps: Ints, ends: Ints, weights: Floats, factors: Complexes, messages: Complexes
) -> int:
    """Returns where the last step's cells start."""
    old, new, move = 0, 1, 0
    for step in range(len(steps)):
        first, size, carried = steps[step, _STATE], steps[step, _SIZE], steps[step, _CARRIED]
        for state in range(size):
            for cell in range(old, new):
                end, weight = new + ends[move], weights[move]
                move += 1
                for term in range(messages.shape[1]):
                    messages[end, term] += _scaled(messages[cell, term], weight)
            for cell in range(new + state * carried, new + (state + 1) * carried):
                for term in range(messages.shape[1]):
                    messages[cell, term] *= factors[first + state, term]
        old, new = new, new + size * carried
    return old


@kernel
def _backward(
    steps: Ints,
    ends: Ints,
    weights: Floats,
    factors: Complexes,
    messages: Complexes,
    later: Complexes,
    split: Complexes,
) -> None:
    new, move = len(messages), len(ends)
    for step in range(len(steps) - 1, -1, -1):
        first, size, carried = steps[step, _STATE], steps[step, _SIZE], steps[step, _CARRIED]
        new -= size * carried
        old = new - steps[step - 1, _SIZE] * steps[step - 1, _CARRIED] if step else 0
        for state in range(size - 1, -1, -1):
            for cell in range(new + state * carried, new + (state + 1) * carried):
                for term in range(messages.shape[1]):
                    split[first + state, term] += messages[cell, term] * later[cell, term]
                    later[cell, term] *= factors[first + state, term]
            for cell in range(new - 1, old - 1, -1):
                move -= 1
                end, weight = new + ends[move], weights[move]
                for term in range(messages.shape[1]):
                    later[cell, term] += _scaled(later[end, term], weight)


@kernel
def _scaled(value: complex, weight: float) -> complex:
    """Half the work of a product of two complex numbers."""
    return complex(value.real * weight, value.imag * weight)
