"""What the data say beyond the edges. A graph is sparse, but estimates need not be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.network.hidden import HiddenCause
from traitnet.network.nodes import GaussianNode, Node
from traitnet.network.structure import Edge


@dataclass(frozen=True, eq=False)
class WeakEffects:
    """What each source adds to each target's mean or liability, beyond any edge. It averages 0."""

    sources: Mapping[str, float]  # the mean of each continuous one, and 0 for the others
    targets: tuple[str, ...]
    sizes: Floats  # (targets, columns): each source's slope, or its shift for each state
    directed: frozenset[Edge] = frozenset()  # the pairs that roles or tiers put in this order

    def checked(self, nodes: Mapping[str, Node]) -> Self:
        """The effects themselves, if they fit these nodes."""
        known = nodes.keys() >= self.sources.keys() and all(
            isinstance(nodes.get(name), GaussianNode) and not nodes[name].switches
            for name in self.targets
        )
        shape = known and (len(self.targets), sum(len(nodes[x].states) or 1 for x in self.sources))
        if self.sizes.shape != shape or not np.abs(self.sizes).max(initial=0) < 1e150:
            raise InputError("The `effects` of its `adjustment` do not fit the model's nodes.")
        return self

    def of(self, source: str, nodes: Mapping[str, Node]) -> dict[str, Floats]:
        """The slope or the shifts of each target that this source has any effect on."""
        if source not in self.sources:
            return {}
        earlier = takewhile(source.__ne__, self.sources)
        start = sum(len(nodes[name].states) or 1 for name in earlier)
        sizes = self.sizes[:, start : start + (len(nodes[source].states) or 1)]
        return {self.targets[i]: sizes[i] for i in np.flatnonzero(sizes.any(axis=1))}


class Adjustment(NamedTuple):
    """Nodes fitted again with all that roles and tiers put before them, and the causes then."""

    nodes: tuple[Node, ...]
    hidden: tuple[HiddenCause, ...] = ()
    undirected: frozenset[Edge] = frozenset()  # edges that only a dropped weak link had directed
    effects: WeakEffects | None = None
    through_factors: WeakEffects | None = (
        None  # in any case if `directed`; else as one end of a range
    )


@dataclass(frozen=True)
class WeakTerms:
    """What predictors too weak for an edge add to a node's mean or liability. Each has mean 0."""

    constant: float
    slopes: Mapping[str, tuple[float, float]]  # a continuous node's mean, and the slope on it
    shifts: Mapping[str, tuple[float, ...]]  # for each state of a discrete node

    def checked(self, name: str, nodes: Sequence[Node]) -> Self:
        """The terms themselves, if they fit the node of that name among these."""
        sizes = {node.name: len(node.states) for node in nodes if node.name != name}
        wanted = dict.fromkeys(self.slopes, 0) | {x: len(s) or -1 for x, s in self.shifts.items()}
        linear = any(node.name == name and isinstance(node, GaussianNode) for node in nodes)
        if not (linear and wanted.items() <= sizes.items()):
            raise InputError(f"The `weak` terms of {name} do not fit the model's nodes.")
        return self
