"""A sweep with one panel per node: its change in mean, or the probabilities of its states."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.experiments.sweep import Sweep
from traitnet.network.nodes.scales import shown_scale
from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import FONT_SIZE, Canvas
from traitnet.plotting.parts.changes import Changes, is_risk, many_founders, shares_of
from traitnet.plotting.parts.colours import FAINT, MUTED, group_key, sign_colour, state_colour
from traitnet.plotting.parts.curve_labels import Tip, label_tips
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.parts.labels import short
from traitnet.plotting.sweep.axes import label_axis, line_style, positions, sweep_title

_MOST_PANELS = 12
_MOST_STATES = 8
_BAND = 0.2


def change(sweep: Sweep, canvas: Canvas, focus: Focus) -> None:
    changes = Changes(sweep.response)
    _panels(sweep, changes, canvas, focus, changes.traits_and_outcomes() or changes.responders())


def states(sweep: Sweep, canvas: Canvas, focus: Focus) -> None:
    changes = Changes(sweep.response)
    require_discrete(sweep, focus)
    _panels(sweep, changes, canvas, focus, changes.responders(discrete=True))


def require_discrete(sweep: Sweep, focus: Focus) -> None:
    for name in focus.nodes:
        if not sweep.network[name].states:
            raise InputError(f"{name} is continuous and has no states. Choose another --kind.")


def draw_states(ax: Axes, sweep: Sweep, changes: Changes, name: str) -> None:
    node, rows = sweep.network[name], changes.lines(name)
    if is_risk(node):
        return _draw_risk(ax, sweep, changes, name)
    if many_founders(node) and not changes.unsettled[rows].any():
        return _draw_founders(ax, sweep, changes, name)
    likeliest = np.argsort(-np.nan_to_num(changes.after[rows]).max(axis=1), kind="stable")
    tips = []
    for position, state in enumerate(sorted(likeliest[:_MOST_STATES])):
        row, colour = rows[state], state_colour(position)
        tip = _curve(ax, sweep, changes, row, changes.before[row, 0], colour)
        tips.append(Tip(*tip, short(node.states[state], 14), colour))
    ax.set(ylim=(-0.03, 1.03), yticks=(0, 0.5, 1), ylabel="Probability")
    cut = f"({_MOST_STATES} of {len(rows)} states)" if len(rows) > _MOST_STATES else ""
    legends.panel_title(ax, name, cut)
    return label_tips(ax, tips)


def _draw_founders(ax: Axes, sweep: Sweep, changes: Changes, name: str) -> None:
    """Each of their many pairs would lie flat near 0."""
    node, swept, tips = sweep.network[name], sweep.network[sweep.nodes[0]], []
    possible = sweep.response.possible
    x = positions(swept, sweep.points[0])[possible]
    shares = shares_of(node).T @ changes.after[changes.lines(name)][:, possible]
    for position, (founder, y) in enumerate(zip(many_founders(node), shares, strict=True)):
        ax.plot(x, y, color=state_colour(position), label=founder, **line_style(swept))
        tips.append(Tip(x[-1], y[-1], short(founder, 14), state_colour(position)))
    ax.set(ylim=(0, None), ylabel="Share of copies")
    label_axis(ax, swept)
    legends.panel_title(ax, name)
    label_tips(ax, tips)


def _draw_risk(ax: Axes, sweep: Sweep, changes: Changes, name: str) -> None:
    """On its own scale, since a rare disease would lie flat between 0 and 1."""
    (row,) = changes.telling_lines(name)
    before = changes.before[row, 0]
    x, y = _curve(ax, sweep, changes, row, before, state_colour(0))
    ax.axhline(before, color=MUTED, lw=0.7, ls="--", zorder=0)
    ax.set(ylim=(0, min(1.05 * ax.get_ylim()[1], 1.03)), ylabel="Risk")
    ax.yaxis.set_major_formatter(lambda risk, _: f"{100 * risk:.4g}%")
    legends.panel_title(ax, changes.label(row, whole=True))
    label_tips(ax, [Tip(x, y, "after", state_colour(0)), Tip(x, before, "before", MUTED)])


def band_keys(changes: Changes, names: list[str]) -> list[legends.LegendEntry]:
    keys = []
    if changes.interval is not None:
        keys.append(legends.patch_key(legends.INTERVAL, fc=MUTED, alpha=_BAND))
    if any(changes.unsettled[changes.lines(name)].any() for name in names):
        keys.append(legends.range_key())
    return keys


def _panels(
    sweep: Sweep, changes: Changes, canvas: Canvas, focus: Focus, sizes: dict[str, float]
) -> None:
    names = focus.pick(sizes, canvas.room(_MOST_PANELS))
    if not names:
        return legends.blank(canvas, sweep_title(sweep), note=changes.elsewhere_note())
    groups = {}
    for ax, name in zip(canvas.panels(len(names), 2.5, 1.9), names, strict=True):
        node = sweep.network[name]
        if node.states:
            draw_states(ax, sweep, changes, name)
            continue
        label, colour = group_key(sweep.groups.get(name))
        (row,) = changes.lines(name)
        if changes.unsettled[row].any():  # it has no curve by which to be grouped
            colour = sign_colour(changes.leaning[row, sweep.response.possible][-1])
        else:
            groups[label] = colour
        ax.axhline(0, color=FAINT, lw=0.7, zorder=0)
        _curve(ax, sweep, changes, row, 0, colour)
        scale = f" ({kind})" if (kind := shown_scale(node)) else ""
        ax.set_ylabel(f"Change in mean{scale}", size=FONT_SIZE - (2 if scale else 0))
        legends.panel_title(ax, name)
    keys = group_keys(groups) + band_keys(changes, names)
    notes = focus.left_out(len(names), len(sizes)), changes.elsewhere_note()
    return legends.caption(canvas, sweep_title(sweep), *notes, keys=keys)


def group_keys(colours: dict[str, str]) -> list[legends.LegendEntry]:
    """Rising groups, falling groups, and then the rest."""
    order = sorted(colours, key=lambda label: ("udi".index(label[0]), label))
    return [
        legends.line_key(x if x[0] == "i" else f"group {x}", color=colours[x], lw=2) for x in order
    ]


def _curve(
    ax: Axes, sweep: Sweep, changes: Changes, row: int, base: float, colour: str
) -> tuple[float, float]:
    """Draw base + change with its bands, and return where it ends."""
    swept = sweep.network[sweep.nodes[0]]
    x, y = positions(swept, sweep.points[0]), base + changes.change[row]
    ax.plot(x, y, color=colour, label=changes.label(row), **line_style(swept))

    def band(limits: Floats, **style: Any) -> None:
        if swept.states:
            ax.bar(x, limits[1] - limits[0], 0.22, base + limits[0], **style)
        else:
            ax.fill_between(x, base + limits[0], base + limits[1], **style)

    if changes.interval is not None:
        band(changes.interval[:, row], facecolor=colour, alpha=_BAND, linewidth=0)
    if changes.unsettled[row].any():
        limits = np.where(changes.unsettled[row], changes.do_range[:, row], changes.change[row])
        band(limits, facecolor="none", edgecolor=colour, hatch="////", linewidth=0.6)
        y = base + limits.mean(axis=0)
    ax.use_sticky_edges = False
    ax.margins(x=0.1 if swept.states else 0)
    label_axis(ax, swept)
    last = np.flatnonzero(~np.isnan(y))[-1]
    return x[last], y[last]
