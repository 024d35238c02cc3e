"""Findings and interventions by node number, for a batch of rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.network.graph import as_set


@dataclass(frozen=True, eq=False)
class Evidence:
    nodes: tuple[int, ...] = ()
    # (nodes, rows): values and state numbers, NaN where a row has no finding.
    values: Floats = field(default_factory=lambda: np.empty((0, 1)))
    cut: int = 0  # the set of nodes that are set, not observed
    errors: Mapping[int, float] = field(default_factory=dict)  # measurement SDs of some of `nodes`
    likelihoods: Mapping[int, Floats] = field(default_factory=dict)  # per state, for other nodes
    contrast: bool = False  # there are two rows, and the second is compared with the first

    @property
    def rows(self) -> int:
        return int(self.values.shape[1])

    def rows_at(self, rows: Ints) -> Self:
        return replace(self, values=self.values[:, rows])

    def take(self, rows: slice | Ints) -> Self:
        """The evidence of some rows, without the nodes that none of them has."""
        values = self.values[:, rows]
        present = np.count_nonzero(~np.isnan(values), axis=1) > 0
        return replace(self, nodes=tuple(compress(self.nodes, present)), values=values[present])

    @cached_property
    def everything(self) -> int:
        return as_set(self.nodes) | as_set(self.likelihoods)

    @cached_property
    def certain(self) -> int:
        """The set of nodes that have an exact value in every row."""
        whole = np.logical_and.reduce(~np.isnan(self.values), axis=1)
        return as_set(compress(self.nodes, whole.tolist())) & ~as_set(self.errors)

    @cached_property
    def by_node(self) -> dict[int, Any]:
        """Each node's values: one number if the rows agree, so that nothing is done per row."""
        agree = (self.values == self.values[:, :1]).all(axis=1).tolist()
        first = self.values[:, 0].tolist()
        return {node: first[i] if agree[i] else self.values[i] for i, node in enumerate(self.nodes)}

    def likelihood(self, node: int, size: int) -> Floats:
        """(states, rows or 1), for a discrete node that is not certain."""
        if node in self.likelihoods:
            return self.likelihoods[node][:, None]
        states = self.by_node[node]
        return np.asarray((np.arange(size)[:, None] == states) | np.isnan(states), dtype=float)
