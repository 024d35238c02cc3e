"""The network's shapes and places as the page draws them, in points with y downwards."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.network.network import Network
from traitnet.network.nodes import Node
from traitnet.plotting.diagram.diagram import Diagram, Key, Mark, Stroke, emphasis
from traitnet.plotting.diagram.layout import Layout, Route, lay_out, straight
from traitnet.plotting.diagram.overview import spread_out
from traitnet.plotting.diagram.symbols import placed_mark, shared_causes, strokes_among
from traitnet.plotting.parts.labels import state_text
from traitnet.plotting.parts.wording import unit

_WINDOW_SHAPE = 1.45  # width over height
_MOST_IN_LAYERS = 400  # nodes and edges; more make layers too wide to follow


class PageDiagram:
    """`strokes` has the network's edges, and then the pairs that share a hidden cause."""

    def __init__(self, network: Network) -> None:
        self.network = network
        strokes, edge_keys = strokes_among(network, network.names)
        links, link_keys = shared_causes(network, network.names)
        self.strokes, self.edge_keys = strokes | links, link_keys + edge_keys
        self.marks = {}
        for node in network.nodes:
            # Any node may turn bold, and has room for the widest figure that it is likely to show.
            mark = placed_mark(network, node.name)
            detail = [*mark.detail, *_widest_details(node)]
            self.marks[node.name] = replace(mark, detail=detail, bold=True)

    def node(self, name: str) -> dict[str, Any]:
        mark = self.marks[name]
        width, height = np.round(mark.size(_text_width), 1)
        plain = look(replace(mark, bold=False))
        return {"label": mark.lines, "shape": mark.shape, "size": (width, height), "look": plain}

    def whole(self) -> dict[str, Any]:
        diagram = Diagram("", self.marks, self.strokes, [])
        if len(self.marks) + len(self.strokes) <= _MOST_IN_LAYERS:
            return self._view(lay_out(diagram, _text_width, _WINDOW_SHAPE))
        return self._view(spread_out(diagram, _text_width)) | {"overview": True}

    def _view(self, layout: Layout) -> dict[str, Any]:
        return {
            "size": (layout.width, layout.height),
            "nodes": [
                (self.network.index(name), *_flipped(place.centre, layout.height))
                for name, place in layout.places.items()
            ],
            "edges": [
                (number, _route(layout.routes[edge], stroke, layout.height))
                for number, (edge, stroke) in enumerate(self.strokes.items())
            ],
        }


def look(mark: Mark) -> dict[str, Any]:
    border, width = emphasis(mark)
    text = {"ink": mark.text_colour, "bold": mark.bold}
    return {"fill": mark.fill, "border": border, "width": width, "dashed": mark.dashed} | text


def legend(keys: Sequence[Key]) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = []
    for sample, text in keys:
        entries.append({"text": text})
        if isinstance(sample, Mark):
            entries[-1] |= {"shape": sample.shape, "look": look(sample)}
        elif sample:
            route = straight(np.array([-10.0, 0]), np.array([10.0, 0]), sample.arrow)
            entries[-1] |= {"stroke": sample, "route": _route(route, sample, 0)}
    return entries


def _widest_details(node: Node) -> list[str]:
    if not node.states:
        return [max("moves in 00%", f"-0.000{unit(node)}", key=len)]
    state = max(map(state_text, node.states[-node.has_liability :]), key=len)
    return [f"{state} 00% → 100%", *["0.00"] * node.has_liability]


def _route(route: Route, stroke: Stroke, height: float) -> dict[str, Any]:
    def pairs(points: Floats) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in _flipped(points, height))

    heads = [] if route.tip is None else [(route.points[-1], route.tip)]
    if stroke.both:
        one, tip, other = route.tail(stroke.width)
        heads.append(((one + other) / 2, tip))
    return {
        "line": f"M{pairs(route.points[:1])}C{pairs(route.points[1:])}",
        "heads": [_flipped(np.array(ends), height) for ends in heads],
        "middle": _flipped(route.middle, height),
    }


def _flipped(points: Floats, height: float) -> Floats:
    return np.asarray(np.round(points * (1, -1) + (0, height), 1))


def _text_width(text: str, size: float, bold: bool) -> float:
    """An estimate, as the reader's fonts are not known. The page shrinks what still overflows."""

    def ems(letter: str) -> float:
        if unicodedata.east_asian_width(letter) in "WF" or letter in "MWm%@":
            return 0.95
        return 0.32 if letter in "fijlrtI .,:;|/()-" else 0.7 if letter.isupper() else 0.56

    return size * (1.06 if bold else 1) * sum(map(ems, text))
