"""A QTL scan along the genome: each trait's LOD, or a map of every trait's peaks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.mapping.scan import Scan
from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import (
    FONT_SIZE,
    SMALL_FONT_SIZE,
    Canvas,
)
from traitnet.plotting.parts.colours import AFTER, DOWN, FAINT, MUTED, UP
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.genome import GenomeAxis
from traitnet.plotting.parts.labels import distinct, number, short
from traitnet.plotting.parts.rows import label_rows, row_panel, rows_that_fit

_PANELS, _MOST_PANELS = 6, 40
_MOST_ROWS = 50
_MOST_JOINED = 150  # markers on a chromosome; a line through more is a blot
_MOST_VECTOR_DOTS = 5000
_PEAKS = {"cis": (UP, "D"), "trans": (DOWN, "o"), "significant": (AFTER, "o"), "peak": (MUTED, "o")}


def lod(scan: Scan, canvas: Canvas, focus: Focus) -> None:
    traits = list(focus.nodes) or _strongest(scan.peaks)[: canvas.room(_PANELS)]
    if len(traits) > _MOST_PANELS:
        raise InputError(
            f"{len(traits):,} traits are too many for a panel each; the most is {_MOST_PANELS}. "
            "Name fewer with --nodes, or add --kind peaks."
        )
    genome, keys, bars = GenomeAxis(scan.markers), [], list[legends.LegendEntry]()
    axes = canvas.stack(len(traits), 7.2, 2.3 if len(traits) == 1 else 1.25)
    for ax, trait in zip(axes, traits, strict=True):
        lods, threshold = scan.curve(trait)["lod"].to_numpy(), scan.thresholds[trait]
        keys = genome.shade(ax)
        _draw_lods(ax, genome, lods)
        ax.axhline(threshold, color=UP, lw=0.8, ls="--", label="threshold")
        top = np.nanmax([*np.fmax.reduce(lods, keepdims=True), threshold, 1])
        ax.set(ylim=(0, 1.22 * top))
        peaks = scan.peaks[scan.peaks["trait"] == trait]
        peaks = peaks[peaks["significant"].fillna(peaks["lod"] == peaks["lod"].max())]
        bars = genome.intervals(ax, peaks, peaks["lod"] + 0.13 * top, UP) or bars
        ax.scatter(
            peaks["marker"].map(genome.places), peaks["lod"], 36, "none", edgecolors=UP, zorder=3
        )
        ax.set_ylabel("LOD")
        if np.isnan(lods).all():
            best = "not tested"
        else:
            peak = int(np.nanargmax(lods))
            best = f"LOD {number(lods[peak])} at {short(scan.markers['marker'].iloc[peak], 24)}"
            ax.plot(genome.x[peak], lods[peak], "o", mfc="none", mec=UP, ms=6, clip_on=False)
        if canvas.given:
            legends.panel_title(ax, trait, best)
        else:
            ax.set_title(short(trait, 44), size=FONT_SIZE, weight="bold", pad=3)
            ax.set_title(best, loc="right", size=SMALL_FONT_SIZE, color=MUTED, pad=3)
    genome.label(axes[-1])
    tested = scan.thresholds[traits].notna().any()
    ringed = "highest or significant peak" if tested else "highest peak"
    keys = [legends.line_key(ringed, ls="", marker="o", mfc="none", mec=UP), *bars, *keys]
    if tested:
        keys.insert(0, legends.line_key("genome-wide threshold", color=UP, lw=0.8, ls="--"))
    cut = showing(len(traits), len(scan.thresholds), "those with the highest peaks", "traits")
    legends.caption(canvas, "QTL scan", "" if focus.nodes else cut, keys=keys)


def peaks(scan: Scan, canvas: Canvas, focus: Focus) -> None:
    tested = scan.thresholds.notna().any()
    title = "Significant QTL" if tested else "The highest peak of each trait"
    table = scan.peaks
    table = table[table["significant"].fillna(False)] if tested else table.drop_duplicates("trait")
    found = _strongest(table)
    traits = list(focus.nodes) or found[: rows_that_fit(canvas, _MOST_ROWS)]
    if not traits:
        return legends.blank(canvas, title, "No peak passes its threshold.")
    genome = GenomeAxis(scan.markers)
    table = table.assign(x=table["marker"].map(genome.places))[table["trait"].isin(traits)]
    if not focus.nodes:
        traits = table.drop_duplicates("trait").sort_values("x", kind="stable")["trait"].tolist()
    labels = list(distinct(traits).values())
    ax = row_panel(canvas, labels, 6.4)
    rows = table["trait"].map({trait: row for row, trait in enumerate(traits)})
    top = max(table["lod"].to_numpy().max(initial=0), 1)
    sorts = table["location"].fillna("significant" if tested else "peak")
    keys = []
    for sort, (colour, marker) in _PEAKS.items():
        if (of_sort := sorts == sort).any():
            areas = _area(table["lod"][of_sort].to_numpy() / top)
            x, y = table["x"][of_sort], rows[of_sort]
            ax.scatter(x, y, areas, colour, marker=marker, lw=0, clip_on=False)
            keys.append(legends.line_key(sort, ls="", marker=marker, color=colour))
    keys += genome.intervals(ax, table, rows.astype(float), MUTED)
    for share in (0.2, 1):
        label, size = f"LOD {number(share * top, 2)}", _area(share) ** 0.5
        keys.append(legends.line_key(label, ls="", marker="o", color=FAINT, mew=0, ms=size))
    keys += genome.shade(ax)
    label_rows(ax, labels)
    ax.grid(False, axis="x")
    genome.label(ax)
    cut = showing(len(traits), len(found), "those with the highest peaks", "traits")
    return legends.caption(canvas, title, "" if focus.nodes else cut, keys=keys)


def _strongest(table: pd.DataFrame) -> list[str]:
    """A scan's table has the highest peaks first."""
    return list(table["trait"].drop_duplicates())


def _area(share: Floats | float) -> Floats:
    return np.asarray(8 + 70 * share)


def _draw_lods(ax: Axes, genome: GenomeAxis, lods: Floats) -> None:
    joined = np.array(genome.mapped) & (max(map(len, genome.markers_on)) <= _MOST_JOINED)
    dotted = np.ones(len(lods), dtype=bool)
    for chromosome in np.flatnonzero(joined):
        markers = genome.markers_on[chromosome]
        markers = markers[np.argsort(genome.x[markers], kind="stable")]
        markers = markers[~np.isnan(lods[markers])]
        dotted[markers] = len(markers) < 2
        ax.plot(
            genome.x[markers], lods[markers], color=AFTER, lw=1.1, marker=".", ms=2.5, label="LOD"
        )
    many = dotted.sum() > _MOST_VECTOR_DOTS
    dots = {"ms": 2 if many else 3, "mew": 0, "rasterized": many}
    ax.plot(genome.x[dotted], lods[dotted], "o", color=AFTER, label="LOD", **dots)
