"""The public functions explain themselves, save what they make, and ignore no option."""

import doctest
import inspect
import re
import subprocess
import sys
from dataclasses import MISSING, fields
from pathlib import Path

import jedi
import pandas as pd
import pytest

import traitnet as tn
from traitnet import api
from traitnet._core.options import defaults
from traitnet.api.options import BudgetOptions
from traitnet.cli import COMMANDS
from traitnet.gene_model.rank import Settings
from traitnet.inference.engine import Budget, parse_memory
from traitnet.learning.scores.score import Score
from traitnet.learning.search.methods import Search
from traitnet.mapping.scan import Scanning
from traitnet.mapping.select import Selecting


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cross():
    return tn.simulate("cross", samples=100, traits=3, chromosomes=1, markers=2)


@pytest.fixture(scope="module")
def panel():
    return tn.simulate("panel", samples=30)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tn.simulate("cohort", tmp_path_factory.mktemp("c"), samples=100, genes=40).data
    names = "samples.tsv", "variants.vcf.gz", "annotations.tsv", "expression.tsv"
    return {name.partition(".")[0]: folder / name for name in names}


@pytest.fixture(scope="module")
def ranking(cohort):
    return tn.rank_genes(**cohort)


@pytest.mark.parametrize("name", api.__all__)
def test_help_describes_every_parameter_and_the_result(name):
    function = getattr(tn, name)
    described = re.findall(r"^(\w+) : .+\n    \S", function.__doc__, re.MULTILINE)
    assert set(inspect.signature(function).parameters) <= set(described)
    assert "\nReturns\n-------\n" in function.__doc__


@pytest.mark.parametrize("name", api.__all__)
def test_the_example_in_the_help_is_true(name):
    example = doctest.DocTestParser().get_doctest(
        getattr(tn, name).__doc__, {"tn": tn}, name, "", 0
    )
    assert any(f"tn.{name}(" in step.source for step in example.examples)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_editors_and_notebooks_complete_options():
    typed = "tn.learn(data, boo"
    project = jedi.Project(Path(tn.__file__).parent.parent)
    where = {"project": project, "environment": jedi.InterpreterEnvironment()}
    in_editor = jedi.Script(f"import traitnet as tn\n{typed}", **where).complete()
    in_notebook = jedi.Interpreter(typed, [{"tn": tn}]).complete()
    for completions in (in_editor, in_notebook):
        assert "bootstrap=" in [completion.name for completion in completions]


def test_help_on_the_command_line_loads_nothing_heavy():
    code = f"""if True:
        import sys
        from traitnet.cli import main
        for command in [[], *([name] for name in {COMMANDS})]:
            main([*command, "--help"])
        assert not {{"numpy", "pandas", "numba"}} & set(sys.modules)"""
    shown = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout
    assert shown.count(b"Usage:") == 1 + len(COMMANDS)


def test_every_public_name_is_reachable():
    assert {"Network", "Dataset", "GeneRanking", "InputError", "learn"} <= set(dir(tn))
    assert all(getattr(tn, name).__name__ == name for name in tn.__all__)


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        ("scan", Scanning),
        ("select", Selecting),
        ("rank_genes", Settings),
        ("learn", Score),
        ("learn", Search),
    ],
)
def test_no_inner_layer_has_another_default_than_the_help_shows(function, kind):
    shown = inspect.signature(getattr(tn, function)).parameters
    shared = [x for x in fields(kind) if x.name in shown and x.default is not MISSING]
    assert {x.name: x.default for x in shared} == {x.name: shown[x.name].default for x in shared}
    assert parse_memory(defaults(BudgetOptions)["memory"]) == Budget().memory


def test_none_stands_for_any_default(cross):
    unset = dict.fromkeys(["sd", "points", "intervene", "given", "memory", "draws", "seed"])
    expected = tn.sweep(cross.truth, "Gene1").table
    pd.testing.assert_frame_equal(tn.sweep(cross.truth, "Gene1", **unset).table, expected)


