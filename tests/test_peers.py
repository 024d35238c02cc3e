"""What bnlearn and R/qtl give on two simulated tables. data/peers/answers.R asked them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import traitnet as tn
from traitnet.learning.assessment import class_arcs
from traitnet.learning.scores.score import Score, Scorer

FOLDER = Path(__file__).parent / "data" / "peers"
STATES = "AA", "AB", "BB"


def answers(name):
    return pd.read_csv(FOLDER / f"{name}.csv")


def arcs(name):
    return list(answers(name).itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def network():
    return tn.fit(FOLDER / "network.csv", arcs("edges"), local="full", prior=0)


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("bic", Score("bic")),
        ("bde", Score("bdeu")),
        ("k2", Score("k2")),
        ("bge", Score("bge")),
    ],
)
def test_scores(name, score):
    expected = answers("scores").set_index(["score", "node"])["value"][name].to_dict()
    table = answers("network")[list(expected)]
    data = tn.read((table - table.mean()) / table.std(ddof=0) if name == "bge" else table)
    scorer, names, found = Scorer(data.variables, data.matrix(), score), data.names, {}
    for node, child in names.items():
        parents = [names[a] for a, b in arcs("edges") if b == node and a in names]
        found[node] = scorer.row(child, parents, np.zeros(len(names)))
    assert found == pytest.approx(expected, rel=1e-9)


def test_the_equivalence_class(network):
    assert class_arcs(network.structure) == set(arcs("class"))


def test_regressions(network):
    for name, state, term, expected in arcs("parameters"):
        node = network[name]
        found = dict(zip(node.continuous_parents, node.coefficients[state], strict=True))
        found |= {"(Intercept)": node.intercepts[state], "sd": node.variances[state] ** 0.5}
        assert found[term] == pytest.approx(expected, rel=1e-7), (name, state, term)


def test_probabilities(network):
    expected = answers("probabilities").pivot(index="D1M1", columns="D1M2", values="Freq")
    assert network["D1M1"].states == network["D1M2"].states == STATES
    assert network["D1M2"].table == pytest.approx(expected.to_numpy(), abs=1e-9)


@pytest.mark.parametrize("covariate", ["none", "age"])
def test_lods_with_gaps_in_traits_calls_and_the_covariate(covariate):
    options = {"drop" if covariate == "none" else "covariates": "age"}
    scan = tn.scan(FOLDER / "cross.csv", permutations=0, **options)
    expected = answers("lods").set_index(["covariate", "trait", "marker"])["lod"].sort_index()
    for trait in "liver", "fat", "weight":
        found = scan.curve(trait).set_index("marker")["lod"].to_dict()
        assert found == pytest.approx(expected[covariate, trait].to_dict(), abs=1e-6)
