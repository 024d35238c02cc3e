"""Genotypes and covariates go together, but do not cause each other."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import traitnet as tn

ROLES = {"covariates": "age,smoke", "outcome": "chd"}
RISKS = norm.cdf(np.array([-1, -0.7]) / np.hypot(1, 0.6))


def after(table, node, state=None):
    rows = table[table["node"] == node]
    return (rows if state is None else rows[rows["state"] == state])["after"].to_numpy()


def directed(network):
    return {(a, b): d for a, b, d in tn.edges(network)[["from", "to", "directed"]].to_numpy()}


@pytest.fixture(scope="module")
def smokers():
    random = np.random.default_rng(1)
    age = random.normal(55, 10, 30_000)
    smoke = random.random(len(age)) < norm.cdf(-(age - 55) / 12)
    chd = -1 + 0.06 * (age - 55) + 0.3 * smoke + random.normal(size=len(age)) > 0
    words = np.array(["no", "yes"])
    return pd.DataFrame({"age": age, "smoke": words[smoke * 1], "chd": words[chd * 1]})


@pytest.fixture(scope="module")
def model(smokers):
    return tn.learn(smokers, bootstrap=20, **ROLES)


def test_every_experiment_gives_the_adjusted_risk(model, tmp_path):
    tn.save(model, tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["format"] == 2
    model = tn.load(tmp_path / "m.json")
    assert not directed(model)["smoke", "age"]
    effect = tn.perturb(model, do={"smoke": "yes"})
    table = effect.table.set_index("node")
    assert table.loc["age", "relation"] == "separated"
    assert table.loc["age", ["change_low", "change_high"]].tolist() == [0, 0]
    assert table.loc["chd", "change_low"].iloc[1] > 0.02
    assert after(effect.table, "chd", "yes") == pytest.approx(RISKS[1], abs=0.012)
    mixture = effect.mixtures("age")[1]
    assert mixture.weights @ mixture.means == pytest.approx(table.loc["age", "before"])
    swept = tn.sweep(model, "smoke", intervene=True).table
    screened = tn.screen(model, sources="smoke", intervene=True).table
    for table in (swept, screened):
        assert after(table, "chd", "yes") == pytest.approx(RISKS, abs=0.012)
    drawn = tn.sample(model, 40_000, do={"smoke": "yes"}).to_frame()
    assert (drawn["age"].mean(), drawn["age"].std()) == pytest.approx((55, 10), abs=0.25)
    assert (drawn["chd"] == "yes").mean() == pytest.approx(RISKS[1], abs=0.015)


def test_observing_still_follows_associations(model, smokers):
    young = smokers.query("smoke == 'yes'")["age"].mean()
    assert after(tn.perturb(model, {"smoke": "yes"}).table, "age") == pytest.approx(young, abs=0.01)
    risk = after(tn.perturb(model, {"age": 70}, {"smoke": "no"}).table, "chd", "yes")
    assert risk == pytest.approx(norm.cdf(-0.1), abs=0.02)


@pytest.mark.parametrize("edge", [("age", "smoke"), ("smoke", "age")])
def test_a_fitted_association_may_be_written_either_way(smokers, edge):
    network = tn.fit(smokers, [edge, ("age", "chd"), ("smoke", "chd")], **ROLES)
    table = tn.sweep(network, "smoke", intervene=True).table
    assert after(table, "chd", "yes") == pytest.approx(RISKS, abs=0.012)


@pytest.mark.parametrize("option", [{"tier": ["age", "smoke"]}, {"require": "age->smoke"}])
def test_age_before_smoking_keeps_their_association(smokers, option):
    assert not directed(tn.learn(smokers, **ROLES, **option))["smoke", "age"]


def test_a_set_marker_leaves_the_others_and_keeps_its_own_effect():
    data, truth = tn.simulate("cross", traits=3, chromosomes=1, markers=4)
    network = tn.fit(data, truth)
    marker, trait = next(e for e in network.edges if network[e[1]].role == "trait")
    table = tn.sweep(network, marker, intervene=True).table
    others = table[table["node"].str.startswith("D1M") & (table["node"] != marker)]
    assert set(others["relation"]) == {"separated"}
    assert np.diff(after(table, trait)) == pytest.approx(np.diff(network[trait].shifts[marker]))


def test_a_released_model_holds_its_background_too():
    network = tn.load(Path(__file__).parent / "released" / "0.1.0" / "outcome.json")
    names = [node.name for node in network.nodes if node.role in ("genotype", "covariate")]
    table = tn.screen(network, sources=names, intervene=True).table
    assert set(table.loc[table["node"].isin(names), "relation"]) == {"do"}


@pytest.mark.parametrize("discrete", [True, False])
def test_a_required_edge_is_a_cause_and_its_child_keeps_its_associations(discrete, tmp_path):
    random = np.random.default_rng(2)

    def people(arm):
        habit = random.normal(size=len(arm))
        dose = arm + habit > 0.5 if discrete else arm + habit
        weight = (dose if discrete else habit) + random.normal(size=len(arm))
        y = dose + weight + random.normal(size=len(arm))
        return pd.DataFrame({"arm": arm, "dose": dose, "weight": weight, "y": y})

    data = people(random.integers(2, size=20_000))
    network = tn.learn(data, covariates="arm,dose,weight", require="arm->dose")
    tn.save(network, tmp_path / "m.json")
    assert directed(network)["arm", "dose"]
    drawn = tn.sample(tmp_path / "m.json", 40_000, do={"arm": 1}).to_frame()
    table = tn.perturb(tmp_path / "m.json", do={"arm": 1}).table
    dose = data.query("arm == 1")["dose"].mean()
    assert after(table, "y") == pytest.approx(dose + data["weight"].mean(), abs=0.03)
    assert table.set_index("node").loc["weight", "relation"] == "separated"
    assert drawn["weight"].corr(drawn["y"]) > 0.6


def test_a_direction_that_only_the_form_forced_is_open():
    random = np.random.default_rng(3)
    glucose = random.normal(size=2000)
    frame = pd.DataFrame({"glucose": glucose, "ill": glucose + random.normal(size=2000) > 1})
    network = tn.learn(frame, unconstrained=True)
    assert directed(network) == {("ill", "glucose"): False}
    assert directed(tn.fit(frame, network)) == directed(network)
    assert np.isnan(after(tn.perturb(network, do={"glucose": 2}).table, "ill")).all()
    assert np.isnan(after(tn.perturb(network, do={"ill": True}).table, "glucose")).all()
    settled = tn.learn(frame, unconstrained=True, require="ill->glucose")
    assert after(tn.perturb(settled, do={"ill": True}).table, "glucose") > 0.5


def test_fit_restores_a_learned_background_with_a_collider():
    random = np.random.default_rng(4)
    a, b, noise, more = random.normal(size=(4, 2000))
    frame = pd.DataFrame({"a": a, "b": b, "c": a + b + noise, "y": a + more})
    learned = tn.learn(frame, covariates="a,b,c")
    assert directed(learned) == {("a", "c"): False, ("b", "c"): False, ("a", "y"): True}
    assert directed(tn.fit(frame, tn.edges(learned), covariates="a,b,c")) == directed(learned)


def test_quitting_smoking_has_its_adjusted_effect_on_death(reference):
    frame = pd.read_csv(reference / "data" / "nhefs" / "nhefs.csv").drop(columns=["id", "wt82_71"])
    network = tn.learn(frame, covariates=list(frame.columns[:-1]), outcome="death")
    risks = after(tn.sweep(network, "qsmk", intervene=True).table, "death", "1")
    assert risks == pytest.approx([frame["death"].mean()] * 2, abs=0.015)
    drawn = tn.sample(network, 20_000).to_frame()[frame.columns].astype(float)
    assert (drawn.corr() - frame.corr()).abs().to_numpy().max() < 0.15


@pytest.mark.parametrize(
    ("name", "options"), [("m.net", {}), ("m.net", {"log": "*"}), ("m.bif", {"discretise": 3})]
)
def test_other_formats_keep_scales_and_open_directions(name, options, tmp_path):
    x, noise = np.random.default_rng(5).normal(size=(2, 500))
    network = tn.learn(pd.DataFrame({"x": np.exp(x), "y z": np.exp(x + noise)}), **options)
    tn.save(network, tmp_path / name)
    for question in ({"given": {"x": 3}}, {"do": {"y z": 3}}):
        tables = (tn.perturb(model, **question).table for model in (network, tmp_path / name))
        pd.testing.assert_frame_equal(*tables)
