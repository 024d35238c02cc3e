"""The estimator for each family of node. Each gives one node for each set of weights."""

import math
from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.learning.parameters.estimation import LONE, Family, FamilyRows, Fitting, listed
from traitnet.learning.parameters.frequencies import frequencies
from traitnet.learning.parameters.liabilities import Liability
from traitnet.learning.scores.columns import contrasts
from traitnet.learning.scores.founders import state_chances
from traitnet.network.nodes import GaussianNode, Node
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
    if family.child.has_liability:
        return Liability(family, rows, fitting).nodes()
    return frequencies(family, rows, fitting)


class LeastSquares:
    """Least squares on standardised columns: [1, inputs, child], and then the loci's columns."""

    def __init__(self, family: Family, rows: FamilyRows, fitting: Fitting, ml: bool) -> None:
        self.family, self.rows, self.fitting, self.ml = family, rows, fitting, ml
        overall = rows.weights.sum(axis=0)
        overall /= overall.sum()
        self.centres = rows.values @ overall
        centred = rows.values - self.centres[:, None]
        self.scales = np.sqrt(np.vecdot(centred * overall, centred))
        self.scales[self.scales <= 1e-14 * np.abs(self.centres)] = 1
        self.y = y = len(centred)
        design = np.empty((y + 1 + sum(len(locus.states) for locus in family.loci), len(overall)))
        self.columns, self.runs = design[: y + 1], list[slice]()
        design[0] = 1
        np.divide(centred, self.scales[:, None], out=self.columns[1:])
        for locus, states in zip(family.loci, rows.states, strict=True):
            start = self.runs[-1].stop if self.runs else y + 1
            self.runs.append(slice(start, start + len(locus.states)))
            design[self.runs[-1]] = state_chances(locus, states)
        gram = (rows.weights[:, None, :] * design) @ design.T
        if rows.covariances is not None:
            self.covariances = rows.covariances / np.outer(self.scales, self.scales)[:, :, None]
            gram[:, 1 : y + 1, 1 : y + 1] += np.moveaxis(self.covariances @ rows.weights.T, 2, 0)

        # `basis` turns the free coefficients into one for each column of the design.
        codings = [contrasts(locus, fitting.local) for locus in family.loci]
        basis = np.zeros((len(gram), len(design), y + sum(c.shape[1] for c in codings)))
        basis[:, :y, :y] = np.eye(y)
        column, self.rare = y, []
        lone = rows.heads @ design.T < LONE if codings else np.empty((0, 0), dtype=bool)
        for coding, run in zip(codings, self.runs, strict=True):
            # A state too rare for a shift of its own gets the average one, unless by dosage.
            rare = lone[:, run] & (coding.shape[1] >= len(coding) - 1)
            basis[:, run, column : column + coding.shape[1]] = centred_coding(
                coding, gram[:, 0, run], rare
            )
            self.rare.append(listed(rare))
            column += coding.shape[1]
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
                child.name, names, family.inputs, *fit, {}, child.role, child.transform, pooled_in
            )
            for fit, pooled_in in zip(fits, listed(borrowed), strict=True)
        ]

    def _in_original_units(
        self, fits: Floats, variances: Floats
    ) -> list[tuple[Floats, Floats, Floats]]:
        scale = self.scales[-1]
        slopes = fits[:, :, 1:] * scale / self.scales[:-1]
        intercepts = self.centres[-1] + scale * fits[:, :, 0] - slopes @ self.centres[:-1]
        return list(zip(intercepts, slopes, variances * scale**2, strict=True))
