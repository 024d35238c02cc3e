"""Learning and fitting with ordered traits, against R, plain simulation and the truth."""

import json

import numpy as np
import pandas as pd
import pytest
from ordered_studies import SEVERITY, smokers, treatment
from scipy.optimize import minimize
from scipy.special import ndtr

import traitnet as tn
from traitnet.stats.ordinal import fit_ordinal

ROLES = {"covariates": "age", "ordered": "smoke,diabetes", "outcome": "chd"}
TRUTH = [("age", "smoke"), ("smoke", "bmi"), ("smoke", "diabetes"), ("bmi", "diabetes")]
TRUTH += [("age", "chd"), ("diabetes", "chd")]


def links(edges):
    return set(map(frozenset, edges))


def belief(effect, node, state=None, column="after"):
    rows = effect.table[effect.table["node"] == node]
    return (rows if state is None else rows[rows["state"] == state])[column].item()


def with_gaps(frame, share=0.15):
    return frame.mask(np.random.default_rng(1).random(frame.shape) < share)


def test_coefficients_and_cut_points_are_those_of_polr():
    """MASS 7.3-66: polr(chd ~ age + bmi + smoke + diabetes, method = "probit"), and smoke ~ age."""
    edges = [("age", "smoke"), *((x, "chd") for x in ("age", "bmi", "smoke", "diabetes"))]
    network = tn.fit(smokers(800, seed=1), edges, prior=0, **ROLES)
    chd, smoke = network["chd"], network["smoke"]
    slopes = dict(zip(chd.continuous_parents, chd.coefficients[0], strict=True))
    shifts = [
        x for name in ("smoke", "diabetes") for x in chd.shifts[name][1:] - chd.shifts[name][0]
    ]
    baseline = chd.intercepts[0] + sum(shift[0] for shift in chd.shifts.values())
    found = [slopes["age"], slopes["bmi"], *shifts, *chd.cuts - baseline]
    polr = [0.0432194, -0.0023006, 0.1150387, 0.0961720, 0.8690752, 2.6249722, 3.0875365, 3.9067524]
    assert found == pytest.approx(polr, abs=1e-5)
    found = [*smoke.coefficients[0], *smoke.cuts - smoke.intercepts]
    assert found == pytest.approx([0.0613052, 2.8840202, 3.6272278], abs=1e-5)
    errors = [network.effects[parent, "chd"].error for parent in ("age", "bmi", "diabetes")]
    assert errors == pytest.approx([0.0051798, 0.0159024, 0.0982609], rel=1e-3)


@pytest.mark.parametrize("size", [2, 3, 6])
def test_the_weighted_fit_is_the_maximum_of_the_plain_likelihood(size):
    random = np.random.default_rng(size)
    design = np.vstack([np.ones(300), random.normal(size=(2, 300))])
    states = np.searchsorted(np.linspace(-1, 2, size - 1), design[1] + random.logistic(size=300))
    weights = random.exponential(size=(2, 300))
    fit = fit_ordinal(design, states, size, weights, 0.0)

    def loss(x):
        bounds, means = np.r_[-np.inf, 0, np.exp(x[3:]).cumsum(), np.inf], x[:3] @ design
        chances = ndtr(bounds[states + 1] - means) - ndtr(bounds[states] - means)
        return -weights[1] @ np.log(chances + 1e-300)

    best = minimize(loss, np.r_[0, 0, 0, np.full(size - 2, -1.0)], method="SLSQP", tol=1e-12)
    assert fit.log_likelihood[1] == pytest.approx(-best.fun, abs=1e-6)
    assert fit.coefficients[1] == pytest.approx(best.x[:3], abs=1e-4)


def test_one_model_knows_what_treatment_does_and_who_gets_it():
    frame = treatment(20_000)
    network = tn.learn(frame, ordered="treated", tier=["bp", "treated", "later"])
    on, off = (belief(tn.perturb(network, do={"treated": x}), "later") for x in ("yes", "no"))
    assert on - off == pytest.approx(-10, abs=0.5)
    assert belief(tn.perturb(network, given={"bp": 190}), "treated", "yes") > 0.999


def test_without_tiers_the_direction_is_open_and_the_range_holds_each_answer():
    frame = treatment(20_000)
    network = tn.learn(frame, ordered="treated")
    assert len(network.undirected) == 3
    assert belief(tn.perturb(network, given={"bp": 190}), "treated", "yes") > 0.999
    effect = tn.perturb(network, do={"treated": "yes"})
    # If pressure comes first, everyone's falls by 10. If treatment does, doing is seeing.
    ends = 30 + 0.8 * 150 - 10, frame["later"][frame["treated"] == "yes"].mean()
    found = [belief(effect, "later", column=end) for end in ("do_low", "do_high")]
    assert found == pytest.approx(ends, abs=0.5)


