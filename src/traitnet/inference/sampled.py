"""Beliefs from draws of the discrete nodes. Given a draw, the continuous nodes are still exact."""

import numpy as np

from traitnet.arrays import Floats
from traitnet.inference.beliefs import Beliefs, first_lines, lines_of
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import POINT_MASS, Findings, posterior
from traitnet.inference.moments import Moments, mixture
from traitnet.inference.particles import (
    ENOUGH,
    ISLANDS,
    Particles,
    effective_share,
    from_prior,
    point_hits,
    relative,
    tempered,
)
from traitnet.inference.query import Query
from traitnet.network.graph import members, union

FEWEST_DRAWS, MOST_DRAWS = 2**11, 2**17
_WORK = 2**25  # draws times nodes, by default
_AT_ONCE = 2**22  # draws times nodes times rows in memory
MOST_ROWS = 32


def sampled_beliefs(query: Query, evidence: Evidence, draws: int | None, seed: int) -> Beliefs:
    """The rows must agree in their discrete findings."""
    count = _rounded(draws or default_draws(len(query.order)))
    particles = from_prior(query, evidence, count, seed)
    easy = effective_share(particles.log_weights) >= ENOUGH
    beliefs = Beliefs.blank(query.network, evidence.rows)
    if easy.any():
        shared = Particles(particles.states, particles.log_weights[easy])
        rows = np.flatnonzero(easy)
        beliefs.put(rows, _summarise(query, evidence.rows_at(rows), shared))
    # An update of a node works through its whole component, so large ones get fewer draws.
    sweep = sum(c.scope.bit_count() * (c.hidden | c.observed).bit_count() for c in query.components)
    count = _rounded(draws or min(count, default_draws(sweep // 2 + 1)))
    for row in np.flatnonzero(~easy)[:, None]:
        part = evidence.rows_at(row)
        beliefs.put(row, _summarise(query, part, tempered(query, part, count, seed)))
    return beliefs


def default_draws(work_per_draw: int) -> int:
    return min(max(_WORK // work_per_draw, FEWEST_DRAWS), MOST_DRAWS)


def _rounded(draws: int) -> int:
    return -(-draws // ISLANDS) * ISLANDS


def _summarise(query: Query, evidence: Evidence, particles: Particles) -> Beliefs:
    network, (rows, draws) = query.network, particles.log_weights.shape
    beliefs = Beliefs.blank(network, rows)
    beliefs.draws = draws
    weights, top = relative(particles.log_weights)
    weights = weights.reshape(rows, ISLANDS, -1)
    masses = weights.sum(axis=2)
    if not masses.any():
        beliefs.log_evidence[:] = -np.inf
        return beliefs
    shares = masses / masses.sum(axis=1, keepdims=True)
    hits = point_hits(query, evidence, particles)
    beliefs.log_evidence = top + np.log(masses.sum(axis=1) / draws) - hits * POINT_MASS
    beliefs.log_evidence_error = shares.std(axis=1, ddof=1) * ISLANDS**0.5
    weights /= np.maximum(masses, 1e-300)[:, :, None]

    discrete, traits = (
        members(query.targets & query.discrete),
        members(query.targets & query.hidden),
    )
    if discrete:
        by_island = np.concatenate([_frequencies(query, particles, weights, n) for n in discrete])
        lines = lines_of(network, discrete)
        beliefs.figures[::2, lines] = _pooled(shares, by_island, np.zeros(by_island.shape))[::2]
        # A state that no draw has may still be a little likely.
        beliefs.figures[2, lines] = np.hypot(beliefs.figures[2, lines], 1 / draws)
    if traits:
        lines = np.array(first_lines(network))[traits]
        beliefs.figures[:, lines] = _pooled(shares, *_moments(query, evidence, particles, weights))
        beliefs.spread_risks(network, query.targets & network.outcomes)
    return beliefs


def _frequencies(query: Query, particles: Particles, weights: Floats, node: int) -> Floats:
    """(states, rows, islands)."""
    states = np.broadcast_to(particles.states[node], weights[0].size).reshape(ISLANDS, -1)
    return np.array([np.vecdot(weights, states == s) for s in range(query.network.sizes[node])])


def _moments(query: Query, evidence: Evidence, particles: Particles, weights: Floats) -> Floats:
    """Means and variances, each (traits, rows, islands)."""
    traits = query.targets & query.hidden
    support, findings = union(query.supports, traits), Findings.of(query, evidence, rows_first=True)
    rows, _, each = weights.shape
    found = np.empty((2, traits.bit_count(), rows, ISLANDS))
    at_once = max(1, _AT_ONCE // (support.bit_count() * each * rows))
    for start in range(0, ISLANDS, at_once):
        own = weights[:, start : start + at_once]
        draws = slice(start * each, (start + at_once) * each)
        states = {n: s if isinstance(s, int) else s[draws] for n, s in particles.states.items()}
        given = Moments(posterior(query, support, states, findings), [query.network.outcomes])
        for i, node in enumerate(members(traits)):
            parts = given.figures(query, node)
            found[:, i, :, start : start + at_once] = mixture(
                own, *(_by_island(p, own) for p in parts)
            )
    return found


def _by_island(values: Floats | float, weights: Floats) -> Floats:
    """Values that may lack the axis of rows or of draws, shaped to broadcast with the weights."""
    values = np.asarray(values)
    if values.ndim == 0 or values.shape[-1] == 1:
        return values.reshape(-1, 1, 1)
    return values.reshape(-1, *weights.shape[1:])


def _pooled(shares: Floats, means: Floats, variances: Floats) -> Floats:
    """The islands' common mean and variance, then the jackknife standard errors of both."""
    mean, variance = mixture(shares, means, variances)
    gaps = means - mean[..., None]
    # How far each figure moves when one island is left out.
    leverage = shares / np.maximum(1 - shares, 1 / ISLANDS**2)
    moves = leverage * np.array([gaps, variances + gaps * gaps - variance[..., None]])
    errors = np.sqrt((moves * moves).sum(axis=-1) * (ISLANDS - 1) / ISLANDS)
    return np.array([mean, variance, *errors])
