"""The output of VEP, ANNOVAR and SnpEff, and MAF and BED files, by their specifications."""

import numpy as np
import pandas as pd
import pytest
from reading import written
from test_gene_formats import FOUR, LOSS, MISSENSE, effects, read, vcf

from traitnet._core.errors import InputError
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.read import read_cohort

ONE, TWO = "GT 0/1 0/0 0/0 0/0", "GT 0/1 0/2 0/0 0/0"
VEP = "## VEP\n## Extra column keys:\n#Uploaded_variation Location Allele Gene Consequence Extra\n"
ANN = (
    "##INFO=<ID=ANN,Number=.,Type=String,Description=\"Functional annotations: 'Allele | "
    "Annotation | Gene_Name | Feature_Type | HGVS.c' \">\n"
)
NUMBERED = '##INFO=<ID=CSQ,Description="Format: Allele|Consequence|SYMBOL|ALLELE_NUM">\n'
ANNOVAR = "".join(
    f'##INFO=<ID={key},Number=.,Type=String,Description="">\n'
    for key in ("Func.refGene", "Gene.refGene", "ExonicFunc.refGene", "CADD")
)
MULTIANNO = "Chr Start End Ref Alt Func.refGene Gene.refGene ExonicFunc.refGene AAChange.refGene"


def table(folder, header, *rows):
    lines = (
        x if x.startswith("##") else x.replace(" ", "\t") for x in [*header.splitlines(), *rows]
    )
    return written(folder, "notes.txt", "\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("record", "name", "place", "allele"),
    [
        ("10 G GTAAC", "1_11_-/TAAC", "1:10-11", "TAAC"),
        ("10 G GTAAC", "1_10_-/TAAC", "1:10-11", "TAAC"),  # as the manual names it
        ("10 G GTAAC", "1_11_G/GTAAC", "1:10-11", "TAAC"),  # as release 115 does
        ("10 GT G", "1_11_GT/G", "1:11", "-"),
        ("10 GT G", ".", "1:11", "-"),
        ("10 G T", "rs1", "1:10-10", "T"),  # an id that the genotypes lack
        ("10 GTC GA", "rs1", "1:11-12", "A"),
        ("10 CAAA CAA", "rs1", "1:13", "-"),
    ],
)
def test_vep_tables_are_placed_by_location(tmp_path, record, name, place, allele):
    other = f"rs2 {place} C ID2 missense_variant -"
    notes = table(tmp_path, VEP, f"{name} {place} {allele} ID1 stop_gained -", other)
    found = effects(variants=vcf(tmp_path, f"{record} . . {ONE}"), annotations=notes)
    assert found == {("ID1", "1:" + record.replace(" ", ":")): LOSS}


def test_vep_tables_with_several_alleles_and_structural_ones(tmp_path):
    rows = (
        "1_11_AAA/-/AA 1:11-13 - A inframe_deletion -",
        "1_11_AAA/-/AA 1:11-13 AA A frameshift_variant -",
        "1_21_deletion 1:21-90 deletion B transcript_ablation -",
        "1_101_-/GA 1:100-101 GA C frameshift_variant -",
        "1_100_TC/GA 1:100-101 GA C missense_variant -",
    )
    records = f"10 CAAA C,CAA . . {TWO}", f"20 A <DEL> . END=90 {ONE}", f"100 T TGA . . {ONE}"
    calls = vcf(tmp_path, *records, f"100 TC GA . . {ONE}")
    assert effects(variants=calls, annotations=table(tmp_path, VEP, *rows)) == {
        ("A", "1:10:CAAA:C"): MISSENSE,
        ("A", "1:10:CAAA:CAA"): LOSS,
        ("B", "1:20:A:<DEL>"): LOSS,
        ("C", "1:100:T:TGA"): LOSS,
        ("C", "1:100:TC:GA"): MISSENSE,
    }


