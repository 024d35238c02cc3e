"""The effects that are too weak for an edge, from the nodes that a contrast sets."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.evidence import Evidence
from traitnet.network.graph import as_set, children_of, descendants, nodes_in
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode, Node
from traitnet.network.weak import WeakEffects


class Placings(NamedTuple):
    """Nothing says whether the nodes that are set come before those that they have no path to.

    Nor, for some, whether they come before the hidden factors.
    """

    late: Network  # they come after
    early: Network  # they come before
    unplaced: int  # the set of nodes for which that counts


def weak_sources(network: Network, evidence: Evidence) -> list[int]:
    """The nodes that a contrast sets to two values, and that have effects beyond their edges."""
    weak = network.adjustment.effects if network.adjustment else None
    return sorted({*_sources(network, evidence, weak)}.union(*factor_sources(network, evidence)))


def factor_sources(network: Network, evidence: Evidence) -> tuple[list[int], list[int]]:
    """Those of them that are not adjusted for the factors, and those that have a range."""
    if not (effects := network.adjustment and network.adjustment.through_factors):
        return [], []
    sources = _sources(network, evidence, effects)
    settled = {network.names[source] for source, _ in effects.directed}
    return [x for x in sources if x in settled], [x for x in sources if x not in settled]


def _sources(network: Network, evidence: Evidence, effects: WeakEffects | None) -> list[int]:
    if not (effects and evidence.contrast):
        return []
    compared = (node for node in nodes_in(evidence.cut) if np.ndim(evidence.by_node[node]))
    return [node for node in compared if network.nodes[node].name in effects.sources]


def placings(network: Network, oriented: Network, evidence: Evidence) -> Placings:
    """`oriented` is one of the network's orientations."""
    if not (sources := weak_sources(network, evidence)):
        return Placings(oriented, oriented, 0)
    assert network.adjustment
    weak, shared = network.adjustment.effects, network.adjustment.through_factors
    (settled, ranged), cut = factor_sources(network, evidence), evidence.cut
    late, early = (_with_effects(oriented, weak, sources, cut, first) for first in (False, True))
    late = _with_effects(late, shared, settled, cut, first=False)
    early = _with_effects(early, shared, [*settled, *ranged], cut, first=True)
    unplaced = _below(early, sources, cut) & ~_below(late, sources, cut)
    return Placings(late, early, unplaced | _below(early, ranged, cut))


def _below(network: Network, sources: list[int], cut: int) -> int:
    parents = [() if cut >> i & 1 else above for i, above in enumerate(network.parents)]
    return as_set(i for x in sources for i in np.flatnonzero(descendants(parents, x)).tolist())


def _with_effects(
    network: Network, effects: WeakEffects | None, sources: list[int], cut: int, first: bool
) -> Network:
    """On all that can come after each source if it is `first`, and else on all that must."""
    if not (effects and sources):
        return network
    nodes, places = {node.name: node for node in network.nodes}, network.names
    parents = [list(above) for above in network.parents]
    for source in sources:
        cause, above = network.nodes[source], descendants(children_of(parents), source)
        sizes = effects.of(cause.name, nodes)
        free = [name for name in sizes if not (above[places[name]] or cut >> places[name] & 1)]
        for name in free:
            if first or (cause.name, name) in effects.directed:
                parents[places[name]].append(source)
        below = descendants(parents, source)
        for name in (name for name in free if below[places[name]]):
            nodes[name] = _added(nodes[name], cause, sizes[name], effects.sources[cause.name])
    if tuple(nodes.values()) == network.nodes:
        return network
    return replace(network, nodes=tuple(nodes.values()), ensemble=None, adjustment=None)


def _added(node: Node, cause: Node, size: Floats, mean: float) -> GaussianNode:
    assert isinstance(node, GaussianNode)
    if cause.states:
        return replace(
            node, shifts={**node.shifts, cause.name: node.shifts.get(cause.name, 0) + size}
        )
    slopes = dict(zip(node.continuous_parents, node.coefficients[0], strict=True))
    slopes[cause.name] = slopes.get(cause.name, 0) + size[0]
    return replace(
        node,
        continuous_parents=tuple(slopes),
        intercepts=node.intercepts - size[0] * mean,
        coefficients=np.array([list(slopes.values())]),
    )
