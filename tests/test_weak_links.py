"""What the penalty drops must not bias a contrast or weaken a prediction."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from ordered_studies import area_under_curve, weakly_confounded

import traitnet as tn
from traitnet.stats.glm import fit_binary, logit

ROLES = {"covariates": "c*", "ordered": "exposed", "outcome": "ill", "tier": ["exposed", "level"]}
BASELINE = "sex,age,race,education,smoke*,exercise,active,wt71"
NHEFS = {"covariates": BASELINE, "ordered": "qsmk", "outcome": "death", "tier": ["qsmk", "wt82_71"]}


def contrast(network, exposure, node):
    table = tn.perturb(network, do={exposure: 1}, versus={exposure: 0}).table
    return table[table["node"] == node].iloc[-1]


def least_squares(frame):
    design = frame.drop(columns=["level", "ill"]).assign(one=1.0)
    return np.linalg.lstsq(design, frame["level"])[0][design.columns.get_loc("exposed")]


@pytest.mark.parametrize("roles", [ROLES, {"covariates": "c*,exposed", "drop": "ill"}])
def test_a_contrast_is_that_of_the_full_regression(roles):
    frame = weakly_confounded(1000, 0)
    network = tn.learn(frame, **roles)
    assert len(network["level"].parents) < 8
    found = contrast(network, "exposed", "level")["change"]
    assert found == pytest.approx(least_squares(frame), abs=1e-6)


def test_each_member_is_adjusted_and_saved(tmp_path):
    frame = weakly_confounded(1000, 1)
    tn.save(tn.learn(frame, bootstrap=100, threads=1, **ROLES), tmp_path / "m.json")
    network = tn.load(tmp_path / "m.json")
    found, members = contrast(network, "exposed", "level"), network.adjusted.ensemble.members
    assert found["change"] == pytest.approx(least_squares(frame), abs=1e-6)
    effects = [np.diff(member["level"].shifts["exposed"]) for member in members]
    assert np.mean(effects) == pytest.approx(found["change"], abs=3 * np.std(effects) / 100**0.5)
    assert found["change_high"] == pytest.approx(np.quantile(effects, 0.975), abs=0.02)


def test_an_open_edge_can_still_be_turned():
    frame = weakly_confounded(3000, 2, confounders=3, size=0.01)
    network = tn.learn(
        frame.assign(other=frame["level"] + frame["c0"].to_numpy()[::-1]), **ROLES | {"tier": []}
    )
    assert len(network.undirected) == 2
    found = contrast(network, "exposed", "level")
    assert found["do_change_low"] == pytest.approx(0, abs=1e-9)
    assert found["do_change_high"] == pytest.approx(least_squares(frame), abs=0.02)


def test_a_direction_that_rests_on_dropped_links_gives_a_range(tmp_path):
    """Each covariate acts on both, so whichever links are dropped decide the sparse arrow."""
    backwards = 0
    for seed in range(8):
        frame = weakly_confounded(1500, seed, confounders=8)
        network = tn.learn(frame, covariates="c*", ordered="exposed", drop="ill")
        backwards += ("level", "exposed") in set(network.edges) - network.undirected
        tn.save(network, tmp_path / "m.json")
        found = contrast(tn.load(tmp_path / "m.json"), "exposed", "level")
        assert found["do_change_high"] == pytest.approx(least_squares(frame), abs=0.02)
    assert backwards


def test_a_direction_that_a_covariate_shows_gives_one_value():
    random = np.random.default_rng(0)
    ages, noise = random.normal(size=(2, 2, 4000))
    exposed = ages[0] + noise[0] > 0
    frame = pd.DataFrame({"c0": ages[0], "c1": ages[1], "exposed": exposed * 1})
    frame = frame.assign(level=exposed + ages[1] + noise[1], ill=0)
    network = tn.learn(frame, covariates="c*", ordered="exposed", drop="ill", bootstrap=10)
    found = contrast(network, "exposed", "level")
    assert found["change"] == pytest.approx(least_squares(frame), abs=1e-6)
    assert found["change_low"] > 0.8


def logistic_scores(train, cases, test, ridge):
    centre, spread = train.mean(axis=0), train.std(axis=0) + 1e-9
    old, new = (np.c_[np.ones(len(x)), (x - centre) / spread].T for x in (train, test))
    ridges = np.r_[1e-6, np.full(len(centre), ridge)]
    return fit_binary(logit, old, cases, np.ones((1, len(cases))), ridges).coefficients[0] @ new


def test_weak_predictors_predict_as_well_as_in_logistic_regression(tmp_path):
    areas, new = [], weakly_confounded(4000, 99).drop(columns=["exposed", "level"])
    for seed in range(5):
        frame = weakly_confounded(500, seed)[new.columns]
        tn.save(tn.learn(frame, covariates="c*", outcome="ill"), tmp_path / "m.json")
        network = tn.load(tmp_path / "m.json")
        risks = [
            tn.predict(x, new, target="ill")["p_1"] for x in (network, replace(network, weak={}))
        ]
        columns = (x.drop(columns="ill").to_numpy() for x in (frame, new))
        risks.append(logistic_scores(next(columns), frame["ill"].to_numpy(), next(columns), 30))
        areas.append([area_under_curve(x, new["ill"]) for x in risks])
    ours, sparse, logistic = np.mean(areas, axis=0)
    assert sparse + 0.03 < ours > logistic - 0.01


def test_a_gap_in_a_weak_predictor_counts_as_its_mean():
    frame = weakly_confounded(800, 0).drop(columns=["exposed", "level"])
    network = tn.learn(frame, covariates="c*", outcome="ill")
    name = min(network.weak["ill"].slopes.keys() - {*network["ill"].parents})
    blank, mean = (frame.assign(**{name: x}) for x in (np.nan, frame[name].mean()))
    risks = [tn.predict(network, x, target="ill")["p_1"] for x in (blank, mean)]
    np.testing.assert_allclose(*risks, atol=1e-9)
    assert risks[0].mean() == pytest.approx(frame["ill"].mean(), abs=0.01)


def test_quitting_adds_the_published_weight_and_no_clear_risk(reference):
    network = tn.learn(reference / "data" / "nhefs" / "nhefs.csv", bootstrap=40, threads=1, **NHEFS)
    assert contrast(network, "qsmk", "wt82_71")["change"] == pytest.approx(3.38, abs=0.4)
    death = contrast(network, "qsmk", "death")
    assert death["change_low"] < 0 < death["change_high"]


@pytest.mark.parametrize(
    ("path", "target", "roles"),
    [
        ("nhefs/nhefs.csv", "death", NHEFS),
        (
            "snpassoc-asthma/asthma.csv",
            "casecontrol",
            {"covariates": "country,gender,age,bmi,smoke", "outcome": "casecontrol"},
        ),
    ],
)
def test_real_studies_are_predicted_as_well_as_by_the_best_ridge(reference, path, target, roles):
    frame = pd.read_csv(reference / "data" / path).drop(columns="id", errors="ignore").dropna()
    columns = pd.get_dummies(frame.drop(columns=target)).astype(float)
    columns, cases = columns.fillna(columns.mean()).to_numpy(), frame[target].to_numpy()
    areas = []
    for held in np.random.default_rng(0).permutation(len(frame)) % 3 == np.arange(3)[:, None]:
        network = tn.learn(frame[~held], threads=1, **roles)
        data = columns[~held], cases[~held], columns[held]
        risks = [tn.predict(network, frame[held], target=target)["p_1"]]
        risks += [logistic_scores(*data, ridge) for ridge in (1, 10, 100, 1000)]
        areas.append([area_under_curve(x, cases[held]) for x in risks])
    ours, *ridges = np.mean(areas, axis=0)
    assert ours > max(ridges) - 0.01
