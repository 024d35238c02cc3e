"""Inputs that could mislead a ranking of genes, and what the result records of them."""

import numpy as np
import pandas as pd
import pytest
from reading import written

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.read import read_cohort
from traitnet.io.rankings import save_ranking

IDS = [f"person{i}" for i in range(400)]
CASE = np.arange(400) < 200
SAMPLES = pd.DataFrame({"id": IDS, "status": np.where(CASE, "case", "control")})
GENES = [f"G{g}" for g in range(120)]
NOTES = pd.DataFrame({"variant": [f"v{v}" for v in range(140)], "consequence": "missense"}).assign(
    gene=["G0"] * 20 + GENES
)


def vcf(folder, reference="0/0"):
    """Thirty or so cases carry one of G0's variants. The last variant's reference is rare."""
    calls = np.where(np.random.default_rng(0).random((140, 400)) < 0.003, "0/1", reference)
    calls[np.arange(30) % 20, np.arange(30)] = "0/1"
    calls[-1] = ["0/1", reference] + ["1/1"] * 398
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(IDS)]
    lines += [f"1 {v + 1} v{v} C A . . . GT {' '.join(row)}" for v, row in enumerate(calls)]
    return written(folder, "calls.vcf", "\n".join(lines).replace(" ", "\t"))


@pytest.fixture
def files(tmp_path):
    return {"variants": vcf(tmp_path), "annotations": NOTES}


def expression(values):
    return pd.DataFrame(values, columns=IDS).rename("G{}".format).rename_axis("gene")


def test_a_merged_file_ranks_as_the_complete_one(tmp_path):
    whole, merged = (
        tn.rank_genes(SAMPLES, variants=vcf(tmp_path, x), annotations=NOTES) for x in ("0/0", "./.")
    )
    assert merged.calls["gene"].tolist() == ["G0"]
    pd.testing.assert_frame_equal(merged.table, whole.table)
    pd.testing.assert_frame_equal(merged.variants, whole.variants)


@pytest.mark.parametrize("unit", ["reads", "CPM", "TPM"])
def test_shallow_sequencing_of_cases_hides_no_gene_and_makes_none(unit):
    random = np.random.default_rng(0)
    means = np.exp(random.normal(2.5, 2, (1500, 1))) * np.ones(400)
    means[:2] = [[0], [100]]
    means[0, :40], means[1, 40:80] = 5000, 3
    values = random.negative_binomial(10, 10 / (10 + means * np.where(CASE, 0.25, 1)))
    if unit != "reads":
        values = values / (random.lognormal(0, 0.7, (1500, 1)) if unit == "TPM" else 1)
        values *= 1e6 / values.sum(axis=0)
    table = tn.rank_genes(SAMPLES, expression=expression(values)).table
    found = table[table["pip"] > 0.5].set_index("gene")["mechanism"].to_dict()
    assert found == {"G0": "high expression", "G1": "low expression"}


def test_a_gene_that_is_on_only_in_patients_is_found_among_log_values():
    values = np.random.default_rng(0).normal(5, 1, (300, 400))
    values[:2] = 0
    values[0, :40], values[1, :40] = 8, 0.01
    samples = SAMPLES.assign(age=np.arange(400) % 50 + 0.5)
    ranking = tn.rank_genes(samples, expression=expression(values), covariates="age")
    (best,) = ranking.calls.itertuples()
    assert (best.gene, best.mechanism) == ("G0", "high expression")
    assert 40 <= best.outliers_cases <= 42
    assert best.outliers_controls <= 2
    assert ranking.dropped["examples"].tolist() == ["G1"]


def test_only_real_terms_are_silent():
    assert effect_of("internal_tandem_duplication") == Consequence.MISSENSE
    for term in ("lincRNA", "UTR5", "3'UTR", "5_prime_UTR_variant", "mature_miRNA_variant"):
        assert effect_of(term) == Consequence.SILENT
    for term in ("alternative_start", "neutral", "NCBI_deletion", "upstream_frameshift"):
        with pytest.raises(InputError, match=term):
            effect_of(term)


