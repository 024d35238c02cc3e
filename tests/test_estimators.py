"""The compiled and batched steps of fitting, beside plain twins."""

import numpy as np
import pandas as pd
import pytest
from twins import random_network

import traitnet as tn
from traitnet.data.dataset import Variable
from traitnet.learning.parameters import estimators
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_complete
from traitnet.learning.parameters.imputation import Imputer
from traitnet.learning.redundancy import redundancy

STATES = ("a", "b", "c")


@pytest.mark.parametrize("prior", [0, 1, 7.5])
def test_tables_are_smoothed_weighted_counts(prior):
    random = np.random.default_rng(0)
    variables = [Variable(name, states=STATES) for name in "xyz"]
    matrix, weights = random.integers(3, size=(3, 25)), random.poisson(1, (4, 25)).astype(float)
    dags = [[(), (), (0, 1)]] * 4
    fits = fit_complete(variables, matrix.astype(float), dags, weights, Fitting(prior=prior))
    for (root, _, child), own in zip(fits, weights, strict=True):
        smoothed = np.bincount(matrix[0], own) + prior / 3
        assert root.table[0] == pytest.approx(smoothed / smoothed.sum())
        pooled = np.bincount(matrix[2], own) + prior / 3
        for row, found in enumerate(child.table):
            inside = (3 * matrix[0] + matrix[1] == row) & (own > 0)
            counts = np.bincount(matrix[2], own * inside) + prior / 9 * pooled / pooled.sum()
            borrows = inside.sum() < (2 if prior else 1)
            expected = pooled if borrows else counts
            assert found == pytest.approx(expected / expected.sum())
            assert (row in child.borrowed) == borrows


@pytest.mark.parametrize("cells", [1, 100, 2**16])
def test_regressions_solved_together_are_each_least_squares(cells, monkeypatch):
    monkeypatch.setattr(estimators, "_CELLS_AT_ONCE", cells)
    random = np.random.default_rng(1)
    variables = [Variable(f"q{i}", states=STATES) for i in range(2)]
    variables += [Variable(f"t{i}") for i in range(4)]
    traits = random.normal(size=(4, 200)) * [[1], [10], [0.1], [1000]] + [[5], [0], [-3], [9]]
    matrix = np.vstack([random.integers(3, size=(2, 200)), traits])
    dags = [[(), (), (0,), *((random.integers(2), i - 1) for i in (3, 4, 5))] for _ in range(6)]
    weights = random.poisson(1, (6, 200)).astype(float)
    fits = fit_complete(variables, matrix, dags, weights, Fitting())
    for dag, nodes, own in zip(dags, fits, weights, strict=True):
        for child in (3, 4, 5):
            (locus, cause), node = dag[child], nodes[child]
            design = np.c_[np.eye(3)[matrix[locus].astype(int)], matrix[cause]]
            fit, left, *_ = np.linalg.lstsq(design * own[:, None] ** 0.5, matrix[child] * own**0.5)
            assert node.intercepts + node.shifts[f"q{locus}"] == pytest.approx(fit[:3])
            assert node.coefficients[0] == pytest.approx(fit[3:])
            assert node.variances == pytest.approx(left / (own.sum() - 4))


@pytest.mark.parametrize("seed", range(6))
def test_a_lone_gap_is_drawn_from_its_exact_posterior(seed):
    network = random_network(seed, 4, 5, most_parents=3)
    person = tn.sample(network, 1, seed=seed).to_frame().iloc[0]
    row = [n.states.index(person[n.name]) if n.states else person[n.name] for n in network.nodes]
    for i, node in enumerate(network.nodes):
        matrix = np.array(row, dtype=float)[:, None]
        matrix[i] = np.nan
        imputer = Imputer(matrix, 20_000, np.random.default_rng(seed), np.ones_like(matrix))
        imputer.update(network, sweeps=1)
        given = {n.name: person[n.name] for n in network.nodes if n is not node}
        table, draws = tn.perturb(network, given).table, imputer.matrix[i]
        exact = table.loc[table["node"] == node.name, "after"].to_numpy()
        found = np.bincount(draws.astype(int)) / len(draws) if node.states else [draws.mean()]
        assert np.pad(found, (0, len(exact) - len(found))) == pytest.approx(exact, abs=0.03)


def test_columns_that_agree_only_at_first_are_not_twins():
    codes = np.random.default_rng(2).integers(3, size=(2, 3000)).astype(float)
    almost = np.r_[codes[0, :-1], (codes[0, -1] + 1) % 3]
    matrix = np.array([codes[1], almost, codes[0], 2 - codes[0]])
    variables = [Variable(name, states=STATES) for name in "wxyz"]
    assert redundancy(variables, matrix, ()).twins == {"y": ("z",)}


def test_many_discrete_columns_put_individuals_in_lexical_order():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.random((300, 150)) < 0.01, dtype=int).rename(
        columns="c{:03}".format
    )
    frame = frame.loc[:, frame.any()]
    order = tn.read(frame, discrete=list(frame)).individual_order()
    assert order.tolist() == sorted(range(300), key=lambda row: frame.iloc[row].tolist())
