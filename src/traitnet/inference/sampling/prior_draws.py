"""Draws from a large network's prior, kept from one query to the next.

A finding changes the draws' weights, but leaves most traits' moments within each draw alone. For
those traits, and for all discrete nodes, a query is then one matrix product.
"""

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.beliefs import first_lines
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import Findings
from traitnet.inference.query import Query
from traitnet.inference.sampling.islands import given_draws
from traitnet.inference.sampling.particles import ISLANDS, Particles, from_prior, log_likelihoods
from traitnet.network.graph import nodes_in
from traitnet.network.network import Network


class PriorDraws:
    def __init__(self, network: Network, draws: int, seed: int) -> None:
        self.key, first, each = (draws, seed), first_lines(network), draws // ISLANDS
        prior = Query.of(network, Evidence(), (1 << len(network.nodes)) - 1)
        self.states = from_prior(prior, Evidence(), draws, seed).states
        traits = [first[node] for node in nodes_in(prior.hidden)]
        # Each line's value in each draw, less its centre; then each trait's expected square.
        self._values = np.zeros((first[-1] + len(traits), ISLANDS, each))
        self._centres = np.zeros(first[-1])
        self._squares = np.arange(first[-1])  # an indicator is its own square
        self._squares[traits] = first[-1] + np.arange(len(traits))
        for node in nodes_in(prior.discrete):
            own = self._values[first[node] : first[node + 1]].reshape(network.sizes[node], draws)
            own[:] = self.states[node] == np.arange(len(own))[:, None]
        findings = Findings.of(prior, Evidence())
        for place, islands, mean, variance in given_draws(
            prior, prior.hidden, self.states, findings, 1, each
        ):
            line = traits[place]
            if not islands.start:
                self._centres[line] = mean.mean()
            self._values[line, islands] = gaps = mean[0] - self._centres[line]
            self._values[first[-1] + place, islands] = gaps * gaps + variance[0]

    @classmethod
    def of(cls, network: Network, draws: int, seed: int) -> "PriorDraws":
        prior_draws: PriorDraws | None = network.memo.get("stock")
        if prior_draws is None or prior_draws.key != (draws, seed):
            prior_draws = network.memo["stock"] = cls(network, draws, seed)
        return prior_draws

    def particles(self, query: Query, evidence: Evidence) -> Particles:
        """Only the draws that happen to have the discrete findings get any weight."""
        fixed, (draws, _) = query.fixed_states(evidence), self.key
        states = self.states | fixed
        log_weights = np.zeros((evidence.rows, draws)) + log_likelihoods(query, evidence, states)
        for node, state in fixed.items():
            log_weights[:, np.broadcast_to(self.states[node] != state, draws)] = -np.inf
        return Particles(states, log_weights)

    def moments(self, weights: Floats, lines: Ints) -> tuple[Floats, Floats]:
        """Means and variances, (lines, rows, islands), under (rows, islands, draws) of weights."""
        sums = (self._values.swapaxes(0, 1) @ weights.transpose(1, 2, 0)).transpose(1, 2, 0)
        variances = np.maximum(sums[self._squares[lines]] - sums[lines] ** 2, 0)
        return sums[lines] + self._centres[lines, None, None], variances
