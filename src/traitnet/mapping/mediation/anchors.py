"""Anchors: the markers that move a source, and so serve as natural experiments on it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, counted, listing, log, unknown
from traitnet.mapping.mediation.candidates import CIS
from traitnet.mapping.mediation.view import View, unit_rows
from traitnet.mapping.panel import Panel
from traitnet.mapping.scan import Scanned
from traitnet.stats.discoveries import discoveries
from traitnet.stats.linear import fitted


class Anchors(NamedTuple):
    kind: Literal["given", "cis", "any"]
    sources: Ints  # in order
    markers: list[list[int]]  # each source's

    def chromosomes(self, panel: Panel) -> list[set[int]]:
        return [set(panel.chromosome_of[markers].tolist()) for markers in self.markers]

    def instruments(self, view: View) -> Floats:
        """(sources, individuals): what the anchors predict of each source, at length 1."""
        values = view.values(self.sources, tame=True)[0]
        for row, (basis, _) in zip(values, view.bases(self.markers), strict=True):
            row[:] = fitted(row, basis)
        return unit_rows(values)


def _anchors(kind: Literal["given", "cis", "any"], pairs: Sequence[tuple[int, int]]) -> Anchors:
    markers: dict[int, list[int]] = {}
    for source, marker in sorted(set(pairs)):
        markers.setdefault(source, []).append(marker)
    return Anchors(kind, np.array(list(markers), dtype=np.intp), list(markers.values()))


def given_anchors(panel: Panel, pairs: Sequence[tuple[str, str]]) -> Anchors:
    """From names of traits and markers. A table made for a larger study may name more."""
    traits = {name: i for i, name in enumerate(panel.names(panel.traits))}
    markers = {name: i for i, name in enumerate(panel.names(panel.markers))}
    known = [(traits[t], markers[m]) for t, m in pairs if t in traits and m in markers]
    if not pairs:
        raise InputError("--anchors has no rows. Give one for each trait and marker.")
    if not known:
        trait, marker = pairs[0]
        if trait not in traits:
            raise unknown("trait", trait, traits, "the data, as --anchors asks")
        raise unknown("marker", marker, markers, "the data, as --anchors asks")
    absent = [t for t, _ in pairs if t not in traits] + [m for _, m in pairs if m not in markers]
    if absent:
        log.warning("In --anchors but not in the data: %s.", listing(dict.fromkeys(absent)))
    return _anchors("given", known)


def found_anchors(
    found: Scanned, sources: Ints, places: Ints, p_values: Floats, alpha: float
) -> Anchors:
    """Each source's cis peak or, if no gene is placed, all its QTLs.

    `places` and `p_values` are those of the scan's peaks.
    """
    peaks, placed = found.peaks, bool((places == CIS).any())
    usable = np.isin(peaks.trait, sources) & (places == CIS if placed else True)
    # A cis peak is looked for on one chromosome, and the p-values allow for them all.
    chances = p_values[usable] / (len(found.panel.chromosomes) if placed else 1)
    tests = np.concatenate([chances, np.ones(max(len(sources) - len(chances), 0))])
    usable[usable] = discoveries(tests, alpha)[: len(chances)] & (p_values[usable] <= alpha)
    pairs = zip(peaks.trait[usable].tolist(), peaks.marker[usable].tolist(), strict=True)
    anchors = _anchors("cis" if placed else "any", list(pairs))
    log.info(
        "Anchored by %s: %s.",
        "a cis peak"
        if placed
        else "their QTLs, as no peak is known to be cis (see --map, --anchors)",
        counted(len(anchors.sources), "trait"),
    )
    return anchors
