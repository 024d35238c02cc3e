"""New individuals whose loci are known by founder probabilities."""

from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import MISSING, Dataset, Variable
from traitnet.data.founders import founder_shares, nearest_states
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode


def with_expected_shifts(network: Network, data: Dataset) -> tuple[Network, Dataset, Floats]:
    """The network and data in which each trait gets the mean shift that the probabilities give.

    A locus is observed in its nearest state, and what that misses is one more observed parent.
    Nodes keep their places. The log density of the new parents, (individuals,), comes last.
    """
    nodes, added = list(network.nodes), dict[str, Floats]()
    loci = {v.name: (v, x) for v, x in zip(data.variables, data.columns, strict=True) if v.founders}
    mark = "'" * (1 + max(name.count("'") for name in network.names))
    for i, node in enumerate(network.nodes):
        if isinstance(node, GaussianNode) and (
            parent_loci := [x for x in node.shifts if x in loci]
        ):
            missed = sum(_missed(*loci[name], node.shifts[name]) for name in parent_loci)
            scale = float(np.sqrt(node.variances.mean())) or 1.0
            added[node.name + mark] = np.asarray(missed) / scale
            nodes[i] = replace(
                node,
                continuous_parents=(*node.continuous_parents, node.name + mark),
                coefficients=np.pad(node.coefficients, ((0, 0), (0, 1)), constant_values=scale),
            )
    if not added:
        return network, data, np.zeros(len(data))
    nodes += [GaussianNode(x, (), (), np.zeros(1), np.zeros((1, 0)), np.ones(1)) for x in added]
    variables = (*data.variables, *map(Variable, added))
    data = replace(data, variables=variables, columns=(*data.columns, *added.values()))
    density = -(np.square(list(added.values())) + np.log(2 * np.pi)).sum(axis=0) / 2
    return replace(network, nodes=tuple(nodes)), data, density


def _missed(locus: Variable, probabilities: Floats, shifts: Floats) -> Floats:
    states = nearest_states(locus, probabilities)
    effects = shifts[founder_shares(locus).argmax(axis=0)]  # of the states with one founder
    return np.where(states == MISSING, 0, probabilities @ effects - shifts[states])
