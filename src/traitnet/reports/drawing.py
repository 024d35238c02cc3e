"""The network's shapes and places as the page draws them, in points with y downwards."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.network.network import Network
from traitnet.plotting.diagram.diagram import Diagram, Key, Mark, Stroke, emphasis
from traitnet.plotting.diagram.layout import Layout, Route, lay_out, straight
from traitnet.plotting.diagram.overview import spread_out
from traitnet.plotting.diagram.symbols import plain_mark, strokes_among
from traitnet.plotting.parts.labels import state_text

_WINDOW_SHAPE = 1.45  # width over height
_MOST_IN_LAYERS = 400  # nodes and edges; more make layers too wide to follow


class PageDiagram:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.strokes, self.edge_keys = strokes_among(network, network.names)
        self._numbers = {edge: i for i, edge in enumerate(network.edges)}
        self.marks = {}
        for node in network.nodes:
            # Any node may turn bold, and has room for the widest figure that it is likely to show.
            details = [f"{state_text(state)} 100%" for state in node.states] or ["set to -0.0"]
            self.marks[node.name] = replace(
                plain_mark(node), detail=[max(details, key=len)], bold=True
            )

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

    def part(self, names: Collection[str]) -> dict[str, Any]:
        marks = {name: self.marks[name] for name in names}
        strokes = {
            e: stroke for e, stroke in self.strokes.items() if e[0] in marks and e[1] in marks
        }
        diagram = Diagram("", marks, strokes, [])
        return self._view(lay_out(diagram, _text_width, _WINDOW_SHAPE, most_tries=1))

    def _view(self, layout: Layout) -> dict[str, Any]:
        return {
            "size": (layout.width, layout.height),
            "nodes": [
                (self.network.index(name), *_flipped(place.centre, layout.height))
                for name, place in layout.places.items()
            ],
            "edges": [
                (self._numbers[edge], _paths(route, self.strokes[edge], layout.height))
                for edge, route in layout.routes.items()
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
            entries[-1] |= {"stroke": sample, "paths": _paths(route, sample, 0)}
    return entries


def _paths(route: Route, stroke: Stroke, height: float) -> dict[str, Any]:
    def pairs(points: Floats) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in _flipped(points, height))

    head = route.head(stroke.width)
    return {
        "line": f"M{pairs(route.points[:1])}C{pairs(route.points[1:])}",
        "head": None if head is None else f"M{pairs(head)}Z",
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
