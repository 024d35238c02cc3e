"""Parameters for a given structure, with and without gaps."""

import json

import numpy as np
import pandas as pd
import pytest
from twins import beliefs_in, random_network

import traitnet as tn
from traitnet.learning.parameters import expectation_maximisation as fitting
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import Em


def blanked(data, share, seed=0):
    frame = data.to_frame()
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def test_the_kidney_model_gives_every_published_number(reference, run, tmp_path):
    folder, model = reference / "data/kidney", tmp_path / "kidney.json"
    options = ["--genotypes", "Qchr*", "--local", "full", "--prior", 0, "-o", model]
    assert (
        len(run("fit", folder / "kidney.csv", "--structure", folder / "edges.csv", *options).table)
        == 31
    )
    published = json.loads((folder / "published.json").read_text())

    def perturb(case):
        given = [
            word for item in case["given"].items() for word in ("--given", "{}={}".format(*item))
        ]
        table = run("perturb", model, *given).table.set_index("node")
        if "d_separated" in case:
            assert set(table.query("relation == 'separated'").index) == set(case["d_separated"])
        return table

    single = published["single"]
    table = perturb(single)
    for name, figures in (*single["traits"].items(), ("Qchr4", single["Qchr4"])):
        for column in figures.keys() - {"tolerance"}:
            found = np.squeeze(table.loc[[name], column].to_numpy())
            assert found == pytest.approx(figures[column], abs=figures["tolerance"]), (name, column)
    for case in published["pairs"]["cases"]:
        table, tolerance = perturb(case), published["pairs"]["tolerance"]
        for name, jsi in case.get("jsi", {}).items():
            assert table.loc[name, "jsi"] == pytest.approx(jsi, abs=tolerance)
        for finding, probability in case.get("probability", {}).items():
            name, state = finding.split("=")
            found = table.loc[name].set_index("state").loc[state, "after"]
            assert found == pytest.approx(probability, abs=tolerance)


@pytest.mark.parametrize("local", ["additive", "full", "dosage"])
def test_regressions_are_least_squares(local):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(3, size=(300, 2)), columns=["q", "r"])
    frame["x"] = 1e6 + random.normal(size=300)
    frame["y"] = frame["q"] ** 2 - frame["r"] + 0.5 * frame["x"] + random.normal(size=300)
    edges = [("q", "y"), ("r", "y"), ("x", "y")]
    node = tn.fit(frame, edges, genotypes=["q", "r"], local=local, prior=0)["y"]
    rows = frame.query("q == 2 and r == 1") if local == "full" else frame
    loci = {
        "additive": [rows[name] == state for name in "qr" for state in (1, 2)],
        "dosage": [rows["q"], rows["r"]],
    }.get(local, [])
    design = np.column_stack([np.ones(len(rows)), rows["x"] - 1e6, *loci]).astype(float)
    solution, (squares,), *_ = np.linalg.lstsq(design, rows["y"])
    row = 7 if local == "full" else 0
    fitted = node.intercepts[row] + node.coefficients[row, 0] * rows["x"]
    fitted += sum(shift[rows[name]] for name, shift in node.shifts.items())
    assert fitted.to_numpy() == pytest.approx(design @ solution, abs=1e-6)
    assert node.variances[row] == pytest.approx(squares / (len(rows) - design.shape[1]))


@pytest.mark.parametrize("prior", [0, 1])
@pytest.mark.parametrize("local", ["additive", "full"])
@pytest.mark.parametrize("rows", [3, 6, 25])
def test_sparse_combinations_never_give_nan_or_a_zero_variance(rows, local, prior):
    for seed in range(5):
        truth = random_network(seed, 4, 5, most_parents=3)
        network = tn.fit(tn.sample(truth, rows, seed=seed), truth, local=local, prior=prior)
        for node in network.nodes:
            if node.states:
                assert node.table.sum(axis=1) == pytest.approx(1)
            else:
                assert np.isfinite(node.intercepts).all()
                assert node.variances.min() > 0


