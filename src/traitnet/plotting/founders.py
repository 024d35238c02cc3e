"""Each founder's effect at the peaks of a scan."""

import numpy as np

from traitnet._core.errors import InputError
from traitnet.mapping.scan import Scan
from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import FONT_SIZE, SMALL_FONT_SIZE, Canvas
from traitnet.plotting.parts.colours import AFTER, MUTED
from traitnet.plotting.parts.focus import Focus, showing
from traitnet.plotting.parts.labels import locus_text, number, short

_PANELS = 6


def effects(scan: Scan, canvas: Canvas, focus: Focus) -> None:
    found, peaks = scan.founder_effects, scan.peaks
    if found.empty:
        raise InputError(
            "The figure founders needs a scan on the probabilities of more than two founders. "
            "Use `--kind lod`."
        )
    peaks = peaks[peaks["marker"].isin(found["marker"])]
    peaks = peaks[peaks["trait"].isin(focus.nodes)] if focus.nodes else peaks
    peaks = peaks[peaks["significant"].fillna(~peaks["trait"].duplicated()).astype(bool)]
    if peaks.empty:
        return legends.blank(canvas, "Founder effects", "No peak passes its threshold.")
    shown = peaks.head(canvas.room(_PANELS))
    rows = found.groupby(["trait", "marker"]).size().max()
    axes = canvas.panels(len(shown), 2.6, 1.15 + 0.17 * rows)
    for ax, (_, peak) in zip(axes, shown.iterrows(), strict=True):
        effects = found[(found["trait"] == peak["trait"]) & (found["marker"] == peak["marker"])]
        places = np.arange(len(effects))
        ax.axvline(0, color=MUTED, lw=0.6)
        ax.errorbar(
            effects["effect"], places, xerr=1.96 * effects["se"], fmt="o", color=AFTER, ms=4, lw=1
        )
        ax.set_yticks(places, [short(founder, 12) for founder in effects["founder"]])
        ax.set_ylim(len(effects) - 0.5, -0.5)
        ax.locator_params(axis="x", nbins=4)
        data, marker = scan.panel.data, peak["marker"]
        transform = data.variables[data.names[peak["trait"]]].transform
        scale = f" ({transform.kind})" if transform and not transform.automatic else ""
        ax.set_xlabel(f"Effect on {short(peak['trait'], 24)}{scale}", size=SMALL_FONT_SIZE)
        facts = locus_text(marker, data.genome.locus(marker)), f"LOD {number(peak['lod'])}"
        ax.set_title(f"{short(marker, 28)}\n{', '.join(filter(None, facts))}", size=FONT_SIZE)
    label = "all copies from this founder, against the mean; 95% interval"
    keys = [legends.line_key(label, marker="o", color=AFTER, ms=4)]
    cut = showing(len(shown), len(peaks), "the highest", "peaks")
    return legends.caption(canvas, "Founder effects", cut, keys=keys)
