"""`perturb --versus`, against separate queries and against formulas."""

from dataclasses import replace

import numpy as np
import pytest
from ordered_studies import smokers
from scipy import stats
from twins import random_network, trait

import traitnet as tn
from traitnet.network.checks import checked
from traitnet.network.nodes import DiscreteNode, OrderedNode


@pytest.fixture(scope="module")
def smoking():
    sex = DiscreteNode("sex", ("f", "m"), (), np.array([[0.5, 0.5]]))
    smoke = DiscreteNode("smoke", ("0", "1"), ("sex",), np.array([[0.8, 0.2], [0.4, 0.6]]))
    bp = trait("bp", 120, variance=100, shifts={"smoke": (0, 5), "sex": (0, 8)})
    chd = trait("chd", -7, {"bp": 0.05, "ldl": 0.5})
    return checked([sex, smoke, trait("ldl"), bp, OrderedNode.over(chd, ("no", "yes"))])


def risk(smoke, male):
    return stats.norm.cdf((-1 + 0.25 * smoke + 0.4 * male) / 1.5**0.5)


def rows_of(effect):
    return effect.table.fillna({"state": ""}).set_index(["node", "state"])


def test_setting_gives_standardised_risks(smoking):
    effect = tn.perturb(smoking, do={"smoke": 1}, versus={"smoke": 0})
    table, (p0, p1) = rows_of(effect), ((risk(s, 0) + risk(s, 1)) / 2 for s in (0, 1))
    found = table.loc["chd", "yes"][["before", "after", "change", "ratio", "odds_ratio"]]
    assert list(found) == pytest.approx([p0, p1, p1 - p0, p1 / p0, p1 / (1 - p1) * (1 - p0) / p0])
    assert list(table.loc["bp", ""][["change", "ratio"]]) == pytest.approx([5, 129 / 124])
    assert np.isnan(table.loc["bp", ""]["odds_ratio"])
    assert list(table.loc["sex", "m"][["change", "ratio", "odds_ratio"]]) == [0, 1, 1]
    assert effect.adjusted_for == ("sex",)
    assert effect.notes[0] == "The contrast is adjusted for sex."
    means = [belief.weights @ belief.means for belief in effect.mixtures("bp")]
    assert means == pytest.approx([124, 129])


def test_observing_is_adjusted_only_for_the_other_findings(smoking):
    crude = tn.perturb(smoking, {"smoke": 1}, versus={"smoke": 0})
    assert rows_of(crude).loc["bp", ""]["change"] == pytest.approx(5 + 8 * (0.75 - 1 / 3))
    assert crude.adjusted_for == ()
    assert "association" in crude.notes[0]
    men = tn.perturb(smoking, {"smoke": 1, "sex": "m"}, versus={"smoke": 0})
    assert rows_of(men).loc["chd", "yes"]["ratio"] == pytest.approx(risk(1, 1) / risk(0, 1))
    assert men.adjusted_for == ("sex",)


def test_a_covariate_is_adjusted_for_those_that_go_with_it_however_they_are_stored():
    smoke = DiscreteNode("smoke", ("0", "1"), (), np.array([[0.6, 0.4]]), "covariate")
    age = replace(trait("age", 50, variance=100, shifts={"smoke": (0, -5)}), role="covariate")
    bp = trait("bp", 100, {"age": 0.5}, shifts={"smoke": (0, 4)})
    effect = tn.perturb(checked([smoke, age, bp]), do="smoke=1", versus="smoke=0")
    assert effect.adjusted_for == ("age",)
    assert rows_of(effect).loc["bp", ""]["change"] == pytest.approx(4)


@pytest.mark.parametrize("seed", range(3))
def test_each_side_is_its_own_query(seed):
    network = random_network(seed, 3, 4)
    given, do = {"X3": (0.3, 0.5), "Q1": "a"}, {"X1": 1.0}
    both = tn.perturb(network, given, do, versus={"X1": -1.0, "Q1": "b"}).table
    first = tn.perturb(network, given | {"Q1": "b"}, {"X1": -1.0}).table
    second = tn.perturb(network, given, do).table
    for side, alone in (("before", first), ("after", second)):
        np.testing.assert_allclose(both[side], alone["after"], atol=1e-12)
        np.testing.assert_allclose(both[f"var_{side}"], alone["var_after"], atol=1e-12)