@pytest.mark.parametrize(("name", "worst"), [("SIFT_score", 1.0), ("REVEL", 0.9)])
def test_the_worst_of_several_scores_counts(files, name, worst):
    options = {"annotations": NOTES.assign(**{name: "0.0;.;0.9"}), "score": name}
    assert read_cohort(SAMPLES, files | options).variants.score[0] == worst


def test_next_to_no_shared_genes_is_an_error(files, caplog):
    table = expression(np.random.default_rng(0).normal(size=(120, 400)))
    with caplog.at_level("INFO", "traitnet"):
        read_cohort(SAMPLES, files | {"expression": table[:50]})
    assert "with expression: 50; with both: 50" in caplog.text
    renamed = table.rename(lambda gene: gene if gene == "G0" else f"ENS{gene}")
    with pytest.raises(InputError, match=r"Only 1 gene .* ENSG1"):
        read_cohort(SAMPLES, files | {"expression": renamed})


@pytest.mark.parametrize(("strays", "warned"), [(4, True), (100, False)])
def test_a_covariate_that_nearly_gives_status_away_is_named(files, caplog, strays, warned):
    samples = SAMPLES.assign(site=np.where(np.arange(400) < 200 + strays, "x", "y"))
    tn.rank_genes(samples, covariates="site", **files)
    assert ("nearly given away by site" in caplog.text) == warned


def test_results_record_their_inputs_and_name_nobody(files, tmp_path):
    samples = SAMPLES.assign(family=[IDS[i % 5] for i in range(400)])
    options = {"annotations": NOTES.assign(REVEL=0.5), "score": "REVEL", "covariates": "family"}
    options["expression"] = expression(np.random.default_rng(0).poisson(99, (120, 400)))
    ranking = tn.rank_genes(samples, **files | options)
    assert ranking.summary.covariates == ["family"]
    assert ranking.summary.inputs == {
        "variants file": "calls.vcf",
        "status column": "status",
        "case value": "case",
        "score": "REVEL",
        "expression scale": "counts",
    }
    save_ranking(ranking, tmp_path / "result.json")
    tn.report(ranking, tmp_path / "report.html")
    for name in ("result.json", "report.html"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "calls.vcf" in text
        assert "person1" not in text


def test_priors_may_be_python_objects(files):
    links = [("G0", "G1")]
    plain = {"weights": pd.Series({"G1": 9.0, "G2": 1}), "network": links}
    tables = {"weights": {"G1": 9, "G2": 1}, "network": pd.DataFrame(links, columns=["from", "to"])}
    pd.testing.assert_frame_equal(
        tn.rank_genes(SAMPLES, causal_genes=range(1, 4), **files, **plain).table,
        tn.rank_genes(SAMPLES, causal_genes="1-3", **files, **tables).table,
    )


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("weights", {"G1": "x"}, "gives G1 'x'"),
        ("weights", [1, 2], "needs a table"),
        ("network", ["G1", "G2"], "holds 'G1'"),
        ("network", 3, "holds 3"),
        ("causal_genes", [1, 2], "needs a table"),
        ("permutations", 1.5, "whole number"),
        ("seed", 1.5, "whole number"),
        ("pcs", 1.5, "whole number"),
        ("mean_shifts", "no", "mean_shifts"),
    ],
)
def test_options_of_the_wrong_type_are_refused(files, option, value, message):
    with pytest.raises(InputError, match=message):
        tn.rank_genes(SAMPLES, **files, **{option: value})


def test_rows_of_expression_cannot_be_dropped_without_it(tmp_path):
    with pytest.raises(InputError, match=r"drop.* is about .*expression"):
        read_cohort(SAMPLES, {"variants": vcf(tmp_path), "annotations": NOTES, "drop": "G1"})


def test_a_bad_score_is_not_met_with_options_for_tables_of_samples(tmp_path):
    notes = NOTES.assign(score=["high"] + ["0.5"] * 139)
    with pytest.raises(InputError, match=r"'high', which is not a number.*units or notes\.$"):
        read_cohort(SAMPLES, {"variants": vcf(tmp_path), "annotations": notes})
