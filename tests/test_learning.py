"""`learn` and `fit` as users meet them: accuracy, ensembles, awkward data and messages."""

import importlib
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from twins import beliefs_in

import traitnet as tn


@pytest.fixture(scope="module")
def cross():
    return tn.simulate("cross")


@pytest.fixture
def workload(reference, monkeypatch):
    monkeypatch.syspath_prepend(reference / "tools")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    workloads = importlib.import_module("make_workloads").WORKLOADS

    def workload(name, seed):
        made = workloads[name](np.random.default_rng([seed, zlib.crc32(name.encode())]))
        return pd.DataFrame(made.columns), made.edges

    return workload


def shuffled(frame, seed):
    return frame.apply(np.random.default_rng(seed).permutation)


def test_the_main_job_on_real_input(reference, run, tmp_path):
    model, picture = tmp_path / "m.json", tmp_path / "effect.png"
    run("learn", reference / "data/kidney/kidney.csv", "--genotypes", "Qchr*", "-o", model)
    table = run("perturb", model, "--given", "Tlr12=-1", "--plot", picture).table.set_index("node")
    assert table.loc["Mecr", "jsi"] < -0.3
    assert table.loc["Rbbp4", "jsi"] > 0.3
    assert table.loc["Qchr4"].nlargest(1, "after")["state"].item() == "3"
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_eqtl_is_recovered_and_its_shuffle_gives_next_to_nothing(workload):
    distances, chance = [], []
    for seed in range(10):
        frame, truth = workload("eqtl", seed)
        distances.append(tn.compare(tn.learn(frame, genotypes="snp*"), truth)["shd"].item())
        chance.append(len(tn.learn(shuffled(frame, seed), genotypes="snp*").edges))
    assert np.mean(distances) <= 8
    assert np.mean(chance) <= 2


def test_few_rows_and_heavy_tails_give_next_to_no_edges():
    noise = pd.DataFrame(np.random.default_rng(0).standard_t(4, (112, 1000))).add_prefix("g")
    assert len(tn.learn(noise).edges) <= 5


def test_gaps_cost_little_accuracy(workload):
    whole, incomplete_rows = [], []
    for seed in range(6):
        frame, truth = workload("sim25_d3_n1000", seed)
        gaps = np.random.default_rng(seed).random(frame.shape) < 0.2
        whole.append(tn.compare(tn.learn(frame), truth)["shd"].item())
        incomplete_rows.append(tn.compare(tn.learn(frame.mask(gaps)), truth)["shd"].item())
    assert np.mean(incomplete_rows) < np.mean(whole) + 4


def test_a_fifth_of_the_cells_costs_no_more_than_the_rows_that_a_pair_loses(workload):
    blank, fewer = [], []
    for seed in range(4):
        frame, truth = workload("eqtl", seed)
        gaps = np.random.default_rng(seed).random(frame.shape) < 0.2
        for figures, rows in ((blank, frame.mask(gaps)), (fewer, frame[:320])):
            figures.append(tn.compare(tn.learn(rows, genotypes="snp*"), truth)["shd"].item())
    assert np.mean(blank) < np.mean(fewer) + 4  # twice the standard error


def test_output_depends_on_neither_column_order_nor_threads(cross, tmp_path):
    frame = cross.data.to_frame()
    frame.iloc[::17, 3], frame.iloc[::13, -1] = np.nan, np.nan
    for number, columns in enumerate((frame.columns, frame.columns[::-1])):
        tn.save(
            tn.learn(frame[columns], bootstrap=30, threads=number + 1), tmp_path / f"{number}.json"
        )
    assert (tmp_path / "0.json").read_bytes() == (tmp_path / "1.json").read_bytes()


def test_a_saved_ensemble_gives_the_same_intervals(cross, tmp_path):
    network = tn.learn(cross.data, bootstrap=40)
    tn.save(network, tmp_path / "m.json")
    effect = tn.perturb(network, {"Gene1": -1}).table
    pd.testing.assert_frame_equal(tn.perturb(tmp_path / "m.json", {"Gene1": -1}).table, effect)
    members = [
        tn.perturb(m, {"Gene1": -1}).table.eval("after - before") for m in network.ensemble.members
    ]
    low, high = np.quantile(members, [0.025, 0.975], axis=0, method="weibull")
    assert effect["change_low"].to_numpy() == pytest.approx(low, abs=1e-9)
    assert effect["change_high"].to_numpy() == pytest.approx(high, abs=1e-9)
    signs = np.sign(np.round(members, 9)) == np.sign(
        effect.eval("after - before").round(9).to_numpy()
    )
    assert effect["sign_agreement"].to_numpy() == pytest.approx(signs.mean(axis=0))


