"""A graph by name, without parameters."""

from dataclasses import dataclass

Edge = tuple[str, str]


@dataclass(frozen=True)
class Structure:
    """Edges as a user gave them. `nodes` names every node, those without an edge included."""

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    undirected: frozenset[Edge] = frozenset()  # those of `edges` whose direction is arbitrary
    factors: int = 0  # hidden ones, where the structure is a model's
    confounded: tuple[Edge, ...] = ()  # pairs with a hidden cause, the one with QTLs first
