"""Gaussian nodes by least squares, for many families and sets of weights at once."""

import math
from collections.abc import Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.learning.parameters.estimation import LONE, Family, FamilyRows, Fitting, listed
from traitnet.learning.scores.columns import contrasts
from traitnet.learning.scores.founders import state_chances
from traitnet.network.nodes import GaussianNode, Node
from traitnet.network.nodes.configurations import check_table_size
from traitnet.stats.design import centred_coding
from traitnet.stats.linear import solve_normal_equations

_FLOOR = 1e-9  # the least variance, as a share of the trait's own


class _Standardised(NamedTuple):
    centres: Floats
    scales: Floats
    columns: Floats  # [1, inputs, child], and then room for further columns
    covariances: Floats | None

    @classmethod
    def of(cls, rows: FamilyRows, room: int = 0) -> "_Standardised":
        overall, count = rows.weights.sum(axis=0), len(rows.values)
        overall /= overall.sum()
        centres, columns = rows.values @ overall, np.empty((1 + count + room, len(overall)))
        centred = np.subtract(rows.values, centres[:, None], out=columns[1 : 1 + count])
        scales = np.sqrt(np.vecdot(centred * overall, centred))
        scales[scales <= 1e-14 * np.abs(centres)] = 1
        columns[0] = 1
        centred /= scales[:, None]
        if rows.covariances is None:
            return cls(centres, scales, columns, None)
        return cls(centres, scales, columns, rows.covariances / np.outer(scales, scales)[..., None])


class Products:
    """What a regression needs of a family's rows, for each set of weights.

    The columns are 1, the standardised inputs and child, and then the states of each locus.
    """

    def __init__(self, family: Family, rows: FamilyRows, fitting: Fitting) -> None:
        self.family, self.y = family, len(rows.values)
        y, ends = self.y, list(accumulate(family.shape, initial=self.y + 1))
        self.runs = [slice(*run) for run in pairwise(ends)]
        self.centres, self.scales, design, covariances = _Standardised.of(rows, sum(family.shape))
        for locus, run, states in zip(family.loci, self.runs, rows.states, strict=True):
            design[run] = state_chances(locus, states)
        self.gram = (rows.weights[:, None, :] * design) @ design.T
        if covariances is not None:
            self.gram[:, 1 : y + 1, 1 : y + 1] += np.moveaxis(covariances @ rows.weights.T, 2, 0)
        self.seen = rows.weights @ rows.seen
        self.heads = rows.heads @ design.T if family.loci else np.empty((len(self.gram), 0))
        self.codings = [contrasts(locus, fitting.local) for locus in family.loci]
        each = zip(self.codings, family.loci, strict=True)
        self.layout = y, *((len(c), c.tobytes(), bool(locus.founders)) for c, locus in each)


class LeastSquares:
    """The additive fits of families that have one layout. Arrays hold each one's sets in turn."""

    def __init__(self, parts: Sequence[Products], fitting: Fitting, ml: bool) -> None:
        self.parts, self.fitting, self.ml = parts, fitting, ml
        first, sets = parts[0], [len(part.gram) for part in parts]
        y, self.runs = first.y, first.runs
        self.centres = np.repeat([part.centres for part in parts], sets, axis=0)
        self.scales = np.repeat([part.scales for part in parts], sets, axis=0)
        self.gram = gram = np.concatenate([part.gram for part in parts])
        lone = np.concatenate([part.heads for part in parts]) < LONE

        # `basis` turns the free coefficients into one for each column of the design.
        basis = np.zeros((*gram.shape[:2], y + sum(c.shape[1] for c in first.codings)))
        basis[:, :y, :y] = np.eye(y)
        column, self.rare = y, []
        for coding, run in zip(first.codings, self.runs, strict=True):
            # A state too rare for a shift of its own gets the average one, unless by dosage.
            rare = lone[:, run] & (coding.shape[1] >= len(coding) - 1)
            basis[:, run, column : column + coding.shape[1]] = centred_coding(
                coding, gram[:, 0, run], rare
            )
            self.rare.append(listed(rare))
            column += coding.shape[1]
        free = basis.swapaxes(1, 2) @ gram
        products = free @ basis
        for locus, run in zip(first.family.loci, self.runs, strict=True):
            if locus.founders:  # the prior bounds those that the markers can hardly tell apart
                products += fitting.prior / len(locus.states) * basis[:, run].mT @ basis[:, run]
        solution, rank = solve_normal_equations(products, free[:, :, y])
        self.coefficients = np.matvec(basis, solution)
        left = gram[:, y, y] - np.vecdot(self.coefficients, gram[:, y])
        seen = np.concatenate([part.seen for part in parts])
        self.variances = self._variance(left / gram[:, 0, 0], seen, rank)

    def _variance(self, mean_square: Floats, seen: Floats, rank: Ints) -> Floats:
        """With no degree of freedom to spare, the trait's overall variance stands in."""
        spare = seen - rank
        variance = mean_square if self.ml else mean_square * seen / np.maximum(spare, 0.5)
        return np.where(spare > 0.5, np.maximum(variance, _FLOOR), 1.0)

    def additive(self) -> list[list[Node]]:
        """For each family, a node for each set."""
        shifts = [self.coefficients[:, run] * self.scales[:, -1:] for run in self.runs]
        slopes = self.coefficients[:, None, : self.parts[0].y]
        fits, found = enumerate(self._in_original_units(slopes, self.variances[:, None])), []
        for part in self.parts:
            child, inputs = part.family.child, part.family.inputs
            names = [locus.name for locus in part.family.loci]
            loci = list(zip(names, shifts, self.rare, strict=True))
            nodes: list[Node] = [
                GaussianNode(
                    child.name,
                    (),
                    inputs,
                    *fit,
                    {name: shift[i] for name, shift, _ in loci},
                    child.role,
                    child.transform,
                    borrowed_shifts={name: rare[i] for name, _, rare in loci if rare[i]},
                )
                for i, fit in islice(fits, len(part.gram))
            ]
            found.append(nodes)
        return found

    def by_configuration(self, rows: FamilyRows) -> list[Node]:
        """For a lone family. Each group also gets `prior` imaginary rows that follow the fit."""
        (part,), weights = self.parts, rows.weights
        family, y = part.family, part.y
        check_table_size(family.child.name, [*family.shape, (y + 1) ** 2])
        *_, columns, covariances = _Standardised.of(rows)
        gram = np.empty((len(weights), math.prod(family.shape), y + 1, y + 1))
        for i in range(y + 1):
            for j in range(i + 1):
                products = columns[i] * columns[j]
                if j and covariances is not None:
                    products += covariances[i - 1, j - 1]
                gram[:, :, i, j] = gram[:, :, j, i] = family.totals(rows, weights * products)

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
        seen = family.totals(rows, weights * rows.seen) + self.fitting.prior
        variances = self._variance(left / np.maximum(gram[:, :, 0, 0], 1e-300), seen, rank)
        borrowed = family.totals(rows, rows.heads) - y <= self.fitting.fewest_rows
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
        scale, centres = self.scales[:, -1:], self.centres
        slopes = fits[:, :, 1:] * scale[:, None] / self.scales[:, None, :-1]
        intercepts = centres[:, -1:] + scale * fits[:, :, 0] - np.matvec(slopes, centres[:, :-1])
        return list(zip(intercepts, slopes, variances * scale**2, strict=True))
