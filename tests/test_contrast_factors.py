"""A hidden factor must not take away an effect that it may only carry."""

import numpy as np
import pandas as pd
import pytest
from test_weak_effects import contrast, slope

import traitnet as tn

ROLES = {"ordered": "exposed", "threads": 1}
AFTER, BEFORE = ["exposed", "t*,level"], ["t*", "exposed", "level"]


def revealing(factor, random, count):
    traits = 0.7 * (factor[:, None] + random.normal(size=(len(factor), count)))
    return pd.DataFrame(traits).add_prefix("t")


def mediated(traits=12, count=1200, effect=1, dose=False):
    """The exposure acts on all the traits through one that was not measured."""
    random = np.random.default_rng(0)
    exposed = random.normal(size=count) / 2 if dose else random.integers(2, size=count)
    factor = effect * exposed + random.normal(size=count)
    level = factor + random.normal(size=count)
    return revealing(factor, random, traits).assign(exposed=exposed, level=level)


def confounded(measured, count=1500):
    """The effect is 1. Either the traits themselves confound it, or the factor behind them."""
    random = np.random.default_rng(0)
    factor = random.normal(size=count)
    frame = revealing(factor, random, 12)
    cause = frame.sum(axis=1) / 8 if measured else factor
    exposed = (cause + random.logistic(size=count) > 0.5) * 1
    return frame.assign(exposed=exposed, level=exposed + cause + random.normal(size=count))


def baseline(frame):
    return [name for name in frame if name.startswith("t")]


@pytest.mark.parametrize(("traits", "dose"), [(12, False), (40, False), (12, True), (40, True)])
def test_what_later_traits_share_gives_a_range_up_to_the_regression(traits, dose, tmp_path):
    frame, roles = mediated(traits, dose=dose), {} if dose else ROLES
    tn.save(tn.learn(frame, tier=AFTER, **roles), tmp_path / "m.json")
    found, notes = contrast(tn.load(tmp_path / "m.json"))
    assert np.isnan(found["change"])
    assert found["do_change_low"] == pytest.approx(0, abs=0.15)
    assert found["do_change_high"] == pytest.approx(slope(frame, "level", "exposed"), abs=0.1)
    assert "(factor1) may be a hidden cause of exposed or its effect" in notes
    assert "adjusted for factor1" not in notes
    assert "No path" not in notes


def test_one_trait_in_no_tier_does_not_make_the_factor_a_cause():
    random = np.random.default_rng(0)
    exposed, noise = random.integers(2, size=1200), random.normal(size=(3, 1200))
    factor = exposed + noise[0]
    frame = revealing(factor / 2, random, 7)
    frame = frame.assign(exposed=exposed, level=factor + noise[1], sign=factor + 0.7 * noise[2])
    found, notes = contrast(tn.learn(frame, tier=["exposed", "t0,t1,t2,t3,level"], **ROLES))
    assert "(factor1) may be a hidden cause of exposed or its effect" in notes
    assert found["do_change_high"] == pytest.approx(slope(frame, "level", "exposed"), abs=0.1)


def test_the_number_of_factors_settles_the_range():
    frame = mediated()
    ends, _ = contrast(tn.learn(frame, tier=AFTER, **ROLES))
    for hidden, end in ((1, "low"), (0, "high")):
        found, notes = contrast(tn.learn(frame, tier=AFTER, hidden=hidden, **ROLES))
        assert found["change"] == pytest.approx(ends[f"do_change_{end}"], abs=0.01)
        assert ("(factor1) counts as a hidden confounder" in notes) == bool(hidden)


def test_the_interval_spans_both_readings():
    frame = mediated(count=600)
    found, _ = contrast(tn.learn(frame, tier=AFTER, bootstrap=100, **ROLES))
    error = 2 * frame["level"].std() / len(frame) ** 0.5
    assert found["change_low"] < found["do_change_low"]
    assert found["change_high"] - found["do_change_high"] == pytest.approx(2 * error, rel=0.35)


