"""A locus, a source and a target as sums of squares, and the LODs and effects that follow."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.mapping.association import lod_of
from traitnet.stats.linear import basis_of, fitted, squares

_FEWEST_FREE = 5  # individuals beyond the parameters
_RIDGE = 1e-10
_CELLS = 2**22


class Moments(NamedTuple):
    """Arrays of (pairs,), on the individuals who have all three, free of the covariates.

    x is the source and y the target. The `locus_` products are those that the locus explains, and
    the `left_` ones the rest.
    """

    n: Floats
    free: Floats  # degrees of freedom of what is left
    columns: Floats  # of the locus
    locus_xx: Floats
    locus_xy: Floats
    locus_yy: Floats
    left_xx: Floats
    left_xy: Floats
    left_yy: Floats
    bias: Floats  # what a linked QTL of the target is expected to add to the effect
    bias_variance: Floats

    def take(self, pairs: Ints | Bools | slice) -> "Moments":
        return Moments._make(part[pairs] for part in self)

    def swapped(self) -> "Moments":
        return self._replace(
            locus_xx=self.locus_yy,
            locus_yy=self.locus_xx,
            left_xx=self.left_yy,
            left_yy=self.left_xx,
        )

    @property
    def testable(self) -> Bools:
        """Whether there are enough individuals, and neither trait is a copy of another column."""
        whole = (self.left_xx + self.locus_xx) * (self.left_yy + self.locus_yy)
        varies = self.left_xx * self.left_yy - self.left_xy**2 > 1e-8 * whole
        return np.asarray(varies & (self.free >= _FEWEST_FREE) & (self.columns > 0))

    def lods(self) -> tuple[Floats, Floats]:
        """The target's LOD at the locus, and its LOD given the source."""
        xx, xy = self.locus_xx + self.left_xx, self.locus_xy + self.left_xy
        yy = self.locus_yy + self.left_yy
        given = 1 - (self.left_yy - self.left_xy**2 / self.left_xx) / (yy - xy**2 / xx)
        shares = np.maximum([self.locus_yy / yy, given], 0)
        lod, lod_given = np.asarray(lod_of(shares, self.n), dtype=np.float64)
        return lod, lod_given

    def roots(self) -> tuple[Floats, Floats]:
        """The least and the most, over all b, of the locus's squares of y - bx over those left."""
        spread = self.left_xx * self.left_yy - self.left_xy**2
        crossed = self.locus_xx * self.left_yy + self.locus_yy * self.left_xx
        half = (crossed - 2 * self.locus_xy * self.left_xy) / (2 * spread)
        product = (self.locus_xx * self.locus_yy - self.locus_xy**2) / spread * (self.columns > 1)
        most = half + np.sqrt(np.maximum(half**2 - product, 0))
        return np.maximum(product, 0) / (most + 1e-300), most

    def agreement(self) -> Floats:
        """The p-value of one effect fitting all the locus's columns; 1 if it has only one."""
        from scipy.special import fdtrc

        extra = np.maximum(self.columns - 1, 1)
        return np.asarray(fdtrc(extra, self.free, self.roots()[0] * self.free / extra))

    def estimates(self) -> Floats:
        """The instrumental effect of a unit of the source, by limited information likelihood."""
        least = self.roots()[0]
        slope = self.locus_xx - least * self.left_xx
        return (self.locus_xy - least * self.left_xy) / np.where(slope > 0, slope, np.nan)

    def effects(self) -> tuple[Floats, Floats, Floats]:
        """The effect of a unit of the source, and the ends of its 95% interval.

        The interval holds each b for which y - bx is as good as free of the locus: Anderson and
        Rubin's for one column, and about Moreira's for more. It is extended by what the bias may
        be. If the locus barely moves the source, it has no ends.
        """
        from scipy.special import fdtri

        (least, most), effect = self.roots(), self.estimates()
        sizes, places = np.unique(self.free + 1j * self.columns, return_inverse=True)
        one = fdtri(1, sizes.real, 0.95)[places]
        every = (sizes.imag * fdtri(sizes.imag, sizes.real, 0.95))[places]
        strength = np.maximum(most * self.free - every, 0)
        # From one column's critical value for strong anchors, to that of all for useless ones.
        added = one * np.maximum(self.columns - 1, 1)
        critical = one + (every - one) / (1 + strength * (every - one) / added)
        limit = least + critical / self.free
        xx, xy = self.locus_xx - limit * self.left_xx, self.locus_xy - limit * self.left_xy
        reach = np.sqrt(np.maximum(xy**2 - xx * (self.locus_yy - limit * self.left_yy), 0))
        bounded, xx = xx > 0, np.where(xx > 0, xx, 1)
        middle, plain = xy / xx, np.where(bounded, reach / xx, np.inf)
        wider = np.sqrt(plain**2 + one * self.bias_variance)
        below, above = (np.maximum(plain, wider + side * self.bias) for side in (1, -1))
        return effect, middle - below, middle + above


def joined(parts: Iterable[Moments]) -> Moments:
    return Moments._make(np.hstack([np.empty((len(Moments._fields), 0)), *map(np.array, parts)]))


def moments_of(
    basis: Floats, locus: Floats, source: Floats, rows: Bools, targets: Floats, observed: Bools
) -> Moments:
    """For one source (individuals,), known on `rows`, with each of (targets, individuals).

    The locus and the basis are orthonormal, and all else is free of the basis.
    """
    sums = np.zeros((len(Moments._fields), len(targets)))
    along, source_along = targets @ locus.T, locus @ source
    left = source - source_along @ locus
    sums[:4].T[:] = (
        len(rows),
        len(rows) - len(basis) - len(locus),
        len(locus),
        source_along @ source_along,
    )
    sums[4], sums[5], sums[6], sums[7] = (
        along @ source_along,
        squares(along),
        left @ left,
        targets @ left,
    )
    sums[8] = squares(targets) - sums[5]
    gapped = np.flatnonzero(~observed.all(axis=1) | ~rows.all())
    if len(gapped) and rows.any():
        basis = basis_of(basis[:, rows])
        locus = locus[:, rows] - fitted(locus[:, rows], basis)
        design = np.vstack([basis, basis_of(locus) if squares(locus).sum() > _RIDGE else locus[:0]])
        step = max(1, _CELLS // max(len(design) ** 2, len(rows)))
        for some in np.split(gapped, range(step, len(gapped), step)):
            known = observed[some][:, rows]
            sums[:9, some] = _with_gaps(
                design, len(basis), source[rows], targets[some][:, rows], known
            )
    elif len(gapped):
        sums[:] = 0
    return Moments._make(sums)


def _with_gaps(design: Floats, fixed: int, source: Floats, targets: Floats, known: Bools) -> Floats:
    """Each pair has its own normal equations. The design's first `fixed` rows are covariates."""
    weights, targets = known.astype(np.float64), targets * known
    products = np.stack([weights @ (design * row).T for row in design], axis=1)
    products += _RIDGE * np.eye(len(design))
    sides = np.stack([weights @ (design * source).T, targets @ design.T], axis=2)
    along = np.linalg.solve(np.linalg.cholesky(products), sides)
    cells = slice(None), [0, 0, 1], [0, 1, 1]
    whole = np.array([weights @ source**2, targets @ source, squares(targets)])
    by_locus, by_all = ((part.mT @ part)[cells].T for part in (along[:, fixed:], along))
    n = weights.sum(axis=1)
    return np.vstack(
        [n, n - len(design), np.full_like(n, len(design) - fixed), by_locus, whole - by_all]
    )
