"""Draws of the discrete nodes given the evidence, by tempered sequential Monte Carlo.

Draws from the prior are simply weighted while enough of them count. Otherwise the likelihood comes
in by steps, each followed by resampling and a Metropolis update of every node. The draws live on
islands that never mix, whose disagreement gives the standard errors.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.streams import random_stream
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import POINT_MASS, Inputs, condition
from traitnet.inference.query import Component, Query, States
from traitnet.inference.sampling.ancestral import draw_nodes
from traitnet.network.graph import nodes_in
from traitnet.network.nodes import Nodes
from traitnet.network.nodes.configurations import configuration
from traitnet.network.nodes.discrete import safe_log

ISLANDS = 32
ENOUGH = 1 / 8  # the effective share of draws at which weighting alone will do
_STEP_SHARE = 0.6  # the effective share that each step of tempering keeps
_MOST_STEPS = 500
_LAST_SWEEPS = 3
_IMPOSSIBLE = -1e9  # finite while tempering, so that updates can lead a draw out of it
_TABULATED = 2**20


class Term(NamedTuple):
    """A summand of the log posterior."""

    scope: list[int]
    log: Callable[[States], Any]


class Particles(NamedTuple):
    states: States
    log_weights: Floats  # (rows, draws); the mean weight estimates the evidence's probability


def from_prior(query: Query, nodes: Nodes, evidence: Evidence, draws: int, seed: int) -> Particles:
    """Weighted draws that serve every row. The rows must agree in their fixed states."""
    given = query.fixed_states(evidence)
    for node in nodes_in(query.bounded & query.free):  # it has no table, so any state is as likely
        given[node] = random_stream(seed, "node", node).integers(
            query.graph.sizes[node], size=draws
        )
    states = draw_nodes(query.graph, nodes, query.free, given, draws, seed)
    for node in nodes_in(query.drawn):
        states[~node] = random_stream(seed, "quantile", node).random(draws)
    log_weights = np.full((evidence.rows, draws), _log_configurations(query))
    log_weights += log_likelihoods(query, nodes, evidence, states)
    for term in _discrete_findings(query, nodes):
        log_weights += term.log(states)
    return Particles(states, log_weights)


def _log_configurations(query: Query) -> float:
    return math.log(query.cells(query.bounded & query.free))


def _sampled_keys(free: int, drawn: int) -> list[int]:
    """The keys of these nodes' states, and of these liabilities."""
    return nodes_in(free) + [~node for node in nodes_in(drawn)]


def log_likelihoods(query: Query, nodes: Nodes, evidence: Evidence, states: States) -> Any:
    """Of all findings but the fixed states."""
    return sum(term.log(states) for term in _other_findings(query, nodes, evidence, tabulated=0))


def effective_share(log_weights: Floats) -> Floats:
    """The effective number of draws over their real number, along the last axis."""
    weights = relative(log_weights)[0]
    squares = np.maximum((weights * weights).mean(axis=-1), 1e-300)
    return np.asarray(weights.mean(axis=-1) ** 2 / squares)


