"""Marker regression as matrix products: many markers against many traits, given covariates.

Each pair uses the individuals that have both values. Its LOD is n/2 log10(RSS0 / RSS1).
"""

from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Reals, Singles
from traitnet.stats.design import indicators
from traitnet.stats.linear import inverse_root

UNTESTED = -1.0  # the share of a pair in which the marker or the trait does not vary
TIED = 1e-10  # LODs this close, relatively, differ by rounding
_FEWEST_CALLS = 10
_FEW_GAPS = 0.05
_USUAL_HIGHEST = 12  # minus the logarithm of one marker's p, at a genome-wide threshold
_TOLERATED_EXCESS = 0.05  # in the chance of reaching that, relatively
_MOST_LEVERAGE = 2 / 3  # two like carriers have a half each
_CELLS = 2**18  # of one result, so that it stays in the processor's cache


class Estimates(NamedTuple):
    """Arrays of one shape. The LOD is negative where nothing could be tested."""

    lod: Floats
    n: Floats
    effect: Floats  # the slope on the marker's first column, fitted without its others
    se: Floats
    residual_df: Floats  # of that fit


class MarkerFit(NamedTuple):
    """Arrays that broadcast to (traits, markers)."""

    share: Reals  # of the trait's residual variance that the marker explains
    n: Reals
    df: Reals  # the marker's parameters
    residual_df: Reals
    along: Reals  # the trait's product with the first column's residuals, taken at length 1
    null: Reals  # RSS0
    unit: Reals  # 1 over the length of those residuals
    size: Reals = np.ones((1, 1))  # what the trait was divided by

    def lod(self) -> Reals:
        return lod_of(self.share, self.n)

    def unexplained(self, individuals: int) -> Singles:
        """The RSS1 / RSS0 that has the same LOD among so many individuals; above 1 if untested.

        Where nobody is missing, this spares the logarithms.
        """
        left = np.subtract(1, self.share, out=np.empty(self.share.shape, np.float32))
        if (self.n != individuals).any():
            powers = (np.maximum(self.n, 1) / individuals).astype(np.float32)
            np.power(np.maximum(left, 1e-13, out=left), powers, out=left)
        return left

    def best(self) -> Ints:
        """(traits,): the marker with the highest LOD, or the first of those that tie for it."""
        same_n = self.n.shape[1] == 1 or (self.n == self.n[:, :1]).all()
        heights = self.share if same_n else self.lod()
        if heights.dtype == np.float64:  # single precision cannot tell so small a margin
            heights = heights >= heights.max(axis=1, keepdims=True) * (1 - TIED)
        return np.asarray(heights.argmax(axis=1))

    def at(self, markers: Ints) -> "MarkerFit":
        """For each trait at one marker, as arrays of (traits,)."""
        cells = np.arange(len(markers)), markers
        return MarkerFit(*(np.broadcast_to(part, self.share.shape)[cells] for part in self))

    def estimates(self) -> Estimates:
        tested, share = self.share >= 0, self.share.astype(np.float64)
        scale = np.where(tested & (self.unit > 0), self.unit * self.size, np.nan)
        free = np.maximum(self.residual_df + self.df - 1, 1)
        left = np.maximum(self.null - self.along**2, 1e-13 * np.abs(self.null))
        lod = np.where(tested, lod_of(share, self.n), UNTESTED)
        parts = lod, self.n, self.along * scale, np.sqrt(left / free) * scale, free
        return Estimates(*(np.broadcast_to(part, lod.shape).astype(np.float64) for part in parts))


def lod_of(share: Reals, n: Reals) -> Reals:
    """Negative for an untested pair, and finite for a perfect fit."""
    most = 1 - 1000 * float(np.finfo(share.dtype).eps)
    return np.asarray(np.log1p(-np.minimum(share, most)) * (n * (-0.5 / float(np.log(10)))))


