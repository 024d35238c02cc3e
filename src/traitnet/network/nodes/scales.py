"""The scale on which a node's numbers are given."""

from traitnet.network.nodes import Node


def shown_scale(node: Node) -> str | None:
    """The scale of a continuous node's answers, unless that is its own units."""
    transform = node.transform
    return transform.kind if transform and not (node.states or transform.automatic) else None
