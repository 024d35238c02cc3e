"""One way to name things, and messages that name options as the caller would."""

import logging

import pytest

import traitnet as tn
from traitnet._core.names import matching
from traitnet._core.spelling import spelt
from traitnet._core.streams import random_stream

NAMES = ["A", "B", "A,B", "rs1", "rs2", "x[1]", "Dup#1", "Dup#2"]


@pytest.fixture(scope="module")
def study():
    return tn.simulate("cross", samples=100, traits=4, chromosomes=2, markers=2)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("A", ["A"]),
        ("A,B", ["A,B"]),
        ("B, A", ["B", "A"]),
        (["rs*", "rs1"], ["rs1", "rs2"]),
        ("x[1]", ["x[1]"]),
        ("A,rs?", ["A", "rs1", "rs2"]),
        ("Dup", ["Dup#1", "Dup#2"]),
        (None, []),
    ],
)
def test_what_a_word_stands_for(words, expected):
    assert matching(words, NAMES) == expected


def test_a_list_with_commas_works_wherever_names_do(study):
    both = "Gene1,Gene2"
    assert set(tn.screen(study.truth, sources=both).table["source"]) == {"Gene1", "Gene2"}
    assert not {"Gene1", "Gene2"} & set(tn.read(study.data, drop=both).names)
    edges = tn.learn(study.data, forbid=f"*->{both}").edges
    assert not {"Gene1", "Gene2"} & {child for _, child in edges}


@pytest.mark.parametrize("spelling", ["A/B", "BA", "B|A"])
def test_a_genotype_can_be_given_in_any_spelling(study, spelling):
    marker = next(node.name for node in study.truth.nodes if "AB" in node.states)
    usual, other = (tn.perturb(study.truth, {marker: call}).table for call in ("AB", spelling))
    assert usual.equals(other)


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("--max-parents is -1.", "`max_parents` is -1."),
        ("Add `--method mcmc` (or --pcs).", "Add `method='mcmc'` (or `pcs`)."),
        ("Use `--hard-calls` or `--pcs 0`.", "Use `hard_calls=True` or `pcs=0`."),
        ("Add `--missing ''` or `--drop 'a b'`.", "Add `missing=''` or `drop='a b'`."),
        ("Try `traitnet select --pcs N`.", "Try `tn.select(pcs=N)`."),
        ("`plink2 --make-bed` on a--b.vcf, '--xy'", "`plink2 --make-bed` on a--b.vcf, '--xy'"),
        ("Cannot read my --old data.csv", "Cannot read my --old data.csv"),
    ],
)
def test_options_are_spelt_for_python(written, in_python):
    assert tn.learn  # loads the public functions, and so their keywords
    assert spelt(written) == in_python


def test_an_error_or_a_note_names_the_option_as_its_caller_would(run, tmp_path, caplog):
    tn.simulate("cross", tmp_path, traits=4)
    assert "--max-parents is -1" in run("learn", tmp_path / "data.csv", "--max-parents=-1").error
    with pytest.raises(tn.InputError, match=r"^`max_parents` is -1"):
        tn.learn(tmp_path / "data.csv", max_parents=-1)
    with caplog.at_level(logging.INFO, "traitnet"):
        tn.learn(tmp_path / "data.csv", pcs=0)
    assert "as `pcs` is 0" in caplog.text


def test_streams_differ_by_seed_name_and_task():
    keys = [(0, "a"), (1, "a"), (0, "b"), (0, "a", 0), (0, "a", 1), (0, "a", 0, 0)]
    assert len({random_stream(*key).random() for key in keys}) == len(keys)
    assert random_stream(0, "a", 1).random() == random_stream(0, "a", 1).random()
