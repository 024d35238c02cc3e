"""What BIF and Hugin share: one block declares a node, and another gives its distribution."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lark import Token

from traitnet._core.errors import InputError, unknown
from traitnet.io.networks.aliases import marked_edges, original_name, restored
from traitnet.io.networks.syntax import error_at, located
from traitnet.network import checks
from traitnet.network.network import Network
from traitnet.network.nodes import Node
from traitnet.network.nodes.configurations import MAX_TABLE_CELLS, check_table_size
from traitnet.network.nodes.discrete import continuous_parent_error
from traitnet.network.structure import Edge

# A few lines can ask for any number of tables that each pass the limit for one.
MAX_TOTAL_CELLS = 2 * MAX_TABLE_CELLS


@dataclass(frozen=True)
class Declaration:
    place: Token
    name: str
    states: tuple[str, ...]  # empty for a continuous node
    attributes: Mapping[str, str]


@dataclass(frozen=True)
class Distribution:
    place: Token
    child: str
    parents: tuple[str, ...]
    entries: Sequence[Any]  # in the format's own terms


Declared = Mapping[str, Declaration]


def by_name(declarations: Sequence[Declaration]) -> Declared:
    checks.check_node_count(len(declarations))
    declared: dict[str, Declaration] = {}
    for node in declarations:
        if declared.setdefault(node.name, node) is not node:
            raise error_at(node.place, f"{node.name} is declared a second time.")
        if len(set(node.states)) < len(node.states):
            raise error_at(node.place, f"{node.name} lists a state more than once.")
    return declared


def assemble(
    declared: Declared,
    distributions: Sequence[Distribution],
    build: Callable[[Distribution, Declared], Node],
) -> Network:
    """The checked network. `build` makes one node, once every family is known to be sound."""
    given = _by_child(declared, distributions)
    names = {name: original_name(name, node.attributes) for name, node in declared.items()}
    by_name([Declaration(node.place, names[name], (), {}) for name, node in declared.items()])
    nodes, places = [], {}
    for name, declaration in declared.items():
        node = build(given[name], declared)
        with located(declaration.place):
            nodes.append(restored(node, declaration.attributes, names))
        places[names[name]] = given[name].place
    ordered = [nodes[i] for i in Network(tuple(nodes)).order]

    def marked(key: str) -> frozenset[Edge]:
        pairs = zip(nodes, declared.values(), strict=True)
        return frozenset(
            e for node, stated in pairs for e in marked_edges(node, stated.attributes, key)
        )

    try:
        return replace(
            checks.checked(ordered), undirected=marked("undirected"), causal=marked("causal")
        )
    except InputError as error:
        if not ordered:
            raise
        # With parents first, the node at fault is the one that ends the shortest bad prefix.
        fault = bisect_left(range(len(ordered)), True, key=lambda i: _fails(ordered[: i + 1]))
        raise error_at(places[ordered[fault].name], error) from error


def _fails(nodes: Sequence[Node]) -> bool:
    try:
        checks.checked(nodes)
    except InputError:
        return True
    return False


def _by_child(declared: Declared, distributions: Sequence[Distribution]) -> dict[str, Distribution]:
    given: dict[str, Distribution] = {}
    total = 0
    for family in distributions:
        with located(family.place):
            if given.setdefault(family.child, family) is not family:
                raise InputError(f"{family.child} is given a second distribution.")
            total += _checked_cells(family, declared)
            if total > MAX_TOTAL_CELLS:
                raise InputError(
                    f"With {family.child}, the tables pass the limit of {MAX_TOTAL_CELLS:,} cells "
                    "in all. Give the nodes fewer discrete parents."
                )
    for name, node in declared.items():
        if name not in given:
            raise error_at(node.place, f"{name} has no distribution. Is the file complete?")
    return given


def _checked_cells(family: Distribution, declared: Declared) -> int:
    names = (family.child, *family.parents)
    for name in names:
        if name not in declared:
            raise unknown("node", name, declared, "the file")
    if len(set(names)) < len(names):
        raise InputError(f"The distribution of {family.child} names a node more than once.")
    continuous = [name for name in family.parents if not declared[name].states]
    states = declared[family.child].states
    if states and continuous:
        raise continuous_parent_error(family.child, continuous[0])
    sizes = [len(declared[name].states) or 1 for name in family.parents]
    sizes.append(len(states) or len(continuous) + 2)
    check_table_size(family.child, sizes)
    return math.prod(sizes)