def test_the_three_outputs_of_vep_agree(tmp_path):
    facts = [("A", "0.25", "benign(0.2)"), ("-", "-", "unknown(0)"), ("C", "0.5", "0.1,.,0.7")]
    default, tab, records = [], [], []
    for at, (symbol, frequency, score) in enumerate(facts, 1):
        start = f"1_{at}_A/C 1:{at} C ID{at} missense_variant"
        pairs = {"IMPACT": "MODERATE", "SYMBOL": symbol, "AF": frequency, "PolyPhen": score}
        default.append(f"{start} " + ";".join(f"{k}={v}" for k, v in pairs.items() if v != "-"))
        tab.append(f"{start} {symbol} {frequency} {score}")
        entry = f"C|missense_variant|{symbol}|ID{at}|{frequency}|{score}"
        records.append(f"{at} A C . MINE={entry.replace('-', '').replace(',', '&')} {ONE}")
    info = '##INFO=<ID=MINE,Description="Format: Allele|Consequence|SYMBOL|Gene|AF|PolyPhen">\n'
    options = {"variants": vcf(tmp_path, *records, info=info), "score": "PolyPhen"}
    columns = VEP.replace("Extra\n", "SYMBOL AF PolyPhen\n")
    for lines in (None, [VEP, *default], [columns, *tab]):
        more = {"annotations": table(tmp_path, *lines)} if lines else {"frequency": "AF"}
        cohort = read_cohort(FOUR, options | more)
        assert cohort.genes == ["A", "ID2", "C"]
        np.testing.assert_array_equal(cohort.variants.score, [0.2, np.nan, 0.7])
        np.testing.assert_array_equal(cohort.variants.known_frequency, [0.25, np.nan, 0.5])


def test_allele_numbers_from_before_an_allele_was_removed(tmp_path):
    entries = "C|synonymous_variant|A|1,G|stop_gained|A|2,T|missense_variant|A|3"
    found = effects(variants=vcf(tmp_path, f"5 A G,T . CSQ={entries} {TWO}", info=NUMBERED))
    assert found == {("A", "1:5:A:G"): LOSS, ("A", "1:5:A:T"): MISSENSE}


def test_entries_that_fit_no_allele_are_not_passed_over(tmp_path):
    entries = "deletion|transcript_ablation|A|,duplication|transcript_amplification|A|"
    with pytest.raises(InputError, match="1:5: Its alleles are not those"):
        read(variants=vcf(tmp_path, f"5 A <DEL>,<DUP> . CSQ={entries} {TWO}"))


def test_snpeff(tmp_path):
    entries = (
        "C-1:2_A>T|missense_variant|A|transcript|c.1A>C",
        "C|splice_donor_variant&intron_variant|B|transcript|n.5+1A>C",
        "C|splice_donor_variant&intron_variant|C|transcript|c.5+1A>C",
        "C|protein_protein_contact|D|interaction|c.3A>C,C|synonymous_variant|D|transcript|c.3A>C",
    )
    records = (f"{at} A C . ANN={entry} {ONE}" for at, entry in enumerate(entries, 1))
    found = effects(variants=vcf(tmp_path, *records, info=ANN))
    assert found == {("A", "1:1:A:C"): MISSENSE, ("C", "1:3:A:C"): LOSS}


def test_a_change_of_coding_bases_is_not_silenced_by_its_neighbours():
    assert effect_of("coding_sequence_variant&5_prime_UTR_variant") == Consequence.UNSPECIFIED
    last_codon = "incomplete_terminal_codon_variant&coding_sequence_variant"
    assert effect_of(last_codon) == Consequence.SILENT


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("ncRNA_exonic;splicing A;B . .", {"B": LOSS}),
        ("exonic;splicing A,B;C nonsynonymous_SNV .", {"A": MISSENSE, "B": MISSENSE, "C": LOSS}),
        ("exonic;splicing A;B;C synonymous_SNV A:NM_1:exon1", {"B": LOSS, "C": LOSS}),
        ("exonic;splicing A;B;C synonymous_SNV A:NM_1,B:NM_2", {"C": LOSS}),
        ("exonic;splicing A;A synonymous_SNV .", {"A": LOSS}),
        (r"exonic\x3bsplicing A\x3bB synonymous_SNV .", {"B": LOSS}),
        ("splicing A(NM_1:c.4+2T>G,NM_2:c.4+2T>G),B(NM_3:c.1+1A>G) . .", {"A": LOSS, "B": LOSS}),
        ("exonic A;B stopgain .", {"A": LOSS, "B": LOSS}),
    ],
)
def test_annovar_gives_each_gene_its_own_region(tmp_path, cells, expected):
    notes = table(tmp_path, MULTIANNO, f"1 1 1 A C {cells}")
    found = effects(variants=vcf(tmp_path, f"1 A C . . {ONE}"), annotations=notes)
    assert {gene: effect for (gene, _), effect in found.items()} == expected


