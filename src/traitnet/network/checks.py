"""The checks that a network from outside passes once, at the door."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.errors import InputError, listing, unknown
from traitnet.network.network import Network
from traitnet.network.nodes import ContinuousNode, DiscreteNode, Node, is_outcome

MAX_NODES = 10_000
MAX_TABLE_CELLS = 2**26
_ROUNDING = 0.01  # how far from 1 a row of rounded probabilities may sum


def checked(nodes: Sequence[Node]) -> Network:
    """A network of these nodes, parents first, with each row of probabilities summing to one."""
    if not nodes:
        raise InputError("The network has no nodes.")
    check_node_count(len(nodes))
    _check_distinct("The node", (node.name for node in nodes))
    by_name = {node.name: node for node in nodes}
    network = Network(tuple(_checked_node(node, by_name) for node in nodes))
    return Network(tuple(network.nodes[i] for i in network.order))


def check_node_count(count: int) -> None:
    if count > MAX_NODES:
        raise InputError(
            f"A network can have up to {MAX_NODES:,} nodes, not {count:,}. "
            "Choose among the columns with --traits, --drop or `traitnet select`."
        )


def check_table_size(name: str, sizes: Iterable[int]) -> None:
    """Refuse a node's table from its dimensions alone, before anything is allocated."""
    cells = math.prod(sizes)
    if cells > MAX_TABLE_CELLS:
        raise InputError(
            f"The table of {name} would have about 10^{math.log10(cells):.0f} cells, and the limit "
            f"is {MAX_TABLE_CELLS:,}. Give it fewer discrete parents."
        )


def continuous_parent_error(child: str, parent: str) -> InputError:
    return InputError(
        f"{child} is discrete, so it cannot be a child of the continuous {parent}. Reverse the "
        f"edge; or add `--outcome {child}` for a result with two values, or `--continuous {child}`."
    )


def outcome_parent_error(child: str, parent: str) -> InputError:
    return InputError(f"{parent} is an outcome, so it cannot be a parent of {child}.")


def _check_distinct(what: str, names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{what} {listing(repeated)} is listed more than once.")


def _checked_node(node: Node, by_name: Mapping[str, Node]) -> Node:
    _check_distinct(f"Among the parents of {node.name},", node.parents)
    for parent in node.parents:
        if parent not in by_name:
            raise unknown("node", parent, by_name, f"the network to be a parent of {node.name}")
        if is_outcome(by_name[parent]):
            raise outcome_parent_error(node.name, parent)
    if isinstance(node, DiscreteNode):
        return _checked_table(node, by_name)
    _check_regressions(node, by_name)
    return node


def _checked_table(node: DiscreteNode, by_name: Mapping[str, Node]) -> DiscreteNode:
    if not node.states:
        raise InputError(f"{node.name} has no states.")
    _check_distinct(f"Among the states of {node.name},", node.states)
    for parent in node.parents:
        if not by_name[parent].states:
            raise continuous_parent_error(node.name, parent)
    sizes = [len(by_name[parent].states) for parent in node.parents]
    check_table_size(node.name, [*sizes, len(node.states)])
    if node.table.shape != (math.prod(sizes), len(node.states)):
        raise InputError(
            f"The table of {node.name} needs {math.prod(sizes)} rows, one per combination of its "
            f"parents, of {len(node.states)} probabilities each."
        )
    totals = node.table.sum(axis=1)
    error = np.abs(totals - 1)
    if not (error.max() <= _ROUNDING + 1e-9 and node.table.min() >= 0):
        row = int(np.argmin((error <= _ROUNDING + 1e-9) & (node.table >= 0).all(axis=1)))
        raise InputError(
            f"Row {row + 1} of the table of {node.name} is {listing(node.table[row])}. "
            "Probabilities must not be negative and must sum to 1."
        )
    # A table that is right to the last digits stays as it is, so that saving is exact.
    return node if error.max() < 1e-13 else replace(node, table=node.table / totals[:, None])


def _check_regressions(node: ContinuousNode, by_name: Mapping[str, Node]) -> None:
    for parent in node.parents:
        if bool(by_name[parent].states) == (parent in node.continuous_parents):
            kind = "discrete" if by_name[parent].states else "continuous"
            raise InputError(f"{parent} is {kind}, but {node.name} lists it as the other kind.")
    sizes = [len(by_name[parent].states) for parent in node.discrete_parents]
    check_table_size(node.name, [*sizes, len(node.continuous_parents) + 2])
    shape = (math.prod(sizes), len(node.continuous_parents))
    if node.coefficients.shape != shape:
        raise InputError(
            f"{node.name} needs {shape[0]} regressions, one per combination of its discrete "
            f"parents, with {shape[1]} coefficients each."
        )
    for parent, shift in node.shifts.items():
        if len(shift) != len(by_name[parent].states):
            raise InputError(f"{node.name} needs one shift for each state of {parent}.")
    if node.states and (
        len({*node.states}) != 2 or len(node.states) != 2 or not node.variances.all()
    ):
        raise InputError(f"The outcome {node.name} needs two states, and a variance above 0.")
    numbers = [node.intercepts, node.coefficients.ravel(), node.variances, *node.shifts.values()]
    if not np.abs(np.concatenate(numbers)).max() < 1e150 or node.variances.min() < 0:
        raise InputError(f"{node.name} has a negative variance or a parameter that is not finite.")
