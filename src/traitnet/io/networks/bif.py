"""BIF, the interchange format for discrete Bayesian networks."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from lark import Token

from traitnet._core.errors import InputError, counted, listing, unknown
from traitnet.io.networks.aliases import aliases, is_identifier, own_attributes
from traitnet.io.networks.declarations import Declaration, Declared, Distribution, assemble, by_name
from traitnet.io.networks.syntax import SyntaxBlock, error_at, numbers, parse_blocks
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode

# Lists of names are single tokens: where one name ends is settled later, by `_split`.
_GRAMMAR = r"""
start: (network | variable | probability)*
network: "network" TITLE? "{" PROPERTY* "}"
variable: "variable" TITLE "{" PROPERTY* type PROPERTY* "}"
type: "type" "discrete" "[" COUNT "]" STATES ";"
probability: "probability" LIST "{" (PROPERTY | entry)* "}"
entry: (TABLE | DEFAULT | LIST) NUMBERS ";"

TABLE: "table"
DEFAULT: "default"
TITLE: /"[^"\n]*"|[^\s{};"][^\n{};"]*/
PROPERTY: /property\b(?:"[^"]*"|[^;"])*+;/
COUNT: /[0-9]{1,9}/
STATES: /\{(?:"[^"\n]*"|[^{};"])*+\}/
LIST: /\((?:"[^"\n]*"|[^{};"()]|\([^{};"()]*+\))*+\)/
NUMBERS: /[-+.0-9][-+.0-9eE,\s]*/
%ignore /\s+/
"""
_COMMENTS = re.compile(r'"[^"\n]*"|\bproperty [^;"\n]{0,999}|(//[^\n]*|/\*.*?(?:\*/|\Z))', re.S)
_PROPERTY = re.compile(r'property\s+(\w+)\s*=\s*"([^"]*)"\s*;')
_PHRASES = re.compile(r'"([^"]*)"|([^\s,|"](?:[^,|"\n]*[^\s,|"])?)')
_WORDS = re.compile(r'"([^"]*)"|([^\s,|"]+)')
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")


def parse(content: bytes) -> Network:
    blocks = parse_blocks(content, _GRAMMAR, _COMMENTS)
    declared = by_name([_declaration(block) for block in blocks if block.data == "variable"])
    given = [_distribution(block, declared) for block in blocks if block.data == "probability"]
    return assemble(declared, given, _node)


def _split(token: Token, fits: Callable[[list[str]], bool]) -> list[str]:
    """The names in a list. The format parts them by spaces, but bnlearn leaves spaces in names."""
    names = [quoted or bare for quoted, bare in _PHRASES.findall(token[1:-1])]
    if fits(names):
        return names
    return [quoted or bare for quoted, bare in _WORDS.findall(token[1:-1])]


def _declaration(block: SyntaxBlock) -> Declaration:
    title, *items = block.children
    name = title.strip().strip('"')
    count, listed = next(item.children for item in items if not isinstance(item, Token))
    states = _split(listed, lambda names: len(names) == int(count))
    if len(states) != int(count) or not states:
        raise error_at(listed, f"{name} announces {count} states, but lists {len(states)}.")
    properties = (_PROPERTY.fullmatch(item) for item in items if isinstance(item, Token))
    return Declaration(title, name, tuple(states), {m[1]: m[2] for m in properties if m})


def _distribution(block: SyntaxBlock, declared: Declared) -> Distribution:
    header, *items = block.children
    family = _split(header, lambda names: all(name in declared for name in names))
    if not family:
        raise error_at(header, "this probability block names no variable.")
    entries = [item.children for item in items if not isinstance(item, Token)]
    return Distribution(header, family[0], tuple(family[1:]), entries)


def _node(given: Distribution, declared: Declared) -> DiscreteNode:
    name, states = given.child, declared[given.child].states
    codes = [{s: i for i, s in enumerate(declared[parent].states)} for parent in given.parents]
    table = np.full((math.prod(map(len, codes)), len(states)), np.nan)
    default = None
    seen: set[int | str] = set()
    for label, run in given.entries:
        values = numbers(run)
        needed = table.size if label.type == "TABLE" else len(states)
        if len(values) != needed:
            raise error_at(run, f"{name} needs {needed} probabilities here, not {len(values)}.")
        key = _row(label, given.parents, codes) if label.type == "LIST" else str(label)
        if key in seen or (key == "table" and seen - {"default"}):
            raise error_at(label, f"{name} already has probabilities for {label}.")
        seen.add(key)
        if key == "default":
            default = values
        elif key == "table":
            table[:] = np.reshape(values, (len(states), -1)).T  # the child varies slowest
        else:
            table[int(key)] = values
    gaps = np.isnan(table[:, 0])
    if default is not None:
        table[gaps] = default
    elif gaps.any():
        rows = itertools.islice(itertools.product(*codes), int(gaps.argmax()), None)
        raise error_at(given.place, f"{name} has no probabilities for ({listing(next(rows))}).")
    return DiscreteNode(name, states, given.parents, table)


def _row(label: Token, parents: Sequence[str], codes: Sequence[Mapping[str, int]]) -> int:
    states = _split(label, lambda names: len(names) == len(parents))
    if len(states) != len(parents):
        needed = counted(len(parents), "state")
        raise error_at(label, f"{label} must name {needed}, one for each parent.")
    row = 0
    for parent, places, state in zip(parents, codes, states, strict=True):
        if state not in places:
            raise error_at(label, unknown("state", state, places, parent))
        row = row * len(places) + places[state]
    return row


def render(network: Network) -> str:
    nodes = [node for node in network.nodes if isinstance(node, DiscreteNode)]
    if len(nodes) < len(network.nodes):
        continuous = listing(node.name for node in network.nodes if not node.states)
        raise InputError(f"BIF cannot hold continuous nodes ({continuous}). Use .json or .net.")
    return "\n".join(_lines(network, nodes)) + "\n"


def _is_state(text: str) -> bool:
    return is_identifier(text) or bool(_WHOLE_NUMBER.fullmatch(text))


def _lines(network: Network, nodes: Sequence[DiscreteNode]) -> Iterator[str]:
    names = aliases(node.name for node in nodes)
    states = {node.name: aliases(node.states, _is_state) for node in nodes}
    yield "network unknown {\n}"
    for node in nodes:
        labels = states[node.name]
        yield f"variable {names[node.name]} {{"
        yield f"  type discrete [ {len(labels)} ] {{ {', '.join(labels.values())} }};"
        for key, value in own_attributes(network, node, names[node.name], labels).items():
            yield f'  property {key} = "{value}";'
        yield "}"
    for node in nodes:
        parents = ", ".join(names[parent] for parent in node.parents)
        yield f"probability ( {names[node.name]}{parents and ' | '}{parents} ) {{"
        rows = itertools.product(*(states[parent].values() for parent in node.parents))
        for row, values in zip(rows, node.table.tolist(), strict=True):
            label = f"({', '.join(row)})" if row else "table"
            yield f"  {label} {', '.join(map(repr, values))};"
        yield "}"