def test_an_outcome_follows_another():
    random = np.random.default_rng(0)
    bmi = random.normal(27, 4, 10_000)
    diabetes = (bmi - 32) / 5 + random.normal(size=len(bmi)) > 0
    chd = diabetes - 1.25 + random.normal(size=len(bmi)) > 0
    frame = pd.DataFrame({"bmi": bmi, "diabetes": diabetes * 1, "chd": chd * 1})
    network = tn.learn(frame, outcome="diabetes,chd")
    assert network.edges == (("bmi", "diabetes"), ("diabetes", "chd"))
    for kind in ("given", "do"):
        effect = tn.perturb(network, **{kind: {"diabetes": 1}})
        assert belief(effect, "chd", "1") == pytest.approx(ndtr(-0.25), abs=0.025)


def test_a_chain_of_graded_traits_answers_as_the_truth_does():
    network, people = tn.learn(smokers(20_000), **ROLES), smokers(400_000, 1)
    assert set(network.edges) == set(TRUTH)
    seen = people[people["smoke"] == "current"]
    for kind, rows in (("given", seen), ("do", smokers(400_000, 2, smoke=2))):
        effect = tn.perturb(network, **{kind: {"smoke": "current"}})
        found = [belief(effect, "chd", state) for state in SEVERITY]
        assert found == pytest.approx([(rows["chd"] == x).mean() for x in SEVERITY], abs=0.015)


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in ("hc", "tabu", "anneal", "beam", "exact", "pc")),
        {"method": "mcmc", "steps": 20_000, "members": 20},
        {"bootstrap": 20, "cutoff": 0.5},
        {"local": "full"},
        {"score": "bge"},
    ],
)
def test_every_search_finds_the_chain(options):
    assert links(tn.learn(smokers(), threads=1, **ROLES, **options).edges) == links(TRUTH)


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "pc"}, {"method": "mcmc", "steps": 9000, "members": 9}, {"bootstrap": 9}],
)
def test_the_curve_that_a_linear_search_leaves_is_no_edge(options):
    glucose, *noise = np.random.default_rng(0).normal(size=(4, 5000))
    columns = [np.searchsorted([1, 2], 2 * glucose + x) for x in noise]
    frame = pd.DataFrame(dict(zip("abc", columns, strict=True))).assign(glucose=glucose)
    network = tn.learn(frame, ordered="a,b,c", threads=1, **options)
    for each in (network, *(network.ensemble.members if network.ensemble else ())):
        assert links(each.edges) == links(("glucose", name) for name in "abc")


def test_skewed_causes_of_a_grade_are_not_taken_for_its_effects():
    random = np.random.default_rng(0)
    first, second = random.gamma(2, size=(2, 20_000))
    grade = np.searchsorted([1.2, 2, 2.8], (first + second) / 2 + random.normal(size=20_000))
    frame = pd.DataFrame({"a": first, "b": second, "grade": grade})
    for count in (0, 5):
        network = tn.learn(frame, ordered="grade", as_is="*", bootstrap=count, threads=1)
        for each in (network, *(network.ensemble.members if count else ())):
            assert (set(each.edges), each.undirected) == ({("a", "grade"), ("b", "grade")}, set())


def test_gaps_that_depend_on_other_columns_leave_the_fit_unbiased():
    frame, random = smokers(6000), np.random.default_rng(2)
    whole, gappy = tn.fit(frame, TRUTH, **ROLES), frame.copy()
    gappy.loc[(frame["diabetes"] == 1) & (random.random(6000) < 0.5), "bmi"] = np.nan
    gappy.loc[(frame["chd"] != "none") & (random.random(6000) < 0.4), "smoke"] = np.nan
    found = tn.fit(gappy, TRUTH, **ROLES)
    assert found["smoke"].cuts == pytest.approx(whole["smoke"].cuts, abs=0.04)
    for given in ({"bmi": 32}, {"smoke": "current"}, {"age": 65}):
        ours, theirs = (belief(tn.perturb(x, given=given), "diabetes", "1") for x in (found, whole))
        assert ours == pytest.approx(theirs, abs=0.015)


