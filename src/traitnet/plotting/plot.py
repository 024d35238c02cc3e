"""The figure that suits each kind of result. Matplotlib loads only when one is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike
from traitnet.plotting.kinds import ITEMS, KINDS, check_figure_path, drawer_of, sweep_subject
from traitnet.plotting.parts.focus import Focus

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(
    result: Any,
    file: PathLike | None = None,
    *,
    kind: str | None = None,
    ax: Axes | None = None,
    around: str | None = None,
    nodes: str | Sequence[str] | None = None,
) -> Axes:
    """Draw a network, or the result of any analysis. docs/figures.md lists the kinds.

    `nodes` (names or patterns) says which nodes, traits or genes to show, and `around` picks one
    Markov blanket. With `file` (.png, .svg or .pdf) the figure is saved; without, pyplot holds it.
    Returns the first panel, which is `ax` if that is given; `.figure.axes` has them all.
    """
    subject = type(result).__name__.lower()
    if subject not in KINDS:
        raise InputError(
            f"Cannot draw a {type(result).__name__}. Give a network (tn.load reads one from a "
            "file) or a result itself, such as that of tn.perturb, and not its table."
        )
    if subject == "sweep":
        subject = sweep_subject(len(result.nodes))
    module, function = drawer_of(subject, kind).split(":")
    if file is not None:
        check_figure_path(file)
    if subject in ITEMS:
        names = result.thresholds.index if subject == "scan" else result.table["gene"]
        focus = Focus.among(dict.fromkeys(names), ITEMS[subject], nodes, around)
    else:
        focus = Focus.of(getattr(result, "network", result), nodes, around)

    from traitnet.plotting.parts.canvas import drawing

    with drawing(ax, file) as canvas:
        getattr(import_module(f"traitnet.plotting.{module}"), function)(result, canvas, focus)
    return canvas.first
