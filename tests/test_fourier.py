"""An additive finding without a table over its genotypes, against enumeration and theory."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom, norm
from twins import (
    assert_same_beliefs,
    beliefs_in,
    enumerated,
    random_network,
    snp,
    trait,
    without_roles,
)

import traitnet as tn
from traitnet.inference import engine
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact import fourier, plan
from traitnet.network.checks import checked
from traitnet.network.nodes import GaussianNode

STEP = ((0.81, 0.18, 0.01), (0.09, 0.82, 0.09), (0.01, 0.18, 0.81))


@pytest.fixture
def integrals(monkeypatch):
    """Even the smallest networks take the integral. Lists the rows of each that succeeds."""
    monkeypatch.setattr(plan, "_SMALL_TABLE", 1)
    monkeypatch.setattr(plan, "_INTEGRAL_CELLS", 0)
    monkeypatch.setattr(engine, "_MANY_NODES", 0)
    rows, posterior = [], fourier.Fourier.posterior

    def counted(self, findings, *others):
        found = posterior(self, findings, *others)
        rows.append(len(findings.gaps))
        return found

    monkeypatch.setattr(fourier.Fourier, "posterior", counted)
    return rows


def chain(count, step=STEP):
    return [snp("Q0"), *(snp(f"Q{i}", step, (f"Q{i - 1}",)) for i in range(1, count))]


def linked(fraction):
    return (1 - fraction) * np.eye(3) + fraction * np.array(STEP)


def polygenic(markers, effects, noise):
    """Y takes all the markers. Z lies below it, and W beside it."""
    shifts = {node.name: (-a, 0.3 * a, a) for node, a in zip(markers, effects, strict=True)}
    return checked(
        [
            *markers,
            trait("Y", 1.0, variance=noise, shifts=shifts),
            trait("Z", 0.0, {"Y": 0.7}, 0.5, {"Q1": (0.0, 1.0, 0.5)}),
            trait("W", shifts={"Q0": (0.0, 1.0, 2.0), markers[-1].name: (1.0, 0.0, -1.0)}),
        ]
    )


def sds_out(network, name, sds):
    row = tn.perturb(network).table.set_index("node").loc[name]
    return row["before"] + sds * row["var_before"] ** 0.5


def check(network, given, do=()):
    effect = tn.perturb(network, given, dict(do))
    expected, log_evidence = enumerated(network, given, do)
    found = beliefs_in(effect.table)
    assert effect.exact
    assert_same_beliefs(found, expected)
    assert effect.log_evidence == pytest.approx(log_evidence, abs=1e-9)
    for name in expected:
        if network[name].states:  # jsi takes the logarithm of even the least likely state
            np.testing.assert_allclose(found[name], expected[name], 1e-7, 1e-250, err_msg=name)


def with_a_deep_trait(seed):
    network = random_network(seed, 6, 7, "additive", most_parents=2 + seed % 2)
    random = np.random.default_rng(seed)
    shifts = {name: random.normal(size=len(network[name].states)) for name in ("Q1", "Q3", "Q5")}
    y = trait("Y", 0.0, {"X5": 0.8, "X6": -0.6}, 0.4, shifts)
    return without_roles(checked([*network.nodes, y, trait("Z", 0.0, {"Y": 0.5, "X2": 1.0})]))


@pytest.mark.parametrize("seed", range(12))
def test_any_tree_of_genotypes_matches_enumeration(integrals, seed):
    network = with_a_deep_trait(seed)
    check(network, {"Y": sds_out(network, "Y", [-6, 0, 1.5, 6][seed % 4])})
    assert integrals == [1]


@pytest.mark.parametrize("seed", range(4))
def test_genotypes_interventions_and_measurement_errors_come_along(integrals, seed):
    network = with_a_deep_trait(seed)
    check(network, {"Y": 3.0, "Q2": "a", "Q3": "b"}, {"X3": 1.5})
    check(network, {"Y": (-2.0, 0.7), "Q1": {"a": 0.9, "b": 0.2}}, {"Q0": "b"})
    check(network, {"Y": 1.0, "X5": 0.5, "X6": -1.0})
    assert len(integrals) == 3


@pytest.mark.parametrize("noise", [1.0, 1e-2, 1e-4])
@pytest.mark.parametrize("sds", [-6, 0.4, 2.2])
def test_markers_may_explain_nearly_everything(integrals, noise, sds):
    network = polygenic(chain(7), np.random.default_rng(1).uniform(0.3, 0.9, 7), noise)
    check(network, {"Y": sds_out(network, "Y", sds)})
    assert integrals == [1]


@pytest.mark.parametrize("sds", [-6, 0.3, 6])
@pytest.mark.parametrize("fraction", [0.3, 1e-6, 0])
@pytest.mark.parametrize("frequency", [0.4, 1e-4])
def test_rare_alleles_tight_linkage_and_a_common_cause(integrals, frequency, fraction, sds):
    shares = binom.pmf([0, 1, 2], 2, frequency)
    markers = [snp("Q0", [shares]), *chain(5, linked(fraction))[1:], snp("R", [shares])]
    shifts = {node.name: np.arange(3) * (0.7 * i - 1.1) for i, node in enumerate(markers)}
    y = trait("Y", 1e3, {"H": 0.2}, 1e-3, shifts)
    z = trait("Z", 0.0, {"H": 1.0, "Y": 0.5}, 1e-4, {"Q2": (0.0, 5.0, 9.0)})
    network = checked([*markers, trait("H"), y, z])
    check(network, {"Y": sds_out(network, "Y", sds)})
    assert integrals == [1]


def awkward(random):
    """Rare and tightly linked genotypes, with shifts of up to 10,000 times the noise's SD."""
    markers = []
    for i in range(random.integers(2, 6)):
        shares = binom.pmf([0, 1, 2], 2, 10 ** random.uniform(-5, 0))
        if i and random.random() < 0.5:
            fraction = 10 ** random.uniform(-6, 0)
            step = (1 - fraction) * np.eye(3) + fraction * shares
            markers.append(snp(f"Q{i}", step, (f"Q{random.integers(i)}",)))
        else:
            markers.append(snp(f"Q{i}", [shares]))

    def drawn(name, parents, share):
        chosen = [node.name for node in markers if node.name == "Q0" or random.random() < share]
        shifts = {locus: random.normal(size=3) * 10 ** random.uniform(-1, 2) for locus in chosen}
        slopes = {parent: random.normal() for parent in parents}
        return trait(name, random.normal(), slopes, 10 ** random.uniform(-4, 1), shifts)

    traits = drawn("H", "", 0.3), drawn("Y", "H", 0.9), drawn("Z", "HY", 0.3), drawn("W", "", 0.6)
    return checked([*markers, *traits])


