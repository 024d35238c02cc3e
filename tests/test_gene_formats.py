"""The inputs of `genes`, read as their formats say."""

import numpy as np
import pandas as pd
import pytest
from reading import written

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.priors import read_causal_genes, read_weights
from traitnet.io.cohort.read import read_cohort

LOSS, MISSENSE = "loss of function", "missense"
FOUR = pd.DataFrame({"id": list("abcd"), "status": [1, 1, 0, 0]})
HEADER = """##fileformat=VCFv4.3
##contig=<ID=1>
##FILTER=<ID=IMPUTED,Description="">
##FILTER=<ID=low,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=FT,Number=1,Type=String,Description="">
##INFO=<ID=END,Number=1,Type=Integer,Description="">
##INFO=<ID=SVLEN,Number=A,Type=Integer,Description="">
##INFO=<ID=POP,Number=R,Type=Float,Description="">
##INFO=<ID=REVEL,Number=A,Type=Float,Description="">
"""
CSQ = '##INFO=<ID=CSQ,Number=.,Type=String,Description="Format: Allele|Consequence|SYMBOL|X">\n'
BCSQ = (
    "##INFO=<ID=BCSQ,Number=.,Type=String,Description=\"Format: '[*]consequence|gene|transcript|"
    "biotype[|strand|amino_acid_change|dna_change]' or a pointer\">\n"
)


def vcf(folder, *records, info=CSQ, samples="a b c d", name="calls.vcf"):
    """Each record is `position ref alt filter info format call...`."""
    lines = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}"]
    lines += ["1 {} . {} {} . {}".format(*record.split(" ", 3)) for record in records]
    return written(folder, name, HEADER + info + "\n".join(lines).replace(" ", "\t") + "\n")


def as_bcf(path):
    cyvcf2 = pytest.importorskip("cyvcf2")
    reader = cyvcf2.VCF(str(path))
    writer = cyvcf2.Writer(str(path.with_suffix(".bcf")), reader, mode="wb")
    for record in reader:
        writer.write_record(record)
    writer.close()
    return path.with_suffix(".bcf")


def read(samples=FOUR, **options):
    """By gene and variant: the consequence, and each carrier's copies."""
    cohort, found = read_cohort(samples, options), {}
    for v in np.flatnonzero(cohort.variants.effect):
        _, who, copies = cohort.variants.carriers.take(np.array([v]))
        carriers = {cohort.samples[i]: int(n) for i, n in zip(who, copies, strict=True)}
        key = cohort.genes[cohort.variants.gene[v]], cohort.variants.names[v]
        found[key] = Consequence(cohort.variants.effect[v]).label, carriers
    return found


def effects(**options):
    return {key: effect for key, (effect, _) in read(**options).items()}


@pytest.mark.parametrize(
    ("case", "arguments", "expected"),
    [
        (
            "annovar-startgain",
            "calls.vcf --annotations anno.txt",
            {"1:100:A:G": LOSS, "1:200:A:G": MISSENSE},
        ),
        ("bcftools-csq", "calls.vcf", {"v1": MISSENSE, "v2": LOSS}),
        (
            "bed-symbolic-deletion",
            "calls.vcf --annotations genes.bed",
            dict.fromkeys(["del1", "first", "last"], "unspecified"),
        ),
        (
            "maf-filter-column",
            "calls.maf --sequenced samples.tsv",
            {f"1:10{i}:A:G": MISSENSE for i in (1, 2, 3)},
        ),
        (
            "maf-filter-column",
            "calls.maf --sequenced samples.tsv --keep-failed",
            {f"1:10{i}:A:G": MISSENSE for i in (1, 2, 3)}
            | {f"2:20{i}:C:A": LOSS for i in (1, 2, 3)},
        ),
        ("snpeff-feature-fusion", "calls.vcf", {"v1": MISSENSE}),
        (
            "snpsift-scores-by-transcript",
            "calls.vcf --score dbNSFP_REVEL_score",
            dict.fromkeys(["v1", "v2", "v3"], MISSENSE),
        ),
        (
            "vep-split-after-annotation",
            "joined.vcf",
            {"1:10:CAAA:C": MISSENSE, "1:10:CAAA:CAA": LOSS, "1:24:CA:C": LOSS, "1:24:CA:TA": LOSS},
        ),
        (
            "vep-split-after-annotation",
            "split.vcf",
            {"1:10:CAAA:C": MISSENSE, "1:10:CA:C": LOSS, "1:24:CA:C": LOSS, "1:24:C:T": LOSS},
        ),
    ],
)
def test_cases(reference, monkeypatch, run, case, arguments, expected):
    monkeypatch.chdir(reference / "cases" / case)
    table = run(
        *f"genes --samples samples.tsv --show variants --variants {arguments}".split()
    ).table
    assert dict(zip(table["variant"], table["consequence"], strict=True)) == expected
    assert "--score" not in arguments or (table["score"] == 0.95).all()


