"""A kinship matrix as Q T Q', with T tridiagonal: one factorisation for every heritability.

It is the first half of an eigendecomposition, and takes a third to a half of the time.
"""

import numpy as np

from traitnet._core.arrays import Floats, Singles
from traitnet._core.compiled import kernel

_WORK = 64  # LAPACK's room for each row, which lets it work in blocks


class Tridiagonal:
    """Of a symmetric matrix, which is overwritten. Here each row is an individual."""

    def __init__(self, matrix: Singles) -> None:
        from scipy.linalg.lapack import ssytrd

        self._work = _WORK * len(matrix)
        packed, diagonal, beside, self._scales, _ = ssytrd(
            matrix.T, lower=True, lwork=self._work, overwrite_a=True
        )
        self._reflectors = np.asfortranarray(packed[1:, :-1])
        self.diagonal, self.beside = diagonal.astype(np.float64), beside.astype(np.float64)

    def spectrum(self) -> Floats:
        """The eigenvalues, in rising order."""
        from scipy.linalg.lapack import dsterf

        return np.asarray(dsterf(self.diagonal, self.beside)[0])

    def rotated(self, columns: Singles) -> Singles:
        """Q' times a few columns."""
        from scipy.linalg.lapack import sormqr

        rest = sormqr("L", "T", self._reflectors, self._scales, columns[1:], 2 * self._work)[0]
        return np.vstack([columns[:1], rest])

    def rotation(self) -> Singles:
        """Q itself."""
        from scipy.linalg.lapack import sorgqr

        rotation = np.eye(len(self.diagonal), dtype=np.float32)
        rotation[1:, 1:] = sorgqr(self._reflectors, self._scales, self._work)[0]
        return rotation

    def weighted_squares(self, rotated: Singles, heritabilities: Floats) -> Floats:
        """(columns, heritabilities): each column's squared length once it is whitened."""
        pivot = 1 + heritabilities * (self.diagonal[0] - 1)
        left = rotated[0, :, None].astype(np.float64)
        totals = left * left / pivot
        for row, diagonal, beside in zip(rotated[1:], self.diagonal[1:], self.beside, strict=True):
            slope = heritabilities * beside / pivot
            pivot = 1 + heritabilities * (diagonal - 1 - slope * beside)
            left = row[:, None] - slope * left
            totals += left * left / pivot
        return np.asarray(totals)

    def whitened(self, rotated: Singles, heritability: float) -> Singles:
        """The rotated columns by the inverse Cholesky factor of h T + (1 - h) I."""
        from scipy.linalg.lapack import dpttrf

        pivots, slopes, _ = dpttrf(
            1 + heritability * (self.diagonal - 1), heritability * self.beside
        )
        scales = pivots**-0.5
        steps = (slopes * scales[1:] / scales[:-1]).astype(np.float32)
        whitened = np.empty(rotated.shape, np.float32)
        _substitute(np.ascontiguousarray(rotated), scales.astype(np.float32), steps, whitened)
        return whitened


@kernel
def _substitute(values: Singles, scales: Singles, steps: Singles, found: Singles) -> None:
    for j in range(values.shape[1]):
        found[0, j] = scales[0] * values[0, j]
    for i in range(1, len(values)):
        scale, step, given, before, row = scales[i], steps[i - 1], values[i], found[i - 1], found[i]
        for j in range(len(row)):
            row[j] = scale * given[j] - step * before[j]
