"""How likely a pair's sums are under each account of why both traits map to one locus.

If the source carries the locus's effect, then what else moves the source moves the target too, in
the same proportion. So the ratio of their QTL effects predicts their correlation within genotypes.
Noise in the source, or a second path, leaves only a share of that. The priors here are judgements,
checked on the simulations of benchmarks/mediate.py.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.mapping.mediation.moments import Moments

_SHARES = np.array([1, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1])
_SHARE_STEP = 0.06  # the spread that joins one share to the next
_AS_MEDIATOR = np.array([0.3, 0.2, 0.16, 0.13, 0.1, 0.07, 0.04])
_AS_SIBLING = np.array([0.02, 0.05, 0.09, 0.13, 0.18, 0.24, 0.29])
_HIDDEN = np.array([0, 0.08, 0.16, 0.35])  # spreads of the correlation that hidden causes add
_HIDDEN_PRIOR = np.array([5, 2, 2, 1.0])  # as so many pairs
_LEAST_HIDDEN = 0.02
_SIDE_PATHS = (0, 0.5), (0.03, 0.3), (0.3, 0.2)  # their share of the QTL's variance, and its chance
_ROOM = 3.0  # a source seldom explains over 1 - 1 / _ROOM of a target
_SECOND_PATH = 0.15
_SILENT = 0.2
_USUAL_CIS_SHARE = 0.3
_EFFECT = 20.0  # the usual squared z of a QTL that can be found
_TRUSTED_LOD = 10.0


class Likelihoods(NamedTuple):
    """Arrays of (pairs,), each relative to the same."""

    mediator: Floats  # locus -> source -> target, wholly or partly
    reverse: Floats  # locus -> target -> source
    sibling: Floats  # both follow something unmeasured, which the locus moves
    linked: Floats  # each has a QTL of its own there
    unlinked: Floats  # the source has none
    silent: Floats  # a mediator that varies only by noise within genotypes, as a deleted gene does

    def at_the_locus(self) -> Floats:
        """For a mediator whose own gene lies there."""
        return (1 - _SILENT) * self.mediator + _SILENT * self.silent


def linkage_odds(lods: Floats, columns: Floats | float) -> Floats:
    """Bayes factors for a QTL. High LODs count by their logarithm, as a miscall moves them far."""
    gain = 1 + _EFFECT / np.sqrt(columns)
    logs = np.log(10) * (1 - 1 / gain) * lods - columns / 2 * np.log(gain)
    trusted = np.log(10) * _TRUSTED_LOD
    high = logs > trusted
    logs[high] = trusted * (1 + np.log(logs[high] / trusted))
    return np.asarray(np.exp(logs))


def heritable(moments: Moments) -> Floats:
    """The share of the source's variance that the locus explains."""
    return moments.locus_xx / (moments.locus_xx + moments.left_xx)


def prominence(moments: Moments) -> Floats:
    """The relative prior odds of a gene at a locus: one that is moved far has more effects."""
    return heritable(moments) / _USUAL_CIS_SHARE


def correlations(moments: Moments) -> Floats:
    """Within genotypes."""
    return np.asarray(moments.left_xy / np.sqrt(moments.left_xx * moments.left_yy))


def hidden_causes(observed: Floats, free: Floats | float) -> Floats:
    """The chance of each spread in _HIDDEN, from the correlations of pairs taken as they come."""
    variances = ((1 / free + _HIDDEN[:, None] ** 2) * np.ones_like(observed)).T
    densities = _normal(np.arctanh(observed.clip(-0.99, 0.99))[:, None], variances) + 1e-300
    chances = _HIDDEN_PRIOR / _HIDDEN_PRIOR.sum()
    for _ in range(20):
        counts = chances * ((1 / (densities @ chances)) @ densities) + _HIDDEN_PRIOR
        chances = counts / counts.sum()
    return np.asarray((chances + _LEAST_HIDDEN) / (chances + _LEAST_HIDDEN).sum())