@pytest.mark.parametrize("form", [lambda path: path, as_bcf])
def test_ploidy_and_filters_are_as_declared(tmp_path, form):
    path = vcf(
        tmp_path,
        "1 A C,G PASS CSQ=C|stop_gained|A|,G|stop_gained|B| GT 0/1/0/0 2/0/1/0 0/0/0/0 0/./0/1",
        "2 A C IMPUTED CSQ=C|stop_gained|C| GT 1/1/1/1 1 0 0/0",
        "3 A C low CSQ=C|stop_gained|D| GT 0/1 0/0 0/0 0/0",
        "4 A C . CSQ=C|stop_gained|E| GT:FT 0/1:low 0/1:PASS 0/0:. 0/0",
    )
    found = {gene: who for (gene, _), (_, who) in read(variants=form(path)).items()}
    assert found == {"A": {"a": 1, "b": 1}, "B": {"b": 1}, "C": {"a": 2, "b": 2}, "E": {"b": 1}}


@pytest.mark.parametrize("form", [lambda path: path, as_bcf])
def test_structural_variants_reach_as_far_as_they_say(tmp_path, form):
    calls = "GT 0/1 0/2 0/0 0/0"
    path = vcf(
        tmp_path,
        f"10 A <DEL>,<DUP:TANDEM> . SVLEN=-90,91 {calls}",
        f"20 A <INV>,<INS> . END=400000 {calls}",
        f"200 A <DEL>,T . END=210 {calls}",
    )
    regions = written(tmp_path, "genes.bed", "1\t100\t200\tA\n1\t300000\t300010\tB\n")
    assert set(read(variants=form(path), annotations=regions)) == {
        ("A", "1:10:A:<DUP:TANDEM>"),
        ("A", "1:20:A:<INV>"),
        ("B", "1:20:A:<INV>"),
        ("A", "1:200:A:T"),
    }


def test_bcftools_consequences_go_with_their_alleles(tmp_path):
    path = vcf(
        tmp_path,
        "5 A C,T . BCSQ=stop_gained|A|T1|protein_coding|+|1K>1*|5A>T,"
        "*missense|A|T1|protein_coding|+|1K>1Q|5A>C+6A>T,intron|B||lncRNA GT 0/1 0/2 0/0 0/0",
        "6 A T . BCSQ=@5 GT 0/1 0/0 0/0 0/0",
        "9 G T . BCSQ=splice_donor|A|T1|protein_coding GT 0/1 0/0 0/0 0/0",
        info=BCSQ,
    )
    expected = {("A", "1:5:A:C"): MISSENSE, ("A", "1:5:A:T"): LOSS, ("A", "1:9:G:T"): LOSS}
    assert effects(variants=path) == expected


