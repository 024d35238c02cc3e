"""Means of unequally many replicates, whose variance is (between lines) + (within) / count.

The noise of a line is 1 / count over its mean among the lines. A trait's share is the part of an
average line's variance that goes with that noise, so a line has variance 1 + share (noise - 1).
"""

import numpy as np

from traitnet._core.arrays import Floats, Reals, Singles
from traitnet.stats.linear import basis_of, unit_residuals
from traitnet.stats.mixed import Whitener

_SHARES = np.arange(50) / 50  # short of 1, where the best replicated lines would decide alone
_FEWEST_FREE = 10  # lines beyond the covariates


def noise_shares(noise: Floats, design: Floats, values: Floats) -> Floats:
    """(traits,), by restricted maximum likelihood, for `values` (traits, lines) and covariates.

    The means alone tell it, so it holds on whatever scale they have been put.
    """
    shares, seen = np.zeros(len(values)), ~np.isnan(values)
    for rows in np.unique(seen, axis=0):
        if rows.sum() >= len(design) + _FEWEST_FREE and np.ptp(noise[rows]):
            group = (seen == rows).all(axis=1)
            basis = basis_of(design[:, rows])
            residuals = unit_residuals(values[group][:, rows], basis)
            deviances = np.transpose(
                [_deviances(noise[rows], x, basis, residuals) for x in _SHARES]
            )
            shares[group] = _SHARES[deviances.argmin(axis=1)] * residuals.any(axis=1)
    return shares


def _deviances(noise: Floats, share: float, basis: Floats, values: Floats) -> Floats:
    weights = 1 / (1 + share * (noise - 1))
    weighted = basis * weights
    products, sums = weighted @ basis.T, weighted @ values.T
    left = np.square(values) @ weights - (sums * np.linalg.solve(products, sums)).sum(axis=0)
    volume = np.linalg.slogdet(products)[1] - np.log(weights).sum()
    return np.asarray((len(noise) - len(basis)) * np.log(np.maximum(left, 1e-300)) + volume)


def covariance_of(kinship: Singles, heritability: float, noise: Floats, share: float) -> Singles:
    """(lines, lines): the mixed model's, with the noise as a part of what is not heritable."""
    covariance, rest = kinship * np.float32(heritability), 1 - heritability
    covariance.flat[:: len(covariance) + 1] += rest + min(share, rest) * (noise - 1)
    return covariance


class Weights(Whitener):
    """For unrelated lines, whose covariance is diagonal and so needs no factor."""

    def __init__(self, noise: Floats, share: float) -> None:
        self.scales = (1 + share * (noise - 1)) ** -0.5

    def __call__(self, values: Reals) -> Reals:
        return np.asarray(values * self.scales, dtype=values.dtype)