def test_annovar_indels_and_its_one_heading_for_copied_columns(tmp_path):
    changes = "11 13 AAA AA", "21 22 0 -", "30 30 - T"
    rows = (f"1 {x} exonic A frameshift_substitution . 0.5 40 7 x" for x in changes)
    records = (f"{x} . . {ONE}" for x in ("10 CAAA CAA", "20 GTC G", "30 G GT"))
    notes = table(tmp_path, f"{MULTIANNO} Otherinfo", *rows)
    assert list(effects(variants=vcf(tmp_path, *records), annotations=notes).values()) == [LOSS] * 3


def test_annovar_vcf_has_a_block_for_each_allele(tmp_path):
    block = (
        "ANNOVAR_DATE=1;Func.refGene={};Gene.refGene={};ExonicFunc.refGene={};CADD={};ALLELE_END"
    )
    first = block.format(r"exonic\x3bsplicing", r"A\x3bB", "nonsynonymous_SNV", 0.25)
    second = block.format("exonic", "A", "nonsynonymous_SNV", 0.75)
    calls = vcf(tmp_path, f"5 A C,T . {first};{second} {TWO}", info=ANNOVAR)
    assert read(variants=calls) == {
        ("A", "1:5:A:C"): (MISSENSE, {"a": 1}),
        ("B", "1:5:A:C"): (LOSS, {"a": 1}),
        ("A", "1:5:A:T"): (MISSENSE, {"b": 1}),
    }
    variants = read_cohort(FOUR, {"variants": calls, "score": "CADD"}).variants
    assert variants.score[variants.effect == Consequence.MISSENSE].tolist() == [0.25, 0.75]
    with pytest.raises(InputError, match="Only one of its alleles"):
        read(variants=vcf(tmp_path, f"5 A C,T . {first} {TWO}", info=ANNOVAR))


def test_an_insertion_named_as_in_annovar_and_maf_files(tmp_path):
    notes = table(tmp_path, "variant gene consequence", "1:10:-:T A frameshift", "1:5:A:C NA lof")
    calls = vcf(tmp_path, f"5 A C . . {ONE}", f"10 G GT . . {ONE}")
    assert effects(variants=calls, annotations=notes) == {("A", "1:10:G:GT"): LOSS}


@pytest.mark.parametrize(
    ("heading", "cells", "carriers"),
    [
        ("Mutation_Status", ["Somatic", "Germline", "LOH", "Unknown"], "ad"),
        ("Mutation_Status", ["Somatic", "None", "Post-transcriptional modification", ""], "ad"),
        ("Mutation_Status", ["Germline"] * 4, "abcd"),
        ("GDC_Validation_Status", ["Valid", "Invalid", "Unknown", "Inconclusive"], "acd"),
        ("GDC_FILTER", ["", "wga_pair;ContEst", "NonExonic", "BadSeq"], "ac"),
    ],
)
def test_maf_rows_that_are_no_somatic_calls(heading, cells, carriers):
    columns = {"Hugo_Symbol": "A", "Variant_Classification": "Nonsense_Mutation", heading: cells}
    calls = pd.DataFrame(columns | {"Tumor_Sample_Barcode": list("abcd")})
    assert "".join(x for _, some in read(variants=calls).values() for x in some) == carriers
    assert len(read(variants=calls, keep_failed=True)) == 4


def test_an_indel_is_in_a_region_by_the_bases_that_it_changes(tmp_path):
    inside = "10 AC A", "11 A AC", "19 A AC", "19 AC A"
    outside = "9 AC A", "10 A AC", "20 A AC", "20 AC A"
    calls = vcf(tmp_path, *(f"{x} . . {ONE}" for x in (*inside, *outside)))
    found = effects(variants=calls, annotations=written(tmp_path, "x.bed", "1\t10\t20\tA,B\n"))
    assert set(found) == {(gene, "1:" + x.replace(" ", ":")) for x in inside for gene in "AB"}