@pytest.mark.parametrize(
    "options", [{"bootstrap": 30}, {"method": "mcmc", "members": 30}, {"prior": 0}]
)
@pytest.mark.parametrize("local", ["additive", "full"])
@pytest.mark.parametrize("unmeasured", [0, 3])
def test_a_lone_individual_is_not_copied_into_the_model(local, options, unmeasured):
    values = [*np.linspace(0, 1, 15), *np.linspace(5, 6, 15), 12.345, *[np.nan] * unmeasured]
    frame = pd.DataFrame({"q": [*"a" * 15, *"b" * 15, *"c" * (1 + unmeasured)], "y": values})
    network = tn.learn(frame, genotypes="q", require="q->y", local=local, **options)
    for member in (network, *(network.ensemble.members if network.ensemble else ())):
        effect = tn.perturb(tn.Network(member.nodes), {"q": "c"} if member["q"].table[0, 2] else {})
        assert beliefs_in(effect.table)["y"][0] < 8
    assert "no observations support y at q=c" in tn.perturb(network, {"q": "c"}).notes[0]


def test_quantiles_too_fine_to_hide_individuals_are_refused():
    frame = tn.sample(random_network(0, 0, 2), 40)
    with pytest.raises(tn.InputError, match="each needs 5"):
        tn.learn(frame, discretise=20)


def test_an_edge_between_columns_never_observed_together_is_refused():
    frame = pd.DataFrame({"x": [1.5, 2, 3, None, None, None], "y": [None, None, None, 1.5, 2, 4]})
    with pytest.raises(tn.InputError, match="No individual has both x and y"):
        tn.fit(frame, [("x", "y")])


def test_dosage_never_takes_the_alphabet_for_a_dose():
    frame = pd.DataFrame(
        {"g": ["wt", "het", "hom"] * 4, "y": np.tile([0, 1, 2], 4) + np.repeat([-0.1, 0.1], 6)}
    )
    network = tn.fit(frame, [("g", "y")], genotypes="g", local="dosage")
    means = tn.sweep(network, "g").table.query("node == 'y'").set_index("value")["after"]
    assert means.to_dict() == pytest.approx({"wt": 0, "het": 1, "hom": 2})


def test_a_fitted_network_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        random_network(0, 0, 2)["X0"].intercepts[0] = 9


@pytest.mark.parametrize("seed", range(6))
def test_em_never_lowers_the_likelihood(seed):
    local = ["additive", "full"][seed % 2]
    truth = random_network(seed, 3, 4, local)
    data = tn.read(blanked(tn.sample(truth, 400, seed=seed), 0.2, seed))
    em = Em(data.variables, data.matrix(), truth.parents, Fitting(local, 0), np.ones(400))
    steps = zip(range(12), em.steps(np.random.default_rng(0)), strict=False)
    fits = [tn.heldout(network, data)["log_likelihood"].sum() for _, network in steps]
    assert np.diff(fits).min() > -1e-8
    assert fits[-1] > fits[0]


@pytest.mark.parametrize("exact", [True, False])
def test_em_uses_the_rows_that_complete_cases_would_lose(monkeypatch, exact):
    """With x missing wherever y is high, the maximum-likelihood fit has a closed form."""
    monkeypatch.setattr(fitting, "_EXACT_WORK", fitting._EXACT_WORK * exact)
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    frame = pd.DataFrame({"x": x, "y": x + random.normal(size=2000)})
    frame.loc[frame["y"] > 0.7, "x"] = np.nan
    slope, intercept = np.polyfit(*frame.dropna()[["y", "x"]].to_numpy().T, 1)
    mean = tn.fit(frame, [("x", "y")], prior=0)["x"].intercepts[0]
    assert mean == pytest.approx(intercept + slope * frame["y"].mean(), abs=1e-4 if exact else 0.01)
    assert mean - frame["x"].mean() > 0.3


def test_sampled_em_agrees_with_exact_em(monkeypatch):
    truth = random_network(3, 3, 5, "full")
    frame = blanked(tn.sample(truth, 600), 0.2)
    exact = tn.perturb(tn.fit(frame, truth, local="full"), {"X4": 1}).table["after"]
    monkeypatch.setattr(fitting, "_EXACT_WORK", 0)
    sampled = tn.perturb(tn.fit(frame, truth, local="full"), {"X4": 1}).table["after"]
    assert 0 < (sampled - exact).abs().max() < 0.02
