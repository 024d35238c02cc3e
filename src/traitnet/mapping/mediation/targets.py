"""The mediators of some traits' QTLs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, listing, log
from traitnet._core.parallel import Workers
from traitnet.data.dataset import Dataset
from traitnet.genetics.chromosomes import SEX_COLUMNS
from traitnet.mapping.further import with_further_peaks
from traitnet.mapping.mediation.candidates import CIS, Locus, Ranked, places_at, ranked
from traitnet.mapping.mediation.pairs import Pairs, joined_pairs
from traitnet.mapping.panel import Panel, is_quantity
from traitnet.mapping.scan import Scanned, Scanning, scanned

_DOUBT = 5.0  # the odds against a QTL, over its genome-wide p-value


def scanned_alone(
    data: Dataset, related: bool, targets: Sequence[str], scanning: Scanning, workers: Workers
) -> tuple[Scanned, Panel]:
    """The scan of the targets, and its panel with all the other traits after them."""
    others = [
        i
        for i, v in enumerate(data.variables)
        if v.is_response and v.name not in targets
        if not v.sex and v.name.lower() not in SEX_COLUMNS
    ]
    first = sorted(set(range(len(data.variables))).difference(others))
    numbered = replace(data, samples=tuple(map(str, range(len(data)))))
    found = scanned(numbered.keep(first), related, scanning, workers)
    others = [i for i in others if data.variables[i].role == "trait"]
    others = [i for i in others if is_quantity(data.variables[i])]
    others.sort(key=lambda i: data.variables[i].name)
    whole = data.keep(first + others).take(np.array(found.panel.data.samples, dtype=np.intp))
    traits = *found.panel.traits, *range(len(first), len(whole.variables))
    return found, replace(found.panel, data=whole, traits=traits)


def possible_sources(panel: Panel) -> Ints:
    """Every trait but the outcomes."""
    return np.flatnonzero([panel.data.variables[i].role == "trait" for i in panel.traits])


def mediators(
    found: Scanned, panel: Panel, targets: Sequence[str], window: float | None, workers: Workers
) -> Pairs:
    """Every other trait as a mediator of each significant QTL of the targets."""
    names, sources = panel.names(panel.traits), possible_sources(panel)
    if len(names) < 2:
        raise InputError(
            f"The data have no trait that could mediate for {listing(targets)}. Add a table of "
            "traits, such as expression levels."
        )
    peaks = with_further_peaks(found.panel, found.peaks, found.thresholds, workers)
    peaks = peaks.take(np.isin(peaks.trait, [i for i, x in enumerate(names) if x in targets]))
    peaks = peaks.take(
        peaks.lod > np.where(np.isnan(peaks.lod_given), found.thresholds[peaks.trait], -1)
    )
    if without := sorted(set(targets).difference(names[i] for i in peaks.trait)):
        log.warning("No significant QTL, so nothing to mediate: %s. See --alpha.", listing(without))
    homes = panel.chromosome_of[peaks.marker]
    places = places_at(panel, np.transpose([peaks.marker, peaks.low, peaks.high]), window)
    tasks = []
    for trait, marker, home, row in zip(peaks.trait, peaks.marker, homes, places, strict=True):
        others = peaks.marker[(peaks.trait == trait) & (homes == home) & (peaks.marker != marker)]
        heritability = float(panel.polygenic.heritability[trait]) if panel.polygenic else 0.0
        locus = Locus(int(marker), others.tolist(), heritability, row, bool(row[trait] == CIS))
        tasks.append((int(trait), locus))
    p_values = found.p_values(peaks.trait, np.fmax(peaks.lod, peaks.lod_given))
    real = 1 / (1 + _DOUBT * len(targets) * p_values)
    results = workers.map(_of_one_qtl, (panel, sources), tasks, "Mediators")
    tested = {trait for trait, _ in tasks}.union(*(x.sources.tolist() for x in results))
    if tasks and (untested := [names[i] for i in sources if i not in tested]):
        reason = "too few individuals, no variation, or the target's own values"
        log.info("Not tested as mediators, having %s: %s.", reason, listing(untested, 3))
    return joined_pairs(
        Pairs(
            x.sources,
            np.full_like(x.sources, trait),
            np.full_like(x.sources, locus.marker),
            sure * x.probability,
            sure * x.direct,
            x.moments,
        )
        for x, (trait, locus), sure in zip(results, tasks, real, strict=True)
    )


def _of_one_qtl(job: tuple[Panel, Ints], task: tuple[int, Locus]) -> Ranked:
    (panel, sources), (trait, locus) = job, task
    return ranked(panel, locus, panel.values([trait])[0], sources[sources != trait], pooled=False)
