"""Stand-ins for names that BIF and Hugin cannot hold, and the attributes that undo them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import cast, get_args
from urllib.parse import quote, unquote

import msgspec

from traitnet._core.errors import InputError, require_choice
from traitnet.data.dataset import Role
from traitnet.data.transforms import Transform
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, Node
from traitnet.network.structure import Edge

_KEYWORDS = re.compile(
    "network|variable|probability|property|type|discrete|default|table"
    "|net|node|potential|data|continuous|normal|class|instance|decision|utility|function"
)


def is_identifier(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not _KEYWORDS.fullmatch(text)


def aliases(names: Iterable[str], fits: Callable[[str], bool] = is_identifier) -> dict[str, str]:
    """A distinct alias for each name: itself if it fits, or else a similar identifier."""
    found = {name: name for name in names}
    taken = set(filter(fits, found))
    for name in [name for name in found if name not in taken]:
        stem = re.sub(r"\W", "_", name, flags=re.ASCII)
        alias = stem = stem if is_identifier(stem) else f"x{stem}"
        copy = 1
        while alias in taken:
            copy += 1
            alias = f"{stem}_{copy}"
        found[name] = alias
        taken.add(alias)
    return found


def own_attributes(
    network: Network, node: Node, alias: str, states: Mapping[str, str]
) -> dict[str, str]:
    """What `restored` needs, percent-encoded since other tools disagree about backslashes."""
    attributes = {}
    if alias != node.name:
        attributes["traitnet_name"] = quote(node.name)
    if changed := [f"{new}={quote(old)}" for old, new in states.items() if new != old]:
        attributes["traitnet_states"] = " ".join(changed)
    if node.role != "trait":
        attributes["traitnet_role"] = node.role
    if node.transform:
        attributes["traitnet_transform"] = quote(msgspec.json.encode(node.transform))
    for key, edges in (("undirected", network.undirected), ("causal", network.causal)):
        if parents := [quote(parent) for parent in node.parents if (parent, node.name) in edges]:
            attributes[f"traitnet_{key}"] = " ".join(parents)
    return attributes


def marked_edges(node: Node, attributes: Mapping[str, str], key: str) -> set[Edge]:
    """The restored node's edges that are `undirected`, or that are `causal`."""
    named = map(unquote, attributes.get(f"traitnet_{key}", "").split())
    return {(parent, node.name) for parent in named if parent in node.parents}


def original_name(alias: str, attributes: Mapping[str, str]) -> str:
    return unquote(attributes["traitnet_name"]) if "traitnet_name" in attributes else alias


def restored(node: Node, attributes: Mapping[str, str], names: Mapping[str, str]) -> Node:
    """The node with its role and transform, and with the names that its aliases stand for."""
    require_choice("role", attributes.get("traitnet_role", "trait"), get_args(Role))
    role = cast(Role, attributes.get("traitnet_role", "trait"))
    if isinstance(node, DiscreteNode):
        pairs = (pair.partition("=") for pair in attributes.get("traitnet_states", "").split())
        originals = {alias: unquote(state) for alias, _, state in pairs}
        node = replace(node, states=tuple(originals.get(state, state) for state in node.states))
    if "traitnet_transform" in attributes:
        try:
            transform = msgspec.json.decode(
                unquote(attributes["traitnet_transform"]), type=Transform
            )
        except msgspec.DecodeError as error:
            raise InputError(f"The transform of {node.name} is damaged: {error}.") from error
        node = replace(node, transform=transform)
        node.stored().check()
    return replace(node.renamed(names), role=role)
