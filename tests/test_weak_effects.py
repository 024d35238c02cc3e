"""A contrast must not be 0, or biased, because the penalty dropped a link between two traits."""

import json

import numpy as np
import pandas as pd
import pytest
from ordered_studies import weakly_confounded
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr

import traitnet as tn

ROLES = {"covariates": "age", "ordered": "exposed", "threads": 1}


def weakly_exposed(seed=0, count=400, effect=0.2):
    random = np.random.default_rng(seed)
    age, *noise = random.normal(size=(3, count))
    exposed = (age + noise[0] > 0) * 1
    return pd.DataFrame({"age": age, "exposed": exposed, "level": effect * exposed + noise[1]})


def contrast(network, node="level", source="exposed", **findings):
    effect = tn.perturb(network, do={source: 1}, versus={source: 0}, **findings)
    return effect.table[effect.table["node"] == node].iloc[-1], " ".join(effect.notes)


def slope(frame, target, source, *others):
    design = frame[[source, *others]].assign(one=1.0)
    return np.linalg.lstsq(design, frame[target])[0][0]


def linked(network, *names):
    return set(names) in map(set, network.edges)


def test_without_an_edge_or_a_tier_the_difference_is_a_range(tmp_path):
    frame = weakly_exposed()
    tn.save(tn.learn(frame, **ROLES), tmp_path / "m.json")
    network = tn.load(tmp_path / "m.json")
    found, notes = contrast(network)
    assert not linked(network, "exposed", "level")
    assert np.isnan(found["change"])
    assert found["do_change_low"] == 0
    assert found["do_change_high"] == pytest.approx(slope(frame, "level", "exposed", "age"), 1e-5)
    assert "No path leads from exposed to level, and nothing says which came first" in notes
    assert "adjusted for age" in notes
    assert "cannot orient" not in notes
    plain = tn.perturb(network, do="exposed=1").table.set_index("node")
    assert plain.loc["level", "relation"] == "separated"


def test_a_range_has_the_ratios_of_both_orders():
    frame = weakly_exposed(2, 600, 0.25)
    frame["level"] = (frame["level"] > 0.5) * 1
    roles = ROLES | {"ordered": "exposed,level"}
    found, _ = contrast(tn.learn(frame, **roles))
    first, _ = contrast(tn.learn(frame, tier=["exposed", "level"], **roles))
    assert found["do_before_low"] == pytest.approx(first["before"], abs=0.005)
    assert found["do_before_high"] == pytest.approx(frame["level"].mean(), abs=0.005)
    for name in ("ratio", "odds_ratio"):
        assert found[f"do_{name}_low"] == pytest.approx(1)
        assert found[f"do_{name}_high"] == pytest.approx(first[name], rel=0.02)
        assert first[name] > 1.1


def test_a_zero_says_so_if_only_the_search_gave_the_order():
    random = np.random.default_rng(0)
    age, level, noise = random.normal(size=(3, 800))
    frame = pd.DataFrame({"age": age, "level": level, "exposed": (age + level + noise > 0) * 1})
    network = tn.learn(frame, **ROLES | {"covariates": None})
    found, notes = contrast(network)
    assert found["change"] == 0
    assert "The search put age, level before exposed" in notes
    for known in ({"tier": ["l*", "exposed"]}, {"require": "level->exposed"}):
        assert "The search" not in contrast(tn.learn(frame, **ROLES, **known))[1]
    assert "The search" not in contrast(tn.fit(frame, network))[1]


def test_so_does_a_zero_among_continuous_traits():
    age, level, noise = np.random.default_rng(0).normal(size=(3, 800))
    frame = pd.DataFrame({"age": age, "level": level, "exposed": age + level + noise})
    found, notes = contrast(tn.learn(frame, tier=["age", "exposed"]))
    assert found["change"] == 0
    assert "The search put level before exposed" in notes


@pytest.mark.parametrize("limit", [{}, {"max_parents": 3}])
def test_a_covariate_s_contrast_names_the_others_though_no_edge_joins_them(limit):
    frame = weakly_exposed().assign(arm=np.arange(400) % 2).drop(columns="exposed")
    frame["level"] += frame["age"] + frame["arm"]
    network = tn.learn(frame, covariates="age,arm", **limit)
    assert not linked(network, "age", "arm")
    found, notes = contrast(network, source="arm")
    assert found["change"] == pytest.approx(slope(frame, "level", "arm", "age"), 1e-5)
    assert "adjusted for age" in notes


def test_no_edge_is_advised_against_a_tier():
    network = tn.learn(weakly_exposed(), max_parents=2, tier=["level", "exposed"], **ROLES)
    assert "No path" not in contrast(network)[1]


def test_a_tier_gives_either_end_of_the_range():
    frame = weakly_exposed()
    ends, _ = contrast(tn.learn(frame, **ROLES))
    for tier, end in ((["exposed", "level"], "high"), (["level", "exposed"], "low")):
        found, notes = contrast(tn.learn(frame, tier=tier, **ROLES))
        assert found["change"] == pytest.approx(ends[f"do_change_{end}"], abs=1e-5)
        assert "No path" not in notes


def test_a_forbidden_edge_has_no_weak_effect():
    found, _ = contrast(tn.learn(weakly_exposed(), forbid=[("exposed", "level")], **ROLES))
    assert found["change"] == 0


