"""A graph checked by the true likelihood of its ordered traits and outcomes.

A search regresses such a node on its parents as if its states were scores. That is as quick as for
any trait, but leaves a curve in the residuals, which can pass for a further edge. So its parents
are chosen again by probit regression, under each direction that its open edges can take.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.streams import random_stream
from traitnet.learning.overlap import OverlapCheck
from traitnet.learning.parameters.design import ParentDesign
from traitnet.learning.parameters.liabilities import as_quantities, liabilities_in
from traitnet.learning.problem import Problem
from traitnet.learning.scores.columns import standardised
from traitnet.learning.scores.score import Scorer
from traitnet.learning.search.methods import Search, default_restarts, run
from traitnet.learning.search.space import Space
from traitnet.network.equivalence import Pattern, equivalence_class
from traitnet.network.graph import Parents, as_set, topological_order
from traitnet.stats.ordinal import OrdinalFit, fit_ordinal

_WORTH_A_FIT = -2.0  # a change whose estimated gain is lower is not tried
_MOST_DIRECTIONS = 24  # of the open edges at one node
_MOST_PASSES = 3
_LIGHTER = 6  # than the default search
_RIDGE = 1e-4
_CONVERGED = 0.1  # the gain that is left before the last step, which is then allowed for
# In log odds, and in parents. Tuned on exposures with 1 to 10 covariates of one end or both.
_TOLD, _FREE_OF_CHANCE = 3, 0.75

Family = frozenset[int]


class _Fitted(NamedTuple):
    log_likelihood: float
    probit: OrdinalFit | None = None


class ProbitCheck:
    def __init__(self, problem: Problem, weights: Floats | None = None) -> None:
        """`weights` are those of the rows; by default each individual counts once."""
        self.problem, self.rules = problem, problem.rules
        self.nodes, count = liabilities_in(problem.variables), len(problem.variables)
        rows = problem.matrix.shape[1]
        self.weights = np.full(rows, 1 / problem.copies) if weights is None else weights
        self.design = ParentDesign(
            problem.variables, problem.matrix, range(count), problem.score.local
        )
        self.columns, self.always = self.design.columns, [0]
        if factors := problem.factor_values:
            drawn = standardised(factors.drawn(random_stream(0, "factors of an outcome")))[0]
            self.always += range(len(self.columns), len(self.columns) + len(drawn))
            self.columns = np.vstack([self.columns, drawn])
        self._views: dict[bytes, _View] = {}
        self._classes: dict[tuple[Family, ...], tuple[Pattern, list[int]]] = {}

    def sparsest(self, dag: Parents, random: np.random.Generator) -> Parents:
        """The improved graph, or a sparser one with the directions that grades as scores give.

        A graded parent has a shift for each state, and a graded child only a slope. With skewed
        traits that favours edges out of the node, for which further edges must then make up. As
        scores, grades favour neither direction, and the right ones need the fewest edges.
        """
        problem, rules, variables = self.problem, self.rules, self.problem.variables
        best = self._improved(dag)
        graded = [i for i in self.nodes if len(variables[i].states) > 2]
        tabled = [i for i, variable in enumerate(variables) if variable.tabled]
        if not any(node in parents for parents in dag for node in graded):
            return best
        if not problem.traits or rules.allowed[np.ix_(tabled, graded)].any():
            return best  # no trait is skewed, or a table needs the states
        scores = replace(problem, variables=as_quantities(variables, graded))
        scorer = Scorer(
            scores.variables,
            problem.matrix,
            problem.score,
            problem.copies,
            None,
            problem.factor_values,
        )
        space = Space(scorer, rules, scores.imputed_odds(problem.individuals))
        run(space, Search(restarts=default_restarts(len(dag)) // _LIGHTER), random, dag)
        start, allowed = space.dag, rules.allowed.copy()
        if all(p in start[child] or child in start[p] for child, x in enumerate(best) for p in x):
            return best
        for child, parents in enumerate(start):
            allowed[list(parents), child] = False
        space = replace(problem, rules=rules._replace(allowed=allowed)).space()
        run(space, Search("hc", 0), random, start)
        overlap = OverlapCheck(problem)
        other = self._improved(overlap.improved(overlap.without_echoes(space.dag)))
        return min(best, other, key=lambda graph: sum(map(len, graph)))

    def _improved(self, dag: Parents) -> Parents:
        """Each node's parents are chosen again, until no node's change."""
        families = [frozenset(parents) for parents in dag]
        for _ in range(_MOST_PASSES):
            before = families
            for node in self.nodes:
                families = self._best_around(node, families)
            if families == before:
                break
        return [sorted(parents) for parents in families]

    def with_parents(self, node: int, dag: Parents) -> Parents:
        """The graph with this node's parents chosen again, and no edge turned."""
        families = self._climbed(node, [frozenset(parents) for parents in dag])
        return [sorted(parents) for parents in families]

    def spurious(self, dag: Parents, better: Parents) -> Bools:
        """[child, parent], both ways: links for which the better graph has next to no use."""
        found = np.zeros((len(dag),) * 2, dtype=bool)
        for child, parent in ((c, p) for c, above in enumerate(dag) for p in above):
            if parent in better[child] or child in better[parent]:
                continue
            if self.rules.below(better, child)[parent]:
                child, parent = parent, child
            if not self.problem.variables[child].tabled:
                view, others = self._view(child), frozenset(better[child])
                gain = view.score(child, others | {parent}) - view.score(child, others)
                found[child, parent] = found[parent, child] = gain < -view.costs[child, parent] / 2
        return found

    def tells(self, dag: Parents, parent: int, child: int) -> bool:
        """Whether the other parents of this edge's two ends show its direction.

        With all of those at both ends the directions are equivalent, so only what each can spare
        counts. Any of them may be spared by chance, so the bar rises with their number.
        """
        shared = frozenset({*dag[parent], *dag[child]} - {parent})
        along = self._spared(parent, shared) + self._spared(child, shared, parent)
        against = self._spared(child, shared) + self._spared(parent, shared, child)
        return along - against > _TOLD * math.sqrt(max(len(shared) - _FREE_OF_CHANCE, 0))

    def _spared(self, node: int, optional: Family, *kept: int) -> float:
        """What the node's score gains as it drops optional parents, the least useful first."""
        score, parents = partial(self._view(node).score, node), optional.union(kept)
        start, optional = score(parents), optional - {*np.flatnonzero(self.rules.required[node])}
        while True:
            best = max([parents, *(parents - {x} for x in sorted(optional & parents))], key=score)
            if best == parents:
                return score(parents) - start
            parents = best

    def _view(self, node: int) -> "_View":
        """A node is judged only on the individuals who have it."""
        seen = self.problem.observed[node]
        if (key := seen.tobytes()) not in self._views:
            self._views[key] = _View(self, seen)
        return self._views[key]

    def _best_around(self, node: int, families: list[Family]) -> list[Family]:
        view, best, record = self._view(node), families, 0.0
        for turned in self._directions(node, families):
            tried = self._climbed(node, turned)
            changed = [i for i, parents in enumerate(tried) if parents != families[i]]
            gain = sum(view.score(i, tried[i]) - view.score(i, families[i]) for i in changed)
            if gain > record + 1e-6:
                best, record = tried, gain
        return best

    def _directions(self, node: int, families: list[Family]) -> Iterator[list[Family]]:
        """The graph, and an equivalent one for each other choice of the node's parents."""
        yield families
        if (key := tuple(families)) not in self._classes:
            dag = [sorted(parents) for parents in families]
            order = topological_order(dag, [""] * len(dag))
            self._classes[key] = equivalence_class(dag, self._is_known), order
        pattern, order = self._classes[key]
        for choice in islice(pattern.settled_at(1 << node), _MOST_DIRECTIONS):
            if choice.parents[node] != as_set(families[node]) and (
                found := choice.extension(order)
            ):
                grown = (new for new, old in zip(found, families, strict=True) if {*new} - old)
                fits = all(self.rules.has_room(parents[1:], parents[0]) for parents in grown)
                if fits and not self.rules.leads_back(found):
                    yield list(map(frozenset, found))

    def _is_known(self, parent: int, child: int) -> bool:
        ends = self.problem.variables[parent], self.problem.variables[child]
        return self.rules.settles(parent, child) or any(x.tabled or not x.is_response for x in ends)

    def _climbed(self, node: int, families: list[Family]) -> list[Family]:
        """Add and remove the node's parents while its likelihood gains by it."""
        view, rules, parents = self._view(node), self.rules, families[node]
        free = rules.allowed[node] & ~rules.required[node] & ~rules.below(families, node)
        while True:
            gains = view.gains(node, parents)
            hopeful = [x for x, gain in gains.items() if gain > _WORTH_A_FIT and free[x]]
            for other in sorted(hopeful, key=gains.__getitem__, reverse=True):
                possible = other in parents or rules.has_room([*parents], other)
                tried = parents ^ {other}
                if possible and view.score(node, tried) > view.score(node, parents) + 1e-6:
                    parents = tried
                    break
            else:
                return [parents if i == node else others for i, others in enumerate(families)]