def test_support_separates_true_edges_from_noise(cross):
    network = tn.learn(cross.data, bootstrap=100)
    assert tn.compare(network, cross.truth)["shd"].item() <= 2
    assert tn.edges(network)["support"].median() > 0.95
    frames = (shuffled(cross.data.to_frame(), seed) for seed in range(5))
    best = [tn.edges(tn.learn(f, bootstrap=100, cutoff=0.01))["support"].max() for f in frames]
    assert np.median(best) < 0.5  # each was from 0.23 to 0.53 in eight shuffles


def test_a_blanket_has_support_for_each_member(cross):
    network = tn.learn(cross.data, bootstrap=20)
    around, blanket = tn.edges(network, around="Gene2"), tn.blanket(network, "Gene2")
    assert set(around["member"]) == set(blanket.query("relation != 'outside'")["node"])
    assert (around["member_support"] >= around["support"])[around["to"] == "Gene2"].all()


def test_a_range_of_pc_levels_gives_sign_agreement_only(reference):
    network = tn.learn(
        reference / "data/kidney/kidney.csv", genotypes="Qchr*", method="pc", alpha="0.001:0.1"
    )
    table = tn.perturb(network, {"Tlr12": -1}).table.set_index("node")
    assert table["change_low"].isna().all()
    assert table.loc[["Mecr", "Rbbp4"], "sign_agreement"].min() > 0.9


def test_strength_is_the_log10_odds_of_the_edge():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=200)})
    frame["y"] = frame["x"] + random.normal(size=200)
    gain = -100 * np.log(1 - frame["x"].corr(frame["y"]) ** 2) - np.log(200) / 2
    (edge,) = tn.edges(tn.learn(frame, score="bic")).itertuples()
    assert (edge.strength, edge.directed) == (pytest.approx(gain / np.log(10)), False)


def test_the_edge_table_is_a_structure(cross, run, tmp_path):
    network = tn.learn(cross.data)
    tn.save(network, tmp_path / "m.json")
    run("edges", tmp_path / "m.json", "-o", tmp_path / "edges.tsv")
    again = tn.fit(cross.data, tmp_path / "edges.tsv")
    assert again.undirected == network.undirected
    assert again.strengths == pytest.approx(network.strengths)
    assert tn.compare(again, network)["shd"].item() == 0


def test_evidence_on_transformed_traits_is_in_the_original_units(cross, tmp_path):
    frame = cross.data.to_frame()
    raw = frame.assign(Gene1=np.exp(frame["Gene1"]))
    expected = beliefs_in(tn.perturb(tn.learn(frame), {"Gene1": 1.0}).table)["Gene2"]
    for option, tolerance in (("log", 1e-9), ("rank_normal", 0.1)):
        tn.save(tn.learn(raw, **{option: "Gene1"}), tmp_path / "m.json")
        found = beliefs_in(tn.perturb(tmp_path / "m.json", {"Gene1": np.e}).table)["Gene2"]
        assert found == pytest.approx(expected, abs=tolerance)
        assert not any(repr(value) in (tmp_path / "m.json").read_text() for value in raw["Gene1"])

    binned = tn.learn(raw, discretise=3)
    assert beliefs_in(tn.perturb(binned, {"Gene1": 0.01}).table)["Gene1"].tolist() == [1, 0, 0]
    assert beliefs_in(tn.perturb(binned).table)["Gene1"] == pytest.approx(1 / 3, abs=0.02)
    row = raw.iloc[0].drop("Gene2").to_dict()
    predicted = tn.predict(binned, raw.iloc[:1], target="Gene2").iloc[0, 2:].tolist()
    assert predicted == pytest.approx(beliefs_in(tn.perturb(binned, row).table)["Gene2"])


