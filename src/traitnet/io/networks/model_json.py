"""The model file: JSON, checked on loading, described in docs/models.md."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.data.dataset import Role
from traitnet.data.transforms import Transform
from traitnet.network.checks import checked
from traitnet.network.network import EdgeEffect, Ensemble, EnsembleKind, Network
from traitnet.network.nodes import ContinuousNode, DiscreteNode, Node

FORMAT = 1


class _Regression(msgspec.Struct, gc=False):
    intercept: float
    coefficients: list[float]
    variance: float


class _Node(msgspec.Struct, omit_defaults=True, gc=False):
    name: str
    role: Role = "trait"
    states: list[str] | None = None
    parents: list[str] | None = None
    table: list[list[float]] | None = None
    discrete_parents: list[str] | None = None
    continuous_parents: list[str] | None = None
    regressions: list[_Regression] | None = None
    shifts: dict[str, list[float]] = {}
    transform: Transform | None = None
    borrowed: list[int] = []
    borrowed_shifts: dict[str, tuple[int, ...]] = {}
    prevalence: float | None = None
    allele: str | None = None


class _Edge(msgspec.Struct, rename={"parent": "from", "child": "to"}, omit_defaults=True):
    parent: str
    child: str
    directed: bool = True
    strength: float | None = None
    effect: float | None = None
    se: float | None = None
    per: str = ""
    allele: str | None = None


class _Member(msgspec.Struct, omit_defaults=True):
    nodes: list[_Node]
    undirected: list[tuple[str, str]] = []


class _Ensemble(msgspec.Struct):
    kind: EnsembleKind
    members: list[_Member]


class _Header(msgspec.Struct):
    format: int


class _Model(_Header, omit_defaults=True):
    nodes: list[_Node]
    edges: list[_Edge] = []
    twins: dict[str, tuple[str, ...]] = {}
    provenance: dict[str, Any] = {}
    ensemble: _Ensemble | None = None


def parse(content: bytes) -> Network:
    try:
        text = content.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format
        if version != FORMAT:
            advice = " Please upgrade traitnet." if version > FORMAT else ""
            raise InputError(f"It uses format {version}; this release reads {FORMAT}.{advice}")
        model = msgspec.json.decode(text, type=_Model)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"It is damaged, or is not a traitnet model: {error}.") from error
    network = checked([_to_node(node) for node in model.nodes])
    figures = {(edge.parent, edge.child): edge for edge in model.edges}
    _check_edges(list(figures), network)
    return replace(
        network,
        undirected=frozenset(pair for pair, edge in figures.items() if not edge.directed),
        strengths={p: edge.strength for p, edge in figures.items() if edge.strength is not None},
        ensemble=_to_ensemble(model.ensemble, network) if model.ensemble else None,
        effects={
            pair: EdgeEffect(edge.effect, edge.se, edge.per, edge.allele)
            for pair, edge in figures.items()
            if edge.effect is not None
        },
        twins=model.twins,
        provenance=model.provenance,
    )


def render(network: Network) -> str:
    ensemble = None
    if network.ensemble:
        members = [
            _Member([_from_node(node) for node in member.nodes], sorted(member.undirected))
            for member in network.ensemble.members
        ]
        ensemble = _Ensemble(network.ensemble.kind, members)
    edges = [
        _Edge(
            *edge,
            edge not in network.undirected,
            network.strengths.get(edge),
            *network.effects.get(edge, ()),
        )
        for edge in network.edges
    ]
    nodes = [_from_node(network.nodes[i]) for i in network.order]
    model = _Model(FORMAT, nodes, edges, dict(network.twins), dict(network.provenance), ensemble)
    return msgspec.json.encode(model, enc_hook=_plain).decode() + "\n"


def _plain(setting: object) -> object:
    """Settings in the provenance may be NumPy values or paths."""
    return setting.tolist() if isinstance(setting, np.generic | np.ndarray) else str(setting)


def _check_edges(edges: Sequence[tuple[str, str]], network: Network) -> None:
    for parent, child in edges:
        if parent not in network[child].parents:
            raise InputError(f"It lists an edge {parent} -> {child} that its nodes do not have.")


def _to_ensemble(stored: _Ensemble, network: Network) -> Ensemble:
    if not stored.members:
        raise InputError("Its ensemble has no members.")
    states = {node.name: (type(node), node.states) for node in network.nodes}
    members = []
    for number, member in enumerate(stored.members, 1):
        found = checked([_to_node(node) for node in member.nodes])
        if {node.name: (type(node), node.states) for node in found.nodes} != states:
            raise InputError(f"Member {number} of its ensemble has other nodes than the model.")
        _check_edges(member.undirected, found)
        members.append(Network(tuple(found[name] for name in states), frozenset(member.undirected)))
    return Ensemble(stored.kind, tuple(members))


def _to_node(node: _Node) -> Node:
    _check_transform(node)
    rows = len(node.table or node.regressions or ())
    if not all(0 <= row < rows for row in node.borrowed):
        raise InputError(f"`borrowed` of {node.name} must count its rows, from 0 to {rows - 1}.")
    for parent, states in node.borrowed_shifts.items():
        if not all(0 <= state < len(node.shifts.get(parent, ())) for state in states):
            raise InputError(f"`borrowed_shifts` of {node.name} must count states of its `shifts`.")
    gaussian = node.regressions or node.discrete_parents or node.continuous_parents or node.shifts
    if node.states is not None and node.table is not None and not gaussian:
        return DiscreteNode(
            node.name,
            tuple(node.states),
            tuple(node.parents or ()),
            _matrix(node.name, node.table),
            node.role,
            node.transform,
            tuple(node.borrowed),
        )
    if (
        node.regressions is None
        or (node.states and node.role != "outcome")
        or node.parents
        or node.table
    ):
        raise InputError(
            f"{node.name} needs either `states`, `parents` and `table`, or `discrete_parents`, "
            "`continuous_parents` and `regressions`."
        )
    return ContinuousNode(
        node.name,
        tuple(node.discrete_parents or ()),
        tuple(node.continuous_parents or ()),
        np.array([fit.intercept for fit in node.regressions]),
        _matrix(node.name, [fit.coefficients for fit in node.regressions]),
        np.array([fit.variance for fit in node.regressions]),
        {parent: np.array(shift) for parent, shift in node.shifts.items()},
        node.role,
        node.transform,
        tuple(node.borrowed),
        tuple(node.states or ()),
        node.prevalence,
        node.allele,
        node.borrowed_shifts,
    )


def _check_transform(node: _Node) -> None:
    if node.transform is None:
        return
    knots, scores = node.transform.knots, node.transform.scores
    fits = {
        "log": not node.states,
        "rank-normal": not node.states and len(knots) == len(scores) > 1,
        "bins": len(node.states or ()) == len(knots) + 1,
    }
    rising = all(list(points) == sorted(set(points)) for points in (knots, scores))
    if not (fits[node.transform.kind] and rising):
        raise InputError(f"The transform of {node.name} does not fit that node.")


def _matrix(name: str, rows: list[list[float]]) -> Floats:
    if len(set(map(len, rows))) > 1:
        raise InputError(f"The rows of numbers for {name} differ in length.")
    return np.array(rows, dtype=np.float64)


def _from_node(node: Node) -> _Node:
    stored = _Node(node.name, node.role, transform=node.transform, borrowed=list(node.borrowed))
    if isinstance(node, DiscreteNode):
        stored.states, stored.parents = list(node.states), list(node.parents)
        stored.table = node.table.tolist()
        return stored
    stored.states, stored.prevalence, stored.allele = (
        list(node.states) or None,
        node.prevalence,
        node.allele,
    )
    stored.borrowed_shifts = dict(node.borrowed_shifts)
    stored.discrete_parents = list(node.discrete_parents)
    stored.continuous_parents = list(node.continuous_parents)
    fits = node.intercepts.tolist(), node.coefficients.tolist(), node.variances.tolist()
    stored.regressions = [_Regression(*fit) for fit in zip(*fits, strict=True)]
    stored.shifts = {parent: shift.tolist() for parent, shift in node.shifts.items()}
    return stored
