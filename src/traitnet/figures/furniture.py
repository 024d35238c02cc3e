"""What goes around a chart: its title, legend and colour bar."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.transforms import ScaledTranslation

from traitnet.figures.canvas import FONT_SIZE, SMALL_FONT_SIZE, Canvas, size_in_points, text_width
from traitnet.figures.colours import DIVERGING, INK, MUTED, Scale
from traitnet.figures.labels import JSI, folded, number

TITLE_SIZE = FONT_SIZE + 2
EFFECT_COLOURS = LinearSegmentedColormap.from_list("effect", DIVERGING, 255)

Keys = Sequence[tuple[Artist, str]]


def wrapped(text: str, width: float, size: float) -> list[str]:
    """Lines of at most this many points, broken between words."""
    lines: list[str] = []
    for word in text.split(" ") if text else ():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def caption(canvas: Canvas, title: str, *notes: str) -> None:
    """The title, and under it what the reader should know."""
    note, ax = " ".join(filter(None, notes)), canvas.given
    if ax:
        parts = (title, note, ax.get_title("left").replace("\n", " "))
        lines = [
            line for part in parts for line in wrapped(part, size_in_points(ax)[0], FONT_SIZE - 1)
        ]
        ax.set_title("\n".join(lines), size=FONT_SIZE - 1, weight="normal", loc="left")
        return
    figure = canvas.figure
    place, down = figure.transFigure, 8.0
    for text, size, colour in ((title, TITLE_SIZE, INK), (note, SMALL_FONT_SIZE, MUTED)):
        for line in wrapped(text, figure.get_figwidth() * 72 - 16, size):
            down += 1.3 * size
            corner = place + ScaledTranslation(8 / 72, (4 - down) / 72, figure.dpi_scale_trans)
            figure.text(0, 1, line, size=size, color=colour, transform=corner)
    canvas.reserve(head=down + 2)


def figure_legend(canvas: Canvas, keys: Keys) -> None:
    """One legend for all the panels, in as many columns as fit."""
    if not keys:
        return
    handles, labels = zip(*keys, strict=True)
    if canvas.given:
        canvas.given.legend(handles, labels, fontsize=SMALL_FONT_SIZE - 1, ncols=1 + len(keys) // 5)
        return
    width = canvas.figure.get_figwidth() * 72 - 16
    widths = [text_width(label, FONT_SIZE - 1) + 28 for label in labels]
    columns = max(
        count
        for count in range(1, len(keys) + 1)
        if count == 1 or sum(part.max() for part in np.array_split(widths, count)) <= width
    )
    spacing = {"columnspacing": 1.2, "handlelength": 1.6, "handletextpad": 0.5, "borderpad": 0}
    canvas.figure.legend(handles, labels, loc="lower center", ncols=columns, **spacing)
    canvas.reserve(foot=12 * math.ceil(len(keys) / columns) + 6)


def panel_title(ax: Axes, name: str, more: str = "") -> None:
    ax.set_title("\n".join(folded(name, 26)) + more, size=FONT_SIZE, weight="bold", loc="left")


def nothing_responds(canvas: Canvas, title: str) -> None:
    ax = canvas.panel(5, 1.2)
    ax.text(
        0.5,
        0.5,
        "No node that this figure shows can respond.",
        ha="center",
        color=MUTED,
        transform=ax.transAxes,
    )
    ax.set_axis_off()
    caption(canvas, title)


def effect_bar(make: Callable[..., Colorbar], scale: Scale, **options: Any) -> Colorbar:
    """The colour bar for `scale.position`; `make` is a figure's `colorbar`."""
    colours = ScalarMappable(Normalize(-1, 1), EFFECT_COLOURS)
    bar = make(colours, extend="both" if scale.clipped else "neither", **({"label": JSI} | options))
    labels = [number(tick) for tick in scale.ticks]
    if scale.clipped:
        labels[0], labels[-1] = f"≤ {labels[0]}", f"≥ {labels[-1]}"
    bar.set_ticks(scale.position(scale.ticks).tolist(), labels=labels)
    bar.ax.tick_params(length=2, width=0.5, pad=2)
    bar.ax.spines["outline"].set_linewidth(0.4)
    return bar
