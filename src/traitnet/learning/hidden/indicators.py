"""Which traits reveal the factors, and so whether a contrast may adjust for those.

Once a trait is linked to all that reveal a factor, its own loading rests on sparseness alone. If
they came before it, adjusting for them is enough. If they came after, the factor may be its effect.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.learning.hidden.explanation import Extended
from traitnet.learning.options import Local
from traitnet.learning.parameters.design import ParentDesign
from traitnet.network.nodes import GaussianNode, Node
from traitnet.network.weak import WeakEffects

_TELLING = 4  # information from other traits with which the factors always count
_BY_CHANCE = 5  # beyond twice the degrees of freedom, chi-square passes this about once in 100
_RIDGE = 1e-8  # for states that a resample lacks


class Indicators:
    def __init__(
        self, whole: Extended, nodes: Sequence[Node], matrix: Floats, weights: Floats, local: Local
    ) -> None:
        """`nodes` were fitted to `whole`. Each measured one has its own `weights` for the rows."""
        self.whole, self.nodes, self.matrix = whole, nodes, matrix
        self.weights, self.local, count = weights, local, len(weights)
        self.loadings, noise = np.zeros((count, len(whole.factors))), np.ones(count)
        for i, node in enumerate(nodes[:count]):
            if isinstance(node, GaussianNode):
                slopes = dict(zip(node.continuous_parents, node.coefficients[0], strict=True))
                self.loadings[i] = [slopes.get(name, 0) for name in whole.factors]
                noise[i] = node.variances[0]
        self.information = np.vecdot(self.loadings, self.loadings) / noise
        self.places = {node.name: i for i, node in enumerate(nodes)}

    def doubted(self, sources: Bools, earlier: Bools) -> dict[int, bool]:
        """The sources whose loadings are in doubt, each with whether its parents do instead.

        `earlier` is [child, parent].
        """
        found, everyone = {}, np.arange(len(earlier))
        for source in np.flatnonzero(sources).tolist():
            parents, later = np.isin(everyone, self._parents(source)), earlier[:, source]
            others = ~parents & (everyone != source)
            if self._told_by(others) < min(self.information[parents].sum() / 2, _TELLING):
                found[source] = True
            elif self.information[later].sum() > self._told_by(others & ~later):
                _, steps, evidence = self._regressed(source)
                if evidence > 2 * steps.size + _BY_CHANCE:
                    found[source] = False
        return found

    def effects(self, doubted: Mapping[int, bool], offered: Bools, earlier: Bools) -> WeakEffects:
        """What each source adds to each target if the factors are not held fixed."""
        targets, names = offered[:, list(doubted)].any(axis=1), list(self.places)
        blocks, means = [], {}
        for source in doubted:
            design, steps, _ = self._regressed(source)
            added = (self.loadings * offered[:, [source]])[targets] @ steps.T
            sizes, means[names[source]] = design.effects_of(source, added)
            blocks.append(sizes)
        settled = frozenset(
            (names[source], names[target])
            for source in filter(doubted.get, doubted)
            for target in np.flatnonzero(earlier[:, source])
        )
        named = tuple(names[target] for target in np.flatnonzero(targets))
        return WeakEffects(means, named, np.hstack(blocks), settled)

    def _told_by(self, traits: Bools) -> float:
        """Their information, but for the one that has most: it may be the contrast's target."""
        return float(np.sort(self.information[traits])[:-1].sum())

    def _parents(self, node: int) -> list[int]:
        return [self.places[x] for x in self.nodes[node].parents if x not in self.whole.factors]

    def _regressed(self, source: int) -> tuple[ParentDesign, Floats, float]:
        """The factors on a source and its parents: (its columns, factors), and Wald's statistic."""
        scope = [source, *self._parents(source)]
        design = ParentDesign(self.whole.variables, self.matrix, scope, self.local)
        weighted, run = design.columns * self.weights[source], list(design.places[source])
        information = weighted @ design.columns.T
        covariance = np.linalg.inv(information + _RIDGE * information[0, 0] * np.eye(len(weighted)))
        factors = self.matrix[[self.places[name] for name in self.whole.factors]]
        slopes = covariance @ (weighted @ factors.T)
        left, steps = factors - slopes.T @ design.columns, slopes[run]
        spread = (left * self.weights[source]) @ left.T / self.weights[source].sum()
        explained = steps.T @ np.linalg.solve(covariance[run][:, run], steps)
        return design, steps, float(np.vdot(np.linalg.pinv(spread), explained))
