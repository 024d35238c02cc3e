"""Rows that differ only in a few observed values, as those of a sweep or a grid do.

Given the discrete states, every mean is linear in those values and no variance depends on them.
So traits' tables are made for a few probes, and mixing them for all rows is a matrix product.
"""

from typing import Any

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.evidence import Evidence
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

    def probes(self, axes: int) -> dict[int, Any]:
        """The values that vary, along a new axis before so many others and that of the rows."""
        return {
            node: values.reshape(-1, *[1] * (axes + 1)) for node, values in self._probes.items()
        }

    def mixed(self, weights: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """(traits, rows) each, from (cells, rows), (traits, probes, cells) and (traits, cells).

        `means` is overwritten.
        """
        design, (traits, count, cells) = self._design, means.shape
        means[:, 1:] -= means[:, :1]
        centres = means @ weights[:, weights.shape[1] // 2]  # so that offsets cost no precision
        means -= centres[:, :, None]
        gaps = (means.reshape(-1, cells) @ weights).reshape(traits, count, -1)
        gaps = (gaps * design).sum(axis=1)
        squares = sizes = variances @ weights
        for one in range(count):
            for other in range(one + 1):
                term = (means[:, one] * means[:, other]) @ weights * (design[one] * design[other])
                squares = squares + (term if one == other else 2 * term)
                sizes = sizes + np.abs(term)
        variance = squares - gaps * gaps
        for trait in np.flatnonzero((variance < _LEAST_SHARE * sizes).any(axis=1)):
            variance[trait] = mixture(weights.T, design.T @ means[trait], variances[trait])[1]
        return centres @ design + gaps, variance
