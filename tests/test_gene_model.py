import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.data.cohort import Carriers, Cohort
from traitnet.gene_model import rivals
from traitnet.gene_model.evidence import penetrances
from traitnet.gene_model.expression import Z_OF_LEVEL, adjust
from traitnet.gene_model.messages import GeneEvidence
from traitnet.gene_model.priors import Sparsity
from traitnet.gene_model.propagation import GeneModel, Propagation
from traitnet.gene_model.status import StatusModel, design_of
from traitnet.simulation.cohort import simulate_cohort

TINY = {
    x["name"]: x for x in json.loads((Path(__file__).parent / "data/tiny_cases.json").read_text())
}


def tiny_fit(case):
    genes, n = case["genes"], len(case["status"])
    variants = [variant for gene in genes for variant in gene["variants"]]
    up, down = (np.hstack([gene[side] for gene in genes]) for side in ("up", "down"))
    people, copies = (np.concatenate([x[key] for x in variants]) for key in ("carriers", "copies"))
    evidence = GeneEvidence(
        np.arange(len(genes) * n, dtype=np.uint8).reshape(-1, n),
        np.arange(len(genes)),
        up,
        down,
        penetrances(np.array(case["strengths"])),
        np.cumsum([0, *(len(gene["variants"]) for gene in genes)]),
        np.array([variant["harm"] for variant in variants]),
        *Carriers.of([len(variant["carriers"]) for variant in variants], people, copies),
    )
    offsets = np.array(case["offset"])[:, None]
    status = StatusModel(
        np.array(case["status"]) == 1, offsets, np.ones(1), case["beta"], down.any()
    )
    levels = np.array(genes[0]["prior_odds"])
    sparsity = Sparsity.mixture(np.ones(len(genes)), levels, np.ones_like(levels))
    modes = np.array(case["mode_weights"])
    fit = Propagation(
        GeneModel(evidence, status, modes, sparsity, np.zeros((len(genes), len(modes))))
    )
    fit.activate(np.arange(len(genes)))
    assert fit.settle(1e-9, learn=False)
    return fit


@pytest.mark.parametrize("name", TINY)
def test_tiny_models_match_enumeration(name):
    case, fit = TINY[name], tiny_fit(TINY[name])
    if name != "twins":
        np.testing.assert_allclose(fit.pip, case["bp"]["pip"], atol=1e-5)
    shared = rivals.share(fit, rivals.find_rivals(fit), fit.model.sparsity)
    beliefs = [shared.beliefs.get(g) or fit.belief(g, table) for g, table in fit.tables(fit.active)]
    weighted = list(zip(shared.pip, beliefs, strict=True))
    found = {
        "pip": shared.pip,
        "harmful": np.concatenate([pip * belief.harmful for pip, belief in weighted]),
        "variant_hit": [pip * belief.hits[0] for pip, belief in weighted],
        "expression_hit": [pip * belief.hits[1] for pip, belief in weighted],
    }
    for key, exact in case["exact"].items():
        np.testing.assert_allclose(found[key], exact, rtol=0, atol=case["tolerance"] or 0.01)


@pytest.fixture(scope="module")
def simulated():
    return simulate_cohort(500, 300, 6, seed=4)


def arrays(simulated):
    carriers, people = simulated.carriers, simulated.samples
    return {
        "status": people["status"].to_numpy() == "case",
        "dosages": sparse.csr_array((carriers.copies, carriers.people, carriers.first)),
        "variant_genes": simulated.variants["gene"],
        "consequences": simulated.variants["consequence"],
        "scores": simulated.variants["score"],
        "expression": simulated.expression,
        "covariates": np.column_stack([people["batch"] == "B", people["age"]]),
        "genes": simulated.truth["gene"].tolist(),
    }


def ranked(inputs, **options):
    return tn.rank_genes(Cohort.from_arrays(**inputs), **options)


def genes_with(simulated, word):
    return set(simulated.truth["gene"][simulated.truth["mechanism"].str.contains(word)])


def test_causal_genes_are_called_with_their_mechanisms(simulated):
    ranking = ranked(arrays(simulated))
    truth = simulated.truth.query("causal").set_index("gene")["mechanism"]
    top = ranking.table.query("q < 0.05").set_index("gene")
    assert len(top) >= 5
    assert set(top.index) <= set(truth.index)
    truth = truth[top.index]
    assert (top["mechanism"] != truth).sum() <= 1
    assert ranking.summary.converged
    assert "ancestry PC1" in ranking.summary.covariates
    doubt = 1 - ranking.table["pip"]
    np.testing.assert_allclose(ranking.table["q"][:20], doubt.expanding().mean()[:20], atol=1e-12)

    patients = ranking.patients.query("variant_hit + expression_hit > 0.6")
    for gene, mechanism in truth[truth != "coding + low expression"].items():
        own = patients[patients["gene"] == gene]
        assert (own["explained_by"] == mechanism.split()[-1]).mean() > 0.8
        assert (own["status"] == "case").mean() > 0.85


