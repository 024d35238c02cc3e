import gzip
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from reading import written

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.annotations.info_fields import InfoFields
from traitnet.io.cohort.annotations.lookup import read_annotations
from traitnet.io.cohort.mutations import Mutations
from traitnet.io.cohort.read import read_cohort
from traitnet.io.cohort.simulated import write_simulated_cohort
from traitnet.io.cohort.vcf_text import open_genotypes
from traitnet.io.genotypes.variants import Site
from traitnet.io.rankings import holds_ranking, load_ranking, save_ranking

HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##FILTER=<ID=low,Description="Low quality">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">
##INFO=<ID=POP,Number=A,Type=Float,Description="Frequency">
##INFO=<ID=CSQ,Number=.,Type=String,Description="Format: Allele|Consequence|SYMBOL|Gene|SIFT">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d e f
"""
RECORDS = [
    "1 10 . C A,T . PASS POP=0.25,0.5;CSQ=T|missense_variant|A|EA|deleterious(0.1),"
    "T|intron_variant|A|EA|,A|stop_gained|A|EA| GT:DP 0/1:9 1|2:9 2/2:9 0/0:9 0/0:9 0|0:9",
    "1 20 rs2 GAA GA,G . . CSQ=-|frameshift_variant|B|EB|,A|intron_variant|B|EB| "
    "GT 0/2 0/1 ./2 2 0/0/2 0/0",
    "1 30 rs3 G A . low CSQ=A|stop_gained|C|EC| GT 0/1 0/0 0/0 0/0 0/0 0/0",
    "1 40 rs4 G A . PASS CSQ=A|missense_variant|C|EC| GT 1/1 1/1 ./. 1/1 0/0 1/0",
]
CARRIERS = {
    ("A", "1:10:C:A"): {"a": 1, "b": 1},
    ("A", "1:10:C:T"): {"b": 1, "c": 2},
    ("B", "1:20:GAA:G"): {"a": 1, "d": 2, "e": 1},
    ("C", "rs4"): {"e": 2, "f": 1},
}


def people(ids, status=None):
    ids = list(ids)
    return pd.DataFrame({"id": ids, "status": status or [1 - i % 2 for i in range(len(ids))]})


def vcf(folder, records=RECORDS, name="calls.vcf", newline="\n"):
    meta, _, columns = HEADER.rstrip().rpartition("\n")
    text = "\n".join([meta, *(x.replace(" ", "\t") for x in [columns, *records])])
    content = text.replace("\n", newline).encode()
    return written(folder, name, gzip.compress(content) if name.endswith("gz") else content)


def carriers_of(cohort):
    variants, found = cohort.variants, {}
    for v in np.flatnonzero(variants.effect != Consequence.SILENT):
        _, who, copies = variants.carriers.take(np.array([v]))
        key = cohort.genes[variants.gene[v]], variants.names[v]
        found[key] = {cohort.samples[i]: int(count) for i, count in zip(who, copies, strict=True)}
    return found


def counts_of(table):
    table = table.set_index("gene")
    return {x: (table["carriers_cases"][x], table["carriers_controls"][x]) for x in table.index}


@pytest.mark.parametrize("form", ["x.vcf", "x.vcf.gz", "x.vcf.bgz", "crlf", "bcf"])
def test_carriers_are_those_of_each_minor_allele(tmp_path, form):
    path = vcf(tmp_path, name=form if "." in form else "x.vcf", newline="\r\n"[form != "crlf" :])
    if form == "bcf":
        cyvcf2 = pytest.importorskip("cyvcf2")
        reader, path = cyvcf2.VCF(str(path)), tmp_path / "x.bcf"
        writer = cyvcf2.Writer(str(path), reader, mode="wb")
        for record in reader:
            writer.write_record(record)
        writer.close()
    cohort = read_cohort(people("fedcba"), {"variants": path, "score": "SIFT", "frequency": "POP"})
    assert carriers_of(cohort) == CARRIERS
    assert cohort.variants.score[1] == pytest.approx(0.9)
    assert cohort.variants.known_frequency[:2].tolist() == [0.25, 0.5]
    assert cohort.variants.frequency[-1] == pytest.approx(3 / 10)
    assert cohort.dropped.count("variant", "failed a filter") == 1


@pytest.mark.parametrize(
    "table",
    [
        "variant,gene,consequence\nchr1:10:C:A,A,lof\n1-10-C-T,A,missense\n"
        "1_21_AA/-,B,frameshift\nrs4,C,missense\n",
        "Chr,Start,End,Ref,Alt,Func.refGene,Gene.refGene,ExonicFunc.refGene\n"
        "1,10,10,C,A,splicing,A,.\n1,10,10,C,T,exonic,A;A,nonsynonymous SNV\n"
        "1,21,22,AA,-,exonic,B,frameshift deletion\n1,21,21,A,-,intronic,B,.\n"
        "1,40,40,G,A,exonic,C,nonsynonymous SNV\n",
        None,
    ],
)
def test_every_kind_of_annotation_gives_the_same_carriers(tmp_path, table):
    notes = written(tmp_path, "notes.csv", table) if table else vcf(tmp_path, name="notes.vcf")
    cohort = read_cohort(people("abcdef"), {"variants": vcf(tmp_path), "annotations": notes})
    assert carriers_of(cohort) == CARRIERS
    assert cohort.variants.effect[0] == Consequence.LOSS


def test_plink_alleles_may_come_in_either_order(tmp_path):
    sites = {"chromosome": ["1", "1"], "bp_position": [10, 40], "sid": ["v1", "v2"]}
    sites |= {"allele_1": ["A", "G"], "allele_2": ["C", "A"]}
    copies = np.array([[1, 2], [0, 2], [np.nan, 1], [0, 2]])
    to_bed(tmp_path / "x.bed", copies, {"iid": list("abcd"), "pheno": list("2211"), **sites})
    notes = pd.DataFrame({"variant": ["1:10:C:A", "1:40:G:A"], "gene": ["A", "C"]})
    cohort = read_cohort(tmp_path / "x.fam", {"variants": tmp_path / "x", "annotations": notes})
    assert carriers_of(cohort) == {("A", "v1"): {"a": 1}, ("C", "v2"): {"c": 1}}
    assert cohort.status.tolist() == [True, True, False, False]


def test_bed_regions_count_from_zero_and_leave_out_their_end(tmp_path):
    regions = (
        "track name=x\n1\t10\t20\tA\n1 19 30 B\n1\t100\t200\tC\t0\t+\t0\t0\t0\t2\t5,5,\t0,95,\n"
    )
    annotator = read_annotations(written(tmp_path, "genes.bed", regions), {}, False)
    for position, genes in {
        10: "",
        11: "A",
        20: "AB",
        21: "B",
        105: "C",
        106: "",
        196: "C",
    }.items():
        notes = annotator.notes(Site(".", "chr1", position, ("A", "C")), "")[0]
        assert "".join(note.gene for note in notes) == genes


@pytest.mark.parametrize(
    ("terms", "effect"),
    [
        ("splice_region_variant&intron_variant", Consequence.SILENT),
        ("ncRNA_splicing", Consequence.SILENT),
        ("5'Flank", Consequence.SILENT),
        ("missense_variant&NMD_transcript_variant", Consequence.MISSENSE),
        ("nonframeshift deletion", Consequence.MISSENSE),
        ("Frame_Shift_Ins", Consequence.LOSS),
        ("splice_donor_variant&intron_variant", Consequence.LOSS),
        ("unknown", Consequence.UNSPECIFIED),
    ],
)
def test_consequences(terms, effect):
    assert effect_of(terms) == effect


@pytest.mark.parametrize(
    "calls",
    ["0/1 0/0", "0/1 0/0 0/0 0/0 0/0 0/0 0/0", "0/1 0/0 0/x 0/0 0/0 0/0", "0 0 0 0 0 0/", ""],
)
def test_a_damaged_record_is_named(tmp_path, calls):
    path = vcf(tmp_path, [RECORDS[0], f"1 15 . G A . . . GT {calls}".strip(), RECORDS[1]])
    with pytest.raises(InputError, match="line 10 is damaged"):
        read_cohort(people("abcdef"), {"variants": path})


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (people("abcdef", [1] * 6), {}, "no controls"),
        (people("abcdef", [0] * 6), {}, "no cases"),
        (people("uvwxyz"), {}, "No sample id is in every input"),
        (people("abcdef", [1, 2] * 3), {}, "with `case`"),
        (people("abcdef", [0, 1, 2] * 2), {"case": 2}, "with `control`"),
        (people("abcdef").assign(site=list("xyxzxy")), {"covariates": "site"}, "separate"),
        (people("abcdef"), {"covariates": "age"}, "no column 'age'"),
        (people("abcdef"), {"score": "REVEL"}, "no field 'REVEL'"),
        (
            people("abcdef"),
            {"annotations": pd.DataFrame({"id": ["r"], "gene": ["A"]})},
            "in no gene",
        ),
        (
            people("abcdef"),
            {"expression": people("abcdef").rename(columns={"status": "EA"})},
            "both",
        ),
    ],
)
def test_studies_that_cannot_be_ranked_are_refused(tmp_path, samples, options, message):
    with pytest.raises(InputError, match=message):
        tn.rank_genes(samples, variants=vcf(tmp_path), **options)


def test_genotypes_are_not_taken_for_expression(tmp_path):
    with pytest.raises(InputError, match="holds genotypes"):
        tn.rank_genes(people("abcdef"), expression=vcf(tmp_path))


def test_a_variant_that_was_not_called_in_controls_is_no_evidence(tmp_path):
    ids = [f"s{i}" for i in range(80)]
    lines = [
        "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(ids),
        "1 10 v1 C A . . . GT " + " ".join(["0/1", "./."] * 10 + ["0/0", "./."] * 30),
        "1 20 v2 C A . . . GT " + " ".join(["0/1"] * 2 + ["0/0"] * 78),
    ]
    path = written(tmp_path, "x.vcf", "\n".join(lines).replace(" ", "\t"))
    notes = pd.DataFrame({"variant": ["v1", "v2"], "gene": ["A", "B"], "class": "lof"})
    ranking = tn.rank_genes(people(ids), variants=path, annotations=notes)
    assert counts_of(ranking.table) == {"A": (0, 0), "B": (1, 1)}
    assert ranking.dropped.query("reason.str.contains('unevenly')")["examples"].tolist() == ["v1"]


def test_counts_are_corrected_for_depth_in_either_layout():
    random, ids = np.random.default_rng(0), [f"s{i}" for i in range(30)]
    true = np.exp(random.normal(8, 0.3, (300, 30)))
    counts = pd.DataFrame(np.rint(true * random.uniform(0.3, 3, 30)), columns=ids).rename(
        "g{}".format
    )
    for table in (counts.rename_axis("gene"), counts.T):
        cohort = read_cohort(people(ids), {"expression": table})
        assert np.std(cohort.expression - np.log(true)) < 0.04


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    truth = write_simulated_cohort(folder, samples=400, genes=200, causal=4)
    files = {x: folder / f"{x}.tsv" for x in ("samples", "annotations", "expression")}
    return truth, files | {"variants": folder / "variants.vcf.gz", "covariates": "batch,age"}


def test_the_command_finds_the_simulated_genes_and_saves_its_result(study, run, tmp_path):
    truth, options = study
    arguments = ["genes", *(x for name, value in options.items() for x in (f"--{name}", value))]
    saved = tmp_path / "result.json"
    table = run(*arguments, "-o", saved).table
    fixed = "gene pip q log_bf log_bf_alone mechanism carriers_cases carriers_controls"
    assert list(table)[:8] == fixed.split()
    assert set(table["gene"][:4]) == set(truth.query("causal")["gene"])
    assert '"P' not in saved.read_text()
    assert load_ranking(saved).patients is None

    ranking = tn.rank_genes(**options)
    patients = run(*arguments, "-o", saved, "--with-patients", "--show", "patients").table
    assert patients["sample"].tolist() == ranking.patients["sample"].tolist()
    loaded = load_ranking(saved)
    assert loaded.summary == ranking.summary
    for name in ("table", "variants", "patients", "dropped"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(ranking, name))


def test_damaged_and_newer_results_are_refused(tmp_path):
    path = tmp_path / "result.json"
    save_ranking(tn.rank_genes(people("abcdef"), variants=vcf(tmp_path)), path)
    saved = json.loads(path.read_text())
    assert holds_ranking(path)
    for change, message in (({"format": 2}, "format 2"), ({"genes": {}}, "damaged")):
        path.write_text(json.dumps(saved | change))
        with pytest.raises(InputError, match=message):
            load_ranking(path)


class TestAwkwardCases:
    @pytest.fixture
    def enter(self, reference, monkeypatch):
        return lambda name: monkeypatch.chdir(reference / "cases" / name)

    def test_carriers_without_outcome(self, enter):
        enter("carriers-without-outcome")
        table = tn.rank_genes("status.tsv", variants="variants.vcf", annotations="genes.bed").table
        assert counts_of(table) == {"GENEA": (0, 0), "GENEB": (2, 0)}
        assert table[["called_cases", "called_controls"]].iloc[0].tolist() == [3, 2]
        assert table["log_bf"][1] == 0

    def test_case_control_coding(self, enter, run, tmp_path):
        enter("case-control-coding")
        regions = written(tmp_path, "genes.bed", "1\t0\t99\tA\n")
        arguments = "genes", "--variants", "cohort.bed", "--annotations", regions, "--samples"
        for samples in ("cohort.fam", "zero_one.tsv"):
            cohort = read_cohort(samples, {"variants": "cohort.bed", "annotations": regions})
            assert dict(zip(cohort.samples, cohort.status, strict=True)) == dict(a=0, b=1, c=1, d=0)  # noqa: C408
            assert "2 missing" in run(*arguments, samples).err
        assert "holds 0, 1, 2" in run(*arguments, "ambiguous.tsv").error

    @pytest.mark.parametrize("annotations", ["annotations.tsv", "genes.bed"])
    def test_chr_prefix(self, enter, annotations, caplog):
        enter("chr-prefix")
        with caplog.at_level("INFO", "traitnet"):
            ranking = tn.rank_genes(
                people("abc"), variants="genotypes.vcf", annotations=annotations
            )
        assert counts_of(ranking.table) == {"GENEA": (1, 0), "GENEB": (0, 1)}
        assert "chrX is taken for 23" in caplog.text

    def test_multiallelic_annotations(self, enter):
        enter("multiallelic-annotations")
        cohort = read_cohort(people(["p1", "p2", "p3", "p4"]), {"variants": "variants.vcf"})
        found = {gene: who for (gene, _), who in carriers_of(cohort).items()}
        assert found == {"GENEA": {"p2": 1, "p3": 1}, "GENEB": {"p4": 1}, "GENEC": {"p1": 1}}

    def test_mutation_table_denominator(self, enter):
        enter("mutation-table-denominator")
        files = {"variants": "mutations.maf", "expression": "expression.tsv"}
        ranking = tn.rank_genes("clinical.tsv", sequenced="sequenced.txt", **files)
        assert counts_of(ranking.table) == {"GENEA": (1, 0)}
        assert (ranking.summary.cases, ranking.summary.controls) == (2, 2)

    def test_reference_is_rare(self, enter):
        enter("reference-is-rare")
        samples, files = people(f"p{i + 1}" for i in range(60)), {"variants": "variants.vcf"}
        ranking = tn.rank_genes(samples, annotations="genes.bed", max_maf=0.01, **files)
        assert counts_of(ranking.table) == {"GENEA": (1, 1)}
        variants = ranking.variants.set_index("variant")
        assert variants["minor_allele"].to_dict() == {"r1": "ref", "r2": "alt"}
        np.testing.assert_allclose(variants["frequency"], 1 / 120)


class TestPublishedFiles:
    @pytest.fixture
    def facts(self, reference, monkeypatch):
        monkeypatch.chdir(reference / "data")
        return json.loads((reference / "data/facts.json").read_text())

    @pytest.mark.parametrize(
        "name",
        [
            "1kg-vep/chr15.phase3_integrated.vcf.gz",
            "1kg-vep/chr4.phase3_integrated.vcf.gz",
            "snpeff-ann/test.chr22.ann.filter_missense_any.vcf",
        ],
    )
    def test_annotated_records(self, facts, reference, name):
        folder, _, own = name.partition("/")
        expected = {k.replace("symbol", "gene"): v for k, v in facts[folder][own].items()}
        file, blocks = open_genotypes(reference / "data" / name), []
        file.stream(np.arange(0), blocks.append)
        fields = InfoFields(file.header, name, {})
        records = [x for block in blocks for x in zip(block.sites, block.infos, strict=True)]
        notes = [[note for some in fields.notes(*x) for note in some] for x in records]
        assert len(records) == expected["records"]
        entries = sum(len(fields.entries(info)) for _, info in records)
        assert entries == expected.get("csq_entries", expected.get("ann_entries"))
        expected["records_by_gene"].pop(".", None)
        assert Counter(g for x in notes for g in {y.gene for y in x}) == expected["records_by_gene"]
        missense = Counter(y.gene for x in notes for y in x if y.effect == Consequence.MISSENSE)
        assert missense == expected["records_with_missense_by_gene"]

    def test_a_log_line_and_a_compound_allele(self, facts):
        ids = ["Patient_01_Germline", "Patient_01_Somatic"]
        cohort = read_cohort(people(ids), {"variants": "snpeff-ann/cancer.ann.vcf"})
        assert cohort.variants.effect.tolist() == [Consequence.MISSENSE, Consequence.LOSS]

    def test_annovar(self, facts):
        path = "annovar-multianno/variants.hg19_multianno.txt"
        expected, mutations = facts["annovar-multianno"], Mutations(path, {})
        assert len(mutations.samples) == expected["samples"]
        assert Counter(x.gene for (x,) in mutations.table.notes) == expected["rows_by_gene"]
        site = Site(".", "4", 55589774, ("A", "G"))
        assert (
            read_annotations(path, {}, False).notes(site, "")[0][0].effect == Consequence.MISSENSE
        )

    def test_populations_differ_at_known_genes(self, facts):
        files = [f"1kg-vep/chr{number}.phase3_integrated.vcf.gz" for number in (4, 15)]
        options = {"status": "super_pop", "case": "EAS", "variants": files, "score": "PolyPhen"}
        ranking = tn.rank_genes("1kg-vep/integrated_samples.txt", **options)
        best = ranking.variants.iloc[0]
        assert (best["gene"], best["variant"], best["minor_allele"]) == (
            "ADH1B",
            "rs1229984",
            "ref",
        )
        assert best["carriers_cases"] + best["carriers_controls"] == 249 + 296

    def test_genotype_formats_agree(self, facts):
        pytest.importorskip("pgenlib")
        path = "1kg-vep/chr15.phase3_integrated.vcf.gz"
        options = {"status": "super_pop", "case": "EUR", "annotations": path}
        found = [
            carriers_of(read_cohort("1kg-vep/integrated_samples.txt", options | {"variants": x}))
            for x in (path, "1kg-vep/chr15.pgen", "1kg-vep/chr15.minor-first.bed")
        ]
        assert found[0] == found[1] == found[2]
        assert Counter(found[0]["SLC24A5", "rs1426654"].values()) == {1: 408, 2: 892}

    def test_leukaemia(self, facts):
        samples, expected = "tcga-laml/tcga_laml_annot.tsv", facts["tcga-laml"]
        options = {"status": "Overall_Survival_Status", "variants": "tcga-laml/tcga_laml.maf.gz"}
        counts = counts_of(tn.rank_genes(samples, **options).table)
        assert len(counts) == expected["maf_genes"]
        assert {x: sum(counts[x]) for x in expected["nonsilent_carriers"]} == expected[
            "nonsilent_carriers"
        ]
        options["expression"] = "tcga-laml/expression_log_454genes.tsv.gz"
        ranking = tn.rank_genes(samples, network="string-network/string_laml_genes.tsv", **options)
        assert (ranking.summary.cases, ranking.summary.controls) == (109, 58)
        assert ranking.summary.converged
