"""The true network of a tissue study: genes whose levels differ between three classes."""

import numpy as np

from traitnet._core.errors import require_whole
from traitnet._core.streams import random_stream
from traitnet.network.checks import MAX_NODES, checked
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, GaussianNode, Node

_CLASSES = ("healthy", "papilloma", "tumour")


def tissue_network(*, traits: int = 8, seed: int = 0) -> Network:
    """The class shifts every gene, and most genes follow one earlier gene too."""
    require_whole("--traits", traits, 1, MAX_NODES - 1)
    random = random_stream(seed, "true tissue")
    nodes: list[Node] = [
        DiscreteNode("tissue", _CLASSES, (), np.array([[0.4, 0.3, 0.3]]), "covariate")
    ]
    for number in range(1, traits + 1):
        regulators = (
            (f"Gene{random.integers(1, number)}",) if number > 1 and random.random() < 0.8 else ()
        )
        slopes = random.choice([-1, 1]) * random.uniform(0.4, 0.8, (1, len(regulators)))
        shifts = {"tissue": random.choice([-1, 1]) * np.cumsum([0, *random.uniform(0.6, 1.4, 2)])}
        nodes.append(
            GaussianNode(
                f"Gene{number}", (), regulators, np.zeros(1), slopes, np.array([0.5]), shifts
            )
        )
    return checked(nodes)