@pytest.mark.parametrize("seed", range(6))
def test_small_variances_keep_their_digits_beside_large_shifts(integrals, seed):
    random = np.random.default_rng(seed)
    for _ in range(15):
        network = awkward(random)
        mean, variance = enumerated(network)[0]["Y"]
        value = mean + random.uniform(-6, 6) * variance**0.5
        expected, inference = enumerated(network, {"Y": value})[0], Engine.of(network)
        names = [node.name for node in network.nodes]
        evidence = Evidence((names.index("Y"),), np.array([[value]]))
        alone, among = (
            inference.infer(evidence, Budget()),
            inference.infer_each([evidence], Budget()),
        )
        for name in "HZW":
            slot = network.graph.first_slots[names.index(name)]
            for found in (alone, *among):
                np.testing.assert_allclose(found.moments[:2, slot, 0], expected[name], 1e-9)
    assert len(integrals) >= 25


def test_an_imprecise_variance_is_not_sampled_for_want_of_tables():
    markers = [snp(f"Q{i}") for i in range(40)]
    h = trait("H", shifts={node.name: (0.0, 1.0, 2.0) for node in markers})
    z = trait("Z", variance=1e-4, shifts={"Q0": (0.0, 0.0, 0.0), "Rare": (0.0, 100.0)})
    others = [snp("Rare", ((1 - 1e-9, 1e-9),)), h, trait("Y", 0.0, {"H": 1.0}, 1e-5), z]
    effect = tn.perturb(checked([*markers, *others]), {"Y": 47.3})
    counts = np.arange(81)
    weights = binom.pmf(counts, 80, 0.5) * norm.pdf(47.3, counts, (1 + 1e-5) ** 0.5)
    gain = 1e-5 / (1 + 1e-5)
    assert effect.exact
    assert beliefs_in(effect.table)["Z"][1] == pytest.approx(1.1e-4, rel=1e-7)
    assert beliefs_in(effect.table)["H"][1] == pytest.approx(
        gain + gain**2 * np.cov(counts, aweights=weights, ddof=0), rel=1e-9, abs=0
    )


