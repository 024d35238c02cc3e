"""Crosses and variant files written here, so that every call is known."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from reading import assert_same, cells, locus, notes, vcf, written

from traitnet._core.errors import InputError
from traitnet.io.genotypes import variants
from traitnet.io.study.read import read

CROSS = [
    ["weight", "sex", "m1", "m2"],
    ["", "", "1", "X"],
    ["", "", "2.5", "10"],
    ["21.5", "f", "A", "H"],
    ["-", "m", "C", "H"],
    ["23.5", "m", "H", "A"],
    ["20.5", "f", "B", "A"],
]
QTL2 = {
    "geno.csv": "# two markers\nmarker,01,02,03\nm1,N,Y,-\nm2,Y,Y,N\n",
    "pheno.csv": "id,y\n03,3.5\n01,1.5\n02,x\n",
    "covar.csv": "id,sex\n01,0\n02,1\n03,0\n",
    "map.csv": "marker,chr,pos\nm1,1,0\nm2,2,7.5\n",
}
CONTROL = {
    "crosstype": "riself",
    "geno": "geno.csv",
    "geno_transposed": True,
    "pheno": "pheno.csv",
    "covar": "covar.csv",
    "gmap": "map.csv",
    "genotypes": {"N": 1, "Y": 2},
    "sex": {"covar": "sex", "0": "female", "1": "male"},
    "na.strings": ["-", "x"],
}


def csv_text(rows):
    return "\n".join(map(",".join, rows)) + "\n"


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("positions", [False, True])
def test_a_cross_is_read_with_its_map_and_males_as_homozygotes(tmp_path, rotated, positions):
    rows = CROSS if positions else CROSS[:2] + CROSS[3:]
    data = read(written(tmp_path, "c.csv", csv_text(zip(*rows, strict=True) if rotated else rows)))
    assert [v.role for v in data.variables] == ["trait", "covariate", "genotype", "genotype"]
    assert cells(data, "weight") == [21.5, None, 23.5, 20.5]
    assert cells(data, "m1") == ["A", None, "H", "B"]
    assert cells(data, "m2") == ["H", "B", "A", "A"]
    assert locus(data, "m1").position == (2.5 if positions else None)
    assert "marker of a cross" in notes(data)["m1"]


def test_a_table_whose_first_value_is_missing_is_no_cross(tmp_path):
    data = read(written(tmp_path, "t.csv", "y,a,b\n,1,2\n,2,2\n1.5,1,1\n2.5,2,1\n"))
    assert cells(data, "a") == ["1", "2", "1", "2"]


def zipped(path, control):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**QTL2, "cross.json": json.dumps(control)}.items():
            archive.writestr(f"study/{name}", content)
    return path


def test_a_control_file_gives_the_codes(tmp_path):
    data = read(zipped(tmp_path / "cross.zip", CONTROL))
    assert data.samples == ("01", "02", "03")
    assert (cells(data, "m1"), cells(data, "y")) == (["N", "Y", None], [1.5, None, 3.5])
    assert cells(data, "sex") == ["female", "male", "female"]
    assert (locus(data, "m2").chromosome, locus(data, "m2").position) == ("2", 7.5)


def test_a_zip_reaches_nothing_outside_itself(tmp_path):
    outside = written(tmp_path, "pheno.csv", QTL2["pheno.csv"])
    for name in (str(outside), "../pheno.csv", "../../pheno.csv"):
        with pytest.raises(InputError, match="which is not in"):
            read(zipped(tmp_path / "cross.zip", CONTROL | {"pheno": name}))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cross.zip", "pheno.csv"]


@pytest.fixture
def panel(tmp_path):
    """The same random calls as VCF, BCF, bed and pgen."""
    import bed_reader

    cyvcf2, pgenlib = pytest.importorskip("cyvcf2"), pytest.importorskip("pgenlib")
    random = np.random.default_rng(1)
    calls = random.binomial(2, np.linspace(0.02, 0.9, 12), size=(30, 12)).astype(np.int8)
    calls[random.random(calls.shape) < 0.1] = -1
    ids, names = [f"p{i}" for i in range(30)], [f"rs{i}" for i in range(12)]
    spelt = np.array(["0/0", "1|0", "1/1", "./."])[calls.T]
    records = [f"1 {10 * i + 10} rs{i} T C GT {' '.join(row)}" for i, row in enumerate(spelt)]
    source = cyvcf2.VCF(vcf(tmp_path, " ".join(ids), *records, name="p.vcf"))
    with cyvcf2.Writer(str(tmp_path / "p.bcf"), source, mode="wb") as writer:
        for record in source:
            writer.write_record(record)
    properties = {"iid": ids, "sid": names, "bp_position": range(10, 130, 10)}
    properties |= {"chromosome": ["1"] * 12, "allele_1": ["C"] * 12, "allele_2": ["T"] * 12}
    bed_reader.to_bed(tmp_path / "p.bed", np.where(calls < 0, np.nan, calls), properties)
    with pgenlib.PgenWriter(bytes(tmp_path / "p.pgen"), 30, 12) as writer:
        for column in calls.T:
            writer.append_biallelic(np.where(column < 0, -9, column).astype(np.int8))
    return calls


@pytest.mark.parametrize("name", ["p.vcf", "p.bcf", "p.bed", "p.pgen", "p.bim", "p"])
def test_every_variant_format_gives_the_calls(tmp_path, panel, name):
    path = tmp_path / name
    data = read(path)
    np.testing.assert_array_equal(np.transpose(data.columns), panel)
    assert {v.states for v in data.variables} == {("TT", "TC", "CC")}
    assert_same(data, read(tmp_path / "p.vcf"))
    assert "cross" not in notes(data)["rs2"]
    assert list(read(path, region="chr1:20-40", markers="rs[2-9]").names) == ["rs2", "rs3"]
    # Frequency is that among the individuals who survive the join.
    traits = pd.DataFrame({"y": 0.5}, index=[f"p{i}" for i in range(9, -1, -1)])
    frequency = np.ma.masked_less(panel[:10], 0).mean(axis=0) / 2
    common = np.flatnonzero(abs(frequency - 0.5) <= 0.29)
    joined = read(traits, path, min_maf=0.21, drop="y")
    np.testing.assert_array_equal(np.transpose(joined.columns), panel[9::-1, common])


@pytest.mark.usefixtures("panel")
def test_mismatched_damaged_and_oversized_variant_files_are_refused(tmp_path, monkeypatch):
    written(tmp_path, "cut.vcf", (tmp_path / "p.vcf").read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short at the record after 1:110"):
        read(tmp_path / "cut.vcf")
    monkeypatch.setattr(variants, "MAX_GENOTYPE_BYTES", 5 * 30)
    for name in ("p.vcf", "p.bed", "p.pgen"):
        with pytest.raises(InputError, match="limit of 0 GB of genotypes"):
            read(tmp_path / name)
    written(tmp_path, "p.bim", "1 rs0 0 10 C T\n")
    with pytest.raises(InputError, match="30 samples and 1 variant take 11"):
        read(tmp_path / "p.bed")


def test_a_blank_line_in_a_vcf_is_skipped_and_an_unfinished_one_is_refused(tmp_path):
    whole = vcf(tmp_path, "a b", "1 5 v A T GT 0/0 0/1").read_text()
    for content in (whole + "\n", (whole + "\n").replace("\n", "\r\n")):
        assert cells(read(written(tmp_path, "blank.vcf", content)), "v") == ["AA", "AT"]
    with pytest.raises(InputError, match="after 1:5"):
        read(written(tmp_path, "cut.vcf", whole + "1\t20"))


def test_dosages_are_kept_unless_calls_are_asked_for(tmp_path):
    path = vcf(tmp_path, "a b c d", "1 5 d A T GT:DS 0/0:0.05 0/1:1.37 1/1:. ./.:.")
    data = read(path)
    assert cells(data, "d") == [0.05, 1.37, 2, None]
    assert "dosage of T" in notes(data)["d"]
    assert cells(read(path, hard_calls=True), "d") == ["AA", "AT", "TT", None]


def test_pgen_dosages_are_kept(tmp_path):
    pgenlib = pytest.importorskip("pgenlib")
    with pgenlib.PgenWriter(bytes(tmp_path / "d.pgen"), 3, 1, dosage_present=True) as writer:
        writer.append_dosages(np.array([0.25, 1.5, -9]))
    written(tmp_path, "d.pvar", "#CHROM\tPOS\tID\tREF\tALT\n1\t5\td\tA\tT\n")
    written(tmp_path, "d.psam", "#IID\tSEX\tPHENO1\na\t1\t1.5\nb\t2\t-9\nc\tNA\t2.5\n")
    data = read(tmp_path / "d.pgen")
    assert [cells(data, name) for name in ("d", "sex", "PHENO1")] == [
        [0.25, 1.5, None],
        ["male", "female", None],
        [1.5, None, 2.5],
    ]


SEXES = pd.DataFrame({"sex": ["F", "F", "M", "M"]}, index=list("abcd"))


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("X 9000000 x A T GT 0/1 0/0 1 0", ["AT", "AA", "TT", "AA"]),
        ("X 9000000 x A T GT 0/1 0/1 1/1 0/1", ["AT", "AT", "TT", None]),
        ("X 1000000 x A T GT 0/1 0/1 1/1 0/1", ["AT", "AT", "TT", "AT"]),
        ("23 9000000 x A T GT 0/1 0/0 0/1 1/1", ["AT", "AA", "AT", "TT"]),
        ("X 9000000 x A T GT:DS 0/1:1.1 0/0:0 1:0.9 0:0.1", [1.1, 0, 1.8, 0.2]),
        ("X 9000000 x A T DS 1.1 0 0.9 0.1", [1.1, 0, 1.8, 0.2]),
        ("X 9000000 x A T DS 1.1 0 1.9 0.1", [1.1, 0, 1.9, 0.1]),
    ],
)
def test_x_is_coded_by_sex(tmp_path, record, expected):
    assert cells(read(vcf(tmp_path, "a b c d", record), SEXES), "x") == expected
