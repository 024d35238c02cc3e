"""The posterior probability that each of the leading genes is causal."""

from traitnet._core.errors import counted
from traitnet.gene_model.ranking import CALL_LEVEL, GeneRanking
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.colours import BEFORE, INK, MECHANISMS
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.labels import distinct
from traitnet.plotting.parts.legends import caption, line_key, patch_key
from traitnet.plotting.parts.rows import label_rows, row_panel, rows_that_fit

_FEWEST_GENES, _MOST_GENES = 20, 50
_RUNNERS_UP = 5
_UNCLEAR = "no clear mechanism"


def posterior(ranking: GeneRanking, canvas: Canvas, focus: Focus) -> None:
    table, summary = ranking.table, ranking.summary
    if focus.nodes:
        table = table[table["gene"].isin(focus.nodes)]
    else:
        count = min(max(len(ranking.calls) + _RUNNERS_UP, _FEWEST_GENES), _MOST_GENES)
        table = table.head(rows_that_fit(canvas, count))
    table = table.reset_index(drop=True)
    labels = list(distinct(table["gene"]).values())
    ax = row_panel(canvas, labels)
    keys = []
    mechanisms = table["mechanism"].where(table["mechanism"].isin(MECHANISMS), _UNCLEAR)
    for mechanism, colour in (MECHANISMS | {_UNCLEAR: BEFORE}).items():
        if len(genes := table[mechanisms == mechanism]):
            ax.barh(genes.index, genes["pip"], 0.68, color=colour, label=mechanism)
            keys.append(patch_key(mechanism, color=colour))
    if called := int((table["q"] <= CALL_LEVEL).sum()):
        ax.axhline(called - 0.5, color=INK, lw=0.8, ls="--")
        keys.append(line_key(f"above: called at q ≤ {CALL_LEVEL}", c=INK, lw=0.8, ls="--"))
    ax.set(xlim=(0, 1), xlabel="Posterior probability of being causal")
    cases, controls = table["carriers_cases"], table["carriers_controls"]
    counts = [f"{one:,} : {other:,}" for one, other in zip(cases, controls, strict=True)]
    label_rows(ax, labels, counts if (cases + controls).any() else (), "Carriers\ncases : controls")
    caption(
        canvas,
        f"{len(ranking.calls):,} of {counted(len(ranking.table), 'gene')} called",
        f"From {counted(summary.cases, 'case')} and {counted(summary.controls, 'control')}.",
        "" if focus.nodes else showing(len(table), len(ranking.table), "the likeliest", "genes"),
        keys=keys,
    )
