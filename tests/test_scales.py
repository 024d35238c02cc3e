"""Skewed traits, wild values and limits: the right network, and answers in the traits' units."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import traitnet as tn
from traitnet.inference.engine import Budget
from traitnet.reports.sliders import Choices, stops


def links(edges):
    return {frozenset(edge) for edge in edges}


def scaled(network):
    return [node.name for node in network.nodes if node.transform]


def cross(seed, samples=300):
    data, truth = tn.simulate("cross", samples=samples, traits=12, seed=seed)
    frame = data.to_frame()
    genes = frame.filter(like="Gene")
    return frame, (genes - genes.mean()) / genes.std(), truth


def times_ten(z):
    return z.mul(np.where(np.arange(len(z)) == 7, 10, 1), axis=0)


def wild_cell(z):
    z = z.copy()
    z.iloc[3, 2] = 5000
    return z


SHAPES = {
    "log-normal": lambda z: np.exp(1.5 * z),
    "shifted": lambda z: np.exp(z) - 2,
    "left-skewed": lambda z: 50 - np.exp(-z),
    "heavy tails": lambda z: np.sinh(1.5 * z),
    "ceiling": lambda z: np.minimum(z, 0.5),
    "wrong unit": lambda z: times_ten(z + 8),
    "wrong unit, centred": lambda z: times_ten(z + 0.1),
    "wrong unit, log-normal": lambda z: times_ten(np.exp(z)),
    "wild cell": wild_cell,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_network_survives_the_shape_of_its_traits(shape):
    errors = 0
    for seed in range(3):
        frame, z, truth = cross(seed)
        errors += len(links(tn.learn(frame.assign(**SHAPES[shape](z))).edges) ^ links(truth.edges))
    assert errors <= 3


def test_the_skewed_case_is_as_good_as_ranks(reference):
    folder = reference / "cases/skewed-traits"
    found, truth = tn.learn(folder / "lognormal.csv"), tn.load(folder / "truth.json")
    assert len(links(found.edges) ^ links(truth.edges)) <= 1


def test_gaussian_traits_and_mixtures_stay_as_they_are():
    random = np.random.default_rng(0)
    sex, rare = random.random(600) < 0.2, np.arange(600) < 4
    a = 8 * sex + random.normal(size=600)
    frame = pd.DataFrame(
        {
            "sex": np.where(sex, "F", "M"),
            "q": np.where(rare, "AG", "AA"),
            "a": a,
            "b": a + random.normal(size=600),
            "c": 20 * rare + random.normal(size=600),
        }
    )
    options = {"covariates": "sex", "genotypes": "q"}
    found, plain = tn.learn(frame, **options), tn.learn(frame, as_is="*", **options)
    assert not scaled(found)
    assert found.effects == plain.effects
    assert not scaled(tn.learn(cross(0)[0]))


def test_linear_traits_with_skewed_noise_stay_as_they_are():
    values = np.random.default_rng(0).exponential(size=(3000, 8))
    for i in range(1, 8):
        values[:, i] += 0.7 * values[:, i - 1]
    network = tn.learn(pd.DataFrame(values).add_prefix("x"))
    assert not scaled(network)
    assert links(network.edges) == links((f"x{i}", f"x{i + 1}") for i in range(7))


@pytest.mark.parametrize("noise", ["skewed", "unequal"])
def test_an_additive_treatment_keeps_its_size(noise):
    random = np.random.default_rng(0)
    treated = random.random(4000) < 0.4
    y = random.lognormal(size=4000) if noise == "skewed" else random.normal(0, 1 + 3 * treated)
    y += 0.5 * treated
    frame = pd.DataFrame({"t": np.where(treated, "yes", "no"), "y": y})
    table = tn.sweep(tn.fit(frame, [("t", "y")], covariates="t"), "t").table.query("node == 'y'")
    means = frame.groupby("t")["y"].mean()[table["value"]]
    assert table["after"].tolist() == pytest.approx(means.tolist(), abs=0.02)


def test_fit_repeats_learn_unless_it_is_plain_least_squares():
    frame, z, _ = cross(0)
    frame = frame.assign(**np.exp(z))
    learned = tn.learn(frame)
    pd.testing.assert_frame_equal(
        *(tn.perturb(n, {"Gene1": 2}).table for n in (learned, tn.fit(frame, learned)))
    )
    pair = wild_cell(np.exp(z))[["Gene1", "Gene3"]]
    slope = np.polyfit(pair["Gene1"], pair["Gene3"], 1)[0]
    for options in ({"prior": 0}, {"as_is": "Gene*", "prior": 1e-9}):
        plain = tn.fit(pair, [("Gene1", "Gene3")], **options)
        assert plain["Gene3"].coefficients[0, 0] == pytest.approx(slope)


@pytest.fixture(scope="module")
def study():
    """A strong QTL acts on a log-normal trait, and that on a count, a capped score and a tail."""
    random, n = np.random.default_rng(1), 3000
    q, r = random.binomial(2, 0.3, (2, n))
    z = 0.9 * q + 0.3 * r + 0.4 * random.normal(size=n)
    states = np.array(["AA", "AB", "BB"])
    frame = pd.DataFrame(
        {
            "q": states[q],
            "r": states[r],
            "conc": np.exp(z),
            "count": np.floor(np.exp(z + random.normal(size=n) - 1.2)),
            "score": np.minimum(80 + 10 * (z + random.normal(size=n)), 90),
            "tail": np.sinh(z + random.normal(size=n)),
        }
    )
    edges = [("q", "conc"), ("r", "conc"), *(("conc", name) for name in TRAITS[1:])]
    return frame, tn.fit(frame, edges, genotypes="q,r", continuous="count")


TRAITS = ["conc", "count", "score", "tail"]


def rows(effect):
    return effect.table.set_index("node").loc[TRAITS]


def test_beliefs_are_those_of_a_plain_simulation(study):
    frame, network = study
    assert sorted(scaled(network)) == TRAITS
    drawn = tn.sample(network, 400_000, seed=1).to_frame()
    for given, do, chosen in (
        ({"r": "BB"}, {}, drawn[drawn["r"] == "BB"]),
        ({"tail": 3}, {}, drawn[(drawn["tail"] - 3).abs() < 0.25]),
        ({}, {"q": "BB"}, tn.sample(network, 200_000, do={"q": "BB"}).to_frame()),
    ):
        table = rows(tn.perturb(network, given, do=do)).drop(list(given), errors="ignore")
        for side, values in (("before", drawn[table.index]), ("after", chosen[table.index])):
            for column, terms in ((side, values), (f"var_{side}", (values - values.mean()) ** 2)):
                assert ((table[column] - terms.mean()).abs() < 5 * terms.sem()).all(), column
    before = rows(tn.perturb(network))["before"]
    assert ((before - frame[TRAITS].mean()).abs() < 0.05 * frame[TRAITS].std()).all()
    assert (drawn["count"].min(), drawn["score"].max()) == (0, 90)
    assert (drawn["score"] == 90).mean() == pytest.approx((frame["score"] == 90).mean(), abs=0.03)


def test_a_mean_is_the_mean_of_the_true_model(study):
    table = rows(tn.perturb(study[1], do={"q": "BB"}))
    truth = np.exp(1.8 + 0.4**2 / 2) * (0.7 + 0.3 * np.exp(0.3)) ** 2
    assert table["after"]["conc"] == pytest.approx(truth, rel=0.04)


def test_sampled_answers_and_mixtures_agree_with_exact_ones(study):
    exact = tn.perturb(study[1], {"tail": 3})
    rough = tn.perturb(study[1], {"tail": 3}, memory=1e-9)
    assert rows(rough)["after"].tolist() == pytest.approx(rows(exact)["after"].tolist(), rel=0.03)
    assert rows(exact)["after"]["tail"] == 3
    for name in TRAITS:
        for side, (weights, means, _) in zip(
            ("before", "after"), exact.mixtures(name), strict=True
        ):
            assert weights @ means == pytest.approx(rows(exact)[side][name], rel=0.01)


def test_predictions_are_beliefs_whatever_is_missing(study, tmp_path):
    frame, network = study
    tn.save(network, tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["format"] == 2
    some = frame.head(12).mask(np.random.default_rng(0).random((12, 6)) < 0.4)
    found = tn.predict(tmp_path / "m.json", some, target="conc")
    for i, person in some.drop(columns="conc").iterrows():
        belief = rows(tn.perturb(network, person.dropna().to_dict())).loc["conc"]
        assert found.loc[i, ["mean", "variance"]].tolist() == pytest.approx(
            belief[["after", "var_after"]].tolist(), rel=1e-3
        )


def test_a_likelihood_is_a_density_in_the_traits_units(study):
    frame, network = study
    grid = pd.DataFrame({"tail": np.linspace(-150, 400, 55_001)})
    assert np.exp(tn.heldout(network, grid)["log_likelihood"]).sum() / 100 == pytest.approx(1, 0.01)
    one = frame[["conc"]][frame["q"] == "AA"]
    automatic, named = (tn.heldout(tn.fit(one, [], **o), one) for o in ({}, {"log": "conc"}))
    assert automatic["log_likelihood"].mean() == pytest.approx(
        named["in_own_units"].mean(), abs=0.01
    )


def test_an_edges_effect_is_the_plain_slope(study):
    frame, network = study
    effect = network.effects["conc", "score"]
    assert (effect.size, effect.per) == (
        pytest.approx(np.polyfit(frame["conc"], frame["score"], 1)[0]),
        "unit",
    )


def test_intervals_and_ranges_are_in_the_traits_units(study):
    network = tn.learn(study[0], genotypes="q,r", continuous="count", bootstrap=40)
    row = rows(tn.perturb(network, do={"q": "BB"})).loc["conc"]
    assert 4 < row["change_low"] < row["after"] - row["before"] < row["change_high"] < 6.5
    pair = tn.learn(study[0][["conc", "tail"]])
    row = tn.perturb(pair, do={"conc": 8}).table.set_index("node").loc["tail"]
    seen = tn.perturb(pair, {"conc": 8}).table.set_index("node").loc["tail"]
    assert (row["do_low"], row["do_high"]) == pytest.approx((seen["before"], seen["after"]))


def test_quitting_adds_the_weight_that_a_regression_finds(reference):
    frame = pd.read_csv(reference / "data/nhefs/nhefs.csv")
    frame = frame.drop(columns=["death", "id"])
    network = tn.learn(frame, covariates=list(frame.columns.drop("wt82_71")), adjust=True)
    table = tn.sweep(network, "qsmk", intervene=True).table.query("node == 'wt82_71'")
    assert table["after"].diff().iloc[-1] == pytest.approx(3.38, abs=0.25)
    assert network.effects["qsmk", "wt82_71"].size == pytest.approx(3.38, abs=0.1)
    assert tn.sweep(network, "smokeintensity").table["value"].min() >= 0


def test_experiments_stay_inside_what_a_column_can_be(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "cigarettes": random.exponential(10, 400),
            "dosage": random.beta(0.3, 0.6, 400) * 2,
            "share": random.random(400),
            "visits": random.poisson(np.exp(random.normal(size=400) - 1)) * 1.5,
        }
    )
    tn.save(tn.learn(frame, covariates="cigarettes", genotypes="dosage"), tmp_path / "m.json")
    network, text = tn.load(tmp_path / "m.json"), (tmp_path / "m.json").read_text()
    screen, drawn = tn.screen(network, sd=4).table, tn.sample(network, 2000).to_frame()
    for name, most in {"cigarettes": np.inf, "dosage": 2, "share": 1, "visits": np.inf}.items():
        slid = stops(network, network.index(name), Choices(None, None, 4, Budget()), 10)[0]
        swept, screened = tn.sweep(network, name, sd=4).table, screen[screen["source"] == name]
        for values in (swept["value"], screened["value"], drawn[name], np.array(slid)):
            assert 0 == values.min() < values.max() <= most, name
        assert f"{frame[name].max():.4f}"[:-1] not in text


@pytest.mark.parametrize("options", [{}, {"rank_normal": "viral"}, {"discretise": 3}])
@pytest.mark.parametrize("others", [0, 4, 60])
def test_no_number_in_a_model_follows_from_one_persons_value(options, others, tmp_path):
    random, texts = np.random.default_rng(0), []
    frame = pd.DataFrame({"viral": 0.5, "x": random.normal(size=200)})
    frame.loc[1:others, "viral"] = 0.5 + random.exponential(size=others)
    for value in (37.75, 37.76):
        frame.loc[0, "viral"] = value
        tn.save(tn.learn(frame, continuous="viral", **options), tmp_path / "m.json")
        texts.append((tmp_path / "m.json").read_text())
    assert texts[0] == texts[1]
    numbers = set(map(float, re.findall(r"-?\d+\.\d+", texts[0])))
    assert not numbers & set(frame.to_numpy().ravel()) - {0.5}


@pytest.mark.parametrize(
    "options",
    [
        {"max_genotype_parents": 1},
        {"no_genotype_edges": True},
        {"local": "dosage"},
        {"as_is": "Gene1", "log": "Gene1"},
    ],
)
def test_an_option_that_can_do_nothing_is_refused(options):
    with pytest.raises(tn.InputError, match=r"there is none|Choose one"):
        tn.learn(np.exp(cross(0)[1]), **options)


def test_logarithms_are_not_chosen_where_they_would_invent_a_tail():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"rate": np.exp(random.uniform(-4, 4, 500))})
    row = tn.perturb(tn.learn(frame)).table.iloc[0]
    assert row["before"] == pytest.approx(frame["rate"].mean(), rel=0.05)
    assert row["var_before"] == pytest.approx(frame["rate"].var(), rel=0.15)


def test_a_new_value_far_out_in_a_tail_does_not_blow_up_a_prediction():
    random = np.random.default_rng(0)
    z = random.normal(size=400)
    y = np.exp(0.5 * (0.8 * z + 0.6 * random.normal(size=400)))
    network = tn.fit(pd.DataFrame({"x": np.sinh(2 * z), "y": y}), [("x", "y")])
    far = np.array([-4.0, 4.0])
    found = tn.predict(network, pd.DataFrame({"x": np.sinh(2 * far)}), target="y")["mean"]
    assert found.tolist() == pytest.approx(np.exp(0.4 * far + 0.3**2 / 2), rel=0.25)
