"""Hotspots: loci where more traits have a trans QTL than their correlation would give by chance."""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints, Singles
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.mapping.association import Markers, with_gaps_at_the_mean
from traitnet.mapping.batches import Batch, weighed
from traitnet.mapping.mediation.candidates import CIS, UNPLACED, Locus, Ranked, places_at, ranked
from traitnet.mapping.mediation.pairs import coarse_levels
from traitnet.mapping.mediation.targets import possible_sources
from traitnet.mapping.mediation.view import batch_from, centred, curves_of, unit_rows, view_of
from traitnet.mapping.panel import Panel
from traitnet.mapping.peaks import by_chromosome
from traitnet.mapping.scan import Scanned, Scanning
from traitnet.stats.linear import fitted

MOST_PERMUTATIONS = 200
FEWEST_TARGETS = 5
# Of the usual threshold. Chance gives many weak QTLs together, but few strong ones (Neto 2012).
_HEIGHTS = np.array([1, 1.4, 1.8])
_NEAR_PEAK = 0.75  # of a trait's highest LOD on the chromosome
_SUSPECTS = 10
_PERMUTATIONS_AT_ONCE, _TRAITS_AT_ONCE = 20, 1024


class Hotspot(NamedTuple):
    marker: int
    targets: Ints  # the strongest first


class Hotspots(NamedTuple):
    found: list[Hotspot]
    lods: Floats  # (heights,)
    counts: Ints  # (heights, markers): how many traits pass each LOD there, in trans
    thresholds: Floats  # (heights,): the counts that chance does not exceed


def hotspots(found: Scanned, places: Ints, scanning: Scanning, workers: Workers) -> Hotspots:
    """`places` are those of the scan's peaks."""
    panel, peaks = found.panel, found.peaks
    everyone, level = np.ones(len(panel.data), dtype=bool), float(np.median(coarse_levels(found)))
    values = centred(panel.values(range(len(panel.traits))), tame=True)
    batch = batch_from(panel, values, everyone, level)
    heights = _HEIGHTS * np.nanmedian(found.thresholds)
    count = min(scanning.permutations, max(MOST_PERMUTATIONS, int(10 / scanning.alpha)))
    tasks = [
        range(i, min(i + _PERMUTATIONS_AT_ONCE, count))
        for i in range(0, count, _PERMUTATIONS_AT_ONCE)
    ]
    job = panel, batch, heights, scanning.seed
    null = np.vstack(
        workers.map(_largest_counts, job, [list(x) for x in tasks], "Permuting hotspots")
    )
    thresholds = np.maximum(_joint_thresholds(null, scanning.alpha), FEWEST_TARGETS - 1)
    counts, spots = np.zeros((len(heights), len(panel.markers)), dtype=np.intp), list[Hotspot]()
    view = view_of(panel, 0.0)
    for number, blocks in enumerate(by_chromosome(panel.blocks)):
        here = (panel.chromosome_of[peaks.marker] == number) & (places != CIS)
        traits = peaks.trait[here & (peaks.lod > heights[0])]
        if not len(traits):
            continue
        taken: list[Floats] = []
        while len(traits):
            some = batch_from(panel, values[traits], everyone, level, taken)
            markers, lods, _ = curves_of(panel, some, blocks)
            lods *= lods >= np.maximum(_NEAR_PEAK * lods.max(axis=1, keepdims=True), heights[0])
            passing = (lods > heights[:, None, None]).sum(axis=1)
            if not taken:
                counts[:, markers] = passing
            if not (hot := (passing > thresholds[:, None]).any(axis=0)).any():
                break
            best = int((lods.sum(axis=0) * hot).argmax())
            members = np.argsort(-lods[:, best], kind="stable")[: passing[0, best]]
            spots.append(Hotspot(int(markers[best]), traits[members]))
            # Another hotspot on the chromosome must stand given this one, and with other traits.
            traits = np.delete(traits, members)
            taken.append(view.loci([spots[-1].marker])[0])
    spots.sort(key=lambda spot: -len(spot.targets))
    return Hotspots(spots, heights, counts[:, panel.twin], thresholds)


