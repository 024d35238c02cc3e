"""The few markers at which some permutation may have its highest LOD.

Sums of 16-bit whole numbers are quick, and nearly right. Each marker's statistic gets a margin of
five times its error, and those whose margin reaches a permutation's best are then tested exactly.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Singles
from traitnet._core.compiled import summing_kernel
from traitnet.mapping.association import FEW_GAPS, are_untested
from traitnet.mapping.packed.carriers import Carriers, Individuals
from traitnet.mapping.packed.fits import Terms

# A permuted trait has length 1, and its sum over a class passes 5 with a chance below 1e-20.
_STEP = 5 / 2**15
_ROUNDING = _STEP / 6**0.5  # the standard deviation of one value's error
_ERRORS = 5
# A marker whose margin is more than this share of a permutation's usual best, in standard errors,
# would be a hit for a great many. It is a contender without being screened.
_WIDEST, _USUAL_HIGHEST = 0.15, 5


class Hits(NamedTuple):
    """Pairs of a marker and a permutation, with the most that their statistic can be."""

    markers: Ints
    permutations: Ints
    ceilings: Singles

    @classmethod
    def joined(cls, parts: Iterable[tuple[Ints, Ints, Singles]]) -> "Hits":
        none = np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32)
        return cls._make(map(np.concatenate, zip(none, *parts, strict=True)))

    def reaching(self, floors: Singles) -> "Hits":
        kept = self.ceilings >= floors[self.permutations]
        return Hits._make(part[kept] for part in self)


class Directions(NamedTuple):
    """A block's markers, as they would be without covariates. Arrays start with (markers,)."""

    weights: Singles  # (2, 3): what each direction takes of the two listed classes, and of a gap
    margins: Floats  # the error in a statistic that rounding and covariates can cause
    extremes: Floats  # (2,): the greatest value of each direction
    n: Floats
    df: Floats
    tested: Bools


def directions_of(carriers: Carriers, covariates: Terms, columns: int) -> Directions:
    """A missing call counts as the marker's mean, where a fit has what the covariates predict."""
    _, _, weights, df, rank = covariates.solved(carriers, columns)
    n, everyone = carriers.calls.astype(np.float64), len(covariates.table)
    sizes = np.c_[carriers.sizes, n - carriers.sizes.sum(axis=1)][:, None]
    values = np.concatenate([weights, np.zeros((len(n), 2, 1))], axis=2)
    means = (values * sizes).sum(axis=2, keepdims=True) / np.maximum(n, 1)[:, None, None]
    centred = np.abs(values - means) * (sizes > 0)
    lengths = (centred**2 * sizes).sum(axis=2)  # 1, and more by what the covariates explain
    predicted = (1 - n / everyone) * np.maximum(lengths.sum(axis=1) - df, 0) / np.maximum(n, 1)
    margins = _ERRORS * np.sqrt(_ROUNDING**2 * lengths.sum(axis=1) + predicted)
    # With fewer calls RSS0 is smaller, but so is the n that multiplies the LOD.
    scales = np.sqrt(n / everyone * max(everyone - covariates.rank, 1) / np.maximum(n - rank, 1))
    tested = ~are_untested(n, df, n - rank - df, everyone)
    weights = np.concatenate([weights, means], axis=2) * (_STEP * scales * tested)[:, None, None]
    extremes = centred.max(axis=2) / np.sqrt(np.maximum(lengths, 1))
    return Directions(weights.astype(np.float32), margins * scales, extremes, n, df, tested)


class Screen:
    """Permuted traits of length 1, (permutations, individuals), that meet block after block."""

    def __init__(self, permuted: Floats, individuals: Individuals, floors: Singles) -> None:
        # Rounding the running sum makes the errors cancel, even if a trait has only two values.
        steps = np.diff(np.rint(permuted.cumsum(axis=1) / _STEP), axis=1, prepend=0)
        self.panels = individuals.panels(steps.astype(np.int16))
        self.tails = float(np.square(permuted * permuted).sum(axis=1).max())
        # The least that each permutation's highest statistic can be; the padding has no hits.
        self.floors = np.full(self.panels[:, 0].size, np.inf, np.float32)
        self.floors[: len(permuted)] = floors

    def hits(self, markers: Ints, carriers: Carriers, directions: Directions) -> Hits:
        """Those that reach the best so far. A statistic is the root of a share of the variance."""
        missing = 1 - directions.n / self.panels.shape[1]
        # A LOD is not quite proportional to the share, and RSS0 varies if many calls are missing.
        spread = (missing > FEW_GAPS) * _ERRORS / 2 * np.sqrt(missing * self.tails)
        relative = 1e-3 + (missing / 4 + spread) / np.maximum(1 - missing, 1e-3)
        margins = np.c_[directions.margins, relative].astype(np.float32)
        usual = _USUAL_HIGHEST / self.panels.shape[1] ** 0.5
        unsure = directions.tested & (relative + directions.margins / usual > _WIDEST)
        margins[~directions.tested | unsure] = -1
        lanes, always = self.panels.shape[2], markers[unsure]
        found = [(always, np.zeros_like(always), np.full(len(always), np.inf, np.float32))]
        places, ceilings = (np.empty(len(markers) * lanes, kind) for kind in (np.int64, np.float32))
        for panel, floors in enumerate(self.floors.reshape(-1, lanes)):
            table = self.panels[panel : panel + 1]
            sums = carriers.sums(table)[0]
            if not panel or missing.any():
                gaps = carriers.sums(table, carriers.gaps)[0]
            count = _hits(sums, gaps, directions.weights, margins, floors, places, ceilings)
            if count:
                marker, lane = np.divmod(places[:count], lanes)
                found.append((markers[marker], lane + panel * lanes, ceilings[:count].copy()))
        return Hits.joined(found).reaching(self.floors)


@summing_kernel
def _hits(
    sums: Ints,
    gaps: Ints,
    weights: Singles,
    margins: Singles,
    floors: Singles,
    places: Ints,
    ceilings: Singles,
) -> int:
    """Raises the floors, lists the hits as places in (markers, lanes), and returns their number."""
    count, lanes = 0, len(floors)
    for marker in range(len(weights)):
        absolute, relative = margins[marker, 0], margins[marker, 1]
        if absolute < 0:
            continue
        ones, twos, missing, w = sums[0, marker], sums[1, marker], gaps[0, marker], weights[marker]
        a, b, c, d, e, f = w[0, 0], w[0, 1], w[0, 2], w[1, 0], w[1, 1], w[1, 2]
        most, shares, reached = np.float32(1) + relative, ceilings[count:], np.int32(0)
        for j in range(lanes):
            one, two, gap = np.float32(ones[j]), np.float32(twos[j]), np.float32(missing[j])
            first, second = a * one + b * two + c * gap, d * one + e * two + f * gap
            shares[j] = share = (first * first + second * second) * most * most
            needed = max(floors[j] - absolute, np.float32(0))
            reached = np.int32(reached + (share >= needed * needed))
        for j in range(lanes if reached else 0):
            statistic = np.sqrt(shares[j])
            if statistic + absolute >= floors[j]:
                floors[j] = max(floors[j], statistic / (most * most) - absolute)
                places[count], ceilings[count] = marker * lanes + j, statistic + absolute
                count += 1
    return count
