"""Outcomes, by the liability-threshold model.

An outcome has no children, so its family can be treated apart. Searches and imputation see it as a
quantity of 0 or 1, which costs nothing extra; then its parents are checked, and its parameters
fitted, by probit regression.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, listing
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.learning.parameters.design import ParentDesign
from traitnet.learning.parameters.estimation import Family, FamilyRows, Fitting
from traitnet.learning.problem import Problem
from traitnet.learning.scores.columns import standardised
from traitnet.network.graph import Parents
from traitnet.network.nodes import OrderedNode
from traitnet.stats.glm import BinaryFit, fit_binary, probit

_LEAST_RIDGE = 1e-7
_RIDGE_PER_INDIVIDUAL = 0.16  # one imaginary individual gives a coefficient a prior SD of 2.5
_NO_INFORMATION = 3e4  # rows to one unit of information
_WORTH_A_FIT = -2.0  # a change whose estimated gain is lower is not tried


def as_quantities(variables: Sequence[Variable]) -> list[Variable]:
    return [replace(v, states=()) if v.role == "outcome" else v for v in variables]


def outcomes_in(variables: Sequence[Variable]) -> list[int]:
    return [i for i, variable in enumerate(variables) if variable.role == "outcome"]


def population_weights(
    variables: Sequence[Variable], matrix: Floats, prevalence: float | None
) -> Floats:
    """Weights of mean 1 that give cases their share of the population (Manski and Lerman 1977)."""
    if prevalence is None:
        return np.ones(matrix.shape[1])
    outcomes = outcomes_in(variables)
    if len(outcomes) != 1:
        names = listing(variables[i].name for i in outcomes) or "none"
        raise InputError(f"--prevalence needs exactly one --outcome, but the data have {names}.")
    status = matrix[outcomes[0]]
    share = np.nanmean(status)
    weights = np.where(status == 1, prevalence / share, (1 - prevalence) / (1 - share))
    return np.where(np.isnan(status), 1.0, weights)


def as_population(problem: Problem, random: np.random.Generator) -> Problem:
    """The problem on a subsample with the population's share of cases.

    Recruiting on an outcome ties its causes together, which a search would take for edges.
    """
    kept = random.random(problem.individuals) * problem.weights.max() < problem.weights
    matrix = problem.matrix[:, np.tile(kept, problem.copies)]
    return replace(
        problem, matrix=matrix, observed=problem.observed[:, kept], weights=problem.weights[kept]
    )


class Liability:
    """An outcome's probit regression on one set of parents, in rows without gaps."""

    def __init__(self, family: Family, rows: FamilyRows, fitting: Fitting) -> None:
        places = [(family.discrete + family.continuous).index(node) for node in family.scope]
        matrix = np.vstack([rows.states, rows.values])[places]
        self.design = ParentDesign(
            family.variables, matrix, range(len(matrix) - 1), fitting.local, fitting.fewest_rows
        )
        self.outcome, self.cases, self.fitting = family.child, matrix[-1], fitting
        self.weights, ridge = rows.weights * rows.seen, _RIDGE_PER_INDIVIDUAL * fitting.prior
        self.ridge = np.full(len(self.design.columns), _LEAST_RIDGE + ridge)
        self.ridge[0] = _LEAST_RIDGE

    def fit(self, weights: Floats) -> BinaryFit:
        start = self.fit(weights.mean(axis=0)[None]).coefficients if len(weights) > 1 else None
        return fit_binary(probit, self.design.columns, self.cases, weights, self.ridge, start)

    def separates(self) -> bool:
        """Whether the plain fit runs off in some direction, along which no information is left."""
        columns, ridge = self.design.columns, np.full(len(self.ridge), _LEAST_RIDGE)
        fit = fit_binary(probit, columns, self.cases, np.sign(self.weights), ridge)
        information = (columns * fit.curvatures[0]) @ columns.T + np.diag(ridge)
        inverse = np.linalg.inv(information) @ (columns @ columns.T)
        return bool(np.abs(np.linalg.eigvals(inverse)).max() > _NO_INFORMATION)

    def nodes(self) -> list[OrderedNode]:
        outcome, fit = self.outcome, self.fit(self.weights)
        return [
            OrderedNode(
                outcome.name,
                (),
                tuple(slopes),
                np.array([intercept]),
                np.array([list(slopes.values())]),
                np.ones(1),
                shifts,
                "outcome",
                states=outcome.states,
                prevalence=self.fitting.prevalence,
            )
            for intercept, slopes, shifts in map(self.design.parameters, fit.coefficients)
        ]


