"""What a search works on: complete or completed data, a score and constraints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.data.dataset import Variable
from traitnet.learning.scores.columns import Columns, contrasts, encoded
from traitnet.learning.scores.score import Score, Scorer, overlaps_of
from traitnet.learning.search.space import Space
from traitnet.network.constraints import Rules
from traitnet.stats.factors import FactorScores, FactorValues


@dataclass(frozen=True, eq=False)
class Problem:
    variables: Sequence[Variable]
    matrix: Floats  # (variables, rows); a search needs it without gaps
    score: Score
    rules: Rules
    log_odds: Floats | float  # [child, parent]
    observed: Bools  # (variables, individuals)
    weights: Floats  # of the individuals, for parameters that hold in the population
    copies: int = 1  # imputed copies of the individuals, one after the other
    recovered: Floats | float = 0.0  # [child, parent]: the share of a parent's gaps that is known
    factors: FactorScores | None = None  # hidden parents of every response, on the `design`
    confounder_cost: float = 0.0  # beyond the usual, in log likelihood

    @property
    def individuals(self) -> int:
        return int(self.matrix.shape[1]) // self.copies

    def among(self, variables: int) -> Self:
        """The problem as part of a study of so many variables, all of which an edge pays for."""
        count, rows = len(self.variables), self.individuals
        more = self.score.per_edge(rows, variables) - self.score.per_edge(rows, count)
        if not more:
            return self
        odds = self.log_odds - np.full((count, count), more)
        return replace(self, log_odds=odds, confounder_cost=self.confounder_cost + more)

    def for_confounders(self) -> Self:
        """The problem in which a trait's edge yields to a confounder only at its further cost."""
        if not self.confounder_cost:
            return self
        odds = self.log_odds + np.zeros((len(self.variables),) * 2)
        odds[:, self.traits] += self.confounder_cost
        return replace(self, log_odds=odds, confounder_cost=0.0)

    def rows_of(self, individuals: Ints) -> Ints:
        """Their rows in each copy in turn."""
        return (individuals + self.individuals * np.arange(self.copies)[:, None]).ravel()

    def only_copy(self, number: int) -> Self:
        if self.copies == 1:
            return self
        rows = slice(number * self.individuals, (number + 1) * self.individuals)
        return replace(self, matrix=np.ascontiguousarray(self.matrix[:, rows]), copies=1)

    @cached_property
    def overlaps(self) -> Floats:
        """(variables, variables): the individuals who have both."""
        return overlaps_of(self.observed)

    def edge_costs(self, rows: Floats | float) -> Floats:
        """[child, parent]: about what the score charges for a lone parent, on so many rows."""
        columns = np.array([contrasts(v, "additive").shape[1] or 1 for v in self.variables])
        return self.score.edge_costs(rows, len(columns), np.outer(columns, columns))

    def imputed_odds(self, rows: Floats | float) -> Floats | float:
        """[child, parent]: the log odds for a score of so many rows, imputed ones among them.

        Imputed values vouch for an edge, so it pays for their share too.
        """
        if self.observed.all():
            return self.log_odds
        both = self.overlaps
        shared = np.maximum(both + self.recovered * (both.diagonal()[:, None] - both), 2)
        return self.edge_costs(rows) - (self.edge_costs(shared) - self.log_odds) * (rows / shared)

    @cached_property
    def traits(self) -> list[int]:
        """The continuous ones."""
        return [i for i in self.responses if not self.variables[i].has_liability]

    @cached_property
    def responses(self) -> list[int]:
        """The nodes that a hidden cause may move: continuous and ordered traits, and outcomes."""
        variables = enumerate(self.variables)
        return [i for i, v in variables if v.is_response and not v.tabled]

    @cached_property
    def carried(self) -> list[int]:
        """The columns that hold factors. They are no nodes, and get no edges."""
        return [i for i, variable in enumerate(self.variables) if variable.factor]

    @cached_property
    def design(self) -> tuple[Floats, list[int]]:
        """An additive regression's (columns, rows), and where each node's further ones start."""
        return encoded(self.variables, self.matrix, self.score.local)

    @cached_property
    def columns(self) -> Columns:
        return Columns.under(*self.design, None)

    def columns_of(self, nodes: Sequence[int]) -> list[int]:
        starts = self.design[1]
        return [x for node in nodes for x in (node, *range(starts[node], starts[node + 1]))]

    @property
    def factor_values(self) -> FactorValues | None:
        factors = self.factors
        return factors and FactorValues(factors.weights @ self.design[0], factors.covariance)

    def scorer(self) -> Scorer:
        return Scorer(
            self.variables, self.matrix, self.score, self.copies, None, self.factor_values
        )

    def space(self) -> Space:
        return Space(self.scorer(), self.rules, self.imputed_odds(self.individuals))