def test_a_misspelt_option_is_named(cross):
    with pytest.raises(tn.InputError, match=r"'bootstap' in learn\. Did you mean 'bootstrap'"):
        tn.learn(cross.data, bootstap=3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn d.csv --adjust", "--adjust is for covariates"),
        ("learn d.csv --discretise 3 --local full", "--local is for continuous"),
        ("learn d.csv --iss 5", "--iss is for"),
        ("learn d.csv --score bge --penalty 2", "--penalty is for"),
        ("learn d.csv --width 5", "--width is for"),
        ("learn d.csv --method pc --restarts 5", "no --restarts"),
        ("learn d.csv --prevalence 0.1", "--prevalence needs"),
        ("scan d.csv --permutations 0 --alpha 0.01", "--alpha sets"),
        ("recovery m.json --samples 50 --bootstrap 5", "only with --cutoff"),
        ("screen m.json --summary --target Gene1", "different tables"),
        ("heldout m.json d.csv --covariates Gene1", "Gene1 is a continuous trait"),
        ("heldout m.json d.csv --continuous D1M1", "D1M1 is a discrete genotype"),
        ("heldout m.json d.csv --discrete Gene1", "--discrete cannot change"),
        ("heldout m.json d.csv --case yes", "fixed its cases: none"),
        ("predict m.json d.csv --target Gene1 --traits Gene2", "Name Gene3 in --drop"),
        ("predict m.json d.csv --target Gene1 --outcome age", "no node 'age'"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(line, message, cross, run):
    cross.data.to_frame().to_csv("d.csv")
    tn.save(cross.truth, "m.json")
    assert message in run(*line.split()).error


def test_options_may_repeat_what_a_model_has_fixed(panel):
    data, truth = panel
    repeated = {"covariates": "age,sex", "outcome": "disease", "case": "case", "traits": "*"}
    expected = tn.predict(truth, data, target="ldl")
    pd.testing.assert_frame_equal(tn.predict(truth, data, target="ldl", **repeated), expected)
    with pytest.raises(tn.InputError, match="disease=case"):
        tn.predict(truth, data, target="ldl", case="control")


def test_gene_options_need_their_data(cohort, ranking):
    with pytest.raises(tn.InputError, match="`max_maf` is about `variants`"):
        tn.rank_genes(cohort["samples"], expression=cohort["expression"], max_maf=0.1)
    with pytest.raises(tn.InputError, match="`mean_shifts` is about `expression`"):
        tn.rank_genes(**cohort | {"expression": None}, mean_shifts=True)
    for option in ({"sd": 1}, {"draws": 1000}):
        with pytest.raises(tn.InputError, match="not on genes"):
            tn.report(ranking, "genes.html", **option)
    tn.report(ranking, "genes.html", seed=1, threads=1, memory="2GB")


def test_a_network_is_saved_by_its_released_keywords(cross):
    tn.save(network=cross.truth, path="m.json")
    assert tn.load(path="m.json").edges == cross.truth.edges


def test_a_dataset_comes_back_with_its_roles(panel):
    tn.save(panel.data, "d.tsv")
    loaded = tn.load("d.tsv")
    assert loaded.variables == panel.data.variables
    pd.testing.assert_frame_equal(loaded.to_frame(), panel.data.to_frame())


def test_a_ranking_keeps_its_patients_only_when_asked(ranking):
    tn.save(ranking, "plain.json")
    tn.save(ranking, "full.json", with_patients=True)
    pd.testing.assert_frame_equal(tn.load("plain.json").table, ranking.table)
    assert tn.load("plain.json").patients is None
    pd.testing.assert_frame_equal(tn.load("full.json").patients, ranking.patients)
    with pytest.raises(tn.InputError, match=r"saved as \.json"):
        tn.save(ranking, "genes.tsv", with_patients=True)


@pytest.mark.parametrize("name", ["t.tsv", "t.csv", "t.csv.gz", "t.json", "t.xlsx", "t.parquet"])
def test_a_table_comes_back_with_its_names_as_text(name):
    table = pd.DataFrame(
        {"id": ["007", "1e3"], "call": ["+/+", "NA"], "p": [1 / 4, None], "kept": [True, False]}
    )
    tn.save(table, name)
    pd.testing.assert_frame_equal(tn.load(name), table)


def test_a_result_is_saved_as_the_command_saves_it(cross, run):
    tn.save(cross.truth, "m.json")
    assert run("perturb", "m.json", "--do", "Gene1=1", "-o", "command.csv").status == 0
    tn.save(tn.perturb("m.json", do={"Gene1": 1}), "python.csv")
    assert Path("python.csv").read_bytes() == Path("command.csv").read_bytes()
    with pytest.raises(tn.InputError, match="Cannot save a str"):
        tn.save("m.json", "again.json")


def test_simulating_changes_no_file_that_is_there(run):
    Path("data.csv").write_text("mine")
    assert "would write over data.csv" in run("simulate", "cross", ".").error
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [("data.csv", "mine")]
    assert [run("simulate", "cross", "new").status for _ in range(2)] == [0, 0]
