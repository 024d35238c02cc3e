import itertools
from collections import Counter

import numpy as np
import pytest
from example_models import assert_same_nodes
from numpy.testing import assert_allclose

from traitnet._core.errors import InputError
from traitnet.simulation.cross import HUB, cross_network


def by_gametes(markers, morgans, meioses):
    """The chance of each genotype along a chromosome, from every set of F1 gametes."""
    crossover = (1 - np.exp(-2 * morgans)) / 2
    chances = Counter()
    for gametes in itertools.product(itertools.product((0, 1), repeat=markers), repeat=meioses):
        switches = np.diff(gametes) != 0
        chance = 0.5**meioses * np.where(switches, crossover, 1 - crossover).prod()
        chances[tuple(np.sum(gametes, axis=0))] += chance
    return chances


def chance_in(nodes, states):
    rows = [0, *states[:-1]]
    return np.prod(
        [n.table[row if n.parents else 0, s] for n, row, s in zip(nodes, rows, states, strict=True)]
    )


@pytest.mark.parametrize(
    ("design", "meioses", "markers", "morgans"),
    [("f2", 2, 4, 0.25), ("backcross", 1, 4, 0.25), ("backcross", 1, 9, 0.125)],
)
def test_markers_follow_from_meiosis(design, meioses, markers, morgans):
    network = cross_network(design=design, markers=markers)
    nodes = [network[f"D2M{i + 1}"] for i in range(markers)]
    assert [node.parents for node in nodes] == [(), *[(node.name,) for node in nodes[:-1]]]
    assert {(n.role, n.states) for n in nodes} == {("genotype", ("AA", "AB", "BB")[: meioses + 1])}
    for genotypes, chance in by_gametes(markers, morgans, meioses).items():
        assert chance_in(nodes, genotypes) == pytest.approx(chance, rel=1e-12)


@pytest.mark.parametrize("design", ["f2", "backcross"])
def test_traits_have_mean_zero_and_variance_one(design):
    network = cross_network(design=design, chromosomes=2, markers=2, traits=25, seed=3)
    markers, genes = network.nodes[:4], network.nodes[4:]
    slopes = np.zeros((25, 25))
    for row, gene in enumerate(genes):
        slopes[row, [network.index(p) - 4 for p in gene.continuous_parents]] = gene.coefficients[0]
    total = np.linalg.inv(np.eye(25) - slopes)
    mean, square = 0, total**2 @ [gene.variances[0] for gene in genes]
    for states in itertools.product(range(len(markers[0].states)), repeat=4):
        shifts = [sum(s[states[network.index(m)]] for m, s in g.shifts.items()) for g in genes]
        mean += chance_in(markers, states) * (total @ shifts)
        square += chance_in(markers, states) * (total @ shifts) ** 2
    assert_allclose(mean, 0, atol=1e-12)
    assert_allclose(square, 1)


def test_the_default_has_a_hub_and_depends_only_on_the_seed():
    network = cross_network()
    assert_same_nodes(cross_network(), network)
    assert cross_network(seed=1).edges != network.edges
    assert Counter(parent for parent, _ in network.edges).most_common(1)[0][0] == HUB


@pytest.mark.parametrize(("chromosomes", "markers", "traits"), [(1, 1, 1), (20, 100, 2000)])
def test_extreme_sizes(chromosomes, markers, traits):
    network = cross_network(chromosomes=chromosomes, markers=markers, traits=traits)
    roles = Counter(node.role for node in network.nodes)
    assert roles == {"genotype": chromosomes * markers, "trait": traits}
    assert max(map(len, network.parents)) <= 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "f3"}, "no design 'f3'"),
        ({"markers": 0}, "markers is 0"),
        ({"traits": 2.5}, "traits is 2.5"),
        ({"seed": -1}, "seed is -1"),
        ({"chromosomes": 10**9}, "10,000 nodes"),
    ],
)
def test_nonsense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        cross_network(**options)
