import csv
import io
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from traitnet._core.errors import InputError
from traitnet.cli.output import emit
from traitnet.io.results import write_table
from traitnet.io.tables.table import text_rows

NAMES = ["+/+", "=1+1", 'a,"b"\tc', "-1"]
TABLE = pd.DataFrame(
    {
        "node": NAMES,
        "value": [0.1 + 0.2, -1234.5678, np.nan, 1e-300],
        "sure": pd.array([True, False, None, True]),
        "n": [1, 2, 3, 4],
        "support": np.nan,
    }
)


def test_a_pipe_gets_full_precision_tsv(capsys):
    emit(TABLE)
    assert list(csv.reader(capsys.readouterr().out.splitlines(), delimiter="\t")) == [
        ["node", "value", "sure", "n", "support"],
        ["+/+", "0.30000000000000004", "true", "1", ""],
        ["=1+1", "-1234.5678", "false", "2", ""],
        [NAMES[2], "", "", "3", ""],
        ["-1", "1e-300", "true", "4", ""],
    ]


def test_a_pipe_gets_utf8_whatever_the_locale(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", newline=""))
    emit(pd.DataFrame({"node": ["IFN-β"]}))
    sys.stdout.flush()
    assert sys.stdout.buffer.getvalue().decode() == "node\nIFN-β\n"


def test_a_wide_table_is_shown_in_panels(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    emit(pd.DataFrame({"node": ["Ak2"]} | {f"long_heading_{i}": [i + 0.5] for i in range(8)}))
    lines = capsys.readouterr().out.splitlines()
    assert max(len(re.sub(r"\x1b.*?m", "", line)) for line in lines) <= 80
    rows = [" ".join(line.split()) for line in lines if "Ak2" in line]
    assert rows == ["Ak2 0.5 1.5 2.5 3.5 4.5", "Ak2 5.5 6.5 7.5"]


def test_a_terminal_gets_rounded_plain_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    emit(pd.concat([TABLE.assign(node="[red]x[/]")] * 250))
    out = capsys.readouterr().out
    assert "[red]x[/]" in out
    assert "-1,235" in out
    assert "support" not in out
    assert "600 more rows" in out


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.tsv.gz", "t.xlsx", "t.parquet"])
def test_a_saved_table_reads_back(tmp_path, name):
    write_table(TABLE, tmp_path / name)
    header, *rows = text_rows(tmp_path / name)
    cells = pd.DataFrame(rows, columns=header)
    assert cells["node"].tolist() == NAMES
    assert cells["value"].tolist()[1:] == ["-1234.5678", "", "1e-300"]


def test_json_has_one_object_per_row(tmp_path):
    write_table(TABLE, tmp_path / "t.json")
    rows = json.loads((tmp_path / "t.json").read_text())
    assert rows[0] == {"node": "+/+", "value": 0.1 + 0.2, "sure": True, "n": 1, "support": None}


def test_a_spreadsheet_finds_no_formula(tmp_path):
    write_table(TABLE, tmp_path / "t.csv")
    saved = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert saved[1:] == ["'+/+", "'=1+1", NAMES[2], "-1"]
    write_table(TABLE, tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("name", ["t.docx", "absent/t.csv"])
def test_a_path_that_cannot_hold_a_table_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot"):
        write_table(TABLE, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install 'traitnet\[parquet\]'"):
        write_table(TABLE, tmp_path / "t.parquet")


def test_inspecting_a_plain_table_imports_nothing_slow(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    code = (
        "import sys; from traitnet.cli import main; main(['inspect', 't.csv']);"
        "assert not {'rich.table', 'clevercsv', 'scipy', 'numba', 'cyvcf2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
