"""Exact moments of traits that genotypes only shift, however many genotypes lie above them.

Such a trait's mean is linear in the genotypes' indicators, and its variance does not depend on
them. So the indicators' means and covariances are enough, and no table over all of them is needed.
"""

import operator
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.inference.exact.forms import Forms, Indicators, PriorForms, linear_forms
from traitnet.inference.exact.tree import Calibrated, Tree
from traitnet.inference.gaussian import Inputs
from traitnet.inference.query import MANY_TRAITS, Query, States
from traitnet.network.graph import nodes_in, union


class Additive:
    """`support` is the set of nodes that the targets depend on, and any more to get indicators."""

    def __init__(self, query: Query, tree: Tree, targets: int, support: int = 0) -> None:
        self.query, self.tree, self.targets = query, tree, nodes_in(targets)
        self.support = support | union(query.supports, targets)
        self.indicators = Indicators(tree, self.support)

    @property
    def form_cells(self) -> int:
        return 3 * self.indicators.count * self.support.bit_count()

    @property
    def cells(self) -> int:
        in_tree = sum(map(operator.mul, self.tree.cells, self.indicators.below))
        return 2 * in_tree + self.indicators.count**2 + self.form_cells

    def forms(
        self, fixed: States, inputs: Inputs, kept_forms: Callable[[], PriorForms], rows: int
    ) -> Iterator[tuple[Bools, Forms]]:
        """Some of the targets, and their forms after the findings."""
        query, runs = self.query, self.indicators.runs
        targets, kept = np.array(self.targets), np.zeros(len(self.targets), dtype=bool)
        if query.untouched.bit_count() >= MANY_TRAITS:
            prior = kept_forms()
            kept = np.isin(targets, nodes_in(query.untouched & prior.traits))
        if kept.any():
            yield kept, prior.given(targets[kept].tolist(), runs, fixed)
        if traits := targets[~kept].tolist():
            yield ~kept, linear_forms(query, traits, runs, fixed, inputs, rows)[0]

    def moments(self, calibrated: Calibrated, forms: Iterable[tuple[Bools, Forms]]) -> Floats:
        """Means and variances, (2, targets, rows)."""
        expected, covariance = self._indicator_moments(calibrated)
        means, variances = moments = np.empty((2, len(self.targets), calibrated.rows))
        for some, (bases, effects, noise) in forms:
            means[some] = bases + np.einsum("rti,ir->tr", effects, expected)
            between = np.einsum("rti,rti->tr", effects @ covariance, effects)
            variances[some] = noise + np.maximum(between, 0)
        return moments

    def _indicator_moments(self, calibrated: Calibrated) -> tuple[Floats, Floats]:
        """By the law of total covariance, each step adds what learning its variable reveals."""
        tree, indicators, rows = self.tree, self.indicators, calibrated.rows
        expected = np.empty((indicators.count, rows))
        covariance = np.zeros((rows, indicators.count, indicators.count))
        messages: dict[int, Floats] = {}  # E[the subtree's indicators | separator]
        for step, below in enumerate(indicators.below):
            if not below:
                continue
            known = np.zeros((below, *tree.shapes[step], rows))
            for indicator in range(indicators.own[step]):
                known[indicator, indicator + 1] = 1
            for child in tree.children[step]:
                if indicators.below[child]:
                    shape = calibrated.spread(tree.separators[child], tree.cliques[step])
                    start = indicators.first[child] - indicators.first[step]
                    known[start : start + indicators.below[child]] = messages.pop(child).reshape(
                        -1, *shape
                    )
            conditional = calibrated.conditional(step)
            messages[step] = np.einsum("is...,s...->i...", known, conditional)
            known -= messages[step][:, None]
            known *= np.sqrt(conditional * calibrated.separator(step))
            news = np.ascontiguousarray(known.reshape(below, -1, rows).transpose(2, 0, 1))
            run = slice(indicators.first[step], indicators.first[step] + below)
            covariance[:, run, run] += news @ news.transpose(0, 2, 1)
            if not tree.separators[step]:
                expected[run] = messages[step]
        return expected, covariance
