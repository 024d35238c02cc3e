"""The fits of `Markers`, from sums over the classes of genotype in place of dense columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import summing_kernel
from traitnet.data.packed.calls import Layout, Words
from traitnet.mapping.association import UNTESTED, MarkerFit, are_untested
from traitnet.mapping.packed.carriers import Carriers, Individuals
from traitnet.stats.linear import NOTHING_LEFT, basis_of, fitted, squares

_LEAST_VARIATION = 1e-12  # of a trait of length 1, among those with a call


class Solved(NamedTuple):
    """A marker's two directions are orthonormal, to each other and to the covariates."""

    along: Floats  # (2, traits, markers): the products with those
    null: Floats  # (traits, markers): RSS0
    weights: Floats  # (markers, 2, 2): what each takes of the two listed classes
    slopes: Floats  # (2, covariates, markers): and what it then loses of each covariate
    df: Floats  # (markers,)
    rank: Floats  # of the covariates, among those with a call


class Terms:
    """Covariates and traits on the same individuals. The traits are free of the covariates."""

    def __init__(self, layout: Layout, rows: Bools, basis: Floats, values: Floats) -> None:
        self.individuals, self.rank = Individuals(layout, rows), len(basis)
        self.squares = squares(values)
        # The two rows between them are where a marker's columns go in the normal equations.
        terms = np.vstack([basis, np.zeros((2, basis.shape[1])), values])
        self.panels = self.individuals.panels(terms)
        self.table = np.concatenate(self.panels, axis=1)

    def solved(self, carriers: Carriers, columns: int) -> Solved:
        markers, traits = len(carriers.calls), len(self.squares)
        shapes = (2, traits, markers), (traits, markers), (markers, 2, 2), (2, self.rank, markers)
        found = Solved._make(map(np.zeros, (*shapes, markers, markers)))
        sums, work = carriers.sums(self.panels), np.empty((self.rank + 3, self.table.shape[1]))
        classes = sums, carriers.sizes, carriers.steps, *carriers.gaps
        _solve(self.table, self.squares, *classes, columns, work, *found)
        return found

    def fit(self, classes: Words, columns: int) -> MarkerFit:
        carriers = Carriers(classes, self.individuals)
        along, null, weights, _, df, rank = self.solved(carriers, columns)
        n = carriers.calls.astype(np.float64)
        tested = (null > _LEAST_VARIATION) & ~are_untested(n, df, n - rank - df, len(self.table))
        explained = along[0] ** 2 + along[1] ** 2
        share = np.divide(explained, null, out=np.full_like(null, UNTESTED), where=tested)
        unit = weights[:, 0, 0] / carriers.steps[:, 0]
        counts = n[None], df[None], (n - rank - df)[None]
        return MarkerFit(share, *counts, along[0], null, unit[None])


def terms_of(
    layout: Layout, rows: Bools, basis: Floats, values: Floats, observed: Bools | None
) -> list[Terms]:
    """For a batch: one for all its traits, or one for each if they differ in their gaps."""
    if observed is None:
        return [Terms(layout, rows, basis, values)]
    terms = []
    for trait, known in zip(values, observed, strict=True):
        own, measured = rows.copy(), trait[None, known]
        own[rows] = known
        its_basis = basis_of(basis[:, known]) if known.any() else basis[:0, known]
        terms.append(Terms(layout, own, its_basis, measured - fitted(measured, its_basis)))
    return terms


def fit_of(terms: Sequence[Terms], classes: Words, columns: int) -> MarkerFit:
    """All the traits of these terms, at markers with so many columns."""
    found = [one.fit(classes, columns) for one in terms]
    return found[0] if len(found) == 1 else MarkerFit(*map(np.vstack, zip(*found, strict=True)))


