"""One node's parameters from weighted rows, for several sets of weights at once.

A set of weights is the data themselves, a resample, or a posterior draw.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import require_choice, require_range
from traitnet.data.dataset import Variable
from traitnet.learning.scores.score import Local, contrasts
from traitnet.network.nodes import DiscreteNode, GaussianNode, Node
from traitnet.network.nodes.configurations import check_table_size
from traitnet.stats.design import centred_coding, indicators
from traitnet.stats.linear import solve_normal_equations

_FLOOR = 1e-9  # the least variance, as a share of the trait's own
_LONE = 1.5  # a group of fewer individuals would put one of them into the model


@dataclass(frozen=True)
class Fitting:
    local: Local = "additive"
    prior: float = 1.0  # imaginary individuals
    prevalence: float | None = None  # the outcome's share in the population

    def __post_init__(self) -> None:
        require_choice("local model", self.local, get_args(Local))
        require_range("--prior", self.prior, 0, 10**9)
        if self.prevalence is not None:
            require_range("--prevalence", self.prevalence, 1e-6, 0.99)

    @property
    def fewest_rows(self) -> float:
        """A group needs more rows than this, beyond its coefficients, for a fit of its own."""
        return _LONE if self.prior else 0.5


class Rows(NamedTuple):
    """A family's rows. The child comes last in `states` or in `values`."""

    states: Ints  # (discrete members, rows)
    values: Floats  # (continuous members, rows)
    weights: Floats  # (sets, rows)
    seen: Bools  # (rows,): whether the child's value was observed
    covariances: Floats | None = None  # (continuous, continuous, rows), where values are estimates

    @property
    def heads(self) -> Floats:
        """Weights that count each individual with an observed child once at most."""
        return np.minimum(self.weights, 1) * self.seen


class Family:
    def __init__(self, variables: Sequence[Variable], child: int, parents: Sequence[int]) -> None:
        self.node, self.child = child, variables[child]
        self.members = [*parents, child]
        self.discrete = [i for i in self.members if variables[i].states]
        self.continuous = [i for i in self.members if not variables[i].states]
        self.loci = [variables[i] for i in self.discrete if i != child]
        self.inputs = tuple(variables[i].name for i in self.continuous if i != child)
        self.shape = [len(variables[i].states) for i in self.discrete]

    def rows(self, matrix: Floats, weights: Floats, seen: Bools | None = None) -> Rows:
        seen = np.ones(matrix.shape[1], dtype=bool) if seen is None else seen
        return Rows(matrix[self.discrete].astype(np.intp), matrix[self.continuous], weights, seen)

    def estimate(self, rows: Rows, fitting: Fitting, ml: bool = False) -> list[Node]:
        """`ml` divides sums of squares by the rows, as EM needs, not by the degrees of freedom."""
        if self.child.states:
            return self._tables(rows, fitting)
        regression = _Regression(self, rows, fitting, ml)
        if fitting.local == "full" and self.loci and self.child.role != "outcome":
            check_table_size(self.child.name, [*self.shape, (len(self.continuous) + 1) ** 2])
            return regression.by_configuration()
        return regression.additive()

    def totals(self, rows: Rows, amounts: Floats) -> Floats:
        """(sets, cells of the discrete members): the sum of each set's amounts."""
        cells, sets = math.prod(self.shape), len(amounts)
        cell = rows.states[0]
        for size, states in zip(self.shape[1:], rows.states[1:], strict=True):
            cell = cell * size + states
        places = cell + cells * np.arange(sets)[:, None] if sets > 1 else cell
        sums = np.bincount(places.ravel(), amounts.ravel(), sets * cells)
        return np.asarray(sums, dtype=float).reshape(sets, cells)

    def _tables(self, rows: Rows, fitting: Fitting) -> list[Node]:
        """The prior is spread over the configurations, and over states as in the pooled counts."""
        child = self.child
        check_table_size(child.name, self.shape)
        counts = self.totals(rows, rows.weights).reshape(len(rows.weights), -1, len(child.states))
        pooled = counts.sum(axis=1, keepdims=True) + fitting.prior / len(child.states) + 1e-300
        few = (
            self.totals(rows, rows.heads).reshape(counts.shape).sum(axis=2, keepdims=True)
            < fitting.fewest_rows
        )
        empty = few if fitting.prior else counts.sum(axis=2, keepdims=True) < 1e-9
        if fitting.prior and not self.loci:
            counts = pooled
        else:
            share = np.where(empty, 1.0, fitting.prior / counts.shape[1])
            counts = counts * ~empty + share * (pooled / pooled.sum(axis=2, keepdims=True))
        counts[counts < 1e-290] = 0
        tables = counts / counts.sum(axis=2, keepdims=True)
        parents = tuple(locus.name for locus in self.loci)
        return [
            DiscreteNode(child.name, child.states, parents, table, child.role, child.transform, own)
            for table, own in zip(tables, _listed(few[:, :, 0]), strict=True)
        ]


def _listed(flags: Bools) -> list[tuple[int, ...]]:
    found: list[tuple[int, ...]] = [()] * len(flags)
    for line, place in np.argwhere(flags).tolist():
        found[line] += (place,)
    return found


