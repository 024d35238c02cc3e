"""Permutations as shifts of a few shuffles, against the same ones written out and fitted."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard as hadamard_matrix

import traitnet as tn
from traitnet._core.hadamard import hadamard
from traitnet.mapping import permutation
from traitnet.mapping.association import Markers, columns_of
from traitnet.mapping.shifts import Directions, Shifts, shift_count, shifted
from traitnet.stats.linear import basis_of, unit_residuals


@pytest.mark.parametrize("rows", [1, 2, 4, 8, 16])
def test_the_plain_transform_is_a_product_with_sylvesters_matrix(rows):
    source, target = np.random.default_rng(0).normal(size=(2, rows, 32))
    hadamard(source, target)
    np.testing.assert_allclose(target, hadamard_matrix(rows) @ source, atol=1e-12)


def test_shifts_are_permutations_that_take_a_value_all_round_its_set():
    permuted = shifted(np.arange(2 * 119).reshape(2, 119), np.arange(32), 16)
    assert (np.sort(permuted[16:], axis=1) == np.arange(119, 238)).all()
    assert [len(set(places)) for places in permuted[:16].T] == [16] * 112 + [4] * 4 + [2, 2, 1]
    counts = [shift_count(*sizes) for sizes in ((31, 1000), (500, 1000), (9999, 1000), (500, 6))]
    assert counts == [1, 64, 256, 16]


def both_ways(individuals, count, columns, gaps, outlier=0.0):
    random = np.random.default_rng(individuals)
    genotypes = random.binomial(columns, random.uniform(0.01, 0.9, (170, 1)), (170, individuals))
    genotypes = np.where(random.random(genotypes.shape) < gaps, np.nan, genotypes)
    genotypes[3] = 1
    basis = basis_of(np.vstack([np.ones(individuals), random.normal(size=(3, individuals))]))
    shuffles = random.exponential(size=(3, individuals))
    shuffles[:, 7] += outlier
    shuffles = unit_residuals(shuffles, np.ones((1, individuals)))
    permuted = unit_residuals(shifted(shuffles, np.arange(3 * count), count), basis)
    exact = Markers(*columns_of(genotypes, columns), basis).fit(permuted).lod().max(axis=1)
    highest = np.zeros((3, count))
    for block in np.split(genotypes, [20]):
        markers = Markers(*columns_of(block, columns), basis, rough=True, tolerated=1)
        Shifts(shuffles, basis, highest).meet(Directions.of(markers), ~markers.untested)
    return highest.ravel(), exact


@pytest.mark.parametrize(
    ("individuals", "count", "columns"),
    [(39, 16, 1), (255, 32, 2), (500, 64, 4), (901, 128, 2), (2047, 256, 2)],
)
def test_every_shift_has_the_highest_lod_of_its_own_fits(individuals, count, columns):
    np.testing.assert_allclose(*both_ways(individuals, count, columns, 0), rtol=2e-5)


@pytest.mark.parametrize(("gaps", "outlier"), [(0.01, 0), (0.01, 40), (0.3, 0), (0.3, 40)])
def test_with_missing_calls_they_agree_closely_even_if_an_outlier_is_missed(gaps, outlier):
    ours, exact = both_ways(1000, 128, 2, gaps, outlier)
    assert np.quantile(np.abs(ours / exact - 1), 0.95) < 0.02
    assert np.mean(ours / exact) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("shifts", [False, True])
@pytest.mark.parametrize("shape", ["skewed", "rare", "outlier"])
def test_threshold_is_that_of_scanning_shuffled_traits(monkeypatch, shifts, shape):
    monkeypatch.setattr(permutation, "_SHIFTED_PRODUCTS", 0 if shifts else np.inf)
    random, size = np.random.default_rng(1), 243
    calls = random.binomial(1, 0.5 if shape == "outlier" else 0.05, (size, 100))
    calls = pd.DataFrame(np.where(random.random(calls.shape) < 0.03, np.nan, calls)).add_prefix(
        "rs"
    )
    values = {
        "skewed": random.lognormal(size=size),
        "rare": 1.0 * (np.arange(size) < 30),
        "outlier": np.append(40, random.normal(size=size - 1)),
    }[shape]
    shuffled = pd.DataFrame(random.permuted(np.tile(values, (3000, 1)), axis=1).T).add_prefix("t")
    options = {"genotypes": "rs*", "pcs": 0, "kinship": False}
    highest = tn.scan(calls.join(shuffled), permutations=0, **options).table["lod"]
    threshold = tn.scan(calls.assign(y=values), permutations=4000, **options).thresholds["y"]
    assert 0.035 < (highest > threshold).mean() < 0.065


@pytest.mark.parametrize("kinship", [False, True])
def test_thresholds_agree_with_those_of_separate_shuffles(monkeypatch, kinship):
    random = np.random.default_rng(2)
    calls = pd.DataFrame(random.binomial(2, random.uniform(0.1, 0.5, 120), (250, 120)))
    calls.columns = [f"chr{1 + i % 3}_{i}" for i in calls]
    traits = pd.DataFrame(random.normal(size=(250, 3))).add_prefix("t")
    traits["t0"] += 0.15 * calls.sum(axis=1)
    traits.loc[:15, "t1"] = np.nan
    options = {"genotypes": "chr*", "kinship": kinship, "permutations": 3000}
    separate = tn.scan(calls.join(traits), **options).thresholds
    monkeypatch.setattr(permutation, "_SHIFTED_PRODUCTS", 0)
    found = [tn.scan(calls.join(traits), threads=x, **options).thresholds for x in (1, 2)]
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0], separate, rtol=0.05)
    assert not found[0].equals(separate)


def test_traits_with_their_own_gaps_share_a_pass_unless_an_outlier_forbids(monkeypatch):
    random, size = np.random.default_rng(3), 500
    carriers = random.integers(2, 7, 1500)
    calls = pd.DataFrame(1 * (random.random((size, 1500)).argsort(axis=0) < carriers))
    traits = pd.DataFrame(random.normal(size=(size, 3)).clip(-3, 3), columns=["a", "b", "wild"])
    traits = traits.mask(random.random(traits.shape) < 0.07)
    traits.loc[0, "wild"] = 6
    frame, passes, lods = calls.add_prefix("rs").join(traits), [], permutation._shifted_lods
    options = {"genotypes": "rs*", "pcs": 0, "kinship": False, "permutations": 5000}
    monkeypatch.setattr(permutation, "_SHIFTED_PRODUCTS", np.inf)
    separate = tn.scan(frame, **options).thresholds
    monkeypatch.setattr(permutation, "_SHIFTED_PRODUCTS", 0)
    monkeypatch.setattr(
        permutation, "_shifted_lods", lambda job, task: passes.append(task) or lods(job, task)
    )
    np.testing.assert_allclose(tn.scan(frame, **options).thresholds, separate, rtol=0.03)
    assert [[draw.pool for draw in task.draws] for task in passes] == [[0, 1], [2]]
