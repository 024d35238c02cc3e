"""Ensembles with many observed traits, whose frequencies are sampled, against enumeration."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from test_stacked import LOG_NORMAL, assert_as_one_by_one, together, with_members
from twins import enumerated, gaussians, snp, trait

import traitnet as tn
from traitnet.inference.stacked import saddle
from traitnet.network.checks import checked

LINKED = ((0.81, 0.18, 0.01), (0.09, 0.82, 0.09), (0.01, 0.18, 0.81))
GIVEN = {"x0": 1.5, "x1": -1.0, "x2": 2.5, "x3": 0.3, "x4": -2.0}


def polygenic(seed, transform=None):
    """Seven loci move six traits. Another locus and its trait are separated from those."""
    random = np.random.default_rng(seed)
    loci = [snp(f"q{i}", LINKED, (f"q{i - 1}",)) if i % 2 else snp(f"q{i}") for i in range(7)]
    traits = [
        trait(
            f"x{i}",
            slopes={f"x{i - 1}": 0.3} if i else {},
            shifts={locus.name: random.normal(0, 0.35, 3) for locus in loci},
        )
        for i in range(6)
    ]
    traits[-1] = replace(traits[-1], transform=transform)
    return checked([*loci, *traits, snp("far"), trait("apart", shifts={"far": [-1, 0, 1.0]})])


@pytest.fixture(autouse=True)
def sampled(monkeypatch):
    """Fails a test in which no frequency was drawn."""
    calls, points = [], saddle._points
    monkeypatch.setattr(saddle, "_points", lambda *x: calls.append(x) or points(*x))
    yield
    assert calls


@pytest.mark.parametrize(
    ("given", "do"),
    [({}, {}), ({"q2": "a", "x1": (-1.0, 0.5)}, {}), ({"x0": 5.0}, {"x5": 1.0})],
)
def test_many_findings_are_near_enumeration(given, do):
    network = with_members([polygenic(seed) for seed in range(2)])
    found, prior = together(network, GIVEN | given, do), together(network, {"x0": 0.0})
    assert len(found) == 2
    for number, means in found.items():
        beliefs, _ = enumerated(network.ensemble.members[number], GIVEN | given, do)
        expected = [beliefs[n.name] if n.states else beliefs[n.name][:1] for n in network.nodes]
        np.testing.assert_allclose(means, np.concatenate(expected), atol=0.02)
        apart = network.graph.slots_of([network.index("far"), network.index("apart")])
        assert (means[apart] == prior[number][apart]).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("few", [1000, 1500])  # the second samples the means, but lists the shapes
def test_own_units_are_near_a_sum_over_genotypes(seed, few, monkeypatch):
    monkeypatch.setattr(saddle, "_FEW_TERMS", few)
    member = polygenic(seed, LOG_NORMAL)
    names = [node.name for node in member.nodes if not node.states]
    seen, target = [names.index(name) for name in GIVEN], names.index("x5")
    _, weights, means, covariances = map(np.array, zip(*gaussians(member, {}), strict=True))
    gaps, covariance = [*GIVEN.values()] - means[:, seen], covariances[0]
    precision = np.linalg.inv(covariance[np.ix_(seen, seen)])
    weights = weights * np.exp(-np.einsum("ci,ij,cj->c", gaps, precision, gaps) / 2)
    gains, z = precision @ covariance[seen, target], np.linspace(-8, 8, 201)
    spread = (covariance[target, target] - gains @ covariance[seen, target]) ** 0.5
    values = LOG_NORMAL.drawn((means[:, target] + gaps @ gains)[:, None] + spread * z)
    expected = np.average(np.average(values, 1, np.exp(-z * z / 2)), weights=weights)
    network = with_members([member])
    slot = network.graph.first_slots[network.index("x5")]
    assert together(network, GIVEN)[0][slot] == pytest.approx(expected, rel=0.03)  # 0.02 SDs


def test_sweeps_and_contrasts_are_near_the_engine():
    network = with_members([polygenic(0)])
    others = {name: value for name, value in GIVEN.items() if name != "x0"}
    for ask in (
        partial(tn.sweep, network, "x0", points=3, given=others),
        partial(tn.perturb, network, GIVEN, versus={"x0": 0.0}),
    ):
        table = ask().table
        for end in ("change_low", "change_high"):
            np.testing.assert_allclose(table[end], table["after"] - table["before"], atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_ratios_of_unlikely_genotypes_are_near_the_engine(seed):
    network = with_members([polygenic(seed)])
    table = tn.perturb(
        network, GIVEN | {"x1": 3.0, "x2": -3.0, "x4": 3.0}, versus={"x0": 0.0}
    ).table
    states = table[table["state"].notna() & (table[["before", "after"]].min(axis=1) > 1e-3)]
    np.testing.assert_allclose(states["ratio_low"], states["ratio"], rtol=0.15)


def test_the_order_of_the_findings_does_not_change_the_sample():
    network = with_members([polygenic(0)])
    backwards = dict(reversed(GIVEN.items()))
    np.testing.assert_allclose(together(network, GIVEN)[0], together(network, backwards)[0])


def test_members_whose_sample_stays_in_doubt_are_left_to_the_engine(monkeypatch):
    network = with_members([polygenic(0), polygenic(1)])
    monkeypatch.setattr(saddle, "_AIMS", (1e-7, 1e-7))
    assert not together(network, GIVEN)
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, GIVEN))
