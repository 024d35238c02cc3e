"""Tables that only resemble a fault are read as written, and rearranged ones as the original."""

import json

import numpy as np
import pandas as pd
import pytest
from reading import assert_same, cells, counts, locus, read_text, variable, written

import traitnet as tn
from traitnet.data.gap_codes import gap_codes
from traitnet.genetics.chromosomes import not_autosomes, x_chromosome

HAPMAP = pd.DataFrame(
    {"rs#": ["m1", "m2"], "alleles": ["A/G", "C/T"], "chrom": [1, 12], "pos": [100, 2000]}
    | dict.fromkeys(["strand", "assembly#", "center", "protLSID", "assayLSID", "panel"], "NA")
    | {"QCcode": "NA", "a": ["A", "Y"], "b": ["R", "T"], "c": ["N", "C"]}
)


@pytest.mark.parametrize(
    "levels",
    [(0, 2, 6, 48), (0, 3, 7, 56), (-20, 4, 25), (2, 4, 8, 16, 128), (1998, 2015, 2016, 2020)],
)
def test_the_levels_of_a_design_are_no_codes(levels):
    assert counts(tn.read(pd.DataFrame({"x": levels * 20})), "x") == {str(x): 20 for x in levels}


@pytest.mark.parametrize("last_day", [200, 264])
def test_the_end_of_a_trial_is_no_code(last_day):
    days = np.random.default_rng(0).normal(70, 15, 200).round(2)
    days[:15] = last_day
    assert cells(tn.read(pd.DataFrame({"days": days})), "days") == days.tolist()
    days[:15] = 1000
    with pytest.raises(tn.InputError, match="days holds 1000"):
        tn.read(pd.DataFrame({"days": days}))


@pytest.mark.parametrize("seed", range(5))
def test_sparse_counts_and_their_logarithms_hold_no_codes(seed):
    random = np.random.default_rng(seed)
    reads = random.negative_binomial(0.05, 0.02, (1000, 80)).astype(float)
    assert not gap_codes(reads)
    assert not gap_codes(np.log10(reads * random.uniform(0.7, 1.3, 80) + 0.001))
    reads[random.random(reads.shape) < 0.005] = 999
    assert list(gap_codes(reads)) == [999]


def test_a_steep_effect_of_age_is_no_jump():
    random = np.random.default_rng(0)
    years = random.integers(30, 70, 1000)
    frame = pd.DataFrame(
        {"Alter": years, "menopause": 1 * (years + random.normal(0, 2, 1000) > 51)}
    )
    assert not variable(tn.read(frame, covariates="Alter"), "Alter").discrete
    frame["y"] = random.normal(size=70)[years] + random.normal(size=1000)
    with pytest.raises(tn.InputError, match="y jumps"):
        tn.read(frame, covariates="Alter")


def test_sprague_dawley_is_no_standard_deviation(tmp_path):
    rats = "strain,a,b\nBN,1.5,2.1\nF344,2.5,2.2\nLEW,3.1,7.1\nWKY,4.2,1.1\n"
    assert read_text(tmp_path, rats + "SD,9.9,5.1\n").samples[-1] == "SD"
    assert read_text(tmp_path, rats + "SD,1.13,2.7\n").samples[-1] == "WKY"


def test_never_smokers_are_not_missing(tmp_path):
    rows = [f"f s{i} {i % 3} {0 if i == 0 else 1 + i % 2} {i % 3}\n" for i in range(30)]
    path = written(
        tmp_path, "people.txt", "FID IID smoking_status AD_status status\n" + "".join(rows)
    )
    data = tn.read(path)
    assert counts(data, "smoking_status") == {"0": 10, "1": 10, "2": 10}
    assert counts(data, "AD_status") == {"control": 14, "case": 15}
    assert counts(tn.read(path, covariates=str(path)), "status") == {"0": 10, "1": 10, "2": 10}


def test_genotype_heads_lines_or_calls():
    y = np.arange(60) / 7
    lines = pd.DataFrame({"y": y, "Genotype": np.arange(60) + 100})
    assert tn.read(lines).samples[:2] == ("100", "101")
    calls = [f"{a}/{b}" for a in "ABCDE" for b in "ABCDE" if a <= b] * 4
    assert len(counts(tn.read(pd.DataFrame({"y": y, "Genotype": calls})), "Genotype")) == 15
    three = tn.read(pd.DataFrame({"y": y[:3], "genotype": [0, 1, 2]}))
    assert cells(three, "genotype") == ["0", "1", "2"]


