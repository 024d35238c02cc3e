"""Draws a diagram, with its title and legend, on one panel whose units are points."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch, Polygon
from matplotlib.path import Path

from traitnet.plotting.diagram.diagram import (
    DETAIL_SIZE,
    LEADING,
    Diagram,
    Mark,
    Stroke,
    emphasis,
    outline,
)
from traitnet.plotting.diagram.layout import NodeBox, Route, lay_out, straight
from traitnet.plotting.parts.canvas import BeforeDrawing, Canvas, size_in_points, text_width
from traitnet.plotting.parts.colours import INK, MUTED, WHITE, Scale
from traitnet.plotting.parts.labels import JSI
from traitnet.plotting.parts.legends import TITLE_SIZE, effect_bar, wrapped

_MARGIN = 10
_KEY_WIDTH = 138
_SAMPLE_WIDTH = 20
_KEY_LINE = LEADING * DETAIL_SIZE
_BAR_HEIGHT = 46  # with its heading and numbers


def draw_diagram(diagram: Diagram, canvas: Canvas) -> None:
    layout = lay_out(diagram, text_width)
    keys = [
        (sample, wrapped(label, _KEY_WIDTH - (_SAMPLE_WIDTH + 6 if sample else 0), DETAIL_SIZE))
        for sample, label in diagram.keys
    ]
    key_height = sum(_key_height(*key) for key in keys) + (_BAR_HEIGHT if diagram.scale else 0)
    key_left = max(layout.width, 120) + 22
    width = key_left + _KEY_WIDTH
    title = wrapped(diagram.title, width, TITLE_SIZE)
    note = wrapped(diagram.note, width, DETAIL_SIZE)
    top = layout.height + 12 + LEADING * TITLE_SIZE * len(title) + _KEY_LINE * len(note)
    bottom = min(0, layout.height - key_height)

    ax = canvas.sheet(width + 2 * _MARGIN, top - bottom + 2 * _MARGIN)
    ax.set(xlim=(-_MARGIN, width + _MARGIN), ylim=(bottom - _MARGIN, top + _MARGIN), aspect=1)
    ax.set_axis_off()
    pen = _Pen(ax)
    pen.paragraph(0, pen.paragraph(0, top, title, TITLE_SIZE) - 2, note, DETAIL_SIZE, MUTED)
    for (tail, head), stroke in diagram.strokes.items():
        pen.edge(stroke, layout.routes[tail, head], f"{tail} -> {head}")
    for name, mark in diagram.marks.items():
        pen.node(mark, layout.places[name], name)

    y = layout.height
    if diagram.scale:
        pen.colour_bar(key_left, y, diagram.scale)
        y -= _BAR_HEIGHT
    for sample, lines in keys:
        y -= _key_height(sample, lines)
        pen.key(key_left, y + _KEY_LINE * len(lines), sample, lines)
    ax.add_artist(BeforeDrawing(pen.rescale))
    ax.apply_aspect()
    pen.rescale()


def _key_height(sample: Mark | Stroke | None, lines: list[str]) -> float:
    return _KEY_LINE * len(lines) + (5.5 if sample else 11)


class _Pen:
    """Type and lines keep their proportion to the drawing, whatever size the panel is given."""

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self._sized: list[tuple[Callable[[float], object], float]] = []
        self._zoom = 1.0

    def rescale(self) -> None:
        left, right = self.ax.get_xlim()
        zoom = size_in_points(self.ax)[0] / abs(right - left)
        if abs(zoom - self._zoom) > 1e-6:
            self._zoom = zoom
            for resize, size in self._sized:
                resize(size * zoom)

    def text(
        self, x: float, y: float, text: str, size: float, colour: str, align: str, bold: bool
    ) -> None:
        """One line, whose top is at y."""
        weight = "bold" if bold else "normal"
        artist = self.ax.text(
            x, y - 0.96 * size, text, size=size, color=colour, ha=align, weight=weight, zorder=4
        )
        artist.set_in_layout(False)
        self._sized.append((artist.set_fontsize, size))

    def paragraph(
        self, x: float, y: float, lines: list[str], size: float, colour: str = INK
    ) -> float:
        for line in lines:
            self.text(x, y, line, size, colour, "left", False)
            y -= LEADING * size
        return y

    def node(self, mark: Mark, place: NodeBox, name: str = "") -> None:
        border, width = emphasis(mark)
        for inset in (0, 4) if mark.shape == "double" else (0,):
            corners = outline(mark.shape, place.width - inset, place.height - inset)
            patch = Polygon(place.centre + corners, fc=mark.fill, ec=border, zorder=3)
            self._add(patch, 0.7 if inset else width, mark.dashed, "" if inset else name)
        x, y = place.centre
        y += LEADING * sum(size for _, size, _ in mark.rows) / 2
        for text, size, bold in mark.rows:
            self.text(x, y, text, size, mark.text_colour, "center", bold)
            y -= LEADING * size

    def edge(self, stroke: Stroke, route: Route, name: str = "") -> None:
        points = route.points
        path = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
        self._add(PathPatch(path, fill=False, ec=stroke.colour), stroke.width, stroke.dashed, name)
        if (head := route.head(stroke.width)) is not None:
            patch = Polygon(head, ec=stroke.colour, fc=WHITE if stroke.hollow else stroke.colour)
            self._add(patch, 0.8 if stroke.hollow else 0.3, False, name and f"{name} head")
        if stroke.both:
            patch = Polygon(route.tail(stroke.width), color=stroke.colour)
            self._add(patch, 0.3, False, name and f"{name} tail")
        if stroke.crossed:
            arms = route.middle + 3 * np.array([(-1, -1), (1, 1), (-1, 1), (1, -1)])
            cross = Path(arms, [Path.MOVETO, Path.LINETO] * 2)
            self._add(PathPatch(cross, ec=INK, zorder=2), 1.3, False, name and f"{name} cut")

    def key(self, x: float, y: float, sample: Mark | Stroke | None, lines: list[str]) -> None:
        middle = y - _KEY_LINE / 2
        if isinstance(sample, Mark):
            self.node(sample, NodeBox(np.array([x + _SAMPLE_WIDTH / 2, middle]), _SAMPLE_WIDTH, 10))
        elif sample:
            start, end = np.array([(x, middle), (x + _SAMPLE_WIDTH, middle)])
            self.edge(sample, straight(start, end, sample.arrow))
        indent, colour = (_SAMPLE_WIDTH + 6, INK) if sample else (0, MUTED)
        self.paragraph(x + indent, y, lines, DETAIL_SIZE, colour)

    def colour_bar(self, x: float, y: float, scale: Scale) -> None:
        self.paragraph(x, y, [JSI], DETAIL_SIZE)
        self.text(x + 6, y - 12, "lower", DETAIL_SIZE - 1, MUTED, "left", False)
        self.text(x + _KEY_WIDTH - 12, y - 12, "higher", DETAIL_SIZE - 1, MUTED, "right", False)
        cax = self.ax.inset_axes((x + 6, y - 30, _KEY_WIDTH - 18, 8), transform=self.ax.transData)
        cax.set_in_layout(False)
        effect_bar(self.ax.figure.colorbar, scale, cax=cax, orientation="horizontal", label="")
        _resize_ticks(cax, DETAIL_SIZE - 1)
        self._sized.append((partial(_resize_ticks, cax), DETAIL_SIZE - 1))

    def _add(self, patch: Patch, width: float, dashed: bool, name: str) -> None:
        patch.set(linewidth=width, linestyle=(0, (3, 2)) if dashed else "-", label=name)
        patch.set_in_layout(False)
        self.ax.add_artist(patch)
        self._sized.append((patch.set_linewidth, width))


def _resize_ticks(cax: Axes, size: float) -> None:
    cax.tick_params(labelsize=size, length=size / 3, pad=size / 3)
