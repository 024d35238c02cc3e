"""Ensembles that answer as stacked arrays, against enumeration and against each member's engine."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from twins import (
    assert_same_beliefs,
    beliefs_in,
    enumerated,
    gaussians,
    random_findings,
    random_network,
    snp,
    trait,
    without_roles,
)

import traitnet as tn
from traitnet.data.transforms import Transform
from traitnet.experiments import units
from traitnet.experiments.ensemble import spread
from traitnet.experiments.ensemble.together import member_means
from traitnet.experiments.findings import to_evidence
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked import chain, curves, elimination, stack
from traitnet.inference.stacked.elimination import NONE
from traitnet.inference.stacked.forest import Factors, Sums
from traitnet.inference.stacked.interventions import Interventions
from traitnet.network.checks import checked
from traitnet.network.hidden import HiddenCause
from traitnet.network.network import Ensemble, Network
from traitnet.network.nodes import OrderedNode

SCORES = np.r_[np.linspace(-4, 4, 25), 5, 6, 8]
LOG_NORMAL = Transform("automatic", tuple(np.exp(SCORES)), tuple(SCORES), limits=(0.0, None))
FLOORED = Transform("automatic", (0.0, 1.0, 4.0), (-0.2, 0.5, 1.5), limits=(0.0, None))


def with_members(members):
    names = list(members[0].names)
    ordered = [replace(m, nodes=tuple(m[name] for name in names)) for m in members]
    return replace(ordered[0], ensemble=Ensemble("bootstrap", tuple(ordered)))


def random_ensemble(seed, discrete=4, continuous=6, count=6):
    """Unrelated additive networks whose genotypes have the same states."""
    found = {}
    for number in range(1000 * seed, 1000 * seed + 1000):
        network = random_network(number, discrete, continuous, "additive", most_parents=3)
        alike = found.setdefault(tuple(network.sizes), [])
        alike.append(network)
        if len(alike) == count:
            break
    return with_members(alike)


def changed(network, change):
    return with_members([change(member) for member in network.ensemble.members])


def together(network, given=(), do=()):
    """{member: its means after the evidence}, for those that were stacked."""
    parts = member_means(network.ensemble, to_evidence(network, dict(given), dict(do)))
    return {m: after[:, 0] for p in parts for m, after in zip(p.members, p.after, strict=True)}


def assert_as_one_by_one(monkeypatch, ask, tolerance=1e-9):
    found = ask().table
    with monkeypatch.context() as patch:
        patch.setattr(spread, "member_means", lambda *_: ())
        expected = ask().table
    assert expected["share_moved"].gt(0).any()
    pd.testing.assert_frame_equal(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("seed", range(12))
def test_members_match_enumeration(seed):
    network, random = random_ensemble(seed, discrete=seed % 6), np.random.default_rng(seed)
    traits = random.permutation([f"X{i}" for i in range(6)]).tolist()
    loci = [name for name in network.names if name not in traits]
    given = random_findings(network, random, traits[: seed % 3] + loci[: seed % 2])
    given = {n: v / 2 if isinstance(v, float) else v for n, v in given.items()}
    if seed % 4 == 3:
        given |= {traits[2]: (0.3, 0.5), loci[-1]: {"a": 0.2, "b": 0.7}}
    do = random_findings(network, random, traits[3 : 3 + seed // 4])
    found = together(network, given, do)
    assert len(found) >= 3
    for number, means in found.items():
        beliefs, _ = enumerated(network.ensemble.members[number], given, do)
        expected = [beliefs[n.name] if n.states else beliefs[n.name][:1] for n in network.nodes]
        np.testing.assert_allclose(means, np.concatenate(expected), atol=1e-9)


def own_moments(member, name, given, do=(), points=20_001):
    """The mean and variance, by enumeration and quadrature."""
    names = [node.name for node in member.nodes if not node.states]
    target, z, total = names.index(name), np.linspace(-9, 11, points), np.zeros(3)
    for state, weight, mean, covariance in gaussians(member, dict(do)):
        for node, value in given.items():
            if node in state:
                weight *= member[node].states[state[node]] == value
                continue
            source = names.index(node)
            gains = covariance[source] / covariance[source, source]
            weight *= norm.pdf(value, mean[source], covariance[source, source] ** 0.5)
            mean = mean + gains * (value - mean[source])
            covariance = covariance - np.outer(gains, covariance[source])
        values = member[name].transform.drawn(mean[target] + covariance[target, target] ** 0.5 * z)
        total += weight * np.average([values**0, values, values**2], 1, np.exp(-z * z / 2))
    return total[1] / total[0], total[2] / total[0] - (total[1] / total[0]) ** 2


@pytest.mark.parametrize("seed", range(30))
def test_own_units_match_quadrature_under_any_evidence(seed, monkeypatch):
    monkeypatch.setattr(units, "_MOST_COMPONENTS", 1)
    random = np.random.default_rng(seed)
    name, *traits = random.permutation([f"X{i}" for i in range(5)]).tolist()
    nodes = random_network(seed, 4, 5, "additive").nodes
    member = Network(tuple(replace(n, transform=FLOORED) if n.name == name else n for n in nodes))
    member, (seen, set_, locus) = without_roles(member), random.integers([1, 0, 0], [4, 2, 2])
    given = {x: random.normal() for x in traits[:seen]} | ({"Q2": "b"} if locus else {})
    do = {traits[-1]: random.normal()} if set_ else {}
    expected = own_moments(member, name, given, do, 4001)
    if not do:  # which would have a range, across an unoriented edge
        found = tn.perturb(member, given).table.set_index("node").loc[name]
        assert [*found[["after", "var_after"]]] == pytest.approx(expected, rel=1e-3, abs=1e-5)
    slot = member.graph.first_slots[member.index(name)]
    parts = member_means(with_members([member]).ensemble, to_evidence(member, given, do))
    assert pytest.approx(expected[0], rel=1e-3, abs=1e-4) in [*next(parts).after[:, slot, 0]]


@pytest.mark.parametrize("transform", [LOG_NORMAL, FLOORED])
@pytest.mark.parametrize("seed", range(3))
def test_own_units_match_quadrature(seed, transform):
    def scaled(member):
        nodes = (replace(n, transform=transform) if n.name == "X4" else n for n in member.nodes)
        return Network(tuple(nodes))

    network = changed(random_ensemble(seed, discrete=3), scaled)
    found = together(network, {"X2": 1.0})
    assert len(found) == 6
    for number, means in found.items():
        expected = own_moments(network.ensemble.members[number], "X4", {"X2": 1.0})[0]
        slot = network.graph.first_slots[network.index("X4")]
        assert means[slot] == pytest.approx(expected, rel=1e-4, abs=1e-5)


def linked(transform):
    near = [[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.05, 0.15, 0.8]]
    loci = [snp("a"), snp("b", near, ("a",)), snp("c", near, ("b",))]
    x = trait("x", shifts={"a": [-1, 0, 1.0], "c": [0, 0.9, 0.2]}, variance=0.3)
    y = trait("y", 0.2, {"x": 0.5}, 0.05, {"b": [-0.7, 0, 1.1], "c": [0, -0.4, 0.3]})
    z = trait("z", slopes={"y": -0.8}, variance=0.4, shifts={"a": [0, 0.3, 0.3]})
    loci = [replace(locus, role="genotype") for locus in loci]
    return checked([*loci, x, replace(y, transform=transform), z])


@pytest.mark.parametrize("transform", [LOG_NORMAL, FLOORED])
@pytest.mark.parametrize(
    ("given", "do"),
    [
        ({"z": -1.5}, {}),
        ({"b": "c"}, {}),
        ({"z": 0.5, "a": "a"}, {}),
        ({}, {"x": 9.0}),
        ({}, {"x": -30.0}),
        ({"z": 1.0}, {"x": 0.5}),
        ({"x": 1.0}, {"z": 0.5}),
    ],
)
def test_own_units_of_a_large_mixture_are_exact(given, do, transform, monkeypatch):
    monkeypatch.setattr(units, "_MOST_COMPONENTS", 2)
    network = linked(transform)
    found = tn.perturb(network, given=given, do=do).table.set_index("node").loc["y"]
    for when, question in (("before", ({},)), ("after", (given, do))):
        expected = own_moments(network, "y", *question)
        assert [*found[[when, f"var_{when}"]]] == pytest.approx(expected, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize("intervene", [False, True])
def test_own_units_of_a_large_mixture_are_exact_in_a_screen(intervene, monkeypatch):
    monkeypatch.setattr(units, "_MOST_COMPONENTS", 2)
    network = linked(LOG_NORMAL)
    table = tn.screen(network, sources=["a"], intervene=intervene).table.query("node == 'y'")
    assert len(table) == 3
    # A genotype that is set leaves its neighbours as they were.
    cut = replace(network["b"], parents=(), table=network["a"].table @ network["b"].table)
    apart = checked([cut if node.name == "b" else node for node in network.nodes])
    for state, *found in table[["value", "after", "var_after"]].itertuples(index=False):
        expected = own_moments(apart if intervene else network, "y", {"a": state})
        assert found == pytest.approx(expected, rel=1e-5)


def test_own_units_of_a_trait_with_almost_no_noise_are_sampled(monkeypatch):
    monkeypatch.setattr(units, "_MOST_COMPONENTS", 2)
    y = trait("y", shifts={"a": [-1, 0, 1.0], "b": [0, 0.5, 0.2]}, variance=1e-14)
    network = checked([snp("a"), snp("b"), replace(y, transform=LOG_NORMAL)])
    table = tn.sweep(network, "a").table.query("node == 'y'")
    expected = [own_moments(network, "y", {"a": state})[0] for state in "abc"]
    assert table["after"].tolist() == pytest.approx(expected, rel=0.01)


def test_a_scaled_trait_that_is_separated_stays_exactly_still():
    def member(slope):
        far = replace(trait("far", shifts={"b": [-1, 0, 1.0]}), transform=LOG_NORMAL)
        near = replace(trait("near", slopes={"x": slope}), transform=LOG_NORMAL)
        return checked([snp("a"), snp("b"), trait("x", shifts={"a": [-1, 0, 1.0]}), near, far])

    network = with_members([member(0.4), member(0.6)])
    for question in ({"given": {"x": 1}}, {"do": {"x": 1}, "versus": {"x": 0}}):
        shares = tn.perturb(network, **question).table.groupby("node")["share_moved"].max()
        assert shares[["far", "b", "near"]].tolist() == [0, 0, 1]


@pytest.mark.parametrize("question", [{"given": {"X1": 0.7}}, {"do": {"X0": 1.5, "Q0": "a"}}])
def test_risks_are_as_one_by_one(question, monkeypatch):
    def with_outcome(member):
        outcome = OrderedNode.over(member["X5"], ("no", "yes"))
        return Network(tuple(outcome if n.name == "X5" else n for n in member.nodes))

    network = changed(random_ensemble(2), with_outcome)
    assert len(together(network, **question)) == 6
    versus = {next(iter(*question.values())): 0.1}
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, **question, versus=versus), 1e-7)
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, **question))


def explained_away(y):
    """`y` has no path from `b`, but depends on it once their common child is observed."""
    z = trait("z", slopes={"x": 1.0}, variance=0.2, shifts={"b": [-1.5, 0, 1.5]})
    return checked([snp("a"), snp("b"), trait("x", shifts={"a": [-0.3, 0, 0.3]}), y, z])


def test_own_units_vary_with_the_genotypes_that_explain_a_finding_away(monkeypatch):
    monkeypatch.setattr(units, "_MOST_COMPONENTS", 2)
    member = explained_away(replace(trait("y", 0, {"x": 0.8}, 0.1), transform=LOG_NORMAL))
    table = tn.perturb(with_members([member]), {"z": 1.0}).table.set_index("node")
    found, expected = table.loc["y"], own_moments(member, "y", {"z": 1.0})
    assert [*found[["after", "var_after"]]] == pytest.approx(expected, rel=1e-5)
    assert found["before"] + found["change_low"] == pytest.approx(expected[0], rel=1e-4)


def test_risks_vary_with_the_genotypes_that_explain_a_finding_away(monkeypatch):
    network = with_members([explained_away(OrderedNode.over(trait("y", -4, {"x": 2}), ("n", "y")))])
    assert together(network, {"z": 1.0})
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, {"z": 1.0}, versus={"z": 0.2}))


def test_the_ratio_of_very_rare_risks_keeps_its_digits(monkeypatch):
    def member(slope):
        disease = OrderedNode.over(trait("disease", -2, {"x": slope}), ("no", "yes"))
        return checked([trait("x"), disease])

    network = with_members([member(0.5), member(0.6)])
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, do={"x": -12}, versus={"x": -13}))


@pytest.fixture(scope="module")
def learned():
    """With sex, a continuous covariate that goes with it, a hidden factor and unoriented edges."""
    data, _ = tn.simulate("cross", traits=14, samples=150, hidden=1, chromosomes=2, seed=3)
    frame, random = data.to_frame(), np.random.default_rng(0)
    frame["sex"] = random.choice(["F", "M"], len(frame))
    frame["age"] = 1.5 * (frame["sex"] == "M") + random.normal(size=len(frame))
    frame["Gene3"] += 0.6 * frame["age"] + (frame["sex"] == "M")
    frame["u"] = random.normal(size=len(frame))
    frame["v"] = frame["u"] + random.normal(size=len(frame))
    frame["w"] = frame["v"] + random.normal(size=len(frame))
    return tn.learn(frame, covariates="sex,age", hidden=1, bootstrap=8)


@pytest.mark.parametrize("intervene", [False, True])
def test_a_learned_ensemble_screens_as_one_by_one(learned, intervene, monkeypatch):
    assert all(member.hidden for member in learned.ensemble.members)
    evidence = to_evidence(learned, {}, {"v": 1.0})
    cases = np.concatenate([part.members for part in member_means(learned.ensemble, evidence)])
    assert len(cases) > len(set(cases)) == 8
    assert_as_one_by_one(monkeypatch, lambda: tn.screen(learned, intervene=intervene))


@pytest.mark.parametrize(
    "question",
    [
        {"do": {"u": 1, "v": -1}, "given": {"w": 0.5}},
        {"do": {"sex": "M", "D1M1": "AA"}, "given": {"Gene3": 1, "D1M2": "AB"}},
        {"do": {"age": 2}, "given": {"sex": "F"}},
        {"do": {"v": 1}, "versus": {"v": 0}},
        {"given": {"sex": "M", "Gene1": 0}, "versus": {"sex": "F"}},
    ],
)
def test_mixed_questions_are_as_one_by_one(learned, question, monkeypatch):
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(learned, **question))


def test_a_sweep_of_a_genotype_and_a_trait_is_as_one_by_one(learned, monkeypatch):
    assert_as_one_by_one(monkeypatch, lambda: tn.sweep(learned, "D1M1", "Gene2", points=3))


def awkward_members():
    def member(table=((0.25, 0.5, 0.25),), variance=1.0, shift=1.0, **more):
        x = trait("x", 1e6, variance=variance, shifts={"q": [-shift, 0, shift]})
        nodes = snp("q", table), x, trait("y", -5e5, {"x": 0.5}), trait("z", slopes={"y": 0.5})
        return replace(checked(nodes), **more)

    lopsided = HiddenCause("factor", "factor", {"z": 0.5}), HiddenCause("c", "factor", {"x": 1.0})
    return with_members(
        [
            member(),
            member(table=((0.0, 0.5, 0.5),)),
            member(variance=0.0),
            member(variance=1e-4, shift=5.0),
            member(hidden=lopsided),
        ]
    )


@pytest.mark.parametrize(
    "question",
    [
        {"given": {"q": "a"}},
        {"given": {"x": 1e6 + 1}},
        {"given": {"y": 9.0}},
        {"given": {"y": 60.0}},
        {"do": {"y": 1e3}, "given": {"z": 501}},
    ],
)
def test_impossible_certain_and_far_evidence_is_as_one_by_one(question, monkeypatch):
    network = awkward_members()
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, **question), 1e-8)


def test_members_that_are_not_additive_are_left_to_the_engine(monkeypatch):
    additive = [snp("q"), trait("x", shifts={"q": [-1, 0, 1.0]}), trait("y", slopes={"x": 0.5})]
    switching = replace(
        trait("x"),
        discrete_parents=("q",),
        intercepts=np.arange(3.0),
        coefficients=np.zeros((3, 0)),
        variances=np.arange(1.0, 4),
    )
    network = with_members([checked(additive), checked([additive[0], switching, additive[2]])])
    assert list(together(network, {"y": 1})) == [0]
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, {"y": 1}))


def test_a_discrete_trait_follows_a_genotype_that_is_set(monkeypatch):
    coat = snp("coat", ((0.9, 0.1), (0.5, 0.5), (0.2, 0.8)), ("q",))
    nodes = replace(snp("q"), role="genotype"), coat, trait("x", shifts={"coat": [0, 1.0]})
    network = with_members([checked(nodes)] * 2)
    assert_as_one_by_one(monkeypatch, lambda: tn.screen(network, intervene=True))
    table = tn.screen(network, intervene=True, sources="q").table.query("node == 'x'")
    assert table["after"].tolist() == pytest.approx([0.1, 0.5, 0.8])


@pytest.mark.parametrize("roles", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_discrete_nodes_that_are_set_are_as_one_by_one(seed, roles, monkeypatch):
    def member(network):
        nodes = (
            replace(n, role="genotype" if roles and n.name in ("Q0", "Q1", "Q2") else "trait")
            for n in network.nodes
        )
        return Network(tuple(replace(n, transform=FLOORED) if n.name == "X1" else n for n in nodes))

    network = changed(random_ensemble(seed, discrete=6, continuous=2), member)
    assert all(len(together(network, do={f"Q{i}": "a"})) >= 3 for i in range(6))
    ask = partial(tn.screen, network, intervene=True, sources="Q*")
    assert_as_one_by_one(monkeypatch, ask, 2e-3)  # the engine merges a scaled trait's components
    plain = changed(
        network, lambda x: replace(x, nodes=tuple(replace(n, transform=None) for n in x.nodes))
    )
    assert_as_one_by_one(monkeypatch, partial(tn.screen, plain, intervene=True, sources="Q*"))


def test_learned_discrete_traits_are_set_in_each_orientation(monkeypatch):
    random = np.random.default_rng(0)
    columns = np.cumsum(random.random((300, 5)) < [0.5, 0.2, 0.2, 0.2, 0.2], axis=1) % 2
    network = tn.learn(pd.DataFrame(columns, columns=list("abcde")).map("s{}".format), bootstrap=6)
    parts = member_means(network.ensemble, to_evidence(network, {}, {"c": "s1"}))
    cases = np.concatenate([part.members for part in parts])
    assert len(cases) > len(set(cases)) == 6
    assert_as_one_by_one(monkeypatch, lambda: tn.screen(network, intervene=True))
    assert_as_one_by_one(
        monkeypatch, lambda: tn.perturb(network, do={"c": "s1"}, versus={"c": "s0"})
    )


def test_setting_a_state_that_a_parent_rules_out_is_left_to_the_engine(monkeypatch):
    coat = replace(snp("coat", ((1, 0), (0.5, 0.5), (0.2, 0.8)), ("q",)), role="trait")
    network = with_members([checked([snp("q"), coat, trait("x", shifts={"coat": [0, 1.0]})])])
    assert together(network, do={"coat": "a"})
    assert not together(network, do={"coat": "b"})
    assert_as_one_by_one(monkeypatch, lambda: tn.screen(network, intervene=True))


@pytest.mark.parametrize("transform", [LOG_NORMAL, FLOORED])
def test_one_pass_serves_every_genotype_that_is_observed(transform):
    def scaled(member):
        return Network(
            tuple(n if n.states else replace(n, transform=transform) for n in member.nodes)
        )

    # More states than one pass takes. A certain likelihood asks the same by the general way.
    network = changed(random_ensemble(1, discrete=8, continuous=3, count=2), scaled)
    for number, node in enumerate(network.nodes):
        if node.states:
            each = Evidence((number,), np.arange(len(node.states), dtype=float)[None])
            (found,) = member_means(network.ensemble, each)
            for state, means in zip(node.states, found.after.T, strict=True):
                for finding in (state, {state: 1.0}):
                    expected = list(together(network, {node.name: finding}).values())
                    np.testing.assert_allclose(means.T, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("limit", "value"), [("_MOST_CELLS", 40), ("_WIDEST", 2)])
def test_members_that_are_too_tangled_are_left_to_the_engine(limit, value, monkeypatch):
    table = np.random.default_rng(0).dirichlet(np.ones(3), 9)
    x = trait("x", shifts={"c": [-1, 0, 1.0]})
    tangled, loose = (
        checked([snp("a"), snp("b"), c, x]) for c in (snp("c", table, ("a", "b")), snp("c"))
    )
    monkeypatch.setattr(elimination, limit, value)
    network = with_members([tangled, loose, tangled])
    assert list(together(network, {"x": 1.0})) == [1]
    assert not together(with_members([tangled]), {"x": 1.0})
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, {"x": 1.0}))


def test_a_long_chromosome_is_stacked():
    step = ((0.81, 0.18, 0.01), (0.09, 0.82, 0.09), (0.01, 0.18, 0.81))
    loci = [snp("q0"), *(snp(f"q{i}", step, (f"q{i - 1}",)) for i in range(1, 60))]
    x = trait("x", shifts={"q3": [-1, 0, 1.0], "q6": [0.5, 0, 0], "q40": [0, 0.3, 0.6]})
    member = checked([*loci, x])
    beliefs = beliefs_in(tn.perturb(member, {"x": 2.5}).table)
    expected = np.concatenate([*(beliefs[n.name] for n in loci), [2.5]])
    assert together(with_members([member]), {"x": 2.5})[0] == pytest.approx(expected, abs=1e-11)


def additive_networks():
    for seed in range(6):
        network = random_network(seed, seed + 1, 7, "additive", most_parents=3)
        yield network
        yield without_roles(network)
    factor = HiddenCause("factor", "factor", {"X1": 0.5, "X4": -0.8, "X6": 0.3})
    yield replace(network, hidden=(factor,))
    yield random_network(0, 0, 5, "additive")
    yield random_network(0, 5, 0, "additive")


@pytest.mark.parametrize("network", list(additive_networks()))
def test_shared_interventions_are_as_one_at_a_time(network, monkeypatch):
    shared = Interventions.of(network, 2**30)
    assert all(map(shared.covers, range(len(network.nodes))))
    found = tn.screen(network, intervene=True, sd=6).table
    monkeypatch.setattr(Interventions, "covers", lambda *_: False)
    expected = tn.screen(network, intervene=True, sd=6).table
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-11)


def test_an_intervention_that_leaves_almost_no_variance_keeps_its_digits():
    network = checked([trait("x", variance=1e8), trait("y", slopes={"x": 0.3}, variance=1e-8)])
    table = tn.screen(network, intervene=True, sources="x").table.query("node == 'y'")
    assert table["var_after"].tolist() == pytest.approx([1e-8] * 2, rel=1e-9)


def test_a_large_screen_of_interventions_is_exact():
    network = without_roles(random_network(1, 0, 150, "additive"))
    step = ((0.81, 0.18, 0.01), (0.09, 0.82, 0.09), (0.01, 0.18, 0.81))
    loci = [snp("q0"), *(snp(f"q{i}", step, (f"q{i - 1}",)) for i in range(1, 75))]
    traits = [
        replace(node, shifts={f"q{i // 2}": np.array([-0.5, 0.1, 0.5])})
        for i, node in enumerate(network.nodes)
    ]
    network = checked([*loci, *traits])
    table = tn.screen(network, intervene=True).table
    assert "se_after" not in table
    for source in ("q0", "q40", "X3"):
        for value, rows in table[table["source"] == source].groupby("value"):
            alone = tn.perturb(network, do={source: value}).table.query("relation != 'separated'")
            assert_same_beliefs(beliefs_in(rows), beliefs_in(alone))


def test_a_separated_node_that_most_members_move_is_named():
    apart, joined = (checked([trait("x"), trait("y", slopes=s)]) for s in ({}, {"x": 0.5}))
    network = with_members([apart, apart, joined, joined, joined])
    effect = tn.perturb(network, do={"x": 1})
    assert effect.table.set_index("node").loc["y", ["relation", "share_moved"]].tolist() == [
        "separated",
        0.6,
    ]
    assert any("y (60%)" in note for note in effect.notes)
    assert any(
        "1 effect (x on y in 60%)" in note for note in tn.screen(network, intervene=True).notes
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_product_of_factors_matches_enumeration(seed):
    members = random_ensemble(seed).ensemble.members
    for group in stack.stacks(members, len(members)):
        layout, count, random = group.layout, len(group.numbers), np.random.default_rng(seed)
        # More terms and harmonics than one pass takes; nodes with a factor, an effect or neither.
        loci, own = np.tile([1, NONE, 2], (count, 1)), np.tile([3, 2], (count, 1))
        values = np.exp(1j * random.normal(size=(count, 3, max(layout.sizes), 19)))
        angles = random.normal(size=(count, max(layout.sizes), 2))
        angles[:, 0], weights = 0, random.normal(size=(count, 19, 2)) + 1j
        factors = Factors(np.arange(count), loci, values)
        sums = Sums(np.arange(count), own, angles[:, 1:].copy(), np.full(count, 21))
        split = group.forest.split(factors)
        waves = group.forest.waves(factors, weights, sums).reshape(count, 21, 2)
        states = np.indices(layout.sizes).reshape(len(layout.sizes), -1)
        for i, number in enumerate(group.numbers):
            member, chances = members[number], 1
            for node, family in zip(layout.discrete, layout.families(member), strict=True):
                table = member.nodes[node].table.reshape([layout.sizes[x] for x in family])
                chances = chances * table[tuple(states[list(family)])]
            products = chances[:, None] * values[i, 0, states[1]] * values[i, 2, states[2]]
            expected = [products[x == k].sum(axis=0) for x in states for k in np.unique(x)]
            np.testing.assert_allclose(split[i, :, 0] + 1j * split[i, :, 1], expected, atol=1e-13)
            total = angles[i, states[3], 0] + angles[i, states[2], 1]
            turns = np.exp(1j * np.outer(np.arange(1, 42, 2), total))
            np.testing.assert_allclose(waves[i], turns @ products @ weights[i], atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_other_orders_of_tangled_markers_give_the_same_answers(seed, monkeypatch):
    network = random_ensemble(seed, discrete=9, continuous=3, count=1)
    layout = stack.Layout(network)
    first = chain.route(layout.families(network), layout.sizes)
    monkeypatch.setattr(chain, "_FEW_MOVES", 0)
    assert chain.route(layout.families(network), layout.sizes).moves <= first.moves
    given = {network.nodes[layout.continuous[-1]].name: 0.5}
    assert together(network, given)
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, given))
    assert Interventions.of(network, 2**30)
    found = tn.screen(network, intervene=True).table
    monkeypatch.setattr(Interventions, "covers", lambda *_: False)
    pd.testing.assert_frame_equal(found, tn.screen(network, intervene=True).table, atol=1e-11)


def test_own_units_that_would_take_long_are_left_to_the_engine(monkeypatch):
    curve = Transform("automatic", (0.1, 1.0, 8.0), (-2.0, 0.0, 2.0))
    y = replace(trait("y", shifts={"q": [0, 0.3, 0.6]}), transform=curve)
    network = with_members([checked([snp("q"), trait("x", shifts={"q": [-1, 0, 1.0]}), y])])
    assert together(network, {"x": 1.0})
    monkeypatch.setattr(curves, "_MOST_WORK", 1)
    assert not together(network, {"x": 1.0})
    assert_as_one_by_one(monkeypatch, lambda: tn.perturb(network, {"x": 1.0}))
