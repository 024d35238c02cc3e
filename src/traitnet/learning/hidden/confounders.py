"""A hidden cause of just two traits, which the first trait's QTLs reveal.

If A only seems to cause B, then B follows what A's parents leave of A, and not A's QTLs. So that
residual is offered to B as a parent (a control function; Rivers and Vuong 1988), in place of A or
beside it. A's effect then rests on its QTLs, as in Mendelian randomisation.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.learning.problem import Problem
from traitnet.learning.scores.columns import Columns
from traitnet.network.graph import Parents

Family = tuple[int, ...]  # a node's parents
Pair = tuple[int, int]  # the trait whose QTLs tell, and the other

# In log likelihood. However weak the QTLs, a real effect is then denied with a chance below
# Phi(-sqrt(2 * 3)), which is 0.7%.
DOUBT = 3.0
_NEAR_MISS = -2.0  # a pair that gains more than this may well win in a resample
_FEWEST_INSTRUMENTS = 2  # for an effect beside a confounder; one QTL could as well act on both


class Confounded(NamedTuple):
    dag: Parents
    pairs: list[Pair]
    near: set[Pair]  # those that won, or nearly


class _Offer(NamedTuple):
    gain: float
    anchor: int
    of_anchor: Family
    of_child: Family


def find_confounders(
    problem: Problem, columns: Columns, dag: Parents, among: Collection[Pair] | None = None
) -> Confounded:
    """The graph once confounders explain what they can. `among` limits the pairs that are tried."""
    found = Confounded([tuple(parents) for parents in dag], [], set())
    families = cast(list[Family], found.dag)
    for child, anchors in _candidates(problem, dag, among).items():
        while all(child != anchor for anchor, _ in found.pairs):
            taken = {other for _, other in found.pairs}
            free = (x for x in anchors if x not in taken and (x, child) not in found.pairs)
            offers = [_Trial(problem, columns, found, anchor, child).offer() for anchor in free]
            found.near.update((offer.anchor, child) for offer in offers if offer.gain > _NEAR_MISS)
            if not offers or (best := max(offers)).gain <= 0:
                break
            families[best.anchor], families[child] = best.of_anchor, best.of_child
            found.pairs.append((best.anchor, child))
    return found


def _candidates(
    problem: Problem, dag: Parents, among: Collection[Pair] | None
) -> dict[int, list[int]]:
    """For each child, the traits with QTLs that are linked to it either way.

    A confounder can cancel an effect and so hide the link. For an outcome, all are tried.
    """
    loci = {trait: int(problem.rules.genotypes[list(dag[trait])].sum()) for trait in problem.traits}
    responses = set(problem.responses)
    pairs = {(a, b) for b in responses for a in dag[b] if a in responses}
    pairs |= {pair[::-1] for pair in pairs}
    strong = [trait for trait, count in loci.items() if count >= _FEWEST_INSTRUMENTS]
    pairs |= {(anchor, outcome) for outcome in responses - loci.keys() for anchor in strong}
    found = defaultdict(list)
    for anchor, child in sorted(pairs if among is None else pairs.intersection(among)):
        if loci.get(anchor) and problem.rules.allowed[child, anchor]:
            found[child].append(anchor)
    return found


def residual_of(gram: Floats, response: int, inputs: list[int]) -> Floats:
    """(columns,): what the inputs leave of the response, as a combination of the columns."""
    weights = np.zeros(len(gram))
    weights[inputs] = -_slopes(gram[inputs][:, inputs], gram[inputs, response])
    weights[response] = 1
    return weights


def _slopes(products: Floats, targets: Floats) -> Floats:
    return np.asarray(np.linalg.solve(products + 1e-9 * np.eye(len(targets)), targets))


class _Trial:
    """Scores the families of an anchor and a child, with and without a confounder of the two."""

    def __init__(
        self, problem: Problem, columns: Columns, found: Confounded, anchor: int, child: int
    ) -> None:
        self.problem, self.columns, self.dag = problem, columns, found.dag
        self.anchor, self.child, self.rules = anchor, child, problem.rules
        self.earlier = [other for other, partner in found.pairs if partner == child]
        self.is_anchor = any(other == anchor for other, _ in found.pairs)
        shared = np.count_nonzero(problem.observed[child] & problem.observed[anchor])
        # Unequal weights, as under a prevalence, tell less than so many rows would.
        self.rows = max(
            shared * float(problem.weights.mean() ** 2 / np.mean(problem.weights**2)), 2
        )
        self.per_edge = problem.score.per_edge(self.rows, len(problem.variables))
        self.per_column = problem.score.per_coefficient(self.rows)

    def offer(self) -> _Offer:
        """What a confounder gains at best, and the two families then."""
        anchor, child, dag, rules = self.anchor, self.child, self.dag, self.rules
        above = tuple(node for node in dag[anchor] if node != child)
        others = tuple(node for node in dag[child] if node != anchor)
        turned = child in dag[anchor]
        stuck = turned and (rules.required[anchor, child] or self.is_anchor)
        if stuck or (anchor not in dag[child] and _descends(rules.staged(dag), anchor, child)):
            return _Offer(-math.inf, anchor, (), ())
        controls = self._lay_out({other: dag[other] for other in self.earlier} | {anchor: above})
        usual = self._pruned(child, tuple(dag[child]), controls[:-1])[0]
        usual += self.per_edge + self.per_column + DOUBT
        if turned:
            usual += self._scored(anchor, tuple(dag[anchor]))[0] - self._scored(anchor, above)[0]

        loci, offers = [node for node in above if rules.genotypes[node]], [(-math.inf, others)]
        if not rules.required[child, anchor]:
            offers.append(self._pruned(child, others, controls))
        # An effect and its reverse fit alike; QTLs act first on the trait that they explain better.
        if (
            len(loci) >= _FEWEST_INSTRUMENTS
            and rules.has_room(others, anchor)
            and self._left(anchor, self._at(loci)) / self._left(anchor, [])
            < self._left(child, self._at(loci)) / self._left(child, [])
        ):
            both = self._pruned(child, (*others, anchor), controls)
            offers += [both] if len(set(loci) - set(both[1])) >= _FEWEST_INSTRUMENTS else []
        score, kept = max(offers)
        return _Offer(score - usual, anchor, above, tuple(sorted(kept)))

    def _lay_out(self, anchors: Mapping[int, Sequence[int]]) -> list[int]:
        """Keep the cross products that matter. Returns the places of the anchors' residuals."""
        nodes = {self.child, *anchors}
        scope = self.columns.of(nodes.union(*(self.dag[node] for node in nodes)))
        self.places = {column: place for place, column in enumerate(scope)}
        gram = self.columns.correlations[np.ix_(scope, scope)]
        residuals = [residual_of(gram, self.places[x], self._at(p)) for x, p in anchors.items()]
        combinations = np.vstack([np.eye(len(scope)), *residuals])
        self.gram = combinations @ gram @ combinations.T
        return list(range(len(scope), len(self.gram)))

    def _pruned(self, node: int, parents: Family, controls: list[int]) -> tuple[float, Family]:
        """The best score, and the parents, on dropping genotypes one at a time."""
        rules, best = self.rules, self._scored(node, parents, controls)
        while True:
            loose = (x for x in best[1] if rules.genotypes[x] and not rules.required[node, x])
            trials = (tuple(x for x in best[1] if x != dropped) for dropped in loose)
            found = max((self._scored(node, trial, controls) for trial in trials), default=best)
            if found[0] <= best[0]:
                return best
            best = found

    def _scored(
        self, node: int, parents: Family, controls: Sequence[int] = ()
    ) -> tuple[float, Family]:
        inputs = self._at(parents)
        cost = len(parents) * self.per_edge + len(inputs) * self.per_column
        if isinstance(odds := self.problem.log_odds, np.ndarray):
            cost -= odds[node, list(parents)].sum()
        return -self.rows / 2 * math.log(self._left(node, [*inputs, *controls])) - cost, parents

    def _left(self, node: int, inputs: list[int]) -> float:
        """The variance that these places leave of the node."""
        place = self.places[node]
        targets = self.gram[place].take(inputs)
        explained = targets @ _slopes(self.gram.take(inputs, 0).take(inputs, 1), targets)
        return max(float(self.gram[place, place] - explained), 1e-12)

    def _at(self, nodes: Collection[int]) -> list[int]:
        return [self.places[column] for column in self.columns.of(nodes)]


def _descends(dag: Sequence[Collection[int]], start: int, ancestor: int) -> bool:
    """Whether the node lies below the ancestor, other than by an edge between the two."""
    front = set(dag[start]) - {ancestor}
    seen = set(front)
    while front and ancestor not in seen:
        front = {parent for node in front for parent in dag[node]} - seen
        seen |= front
    return ancestor in seen