def test_each_kind_of_data_finds_its_own_genes(simulated):
    inputs = arrays(simulated)
    coding = set(ranked(inputs | {"expression": None}).calls["gene"])
    expression = set(ranked(inputs | {"dosages": None}).calls["gene"])
    assert genes_with(simulated, "^coding$") <= coding - expression
    assert genes_with(simulated, "^(?:low|high)") <= expression - coding


def test_genes_that_react_to_disease_are_called_only_if_shifts_are_trusted(simulated):
    inputs, reacting = arrays(simulated), simulated.truth.query("~causal").index[:4]
    inputs["expression"] = inputs["expression"].copy()
    # Of about one SD of what is left once hidden factors are gone. Far larger shifts are called.
    inputs["expression"][reacting] += np.outer([0.3, -0.4, 0.2, -0.45], inputs["status"])
    names = set(simulated.truth["gene"][reacting])
    assert (ranked(inputs).table.set_index("gene")["pip"][list(names)] < 0.3).all()
    assert len(names & set(ranked(inputs, mean_shifts=True).calls["gene"])) >= 2


@pytest.mark.parametrize("copies", [2, 5, 40])
def test_genes_with_the_same_carriers_share_the_evidence(copies):
    random = np.random.default_rng(0)
    status = np.arange(400) < 200
    dosages = (random.random((3000, 400)) < 0.004).astype(int)
    dosages[: 10 * copies] = np.tile(np.repeat(np.eye(10, 100, dtype=int), 4, axis=1), (copies, 1))
    inputs = {"dosages": dosages, "variant_genes": np.arange(3000) // 10, "status": status}
    table = ranked(inputs).table.set_index("gene").loc[list(map(str, range(copies)))]
    assert np.ptp(table["pip"]) < 0.01
    assert table["pip"].sum() == pytest.approx(1, abs=0.3)
    assert table["shares_with"].notna().all()


def test_shuffled_status_gives_no_calls_on_any_number_of_threads(simulated):
    one, two = (ranked(arrays(simulated), permutations=4, threads=count) for count in (1, 2))
    assert one.table.equals(two.table)
    assert one.summary.shuffled_calls == [0] * 4
    assert one.table["permutation_p"].iloc[[0, -1]].tolist() == [0.2, 1]


def test_priors_move_the_odds_and_not_the_evidence(simulated):
    inputs = arrays(simulated)
    plain = ranked(inputs).table.set_index("gene")
    best, other, far = plain.index[[0, 100, 101]]

    def gain(table):
        odds = table["pip"] / (1 - table["pip"]) / np.exp(table["log_bf"])
        return odds[other] / odds[far]

    links = pd.DataFrame({"gene1": [best, other], "gene2": [other, best]})
    linked = ranked(inputs, network=links).table.set_index("gene")
    assert linked["log_bf"][other] == plain["log_bf"][other]
    assert gain(linked) == pytest.approx(51, rel=0.25)
    weighted = ranked(inputs, weights={other: 4, far: 1, best: 1}).table.set_index("gene")
    assert gain(weighted) == pytest.approx(4, rel=0.1)
    assert ranked(inputs, causal_genes=3).table["pip"].sum() == pytest.approx(3, abs=0.01)


def test_expression_is_freed_of_covariates_and_hidden_factors():
    random = np.random.default_rng(0)
    noise, batch = random.normal(size=(400, 200)), random.random(200) < 0.5
    hidden = random.normal(size=(400, 3)) @ np.vstack([random.normal(size=(2, 200)), 3 * batch])
    values = 7 + noise + hidden
    values[0], values[1, :50] = 5, np.nan
    z = Z_OF_LEVEL[adjust(values, design_of({"batch": batch * 1.0}, 200), 0).levels]
    assert np.isnan(z[0]).all()
    assert np.isnan(z[1]).sum() == 50
    assert np.corrcoef(z[2:400].ravel(), noise[2:].ravel())[0, 1] > 0.96


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"status": [1, 2, 1, 2]}, "status holds 2"),
        ({"status": [1, 1, 1, 1]}, "no controls"),
        ({"dosages": [[0, 0.4, 0, 1]]}, "dosages holds 0.4"),
        ({"dosages": [[0, 1, 0]]}, "needs 4 columns"),
        ({"scores": [23]}, "between 0 and 1"),
        ({"consequences": ["stop_gianed"]}, "stop_gianed"),
        ({"consequences": ["synonymous_variant"]}, "No variant is left"),
        ({"expression": np.ones((4, 1))}, r"needs \(any, 4\)"),
        ({"covariates": [9, 8, 1, 2]}, "covariate 1 separates"),
        ({"covariates": [[0, 3], [3, 0], [0, 2], [2, 0]]}, "covariate 1, covariate 2 separate"),
    ],
)
def test_bad_arrays_are_refused(change, message):
    inputs = {"status": [1, 1, 0, 0], "dosages": [[1, 0, 0, 0]], "variant_genes": [0]}
    with pytest.raises(InputError, match=message):
        ranked(inputs | change)
