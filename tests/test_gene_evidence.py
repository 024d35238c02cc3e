"""More evidence must not lower a gene's rank, and sex must not pass for evidence."""

import numpy as np
import pandas as pd
import pytest

import traitnet as tn

CASE = np.arange(240) < 120
IDS = [f"p{i}" for i in range(240)]
SHARES = (0.1, 0.2, 0.35, 0.5, 0.67, 0.85, 1.0)


def table_of(status=CASE, **arrays):
    return tn.rank_genes(tn.Cohort.from_arrays(status, **arrays)).table


def standing(table, gene="0"):
    place = int(np.flatnonzero(table["gene"] == gene)[0])
    return place + 1, table["log_bf"][place]


def background(seed, reacting=0):
    """Hidden factors, four rival genes with outliers, and genes that react to disease."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(400, 240))
    values += 0.5 * random.normal(size=(400, 3)) @ random.normal(size=(3, 240))
    for gene in range(1, 5):
        values[gene, random.choice(120, 6 * gene, replace=False)] -= 5
    values[10 : 10 + reacting] += random.normal(0, 0.6, (reacting, 1)) * CASE
    return values


def lowered(values, size, share):
    values = values.copy()
    values[0, : round(120 * share)] -= size
    return values


def assert_never_falls(found):
    """For (steps, 2) ranks and log Bayes factors. Weak evidence may rest on a few lucky cases."""
    ranks, log_bf = np.array(found).T
    best = np.maximum.accumulate(log_bf)
    assert (log_bf > 0.85 * best - 3).all(), log_bf
    assert (ranks <= np.minimum.accumulate(ranks))[best > 5].all(), ranks


@pytest.mark.parametrize(("seed", "reacting"), [(0, 0), (1, 4), (2, 80)])
def test_a_larger_shift_or_share_of_cases_never_lowers_a_gene(seed, reacting):
    values = background(seed, reacting)
    sizes = (2, 3, 5, 10)
    found = np.array(
        [[standing(table_of(expression=lowered(values, d, f))) for f in SHARES] for d in sizes]
    )
    for steps in (*found, *found.transpose(1, 0, 2)):
        assert_never_falls(steps)
    assert (found[2:, 4:, 0] == 1).all()


@pytest.mark.parametrize("mean_shifts", [False, True])
@pytest.mark.parametrize("cases", [30, 120, 200])
def test_a_gene_that_is_low_in_every_case_is_first_and_explained(cases, mean_shifts):
    status, random = np.arange(240) < cases, np.random.default_rng(cases)
    values = random.normal(size=(2000, 240))
    values[0] -= 5 * status
    values[0, [1, -1]] = np.nan
    cohort = tn.Cohort.from_arrays(status, expression=values)
    ranking = tn.rank_genes(cohort, mean_shifts=mean_shifts)
    assert ranking.calls["gene"].tolist() == ["0"]
    if not mean_shifts:
        best = ranking.table.iloc[0]
        assert best["mechanism"] == "low expression"
        assert best["outliers_cases"] > 0.9 * cases
        assert (ranking.patients.query("gene == '0'")["status"] == "case").sum() > 0.9 * cases


def test_a_marker_of_disease_does_not_explain_other_genes_away():
    values = background(0)
    plain, marked = (table_of(expression=lowered(values, d, 1)) for d in (0, 6))
    assert marked["gene"][0] == "0"
    assert standing(marked, "4")[1] == pytest.approx(standing(plain, "4")[1], rel=0.1)


def test_where_disease_moves_many_genes_far_none_is_called_for_it():
    random = np.random.default_rng(0)
    values = random.normal(size=(1000, 240))
    values[:300] += random.normal(0, 2, (300, 1)) * CASE
    assert table_of(expression=values)["pip"].max() < 0.5


@pytest.mark.parametrize("cases", [120, 170])
@pytest.mark.parametrize(("copies", "variants"), [(1, 1), (2, 1), (1, 20)])
def test_more_carriers_among_cases_never_lower_a_gene(cases, copies, variants):
    status, random = np.arange(240) < cases, np.random.default_rng(0)
    dosages = (random.random((4000, 240)) < 0.004).astype(int)
    dosages[20 + np.arange(25) % 20, random.choice(cases, 25, replace=False)] = 1
    found = []
    for share in SHARES:
        dosages[:20] = 0
        carriers = np.arange(round(share * cases))
        dosages[carriers % variants, carriers] = copies
        found.append(
            standing(table_of(status, dosages=dosages, variant_genes=np.arange(4000) // 20))
        )
    assert_never_falls(found)
    assert found[-1][0] == 1


def test_an_allele_that_all_cases_have_twice_is_counted_from_a_file(tmp_path):
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(IDS[:60])]
    lines += ["1 5 v C A . . . GT " + " ".join(["1/1"] * 40 + ["0/0"] * 20)]
    (tmp_path / "x.vcf").write_text("\n".join(lines).replace(" ", "\t"))
    samples = pd.DataFrame({"id": IDS[:60], "status": [1] * 40 + [0] * 20})
    notes = pd.DataFrame({"variant": ["v"], "gene": "A", "consequence": "lof"})
    best = tn.rank_genes(samples, variants=tmp_path / "x.vcf", annotations=notes).table.iloc[0]
    assert (best["carriers_cases"], best["carriers_controls"]) == (40, 0)


def sexed(names, male):
    """Three genes of Y, and G3, which is low in a fifth of the cases."""
    values = np.random.default_rng(0).normal(8, 1, (300, 240))
    values[:3] = np.where(male, values[:3], 0)
    values[3, :120:5] -= 6
    genes = [*names, *(f"G{g}" for g in range(3, 300))]
    return pd.DataFrame(values, index=pd.Index(genes, name="gene"), columns=IDS)


MALE = np.random.default_rng(1).random(240) < np.where(CASE, 0.55, 0.08)


@pytest.mark.parametrize(
    ("names", "column"),
    [
        ("abc", {"sex": np.where(MALE, "M", "F")}),
        ("abc", {"Gender": [*np.where(MALE, "male", "Female")[:-1], ""]}),
        ("abc", {"SEX": [*np.where(MALE, 1, 2)[:-1], 0]}),
        (["RPS4Y1", "Ddx3y", "ENSG00000012817.15"], {}),
    ],
)
def test_sex_is_found_and_adjusted_for(names, column):
    samples = pd.DataFrame({"id": IDS, "status": CASE * 1, **column})
    ranking = tn.rank_genes(samples, expression=sexed(names, MALE))
    assert ranking.calls["gene"].tolist() == ["G3"]
    assert ranking.summary.covariates == ["sex"]
    assert ranking.summary.cases + ranking.summary.controls == 240


def test_sex_is_adjusted_for_once_and_only_where_there_are_two():
    samples = pd.DataFrame({"id": IDS, "status": CASE * 1, "is_male": MALE * 1})
    names = ["RPS4Y1", "DDX3Y", "KDM5D"]
    named = tn.rank_genes(samples, expression=sexed(names, MALE), covariates="is_male")
    assert named.summary.covariates == ["is_male"]
    assert tn.rank_genes(samples, expression=sexed(names, True)).summary.covariates == []


@pytest.fixture
def leukaemia(reference):
    folder = reference / "data/tcga-laml"
    people = pd.read_csv(folder / "clinical.tsv", sep="\t")[["sample", "SEX"]]
    return people, folder / "expression_unlogged_500genes.tsv.gz"


SEX_GENES = {"XIST", "RPS4Y1", "DDX3Y", "EIF1AY"}


@pytest.mark.parametrize("case", ["Male", "Female"])
def test_with_sex_as_the_status_its_genes_lead(leukaemia, case):
    people, expression = leukaemia
    ranking = tn.rank_genes(people, expression=expression, status="SEX", case=case)
    assert set(ranking.calls["gene"][:12]) >= SEX_GENES


@pytest.mark.parametrize("columns", [["sample", "status"], ["sample", "status", "SEX"]])
def test_real_groups_that_differ_in_sex_give_no_call(leukaemia, columns):
    people, expression = leukaemia
    male = (people["SEX"] == "Male").to_numpy()
    people["status"] = 1 * (np.random.default_rng(0).random(len(male)) < np.where(male, 0.8, 0.2))
    ranking = tn.rank_genes(people[columns], expression=expression)
    assert ranking.summary.covariates == ["sex"]
    assert ranking.calls.empty


@pytest.mark.parametrize("ratio", [1, 2.5])
def test_a_higher_load_of_variants_in_cases_makes_no_call(ratio):
    random, status = np.random.default_rng(0), np.arange(600) < 300
    length = np.repeat(random.lognormal(0, 1, 400), 10)[:, None]
    rates = 0.0004 * length * np.where(status, ratio, 1) * random.lognormal(0, 0.4, 600)
    dosages = (random.random((4000, 600)) < rates).astype(int)
    dosages[np.arange(60) % 10, np.arange(60)] = 1
    cohort = tn.Cohort.from_arrays(status, dosages=dosages, variant_genes=np.arange(4000) // 10)
    ranking = tn.rank_genes(cohort, pcs=0)
    assert ranking.table.query("pip > 0.5")["gene"].tolist() == ["0"]
    assert len(ranking.summary.covariates) == (ratio > 1)


@pytest.mark.parametrize("reads", [8, 30])
def test_a_gene_with_few_reads_gains_as_it_is_off_in_more_cases(reads):
    random, found = np.random.default_rng(0), []
    counts = random.negative_binomial(
        10, 10 / (10 + random.lognormal(4, 1.5, (400, 1))), (400, 240)
    )
    counts[0] = random.negative_binomial(10, 10 / (10 + reads), 240)
    for share in SHARES:
        counts[0, : round(120 * share)] = 0
        table = pd.DataFrame(counts, columns=IDS).rename("G{}".format).rename_axis("gene")
        ranking = tn.rank_genes(pd.DataFrame({"id": IDS, "status": CASE * 1}), expression=table)
        found.append(standing(ranking.table, "G0"))
    assert_never_falls(found)
    assert found[-1][0] == 1


@pytest.mark.parametrize("gene", [5, 50])
def test_more_cases_never_lower_a_gene_among_real_ones(reference, gene):
    path = reference / "data/geuvadis-eqtl/Geuvadis_CEU_YRI_Expr.txt.gz"
    values, found = pd.read_csv(path, sep="\t", index_col=0).to_numpy(), []
    status = np.random.default_rng(7).permutation(178) < 89
    for share in SHARES:
        changed = values.copy()
        changed[gene, np.flatnonzero(status)[: round(89 * share)]] -= 5 * values[gene].std()
        found.append(standing(table_of(status, expression=changed), str(gene)))
    assert_never_falls(found)
    assert found[-1][0] == 1
