"""Draws from a large network's prior, kept from one query to the next.

A finding changes the draws' weights, but leaves most traits' moments within each draw alone. For
those traits, and for all discrete nodes, a query is then one matrix product.
"""

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import Inputs
from traitnet.inference.query import Query
from traitnet.inference.sampling.islands import given_draws
from traitnet.inference.sampling.particles import ISLANDS, Particles, from_prior, log_likelihoods
from traitnet.network.graph import Graph, nodes_in
from traitnet.network.nodes import Nodes


class PriorDraws:
    def __init__(self, graph: Graph, nodes: Nodes, draws: int, seed: int) -> None:
        self.nodes, self.draws, first, each = nodes, draws, graph.first_slots, draws // ISLANDS
        prior = Query.about_prior(graph)
        self.states = from_prior(prior, nodes, Evidence(), draws, seed).states
        traits = graph.slots_of(nodes_in(prior.hidden))
        # Each slot's value in each draw, less its centre; then each trait's expected square.
        self._values = np.zeros((first[-1] + len(traits), ISLANDS, each))
        self._centres = np.zeros(first[-1])
        self._squares = np.arange(first[-1])  # an indicator is its own square
        self._squares[traits] = first[-1] + np.arange(len(traits))
        for node in nodes_in(prior.discrete):
            indicators = self._values[first[node] : first[node + 1]].reshape(
                graph.sizes[node], draws
            )
            indicators[:] = self.states[node] == np.arange(len(indicators))[:, None]
        inputs = Inputs.of(prior, nodes, Evidence())
        for slot, islands, mean, variance in given_draws(
            prior, prior.hidden, self.states, inputs, 1, each
        ):
            if not islands.start:
                self._centres[slot] = mean.mean()
            self._values[slot, islands] = gaps = mean[0] - self._centres[slot]
            self._values[self._squares[slot], islands] = gaps * gaps + variance[0]

    def particles(self, query: Query, evidence: Evidence) -> Particles:
        """Only the draws that happen to have the discrete findings get any weight."""
        fixed, nodes, draws = query.fixed_states(evidence), self.nodes, self.draws
        states = self.states | fixed
        log_weights = np.zeros((evidence.rows, draws)) + log_likelihoods(
            query, nodes, evidence, states
        )
        for node in nodes_in(query.fixed & ~query.bounded):
            log_weights[:, np.broadcast_to(self.states[node] != fixed[node], draws)] = -np.inf
        return Particles(states, log_weights)

    def moments(self, weights: Floats, slots: Ints) -> tuple[Floats, Floats]:
        """Means and variances, (slots, rows, islands), under (rows, islands, draws) of weights."""
        sums = (self._values.swapaxes(0, 1) @ weights.transpose(1, 2, 0)).transpose(1, 2, 0)
        variances = np.maximum(sums[self._squares[slots]] - sums[slots] ** 2, 0)
        return sums[slots] + self._centres[slots, None, None], variances
