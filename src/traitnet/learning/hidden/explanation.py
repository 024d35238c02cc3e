"""A graph with its hidden causes, which are fitted as further columns and then folded away."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Variable
from traitnet.learning.hidden.confounders import Pair, find_confounders, residual_of
from traitnet.learning.hidden.factors import refitted
from traitnet.learning.problem import Problem
from traitnet.learning.scores.columns import Columns, standardised
from traitnet.network.graph import Parents
from traitnet.network.hidden import HiddenCause
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode, Node
from traitnet.stats.factors import FactorScores, FactorValues
from traitnet.stats.linear import basis_of

_OWN_SHARE = 0.01  # of its noise, a confounded trait keeps this much, so that it has a density
_EXACT_WORK = 10**8  # multiplications that exact cross products may cost


class Explanation(NamedTuple):
    dag: Parents
    factors: FactorScores | None = None  # on the data's own columns
    pairs: Sequence[Pair] = ()
    near: Collection[Pair] = ()  # the pairs that a resample should try

    @property
    def anchors(self) -> list[int]:
        """The traits whose residuals stand for confounders."""
        return sorted({anchor for anchor, _ in self.pairs})


def explained(
    problem: Problem, dag: Parents, weights: Floats | None, among: Collection[Pair] | None = None
) -> Explanation:
    """The factors fitted again to this graph and these weights, and then its confounders."""
    factors = problem.factors
    if factors is None and not (problem.rules.genotypes.any() and problem.traits):
        return Explanation(dag)
    columns = problem.columns if weights is None else Columns.under(*problem.design, weights)
    if factors is not None:
        scores = factors._replace(weights=factors.weights * columns.spreads)
        if not problem.carried:
            regressions = columns.regressions(problem.responses, dag)
            scores = refitted(regressions, scores, problem.individuals).scores
        factors = scores._replace(weights=scores.weights / columns.spreads)
        columns = columns._replace(correlations=scores.partial(columns.correlations))
    dag, pairs, near = find_confounders(problem, columns, dag, among)
    return Explanation(dag, factors, pairs, near)


class Extended:
    """The data and the graph with a column for each hidden cause, after the measured ones.

    A factor's column is one draw from its posterior. Its mean alone would hold too little
    variance, and too much of each trait's own noise.
    """

    def __init__(
        self,
        found: Explanation,
        problem: Problem,
        variables: Sequence[Variable],
        matrix: Floats,
        random: np.random.Generator | None,
        weights: Floats,
        exact: bool = False,
    ) -> None:
        """`matrix` is the problem's, or its first copy with the gaps as they were.

        With `exact`, the draw's cross products are the expected ones, where the rows allow that.
        """
        self.variables, self.matrix, self.dag = list(variables), matrix, found.dag
        self.carried = [variables[i].name for i in problem.carried]
        self.confounded = {node for pair in found.pairs for node in pair}
        self.factors: list[str] = []
        self.anchors: dict[str, str] = {}  # of each confounder
        if found.factors is None and not found.pairs:
            return
        design, count = problem.design[0][:, : matrix.shape[1]], len(variables)
        drawn = design[:0]
        if found.factors is not None:
            assert random is not None, "only factors are drawn"
            drawn = _drawn(found.factors, design, random, exact)
        self.factors = [self._added("factor", number) for number in range(len(drawn))]
        loaded, families = set(problem.responses), [list(parents) for parents in found.dag]
        for node in loaded:
            families[node] += range(count, count + len(drawn))
        residuals = []
        for anchor in found.anchors:
            inputs = design[[anchor, *problem.columns_of(found.dag[anchor])]]
            scaled = standardised(np.vstack([inputs, drawn]), weights)[0]
            gram = (scaled * weights) @ scaled.T / weights.sum()
            residual = residual_of(gram, 0, list(range(1, len(gram)))) @ scaled
            residuals.append(np.where(np.isnan(matrix[anchor]), np.nan, residual))
            for child in (child for other, child in found.pairs if other == anchor):
                families[child].append(len(self.variables))
            self.anchors[self._added("confounder", len(self.anchors))] = variables[anchor].name
        self.matrix = np.vstack([matrix, drawn, *residuals])
        self.dag = families + [[] for _ in self.variables[count:]]

    def _added(self, kind: str, number: int) -> str:
        name, taken = f"{kind}{number + 1}", {v.name for v in self.variables}
        while name in taken:
            name = f"hidden_{name}"
        self.variables.append(Variable(name, "covariate"))
        return name

    def padded(self, log_odds: Floats | float) -> Floats | float:
        """The measured nodes' log odds, [child, parent], with 0 for the hidden causes."""
        if not isinstance(log_odds, np.ndarray):
            return log_odds
        return np.pad(log_odds, (0, len(self.variables) - len(log_odds)))

    def folded(self, network: Network) -> Network:
        """A network fitted to these columns, as one of the measured nodes and their causes."""
        names = *self.carried, *self.factors, *self.anchors
        roots = {name: _gaussian(network[name]) for name in names}
        if not roots:
            return network
        loadings: dict[str, dict[str, float]] = {name: {} for name in roots}
        nodes = {n.name: _without(n, roots, loadings) for n in network.nodes if n.name not in roots}
        causes = [HiddenCause(name, "factor", loadings[name]) for name in self.factors]
        for name, anchor in self.anchors.items():
            # The confounder carries nearly all of the anchor's noise, and no covariance changes.
            slopes = loadings[name]
            room = min(
                _gaussian(nodes[x]).variances[0] / (s * s + 1e-300) for x, s in slopes.items()
            )
            share = 1 / (1 + _OWN_SHARE * min(room, 1))
            loaded = {anchor: float(share * _gaussian(nodes[anchor]).variances[0]) ** 0.5}
            loaded |= {child: float(slope / share**0.5) for child, slope in slopes.items()}
            for node, loading in loaded.items():
                taken = loading**2 - slopes.get(node, 0) ** 2
                fit = _gaussian(nodes[node])
                nodes[node] = replace(fit, variances=fit.variances - taken)
            causes.append(HiddenCause(name, "confounder", loaded))
        if adjustment := network.adjustment:
            wide = self.folded(replace(network.adjusted, adjustment=None))
            fits = tuple(wide[x.name] for x in adjustment.nodes)
            adjustment = adjustment._replace(nodes=fits, hidden=wide.hidden)
        return replace(
            network,
            nodes=tuple(nodes.values()),
            strengths={e: x for e, x in network.strengths.items() if e[0] not in roots},
            effects={e: x for e, x in network.effects.items() if e[0] not in roots},
            hidden=tuple(causes),
            adjustment=adjustment,
        )


