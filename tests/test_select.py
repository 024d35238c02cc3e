import shlex
from pathlib import Path

import numpy as np
import pytest
from test_ancestry import pooled, study
from test_scan import f2

import traitnet as tn


@pytest.fixture(scope="module")
def cross():
    """The target has a QTL and two causes. `far` traits have a QTL too, and `noise` ones none."""
    random = np.random.default_rng(0)
    calls = f2(random, 250, 6, 4)
    calls["chr2_11"] = calls["chr2_10"].mask(random.random(250) < 0.02, 1)

    def trait(*causes):
        return sum(causes) + random.normal(size=250)

    traits = {"cause1": trait(calls["chr2_10"]), "cause2": trait(calls["chr3_0"])}
    traits["twin"] = trait(3 * calls["chr2_11"])
    traits |= {f"far{i}": trait(calls[f"chr{4 + i % 3}_20"]) for i in range(40)}
    traits |= {f"noise{i}": trait() for i in range(40)}
    traits["target"] = trait(2 * calls["chr1_10"], traits["cause1"], traits["cause2"])
    return calls.assign(**traits, age=random.normal(size=250))


def names(data, role):
    return {variable.name for variable in data.variables if variable.role == role}


def test_the_targets_causes_and_their_markers_are_kept(cross):
    small = tn.select(cross, target="target", genotypes="chr*", covariates="age", size=3)
    assert names(small, "trait") == {"target", "cause1", "cause2"}
    assert {name[:4] for name in names(small, "genotype")} == {"chr1", "chr2", "chr3"}
    assert {"chr1_10", "chr3_0"} <= names(small, "genotype")
    assert names(small, "covariate") == {"age"}
    usual = tn.select(cross, target="target", genotypes="chr*")
    assert 10 <= len(names(usual, "trait")) <= 30
    backwards = tn.select(cross.iloc[:, ::-1], target="target", genotypes="chr*")
    assert usual.variables == backwards.variables


def test_only_traits_with_a_qtl_and_one_marker_for_a_linked_pair(cross, caplog):
    large = tn.select(cross, target="target", genotypes="chr*", size=60)
    assert len(names(large, "trait")) == 44
    assert not any(name.startswith("noise") for name in large.names)
    assert len({"chr2_10", "chr2_11"} & names(large, "genotype")) == 1
    assert "Too few traits" in caplog.text


def test_markers_without_chromosomes_give_several_peaks(cross):
    frame = cross.rename(columns=lambda name: name.replace("chr", "m"))
    small = tn.select(frame, target="target", genotypes="m*", size=1)
    assert {name[:2] for name in names(small, "genotype")} == {"m1", "m2", "m3"}


def test_other_kinds_of_target(cross, caplog):
    assert "noise0" in tn.select(cross, target="noise0", genotypes="chr*").names
    assert "noise0 has no significant QTL" in caplog.text
    frame = cross.assign(ill=np.where(cross["cause1"] > 1, "yes", "no"))
    small = tn.select(frame, target="ill", genotypes="chr*", size=2)
    assert (names(small, "outcome"), names(small, "trait")) == ({"ill"}, {"cause1"})
    assert "ill" in tn.select(frame, target="far0", genotypes="chr*", outcome="ill", size=1).names
    for target, words in (("chr1_0", "is a genotype"), ("Target", "Did you mean 'target'")):
        with pytest.raises(tn.InputError, match=words):
            tn.select(cross, target=target, genotypes="chr*")


def mixed_study(seed, effect=0.0):
    dosages, group = pooled(seed, 400, 1000)
    random = np.random.default_rng([seed, 1])
    traits = {f"t{i}": 1.5 * group + random.normal(size=400) for i in range(5)}
    causal = int(dosages.std(axis=1).argsort()[600])
    traits["t0"] += effect * dosages[causal]
    return study(dosages, **traits), f"rs{causal}"


def marker_edges(data):
    edges = tn.edges(tn.learn(tn.select(data, target="t0")))
    pairs = zip(edges["from"], edges["to"], strict=True)
    return {pair for pair in pairs if pair[0].startswith("rs") and pair[1].startswith("t")}


def test_pooled_populations_give_no_edge_from_a_snp():
    studies = [mixed_study(seed)[0] for seed in range(10)]
    assert sum(not marker_edges(data) for data in studies) >= 9
    assert all(0.9 < tn.scan(data, permutations=0).inflation < 1.1 for data in studies)
    assert tn.scan(studies[0], permutations=0, pcs=0).inflation > 3


def test_a_planted_effect_is_found_in_pooled_populations():
    data, causal = mixed_study(0, effect=0.7)
    assert marker_edges(data) == {(causal, "t0")}


def test_the_yeast_page_runs(reference, run, tmp_path, monkeypatch):
    for file in (reference / "data/yeast-brem-eqtl").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    page = (Path(__file__).parents[1] / "docs/yeast.md").read_text().replace("\\\n", " ")
    commands = [shlex.split(line)[1:] for line in page.split("\n") if line[:13] == "    traitnet "]
    monkeypatch.chdir(tmp_path)
    assert [words[0] for words in commands] == ["select", "learn", "perturb", "mediate"]
    kept, edges, effect, drivers = (run(*words).table for words in commands)
    # LEU1, OAC1, BAT1 and BAP2 are known targets of Leu3, which answers to a lack of leucine.
    assert {"LEU1", "OAC1", "BAT1", "BAP2", "chr3_81832"} <= set(kept["variable"])
    assert 20 <= len(kept) < 100
    assert edges.set_index(["from", "to"])["support"]["chr3_81832", "LEU2"] > 0.9
    effect = effect.set_index("node").loc[["LEU1", "OAC1"]]
    assert (effect["after"] > effect["before"]).all()
    assert drivers.groupby("marker")["source"].first()["chr3_79091"] == "LEU2"


def test_geuvadis_from_raw_files_to_a_network(reference, run, tmp_path, monkeypatch):
    monkeypatch.chdir(reference / "data/geuvadis-eqtl")
    factors = "Geuvadis_CEU_YRI_covariates.txt"
    reading = "Geuvadis.bed", "Geuvadis_CEU_YRI_Expr.txt.gz", factors, "--covariates", factors
    reading += "--id-map", "Geuvadis_CEU_gte.txt", "--map", "Geuvadis_CEU_Annot.txt"
    peaks = run("scan", *reading, "--permutations", 200).table
    strongest = peaks[peaks["p"] < 1e-4].dropna(subset="location").sort_values("p")
    assert "ENSG00000189339" in set(strongest["trait"])
    assert set(strongest["location"]) == {"cis"}
    top = strongest.iloc[0]
    small = tmp_path / "small.csv"
    assert run("select", *reading, "--target", top.trait, "-o", small).status == 0
    edges = run("learn", small).table
    assert ((edges["from"] == top.marker) & (edges["to"] == top.trait)).any()


def test_the_command_needs_a_file_to_write(run):
    assert "--output" in run("select", "study.csv", "--target", "y").error
