"""Filling gaps with draws from a network, by Gibbs sampling."""

import math

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import inlined_kernel, kernel
from traitnet.inference.flat import Flat, given_parents, has_liability, interval
from traitnet.network.network import Network

_LEAST_CHANCE = 1e-300  # a sweep must be able to leave an impossible state


class Imputer:
    """Several copies of the data, each with its own draw in every gap."""

    def __init__(
        self, matrix: Floats, copies: int, random: np.random.Generator, pool: Floats | None = None
    ) -> None:
        """Gaps start as draws from their variable's values in `pool`, by default the same data."""
        self.copies, self.random = 1, random
        table, gaps = matrix.T.copy(), np.isnan(matrix)
        self._values, self._gaps = table, np.argwhere(gaps.T)
        self.repeat(copies)
        for node, observed in enumerate(matrix if pool is None else pool):
            if len(rows := np.flatnonzero(gaps[node])):
                draws = random.choice(observed[~np.isnan(observed)], (copies, len(rows)))
                self._values.reshape(copies, *table.shape)[:, rows, node] = draws

    @property
    def matrix(self) -> Floats:
        """(variables, the rows of each copy in turn)."""
        return self._values.T.copy()

    def repeat(self, times: int) -> None:
        """Make so many of each copy, which the next update sets apart."""
        starts = np.outer(np.arange(times), [len(self._values), 0])
        self._gaps = np.ascontiguousarray((self._gaps + starts[:, None]).reshape(-1, 2))
        self._values, self.copies = np.tile(self._values, (times, 1)), self.copies * times

    def update(self, network: Network, sweeps: int) -> None:
        flat, count = Flat.of(network.graph, network.nodes), len(self._gaps)
        odds = np.empty(max(network.sizes) + 1)
        for _ in range(sweeps):
            draws = self.random.random(count), self.random.standard_normal(count)
            _sweep(flat, self._values, self._gaps, *draws, odds)


@inlined_kernel
def _log_term(flat: Flat, node: int, value: float, row: int, mean: float) -> float:
    """A node's log density given its row of numbers and its mean, but for a trait's variance."""
    if not flat.sizes[node]:
        return float(-((value - mean) ** 2) / flat.numbers[row + 1] / 2)
    if not has_liability(flat, node):
        return max(flat.numbers[row + int(value)], math.log(_LEAST_CHANCE))
    chance = interval(flat, node, int(value), mean, flat.numbers[row + 1])[2]
    return math.log(max(chance, _LEAST_CHANCE))


@inlined_kernel
def _draw_trait(flat: Flat, node: int, values: Floats, uniform: float, normal: float) -> None:
    first, last = flat.first_child[node], flat.first_child[node + 1]
    row, mean = given_parents(flat, node, values)
    precision = 1 / flat.numbers[row + 1]
    pull = (mean - values[node]) * precision
    for i in range(first, last):
        child = flat.children[i]
        if flat.sizes[child]:
            continue
        row, mean = given_parents(flat, child, values)
        slope = flat.numbers[row + flat.places[flat.links[i]]]
        weight = slope / flat.numbers[row + 1]
        precision += weight * slope
        pull += weight * (values[child] - mean)
    step, ratio = pull / precision + normal / math.sqrt(precision), 0.0
    # Ordered children have no say in the draw, so they accept it or not (Metropolis).
    for i in range(first, last):
        child = flat.children[i]
        if flat.sizes[child]:
            row, mean = given_parents(flat, child, values)
            moved = mean + step * flat.numbers[row + flat.places[flat.links[i]]]
            ratio += _log_term(flat, child, values[child], row, moved)
            ratio -= _log_term(flat, child, values[child], row, mean)
    if ratio >= 0 or uniform <= math.exp(ratio):
        values[node] += step


@inlined_kernel
def _draw_state(flat: Flat, node: int, values: Floats, uniform: float, odds: Floats) -> None:
    size, (row, mean) = flat.sizes[node], given_parents(flat, node, values)
    for state in range(size):
        odds[state] = _log_term(flat, node, state, row, mean)
    for i in range(flat.first_child[node], flat.first_child[node + 1]):
        child, place, values[node] = flat.children[i], flat.places[flat.links[i]], 0
        row, mean = given_parents(flat, child, values)
        is_table = flat.sizes[child] > 0 and not has_liability(flat, child)
        for state in range(size):
            if flat.links[i] >= flat.first_shift[child]:
                mean += flat.numbers[place + state] - flat.numbers[place + max(state - 1, 0)]
            elif is_table:
                row += place if state else 0
            else:
                values[node] = state
                row, mean = given_parents(flat, child, values)
                odds[state] -= 0.0 if flat.sizes[child] else math.log(flat.numbers[row + 1]) / 2
            odds[state] += _log_term(flat, child, values[child], row, mean)
    top, total, drawn = -np.inf, 0.0, 0
    for state in range(size):
        top = max(top, odds[state])
    for state in range(size):
        total += math.exp(odds[state] - top)
        odds[state] = total
    while drawn < size - 1 and odds[drawn] <= uniform * total:
        drawn += 1
    values[node] = drawn


@kernel
def _sweep(
    flat: Flat, table: Floats, gaps: Ints, uniform: Floats, normal: Floats, odds: Floats
) -> None:
    for gap in range(len(gaps)):
        values, node = table[gaps[gap, 0]], gaps[gap, 1]
        if flat.sizes[node]:
            _draw_state(flat, node, values, uniform[gap], odds)
        else:
            _draw_trait(flat, node, values, uniform[gap], normal[gap])
