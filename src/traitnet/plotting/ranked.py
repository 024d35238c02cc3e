"""An effect as a ranked chart, with what is uncertain about each change."""

import numpy as np

from traitnet.experiments.perturb import Effect
from traitnet.plotting.parts import wording
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import DOWN, INK, MUTED, UP, sign_colour
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.parts.labels import MINUS, effect_title, number, sides
from traitnet.plotting.parts.legends import INTERVAL, blank, caption, line_key, patch_key, range_key
from traitnet.plotting.parts.rows import label_rows, row_panel, rows_that_fit

_MOST_NODES = 25
_MOST_STATES = 3


def ranked(effect: Effect, canvas: Canvas, focus: Focus) -> None:
    changes = Changes(effect.response)
    sizes = changes.responders()
    names = focus.pick(sizes, _MOST_NODES)
    if not names:
        return blank(canvas, effect_title(effect), note=changes.elsewhere_note())
    rows = [row for name in names for row in _telling_rows(changes, name)]
    rows.sort(key=lambda row: -changes.reach[row])
    if canvas.given and not focus.nodes:
        rows = rows[: rows_that_fit(canvas, len(rows))]
        names = [name for name in names if set(changes.lines(name)) & set(rows)]
    labels, y = [changes.label(row) for row in rows], np.arange(len(rows))
    ax = row_panel(canvas, labels)

    spread = changes.spread[rows, 0]
    change = changes.change[rows, 0] / spread
    keys = []
    for side, colour, label in ((change > 0, UP, "higher"), (change < 0, DOWN, "lower")):
        if side.any():
            ax.barh(y[side], change[side], 0.68, color=colour)
            keys.append(patch_key(label, color=colour))
    if (unsettled := ~np.isnan(changes.do_range[0, rows, 0])).any():
        low, high = (changes.do_range[:, rows, 0] / spread)[:, unsettled]
        colours = list(map(sign_colour, changes.leaning[rows, 0][unsettled]))
        ax.barh(y[unsettled], high - low, 0.68, low, fill=False, ec=colours, hatch="////", lw=0.6)
        keys.append(range_key())
    if changes.interval is not None:
        low, high = changes.interval[:, rows, 0] / spread
        ax.hlines(y, low, high, color=INK, lw=0.9, zorder=3)
        ax.plot([*low, *high], [*y, *y], "|", color=INK, ms=4, mew=0.9)
        keys.append(line_key(INTERVAL, color=INK, lw=0.9))

    ax.axvline(0, color=MUTED, lw=0.7)
    ax.use_sticky_edges = False
    ax.set_xlabel("Change, in prior SDs")
    heading = "Change" if np.isnan(changes.before[rows]).all() else "Before → after"
    label_rows(ax, labels, [_before_and_after(changes, row) for row in rows], heading)
    notes = focus.left_out(len(names), len(sizes)), changes.elsewhere_note()
    baseline = f"Before is {sides(effect)[0]}." if effect.versus else ""
    return caption(canvas, effect_title(effect), baseline, *notes, keys=keys)


def _telling_rows(changes: Changes, name: str) -> list[int]:
    """The ends of a graded node. Of two states, the one that gains; else those that move most."""
    rows = changes.telling_lines(name)
    if changes.network[name].has_liability:
        return [int(rows[-1])] if len(rows) == 1 else [int(rows[0]), int(rows[-1])]
    if len(rows) == 2:
        return [int(rows[np.nan_to_num(changes.change[rows, 0]).argmax()])]
    return sorted(rows.tolist(), key=lambda row: -changes.reach[row])[:_MOST_STATES]


def _before_and_after(changes: Changes, row: int) -> str:
    node, before = changes.node_of(row), changes.before[row, 0]
    moves = changes.moves(row)
    if node.states:
        ratio = wording.ratio(before, moves) if node.has_liability else ""
        return wording.chances(node, before, moves) + (f" ({ratio})" if ratio else "")
    if np.isnan(before):
        return wording.change(node, moves)
    # Digits far below the SD say nothing, and those of a mean far above it must still differ.
    places = 1 - int(np.floor(np.log10(changes.spread[row, 0] / 3)))

    def text(value: float) -> str:
        if places > 5 or abs(value) > 1e10:
            return number(value)
        return f"{round(value, places) + 0.0:,.{max(places, 0)}f}".replace("-", MINUS)

    after = " to ".join(text(before + move) for move in moves) or wording.UNKNOWN
    return f"{text(before)} → {after}{wording.unit(node)}"
