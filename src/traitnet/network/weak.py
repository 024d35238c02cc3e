"""What the data say beyond the edges. A graph is sparse, but estimates need not be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from traitnet._core.errors import InputError
from traitnet.network.hidden import HiddenCause
from traitnet.network.nodes import GaussianNode, Node
from traitnet.network.structure import Edge


class Adjustment(NamedTuple):
    """Nodes fitted again with all that roles and tiers put before them, and the causes then."""

    nodes: tuple[Node, ...]
    hidden: tuple[HiddenCause, ...] = ()
    undirected: frozenset[Edge] = frozenset()  # edges that only a dropped weak link had directed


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
