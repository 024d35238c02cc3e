"""Beliefs in networks with ordered nodes, against plain simulation and quadrature."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from ordered_models import ordered, random_findings, random_ordered, simulated
from scipy import integrate, stats
from twins import trait

import traitnet as tn
from traitnet.inference.ordered.sampler import Sampler
from traitnet.network.checks import checked


def rows_of(effect):
    return effect.table.fillna({"state": ""}).set_index(["node", "state"])


def scaled_errors(table):
    """Standard errors of probabilities, and of means in SDs."""
    return table.get("se_after", 0) / np.sqrt(table["var_after"].fillna(1).replace(0, 1))


def assert_as_simulated(effect, people=200_000):
    means, errors, log_evidence, log_error = simulated(
        effect.network, effect.given, effect.do, people
    )
    table = effect.table
    free = table["relation"].isin(["connected", "separated"])
    for moment, found, expected, error in zip(
        ("", "var_"), (table["after"], table["var_after"]), means, errors, strict=True
    ):
        gap = np.abs(found - expected) / np.hypot(error, table.get(f"se_{moment}after", 0))
        assert gap[free].max() < 5 or (moment and gap[free].isna().all()), table[free & (gap >= 5)]
    assert table["after"].notna().all()
    slack = 5 * np.hypot(log_error, effect.log_evidence_se) + 1e-9
    assert effect.log_evidence == pytest.approx(log_evidence, abs=slack)


@pytest.mark.parametrize("seed", range(24))
def test_beliefs_match_a_plain_simulation(seed):
    network, random = random_ordered(seed, 1 + seed % 6), np.random.default_rng(seed)
    prior = tn.perturb(network).table
    for observed, cut in ((0, 1), (1, 0), (2, 1), (3, 2)):
        effect = tn.perturb(network, *random_findings(network, random, observed, cut))
        assert_as_simulated(effect, 100_000)
        table = effect.table
        assert scaled_errors(table).max() < 0.002
        still = table["relation"] == "separated"
        for moment in ("", "var_"):
            np.testing.assert_array_equal(
                table[f"{moment}after"][still], prior[f"{moment}before"][still]
            )


@pytest.mark.parametrize("seed", range(3))
def test_the_general_sampler_takes_over_where_sequential_draws_fail(seed, monkeypatch):
    def failing(sampler, draws, beliefs=Sampler.beliefs):
        return beliefs(sampler, 64)[0], np.arange(len(sampler.plan.values))

    monkeypatch.setattr(Sampler, "beliefs", failing)
    network, random = random_ordered(seed, 4), np.random.default_rng(seed)
    effect = tn.perturb(network, *random_findings(network, random, 3, 1), draws=8192)
    assert effect.response.after.draws == 8192
    assert_as_simulated(effect)


def one_cause(intercepts, shifts):
    """x is behind several yes/no traits, which shift y. One integral over x gives any belief."""
    names = [f"d{i}" for i in range(len(intercepts))]
    nodes = [ordered(trait(n, a, {"x": 0.9})) for n, a in zip(names, intercepts, strict=True)]
    y = trait("y", 0, {"x": 0.5}, shifts={n: (0, s) for n, s in zip(names, shifts, strict=True)})
    x = np.linspace(-30, 30, 6001)

    def exact(given):
        """The mean of x, the risk of the first trait, and the log evidence."""
        sums = np.zeros(3)
        for states in product((0, 1), repeat=len(names)):
            if all(
                given.get(n, ("no", "yes")[s]) == ("no", "yes")[s]
                for n, s in zip(names, states, strict=True)
            ):
                sides = 2 * np.array(states)[:, None] - 1
                density = stats.norm.cdf(sides * np.add.outer(intercepts, 0.9 * x)).prod(axis=0)
                density *= stats.norm.pdf(x) * (x[1] - x[0])
                if "y" in given:
                    density *= stats.norm.pdf(given["y"], 0.5 * x + np.dot(states, shifts))
                sums += density @ x, density.sum() * states[0], density.sum()
        return *sums[:2] / sums[2], np.log(sums[2])

    return checked([trait("x"), *nodes, y]), exact


@pytest.mark.parametrize(
    ("intercepts", "shifts", "given"),
    [
        ((0, -0.5, 0.5), (1, 1, -1), {"d1": "yes", "y": 1.0}),
        ((-4, -5, -5, -6), (1, 1, 1, 1), {"d1": "yes", "d2": "yes", "d3": "yes"}),  # 1 in 10^7
        ((-5.5, -5.5, 0), (6, 6, 1), {"y": 8.0}),  # only a rare state explains it
        ((-6, 0, 0), (1, 1, 1), {"y": 16.0}),  # 8 SDs out
    ],
)
def test_standard_errors_are_honest(intercepts, shifts, given):
    network, exact = one_cause(intercepts, shifts)
    found, errors = [], []
    for seed in range(30):
        effect = tn.perturb(network, given, seed=seed)
        rows = rows_of(effect).loc[[("x", ""), ("d0", "yes")]]
        found.append([*rows["after"], effect.log_evidence])
        errors.append([*rows["se_after"], effect.log_evidence_se])
        assert scaled_errors(effect.table).max() < 0.002
    scores = (np.array(found) - exact(given)) / errors
    assert np.sqrt((scores**2).mean(axis=0)).max() < 1.5
    assert np.sqrt((scores**2).mean()) > 0.4


@pytest.mark.parametrize(("intercept", "last"), [(-4, "no"), (-7, "no"), (-9, "yes")])
def test_a_rare_risk_allows_for_the_draws_that_were_missed(intercept, last):
    network, exact = one_cause((intercept, -1, 0), (1, 1, 1))
    given = {"d1": "yes", "d2": last}
    risk = exact(given)[1]
    for seed in range(60):
        row = rows_of(tn.perturb(network, given, seed=seed)).loc["d0", "yes"]
        assert abs(row["after"] - risk) < 4 * row["se_after"] < 1e-5


def test_one_liability_is_exact_even_with_children():
    grade = ordered(trait("grade", 0.2, {"x": 0.9}), (0, 0.8))
    y = trait("y", 0, {"x": 0.5}, shifts={"grade": (0, 1, 3)})
    risk = ordered(trait("risk", -1, {"x": 0.7}, shifts={"grade": (0, 0.5, 0.6)}), (0, 1))
    effect = tn.perturb(checked([trait("x"), grade, y, risk]), {"y": 2.0})

    def mean(function):
        def terms(x):
            chances = np.diff(stats.norm.cdf(grade.bounds - 0.2 - 0.9 * x))
            likelihoods = stats.norm.pdf(2, 0.5 * x + y.shifts["grade"])
            return stats.norm.pdf(x) * (chances * likelihoods * function(x)).sum()

        return integrate.quad(terms, -12, 12, epsabs=1e-13)[0]

    total, rows = mean(lambda x: 1), rows_of(effect)["after"]
    assert effect.exact
    assert effect.log_evidence == pytest.approx(np.log(total), abs=1e-9)
    assert rows["x", ""] == pytest.approx(mean(lambda x: x) / total, abs=1e-9)
    assert rows["grade", "b"] == pytest.approx(mean(lambda x: np.eye(3)[1]) / total, abs=1e-9)
    worst = mean(lambda x: stats.norm.cdf(-2 + 0.7 * x + risk.shifts["grade"]))
    assert rows["risk", "c"] == pytest.approx(worst / total, abs=1e-8)


def test_a_state_far_beyond_any_draw_is_still_answered():
    network, _ = one_cause((0, 0, 0), (1, 1, 1))
    effect = tn.perturb(network, {"x": (60.0, 0.01), "d1": "no", "d2": "no"}, draws=4096)
    assert effect.log_evidence < -4000
    assert rows_of(effect)["after"]["y", ""] == pytest.approx(31, abs=0.05)


def test_a_finding_without_noise_names_its_states_or_is_impossible():
    a, b = (ordered(trait(name, 0, {"x": 1})) for name in "ab")
    network = checked([trait("x"), a, b, trait("y", variance=0, shifts={"a": (0, 1), "b": (0, 2)})])
    effect = tn.perturb(network, "y=1")
    assert list(rows_of(effect)["after"][[("a", "yes"), ("b", "no")]]) == pytest.approx([1, 1])
    assert effect.log_evidence == pytest.approx(np.log(1 / 6), abs=0.01)
    with pytest.raises(tn.InputError, match="impossible"):
        tn.perturb(network, "y=1.5", draws=1024)


def test_the_two_sides_of_a_contrast_share_their_draws():
    network, _ = one_cause((0, -0.5, 0.5), (1, 1, -1))
    weak = ordered(trait("risk", -1, {"y": 0.5, "dose": 1e-4}))
    network = checked([*network.nodes, trait("dose"), weak])
    row = rows_of(tn.perturb(network, do="dose=1", versus="dose=0")).loc["risk", "yes"]
    large = rows_of(tn.perturb(network, do="dose=500", versus="dose=-500")).loc["risk", "yes"]
    assert row["change"] < 10 * row["se_after"]
    assert row["change"] == pytest.approx(large["change"] / 1000, rel=0.01)
    plain = rows_of(tn.perturb(network, do="dose=1")).loc["risk", "yes"]  # as do before and after
    assert plain["after"] - plain["before"] == pytest.approx(row["change"], rel=0.01)


@pytest.mark.parametrize("seed", [2, 4, 5])
def test_rows_with_gaps_are_answered_as_each_would_be_alone(seed):
    network = random_ordered(seed, 4)
    people = tn.sample(network, 30, seed=seed).to_frame()
    people = people.mask(np.random.default_rng(seed).random(people.shape) < 0.3)
    targets = [next(name for name in network.names if name[0] == kind) for kind in "OX"]
    heldout, alone = tn.heldout(network, people), [row.dropna() for _, row in people.iterrows()]
    logs = [tn.perturb(network, row).log_evidence for row in alone[:12]]
    np.testing.assert_allclose(heldout["log_likelihood"][:12], logs, atol=0.02)
    for target in targets:
        found = tn.predict(network, people, target=target).filter(regex="^(p_|mean)").to_numpy()
        for own, row in zip(found, alone[:12], strict=False):
            table = tn.perturb(network, row.drop(target, errors="ignore")).table
            assert own == pytest.approx(table.query("node == @target")["after"], abs=0.01)


def test_sweeps_and_screens_agree_with_single_findings():
    network = random_ordered(3, 4)
    name = next(name for name in network.names if name[0] == "O")
    for intervene in (False, True):
        swept = tn.sweep(network, name, intervene=intervene).table.query(
            "value == 'a' or value == 'no'"
        )
        finding = {name: network[name].states[0]}
        alone = tn.perturb(network, **{"do" if intervene else "given": finding}).table
        np.testing.assert_allclose(swept["after"], alone["after"], atol=0.01)
        screened = tn.screen(network, sources=name, intervene=intervene, threads=1).table
        moved = alone.query("relation != 'separated'")["after"]
        np.testing.assert_allclose(screened["after"][: len(moved)], moved, atol=0.01)


def test_a_skewed_trait_is_answered_in_its_own_units():
    random = np.random.default_rng(0)
    x, first, second, own = random.normal(size=(4, 3000))
    frame = pd.DataFrame({"x": np.exp(0.6 * x), "a": x + first > 0.5, "b": x + second > 0})
    frame["y"] = np.exp(0.4 * x + 0.5 * frame["a"] + 0.4 * own)
    network = tn.fit(frame, map(tuple, ["xa", "xb", "xy", "ay"]), ordered="a,b")
    assert network["x"].transform.automatic
    people, yes = tn.sample(network, 400_000).to_frame(), network["a"].states[1]
    for given in ({}, {"a": yes}, {"a": yes, "b": yes}):
        some = people[(people[list(given)] == yes).all(axis=1)][["x", "y"]]
        effect = tn.perturb(network, given)
        found = effect.table.set_index("node").loc[["x", "y"]]
        assert list(found["after"]) == pytest.approx(list(some.mean()), rel=0.008)
        assert list(found["var_after"]) == pytest.approx(list(some.var()), rel=0.05)
        whole = effect.mixtures("x")[1]
        assert whole.weights @ whole.means == pytest.approx(some["x"].mean(), rel=0.01)


def test_blood_pressure_treatment_and_later_pressure():
    noise = np.random.default_rng(1).normal(size=(3, 5000))
    bp = 140 + 18 * noise[0]
    treated = bp + 10 * noise[1] > 150
    later = bp - 10 * treated + 5 * noise[2]
    frame = pd.DataFrame({"bp": bp, "treated": treated.astype(int), "later": later})
    network = tn.learn(frame, ordered="treated", tier=["bp", "treated", "later"])
    set_, seen = (
        rows_of(tn.perturb(network, **{kind: "treated=1"}, versus="treated=0"))["change"]
        for kind in ("do", "given")
    )
    assert set_["later", ""] == pytest.approx(-10, abs=0.6)
    assert seen["later", ""] == pytest.approx(
        later[treated].mean() - later[~treated].mean(), abs=0.6
    )
    assert rows_of(tn.perturb(network, "bp=190"))["after"]["treated", "1"] > 0.999
    assert rows_of(tn.perturb(network, do="treated=1"))["relation"]["bp", ""] == "separated"


def diseases(count, smoke=None, diabetes=None):
    """Age -> smoking -> diabetes -> heart disease, with bmi behind diabetes too."""
    age, bmi, *noise = np.random.default_rng(2).normal(size=(5, count))
    smoke = np.digitize(-0.5 * age + noise[0], [0, 0.8]) if smoke is None else smoke
    if diabetes is None:
        diabetes = -1.3 + 0.7 * bmi + 0.4 * age + 0.3 * smoke + noise[1] > 0
    chd = -1.4 + 0.5 * age + 0.3 * bmi + 0.3 * smoke + 0.7 * diabetes + noise[2] > 0
    columns = {"smoke": smoke + 0 * chd, "diabetes": 1 * diabetes + 0 * chd, "chd": 1 * chd}
    return pd.DataFrame({"age": age, "bmi": bmi, **columns})


@pytest.mark.parametrize(
    ("exposure", "high", "roles"),
    [
        (
            "smoke",
            2,
            {"ordered": "smoke,diabetes", "outcome": "chd", "tier": ["smoke", "diabetes"]},
        ),
        (
            "diabetes",
            1,
            {"ordered": "smoke", "outcome": "diabetes,chd", "tier": ["diabetes", "chd"]},
        ),
    ],
)
def test_one_model_gives_both_the_association_and_the_effect(exposure, high, roles):
    network = tn.learn(diseases(20_000), covariates="age,bmi", **roles)
    population = diseases(500_000)
    expected = {
        "given": population.groupby(exposure)["chd"].mean()[[0, high]].tolist(),
        "do": [diseases(500_000, **{exposure: value})["chd"].mean() for value in (0, high)],
    }
    assert abs(np.diff(expected["given"]) - np.diff(expected["do"])) > 0.08
    for kind, risks in expected.items():
        effect = tn.perturb(network, **{kind: {exposure: high}}, versus={exposure: 0})
        found = rows_of(effect).loc["chd", "1"][["before", "after"]]
        assert list(found) == pytest.approx(risks, abs=0.02)
