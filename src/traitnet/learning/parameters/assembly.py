"""From a graph and the data to a finished Network: parameters, edge figures and notes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import counted, listing, log
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.genetics.genotypes import counted_allele
from traitnet.learning.parameters.effects import edge_effects
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_parameters
from traitnet.learning.parameters.imputation import Imputer
from traitnet.learning.parameters.outcomes import (
    Liability,
    as_quantities,
    outcomes_in,
    population_weights,
)
from traitnet.learning.scores.sample import UNFIT
from traitnet.learning.scores.score import MOST_STATES, Score, Scorer
from traitnet.network.graph import Parents
from traitnet.network.network import EdgeEffect, Network
from traitnet.network.nodes import GaussianNode, Node
from traitnet.network.structure import Edge
from traitnet.version import __version__

_FEWEST_ROWS = 4
_NEARLY_ALL = 0.9  # with this share of an outcome's rows complete, imputing the rest adds nothing
_IMPUTATIONS = 20


@dataclass(frozen=True, eq=False)
class Assembly:
    """The data, (variables, individuals) with NaN for gaps, and how to fit and score them."""

    variables: Sequence[Variable]
    matrix: Floats
    score: Score
    fitting: Fitting
    seed: int
    log_odds: Floats | float = 0.0

    @cached_property
    def quantities(self) -> list[Variable]:
        return as_quantities(self.variables)

    @cached_property
    def weights(self) -> Floats:
        return population_weights(self.variables, self.matrix, self.fitting.prevalence)

    def network(self, dag: Parents, settings: dict[str, Any]) -> Network:
        """An edge's strength and standard error come from its family's complete rows."""
        nodes, strengths, effects = self._nodes(dag), {}, dict[Edge, EdgeEffect]()
        self._report_sparse(nodes)
        count = len(nodes)
        odds = np.broadcast_to(self.log_odds, (count, count))
        for child, parents in enumerate(dag):
            family = [*parents, child]
            rows, weights = self.matrix[family], self.weights
            if np.isnan(rows).any():
                complete = ~np.isnan(rows).any(axis=0)
                rows, weights = np.ascontiguousarray(rows[:, complete]), weights[complete]
            if not parents or len(weights) < _FEWEST_ROWS:
                continue
            members = [self.quantities[i] for i in family]
            effects |= edge_effects(members, rows, weights, nodes[child], self.fitting.local)
            cost = self.score.per_edge(rows.shape[1], count)
            for parent, gain in zip(parents, self._gains(family, rows), strict=False):
                edge = nodes[parent].name, nodes[child].name
                strengths[edge] = float(gain + odds[child, parent] - cost) / math.log(10)
        provenance = {
            "version": __version__,
            "individuals": self.matrix.shape[1],
            "settings": settings,
        }
        return Network(tuple(nodes), strengths=strengths, effects=effects, provenance=provenance)

    def _nodes(self, dag: Parents) -> list[Node]:
        random = random_stream(self.seed, "parameters")
        linear = fit_parameters(
            self.quantities, self.matrix, dag, self.fitting, random, self.weights
        )
        nodes = list(linear)
        for i in outcomes_in(self.variables):
            nodes[i] = self._outcome(i, dag[i], Network(linear), random)
        for i, node in enumerate(nodes):
            if isinstance(node, GaussianNode) and (allele := counted_allele(self.variables[i])):
                nodes[i] = replace(node, allele=allele)
        return nodes

    def _outcome(
        self, node: int, parents: Sequence[int], linear: Network, random: np.random.Generator
    ) -> Node:
        gaps = np.isnan(self.matrix)
        complete = ~gaps[[*parents, node]].any(axis=0)
        if complete.sum() >= _NEARLY_ALL * (~gaps[node]).sum():
            matrix, weights = self.matrix[:, complete], self.weights[complete]
        else:
            imputer = Imputer(self.matrix[:, ~gaps[node]], _IMPUTATIONS, random, self.matrix)
            imputer.update(linear, sweeps=10)
            matrix, weights = (
                imputer.matrix,
                np.tile(self.weights[~gaps[node]] / _IMPUTATIONS, _IMPUTATIONS),
            )
        liability = Liability(self.quantities, matrix, node, parents, self.fitting)
        if liability.separates(weights):
            log.warning(
                "The parents of %s separate some or all cases from the controls perfectly. Its "
                "coefficients are kept finite, but show little more than the direction.",
                self.variables[node].name,
            )
        return liability.nodes(self.variables[node], liability.fit(weights[None]))[0]

    @cached_property
    def _whole_scorer(self) -> Scorer | None:
        scorable = all(len(variable.states) <= MOST_STATES for variable in self.variables)
        usable = scorable and not np.isnan(self.matrix).any()
        return Scorer(self.quantities, self.matrix, self.score) if usable else None

    def _gains(self, family: list[int], rows: Floats) -> Sequence[float]:
        """What each parent adds to the score, but for its edge's cost; nothing if unknown."""
        members, places = [self.quantities[i] for i in family], list(range(len(family)))
        if members[-1].role == "outcome":
            return self._probit_gains(members, rows)
        if any(len(member.states) > MOST_STATES for member in members):
            return []
        scorer = self._whole_scorer or Scorer(members, rows, self.score, nodes=len(self.variables))
        *parents, child = family if self._whole_scorer else places
        gains = np.full(len(scorer.sizes), -np.inf)
        gains[parents] = 0
        return (-gains[parents]).tolist() if scorer.row(child, parents, gains) > UNFIT / 2 else []

    def _probit_gains(self, members: list[Variable], rows: Floats) -> list[float]:
        everyone, cost = np.ones((1, rows.shape[1])), self.score.per_coefficient(rows.shape[1])
        parents, plain = list(range(len(members) - 1)), replace(self.fitting, prior=0)

        def scored(own: list[int]) -> float:
            fit = Liability(members, rows, len(parents), own, plain).fit(everyone)
            return float(fit.log_likelihood[0] - cost * fit.coefficients.size)

        whole = scored(parents)
        return [
            whole - scored([other for other in parents if other != parent]) for parent in parents
        ]

    def _report_sparse(self, nodes: Sequence[Node]) -> None:
        sparse = [n.name for n in nodes if n.borrowed or n.borrowed_shifts]
        if sparse:
            log.warning(
                "Some combinations of parents have too few individuals for a fit of their own, and "
                "borrow from the pooled fit, in %s: %s.",
                counted(len(sparse), "node"),
                listing(sparse),
            )


def parents_first(network: Network) -> Network:
    """The same network with its nodes, and its members', in the order in which it is saved."""

    def ordered(own: Network) -> Network:
        return replace(own, nodes=tuple(own.nodes[i] for i in network.order))

    ensemble = network.ensemble
    if ensemble:
        ensemble = replace(ensemble, members=tuple(map(ordered, ensemble.members)))
    return replace(ordered(network), ensemble=ensemble)
