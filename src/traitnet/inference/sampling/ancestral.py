"""Drawing from a network, parents first."""

from collections.abc import Iterable

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.streams import random_stream
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import configuration, local_regression
from traitnet.inference.query import States
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode

MOST_CELLS = 10**9  # nodes times individuals


def draw_states(
    network: Network, nodes: Iterable[int], given: States, count: int, seed: int
) -> States:
    """Each node has its own random stream, so like queries share draws and differ smoothly."""
    states = dict(given)
    for index in nodes:
        node = network.nodes[index]
        assert isinstance(node, DiscreteNode)
        row = configuration(network, network.parents[index], states)
        uniform = random_stream(seed, "node", index).random(count)
        totals = node.table.cumsum(axis=1)
        states[index] = np.zeros(count, dtype=np.intp)
        for threshold in (totals[:, :-1] / totals[:, -1:]).T:
            states[index] += uniform >= threshold[row]
    return states


def draw_individuals(network: Network, interventions: Evidence, count: int, seed: int) -> Floats:
    """(nodes, individuals): values and state numbers."""
    values = dict(interventions.by_node)
    free = [node for node in network.order if node not in values]
    given = {node: int(value) for node, value in values.items() if network.sizes[node]}
    discrete = (node for node in free if isinstance(network.nodes[node], DiscreteNode))
    states = draw_states(network, discrete, given, count, seed)
    for node in free:
        if node not in states:
            local = local_regression(network, node, states, values, known=-1)
            noise = random_stream(seed, "node", node).standard_normal(count)
            values[node] = local.intercept + np.sqrt(local.variance) * noise
            if network.outcomes >> node & 1:
                values[node] = values[node] > 0
    drawn = np.empty((len(network.nodes), count))
    for node, column in (values | states).items():
        drawn[node] = column
    return drawn
