"""Beliefs from draws of the discrete nodes. Given a draw, the continuous nodes are still exact."""

from collections.abc import Callable

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.beliefs import MEAN_ERROR, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import POINT_MASS, Inputs
from traitnet.inference.moments import mixture
from traitnet.inference.query import MANY_TRAITS, Query
from traitnet.inference.sampling.islands import given_draws, pooled
from traitnet.inference.sampling.particles import (
    ENOUGH,
    ISLANDS,
    Particles,
    effective_share,
    from_prior,
    point_hits,
    relative,
    tempered,
)
from traitnet.inference.sampling.prior_draws import PriorDraws
from traitnet.network.graph import nodes_in
from traitnet.network.nodes import Nodes

FEWEST_DRAWS, MOST_DRAWS = 2**12, 2**17
MOST_ROWS = 32
_WORK = 2**24  # draws times nodes, by default


def sampled_beliefs(
    query: Query,
    nodes: Nodes,
    evidence: Evidence,
    draws: int | None,
    seed: int,
    kept: Callable[[int, int], PriorDraws],
) -> Beliefs:
    """The rows must agree in their discrete findings. Each gets the cheapest draws that will do.

    `kept` gives the network's draws from its prior, for a number of draws and a seed.
    """
    graph = query.graph
    beliefs, rows = Beliefs.blank(graph, evidence.rows), np.arange(evidence.rows)

    def weigh(particles: Particles, prior_draws: PriorDraws | None = None) -> None:
        nonlocal rows
        easy = effective_share(particles.log_weights) >= ENOUGH
        if easy.any():
            shared = Particles(particles.states, particles.log_weights[easy])
            part = evidence.rows_at(rows[easy])
            beliefs.put(rows[easy], _summarise(query, nodes, part, shared, prior_draws))
        rows = rows[~easy]

    few_findings = (query.fixed & query.certain & ~query.bounded).bit_count() <= 2
    prior_fits = few_findings and not (query.sequential or query.cut & query.discrete)
    if (
        prior_fits
        and query.untouched.bit_count() >= MANY_TRAITS
        and not Query.about_prior(graph).bounded
    ):
        prior_draws = kept(_rounded(draws or default_draws(len(nodes))), seed)
        weigh(prior_draws.particles(query, evidence), prior_draws)
    count = _rounded(draws or default_draws(len(query.order)))
    if len(rows):
        weigh(from_prior(query, nodes, evidence.rows_at(rows), count, seed))
    # An update of a node works through its whole component, so large ones get fewer draws.
    sweep = sum(c.scope.bit_count() * (c.hidden | c.observed).bit_count() for c in query.components)
    count = _rounded(draws or min(count, default_draws(sweep // 4 + 1)))
    for row in rows[:, None]:
        part = evidence.rows_at(row)
        beliefs.put(row, _summarise(query, nodes, part, tempered(query, nodes, part, count, seed)))
    return beliefs


def default_draws(work_per_draw: int) -> int:
    return min(max(_WORK // work_per_draw, FEWEST_DRAWS), MOST_DRAWS)


def _rounded(draws: int) -> int:
    return -(-draws // ISLANDS) * ISLANDS


def _summarise(
    query: Query,
    nodes: Nodes,
    evidence: Evidence,
    particles: Particles,
    prior_draws: PriorDraws | None = None,
) -> Beliefs:
    graph, (rows, draws) = query.graph, particles.log_weights.shape
    beliefs = Beliefs.blank(graph, rows)
    beliefs.draws = draws
    weights, top = relative(particles.log_weights)
    weights = weights.reshape(rows, ISLANDS, -1)
    masses = weights.sum(axis=2)
    if not masses.any():
        beliefs.log_evidence[:] = -np.inf
        return beliefs
    shares = masses / masses.sum(axis=1, keepdims=True)
    hits = point_hits(query, nodes, evidence, particles)
    beliefs.log_evidence = top + np.log(masses.sum(axis=1) / draws) - hits * POINT_MASS
    beliefs.log_evidence_error = shares.std(axis=1, ddof=1) * ISLANDS**0.5
    weights /= np.maximum(masses, 1e-300)[:, :, None]

    traits = query.targets & query.hidden
    discrete = nodes_in(query.targets & query.discrete)
    states = graph.slots_of(discrete)
    if prior_draws:
        slots = np.append(states, graph.slots_of(nodes_in(query.untouched)))
        beliefs.moments[:, slots] = pooled(shares, *prior_draws.moments(weights, slots))
        traits &= ~query.untouched
    elif discrete:
        by_island = np.concatenate([_frequencies(query, particles, weights, n) for n in discrete])
        beliefs.moments[:, states] = pooled(shares, by_island, np.zeros(by_island.shape))
    # A state that no draw has may still be a little likely.
    beliefs.moments[MEAN_ERROR, states] = np.hypot(beliefs.moments[MEAN_ERROR, states], 1 / draws)
    if traits:
        slots = graph.slots_of(nodes_in(traits))
        found = np.empty((2, len(slots), rows, ISLANDS))
        inputs = Inputs.of(query, nodes, evidence, rows_first=True)
        each = given_draws(query, traits, particles.states, inputs, rows, draws // ISLANDS)
        for slot, islands, *moments in each:
            found[:, slots.searchsorted(slot), :, islands] = mixture(weights[:, islands], *moments)
        beliefs.moments[:, slots] = pooled(shares, *found)
    beliefs.moments[VARIANCE::2, graph.state_slots] = 0
    return beliefs


def _frequencies(query: Query, particles: Particles, weights: Floats, node: int) -> Floats:
    """(states, rows, islands)."""
    states = np.broadcast_to(particles.states[node], weights[0].size).reshape(ISLANDS, -1)
    return np.array([np.vecdot(weights, states == s) for s in range(query.graph.sizes[node])])