def test_an_ensemble_from_data_with_gaps_is_saved_whole(tmp_path):
    network = tn.learn(with_gaps(smokers(1500)), bootstrap=6, threads=1, **ROLES)
    assert links(network.edges) == links(TRUTH)
    tn.save(network, tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["format"] == 3
    tn.save(tn.load(tmp_path / "m.json"), tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "m.json").read_text()
    for ending in ("bif", "net"):
        with pytest.raises(tn.InputError, match="ordered traits, such as smoke"):
            tn.save(network, tmp_path / f"m.{ending}")


@pytest.mark.parametrize("prior", [0, 1])
def test_a_state_that_a_resample_lacks_stays_possible_and_narrow(prior):
    frame = smokers(300)[["age", "chd"]]
    frame = frame.drop(frame.index[frame["chd"] == "mild"][1:])
    network = tn.learn(frame, ordered="chd", bootstrap=20, prior=prior, threads=1)
    widths = [member["chd"].cuts[1] for member in network.ensemble.members]
    assert 0 < min(widths) < 0.004 < max(widths) < 0.1


def test_states_that_a_parent_separates_perfectly(caplog):
    dose = np.random.default_rng(0).normal(size=400)
    frame = pd.DataFrame({"dose": dose, "grade": np.searchsorted([-0.5, 0.5], dose)})
    network = tn.learn(frame, ordered="grade", tier=["dose", "grade"])
    assert "separate" in caplog.text
    for value, state in ((-1, "0"), (0, "1"), (1, "2")):
        assert belief(tn.perturb(network, given={"dose": value}), "grade", state) > 0.99


def test_a_hidden_factor_does_not_link_ordered_traits():
    random = np.random.default_rng(0)
    values = random.normal(size=(14, 1500)) + 0.8 * random.normal(size=1500)
    frame = pd.DataFrame({f"t{i}": column for i, column in enumerate(values)})
    for name in ("t0", "t1", "t2"):
        frame[name] = np.searchsorted([0, 1], frame[name])
    frame["t3"] += 0.6 * frame["t0"]
    network = tn.learn(frame, ordered="t0,t1,t2", bootstrap=3, threads=1)
    assert links(network.edges) == links([("t0", "t3")])
    assert abs(network.hidden[0].loadings["t1"]) == pytest.approx(0.8, abs=0.15)
    effect = tn.perturb(network, do={"t0": 2})
    assert belief(effect, "t3", column="do_high") == pytest.approx(1.2, abs=0.2)


def test_an_unordered_trait_can_follow_an_ordered_one():
    frame = smokers(4000)[["age", "smoke"]]
    likes = np.random.default_rng(3).random(4000) < np.where(frame["smoke"] == "former", 0.7, 0.1)
    frame["snack"] = np.where(likes, "gum", np.resize(["nuts", "fruit"], 4000))
    options = {"covariates": "age", "ordered": "smoke", "traits": "snack"}
    network = tn.learn(with_gaps(frame, 0.05), **options)
    assert set(network.edges) == {("age", "smoke"), ("smoke", "snack")}
    effect = tn.perturb(network, do={"smoke": "former"})
    assert belief(effect, "snack", "gum") == pytest.approx(0.7, abs=0.04)


def test_samples_keep_their_roles_and_give_the_network_back(tmp_path):
    network = tn.fit(smokers(), TRUTH, **ROLES)
    tn.save(tn.sample(network, 4000), tmp_path / "people.csv")
    again = tn.learn(tmp_path / "people.csv")
    assert again["smoke"].has_liability
    assert again["chd"].states == tuple(SEVERITY)
    assert tn.compare(again, network)["shd"].item() == 0
    assert tn.recovery(network, 4000, replicates=3, threads=1).table["recall"].item() == 1
    new, empty = smokers(500, seed=5), tn.fit(smokers(), TRUTH[:1], **ROLES)
    ours, theirs = (tn.heldout(x, new, **ROLES)["log_likelihood"].mean() for x in (network, empty))
    assert ours > theirs + 0.2


def test_among_relatives_an_ordered_trait_keeps_its_states_and_its_effect():
    random = np.random.default_rng(0)
    families = np.repeat(random.uniform(0.1, 0.9, (100, 300)), 8, axis=0)
    markers = pd.DataFrame(random.binomial(2, families)).add_prefix("m")
    polygenic = markers.to_numpy() @ random.normal(0, 0.04, (300, 2))
    polygenic -= polygenic.mean(axis=0)
    age, noise = random.normal(size=800), random.normal(size=(2, 800))
    grade = np.searchsorted([-0.3, 0.8], 0.7 * age + polygenic[:, 0] + noise[0])
    frame = markers.assign(age=age, grade=grade, level=grade + polygenic[:, 1] + noise[1])
    network = tn.learn(frame, genotypes="m*", covariates="age", ordered="grade", kinship=True)
    assert {("age", "grade"), ("grade", "level")} <= set(network.edges)
    assert np.diff(network["level"].shifts["grade"]) == pytest.approx([1, 1], abs=0.15)
    effect = tn.perturb(network, given={"age": 1})
    shares = [belief(effect, "grade", state, "before") for state in "012"]
    assert shares == pytest.approx(np.bincount(grade) / 800, abs=0.02)
    spread = (1 + polygenic[:, 0].var()) ** 0.5
    assert belief(effect, "grade", "2") == pytest.approx(ndtr(-0.1 / spread), abs=0.06)


def test_among_relatives_a_common_cause_does_not_link_two_outcomes():
    random = np.random.default_rng(1)
    families = np.repeat(random.uniform(0.1, 0.9, (100, 200)), 10, axis=0)
    glucose, *noise = random.normal(size=(3, 1000))
    first, second = ((3 * glucose + x > 2) * 1 for x in noise)
    frame = pd.DataFrame(random.binomial(2, families)).add_prefix("m")
    frame = frame.assign(glucose=glucose, a=first, b=second)
    network = tn.learn(frame, genotypes="m*", outcome="a,b", kinship=True)
    assert set(network.edges) == {("glucose", "a"), ("glucose", "b")}