def test_a_factor_that_does_not_go_with_the_exposure_leaves_one_value():
    found, _ = contrast(tn.learn(mediated(effect=0), tier=AFTER, **ROLES))
    assert found["change"] == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize("effect", [0, 0.1])
def test_a_small_effect_is_kept_where_earlier_traits_tell_most_of_the_factor(effect):
    random = np.random.default_rng(2)
    start, exposed, *noise = random.normal(size=(4, 500))
    factor = start + effect * exposed + 0.2 * noise[0]
    early = revealing(2 * start, random, 6).add_prefix("e")
    frame = early.join(revealing(2 * factor, random, 10))
    frame = frame.assign(exposed=exposed, level=factor + 0.2 * noise[1])
    found, notes = contrast(tn.learn(frame, tier=["et*", *AFTER]))
    assert ("may be a hidden cause of exposed or its effect" in notes) == bool(effect)
    regression = slope(frame, "level", "exposed", *early)
    assert found["do_change_high"] == pytest.approx(regression, abs=0.02)


def test_without_tiers_a_factor_is_a_cause():
    _, notes = contrast(tn.learn(mediated(), **ROLES))
    assert "(factor1) counts as a hidden confounder" in notes


@pytest.mark.parametrize("measured", [True, False])
def test_earlier_traits_are_adjusted_for_in_place_of_their_factor(measured):
    frame = confounded(measured)
    network = tn.learn(frame, tier=BEFORE, **ROLES)
    found, notes = contrast(network)
    assert [cause.kind for cause in network.hidden] == ["factor"]
    regression = slope(frame, "level", "exposed", *baseline(frame))
    assert found["change"] == pytest.approx(regression, abs=0.005)
    assert "factor1" not in notes


def test_the_traits_that_reveal_a_factor_are_still_adjusted_for_it():
    frame = confounded(measured=False, count=4000)
    network, names = tn.learn(frame, tier=BEFORE, **ROLES), baseline(frame)
    effects = [contrast(network, source=name)[0]["change"] for name in names]
    assert np.mean([slope(frame, "level", x, *{*names} - {x}) for x in names]) > 0.1
    assert np.mean(effects) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_many_weak_causes_of_two_traits_are_no_factor(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(1500, 40))).add_prefix("t")
    total = frame.sum(axis=1)
    frame["exposed"] = (0.1 * total + random.logistic(size=1500) > 0) * 1
    frame["level"] = 0.5 * frame["exposed"] + 0.06 * total + random.normal(size=1500)
    network = tn.learn(frame, tier=BEFORE, **ROLES)
    assert not network.hidden
    regression = slope(frame, "level", "exposed", *baseline(frame))
    assert contrast(network)[0]["change"] == pytest.approx(regression, abs=0.005)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_weak_predictors_do_not_depend_on_the_unit(unit):
    frame = confounded(measured=True, count=400)
    answers = []
    for scale in (1, unit):
        data = frame.assign(level=frame["level"] * scale)
        network = tn.learn(data, tier=BEFORE, hidden=0, **ROLES)
        assert "level" in network.weak
        answers.append(tn.predict(network, data, target="level")["mean"] / scale)
    np.testing.assert_allclose(*answers, atol=1e-4)


def test_a_factor_carries_no_effect_back_through_a_trait_in_no_tier():
    frame = mediated()
    frame["early"] = frame["t0"] + np.random.default_rng(1).normal(size=len(frame))
    tiers = ["early", "exposed", "t1,t2,t3,t4,t5,t6,t7,t8,t9,t10,t11,level"]
    network = tn.learn(frame, tier=tiers, require="t0->early", forbid="*->exposed", **ROLES)
    assert contrast(network)[0]["do_change_high"] > 0.3
    for name in ("t0", "early"):
        assert contrast(network, name)[0]["change"] == 0
