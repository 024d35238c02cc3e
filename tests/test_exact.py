"""The exact engine, against enumeration and against the faults of other tools."""

import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from twins import (
    assert_same_beliefs,
    beliefs_in,
    enumerated,
    random_findings,
    random_network,
    snp,
    trait,
    without_roles,
)

import traitnet as tn
from traitnet.inference.exact.vector_math import exp_of_negative, log_of_positive
from traitnet.network.checks import checked
from traitnet.network.nodes import GaussianNode

LOCAL_MODELS = ["mixed", "additive", "full"]


def check(network, given=(), do=()):
    effect = tn.perturb(network, dict(given), dict(do))
    expected, log_evidence = enumerated(network, given, do)
    assert effect.exact
    assert_same_beliefs(beliefs_in(effect.table), expected)
    assert_same_beliefs(beliefs_in(effect.table, "before"), enumerated(network)[0])
    assert effect.log_evidence == pytest.approx(log_evidence, abs=1e-9)
    return effect


@pytest.mark.parametrize("seed", range(90))
def test_findings_and_interventions_match_enumeration(seed):
    network = random_network(seed, local=LOCAL_MODELS[seed % 3], most_parents=2 + seed % 2)
    network = without_roles(network)
    random = np.random.default_rng(seed)
    names = random.permutation(list(network.names)).tolist()
    observed, set_by_hand = random.integers(1, len(names)), random.integers(3) * (seed % 2)
    given = random_findings(network, random, names[:observed])
    check(network, given, random_findings(network, random, names[observed:][:set_by_hand]))


@pytest.mark.parametrize("seed", range(30))
def test_uncertain_evidence_matches_enumeration(seed):
    network = random_network(seed, local=LOCAL_MODELS[seed % 3])
    random = np.random.default_rng(seed)
    given = random_findings(network, random, random.permutation(list(network.names)).tolist()[:3])
    for name in list(given)[:2]:
        states = network[name].states
        likelihood = dict(zip(states, random.random(3), strict=False))
        given[name] = likelihood if states else (given[name], 0.5)
    check(network, given)


@pytest.mark.parametrize("seed", range(20))
def test_separation_is_d_separation(seed):
    network = random_network(seed, 5, 8)
    graph = nx.DiGraph(network.edges)
    graph.add_nodes_from(network.names)
    random = np.random.default_rng(seed)
    given = random_findings(network, random, random.permutation(list(graph)).tolist()[:2])
    for row in tn.perturb(network, given).table.query("relation != 'given'").itertuples():
        separated = nx.is_d_separator(graph, {row.node}, set(given), set())
        assert (row.relation == "separated") == separated
        assert not separated or (row.after == row.before and row.jsi == 0)


def test_trait_evidence_counts_beside_linked_snps():
    step = ((0.8, 0.15, 0.05), (0.1, 0.8, 0.1), (0.05, 0.15, 0.8))
    chain = [snp("Q0"), *(snp(f"Q{i}", step, (f"Q{i - 1}",)) for i in range(1, 5))]
    network = checked([*chain, trait("Y", shifts={"Q0": (0, 1, 2), "Q4": (0, -1, 1)})])
    check(network, {"Y": 2.5, "Q2": "a", "Q3": "b"})


def test_unconnected_groups_and_a_parentless_trait_beside_a_snp():
    nodes = [
        snp("Q"),
        trait("A"),
        trait("B", 0, {"A": 0.7}, 1, {"Q": (0, 1, 2)}),
        snp("R"),
        trait("C"),
    ]
    effect = check(checked(nodes), {"B": 2.0, "C": 1.0})
    assert set(effect.table.query("relation == 'separated'")["node"]) == {"R"}


def test_a_value_60_sds_out_does_not_underflow():
    network = checked([snp("Q"), trait("A", shifts={"Q": (0, 1, 2)}), trait("B", 0, {"A": 1})])
    check(network, {"B": 95.0})


def test_400_unlikely_findings_do_not_underflow():
    tables = [((0.1, 0.9), (0.001, 0.999)), ((0.001, 0.999), (0.1, 0.9))]
    leaves = [snp(f"L{i}", tables[i >= 200], ("root",)) for i in range(400)]
    network = checked([snp("root", ((0.3, 0.7),)), *leaves])
    effect = tn.perturb(network, {leaf.name: "a" for leaf in leaves})
    assert beliefs_in(effect.table)["root"] == pytest.approx([0.3, 0.7], abs=1e-11)
    assert effect.log_evidence == pytest.approx(200 * math.log(1e-4))


@pytest.mark.parametrize("noise", [0.0, 1e-20])
def test_zero_and_tiny_variances_are_kept(noise):
    network = checked([trait("A"), trait("B", 0, {"A": 2}, noise), trait("C", 1, {"A": 1})])
    beliefs = beliefs_in(tn.perturb(network, {"B": 3.0}).table)
    assert beliefs["A"] == pytest.approx([1.5, noise / 4], rel=1e-12, abs=0)
    assert beliefs["C"] == pytest.approx([2.5, 1])


