"""Places for a diagram's nodes and routes for its edges, in points with y upwards."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pygraphviz

from traitnet.arrays import Floats
from traitnet.errors import InputError
from traitnet.figures.diagram import Diagram, Measure, outline

# Past this, routing takes minutes and the page is too large to read.
MOST_PARTS = 1500
_QUICK_PARTS = 300
_PAGE_SHAPE = 1.1  # width over height


class Place(NamedTuple):
    centre: Floats
    width: float
    height: float


class Route(NamedTuple):
    points: Floats  # a start, then three points for each cubic Bezier piece
    tip: Floats | None  # of the arrowhead, whose base is the last point


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    places: dict[str, Place]
    routes: dict[tuple[str, str], Route]


def lay_out(diagram: Diagram, measure: Measure) -> Layout:
    """In layers from the top, or from the left where that fits a page much better."""
    parts = len(diagram.marks) + len(diagram.strokes)
    if parts > MOST_PARTS:
        raise InputError(
            f"{len(diagram.marks):,} nodes and {len(diagram.strokes):,} edges are too many for "
            f"one figure, which holds {MOST_PARTS:,} in all. Name fewer with --nodes, or use "
            "`traitnet convert` to open the whole network in Cytoscape."
        )
    sizes = {name: mark.size(measure) for name, mark in diagram.marks.items()}
    if parts > _QUICK_PARTS:
        return _dot(diagram, sizes, rankdir="LR", nslimit=1, mclimit=0.2)
    down, across = (_dot(diagram, sizes, rankdir=way, mclimit=4) for way in ("TB", "LR"))
    return across if _page(down) > max(1.25 * _page(across), 520) else down


def _page(layout: Layout) -> float:
    return max(layout.width / _PAGE_SHAPE, layout.height)


def _dot(diagram: Diagram, sizes: dict[str, tuple[float, float]], **settings: Any) -> Layout:
    """Graphviz sees only numbers and sizes: names can crash it, and any text makes it seek fonts."""
    graph = pygraphviz.AGraph(directed=True, strict=False)
    gap = 0.3 if settings["rankdir"] == "TB" else 0.45
    graph.graph_attr.update(ranksep=gap, nodesep=0.16, pack=12, **settings)
    graph.node_attr.update(label="", fixedsize="true")
    numbers = {name: i for i, name in enumerate(sizes)}
    for name, (width, height) in sizes.items():
        shape = "ellipse" if diagram.marks[name].shape == "ellipse" else "box"
        graph.add_node(numbers[name], shape=shape, width=width / 72, height=height / 72)
    for (tail, head), stroke in diagram.strokes.items():
        ends = "forward" if stroke.arrow else "none"
        graph.add_edge(numbers[tail], numbers[head], dir=ends, arrowsize=0.45 + stroke.width / 10)
    graph.layout("dot")

    low, high = _pair(graph.graph_attr["bb"]).reshape(2, 2)
    places = {
        name: Place(_pair(graph.get_node(numbers[name]).attr["pos"]) - low, *size)
        for name, size in sizes.items()
    }
    borders = {
        name: place.centre + outline(diagram.marks[name].shape, *sizes[name])
        for name, place in places.items()
    }
    routes = {}
    for tail, head in diagram.strokes:
        words = graph.get_edge(numbers[tail], numbers[head]).attr["pos"].split()
        tip = _pair(words.pop(0)[2:]) - low if words[0].startswith("e,") else None
        points = np.array([_pair(word) for word in words]) - low
        # Graphviz stops at a box, and some of our shapes lie a little inside theirs.
        points[:2] += _step_to(borders[tail], points[0])
        step = _step_to(borders[head], points[-1] if tip is None else tip)
        points[-2:] += step
        routes[tail, head] = Route(points, None if tip is None else tip + step)
    graph.close()
    width, height = high - low
    return Layout(width, height, places, routes)


def _pair(text: str) -> Floats:
    return np.array(text.split(","), dtype=float)


def _step_to(polygon: Floats, point: Floats) -> Floats:
    """The shortest step from the point to the polygon's border."""
    sides = np.roll(polygon, -1, axis=0) - polygon
    along = ((point - polygon) * sides).sum(axis=1) / (sides**2).sum(axis=1)
    steps = polygon + np.clip(along, 0, 1)[:, None] * sides - point
    return np.asarray(steps[np.hypot(*steps.T).argmin()])