def test_a_split_record_is_read_only_if_its_allele_can_be_told(tmp_path):
    calls = "GT 0/1 0/0 0/0 0/0"
    snv = f"5 A T . CSQ=C|stop_gained|A|,T|missense_variant|A| {calls}"
    moved = f"7 C CAT . CSQ=TA|frameshift_variant|B| {calls}"
    found = effects(variants=vcf(tmp_path, snv, moved))
    assert found == {("A", "1:5:A:T"): MISSENSE, ("B", "1:7:C:CAT"): LOSS}
    unclear = f"9 CA C . CSQ=-|splice_donor_variant|A|,AA|intron_variant|A| {calls}"
    with pytest.raises(InputError, match=r"1:9.*after splitting"):
        read(variants=vcf(tmp_path, unclear))


def test_values_for_each_allele(tmp_path):
    record = "5 A C,T . POP=0.9,0.01,0.09;REVEL={};CSQ=C|missense|A|,T|missense|A| GT 0/1 0/2 0 0"
    options = {"variants": vcf(tmp_path, record.format("0.2,0.7")), "score": "REVEL"}
    variants = read_cohort(FOUR, options | {"frequency": "POP"}).variants
    assert variants.known_frequency.tolist() == [0.01, 0.09]
    assert variants.score.tolist() == [0.2, 0.7]
    vcf(tmp_path, record.format("0.2,0.3,0.7"))
    with pytest.raises(InputError, match="3 values for 2"):
        read_cohort(FOUR, options)


@pytest.mark.parametrize(
    ("terms", "effect"),
    [
        ("splice_donor_variant&non_coding_transcript_variant", Consequence.SILENT),
        ("intron_variant&feature_truncation", Consequence.SILENT),
        ("coding_sequence_variant&intron_variant&feature_truncation", Consequence.MISSENSE),
        ("5_prime_UTR_truncation&exon_loss_variant", Consequence.MISSENSE),
        ("exon_loss_variant&splice_region_variant", Consequence.LOSS),
        ("inframe_altering", Consequence.MISSENSE),
        ("non_coding", Consequence.SILENT),
    ],
)
def test_terms_that_qualify_each_other(terms, effect):
    assert effect_of(terms) == effect


@pytest.fixture
def scores(tmp_path):
    """The scores that a table gives to 12 missense variants, beside 6 silent and 6 nonsense."""
    path = vcf(tmp_path, *(f"{i + 1} A C . . GT 0/1 0/0 0/0 0/0" for i in range(24)))
    kinds = ["missense"] * 12 + ["synonymous"] * 6 + ["stop_gained"] * 6
    table = pd.DataFrame({"variant": [f"1:{i + 1}:A:C" for i in range(24)], "gene": "A"})

    def scores(columns, **options):
        notes = table.assign(type=kinds, **columns)
        variants = read_cohort(FOUR, {"variants": path, "annotations": notes, **options}).variants
        return variants.score[variants.effect == Consequence.MISSENSE]

    return scores


RISING = np.linspace(0.2, 0.8, 12)
ONLY_MISSENSE, TELLING = np.r_[RISING, [np.nan] * 12], np.r_[RISING, [0.1] * 6, [0.9] * 6]
LOWER = (
    "SIFT|sift4g_score|dbNSFP_SIFT_score|score (SIFT)|LRT_score|PROVEAN_score|FATHMM|ESM1b_score"
)
HIGHER = "score|score (REVEL)|REVEL|SIFT_converted_rankscore|fathmm-MKL_coding_score|CADD_phred"


@pytest.mark.parametrize("name", f"{LOWER}|{HIGHER}".split("|"))
@pytest.mark.parametrize("named", [False, True])
def test_known_scores_point_the_right_way(scores, name, named):
    found = scores({name: ONLY_MISSENSE}, **({"score": name} if named else {}))
    np.testing.assert_allclose(found, 1 - RISING if name in LOWER.split("|") else RISING)


