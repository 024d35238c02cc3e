"""A QTL's LOD given each candidate mediator."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from traitnet.data.dataset import natural_key
from traitnet.mapping.mediation.mediate import Mediation
from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import FONT_SIZE, SMALL_FONT_SIZE, Canvas
from traitnet.plotting.parts.colours import AFTER, FAINT, MUTED, UP
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.genome import GenomeAxis
from traitnet.plotting.parts.labels import short

_PANELS, _NAMED = 4, 3
_NOTABLE = 0.1  # a probability
_MOST_VECTOR_DOTS = 5000


def given(result: Mediation, canvas: Canvas, focus: Focus) -> None:
    title, table = "The LOD that is left, given each candidate", result.table
    if focus.nodes:
        table = table[table["target"].isin(focus.nodes)]
    if table.empty:
        return legends.blank(canvas, title, "There is no candidate to show.")
    # Among all pairs, each source has a marker of its own, and a target gets one panel.
    groups = list(table.groupby(["target", "marker"] if result.by_qtl else ["target"], sort=False))
    shown, genome = groups[: canvas.room(max(_PANELS, len(focus.nodes)))], _genes(result)
    axes, keys = canvas.stack(len(shown), 7.2, 2.6 if len(shown) == 1 else 1.7), []
    for ax, (names, rows) in zip(axes, shown, strict=True):
        keys = genome.shade(ax)
        x, whole = rows["source"].map(genome.places), rows["lod"].round(4).mode().max()
        # A candidate with gaps has a lower LOD to begin with, which is not a drop.
        y = rows["lod_given"] + (whole - rows["lod"]) * result.by_qtl
        ax.scatter(x, y, 7, AFTER, lw=0, alpha=0.6, rasterized=len(x) > _MOST_VECTOR_DOTS)
        if result.by_qtl:
            ax.axhline(whole, color=MUTED, lw=0.8, ls="--")
            keys.append(legends.line_key("without a candidate", color=MUTED, lw=0.8, ls="--"))
        else:
            ax.vlines(x, y, rows["lod"], FAINT, lw=0.8, zorder=0.9)
            keys.append(legends.line_key("drop from the LOD at its anchor", color=FAINT, lw=0.8))
        ax.set(
            ylim=(0, 1.1 * max(y.max(), whole if result.by_qtl else rows["lod"].max(), 1)),
            ylabel="LOD",
        )
        best = rows.assign(x=x, y=y)[:_NAMED]
        _name(ax, best[(best["probability"] >= _NOTABLE) | (np.arange(len(best)) == 0)])
        heading = " at ".join(short(str(name), 30) for name in names)
        if canvas.given:
            legends.panel_title(ax, heading)
        else:
            ax.set_title(heading, size=FONT_SIZE, weight="bold", pad=3)
    genome.label(axes[-1])
    placed = result.traits["chromosome"].notna().any()
    axes[-1].set_xlabel(
        f"{axes[-1].get_xlabel()} of the candidate" if placed else "Candidates, by name"
    )
    keys.insert(
        0, legends.line_key("likeliest, with probability", ls="", marker="o", mfc="none", mec=UP)
    )
    what = "QTLs" if result.by_qtl else "targets"
    cut = showing(len(shown), len(groups), "those with the likeliest candidates", what)
    return legends.caption(canvas, title, cut, keys=keys)


def _genes(result: Mediation) -> GenomeAxis:
    """Chromosomes in their natural order, and then the traits that have none."""
    traits = result.traits.rename(columns={"trait": "marker"})
    homes = traits["chromosome"].fillna("").tolist()
    order = sorted(range(len(homes)), key=lambda i: (not homes[i], natural_key(homes[i])))
    return GenomeAxis(traits.take(order))


def _name(ax: Axes, best: pd.DataFrame) -> None:
    """Rings, and labels that keep a line apart."""
    ax.scatter(best["x"], best["y"], 40, "none", edgecolors=UP, zorder=3, clip_on=False)
    top, floor, middle = ax.get_ylim()[1], 0.0, np.mean(ax.get_xlim())
    for row in best.sort_values("y").to_dict("records"):
        floor = max(row["y"], floor + 0.06 * top)
        side = 1 if row["x"] < middle else -1
        ax.annotate(
            f"{short(row['source'], 24)} {row['probability']:.2f}",
            (row["x"], row["y"]),
            (7 * side, floor),
            textcoords=("offset points", "data"),
            ha="left" if side > 0 else "right",
            va="center",
            size=SMALL_FONT_SIZE,
            color=UP,
            bbox={"fc": "white", "alpha": 0.8, "lw": 0, "pad": 0.5},
        )
        floor += 0.06 * top
