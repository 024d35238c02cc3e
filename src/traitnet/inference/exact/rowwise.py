"""Many individuals, each with a few gaps of its own: exact, with no plan for any pattern."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.clusters import Space, sum_rows
from traitnet.inference.flat import Flat
from traitnet.inference.moments import mixture
from traitnet.network.graph import Graph
from traitnet.network.nodes import GaussianNode, Nodes

_CELLS_PER_STATE = 16  # of a table, in time; and of memory, with the copies that mixing makes
_FREE_STATES = 4  # per node: so many take about as long as a row without gaps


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

    def __init__(self, graph: Graph, nodes: Nodes) -> None:
        self.graph, self._flat = graph, Flat.of(graph, nodes)

    @classmethod
    def of(cls, graph: Graph, nodes: Nodes) -> "Rowwise | None":
        """None if a trait has no noise."""
        noises = [node.variances for node in nodes if isinstance(node, GaussianNode)]
        return cls(graph, nodes) if np.concatenate([[1], *noises]).min() > 1e-100 else None

    def rows(self, evidence: Evidence, target: int, cells: Floats, memory: float) -> Iterator[Rows]:
        """About one node without a finding, or none if it is -1.

        A row is left out if it is impossible, or would take longer than its `cells` of tables.
        """
        count, order = len(self.graph.sizes), np.array(self.graph.order, dtype=np.int64)
        table = np.full((evidence.rows, count), np.nan)
        table[:, evidence.nodes] = evidence.values.T
        states = np.maximum(cells / _CELLS_PER_STATE, _FREE_STATES * count)
        states = np.minimum(states, memory / 8 / _CELLS_PER_STATE).astype(np.int64)
        columns = (np.isnan(table) @ np.maximum(self._flat.sizes, 1)).max() + 2
        space = _space(count, int(min(columns, (memory / 16) ** 0.5)))
        parts, start = np.empty((2 * states.max(), 3)), 0
        logs, counts = np.empty(len(table)), np.empty(len(table), dtype=np.int64)
        while start < len(table):
            job = table[start:], target, states[start:], logs[start:], counts[start:], parts
            done = start + np.arange(sum_rows(self._flat, order, space, *job))
            firsts, start = counts[done].cumsum() - counts[done], start + len(done)
            possible = np.isfinite(logs[done])
            for size in set(counts[done][possible].tolist()):
                alike = possible & (counts[done] == size)
                weights, means, variances = parts.T[:, firsts[alike, None] + np.arange(size)]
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
