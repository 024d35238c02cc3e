"""From a cohort to the arrays of the model: harm priors, carriers and expression profiles."""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.data.cohort import Carriers, Cohort, Variants
from traitnet.data.consequences import Consequence
from traitnet.gene_model.counts import sigmoid
from traitnet.gene_model.expression import BLANK, OUTLIER, Z_OF_LEVEL, Expression, adjust
from traitnet.gene_model.messages import GeneEvidence

STRENGTHS = np.array([0.0, 0.5, 0.95])
# By profile: the side of the expression values on which it gives hits.
OUTLIER_SIDES = (0, -1, -1, 1, 1)
SHIFT_SIDES = (-1, -1, 1, 1)

_HEIGHTS = (0, 0.3, 0.9, 0.3, 0.9)
_LOSS, _UNSCORED, _RARE = 0.9, 0.4, 0.02


class Observed(NamedTuple):
    evidence: GeneEvidence
    variants: Ints  # the cohort's number for each of the evidence's variants
    modes: Floats  # (strengths, profiles): the prior on how a causal gene acts
    expression: Expression | None


def observe(cohort: Cohort, kept: Bools, design: Floats, mean_shifts: bool, seed: int) -> Observed:
    """The model's arrays for the variants that `kept` marks, given a (people, columns) design."""
    genes, n = len(cohort.genes), len(cohort.samples)
    expression = None if cohort.expression is None else adjust(cohort.expression, design, seed)
    if expression is None:
        levels, (up, down) = np.full((1, n), BLANK, dtype=np.uint8), np.zeros((2, 1, BLANK + 1))
    else:
        levels, (up, down) = expression.levels, _profiles(mean_shifts)
    order, harm, first_variant = np.arange(0), np.zeros(0), np.zeros(genes + 1, dtype=np.int64)
    carriers = Carriers.of(order, order, order)
    if (variants := cohort.variants) is not None:
        order = np.flatnonzero(kept)[np.argsort(variants.gene[kept], kind="stable")]
        harm = harm_prior(variants)[order]
        first_variant = np.searchsorted(variants.gene[order], np.arange(genes + 1))
        carriers = _one_variant_each(variants.carriers.take(order), first_variant, harm, n)
    strengths = STRENGTHS if variants is not None else STRENGTHS[:1]
    rows = np.minimum(np.arange(genes), len(levels) - 1)
    evidence = GeneEvidence(
        levels, rows, up, down, penetrances(strengths), first_variant, harm, *carriers
    )
    return Observed(evidence, order, _mode_prior(len(strengths), len(up)), expression)


def penetrances(strengths: Floats) -> Floats:
    """(strengths, 3): the probability that 0, 1 or 2 copies of a harmful variant give a hit."""
    return 1 - (1 - strengths[:, None]) ** np.arange(3)


def rarity(variants: Variants) -> Floats:
    """The minor allele's frequency: in the population where that is known, else in the cohort."""
    if (known := variants.known_frequency) is None:
        return variants.frequency
    return np.where(np.isnan(known), variants.frequency, np.minimum(known, 1 - known))


def harm_prior(variants: Variants) -> Floats:
    """(variants,): the probability that each is harmful, before status is seen."""
    scored = np.where(np.isnan(variants.score), _UNSCORED, 0.05 + 0.75 * variants.score)
    base = np.where(variants.effect == Consequence.LOSS, _LOSS, scored)
    # Selection keeps harmful alleles rare, but a somatic mutation recurs because it matters.
    return base if variants.somatic else base / (1 + (rarity(variants) / _RARE) ** 2)


def _profiles(mean_shifts: bool) -> tuple[Floats, Floats]:
    """Two of (profiles, levels): the probability of a hit of +1, and of -1."""
    z = Z_OF_LEVEL[:-1]
    heights = zip(OUTLIER_SIDES, _HEIGHTS, strict=True)
    up = [height * sigmoid(3 * (side * z - OUTLIER)) for side, height in heights]
    down = [0 * z] * len(up)
    # Signed, since a broad profile that only raised risk would fight the intercept.
    for side, slope in zip(SHIFT_SIDES, (0.06, 0.15) * 2, strict=True) if mean_shifts else ():
        up.append(slope * np.clip(side * z, 0, 3))
        down.append(slope * np.clip(-side * z, 0, 3))
    blank = (0, 0), (0, 1)
    return np.pad(up, blank), np.pad(down, blank)


def _mode_prior(strengths: int, profiles: int) -> Floats:
    """(strengths, profiles): equal shares for coding alone, expression alone and both."""
    prior = np.zeros((strengths, profiles))
    for part in (prior[1:, :1], prior[:1, 1:], prior[1:, 1:]):
        part[:] = 1 / max(part.size, 1)
    return np.asarray(prior / prior.sum())


def _one_variant_each(carriers: Carriers, first_variant: Ints, harm: Floats, n: int) -> Carriers:
    """Keep each person's most harmful variant in each gene, which makes the gene a tree."""
    kept = np.zeros(len(carriers.people), dtype=np.bool_)
    _mark_worst(carriers, first_variant, harm, np.full(n, -1), np.zeros(n), kept)
    return Carriers.of(carriers.sums(kept), carriers.people[kept], carriers.copies[kept])


@kernel
def _mark_worst(
    carriers: Carriers, first_variant: Ints, harm: Floats, entry: Ints, worst: Floats, kept: Bools
) -> None:
    for g in range(len(first_variant) - 1):
        begun = carriers.first[first_variant[g]]
        for v in range(first_variant[g], first_variant[g + 1]):
            for at in range(carriers.first[v], carriers.first[v + 1]):
                i, load = carriers.people[at], harm[v] * carriers.copies[at]
                if entry[i] >= begun:
                    if load <= worst[i]:
                        continue
                    kept[entry[i]] = False
                entry[i], worst[i], kept[at] = at, load, True
