"""The mixed model for a network: learn from values made independent, then restore their scale.

Every search, score and estimator then works as it does for unrelated individuals. Genotypes and
covariates stay as they are, so each one's evidence is scaled by the information that kinship
leaves in it (GRAMMAR-Gamma; Svishcheva et al. 2012).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, log
from traitnet.data.dataset import Variable
from traitnet.learning.confounding import roughly_filled
from traitnet.learning.genome.polygenic import polygenic_of
from traitnet.learning.genome.study import Relatives
from traitnet.learning.hidden.confounders import DOUBT
from traitnet.learning.options import Local
from traitnet.learning.parameters.effects import step_of
from traitnet.learning.parameters.liabilities import as_quantities, liabilities_in
from traitnet.learning.problem import Problem
from traitnet.learning.recipe import Recipe
from traitnet.learning.scores.columns import contrasts, encoded
from traitnet.network.graph import Parents
from traitnet.network.network import EdgeEffect, Network
from traitnet.network.nodes import GaussianNode, Node, OrderedNode
from traitnet.network.noise import with_noise_scaled
from traitnet.stats.independent import Independent
from traitnet.stats.linear import basis_of, fitted
from traitnet.stats.mixed import Whitener

_DRAWS = 20  # of the genotypes' and covariates' effects, for an ensemble
_FEWEST_ROWS = 10
_STEEPEST = 5.0  # the SD of a liability's mean, where the parents all but decide the outcome


class MixedModel:
    """`variables` and `matrix` are what to learn from. An ordered node is continuous there."""

    def __init__(
        self,
        variables: Sequence[Variable],
        matrix: Floats,
        relatives: Relatives,
        recipe: Recipe,
        nodes: int,
    ) -> None:
        """`nodes` counts the variables that an edge pays for."""
        self._given, self._raw, self._relatives = variables, matrix, relatives
        quantities = as_quantities(variables, ordered := liabilities_in(variables))
        self._quantities = quantities
        self._moved = np.array([v.is_response and not v.discrete for v in quantities])
        if ordered and (recipe.prevalence or recipe.score.local == "full"):
            self._moved[:] = False
            log.warning(
                "With an outcome or an ordered trait and %s, the mixed model only decides which "
                "edges are possible. Their sizes, errors and support take the individuals as "
                "unrelated.",
                "--prevalence" if recipe.prevalence else "`--local full`",
            )
        self._filled, self._local = roughly_filled(quantities, matrix), recipe.score.local
        sizes = np.array(
            [contrasts(v, self._local).shape[1] if v.states else 1 for v in quantities]
        )
        self._costs = recipe.score.edge_costs(matrix.shape[1], nodes, np.outer(sizes, sizes))
        self.variables = [
            replace(quantity, role="trait") if moved else variable
            for variable, quantity, moved in zip(variables, quantities, self._moved, strict=True)
        ]
        self.matrix = matrix.copy()
        if self._moved.any():
            basis = self._basis(np.flatnonzero(~self._moved).tolist())
            self._independent = Independent(*relatives.covariance, basis)
            values = self._independent(matrix[self._moved])
            self._residuals = values - fitted(values, basis)
            self.matrix[self._moved] = np.where(np.isnan(matrix[self._moved]), np.nan, values)

    def _basis(self, nodes: Sequence[int], local: Local | None = None) -> Floats:
        """Orthonormal rows for the intercept and these nodes."""
        variables, rows = [self._quantities[i] for i in nodes], self._filled[list(nodes)]
        rows = encoded(variables, rows, local or self._local)[0] if nodes else rows
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= rows.std(axis=1, keepdims=True) + 1e-300
        return basis_of(np.vstack([np.ones(rows.shape[1]), rows]))

    @cached_property
    def _whitened(self) -> dict[int, Floats]:
        """For each node that stays as it is, its orthonormal columns once they are whitened."""
        fixed = np.flatnonzero(~self._moved).tolist()
        ones = np.ones((1, self.matrix.shape[1]))
        blocks = [self._basis([node], "dosage") for node in fixed]
        blocks = [block - block.mean(axis=1, keepdims=True) for block in blocks]
        blocks = [basis_of(block) for block in blocks]
        whiten = Whitener(*self._relatives.covariance)
        rows = whiten(np.vstack([ones, *blocks])).astype(float)
        rows = rows[1:] - fitted(rows[1:], basis_of(rows[:1]))
        stops = np.cumsum([len(block) for block in blocks], dtype=int)
        return dict(zip(fixed, np.split(rows, stops), strict=False))

    @cached_property
    def _information(self) -> Floats:
        """[child, parent]: what relatives tell of a slope, as a share of what others would."""
        shares = np.ones((len(self._moved),) * 2)
        if self._relatives.noise is not None and self._moved.any():
            shares[np.ix_(self._moved, ~self._moved)] = self._weighted_information()
            return shares
        for node, rows in self._whitened.items():
            each = np.maximum(np.linalg.eigvalsh(rows @ rows.T), 1e-3)
            shares[self._moved, node] = 1 / (1 / each).mean()
        return shares

    def _weighted_information(self) -> list[float]:
        """For each node that stays as it is, from the fit of them all that `matrix` holds.

        Weighted lines may keep all their markers, and the more those are, the less weights gain.
        """
        basis, count = self._independent.basis, self.matrix.shape[1]
        whitened = Whitener(*self._relatives.covariance)(basis).astype(float)
        covariance = np.linalg.inv(whitened @ whitened.T)
        scatter = (count - len(basis) + covariance.trace()) / count  # of a trait without parents
        blocks = (self._basis([node]) for node in np.flatnonzero(~self._moved).tolist())
        centred = (basis_of(x - x.mean(axis=1, keepdims=True)) @ basis.T for x in blocks)
        return [scatter * len(x) / np.vdot(x @ covariance, x) if len(x) else 1 for x in centred]

    @property
    def odds(self) -> Floats:
        """[child, parent]: log odds under which an edge must pay with its true evidence."""
        return self._costs * (1 - 1 / self._information)

    def problem(self, problem: Problem) -> Problem:
        """A problem of the data as they were given, under the mixed model."""
        rules = problem.rules
        possible = ~self._linked_by_kinship_alone() | rules.required
        tabled = np.outer([variable.tabled for variable in self.variables], self._moved)
        self.check_children([np.flatnonzero(parents).tolist() for parents in rules.required])
        moved = zip(self.variables, problem.variables, self._moved, strict=True)
        # A confounder is told by QTLs alone, whose evidence is overstated as much as for an edge.
        shares = self._information[np.ix_(self._moved, rules.genotypes)]
        overstated = max(float((1 / shares).mean()), 1) if shares.size else 1
        return replace(
            problem,
            variables=[new if is_moved else old for new, old, is_moved in moved],
            matrix=self.matrix,
            rules=rules._replace(
                allowed=rules.allowed & possible & ~tabled, permitted=rules.permitted & possible
            ),
            log_odds=problem.log_odds + self.odds,
            confounder_cost=problem.confounder_cost + DOUBT * (overstated - 1),
        )

    def check_children(self, dag: Parents) -> None:
        """A table cannot follow a node that is continuous here."""
        for child, parents in zip(self.variables, dag, strict=True):
            for parent in (self.variables[i] for i in parents if child.tabled and self._moved[i]):
                raise InputError(
                    f"Under the mixed model, the discrete {child.name} cannot be a child of "
                    f"{parent.name}. Add `--ordered {child.name}`, or --no-kinship."
                )

    def _linked_by_kinship_alone(self) -> Bools:
        """Pairs of unchanged nodes, such as unlinked markers, that only families tie together."""
        barred, fixed = np.zeros(self._costs.shape, dtype=bool), list(self._whitened)
        if fixed and self._relatives.kinship is not None:
            blocks = [basis_of(rows) for rows in self._whitened.values()]
            rows, starts = np.vstack(blocks), np.cumsum([0, *map(len, blocks[:-1])])
            shared = np.add.reduceat(np.add.reduceat((rows @ rows.T) ** 2, starts), starts, axis=1)
            pairs = np.ix_(fixed, fixed)
            barred[pairs] = shared < -np.expm1(-2 * self._costs[pairs] / rows.shape[1])
        return barred

    def doubted(self, problem: Problem, random: np.random.Generator) -> Problem:
        """The problem in copies whose genotypes' effects differ by what resampling would miss.

        The first copy stays as it is.
        """
        if not self._moved.any():
            return problem
        copies, count = max(problem.copies, _DRAWS), problem.individuals
        matrix = np.tile(problem.matrix, copies // problem.copies)
        doubt = self._independent.further_doubt()
        free = max(count - len(doubt), 1)
        for start in range(count, matrix.shape[1], count):
            sizes = self._residuals @ random.standard_normal((count, len(doubt))) / free**0.5
            matrix[self._moved, start : start + count] += sizes @ doubt
        return replace(problem, matrix=matrix, copies=matrix.shape[1] // count)

    def restored(self, network: Network) -> Network:
        """A network of `matrix` as one of the data, with its outcomes and its polygenic effects."""
        places = {variable.name: i for i, variable in enumerate(self.variables)}
        shares, liabilities = dict[str, float](), dict[str, _Link]()
        for place in np.flatnonzero(self._moved).tolist():
            name = self.variables[place].name
            rows = [places[parent] for parent in network[name].parents]
            raw, means = (self._means(network, name, x[rows]) for x in (self._raw, self.matrix))
            known = ~np.isnan(raw + self._raw[place])
            if (given := self._given[place]).has_liability:
                hidden = sum(cause.loadings.get(name, 0) ** 2 for cause in network.hidden)
                states = self._raw[place][~np.isnan(self._raw[place])].astype(np.intp)
                counts = np.maximum(np.bincount(states, minlength=len(given.states)), 0.1)
                liabilities[name] = _as_liability(given, raw[~np.isnan(raw)], counts, hidden)
            elif known.sum() >= _FEWEST_ROWS + len(rows):
                left = (self._raw[place] - raw)[known], (self.matrix[place] - means)[known]
                shares[name] = float((left[0].var() + 1e-300) / (left[1].var() + 1e-300))

        slopes = {name: link.slope for name, link in liabilities.items()}

        def rescaled(member: Network) -> Network:
            member = with_noise_scaled(member, shares | {x: s**2 for x, s in slopes.items()})
            return replace(member, nodes=tuple(_with_states(x, liabilities) for x in member.nodes))

        def information(parent: str, child: str) -> float:
            return float(self._information[places[child], places[parent]])

        def corrected(parent: str, child: str, effect: EdgeEffect) -> EdgeEffect:
            slope = slopes.get(child, 1.0)
            error = effect.error and effect.error * slope / information(parent, child) ** 0.5
            per = step_of(liabilities[parent].variable) if parent in liabilities else effect.per
            return effect._replace(size=effect.size * slope, error=error, per=per)

        ensemble = network.ensemble
        return replace(
            rescaled(network),
            ensemble=ensemble and replace(ensemble, members=tuple(map(rescaled, ensemble.members))),
            strengths={edge: x * information(*edge) for edge, x in network.strengths.items()},
            effects={edge: corrected(*edge, x) for edge, x in network.effects.items()},
            polygenic=None
            if self._relatives.kinship is None
            else polygenic_of(network, self._relatives, self._reduced(network), slopes),
        )

    def _reduced(self, network: Network) -> dict[str, tuple[Floats, Floats]]:
        """Each trait's values, and a basis for the genotypes and covariates above it."""
        places = {variable.name: i for i, variable in enumerate(self.variables)}
        above: dict[str, set[str]] = {}
        for node in (network.nodes[i] for i in network.order):
            above[node.name] = set(node.parents).union(*(above[x] for x in node.parents))
        return {
            name: (
                self._raw[places[name]],
                self._basis(sorted(places[x] for x in names if not self._moved[places[x]])),
            )
            for name, names in above.items()
            if self._moved[places[name]] and self._relatives.genome
        }

    @staticmethod
    def _means(network: Network, name: str, values: Floats) -> Floats:
        """A node's mean given its parents' `values`; NaN where one has a gap."""
        node, known = network[name], ~np.isnan(values).any(axis=0)
        assert isinstance(node, GaussianNode)
        sizes = [len(network[parent].states) for parent in node.parents]
        states = {i: values[i, known].astype(np.intp) for i, size in enumerate(sizes) if size}
        intercept, slopes, _ = node.regression((sizes, range(len(sizes)), states))
        means = np.full(values.shape[1], np.nan)
        means[known] = intercept + sum(slope * values[i, known] for i, slope in slopes.items())
        return means