class ParentCheck:
    """Adds and removes an outcome's parents while the probit likelihood gains by it."""

    def __init__(self, problem: Problem, node: int, fitting: Fitting) -> None:
        self.problem, self.node, self.observed = problem, node, problem.has_value(node)
        candidates = np.flatnonzero(problem.rules.allowed[node]).tolist()
        self.design = ParentDesign(problem.variables, problem.matrix, candidates, fitting.local)
        self.cases, self.columns, self.always = problem.matrix[node], self.design.columns, [0]
        if factors := problem.factor_values:
            drawn = standardised(factors.drawn(random_stream(0, "factors of an outcome")))[0]
            self.always += range(len(self.columns), len(self.columns) + len(drawn))
            self.columns = np.vstack([self.columns, drawn])
        score, rows, count = problem.score, problem.individuals, len(problem.variables)
        odds = np.broadcast_to(problem.log_odds, (count, count))[node]
        self.costs = {
            parent: score.per_edge(rows, count)
            + score.per_coefficient(rows) * len(places)
            - odds[parent]
            for parent, places in self.design.places.items()
        }

    def improved(self, dag: Parents, weights: Floats) -> Parents:
        rules, parents = self.problem.rules, set(dag[self.node])
        weights = (weights * self.observed)[None]
        score, fit = self._scored(parents, weights)
        while True:
            for _, other in sorted(self._promising(parents, fit, weights[0]), reverse=True):
                if rules.required[self.node, other] or not (
                    other in parents or rules.has_room([*parents], other)
                ):
                    continue
                tried, refit = self._scored(parents ^ {other}, weights)
                if tried > score + 1e-6:
                    score, fit, parents = tried, refit, parents ^ {other}
                    break
            else:
                return [
                    sorted(parents) if i == self.node else others for i, others in enumerate(dag)
                ]

    def _places(self, parents: set[int]) -> Ints:
        return np.array(
            [
                *self.always,
                *(place for parent in sorted(parents) for place in self.design.places[parent]),
            ]
        )

    def _scored(self, parents: set[int], weights: Floats) -> tuple[float, BinaryFit]:
        places = self._places(parents)
        fit = fit_binary(probit, self.columns[places], self.cases, weights, 1e-4)
        return float(fit.log_likelihood[0]) - sum(map(self.costs.__getitem__, parents)), fit

    def _promising(
        self, parents: set[int], fit: BinaryFit, weights: Floats
    ) -> list[tuple[float, int]]:
        """Each change's gain, from Wald's test for a parent and Rao's for any other node."""
        columns, places = self.columns, self._places(parents)
        curvatures = weights * fit.curvatures[0]
        shared = (columns[places] * curvatures) @ columns.T
        covariance = np.linalg.inv(shared[:, places] + 1e-4 * np.eye(len(places)))
        gradient = columns @ (weights * fit.slopes[0])
        left = np.einsum("ij,ij,j->i", columns, columns, curvatures) - np.vecdot(
            shared.T, shared.T @ covariance
        )
        alone = gradient**2 / np.maximum(left, 1e-6) / 2
        alone[places] = fit.coefficients[0] ** 2 / covariance.diagonal() / 2
        # For a node of several columns, both err towards trying the change.
        gains = {
            node: self.costs[node] - alone[run].max()
            if node in parents
            else alone[run].sum() * len(run) - self.costs[node]
            for node, run in self.design.places.items()
        }
        return [(gain, node) for node, gain in gains.items() if gain > _WORTH_A_FIT]
