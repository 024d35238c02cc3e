"""Chains that carry too many nodes for padded matrices, as with tangled markers in resamples.

Each network keeps only the moves that can happen, and a kernel makes them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.inference.stacked.chain import Chain, Complexes, Route, moves

_STATE, _SIZE, _CARRIED = range(3)
_CELLS, _FEWEST_TERMS = 2**15, 16  # at one time, so that messages stay in the processor's cache
_MOST_TERMS = 128  # the same, where only two steps' messages are kept


class _Moves(NamedTuple):
    """Of one network. A step has a move for each state of its node and each cell of the last."""

    steps: Ints  # (steps, 3): the node's first state, its number of states, and the cells carried
    ends: Ints  # (moves,): the cell that each leads to
    weights: Floats  # (moves,)
    widest: int  # the most cells of any step


@dataclass(frozen=True)
class WideChain:
    """It splits by state as a `Chain` does, and gives expectations for both."""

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
            widest = max(size * carried for _, size, carried in steps)
            networks.append(
                _Moves(np.array(steps), np.concatenate(ends), np.concatenate(weights), widest)
            )
        return cls(networks)

    def take(self, networks: Ints) -> Self:
        return type(self)([self.networks[i] for i in networks])

    @property
    def widths(self) -> list[int]:
        """Networks go through one at a time, so only their factors take room together."""
        return self.networks[0].steps[:, _SIZE].tolist()  # type: ignore[no-any-return]

    @classmethod
    def like(cls, chain: "Chain | WideChain") -> "WideChain":
        """The same chain. A padded matrix has at most one move for each state and old cell."""
        if isinstance(chain, WideChain):
            return chain
        if not chain.transitions:
            return cls(
                [_Moves(np.empty((0, 3), int), np.empty(0, int), np.empty(0), 1)] * chain.count
            )
        steps, ends, weights = [], [], []
        for matrix, numbers in zip(chain.transitions, chain.states, strict=True):
            count, size, carried, _ = matrix.shape
            steps.append(np.c_[numbers[:, 0], np.full((count, 2), (size, carried))])
            ends.append(matrix.argmax(axis=2) + carried * np.arange(size)[:, None])
            weights.append(matrix.max(axis=2))
        flat = (np.hstack([x.reshape(chain.count, -1) for x in each]) for each in (ends, weights))
        return cls(list(map(_Moves, np.stack(steps, axis=1), *flat, repeat(max(chain.widths)))))

    def expectation(self, one: Complexes, other: Complexes) -> Complexes:
        """(networks, a, b): of the product over the nodes of the factors for their states.

        The two sets of factors are (networks, all states + 1, a) and (the same, b).
        """
        found = np.empty((len(one), one.shape[2] * other.shape[2]), dtype=complex)
        passes = -(-found.shape[1] // _MOST_TERMS)
        widest = max(network.widest for network in self.networks)
        space = np.empty((1 + 2 * widest, 2 * -(-found.shape[1] // passes)))
        for i, network in enumerate(self.networks):
            _expectation(*network[:3], one[i], other[i], found[i], space)
        return found.reshape(len(one), one.shape[2], -1)

    def split_by_state(self, factors: Complexes) -> Complexes:
        found = np.empty(factors.shape, dtype=complex)
        for i, network in enumerate(self.networks):
            for terms, own, messages, last in _passes(network, factors[i]):
                later, split = np.zeros_like(messages), np.zeros_like(own)
                later[last:] = 1
                _backward(*network[:3], own, messages, later, split)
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
        yield slice(start, start + step), own, messages, _forward(*network[:3], own, messages)


@kernel
def _expectation(
    steps: Ints,
    ends: Ints,
    weights: Floats,
    one: Complexes,
    other: Complexes,
    found: Complexes,
    space: Floats,
) -> None:
    """`space` has two steps' cells, then a factor. A row has real parts, then imaginary ones."""
    widest, width, factor = len(space) // 2, space.shape[1] // 2, space[len(space) - 1]
    for start in range(0, len(found), width):
        old, new, cells, move = 0, widest, 1, 0
        for i in range(2 * width):
            space[0, i] = i < width
        for step in range(len(steps)):
            first, size, carried = steps[step, _STATE], steps[step, _SIZE], steps[step, _CARRIED]
            for cell in range(new, new + size * carried):
                target = space[cell]
                for i in range(len(target)):
                    target[i] = 0
            for state in range(size):
                for cell in range(old, old + cells):
                    source, target, weight = space[cell], space[new + ends[move]], weights[move]
                    move += 1
                    for i in range(len(target) if weight else 0):
                        target[i] += weight * source[i]
                row = min(first + state, len(one) - 1)  # a padded state has no weight
                if _products(one[row], other[row], start, factor):
                    for cell in range(new + state * carried, new + (state + 1) * carried):
                        _multiply(space[cell], factor)
            old, new, cells = new, old, size * carried
        for i in range(min(width, len(found) - start)):
            total = 0j
            for cell in range(old, old + cells):
                total += complex(space[cell, i], space[cell, width + i])
            found[start + i] = total


@kernel
def _products(one: Complexes, other: Complexes, start: int, factor: Floats) -> bool:
    """Fills in those of each pair, from this one on; but not if all are 1, as at most markers."""
    acts = False
    for value in one:
        acts |= value != 1
    for value in other:
        acts |= value != 1
    width, i, j = len(factor) // 2, start // len(other), start % len(other)
    for k in range(width if acts else 0):
        product = one[np.uint64(i)] * other[np.uint64(j)]
        factor[np.uint64(k)], factor[np.uint64(width + k)] = product.real, product.imag
        j += 1
        if j == len(other):
            i, j = min(i + 1, len(one) - 1), 0
    return acts


@kernel
def _multiply(row: Floats, factor: Floats) -> None:
    width = len(row) // 2
    real, imaginary, turn = row[:width], row[width:], factor[width:]
    for i in range(width):
        a, b = real[i], imaginary[i]
        real[i], imaginary[i] = a * factor[i] - b * turn[i], a * turn[i] + b * factor[i]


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
