"""Causes that were not measured. Each is a standard normal root that shifts some of the nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from traitnet._core.errors import InputError
from traitnet.network.nodes import GaussianNode, Node


@dataclass(frozen=True)
class HiddenCause:
    """A factor behind many traits, or a confounder of its first node with each of its others."""

    name: str
    kind: Literal["factor", "confounder"]
    loadings: Mapping[str, float]  # what one SD of it adds to each node, or to a liability


def check_causes(causes: Sequence[HiddenCause], nodes: Sequence[Node]) -> None:
    by_name = {node.name: node for node in nodes}
    if len({cause.name for cause in causes} - by_name.keys()) < len(causes):
        raise InputError("Each hidden cause needs a name of its own.")
    for cause in causes:
        for name, loading in cause.loadings.items():
            if not isinstance(by_name.get(name), GaussianNode) or not abs(loading) < 1e150:
                raise InputError(
                    f"The hidden cause {cause.name} needs a finite loading on a continuous node or "
                    f"an ordered one, but has {loading:g} on {name}."
                )


def with_roots(nodes: Sequence[Node], causes: Sequence[HiddenCause]) -> tuple[Node, ...]:
    """The nodes with the causes as further parents, and then the causes as nodes."""

    def loaded(node: Node) -> Node:
        found = {c.name: c.loadings[node.name] for c in causes if node.name in c.loadings}
        if not found:
            return node
        assert isinstance(node, GaussianNode)
        loadings = np.tile(list(found.values()), (len(node.intercepts), 1))
        return replace(
            node,
            continuous_parents=(*node.continuous_parents, *found),
            coefficients=np.hstack([node.coefficients, loadings]),
        )

    roots = (
        GaussianNode(c.name, (), (), np.zeros(1), np.zeros((1, 0)), np.ones(1)) for c in causes
    )
    return (*map(loaded, nodes), *roots)


def confounded_pairs(causes: Sequence[HiddenCause]) -> list[tuple[HiddenCause, str, str]]:
    """Each confounder with its first node and one other."""
    confounders = ((cause, list(cause.loadings)) for cause in causes if cause.kind == "confounder")
    return [(cause, names[0], other) for cause, names in confounders for other in names[1:]]
