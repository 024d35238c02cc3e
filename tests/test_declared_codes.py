"""What a genetic format declares, or its documentation says, is followed."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from reading import cells, counts, locus, notes, read_text, variable, vcf, written

import traitnet as tn
from traitnet.genetics.chromosomes import not_autosomes, x_chromosome
from traitnet.io.datasets import write_dataset


@pytest.fixture
def case(reference, monkeypatch):
    return lambda name: monkeypatch.chdir(reference / "cases" / name)


def ordered_counts(data, name):
    return [(state, counts(data, name)[state]) for state in variable(data, name).states]


def peaks(*files, **options):
    table = tn.scan(*files, permutations=200, **options).table
    found = table[table["significant"]]
    return {row.marker: (round(row.lod, 3), row.n) for row in found.itertuples()}


# R/qtl and R/qtl2


@pytest.mark.parametrize(
    ("name", "codes"), [("code-C", "AHC"), ("code-N", "BHN"), ("comment-char", "AHB")]
)
def test_a_control_file_decides_what_a_call_means(case, caplog, name, codes):
    case(f"qtl2-{name}")
    data = tn.read("cross.yaml")
    assert ordered_counts(data, "m1") == [(code, 4) for code in codes]
    assert (len(data), locus(data, "m2").position) == (12, 10)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_codes_come_in_the_declared_order(case):
    case("qtl2-code-order")
    data = tn.read("cross.yaml")
    assert variable(data, "m1").states == ("L", "H", "S")
    assert cells(tn.read("cross.yaml", continuous="m1"), "m1") == data.columns[0].tolist()
    model = tn.fit(data, [("m1", "weight")])
    edge = model.edge_table(model.edges).iloc[0]
    assert (edge["effect"], edge["per"]) == (pytest.approx(1.94, abs=0.01), "allele")


def test_an_undeclared_call_is_missing(case, caplog):
    case("qtl2-undeclared-het")
    data = tn.read("cross.yaml")
    assert (counts(data, "m1"), cells(data, "m1").count(None)) == ({"B": 6, "D": 4}, 2)
    assert "undeclared: H (4)" in caplog.text


def cross(folder, geno, **control):
    written(folder, "geno.csv", geno)
    control = {"crosstype": "f2", "geno": "geno.csv", **control}
    return written(folder, "cross.json", json.dumps(control))


def test_any_words_can_be_declared(tmp_path):
    codes = {"P1": 1, "NA": 2, "P2": 3, "dom": 4}
    geno = "id|m\na|P2\nb|NA\nc|P1\nd|dom\ne|x\n"
    options = {"genotypes": codes, "sep": "|", "alleles": ["S", "W"], "na.strings": ["x"]}
    data = tn.read(cross(tmp_path, geno, **options))
    assert cells(data, "m") == ["WW", "SW", "SS", None, None]
    assert variable(data, "m").partial_calls == 1
    with pytest.raises(tn.InputError, match="declares A, H, B"):
        tn.read(cross(tmp_path, geno))


def test_a_direction_in_its_own_file_becomes_a_covariate(tmp_path):
    written(tmp_path, "way.csv", "id,way\na,AxB\nb,BxA\n")
    info = {"file": "way.csv", "AxB": 0, "BxA": 1}
    data = tn.read(cross(tmp_path, "id,m\na,A\nb,H\n", cross_info=info))
    assert cells(data, data.genome.cross.direction) == ["0", "1"]
    with pytest.raises(tn.InputError, match="holds 'BxA', but cross_info"):
        tn.read(cross(tmp_path, "id,m\na,A\nb,H\n", cross_info={"file": "way.csv", "AxB": 0}))


@pytest.mark.parametrize(
    ("name", "individuals", "founders"),
    [("arabmagic_tair9", 677, 19), ("b6btbr", 544, 0), ("bxd", 198, 0), ("do", 742, 8)],
)
def test_published_populations_load_as_they_are(reference, name, individuals, founders):
    path = reference / f"data/qtl2-populations/{name}.zip"
    data = tn.read(path)
    design = data.genome.cross
    assert (len(data), len(design.founders)) == (individuals, founders)
    with zipfile.ZipFile(path) as archive:
        control = json.loads(archive.read(f"{name}.json"))
        tables = {
            key: pd.read_csv(archive.open(control[key]), comment="#", index_col=0, nrows=rows)
            for key, rows in (("geno", 50), ("founder_geno", 50))
            if key in control
        }
    calls = tables["geno"] if control.get("geno_transposed") else tables["geno"].T
    for marker, row in calls.head(50).iterrows():
        found = dict(zip(data.samples, cells(data.keep([data.index(marker)]), marker), strict=True))
        shared = row[row.index.isin(data.samples)]
        expected = [call if call in control["genotypes"] else None for call in shared]
        assert [found[one] for one in shared.index] == expected
    for marker, row in tables["founder_geno"].iterrows() if founders else ():
        digits = "".join(str(control["genotypes"].get(call, 0)) for call in row)
        assert design.founder_calls[marker] == digits
    assert design.info.keys() >= set(data.samples) or "cross_info" not in control


def test_founders_survive_saving(tmp_path):
    written(tmp_path, "founders.csv", "id,m,n\nP,A,B\nQ,-,A\n")
    path = cross(tmp_path, "id,m,n\na,A,B\nb,B,H\n", crosstype="do", founder_geno="founders.csv")
    write_dataset(tn.read(path, drop="n"), tmp_path / "kept.csv")
    design = tn.read(tmp_path / "kept.csv").genome.cross
    assert (design.founders, design.founder_calls) == (("P", "Q"), {"m": "10"})


def test_four_is_a_genotype_only_in_a_four_way_cross(case, tmp_path):
    case("rqtl-4way-numbers")
    assert counts(tn.read("cross.csv"), "m1") == dict.fromkeys("1234", 4)
    rows = [f"{i / 2},{a},{b}" for i, (a, b) in enumerate(zip("12232123", "44344344", strict=True))]
    intercross = read_text(tmp_path, "\n".join(["y,m,n", ",1,1", ",0,50", *rows]))
    assert set(cells(intercross, "n")) == {"3", None}


def test_joinmap_codes_are_genotypes(case):
    case("outcross-codes")
    data = tn.read("genotypes.csv", "traits.csv", map="map.csv")
    assert [v.name for v in data.variables if v.role != "genotype"] == ["girth"]
    assert peaks(data) == {"mk12": (9.114, 98), "mk4": (8.784, 98)}


# HapMap, TASSEL and PLINK

HAPMAP = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b c d"


def hapmap(folder, *rows):
    lines = [f"{x} {y} 1 {50 * i + 50} + {'NA ' * 6}{z}" for i, (x, y, z) in enumerate(rows)]
    return written(folder, "p.hmp.txt", "\n".join([HAPMAP, *lines]).replace(" ", "\t"))


def test_hapmap_indels(case):
    case("hapmap-indels")
    data = tn.read("panel.hmp.txt", "traits.txt")
    assert counts(data, "S1_2000000") == {"++": 40, "+-": 7, "--": 29}
    assert peaks(data) == {"S1_2000000": (18.363, 76)}


def test_hapmap_with_one_letter_or_two(tmp_path):
    one = [("s", "A/G", "A R G N"), ("i", "+/-", "+ 0 - N"), ("u", "NA", "T - Y C")]
    two = [("s", "A/G", "AA GA GG NN"), ("i", "+/-", "++ +- -- NN"), ("u", "NA", "TT -- CT CC")]
    for rows in (one, two):
        data = tn.read(hapmap(tmp_path, *rows))
        assert cells(data, "s") == ["AA", "AG", "GG", None]
        assert cells(data, "i") == ["++", "+-", "--", None]
        assert cells(data, "u") == ["TT", None, "CT", "CC"]
        assert locus(data, "i")[:3] == ("1", 100, "bp")
    write_dataset(data, tmp_path / "saved.csv")
    assert cells(tn.read(tmp_path / "saved.csv"), "i") == cells(data, "i")
    with pytest.raises(tn.InputError, match="individual c: s holds 'Q'"):
        tn.read(hapmap(tmp_path, ("s", "A/G", "A R Q N")))


def test_grades_are_no_indels():
    data = tn.read(pd.DataFrame({"stain": ["+", "++", "++", "+"], "m": ["++", "+-", "--", "--"]}))
    assert [v.role for v in data.variables] == ["trait", "genotype"]
    assert cells(data, "m") == ["++", "+-", "--", "--"]


def test_tassel_marker_files(tmp_path):
    data = read_text(
        tmp_path, "<Numeric>\n<Marker>\tm1\tm2\nB73\t1\t0.5\nMo17\t0\t?\nW22\t0.5\t1\n"
    )
    assert data.samples == ("B73", "Mo17", "W22")
    assert [list(map(float, cells(data, "m1"))), cells(data, "m2")[1]] == [[2, 0, 1], None]
    data = read_text(tmp_path, "<Marker> m1 m2\nB73 a:a 12:14\nMo17 b:a ?:?\nW22 b:b 14:12\n")
    assert cells(data, "m1") == ["a/a", "b/a", "b/b"]
    assert cells(data, "m2") == ["12/14", None, "12/14"]
    assert {v.role for v in data.variables} == {"genotype"}


def test_plink_export(tmp_path):
    rows = ["FID IID PAT MAT SEX PHENOTYPE rs1_A rs1_HET 1_50_T(/C)", "f a 0 0 1 2 0 0 2"]
    rows += ["f b 0 0 2 1 1 1 NA", "f c a b 0 -9 2 0 1"]
    data = tn.read(written(tmp_path, "p.raw", "\n".join(rows)))
    roles = {"rs1": "genotype", "1_50": "genotype", "sex": "covariate", "phenotype": "outcome"}
    assert {v.name: v.role for v in data.variables} == roles
    assert (data.samples, cells(data, "1_50")) == (("a", "b", "c"), ["2", None, "1"])
    assert cells(data, "phenotype") == ["case", "control", None]
    assert (variable(data, "1_50").allele, variable(data, "1_50").other_allele) == ("T", "C")


def test_plink_sets_as_plink_2_takes_them(case):
    case("plink-five-column-bim")
    assert [x[:2] for x in tn.read("g.bed").genome.loci.values()] == [("1", 100), ("1", 200)]
    case("plink-zst-by-name")
    assert counts(tn.read("g.pgen", "g.psam", "g.pvar.zst"), "rs1") == {"AA": 1, "AG": 1, "GG": 1}


def test_plink_marks_unplaced_and_excluded_variants(tmp_path):
    import bed_reader

    facts = {"sid": list("uvw"), "chromosome": list("011"), "bp_position": [0, -5, 9]}
    bed_reader.to_bed(tmp_path / "p.bed", np.eye(3), facts)
    data = tn.read(tmp_path / "p.bed")
    assert (list(data.names), list(data.genome.loci)) == (["u", "w"], ["w"])


@pytest.mark.parametrize("name", ["p.pvar", "p.pvar.zst"])
def test_a_pvar_file_keeps_its_filters(tmp_path, name):
    pgenlib = pytest.importorskip("pgenlib")
    with pgenlib.PgenWriter(bytes(tmp_path / "p.pgen"), 2, 2) as writer:
        writer.append_biallelic_batch(np.eye(2, dtype=np.int8))
    variants = "##source=x\n#CHROM POS ID REF ALT FILTER\n1 5 bad A T q10\n1 6 good A T PASS\n"
    with pytest.importorskip("pyarrow").output_stream(tmp_path / name) as stream:  # by its suffix
        stream.write(variants.replace(" ", "\t").encode())
    assert (tmp_path / name).read_bytes().startswith(b"##") == (name == "p.pvar")
    written(tmp_path, "p.psam", "#IID\na\nb\n")
    data = tn.read(tmp_path / "p.pgen")
    assert (list(data.names), cells(data, "good")) == (["good"], ["AA", "AT"])
    assert list(tn.read(tmp_path / "p.pgen", markers="*").names) == ["bad", "good"]


# VCF


def test_a_lone_dot_is_a_haploid_call(case):
    case("vcf-haploid-dosage-no-call")
    assert cells(tn.read("x.vcf"), "x1") == [0, 2, 1.9, 1.6, 1, 2]


def test_a_leading_phase_indicator_is_read_or_named(case, run):
    case("vcf-leading-phase")
    result = run("inspect", "calls.vcf")
    assert "AA=1, AG=2, GG=1" in result.out or "leading phase indicator" in result.error


def test_filters_and_reference_blocks(tmp_path):
    records = ["1 5 good A T GT 0/0 0/1", "1 6 bad A T GT 0/0 0/1", "1 7 typed A T GT 0/0 0/1"]
    records += ["1 8 block A <NON_REF> GT 0/0 0/0", "1 90 g A T,<NON_REF> GT:FT 1/1:PASS 0/1:q10"]
    text = vcf(tmp_path, "a b", *records).read_text()
    for name, verdict in (("bad", "LowQual"), ("typed", "GENOTYPED")):
        text = text.replace(f"{name}\tA\tT\t.\tPASS", f"{name}\tA\tT\t.\t{verdict}")
    path = written(tmp_path, "f.vcf", text)
    data = tn.read(path)
    assert list(data.names) == ["good", "typed", "g"]
    assert (variable(data, "g").states, cells(data, "g")) == (("AA", "AT", "TT"), ["TT", None])
    assert "failed LowQual" in notes(tn.read(path, markers="*"))["bad"]
    assert "bad" not in tn.read(path, markers="*", pass_only=True).names


def test_region_23_is_x_only_in_plinks_human_numbering(tmp_path):
    def chosen(chromosomes, region):
        records = [f"{on} 5000000 m{on} A T GT 0/0 0/1" for on in chromosomes.split()]
        return list(tn.read(vcf(tmp_path, "a b", *records), region=region).names)

    assert chosen("22 23", "X") == chosen("23 29 X", "23") == ["m23"]
    assert chosen("22 X", "23") == chosen("23 29 X", "X") == ["mX"]


# Polyploids


def test_tetraploids_from_calls_or_a_table(case):
    case("tetraploid-dosage")
    inputs = {"calls.vcf": {}, "dosage.csv": {"genotypes": "dosage.csv"}}
    for name, options in inputs.items():
        data = tn.read(name, "traits.csv", **options)
        assert [counts(data, "pm10")[copies] for copies in range(5)] == [9, 19, 37, 22, 13]
        assert peaks(data) == {"pm10": (16.658, 100)}


def test_polyploid_dosages_and_mixed_ploidy(tmp_path):
    calls = "0/0/0/1:1.2 1/1/1/1:3.9 0/1:1 0/./1/1:."
    data = tn.read(path := vcf(tmp_path, "a b c d", f"1 5 m A T GT:DS {calls}"))
    assert (cells(data, "m"), variable(data, "m").ploidy) == ([1.2, 3.9, 2, None], 4)
    assert cells(tn.read(path, hard_calls=True), "m") == [1, 4, 2, None]
    table = pd.DataFrame({"m": [0, 1, 2, 3, 4, 5, 6, -9], "n": [0, 0, 0, 0, 0, 0, 1, 3]})
    assert cells(tn.read(table, genotypes="*"), "m") == [0, 1, 2, 3, 4, 5, 6, None]
    assert list(tn.read(table, genotypes="*", min_maf=0.1).names) == ["m"]


def test_a_stray_number_among_calls_is_refused():
    with pytest.raises(tn.InputError, match="row 4: m holds 99"):
        tn.read(pd.DataFrame({"m": [0, 1, 2, 99, 1]}), genotypes="m")


# Maps and sex chromosomes


def test_a_map_must_give_one_place(case):
    case("map-headings")
    table = tn.scan("data.csv", covariates="sex", map="map_Mb.csv", permutations=0).table
    assert (
        "cis"
        in table[(table["trait"] == "Apoe") & (table["marker"] == "rs1")].iloc[0].dropna().tolist()
    )
    with pytest.raises(tn.InputError, match="puts rs1 on both chromosome 1"):
        tn.read("data.csv", map="map_dup.csv")
    with pytest.raises(tn.InputError, match="pos, cM or else start and end"):
        tn.read("data.csv", map=pd.DataFrame({"name": ["rs1"], "chr": [1], "where": [5]}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,chr,Position (kb)\nm,1,2.5", (2500, "bp", None)),
        ("name;chr;Genetic position (cM);Mbp\nm;1;12,5;3,25", (3.25, "Mb", 12.5)),
        ("SNP,Chr,bp_hg38\nm,1,900", (900, "bp", None)),
        ("name,chr,Start (Mb),End (Mb)\nm,1,4,6", (5, "Mb", None)),
        ('name,chr,physical position\nm,1,"1,234,567"', (1234567, "bp", None)),
        ("name,chr,pos\nm,Y,7\nm,X,5\nm,HG1_PATCH,9", (5, "Mb", None)),
        ("name,chr,pos\nm,chr01,7\nm,1.0,7", (7, "Mb", None)),
        ("1 m 0 700\n1 n 0 800", (700, "bp", None)),
    ],
)
def test_headings_of_positions(tmp_path, text, expected):
    path = written(tmp_path, "p.map" if text[0] == "1" else "p.csv", text)
    assert locus(tn.read(pd.DataFrame({"m": ["AA", "AG"]}), map=path), "m")[1:4] == expected


def test_the_far_end_of_a_longer_x_has_one_copy_in_males(case):
    case("mouse-x-far-end")
    data = tn.read("geno.csv", genotypes="near,far", map="map.csv")
    assert counts(data, "near") == counts(data, "far") == {"0": 10, "1": 4, "2": 10}


def test_hens_have_one_z(tmp_path):
    birds = pd.DataFrame({"sex": list("MMMFFF"), "chrZ_5000000": [0, 1, 2, 0, 1, 1]})
    assert cells(tn.read(birds, genotypes="chr*"), "chrZ_5000000") == list("012022")
    path = vcf(tmp_path, "a b c", "Z 5000000 z A T GT 0/1 1 0")
    data = tn.read(path, pd.DataFrame({"y": [0.5, 1.5, 2.5]}, list("abc")))
    assert (cells(data, "z"), cells(data, "sex")) == (["AT", "TT", "AA"], ["male", *["female"] * 2])


def test_a_pseudoautosomal_marker_is_known_by_its_heterozygous_males():
    females = ["AA", "AG", "AG", "GG"] * 5
    calls = {f"chrX_{i}000000": ["AA", "GG"] * 10 + females for i in range(5, 9)}
    calls["chrX_5000000"][0] = "AG"
    data = tn.read(
        pd.DataFrame({"sex": list("M" * 20 + "F" * 20), **calls, "chrX_135000000": females * 2})
    )
    assert cells(data, "chrX_135000000") == females * 2
    assert cells(data, "chrX_5000000")[0] is None


@pytest.mark.parametrize(("length", "expected"), [(150, "23"), (45, None)])
def test_a_short_23_is_an_autosome(length, expected):
    places = [(22, 50 * i / 20) for i in range(1, 21)] + [
        (23, length * i / 20) for i in range(1, 21)
    ]
    table = pd.DataFrame(
        [(f"m{i}", *x) for i, x in enumerate(places)], columns=["name", "chr", "Mb"]
    )
    data = tn.read(pd.DataFrame(dict.fromkeys(table["name"], ("AA", "AG"))), map=table)
    assert x_chromosome(data.variables, data.genome) == expected
    assert ("23" in not_autosomes(data.variables, data.genome)) == bool(expected)
