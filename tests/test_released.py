"""What release 0.1.0 saved still opens, and what its manual taught still works."""

import base64
import gzip
import inspect
import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import traitnet as tn

RELEASED = Path(__file__).parent / "released" / "0.1.0"
MODELS = sorted(path.name.removesuffix(".edges.tsv") for path in RELEASED.glob("*.edges.tsv"))
INTERFACE = json.loads((RELEASED / "interface.json").read_text())


def assert_as_recorded(table, name, keys):
    """Later releases may add columns and reorder rows."""
    text = dict.fromkeys(keys, str)
    recorded = pd.read_csv(
        RELEASED / name, sep="\t", dtype=text, keep_default_na=False, na_values=[""]
    )
    found, recorded = (
        frame[recorded.columns].sort_values(keys).reset_index(drop=True)
        for frame in (table, recorded)
    )
    pd.testing.assert_frame_equal(found, recorded, check_dtype=False, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_its_recorded_answers(name, saved_again, run, tmp_path):
    model = RELEASED / f"{name}.json"
    if saved_again:
        tn.save(tn.load(model), model := tmp_path / "again.json")
    assert_as_recorded(run("edges", model).table, f"{name}.edges.tsv", ["from", "to"])
    finding = "ldl=4" if "ldl" in tn.load(model).names else "Gene1=-1"
    effect = run("perturb", model, "--given", finding).table
    assert_as_recorded(effect, f"{name}.given.tsv", ["node", "state"])


def test_a_selected_study_keeps_its_roles_and_notes(run):
    table = run("inspect", RELEASED / "selected.csv").table
    assert_as_recorded(table, "selected.inspect.tsv", ["variable"])


def test_a_selected_study_keeps_its_counted_alleles():
    roles = json.loads((RELEASED / "selected.csv.roles.json").read_text())["variables"]
    counted = {v["name"]: v["note"][len("dosage of ")] for v in roles if "dosage" in v["note"]}
    network = tn.fit(RELEASED / "selected.csv", [(marker, "ldl") for marker in counted])
    assert len(counted) == 3
    assert dict(tn.edges(network)[["from", "allele"]].to_numpy()) == counted


def test_a_gene_result_gives_a_report(run, tmp_path):
    assert run("report", RELEASED / "genes.json", "-o", tmp_path / "genes.html").status == 0
    genes = json.loads((RELEASED / "genes.json").read_text())["genes"]["gene"]["values"]
    page = (tmp_path / "genes.html").read_text()
    packed = re.findall(r"H4sI[\w+/=]+", page)  # gzip, in base 64
    content = "".join(gzip.decompress(base64.b64decode(part)).decode() for part in packed)
    assert all(f'"{gene}"' in content for gene in genes)


def test_the_manuals_commands_run(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in (RELEASED / "commands.txt").read_text().splitlines():
        result = run(*shlex.split(line)[1:])
        assert result.status == 0, (line, result.err)


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_a_command_keeps_its_flags(command, run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    listed = set(re.findall(r"--?[a-z][\w-]*", run(command, "--help").out))
    assert set(INTERFACE["flags"][command].split()) <= listed


@pytest.mark.parametrize("function", INTERFACE["keywords"])
def test_a_function_keeps_its_keywords(function):
    known = set(inspect.signature(getattr(tn, function)).parameters)
    assert set(INTERFACE["keywords"][function].split()) <= known


@pytest.mark.parametrize(
    "options",
    [
        {"local": "full", "prior": 0, "score": "bic", "penalty": 2, "seed": 1, "threads": 1},
        {"score": "bdeu", "iss": 5, "discretise": 3, "unconstrained": True},
        {"method": "tabu", "width": 5, "restarts": 2, "bootstrap": 4, "cutoff": 0.5},
        {"method": "pc", "alpha": "0.001:0.1", "test": "mi"},
        {"method": "mcmc", "members": 10, "chains": 2, "steps": 500},
        {"require": "Gene1->Gene2", "forbid": [("Gene3", "Gene1")], "tier": ["Gene1", "Gene2"]},
        {"edge_odds": {("Gene1", "Gene3"): 2}, "max_parents": 2, "max_genotype_parents": 1},
        {"covariates": "Gene4", "adjust": True, "no_genotype_edges": True, "pcs": 0},
        {"traits": ["Gene1", "Gene2"], "rank_normal": "Gene*", "min_maf": 0.05, "missing": "-9"},
        {"drop": "Gene3,Gene4", "bootstrap": None, "method": None, "prior": None},
    ],
)
def test_learn_takes_the_released_keywords(options):
    data = tn.simulate("cross", samples=150, traits=4, chromosomes=2, markers=2).data
    assert tn.learn(data, **options).edges
