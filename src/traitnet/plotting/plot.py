"""The figure that suits each kind of result. Matplotlib loads only when one is drawn."""

from __future__ import annotations

from collections.abc import Sequence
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
from traitnet.mapping.scan import Scan
from traitnet.network.network import Network
from traitnet.plotting.kinds import ITEMS, check_figure_path, choose_kind, sweep_subject
from traitnet.plotting.parts.focus import Focus

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUBJECTS: dict[type, str] = {
    Network: "network",
    Effect: "effect",
    Screen: "screen",
    JunctionTree: "junctiontree",
    Recovery: "recovery",
    Scan: "scan",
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
    """Draw a network, or the result of an analysis.

    Parameters
    ----------
    result
        A network, or what `perturb`, `sweep`, `screen`, `junction_tree`, `recovery`, `scan` or
        `rank_genes` returned.
    file
        Where to save the figure: a .png, .svg or .pdf file. Without it, pyplot holds the figure,
        so that a notebook shows it.
    kind
        Which figure. The first of each list is the default, and docs/figures.md describes them.

        - A network: network, junction-tree, moral, traces.
        - A junction tree: junction-tree, moral.
        - An effect: network, ranked, belief.
        - A sweep of one node: curves, change, states. Of two: heatmap, surface, states.
        - A screen: heatmap.
        - A recovery: curves, edges.
        - A scan: lod, peaks.
        - A gene ranking: posterior, patients, named-patients.
    ax
        A Matplotlib panel to draw on, in place of a new figure. Only one panel is then drawn. A
        surface needs one made with `projection="3d"`.
    around
        A node whose Markov blanket is picked out in a network, or to which a result is limited.
    nodes
        The nodes, traits or genes to show, as names or patterns such as "Cyp*". By default, as many
        of the most telling as can be read.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel, which is `ax` if that is given. Its `.figure.axes` has them all.

    Raises
    ------
    InputError
        If the result has no such kind of figure, or that kind has no use for an option. Traces take
        neither `nodes` nor `around`, a scan or gene ranking has no `around`, and only a network and
        its moral graph take both at once.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> cause, noise = np.random.default_rng(1).normal(size=(2, 200))
    >>> network = tn.learn(pd.DataFrame({"Lep": cause, "weight": cause + noise}))
    >>> ax = tn.plot(network, "network.png")
    >>> effect = tn.perturb(network, given={"Lep": 1})
    >>> tn.plot(effect, "ranked.svg", kind="ranked").get_xlabel()
    'Change, in prior SDs'
    """
    subject = _subject_of(result)
    kind = choose_kind(subject, kind, nodes, around)
    if file is not None:
        check_figure_path(file)
    if subject in ITEMS:
        names = result.thresholds.index if isinstance(result, Scan) else result.table["gene"]
        focus = Focus(tuple(matching(nodes, dict.fromkeys(names), ITEMS[subject], "the result")))
    else:
        focus = Focus.of(result if isinstance(result, Network) else result.network, nodes, around)

    from traitnet.plotting.catalogue import FIGURES
    from traitnet.plotting.parts.canvas import drawing

    with drawing(ax, file) as canvas:
        FIGURES[subject][kind](result, canvas, focus)
    return canvas.first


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
