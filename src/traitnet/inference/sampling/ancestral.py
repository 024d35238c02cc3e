"""Drawing from a network, parents first."""

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.streams import random_stream
from traitnet.inference.evidence import Evidence
from traitnet.inference.query import States
from traitnet.network.graph import Graph
from traitnet.network.network import Network
from traitnet.network.nodes import Nodes

MOST_CELLS = 10**9  # nodes times individuals


def draw_nodes(
    graph: Graph, nodes: Nodes, wanted: int, given: States, count: int, seed: int
) -> States:
    """`given`, and (count,) draws of each other node in the set `wanted`.

    Each node has its own random stream, so like queries share draws and differ smoothly.
    """
    values = dict(given)
    for i in graph.order:
        if wanted >> i & 1 and i not in given:
            random = random_stream(seed, "node", i)
            values[i] = nodes[i].draw((graph.sizes, graph.parents[i], values), random, count)
    return values


def draw_individuals(network: Network, interventions: Evidence, count: int, seed: int) -> Floats:
    """(nodes, individuals): values and state numbers."""
    given = {i: int(v) if network.sizes[i] else v for i, v in interventions.by_node.items()}
    whole = network.whole
    drawn = np.empty((len(whole.nodes), count))
    for node, column in draw_nodes(whole.graph, whole.nodes, -1, given, count, seed).items():
        drawn[node] = column
    return drawn[: len(network.nodes)]
