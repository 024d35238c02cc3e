"""Related individuals' values, as unrelated ones with the same regressors would have had them."""

import numpy as np

from traitnet._core.arrays import Floats, Singles
from traitnet.stats.linear import fitted

_RIDGE = 1e-4  # for gaps that the regressors leave undetermined


class Independent:
    """Keeps a row's generalised least squares fit, and makes its residuals independent.

    Ordinary least squares on the result gives the mixed model's coefficients. The map is linear
    and the same for every row, so any linear relation among rows and regressors still holds. Its
    square root is the symmetric one, under which each value stays mostly its own individual's.
    """

    def __init__(self, kinship: Singles, heritability: float, basis: Floats) -> None:
        """`basis` is orthonormal, and spans the intercept and the regressors."""
        from scipy.linalg import eigh

        self.basis, fixed = basis, basis.astype(np.float32)
        covariance = kinship * np.float32(heritability)
        covariance.flat[:: len(covariance) + 1] += 1 - heritability
        self._shared = fixed @ covariance
        free = covariance - fitted(covariance, fixed)
        free -= fixed.T @ (fixed @ free + fixed)  # the regressors' directions get the eigenvalue -1
        spectrum, vectors = eigh(free.T, overwrite_a=True, check_finite=False, driver="evd")
        self._roots = np.sqrt(spectrum[len(basis) :])
        self._halves = vectors[:, len(basis) :] / self._roots
        self._shared_halves = self._shared @ self._halves

    def __call__(self, values: Floats) -> Floats:
        """`values` (rows, individuals), with each gap filled by its expectation."""
        means = np.nanmean(values, axis=1, keepdims=True)
        filled, gaps = np.nan_to_num(values - means), np.isnan(values)
        for row, lacking in zip(filled, gaps, strict=True):
            if lacking.any():
                gap_rows = self._halves[lacking]
                precision = (gap_rows @ gap_rows.T).astype(np.float64) + _RIDGE * np.eye(
                    len(gap_rows)
                )
                pull = gap_rows @ (row.astype(np.float32) @ self._halves)
                row[lacking] = -np.linalg.solve(precision, pull)
        explained = fitted(filled, self.basis)
        white = (filled - explained).astype(np.float32) @ self._halves
        residuals = (white * self._roots) @ self._halves.T
        return np.asarray(
            means + explained - white @ self._shared_halves.T @ self.basis + residuals
        )

    def further_doubt(self) -> Floats:
        """(draws, individuals): how the fit varies beyond what least squares would suppose.

        Each row is to be taken times a standard normal and the SD of the residuals.
        """
        covariance = self._shared @ self.basis.T - self._shared_halves @ self._shared_halves.T
        sizes, vectors = np.linalg.eigh(covariance)
        return np.asarray((vectors * np.sqrt(np.maximum(sizes - 1, 0))).T @ self.basis)
