"""A network that takes each individual's polygenic scores as further findings."""

from dataclasses import replace

import numpy as np

from traitnet.data.dataset import Dataset
from traitnet.data.scores import polygenic_name
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode
from traitnet.network.noise import with_noise_scaled

_MOST_EXPLAINED = 0.9


def with_polygenic_nodes(network: Network, data: Dataset) -> Network:
    """Each score that the data have becomes a parent of its trait, and takes over some variance."""
    nodes, roots, left = list(network.nodes), [], {}
    for trait, variance in network.polygenic.variances.items() if network.polygenic else ():
        name, node = polygenic_name(trait), network[trait]
        if name not in data.names or not isinstance(node, GaussianNode):
            continue
        hidden = sum(cause.loadings.get(trait, 0) ** 2 for cause in network.hidden)
        left[trait] = 1 - min(variance / (node.variances.mean() + hidden), _MOST_EXPLAINED)
        nodes[network.index(trait)] = replace(
            node,
            continuous_parents=(*node.continuous_parents, name),
            coefficients=np.hstack([node.coefficients, np.ones((len(node.intercepts), 1))]),
        )
        roots.append(
            GaussianNode(name, (), (), np.zeros(1), np.zeros((1, 0)), np.array([variance]))
        )
    if not roots:
        return network
    return with_noise_scaled(replace(network, nodes=(*nodes, *roots), ensemble=None), left)
