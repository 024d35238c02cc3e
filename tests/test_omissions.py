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


def test_two_outcomes_that_depend_beyond_their_parents():
    frame = patients(shared=1)
    with pytest.raises(tn.InputError, match="depend strongly"):
        tn.learn(frame, outcome="diabetes,stroke")
    assert ("diabetes", "stroke") in tn.learn(frame, outcome="stroke", covariates="diabetes").edges
    tn.learn(frame, outcome="diabetes,stroke", forbid=["diabetes->stroke", "stroke->diabetes"])


@pytest.mark.parametrize(("shared", "count"), [(0, 60), (0, 50_000), (0.3, 50_000)])
def test_a_measured_common_cause_or_a_weak_hidden_one_is_no_alarm(shared, count):
    network = tn.learn(patients(shared, count), outcome="diabetes,stroke")
    assert set(network.edges) == {("glucose", "diabetes"), ("glucose", "stroke")}


def test_quitting_and_death_are_no_alarm(reference):
    baseline = "sex,age,race,education,smoke*,exercise,active,wt71"
    path = reference / "data" / "nhefs" / "nhefs.csv"
    assert tn.learn(path, covariates=baseline, outcome="qsmk,death").edges