def test_a_value_in_the_trough_between_a_major_locus_s_peaks(integrals):
    check(polygenic(chain(6), [30.0, 0.2, 0.3, 0.1, 0.2, 0.4], 0.5), {"Y": -9.5})
    assert integrals == [1]


@pytest.mark.parametrize(("noise", "value"), [(1e-4, 1.55), (1e-14, 1.3)])
def test_what_the_integral_cannot_resolve_goes_to_the_tables(integrals, noise, value):
    markers = [snp(f"Q{i}") for i in range(7)]
    y = trait("Y", 0.3, variance=noise, shifts={node.name: (-1.0, 0.0, 1.0) for node in markers})
    network = checked([*markers, y])
    assert_same_beliefs(
        beliefs_in(tn.perturb(network, {"Y": value}).table),
        {"Q0": enumerated(network, {"Y": 1.3})[0]["Q0"]},
    )
    assert not integrals


def test_impossible_states_stay_so_and_impossible_evidence_is_refused(integrals):
    step = ((0.9, 0.1, 0.0), (0.1, 0.8, 0.1), (0.0, 0.1, 0.9))
    network = polygenic(chain(5, step), [0.5, -0.4, 0.8, 0.3, 0.6], 0.3)
    check(network, {"Y": 2.0, "Q0": "a"})
    with pytest.raises(tn.InputError, match="impossible"):
        tn.perturb(network, {"Y": 2.0, "Q0": "a", "Q1": "c"})
    assert len(integrals) == 2


@pytest.mark.parametrize("sds", [0, 6, 60])
def test_three_hundred_equal_loci_follow_the_binomial(sds):
    markers, noise = [snp(f"Q{i}") for i in range(300)], 30.0
    y = trait("Y", variance=noise, shifts={node.name: (0.0, 1.0, 2.0) for node in markers})
    value = 300 + sds * math.sqrt(150 + noise)

    def log_density(copies, known):
        counts = np.arange(copies + 1)
        likelihood = norm.logpdf(value, counts + known, noise**0.5)
        return logsumexp(binom.logpmf(counts, copies, 0.5) + likelihood)

    effect, total = tn.perturb(checked([*markers, y]), {"Y": value}), log_density(600, 0)
    expected = [p * math.exp(log_density(598, k) - total) for k, p in enumerate((0.25, 0.5, 0.25))]
    assert effect.exact
    assert effect.log_evidence == pytest.approx(total, abs=1e-9)
    np.testing.assert_allclose(beliefs_in(effect.table)["Q7"], expected, 1e-8)


@pytest.mark.parametrize(
    "step", [STEP, ((0.3, 0.5, 0.2), (0.25, 0.5, 0.25), (0.2, 0.5, 0.3)), linked(1e-6)]
)
def test_a_long_chromosome_matches_the_tables(integrals, step):
    """Linkage fades along it. The trait has few markers, so that tables are possible."""
    markers, random = chain(120, step), np.random.default_rng(3)
    y = trait("Y", shifts={f"Q{i}": random.normal(size=3) for i in (0, 30, 31, 75, 119)})
    w = trait("W", 0.0, {"Y": 0.3}, shifts={node.name: random.normal(size=3) for node in markers})
    inference = Engine.of(checked([*markers, y, w]))
    evidence = Evidence((120,), np.array([[-7.0, 0.5, 4.0]]))
    found, expected = (inference.infer(evidence, Budget(integrate=way)) for way in (True, False))
    np.testing.assert_allclose(found.moments, expected.moments, 1e-9, 1e-9)
    assert integrals == [3]


