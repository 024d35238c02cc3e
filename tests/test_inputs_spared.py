"""No command writes over a file that it reads."""

import os
from pathlib import Path

import pytest

import traitnet as tn
from traitnet._core import files


def contents():
    return {file.name: file.read_bytes() for file in Path().iterdir()}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tn.simulate("cross", ".", traits=4, chromosomes=2, markers=2, samples=60)
    rows = range(30)
    Path("geno.csv").write_text("id,m1\n" + "".join(f"i{i},{'AHB'[i % 3]}\n" for i in rows))
    Path("pheno.csv").write_text("id,iron\n" + "".join(f"i{i},{i * 7 % 19 / 4}\n" for i in rows))
    Path("cross.yaml").write_text(
        "crosstype: f2\ngeno: geno.csv\npheno: pheno.csv\ngenotypes: {A: 1, H: 2, B: 3}\n"
    )
    Path("set.bed").write_bytes(b"\x6c\x1b\x01\xb8")
    Path("set.bim").write_text("1 rs1 0 100 A G\n")
    Path("set.fam").write_text("".join(f"f{i} i{i} 0 0 1 {i}.5\n" for i in range(4)))
    Path("soft.csv").symlink_to("data.csv")
    Path("bim.csv").symlink_to("set.bim")
    Path("fam.csv").symlink_to("set.fam")
    os.link("data.csv", "hard.csv")


@pytest.mark.parametrize(
    "command",
    [
        "inspect data.csv -o data.csv",
        "inspect data.csv -odata.csv",
        "inspect data.csv -o=data.csv",
        "inspect data.csv --output=./data.csv",
        "inspect data.csv -o soft.csv",
        "inspect soft.csv -o data.csv",
        "inspect data.csv -o hard.csv",
        "inspect set.bed -o bim.csv",
        "inspect set -o fam.csv",
        "scan cross.yaml -o pheno.csv",
        "convert edges.csv edges.csv",
        "perturb truth.json -o truth.json",
        "fit data.csv --structure truth.json -o truth.json",
    ],
)
def test_a_command_spares_its_inputs(study, run, command):
    before = contents()
    assert "would write over" in run(*command.split()).error
    assert contents() == before


def test_an_earlier_result_can_be_replaced(study, run):
    for data in "data.csv", "pheno.csv":
        assert run("inspect", data, "-o", "columns.csv").status == 0
    assert "iron" in Path("columns.csv").read_text()


def test_python_can_save_over_what_it_loaded(study, run):
    run("perturb", "truth.json", "-o", "truth.json")
    network = tn.load("truth.json")
    tn.save(network, "truth.json")
    assert tn.load("truth.json").edges == network.edges


def test_a_planned_output_is_refused_as_soon_as_it_is_opened(study):
    with files.sparing_inputs():
        files.check_target("soft.csv")
        with pytest.raises(tn.InputError, match=r"write over soft\.csv"):
            files.read_bytes("data.csv")


def test_filling_a_folder_changes_no_file_in_it(study):
    def fill(data):
        with files.filling(".") as scratch:
            (scratch / "another.csv").write_text("new")
            (scratch / "data.csv").write_bytes(data)

    before = contents()
    with pytest.raises(tn.InputError, match=r"write over data\.csv"):
        fill(b"other data")
    assert contents() == before
    fill(before["data.csv"])
    assert contents() == before | {"another.csv": b"new"}
