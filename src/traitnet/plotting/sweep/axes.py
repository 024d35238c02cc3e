"""What the figures of a sweep have in common."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from traitnet._core.arrays import Floats
from traitnet.experiments.sweep import Sweep, shown_values
from traitnet.network.nodes import Node
from traitnet.plotting.parts.canvas import FONT_SIZE, size_in_points, text_width
from traitnet.plotting.parts.changes import many_founders
from traitnet.plotting.parts.labels import conditions, distinct, folded, short

_MOST_JOINED = 4


def sweep_title(sweep: Sweep) -> str:
    verb = "setting" if sweep.intervene else "observing"
    fixed = conditions(sweep.network, sweep.given, sweep.do)
    swept = " and ".join(distinct(sweep.nodes).values())
    return f"Effect of {verb} {swept}" + (f", while {fixed}" if fixed else "")


def positions(node: Node, levels: Floats) -> Floats:
    """Where levels lie on an axis: states by number, values in their original units."""
    return levels if node.states else np.asarray(shown_values(node, levels), dtype=float)


def line_style(swept: Node) -> dict[str, Any]:
    """States are dots. A line through many that have no order would only zigzag."""
    if not swept.states:
        return {"lw": 1.6}
    is_ordered = swept.has_liability or swept.transform is not None
    return {"lw": 0.8 * (is_ordered or len(swept.states) <= _MOST_JOINED), "marker": "o", "ms": 4}


def label_axis(ax: Axes, node: Node, which: Literal["x", "y"] = "x") -> None:
    axis = ax.xaxis if which == "x" else ax.yaxis
    room = size_in_points(ax)[which == "y"] * (0.6 if ax.name == "3d" else 1)
    letters = max(int(room / FONT_SIZE / 0.8), 14)
    if len(node.name) <= letters:
        axis.set_label_text(short(node.name, letters))
    else:
        axis.set_label_text("\n".join(folded(node.name, letters + 6)), size=FONT_SIZE - 2)
    if node.states:
        label_states(ax, [f"{x}/{x}" for x in many_founders(node)] or node.states, which)
    else:
        axis.set_major_locator(MaxNLocator(4 if ax.name == "3d" else "auto", steps=[1, 2, 5, 10]))


def label_states(ax: Axes, states: Sequence[str], which: Literal["x", "y"] = "x") -> None:
    names = [short(state, 18) for state in states]
    width, height = size_in_points(ax)
    step = int(len(names) * FONT_SIZE * 1.4 / (width if which == "x" else height)) + 1
    ticks = range(0, len(names), step)
    if which == "y":
        ax.set_yticks(ticks, names[::step])
    elif max(text_width(name, FONT_SIZE - 1) for name in names) * len(ticks) > 0.8 * width:
        ax.set_xticks(ticks, names[::step], rotation=90)
    else:
        ax.set_xticks(ticks, names[::step])
