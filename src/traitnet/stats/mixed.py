"""The linear mixed model, in which residuals have covariance h K + (1 - h) I, up to a scale.

K is a kinship matrix with a mean diagonal of 1, and h the heritability. Once `Whitener` has been
applied to the traits and to every regressor, the intercept too, least squares is the right fit.
Matrices are in single precision, which halves their time and memory and gives five digits.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Reals, Singles
from traitnet.stats.linear import fitted
from traitnet.stats.tridiagonal import Tridiagonal

MOST_HERITABLE = 0.98  # nearer 1, identical genotypes would make the covariance singular
_GRID = np.arange(round(200 * MOST_HERITABLE) + 1) / 200
_INDIVIDUALS_PER_TRAIT = 100  # with fewer, eigenvectors repay their cost


class Heritability(NamedTuple):
    """Arrays of (traits,)."""

    estimate: Floats
    se: Floats


def heritability_of(kinship: Singles, basis: Floats, values: Floats) -> Heritability:
    """By restricted maximum likelihood, for `values` (traits, individuals) without gaps.

    `basis` is orthonormal, and spans the intercept and the covariates.
    """
    from scipy.linalg import eigh

    fixed = basis.astype(np.float32)
    free = kinship - fitted(kinship, fixed)
    # The covariates' directions get the eigenvalue 1, where heritability changes nothing.
    free -= fixed.T @ (fixed @ free - fixed)
    residuals = (values - fitted(values, basis)).astype(np.float32)
    if len(values) * _INDIVIDUALS_PER_TRAIT < len(free):
        form = Tridiagonal(np.asarray(free, dtype=np.float32))
        spectrum, totals = form.spectrum(), form.weighted_squares(form.rotated(residuals.T), _GRID)
    else:
        spectrum, vectors = eigh(free.T, overwrite_a=True, check_finite=False, driver="evd")
        rotated = (residuals @ vectors).astype(np.float64)
        totals = np.square(rotated) @ (1 / (1 + np.outer(spectrum - 1, _GRID)))
    spectrum = np.delete(spectrum, np.argsort(np.abs(spectrum - 1))[: len(basis)])
    variances = 1 + np.outer(_GRID, spectrum - 1)
    deviances = len(spectrum) * np.log(totals + 1e-300) + np.log(variances).sum(axis=1)
    best = deviances.argmin(axis=1)
    information = len(spectrum) / 2 * ((spectrum - 1) / variances).var(axis=1)
    return Heritability(_GRID[best], 1 / np.sqrt(information[best] + 1e-300))


class Whitener:
    """Makes related individuals independent, by the Cholesky factor of their covariance.

    Each value becomes what the individuals before it do not predict. So an outlier or a rare
    genotype stays with its individual, which it would not among the kinship's eigenvectors.
    """

    def __init__(self, kinship: Singles, heritability: float) -> None:
        from scipy.linalg.lapack import spotrf

        covariance = kinship * np.float32(heritability)
        covariance.flat[:: len(covariance) + 1] += 1 - heritability
        self.factor, failed = spotrf(covariance.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The kinship matrix is not positive semidefinite.")

    def __call__(self, values: Reals) -> Reals:
        """`values` (..., individuals) whitened along the last axis, in their own precision."""
        from scipy.linalg.blas import strsm

        rows = values.reshape(-1, values.shape[-1]).astype(np.float32)
        whitened = strsm(1.0, self.factor, rows.T, lower=True, overwrite_b=True)
        return np.asarray(whitened.T, dtype=values.dtype).reshape(values.shape)

    def inflation(self, residuals: Floats, basis: Floats, covariance: Singles) -> Floats:
        """(traits,): the mean test statistic of a regressor that has this covariance and no effect.

        It is 1 if the model is right. `residuals` are whitened, of length 1 and free of `basis`.
        """
        from scipy.linalg.blas import strsm
        from scipy.linalg.lapack import spotri

        def variances(rows: Floats) -> Floats:
            weights = strsm(1.0, self.factor, rows.astype(np.float32).T, lower=True, trans_a=True)
            return np.asarray((weights * (covariance @ weights)).sum(axis=0), dtype=np.float64)

        products = np.tril(spotri(self.factor, lower=True)[0]) * covariance
        trace = 2 * products.sum(dtype=np.float64) - products.trace() - variances(basis).sum()
        return np.asarray(variances(residuals) * (basis.shape[1] - len(basis)) / max(trace, 1e-9))