def test_a_model_without_weak_effects_says_that_its_zero_shows_little():
    found, notes = contrast(tn.learn(weakly_exposed(), max_parents=2, **ROLES))
    assert found["change"] == 0
    assert "which does not show that there is no effect" in notes


@pytest.mark.parametrize("source", ["exposed", "dose"])
def test_the_interval_reaches_as_far_as_that_of_the_regression(source):
    """Also where the members have only an outcome, and would answer as a stack."""
    frame, roles = weakly_exposed(effect=0.1), ROLES
    if source == "dose":
        frame = frame.assign(dose=np.random.default_rng(1).normal(size=len(frame)))
        roles = {"covariates": "age", "outcome": "exposed", "threads": 1}
    found, _ = contrast(tn.learn(frame, bootstrap=200, **roles), source=source)
    assert found["share_moved"] > 0.4  # half of the vote of each member without an edge
    others = ["age"] * (source == "exposed")
    resamples = (frame.sample(frac=1, replace=True, random_state=i) for i in range(400))
    slopes = [slope(rows, "level", source, *others) for rows in resamples]
    low, high = np.quantile(slopes, [0.025, 0.975])
    assert found["change_low"] == pytest.approx(min(low, 0), abs=0.2 * (high - low))
    assert found["change_high"] == pytest.approx(max(high, 0), abs=0.2 * (high - low))


def test_members_that_have_the_edge_do_not_lose_the_effect_to_a_chance_arrow():
    frame = weakly_confounded(600, 3, confounders=8).drop(columns="ill")
    frame["level"] -= 0.1 * frame["exposed"]
    network = tn.learn(frame, covariates="c*", ordered="exposed", bootstrap=40, threads=1)
    members = network.ensemble.members
    assert any(("level", "exposed") in set(x.edges) - x.undirected for x in members)
    assert all(contrast(member)[0]["relation"] == "connected" for member in members)


def test_a_weak_effect_on_a_risk_is_that_of_a_full_probit():
    frame = weakly_exposed(2, 600, 0.25)
    frame["level"] = (frame["level"] > 0.5) * 1
    network = tn.learn(frame, **ROLES | {"ordered": "exposed,level"})
    design, signs = frame[["exposed", "age"]].assign(one=1.0).to_numpy(), 2 * frame["level"] - 1
    fit = minimize(lambda x: -log_ndtr(signs * (design @ x)).sum(), np.zeros(3)).x
    rest = design[:, 1:] @ fit[1:]
    assert not linked(network, "exposed", "level")
    expected = np.mean(ndtr(rest + fit[0]) - ndtr(rest))
    assert contrast(network)[0]["do_change_high"] == pytest.approx(expected, rel=0.03)


def test_a_trait_that_acts_strongly_on_the_exposure_is_adjusted_for():
    random = np.random.default_rng(3)
    age, habit, *noise = random.normal(size=(4, 1500))
    exposed = (age + habit + noise[0] > 0) * 1
    level = exposed + 0.07 * habit + noise[1]
    frame = pd.DataFrame({"age": age, "habit": habit, "exposed": exposed, "level": level})
    network = tn.learn(frame, **ROLES)
    expected = slope(frame, "level", "exposed", "age", "habit")
    assert network["level"].parents == ("exposed",)
    assert abs(slope(frame, "level", "exposed", "age") - expected) > 0.03
    found, notes = contrast(network)
    assert found["change"] == pytest.approx(expected, abs=1e-5)
    assert "habit" in notes


def test_a_mediator_does_not_count_part_of_a_weak_effect_twice():
    age, *noise = np.random.default_rng(0).normal(size=(4, 800))
    exposed = (age + noise[0] > 0) * 1
    between = 2 * exposed + noise[1]
    level = 0.5 * between + 0.2 * exposed + noise[2]
    frame = pd.DataFrame({"age": age, "exposed": exposed, "between": between, "level": level})
    network = tn.learn(frame, require="exposed->between", **ROLES)
    assert network["level"].parents == ("between",)
    expected = slope(frame, "level", "exposed", "age")
    assert contrast(network)[0]["change"] == pytest.approx(expected, abs=1e-5)


def test_among_many_traits_a_tier_still_gives_the_weak_effect():
    frame = weakly_exposed()
    frame = frame.join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(400, 30))).add_prefix("t")
    )
    found, _ = contrast(tn.learn(frame, tier=["exposed", "level"], **ROLES))
    assert found["change"] == pytest.approx(slope(frame, "level", "exposed", "age"), 1e-5)


def test_only_those_who_have_the_target_count():
    frame = weakly_exposed()
    frame.loc[::5, "level"] = np.nan
    found, _ = contrast(tn.learn(frame, **ROLES))
    expected = slope(frame.dropna(), "level", "exposed", "age")
    assert found["do_change_high"] == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(
    "damage", [{"sizes": [[1.0]]}, {"sizes": [[1.0], []]}, {"targets": ["none", "level"]}]
)
def test_damaged_effects_are_refused(tmp_path, damage):
    tn.save(tn.learn(weakly_exposed(), **ROLES), path := tmp_path / "m.json")
    model = json.loads(path.read_text())
    model["adjustment"]["effects"] |= damage
    path.write_text(json.dumps(model))
    with pytest.raises(tn.InputError, match="`effects` of its `adjustment`"):
        tn.load(path)
