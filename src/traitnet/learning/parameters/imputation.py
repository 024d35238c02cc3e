"""Filling gaps with draws from a network, by Gibbs sampling."""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import inlined_kernel, kernel
from traitnet.network.graph import children_of
from traitnet.network.network import Network
from traitnet.network.nodes import OrderedNode


class _Flat(NamedTuple):
    """Node i owns the entries from `first_x[i]` to `first_x[i + 1]` of each list x."""

    sizes: Ints
    first_parent: Ints
    parents: Ints  # those that select a row of numbers, then those that shift, then continuous
    switches: Ints  # how many select
    first_child: Ints
    children: Ints
    first_number: Ints
    first_bound: Ints  # only a node with a liability has any
    numbers: Floats  # log probabilities; or shifts, then rows of (intercept, variance, slopes)
    bounds: Floats


class Imputer:
    """Several copies of the data, each with its own draw in every gap."""

    def __init__(
        self, matrix: Floats, copies: int, random: np.random.Generator, pool: Floats | None = None
    ) -> None:
        """Gaps start as draws from their variable's values in `pool`, by default the same data."""
        self.copies, self.random = copies, random
        self._values = np.ascontiguousarray(np.tile(matrix.T, (copies, 1)))
        self._gaps = np.argwhere(np.isnan(self._values))
        for column, observed in zip(self._values.T, matrix if pool is None else pool, strict=True):
            gaps = np.isnan(column)
            column[gaps] = random.choice(observed[~np.isnan(observed)], gaps.sum())

    @property
    def matrix(self) -> Floats:
        """(variables, the rows of each copy in turn)."""
        return self._values.T.copy()

    def repeat(self, times: int) -> None:
        """Make so many of each copy, which the next update sets apart."""
        starts = len(self._values) * np.arange(times)
        self._gaps = np.vstack([self._gaps + np.array([start, 0]) for start in starts])
        self._values, self.copies = np.tile(self._values, (times, 1)), self.copies * times

    def update(self, network: Network, sweeps: int) -> None:
        flat, count = _flatten(network), len(self._gaps)
        odds = np.empty(max(network.sizes) + 1)
        for _ in range(sweeps):
            draws = self.random.random(count), self.random.standard_normal(count)
            _sweep(flat, self._values, self._gaps, *draws, odds)


def _flatten(network: Network) -> _Flat:
    numbers = [node.density_terms() for node in network.nodes]
    bounds = [x.bounds if isinstance(x, OrderedNode) else np.empty(0) for x in network.nodes]
    children = children_of(network.parents)
    lists = (
        network.sizes,
        list(accumulate(map(len, network.parents), initial=0)),
        [parent for nodes in network.parents for parent in nodes],
        network.graph.switches,
        list(accumulate(map(len, children), initial=0)),
        [child for nodes in children for child in nodes],
        list(accumulate(map(len, numbers), initial=0)),
        list(accumulate(map(len, bounds), initial=0)),
    )
    a, b, c, d, e, f, g, h = (np.array(values, dtype=np.int64) for values in lists)
    flat = np.concatenate(numbers)
    # A sweep must be able to leave an impossible state.
    flat = np.where(flat == -np.inf, math.log(1e-300), flat)
    return _Flat(a, b, c, d, e, f, g, h, flat, np.concatenate(bounds))


@inlined_kernel
def _local(
    flat: _Flat, node: int, values: Floats, other: int
) -> tuple[float, float, float, int, int]:
    """A discrete node's log probability; or a trait's residual, variance and slope on `other`.

    Where the state of `other` only picks one of the numbers, a log probability or a shift, the
    last two are that number's place and the stride to the next state's. Otherwise the stride is 0.
    """
    parents = flat.parents[flat.first_parent[node] : flat.first_parent[node + 1]]
    at, row, mean, inputs, place, stride = flat.first_number[node], 0, 0.0, 0, -1, 0
    for i, parent in enumerate(parents):
        if i < flat.switches[node]:
            row = row * flat.sizes[parent] + int(values[parent])
            stride = 1 if parent == other else stride * flat.sizes[parent]
        elif flat.sizes[parent]:
            mean += flat.numbers[at + int(values[parent])]
            place = at + int(values[parent]) if parent == other else place
            at += flat.sizes[parent]
        else:
            inputs += 1
    bound, size = flat.first_bound[node], flat.sizes[node]
    if size and bound == flat.first_bound[node + 1]:
        place = at + row * size + int(values[node])
        return flat.numbers[place], 0.0, 0.0, place, 1 if node == other else stride * size
    fit, slope = flat.numbers[at + row * (inputs + 2) :], -1.0
    for i, parent in enumerate(parents[len(parents) - inputs :]):
        mean += fit[2 + i] * values[parent]
        slope = fit[2 + i] if parent == other else slope
    if not size:
        return values[node] - fit[0] - mean, fit[1], slope, place, int(place >= 0)
    low = (flat.bounds[bound + int(values[node])] - fit[0] - mean) / math.sqrt(2 * fit[1])
    high = (flat.bounds[bound + int(values[node]) + 1] - fit[0] - mean) / math.sqrt(2 * fit[1])
    chance = math.erfc(max(low, -high)) - math.erfc(max(high, -low))
    return math.log(max(chance / 2, 1e-300)), 0.0, 0.0, 0, 0


@kernel
def _sweep(
    flat: _Flat, table: Floats, gaps: Ints, uniform: Floats, normal: Floats, odds: Floats
) -> None:
    for gap in range(len(gaps)):
        values, node = table[gaps[gap, 0]], gaps[gap, 1]
        children = flat.children[flat.first_child[node] : flat.first_child[node + 1]]
        size, precision, pull, top = flat.sizes[node], 0.0, 0.0, -np.inf
        before, fit = values[node], 0.0
        for state in range(size):
            odds[state] = 0.0
        for i in range(len(children) + 1):
            member = children[i] if i < len(children) else node
            term, variance, slope, place, stride = _local(flat, member, values, node)
            if not size and flat.sizes[member]:
                fit += term
            elif not size:
                precision += slope * slope / variance
                pull += slope * term / variance
            for state in range(size if stride else 0):
                number = flat.numbers[place + (state - int(before)) * stride]
                residual = term + flat.numbers[place] - number
                odds[state] += number if flat.sizes[member] else -residual * residual / variance / 2
            for state in range(0 if stride else size):
                values[node] = state
                term, variance = _local(flat, member, values, node)[:2]
                values[node] = before
                if not flat.sizes[member]:
                    term = -(term * term / variance + math.log(variance)) / 2
                odds[state] += term
        if not size:
            # Ordered children have no say in the draw, so they accept it or not (Metropolis).
            ratio = -fit
            values[node] += pull / precision + normal[gap] / math.sqrt(precision)
            for child in children:
                if flat.sizes[child]:
                    ratio += _local(flat, child, values, node)[0]
            if ratio < 0 and uniform[gap] > math.exp(ratio):
                values[node] = before
            continue
        total = 0.0
        for state in range(size):
            top = max(top, odds[state])
        for state in range(size):
            total += math.exp(odds[state] - top)
            odds[state] = total
        for state in range(size - 1, -1, -1):
            if uniform[gap] * total < odds[state]:
                values[node] = state
