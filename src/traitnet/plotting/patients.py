"""Who has a hit in which gene, and whether it is a coding variant or outlying expression."""

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from traitnet._core.errors import InputError, counted, listing
from traitnet.gene_model.ranking import GeneRanking
from traitnet.plotting.parts.canvas import SMALL_FONT_SIZE, Canvas, text_width
from traitnet.plotting.parts.colours import GRID, HITS, INK, MUTED
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.labels import distinct, percent, short
from traitnet.plotting.parts.legends import LegendEntry, blank, caption, patch_key
from traitnet.plotting.parts.rows import label_rows, row_panel, rows_that_fit

LEAST_HIT = 0.1  # the probability from which a hit is drawn
_MOST_GENES = 30
_MOST_NAMED = 150
_NAMED_COLUMN = 9  # points
_TITLE = "Coding and expression hits, by patient"


def hits_by_patient(ranking: GeneRanking, canvas: Canvas, focus: Focus, ids: bool = False) -> None:
    if ranking.patients is None:
        raise InputError(
            "This ranking was saved without its patients. Save it with `genes --with-patients`."
        )
    hits = ranking.patients
    hits = hits[hits["variant_hit"] + hits["expression_hit"] >= LEAST_HIT]
    with_hits = list(hits["gene"].drop_duplicates())
    genes = list(focus.nodes) or with_hits[: rows_that_fit(canvas, _MOST_GENES)]
    hits = hits[hits["gene"].isin(genes)]
    if hits.empty:
        return blank(canvas, _TITLE, f"Nobody has a hit that is {percent(LEAST_HIT)} likely.")
    hits = hits.assign(row=hits["gene"].map({gene: row for row, gene in enumerate(genes)}))
    everyone = _in_order(hits)
    people = _named(everyone) if ids else everyone
    cases = int((people["status"] == "case").sum())
    gap = max(1, len(people) // 50) if 0 < cases < len(people) else 0
    columns = pd.Series(np.arange(len(people)), people.index) + gap * (people["status"] != "case")

    labels, names = [*distinct(genes).values()], [*distinct(people.index, 24).values()]
    if ids:
        below = 0.75 + max(text_width(name, SMALL_FONT_SIZE) for name in names) / 72
        width = max(1.3 + (len(people) + gap) * _NAMED_COLUMN / 72, 5)
        ax = row_panel(canvas, labels, width, below)
        ax.set_xticks(columns, names, rotation=90, size=SMALL_FONT_SIZE - 1)
    else:
        ax = row_panel(canvas, labels, float(np.clip(len(people) / 12, 5, 8)), 0.55)
        ax.set_xticks([])
    cells, keys = _cells(hits.assign(column=hits["sample"].map(columns)).dropna(subset="column"))
    ax.barh(range(len(genes)), len(people) + gap, 0.84, -0.5, color=GRID, lw=0)
    ax.add_collection(cells)
    counts = [hits["row"][hits["status"] == side].value_counts() for side in ("case", "control")]
    totals = [" : ".join(f"{count.get(row, 0):,}" for count in counts) for row in range(len(genes))]
    label_rows(ax, labels, totals, "With a hit\ncases : controls")
    ax.grid(False)
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="x", length=0)
    ax.set_xlim(-0.5, len(people) + gap - 0.5)
    sides = counted(cases, "case"), counted(len(people) - cases, "control")
    if gap:
        ax.axvline(cases - 0.5 + gap / 2, color=INK, lw=0.8)
    ax.set_xlabel(" | ".join(side for side in sides if not side.startswith("0")))
    empty = [short(gene) for gene in genes if gene not in with_hits]
    groups = counted(ranking.summary.cases, "case"), counted(ranking.summary.controls, "control")
    return caption(
        canvas,
        _TITLE,
        f"A column for each person with a hit at least {percent(LEAST_HIT)} likely, of "
        f"{' and '.join(groups)}.",
        "" if focus.nodes else showing(len(genes), len(with_hits), "the likeliest", "genes"),
        showing(len(people), len(everyone), "as more ids would not fit", "people"),
        f"No such hit in {listing(empty, 4)}." if empty else "",
        keys=keys,
    )


def _in_order(hits: pd.DataFrame) -> pd.DataFrame:
    """Cases and then controls, each as a staircase: by the gene and kind of their likeliest hit."""
    hits = hits.assign(doubt=-hits["variant_hit"] - hits["expression_hit"])
    best = hits.sort_values("doubt", kind="stable").drop_duplicates("sample")
    return best.sort_values(["status", "row", "explained_by", "doubt"]).set_index("sample")


def _named(everyone: pd.DataFrame) -> pd.DataFrame:
    """As many as can be named, with cases and controls in proportion, and some of each."""
    if len(everyone) <= _MOST_NAMED:
        return everyone
    cases, controls = (everyone[everyone["status"] == status] for status in ("case", "control"))
    room = round(_MOST_NAMED * len(controls) / len(everyone))
    room = min(max(room, len(controls) > 0), _MOST_NAMED - (len(cases) > 0))
    return pd.concat([cases.head(_MOST_NAMED - room), controls.head(room)])


def _cells(hits: pd.DataFrame) -> tuple[PolyCollection, list[LegendEntry]]:
    """A cell is shared between the two kinds of hit, in proportion to their probabilities."""
    x, top = hits["column"].to_numpy(), hits["row"].to_numpy() - 0.42
    coding, expression = hits["variant_hit"].to_numpy(), hits["expression_hit"].to_numpy()
    chance = np.minimum(coding + expression, 1)
    split, high = top + 0.84 * coding / (coding + expression), hits["z"].to_numpy() > 0
    half = 0.42 if x.max() < _MOST_NAMED else 0.5
    parts = {
        "coding": (coding > 0, top, split),
        "low expression": ((expression > 0) & ~high, split, top + 0.84),
        "high expression": ((expression > 0) & high, split, top + 0.84),
    }
    boxes, colours, keys = [], [], []
    for kind, (present, start, end) in parts.items():
        corners = [(x - half, start), (x + half, start), (x + half, end), (x - half, end)]
        boxes += list(np.array(corners).transpose(2, 0, 1)[present])
        colours += [to_rgba(HITS[kind], _opacity(p)) for p in chance[present]]
        if present.any():
            keys.append(patch_key(kind, fc=HITS[kind]))
    keys += [patch_key(f"{percent(p)} likely", fc=(MUTED, _opacity(p))) for p in (1, 0.25)]
    keys.append(patch_key("no hit", fc=GRID))
    cells = PolyCollection(boxes, facecolors=colours, linewidths=0, rasterized=len(boxes) > 5000)
    return cells, keys


def _opacity(probability: float) -> float:
    return min(0.15 + 0.85 * float(probability), 1)
