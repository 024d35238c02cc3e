"""Hugin's NET language: discrete and conditional Gaussian chance nodes."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from lark import Token

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, counted, log
from traitnet.io.networks.aliases import aliases, own_attributes
from traitnet.io.networks.declarations import Declaration, Declared, Distribution, assemble, by_name
from traitnet.io.networks.syntax import SyntaxBlock, error_at, numbers, parse_blocks
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, GaussianNode, Node

# About 100 MB of text. Shifts multiply out, so a small model can ask for far more.
MAX_EXPANDED_NUMBERS = 2**22

_GRAMMAR = r"""
start: _block* | "class" _CLASS_NAME "{" _block* "}"
_block: net | node | potential | attribute
net: "net" "{" attribute* "}"
node: [CONTINUOUS | DISCRETE] (NODE | DECISION | UTILITY | FUNCTION) NAME "{" attribute* "}"
potential: "potential" "(" NAME ("|" (NAME ","?)*)? ")" "{" (attribute | data)* "}"
attribute: NAME "=" VALUE ";"
data: "data" "=" _item ";"
_item: NUMBERS | normal | "(" _item* ")"
normal: "normal" "(" MEAN "," NUMBERS ")"

CONTINUOUS: "continuous"
DISCRETE: "discrete"
NODE: "node"
DECISION: "decision"
UTILITY: "utility"
FUNCTION: "function"
NAME: /[^\s(){}|;=",]+/
_CLASS_NAME: /\w+/
VALUE: /(?!\s)(?:"(?:[^"\\]|\\.)*+"|[=<>!]=|[^;={}"])++/
NUMBERS: /[-+.0-9][-+.0-9eE,\s]*/
MEAN: /[^\s,;(){}][^,;(){}]*/
%ignore /\s+/
"""
_STRING = r'"((?:[^"\\]|\\.)*+)"'
_COMMENTS = re.compile(r'"(?:[^"\\]|\\.)*+"?|(%[^\n]*)')
_WORDS = re.compile(rf'{_STRING}|([^\s(),"]+)')
_NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_NAME = r"[^\W\d][\w.]*+"
_TERM = re.compile(
    rf"([-+\s]*+)(?:({_NUMBER})(?:\s*+\*\s*+({_NAME}))?|({_NAME})(?:\s*+\*\s*+([-+]?{_NUMBER}))?)"
    r"\s*+(?=[-+]|\Z)"
)
_UNQUOTABLE = re.compile(r'["\\\x00-\x1f]')


def parse(content: bytes) -> Network:
    blocks = parse_blocks(content, _GRAMMAR, _COMMENTS)
    declared = by_name([_declaration(block) for block in blocks if block.data == "node"])
    given = [_distribution(block) for block in blocks if block.data == "potential"]
    return assemble(declared, given, _node)


def _words(value: str) -> list[str]:
    """The strings in an attribute's value, whether it is one or a list, quoted or bare."""
    escapes = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}
    return [
        bare or re.sub(r"\\(.)", lambda m: escapes.get(m[1], m[0]), quoted)
        for quoted, bare in _WORDS.findall(value)
    ]


def _declaration(block: SyntaxBlock) -> Declaration:
    scale, kind, name, *items = block.children
    if kind != "node":
        raise error_at(name, f"{name} is a {kind} node; only chance nodes can be read. Remove it.")
    values = {str(item.children[0]): _words(item.children[1]) for item in items}
    states = () if scale == "continuous" else _states(values)
    if not states and scale != "continuous":
        raise error_at(name, f'{name} has no states. List them as states = ("low" "high");')
    return Declaration(name, str(name), states, {k: " ".join(v) for k, v in values.items()})


def _states(values: Mapping[str, list[str]]) -> tuple[str, ...]:
    """Numbered, interval and Boolean nodes may leave their labels blank."""
    labels, points = values.get("states", []), values.get("state_values", [])
    if any(labels):
        return tuple(labels)
    if values.get("subtype") == ["boolean"]:
        return ("false", "true")
    if values.get("subtype") == ["interval"]:
        return tuple(f"{low} - {high}" for low, high in itertools.pairwise(points))
    return tuple(points or labels)


def _distribution(block: SyntaxBlock) -> Distribution:
    child, *parents = (item for item in block.children if isinstance(item, Token))
    items = [item for item in block.children if not isinstance(item, Token)]
    data = [item.children for item in items if item.data == "data"]
    if len(data) > 1:
        raise error_at(child, f"The potential of {child} has `data` more than once.")
    if not data:
        raise error_at(
            child,
            f"The potential of {child} has no `data`. If it is given by expressions, have Hugin "
            "generate the table and save it.",
        )
    return Distribution(child, str(child), tuple(map(str, parents)), data[0])


def _node(given: Distribution, declared: Declared) -> Node:
    name, states = given.child, declared[given.child].states
    discrete = tuple(parent for parent in given.parents if declared[parent].states)
    rows = math.prod(len(declared[parent].states) for parent in discrete)
    if any(isinstance(entry, Token) != bool(states) for entry in given.entries):
        needed = "probabilities" if states else "normal(mean, variance)"
        raise error_at(given.place, f"The data of {name} must consist of {needed}.")
    if states:
        return DiscreteNode(name, states, discrete, _table(given, rows, len(states)))
    if len(given.entries) != rows:
        message = f"{name} needs {counted(rows, 'normal')}, not {len(given.entries)}."
        raise error_at(given.place, message)
    continuous = tuple(parent for parent in given.parents if parent not in discrete)
    fits = np.array([_regression(entry, name, continuous) for entry in given.entries])
    intercepts, coefficients, variances = (
        fits[:, 0].copy(),
        fits[:, 1:-1].copy(),
        fits[:, -1].copy(),
    )
    return GaussianNode(name, discrete, continuous, intercepts, coefficients, variances)


