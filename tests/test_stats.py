"""The statistics layer, against SciPy, scikit-learn and full decompositions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression

from traitnet.stats.design import covariate_design
from traitnet.stats.discoveries import discoveries
from traitnet.stats.glm import fit_binary, logit, probit
from traitnet.stats.linear import basis_of, solve_normal_equations, unit_residuals
from traitnet.stats.low_rank import leading_eigenvectors


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_residuals_are_those_of_least_squares_on_a_redundant_design(random):
    age, batch = random.normal(50, 10, 60), random.integers(3, size=60)
    design = covariate_design([age, batch, 2 * age, np.ones(60)], 60)
    plain = np.column_stack([age, batch == 0, batch == 1, batch == 2])
    trait = random.normal(size=60) + batch
    left = trait - plain @ np.linalg.lstsq(plain, trait)[0]
    found = unit_residuals(np.array([trait, age]), basis_of(design))
    assert_allclose(found, [left / np.linalg.norm(left), 0 * age], atol=1e-12)
    solution, rank = solve_normal_equations(design @ design.T, design @ trait)
    assert rank == 4
    assert_allclose(trait - solution @ design, left, atol=1e-10)


def test_binary_regressions_reach_the_penalised_maximum(random):
    design = np.vstack([np.ones(300), random.normal(size=(3, 300))])
    cases = 1.0 * ([0.3, 1, -0.5, 0] @ design + random.normal(size=300) > 0)
    weights = random.exponential(size=(2, 300))
    logistic, normal = (fit_binary(link, design, cases, weights, 2.0) for link in (logit, probit))
    for i, row in enumerate(weights):
        peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(design.T, cases, row)
        assert_allclose(logistic.coefficients[i], peer.coef_[0], atol=1e-5)

        def loss(slopes, row=row):
            return slopes @ slopes - row @ stats.norm.logcdf(slopes @ design * (2 * cases - 1))

        assert_allclose(normal.coefficients[i], optimize.minimize(loss, np.zeros(4)).x, atol=1e-5)


@pytest.mark.parametrize(("rows", "size"), [(500, 300), (500, 30), (8, 300)])
def test_leading_eigenvectors_match_a_full_decomposition(random, rows, size):
    signal = random.normal(size=(rows, 3)) * [2, 1, 0.7] @ random.normal(size=(3, size))
    x = (signal + random.normal(size=(rows, size))).astype(np.float32)
    values, vectors = leading_eigenvectors(lambda v: x.T @ (x @ v), size, 10, 5, random)
    _, singular, right = np.linalg.svd(x.astype(float))
    assert_allclose(values[:3], singular[:3] ** 2, rtol=1e-4)
    assert_allclose(np.abs(vectors[:3] @ right[:3].T), np.eye(3), atol=1e-3)


def test_discoveries_match_scipy(random):
    p_values = np.append(random.random(200), random.random(30) / 500)
    assert (discoveries(p_values, 0.1) == (stats.false_discovery_control(p_values) <= 0.1)).all()
