"""A strong dependence that the model cannot hold stops `learn`, and each way out works."""

import numpy as np
import pandas as pd
import pytest

import traitnet as tn


def patients(shared=0.0, count=3000):
    glucose, hidden, *noise = np.random.default_rng(0).normal(size=(5, count))
    diabetes = 2 * glucose + shared * hidden + noise[0] > 1
    stroke = 2 * glucose + shared * hidden + noise[1] > 2
    return pd.DataFrame({"glucose": glucose, "diabetes": diabetes * 1, "stroke": stroke * 1})


@pytest.mark.parametrize(
    "options",
    [
        {"tier": ["glucose", "diabetes"], "unconstrained": True},
        {"forbid": "diabetes->glucose", "unconstrained": True},
        {
            "covariates": "glucose",
            "traits": "diabetes",
            "tier": ["glucose", "diabetes"],
            "unconstrained": True,
        },
    ],
)
def test_a_discrete_node_after_a_continuous_one(options):
    frame = patients().drop(columns="stroke")
    with pytest.raises(tn.InputError, match=r"glucose and diabetes depend strongly"):
        tn.learn(frame, **options)
    options = {name: value for name, value in options.items() if name != "traits"}
    for way_out in ({"outcome": "diabetes"}, {"continuous": "diabetes"}):
        assert tn.learn(frame, **options, **way_out).edges == (("glucose", "diabetes"),)
    forbidden = ["glucose->diabetes", "diabetes->glucose"]
    assert not tn.learn(frame, **options | {"forbid": forbidden}).edges


def test_an_outcome_before_a_trait():
    with pytest.raises(tn.InputError, match="diabetes is an outcome"):
        tn.learn(patients(), drop="stroke", outcome="diabetes", tier=["diabetes", "glucose"])


def test_two_outcomes_that_depend_beyond_their_parents_are_linked():
    network = tn.learn(patients(shared=1), outcome="diabetes,stroke")
    assert [set(edge) for edge in network.undirected] == [{"diabetes", "stroke"}]
    assert {("glucose", "diabetes"), ("glucose", "stroke")} < set(network.edges)


@pytest.mark.parametrize("count", [60, 50_000])
def test_a_measured_common_cause_does_not_link_two_outcomes(count):
    network = tn.learn(patients(0, count), outcome="diabetes,stroke")
    assert set(network.edges) == {("glucose", "diabetes"), ("glucose", "stroke")}


def test_quitting_and_death_are_no_alarm(reference):
    baseline = "sex,age,race,education,smoke*,exercise,active,wt71"
    path = reference / "data" / "nhefs" / "nhefs.csv"
    assert tn.learn(path, covariates=baseline, outcome="qsmk,death").edges