def test_recovery_improves_with_the_size_of_the_study(cross, run, tmp_path):
    tn.save(cross.truth, tmp_path / "truth.json")
    table = run("recovery", tmp_path / "truth.json", "--samples", 25, 1000, "--replicates", 4).table
    assert table["recall"][0] < 0.8 < 0.97 < table["recall"][1]
    assert table["precision"][1] > 0.95


def test_recovery_learns_as_the_model_was_learned():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"q": random.choice(["AA", "AB"], 300), "x": random.normal(size=300)})
    frame["y"] = np.where(frame["q"] == "AA", 1, -1) * frame["x"] + random.normal(0, 0.5, 300)
    found = tn.recovery(tn.learn(frame, local="full"), 300, replicates=5).edges
    assert found.set_index("from").loc["x", "found"] == 1  # on average, x does nothing to y


def test_an_output_may_not_be_an_input(run, cross, tmp_path):
    tn.save(cross.truth, tmp_path / "m.json")
    assert (
        "would write over" in run("perturb", tmp_path / "m.json", "-o", tmp_path / "m.json").error
    )
    assert tn.load(tmp_path / "m.json").edges == cross.truth.edges


@pytest.mark.parametrize(
    "options",
    [
        {"bootstrap": "10"},
        {"seed": 1.5},
        {"discretise": 2.5},
        {"chains": 3},
        {"width": 3},
        {"iss": 2},
        {"treads": 1},
    ],
    ids=str,
)
def test_an_option_of_the_wrong_type_or_method_is_refused(cross, options):
    with pytest.raises(tn.InputError, match=next(iter(options))):
        tn.learn(cross.data, **options)


def test_compare_counts_pairs_on_which_the_classes_differ():
    row = tn.compare("[a][b|a][c|b][d|a]", "[a][c][b|a:c][d|c]").iloc[0]
    assert row[["extra", "missing", "misdirected", "shd"]].tolist() == [1, 1, 2, 4]
    assert tn.compare("[a][b|a][c|b]", "[c][b|c][a|b]")["shd"].item() == 0


def test_real_discrete_studies_give_a_blanket_and_fold_changes(reference):
    yeast = tn.learn(reference / "data/yeast-38-genes/yeast.csv", genotypes="Qchr*")
    assert "Qchr12" in set(tn.blanket(yeast, "ERG6")["node"]) | set(
        tn.blanket(yeast, "ERG9")["node"]
    )
    assert tn.perturb(yeast, {"Qchr12": 1}).table.query("node == 'ERG6'")["fold_change"].max() > 1.3
    asthma = tn.learn(reference / "data/snpassoc-asthma/asthma.csv", discretise=3)
    assert "country" in set(tn.blanket(asthma, "casecontrol")["node"])
    changes = tn.perturb(asthma, {"casecontrol": 1}).table.query("node == 'country'")["fold_change"]
    assert changes.max() > 2


def test_a_discrete_column_without_a_role_is_asked_about(run, cross, tmp_path):
    cross.data.to_frame().assign(ill=np.arange(300) % 2).to_csv(tmp_path / "d.csv")
    message = run("learn", tmp_path / "d.csv").error
    assert "--covariates ill" in message
    assert "--outcome ill" in message


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("Gene1,Gene2\nGene2,Gene1", "cycle"),
        ("Gene1,D1M1", "D1M1 is discrete, so it cannot be a child of the continuous Gene1"),
        ("Gene1,gene2", "Did you mean 'Gene2'?"),
    ],
)
def test_a_bad_structure_gets_a_clear_message(run, tmp_path, edges, message):
    tn.simulate("cross", tmp_path)
    (tmp_path / "bad.csv").write_text(
        "from,to,directed\n" + edges.replace("\n", ",true\n") + ",true\n"
    )
    assert message in run("fit", tmp_path / "data.csv", "--structure", tmp_path / "bad.csv").error


def test_the_demo_leaves_data_model_and_figures(run, tmp_path):
    assert "Gene2" in set(run("demo", tmp_path).table["node"])
    assert {"data.csv", "model.json", "effect.png", "sweep.png", "report.html"} <= {
        p.name for p in tmp_path.iterdir()
    }


@pytest.mark.parametrize("command", [[], ["learn"], ["perturb"]])
def test_help_imports_no_heavy_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "traitnet", *command, "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Usage" in result.stdout
    assert not imported & {"numba", "pandas", "numpy"}