class _View:
    """Families' scores on some of the individuals. Each family is fitted once."""

    def __init__(self, check: ProbitCheck, seen: Bools) -> None:
        problem, self.check = check.problem, check
        rows = np.tile(seen, problem.copies) & (check.weights > 0)
        self.weights = check.weights[rows]
        self.values, self.columns = (
            x if rows.all() else x.compress(rows, axis=1) for x in (problem.matrix, check.columns)
        )
        score, count, nodes = problem.score, problem.individuals, len(problem.variables)
        self.widths = np.array([len(run) for run in check.design.places.values()])
        self.costs = score.per_edge(count, nodes) + score.per_coefficient(count) * self.widths
        self.costs = self.costs - np.broadcast_to(problem.imputed_odds(seen.sum()), (nodes, nodes))
        self._fits: dict[tuple[int, Family], _Fitted] = {}
        self._gains: dict[tuple[int, Family], dict[int, float]] = {}

    def score(self, node: int, parents: Family) -> float:
        return self._fit(node, parents).log_likelihood - float(self.costs[node, [*parents]].sum())

    def _places(self, parents: Collection[int]) -> list[int]:
        runs = self.check.design.places
        return [*self.check.always, *(place for x in sorted(parents) for place in runs[x])]

    def _fit(self, node: int, parents: Family) -> _Fitted:
        if (node, parents) not in self._fits:
            fit = self._probit if node in self.check.nodes else self._least_squares
            self._fits[node, parents] = fit(self.columns[self._places(parents)], self.values[node])
        return self._fits[node, parents]

    def _probit(self, columns: Floats, values: Floats) -> _Fitted:
        states = values.astype(np.intp)
        ranks = np.cumsum(np.bincount(states) > 0)
        if ranks[-1] < 2:
            return _Fitted(0.0)
        data = columns, ranks[states] - 1, int(ranks[-1]), self.weights[None]
        fit = fit_ordinal(*data, _RIDGE, None, _CONVERGED)
        return _Fitted(float(fit.log_likelihood[0]), fit)

    def _least_squares(self, columns: Floats, values: Floats) -> _Fitted:
        weighted, values = columns * self.weights, values - values.mean()
        products = weighted @ columns.T + _RIDGE * np.eye(len(columns))
        residuals = values - np.linalg.solve(products, weighted @ values) @ columns
        return _Fitted(-self.weights.sum() / 2 * math.log(self.weights @ residuals**2 + 1e-300))

    def gains(self, node: int, parents: Family) -> dict[int, float]:
        """Each change's gain, from Wald's test for a parent and Rao's for any other node."""
        if (node, parents) not in self._gains:
            fit = self._fit(node, parents).probit
            self._gains[node, parents] = self._estimated(node, parents, fit) if fit else {}
        return self._gains[node, parents]

    def _estimated(self, node: int, parents: Family, fit: OrdinalFit) -> dict[int, float]:
        columns, places = self.columns, self._places(parents)
        curvatures = self.weights * fit.terms.curvatures[0]
        shared = (columns[places] * curvatures) @ columns.T
        covariance = np.linalg.inv(shared[:, places] + _RIDGE * np.eye(len(places)))
        gradient = columns @ (self.weights * fit.terms.slopes[0])
        gradient -= gradient[places] @ covariance @ shared  # the last step is still to come
        left = self._squares @ curvatures - np.vecdot(shared.T, shared.T @ covariance)
        alone = gradient**2 / np.maximum(left, 1e-6) / 2
        alone[places] = fit.coefficients[0] ** 2 / covariance.diagonal() / 2
        # For a node of several columns, both err towards trying the change.
        each, costs = alone.tolist(), self.costs[node].tolist()
        return {
            other: costs[other] - max(each[run.start : run.stop], default=0)
            if other in parents
            else sum(each[run.start : run.stop]) * len(run) - costs[other]
            for other, run in self.check.design.places.items()
        }

    @cached_property
    def _squares(self) -> Floats:
        return np.asarray(self.columns**2)
