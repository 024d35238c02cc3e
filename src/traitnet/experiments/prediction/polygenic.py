"""A network that takes each individual's scores, of markers or weak predictors, as findings."""

from dataclasses import replace

import numpy as np

from traitnet.data.dataset import Dataset, Variable
from traitnet.data.scores import polygenic_name
from traitnet.inference.evidence import Evidence
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode, Node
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
        nodes[network.index(trait)], root = _with_score(node, name, variance)
        roots.append(root)
    if not roots:
        return network
    return with_noise_scaled(replace(network, nodes=(*nodes, *roots), ensemble=None), left)


def with_weak_terms(
    network: Network, data: Dataset, evidence: Evidence, target: str
) -> tuple[Network, Dataset]:
    """The sum of the target's weak terms becomes one more parent and column. A gap adds nothing.

    Data that lack most of the weak predictors get the plain network's answers.
    """
    terms, node = network.weak.get(target), network[target]
    if terms is None or not isinstance(node, GaussianNode):
        return network, data
    others = {*terms.slopes, *terms.shifts}.difference(node.parents)
    if 2 * len(others & data.names.keys()) < len(others):
        return network, data
    total = np.full(len(data), terms.constant)
    for name, values in zip(data.names, evidence.values, strict=True):
        if name in terms.slopes:
            mean, slope = terms.slopes[name]
            total += np.nan_to_num(slope * (values - mean))
        elif name in terms.shifts:
            total += np.append(terms.shifts[name], 0)[np.nan_to_num(values, nan=-1).astype(np.intp)]
    name = max(network.names, key=len) + " (weak)"  # longer than any other, and so its own
    nodes = list(network.nodes)
    nodes[network.index(target)], root = _with_score(node, name, 1.0)
    data = replace(
        data, variables=(*data.variables, Variable(name)), columns=(*data.columns, total)
    )
    return replace(network, nodes=(*nodes, root), ensemble=None), data


def _with_score(node: GaussianNode, name: str, variance: float) -> tuple[Node, Node]:
    """The node with a further parent of slope 1, and that parent."""
    child = replace(
        node,
        continuous_parents=(*node.continuous_parents, name),
        coefficients=np.hstack([node.coefficients, np.ones((len(node.intercepts), 1))]),
    )
    return child, GaussianNode(name, (), (), np.zeros(1), np.zeros((1, 0)), np.array([variance]))
