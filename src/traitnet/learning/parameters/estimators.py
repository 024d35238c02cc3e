"""The estimator for each family of node. Each gives one node for each set of weights."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.learning.parameters.estimation import LONE, Family, FamilyRows, Fitting
from traitnet.learning.parameters.liabilities import Liability
from traitnet.learning.scores.columns import contrasts
from traitnet.learning.scores.founders import state_chances
from traitnet.network.nodes import DiscreteNode, GaussianNode, Node
from traitnet.network.nodes.configurations import check_table_size
from traitnet.stats.design import centred_coding
from traitnet.stats.linear import solve_normal_equations

_FLOOR = 1e-9  # the least variance, as a share of the trait's own


def estimate(
    family: Family, rows: FamilyRows, fitting: Fitting, ml: bool = False
) -> Sequence[Node]:
    """One node for each set of weights, of the family that the child's variable calls for.

    `ml` divides sums of squares by the rows, as EM needs, not by the degrees of freedom.
    """
    if not family.child.states:
        return LeastSquares(family, rows, fitting, ml).nodes()
    return (Liability if family.child.has_liability else Frequencies)(family, rows, fitting).nodes()


class Frequencies(NamedTuple):
    """Counts, with a prior spread over configurations, and over states as in the pooled counts."""

    family: Family
    rows: FamilyRows
    fitting: Fitting

    def nodes(self) -> list[Node]:
        (family, rows, fitting), child = self, self.family.child
        check_table_size(child.name, family.shape)
        counts = family.totals(rows, rows.weights).reshape(len(rows.weights), -1, len(child.states))
        if child.founders and not family.loci:
            counts = (rows.weights @ state_chances(child, rows.states[-1]).T)[:, None]
        pooled = counts.sum(axis=1, keepdims=True) + fitting.prior / len(child.states) + 1e-300
        heads = family.totals(rows, rows.heads).reshape(counts.shape)
        few = heads.sum(axis=2, keepdims=True) < fitting.fewest_rows
        empty = few if fitting.prior else counts.sum(axis=2, keepdims=True) < 1e-9
        if fitting.prior and not family.loci:
            counts = pooled
        else:
            share = np.where(empty, 1.0, fitting.prior / counts.shape[1])
            counts = counts * ~empty + share * (pooled / pooled.sum(axis=2, keepdims=True))
        counts[counts < 1e-290] = 0
        tables = counts / counts.sum(axis=2, keepdims=True)
        parents = tuple(locus.name for locus in family.loci)
        return [
            DiscreteNode(
                child.name, child.states, parents, table, child.role, child.transform, rare
            )
            for table, rare in zip(tables, _listed(few[:, :, 0]), strict=True)
        ]


def _listed(flags: Bools) -> list[tuple[int, ...]]:
    found: list[tuple[int, ...]] = [()] * len(flags)
    for number, place in np.argwhere(flags).tolist():
        found[number] += (place,)
    return found


class LeastSquares:
    """Least squares on standardised columns: [1, inputs, child], and then the loci's columns."""

    def __init__(self, family: Family, rows: FamilyRows, fitting: Fitting, ml: bool) -> None:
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
            state_chances(locus, states)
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
        row, column, self.runs, self.rare = y + 1, y, [], []
        for coding, factor in zip(self.codings, factors, strict=True):
            run = slice(row, row + len(coding))
            # A state too rare for a shift of its own gets the average one, unless by dosage.
            rare = (rows.heads @ factor.T < LONE) & (coding.shape[1] >= len(coding) - 1)
            basis[:, run, column : column + coding.shape[1]] = centred_coding(
                coding, gram[:, 0, run], rare
            )
            self.rare.append(_listed(rare))
            self.runs.append(run)
            row, column = run.stop, column + coding.shape[1]
        free = basis.swapaxes(1, 2) @ gram
        products = free @ basis
        for locus, run in zip(family.loci, self.runs, strict=True):
            if locus.founders:  # the prior bounds those that the markers can hardly tell apart
                products += fitting.prior / len(locus.states) * basis[:, run].mT @ basis[:, run]
        solution, rank = solve_normal_equations(products, free[:, :, y])
        self.coefficients = np.matvec(basis, solution)
        left = gram[:, y, y] - np.vecdot(self.coefficients, gram[:, y])
        self.variances = self._variance(left / gram[:, 0, 0], rows.weights @ rows.seen, rank)
        self.gram = gram

    def _variance(self, mean_square: Floats, seen: Floats, rank: Ints) -> Floats:
        """With no degree of freedom to spare, the trait's overall variance stands in."""
        spare = seen - rank
        variance = mean_square if self.ml else mean_square * seen / np.maximum(spare, 0.5)
        return np.where(spare > 0.5, np.maximum(variance, _FLOOR), 1.0)

    def nodes(self) -> list[Node]:
        family = self.family
        if self.fitting.local != "full" or not family.loci or family.child.has_liability:
            return self._additive()
        check_table_size(family.child.name, [*family.shape, (len(family.continuous) + 1) ** 2])
        return self._by_configuration()

    def _additive(self) -> list[Node]:
        shifts = [self.coefficients[:, run] * self.scales[-1] for run in self.runs]
        names = [locus.name for locus in self.family.loci]
        fits = self._in_original_units(
            self.coefficients[:, None, : self.y], self.variances[:, None]
        )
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
                borrowed_shifts={n: r[i] for n, r in zip(names, self.rare, strict=True) if r[i]},
            )
            for i, fit in enumerate(fits)
        ]

    def _by_configuration(self) -> list[Node]:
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

        separate, rank = solve_normal_equations(gram[:, :, :y, :y], gram[:, :, :y, y])
        left = gram[:, :, y, y] - np.vecdot(separate, gram[:, :, :y, y])
        seen = family.totals(self.rows, weights * self.rows.seen) + self.fitting.prior
        variances = self._variance(left / np.maximum(gram[:, :, 0, 0], 1e-300), seen, rank)
        borrowed = family.totals(self.rows, self.rows.heads) - y <= self.fitting.fewest_rows
        borrowed |= (variances <= _FLOOR) | (rank < rank.max(axis=1, keepdims=True))
        separate = np.where(borrowed[:, :, None], pooled, separate)
        fits = self._in_original_units(
            separate, np.where(borrowed, self.variances[:, None], variances)
        )
        child, names = family.child, tuple(locus.name for locus in family.loci)
        return [
            GaussianNode(
                child.name, names, family.inputs, *fit, {}, child.role, child.transform, listed
            )
            for fit, listed in zip(fits, _listed(borrowed), strict=True)
        ]

    def _in_original_units(
        self, fits: Floats, variances: Floats
    ) -> list[tuple[Floats, Floats, Floats]]:
        scale = self.scales[-1]
        slopes = fits[:, :, 1:] * scale / self.scales[:-1]
        intercepts = self.centres[-1] + scale * fits[:, :, 0] - slopes @ self.centres[:-1]
        return list(zip(intercepts, slopes, variances * scale**2, strict=True))
