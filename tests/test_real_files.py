"""Published files, against counts and LOD scores from R/qtl, bcftools and PLINK."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reading import assert_same, cells, counts, locus, notes

from traitnet._core.errors import InputError
from traitnet.genetics.markers import behaves_as_cross
from traitnet.io.study.read import read


@pytest.fixture(scope="module")
def facts(reference):
    return json.loads((reference / "data/facts.json").read_text())


@pytest.fixture
def within(reference, monkeypatch):
    return lambda folder: monkeypatch.chdir(reference / folder)


def marker_names(data):
    return [data.variables[i].name for i in markers(data)]


def markers(data):
    return [i for i, found in enumerate(data.variables) if found.role == "genotype"]


def missing_calls(data):
    return sum(int(data.gaps(i).sum()) for i in markers(data))


def present(expected):
    return {state: count for state, count in expected.items() if state != "missing"}


def lod(data, trait, marker):
    y, groups = data.columns[data.index(trait)], data.columns[data.index(marker)]
    known = ~np.isnan(y) & (groups >= 0)
    y, groups = y[known], groups[known]
    within_groups = sum(y[groups == g].var() * (groups == g).sum() for g in set(groups.tolist()))
    return len(y) / 2 * np.log10(y.var() * len(y) / within_groups) if len(y) > 3 else 0


def assert_peak(data, expected):
    peak = expected["scanone_mr_peak"]
    autosomal = [name for name in marker_names(data) if locus(data, name).chromosome != "X"]
    best = max(autosomal, key=lambda name: round(lod(data, peak["trait"], name), 9))
    assert (best, locus(data, best).chromosome) == (peak["marker"], peak["chr"])
    assert lod(data, peak["trait"], best) == pytest.approx(peak["lod"], abs=1e-4)
    assert counts(data, best) == present(expected["genotypes_at_peak"])
    assert behaves_as_cross(data)


def test_listeria_in_four_layouts(within, facts):
    within("data/rqtl-listeria")
    data, expected = read("listeria.csv"), facts["rqtl-listeria"]
    assert (len(data), len(markers(data))) == (expected["individuals"], expected["markers"])
    assert (
        len({locus(data, name).chromosome for name in marker_names(data)})
        == expected["chromosomes"]
    )
    tokens = expected["raw_genotype_tokens"]
    assert missing_calls(data) == expected["missing_genotypes"] + tokens["C"]
    calls = data.keep(markers(data)).to_frame().astype(object).stack().value_counts()
    assert calls.to_dict() == {state: tokens[state] for state in "AHB"}
    assert cells(data, "T264").count(None) == expected["missing_T264"]
    assert cells(data, "T264").count(264) == expected["T264_equal_264"]
    assert_peak(data, expected)
    assert_same(read("listeria_rot.csv"), data)
    for end in ("", "_rot"):
        split = read(f"listeria_phe{end}.csv", f"listeria_gen{end}.csv")
        assert_same(replace(split, samples=None), data)


def test_hyper(within, facts):
    within("data/rqtl-hyper")
    data, expected = read("hyper.csv"), facts["rqtl-hyper"]
    assert (len(data), len(markers(data))) == (expected["individuals"], expected["markers"])
    assert missing_calls(data) == expected["missing_genotypes"]
    calls = data.keep(markers(data)).to_frame().astype(object).stack().value_counts()
    assert calls.to_dict() == {x: expected["raw_genotype_tokens"][x] for x in ("AA", "BA", "BB")}
    untyped = [data.variables[i].name for i in markers(data) if data.gaps(i).all()]
    assert untyped == expected["markers_never_typed"]
    assert_peak(data, expected)


def test_iron_zipped_and_unpacked(within, facts):
    within("data/qtl2-iron")
    data, expected = read("iron.zip"), facts["qtl2-iron"]
    assert (len(data), len(markers(data))) == (284, expected["markers"])
    assert [v.name for v in data.variables if v.role == "trait"] == ["liver", "spleen"]
    assert missing_calls(data) == expected["missing_genotypes"]
    assert_peak(data, expected)
    assert_same(read("iron.yaml"), data)


@pytest.mark.parametrize(
    ("path", "marker", "trait", "known"),
    [
        ("kidney/kidney.csv", "Qchr4", "Cyp4a31", ["missing_cells", "complete_rows"]),
        ("mouse-liver-hdl/hdl.csv", "c1", "HDL", ["missing_cells"]),
        ("yeast-38-genes/yeast.csv", "Qchr12", None, ["missing_cells"]),
        ("snpassoc-asthma/asthma.csv", "rs1422993", None, ["snps", "complete_rows"]),
    ],
)
def test_single_tables(reference, facts, path, marker, trait, known):
    data, expected = read(reference / "data" / path), facts[path.partition("/")[0]]
    assert (len(data), len(data.variables)) == (expected["rows"], expected["columns"])
    assert counts(data, marker) == present(expected[marker])
    gaps = np.isnan(data.matrix())
    found = {"missing_cells": gaps.sum(), "complete_rows": (~gaps.any(axis=0)).sum()}
    found["snps"] = len(markers(data))
    if trait:
        assert round(lod(data, trait, marker), 4) == expected[f"lod_{trait}_{marker}"]
    assert [found[key] for key in known] == [expected[key] for key in known]


def test_the_yeast_study_goes_straight_in(within, facts, caplog):
    within("data/yeast-brem-eqtl")
    expected = facts["yeast-brem-eqtl"]
    maps = ["marker_positions.tsv", "gene_positions.tsv"]
    data = read("genotypes.tsv.gz", "expression.tsv.gz", map=maps)
    assert (len(data), len(markers(data)), len(data.variables)) == (112, 3244, 3244 + 6216)
    patterns = {data.variables[i].name: data.columns[i].tobytes() for i in markers(data)}
    assert len(set(patterns.values())) == expected["distinct_marker_patterns"]
    twins = [name for name, pattern in patterns.items() if pattern == patterns["chr3_81832"]]
    assert twins == expected["markers_identical_to_peak"]
    assert not np.isnan(data.matrix()).any()
    assert locus(data, "YAL068C").position == (2169 + 1807) / 2
    assert "dates: 1Oct" in caplog.text
    assert_peak(data, expected)


def test_geuvadis_is_joined_through_its_id_map(within, facts):
    within("data/geuvadis-eqtl")
    expected, alone = facts["geuvadis-eqtl"], read("Geuvadis.bed")
    assert (len(alone), len(alone.variables)) == (expected["samples"], expected["variants"])
    assert missing_calls(alone) == expected["missing_calls"]
    assert counts(alone, "snp_1_79772") == {"GG": 3, "CG": 20, "CC": 130}
    assert len(read("Geuvadis.bed", region="2").variables) == expected["variants_by_chr"]["2"]
    files = ["Geuvadis.bed", "Geuvadis_CEU_YRI_Expr.txt.gz", "Geuvadis_CEU_YRI_covariates.txt"]
    with pytest.raises(InputError, match="`id_map`"):
        read(files)
    data = read(files, id_map="Geuvadis_CEU_gte.txt", covariates=files[2])
    assert len(data) == expected["samples_linked_by_map"]
    roles = [v.role for v in data.variables]
    assert (roles.count("trait"), roles.count("covariate")) == (805, 5)
    constant = [len(set(data.columns[i].tolist()) - {-1}) < 2 for i in markers(data)]
    assert sum(constant) == expected["monomorphic_in_linked"]
    expression = pd.read_csv(files[1], sep="\t", index_col=0)
    gene = expression.index[0]
    assert data.to_frame().loc["NA06985", gene] == pytest.approx(expression.loc[gene, "ERR188327"])
    assert not behaves_as_cross(data)


@pytest.mark.parametrize(
    ("path", "snps"),
    [
        ("1kg-apoe/apoe.vcf.gz", ["rs429358", "rs7412"]),
        ("1kg-vep/chr15.phase3_integrated.vcf.gz", ["rs1426654"]),
        ("1kg-vep/chr4.phase3_integrated.vcf.gz", ["rs1229984"]),
        ("hapmap-exome-chr22/hapmap_exome_chr22.vcf.gz", ["rs28729663"]),
    ],
)
def test_human_variant_files(reference, facts, path, snps):
    folder, name = path.split("/")
    data = read(reference / "data" / path, markers="*")
    expected = facts[folder].get(name, facts[folder])
    assert (len(data), len(data.variables)) == (expected["samples"], expected["records"])
    assert missing_calls(data) == expected.get("missing_calls", 0)
    biallelic = sum("has frequency" in note for note in notes(data).values())
    assert len(data.variables) - biallelic == expected["multiallelic_records"]
    passed = read(reference / "data" / path)
    assert len(passed.variables) == expected.get("PASS_records", expected["records"])
    for snp in snps:
        ref, alt, *calls = expected[snp].values()
        assert counts(data, snp) == dict(zip([ref * 2, ref + alt, alt * 2], calls, strict=True))
        on, at = locus(data, snp).chromosome, int(locus(data, snp).position)
        near = [
            i for i, v in enumerate(data.variables) if abs(locus(data, v.name).position - at) <= 100
        ]
        overlapping = [f"chr{on}:{at - 100}-{at}", f"{on}:{at - 50}-{at + 100}"]
        assert_same(
            read(reference / "data" / path, region=overlapping, markers="*"), data.keep(near)
        )


def test_vcf_bed_and_pgen_give_one_dataset(within):
    within("data")
    assert_same(read("1kg-apoe/apoe.bed"), read("1kg-apoe/apoe.vcf.gz"))
    assert_same(read("1kg-apoe/apoe.pgen"), read("1kg-apoe/apoe.vcf.gz"))
    assert_same(read("1kg-vep/chr15.pgen"), read("1kg-vep/chr15.phase3_integrated.vcf.gz"))
    minor_first = read("1kg-vep/chr15.minor-first.bed")
    assert (len(minor_first.variables), missing_calls(minor_first)) == (479, 313)
    assert counts(minor_first, "rs1426654") == {"AA": 892, "GA": 408, "GG": 1204}


def test_every_file_of_the_vcf_specification_is_read_or_refused(within, facts):
    within("data/vcf-spec")
    refused = {
        "passed_fileformat_header_000.vcf": "no samples",
        "zero_length_LAA.vcf": "no records",
    }
    for name, expected in facts["vcf-spec"].items():
        if name in refused:
            with pytest.raises(InputError, match=refused[name]):
                read(name)
            continue
        data = read(name, markers="*")
        # Two records without calls, and a reference block.
        left_out = {"passed_body_samples.vcf": 2, "passed_body_alt.vcf": 1}.get(name, 0)
        assert len(data) == expected["samples"]
        assert len(data.variables) == expected["records"] - left_out
    assert cells(read("simple.vcf"), "rs6040355") == ["GT", "GT", "TT"]


def test_names_that_look_missing(within):
    within("cases/names-that-look-missing")
    data = read("expression.tsv", "covariates.csv")
    assert list(data.names) == ["nan", "NA", "Adh", "treatment"]
    assert np.argwhere(np.isnan(data.matrix())).tolist() == [[1, 2], [3, 4]]
    assert counts(data, "treatment") == {"None": 2, "Low": 2, "High": 1}


def test_leading_zero_ids(within):
    within("cases/leading-zero-ids")
    data = read("genotypes.vcf", "traits.csv")
    assert data.samples == ("007", "07", "7", "0120", "1e3")
    assert data.matrix().tolist() == [[0, 1, 2, 1, 0], [1.0, 2.0, 3.0, 2.1, 1.1]]


def test_family_id_prefix(within, run):
    within("cases/family-id-prefix")
    result = run("inspect", "genotypes.vcf", "traits.tsv")
    assert result.table["variable"].tolist() == ["v1", "trait"]
    assert "prefix '0_' was removed" in result.err


def test_gene_names_as_dates(within, caplog):
    within("cases/gene-names-as-dates")
    data = read("expression.csv")
    assert (cells(data, "TP53#1"), cells(data, "TP53#2")) == ([6.0, 6.4, 6.1], [5.0, 5.4, 5.1])
    assert len(data.variables) == 6
    assert "dates: 1-Mar, 2-Sep" in caplog.text
    assert "repeats 1-Mar, TP53" in caplog.text


def test_half_calls(within):
    within("cases/half-calls")
    data = read("genotypes.vcf")
    assert cells(data, "h1") == ["GG", "GA", None, None, None, "GA"]
    assert notes(data)["h1"] == "2 half calls left missing; A has frequency 0.3333"


def test_haploid_x(within):
    within("cases/haploid-x")
    data = read("genotypes.vcf", "samples.tsv")
    assert cells(data, "x1") == ["CT", "TT", "TT", "CC", None]
    assert "(0/2); T has frequency 0.6667" in notes(data)["x1"]


def test_cross_x_without_sex(within, caplog):
    within("cases/cross-x-without-sex")
    data = read("cross.csv")
    assert counts(data, "a1") == {"A": 2, "H": 4, "B": 2}
    assert "".join(cells(data, "x1")) == "AHBAHBAB"
    assert "No column gives sex" in caplog.text


def test_heterozygotes_in_inbred_lines(within, run):
    within("cases/heterozygotes-in-inbred-lines")
    assert "riself has only two" in run("inspect", "cross.yaml").error


def test_integer_genotypes(within, run):
    within("cases/integer-genotypes")
    table = run("inspect", "data.csv", "--genotypes", "snp").table
    assert " ".join(table.columns[:7]) == "variable role type n missing summary note"
    assert table["type"].tolist() == ["discrete", "continuous", "continuous"]
    means = read("data.csv").to_frame().groupby("snp", observed=True)["trait"].mean()
    assert means.tolist() == pytest.approx([-0.136, 2.900, -0.082], abs=5e-4)


def test_case_control_coding(within):
    within("cases/case-control-coding")
    expected = ["control", "case", "case", "control", None, None]
    assert cells(read("cohort.bed"), "phenotype") == expected
    with pytest.raises(InputError, match="needs two values"):
        read("ambiguous.tsv", outcome="status")
