"""The shapes and lines that every picture of a network shares, with their legend."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from traitnet.network.hidden import confounded_pairs
from traitnet.network.network import Network
from traitnet.network.nodes import Node
from traitnet.network.structure import Edge
from traitnet.plotting.diagram.diagram import Key, Mark, Shape, Stroke
from traitnet.plotting.parts.colours import (
    DOUBT,
    FULL_ODDS_RATIO,
    HIDDEN,
    MUTED,
    OBSERVED,
    ROLES,
    SET,
    UNSETTLED,
    WHITE,
)
from traitnet.plotting.parts.labels import (
    SEPARATED_TEXT,
    UNKNOWN_DIRECTIONS,
    folded,
    marker_place,
    number,
    percent,
)

LOOKS = {
    "observed": Mark(fill=OBSERVED, bold=True),
    "set by intervention": Mark(fill=SET, bold=True),
    SEPARATED_TEXT: Mark(ink=MUTED, dashed=True),
    f"may rise or fall: {UNKNOWN_DIRECTIONS}": Mark(fill=UNSETTLED, border=DOUBT),
}
SOMETIMES = Mark(fill=WHITE, border=DOUBT, dashed=True)
SOMETIMES_KEY = (SOMETIMES, "separated here, but moves in this share of the ensemble")
RANGED_KEY = (Mark(border=DOUBT), f"a range, of one sign: {UNKNOWN_DIRECTIONS}")
SHARED_CAUSE = Stroke(colour=HIDDEN, dashed=True, both=True)
# Each holds below its direction support. A member that cannot orient the edge counts half.
DOUBTS = {
    0.4: (Stroke(colour=DOUBT, hollow=True, dashed=True), "more often reversed: under 40% agree"),
    0.75: (Stroke(colour=DOUBT, hollow=True), "direction in doubt: under 75% agree"),
}
CUT = Stroke(colour="#98a0a8", dashed=True, crossed=True)
CUT_KEY = (CUT, "cut by the intervention")

_SHAPES: dict[str, Shape] = {
    "genotype": "box",
    "covariate": "hexagon",
    "discrete node": "rounded",
    "ordered trait": "rounded",
    "trait": "ellipse",
    "outcome": "double",
}
_LINE = (Stroke(arrow=False), "direction not known")
_THINNEST, _THICKEST = 0.45, 2.2


def plain_mark(node: Node) -> Mark:
    return Mark(folded(node.name), shape=_SHAPES[_sort_of(node)], fill=ROLES[node.role])


def placed_mark(network: Network, name: str) -> Mark:
    """With a marker's position, or the word for an ancestry component, under its name."""
    place = marker_place(name, network)
    return replace(plain_mark(network[name]), detail=[place] if place else [])


def shape_keys(nodes: Collection[Node], filled: bool) -> list[Key]:
    fills = {_sort_of(node): ROLES[node.role] if filled else WHITE for node in nodes}
    return [
        (Mark(shape=shape, fill=fills[sort]), sort)
        for sort, shape in _SHAPES.items()
        if sort in fills
    ]


def state_keys(nodes: Collection[Node]) -> list[Key]:
    """What the figures in these nodes are, in a picture of an effect."""
    sentences = (
        "A number is the change in the mean, in the trait's units or on the scale named.",
        "A discrete node shows the state that gains most.",
        "An outcome or ordered trait shows the risk of its highest state, and the ratio. Its "
        f"colour follows the odds ratio, up to {FULL_ODDS_RATIO}-fold.",
    )
    sorts = {bool(node.states) + node.has_liability for node in nodes}
    return [(None, sentences[sort]) for sort in sorted(sorts)]


def shared_causes(network: Network, shown: Collection[str]) -> tuple[dict[Edge, Stroke], list[Key]]:
    """A link for each pair that has a confounder, against the pair's edge if there is one."""
    edges = set(network.edges)
    pairs = ((a, b) for _, a, b in confounded_pairs(network.hidden) if a in shown and b in shown)
    strokes = {pair[::-1] if pair in edges else pair: SHARED_CAUSE for pair in pairs}
    return strokes, [(SHARED_CAUSE, "share a hidden cause")] if strokes else []


def strokes_among(network: Network, shown: Collection[str]) -> tuple[dict[Edge, Stroke], list[Key]]:
    """Width shows support where there is an ensemble, and otherwise strength if that is known."""
    inside = set(shown)
    edges = [edge for edge in network.edges if inside.issuperset(edge)]
    strengths = np.array([network.strengths.get(edge, np.nan) for edge in edges])
    keys: list[Key] = []
    shares = agreeing = np.full(len(edges), np.nan)
    if network.ensemble and edges:
        shares, agreeing = network.edge_support(edges)
        keys += [(None, f"Support in the {network.ensemble.kind} ensemble")]
        keys += [(_stroke(share), percent(share)) for share in (1, 0.6, 0.2)]
    elif np.isfinite(strengths).any():
        # Strengths span orders of magnitude, and most of them are small.
        top = float(f"{max(strengths[np.isfinite(strengths)].max(), 4):.1g}")
        shares = np.sqrt(np.clip(strengths / top, 0, 1))
        keys += [(None, "Edge strength (log10 odds)")]
        keys += [(_stroke(1), f"{number(top)} or more"), (_stroke(0.5), number(top / 4))]
        keys += [(_stroke(0), "0 or less")]
    strokes = {}
    for edge, share, agree in zip(edges, shares, agreeing, strict=True):
        doubts = (stroke for below, (stroke, _) in DOUBTS.items() if agree < below)
        look = _LINE[0] if edge in network.undirected else next(doubts, Stroke())
        strokes[edge] = replace(look, width=_stroke(share).width)
    return strokes, drawn_keys([_LINE, *reversed(DOUBTS.values())], strokes.values()) + keys


def drawn_keys(keys: Iterable[Key], strokes: Iterable[Stroke]) -> list[Key]:
    """Without the kinds of line that are not among these, at any width."""
    looks = {Stroke(), *(replace(stroke, width=Stroke.width) for stroke in strokes)}
    return [
        (sample, text)
        for sample, text in keys
        if not isinstance(sample, Stroke) or replace(sample, width=Stroke.width) in looks
    ]


def _stroke(share: float) -> Stroke:
    return Stroke() if np.isnan(share) else Stroke(_THINNEST + (_THICKEST - _THINNEST) * share)


def _sort_of(node: Node) -> str:
    if node.role != "trait" or not node.states:
        return node.role
    return "ordered trait" if node.has_liability else "discrete node"
