"""Edges whose two ends few individuals have, judged on those individuals alone.

Such an edge's evidence in imputed data is mostly the echo of the network that drew the values.
"""

from collections import defaultdict

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.learning.problem import Problem
from traitnet.learning.scores.columns import contrasts
from traitnet.learning.scores.founders import coded
from traitnet.learning.scores.sample import UNFIT
from traitnet.learning.scores.score import Score, Scorer
from traitnet.network.graph import Parents

FEWEST_SHARED = 5  # individuals with both ends, for an edge to be learned
_THIN = 1 / 3  # of the individuals; with more, imputing finds more than it loses
_GAPPY, _NESTED = 0.75, 0.9  # a child's share of the individuals, and a parent's share of those
_DOUBTED = 0.5  # a share of complete rows below which a family must show in observed values
_PROMISING = 0.4  # of an edge's cost: a lower estimate of its gain is not followed up
_MOST_TRIED = 8


def thin_pairs(overlaps: Floats, individuals: int) -> Bools:
    """[child, parent]: few have both ends, or the child has many gaps and the parent adds none."""
    observed = overlaps.diagonal()[:, None]
    nested = (observed < _GAPPY * individuals) & (overlaps >= _NESTED * observed)
    return np.asarray(nested | (overlaps < _THIN * individuals))