def likelihoods(moments: Moments, hidden: Floats, pooled: bool = False) -> Likelihoods:
    """For testable pairs. A `pooled` target is a mean of many, and has little noise of its own."""
    free, columns = moments.free, moments.columns
    source = moments.locus_xx / moments.left_xx + 1e-12
    target = moments.locus_yy / moments.left_yy + 1e-12
    both = np.abs(moments.locus_xy) / np.sqrt(moments.left_xx * moments.left_yy)
    observed = correlations(moments) * np.where(moments.locus_xy < 0, -1, 1)
    noise = (1 / free + _HIDDEN[:, None] ** 2) * (1 - observed**2) ** 2
    alike = np.where(columns > 2, 0.05, 0.7)  # two QTLs are often both additive, or split alike
    forward = _by_share(observed, both / source, free * source, noise, hidden, alike, pooled)
    backward = _by_share(observed, both / target, free * target, noise, hidden, alike, False)
    apart = unrelated(observed, free, hidden)
    # A marker stands for a QTL only roughly, and what it misses of two QTLs makes them correlate.
    beside = (apart + unrelated(observed - np.minimum(0.1 * both, 0.5), free, hidden)) / 2
    pattern = np.ones(len(free))
    if (many := columns > 1).any():
        parts = source, target, both, observed, free, columns
        pattern[many] = _pattern(*(part[many] for part in parts))
    return Likelihoods(
        pattern * (_AS_MEDIATOR @ forward),
        pattern * (_AS_MEDIATOR @ backward),
        pattern * (_AS_SIBLING @ forward),
        beside * (1 - alike + alike * pattern),
        apart,
        pattern * beside,
    )


def unrelated(observed: Floats, free: Floats, hidden: Floats, spread: float = 0.0) -> Floats:
    """The density of correlations due to chance, hidden causes, and this further spread."""
    observed = observed.clip(-0.9999, 0.9999)
    variances = 1 / free + _HIDDEN[:, None] ** 2 + spread**2
    densities = hidden @ _normal(np.arctanh(observed), variances) / (1 - observed**2)
    return np.asarray(densities + 1e-3)  # no correlation is impossible


def _by_share(
    observed: Floats,
    ratio: Floats,
    strength: Floats,
    noise: Floats,
    hidden: Floats,
    alike: Floats,
    pooled: bool,
) -> Floats:
    """(shares, pairs): the density of the correlation, if it is that share of the ratio."""
    unsure = (1 + ratio**2 - 2 * observed * ratio) / strength
    found = np.empty((len(_SHARES), len(observed)))
    for density, share in zip(found, _SHARES, strict=True):
        variances = (noise + (share**2 * unsure + (share < 1) * (_SHARE_STEP * ratio) ** 2)).astype(
            np.float32
        )
        density[:] = hidden @ _normal((observed - share * ratio).astype(np.float32), variances)
        # The share of the target that the true source would explain. Past 1, the rest of the QTL's
        # effect must take a second path, on which the alleles happen to act alike.
        explained = np.maximum(share * ratio**2, observed**2 / share)
        room = (_ROOM * (1 + pooled / 2 - explained)).clip(0, 1)
        density *= room + (1 - room) * _SECOND_PATH * alike / np.maximum(explained, 1)
    return found


def _pattern(
    source: Floats, target: Floats, both: Floats, observed: Floats, free: Floats, columns: Floats
) -> Floats:
    """The Bayes factor for the two traits' allele effects being in proportion."""
    from scipy.special import gammaln

    ratio, across = both / source, np.maximum(target - both**2 / source, 0)
    sphere = columns / 2 * np.log(np.pi) - gammaln(columns / 2)
    found = np.zeros(len(free))
    for side, chance in _SIDE_PATHS:
        variance = (1 + ratio**2 - 2 * observed * ratio) / free + side * target / columns
        width = (columns - 1) / 2 * np.log(target / (2 * np.pi * variance))
        found += chance * np.exp(np.minimum(sphere + width - across / (2 * variance), 100))
    return found


def _normal(values: Floats, variances: Floats) -> Floats:
    return np.asarray(
        np.exp(np.maximum(values**2 / variances / -2, -80)) / np.sqrt(2 * np.pi * variances)
    )
