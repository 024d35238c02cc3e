"""Charts with one named row per item, and numbers down the right side."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from traitnet._core.errors import InputError
from traitnet.plotting.parts.canvas import FONT_SIZE, Canvas, size_in_points, text_width
from traitnet.plotting.parts.colours import GRID, MUTED

_ROW = 14  # points
_FEWEST_ROWS, _MOST_ROWS = 5, 2000


def rows_that_fit(canvas: Canvas, most: int) -> int:
    if canvas.given is None:
        return most
    return min(most, max(int(size_in_points(canvas.given)[1] / FONT_SIZE / 1.2), 1))


def row_panel(canvas: Canvas, labels: Sequence[str], width: float = 5, below: float = 0.75) -> Axes:
    """`width` and `below` are the inches beside the labels and under the rows."""
    if len(labels) > _MOST_ROWS:
        raise InputError(
            f"{len(labels):,} rows are too many for one chart, which holds {_MOST_ROWS:,}. "
            "Name fewer with --nodes."
        )
    widest = max(text_width(label, FONT_SIZE) for label in labels)
    return canvas.panel(width + widest / 72, below + max(len(labels), _FEWEST_ROWS) * _ROW / 72)


def label_rows(
    ax: Axes, labels: Sequence[str], numbers: Sequence[str] = (), heading: str = ""
) -> None:
    """The first row is at y = 0, on top."""
    rows, room = range(len(labels)), max(len(labels), _FEWEST_ROWS)
    ax.set_yticks(rows, labels)
    ax.set_ylim((len(rows) + room) / 2 - 0.4, (len(rows) - room) / 2 - 0.6)
    ax.set_axisbelow(True)
    ax.grid(color=GRID, lw=0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "right"]].set_visible(False)
    if numbers:
        right = ax.secondary_yaxis("right")
        right.set_yticks(rows, numbers, color=MUTED)
        right.set_ylabel(heading, color=MUTED, labelpad=8)
        right.tick_params(length=0)
        right.spines[:].set_visible(False)
