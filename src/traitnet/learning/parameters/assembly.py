"""From a graph and the data to a finished Network: parameters, edge effects and notes."""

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
from traitnet.genetics.markers import copies_of
from traitnet.learning.parameters.batch import Rows
from traitnet.learning.parameters.effects import edge_effects, ordinary_effects
from traitnet.learning.parameters.estimation import Family, Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_parameters
from traitnet.learning.parameters.graphs import fit_graphs
from traitnet.learning.parameters.imputation import Imputer
from traitnet.learning.parameters.liabilities import (
    Liability,
    PlainProbit,
    as_quantities,
    liabilities_in,
    population_weights,
)
from traitnet.learning.scores.score import MOST_STATES, Score, Scorer
from traitnet.network.graph import Parents
from traitnet.network.network import EdgeEffect, Network
from traitnet.network.nodes import Node, OrderedNode
from traitnet.network.structure import Edge
from traitnet.version import __version__

_FEWEST_ROWS = 4
_NEARLY_ALL = 0.9  # with this share of a probit's rows complete, imputing the rest adds nothing
_IMPUTATIONS = 20
_LOG_TEN = math.log(10)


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
    def weights(self) -> Floats:
        return population_weights(self.variables, self.matrix, self.fitting.prevalence)

    @cached_property
    def _has_gaps(self) -> bool:
        return bool(np.isnan(self.matrix).any())

    @cached_property
    def _random(self) -> np.random.Generator:
        return random_stream(self.seed, "parameters")

    def network(self, dag: Parents, settings: dict[str, Any]) -> Network:
        """An edge's strength and standard error come from its family's complete rows."""
        nodes, strengths, effects = self._nodes(dag), {}, dict[Edge, EdgeEffect]()
        self._report_sparse(nodes)
        count, rows = len(nodes), Rows.of(self.matrix, self.weights[None])
        ordinary = ordinary_effects(self.variables, rows, dag, nodes, self.fitting)
        scored, odds = self._gains_at_once(dag), np.broadcast_to(self.log_odds, (count, count))
        for child, parents in enumerate(dag):
            if not parents:
                continue
            node, family, size = nodes[child], [*parents, child], len(self.weights)
            gains, found = scored.get(child), ordinary.get(child)
            if gains is None or found is None:
                values, weights = self._complete_rows(family)
                variables, size = [self.variables[i] for i in family], len(weights)
            if size < _FEWEST_ROWS:
                continue
            if found is None:
                found = edge_effects(variables, values, weights, node, self.fitting)
            effects |= found
            gains = self._gains(variables, values, node) if gains is None else gains
            cost = self.score.per_edge(size, count)
            for parent, gain in zip(parents, gains, strict=False):
                strength = float(gain + odds.item(child, parent) - cost) / _LOG_TEN
                strengths[nodes[parent].name, node.name] = strength
        individuals = self.matrix.shape[1]
        provenance = {"version": __version__, "individuals": individuals, "settings": settings}
        scores = tuple({id(v.scores): v.scores for v in self.variables if v.scores}.values())
        return Network(
            tuple(nodes), strengths=strengths, effects=effects, provenance=provenance, scores=scores
        )

    def _complete_rows(self, family: list[int]) -> tuple[Floats, Floats]:
        rows = self.matrix.take(family, axis=0)
        if not (self._has_gaps and np.isnan(rows).any()):
            return rows, self.weights
        complete = ~np.isnan(rows).any(axis=0)
        return rows.compress(complete, axis=1), self.weights[complete]

    def _nodes(self, dag: Parents) -> list[Node]:
        childless = sorted(set(liabilities_in(self.variables)).difference(*dag))
        data = as_quantities(self.variables, childless), self.matrix
        if self._has_gaps:
            linear = fit_parameters(*data, dag, self.fitting, self._random, self.weights)
        else:
            (linear,) = fit_graphs(*data, [dag], self.weights[None], self.fitting)
        nodes = list(linear)
        for i in childless:
            nodes[i] = self._probit(i, dag[i], Network(linear))
        for i, variable in enumerate(self.variables):
            if variable.role == "genotype":  # new data are checked against these
                values = self.matrix[i][~np.isnan(self.matrix[i])]
                copies = copies_of(variable, values.astype(np.intp) if variable.states else values)
                allele, other = variable.allele, variable.other_allele
                nodes[i] = replace(nodes[i], allele=allele, other_allele=other, copies=copies)
        return nodes

    def _probit(self, node: int, parents: Sequence[int], linear: Network) -> Node:
        gaps = np.isnan(self.matrix)
        complete = ~gaps[[*parents, node]].any(axis=0)
        matrix, weights = self.matrix[:, complete], self.weights[complete]
        if complete.sum() < _NEARLY_ALL * (~gaps[node]).sum():
            others = ~gaps[node] & ~complete
            imputer = Imputer(self.matrix[:, others], _IMPUTATIONS, self._random, self.matrix)
            imputer.update(linear, sweeps=10)
            matrix = np.hstack([matrix, imputer.matrix])
            weights = np.append(weights, np.tile(self.weights[others] / _IMPUTATIONS, _IMPUTATIONS))
        family = Family(self.variables, node, parents)
        return Liability(family, family.rows(matrix, weights[None]), self.fitting).nodes()[0]

    def _gains_at_once(self, dag: Parents) -> dict[int, list[float]]:
        """By child, `_gains` for those that one scorer of all the data can give."""
        variables = self.variables
        if self._has_gaps or any(len(v.states) > MOST_STATES or v.founders for v in variables):
            return {}
        families = {i: x for i, x in enumerate(dag) if x and not variables[i].has_liability}
        if not families:
            return {}
        return Scorer(variables, self.matrix, self.score, adds=False).losses(families)

    def _gains(self, variables: list[Variable], rows: Floats, node: Node) -> list[float]:
        """What each parent adds to the score, but for its edge's cost; nothing if unknown."""
        if isinstance(node, OrderedNode):
            return self._probit_gains(variables, rows, node)
        if any(len(variable.states) > MOST_STATES for variable in variables):
            return []
        scorer = Scorer(variables, rows, self.score, nodes=len(self.variables), adds=False)
        child = len(variables) - 1
        return scorer.losses({child: range(child)})[child]

    def _probit_gains(
        self, variables: list[Variable], rows: Floats, node: OrderedNode
    ) -> list[float]:
        probit, child = PlainProbit(variables, rows, node, self.fitting), variables[-1]
        if probit.separates():
            log.warning(
                "The parents of %s separate some or all %s perfectly. Its coefficients are kept "
                "finite, but show little more than the direction.",
                child.name,
                "cases from the controls" if child.role == "outcome" else "of its states",
            )
        cost = self.score.per_coefficient(rows.shape[1])
        return [loss - cost * parameters for loss, parameters in probit.losses()]

    def _report_sparse(self, nodes: Sequence[Node]) -> None:
        sparse = [n.name for n in nodes if n.borrowed or n.borrowed_shifts]
        if sparse:
            log.warning(
                "Some combinations of parents have too few individuals for a fit of their own, and "
                "borrow from the pooled fit, in %s: %s.",
                counted(len(sparse), "node"),
                listing(sparse),
            )
