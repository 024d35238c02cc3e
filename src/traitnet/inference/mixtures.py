"""A trait's whole belief: a mixture of Gaussians, one for each state of its discrete ancestors."""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import Inputs, posterior
from traitnet.inference.moments import Moments
from traitnet.inference.sampling.particles import relative, tempered
from traitnet.network.network import Network

_DRAWS = 4096
_MEMORY = 2**23  # a curve of more components than fit here looks no different from a sample


class Gaussians(NamedTuple):
    weights: Floats
    means: Floats
    variances: Floats


def gaussians(network: Network, evidence: Evidence, node: int, budget: Budget) -> Gaussians:
    if evidence.certain >> node & 1:
        return Gaussians(np.ones(1), np.array([evidence.by_node[node]]), np.zeros(1))
    engine, nodes, target = Engine.of(network), network.whole.nodes, 1 << node
    if (query := engine.query(evidence, target)).skewed or query.drawn:
        return Gaussians(
            *(part[0, 0] for part in engine.sampler(query, evidence, budget).components())
        )
    _, _, solver = next(engine.batches(evidence, min(budget.memory, _MEMORY), target, (target,)))
    if solver:
        _, weights, _, moments = next(solver.mixtures(solver.calibrate(evidence), evidence))
    else:
        states, log_weights = tempered(query, nodes, evidence, _DRAWS, budget.seed)
        moments = Moments(
            posterior(query, query.supports[node], states, Inputs.of(query, nodes, evidence))
        )
        weights = relative(log_weights)[0]
    parts = np.broadcast_arrays(
        weights / weights.sum(), moments.means[node], moments.variance(node)
    )
    return Gaussians(*(part.ravel() for part in parts))