def test_an_unknown_score_is_checked_against_the_consequences(scores):
    np.testing.assert_allclose(scores({"mine": TELLING}, score="mine"), RISING)
    for columns in ({"my score": ONLY_MISSENSE}, {"my score": 1 - TELLING}, {"score": 1 - TELLING}):
        with pytest.raises(InputError, match="worse"):
            scores(columns)
    np.testing.assert_allclose(scores({"my score": 1 - TELLING}, worse="lower"), RISING)
    assert (np.diff(scores({"PROVEAN": -10 * ONLY_MISSENSE})) > 0).all()


def test_of_several_scores_one_must_be_named(scores):
    columns = {"REVEL": TELLING, "SIFT": TELLING}
    with pytest.raises(InputError, match="several scores: REVEL, SIFT"):
        scores(columns)
    assert np.isnan(scores(columns, score="none")).all()


def test_decimal_commas(tmp_path):
    path = vcf(tmp_path, *(f"{i} A C . . GT 0/1 0/0 0/0 0/0" for i in (1, 2)))
    for cells in (("0,25", "0,5"), ('"0,25;0,1"', "benign(0,5)")):
        text = "chr;Position (hg38);ref;alt;gene;score;frequency (%)\n"
        text += "1;1;A;C;A;{};0,5\n1;2;A;C;A;{};2\n".format(*cells)
        notes = written(tmp_path, "notes.csv", text)
        variants = read_cohort(FOUR, {"variants": path, "annotations": notes}).variants
        assert variants.score.tolist() == [0.25, 0.5]
        assert variants.known_frequency.tolist() == [0.005, 0.02]
    weights = written(tmp_path, "weights.csv", "gene;weight\nA;1,5\nB;2\n")
    assert read_weights(weights) == {"A": 1.5, "B": 2}
    assert read_weights(written(tmp_path, "w.tsv", "gene\tweight\nA\t1,500\n"), ",") == {"A": 1.5}
    counts = written(tmp_path, "counts.csv", "count;probability\n1;0,25\n2;0,75\n")
    assert read_causal_genes(counts) == {1: 0.25, 2: 0.75}


def test_annovar_splicing_in_a_second_gene(tmp_path):
    text = "Chr,Start,Ref,Alt,Func.refGene,Gene.refGene,ExonicFunc.refGene\n"
    notes = written(tmp_path, "x.csv", text + "1,1,A,C,exonic;splicing,A;B,nonsynonymous SNV\n")
    found = effects(variants=vcf(tmp_path, "1 A C . . GT 0/1 0/0 0/0 0/0"), annotations=notes)
    assert found == {("A", "1:1:A:C"): MISSENSE, ("B", "1:1:A:C"): LOSS}


def test_mutation_tables():
    columns = {"Hugo_Symbol": "A", "Chromosome": 1, "Start_Position": 5, "Reference_Allele": "C"}
    columns |= {"Tumor_Seq_Allele1": list("TCCC"), "Tumor_Seq_Allele2": list("CTTT")}
    columns |= {"Tumor_Sample_Barcode": list("abcd"), "Variant_Classification": "Nonsense_Mutation"}
    table = pd.DataFrame(columns | {"Validation_Status": ["Valid", "Untested", "Invalid", ""]})
    table["FILTER"] = ["PASS", "", "PASS", "panel_of_normals;oxog"]
    assert read(variants=table) == {("A", "1:5:C:T"): (LOSS, {"a": 1, "b": 1})}
    with pytest.raises(InputError, match="no column of positions"):
        read(variants=table.rename(columns={"Start_Position": "where"}))


