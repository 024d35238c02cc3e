"""Sampling, forced on networks that can be enumerated."""

import numpy as np
import pytest
from twins import (
    assert_same_beliefs,
    beliefs_in,
    enumerated,
    random_findings,
    random_network,
    without_roles,
)

import traitnet as tn
from traitnet.inference.engine import Engine
from traitnet.inference.exact import additive
from traitnet.inference.sampling import particles, sampled


def hard_findings(network, random, kind):
    traits = [node.name for node in network.nodes if not node.states]
    if kind == "far":
        mean, variance = enumerated(network)[0][traits[-1]]
        return {traits[-1]: mean + 6 * variance**0.5}
    individual = tn.sample(network, 1, seed=int(random.integers(99))).to_frame().iloc[0]
    names = traits[::2] if kind == "half" else [traits[-1], "Q2", "Q4"]
    return {name: individual[name] for name in names}


def errors_and_standard_errors(network, given, **options):
    effect = tn.perturb(network, given, memory=0, **options)
    assert not effect.exact
    expected, log_evidence = enumerated(network, given)
    table = effect.table.set_index("node")
    errors, stated = [], []
    for name in expected.keys() - given.keys():
        rows, scale = table.loc[[name]], 1 if network[name].states else expected[name][1] ** 0.5
        errors += list((rows["after"] - expected[name][: len(rows)]) / scale)
        stated += list(rows["se_after"] / scale)
    assert abs(effect.log_evidence - log_evidence) <= 5 * effect.log_evidence_se + 1e-9
    return np.array(errors), np.array(stated)


@pytest.mark.parametrize("kind", ["far", "half", "mixed"])
@pytest.mark.parametrize("seed", range(4))
def test_errors_are_small(seed, kind):
    network = random_network(seed, 6, 16, ["full", "additive"][seed % 2], most_parents=3)
    given = hard_findings(network, np.random.default_rng(seed), kind)
    errors, _ = errors_and_standard_errors(network, given)
    assert np.abs(errors).max() < 0.02


@pytest.mark.parametrize("tabulated", [0, 2**20])
def test_standard_errors_are_honest(monkeypatch, tabulated):
    monkeypatch.setattr(particles, "_TABULATED", tabulated)
    scores = []
    for seed in range(18):
        network = random_network(seed, 5, 10, most_parents=3)
        given = hard_findings(network, np.random.default_rng(seed), ["far", "half"][seed % 2])
        errors, stated = errors_and_standard_errors(network, given, draws=8192, seed=seed)
        scores += list(errors[stated > 1e-9] / stated[stated > 1e-9])
    assert 0.75 < np.std(scores) < 1.25
    assert np.mean(np.abs(scores) < 2.04) > 0.9


def test_a_sampled_sweep_is_smooth_and_says_that_it_was_sampled():
    network = random_network(5, 6, 12, "full")
    exact, sampled = (tn.sweep(network, "X9", sd=1, memory=memory) for memory in ("1GB", 0))
    assert "se_after" not in exact.table
    assert "sampled" in sampled.notes[0]
    error = (sampled.table["after"] - exact.table["after"]).to_numpy().reshape(21, -1)
    own_line = exact.table["relation"].to_numpy()[: error.shape[1]] == "given"
    assert np.abs(error).max() < 0.03
    assert np.abs(np.diff(error[:, ~own_line], 2, axis=0)).max() < 1e-3


def test_interventions_and_uncertain_evidence_are_sampled_too():
    network = without_roles(random_network(8, 5, 8))
    given, do = {"X6": (1.0, 0.5), "Q3": {"a": 0.9, "b": 0.2}}, {"X2": -1.0, "Q1": "b"}
    found = beliefs_in(tn.perturb(network, given, do, memory=0).table)
    for name, figures in enumerated(network, given, do)[0].items():
        assert found[name] == pytest.approx(figures, abs=0.03, rel=0.02)


def test_targets_with_small_tables_stay_exact_beside_sampled_ones():
    network = random_network(2, 12, 40, "full", most_parents=3)
    exact, partly = (tn.perturb(network, {"Q0": "a"}, memory=m).table for m in ("1GB", "300kB"))
    certain = partly["se_after"] == 0
    assert 0 < (certain & (partly["relation"] == "connected")).sum() < certain.size
    assert partly["after"][certain].to_numpy() == pytest.approx(exact["after"][certain].to_numpy())


@pytest.mark.parametrize("seed", range(3))
def test_individuals_follow_the_model_also_under_do(seed):
    network = random_network(seed, 3, 5)
    do = random_findings(network, np.random.default_rng(seed), ["X1", "Q1"][:seed])
    frame = tn.sample(network, 100_000, do=do, seed=seed).to_frame()
    for name, figures in enumerated(network, do=do)[0].items():
        column = frame[name]
        discrete = bool(network[name].states)
        found = (
            column.value_counts(normalize=True, sort=False)
            if discrete
            else column.agg(["mean", "var"])
        )
        assert found.to_numpy() == pytest.approx(figures, abs=0.025, rel=0.02)


@pytest.mark.parametrize("memory", ["1GB", 0])
def test_a_belief_is_the_mixture_whose_moments_the_table_gives(memory):
    network, given = random_network(1, 4, 6), {"X5": 2.0}
    after = tn.perturb(network, given, memory=memory).mixtures("X3")[1]
    mean = after.weights @ after.means
    variance = after.weights @ (after.variances + (after.means - mean) ** 2)
    tolerance = 1e-9 if memory else 0.1
    assert [mean, variance] == pytest.approx(enumerated(network, given)[0]["X3"], abs=tolerance)


@pytest.mark.parametrize(("memory", "local"), [("1GB", "additive"), (0, "additive"), (0, "mixed")])
def test_what_large_networks_keep_between_queries_changes_no_answer(monkeypatch, memory, local):
    for module in (additive, sampled):
        monkeypatch.setattr(module, "MANY_TRAITS", 1)
    network = random_network(4, 5, 14, local)
    for given, do in (({"X3": 1.0}, {}), ({"Q2": "a"}, {"X1": 2.0}), ({"Q1": "b", "X9": -1.0}, {})):
        found = beliefs_in(tn.perturb(network, given, do, memory=memory).table)
        assert_same_beliefs(found, enumerated(network, given, do)[0], 1e-9 if memory else 0.03)
    engine = Engine.of(network)
    assert (engine._forms if memory else engine._draws).cache_info().misses == 1