def _drawn(
    factors: FactorScores, design: Floats, random: np.random.Generator, exact: bool
) -> Floats:
    columns, rows = design.shape
    exact = exact and rows > 2 * (columns + factors.number) and rows * columns**2 < _EXACT_WORK
    span = np.vstack([np.ones(rows), standardised(design)[0]]) if exact else None
    values = FactorValues(factors.weights @ design, factors.covariance)
    return values.drawn(random, None if span is None else basis_of(span))


def _gaussian(node: Node) -> GaussianNode:
    assert isinstance(node, GaussianNode)
    return node


def _without(
    node: Node, roots: dict[str, GaussianNode], loadings: dict[str, dict[str, float]]
) -> Node:
    """The node without these parents. Its slopes on them, per SD, are entered in `loadings`."""
    if not isinstance(node, GaussianNode) or roots.keys().isdisjoint(node.continuous_parents):
        return node
    intercept, kept = node.intercepts[0], {}
    for parent, slope in zip(node.continuous_parents, node.coefficients[0].tolist(), strict=True):
        if root := roots.get(parent):
            intercept += slope * root.intercepts[0]
            loadings[parent][node.name] = slope * float(root.variances[0]) ** 0.5
        else:
            kept[parent] = slope
    return replace(
        node,
        continuous_parents=tuple(kept),
        intercepts=np.array([intercept]),
        coefficients=np.array([list(kept.values())]),
    )
