"""A sweep of one node: every trait's curve, above the probabilities of the discrete nodes."""

import numpy as np
from matplotlib.axes import Axes

from traitnet._core.arrays import Floats
from traitnet._core.errors import counted, listing
from traitnet.experiments.sweep import Sweep
from traitnet.plotting.parts.canvas import FONT_SIZE, Canvas, size_in_points, text_width
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import FAINT, GRID, group_key
from traitnet.plotting.parts.curve_labels import LABEL_PITCH, Tip, label_tips
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.parts.labels import JSI, UNKNOWN_DIRECTIONS, number, short
from traitnet.plotting.parts.legends import caption
from traitnet.plotting.sweep import bands
from traitnet.plotting.sweep.axes import label_axis, line_style, positions, sweep_title

_MOST_LABELS = 24
_MOST_STATE_PANELS = 3
_LOPSIDED = 20  # when one curve is this many times the typical, the axis turns logarithmic


def curves(sweep: Sweep, canvas: Canvas, focus: Focus) -> None:
    changes, network = Changes(sweep.response), sweep.network
    picked = focus.pick(changes.responders(), len(network.nodes))
    traits = [name for name in picked if not network[name].states]
    jsi = {name: changes.jsi[changes.lines(name)[0]] for name in traits}
    jsi = {name: np.where(np.isinf(curve), np.nan, curve) for name, curve in jsi.items()}
    drawn = {name: curve for name, curve in jsi.items() if np.nan_to_num(curve).any()}
    if not drawn:
        return bands.change(sweep, canvas, focus)
    discrete = [name for name in picked if network[name].states]
    discrete.sort(key=lambda name: not focus.nodes and network[name].role != "outcome")
    panels = discrete[: canvas.room(_MOST_STATE_PANELS + 1) - 1]

    ax = canvas.given
    if ax is None:
        widest = max(text_width(changes.labels[name], FONT_SIZE) for name in drawn) / 72
        figure = canvas.sized(max(5.4 + widest, 2.4 * len(panels)), 4.3 + 2 * bool(panels))
        rows = figure.add_gridspec(1 + bool(panels), 1, height_ratios=(2.9, 1)[: 1 + bool(panels)])
        ax = figure.add_subplot(rows[0])
        cells = rows[-1].subgridspec(1, max(len(panels), 1))
        for i, name in enumerate(panels):
            below = figure.add_subplot(cells[i])
            bands.draw_states(below, sweep, changes, name)
    most = min(_MOST_LABELS, int(size_in_points(ax)[1] / LABEL_PITCH) + 1)
    labelled = sorted(drawn, key=lambda name: -np.nanmax(np.abs(drawn[name])))[:most]
    groups = _draw_curves(ax, sweep, drawn, {name: changes.labels[name] for name in labelled})
    keys = bands.group_keys(groups) + (bands.band_keys(changes, panels) if panels else [])

    notes = []
    if len(drawn) > most:
        notes.append(f"The strongest {most} of {counted(len(drawn), 'curve')} are named.")
    if panels:
        notes.append(focus.left_out(len(panels), len(discrete), "discrete nodes"))
    if flat := [short(name) for name in traits if name not in drawn]:
        notes.append(f"No curve for {listing(flat, 4)}: the effect is 0 or {UNKNOWN_DIRECTIONS}.")
    return caption(canvas, sweep_title(sweep), *notes, changes.elsewhere_note(), keys=keys)


def with_breaks(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """jsi jumps where the change in mean crosses zero, so no line may join the two signs."""
    flips = np.flatnonzero(np.sign(y[1:]) != np.sign(y[:-1])) + 1
    return np.insert(x, flips, np.nan), np.insert(y, flips, np.nan)


def _draw_curves(
    ax: Axes, sweep: Sweep, jsi: dict[str, Floats], labelled: dict[str, str]
) -> dict[str, str]:
    """Returns the colour of each group."""
    swept = sweep.network[sweep.nodes[0]]
    places, groups, tips = positions(swept, sweep.points[0]), {}, []
    ax.axhline(0, color=FAINT, lw=0.7, zorder=0)
    for name, values in jsi.items():
        group, colour = group_key(sweep.groups.get(name))
        groups[group] = colour
        x, y = (places, values) if swept.states else with_breaks(places, values)
        gaps = np.pad(np.isnan(y), 1, constant_values=True)
        dots = np.full(len(y), True) if swept.states else gaps[:-2] & gaps[2:] & (y != 0)
        named = name in labelled
        width = min(line_style(swept)["lw"], 1.4 if named else 0.5)
        (line,) = ax.plot(x, y, color=colour, lw=width, label=name, zorder=2 + named)
        line.set(marker="o", markersize=4 if named else 2, markevery=dots.tolist())
        if named:
            last = np.flatnonzero(~np.isnan(y))[-1]
            tips.append(Tip(x[last], y[last], labelled[name], colour))
    peaks = np.array([np.nanmax(np.abs(jsi[name])) for name in labelled])
    typical = max(float(np.quantile(peaks, 0.75, method="lower")), 0.05)
    ax.set_ylabel(JSI)
    if peaks.max() > _LOPSIDED * typical:
        linear = 10 ** np.round(np.log10(typical))
        ax.set_yscale("symlog", linthresh=linear)
        ax.yaxis.set_major_formatter(lambda value, _: number(value))
        ax.set_ylabel(f"{JSI}\n(logarithmic beyond ±{number(float(linear))})")
    if not line_style(swept)["lw"]:
        ax.grid(axis="x", color=GRID, lw=0.6)
    ax.margins(x=0.04 if swept.states else 0.005)
    label_axis(ax, swept)
    label_tips(ax, tips)
    return groups
