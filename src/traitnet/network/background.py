"""Setting a genotype or covariate without moving those that merely go with it.

Edges in the background record association, whichever way they are stored. So a node that is set
keeps a natural copy, unobserved, for its neighbours there, and only the traits see the set value.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from traitnet.network.graph import nodes_in
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, GaussianNode, Node

_latest: "WeakKeyDictionary[Network, tuple[int, Network]]" = WeakKeyDictionary()


def intervened(network: Network, cut: int) -> Network:
    """The network in which to set these nodes. Its own nodes keep their places; copies follow."""
    if not cut & network.background:
        return network
    kept = _latest.get(network)
    if kept is None or kept[0] != cut:
        if not (copied := _copied(network, cut)):
            return network
        kept = _latest[network] = cut, _with_copies(network, cut, copied)
    return kept[1]


def forget_copies(network: Network) -> None:
    _latest.pop(network, None)


def _copied(network: Network, cut: int) -> set[str]:
    """The nodes that the intervention changes, and whose natural value some neighbour needs."""
    nodes = [network.nodes[i] for i in network.order if network.background >> i & 1]
    changed = {network.nodes[i].name for i in nodes_in(cut & network.background)}
    for node in nodes if network.causal else ():
        if any((p, node.name) in network.causal for p in changed.intersection(node.parents)):
            changed.add(node.name)
    copied = set[str]()
    for node in reversed(nodes):
        for parent in changed.intersection(node.parents):
            if node.name in copied or (parent, node.name) not in network.causal:
                copied.add(parent)
    return copied


def _with_copies(network: Network, cut: int, copied: set[str]) -> Network:
    mark = "'" * (1 + max(name.count("'") for name in network.names))
    nodes, copies = list(network.whole.nodes), list[Node]()
    for i in nodes_in(network.background):
        node = nodes[i]
        if copied.isdisjoint((node.name, *node.parents)):
            continue
        natural = {name: name + mark * (name in copied) for name in (node.name, *node.parents)}
        causes = [name for name in node.parents if (name, node.name) in network.causal]
        acted = natural | {name: name for name in (node.name, *causes)}
        if node.name not in copied:
            nodes[i] = node.renamed(acted)
        elif cut >> i & 1:
            copies.append(node.renamed(natural))
        # A node that follows a cause stays the same individual's, and so keeps its associations.
        elif isinstance(node, DiscreteNode):
            copies.append(node.renamed(natural))
            sizes = [network.sizes[parent] for parent in network.parents[i]]
            nodes[i] = _same_quantile(node, sizes, natural, acted)
        else:
            noise = _standard_normal(node.name + mark + mark)
            copies += [noise, _with_noise(node.renamed(natural), noise.name)]
            nodes[i] = _with_noise(node.renamed(acted), noise.name)
    return Network((*nodes, *copies))


def _standard_normal(name: str) -> GaussianNode:
    return GaussianNode(name, (), (), np.zeros(1), np.zeros((1, 0)), np.ones(1))


def _with_noise(node: GaussianNode, noise: str) -> GaussianNode:
    """The same distribution, with the node's own variation as one more parent."""
    return replace(
        node,
        continuous_parents=(*node.continuous_parents, noise),
        coefficients=np.column_stack([node.coefficients, np.sqrt(node.variances)]),
        variances=np.zeros_like(node.variances),
    )


def _same_quantile(
    node: DiscreteNode, sizes: list[int], natural: dict[str, str], acted: dict[str, str]
) -> DiscreteNode:
    """The node's state under its acted parents, at the quantile that its natural copy has."""
    size_of = {
        names[parent]: size
        for names in (natural, acted)
        for parent, size in zip(node.parents, sizes, strict=True)
    }
    grid = dict(zip(size_of, map(np.ravel, np.indices([*size_of.values()])), strict=True))
    before, after = (
        node.table[np.ravel_multi_index([grid[names[p]] for p in node.parents], sizes)]
        for names in (natural, acted)
    )
    before, after = before[:, :, None], after[:, None, :]
    tops = before.cumsum(axis=1), after.cumsum(axis=2)
    shared = np.maximum(np.minimum(*tops) - np.maximum(tops[0] - before, tops[1] - after), 0)
    table = np.where(shared.any(axis=2, keepdims=True), shared, after).reshape(-1, len(node.states))
    parents = (*size_of, natural[node.name])
    return replace(node, parents=parents, table=table / table.sum(axis=1, keepdims=True))
