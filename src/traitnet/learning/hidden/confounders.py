"""A hidden cause of just two traits, which the first trait's QTLs reveal.

If A only seems to cause B, then B follows what A's parents leave of A, and not A's QTLs. So that
residual is offered to B as a parent (a control function; Rivers and Vuong 1988), in place of A or
beside it. A's effect then rests on its QTLs, as in Mendelian randomisation.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.learning.problem import Problem
from traitnet.learning.scores.columns import Columns
from traitnet.network.graph import Parents

Pair = tuple[int, int]  # the trait whose QTLs tell, and the other

# In log likelihood. However weak the QTLs, a real effect is then denied with a chance below
# Phi(-sqrt(2 * 3)), which is 0.7%.
_DOUBT = 3.0
_NEAR_MISS = -2.5  # a pair that gains more than this may well win in a resample
_FEWEST_INSTRUMENTS = 2  # for an effect beside a confounder; one QTL could as well act on both


class Confounded(NamedTuple):
    dag: Parents
    pairs: list[Pair]
    near: set[Pair]  # those that won, or nearly


def find_confounders(
    problem: Problem, columns: Columns, dag: Parents, among: Collection[Pair] | None = None
) -> Confounded:
    """The graph once confounders explain what they can. `among` limits the pairs that are tried."""
    traits, genotypes = set(problem.traits), problem.rules.genotypes
    anchored = {node for node in traits if genotypes[list(dag[node])].any()}
    families, pairs, near = [tuple(parents) for parents in dag], list[Pair](), set[Pair]()
    children = problem.responses if among is None else sorted({child for _, child in among})
    for child in children:
        family = _Family(problem, columns, families, child)
        while all(child != anchor for anchor, _ in pairs):
            offers = [
                (*family.offer(parent), parent)
                for parent in families[child]
                if parent in anchored
                and parent not in family.anchors
                and (among is None or (parent, child) in among)
                and all(parent != other for _, other in pairs)
            ]
            near.update((parent, child) for gain, _, parent in offers if gain > _NEAR_MISS)
            if not offers or max(offers)[0] <= 0:
                break
            _, families[child], anchor = max(offers)
            family.anchors.append(anchor)
            pairs.append((anchor, child))
    return Confounded(families, pairs, near)


def residual_of(gram: Floats, response: int, inputs: list[int]) -> Floats:
    """(columns,): what the inputs leave of the response, as a combination of the columns."""
    weights = np.zeros(len(gram))
    weights[inputs] = -_slopes(gram[inputs][:, inputs], gram[inputs, response])
    weights[response] = 1
    return weights


def _slopes(products: Floats, targets: Floats) -> Floats:
    return np.asarray(np.linalg.solve(products + 1e-9 * np.eye(len(targets)), targets))


class _Family:
    """Scores one child's parents beside the residuals of its `anchors`."""

    def __init__(self, problem: Problem, columns: Columns, dag: Parents, child: int) -> None:
        self.problem, self.columns, self.dag, self.child = problem, columns, dag, child
        self.anchors: list[int] = []

    def offer(self, anchor: int) -> tuple[float, tuple[int, ...]]:
        """What a confounder with this parent gains at best, and the child's parents then."""
        problem, columns, parents = self.problem, self.columns, self.dag[self.child]
        anchors, nodes = [*self.anchors, anchor], len(problem.variables)
        shared = np.count_nonzero(problem.observed[self.child] & problem.observed[anchor])
        # Unequal weights, as under a prevalence, tell less than so many rows would.
        self.rows = max(
            shared * float(problem.weights.mean() ** 2 / np.mean(problem.weights**2)), 2
        )
        self.per_edge = problem.score.per_edge(self.rows, nodes)
        self.per_column = problem.score.per_coefficient(self.rows)
        # The cross products of the child, its parents' columns and the anchors' residuals.
        scope = columns.of([self.child, *parents, *(p for a in anchors for p in self.dag[a])])
        scope = list(dict.fromkeys([*scope, *anchors]))
        self.places = {column: place for place, column in enumerate(scope)}
        gram = columns.correlations[scope][:, scope]
        residuals = [residual_of(gram, self.places[a], self._at(self.dag[a])) for a in anchors]
        combinations = np.vstack([np.eye(len(scope)), *residuals])
        self.gram = combinations @ gram @ combinations.T
        controls = list(range(len(scope), len(self.gram)))

        usual = self._pruned(parents, controls[:-1])[0] + self.per_edge + self.per_column + _DOUBT
        rules, offers = problem.rules, [(-math.inf, tuple(parents))]
        loci = {node for node in self.dag[anchor] if rules.genotypes[node]}
        if not rules.required[self.child, anchor]:
            offers.append(self._pruned([node for node in parents if node != anchor], controls))
        if len(loci) >= _FEWEST_INSTRUMENTS:
            both = self._pruned(parents, controls)
            offers += [both] if len(loci.difference(both[1])) >= _FEWEST_INSTRUMENTS else []
        score, kept = max(offers)
        return score - usual, kept

    def _pruned(
        self, parents: Collection[int], controls: list[int]
    ) -> tuple[float, tuple[int, ...]]:
        """The best score, and the parents, on dropping genotypes one at a time."""
        rules, best = self.problem.rules, self._scored(tuple(parents), controls)
        while True:
            loose = (x for x in best[1] if rules.genotypes[x] and not rules.required[self.child, x])
            trials = (tuple(node for node in best[1] if node != dropped) for dropped in loose)
            found = max((self._scored(trial, controls) for trial in trials), default=best)
            if found[0] <= best[0]:
                return best
            best = found

    def _scored(
        self, parents: tuple[int, ...], controls: list[int]
    ) -> tuple[float, tuple[int, ...]]:
        inputs = self._at(parents)
        cost = len(parents) * self.per_edge + len(inputs) * self.per_column
        if isinstance(odds := self.problem.log_odds, np.ndarray):
            cost -= odds[self.child, list(parents)].sum()
        inputs += controls
        targets = self.gram[inputs, 0]
        left = self.gram[0, 0] - targets @ _slopes(self.gram[inputs][:, inputs], targets)
        return -self.rows / 2 * math.log(max(left, 1e-12)) - cost, parents

    def _at(self, nodes: Collection[int]) -> list[int]:
        return [self.places[column] for column in self.columns.of(nodes)]
