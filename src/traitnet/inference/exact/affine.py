"""Rows that differ only in a few observed values, as those of a sweep or a grid do.

Given the discrete states, every mean is linear in those values and no variance depends on them.
So traits' tables are made for a few probes, and mixing them for all rows is a matrix product.
"""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import Inputs, Regression
from traitnet.inference.moments import mixture
from traitnet.inference.query import Query

_LEAST_SHARE = 1e-5  # of the terms that it is the difference of, for a variance to be precise


class Affine:
    """The first probe is the middle of the values. Each other takes one value to its highest."""

    def __init__(self, varying: dict[int, Floats]) -> None:
        values = np.array(list(varying.values()))
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        middle, self.count = (low + high) / 2, len(values) + 1
        probes = np.where(np.eye(len(values), self.count, 1, dtype=bool), high, middle)
        self._probes = dict(zip(varying, probes, strict=True))
        places = (values - middle) / np.where(high > middle, high - middle, 1)
        self._design = np.vstack([np.ones(values.shape[1]), places])  # (probes, rows)
        self._pairs = list(combinations_with_replacement(range(self.count), 2))
        squares = [self._design[i] * self._design[j] * (1 + (i != j)) for i, j in self._pairs]
        self._multipliers = np.vstack([self._design, *squares])
        self.terms = len(self._multipliers) + 1

    @classmethod
    def of(cls, query: Query, evidence: Evidence) -> "Affine | None":
        """None if some belief is not linear in what varies, or if the rows are too few to gain."""
        varying = {n: v for n, v in evidence.by_node.items() if isinstance(v, np.ndarray)}
        if not varying or evidence.rows < 2 * (len(varying) + 1) ** 2:
            return None
        ordered = query.bounded | query.hidden & query.graph.ordered
        if ordered or any(query.graph.sizes[node] for node in varying):
            return None
        return None if np.isnan(evidence.values).any() else cls(varying)

    def at_probes(self, inputs: Inputs, axes: int) -> Inputs:
        """With the probes along a new axis, before so many others and that of the rows."""
        laid = {node: own.reshape(-1, *[1] * (axes + 1)) for node, own in self._probes.items()}
        return inputs._replace(values={**inputs.values, **laid})

    def at_rows(self, residual: Regression, axes: int) -> Regression:
        """From a regression that has its intercepts at the probes."""
        probed = residual.intercept
        if np.ndim(probed) < axes + 2:
            return residual
        changes = np.tensordot(probed[1:, ..., 0] - probed[0, ..., 0], self._design[1:], (0, 0))
        return replace(residual, intercept=probed[0] + changes)

    def mixed(self, weights: Floats, terms: Floats) -> tuple[Floats, Floats]:
        """Means and variances, (traits, rows), under (cells, rows) of weights.

        `terms` is (`self.terms`, traits, cells). It comes with each probe's means first and the
        variances last, and is overwritten.
        """
        design, means = self._design, terms[: self.count]
        means[1:] -= means[0]
        for term, (one, other) in zip(terms[self.count :], self._pairs, strict=False):
            np.multiply(means[one], means[other], out=term)
        terms[self.count] += terms[-1]  # both count in full in every row
        sums = terms[:-1].reshape(-1, len(weights)) @ weights
        sums = sums.reshape(-1, terms.shape[1], design.shape[1])
        sums *= self._multipliers[:, None]
        mean, squares = sums[: self.count].sum(axis=0), sums[self.count :]
        variances = squares.sum(axis=0) - mean * mean
        imprecise = variances < _LEAST_SHARE * np.abs(squares).sum(axis=0)
        for trait in np.flatnonzero(imprecise.any(axis=1)):
            variances[trait] = mixture(weights.T, design.T @ means[:, trait], terms[-1, trait])[1]
        return mean, variances
