"""Tests of conditional independence."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
from scipy.special import chdtrc, ndtr, stdtr

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, require_choice
from traitnet.data.dataset import Variable
from traitnet.learning.options import Local
from traitnet.learning.scores.columns import contrasts
from traitnet.learning.scores.score import Score, Scorer
from traitnet.stats.factors import FactorValues

TestName = Literal["mi", "x2", "zf", "cor"]


class Verdicts(NamedTuple):
    statistics: Floats
    p_values: Floats  # 0 where there are too few rows to test


class Tester:
    """`mi` is the likelihood ratio, for any mix of types. `x2` is Pearson's, for discrete data.
    `zf` (Fisher's z) and `cor` (Student's t) test the partial correlation of continuous data."""

    def __init__(
        self,
        variables: Sequence[Variable],
        matrix: Floats,
        test: TestName,
        local: Local,
        copies: int = 1,
        shares: Floats | float = 1.0,
        factors: FactorValues | None = None,
    ) -> None:
        """`shares` of the individuals have both nodes of each pair; the rest were imputed."""
        require_choice("test", test, get_args(TestName))
        kinds = {variable.tabled for variable in variables}
        if test != "mi" and kinds != {test == "x2"}:
            kind = "discrete" if test == "x2" else "continuous"
            if test == "x2" and any(variable.has_liability for variable in variables):
                kind += ", with no outcome or ordered trait"
            raise InputError(f"The test {test} needs data that are all {kind}. Use the test mi.")
        self.shares = np.broadcast_to(shares, (len(variables),) * 2)
        self.test, self.local, self.matrix = test, local, matrix
        self.scorer = Scorer(variables, matrix, Score("bic", 0, local=local), copies, None, factors)
        self.sizes, self.variables = self.scorer.sizes, variables
        self.columns = np.array(
            [contrasts(v, local).shape[1] if v.states else 1 for v in variables]
        )

    def __call__(self, node: int, others: Sequence[int], given: Sequence[int]) -> Verdicts:
        """Test the node against each of the others. If it has a table, all must be discrete."""
        found = self._as_child(node, others, given)
        if self.test == "mi" and self.variables[node].has_liability and self.sizes[node] > 2:
            # An effect of its states need not rise with their order, and shows only the other way.
            for place, other in enumerate(others):
                if not self.variables[other].tabled:
                    statistics, p_values = self._as_child(other, [node], given)
                    if p_values[0] < found.p_values[place]:
                        found.statistics[place], found.p_values[place] = statistics[0], p_values[0]
        return found

    def _as_child(self, node: int, others: Sequence[int], given: Sequence[int]) -> Verdicts:
        if self.test in ("zf", "cor"):
            return self._correlation(node, others, given)
        if self.test == "x2":
            statistics = np.array([self._pearson(node, other, given) for other in others])
        else:
            gains = np.full(len(self.sizes), -np.inf)
            gains[others] = 0
            self.scorer.row(node, given, gains)
            statistics = np.where(gains[others] > -1e6, 2 * np.maximum(gains[others], 0), np.inf)
        statistics = statistics * self.shares[node, others]
        return Verdicts(statistics, chdtrc(self.freedom(node, others, given), statistics))

    def freedom(self, node: int, others: Sequence[int], given: Sequence[int]) -> Floats:
        sizes = self.sizes[others].astype(float)
        if self.variables[node].has_liability or not (self.sizes[node] or self.local == "full"):
            return self.columns[others].astype(float)
        groups = math.prod(int(self.sizes[other]) or 1 for other in given)
        slopes = (self.sizes[list(given)] == 0).sum()
        each = self.sizes[node] - 1 if self.sizes[node] else 2 + slopes
        return float(groups) * np.where(sizes, each * (sizes - 1), 1)

    def _correlation(self, node: int, others: Sequence[int], given: Sequence[int]) -> Verdicts:
        gram, both, given = self.scorer.sample.gram, [node, *others], list(given)
        links = gram[np.ix_(given, both)]
        explained = links.T @ np.linalg.solve(gram[np.ix_(given, given)], links)
        left = gram[np.ix_(both, both)] - explained
        rho = np.clip(left[0, 1:] / np.sqrt(left[0, 0] * left.diagonal()[1:]), 1e-15 - 1, 1 - 1e-15)
        freedom = np.maximum(self.scorer.rows * self.shares[node, others] - len(given) - 2, 1)
        if self.test == "zf":
            z = np.arctanh(rho) * np.sqrt(freedom - 1)
            return Verdicts(z, 2 * ndtr(-np.abs(z)))
        return Verdicts(rho, 2 * stdtr(freedom, -np.abs(rho) * np.sqrt(freedom / (1 - rho**2))))

    def _pearson(self, node: int, other: int, given: Sequence[int]) -> float:
        codes, sizes = self.scorer.sample.codes, self.sizes
        stratum = np.zeros(codes.shape[1], dtype=np.int64)
        for parent in given:
            stratum = np.unique(stratum * sizes[parent] + codes[parent], return_inverse=True)[1]
        shape = (int(stratum.max()) + 1, sizes[node], sizes[other])
        cells = np.ravel_multi_index((stratum, codes[node], codes[other]), shape)
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape) / self.scorer.copies
        expected = counts.sum(2, keepdims=True) * counts.sum(1, keepdims=True)
        expected /= counts.sum((1, 2), keepdims=True)
        return float(((counts - expected) ** 2 / np.where(expected, expected, 1)).sum())