@pytest.mark.parametrize(
    "content",
    [
        HAPMAP.to_csv(),
        HAPMAP.to_csv(index=False, lineterminator="\n").replace("\n", ",\n"),
        HAPMAP.iloc[:, [0, 1, 2, 3, 11, 12, 13]].assign(ref=["A", "C"]).to_csv(index=False),
        HAPMAP.iloc[:, ::-1].to_csv(index=False),
        HAPMAP.iloc[:, [0, 1, 3, 2, *range(4, 14)]].to_csv(index=False),
        HAPMAP.iloc[:, [0, 1, 2, 3, 11, 12, 13]].to_csv(index=False),
        HAPMAP.rename(columns={"QCcode": "QC"}).to_csv(index=False),
        HAPMAP.assign(chrom=["1E+00", "1.2E+01"]).to_csv(index=False),
    ],
    ids=[
        "row numbers",
        "empty",
        "ref",
        "reversed",
        "swapped",
        "four columns",
        "renamed",
        "exponents",
    ],
)
def test_hapmap_columns_are_found_by_heading(tmp_path, content):
    data = read_text(tmp_path, content)
    assert dict(zip(data.samples, cells(data, "m1"), strict=True)) == {
        "a": "AA",
        "b": "AG",
        "c": None,
    }
    assert locus(data, "m2")[:2] == ("12", 2000)


def test_other_codes_beside_four_of_hapmaps_columns(tmp_path):
    table = HAPMAP.iloc[:, :4].assign(a=["A", "B"], b=["H", "H"], c=["B", "A"])
    assert cells(read_text(tmp_path, table.to_csv(index=False)), "m1") == ["A", "H", "B"]


def test_inbred_lines_counted_in_hapmaps_layout(tmp_path):
    table = HAPMAP.iloc[:, :4].assign(a=[0, 2], b=[2, 2], c=[2, 0])
    assert cells(read_text(tmp_path, table.to_csv(index=False)), "m1") == ["0", "2", "2"]


def test_totals_below_plinks_export(tmp_path):
    rows = "".join(f"f s{i} 0 0 1 -9 {i % 3}\n" for i in range(6))
    export = f"FID IID PAT MAT SEX PHENOTYPE rs1_A\n{rows}"
    assert_same(read_text(tmp_path, f"{export}Total . 0 0 6 -54 6\n"), read_text(tmp_path, export))


def test_a_row_of_units_is_no_marker(tmp_path):
    header, rest = HAPMAP.to_csv(index=False).split("\n", 1)
    with pytest.raises(tn.InputError, match="row 2 has neither a position nor a call"):
        read_text(tmp_path, f"{header}\nname{',-' * 13}\n{rest}")


def test_reversed_phenotype_files(tmp_path):
    bed = pd.DataFrame(
        {"#chr": [1, 2], "start": [9, 19], "end": [10, 20], "gene_id": ["G1", "G2"]}
        | {"a": [1.5, 0.5], "b": [2.5, 0.7]}
    )
    turned = bed[["a", "b", "gene_id", "end", "start", "#chr"]]
    assert_same(*(read_text(tmp_path, x.to_csv(index=False)) for x in (bed, turned)))
    with pytest.raises(tn.InputError, match="<Trait> in its last column"):
        read_text(tmp_path, "height\t<Trait>\n1.5\ta\n-999\tb\n")


def test_tassel_markers_in_iupac_letters(tmp_path):
    data = read_text(tmp_path, "<Marker>\tm1\tm2\na\tA\tC\nb\tR\tN\nc\tG\tT\n")
    assert variable(data, "m1").states == ("AA", "AG", "GG")
    assert cells(data, "m2") == ["CC", None, "TT"]


def test_an_individual_need_not_be_in_every_file_of_genotypes(tmp_path):
    written(tmp_path, "one.csv", "id,m1\na,A\nb,H\nc,B\n")
    written(tmp_path, "two.csv", "id,m2\nd,H\nc,A\na,B\n")
    control = {"crosstype": "f2", "geno": ["one.csv", "two.csv"]}
    data = tn.read(written(tmp_path, "cross.json", json.dumps(control)))
    assert data.samples == ("a", "b", "c", "d")
    assert (cells(data, "m1"), cells(data, "m2")) == (["A", "H", "B", None], ["B", None, "A", "H"])


@pytest.mark.parametrize(
    ("number", "megabases", "is_x"),
    [(30, (51, 139), True), (39, (24, 124), True), (19, (56, 126), True), (30, (45, 43), False)],
)
def test_x_numbered_after_the_autosomes(number, megabases, is_x):
    random = np.random.default_rng(0)
    male, names = np.arange(60) % 2, [f"m{i}" for i in range(50)]
    calls = random.integers(0, 3, (60, 50))
    calls[male == 1, 25:] = random.integers(0, 2, (30, 25))
    places = np.concatenate([np.linspace(1e6, end * 1e6, 25).round() for end in megabases])
    markers = pd.DataFrame(
        {"marker": names, "chr": np.repeat([number - 1, number], 25), "pos": places}
    )
    frame = pd.DataFrame(calls, columns=names).assign(sex=np.where(male, "M", "F"))
    data = tn.read(frame, genotypes="m*", map=markers)
    assert x_chromosome(data.variables, data.genome) == (str(number) if is_x else None)
    assert (str(number) in not_autosomes(data.variables, data.genome)) == is_x
    assert set(cells(data, "m49")[1::2]) == {"0", "2" if is_x else "1"}
