"""--ordered: which columns it names, and the order of their states."""

import numpy as np
import pandas as pd
import pytest
from ordered_studies import smokers

import traitnet as tn
from traitnet.cli import main


def table(values):
    cells = np.resize(np.array(sorted(values, key=str), dtype=object), 60)
    return pd.DataFrame({"x": cells, "weight": np.linspace(50.5, 90.5, 60)})


def variable(frame, **options):
    data = tn.read(frame, **options)
    assert data.to_frame()["x"].astype(str).tolist() == frame["x"].astype(str).tolist()
    return data.variables[data.index("x")]


@pytest.mark.parametrize(
    "order",
    [
        "never|former|current",
        "Never smoked|Ex-smoker|Current smoker",
        "nonsmoker|smoker",
        "Poor|Fair|Good|Very good|Excellent",
        "no|yes",
        "control|case",
        "untreated|treated",
        "low|medium|high",
        "Low risk|Intermediate risk|High risk",
        "none|mild|moderate|severe",
        "None|Mild|Severe",
        "underweight|normal|overweight|obese",
        "I|II|III|IV",
        "Stage 0|Stage IA|Stage IB|Stage II|Stage IIIC|Stage IV",
        "T1|T2|T10",
        "<18|18-25|26-40|>40",
        "under 5 years|5 to 9 years|10+ years",
        "0|1|2|3+",
        "1 - often|2 - rarely|3 - never",
        "-1|0|1|2|3|4|10",
        "0.5|1|2",
        "6|7|8|9",
        "0|1|2|3|4|5|6|7|8|9",
        "Placebo|Treated",
        "None|Some|Marked",
        "Under 2,600|2,600 to 10,400|10,400 to 15,600|Above 15,600",
        "<$9,999|$10,000-$24,999|$25,000+",
    ],
)
def test_numbers_and_the_usual_words_give_their_own_order(tmp_path, order):
    frame = table(order.split("|"))
    frame.to_csv(tmp_path / "t.csv", index=False)
    found = tn.read(tmp_path / "t.csv", ordered="x").variables[0]
    assert found.states == variable(frame, ordered="x").states == tuple(order.split("|"))
    assert found.has_liability
    assert found.role == "trait"


@pytest.mark.parametrize(
    "values",
    [
        "red|green|blue",
        "male|female",
        "low|high|refused",
        "2 days|1 week|3 months",
        "low|mild|good",
        "1|2|7|9",
        "1 - poor|2 - fair|9 - Don't know",
        "up to 1,250|2 to 5|over 5",
    ],
)
def test_any_other_order_is_asked_for(values):
    frame, states = table(values.split("|")), values.split("|")
    with pytest.raises(tn.InputError, match="from low to high"):
        tn.read(frame, ordered="x")
    for given in (f"x={','.join(states)}", {"x": states}, ["x", f"x*={', '.join(states)}"]):
        assert variable(frame, ordered=given).states == tuple(states)


def test_an_ordered_categorical_keeps_its_order_unless_another_is_given():
    frame = table(["low", "high", "z"])
    frame["x"] = pd.Categorical(frame["x"], ["z", "high", "low"], ordered=True)
    assert variable(frame, ordered="x").states == ("z", "high", "low")
    assert variable(frame, ordered="x=low,z,high").states == ("low", "z", "high")


def test_several_missing_values_may_be_listed_with_commas():
    frame = table(["low", "high", "Refused", "no, never"])
    for missing in ("x=Refused,Unsure", "Unsure, Refused"):
        found = tn.read(frame, ordered="x", missing=[missing, "no, never"]).variables[0]
        assert found.states == ("low", "high")
    with pytest.raises(tn.InputError, match="one number or two"):
        tn.read(table([1, 2, 7, 9]), ordered="x", missing="x=7,9")


@pytest.mark.parametrize("states", [("2 = No", "1 = Yes"), ("1_alive", "0_dead")])
def test_a_numbered_outcome_has_the_case_that_its_words_give(states):
    assert variable(table(states), outcome="x").states == states


