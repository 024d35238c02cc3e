"""Hundreds of permutations for the price of a few, by the Walsh-Hadamard transform.

The individuals, whose order is random, are cut into sets whose sizes are powers of two. Shift s of
a shuffled trait gives the i-th of each set the value of the (i xor s)-th. Each shift is a uniform
permutation, and two of them are hardly more alike than two separate shuffles. But a marker's
products with all the shifts are a convolution, which the transform turns into one product a set.
"""

from math import prod
from typing import NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Reals, Singles, aligned_zeros
from traitnet._core.compiled import inlined_kernel, kernel, summing_kernel
from traitnet._core.hadamard import LANES, MOST_ROWS, hadamard
from traitnet.mapping.association import Markers, tolerated_gaps

_MOST_SHIFTS = MOST_ROWS**2
# With fewer large sets, an outlier would too often be caught in a small one that is left over.
_FEWEST_SETS = 7
_TILE, _PRODUCTS_AT_ONCE = (
    9 * LANES,
    2**21,
)  # so many markers, and their products, stay in the cache
_COVARIATES_ERROR = 0.01  # the standard deviation that is allowed in a LOD, relatively
_LEAST_LEFT = 1e-4  # of a trait's squares; less may be rounding
_LOD_PER_LOG = -0.5 / float(np.log(10))
_PERFECT = 1 - 1000 * float(np.finfo(np.float32).eps)


class Directions(NamedTuple):
    """A block of markers, as a rough `Markers` has them if it allows any share of gaps."""

    # (individuals, columns, lanes). If calls are missing, one more column says who has them.
    table: Singles
    columns: int
    n: Floats  # (markers,)
    df: Floats
    tested: Bools

    @classmethod
    def blank(cls, individuals: int, columns: int, n: Reals, df: Floats, tested: Bools) -> Self:
        gapped = bool((n[tested] < individuals).any())
        table = aligned_zeros((individuals, columns + gapped, _lanes(len(n))), np.float32)
        return cls(table, columns, n.astype(np.float64), df, tested)

    @classmethod
    def of(cls, markers: Markers) -> Self:
        columns, count, individuals = markers.directions.shape
        found = cls.blank(individuals, columns, markers.n, markers.df, ~markers.untested)
        found.table[:, :columns, :count] = markers.directions.transpose(2, 0, 1)
        found.table[:, columns:, :count] = markers.called.T[:, None]
        return found

    def extremes(self) -> Singles:
        """(columns, markers): the greatest absolute value in each direction."""
        found = np.zeros((self.columns, self.table.shape[2]), np.float32)
        _raise_extremes(self.table.reshape(len(self.table), -1), found.ravel())
        return found[:, : len(self.n)]


