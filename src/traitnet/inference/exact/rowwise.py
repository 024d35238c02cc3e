"""Many individuals, each with a few gaps of its own: exact, with no plan for any pattern."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.clusters import Space, sum_rows
from traitnet.inference.exact.quadrature import integral, usual_points
from traitnet.inference.flat import Flat
from traitnet.inference.moments import mixture
from traitnet.network.graph import Graph
from traitnet.network.nodes import GaussianNode, Nodes

_CELLS_PER_STATE = 16  # of a table, in time; and of memory, with the copies that mixing makes
_FREE_STATES = 4  # per node: so many take about as long as a row without gaps
_PARTS_AT_ONCE = 2**16
_POINT_CELLS = 8  # per node, for one point of an integral over the factors
_INTEGRAL_CELLS = 2**18  # for setting that up
_FAR_APART = 6  # SDs between two peaks; from about 10, a rule on one sees nothing of the other
_MANY_CHILDREN = 16


class Rows(NamedTuple):
    """Rows whose target has equally many components. Those of a discrete one are at its states."""

    target: int  # -1 for none
    numbers: Ints
    log_evidence: Floats
    weights: Floats  # (rows, components)
    means: Floats
    variances: Floats

    def write(self, beliefs: Beliefs, graph: Graph) -> None:
        target, rows, log_evidence, weights, means, variances = self
        beliefs.log_evidence[rows] = log_evidence
        if target < 0:
            return
        slot, size = graph.first_slots[target], graph.sizes[target]
        for state in range(size):
            beliefs.moments[MEAN, slot + state, rows] = np.vecdot(weights, means == state)
        if not size:
            beliefs.moments[MEAN : VARIANCE + 1, slot, rows] = mixture(weights, means, variances)


class Rowwise:
    """It keeps no scratch space, so threads may share it."""

    def __init__(self, graph: Graph, nodes: Nodes, measured: int) -> None:
        self.graph, self._nodes, self._flat = graph, nodes, Flat.of(graph, nodes)
        children = np.diff(self._flat.first_child)  # a confounder has two
        self.factors = [node for node in range(measured, len(nodes)) if children[node] > 2]

    @classmethod
    def of(cls, graph: Graph, nodes: Nodes, measured: int) -> "Rowwise | None":
        """None if a trait has no noise. Hidden causes follow the `measured` nodes."""
        noises = [node.variances for node in nodes if isinstance(node, GaussianNode)]
        has_noise = np.concatenate([[1], *noises]).min() > 1e-100
        return cls(graph, nodes, measured) if has_noise else None

    def rows(self, evidence: Evidence, target: int, cells: Floats, memory: float) -> Iterator[Rows]:
        """About one node without a finding, or none if it is -1.

        A row is left out if it is impossible, or would take longer than its `cells` of tables.
        """
        count = len(self.graph.sizes)
        table = np.full((evidence.rows, count), np.nan)
        table[:, evidence.nodes] = evidence.values.T
        # Hidden factors tie a row's gaps into one cluster, which falls apart once they are given.
        usual, point = usual_points(len(self.factors)), _POINT_CELLS * count
        points = np.minimum(cells - _INTEGRAL_CELLS, memory / 8) / point
        left = (points >= usual) & bool(self.factors)
        cells = np.where(left, _INTEGRAL_CELLS + usual * point, cells)
        for rows in self._summed(table, target, cells, memory):
            left[rows.numbers] = False
            yield rows
        for row in np.flatnonzero(left):
            if found := self._integrated(table[row], target, memory, points[row]):
                log, parts = found
                yield Rows(target, np.array([row]), np.array([log]), *parts[:, None])

    @cached_property
    def _hubs(self) -> Ints:
        """Discrete nodes whose states may each give the factors a peak, or tie gaps together."""
        squares, places = np.zeros(len(self._nodes)), {x.name: i for i, x in enumerate(self._nodes)}
        for node in self._nodes:
            if isinstance(node, GaussianNode):
                means = dict.fromkeys(node.switches, node.intercepts) | dict(node.shifts)
                for parent, by_state in means.items():
                    squares[places[parent]] += np.ptp(by_state) ** 2 / node.variances.min()
        busy = (np.diff(self._flat.first_child) > _MANY_CHILDREN) & (self._flat.sizes > 0)
        return np.flatnonzero(busy | (squares > _FAR_APART**2))

    def _integrated(
        self, values: Floats, target: int, memory: float, points: float
    ) -> tuple[float, Floats] | None:
        """A row's log evidence and its target's weights, means and variances, (3, components).

        Each state of the unknown hubs has an integral of its own.
        """
        hubs, values = self._hubs[np.isnan(values[self._hubs])].tolist(), values.copy()
        sizes, logs, parts = [self.graph.sizes[hub] for hub in hubs], [], []
        if math.prod(sizes) * usual_points(len(self.factors)) > points:
            return None
        density = partial(self._given_factors, values, -1 if target in hubs else target, memory)
        for states in product(*map(range, sizes)):
            values[hubs] = states
            if not (found := integral(density, len(self.factors), points / math.prod(sizes))):
                return None
            log, shares, given = found
            part = shares[:, None] * given.weights, given.means, given.variances
            logs.append(log)
            parts.append(np.reshape((1, values[target], 0) if target in hubs else part, (3, -1)))
        total = float(np.logaddexp.reduce(logs))
        for log, own in zip(logs, parts, strict=True):
            own[0] *= math.exp(log - total)
        return total, np.hstack(parts)

    def _given_factors(
        self, values: Floats, target: int, memory: float, factors: Floats
    ) -> tuple[Floats, Rows] | None:
        table = np.tile(values, (len(factors), 1))
        table[:, self.factors] = factors
        found = list(self._summed(table, target, np.zeros(len(table)), memory))
        if sum(len(rows.numbers) for rows in found) < len(table):
            return None
        rows = Rows(target, *map(np.concatenate, zip(*(x[1:] for x in found), strict=True)))
        return rows.log_evidence, rows

    def _summed(self, table: Floats, target: int, cells: Floats, memory: float) -> Iterator[Rows]:
        count, order = len(self.graph.sizes), np.array(self.graph.order, dtype=np.int64)
        states = np.maximum(cells / _CELLS_PER_STATE, _FREE_STATES * count)
        states = np.minimum(states, memory / 8 / _CELLS_PER_STATE).astype(np.int64)
        columns = np.maximum(self._flat.sizes, 1) @ np.isnan(table).any(axis=0) + 2
        space = _space(count, int(min(columns, (memory / 16) ** 0.5)))
        parts, start = np.empty((states.max() + _PARTS_AT_ONCE, 3)), 0
        logs, counts = np.empty(len(table)), np.empty(len(table), dtype=np.int64)
        while start < len(table):
            job = table[start:], target, states[start:], logs[start:], counts[start:], parts
            done = start + np.arange(sum_rows(self._flat, order, space, *job))
            firsts, start = counts[done].cumsum() - counts[done], start + len(done)
            possible = np.isfinite(logs[done])
            for size in set(counts[done][possible].tolist()):
                alike = possible & (counts[done] == size)
                runs = sliding_window_view(parts, size, axis=0)[firsts[alike]]
                weights, means, variances = runs.swapaxes(0, 1)
                weights = np.exp(weights - weights.max(axis=1, keepdims=True, initial=-np.inf))
                weights /= weights.sum(axis=1, keepdims=True)
                yield Rows(target, done[alike], logs[done[alike]], weights, means, variances)


def pattern_shares(evidence: Evidence) -> Floats:
    """(rows,): one over the number of rows that have the same gaps."""
    packed = np.ascontiguousarray(np.packbits(np.isnan(evidence.values), axis=0).T)
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    _, pattern, counts = np.unique(patterns, return_inverse=True, return_counts=True)
    return 1 / counts[pattern]


def _space(nodes: int, columns: int) -> Space:
    by_node = np.empty((8, nodes), dtype=np.int64)
    by_column, triangle = np.empty((3, columns)), np.empty((columns, columns))
    return Space._make((np.empty(nodes), *by_node, np.empty(nodes + 1), *by_column, triangle))
