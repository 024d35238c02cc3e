"""A QTL scan along the genome: each trait's LOD, or a map of every trait's peaks."""

from itertools import compress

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
    size_in_points,
    text_width,
)
from traitnet.plotting.parts.colours import AFTER, DOWN, FAINT, GRID, MUTED, UP
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.labels import distinct, number, short
from traitnet.plotting.parts.rows import label_rows, row_panel, rows_that_fit

_PANELS, _MOST_PANELS = 6, 40
_MOST_ROWS = 50
_MOST_JOINED = 150  # markers on a chromosome; a line through more is a blot
_MOST_VECTOR_DOTS = 5000
_GAP = 0.012  # of the genome's length, between chromosomes
_PEAKS = {"cis": (UP, "D"), "trans": (DOWN, "o"), "significant": (AFTER, "o"), "peak": (MUTED, "o")}


class _Genome:
    """Chromosomes end to end. One whose markers lack positions has them evenly spaced."""

    def __init__(self, markers: pd.DataFrame) -> None:
        names = markers["chromosome"].fillna("")
        codes, self.names = pd.factorize(names)
        order = np.argsort(codes, kind="stable")
        self.markers_on = np.split(order, np.cumsum(np.bincount(codes))[:-1])
        positions = markers["position"].to_numpy(dtype=float)
        self.mapped = [bool(np.isfinite(positions[on]).all()) for on in self.markers_on]
        known = list(compress(self.markers_on, self.mapped))
        step = sum(np.ptp(positions[on]) for on in known) / max(sum(map(len, known)), 1) or 1
        self.x = np.empty(len(markers))
        for indices, mapped in zip(self.markers_on, self.mapped, strict=True):
            self.x[indices] = positions[indices] if mapped else step * np.arange(len(indices))
        length = sum(np.ptp(self.x[indices]) for indices in self.markers_on) or 1
        gap = max(_GAP * length, length / len(markers) / 2)
        self.bounds = [self.x[self.markers_on[0]].min() - gap]
        for indices in self.markers_on:
            self.x[indices] += self.bounds[-1] + gap - self.x[indices].min()
            self.bounds.append(self.x[indices].max() + gap)
        self.places = dict(zip(markers["marker"], self.x, strict=True))

    def intervals(
        self, ax: Axes, peaks: pd.DataFrame, heights: "pd.Series[float]", colour: str
    ) -> list[legends.LegendEntry]:
        ends = peaks[["low_marker", "high_marker"]].dropna()
        if ends.empty:
            return []
        low, high = (ends[end].map(self.places) for end in ends)
        ax.hlines(heights[ends.index], low, high, colour, lw=1.6, capstyle="projecting", zorder=0.9)
        return [legends.line_key("1.5-LOD interval", color=colour, lw=1.6)]

    def shade(self, ax: Axes) -> list[legends.LegendEntry]:
        ax.set_xlim(self.bounds[0], self.bounds[-1])
        spans = list(zip(self.bounds[1::2], np.diff(self.bounds)[1::2], strict=False))
        frame = ax.get_xaxis_transform()
        ax.broken_barh(spans, (0, 1), color=GRID, lw=0, zorder=0, transform=frame)
        return [legends.patch_key("every other chromosome", color=GRID)] if spans else []

    def label(self, ax: Axes) -> None:
        if len(self.names) == 1:
            if self.mapped[0]:
                on = f" on chromosome {short(self.names[0])}" if self.names[0] else ""
                ax.set_xlabel(f"Position{on}")
                ax.locator_params(axis="x", nbins=5)
                ax.xaxis.set_major_formatter(lambda x, _: f"{x:,.10g}")
            else:
                ax.set(xticks=[], xlabel="Markers, in the order of the data")
            return
        per_point = (self.bounds[-1] - self.bounds[0]) / size_in_points(ax)[0]
        ticks, free = {}, -np.inf
        for name, start, end in zip(self.names, self.bounds, self.bounds[1:], strict=False):
            text = short(name.removeprefix("chr"), 10) or "?"
            half = (text_width(text, FONT_SIZE - 1) / 2 + 1) * per_point
            if (middle := (start + end) / 2) - half >= free:
                ticks[middle], free = text, middle + half
        ax.set_xticks(list(ticks), list(ticks.values()))
        ax.tick_params(axis="x", length=0)
        ax.set_xlabel("Chromosome")


def lod(scan: Scan, canvas: Canvas, focus: Focus) -> None:
    traits = list(focus.nodes) or _strongest(scan.peaks)[: canvas.room(_PANELS)]
    if len(traits) > _MOST_PANELS:
        raise InputError(
            f"{len(traits):,} traits are too many for a panel each; the most is {_MOST_PANELS}. "
            "Name fewer with --nodes, or add --kind peaks."
        )
    genome, keys, bars = _Genome(scan.markers), [], list[legends.LegendEntry]()
    axes = canvas.stack(len(traits), 7.2, 2.3 if len(traits) == 1 else 1.25)
    for ax, trait in zip(axes, traits, strict=True):
        lods, threshold = scan.curve(trait)["lod"].to_numpy(), scan.thresholds[trait]
        keys = genome.shade(ax)
        _draw_lods(ax, genome, lods)
        ax.axhline(threshold, color=UP, lw=0.8, ls="--", label="threshold")
        top = np.nanmax([*np.fmax.reduce(lods, keepdims=True), threshold, 1])
        ax.set(ylim=(0, 1.22 * top))
        own = scan.peaks[scan.peaks["trait"] == trait]
        own = own[own["significant"].fillna(own["lod"] == own["lod"].max())]
        bars = genome.intervals(ax, own, own["lod"] + 0.13 * top, UP) or bars
        ax.scatter(
            own["marker"].map(genome.places), own["lod"], 36, "none", edgecolors=UP, zorder=3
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
    genome = _Genome(scan.markers)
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


def _draw_lods(ax: Axes, genome: _Genome, lods: Floats) -> None:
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