def test_given_states_may_be_absent_or_hold_commas():
    assert variable(table([1, 3]), ordered="x=3,2,1.0").states == ("3", "2", "1")
    found = variable(
        table(["no", "yes, a bit", "yes, a lot"]), ordered="x=no,yes, a bit,yes, a lot"
    )
    assert found.states == ("no", "yes, a bit", "yes, a lot")


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ("abc", {"ordered": "x=a,b"}, "holds 'c'"),
        ("ab", {"ordered": "x=a,b,a"}, "different values"),
        ("ab", {"ordered": ["x=a,b", "x=b,a"]}, "two orders"),
        ("ab", {"ordered": "y"}, "no column 'y'"),
        ([1, 2], {"ordered": "x", "continuous": "x"}, "both"),
        ([1, 2], {"ordered": "x", "genotypes": "x"}, "both"),
        (range(30), {"ordered": "x"}, "can have 20"),
        ([1, 2, 3, -9], {"ordered": "x"}, "-9"),
        ([0, 1, 2], {"outcome": "x"}, "ordered="),
        ([0, 1, 7], {"outcome": "x"}, "ordered="),
    ],
)
def test_what_cannot_be_meant_is_refused(values, options, message):
    with pytest.raises(tn.InputError, match=message):
        tn.read(table(values), **options)


@pytest.mark.parametrize(
    ("states", "ordered"),
    [
        ("none mild severe", None),
        ("1 2 3 4", None),
        ("0 1 2", "x"),
        ("b a c", "x=b,a,c"),
        ("yes no", "x=yes,no"),
    ],
)
def test_an_outcome_may_be_graded(states, ordered):
    found = variable(table(states.split()), outcome="x", ordered=ordered)
    assert (found.role, found.states) == ("outcome", tuple(states.split()))


def test_a_covariate_only_gets_its_order_unless_it_is_named_less_precisely():
    frame = table(["low", "high"])
    assert not variable(frame, covariates="x", ordered="x").has_liability
    assert variable(frame, covariates="*", ordered="x").has_liability


def test_the_roles_file_keeps_the_order(tmp_path):
    tn.save(tn.read(table("abc"), ordered="x=c,a,b"), tmp_path / "t.csv")
    for options in ({}, {"ordered": "x"}):
        found = tn.read(tmp_path / "t.csv", **options).variables[0]
        assert (found.states, found.has_liability) == (("c", "a", "b"), True)
    assert not tn.read(tmp_path / "t.csv", covariates="x").variables[0].has_liability


def test_the_command_offers_it_and_takes_it(tmp_path):
    frame = smokers(500)[["age", "smoke"]]
    with pytest.raises(tn.InputError, match="ordered="):
        tn.learn(frame)
    frame.to_csv(tmp_path / "t.csv", index=False)
    order = "smoke=current,former,never"
    main(["learn", str(tmp_path / "t.csv"), "--ordered", order, "-o", str(tmp_path / "m.json")])
    network = tn.load(tmp_path / "m.json")
    assert network["smoke"].states == ("current", "former", "never")
    assert len(tn.predict(network, frame, target="age", ordered=order)) == 500
    with pytest.raises(tn.InputError, match="current < former < never"):
        tn.predict(network, frame, target="age", ordered="smoke=never,former,current")


def test_a_scan_takes_the_grades_as_numbers():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.binomial(2, 0.4, (300, 3)), columns=["m1", "m2", "m3"])
    grades = np.searchsorted([0.3, 1.3], frame["m2"] + random.normal(size=300))
    words = np.array(["never", "former", "current"])[grades]
    ours, plain = (
        tn.scan(frame.assign(x=x), genotypes="m*", permutations=0, **{kind: "x"}).table["lod"]
        for x, kind in ((words, "ordered"), (grades, "continuous"))
    )
    assert ours.tolist() == pytest.approx(plain.tolist())