class _Link(NamedTuple):
    """The liability of a node is above its k-th cut where slope * grade + intercepts[k] > noise."""

    variable: Variable
    intercepts: Floats
    slope: float


def _as_liability(variable: Variable, means: Floats, counts: Floats, hidden: float) -> _Link:
    """What turns a linear model of the states' numbers into a probit.

    It keeps the states' shares and each parent's average effect on the grade (Dempster and Lerner
    1950). `hidden` is the variance that hidden causes add to the linear model.
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr

    rates = 1 - counts.cumsum()[:-1] / counts.sum()  # of lying above each cut
    means = means if len(means) else rates.sum(keepdims=True)
    steepest = _STEEPEST / max(float(means.std()), 0.01)

    def intercepts(slope: float) -> Floats:
        def excess(at: float, rate: float) -> float:
            return float(ndtr(at + slope * means).mean() - rate)

        reach = 10 + slope * float(np.abs(means).max())
        return np.array([brentq(excess, -reach, reach, (rate,)) for rate in rates])

    def shortfall(slope: float) -> float:
        densities = np.exp(-((intercepts(slope)[:, None] + slope * means) ** 2) / 2)
        return float(1 - slope * densities.mean(axis=1).sum() * NormalDist().pdf(0))

    slopes = np.geomspace(1 / len(rates), steepest, 40)
    gaps = np.array([shortfall(slope) for slope in slopes])
    first = int(np.argmax(gaps < 0))  # where no slope is steep enough, the nearest serves
    slope = brentq(shortfall, *slopes[first - 1 : first + 1]) if first else slopes[gaps.argmin()]
    stretch = max(1 - slope**2 * hidden, 0.1) ** -0.5
    return _Link(variable, intercepts(slope) * stretch, float(slope * stretch))


def _with_states(node: Node, links: Mapping[str, _Link]) -> Node:
    """The node with shifts for its ordered parents, and with a liability if it is ordered too."""
    if not isinstance(node, GaussianNode):
        return node
    if graded := [i for i, parent in enumerate(node.continuous_parents) if parent in links]:
        names, slopes = node.continuous_parents, node.coefficients[0]
        shifts = {
            names[i]: slopes[i] * np.arange(len(links[names[i]].variable.states)) for i in graded
        }
        node = replace(
            node,
            continuous_parents=tuple(name for name in names if name not in links),
            coefficients=np.delete(node.coefficients, graded, axis=1),
            shifts={**node.shifts, **shifts},
        )
    if node.name not in links:
        return node
    variable, intercepts, slope = links[node.name]
    liability = replace(
        node,
        intercepts=intercepts[0] + slope * node.intercepts,
        coefficients=slope * node.coefficients,
        variances=np.ones_like(node.variances),
        shifts={parent: slope * shift for parent, shift in node.shifts.items()},
    )
    cuts = intercepts[0] - intercepts
    return OrderedNode.over(liability, variable.states, cuts=cuts, role=variable.role)