def test_predictions_with_gaps_in_the_trait_and_the_genotypes(integrals):
    network = with_a_deep_trait(2)
    people = tn.sample(network, 6, seed=1).to_frame()[["Y", "Q1", "Q4"]]
    people.iloc[0, 0] = people.iloc[1, 1] = people.iloc[2, 2] = np.nan
    found = tn.predict(network, people, target="Z")[["mean", "variance"]].to_numpy()
    expected = [enumerated(network, row.dropna())[0]["Z"] for _, row in people.iterrows()]
    np.testing.assert_allclose(found, expected, 1e-9, 1e-9)
    assert integrals == [6]


def screened(network):
    """Findings on each node in turn."""
    far = np.array([-6.0, 0.3, 9.0])
    values = (np.arange(size, dtype=float) if size else far for size in network.sizes)
    return [Evidence((node,), own[None]) for node, own in enumerate(values)]


def assert_together_as_one_by_one(network):
    inference, findings = Engine.of(network), screened(network)
    for evidence, found in zip(findings, inference.infer_each(findings, Budget()), strict=True):
        expected = inference.infer(evidence, Budget(integrate=False))
        slots = network.graph.slots_within(
            inference.query(evidence).targets % 2 ** len(network.nodes)
        )
        possible = expected.log_evidence > -np.inf  # the other rows' moments mean nothing
        ours, theirs = (each.moments[:, slots][..., possible] for each in (found, expected))
        np.testing.assert_allclose(ours, theirs, 1e-9, 1e-9)
        np.testing.assert_allclose(found.log_evidence, expected.log_evidence, atol=1e-9)
        certain = expected.moments[1, slots] == 0
        assert (found.moments[1, slots][certain] == 0).all()


@pytest.mark.parametrize("seed", range(9))
def test_single_findings_together_are_as_one_by_one(integrals, seed):
    network = random_network(seed, seed, 9, ["additive", "additive", "mixed"][seed % 3], 3)
    assert_together_as_one_by_one(network)
    assert integrals[0] > 3


def test_copies_constants_and_absent_states_among_single_findings(integrals):
    network = with_a_deep_trait(0)
    others = [
        snp("One", ((1.0,),)),
        snp("Rare", ((0.5, 0.5, 0.0),)),
        trait("Copy", 1.0, {"Y": 2.0}, 0.0),
        trait("Dose", variance=0.0, shifts={"Rare": (0.3, 9.0, 2.0), "One": (0.0,)}),
    ]
    assert_together_as_one_by_one(checked([*network.nodes, *others]))
    assert integrals[0] > 3


def test_hidden_causes_are_summed_out_of_single_findings(integrals):
    network = tn.simulate("cross", traits=8, markers=6, hidden=2, seed=1)[1]
    assert network.hidden
    assert_together_as_one_by_one(network)
    assert integrals[0] > 3


def test_an_outcome_gets_its_own_query_beside_single_findings(integrals):
    network = tn.simulate("panel", markers=9, seed=1)[1]
    assert network.graph.ordered
    assert_together_as_one_by_one(network)
    assert integrals[0] > 3


def test_only_a_switching_trait_is_sampled_in_a_sweep_of_a_polygenic_one():
    plain = polygenic(chain(25), np.full(25, 0.3), 1.0)
    switched = GaussianNode("S", ("Q1",), ("Y",), np.zeros(3), np.c_[[1.0, 2, 3]], np.ones(3))
    options = {"points": 9, "memory": "8MB", "draws": 1024}
    found = tn.sweep(checked([*plain.nodes, switched]), "Y", **options).table
    assert set(found.query("se_after > 0")["node"]) == {"S"}
    expected = tn.sweep(plain, "Y", **options).table["after"]
    np.testing.assert_allclose(found.query("node != 'S'")["after"], expected, 1e-9)
