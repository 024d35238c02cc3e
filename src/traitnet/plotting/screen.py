"""A screen as a heat map, with sources that act alike and nodes that respond alike side by side."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap

from traitnet._core.arrays import Bools, Floats
from traitnet.experiments.ensemble.spread import DISPUTED
from traitnet.experiments.response import STILL
from traitnet.experiments.screen import Screen
from traitnet.network.network import Network
from traitnet.plotting.parts import colours
from traitnet.plotting.parts.canvas import (
    SMALL_FONT_SIZE,
    BeforeDrawing,
    Canvas,
    size_in_points,
    text_width,
)
from traitnet.plotting.parts.changes import line_label, many_founders, one_signed, shift_information
from traitnet.plotting.parts.colours import INK, MUTED, Scale, risk_shade
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.labels import SEPARATED_TEXT, UNKNOWN_DIRECTIONS, distinct, percent
from traitnet.plotting.parts.legends import (
    EFFECT_COLOURS,
    blank,
    caption,
    effect_bars,
    line_key,
    patch_key,
)

_MOST_SOURCES = 24
_MOST_NODES = 36
_CELL = 10.5  # points
_TREE = 3  # cells
_SPECIAL = {
    "the source itself": colours.OBSERVED,
    SEPARATED_TEXT: colours.WHITE,
    f"may rise or fall: {UNKNOWN_DIRECTIONS}": colours.UNSETTLED,
}
_SOURCE, _SEPARATED, _UNSETTLED = range(3)
_MARKS: dict[str, dict[str, Any]] = {
    f"middle of a range: {UNKNOWN_DIRECTIONS}": {"marker": "o", "ms": 2.5, "mec": INK, "mew": 0.5},
    f"separated here, but moves in {percent(DISPUTED)} or more of the ensemble": {
        "marker": "s",
        "ms": 4.5,
        "mec": colours.DOUBT,
        "mew": 0.8,
    },
}


def heatmap(screen: Screen, canvas: Canvas, focus: Focus) -> None:
    title = f"Effect of {'setting' if screen.intervene else 'observing'} each node in turn"
    table, note = _chosen(screen, focus)
    if table.empty:
        return blank(canvas, title)
    table, scale = _shaded(screen.network, table)
    shades, special, marked, sources, nodes = _matrix(screen, table)
    (rows, row_tree), (columns, column_tree) = _clustered(shades), _clustered(shades.T)

    risks = [screen.network[name].has_liability for name in table["node"].unique()]
    left, below = (max(text_width(n, SMALL_FONT_SIZE) for n in side) for side in (sources, nodes))
    width, height = ((len(side) + _TREE) * _CELL for side in (columns, rows))
    ax = canvas.panel(
        max((width + left + 115 + 50 * (len(set(risks)) - 1)) / 72, 4.6),
        max((height + below + 40) / 72, 2.4),
    )
    x, y, order = np.arange(len(columns)), np.arange(len(rows)), np.ix_(rows, columns)
    cells: dict[str, Any] = {"shading": "nearest", "edgecolors": colours.GRID, "linewidth": 0.3}
    ax.pcolormesh(x, y, shades[order], cmap=EFFECT_COLOURS, vmin=-1, vmax=1, **cells)
    palette = ListedColormap(list(_SPECIAL.values()))
    ax.pcolormesh(x, y, special[order], cmap=palette, vmin=0, vmax=2, **cells)
    branches = [np.column_stack([len(columns) - 0.3 + up, along]) for along, up in row_tree]
    branches += [np.column_stack([along, -0.7 - up]) for along, up in column_tree]
    ax.add_collection(LineCollection(branches, colors=MUTED, linewidths=0.6))
    ax.set_xticks(x, [nodes[i] for i in columns], rotation=90)
    ax.set_yticks(y, [sources[i] for i in rows])
    legend_room = 1 + len(rows) / 6 if canvas.given else 0
    ax.set(xlim=(-0.5, len(columns) + _TREE), ylim=(len(rows) - 0.5, -1 - _TREE - legend_room))
    ax.set(xlabel="Response", ylabel="Source")
    ax.spines[:].set_visible(False)
    _fit_labels(ax)
    ax.add_artist(BeforeDrawing(lambda: _fit_labels(ax)))
    bar = {"ax": ax, "shrink": min(1, 150 / height), "aspect": 16, "pad": 0.02}
    effect_bars(ax.figure.colorbar, scale, risks, **bar)
    keys = [
        patch_key(label, fc=colour, ec=MUTED, lw=0.5)
        for code, (label, colour) in enumerate(_SPECIAL.items())
        if (special == code).any()
    ]
    for where, (label, style) in zip(marked, _MARKS.items(), strict=True):
        if where.any():
            ax.plot(*np.nonzero(where[order])[::-1], ls="", mfc="white", **style)
            keys.append(line_key(label, ls="", mfc="white", **style))
    return caption(canvas, title, note, keys=keys)


def _chosen(screen: Screen, focus: Focus) -> tuple[pd.DataFrame, str]:
    """The rows for the nodes asked for or most moved, and the sources that move those most."""
    table = _with_disputed(screen)
    moved = table[table["relation"].isin(["connected", "separated"])]
    if focus.asked:
        moved = moved[moved["node"].isin(focus.asked)]
    # A range has no jsi, and counts with its further end.
    with np.errstate(all="ignore"):
        furthest = np.fmax.reduce(np.abs(_range(moved)), axis=0) / _spread(moved)
    sizes = moved["jsi"].abs().where(moved["after"].notna(), shift_information(furthest))
    sizes = sizes.fillna(0) ** 0.5
    sources = sizes.groupby(moved["source"], sort=False).sum().nlargest(_MOST_SOURCES).index
    sizes = sizes[moved["source"].isin(sources)].groupby(moved["node"], sort=False).sum()
    nodes = focus.pick({str(name): size for name, size in sizes.items()}, _MOST_NODES)
    notes = (
        showing(len(sources), table["source"].nunique(), "those with most effect", "sources"),
        focus.left_out(len(nodes), len(screen.network.nodes), "nodes"),
    )
    table = table[table["source"].isin(sources) & table["node"].isin(nodes)]
    return _telling(screen.network, table), " ".join(filter(None, notes))


def _with_disputed(screen: Screen) -> pd.DataFrame:
    """The table, with rows that have no numbers for what only the ensemble moves."""
    if not screen.disputed:
        return screen.table
    pairs = pd.DataFrame(list(screen.disputed), columns=["source", "node"])
    pairs = pairs.astype(screen.table.dtypes[["source", "node"]].to_dict())
    levels = screen.table[["source", "value"]].drop_duplicates()
    rows = levels.merge(pairs).merge(pd.DataFrame(screen.network.slot_labels))
    return pd.concat([screen.table, rows.assign(relation="separated")], ignore_index=True)


def _telling(network: Network, table: pd.DataFrame) -> pd.DataFrame:
    """An ordered node by its highest state, and a locus of many founders by their homozygotes."""
    idle = set()
    for node in network.nodes:
        if founders := many_founders(node):
            idle |= {(node.name, x) for x in set(node.states) - {f"{f}/{f}" for f in founders}}
    lower = {(n.name, state) for n in network.nodes if n.has_liability for state in n.states[:-1]}
    levels = pd.MultiIndex.from_frame(table[["source", "value"]].astype(str))
    responses = pd.MultiIndex.from_frame(table[["node", "state"]].fillna(""))
    return table[~levels.isin(idle) & ~responses.isin(idle | lower)]


def _spread(table: pd.DataFrame) -> Floats:
    """Prior SDs: of a trait, or of being in a state."""
    variances = table["var_before"].fillna(table["before"] * (1 - table["before"]))
    return np.asarray(np.sqrt(variances.to_numpy()))


def _range(table: pd.DataFrame) -> Floats:
    """(2, rows): the least and greatest change over orientations. Empty without interventions."""
    ends = table.reindex(columns=["do_low", "do_high"]).sub(table["before"], axis=0)
    return ends.to_numpy(float).T


def _shaded(network: Network, table: pd.DataFrame) -> tuple[pd.DataFrame, Scale]:
    """With each row's `shade`, by the rules of `Changes.shades`."""
    before, after, jsi = (table[name].to_numpy() for name in ("before", "after", "jsi"))
    spread, (low, high) = _spread(table), _range(table)
    change = np.where(np.isnan(after), one_signed(low, high, STILL * spread), after - before)
    # Where a probability or variance is zero, any change is infinitely large.
    certain = (table["var_after"] == 0) | (table["state"].notna() & (table["after"] == 0))
    with np.errstate(all="ignore"):
        sds = np.where(change == 0, 0, change / np.where(certain, 0, spread))
    sizes = np.where(np.isnan(jsi), shift_information(sds), jsi)
    risk = table["node"].isin([n.name for n in network.nodes if n.has_liability]).to_numpy()
    scale = Scale.covering(sizes[~risk & (table["source"] != table["node"])])
    shades = np.where(risk, risk_shade(before, before + change), scale.position(sizes))
    return table.assign(shade=shades), scale