@summing_kernel
def _solve(
    table: Floats,
    trait_squares: Floats,
    sums: Floats,
    sizes: Ints,
    steps: Floats,
    gaps: Ints,
    gap_ends: Ints,
    columns: int,
    work: Floats,
    along: Floats,
    null: Floats,
    weights: Floats,
    slopes: Floats,
    df: Floats,
    rank: Floats,
) -> None:
    """Gaussian elimination in each marker's normal equations, on those who have its call.

    The rows of `work` are the covariates, the copies of an allele, being in the first class, and
    then each column's squares.
    """
    k, width, lanes = len(work) - 3, work.shape[1], sums.shape[3]
    copies, member, left = work[k], work[k + 1], work[k + 2]
    for marker in range(len(sizes)):
        one, two = steps[marker, 0], steps[marker, 1]
        for panel in range(len(sums)):
            ones, twos = sums[panel, 0, marker], sums[panel, 1, marker]
            for j in range(lanes):
                copies[panel * lanes + j] = one * ones[j] + two * twos[j]
                member[panel * lanes + j] = ones[j]
        members = float(sizes[marker, 0])
        whole = one * one * members + two * two * sizes[marker, 1]
        copies[k], copies[k + 1], member[k + 1] = whole, one * members, members
        for trait in range(len(trait_squares)):
            left[k + 2 + trait] = trait_squares[trait]
        if gap_ends[marker] == gap_ends[marker + 1]:
            rank[marker] = k
            for a in range(k):
                copies[k] -= copies[a] * copies[a]
                copies[k + 1] -= copies[a] * member[a]
                member[k + 1] -= member[a] * member[a]
        else:
            rank[marker] = _without(table, gaps[gap_ends[marker] : gap_ends[marker + 1]], work)
        first = 1 / np.sqrt(copies[k]) if copies[k] > NOTHING_LEFT * whole else 0.0
        lean = copies[k + 1] * first * first
        rest = member[k + 1] - lean * copies[k + 1]
        second = 1 / np.sqrt(rest) if columns > 1 and rest > NOTHING_LEFT * members else 0.0
        df[marker] = (1 if first else 0) + (1 if second else 0)
        weights[marker, 0, 0], weights[marker, 0, 1] = first * one, first * two
        weights[marker, 1, 0], weights[marker, 1, 1] = (
            second * (1 - lean * one),
            -second * lean * two,
        )
        for a in range(k):
            slopes[0, a, marker] = first * copies[a]
            slopes[1, a, marker] = second * (member[a] - lean * copies[a])
        for j in range(k + 2, min(k + 2 + len(trait_squares), width)):
            along[0, j - k - 2, marker] = first * copies[j]
            along[1, j - k - 2, marker] = second * (member[j] - lean * copies[j])
            null[j - k - 2, marker] = left[j]


@summing_kernel
def _without(table: Floats, gaps: Ints, work: Floats) -> int:
    """Take these individuals out, then eliminate the covariates. Returns the rank of those.

    The marker's two rows are left starting with their slopes on the covariates.
    """
    k, width, rank = len(work) - 3, work.shape[1], 0
    left = work[k + 2]
    for a in range(k):
        row = work[a]
        for j in range(width):
            row[j] = 0
        row[a], row[k], row[k + 1] = 1, work[k, a], work[k + 1, a]
    for gap in gaps:
        terms = table[gap]
        for j in range(width):
            left[j] -= terms[j] * terms[j]
        for a in range(k):
            row, term = work[a], terms[a]
            for j in range(width):
                row[j] -= term * terms[j]
    for a in range(k):
        pivot = work[a]
        if pivot[a] > NOTHING_LEFT:
            rank, inverse = rank + 1, 1 / pivot[a]
            for j in range(width):
                left[j] -= inverse * pivot[j] * pivot[j]
            for b in range(a + 1, k + 2):
                row, factor = work[b], pivot[b] * inverse
                for j in range(width):
                    row[j] -= factor * pivot[j]
    for a in range(k - 1, -1, -1):
        pivot = work[a]
        inverse = 1 / pivot[a] if pivot[a] > NOTHING_LEFT else 0.0
        for column in range(k, k + 2):
            rest = pivot[column]
            for b in range(a + 1, k):
                rest -= pivot[b] * work[column, b]
            work[column, a] = inverse * rest
    return rank