def _lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def shift_count(individuals: int, wanted: int) -> int:
    """How many permutations to make of each shuffle. Among few individuals there is no gain."""
    if individuals < 2 * MOST_ROWS:
        return 1
    most = min(individuals // _FEWEST_SETS, wanted, _MOST_SHIFTS)
    return 1 << max(most, MOST_ROWS).bit_length() - 1


def shifted(shuffles: Floats, numbers: Ints, count: int) -> Floats:
    """(numbers, individuals): these permutations written out, where each shuffle gives `count`."""
    if count == 1:
        return shuffles[numbers]
    sizes = np.diff(_set_ends(shuffles.shape[1], count))
    places = np.arange(shuffles.shape[1]) ^ numbers[:, None] % np.repeat(sizes, sizes)
    return np.asarray(shuffles[numbers[:, None] // count, places])


def _set_ends(individuals: int, count: int) -> Ints:
    """From 0. Those who fill no set of `count` make ever smaller ones."""
    whole, left = divmod(individuals, count)
    smaller = [1 << bit for bit in reversed(range(left.bit_length())) if left >> bit & 1]
    return np.cumsum([0, *[count] * whole, *smaller])


class Shifts:
    """Centred shuffles of length 1, (shuffles, individuals), that meet block after block.

    `highest` is each permutation's best LOD so far, as (shuffles, shifts), and is raised in place.
    """

    def __init__(self, shuffles: Floats, basis: Floats, highest: Floats) -> None:
        self.highest, count = highest, highest.shape[1]
        self.count, self.ends = count, _set_ends(shuffles.shape[1], count)
        self._spaces: dict[str, Singles] = {}
        self.rank, self.tolerated = len(basis), tolerated_gaps(shuffles)
        self.values, self.squares = self._weights(shuffles), self._weights(shuffles * shuffles)
        along = np.matmul(self.values, self._spectrum_of(basis)).reshape(count, -1)
        _transform(along, along)
        # What the covariates leave of each permutation. One that they explain has no LOD.
        left = 1 - np.square(along.reshape(count, len(shuffles), -1)).sum(axis=2).T
        self.left = np.where(left > _LEAST_LEFT, left, np.inf).astype(np.float64, "C")
        # No lesser share can raise a permutation's highest.
        self.floors = (-left * np.expm1(highest / (_LOD_PER_LOG * self.ends[-1]))).astype("f", "C")

    def can_take(self, markers: Directions) -> Bools:
        """Whether the covariates explain about as much among each marker's calls as among all."""
        missing = 1 - markers.n / self.ends[-1]
        return np.asarray(np.sqrt(2 * self.rank * missing) <= _COVARIATES_ERROR * markers.n)

    def meet(self, markers: Directions, taken: Bools) -> None:
        """Raise `highest` by these of the markers."""
        individuals, _, lanes = markers.table.shape
        gapped = bool((markers.n[taken] < individuals * (1 - self.tolerated)).any())
        called = np.zeros(lanes, np.float32)
        called[: len(taken)] = taken * markers.n / individuals
        for start in range(0, lanes, _TILE):
            some = slice(start, start + _TILE)
            terms = self._spectrum(markers.table, markers.columns + gapped, some)
            self._raise(terms, markers.columns, called[some])

    def _raise(self, terms: Singles, columns: int, called: Singles) -> None:
        count, _, width = terms.shape
        work, cut = self._space("work", MOST_ROWS + 1, width), columns * len(called)
        batches = -(-len(self.left) * count * width // _PRODUCTS_AT_ONCE)
        for first in range(0, len(self.left), step := -(-len(self.left) // batches)):
            some = slice(first, first + step)
            # Rows that lie a power of two apart would fight over the cache.
            products = self._space("products", len(self.left[some]), count, width | LANES)
            out = products[:, :, :width].swapaxes(0, 1)
            np.matmul(self.values[:, some], terms[:, :, :cut], out=out[:, :, :cut])
            if cut < width:
                np.matmul(self.squares[:, some], terms[:, :, cut:], out=out[:, :, cut:])
            bests = self.left[some], self.floors[some], self.highest[some]
            _raise_highest(products, columns, called, self.ends[-1], work, *bests)

    def _space(self, use: str, *shape: int) -> Singles:
        if len(self._spaces.get(use, ())) < prod(shape):
            self._spaces[use] = aligned_zeros((prod(shape),), np.float32)
        return self._spaces[use][: prod(shape)].reshape(shape)

    def _spectrum(self, table: Singles, columns: int, lanes: slice) -> Singles:
        """(frequencies, sets, these lanes of so many columns). The next call writes over it."""
        first, last, _ = lanes.indices(table.shape[2])
        spectrum = self._space("spectrum", len(self.ends) - 1, self.count, columns * (last - first))
        _transform_sets(table, first, last, self.ends, spectrum)
        return spectrum.swapaxes(0, 1)

    def _spectrum_of(self, rows: Floats) -> Singles:
        table = np.zeros((rows.shape[1], 1, _lanes(len(rows))), np.float32)
        table[:, 0, : len(rows)] = rows.T
        return self._spectrum(table, 1, slice(None))

    def _weights(self, rows: Floats) -> Singles:
        """(frequencies, rows, sets), scaled so that a second transform undoes the first."""
        spectrum = self._spectrum_of(rows)[:, :, : len(rows)].swapaxes(1, 2)
        return np.ascontiguousarray(spectrum / np.diff(self.ends), np.float32)


@kernel
def _raise_extremes(rows: Singles, extremes: Singles) -> None:
    for i in range(len(rows)):
        row = rows[i]
        for j in range(len(extremes)):
            extremes[j] = max(extremes[j], abs(row[j]))


@kernel
def _transform(source: Singles, target: Singles) -> None:
    """Each column's transform, for up to `_MOST_SHIFTS` rows. The two may be one array."""
    step = min(len(source), MOST_ROWS)
    for first in range(0, len(source), step):
        hadamard(source[first : first + step], target[first : first + step])
    for first in range(step if len(source) > step else 0):
        hadamard(target[first::step], target[first::step])


@kernel
def _transform_sets(table: Singles, first: int, last: int, ends: Ints, spectrum: Singles) -> None:
    """A smaller set repeats itself along the shifts, and so has only the lower frequencies."""
    lanes, width = last - first, spectrum.shape[2]
    for number in range(len(spectrum)):
        start, end = ends[number], ends[number + 1]
        for column in range(width // lanes):
            target = spectrum[number, : end - start, column * lanes : (column + 1) * lanes]
            _transform(table[start:end, column, first:last], target)
        for frequency in range(end - start, spectrum.shape[1]):
            row = spectrum[number, frequency]
            for j in range(width):
                row[j] = 0


@summing_kernel
def _raise_highest(
    products: Singles,
    columns: int,
    called: Singles,
    individuals: int,
    work: Singles,
    left: Floats,
    floors: Singles,
    highest: Floats,
) -> None:
    """Transform each shuffle's products back, some shifts at a time, and keep their best LODs."""
    shares = work[MOST_ROWS, : len(called)]
    for shuffle in range(len(products)):
        own = products[shuffle, :, : work.shape[1]]
        for first in range(MOST_ROWS if len(own) > MOST_ROWS else 0):
            hadamard(own[first::MOST_ROWS], own[first::MOST_ROWS])
        for first in range(0, len(own), MOST_ROWS):
            hadamard(own[first : first + MOST_ROWS], work)
            for shift in range(first, first + MOST_ROWS):
                at = shuffle, shift
                if _passes(work[shift - first], columns, called, floors[at], shares):
                    lod = _best_lod(shares, called, floors[at], left[at]) * individuals
                    if lod > highest[at]:
                        highest[at] = lod
                        floors[at] = -left[at] * np.expm1(lod / (_LOD_PER_LOG * individuals))


@inlined_kernel
def _passes(sums: Singles, columns: int, called: Singles, floor: float, shares: Singles) -> bool:
    """Work out the share of a permutation that each marker explains. Is any above the floor?"""
    lanes, passed = len(shares), np.int32(0)
    for j in range(lanes):
        shares[j] = sums[j] * sums[j]
    for column in range(1, columns):
        along = sums[column * lanes :]
        for j in range(lanes):
            shares[j] += along[j] * along[j]
    squares = sums[columns * lanes :]
    for j in range(len(squares)):
        shares[j] *= called[j] / max(squares[j], np.float32(_LEAST_LEFT))
    for j in range(lanes):
        passed = np.int32(passed + ((shares[j] > floor) & (called[j] > 0)))
    return bool(passed)


@kernel
def _best_lod(shares: Singles, called: Singles, floor: float, left: float) -> float:
    """For each individual of the study."""
    best = 0.0
    for j in range(len(shares)):
        if shares[j] > floor:
            best = max(best, _LOD_PER_LOG * called[j] * np.log1p(-min(shares[j] / left, _PERFECT)))
            if called[j] == 1:  # no lesser share has a higher LOD
                floor = shares[j]
    return best