def _matrix(
    screen: Screen, table: pd.DataFrame
) -> tuple[Floats, Floats, Bools, list[str], list[str]]:
    """Of (source levels, responses): shades, codes of special cells, and where each mark goes.

    Then the labels.
    """
    row, levels = pd.MultiIndex.from_frame(table[["source", "value"]].astype(str)).factorize()
    column, responses = pd.MultiIndex.from_frame(table[["node", "state"]].fillna("")).factorize()
    is_source = (table["source"] == table["node"]).to_numpy()
    signed = table["shade"].notna().to_numpy()
    shades = np.full((len(levels), len(responses)), np.nan)
    disputed = (table["relation"] == "separated").to_numpy()
    special, marked = np.full(shades.shape, float(_SEPARATED)), np.full((2, *shades.shape), False)
    shades[row, column] = np.where(is_source, np.nan, table["shade"])
    special[row, column] = np.select(
        [is_source, disputed, ~signed], [_SOURCE, _SEPARATED, _UNSETTLED], np.nan
    )
    marked[:, row, column] = signed & table["after"].isna(), disputed

    network, sources = screen.network, []
    lowered, labels = set(), distinct(network.names)
    for source, value in levels:
        if network[source].states:
            sources.append(line_label(labels[source], value))
        else:
            sources.append(f"{labels[source]} {'high' if source in lowered else 'low'}")
            lowered.add(source)
    nodes = [
        line_label(labels[node], state if network[node].states else None)
        for node, state in responses
    ]
    return shades, special, marked, sources, nodes


def _clustered(shades: Floats) -> tuple[list[int], list[tuple[Floats, Floats]]]:
    """The order of the rows, and the tree's branches as places along it and heights in cells."""
    from scipy.cluster.hierarchy import dendrogram, linkage

    if len(shades) < 2:
        return [0], []
    links = linkage(np.nan_to_num(shades), "average", optimal_ordering=True)
    tree = dendrogram(links, no_plot=True)
    places, heights = (np.array(tree["icoord"]) - 5) / 10, np.array(tree["dcoord"])
    heights = heights * _TREE / (heights.max() or 1)
    return tree["leaves"] or [], list(zip(places, heights, strict=True))


def _fit_labels(ax: Axes) -> None:
    spans = (np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim()))
    pitch = min(np.divide(size_in_points(ax), spans))
    ax.tick_params(length=0, labelsize=min(SMALL_FONT_SIZE, pitch / 1.15))
