"""The folders of troublesome tables, each held to its EXPECT.md."""

import numpy as np
import pandas as pd
import pytest
from reading import assert_same, cells, counts

import traitnet as tn


@pytest.fixture
def case(reference, monkeypatch):
    return lambda name: monkeypatch.chdir(reference / "cases" / name)


def best(scan):
    top = scan.table.loc[scan.table["lod"].idxmax()]
    return top["marker"], round(top["lod"], 3), top["n"]


GENES = [f"GENE{i}" for i in range(1, 9)]
SAMPLES = tuple(f"s{i}" for i in range(1, 13))


def test_gct_says_which_rows_and_columns_are_data(case):
    case("gct-1.3")
    data = tn.read("a.gct")
    assert (data.samples, list(data.names)) == (SAMPLES, GENES)
    assert cells(data, "GENE1")[:2] == [6.24, 4.79]


@pytest.mark.parametrize("name", ["e.bed", "fastqtl.bed"])
@pytest.mark.parametrize("beside", [[], ["g.vcf"]])
def test_the_fourth_column_of_a_bed_names_the_phenotype(case, name, beside):
    case("qtltools-bed")
    data = tn.read(*beside, name)
    assert data.samples == SAMPLES
    assert [v.name for v in data.variables if v.role == "trait"] == GENES
    assert {data.genome.locus(gene).chromosome for gene in GENES} == {"1", "2"}


def test_ids_that_r_rewrote_are_all_matched(case, caplog):
    case("ids-rewritten-by-r")
    data = tn.read("genotypes.csv", "traits.csv")
    assert set(data.samples) == set(pd.read_csv("traits.csv")["id"])
    assert "60 ids as R rewrites them" in caplog.text
    assert best(tn.scan(data)) == ("mk3", 6.495, 90)


def test_minus_nine_is_missing_in_plinks_tables(case):
    case("minus-nine-phenotype")
    data = tn.read("panel.vcf", "traits.pheno")
    assert data.to_frame()["silking"].mean() == pytest.approx(72.687, abs=5e-4)
    assert best(tn.scan(data)) == ("mk6", 14.728, 93)


def test_plinks_phenotypes_have_plinks_codes(case):
    case("plink-pheno-minus-nine")
    assert counts(tn.read("g.bed", "status.phe"), "PHENO1") == {"control": 3, "case": 6}
    assert tn.read("g.bed", "bmi.phe").to_frame()["PHENO1"].count() == 10
    assert tn.read("g.bed", "named.phe").to_frame()[["BMI", "change"]].count().tolist() == [10, 10]


def test_plink_knows_people_by_family_and_id(case):
    case("plink-family-ids")
    data = tn.read("g.bed", "some.phe")
    assert data.samples == ("fam1_1", "fam2_2", "fam3_3")
    assert cells(data, "height") == [171.5, 165.2, 180.1]


@pytest.mark.parametrize(("name", "code"), [("zscores.csv", -9), ("code999.csv", 999)])
def test_a_code_for_missing_stops_the_run(case, run, name, code):
    case("missing-codes")
    assert f"--missing {code}" in run("learn", name).error
    gaps = run("inspect", name, "--missing", code).table["missing"].tolist()
    assert gaps == run("inspect", "blank.csv").table["missing"].tolist() == [0, 12, 12, 0]
    assert run("inspect", name, "--not-missing", code).table["missing"].sum() == 0


def test_numbered_batches_are_labels(case):
    case("numbered-batches")
    assert best(tn.scan("panel.vcf", "traits.csv", covariates="batch")) == ("mk18", 14.366, 160)
    assert_same(
        tn.read(tn.read("traits.csv"), covariates="batch"),
        tn.read("traits.csv", covariates="batch"),
    )
    renamed = pd.read_csv("traits.csv").rename(columns={"batch": "tanda"})
    for frame in renamed, renamed[7:]:
        with pytest.raises(tn.InputError, match=r"discrete='tanda'.*continuous='tanda'"):
            tn.read(frame, covariates="tanda")


@pytest.mark.parametrize("name", ["meansd.csv", "meansem.csv", "title3.csv"])
def test_titles_and_summaries_are_no_individuals(case, name):
    case("summary-rows")
    assert_same(tn.read(name), tn.read("ref.csv"))


@pytest.mark.parametrize("kind", ["polars", "lazy", "arrow", "anndata", "sparse"])
def test_any_data_frame_gives_what_pandas_gives(case, kind):
    case("polars-and-anndata")
    frame = pd.read_csv("data.csv")
    if kind in ("polars", "lazy"):
        data = pytest.importorskip("polars").scan_csv("data.csv")
        data = data if kind == "lazy" else data.collect()
    elif kind == "arrow":
        data = pytest.importorskip("pyarrow.csv").read_csv("data.csv")
    else:
        from scipy.sparse import csr_matrix

        table = frame.set_index(pd.Index(frame["id"].to_numpy(), dtype=object))
        genes = table[["geneA", "geneB"]]
        values = genes.to_numpy() if kind == "anndata" else csr_matrix(genes.to_numpy())
        about = pd.DataFrame(index=genes.columns.astype(object))
        data = pytest.importorskip("anndata").AnnData(values, table[["snp1", "snp2"]], about)
    assert_same(tn.read(data), tn.read(frame))
    assert best(tn.scan(data, genotypes="snp*", traits="geneA")) == ("snp1", 6.349, 60)


def test_a_record_number_is_no_variable_and_a_patient_counts_once(case):
    case("patient-numbers")
    data = tn.read("discrete.csv")
    assert (list(data.names), len(data)) == (["rs1", "hiv"], 50)
    frame = pd.read_csv("discrete.csv").assign(load=np.arange(200) / 7)
    for name in "patient", "Krankenakte":
        assert list(tn.read(frame.rename(columns={"patient": name})).names) == [*data.names, "load"]


@pytest.mark.parametrize("files", [["merged.csv"], ["genotypes.csv", "plots.csv"]])
def test_replicated_lines_are_averaged(case, run, files):
    case("replicated-plots")
    result = run("scan", *files)
    assert "300 rows are 50 lines, with 6 each" in result.err
    assert not result.table["significant"].any()
    best = result.table.iloc[0]
    assert (best["marker"], best["n"], round(best["lod"], 3)) == ("chr4_1000000", 50, 1.67)
    plots = pd.read_csv(files[-1])
    numbered = plots.assign(id=[f"p{i}" for i in range(300)])[::-1]
    means = tn.read(*files[:-1], numbered).to_frame()["yield"].sort_index()
    assert means.tolist() == pytest.approx(plots.groupby("line")["yield"].mean().tolist())
