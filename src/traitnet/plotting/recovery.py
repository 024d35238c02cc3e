"""How much of a network a study finds, against the study's size."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from traitnet._core.errors import counted
from traitnet.learning.recovery import Recovery
from traitnet.plotting.parts.canvas import SMALL_FONT_SIZE, Canvas
from traitnet.plotting.parts.colours import GRID, INK, MUTED, WHITE, state_colour
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.labels import distinct, percent
from traitnet.plotting.parts.legends import LegendEntry, blank, caption, line_key, patch_key
from traitnet.plotting.parts.rows import label_rows, row_panel, rows_that_fit

_SHARES = {
    "recall": "true edges found (recall)",
    "precision": "found edges that are true (precision)",
}
_ERRORS = {"missing": "missing", "extra": "extra", "misdirected": "wrongly directed"}
_MARKERS = "osv^D"
_MOST_EDGES = 40
_SIZE = "Individuals in the study"


def curves(recovery: Recovery, canvas: Canvas, focus: Focus) -> None:
    if focus.asked:
        return edges(recovery, canvas, focus)
    shares, *errors = canvas.panels(canvas.room(2), 3.2, 2.6)
    keys = _draw(shares, recovery, _SHARES, 0)
    shares.set(ylim=(-0.02, 1.03), ylabel="Share of edges")
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    for ax in errors:
        keys += _draw(ax, recovery, _ERRORS, len(_SHARES))
        top = max(ax.get_ylim()[1], 1)
        ax.set(ylim=(-0.02 * top, top), ylabel="Mistaken edges")
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    keys.append(patch_key("middle 80% of the studies", fc=MUTED, alpha=0.2))
    return caption(canvas, recovery.title, _basis(recovery), keys=keys)


def edges(recovery: Recovery, canvas: Canvas, focus: Focus) -> None:
    title, found = "How often each edge is found", recovery.edges
    if focus.asked:
        asked = focus.nodes or focus.blanket[:1]
        found = found[found["from"].isin(asked) | found["to"].isin(asked)]
    if found.empty:
        return blank(canvas, title, "There is no edge to find.")
    every = found.pivot(index=["from", "to"], columns="samples", values="found")
    hardest = np.argsort(every.mean(axis=1).to_numpy(), kind="stable")
    table = every.iloc[hardest[: rows_that_fit(canvas, _MOST_EDGES)]]
    names = distinct(recovery.network.names, 26)
    labels = [f"{names[tail]} → {names[head]}" for tail, head in table.index]
    shares, columns = table.to_numpy(), np.arange(table.shape[1])
    ax = row_panel(canvas, labels, max(1.5 + 0.5 * len(columns), 3.4))
    x, y = np.arange(len(columns) + 1) - 0.5, np.arange(len(labels) + 1) - 0.5
    mesh = ax.pcolormesh(x, y, shares, cmap="Purples", clim=(0, 1), edgecolors=WHITE)
    for (row, column), share in np.ndenumerate(shares):
        ink = WHITE if share > 0.6 else INK
        ax.text(column, row, percent(share), c=ink, size=SMALL_FONT_SIZE, ha="center", va="center")
    label_rows(ax, labels)
    ax.grid(False)
    ax.set_xticks(columns, [f"{size:,}" for size in table.columns])
    ax.set_xlabel(_SIZE)
    shrink = min(1, 12 / len(labels))
    ax.figure.colorbar(mesh, ax=ax, format=PercentFormatter(1), shrink=shrink, label="Found")
    cut = showing(len(table), len(every), "those hardest to find", "edges")
    return caption(canvas, title, _basis(recovery), "Either direction counts.", cut)


def _draw(ax: Axes, recovery: Recovery, labels: dict[str, str], first: int) -> list[LegendEntry]:
    by_size, sizes = recovery.runs.groupby("samples"), recovery.table["samples"].to_numpy()
    keys = []
    for number, (column, label) in enumerate(labels.items(), first):
        colour, marker = state_colour(number), _MARKERS[number]
        low, high = (by_size[column].quantile(level) for level in (0.1, 0.9))
        ax.plot(sizes, recovery.table[column], color=colour, marker=marker, ms=4, label=column)
        if len(sizes) > 1:
            ax.fill_between(sizes, low, high, color=colour, alpha=0.2, lw=0)
        else:
            ax.vlines(sizes, low, high, color=colour, alpha=0.2, lw=10)
        keys.append(line_key(label, color=colour, marker=marker, ms=4))
    places = np.log(sizes)
    ticks = [0]
    for i, place in enumerate(places):
        if place - places[ticks[-1]] > 0.17 * np.ptp(places):
            ticks.append(i)
    ax.set(xscale="log", xlabel=_SIZE, axisbelow=True)
    ax.set_xticks(sizes[ticks], [f"{size:,}" for size in sizes[ticks]])
    ax.minorticks_off()
    ax.grid(color=GRID, lw=0.6)
    return keys


def _basis(recovery: Recovery) -> str:
    each = len(recovery.runs) // len(recovery.table)
    true = counted(len(recovery.network.edges), "edge")
    return f"{counted(each, 'simulation')} at each size, from a network of {true}."