class Markers:
    """Markers with equally many columns, ready for traits on the same individuals.

    `columns` is (columns, markers, individuals), and 0 where `called` is false. `basis` spans the
    intercept and covariates. Sums have the precision of the columns. With `rough`, for
    permutations, it is single, and RSS0 is taken at its expectation where no more than a
    `tolerated` share of the calls are missing.
    """

    def __init__(
        self,
        columns: Reals,
        called: Bools,
        basis: Floats,
        rough: bool = False,
        tolerated: float = _FEW_GAPS,
    ) -> None:
        self.columns, self.called, self.basis = columns, called, basis
        self.precision: type[np.floating[Any]] = np.float32 if rough else columns.dtype.type
        individuals = called.shape[1]
        self.n = called.sum(axis=1).astype(self.precision)
        gapped = self.n < individuals
        self.directions, self.unit, self.df, rank = self._orthogonal(gapped)
        self.residual_df = self.n - rank - self.df
        self.untested = are_untested(self.n, self.df, self.residual_df, individuals)
        self.redone = ~self.untested & (self.n < individuals * (1 - tolerated * rough))
        if rough:
            expected = expected_null(self.n - rank, individuals - len(basis))
            self.directions /= np.sqrt(np.where(self.redone, 1, expected))[:, None]
        self.directions = self.directions.astype(self.precision, copy=False)
        self.weights = called[self.redone].astype(np.float64)
        self.whitening = _whitening(self.weights, basis)
        self.rows_at_once = max(64, _CELLS // len(called))

    def _orthogonal(self, gapped: Bools) -> tuple[Reals, Floats, Floats, Floats]:
        """Each marker's columns made orthonormal to each other and to the covariates.

        Also the first one's scale, how many of them count, and the rank of the covariates.
        """
        basis, weights = (
            self.basis.astype(self.columns.dtype),
            self.called[gapped].astype(np.float64),
        )
        whitening = _whitening(weights, self.basis)
        rank = np.full(len(gapped), float(len(basis)))
        rank[gapped] = whitening.any(axis=2).sum(axis=1)
        directions, scales = np.empty_like(self.columns), np.empty(self.columns.shape[:2])
        for k, column in enumerate(self.columns):
            slopes = column @ basis.T
            if len(weights):
                whitened = np.einsum("mab,mb->ma", whitening, slopes[gapped])
                slopes[gapped] = np.einsum("mab,ma->mb", whitening, whitened)
            left = np.subtract(column, np.dot(slopes, basis), out=directions[k])
            if len(weights):
                left *= self.called
            if k:
                earlier = directions[:k].transpose(1, 0, 2)
                left -= np.vecmat(np.matvec(earlier, left), earlier)
            scales[k] = inverse_root(np.vecdot(left, left), np.vecdot(column, column))
            left *= scales[k, :, None].astype(left.dtype)
        return directions, scales[0], (scales > 0).sum(axis=0, dtype=np.float64), rank

    def fit(self, traits: Reals) -> MarkerFit:
        """For traits without gaps, as `unit_residuals` gives them."""
        values = traits.astype(self.precision, copy=False)
        along = values @ self.directions[0].T
        share, null = along * along, np.ones((1, 1), self.precision)
        for direction in self.directions[1:]:
            product = values @ direction.T
            share += np.square(product, out=product)
        if len(self.weights):
            weights, basis = self.weights.astype(self.precision), self.basis.astype(self.precision)
            sums = np.stack([weights @ (values * row).T for row in basis], axis=1)
            whitened = self.whitening.astype(self.precision) @ sums
            left = (weights @ (values * values).T - np.einsum("mat,mat->mt", whitened, whitened)).T
            varies = left > 1000 * np.finfo(self.precision).eps
            ratio = share[:, self.redone] / np.where(varies, left, 1)
            share[:, self.redone] = np.where(varies, ratio, UNTESTED)
            null = np.ones_like(share)
            null[:, self.redone] = left
        share[:, self.untested] = UNTESTED
        share[~values.any(axis=1)] = UNTESTED
        counts = self.n[None], self.df[None], self.residual_df[None]
        return MarkerFit(share, *counts, along, null, self.unit[None])

    def fit_with_gaps(self, traits: Floats, observed: Bools) -> MarkerFit:
        """For traits that are 0 where not `observed`: every pair has its own normal equations."""
        present = observed.astype(np.float64)
        called = self.called[:1] if self.called.all() else self.called
        # Each term is the product of a part that depends on the trait and one on the marker.
        weights = called.astype(np.float64)
        terms = [(present * row, weights) for row in self.basis]
        terms += [(present, column) for column in self.columns] + [(traits, weights)]
        sums = [
            [(left * other) @ (right * another).T for other, another in terms[: i + 1]]
            for i, (left, right) in enumerate(terms)
        ]
        wholes, ranks = [row[-1] for row in sums], []
        for pivot in range(len(terms) - 1):
            root = inverse_root(sums[pivot][pivot], wholes[pivot] + 1e-12)
            if pivot == len(self.basis):
                along, null, unit = sums[-1][pivot] * root, sums[-1][-1], root
            inverse = root * root
            ranks.append(inverse > 0)
            for i in range(pivot + 1, len(terms)):
                factor = sums[i][pivot] * inverse
                for j in range(pivot + 1, i + 1):
                    sums[i][j] = sums[i][j] - factor * sums[j][pivot]
        n = present @ weights.T
        df = np.asarray(np.sum(ranks[len(self.basis) :], axis=0), dtype=np.float64)
        residual_df = n - np.sum(ranks[: len(self.basis)], axis=0) - df
        fewest = np.minimum(_FEWEST_CALLS, observed.sum(axis=1, keepdims=True) // 2)
        tested = (df > 0) & (residual_df >= 1) & (n >= fewest) & (null > 1e-12)
        share = np.where(tested, 1 - sums[-1][-1] / np.where(tested, null, 1), UNTESTED)
        share = np.where(tested, np.maximum(share, 0), share)
        return MarkerFit(share, n, df, residual_df, along, null, unit)


def expected_null(free: Reals, whole: int) -> Reals:
    """A permutation's RSS0 among a marker's calls, by the residual degrees there and in all."""
    return np.maximum(free, 1) / max(whole, 1)


def tolerated_gaps(traits: Reals) -> float:
    """The share of missing calls up to which RSS0 may be taken at its expectation.

    The traits have length 1. A marker that lacks an outlier's call has far less than is expected,
    and so a far greater chance of a high LOD.
    """
    gains = _USUAL_HIGHEST * traits * traits
    excess = float((np.expm1(gains) - gains).sum(axis=1).max())
    return _TOLERATED_EXCESS / max(excess, _TOLERATED_EXCESS)


def fewest_calls(individuals: int) -> int:
    """How many calls a marker needs to be tested."""
    return min(_FEWEST_CALLS, individuals // 2)


def are_untested(n: Reals, df: Reals, residual_df: Reals, individuals: int) -> Bools:
    """Whether each marker is constant, or has too few calls."""
    return np.asarray((df == 0) | (residual_df < 1) | (n < fewest_calls(individuals)))


def columns_of(genotypes: Floats, count: int) -> tuple[Floats, Bools]:
    """`count` columns for each marker, and where it is called.

    The first is the genotype as a number, whose slope is the additive effect. With indicators of
    the values from 1 up, it spans a factor of `count` + 1 states.
    """
    called = ~np.isnan(genotypes)
    columns = np.zeros((count, *genotypes.shape))
    # From its least value, a constant dosage is exactly 0.
    np.subtract(genotypes, np.fmin.reduce(genotypes, axis=1)[:, None], out=columns[0], where=called)
    columns[1:] = indicators(genotypes, range(1, count))
    return columns, called


def with_gaps_at_the_mean(columns: Floats, called: Bools) -> tuple[Singles, Bools]:
    """Centred columns, called everywhere. A marker with too few calls becomes constant."""
    calls = called.sum(axis=1)
    means = (columns.sum(axis=2) / np.maximum(calls, 1))[:, :, None]
    centred = np.subtract(columns, means, out=np.empty(columns.shape, np.float32))
    if not called.all():
        centred *= called & (calls >= fewest_calls(called.shape[1]))[:, None]
    return centred, np.ones_like(called)


def rest_on_one(centred: Reals) -> Bools:
    """Whether one individual has most of each marker's variance, as a single carrier has.

    A miscall in someone with an extreme trait cannot be told from a QTL there.
    """
    furthest = np.maximum(centred.max(axis=1), -centred.min(axis=1))
    return np.asarray(furthest**2 > _MOST_LEVERAGE * np.vecdot(centred, centred))


def _whitening(weights: Floats, basis: Floats) -> Floats:
    """For each set of individuals, the matrix that makes the basis orthonormal among them."""
    if not len(weights):
        return np.empty((0, len(basis), len(basis)))
    values, vectors = np.linalg.eigh(np.stack([weights @ (basis * row).T for row in basis], axis=1))
    return np.asarray((vectors * inverse_root(values, np.ones(1))[:, None]).transpose(0, 2, 1))
