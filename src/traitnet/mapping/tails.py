"""The far tail of a permutation distribution, where no number of permutations would reach.

Normal theory gives each marker's tail, and Bonferroni their sum. That is far too small where a
few extreme values can fall on a rare genotype. So for each size of genotype class, the theory of
large deviations in sampling without replacement (Robinson 1982) gives the LOD that the class
reaches with each probability. What that exceeds normal theory by is added.
"""

import numpy as np

from traitnet._core.arrays import Floats, Ints, Reals

_CLASS_SIZES = np.unique(np.geomspace(1, 2**20, 41).round())
_NORMAL_LODS = np.geomspace(0.5, 290, 100)
_TILTS = np.geomspace(0.03, 100, 30)  # for values with variance 1
_GROUPS = 24  # of values on each side of the median; the outermost ones stay single
_BISECTIONS = 22


def kinds_of(extremes: Reals, n: Reals, df: Reals) -> Ints:
    """(markers, 3): the degrees of freedom, and the sizes of the two rarest classes.

    `extremes` is (columns, markers), the greatest absolute value in each direction. Sizes are
    places in _CLASS_SIZES. A dosage has that of a class with its greatest leverage.
    """
    sizes = np.sort(n / (1 + np.maximum(n * extremes**2, 1)), axis=0)
    places = _CLASS_SIZES.searchsorted(np.maximum(sizes.round(), 1), side="right") - 1
    return np.transpose([df, places[0], places[min(1, len(places) - 1)]]).astype(np.int64)


def tail_of(values: Floats, rank: int, kinds: Ints, counts: Ints, lods: Floats) -> Floats:
    """For each LOD, about the most that its chance can be at any marker, with values permuted.

    `values` are centred, `rank` is that of the covariates, and `counts` the markers of each kind.
    """
    from scipy.special import betainc

    n = len(values)
    normal = 10 ** (-2 * _NORMAL_LODS / n)  # the share of variance that is left
    sizes = _CLASS_SIZES[: max(_CLASS_SIZES.searchsorted(n / 2, side="right"), 1)]
    least = min(int(kinds[:, 1].min()), len(sizes) - 1)
    reached = _shares_reached(values, sizes[least:], _NORMAL_LODS * np.log(10))
    reached = -n / 2 * np.log10(np.maximum(1 - reached, 1e-14))
    # A class keeps its lead while other variation adds to it. And where calls are missing or
    # several classes are rare, it can do what a somewhat larger one does.
    excess = np.maximum.accumulate(np.maximum(reached - _NORMAL_LODS, 0), axis=1)
    excess = np.maximum.accumulate(excess[::-1])[::-1]
    total = np.zeros(len(lods))
    for (df, *places), count in zip(kinds.tolist(), counts.tolist(), strict=True):
        rarest, second = excess.take(np.array(places) - least, axis=0, mode="clip")
        if df > 1:  # the two may each be half as unlikely
            both = np.interp(_NORMAL_LODS / 2, _NORMAL_LODS, rarest + second)
            rarest = np.maximum(rarest, both)
        # The excess is measured against Chernoff's bound, which is the tail of two degrees.
        chances = betainc(max(n - rank - df, 1) / 2, max(df, 2) / 2, normal)
        logs = np.interp(lods, _NORMAL_LODS + rarest, np.log(np.maximum(chances, 1e-300)), 0)
        total += count * np.exp(logs)
    return total


def _shares_reached(values: Floats, sizes: Floats, rates: Floats) -> Floats:
    """(sizes, rates): the share that a random class explains with a chance of exp(-rate)."""
    from scipy.special import entr, expit, gammaln

    n, sizes = len(values), sizes[:, None]
    outer = np.geomspace(1, n / 2, _GROUPS).astype(int)
    starts = np.unique([0, *outer, *(n - outer)])
    weights = np.diff(starts, append=n)
    means = np.add.reduceat(np.sort(values), starts) / weights
    means /= np.sqrt(weights @ means**2 / n)
    # The likeliest way to a large sum takes each value with a chance that is logistic in it.
    tilted = np.outer([*_TILTS, *-_TILTS], means)
    odds = np.log(sizes / (n - sizes))
    low, high = odds - tilted.max(axis=1), odds - tilted.min(axis=1)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        chances = expit(tilted + middle[:, :, None])
        too_many = chances @ weights > sizes
        low, high = np.where(too_many, low, middle), np.where(too_many, middle, high)
    shares = (chances @ (weights * means)) ** 2 / (sizes * (n - sizes))
    whole = n * (entr(sizes / n) + entr(1 - sizes / n))
    costs = 1 - (entr(chances) + entr(1 - chances)) @ weights / whole
    # The most extreme class is exactly one in n choose its size.
    costs *= gammaln(n + 1) - gammaln(sizes + 1) - gammaln(n - sizes + 1)
    by_sign = zip(costs.reshape(-1, len(_TILTS)), shares.reshape(-1, len(_TILTS)), strict=True)
    reached = [np.interp(rates, [0, *np.maximum.accumulate(c)], [0, *s]) for c, s in by_sign]
    return np.asarray(np.reshape(reached, (len(sizes), 2, -1)).max(axis=1))
