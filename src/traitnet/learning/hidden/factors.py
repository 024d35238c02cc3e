"""How many factors lie behind the traits, and what they are, by structural EM.

A search on the cross products that the factors leave alternates with EM under the graph found.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, counted
from traitnet.learning.problem import Problem
from traitnet.learning.scores.score import Score
from traitnet.learning.search.methods import Search, default_restarts, run
from traitnet.network.graph import Parents
from traitnet.stats.factors import FactorFit, FactorScores, Regressions
from traitnet.stats.low_rank import leading_eigenvectors, noise_edge

# Gains are in units of what the best factor gains in pure noise. These were tuned on simulated F2
# crosses of 10 to 400 traits with up to six factors, seeds 0 to 45.
_WORTH_A_FACTOR = 2.3
_WORTH_A_LOOK = 1.3  # under the graph without factors
_WORTH_A_LOOK_IF_SHARED = 0.8  # the same, for the factor that the traits share without edges
_SAME_FACTOR = 0.6  # a correlation of scores; few dense networks without factors reach it
_MANY_TRAITS = 100  # among fewer, a search that finds nothing costs little
FEWEST_TRAITS = 8  # with fewer, a factor is only sought on request
_MOST_FOUND = 20
_IMPERSONATING = 0.5  # a factor known this much from one trait is that trait, a hub
_ROUNDS, _STEPS, _FIRST_STEPS = 2, 20, 6
_LIGHTER = 12  # than the final search
_CONVERGED = 0.05  # in log likelihood


def find_factors(
    problem: Problem, dag: Parents, count: int | None, random: np.random.Generator
) -> tuple[FactorScores, Parents] | None:
    """Scores on the data's own columns, and a graph to go with them; None if there are no factors.

    `dag` is the best graph without factors. With no `count`, the data choose it.
    """
    traits = problem.traits
    if count and count > (most := min(len(traits) - 1, problem.individuals - 3) // 2):
        raise InputError(
            f"--hidden is {count}, but {counted(len(traits), 'continuous trait')} in "
            f"{problem.individuals:,} individuals can show at most {max(most, 0)}. Ask for fewer."
        )
    search = _FactorSearch(problem, dag, random, count or 0)
    if not count and not search.looks_promising():
        return None
    found = search.best(count)
    if found is None:
        return None
    scores, dag = found.fit.scores, found.dag
    return scores._replace(weights=scores.weights / search.columns.spreads), dag


def first_factors(
    problem: Problem, dag: Parents, count: int, random: np.random.Generator
) -> FactorScores:
    """So many factors under a graph that is given, as scores on the data's own columns."""
    search = _FactorSearch(problem, dag, random, count)
    scores = (
        search.regressions(dag)
        .fit(search.start(count), 10 * _STEPS, _CONVERGED / search.rows)
        .scores
    )
    return scores._replace(weights=scores.weights / search.columns.spreads)


def refitted(regressions: Regressions, scores: FactorScores, individuals: float) -> FactorFit:
    return regressions.fit(scores, _STEPS, _CONVERGED / individuals)


class _Candidate(NamedTuple):
    score: float  # minus infinity if a factor is a hub
    fit: FactorFit
    dag: Parents


