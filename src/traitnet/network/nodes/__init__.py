"""Local distributions: one class for each family of node.

Every family has `name`, `role`, `states`, `transform`, `allele`, `parents`, `switches` (the leading
parents, whose configuration selects a row of parameters), `borrowed`, `borrowed_shifts` and
`has_liability`, and the methods `checked`, `draw`, `density_terms`, `renamed`, `stored` and
`restored`. Its fit is in learning/parameters.
"""

from collections.abc import Sequence

from traitnet._core.errors import InputError
from traitnet.network.nodes.discrete import DiscreteNode
from traitnet.network.nodes.gaussian import GaussianNode
from traitnet.network.nodes.ordered import OrderedNode
from traitnet.network.nodes.stored import StoredNode

__all__ = ["DiscreteNode", "GaussianNode", "Node", "Nodes", "OrderedNode", "restored_node"]

Node = DiscreteNode | GaussianNode
Nodes = Sequence[Node]  # a network's parameters, by position


def restored_node(node: StoredNode) -> Node:
    """The node of a model file. Its fields tell its family."""
    node.check()
    linear = node.regressions or node.discrete_parents or node.continuous_parents or node.shifts
    if node.states is not None and node.table is not None and not linear:
        return DiscreteNode.restored(node)
    if node.regressions is not None and not (node.parents or node.table):
        if not node.states:
            return GaussianNode.restored(node)
        if node.role == "outcome" or (node.role == "trait" and node.cuts is not None):
            return OrderedNode.restored(node)
    raise InputError(
        f"{node.name} needs either `states`, `parents` and `table`, or `discrete_parents`, "
        "`continuous_parents` and `regressions`. An ordered trait adds `states` and `cuts`."
    )
