"""The network itself, or one Markov blanket within it."""

from dataclasses import replace

from traitnet._core.errors import counted
from traitnet.network.edges import edge_table
from traitnet.network.network import Network
from traitnet.plotting.diagram.diagram import Diagram, Mark, Stroke
from traitnet.plotting.diagram.sheet import draw_diagram
from traitnet.plotting.diagram.symbols import (
    drawn_keys,
    placed_mark,
    shape_keys,
    shared_causes,
    strokes_among,
)
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.colours import ACCENT, FAINT, MUTED, WHITE
from traitnet.plotting.parts.focus import Focus, graph_view, neighbours_in
from traitnet.plotting.parts.labels import factor_note, network_title, short


def network(model: Network, canvas: Canvas, focus: Focus) -> None:
    draw_diagram(network_diagram(model, focus), canvas)


def network_diagram(model: Network, focus: Focus) -> Diagram:
    shown, note = graph_view(model, neighbours_in(model.names, model.edges), focus)
    marks = {name: placed_mark(model, name) for name in shown}
    strokes, edge_keys = strokes_among(model, shown)
    keys = shape_keys([model[name] for name in shown], filled=True)
    title = network_title(model)
    if focus.around is not None:
        size = counted(len(focus.blanket) - 1, "node")
        title = f"Markov blanket of {short(focus.around)}: {size}"
        marks[focus.around] = replace(marks[focus.around], fill=ACCENT, bold=True)
        keys.append((Mark(fill=ACCENT, bold=True), "the blanket's centre"))
        if outside := marks.keys() - focus.blanket:
            marks |= {name: _faded(marks[name]) for name in outside}
            keys.append((_faded(Mark()), "outside the blanket"))
        table = edge_table(model, focus.around)
        if others := strokes.keys() - zip(table["from"], table["to"], strict=True):
            strokes |= {edge: replace(strokes[edge], colour=FAINT) for edge in others}
            keys.append((Stroke(colour=FAINT), "not part of the blanket"))
    links, link_keys = shared_causes(model, shown)
    keys += link_keys + drawn_keys(edge_keys, strokes.values())
    note = " ".join(filter(None, [note, factor_note(model)]))
    return Diagram(title, marks, strokes | links, keys, note)


def _faded(mark: Mark) -> Mark:
    return replace(mark, fill=WHITE, border=FAINT, ink=MUTED)