class _FactorSearch:
    """It uses the default score whatever the user chose, so that the count means one thing."""

    def __init__(
        self, problem: Problem, dag: Parents, random: np.random.Generator, count: int
    ) -> None:
        self.problem, self.plain, self.random = problem, dag, random
        self.columns, self.rows, self.traits = (
            problem.columns,
            problem.individuals,
            problem.responses,
        )
        self.edge = noise_edge(self.rows, len(self.traits)) / self.rows
        self.chance = self.rows / 2 * (self.edge - 1 - math.log(self.edge))
        among = set(self.traits)
        self.without_links = self.regressions([[p for p in x if p not in among] for x in dag])
        self.sizes, self.directions = self._leading(self.without_links, max(count, _MOST_FOUND))

    def looks_promising(self) -> bool:
        """Edges soak up most of a factor, but leave a trace of it that is quick to find.

        Among many traits, a faint trace counts only if it is of the factor that they seem to share.
        In a dense network, edges explain that one in full, and EM drifts to what noise offers.
        """
        regressions = self.regressions(self.plain)

        def traced(start: FactorScores) -> tuple[FactorScores, float]:
            fit = regressions.fit(start, 2 * _FIRST_STEPS, _CONVERGED / self.rows)
            return fit.scores, fit.gain * self.rows / self.chance

        sizes, directions = self._leading(regressions, 1)
        if traced(regressions.start(directions, sizes))[1] > _WORTH_A_LOOK:
            return True
        shared = self.start(1)
        scores, gain = traced(shared)
        both = np.vstack([shared.weights, scores.weights])
        (before, product), (_, after) = both @ regressions.gram @ both.T
        is_same = product**2 > _SAME_FACTOR**2 * before * after
        lenient = is_same or len(self.traits) < _MANY_TRAITS
        return gain > (_WORTH_A_LOOK_IF_SHARED if lenient else _WORTH_A_LOOK)

    def best(self, count: int | None) -> _Candidate | None:
        """Start with too many factors, and drop a hub's or else the weakest, one at a time."""
        self.space = replace(self.problem, score=Score(local=self.problem.score.local)).space()
        self.search = Search(restarts=0)
        found = int(np.clip((self.sizes > self.edge).sum(), 1, len(self.traits) // 3))
        record, best = -np.inf if count else self._searched(None, self.plain)[0], None
        scores, dag = self.start(max(found, count or 0)), None
        while scores.number >= (count or 1):
            tried = self._refined(scores, dag, keep_hub=scores.number == count)
            score, fit, dag = tried
            if score > record and count in (None, scores.number):
                record, best = score, tried
            elif best and -np.inf < score < record - _WORTH_A_FACTOR * self.chance:
                break
            weakest = np.linalg.eigh(fit.scores.covariance)[1][:, -1]
            hub = fit.loadings[fit.leverages.argmax()]
            scores = fit.scores.without(weakest if score > -np.inf else hub)
        # EM can settle half way to a hub, so search harder, from there and afresh.
        self.search = Search(restarts=default_restarts(len(self.plain)) // _LIGHTER)
        fresh = self._refined(self.start(best.fit.scores.number if best else 1), None)
        for start in [fresh, best] if best else [fresh]:
            rival = self._refined(start.fit.scores, start.dag)
            if rival.score > record:
                record, best = rival.score, rival
        return best

    def _refined(
        self, scores: FactorScores, dag: Parents | None, keep_hub: bool = False
    ) -> _Candidate:
        for _ in range(_ROUNDS):
            dag = self._searched(scores, dag)[1]
            fit = refitted(self.regressions(dag), scores, self.rows)
            if fit.leverages.max() > _IMPERSONATING and not keep_hub:
                return _Candidate(-np.inf, fit, dag)
            scores = fit.scores
        score, dag = self._searched(scores, dag)
        return _Candidate(score, fit, dag)

    def _searched(self, scores: FactorScores | None, dag: Parents | None) -> tuple[float, Parents]:
        """The graph of a light search, and its penalised marginal log likelihood."""
        gram = self.columns.correlations
        self.space.use(gram if scores is None else scores.partial(gram))
        run(self.space, self.search, self.random, dag)
        score = self.space.score
        if scores is not None:
            score += (
                self.rows * scores.entropy(gram) - scores.number * _WORTH_A_FACTOR * self.chance
            )
        return score, self.space.dag

    def start(self, count: int) -> FactorScores:
        """A factor analysis of what the genotypes and covariates leave."""
        start = self.without_links.start(self.directions[:count], self.sizes[:count])
        return self.without_links.fit(start, _FIRST_STEPS).scores

    def regressions(self, dag: Sequence[Sequence[int]]) -> Regressions:
        return self.columns.regressions(self.traits, dag)

    def _leading(self, regressions: Regressions, count: int) -> tuple[Floats, Floats]:
        """The largest eigenvalues of the residuals' correlations, and their vectors."""
        weights = regressions.residuals() / np.sqrt(regressions.variances)[:, None]
        correlations = (weights @ regressions.gram @ weights.T).astype(np.float32)
        sizes, vectors = leading_eigenvectors(
            correlations.__matmul__, len(weights), count + 10, 8, self.random
        )
        return sizes[:count], vectors[:count].astype(np.float64)