def test_cases_and_controls_in_separate_files(tmp_path):
    cases = vcf(
        tmp_path,
        "1 A C,T . CSQ=C|stop_gained|A|,T|missense|A| GT 0/1 2/2",
        "5 GAA GA . CSQ=A|frameshift|B| GT 0/1 0/0",
        "9 A C . CSQ=C|stop_gained|C| GT 0/1 0/1",
        samples="a b",
        name="cases.vcf",
    )
    controls = vcf(
        tmp_path,
        "1 A T . CSQ=T|missense|A| GT 0/0 0/1 0/0",
        "5 GA G . CSQ=-|frameshift|B| GT 0/1 0/0 ./.",
        "9 A C low CSQ=C|stop_gained|C| GT 0/1 0/0 0/1",
        "12 A C . CSQ=C|stop_gained|D| GT 0/1 0/1 0/0",
        samples="d stranger c",
        name="controls.vcf",
    )
    assert read(variants=[cases, controls]) == {
        ("A", "1:1:A:C"): (LOSS, {"a": 1}),
        ("A", "1:1:A:T"): (MISSENSE, {"b": 2}),
        ("B", "1:5:GAA:GA"): (LOSS, {"a": 1, "d": 1}),
        ("D", "1:12:A:C"): (LOSS, {"d": 1}),
    }


def test_separate_files_rank_as_the_joint_one(tmp_path):
    tn.simulate("cohort", tmp_path, samples=200, genes=150, causal=3)
    samples, joint = pd.read_csv(tmp_path / "samples.tsv", sep="\t"), tmp_path / "variants.vcf.gz"
    records, files = pd.read_csv(joint, sep="\t", skiprows=3), []
    for status, ids in samples.groupby("status")["sample"]:
        own = records[(records[ids] != "0/0").any(axis=1)][[*records.columns[:9], *ids]]
        files.append(written(tmp_path, f"{status}.vcf", own.to_csv(sep="\t", index=False)))
    one, two = (
        tn.rank_genes(samples, variants=x, annotations=tmp_path / "annotations.tsv", pcs=0).table
        for x in (joint, files)
    )
    columns = ["pip", "carriers_cases", "carriers_controls"]
    one, two = (table.set_index("gene")[columns].sort_index() for table in (one, two))
    pd.testing.assert_frame_equal(one, two, atol=0.02)


@pytest.fixture
def study():
    random, ids = np.random.default_rng(0), [f"s{i}" for i in range(160)]
    samples = pd.DataFrame({"id": ids, "status": np.arange(160) % 2, "batch": np.arange(160) // 20})
    values = pd.DataFrame(random.normal(8, 1, (60, 160)), columns=ids).rename("G{}".format)
    return samples, values.rename_axis("gene")


@pytest.mark.parametrize("code", [-9, 999])
def test_a_code_for_a_gap_in_expression(study, code):
    samples, values = study
    values.iloc[3, 1:40:2] = code
    with pytest.raises(InputError, match=f"G3 holds {code}"):
        tn.rank_genes(samples, expression=values)
    assert tn.rank_genes(samples, expression=values, missing=str(code)).calls.empty
    measured = {"not_missing": str(code), "expression_scale": "log"}
    assert tn.rank_genes(samples, expression=values, **measured).calls["gene"].tolist() == ["G3"]


def test_numbered_batches_are_labels(study):
    samples, values = study
    assert len(read_cohort(samples, {"expression": values, "covariates": "batch"}).covariates) == 7


def test_a_sheet_needs_a_workbook(study, tmp_path):
    samples, values = study
    with pytest.raises(InputError, match=r"sheet.* but none is given"):
        tn.rank_genes(samples, expression=values, sheet="people")
    with pd.ExcelWriter(tmp_path / "notes.xlsx") as book:
        for gene in "AB":
            notes = pd.DataFrame({"variant": ["1:1:A:C"], "gene": gene, "consequence": "lof"})
            notes.to_excel(book, sheet_name=gene, index=False)
    path = vcf(tmp_path, "1 A C . . GT 0/1 0/0 0/0 0/0")
    found = effects(variants=path, annotations=tmp_path / "notes.xlsx", sheet="B")
    assert found == {("B", "1:1:A:C"): LOSS}
