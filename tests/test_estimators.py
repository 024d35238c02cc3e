"""The compiled and batched steps of fitting, beside plain twins."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from twins import random_network

import traitnet as tn
from traitnet.data.dataset import Variable
from traitnet.learning.parameters import assembly, estimators
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_families
from traitnet.learning.parameters.graphs import fit_graphs
from traitnet.learning.parameters.imputation import Imputer
from traitnet.learning.redundancy import redundancy
from traitnet.learning.scores.score import Score

STATES = ("a", "b", "c")


def fit_complete(variables, matrix, dags, *others):
    """Each graph's nodes, by the general estimators."""
    found = fit_families(variables, matrix, [dict(enumerate(dag)) for dag in dags], *others)
    return [[nodes[i] for i in range(len(variables))] for nodes in found]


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


def awkward_study(seed, rows):
    """Rare and absent states, a copy, a column far from 0, and one that resamples make constant."""
    random, calls = np.random.default_rng(seed), ("AA", "AG", "GG")
    variables = [Variable(f"q{i}", "genotype", calls) for i in range(3)]
    variables += [Variable("sex", "covariate", ("f", "m")), Variable("site", "covariate", STATES)]
    variables += [Variable(f"t{i}") for i in range(7)]
    loci = random.binomial(2, np.c_[[0.5, 0.1, 0.95]], (3, rows))
    traits = random.normal(size=(7, rows)) + loci[0]
    traits[1], traits[2], traits[3] = 2 * traits[0], traits[2] + 1e6, 0.1 + (np.arange(rows) < 2)
    matrix = np.vstack([loci, random.integers(np.c_[[2, 3]], size=(2, rows)), traits])
    dags = [[np.flatnonzero(random.random(i) < 0.35).tolist() for i in range(12)] for _ in range(8)]
    return variables, matrix, dags, random


@pytest.mark.parametrize("local", ["additive", "dosage", "full"])
@pytest.mark.parametrize("rows", [8, 40, 300])
def test_one_pass_over_all_families_matches_the_general_fit(local, rows):
    variables, matrix, dags, random = awkward_study(rows, rows)
    weights = random.poisson(1.2, (len(dags), rows)) * random.choice([0.5, 1], rows)
    seen, *used = random.random((1 + len(dags), *matrix.shape)) < 0.9
    fits = fit_graphs(variables, matrix, dags, weights, Fitting(local), seen, used)
    for dag, nodes, own, kept in zip(dags, fits, weights, used, strict=True):
        (twins,) = fit_complete(variables, matrix, [dag], own[None], Fitting(local), seen, [kept])
        for node, twin in zip(nodes, twins, strict=True):
            facts = [(x.parents, x.borrowed, x.borrowed_shifts) for x in (node, twin)]
            assert facts[0] == facts[1]
            assert node.density_terms() == pytest.approx(twin.density_terms(), rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("seed", range(4))
def test_edge_figures_in_one_pass_match_those_of_each_family(seed, gaps, monkeypatch):
    variables, matrix, (dag, *_), random = awkward_study(seed, 150)
    matrix[random.random(matrix.shape) < gaps] = np.nan
    study = assembly.Assembly(variables, matrix, Score(), Fitting(), seed)
    quick = study.network(dag, {})
    monkeypatch.setattr(assembly, "ordinary_effects", lambda *_: {})
    monkeypatch.setattr(assembly.Assembly, "_gains_at_once", lambda *_: {})
    slow = replace(study).network(dag, {})
    assert quick.strengths == pytest.approx(slow.strengths, rel=1e-6)
    assert list(quick.effects) == list(slow.effects)
    for edge, effect in slow.effects.items():
        assert quick.effects[edge][:2] == pytest.approx(effect[:2], rel=1e-6)
        assert quick.effects[edge][2:] == effect[2:]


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


@pytest.mark.parametrize("seed", range(6))
def test_of_states_that_tie_the_commonest_gives_the_effect(seed):
    sites = np.repeat(list("abcde"), np.roll([7, 300, 11, 23, 5], seed))
    data = pd.DataFrame({"site": sites, "ill": "no"})
    most, *_, rarest = data["site"].value_counts().index
    data.loc[data.index[sites == rarest][:3], "ill"] = "yes"
    network = tn.fit(data.sample(frac=1, random_state=seed), [("site", "ill")])
    effect = network.effects["site", "ill"]
    assert (effect.size, effect.per) == (pytest.approx(0.6), f"{rarest} vs {most}")


def test_many_members_with_a_wide_factor_take_little_more_memory_than_their_shifts():
    random, members, levels = np.random.default_rng(0), 2000, 30
    variables = [Variable("batch", states=tuple(map(str, range(levels)))), Variable("y")]
    matrix = np.array([np.arange(150) % levels, random.normal(size=150)])
    dags, weights = [[(), (0,)]] * members, np.ones((members, 150))
    fit_graphs(variables, matrix, dags[:1], weights[:1], Fitting())
    tracemalloc.start()
    fits = fit_graphs(variables, matrix, dags, weights, Fitting())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 8 * members * levels
    means = matrix[1].reshape(-1, levels).mean(axis=0)
    assert fits[-1][1].shifts["batch"] == pytest.approx(means - means.mean())
