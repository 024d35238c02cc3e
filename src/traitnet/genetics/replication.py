"""How much less a line's mean tells when it has fewer replicates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import listing, log
from traitnet.data.dataset import Dataset
from traitnet.stats.replicates import noise_shares


class Replication(NamedTuple):
    """As `stats/replicates.py` defines them."""

    noise: Floats  # (lines,)
    shares: Floats  # (traits,)


def replication_of(data: Dataset, traits: Sequence[int], design: Floats) -> Replication | None:
    """For the traits at these places. None if their lines all count alike."""
    if not (known := data.genome.replicates) or not traits:
        return None
    if strangers := [x for x in data.samples or ("those without ids",) if x not in known]:
        log.warning("Lines count alike, as the replicates of %s are unknown.", listing(strangers))
        return None
    noise = 1 / np.array([known[line] for line in data.samples or ()])
    if not np.ptp(noise):
        return None
    noise /= noise.mean()
    shares = noise_shares(noise, design, data.keep(traits).matrix())
    shares[[data.variables[i].discrete for i in traits]] = 0  # replicates never differ in these
    if not shares.any():
        log.info("Lines count alike, as those with fewer replicates vary no more than the others.")
        return None
    return Replication(noise, shares)


def unweighted(data: Dataset) -> Dataset:
    """The data with every line counting alike."""
    return replace(data, genome=replace(data.genome, replicates={}))


def report_weights(noise: Floats, share: float, which: str) -> None:
    """Say how far apart the weights are at this share."""
    variances = 1 + share * (noise - 1)
    log.info(
        "Weights: lines are weighted for their replicates. Noise within lines is %.0f%% of the "
        "variance of the means %s, so one line counts up to %.1f times as much as another.",
        100 * share,
        which,
        variances.max() / variances.min(),
    )
