"""The checks that a network from outside passes once, at the door."""

from collections import Counter
from collections.abc import Mapping, Sequence

from traitnet._core.errors import InputError, listing, unknown
from traitnet.network.network import Network
from traitnet.network.nodes import Node

MAX_NODES = 10_000


def checked(nodes: Sequence[Node]) -> Network:
    """A network of these nodes, parents first, with each row of probabilities summing to one."""
    if not nodes:
        raise InputError("The network has no nodes.")
    check_node_count(len(nodes))
    _check_distinct("The node", [node.name for node in nodes])
    by_name = {node.name: node for node in nodes}
    network = Network(tuple(_checked_node(node, by_name) for node in nodes))
    return Network(tuple(network.nodes[i] for i in network.order))


def check_node_count(count: int) -> None:
    if count > MAX_NODES:
        raise InputError(
            f"A network can have up to {MAX_NODES:,} nodes, not {count:,}. "
            "Choose among the columns with --traits, --drop or `traitnet select`."
        )


def outcome_parent_error(child: str, parent: str) -> InputError:
    return InputError(
        f"{parent} is an outcome, so it cannot be a parent of {child}. To let it have any "
        f"children, use `--ordered {parent}` in place of --outcome."
    )


def _check_distinct(what: str, names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"{what} {listing(repeated)} is listed more than once.")


def _checked_node(node: Node, by_name: Mapping[str, Node]) -> Node:
    parents, sizes = node.parents, {}
    if len({*parents}) + len({*node.states}) < len(parents) + len(node.states):
        _check_distinct(f"Among the parents of {node.name},", parents)
        _check_distinct(f"Among the states of {node.name},", node.states)
    for parent in parents:
        if parent not in by_name:
            raise unknown("node", parent, by_name, f"the network to be a parent of {node.name}")
        if by_name[parent].role == "outcome" != node.role and by_name[parent].has_liability:
            raise outcome_parent_error(node.name, parent)
        sizes[parent] = len(by_name[parent].states)
    return node.checked(sizes)
