"""The true network of a human panel: linked SNPs, plasma lipids and a disease."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import require_whole
from traitnet._core.streams import random_stream
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.checks import MAX_NODES, checked
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, GaussianNode, Node, OrderedNode

_BLOCK = 4  # SNPs in linkage
_COPIED = 0.7  # the chance that a haplotype carries its neighbour's allele
_DRIFT = 0.1  # Wright's F between the populations
_PREVALENCE = 0.2
_ALLELES = (("A", "G"), ("C", "T"))

# Intercept, SD of the noise, slopes, and shifts per step of a discrete parent.
_Trait = tuple[float, float, dict[str, float], dict[str, float]]
_TRAITS: dict[str, _Trait] = {
    "age": (55, 10, {}, {}),
    "bmi": (22, 3.5, {"age": 0.08}, {"population": 1.5}),
    "trig": (-0.4, 0.45, {"bmi": 0.07}, {"snp5": 0.25}),
    "hdl": (2.1, 0.28, {"trig": -0.3}, {"sex": -0.2, "snp9": 0.15}),
    "ldl": (3.0, 0.75, {}, {"snp2": 0.5, "population": 0.9}),
    "apob": (0.1, 0.12, {"ldl": 0.22, "trig": 0.1}, {}),
    "bp": (70, 13, {"age": 0.55, "bmi": 1.0}, {}),
    "disease": (0, 1, {"ldl": 0.55, "bp": 0.03}, {}),
}


def panel_network(*, markers: int = 12, populations: int = 1, seed: int = 0) -> Network:
    """Populations differ in their allele frequencies, and in their mean BMI and LDL."""
    require_whole("--markers", markers, 9, MAX_NODES - 20)
    require_whole("--populations", populations, 1, 20)
    nodes: list[Node] = [
        DiscreteNode("sex", ("female", "male"), (), np.full((1, 2), 0.5), "covariate")
    ]
    if populations > 1:
        states = tuple(f"pop{number + 1}" for number in range(populations))
        nodes.append(
            DiscreteNode(
                "population", states, (), np.full((1, populations), 1 / populations), "covariate"
            )
        )
    nodes += _snps(markers, populations, random_stream(seed, "true panel"))
    sizes = {node.name: len(node.states) for node in nodes}
    *traits, liability = (_trait(name, *trait, sizes) for name, trait in _TRAITS.items())

    network = checked([*nodes, *traits, liability])
    node = network.index("disease")
    beliefs = Engine.of(network).infer(Evidence(), Budget(), 1 << node)
    mean, variance = beliefs.moments[:2, network.graph.first_slots[node]]
    intercept = NormalDist().inv_cdf(_PREVALENCE) * np.sqrt(variance) - mean
    liability = replace(liability, intercepts=intercept)
    disease = OrderedNode.over(liability, ("control", "case"), _PREVALENCE)
    return checked([*nodes, *traits, disease])


def _trait(
    name: str,
    intercept: float,
    noise: float,
    slopes: dict[str, float],
    steps: dict[str, float],
    sizes: dict[str, int],
) -> GaussianNode:
    fit = (
        np.array([float(intercept)]),
        np.array([list(slopes.values())]),
        np.array([float(noise) ** 2]),
    )
    shifts = {
        parent: step * np.arange(sizes[parent], dtype=np.float64)
        for parent, step in steps.items()
        if parent in sizes
    }
    return GaussianNode(
        name, (), tuple(slopes), *fit, shifts, "covariate" if name == "age" else "trait"
    )


def _snps(count: int, populations: int, random: np.random.Generator) -> list[DiscreteNode]:
    """Allele frequencies drift apart as in Balding and Nichols (1995)."""
    snps = []
    for number in range(count):
        common, spread = random.uniform(0.2, 0.5), (1 - _DRIFT) / _DRIFT
        frequencies = (
            random.beta(common * spread, (1 - common) * spread, populations)
            if populations > 1
            else np.array([common])
        )
        parents = ["population"] * (populations > 1)
        if number % _BLOCK:
            parents.append(f"snp{number}")
            fresh = (1 - _COPIED) * frequencies[:, None]
            table = _genotypes(
                fresh + _COPIED * np.array([0, 0, 1]), fresh + _COPIED * np.array([0, 1, 1])
            )
        else:
            table = _genotypes(frequencies, frequencies)
        one, other = _ALLELES[number % 2]
        states = one + one, one + other, other + other
        snps.append(DiscreteNode(f"snp{number + 1}", states, tuple(parents), table, "genotype"))
    return snps


def _genotypes(one: Floats, other: Floats) -> Floats:
    """Rows of genotype probabilities, from each haplotype's chance of the second allele."""
    rows = (1 - one) * (1 - other), one + other - 2 * one * other, one * other
    return np.stack(rows, axis=-1).reshape(-1, 3)