def _table(given: Distribution, rows: int, states: int) -> Floats:
    values = [value for run in given.entries for value in numbers(run)]
    if len(values) != rows * states:
        message = f"{given.child} needs {rows * states} probabilities, not {len(values)}."
        raise error_at(given.place, message)
    table = np.reshape(values, (rows, states))
    if not 0 <= table.min() <= table.max() < 1e150:
        raise error_at(given.place, f"{given.child} has a negative or infinite probability.")
    totals = table.sum(axis=1, keepdims=True)
    if totals.min() > 0 and np.abs(totals - 1).max() > 0.01:
        log.warning(
            "At line %s: the rows of %s do not sum to 1. They are taken as weights, as in Hugin.",
            given.place.line,
            given.child,
        )
        return np.asarray(table / totals)
    return table


def _regression(normal: SyntaxBlock, child: str, parents: Sequence[str]) -> list[float]:
    """The intercept, a coefficient for each continuous parent, and the variance."""
    mean, spread = normal.children
    terms = dict.fromkeys(("", *parents), 0.0)
    position = 0
    while position < len(mean):
        term = _TERM.match(mean, position)
        if not term or (parent := term[3] or term[4] or "") not in terms:
            raise error_at(
                mean,
                f"The mean of {child}, {mean.strip()!r}, must be a sum of numbers and of "
                "multiples of its continuous parents.",
            )
        terms[parent] += (-1) ** term[1].count("-") * float(term[2] or term[5] or 1)
        position = term.end()
    variance = numbers(spread)
    if len(variance) != 1:
        raise error_at(spread, f"The variance of {child} must be one number.")
    return [*terms.values(), *variance]


def render(network: Network) -> str:
    _check_expansion(network)
    return "\n".join(_lines(network)) + "\n"


def _check_expansion(network: Network) -> None:
    total = 0
    for node in network.nodes:
        if isinstance(node, GaussianNode) and node.shifts:
            rows = len(node.intercepts) * math.prod(map(len, node.shifts.values()))
            total += rows * (len(node.continuous_parents) + 2)
            if total > MAX_EXPANDED_NUMBERS:
                raise InputError(
                    "A Hugin file needs a regression for every combination of discrete parents, "
                    f"and with {node.name} that passes the limit of {MAX_EXPANDED_NUMBERS:,} "
                    "numbers. Use .json, which keeps additive effects as they are."
                )


def _is_state(text: str) -> bool:
    """The format does not declare its encoding, so only ASCII is sure to come back the same."""
    return bool(text) and text.isascii() and not _UNQUOTABLE.search(text)


def _lines(network: Network) -> Iterator[str]:
    names = aliases(network.names)
    yield "net\n{\n  node_size = (100 40);\n}"
    for node, (x, y) in zip(network.nodes, _positions(network), strict=True):
        states = aliases(node.states, _is_state)
        yield f"\n{'node' if states else 'continuous node'} {names[node.name]}\n{{"
        label = _UNQUOTABLE.sub("_", node.name) + _scale(node)
        yield f'  label = "{label}";\n  position = ({x} {y});'
        if states:
            yield '  states = ("' + '" "'.join(states.values()) + '");'
        for key, value in own_attributes(network, node, names[node.name], states).items():
            yield f'  {key} = "{value}";'
        yield "}"
    for node in network.nodes:
        parents = " ".join(names[parent] for parent in node.parents)
        sizes = [len(network[parent].states) for parent in node.parents if network[parent].states]
        yield f"\npotential ({names[node.name]}{parents and ' | '}{parents})\n{{"
        yield f"  data = {_nested(_cells(node, names), sizes)};\n}}"


def _scale(node: Node) -> str:
    """For the label, since other programs show the node's numbers as if they were the trait's."""
    if node.transform is None or node.states:
        return ""
    return " (log)" if node.transform.kind == "log" else " (transformed, not in its own units)"


def _positions(network: Network) -> list[tuple[int, int]]:
    """One row per generation, since Hugin stacks nodes without a position on one spot."""
    depths = [0] * len(network.nodes)
    for node in network.order:
        depths[node] = max((depths[parent] + 1 for parent in network.parents[node]), default=0)
    columns = [itertools.count() for _ in range(max(depths) + 1)]
    return [(120 * next(columns[depth]), 90 * (len(columns) - depth)) for depth in depths]


def _cells(node: Node, names: Mapping[str, str]) -> list[str]:
    """The distribution for each configuration of the discrete parents."""
    if isinstance(node, DiscreteNode):
        return [f"({' '.join(map(repr, row))})" for row in node.table.tolist()]
    means = node.intercepts[:, None]
    for shift in node.shifts.values():
        means = (means[:, :, None] + shift).reshape(len(means), -1)
    cells: list[str] = []
    fits = zip(means.tolist(), node.coefficients.tolist(), node.variances.tolist(), strict=True)
    for intercepts, coefficients, variance in fits:
        slopes = "".join(
            f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {names[parent]}"
            for slope, parent in zip(coefficients, node.continuous_parents, strict=True)
        )
        cells.extend(f"normal ({intercept!r}{slopes}, {variance!r})" for intercept in intercepts)
    return cells


def _nested(cells: list[str], sizes: Sequence[int]) -> str:
    """One level of brackets per parent, the last parent innermost."""
    for size in reversed(sizes):
        groups = (cells[start : start + size] for start in range(0, len(cells), size))
        cells = ["(" + "\n    ".join(group) + ")" for group in groups]
    return cells[0]
