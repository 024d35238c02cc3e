"""Ordered traits and outcomes, by the liability-threshold model.

Where such a node has no children, its family can be treated apart. Imputation and EM then see it
as a quantity, which costs nothing extra, and it is fitted by probit regression afterwards.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing
from traitnet.data.dataset import Variable
from traitnet.learning.parameters.design import ParentDesign
from traitnet.learning.parameters.effects import mean_liabilities
from traitnet.learning.parameters.estimation import Family, FamilyRows, Fitting
from traitnet.learning.problem import Problem
from traitnet.network.nodes import OrderedNode
from traitnet.stats.ordinal import OrdinalFit, fit_ordinal

_LEAST_RIDGE = 1e-7
_RIDGE_PER_INDIVIDUAL = 0.16  # one imaginary individual gives a coefficient a prior SD of 2.5
_NO_INFORMATION = 3e4  # rows to one unit of information
_EMPTY_STATE = 1e-4, 0.5  # the least and the most of an individual, for a state that nobody has
_CONVERGED = 1e-5  # the gain that is left before the last step, which about squares it


def as_quantities(variables: Sequence[Variable], nodes: Collection[int]) -> list[Variable]:
    """The variables, with the numbers of these nodes' states taken as continuous values."""
    return [replace(v, states=()) if i in nodes else v for i, v in enumerate(variables)]


def liabilities_in(variables: Sequence[Variable]) -> list[int]:
    return [i for i, variable in enumerate(variables) if variable.has_liability]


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
    if len((outcome := variables[outcomes[0]]).states) > 2:
        raise InputError(
            f"--prevalence is the share of cases, but {outcome.name} has the grades "
            f"{listing(outcome.states)}. Leave it out, or recode the outcome as two values."
        )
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
    """A node's probit regression on one set of parents, in rows without gaps."""

    def __init__(self, family: Family, rows: FamilyRows, fitting: Fitting) -> None:
        places = [(family.discrete + family.continuous).index(node) for node in family.scope]
        matrix = np.vstack([rows.states, rows.values])[places]
        self.child, self.fitting, self.size = family.child, fitting, len(family.child.states)
        used = rows.weights.any(axis=0)
        matrix, self.weights = (
            x if used.all() else x.compress(used, axis=1) for x in (matrix, rows.weights)
        )
        self.design = ParentDesign(
            family.variables, matrix, range(len(matrix) - 1), fitting.local, fitting.fewest_rows
        )
        self.columns = self.design.columns
        self.states = np.clip(matrix[-1].round(), 0, self.size - 1).astype(np.intp)
        self.ridge = np.full(len(self.columns), _LEAST_RIDGE)
        self.ridge[1:] += _RIDGE_PER_INDIVIDUAL * fitting.prior
        self._fill_empty_states()

    def _fill_empty_states(self) -> None:
        """A state that nobody has gets a fraction of an average individual, to stay possible."""
        empty = np.array([np.bincount(self.states, x, self.size) == 0 for x in self.weights])
        if empty.any():
            average = np.eye(len(self.columns), 1).repeat(self.size, axis=1)
            self.columns = np.hstack([self.columns, average])
            self.states = np.append(self.states, np.arange(self.size))
            share = np.clip(self.fitting.prior / self.size, *_EMPTY_STATE)
            self.weights = np.hstack([self.weights, share * empty])

    def fit(self) -> OrdinalFit:
        data, start = (self.columns, self.states, self.size), None
        if len(self.weights) > 2:
            start = fit_ordinal(*data, self.weights.mean(axis=0)[None], self.ridge, None, 1.0)[:2]
        return fit_ordinal(*data, self.weights, self.ridge, start, _CONVERGED)

    def nodes(self) -> list[OrderedNode]:
        child, fit = self.child, self.fit()
        return [
            OrderedNode(
                child.name,
                (),
                tuple(slopes),
                np.array([intercept]),
                np.array([list(slopes.values())]),
                np.ones(1),
                shifts,
                child.role,
                states=child.states,
                cuts=cuts,
                prevalence=self.fitting.prevalence if child.role == "outcome" else None,
            )
            for (intercept, slopes, shifts), cuts in zip(
                map(self.design.parameters, fit.coefficients), fit.cuts, strict=True
            )
        ]


class PlainProbit:
    """A family's probit without a prior, in its complete rows: (parents and the child, rows)."""

    def __init__(
        self, variables: Sequence[Variable], rows: Floats, node: OrderedNode, fitting: Fitting
    ) -> None:
        """The fit starts from `node`, which has the prior."""
        self.design = design = ParentDesign(variables, rows, range(len(rows) - 1), fitting.local)
        states = rows[-1].astype(np.intp)
        present = np.bincount(states, minlength=len(node.states)) > 0
        size, start = int(present.sum()), None
        self.data = present.cumsum()[states] - 1, size, np.ones((1, len(states))), _LEAST_RIDGE
        if present.all():
            products = design.columns @ design.columns.T + 1e-6 * np.eye(len(design.columns))
            means = mean_liabilities(node, variables[:-1], rows)
            start = np.asarray(np.linalg.solve(products, design.columns @ means)), node.cuts
        self.fit = fit_ordinal(design.columns, *self.data, start, _CONVERGED) if size > 1 else None

    def separates(self) -> bool:
        """Whether the fit runs off in some direction, along which no information is left."""
        if self.fit is None:
            return False
        columns = self.design.columns
        covariance = np.linalg.inv(self.fit.information[0])[: len(columns), : len(columns)]
        spreads = np.abs(np.linalg.eigvals(covariance @ (columns @ columns.T)))
        return bool(spreads.max() > _NO_INFORMATION)

    def losses(self) -> list[tuple[float, int]]:
        """For each parent, the log likelihood that is lost without it, and its parameters."""
        if self.fit is None:
            return []
        found = []
        for run in self.design.places.values():
            columns = np.delete(self.design.columns, run, axis=0)
            fewer = fit_ordinal(columns, *self.data, None, 0.1)
            found.append((float(self.fit.log_likelihood[0] - fewer.log_likelihood[0]), len(run)))
        return found
