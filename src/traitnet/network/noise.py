"""Changing how much of a trait its parents leave unexplained."""

from collections.abc import Mapping
from dataclasses import replace

from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode


def with_noise_scaled(network: Network, factors: Mapping[str, float]) -> Network:
    """The network with these nodes' variances, and what hidden causes add to them, multiplied."""
    nodes = tuple(
        replace(node, variances=node.variances * factors[node.name])
        if node.name in factors and isinstance(node, GaussianNode)
        else node
        for node in network.nodes
    )
    hidden = tuple(
        replace(
            cause, loadings={x: y * factors.get(x, 1) ** 0.5 for x, y in cause.loadings.items()}
        )
        for cause in network.hidden
    )
    return replace(network, nodes=nodes, hidden=hidden)