def test_a_point_mass_outweighs_any_density():
    fit = np.array([0.0, 0.0]), np.empty((2, 0)), np.array([0.0, 1e-6])
    network = checked([snp("Q", ((0.2, 0.8),)), GaussianNode("A", ("Q",), (), *fit)])
    for memory in ("1GB", 0):
        effect = tn.perturb(network, {"A": 0.0}, memory=memory)
        assert beliefs_in(effect.table)["Q"] == pytest.approx([1, 0])
        assert effect.log_evidence == pytest.approx(math.log(0.2), abs=1e-9 if memory else 0.02)


@pytest.mark.parametrize("local", LOCAL_MODELS)
def test_a_trait_shifted_by_1e8_keeps_its_variance(local):
    network = random_network(3, 3, 6, local)
    *others, last = network.nodes
    shifted = checked([*others, replace(last, intercepts=last.intercepts + 1e8)])
    for given in ({"X0": 1.0}, {"X2": -1.0, "X3": 0.5}):
        plain, moved = (tn.perturb(n, given).table.iloc[-1] for n in (network, shifted))
        assert moved["var_after"] == pytest.approx(plain["var_after"], rel=1e-7)
        assert moved["var_before"] == pytest.approx(plain["var_before"], rel=1e-7)


@pytest.mark.parametrize("memory", ["1GB", 0])
def test_impossible_evidence_is_an_error_that_names_it(memory):
    copy = ((1.0, 0.0), (0.0, 1.0))
    network = checked([snp("P", ((0.5, 0.5),)), snp("Q", copy, ("P",)), snp("R", copy, ("P",))])
    with pytest.raises(tn.InputError, match="Q=a, R=b is impossible"):
        tn.perturb(network, {"Q": "a", "R": "b"}, memory=memory)
    with pytest.raises(tn.InputError, match=r"A=1\.0, B=3\.0 is impossible"):
        tn.perturb(checked([trait("A"), trait("B", 0, {"A": 2}, 0)]), {"A": 1.0, "B": 3.0})


def test_an_additive_trait_under_60_linked_snps_is_exact():
    stay = ((0.9, 0.1), (0.1, 0.9))
    chain = [snp("Q0", ((0.5, 0.5),)), *(snp(f"Q{i}", stay, (f"Q{i - 1}",)) for i in range(1, 60))]
    network = checked([*chain, trait("sum", shifts={node.name: (-1, 1) for node in chain})])
    effect = tn.perturb(network, {"Q0": "b"})
    correlations = 0.8 ** np.abs(np.subtract.outer(range(60), range(60)))
    assert effect.exact
    row = effect.table.iloc[-1]
    assert row["var_before"] == pytest.approx(1 + correlations.sum())
    assert row["after"] == pytest.approx(correlations[0].sum())
    assert row["var_after"] == pytest.approx(1 + correlations.sum() - correlations[0].sum() ** 2)


def test_many_small_tables_over_many_snps_are_exact():
    parts = [random_network(seed, 3, 3, "full") for seed in range(14)]

    def renamed(node, tag):
        fields = ("parents",) if node.states else ("discrete_parents", "continuous_parents")
        names = {field: tuple(f"{p}_{tag}" for p in getattr(node, field)) for field in fields}
        return replace(node, name=f"{node.name}_{tag}", **names)

    whole = checked([renamed(node, i) for i, part in enumerate(parts) for node in part.nodes])
    effect = tn.perturb(whole, {f"X1_{i}": 1.0 for i in range(len(parts))})
    assert effect.exact
    for i, part in enumerate(parts):
        expected = {f"{name}_{i}": own for name, own in enumerated(part, {"X1": 1.0})[0].items()}
        assert_same_beliefs(beliefs_in(effect.table), expected)


@pytest.mark.parametrize("seed", range(20))
def test_the_junction_tree_is_strong(seed):
    network = random_network(seed, 5, 8, most_parents=3)
    tree = tn.junction_tree(network)
    moral = nx.moral_graph(nx.DiGraph(network.edges))
    assert set(map(frozenset, tree.moral_edges)) == set(map(frozenset, moral.edges))
    filled = nx.Graph([*tree.moral_edges, *tree.fill_edges])
    filled.add_nodes_from(network.names)
    assert nx.is_chordal(filled)
    assert {frozenset(c.nodes) for c in tree.cliques} == set(
        map(frozenset, nx.find_cliques(filled))
    )
    seen = set(tree.root.nodes)
    for clique in tree.cliques[1:]:
        assert set(clique.separator) == set(clique.nodes) & seen
        assert set(clique.separator) <= set(tree.cliques[clique.parent].nodes)
        discrete = {name for name in clique.nodes if network[name].states}
        assert set(clique.separator) <= discrete or discrete <= set(clique.separator)
        seen |= set(clique.nodes)


def test_our_own_exp_and_log_are_good_to_the_last_digits():
    for x in [0.0, *-np.geomspace(1e-12, 700, 500)]:
        assert exp_of_negative(x) == pytest.approx(math.exp(x), rel=1e-15, abs=0)
    for x in [1.0, *np.geomspace(1.001, 1e6, 500)]:
        assert log_of_positive(x) == pytest.approx(math.log(x), rel=1e-15, abs=0)
    assert exp_of_negative(-np.inf) == exp_of_negative(np.nan) == 0
