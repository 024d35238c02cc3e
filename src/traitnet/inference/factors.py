"""The discrete nodes' own tables, as logarithms."""

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode


def log_table(network: Network, index: int) -> Floats:
    """log P(node | parents), with an axis for each parent and then the node's own."""
    tables: dict[int, Floats] = network.memo.setdefault("log tables", {})
    if index not in tables:
        node = network.nodes[index]
        assert isinstance(node, DiscreteNode)
        shape = [network.sizes[i] for i in (*network.parents[index], index)]
        tables[index] = safe_log(node.table).reshape(shape)
    return tables[index]


def safe_log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)
