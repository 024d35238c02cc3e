"""The true network of a simulated backcross or F2: linked markers, and the genes that they move."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Literal, get_args

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, require_choice, require_whole
from traitnet._core.streams import random_stream
from traitnet.network.checks import MAX_NODES, checked
from traitnet.network.hidden import HiddenCause
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, GaussianNode

Design = Literal["f2", "backcross"]

HUB = "Gene1"

_CHROMOSOME_MORGANS = 1.0
_WIDEST_GAP_MORGANS = 0.25
_STATES = ("AA", "AB", "BB")
_FREQUENCIES = {"f2": np.array([0.25, 0.5, 0.25]), "backcross": np.array([0.5, 0.5])}
# Effects of standardised parents, against a noise of 1: a few hundred animals show every edge.
_EFFECTS = (0.7, 1.1)
_PARENT_COUNT_CHANCES = (0.15, 0.6, 0.25)
_BATCH_SHARES = 0.2, 0.5  # of a gene's own noise
_CIS_CHANCE = 0.4


def cross_network(
    *,
    design: Design = "f2",
    chromosomes: int = 3,
    markers: int = 3,
    traits: int = 12,
    hidden: int = 0,
    seed: int = 0,
) -> Network:
    """Markers `D1M1`, `D1M2`, ... and traits `Gene1` (the hub), `Gene2`, ... of mean 0, variance 1.

    `markers` is the number on each chromosome. They lie 25 cM apart, or closer where that would
    make the chromosome longer than 100 cM. `hidden` batch effects take over part of each trait's
    own noise, which leaves its variance only near 1.
    """
    require_choice("design", design, get_args(Design))
    _check_sizes(chromosomes, markers, traits, seed)
    gap = min(_WIDEST_GAP_MORGANS, _CHROMOSOME_MORGANS / max(markers - 1, 1))
    table = transitions(design, gap)
    states = _STATES[: len(table)]
    genotypes, loci = [], {}
    for chromosome in range(1, chromosomes + 1):
        previous: tuple[str, ...] = ()
        for marker in range(markers):
            name = f"D{chromosome}M{marker + 1}"
            rows = table if previous else _FREQUENCIES[design][None]
            genotypes.append(DiscreteNode(name, states, previous, rows.copy(), "genotype"))
            loci[name] = (chromosome, marker * gap)
            previous = (name,)
    genes = _genes(traits, loci, design, random_stream(seed, "true cross"))
    genes, batches = _with_batches(genes, hidden, random_stream(seed, "true batches"))
    return replace(checked([*genotypes, *genes]), hidden=batches)


def _with_batches(
    genes: list[GaussianNode], count: int, rng: np.random.Generator
) -> tuple[list[GaussianNode], tuple[HiddenCause, ...]]:
    require_whole("--hidden", count, 0, 100)
    if not count:
        return genes, ()
    shares = rng.uniform(*_BATCH_SHARES, (count, len(genes))) / count
    loadings = np.sqrt(shares * [g.variances[0] for g in genes]) * rng.choice([-1, 1], shares.shape)
    names = [gene.name for gene in genes]
    batches = tuple(
        HiddenCause(f"batch{number}", "factor", dict(zip(names, row, strict=True)))
        for number, row in enumerate(loadings.tolist(), 1)
    )
    left = zip(genes, 1 - shares.sum(axis=0), strict=True)
    return [replace(gene, variances=gene.variances * share) for gene, share in left], batches


def transitions(design: Design, morgans: float) -> Floats:
    """P(genotype | genotype this far away), without crossover interference (Haldane's map)."""
    r = -math.expm1(-2 * morgans) / 2
    s = 1 - r
    if design == "backcross":
        return np.array([[s, r], [r, s]])
    return np.array(
        [[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]]
    )


def _check_sizes(chromosomes: int, markers: int, traits: int, seed: int) -> None:
    options = {"chromosomes": chromosomes, "markers": markers, "traits": traits, "seed": seed}
    for option, value in options.items():
        least = 0 if option == "seed" else 1
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{option} is {value!r}, but must be a whole number from {least} up.")
    if chromosomes * markers + traits > MAX_NODES:
        raise InputError(
            f"{chromosomes:,} x {markers:,} markers and {traits:,} traits are more than the "
            f"{MAX_NODES:,} nodes that a network can have. Ask for fewer."
        )


def _genes(
    count: int, loci: Mapping[str, tuple[int, float]], design: Design, rng: np.random.Generator
) -> list[GaussianNode]:
    dosage = _standard_dosage(_FREQUENCIES[design])
    cis_markers = rng.permutation(list(loci)).tolist()  # each is used once before any is reused
    names = [f"Gene{number}" for number in range(1, count + 1)]
    # Each node as a weighted sum of marker dosages and of genes' own noise.
    sources: dict[str, Mapping[str, float]] = {marker: {marker: 1.0} for marker in loci}
    genes, with_cis = [], 0
    for position, name in enumerate(names):
        regulators = [names[i] for i in _regulators(position, count, rng)]
        cis = []
        if not regulators or rng.random() < _CIS_CHANCE:
            cis = [cis_markers[with_cis % len(cis_markers)]]
            with_cis += 1
        effects = {p: rng.choice([-1, 1]) * rng.uniform(*_EFFECTS) for p in (*cis, *regulators)}
        weights = defaultdict(float, {name: 1.0})
        for parent, effect in effects.items():
            for source, weight in sources[parent].items():
                weights[source] += effect * weight
        scale = _variance(weights, loci) ** -0.5
        sources[name] = {source: weight * scale for source, weight in weights.items()}
        genes.append(
            GaussianNode(
                name,
                discrete_parents=(),
                continuous_parents=tuple(regulators),
                intercepts=np.zeros(1),
                coefficients=np.array([[effects[parent] * scale for parent in regulators]]),
                variances=np.array([scale**2]),
                shifts={marker: effects[marker] * scale * dosage for marker in cis},
            )
        )
    return genes


def _regulators(position: int, count: int, rng: np.random.Generator) -> list[int]:
    """Earlier genes that act on this one. The hub is first, and its targets follow it."""
    if position <= math.isqrt(count) + 1:
        return [0] if position else []
    parents = rng.choice(len(_PARENT_COUNT_CHANCES), p=_PARENT_COUNT_CHANCES)
    return sorted(rng.choice(position, parents, replace=False).tolist())


def _standard_dosage(frequencies: Floats) -> Floats:
    """The number of B alleles in each genotype, scaled to mean 0 and variance 1."""
    alleles = np.arange(len(frequencies))
    centred = alleles - frequencies @ alleles
    return np.asarray(centred / np.sqrt(frequencies @ centred**2))


def _variance(weights: Mapping[str, float], loci: Mapping[str, tuple[int, float]]) -> float:
    """Noises are independent; dosages d morgans apart have correlation exp(-2d)."""
    variance = sum(weight**2 for source, weight in weights.items() if source not in loci)
    genetic = np.array([(*loci[source], w) for source, w in weights.items() if source in loci])
    chromosome, position, weight = genetic.T
    linked = np.exp(-2 * np.abs(position[:, None] - position)) * (chromosome[:, None] == chromosome)
    return float(variance + weight @ linked @ weight)