def relative(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights over the largest along the last axis, and the logarithm of that largest."""
    top = log_weights.max(axis=-1, keepdims=True)
    return np.exp(log_weights - np.where(top > -np.inf, top, 0)), top[..., 0]


def tempered(query: Query, nodes: Nodes, evidence: Evidence, draws: int, seed: int) -> Particles:
    """Draws for evidence of one row, however unlikely it is."""
    random = random_stream(seed, "tempering")
    states = from_prior(query, nodes, evidence, draws, seed).states
    findings = _discrete_findings(query, nodes) + _other_findings(
        query, nodes, evidence, _TABULATED
    )
    priors = [_table_term(query, nodes, node) for node in nodes_in(query.free & ~query.bounded)]
    log_scale, heat = np.full((ISLANDS, 1), _log_configurations(query)), 0.0
    for step in range(_MOST_STEPS):
        total = np.zeros(draws) + sum(_floored(term, states) for term in findings)
        last = step == _MOST_STEPS - 1
        rise = 1 - heat if last else _next_rise(total, 1 - heat)
        done, heat = rise == 1 - heat, heat + rise
        weights, top = relative((rise * total).reshape(ISLANDS, -1))
        log_scale[:, 0] += top + np.log(weights.mean(axis=1))
        chosen = _resample(weights, random)
        states |= {node: states[node][chosen] for node in _sampled_keys(query.free, query.drawn)}
        for _ in range(_LAST_SWEEPS if done else 1):
            _sweep(query, states, priors, findings, heat, random)
        if done:
            break
    possible = np.zeros(draws) + sum(term.log(states) for term in findings) > -np.inf
    log_weights = np.where(possible.reshape(ISLANDS, -1), log_scale, -np.inf)
    return Particles(states, log_weights.reshape(1, draws))


def point_hits(query: Query, nodes: Nodes, evidence: Evidence, particles: Particles) -> Floats:
    """For each row, how many findings sit on point masses, whose density is only a stand-in."""
    hits, best = np.zeros(evidence.rows), particles.log_weights.argmax(axis=1)
    states = particles.states | {
        n: particles.states[n][best] for n in _sampled_keys(query.free, query.drawn)
    }
    inputs = Inputs.of(query, nodes, evidence)
    for component in query.components:
        low = _log_likelihood(query, component, inputs, states)
        if np.max(low) > POINT_MASS / 2:
            high = _log_likelihood(
                query, component, inputs._replace(point_mass=POINT_MASS + 1), states
            )
            hits += np.round(np.maximum(high, _IMPOSSIBLE) - np.maximum(low, _IMPOSSIBLE))
    return hits


def _discrete_findings(query: Query, nodes: Nodes) -> list[Term]:
    return [
        _table_term(query, nodes, node)
        for node in nodes_in(query.fixed & ~query.cut & ~query.bounded)
    ]


def _other_findings(query: Query, nodes: Nodes, evidence: Evidence, tabulated: int) -> list[Term]:
    """A component of up to `tabulated` cells is worked out once for all its states."""
    terms = []
    for node in nodes_in(query.uncertain & query.free):
        table = safe_log(evidence.likelihood(node, query.graph.sizes[node])[:, 0])
        terms.append(Term([node], partial(_look_up, query, [node], table)))
    inputs = Inputs.of(query, nodes, evidence, rows_first=True)
    for component in query.components:
        drawn = component.observed & query.drawn
        scope = _sampled_keys(component.scope, drawn)
        log = partial(_log_likelihood, query, component, inputs)
        if not drawn and query.cells(component.scope) <= tabulated:
            shape = [*(query.graph.sizes[node] for node in scope), 1]
            table = np.broadcast_to(log(query.fixed_states(evidence) | query.mesh(scope)), shape)
            log = partial(_look_up, query, scope, table.ravel())
        terms.append(Term(scope, log))
    return terms


def _log_likelihood(query: Query, component: Component, inputs: Inputs, states: States) -> Any:
    return condition(query, component, states, inputs).log_likelihood


def _table_term(query: Query, nodes: Nodes, node: int) -> Term:
    family = [*query.parents[node], node]
    return Term(family, partial(_look_up, query, family, nodes[node].density_terms()))


def _look_up(query: Query, scope: list[int], table: Floats, states: States) -> Any:
    return table[configuration(query.graph.sizes, scope, states)]


def _floored(term: Term, states: States) -> Any:
    return np.maximum(term.log(states), _IMPOSSIBLE)


def _next_rise(log_likelihood: Floats, most: float) -> float:
    sample = log_likelihood[:: max(1, len(log_likelihood) // 4096)]
    if effective_share(most * sample) >= _STEP_SHARE:
        return most
    low, high = most * 1e-14, most
    for _ in range(12):
        middle = (low * high) ** 0.5
        low, high = (
            (middle, high) if effective_share(middle * sample) >= _STEP_SHARE else (low, middle)
        )
    return float(low)


def _resample(weights: Floats, random: np.random.Generator) -> Any:
    """Systematic resampling within each island."""
    islands, each = weights.shape
    totals = weights.cumsum(axis=1)
    reached = np.floor(totals / totals[:, -1:] * each + random.random((islands, 1)))
    copies = np.diff(np.minimum(reached, each), axis=1, prepend=0).astype(np.intp)
    return np.repeat(np.arange(weights.size), copies.ravel())


def _sweep(
    query: Query,
    states: States,
    priors: list[Term],
    findings: list[Term],
    heat: float,
    random: np.random.Generator,
) -> None:
    """Offer each free node, in every draw, another state."""
    terms = [(1.0, term) for term in priors] + [(heat, term) for term in findings]
    touching: dict[int, list[int]] = {node: [] for node in _sampled_keys(query.free, query.drawn)}
    for number, (_, term) in enumerate(terms):
        for node in touching.keys() & term.scope:
            touching[node].append(number)

    def value(number: int) -> Any:
        power, term = terms[number]
        return term.log(states) if number < len(priors) else power * _floored(term, states)

    current = [value(number) for number in range(len(terms))]
    for node, numbers in touching.items():
        before = states[node]
        if node < 0:
            states[node] = random.random(len(before))
        else:  # staying put is on offer to a node of two states, which could otherwise only flip
            size = query.graph.sizes[node]
            states[node] = (before + random.integers(size > 2, size, len(before))) % size
        offered = [value(number) for number in numbers]
        gain = sum(new - current[number] for number, new in zip(numbers, offered, strict=True))
        taken = gain > -random.standard_exponential(len(before))
        states[node] = np.where(taken, states[node], before)
        for number, new in zip(numbers, offered, strict=True):
            current[number] = np.where(taken, new, current[number])
