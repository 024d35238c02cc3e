"""The figure that suits each kind of result. Matplotlib loads only when one is drawn."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike
from traitnet._core.names import matching
from traitnet.experiments.perturb import Effect
from traitnet.experiments.screen import Screen
from traitnet.experiments.sweep import Sweep
from traitnet.gene_model.ranking import GeneRanking
from traitnet.inference.exact.junction import JunctionTree
from traitnet.learning.recovery import Recovery
from traitnet.mapping.mediation.mediate import Drivers, Mediation
from traitnet.mapping.scan import Scan
from traitnet.network.network import Network
from traitnet.plotting.kinds import ITEMS, check_figure_path, choose_kind, sweep_subject
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.sweep.homozygotes import at_homozygotes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUBJECTS: dict[type, str] = {
    Network: "network",
    Effect: "effect",
    Screen: "screen",
    JunctionTree: "junctiontree",
    Recovery: "recovery",
    Scan: "scan",
    Drivers: "drivers",
    Mediation: "mediation",
    GeneRanking: "generanking",
}


def plot(
    result: Any,
    file: PathLike | None = None,
    *,
    kind: str | None = None,
    ax: Axes | None = None,
    around: str | None = None,
    nodes: str | Sequence[str] | None = None,
) -> Axes:
    """Draw the result and return the first panel. `traitnet.plot` describes the options."""
    subject = _subject_of(result)
    kind = choose_kind(subject, kind, nodes, around)
    if file is not None:
        check_figure_path(file)
    if subject in ITEMS:
        names = dict.fromkeys(_items(result))
        focus = Focus(tuple(matching(nodes, names, ITEMS[subject], "the result")))
    else:
        focus = Focus.of(result if isinstance(result, Network) else result.network, nodes, around)

    if isinstance(result, Sweep):
        result = at_homozygotes(result)

    from traitnet.plotting.catalogue import FIGURES
    from traitnet.plotting.parts.canvas import drawing

    with drawing(ax, file) as canvas:
        FIGURES[subject][kind](result, canvas, focus)
    return canvas.first


def _items(result: Scan | Mediation | GeneRanking) -> Iterable[str]:
    if isinstance(result, Mediation):
        return result.traits["trait"]
    return result.thresholds.index if isinstance(result, Scan) else result.table["gene"]


def _subject_of(result: object) -> str:
    if isinstance(result, Sweep):
        return sweep_subject(len(result.nodes))
    for result_type, subject in _SUBJECTS.items():
        if isinstance(result, result_type):
            return subject
    raise InputError(
        f"Cannot draw a {type(result).__name__}. Give a network (tn.load reads one from a "
        "file) or a result itself, such as that of tn.perturb, and not its table."
    )
