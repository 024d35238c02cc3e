"""Places for a diagram's nodes and routes for its edges, in points with y upwards."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet._core.streams import random_stream
from traitnet.plotting.diagram.diagram import Diagram, Measure, outline

# Past this, routing takes minutes and the page is too large to read.
MOST_PARTS = 1000
_QUICK_PARTS = 300
_EFFORT = 80_000  # tries times the square of the parts
_PAGE_SHAPE = 1.1  # width over height
_PAGE_WIDTH = 572
_GAP = 10
_HEAD = 5  # the length of an arrowhead
_CROSSING = 70  # points of edge that are as bad as one crossing
_STEPS, _ASIDE = 32, np.array([0, 3, -3, 6, -6, 9, -9])
_CLEARANCE = 8  # between a cut edge's cross and any other edge

Sizes = dict[str, tuple[float, float]]


class NodeBox(NamedTuple):
    centre: Floats
    width: float
    height: float


class Route(NamedTuple):
    points: Floats  # a start, then three points for each cubic Bezier piece
    tip: Floats | None  # of the arrowhead, whose base is the last point
    aside: int = 0  # in `_STEPS` along the last piece, from its middle to a clear place

    @property
    def middle(self) -> Floats:
        """Of the last piece, where an intervention's cross goes."""
        return np.asarray(along(self.points[-4:], _STEPS)[_STEPS // 2 + self.aside])

    def head(self, width: float) -> Floats | None:
        """The corners of the arrowhead on a line of this width."""
        return None if self.tip is None else _arrowhead(self.points[-1], self.tip, width)

    def tail(self, width: float) -> Floats:
        """The same for a head at the start, which lies over the line."""
        path = along(self.points[:4], 24)
        base = path[np.abs(np.hypot(*(path - path[0]).T) - _HEAD).argmin()]
        return _arrowhead(base, path[0], width)


def _arrowhead(base: Floats, tip: Floats, width: float) -> Floats:
    x, y = (tip - base) / max(float(np.hypot(*(tip - base))), 1e-9)
    across = np.array([-y, x]) * (1.5 + 0.6 * width)
    return np.array([base + across, tip, base - across])


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    places: dict[str, NodeBox]
    routes: dict[tuple[str, str], Route]


def lay_out(
    diagram: Diagram, measure: Measure, shape: float = _PAGE_SHAPE, most_tries: int = 24
) -> Layout:
    """In layers from the top, or from the left where that fits a page much better."""
    parts = len(diagram.marks) + len(diagram.strokes)
    if parts > MOST_PARTS:
        raise InputError(
            f"{len(diagram.marks):,} nodes and {len(diagram.strokes):,} edges are too many for "
            f"one figure, which holds {MOST_PARTS:,} in all. Name fewer with --nodes, or use "
            "`traitnet convert` to open the whole network in Cytoscape."
        )
    sizes = {name: mark.size(measure) for name, mark in diagram.marks.items()}
    joined = {name for edge in diagram.strokes for name in edge}
    linked = {name: size for name, size in sizes.items() if name in joined}
    if not linked:
        layout = Layout(0, 0, {}, {})
    elif _is_dense(diagram, len(linked)):
        layout = _ring(diagram, linked)
    elif parts > _QUICK_PARTS:
        limits = {"nslimit": 2, "mclimit": 0.2} if parts > 2 * _QUICK_PARTS else {}
        layout = _dot(diagram, linked, rankdir="LR", **limits)
    else:
        layout = _tidiest(diagram, linked, shape, int(np.clip(_EFFORT / parts**2, 1, most_tries)))
    layout = with_loose(layout, {name: size for name, size in sizes.items() if name not in joined})
    return replace(layout, routes=_with_clear_middles(layout.routes))


def _with_clear_middles(routes: dict[tuple[str, str], Route]) -> dict[tuple[str, str], Route]:
    """A cross where two edges meet would seem to cut both."""
    paths = [along(route.points, _STEPS) @ (1, 1j) for route in routes.values()]
    points, found = np.concatenate([[], *paths]), {}
    owners = np.repeat(np.arange(len(paths)), list(map(len, paths)))
    for number, (edge, route) in enumerate(routes.items()):
        places = paths[number][_ASIDE - _STEPS // 2 - 1]
        reach = np.abs(places - places[0]).max() + _CLEARANCE
        near = points[(np.abs(points - places[0]) < reach) & (owners != number)]
        room = np.abs(places[:, None] - near).min(axis=1, initial=_CLEARANCE)
        found[edge] = route._replace(aside=int(_ASIDE[room.argmax()]))
    return found


def straight(start: Floats, end: Floats, arrow: bool) -> Route:
    base = end - _HEAD * arrow * (end - start) / max(float(np.hypot(*(end - start))), _HEAD)
    return Route(np.linspace(start, base, 4), end if arrow else None)


def _is_dense(diagram: Diagram, nodes: int) -> bool:
    """Layers are worth more clutter where there are arrows for them to show."""
    arrows = any(stroke.arrow for stroke in diagram.strokes.values())
    return len(diagram.strokes) > (4 if arrows else 2.2) * nodes


def _ring(diagram: Diagram, sizes: Sizes) -> Layout:
    """Nodes on a circle, and edges bowed towards its middle."""
    widest = max(np.hypot(*size) for size in sizes.values())
    radius = max(widest + 4, 44) / (2 * np.sin(np.pi / len(sizes)))
    middle = radius + np.max(list(sizes.values()), axis=0) / 2
    places, doors, inwards = {}, {}, {}
    for i, (name, size) in enumerate(sizes.items()):
        turn = 2 * np.pi * i / len(sizes)
        inwards[name] = -np.array([np.sin(turn), np.cos(turn)])
        places[name] = NodeBox(middle - radius * inwards[name], *size)
        outside = inwards[name] * np.hypot(*size) / 2
        border = outline(diagram.marks[name].shape, *size)
        doors[name] = places[name].centre + outside + _step_to(border, outside)
    routes = {}
    for (tail, head), stroke in diagram.strokes.items():
        bow = max(0.33 * float(np.hypot(*(doors[head] - doors[tail]))), 16)
        bow *= 1 + 0.5 * stroke.both  # clear of the pair's edge
        steps = ((tail, 0), (tail, bow), (head, bow), (head, 6 * stroke.arrow))
        points = np.array([doors[name] + inwards[name] * step for name, step in steps])
        routes[tail, head] = Route(points, doors[head] if stroke.arrow else None)
    return Layout(2 * middle[0], 2 * middle[1], places, routes)


def _tidiest(diagram: Diagram, sizes: Sizes, shape: float, tries: int) -> Layout:
    """The order in which dot meets the nodes decides much, so try several."""
    down, across = (_dot(diagram, sizes, rankdir=way) for way in ("TB", "LR"))
    bias = 0.9 if down.width > 3 * down.height else 1.25  # a flat strip is the hardest to read
    turned = _page(down, shape) > max(bias * _page(across, shape), _PAGE_WIDTH / shape)
    way, best = ("LR", across) if turned else ("TB", down)
    random, names = random_stream(0, "layout"), sorted(sizes)
    for _ in range(tries - 1):
        shuffled = {names[i]: sizes[names[i]] for i in random.permutation(len(names))}
        best = min(best, _dot(diagram, shuffled, rankdir=way), key=_clutter)
    return best


def _clutter(layout: Layout) -> float:
    """The length of the edges and of the page's sides, and something for each crossing."""
    paths = [along(route.points, 3) for route in layout.routes.values()]
    starts = np.concatenate([path[:-1] for path in paths]) @ (1, 1j)
    steps = np.concatenate([np.diff(path, axis=0) for path in paths]) @ (1, 1j)
    sides = [(steps.conj() * (end[:, None] - starts)).imag for end in (starts, starts + steps)]
    straddles = sides[0] * sides[1] < -1e-6
    crossings = (straddles & straddles.T).sum() / 2
    return float(np.abs(steps).sum() + _CROSSING * crossings + 2 * (layout.width + layout.height))


def along(points: Floats, steps: int) -> Floats:
    """(pieces * steps + 1, 2): places on a route, so many to each Bezier piece, and its end."""
    t = np.linspace(0, 1, steps, endpoint=False)[:, None]
    weights = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
    pieces = [weights @ points[i : i + 4] for i in range(0, len(points) - 1, 3)]
    return np.vstack([*pieces, points[-1]])


def with_loose(layout: Layout, sizes: Sizes) -> Layout:
    """Nodes without edges go in rows under the rest."""
    if not sizes:
        return layout
    pitch = max(height for _, height in sizes.values()) + _GAP
    room = max(layout.width, 290, np.sqrt(pitch * sum(width for width, _ in sizes.values())))
    places, x, y, widest = dict(layout.places), 0.0, -pitch / 2 - _GAP / 2, layout.width
    for name, (width, height) in sizes.items():
        if x and x + width > room:
            x, y = 0, y - pitch
        places[name] = NodeBox(np.array([x + width / 2, y]), width, height)
        widest, x = max(widest, x + width), x + width + _GAP
    lift = np.array([0, pitch / 2 - _GAP / 2 - y])
    places = {name: place._replace(centre=place.centre + lift) for name, place in places.items()}
    routes = {
        edge: Route(points + lift, None if tip is None else tip + lift)
        for edge, (points, tip, _) in layout.routes.items()
    }
    return Layout(widest, layout.height + lift[1], places, routes)


def _page(layout: Layout, shape: float) -> float:
    return max(layout.width / shape, layout.height)


def _dot(diagram: Diagram, sizes: Sizes, **settings: Any) -> Layout:
    """Graphviz sees only numbers and sizes: names can crash it, and text makes it seek fonts."""
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, strict=False)
    gap = 0.3 if settings["rankdir"] == "TB" else 0.45
    graph.graph_attr.update(ranksep=gap, nodesep=0.16, pack=12, packmode="array_t", **settings)
    graph.node_attr.update(label="", fixedsize="true")
    numbers = {name: i for i, name in enumerate(sizes)}
    for name, (width, height) in sizes.items():
        shape = "ellipse" if diagram.marks[name].shape == "ellipse" else "box"
        graph.add_node(numbers[name], shape=shape, width=width / 72, height=height / 72)
    for (tail, head), stroke in diagram.strokes.items():
        arrow = "forward" if stroke.arrow else "none"
        look = {"dir": arrow, "arrowsize": 0.45 + stroke.width / 10 + 0.15 * stroke.hollow}
        graph.add_edge(numbers[tail], numbers[head], constraint=str(not stroke.both), **look)
    graph.layout("dot")

    low, high = _pair(graph.graph_attr["bb"]).reshape(2, 2)
    places = {
        name: NodeBox(_pair(graph.get_node(numbers[name]).attr["pos"]) - low, *size)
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
