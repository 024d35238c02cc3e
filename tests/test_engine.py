"""What an engine keeps, for how long, and that nothing it keeps changes an answer."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from twins import (
    assert_same_beliefs,
    beliefs_in,
    enumerated,
    random_findings,
    random_network,
    snp,
    trait,
)

import traitnet as tn
from traitnet.experiments import response
from traitnet.experiments.findings import to_evidence
from traitnet.inference import engine
from traitnet.inference.engine import Engine
from traitnet.inference.exact import elimination
from traitnet.inference.exact.plan import Plan
from traitnet.inference.exact.solver import Solver
from traitnet.network.checks import checked
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode


def test_like_queries_share_one_plan_and_the_prior(monkeypatch):
    made = []
    monkeypatch.setattr(engine, "Plan", lambda *question: made.append(1) or Plan(*question))
    network = random_network(1, 3, 5)
    for value in (-1, 0, 2):
        tn.perturb(network, {"X2": value})
    assert len(made) == 2


def test_a_dropped_network_frees_its_engine():
    network = random_network(1, 3, 5)
    tn.sweep(network, "X2")
    kept = weakref.ref(Engine.of(network))
    del network
    gc.collect()
    assert kept() is None


def test_queries_add_nothing_to_a_pickle():
    network = random_network(1, 3, 5)
    before = pickle.dumps(network)
    table = tn.perturb(network, {"X2": 1}).table
    assert pickle.dumps(network) == before
    pd.testing.assert_frame_equal(tn.perturb(pickle.loads(before), {"X2": 1}).table, table)


def test_threads_that_share_an_engine_get_the_answers_of_one():
    network = random_network(2, 4, 20)  # more patterns than an engine keeps
    findings = [{f"X{i % 20}": i / 30} for i in range(60)]
    alone = [tn.perturb(replace(network), given).table for given in findings]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda given: tn.perturb(network, given).table, findings))
    pd.testing.assert_frame_equal(pd.concat(together), pd.concat(alone))


def test_a_plan_serves_any_network_with_the_same_graph():
    network, given = random_network(3, 3, 5), {"X3": 1.0}
    other = Network(
        tuple(
            replace(node, table=node.table[:, ::-1])
            if node.states
            else replace(node, coefficients=-node.coefficients, variances=2 * node.variances)
            for node in network.nodes
        )
    )
    assert other.graph == network.graph
    evidence = to_evidence(network, given, {})
    plan = Plan(Engine.of(network).query(evidence, 2 ** len(network.nodes) - 1), np.inf, None, 1)
    beliefs = Solver(plan, other.nodes, None).beliefs(evidence)
    expected, log_evidence = enumerated(other, given)
    assert beliefs.log_evidence[0] == pytest.approx(log_evidence)
    for name in ("X0", "X1", "X2", "X4"):
        slot = other.graph.first_slots[other.index(name)]
        assert beliefs.moments[:2, slot, 0] == pytest.approx(expected[name])


@pytest.mark.parametrize(
    "ask",
    [
        lambda network: tn.perturb(network, {"X2": 1}),
        lambda network: tn.sweep(network, "Q1"),
        tn.screen,
    ],
)
def test_small_tables_are_what_the_public_constructor_makes(monkeypatch, ask):
    network = random_network(1, 3, 5)
    quick = ask(network).table
    monkeypatch.setattr(response, "_SMALL_TABLE", 0)
    pd.testing.assert_frame_equal(quick, ask(network).table)
    assert quick["state"].isna().equals(quick["node"].str.startswith("X"))


@pytest.mark.parametrize("shared_cells", [0, 10**6])
@pytest.mark.parametrize("seed", range(6))
def test_new_discrete_findings_reuse_the_prior_s_plan_or_order(monkeypatch, seed, shared_cells):
    monkeypatch.setattr(engine, "_SHARED_CELLS", shared_cells)
    network, random = random_network(seed, 6, 3, most_parents=3), np.random.default_rng(seed)
    tn.perturb(network)
    monkeypatch.setattr(elimination, "eliminate", None)  # no search is needed any more
    for count in (1, 2, 6):
        given = random_findings(network, random, [f"Q{i}" for i in random.permutation(6)[:count]])
        effect, (expected, log_evidence) = tn.perturb(network, given), enumerated(network, given)
        assert_same_beliefs(beliefs_in(effect.table), expected)
        assert effect.log_evidence == pytest.approx(log_evidence, abs=1e-9)


@pytest.mark.parametrize("swept", [("X3",), ("X3", "X5")])
@pytest.mark.parametrize("seed", range(4))
def test_points_worked_out_from_probes_are_those_of_single_findings(seed, swept):
    network, given = random_network(seed, 3, 8, "full"), {"X6": (0.5, 0.3)}
    points = {1: 9, 2: 5}[len(swept)]
    table = tn.sweep(network, *swept, given=given, points=points, sd=6).table
    for values, rows in table.groupby(["value", "value2"][: len(swept)]):
        expected = enumerated(network, given | dict(zip(swept, values, strict=True)))[0]
        assert_same_beliefs(beliefs_in(rows), expected)


def test_a_sweep_keeps_a_tiny_variance_beside_large_changes_of_mean():
    slopes, noise = np.array([[1.0], [50.0], [-90.0]]), np.full(3, 1e-14)
    switched = GaussianNode("Z", ("Q",), ("Y",), np.array([1e4, 0, 7]), slopes, noise)
    network = checked([snp("Q"), trait("Y", variance=1e-2, shifts={"Q": (0, 10, 20)}), switched])
    table = tn.sweep(network, "Y", sd=1.5, points=9).table.query("node == 'Z'")
    assert table["var_after"].iloc[[0, 4, 8]].to_numpy() == pytest.approx(1e-14, rel=1e-6, abs=0)


def test_a_batch_of_rows_may_lack_the_gaps_that_its_plan_allows_for(monkeypatch):
    monkeypatch.setattr(engine, "_CELLS_AT_ONCE", 0)
    network = random_network(1, 3, 5)
    people = tn.sample(network, 30, seed=1).to_frame()[["Q0", "Q1", "X4"]]
    people.iloc[0, 0] = np.nan
    found = tn.predict(network, people, target="X2")[["mean", "variance"]].to_numpy()
    expected = [enumerated(network, row.dropna())[0]["X2"] for _, row in people.iterrows()]
    np.testing.assert_allclose(found, expected, 1e-9, 1e-9)
