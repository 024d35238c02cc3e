"""Tables as people save them, and the types and roles of their columns."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from reading import assert_same, cells, read_text, variable, written

from traitnet import read
from traitnet._core.errors import InputError
from traitnet.io import text
from traitnet.io.tables.table import decode, text_rows

CLEAN = """id,diet,snp,dose,weight,area
m1,chow,AG,0,21.5,1234.5
m2,crème,GG,2,-3.25,980.25
m3,chow,AA,1,,2000.75
m4,crème,AG,2,30.125,15.5
"""
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame(
    {
        "id": ["m1", "m2", "m3", "m4"],
        "diet": ["chow", "crème"] * 2,
        "snp": ["AG", "GG", "AA", "AG"],
        "dose": [0, 2, 1, 2],
        "weight": [21.5, -3.25, None, 30.125],
        "area": [1234.5, 980.25, 2000.75, 15.5],
    }
)
SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   ").replace("\n", " \n "),
    "decimal commas": EUROPEAN,
    "grouped": EUROPEAN.replace("1234", "1.234").replace("2000", "2\N{NO-BREAK SPACE}000"),
    "grouped in quotes": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "split accents": CLEAN.replace("è", "e\N{COMBINING GRAVE ACCENT}", 1),
    "title": "Diet study\n\n" + CLEAN,
    "padded title": "Diet study;;;;;\nExported;3 May;;;;\n;;;;;\n" + EUROPEAN,
    "comments": '# 5" cages, a, b, c, d, e\n# by lot\n' + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("m3", "\n  \n,,,,,\nm3") + "\n,,,,,\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "other gap": CLEAN.replace(",,", ",#N/A,"),
    "gap in words": CLEAN.replace(",,", ",None,"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "whole numbers with a point": CLEAN.replace(",2,", ",2.0,"),
    "totals": CLEAN + "Total,,,5,48.375,4231\n",
    "row names": CLEAN.removeprefix("id,").replace(",", "\t"),
    "row numbers": FRAME.to_csv(),
    "allele order": CLEAN.replace("m4,crème,AG", "m4,crème,GA"),
}


def test_a_clean_table_gives_its_values_types_and_roles(tmp_path):
    data = read_text(tmp_path, CLEAN)
    assert data.samples == ("m1", "m2", "m3", "m4")
    assert [(v.name, v.role, v.role_known, v.states) for v in data.variables] == [
        ("diet", "trait", False, ("chow", "crème")),
        ("snp", "genotype", True, ("AA", "AG", "GG")),
        ("dose", "trait", False, ("0", "1", "2")),
        ("weight", "trait", False, ()),
        ("area", "trait", False, ()),
    ]
    assert cells(data, "weight") == [21.5, -3.25, None, 30.125]
    assert cells(data, "dose") == ["0", "2", "1", "2"]


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_result(tmp_path, way):
    assert_same(read_text(tmp_path, SAVED_AS[way]), read(FRAME))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.zip", "t.xls", "t.rds"])
def test_every_format_gives_the_clean_result(tmp_path, name):
    path = tmp_path / name
    if name == "t.xlsx":
        FRAME.to_excel(path, index=False, startrow=2, startcol=1)
    elif name == "t.parquet":
        FRAME.set_index("id").to_parquet(path)
    elif name == "t.rds":
        pytest.importorskip("rdata").write_rds(
            path, FRAME.astype(dict.fromkeys(["id", "diet", "snp"], object))
        )
    else:
        FRAME.to_csv(path, index=False)
    assert_same(read(path), read(FRAME))


@pytest.mark.parametrize("seed", range(150))
def test_random_mixtures_of_untidiness_lose_and_shift_no_cell(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(random.choice([4, 90]), random.integers(2, 6))).round(3)
    values[random.random(values.shape) < 0.2] = np.nan
    values = values[~np.isnan(values).all(axis=1)]
    separator = random.choice([",", ";", "\t", ", "])
    mark = "." if "," in separator else random.choice([".", ","])
    gap, quote = random.choice(["", "NA"]), random.choice(["", '"'])
    rows = [[f"t {i}" for i in range(values.shape[1])]]
    rows += [[gap if x != x else f"{x:.4f}".replace(".", mark) for x in row] for row in values]
    lines = [separator.join(quote + cell + quote for cell in row) for row in rows]
    for _ in range(random.integers(3)):
        blank = random.choice(["", " ", separator * (values.shape[1] - 1)])
        lines.insert(random.integers(len(lines) + 1), blank)
    ends = random.choice(["\n", "\r\n", "\r"], random.choice([1, len(lines)]))
    content = "".join(np.char.add(lines, ends))
    data = read_text(tmp_path, random.choice(["", "A title\n"]) + content)
    assert list(data.names) == rows[0]
    np.testing.assert_array_equal(data.matrix().T, values)


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="pilot", index=False)
        FRAME.to_excel(book, sheet_name="main", index=False)
    with pytest.raises(InputError, match=r"pilot, main.*`sheet`"):
        read(tmp_path / "t.xlsx")
    assert len(read(tmp_path / "t.xlsx", sheet="main")) == 4


LONG = "a,b\n" + "".join(f"{i}.5,{i}.25\n" for i in range(100))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n,,\n", "is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "row 3 has 2 cells, but the header has 3"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells, but the header has 2"),
        ("a,b\n1,2,3\n", "row 2 has 3 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 2 has 4 cells"),
        ("a\n1,5\n2,5\n", "row 2 has 2 cells"),
        (LONG + "1\n", "row 102 has 1 cell"),
        (LONG + "1,2,3\n", "row 102 has 3 cells"),
        (LONG + '1,"2\n3,4\n', "row 102: a quotation mark"),
        (LONG + "1,dead\n", "row 102: b holds 'dead', which is not a number"),
        (LONG + '1,"1,234"\n', "row 102: b holds '1,234', but the decimal mark"),
        (LONG.replace("5\n", "5 kg\n"), "row 2: b holds '0.25 kg'"),
        ("a,b\nkg,cm\n1.5,2.5\n3.5,1.5\n", "row 2: a holds 'kg'"),
        (LONG.removeprefix("a,b\n"), "starts with data"),
        ("a\tb\n1,234\t1\n2,345\t2\n", "'1,234', which can be read in two ways"),
        ("a;b\n1.234;1\n987;2\n", "'1.234', which can be read in two ways"),
        ("id,a\nx,1\ny,2\nx,3\n", "'x' in both row 2 and row 4"),
        ("id,a\nx,1\n,2\n", "row 3 has no id"),
        ("s,a\nmale,1\nmale,2\nMale,3\n", "row 4: s holds 'Male', while other cells hold 'male'"),
        ("g\nAA\nAG\nGG\nAG\nA?\n", r"row 6: g holds 'A\?', which is not a genotype"),
        (gzip.compress(CLEAN.encode(), mtime=0), "not (a table of )?text"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, content)


def test_the_decimal_mark_can_be_given(tmp_path):
    content = "a\tb\n1,234\t1\n2,345\t2\n"
    assert cells(read_text(tmp_path, content, decimal=","), "a") == [1.234, 2.345]
    assert cells(read_text(tmp_path, content, decimal=".", continuous="a"), "a") == [1234, 2345]


def test_a_long_table_may_change_after_its_first_rows(tmp_path):
    rows = [f"{i}.5,{'x' if i < 70 else '007'},TRUE\n" for i in range(20_000)]
    data = read_text(tmp_path, "a,b,c\n" + "".join(rows) + "none,7,FALSE\n", discrete="b")
    assert cells(data, "a")[-2:] == [19_999.5, None]
    assert variable(data, "b").states == ("007", "7", "x")
    assert variable(data, "c").states == ("FALSE", "TRUE")


@pytest.mark.parametrize(
    ("written_states", "states", "role"),
    [
        ("10 2 -1 2", "-1 2 10", "trait"),
        ("02 10 01 02", "01 02 10", "trait"),
        ("0 2+ 1 0", "0 1 2+", "trait"),
        ("T10 T2 T1 T2", "T1 T2 T10", "trait"),
        ("case control case", "control case", "trait"),
        ("+ - NA +", "+ -", "trait"),
        ("wt null het wt", "het null wt", "trait"),
        ("A B A", "A B", "trait"),
        ("A B AB O A", "A AB B O", "trait"),
        ("B H A C - D", "A H B", "genotype"),
        ("b h a -", "a h b", "genotype"),
        ("BB AB AA NC", "AA AB BB", "genotype"),
        ("BB SB SS", "SS SB BB", "genotype"),
        ("GG GC CG CC NN 00", "CC CG GG", "genotype"),
        ("G/G A/G A/A ./.", "A/A A/G G/G", "genotype"),
        ("1|1 1|0 0|1 0|0", "0|0 0|1 1|1", "genotype"),
        ("aa Aa AA", "AA Aa aa", "genotype"),
        ("-/- +/- +/+", "+/+ +/- -/-", "genotype"),
    ],
)
def test_states_are_ordered_whatever_the_order_of_rows(tmp_path, written_states, states, role):
    for step in (1, -1):
        rows = [f"s{i},{cell}" for i, cell in enumerate(written_states.split()[::step])]
        found = variable(read_text(tmp_path, "\n".join(["id,x", *rows])), "x")
        assert (found.states, found.role) == (tuple(states.split()), role)


def test_numeric_types_match_a_column_by_column_count():
    random = np.random.default_rng(0)
    values = random.integers(random.integers(1, 9, size=300), size=(40, 300)) * 3.0 - 4
    values[random.random(values.shape) < 0.3] = np.nan
    values[35, ::7] = 0.5
    frame = pd.DataFrame(values).add_prefix("c")
    data = read(frame)
    for name, column in frame.items():
        known = column.dropna()
        assert variable(data, name).discrete == (known.nunique() <= 5 and all(known % 1 == 0))
    np.testing.assert_array_equal(data.to_frame().astype(float), values)


def test_options_set_roles_and_types_and_the_most_precise_wins(tmp_path):
    options = {"covariates": "d*", "genotypes": ["dose"], "continuous": "snp", "traits": "*ght"}
    data = read_text(tmp_path, CLEAN, **options)
    assert {v.name: v.role for v in data.variables} == {
        "diet": "covariate",
        "snp": "genotype",
        "dose": "genotype",
        "weight": "trait",
    }
    assert cells(data, "snp") == [1, 2, 0, 1]
    assert variable(data, "snp").allele == "G"
    assert not variable(read(FRAME, discrete="weight"), "weight").role_known
    assert list(read(FRAME, drop="diet,area").names) == ["snp", "dose", "weight"]


def test_options_apply_to_a_dataset_as_to_its_table():
    data = read(FRAME)
    assert read(data) is data
    options = {"covariates": "diet", "continuous": ["dose", "snp"], "discrete": "area"}
    assert_same(read(data, **options), read(FRAME, **options))
    assert_same(read(data.to_frame()), data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"genotypes": "wieght"}, "Did you mean 'weight'"),
        ({"genotypes": "Q*"}, r"no column 'Q\*'"),
        ({"genotypes": "dose", "covariates": "dose"}, "both `genotypes` and `covariates`"),
        ({"continuous": "diet"}, "diet holds 'chow', which is not a number"),
        ({"outcome": "dose"}, "needs two values"),
        ({"id": "mouse"}, "'mouse', which no table has"),
        ({"genotype": "dose"}, "Did you mean 'genotypes'"),
        ({"genotypes": "weight"}, "between 0 and 2"),
    ],
)
def test_a_faulty_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        read(FRAME, **options)


def test_other_missing_values_can_be_named(tmp_path):
    content = "a,b,region\n1.5,0,NA\n-9,1,EU\n2.5,2,\n3.5,0,EU\n"
    with pytest.raises(InputError, match="row 2: region holds 'NA', beside empty cells and EU"):
        read_text(tmp_path, content)
    with pytest.raises(InputError, match="row 3: a holds -9"):
        read_text(tmp_path, content, missing="NA")
    data = read_text(tmp_path, content, missing="NA", not_missing=-9)
    assert cells(data, "a") == [1.5, -9, 2.5, 3.5]
    assert cells(data, "region") == [None, "EU", None, "EU"]
    data = read_text(tmp_path, content, missing=["-9", "b=0", ""])
    assert cells(data, "a") == [1.5, None, 2.5, 3.5]
    assert cells(data, "b") == [None, "1", "2", None]
    assert cells(data, "region") == ["NA", "EU", None, "EU"]


def test_a_column_left_out_is_not_checked(tmp_path):
    assert list(read_text(tmp_path, LONG + "1,dead\n", drop="b").names) == ["a"]
    assert list(read_text(tmp_path, LONG + "1,dead\n", traits="a").names) == ["a"]


def test_reading_a_frame_leaves_it_free_to_change():
    frame = pd.DataFrame({"a": [1.5, 2.5]})
    data = read(frame)
    frame.iloc[0, 0] = 9.0
    assert cells(data, "a") == [1.5, 2.5]


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_frame_built_column_by_column_is_read_without_a_warning():
    ids = pd.Index(["m1", "m2", "m3"], name="id")
    columns = [pd.DataFrame({f"g{i}": [0.5, 1.5, i + 0.25]}, ids) for i in range(150)]
    data = read(pd.concat(columns, axis=1))
    assert data.samples == ("m1", "m2", "m3")
    assert cells(data, "g149") == [0.5, 1.5, 149.25]


def test_cells_are_text_exactly_as_written(tmp_path):
    rows = text_rows(written(tmp_path, "e.csv", "Edges\n\nfrom;to;\n007;NA;\n1.0;;\n"))
    assert rows == [["from", "to"], ["007", "NA"], ["1.0", ""]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    ["é", "µ,1\n", "°C,1\n", "Ñandú\n+/+\n+/-\n", "BMI,€\nA/G,G/G\n", "Größe,‰\n1,2\n", "a\n"],
)
def test_short_text_is_decoded(content, encoding):
    assert decode(content.encode(encoding)) == content


@pytest.mark.parametrize("name", ["big.csv", "big.csv.gz", "big.zip"])
def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(text, "MAX_TABLE_BYTES", 5000)
    content = b"a,b\n" + b"1,2\n" * 5000
    written(tmp_path, name, gzip.compress(content) if name.endswith("gz") else content)
    if name.endswith("zip"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("big.csv", content)
    with pytest.raises(InputError, match="holds more than"):
        read(tmp_path / name)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.rds", "t.zip", "t.vcf", "t.yaml"])
def test_a_misnamed_file_is_refused_by_name(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(written(tmp_path, name, CLEAN))