def _joint_thresholds(null: Ints, alpha: float) -> Floats:
    """(heights,): one quantile of each, such that a share alpha of permutations exceeds any."""
    ordered = np.sort(null, axis=0)[::-1]
    # Counting those that reach a threshold allows for a new permutation being one more.
    passed = np.array([(null > row).any(axis=1).sum() + len(row) for row in ordered])
    return np.asarray(
        ordered[max((passed <= alpha * (len(null) + 1)).sum() - 1, 0)], dtype=np.float64
    )


def _largest_counts(job: tuple[Panel, Batch, Floats, int], numbers: list[int]) -> Ints:
    """(permutations, heights). All traits are permuted together, which keeps their correlations."""
    panel, batch, heights, seed = job
    size = len(panel.data)
    orders = [random_stream(seed, "hotspots", number).permutation(size) for number in numbers]
    values = weighed(panel, batch, None).batch.values.astype(np.float32)
    largest = np.zeros((len(numbers), len(heights)), dtype=np.intp)
    for blocks in by_chromosome(panel.blocks):
        _, basis, whitener = weighed(panel, batch, panel.chromosomes[blocks[0].chromosome])
        for block in blocks:
            columns, called = with_gaps_at_the_mean(*panel.columns(block, batch.rows))
            markers = Markers(whitener(columns) if whitener else columns, called, basis, rough=True)
            shares = -np.expm1(
                -2 * np.log(10) * heights / max(size - len(basis) - block.columns / 2 - 1, 1)
            )
            for row, order in zip(largest, orders, strict=True):
                directions = markers.directions[:, :, order].astype(np.float32, copy=False)
                np.maximum(row, _counts(values, directions, shares).max(axis=1), out=row)
    return largest


def _counts(values: Singles, directions: Singles, shares: Floats) -> Ints:
    """(shares, markers): how many traits each marker explains more than that of."""
    width = directions.shape[1]
    counts = np.zeros((len(shares), width), dtype=np.intp)
    for start in range(0, len(values), _TRAITS_AT_ONCE):
        products = (
            values[start : start + _TRAITS_AT_ONCE] @ directions.reshape(-1, values.shape[1]).T
        )
        np.square(products, out=products)
        explained = (
            products.reshape(-1, len(directions), width).sum(axis=1)
            if len(directions) > 1
            else products
        ).ravel()
        cells = np.flatnonzero(explained > np.float32(shares[0]))
        for row, share in zip(counts, shares, strict=True):
            row += np.bincount(cells[explained[cells] > share] % width, minlength=width)
    return counts


def drivers(
    found: Scanned, spots: list[Hotspot], window: float | None, workers: Workers
) -> list[Ranked]:
    """For each hotspot, its candidates as mediators of what its targets have in common."""
    panel, level = found.panel, float(np.median(coarse_levels(found)))
    markers = np.array([spot.marker for spot in spots], dtype=np.intp)
    places = places_at(panel, markers[:, None], window, quiet=True)
    tasks = [
        (Locus(spot.marker, [], level, row), spot.targets)
        for spot, row in zip(spots, places, strict=True)
    ]
    return workers.map(_drivers, panel, tasks, "Drivers")


def _drivers(panel: Panel, task: tuple[Locus, Ints]) -> Ranked:
    (locus, targets), sources = task, possible_sources(panel)
    places = locus.places.copy()
    if unplaced := (places == UNPLACED).all():  # then the driver is among the strongest targets
        places[targets[: min(_SUSPECTS, len(targets) // 2)]] = CIS
    pooled = targets[places[targets] != CIS]
    pooled = pooled if len(pooled) else targets
    # The targets count as one trait, so that what they share is not taken for many proofs.
    view, values = view_of(panel, 0.0), centred(panel.values(pooled.tolist()), tame=True)
    columns, adjusted = view.bases([[locus.marker]])[0][0], view.adjusted(values)
    sizes = np.linalg.norm(adjusted - fitted(adjusted, columns), axis=1) + 1e-300
    weights = np.linalg.svd(unit_rows(adjusted) @ columns.T, full_matrices=False)[0][:, 0]
    locus = locus if unplaced else locus._replace(places=places)
    found = ranked(panel, locus, (weights / sizes) @ values, sources, pooled=True)
    kept = places[found.sources] == CIS
    return Ranked(
        found.sources[kept], found.probability[kept], found.direct[kept], found.moments.take(kept)
    )
