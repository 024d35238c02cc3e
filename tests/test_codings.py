"""Codes and layouts that are easily misread."""

import numpy as np
import pandas as pd
import pytest
from reading import cells, read_text, variable, vcf, written

import traitnet as tn
from traitnet.data.dataset import Variable
from traitnet.io.study.read import read_for

COUNTS_G = [Variable("rs1", "genotype", allele="G")]


@pytest.mark.parametrize("calls", ["GT 0/0 1/1", "GT:DS 0/0:0.25 1/1:2"])
def test_dosages_are_flipped_only_for_the_other_allele(tmp_path, calls):
    swapped = read_for(COUNTS_G, vcf(tmp_path, "a b", f"1 5 rs1 G A {calls}"))
    assert cells(swapped, "rs1") == [1.75 if "DS" in calls else 2, 0]
    for alleles in ("T C", "A C"):
        with pytest.raises(tn.InputError, match="counts the allele G of rs1"):
            read_for(COUNTS_G, vcf(tmp_path, "a b", f"1 5 rs1 {alleles} {calls}"))


@pytest.mark.parametrize("code", [-1, 9, -9])
def test_missing_codes_beside_a_dosage(code):
    frame = pd.DataFrame({"rs1": [0, 1, 2, code], "rs2": [0.1, code, 1.2, 2]})
    data = tn.read(frame, genotypes="rs*")
    assert cells(data, "rs1") == ["0", "1", "2", None]
    assert cells(data, "rs2") == [0.1, None, 1.2, 2]


def test_a_dosage_lies_between_0_and_2():
    with pytest.raises(tn.InputError, match=r"row 2: rs1 holds 2\.5"):
        tn.read(pd.DataFrame({"rs1": [0.1, 2.5, 1]}), genotypes="rs1")


def test_a_dosage_is_never_rounded():
    with pytest.raises(tn.InputError, match="never rounded"):
        tn.read(pd.DataFrame({"rs1": [0.1, 2, 1]}), genotypes="rs1", discrete="rs1")


def test_d_is_a_parent_unless_there_is_an_a(tmp_path, caplog):
    data = tn.read(pd.DataFrame({"m": list("DHBD")}), continuous="m")
    assert cells(data, "m") == [2, 1, 0, 2]
    cross = read_text(tmp_path, "y,m,n\n,1,1\n,0,5\n1.5,B,H\n2.5,H,D\n0.5,D,B\n")
    assert variable(cross, "m").states == ("B", "H", "D")
    assert "rule out" not in caplog.text
    assert cells(tn.read(pd.DataFrame({"m": list("AHBD")})), "m") == ["A", "H", "B", None]
    assert "rule out one genotype are missing at m" in caplog.text


def test_ethnicity_is_no_genotype():
    data = tn.read(pd.DataFrame(dict.fromkeys(["Ethnicity", "rs1"], ["AA", "CA"] * 3)))
    assert [v.role for v in data.variables] == ["trait", "genotype"]


def test_a_binary_matrix_holds_markers_if_nothing_else_does():
    ids = pd.Index(list("abcdef"), name="id")
    binary = pd.DataFrame(np.eye(6)[:, np.arange(24) % 6], ids).add_prefix("m")
    other = pd.DataFrame({"y": np.arange(6) / 2}, ids)
    assert variable(tn.read(binary, other), "m0").role == "genotype"
    assert variable(tn.read(binary, other.assign(rs1=["AA", "AG"] * 3)), "m0").role == "trait"


@pytest.mark.parametrize("line", ["s{0} s{0} {1}", "0 s{0} {1}", "f{0}\ts{0}\t{1}\t-0.5"])
@pytest.mark.parametrize("values", [(1.5, 2.5, 0.5), (1, 3, 1)])
def test_a_plink_phenotype_file_needs_no_header(tmp_path, line, values):
    data = read_text(tmp_path, "\n".join(line.format(*pair) for pair in enumerate(values)))
    assert data.samples == ("s0", "s1", "s2")
    assert list(map(float, cells(data, "PHENO1"))) == list(values)


def test_no_other_table_loses_its_first_individual(tmp_path):
    with pytest.raises(tn.InputError, match="starts with data"):
        read_text(tmp_path, "s1,1\ns2,2\ns3,1\n")


def test_featurecounts_output(tmp_path):
    rows = [
        "# Program:featureCounts",
        "Geneid Chr Start End Strand Length a b",
        "G1 chr1;chr1 10;50 20;70 +;+ 32 4 6",
        "G2 chr2 10 30 + 21 7 9",
    ]
    data = read_text(tmp_path, "\n".join(rows).replace(" ", "\t"), drop="Start,End")
    assert data.samples == ("a", "b")
    assert [(x.chromosome, x.position) for x in data.genome.loci.values()] == [
        ("1", None),
        ("2", 20),
    ]


def test_a_geo_series_matrix(tmp_path):
    top = '!Series_title\t"x"\n\n!Sample_title\t"p"\t"q"\n!series_matrix_table_begin\n'
    table = '"ID_REF"\t"a"\t"b"\n"1_at"\t0.5\t1.5\n"2_at"\t2.5\t3.5\n!series_matrix_table_end\n'
    data = tn.read(written(tmp_path, "series.txt", top + table))
    assert (data.samples, cells(data, "2_at")) == (("a", "b"), [2.5, 3.5])


def test_a_discretised_model_reads_its_own_samples():
    model = tn.fit(pd.DataFrame({"x": np.arange(30) / 2}), [], discretise=3)
    scores = tn.heldout(model, tn.sample(model, 5)).iloc[:, -1]
    assert scores.tolist() == pytest.approx([np.log(1 / 3)] * 5)


def test_a_scan_without_permutations_cannot_be_required():
    data = tn.simulate("cross", traits=2).data
    with pytest.raises(tn.InputError, match="Scan again with permutations"):
        tn.learn(data, require=tn.scan(data, permutations=0).table)
