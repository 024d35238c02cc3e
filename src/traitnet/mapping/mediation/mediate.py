"""The three questions of `mediate`, and their tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.names import Names, matching
from traitnet._core.parallel import Workers
from traitnet.data.dataset import Dataset
from traitnet.data.display import Displayed
from traitnet.genetics.replication import unweighted
from traitnet.mapping.locations import locations, marker_positions
from traitnet.mapping.mediation.anchors import Anchors, found_anchors, given_anchors
from traitnet.mapping.mediation.candidates import CIS
from traitnet.mapping.mediation.direct import direct_effects
from traitnet.mapping.mediation.hotspots import drivers, hotspots
from traitnet.mapping.mediation.pairs import (
    DISAGREEING,
    LEAST_PROBABILITY,
    Pairs,
    joined_pairs,
    pair_moments,
    reconciled,
    total_effects,
)
from traitnet.mapping.mediation.targets import mediators, possible_sources, scanned_alone
from traitnet.mapping.panel import Panel, is_quantity
from traitnet.mapping.scan import Scanned, Scanning, adjusted_for_scan, scan_order, scanned

ALL_PAIRS, ALL_CANDIDATES = 1000, 100_000  # up to so many rows, the unlikely ones are listed too
MOST_SOURCES = 15_000
_UNSEEN_QTLS = 3  # for each that is certain among all traits


@dataclass(frozen=True, eq=False, repr=False)
class Mediation(Displayed):
    """`table` has the pairs, best first. `traits` and `markers` say where they lie."""

    title: str
    table: pd.DataFrame
    traits: pd.DataFrame  # trait, chromosome, position
    markers: pd.DataFrame  # marker, chromosome, position
    by_qtl: bool = False  # whether `marker` is the target's QTL, and not the source's anchor


@dataclass(frozen=True, eq=False)
class Drivers(Mediation):
    """`table` has each hotspot's candidates, and `members` its targets."""

    members: dict[str, list[str]] = field(default_factory=dict)  # by marker, the strongest first
    counts: pd.DataFrame = field(default_factory=pd.DataFrame)  # trans QTLs by marker and least LOD
    thresholds: dict[float, float] = field(default_factory=dict)  # by LOD, what chance can give


def mediate(
    data: Dataset,
    source: Names | None,
    target: Names | None,
    anchors: Sequence[tuple[str, str]] | None,
    scanning: Scanning,
    workers: Workers,
) -> Mediation:
    """A target's mediators or, given sources, anchors or no target, the sources' effects."""
    sources, targets = (
        _traits_named(data, source, "--source"),
        _traits_named(data, target, "--target"),
    )
    data, related = _prepared(data, scanning)
    if targets and not sources and anchors is None:
        found, panel = scanned_alone(data, related, targets, scanning, workers)
        pairs = mediators(found, panel, targets, scanning.cis_window, workers)
        if len(pairs.source) > ALL_CANDIDATES:
            pairs = pairs.take(pairs.probability >= LEAST_PROBABILITY)
        table = _pair_table(
            panel, pairs, np.array(panel.names(panel.markers), object)[pairs.marker]
        )
        return Mediation(f"Mediators of {listing(targets, 3)}", table, *_positions(panel), True)
    found = scanned(data, related, scanning, workers)
    panel, peaks = found.panel, found.peaks
    places = locations(panel, peaks.trait, peaks.marker, scanning.cis_window)
    p_values = np.ones(len(places))
    notable = peaks.lod > 0.9 * found.thresholds[peaks.trait]
    p_values[notable] = found.p_values(peaks.trait[notable], peaks.lod[notable])
    if anchors is None:
        anchored = found_anchors(found, possible_sources(panel), places, p_values, scanning.alpha)
    else:
        anchored = given_anchors(panel, anchors)
    # Only QTLs that no chance cluster could give tell how common they are.
    certain = (p_values < 0.05 / len(panel.traits)) & (places != CIS)
    qtls = (_UNSEEN_QTLS * certain.sum() + 0.5) / len(panel.traits)
    pairs = _effects(found, anchored, sources, targets, min(qtls, 3.0), workers)
    names = panel.names(panel.markers)
    labels = np.array([" ".join(names[i] for i in markers) for markers in anchored.markers], object)
    table = _pair_table(panel, pairs, labels[anchored.sources.searchsorted(pairs.source)], anchored)
    title = (
        f"Targets of {listing(sources, 3) if sources else counted(len(labels), 'anchored trait')}"
    )
    return Mediation(title, table, *_positions(panel))


def find_drivers(data: Dataset, scanning: Scanning, workers: Workers) -> Drivers:
    """The hotspots, each with the genes that may drive it."""
    found = scanned(*_prepared(data, scanning), scanning, workers)
    panel, peaks = found.panel, found.peaks
    places = locations(panel, peaks.trait, peaks.marker, scanning.cis_window)
    spots = hotspots(found, places, scanning, workers)
    traits, markers = _positions(panel)
    names, rows = traits["trait"].to_numpy(), list[tuple[Any, ...]]()
    results = drivers(found, spots.found, scanning.cis_window, workers)
    for spot, ranked in zip(spots.found, results, strict=True):
        order = np.argsort(-ranked.probability, kind="stable")
        order = order[: max(3, (ranked.probability >= LEAST_PROBABILITY).sum())]
        best = [*zip(names[ranked.sources[order]], ranked.probability[order], strict=True)]
        hotspot = *markers.iloc[spot.marker], len(spot.targets)
        rows += [(*hotspot, *candidate) for candidate in best or [(None, np.nan)]]
    columns = [*markers.columns, "targets", "source", "probability"]
    table = pd.DataFrame(rows, columns=columns).astype({"targets": int, "probability": float})
    members = {markers["marker"][x.marker]: names[x.targets].tolist() for x in spots.found}
    lods = spots.lods.round(2).tolist()
    counts = pd.DataFrame(spots.counts.T, pd.Index(markers["marker"]), lods)
    thresholds = dict(zip(lods, spots.thresholds.tolist(), strict=True))
    title = f"Drivers of {counted(len(members), 'hotspot')}"
    return Drivers(title, table, traits, markers, False, members, counts, thresholds)


