"""A panel's kinship, and how much of each trait goes with it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats, Singles
from traitnet._core.errors import listing, log
from traitnet._core.parallel import Workers
from traitnet.genetics.kinship import Kinship, kinship_of
from traitnet.mapping.batches import batch_of, groups_of, same_gaps, weighed
from traitnet.mapping.panel import Panel, Polygenic
from traitnet.stats.linear import basis_of
from traitnet.stats.mixed import Heritability, heritability_of

_FEWEST_FREE = 3  # individuals beyond the covariates
_NAMED = 5
_NOTABLE = 1.15
# The pedigree is itself estimated, and some markers are inflated more than the mean. Tuned on
# simulated family effects in heterogeneous-stock mice; for separate sibships it is cautious.
_MARGIN = 1.8


def with_kinship(panel: Panel, workers: Workers) -> Panel:
    """The panel under the mixed model. A note gives the heritabilities."""
    kinship, groups = kinship_of(panel.data), same_gaps(panel, range(len(panel.traits)))
    estimates, errors = np.zeros((2, len(panel.traits)))
    found = workers.map(_heritability, (panel, kinship), groups, "Heritability")
    for group, heritability in zip(groups, found, strict=True):
        estimates[group], errors[group] = heritability
    if len(estimates) <= _NAMED:
        each = zip(panel.names(panel.traits), estimates, errors, strict=True)
        log.info("Heritability: %s.", listing(f"{t} {h:.2f} (SE {se:.2f})" for t, h, se in each))
    else:
        log.info(
            "Heritability: from %.2f to %.2f, median %.2f.", *np.quantile(estimates, [0, 1, 0.5])
        )
    return replace(panel, polygenic=Polygenic(kinship, estimates, errors))


def family_inflation(panel: Panel, workers: Workers) -> Floats:
    """(traits,): by what factor a trait's LODs exceed chance through family likeness; at least 1.

    A cage, a litter or a day of testing goes with the pedigree itself, which the markers of the
    other chromosomes only estimate. What they miss looks like a weak QTL on every chromosome.
    """
    factors = np.ones(len(panel.traits))
    if panel.polygenic and (pedigree := panel.polygenic.kinship.expected()) is not None:
        groups = groups_of(panel, range(len(panel.traits)))
        found = workers.map(_inflation, (panel, pedigree), groups, "Family likeness")
        for group, inflation in zip(groups, found, strict=True):
            factors[group] = 1 + _MARGIN * np.maximum(inflation - 1, 0)
    if len(raised := np.flatnonzero(factors > _NOTABLE)):
        log.info(
            "Relatives are more alike than their genes explain, so thresholds are raised by up to "
            "%.0f%% for %s.",
            100 * (factors.max() - 1),
            listing(panel.names([panel.traits[i] for i in raised])),
        )
    return factors


def _inflation(job: tuple[Panel, Singles], traits: Sequence[int]) -> Floats:
    panel, pedigree = job
    batch, basis, whitener = weighed(panel, batch_of(panel, traits), None)
    if whitener is None:
        return np.ones(len(traits))
    return whitener.inflation(batch.values, basis, pedigree[batch.rows][:, batch.rows])


def _heritability(job: tuple[Panel, Kinship], traits: Sequence[int]) -> Heritability:
    panel, kinship = job
    batch = batch_of(panel, traits)
    basis = basis_of(batch.design)
    if not batch.values.any() or batch.rows.sum() < len(basis) + _FEWEST_FREE:
        return Heritability(np.zeros(len(traits)), np.full(len(traits), np.nan))
    estimates, errors = heritability_of(kinship.matrix(batch.rows), basis, batch.values)
    varies = batch.values.any(axis=1)
    return Heritability(estimates * varies, np.where(varies, errors, np.nan))
