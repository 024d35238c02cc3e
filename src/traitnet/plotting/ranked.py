"""An effect as a ranked chart, with what is uncertain about each change."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from traitnet.experiments.perturb import Effect
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import DOWN, INK, MUTED, UP
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.parts.labels import MINUS, chance, effect_title, number
from traitnet.plotting.parts.legends import INTERVAL, caption, nothing_responds, range_key
from traitnet.plotting.parts.rows import label_rows, row_panel, rows_that_fit

_MOST_NODES = 25
_MOST_STATES = 3


def ranked(effect: Effect, canvas: Canvas, focus: Focus) -> None:
    changes = Changes(effect.response)
    sizes = changes.responders()
    names = focus.pick(sizes, _MOST_NODES)
    if not names:
        return nothing_responds(canvas, effect_title(effect))
    lines = [line for name in names for line in _telling_lines(changes, name)]
    lines.sort(key=lambda line: -changes.reach[line])
    if canvas.given and not focus.nodes:
        lines = lines[: rows_that_fit(canvas, len(lines))]
        names = [name for name in names if set(changes.lines(name)) & set(lines)]
    labels, rows = [changes.label(line) for line in lines], np.arange(len(lines))
    ax = row_panel(canvas, labels)

    spread = changes.spread[lines, 0]
    change = changes.change[lines, 0] / spread
    keys: list[tuple[Artist, str]] = []
    for side, colour, label in ((change > 0, UP, "higher"), (change < 0, DOWN, "lower")):
        if side.any():
            ax.barh(rows[side], change[side], 0.68, color=colour)
            keys.append((Patch(color=colour), label))
    if (unsettled := changes.unsettled[lines, 0]).any():
        low, high = (changes.do_range[:, lines, 0] / spread)[:, unsettled]
        ax.barh(rows[unsettled], high - low, 0.68, low, fill=False, ec=MUTED, hatch="////", lw=0.6)
        keys.append(range_key())
    if changes.interval is not None:
        low, high = changes.interval[:, lines, 0] / spread
        ax.hlines(rows, low, high, color=INK, lw=0.9, zorder=3)
        ax.plot([*low, *high], [*rows, *rows], "|", color=INK, ms=4, mew=0.9)
        keys.append((Line2D([], [], color=INK, lw=0.9), INTERVAL))

    ax.axvline(0, color=MUTED, lw=0.7)
    ax.use_sticky_edges = False
    ax.set_xlabel("Change, in prior SDs")
    label_rows(ax, labels, [_before_and_after(changes, line) for line in lines], "Before → after")
    caption(canvas, effect_title(effect), focus.left_out(len(names), len(sizes)), keys=keys)
    return None


def _telling_lines(changes: Changes, name: str) -> list[int]:
    """Of two states, the one that gains; of more, those that move most."""
    lines = changes.telling_lines(name)
    if len(lines) == 2:
        return [int(lines[np.nan_to_num(changes.change[lines, 0]).argmax()])]
    return sorted(lines.tolist(), key=lambda line: -changes.reach[line])[:_MOST_STATES]


def _before_and_after(changes: Changes, line: int) -> str:
    node, before = changes.node_of(line), changes.before[line, 0]
    # Digits far below the SD say nothing, and those of a mean far above it must still differ.
    places = 1 - int(np.floor(np.log10(changes.spread[line, 0] / 3)))

    def text(value: float) -> str:
        if node.states:
            return chance(node, value)
        if places > 5 or abs(value) > 1e10:
            return number(value)
        return f"{round(value, places) + 0.0:,.{max(places, 0)}f}".replace("-", MINUS)

    moves = changes.do_range[:, line, 0] if changes.unsettled[line, 0] else changes.change[line]
    return f"{text(before)} → {' to '.join(text(before + move) for move in moves)}"