def _traits_named(data: Dataset, words: Names | None, option: str) -> list[str]:
    named = [
        data.variables[data.index(x)] for x in matching(words, data.names, "trait", "the data")
    ]
    usable = [v.name for v in named if v.is_response and is_quantity(v)]
    if named and not usable:
        variable = named[0]
        what = (
            "has states without an order" if variable.role == "trait" else f"is a {variable.role}"
        )
        raise InputError(f"{option} is {variable.name}, which {what}. Name a trait with numbers.")
    return usable


def _effects(
    found: Scanned,
    anchors: Anchors,
    sources: Sequence[str],
    targets: Sequence[str],
    qtls: float,
    workers: Workers,
) -> Pairs:
    """All sources compete for every target, whichever pairs are asked for."""
    names = found.panel.names(found.panel.traits)
    every, size = np.arange(len(names)), len(names)
    wanted = np.isin(names, targets) if targets else every >= 0
    chosen = np.isin(names, sources)[anchors.sources] if sources else anchors.sources >= 0
    if without := sorted(set(sources).difference(names[i] for i in anchors.sources)):
        message = f"No anchor for {listing(without)}. Name a marker that moves it in --anchors."
        if not chosen.any():
            raise InputError(message)
        log.warning("%s", message)
    if not chosen.any():
        return joined_pairs([])
    if len(chosen) > MOST_SOURCES:
        raise InputError(
            f"{len(chosen):,} traits have an anchor, and `mediate` takes up to {MOST_SOURCES:,}. "
            "Choose some with --anchors or --traits."
        )
    anchor, target, total = total_effects(found, anchors, qtls, workers)
    likely = total >= LEAST_PROBABILITY
    keys, total = (anchor * size + target)[likely], total[likely]
    given = anchors.kind == "given"
    anchor, target, direct = direct_effects(
        found, anchors, every if given else np.unique(keys % size), qtls, workers
    )
    direct_keys = anchor * size + target
    listed: list[Ints] = [keys, direct_keys[(direct >= LEAST_PROBABILITY) & given]]
    if (sources or targets) and chosen.sum() * wanted.sum() <= ALL_PAIRS:
        listed.append((np.flatnonzero(chosen)[:, None] * size + every[wanted]).ravel())
    anchor, target = np.divmod(np.unique(np.concatenate(listed)), size)
    kept = chosen[anchor] & wanted[target] & (anchors.sources[anchor] != target)
    anchor, target = anchor[kept], target[kept]
    pairs_keys = anchor * size + target
    total, direct = _at(pairs_keys, keys, total), _at(pairs_keys, direct_keys, direct)
    moments = pair_moments(found, anchors, anchor, target, workers)
    first = np.array([markers[0] for markers in anchors.markers])
    pairs = Pairs(anchors.sources[anchor], target, first[anchor], total, direct, moments)
    return reconciled(pairs.take(moments.testable), anchors)


def _at(wanted: Ints, keys: Ints, values: Floats) -> Floats:
    return np.asarray(pd.Series(values, keys).reindex(wanted, fill_value=0.0), dtype=np.float64)


def _pair_table(
    panel: Panel, pairs: Pairs, markers: Any, anchors: Anchors | None = None
) -> pd.DataFrame:
    names, moments = np.array(panel.names(panel.traits), dtype=object), pairs.moments
    effects = dict(zip(("effect", "effect_low", "effect_high"), moments.effects(), strict=True))
    lods = dict(zip(("lod", "lod_given"), moments.lods(), strict=True))
    ends = {"source": names[pairs.source], "target": names[pairs.target], "marker": markers}
    chances = {"probability": pairs.probability, "direct": pairs.direct}
    table = pd.DataFrame(ends | chances | effects | lods)
    if anchors and (counts := np.array([len(x) for x in anchors.markers])).max(initial=0) > 1:
        several = counts[anchors.sources.searchsorted(pairs.source)] > 1
        table["p_agreement"] = np.where(several, moments.agreement(), np.nan)
        if len(odd := table[table["p_agreement"] < DISAGREEING]):
            log.warning(
                "The anchors disagree about %s, so some may act in other ways: %s.",
                counted(len(odd), "effect"),
                listing(odd["source"] + " -> " + odd["target"], 3),
            )
    order = np.lexsort((pairs.target, pairs.source, -lods["lod"], -pairs.probability))
    return table.take(order).reset_index(drop=True)


def _positions(panel: Panel) -> tuple[pd.DataFrame, pd.DataFrame]:
    genes = panel.loci(panel.traits)
    traits = {
        "trait": panel.names(panel.traits),
        "chromosome": [gene.chromosome for gene in genes],
        "position": np.array([gene.position for gene in genes], dtype=np.float64),
    }
    markers = {
        "marker": panel.names(panel.markers),
        "chromosome": np.array(panel.chromosomes, dtype=object)[panel.chromosome_of],
        "position": marker_positions(panel),
    }
    return pd.DataFrame(traits), pd.DataFrame(markers)


def _prepared(data: Dataset, scanning: Scanning) -> tuple[Dataset, bool]:
    """As for a scan, but without weights: the tests that follow it have none, and must agree."""
    return adjusted_for_scan(unweighted(data).take(scan_order(data)), scanning)