class OverlapCheck:
    """Chooses each node's thin parents afresh. Only the other parents' gaps are imputed ones."""

    def __init__(self, problem: Problem) -> None:
        self.problem, rules, count = problem, problem.rules, len(problem.variables)
        thin = not problem.observed.all() and thin_pairs(problem.overlaps, problem.individuals)
        self.thin = thin & rules.allowed & ~rules.required
        self.children = np.flatnonzero(self.thin.any(axis=1)).tolist()
        self.factors = problem.factor_values
        self.odds = np.broadcast_to(problem.log_odds, (count, count))
        self._joint_gains = dict[tuple[int, tuple[int, ...]], float]()
        if not self.children:  # as without gaps
            return
        # A node's columns in a regression, for each copy in turn.
        self.blocks = [
            coded(v, values, contrasts(v, "additive")) if v.states else values[None]
            for v, values in zip(problem.variables, problem.matrix, strict=True)
        ]
        widths = [len(block) for block in self.blocks]
        self.starts = np.cumsum(widths) - widths
        self.seen = np.repeat(problem.observed, widths, axis=0).T.astype(float)
        columns = np.vstack(self.blocks)[:, : problem.individuals].T
        self.columns = (columns - columns.mean(axis=0, where=self.seen > 0)) * self.seen

    def improved(
        self,
        dag: Parents,
        individuals: Ints | None = None,
        random: np.random.Generator | None = None,
    ) -> Parents:
        """The graph as these individuals, by default all, would have it.

        Parents that they cannot tell apart tie. `random` chooses one, or else the first is taken.
        """
        if not self.children:
            return dag
        everyone = np.arange(self.problem.individuals) if individuals is None else individuals
        self.ranks = random.permutation(len(dag)) if random else np.arange(len(dag))
        families = [list(parents) for parents in dag]
        for child in self.children:
            measured = everyone[self.problem.observed[child, everyone]]
            free = self.thin[child] & ~self.problem.rules.below(families, child)
            parents = families[child]
            for parent in [parent for parent in parents if free[parent]]:
                parents.remove(parent)
                parents += self._best(child, parents, measured, free, parent)
            added = False
            while best := self._best(child, parents, measured, free):
                parents += best
                added = True
            for parent in [parent for parent in parents[:-1] if added and free[parent]]:
                others = [other for other in parents if other != parent]
                if self._gains(child, others, measured, [parent]).get(parent, 0) <= 0:
                    parents.remove(parent)
        return [sorted(parents) for parents in families]

    def without_echoes(self, dag: Parents) -> Parents:
        """Drop a node's learned parents if observed values support neither one of them nor all.

        An edge pays for the gaps at its own ends. Parents that only tell together rest on fewer.
        """
        observed, required, families = self.problem.observed, self.problem.rules.required, []
        if observed.all():
            return dag
        for child, parents in enumerate(dag):
            learned = tuple(parent for parent in parents if not required[child, parent])
            sets = [*((parent,) for parent in learned), learned]
            doubted = len(learned) > 1 and observed[[*learned, child]].all(axis=0).mean() < _DOUBTED
            echo = doubted and all(self._joint_gain(child, some) <= 0 for some in sets)
            families.append([p for p in parents if p not in learned] if echo else list(parents))
        return families

    def _joint_gain(self, child: int, parents: tuple[int, ...]) -> float:
        if (child, parents) not in self._joint_gains:
            self._joint_gains[child, parents] = self._gain_on_complete_rows(child, parents)
        return self._joint_gains[child, parents]

    def _gain_on_complete_rows(self, child: int, parents: tuple[int, ...]) -> float:
        """Beyond the edges' costs and what chance gives, which is a half for each parameter."""
        score, given = (
            self.problem.score,
            np.flatnonzero(self.problem.rules.required[child]).tolist(),
        )
        shared = np.flatnonzero(self.problem.observed[[*parents, child]].all(axis=0))
        if len(shared) < FEWEST_SHARED:
            return -np.inf
        scorer = self._scorer(
            [*given, *parents, child], shared, Score("aic", 0.5, local=score.local)
        )
        cost, last = score.per_edge(len(shared), len(self.thin)), len(given) + len(parents)
        fewer, more = (
            scorer.row(last, range(count), np.full(last + 1, -np.inf))
            for count in (len(given), last)
        )
        return more - fewer + float(np.sum(self.odds[child, parents] - cost))

    def _scorer(self, scope: list[int], individuals: Ints, score: Score) -> Scorer:
        problem, rows = self.problem, self.problem.rows_of(individuals)
        matrix = problem.matrix[scope].take(rows, axis=1)
        factors = self.factors and self.factors.take(rows)
        variables = [problem.variables[i] for i in scope]
        return Scorer(variables, matrix, score, problem.copies, len(self.thin), factors)

    def _best(
        self, child: int, parents: list[int], measured: Ints, free: Bools, *holder: int
    ) -> list[int]:
        """The one further parent that gains most, or none if none gains."""
        if len(measured) < FEWEST_SHARED:
            return []
        score, rules = self.problem.score, self.problem.rules
        cost = score.per_edge(len(measured), len(free)) + score.per_coefficient(len(measured))
        promise = (
            self._estimated_gains(child, parents, measured) + self.odds[child] - _PROMISING * cost
        )
        promise[~free] = promise[parents] = -np.inf
        ranked = np.lexsort([self.ranks, -promise.round(6)])[: (promise > 0).sum()].tolist()
        tried = [node for node in ranked if rules.has_room(parents, node)][:_MOST_TRIED]
        gains = self._gains(child, parents, measured, sorted({*tried, *holder}))
        best = max(gains, key=lambda node: (round(gains[node], 6), -self.ranks[node]), default=None)
        return [best] if best is not None and gains[best] > 0 else []

    def _estimated_gains(self, child: int, parents: list[int], measured: Ints) -> Floats:
        """For every node, from its correlation with what the parents leave of the child."""
        design = np.vstack(
            [np.ones(len(measured)), *(self.blocks[p][:, measured] for p in parents)]
        ).T
        design[:, 1:] -= design[:, 1:].mean(axis=0)
        basis = np.linalg.qr(design)[0]
        response, columns, seen = (
            self.blocks[child][:, measured].T,
            self.columns[measured],
            self.seen[measured],
        )
        residuals = response - basis @ (basis.T @ response)
        counts = seen.sum(axis=0)
        columns -= seen * (columns.sum(axis=0) / np.maximum(counts, 1))
        squares = (columns**2).sum(axis=0)
        left = np.maximum(squares - ((basis.T @ columns) ** 2).sum(axis=0), 1e-9 * squares)
        explained = (residuals.T @ columns) ** 2 / ((residuals**2).T @ seen * left + 1e-300)
        gains = -counts / 2 * np.log1p(-np.minimum(explained, 0.999)).sum(axis=0)
        return np.asarray(np.add.reduceat(gains, self.starts))

    def _gains(
        self, child: int, parents: list[int], measured: Ints, candidates: list[int]
    ) -> dict[int, float]:
        """What each candidate adds to the score, among those who have both it and the child."""
        problem, alike, found = self.problem, defaultdict(list), dict[int, float]()
        for node in candidates:
            alike[problem.observed[node, measured].tobytes()].append(node)
        for nodes in alike.values():
            shared = measured[problem.observed[nodes[0], measured]]
            if len(set(shared.tolist())) < FEWEST_SHARED:
                continue
            scope = [*nodes, *parents, child]
            scorer = self._scorer(scope, shared, problem.score)
            gains = np.full(len(scope), -np.inf)
            gains[: len(nodes)] = self.odds[child, nodes] - scorer.per_edge
            if scorer.row(len(scope) - 1, range(len(nodes), len(scope) - 1), gains) > UNFIT / 2:
                found |= dict(zip(nodes, gains.tolist(), strict=False))
        return found
