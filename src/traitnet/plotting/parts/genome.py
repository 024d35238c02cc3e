"""The genome as a horizontal axis."""

from itertools import compress

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import FONT_SIZE, size_in_points, text_width
from traitnet.plotting.parts.colours import GRID
from traitnet.plotting.parts.labels import short

_GAP = 0.012  # of the genome's length, between chromosomes


class GenomeAxis:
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
