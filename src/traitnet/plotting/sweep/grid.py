"""A sweep of two nodes, as heat maps or surfaces."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import ListedColormap

from traitnet._core.arrays import Floats
from traitnet.experiments.sweep import Sweep
from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import SMALL_FONT_SIZE, Canvas
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import MUTED, UNSETTLED, Scale, risk_shade
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.parts.labels import UNKNOWN_DIRECTIONS
from traitnet.plotting.sweep.axes import label_axis, positions, sweep_title
from traitnet.plotting.sweep.bands import require_discrete

_MOST_MAPS = 6
_MOST_SURFACES = 4
_MOST_STATES = 8


def heatmap(sweep: Sweep, canvas: Canvas, focus: Focus) -> None:
    grid = _Grid(sweep, canvas, focus)
    if rows := grid.strongest_rows(_MOST_MAPS):
        scale = Scale.covering(grid.changes.information[rows])
        shades = grid.changes.shades(scale)
        axes = canvas.panels(len(rows), *_map_size(len(rows)))
        for ax, row in zip(axes, rows, strict=True):
            grid.map(ax, row, shades[row], cmap=legends.EFFECT_COLOURS, clim=(-1, 1))
        if (grid.changes.unsettled & ~np.isnan(shades))[rows].any():
            grid.ranged = (
                f"Where an effect {UNKNOWN_DIRECTIONS}, colour is the middle of its range."
            )
        legends.effect_bars(partial(_bar_beside, axes), scale, grid.risks(rows))
    grid.finish(rows)


def states(sweep: Sweep, canvas: Canvas, focus: Focus) -> None:
    require_discrete(sweep, focus)
    grid = _Grid(sweep, canvas, focus, discrete=True)
    grid.names = focus.pick(grid.sizes, canvas.room(2))
    rows = [row for name in grid.names for row in grid.rows(name)[: canvas.room(_MOST_STATES)]]
    if rows := sorted(rows):
        axes = canvas.panels(len(rows), *_map_size(len(rows)))
        # The risk of a rare disease would be one colour on a scale that ends at 1.
        top = np.nan_to_num(grid.changes.after[rows]).max()
        top = top if 0 < top < 0.5 else 1
        for ax, row in zip(axes, rows, strict=True):
            mesh = grid.map(ax, row, grid.changes.after[row], cmap="viridis", clim=(0, top))
        _bar_beside(axes, mesh, label="Probability")
    grid.finish(rows)


def surface(sweep: Sweep, canvas: Canvas, focus: Focus) -> None:
    grid = _Grid(sweep, canvas, focus)
    if rows := grid.strongest_rows(_MOST_SURFACES):
        scale = Scale.covering(grid.changes.information[rows])
        axes = canvas.panels(len(rows), 3.8, 3.3, projection="3d")
        canvas.widen_margins(0.25)  # layout does not see the label of z
        for ax, row in zip(axes, rows, strict=True):
            grid.surface(ax, row, scale)
        legends.effect_bars(partial(_bar_beside, axes), scale, grid.risks(rows))
    grid.finish(rows)


class _Grid:
    def __init__(
        self, sweep: Sweep, canvas: Canvas, focus: Focus, discrete: bool | None = None
    ) -> None:
        self.sweep, self.canvas, self.focus = sweep, canvas, focus
        self.changes = Changes(sweep.response)
        self.sizes = self.changes.responders(discrete)
        self.names: list[str] = []
        self.ranged = ""
        self.yellow = False  # whether any cell has the colour of an unknown sign
        self.swept = [sweep.network[name] for name in sweep.nodes]
        self.x, self.y = map(positions, self.swept, map(np.unique, sweep.points))

    def rows(self, name: str) -> list[int]:
        """Those that move most come first, or the highest of an ordered node."""
        rows: list[int] = self.changes.telling_lines(name).tolist()
        if self.sweep.network[name].has_liability:
            return rows[::-1]
        return sorted(rows, key=lambda row: -self.changes.reach[row])

    def strongest_rows(self, most: int) -> list[int]:
        self.names = self.focus.pick(self.sizes, self.canvas.room(most))
        return [self.rows(name)[0] for name in self.names]

    def risks(self, rows: list[int]) -> list[bool]:
        return [self.changes.node_of(row).has_liability for row in rows]

    def map(self, ax: Axes, row: int, values: Floats, **colours: Any) -> QuadMesh:
        mesh = ax.pcolormesh(self.x, self.y, self._cells(values), rasterized=True, **colours)
        unsettled = np.isnan(values) & self.sweep.response.possible
        if unsettled.any():
            self.yellow = True
            cells = self._cells(np.where(unsettled, 0, np.nan))
            ax.pcolormesh(self.x, self.y, cells, cmap=ListedColormap([UNSETTLED]), rasterized=True)
        ax.spines[:].set_visible(True)
        self._label(ax, row)
        return mesh

    def best_view(self, row: int) -> float:
        """Seen from its lowest corner, a surface hides least of itself."""
        corners = self._cells(self.changes.change[row])[[0, 0, -1, -1], [0, -1, -1, 0]]
        return (-125, -55, 55, 125)[np.nan_to_num(corners).argmin()]

    def surface(self, ax: Any, row: int, scale: Scale) -> None:
        (is_risk,), before = self.risks([row]), self.changes.before[row]
        heights = self._cells((self.changes.after if is_risk else self.changes.jsi)[row])
        heights = np.where(np.isfinite(heights), heights, np.nan)
        if np.isfinite(heights).any():
            x, y = np.meshgrid(self.x, self.y)
            lined = {"edgecolor": (0, 0, 0, 0.35), "linewidth": 0.2}
            faces = ax.plot_surface(
                x, y, heights, cmap=legends.EFFECT_COLOURS, vmin=-1, vmax=1, **lined
            )
            levels = np.asarray(faces.get_array())
            faces.set_array(risk_shade(before, levels) if is_risk else scale.position(levels))
        ax.view_init(24, self.best_view(row))
        ax.set_box_aspect((1, 1, 0.9), zoom=0.84)
        ax.set_zlabel("Risk" if is_risk else "jsi", labelpad=6)
        ax.tick_params(labelsize=SMALL_FONT_SIZE, pad=0)
        ax.tick_params(axis="z", pad=3)
        self._label(ax, row)
        for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
            axis.set_pane_color("#f7f8f9")
        ax.locator_params(axis="z", nbins=5)

    def finish(self, rows: list[int]) -> None:
        title, note = sweep_title(self.sweep), self.changes.elsewhere_note()
        if not rows:
            return legends.blank(self.canvas, title, note=note)
        possible, flat = self.sweep.response.possible, self.canvas.first.name != "3d"
        unsettled = np.isnan(self.changes.jsi[rows][:, possible]).any()
        keys = (
            [legends.patch_key(UNKNOWN_DIRECTIONS, fc=UNSETTLED, ec=MUTED)] if self.yellow else []
        )
        notes = (
            self.ranged,
            self.focus.left_out(len(self.names), len(self.sizes)),
            "" if possible.all() else "Impossible combinations are blank.",
            f"A surface is blank where it {UNKNOWN_DIRECTIONS}." if unsettled and not flat else "",
        )
        return legends.caption(self.canvas, title, *notes, note, keys=keys)

    def _cells(self, values: Floats) -> Floats:
        return values.reshape(len(self.x), len(self.y)).T

    def _label(self, ax: Axes, row: int) -> None:
        label_axis(ax, self.swept[0], "x")
        label_axis(ax, self.swept[1], "y")
        legends.panel_title(ax, self.changes.label(row, whole=True))


def _map_size(count: int) -> tuple[float, float]:
    return (3.6, 3.3) if count == 1 else (2.3, 2.3)


def _bar_beside(axes: list[Axes], colours: Any, **options: Any) -> Any:
    shrink = 0.7 if len(axes) <= 3 else 0.4
    return axes[0].figure.colorbar(colours, ax=axes, shrink=shrink, aspect=16, pad=0.03, **options)
