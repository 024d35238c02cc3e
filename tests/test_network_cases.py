"""Small inputs of kinds that have tripped users of other tools."""

import numpy as np
import pytest
from twins import beliefs_in

import traitnet as tn


@pytest.fixture
def case(reference, monkeypatch):
    return lambda name: monkeypatch.chdir(reference / "cases" / name)


def test_collinear_columns(case, run, tmp_path):
    case("collinear-columns")
    result = run("learn", "data.csv", "--genotypes", "m*", "-o", tmp_path / "m.json")
    assert "m2 (cannot be told from m1)" in result.err
    assert "hdl_doubled (cannot be told from hdl)" in result.err
    assert "total (is an exact linear function of hdl, ldl)" in result.err
    assert np.isfinite(result.table["strength"]).all()
    assert "m2 cannot be told from m1" in result.table.set_index("from")["note"]["m1"]
    effect = run("perturb", tmp_path / "m.json", "--given", "m1=2")
    assert "m2 cannot be told from m1" in effect.err
    assert effect.table["var_after"].min() > 1
    assert "Use m1" in run("perturb", tmp_path / "m.json", "--given", "m2=2").error
    assert (
        tn.fit("data.csv", "[hdl][ldl][hdl_doubled][total|hdl:ldl:hdl_doubled]")["total"].variances[
            0
        ]
        > 0
    )


@pytest.mark.parametrize(
    "options", [[], ["--bootstrap", 20, "--cutoff", 0.3], ["--method", "mcmc"], ["--method", "pc"]]
)
def test_edge_constraints(case, run, options):
    case("edge-constraints")
    command = (
        "learn",
        "data.csv",
        "--genotypes",
        "snp",
        "--require",
        "required.tsv",
        *options,
        "--forbid",
    )
    table = run(*command, "forbidden.tsv").table
    edges = set(zip(table["from"], table["to"], strict=True))
    assert ("age", "trait") in edges
    assert ("expr", "trait") not in edges
    assert "snp" not in set(table["to"])
    assert table.query("'expr' in `to` and 'trait' in `from`")["directed"].all()
    assert (
        "age -> trait is required, but it is also forbidden"
        in run(*command, "forbidden_conflict.tsv").error
    )
    assert "'exrp'" in run(*command, "forbidden_typo.tsv").error


def test_undirected_edges(case, run):
    case("undirected-edges")
    path = run("fit", "data.csv", "--structure", "path.tsv")
    assert path.table["to"].is_unique
    assert path.table["directed"].tolist() == [False] * 3
    assert "arbitrary" in path.err
    assert (
        "without a cycle or a new collider"
        in run("fit", "data.csv", "--structure", "square.tsv").error
    )
    assert "a -> b -> c -> a" in run("fit", "data.csv", "--structure", "loop.tsv").error


@pytest.mark.parametrize("local", ["additive", "full"])
def test_unseen_parent_combination(case, local):
    case("unseen-parent-combination")
    network = tn.fit("data.csv", "edges.tsv", prior=0, local=local)
    seen = tn.perturb(network, {"q1": "AA", "q2": "AA"})
    assert seen.table.set_index("state").loc["ill", "after"] == pytest.approx(0.1)
    assert not seen.notes
    unseen = tn.perturb(network, {"q1": "AB", "q2": "AB"})
    assert beliefs_in(unseen.table)["status"].sum() == pytest.approx(1)
    assert beliefs_in(unseen.table)["level"][1] > 0.01
    assert "no observations support status at q1=AB, q2=AB" in " ".join(unseen.notes)


def test_impossible_evidence(case, run, tmp_path):
    case("impossible-evidence")
    model = tmp_path / "m.json"
    run("fit", "data.csv", "--structure", "edges.tsv", "--prior", 0, "-o", model)
    assert (
        "geno=aa, coat=dark is impossible"
        in run("perturb", model, "--given", "geno=aa", "--given", "coat=dark").error
    )
    message = run("perturb", model, "--given", "geno=AA").error
    assert "aa, Aa" in message or "Aa, aa" in message
    table = run("perturb", model, "--given", "coat=dark").table
    assert table.set_index("state").loc["high", "after"] == pytest.approx(0.7)


def test_integer_genotypes(case, run, tmp_path):
    case("integer-genotypes")
    result = run("learn", "data.csv", "--genotypes", "snp", "-o", tmp_path / "m.json")
    assert result.table[["from", "to"]].to_numpy().tolist() == [["snp", "trait"]]
    assert "1 discrete genotype" in result.err
    means = run("sweep", tmp_path / "m.json", "snp").table.query("node == 'trait'")["after"]
    assert means.tolist() == pytest.approx([-0.136, 2.900, -0.082], abs=5e-4)
