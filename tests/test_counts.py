import numpy as np
import pytest
from scipy.special import expit, logsumexp
from scipy.stats import binom

from traitnet.gene_model.counts import count_log_probabilities, count_messages
from traitnet.gene_model.priors import Sparsity


def quadratic_messages(log_odds, potential):
    """Forwards and backwards over the variables, in logarithms throughout."""
    backward = [potential]
    for a in log_odds[:0:-1]:
        backward.append(np.logaddexp(backward[-1][:-1], a + backward[-1][1:]))
    forward, messages = np.zeros(1), []
    for a in log_odds:
        later = backward.pop()
        on, off = (np.logaddexp.reduce(forward + part) for part in (later[1:], later[:-1]))
        messages.append(on - off)
        forward = np.logaddexp(np.append(forward, -np.inf), np.append(-np.inf, forward + a))
    return np.array(messages)


def potentials(log_odds, random):
    p, k = expit(log_odds), np.arange(len(log_odds) + 1.0)
    z = (k - p.sum()) / np.sqrt(p @ (1 - p))
    return {
        "rough": random.normal(0, 3, len(k)),
        "8 SDs up": -50 * (z - 8) ** 2,
        "8 SDs down": -50 * (z + 8) ** 2,
        "25 SDs up": -50 * (z - 25) ** 2,
        "two peaks": np.logaddexp(-50 * (z - 8) ** 2, -50 * (z + 8) ** 2),
        "two far peaks": np.logaddexp(-50 * (z - 14) ** 2 + 98, -50 * z**2),
        "cancels the odds": z**2 / 2,
        "one count": np.where(k == len(k) // 3, 0, -np.inf),
        "all or none": np.where(k % k[-1] == 0, 0, -np.inf),
        "steep": -900 * k,
    }


@pytest.mark.parametrize(("n", "mean", "sd"), [(3, 0, 1), (37, -1, 3), (900, 0, 1), (700, -6, 2)])
def test_messages_match_the_quadratic_recursion(n, mean, sd):
    random = np.random.default_rng(n)
    log_odds = random.normal(mean, sd, n)
    for name, potential in potentials(log_odds, random).items():
        found, expected = (
            count_messages(log_odds, potential),
            quadratic_messages(log_odds, potential),
        )
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("seed", range(30))
def test_messages_survive_variables_that_are_all_but_certain(seed):
    random = np.random.default_rng(seed)
    n = random.integers(2, 40)
    log_odds = random.normal(0, 2, n) + random.choice([-140, -60, 0, 60, 140], n)
    potential = np.where(random.random(n + 1) < 0.5, random.normal(0, 40, n + 1), -np.inf)
    potential[random.integers(1, n)] = 0
    found, expected = count_messages(log_odds, potential), quadratic_messages(log_odds, potential)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)


def test_one_variable():
    assert count_messages(np.array([0.3]), np.array([1.0, -2.0])) == pytest.approx([-3])


def test_count_probabilities_are_binomial_for_equal_odds():
    found = count_log_probabilities(np.full(2000, -2.0), np.ones(2001, dtype=bool))
    np.testing.assert_allclose(found, binom.logpmf(np.arange(2001), 2000, expit(-2)), atol=1e-8)


@pytest.mark.parametrize("strongest", [5, 200, 809, 20_000])
def test_the_default_sparsity_prior_matches_its_closed_form(strongest):
    random = np.random.default_rng(1)
    log_bf, weights = random.normal(-1, 2, 3000), random.lognormal(0, 1, 3000)
    log_bf[:10] = np.linspace(0, strongest, 10)
    levels = 2.0 ** np.arange(9)
    log_odds = np.log(levels[:, None] * weights / weights.sum())
    evidence = (np.logaddexp(0, log_odds + log_bf) - np.logaddexp(0, log_odds)).sum(axis=1)
    evidence -= np.log(levels)
    expected = np.exp(evidence - logsumexp(evidence)) @ expit(log_odds + log_bf)
    found = expit(Sparsity.of(weights).log_odds(log_bf) + log_bf)
    np.testing.assert_allclose(found, expected, rtol=1e-8)


def test_a_stated_prior_on_the_count_holds_whatever_the_weights():
    weights = np.random.default_rng(2).lognormal(0, 2, 500)
    sparsity = Sparsity.of(weights, {2: 0.25, 40: 0.75})
    assert expit(sparsity.log_odds(np.zeros(500))).sum() == pytest.approx(0.25 * 2 + 0.75 * 40)


def test_a_limit_on_the_count_keeps_the_best_of_overwhelming_genes():
    log_bf = np.array([5000, 2001, 2000, 900, 0.0])
    pip = expit(Sparsity.of(np.ones(5), {2: 1}).log_odds(log_bf) + log_bf)
    np.testing.assert_allclose(pip, [1, expit(1), expit(-1), 0, 0], atol=1e-9)
