"""A quick layout for networks too large for layers: linked nodes lie near each other."""

import numpy as np
import pygraphviz

from traitnet._core.arrays import Floats
from traitnet.plotting.diagram.diagram import Diagram, Measure
from traitnet.plotting.diagram.layout import Layout, NodeBox, straight, with_loose

_SHAPE = 1.4  # width over height
_ROOM = 1.7  # the pitch of the cells, over the size of a typical node


def spread_out(diagram: Diagram, measure: Measure) -> Layout:
    sizes = {name: mark.size(measure) for name, mark in diagram.marks.items()}
    linked = list(dict.fromkeys(name for edge in diagram.strokes for name in edge))
    layout = Layout(0, 0, {}, {})
    if linked:
        linked_sizes = np.array([sizes[name] for name in linked])
        pitch = np.maximum(linked_sizes.max(axis=0) + 8, _ROOM * np.median(linked_sizes, axis=0))
        centres = _in_cells(_by_forces(diagram, linked), pitch)
        places = {n: NodeBox(at, *sizes[n]) for n, at in zip(linked, centres, strict=True)}

        def door(name: str, other: str) -> Floats:
            """Where the line to the other node leaves this one."""
            way = places[other].centre - places[name].centre
            norm = 2 if diagram.marks[name].shape == "ellipse" else np.inf
            inside = way / np.linalg.norm(2 * way / sizes[name], norm)
            return np.asarray(places[name].centre + inside)

        routes = {
            (tail, head): straight(door(tail, head), door(head, tail), stroke.arrow)
            for (tail, head), stroke in diagram.strokes.items()
        }
        width, height = centres.max(axis=0) + pitch / 2
        layout = Layout(width, height, places, routes)
    return with_loose(layout, {n: size for n, size in sizes.items() if n not in layout.places})


def _by_forces(diagram: Diagram, names: list[str]) -> Floats:
    """(names, 2): where Graphviz's springs put each node."""
    numbers = {name: i for i, name in enumerate(names)}
    graph = pygraphviz.AGraph()
    graph.graph_attr.update(mode="sgd", maxiter=15, pack="true", splines="none", start=1)
    graph.node_attr.update(label="", shape="point")
    graph.add_edges_from((numbers[tail], numbers[head]) for tail, head in diagram.strokes)
    graph.layout("neato")
    places = [graph.get_node(i).attr["pos"].split(",") for i in range(len(names))]
    graph.close()
    return np.array(places, dtype=float)


def _in_cells(places: Floats, pitch: Floats) -> Floats:
    """A cell for each node, so that none overlap: halve the nodes and the page alike, in turn."""
    rows = int(np.ceil(np.sqrt(len(places) * pitch[0] / pitch[1] / _SHAPE)))
    row, column = np.divmod(np.arange(len(places)), -(-len(places) // rows))
    # Rows are staggered, so that an edge down a column does not run under every node in it.
    cells = (np.column_stack([column + row * 0.382 % 1, row]) + 0.5) * pitch
    centres, everything = np.empty_like(cells), np.arange(len(places))
    halves = [(everything, everything)]
    while halves:
        nodes, block = halves.pop()
        if len(nodes) == 1:
            centres[nodes] = cells[block]
            continue
        axis = np.ptp(cells[block], axis=0).argmax()
        nodes = nodes[np.argsort(places[nodes, axis], kind="stable")]
        block = block[np.argsort(cells[block, axis], kind="stable")]
        halves += zip(np.array_split(nodes, 2), np.array_split(block, 2), strict=True)
    return np.asarray(centres)
