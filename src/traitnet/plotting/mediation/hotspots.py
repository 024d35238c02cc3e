"""How many traits have a trans QTL at each marker, with each hotspot's likeliest driver."""

from typing import Any

import numpy as np

from traitnet.mapping.mediation.mediate import Drivers
from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import SMALL_FONT_SIZE, Canvas
from traitnet.plotting.parts.colours import AFTER, FAINT, UP
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.genome import GenomeAxis
from traitnet.plotting.parts.labels import number, short

_APART = 0.018  # of the genome, between labels


def hotspots(result: Drivers, canvas: Canvas, focus: Focus) -> None:
    genome, ax = GenomeAxis(result.markers), canvas.stack(1, 7.2, 3.0)[0]
    keys, lods = genome.shade(ax), result.counts.columns
    for lod, colour in ((lods[0], FAINT), (lods[-1], AFTER)):
        ax.vlines(genome.x, 0, result.counts[lod], colour, lw=1, rasterized=len(genome.x) > 5000)
        ax.axhline(result.thresholds[float(lod)], color=colour, lw=0.8, ls="--")
        keys.append(legends.line_key(f"LOD above {number(float(lod), 2)}", color=colour))
    keys.append(legends.line_key("the most that chance gives", color=FAINT, lw=0.8, ls="--"))
    table = result.table
    best = (table[table["source"].isin(focus.nodes)] if focus.nodes else table).drop_duplicates(
        "marker"
    )
    top = max(result.counts.to_numpy().max(), *result.thresholds.values())
    named, room = list[float](), _APART * np.ptp(ax.get_xlim())
    for spot in best.to_dict("records"):
        x, y = genome.places[spot["marker"]], spot["targets"]
        ax.plot(x, y, "o", mfc="none", mec=UP, ms=5)
        if isinstance(spot["source"], str) and all(abs(x - other) > room for other in named):
            named.append(x)
            text = f"{short(spot['source'], 14)} {spot['probability']:.2f}"
            place: dict[str, Any] = {
                "xytext": (0, 6),
                "textcoords": "offset points",
                "ha": "center",
                "va": "bottom",
            }
            ax.annotate(text, (x, y), rotation=90, size=SMALL_FONT_SIZE, color=UP, **place)
    ax.set(ylim=(0, 1.5 * top), ylabel="Traits with a trans QTL")
    genome.label(ax)
    label = "hotspot, with its likeliest driver and probability"
    keys.insert(0, legends.line_key(label, ls="", marker="o", mfc="none", mec=UP))
    note = (
        showing(len(named), len(best), "those with room", "names")
        if len(best)
        else "There is none."
    )
    legends.caption(canvas, "Hotspots", note, keys=keys)
