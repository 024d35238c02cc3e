"""Exact moments of traits that genotypes only shift, however many genotypes lie above them.

Such a trait's mean is linear in the genotypes' indicators, and its variance does not depend on
them. So the indicators' means and covariances are enough, and no table over all of them is needed.
"""

from collections.abc import Callable

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.exact.forms import PriorForms, linear_forms
from traitnet.inference.exact.tree import Calibrated, Tree
from traitnet.inference.gaussian import Inputs
from traitnet.inference.query import MANY_TRAITS, Query, States
from traitnet.network.graph import nodes_in, union


class Additive:
    """Indicators are numbered so that each step's subtree owns one run of them, its own first."""

    def __init__(self, query: Query, tree: Tree, targets: int) -> None:
        self.query, self.tree, self.targets = query, tree, nodes_in(targets)
        self.support = union(query.supports, targets)
        self.indicators = [
            size - 1 if self.support >> node & 1 else 0
            for node, size in zip(tree.nodes, tree.sizes, strict=True)
        ]
        self.below = list(self.indicators)
        for step, children in enumerate(tree.children):
            self.below[step] += sum(self.below[child] for child in children)
        self.count = sum(self.indicators)
        self.first = [0] * len(tree.nodes)
        self._place(tree.roots, 0)
        for step in reversed(range(len(tree.nodes))):
            self._place(tree.children[step], self.first[step] + self.indicators[step])

    def _place(self, steps: list[int], start: int) -> None:
        for step in steps:
            self.first[step] = start
            start += self.below[step]

    @property
    def cells(self) -> int:
        in_tree = sum(c * below for c, below in zip(self.tree.cells, self.below, strict=True))
        return 2 * in_tree + self.count * (self.count + 3 * self.support.bit_count())

    def moments(
        self,
        calibrated: Calibrated,
        fixed: States,
        inputs: Inputs,
        kept_forms: Callable[[], PriorForms],
    ) -> tuple[Floats, Floats]:
        """Means and variances, (targets, rows)."""
        query, tree, rows = self.query, self.tree, calibrated.rows
        runs = {
            n: range(a, a + count)
            for n, a, count in zip(tree.nodes, self.first, self.indicators, strict=True)
            if count
        }
        expected, covariance = self._indicator_moments(calibrated)
        means, variances = np.empty((2, len(self.targets), rows))
        targets, kept = np.array(self.targets), np.zeros(len(self.targets), dtype=bool)
        if query.untouched.bit_count() >= MANY_TRAITS:
            prior = kept_forms()
            kept = np.isin(targets, nodes_in(query.untouched & prior.traits))
        for some in (kept, ~kept):
            if not some.any():
                continue
            traits = targets[some].tolist()
            forms = (
                prior.given(traits, runs, fixed)
                if some is kept
                else linear_forms(query, traits, runs, fixed, inputs, rows)
            )
            means[some] = forms.bases + np.einsum("rti,ir->tr", forms.effects, expected)
            between = np.einsum("rti,rti->tr", forms.effects @ covariance, forms.effects)
            variances[some] = forms.variances + np.maximum(between, 0)
        return means, variances

    def _indicator_moments(self, calibrated: Calibrated) -> tuple[Floats, Floats]:
        """By the law of total covariance, each step adds what learning its variable reveals."""
        tree, rows = self.tree, calibrated.rows
        expected = np.empty((self.count, rows))
        covariance = np.zeros((rows, self.count, self.count))
        messages: dict[int, Floats] = {}  # E[the subtree's indicators | separator]
        for step, below in enumerate(self.below):
            if not below:
                continue
            known = np.zeros((below, *tree.shapes[step], rows))
            for indicator in range(self.indicators[step]):
                known[indicator, indicator + 1] = 1
            for child in tree.children[step]:
                if self.below[child]:
                    shape = calibrated.spread(tree.separators[child], tree.cliques[step])
                    start = self.first[child] - self.first[step]
                    known[start : start + self.below[child]] = messages.pop(child).reshape(
                        -1, *shape
                    )
            conditional = calibrated.conditional(step)
            messages[step] = np.einsum("is...,s...->i...", known, conditional)
            known -= messages[step][:, None]
            known *= np.sqrt(conditional * calibrated.separator(step))
            news = np.ascontiguousarray(known.reshape(below, -1, rows).transpose(2, 0, 1))
            run = slice(self.first[step], self.first[step] + below)
            covariance[:, run, run] += news @ news.transpose(0, 2, 1)
            if not tree.separators[step]:
                expected[run] = messages[step]
        return expected, covariance