class _Regression:
    """Least squares on standardised columns: [1, inputs, child], and then the loci's columns."""

    def __init__(self, family: Family, rows: Rows, fitting: Fitting, ml: bool) -> None:
        self.family, self.rows, self.fitting, self.ml = family, rows, fitting, ml
        overall = rows.weights.sum(axis=0)
        overall /= overall.sum()
        self.centres = rows.values @ overall
        centred = rows.values - self.centres[:, None]
        self.scales = np.sqrt(centred**2 @ overall)
        self.scales[self.scales <= 1e-14 * np.abs(self.centres)] = 1
        self.columns = np.vstack([np.ones(len(overall)), centred / self.scales[:, None]])
        self.y = y = len(self.columns) - 1

        self.codings = [contrasts(locus, fitting.local) for locus in family.loci]
        factors = [
            indicators(states, range(len(locus.states)))
            for locus, states in zip(family.loci, rows.states, strict=True)
        ]
        design = np.vstack([self.columns, *factors])
        gram = (rows.weights[:, None, :] * design) @ design.T
        if rows.covariances is not None:
            self.covariances = rows.covariances / np.outer(self.scales, self.scales)[:, :, None]
            gram[:, 1 : y + 1, 1 : y + 1] += np.moveaxis(self.covariances @ rows.weights.T, 2, 0)

        # `basis` turns the free coefficients into one for each column of the design.
        basis = np.zeros((len(gram), len(design), y + sum(c.shape[1] for c in self.codings)))
        basis[:, range(y), range(y)] = 1
        line, column, self.runs, self.rare = y + 1, y, [], []
        for coding, own in zip(self.codings, factors, strict=True):
            run = slice(line, line + len(coding))
            # A state too rare for a shift of its own gets the average one, unless by dosage.
            rare = (rows.heads @ own.T < _LONE) & (coding.shape[1] >= len(coding) - 1)
            basis[:, run, column : column + coding.shape[1]] = centred_coding(
                coding, gram[:, 0, run], rare
            )
            self.rare.append(_listed(rare))
            self.runs.append(run)
            line, column = run.stop, column + coding.shape[1]
        free = basis.swapaxes(1, 2) @ gram
        solution, rank = solve_normal_equations(free @ basis, free[:, :, y])
        self.coefficients = np.matvec(basis, solution)
        left = gram[:, y, y] - np.vecdot(self.coefficients, gram[:, y])
        self.variances = self._variance(left / gram[:, 0, 0], rows.weights @ rows.seen, rank)
        self.gram = gram

    def _variance(self, mean_square: Floats, seen: Floats, rank: Ints) -> Floats:
        """With no degree of freedom to spare, the trait's overall variance stands in."""
        spare = seen - rank
        variance = mean_square if self.ml else mean_square * seen / np.maximum(spare, 0.5)
        return np.where(spare > 0.5, np.maximum(variance, _FLOOR), 1.0)

    def additive(self) -> list[Node]:
        shifts = [self.coefficients[:, run] * self.scales[-1] for run in self.runs]
        names = [locus.name for locus in self.family.loci]
        fits = self._in_own_units(self.coefficients[:, None, : self.y], self.variances[:, None])
        child, inputs = self.family.child, self.family.inputs
        return [
            GaussianNode(
                child.name,
                (),
                inputs,
                *fit,
                {name: shift[i] for name, shift in zip(names, shifts, strict=True)},
                child.role,
                child.transform,
                borrowed_shifts={
                    name: own[i] for name, own in zip(names, self.rare, strict=True) if own[i]
                },
            )
            for i, fit in enumerate(fits)
        ]

    def by_configuration(self) -> list[Node]:
        """Each group also gets `prior` imaginary rows that follow the additive fit."""
        family, y, weights = self.family, self.y, self.rows.weights
        gram = np.empty((len(weights), math.prod(family.shape), y + 1, y + 1))
        for i in range(y + 1):
            for j in range(i + 1):
                products = self.columns[i] * self.columns[j]
                if j and self.rows.covariances is not None:
                    products += self.covariances[i - 1, j - 1]
                gram[:, :, i, j] = gram[:, :, j, i] = family.totals(self.rows, weights * products)

        pooled = np.repeat(self.coefficients[:, None, :y], gram.shape[1], axis=1)
        for run, states in zip(self.runs, np.indices(family.shape), strict=True):
            pooled[:, :, 0] += self.coefficients[:, run][:, states.ravel()]
        inputs = self.fitting.prior * (self.gram[:, None, :y, :y] / self.gram[:, None, :1, :1])
        towards = np.matvec(inputs, pooled)
        gram[:, :, :y, :y] += inputs
        gram[:, :, :y, y] += towards
        gram[:, :, y, y] += (
            np.vecdot(pooled, towards) + self.fitting.prior * self.variances[:, None]
        )

        own, rank = solve_normal_equations(gram[:, :, :y, :y], gram[:, :, :y, y])
        left = gram[:, :, y, y] - np.vecdot(own, gram[:, :, :y, y])
        seen = family.totals(self.rows, weights * self.rows.seen) + self.fitting.prior
        variances = self._variance(left / np.maximum(gram[:, :, 0, 0], 1e-300), seen, rank)
        borrowed = family.totals(self.rows, self.rows.heads) - y <= self.fitting.fewest_rows
        borrowed |= (variances <= _FLOOR) | (rank < rank.max(axis=1, keepdims=True))
        own = np.where(borrowed[:, :, None], pooled, own)
        fits = self._in_own_units(own, np.where(borrowed, self.variances[:, None], variances))
        child, names = family.child, tuple(locus.name for locus in family.loci)
        return [
            GaussianNode(
                child.name, names, family.inputs, *fit, {}, child.role, child.transform, listed
            )
            for fit, listed in zip(fits, _listed(borrowed), strict=True)
        ]

    def _in_own_units(self, fits: Floats, variances: Floats) -> list[tuple[Floats, Floats, Floats]]:
        scale = self.scales[-1]
        slopes = fits[:, :, 1:] * scale / self.scales[:-1]
        intercepts = self.centres[-1] + scale * fits[:, :, 0] - slopes @ self.centres[:-1]
        return list(zip(intercepts, slopes, variances * scale**2, strict=True))
