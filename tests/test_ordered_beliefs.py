"""Beliefs in networks with ordered nodes, against plain simulation and quadrature."""

import numpy as np
import pytest
from ordered_models import random_findings, random_ordered, simulated

import traitnet as tn
from traitnet.inference.ordered.sampler import Sampler


def scaled_errors(table):
    """Standard errors of probabilities, and of means in SDs."""
    return table.get("se_after", 0) / np.sqrt(table["var_after"].fillna(1).replace(0, 1))


def assert_as_simulated(effect, people=200_000):
    means, errors, log_evidence, log_error = simulated(
        effect.network, effect.given, effect.do, people
    )
    table = effect.table
    free = table["relation"].isin(["connected", "separated"])
    for moment, found, expected, error in zip(
        ("", "var_"), (table["after"], table["var_after"]), means, errors, strict=True
    ):
        gap = np.abs(found - expected) / np.hypot(error, table.get(f"se_{moment}after", 0))
        assert gap[free].max() < 5 or (moment and gap[free].isna().all()), table[free & (gap >= 5)]
    assert table["after"].notna().all()
    slack = 5 * np.hypot(log_error, effect.log_evidence_se) + 1e-9
    assert effect.log_evidence == pytest.approx(log_evidence, abs=slack)


@pytest.mark.parametrize("seed", range(24))
def test_beliefs_match_a_plain_simulation(seed):
    network, random = random_ordered(seed, 1 + seed % 6), np.random.default_rng(seed)
    prior = tn.perturb(network).table
    for observed, cut in ((0, 1), (1, 0), (2, 1), (3, 2)):
        effect = tn.perturb(network, *random_findings(network, random, observed, cut))
        assert_as_simulated(effect, 100_000)
        table = effect.table
        assert scaled_errors(table).max() < 0.002
        still = table["relation"] == "separated"
        for moment in ("", "var_"):
            np.testing.assert_array_equal(
                table[f"{moment}after"][still], prior[f"{moment}before"][still]
            )


@pytest.mark.parametrize("seed", range(3))
def test_the_general_sampler_takes_over_where_sequential_draws_fail(seed, monkeypatch):
    def failing(sampler, draws, beliefs=Sampler.beliefs):
        return beliefs(sampler, 64)[0], np.arange(len(sampler.plan.values))

    monkeypatch.setattr(Sampler, "beliefs", failing)
    network, random = random_ordered(seed, 4), np.random.default_rng(seed)
    effect = tn.perturb(network, *random_findings(network, random, 3, 1), draws=8192)
    assert effect.response.after.draws == 8192
    assert_as_simulated(effect)
