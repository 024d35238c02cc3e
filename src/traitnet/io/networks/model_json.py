"""The model file: JSON, checked on loading, described in docs/models.md."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from traitnet._core.errors import InputError
from traitnet._core.garbage import without_garbage_collection
from traitnet.data.genome import Locus
from traitnet.data.scores import MarkerScores, Polygenic
from traitnet.data.transforms import Limits, is_automatic
from traitnet.network.checks import checked
from traitnet.network.equivalence import equivalence_class
from traitnet.network.hidden import HiddenCause, check_causes
from traitnet.network.network import EdgeEffect, Ensemble, EnsembleKind, Network
from traitnet.network.nodes import restored_node
from traitnet.network.nodes.stored import StoredNode
from traitnet.network.weak import Adjustment, WeakEffects, WeakTerms

FORMAT = 3


class _Edge(msgspec.Struct, rename={"parent": "from", "child": "to"}, omit_defaults=True):
    parent: str
    child: str
    directed: bool = True
    strength: float | None = None
    causal: bool = False
    effect: float | None = None
    se: float | None = None
    per: str = ""
    allele: str | None = None


class _WeakEffects(msgspec.Struct, omit_defaults=True):
    sources: list[tuple[str, float]]
    targets: tuple[str, ...]
    sizes: list[list[float]]
    directed: tuple[tuple[str, str], ...] = ()


class _Adjustment(msgspec.Struct, omit_defaults=True):
    nodes: list[StoredNode]
    hidden: tuple[HiddenCause, ...] = ()
    undirected: tuple[tuple[str, str], ...] = ()
    effects: _WeakEffects | None = None
    through_factors: _WeakEffects | None = None


class _Member(msgspec.Struct, omit_defaults=True):
    nodes: list[StoredNode]
    undirected: list[tuple[str, str]] = []
    hidden: tuple[HiddenCause, ...] = ()
    adjustment: _Adjustment | None = None


class _Ensemble(msgspec.Struct):
    kind: EnsembleKind
    members: list[_Member]


class _Header(msgspec.Struct):
    format: int


class _Model(_Header, omit_defaults=True):
    nodes: list[StoredNode]
    edges: list[_Edge] = []
    twins: dict[str, tuple[str, ...]] = {}
    provenance: dict[str, Any] = {}
    ensemble: _Ensemble | None = None
    limits: dict[str, Limits] = {}
    scores: tuple[MarkerScores, ...] = ()
    hidden: tuple[HiddenCause, ...] = ()
    polygenic: Polygenic | None = None
    loci: dict[str, Locus] = {}
    adjustment: _Adjustment | None = None
    weak: dict[str, WeakTerms] = {}


@without_garbage_collection()
def parse(content: bytes) -> Network:
    try:
        text = content.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format
        if not 1 <= version <= FORMAT:
            advice = " Please upgrade traitnet." if version > FORMAT else ""
            raise InputError(
                f"It uses format {version}; this release reads up to {FORMAT}.{advice}"
            )
        model = msgspec.json.decode(text, type=_Model)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"It is damaged, or is not a traitnet model: {error}.") from error
    network = checked([restored_node(node) for node in model.nodes])
    edges = {(edge.parent, edge.child): edge for edge in model.edges}
    _check_edges(list(edges), network)
    check_causes(model.hidden, network.nodes)
    network = replace(network, causal=frozenset(p for p, edge in edges.items() if edge.causal))
    return replace(
        network,
        undirected=frozenset(pair for pair, edge in edges.items() if not edge.directed),
        strengths={p: edge.strength for p, edge in edges.items() if edge.strength is not None},
        ensemble=_to_ensemble(model.ensemble, network) if model.ensemble else None,
        effects={
            pair: EdgeEffect(edge.effect, edge.se, edge.per, edge.allele)
            for pair, edge in edges.items()
            if edge.effect is not None
        },
        twins=model.twins,
        limits=model.limits,
        scores=model.scores,
        hidden=model.hidden,
        polygenic=model.polygenic,
        loci=model.loci,
        adjustment=_to_adjustment(model.adjustment, network),
        weak={name: terms.checked(name, network.nodes) for name, terms in model.weak.items()},
        provenance=model.provenance,
    )


def render(network: Network) -> str:
    ensemble = None
    if network.ensemble:
        members = [
            _Member(
                [node.stored() for node in member.nodes],
                sorted(member.undirected),
                member.hidden,
                _stored_adjustment(member),
            )
            for member in network.ensemble.members
        ]
        ensemble = _Ensemble(network.ensemble.kind, members)
    edges = [
        _Edge(
            *edge,
            edge not in network.undirected,
            network.strengths.get(edge),
            edge in network.causal,
            *network.effects.get(edge, ()),
        )
        for edge in network.edges
    ]
    nodes = [network.nodes[i].stored() for i in network.order]
    model = _Model(
        _format_for(network), nodes, edges, dict(network.twins), dict(network.provenance), ensemble
    )
    model.limits, model.loci = dict(network.limits), dict(network.loci)
    model.scores, model.hidden = network.scores, network.hidden
    model.polygenic = network.polygenic
    model.adjustment, model.weak = _stored_adjustment(network), dict(network.weak)
    return msgspec.json.encode(model, enc_hook=_plain).decode() + "\n"


def _stored_adjustment(network: Network) -> _Adjustment | None:
    if network.adjustment is None:
        return None
    nodes, hidden, undirected, *effects = network.adjustment
    stored = [node.stored() for node in nodes]
    return _Adjustment(stored, hidden, tuple(sorted(undirected)), *map(_stored_effects, effects))


def _stored_effects(weak: WeakEffects | None) -> _WeakEffects | None:
    if weak is None:
        return None
    sources, directed = list(weak.sources.items()), tuple(sorted(weak.directed))
    return _WeakEffects(sources, weak.targets, weak.sizes.tolist(), directed)


def _to_effects(stored: _WeakEffects | None, network: Network) -> WeakEffects | None:
    if stored is None:
        return None
    even = len(set(map(len, stored.sizes))) == 1
    sizes = np.array(stored.sizes if even else [])
    found = WeakEffects(dict(stored.sources), stored.targets, sizes, frozenset(stored.directed))
    return found.checked({node.name: node for node in network.nodes})


def _to_adjustment(stored: _Adjustment | None, network: Network) -> Adjustment | None:
    if stored is None:
        return None
    nodes = tuple(map(restored_node, stored.nodes))
    effects = (_to_effects(x, network) for x in (stored.effects, stored.through_factors))
    found = Adjustment(nodes, stored.hidden, frozenset(stored.undirected), *effects)
    if not found.undirected.issubset(network.edges):
        raise InputError("Its `adjustment` has an undirected edge that the model lacks.")
    for node in found.nodes:
        own = network[node.name]
        if (type(node), node.states) != (type(own), own.states) or {*own.parents} - {*node.parents}:
            raise InputError(
                f"Its `adjustment` of {node.name} is not of that node and its parents."
            )
    checked(replace(network, adjustment=found).adjusted.nodes)
    check_causes(found.hidden, network.nodes)
    return found


def _format_for(network: Network) -> int:
    """The lowest format under which no release would misread the model."""
    members = network.ensemble.members if network.ensemble else ()
    if not all(map(_has_only_plain_outcomes, (network, *members))):
        return 3
    if any(is_automatic(node.transform) for node in network.nodes):
        return 2
    if any(each.hidden for each in (network, *members)):
        return 2
    return 1 if not network.scores and all(map(_is_reversible, (network, *members))) else 2


def _has_only_plain_outcomes(network: Network) -> bool:
    """Before format 3, a node with a liability is an outcome of two states and no children."""
    ordered = {node.name: node for node in network.nodes if node.has_liability}
    plain = all(node.role == "outcome" and len(node.states) == 2 for node in ordered.values())
    return plain and not any(parent in ordered for parent, _ in network.edges)


def _is_reversible(network: Network) -> bool:
    """In format 1, each undirected edge can be turned round without changing the distribution."""
    names, sizes = list(network.names), network.sizes
    lines = equivalence_class(
        network.parents, lambda p, c: (names[p], names[c]) not in network.undirected
    ).undirected_at
    arcs = ((network.names[parent], network.names[child]) for parent, child in network.undirected)
    return all(lines[p] >> c & 1 and bool(sizes[p]) == bool(sizes[c]) for p, c in arcs)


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
        found = checked([restored_node(node) for node in member.nodes])
        if {node.name: (type(node), node.states) for node in found.nodes} != states:
            raise InputError(f"Member {number} of its ensemble has other nodes than the model.")
        _check_edges(member.undirected, found)
        nodes = tuple(found[name] for name in states)
        check_causes(member.hidden, nodes)
        undirected = frozenset(member.undirected)
        plain = Network(nodes, undirected, causal=network.causal, hidden=member.hidden)
        members.append(replace(plain, adjustment=_to_adjustment(member.adjustment, plain)))
    return Ensemble(stored.kind, tuple(members))