def test_intervals_are_quantiles_of_the_members_own_contrasts(smoking):
    data = tn.sample(smoking, 1500, seed=1)
    network = tn.learn(data, require=smoking.edges, bootstrap=39)
    question = {"do": {"smoke": 1}, "versus": {"smoke": 0}}
    found = rows_of(tn.perturb(network, **question)).loc["chd", "yes"]
    members = [
        rows_of(tn.perturb(m, **question)).loc["chd", "yes"] for m in network.ensemble.members
    ]
    for name in ("change", "ratio", "odds_ratio"):
        own = [member[name] for member in members]  # of 39, the ends are the 2.5% points
        assert [found[f"{name}_low"], found[f"{name}_high"]] == pytest.approx([min(own), max(own)])


def test_an_unoriented_edge_gives_a_range_of_differences():
    network = checked([trait("x", 1), trait("y", 0, {"x": 2})])
    network = replace(network, undirected=frozenset({("x", "y")}))
    found = rows_of(tn.perturb(network, do="x=3", versus="x=2")).loc["y", ""]
    assert np.isnan(found["change"])
    assert [found["do_change_low"], found["do_change_high"]] == pytest.approx([0, 2])


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"versus": "smoke=0"}, "nothing to be compared with"),
        ({"do": "smoke=1", "versus": "smok=0"}, "Did you mean 'smoke'"),
        ({"do": "smoke=1", "versus": "smoke=2"}, "no state '2'"),
        ({"given": "bp=130+-2", "versus": "bp=120"}, "two exact values"),
    ],
)
def test_a_bad_contrast_is_refused(smoking, question, message):
    with pytest.raises(tn.InputError, match=message):
        tn.perturb(smoking, **question)


def test_an_impossible_baseline_is_refused():
    network = checked([DiscreteNode("a", ("x", "y"), (), np.array([[1.0, 0.0]])), trait("t")])
    with pytest.raises(tn.InputError, match="a=y is impossible"):
        tn.perturb(network, "a=x", versus="a=y")


def test_a_sampled_answer_that_is_only_a_range_has_no_standard_errors():
    a, b, c = (
        OrderedNode.over(trait(name, 0, {"x": 1}, shifts=above), ("no", "yes"), role="trait")
        for name, above in (("a", {}), ("b", {}), ("c", {"a": (0, 1), "b": (0, 1)}))
    )
    nodes = [trait("z"), trait("x", 0, {"z": 1}), a, b, c]
    network = replace(checked(nodes), undirected=frozenset({("z", "x")}))
    found = rows_of(tn.perturb(network, do="z=2")).loc["c", "yes"]
    assert found["do_low"] == found["before"] < found["do_high"] - 0.1
    assert found[["after", "se_after", "se_jsi", "se_fold_change"]].isna().all()


def test_members_of_a_contrast_need_no_prior_of_their_own():
    frame = smokers(600).assign(bmi=lambda x: np.exp(x["bmi"] / 4))
    roles = {"covariates": "age", "ordered": "smoke,diabetes", "outcome": "chd"}
    network = tn.learn(frame, tier=["smoke", "bmi", "diabetes"], bootstrap=3, threads=1, **roles)
    assert network["bmi"].transform
    question = {"do": "diabetes=1", "versus": "diabetes=0"}
    table = rows_of(tn.perturb(network, **question))
    own = [rows_of(tn.perturb(m, **question)) for m in network.ensemble.members]
    for name, slack in (("change", 0.01), ("ratio", 0.1)):
        for end, pick in (("low", np.min), ("high", np.max)):
            expected = pick([member[name] for member in own], axis=0)
            np.testing.assert_allclose(table[f"{name}_{end}"], expected, atol=slack)
    assert list(table.loc["bmi", ""][["change_low", "change_high", "ratio_low"]]) == [0, 0, 1]
