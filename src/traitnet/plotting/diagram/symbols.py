"""The shapes and lines that every picture of a network shares, with their legend."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from traitnet.network.network import Network
from traitnet.network.nodes import Node
from traitnet.network.structure import Edge
from traitnet.plotting.diagram.diagram import Key, Mark, Shape, Stroke
from traitnet.plotting.parts.colours import MUTED, OBSERVED, ROLES, SET, UNSETTLED, WHITE
from traitnet.plotting.parts.labels import UNKNOWN_DIRECTIONS, folded, number, percent

LOOKS = {
    "observed": Mark(fill=OBSERVED, bold=True),
    "set by intervention": Mark(fill=SET, bold=True),
    "separated: cannot respond": Mark(ink=MUTED, dashed=True),
    f"{UNKNOWN_DIRECTIONS} (range of the change)": Mark(fill=UNSETTLED),
}
CUT = Stroke(colour="#98a0a8", dashed=True, crossed=True)
CUT_KEY = (CUT, "cut by the intervention")

_SHAPES: dict[str, Shape] = {
    "genotype": "box",
    "covariate": "hexagon",
    "discrete node": "rounded",
    "trait": "ellipse",
    "outcome": "double",
}
_THINNEST, _THICKEST = 0.45, 2.2


def plain_mark(node: Node) -> Mark:
    return Mark(folded(node.name), shape=_SHAPES[_sort_of(node)], fill=ROLES[node.role])


def shape_keys(nodes: Collection[Node], filled: bool) -> list[Key]:
    fills = {_sort_of(node): ROLES[node.role] if filled else WHITE for node in nodes}
    return [
        (Mark(shape=shape, fill=fills[sort]), sort)
        for sort, shape in _SHAPES.items()
        if sort in fills
    ]


def state_keys(nodes: Collection[Node]) -> list[Key]:
    """Which of its states a node stands for, in a picture of an effect."""
    sentences = {
        False: "A discrete node shows its likeliest state, and has that state's colour.",
        True: "An outcome shows its risk, and is red where that rises.",
    }
    sorts = {node.has_liability for node in nodes if node.states}
    return [(None, sentences[sort]) for sort in sorted(sorts)]


def strokes_among(network: Network, shown: Collection[str]) -> tuple[dict[Edge, Stroke], list[Key]]:
    """Width shows support where there is an ensemble, and otherwise strength if that is known."""
    inside = set(shown)
    edges = [edge for edge in network.edges if inside.issuperset(edge)]
    strengths = np.array([network.strengths.get(edge, np.nan) for edge in edges])
    keys: list[Key] = []
    shares = np.full(len(edges), np.nan)
    if network.ensemble and edges:
        shares = network.edge_support(edges)[0]
        keys += [(None, f"Support in the {network.ensemble.kind} ensemble")]
        keys += [(_stroke(share), percent(share)) for share in (1, 0.6, 0.2)]
    elif np.isfinite(strengths).any():
        # Strengths span orders of magnitude, and most of them are small.
        top = float(f"{max(strengths[np.isfinite(strengths)].max(), 4):.1g}")
        shares = np.sqrt(np.clip(strengths / top, 0, 1))
        keys += [(None, "Edge strength (log10 odds)")]
        keys += [(_stroke(1), f"{number(top)} or more"), (_stroke(0.5), number(top / 4))]
        keys += [(_stroke(0), "0 or less")]
    strokes = {
        edge: replace(_stroke(share), arrow=edge not in network.undirected)
        for edge, share in zip(edges, shares, strict=True)
    }
    if not all(stroke.arrow for stroke in strokes.values()):
        keys.insert(0, (Stroke(arrow=False), "direction not known"))
    return strokes, keys


def _stroke(share: float) -> Stroke:
    return Stroke() if np.isnan(share) else Stroke(_THINNEST + (_THICKEST - _THINNEST) * share)


def _sort_of(node: Node) -> str:
    return "discrete node" if node.role == "trait" and node.states else node.role
