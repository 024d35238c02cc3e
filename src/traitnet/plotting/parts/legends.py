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
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation, Transform

from traitnet.plotting.parts.canvas import (
    FONT_SIZE,
    SMALL_FONT_SIZE,
    Canvas,
    size_in_points,
    text_width,
)
from traitnet.plotting.parts.colours import DIVERGING, FULL_ODDS_RATIO, INK, MUTED, Scale
from traitnet.plotting.parts.labels import JSI, UNKNOWN_DIRECTIONS, folded, number, tick_labels

TITLE_SIZE = FONT_SIZE + 2
EFFECT_COLOURS = LinearSegmentedColormap.from_list("effect", DIVERGING, 255)
INTERVAL = "95% interval over the ensemble"
_LEGEND_SPACING = {
    "columnspacing": 1.2,
    "handlelength": 1.6,
    "handletextpad": 0.5,
    "borderpad": 0,
    "borderaxespad": 0,
}

LegendEntry = tuple[Artist, str]  # a sample and its label


def wrapped(text: str, width: float, size: float) -> list[str]:
    """Lines of at most this many points, broken between words."""
    lines: list[str] = []
    for word in text.split(" ") if text else ():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def caption(canvas: Canvas, title: str, *notes: str, keys: Sequence[LegendEntry] = ()) -> None:
    """The title; under it, what the reader should know and one legend for all the panels."""
    note, ax = " ".join(filter(None, notes)), canvas.given
    samples = {label: sample for sample, label in keys}  # panels may repeat an entry
    if ax:
        width, size = size_in_points(ax)[0], FONT_SIZE - 1
        parts = (title, note, ax.get_title("left").replace("\n", " "))
        lines = [line for part in parts for line in wrapped(part, width, size)]
        ax.set_title("\n".join(lines), size=size, weight="normal", loc="left")
        if keys:
            ax.legend(
                samples.values(), samples, fontsize=size - 1.5, frameon=True, edgecolor="none"
            )
        return

    figure, down = canvas.figure, 4.0
    width = figure.get_figwidth() * 72 - 16

    def below_corner() -> Transform:
        return figure.transFigure + ScaledTranslation(8 / 72, -down / 72, figure.dpi_scale_trans)

    for text, size, colour in ((title, TITLE_SIZE, INK), (note, SMALL_FONT_SIZE, MUTED)):
        for line in wrapped(text, width, size):
            down += 1.35 * size
            figure.text(0, 1, line, size=size, color=colour, transform=below_corner())
    down += 7
    if keys:
        widths = np.array([text_width(label, FONT_SIZE - 1) + 28 for label in samples])
        columns = len(samples)
        while columns > 1 and sum(map(np.max, np.array_split(widths, columns))) > width:
            columns -= 1
        handles, labels = list(samples.values()), list(samples)
        legend = figure.legend(handles, labels, loc="upper left", ncols=columns, **_LEGEND_SPACING)
        legend.set_bbox_to_anchor((0, 1), below_corner())
        down += 12 * math.ceil(len(samples) / columns)
    canvas.reserve(down)


def line_key(label: str, **style: Any) -> LegendEntry:
    return Line2D([], [], **style), label


def patch_key(label: str, **style: Any) -> LegendEntry:
    return Patch(**style), label


def range_key() -> LegendEntry:
    return patch_key(f"range: {UNKNOWN_DIRECTIONS}", fill=False, ec=MUTED, hatch="////", lw=0.6)


def panel_title(ax: Axes, name: str, more: str = "") -> None:
    lines = folded(name, 22)
    size = FONT_SIZE if len(name + more) <= 16 else FONT_SIZE - 2
    ax.set_title("\n".join(filter(None, [*lines, more])), size=size, weight="bold", loc="left")


def message(ax: Axes, text: str) -> None:
    """Words in place of a chart."""
    ax.text(0.5, 0.5, text, ha="center", color=MUTED, size=FONT_SIZE - 1, transform=ax.transAxes)
    ax.set_axis_off()


def blank(
    canvas: Canvas,
    title: str,
    why: str = "No node that this figure shows responds in this network.",
    note: str = "",
) -> None:
    """A figure that says why there is nothing to draw."""
    message(canvas.panel(5, 1.2), why)
    caption(canvas, title, note)


def effect_bar(make: Callable[..., Colorbar], scale: Scale, **options: Any) -> Colorbar:
    """The colour bar for `scale.position`; `make` is a figure's `colorbar`."""
    colours = ScalarMappable(Normalize(-1, 1), EFFECT_COLOURS)
    bar = make(colours, extend="both" if scale.clipped else "neither", **({"label": JSI} | options))
    bar.set_ticks(scale.position(scale.ticks).tolist(), labels=tick_labels(scale))
    bar.ax.tick_params(length=2, width=0.5, pad=2)
    bar.ax.spines["outline"].set_linewidth(0.4)
    return bar


def effect_bars(
    make: Callable[..., Colorbar], scale: Scale, risks: Sequence[bool], **options: Any
) -> None:
    """A bar for the risks among the things drawn, and one for the rest."""
    if any(risks):
        bar = effect_bar(make, Scale(1, clipped=True), **options, label="Odds ratio of a risk")
        shades = np.linspace(-1, 1, 5)
        bar.set_ticks(shades.tolist(), labels=[number(x) for x in FULL_ODDS_RATIO**shades])
    if not all(risks):
        effect_bar(make, scale, **options)
