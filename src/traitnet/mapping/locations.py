"""Whether a QTL lies at its trait's own gene (cis) or elsewhere (trans)."""

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, log
from traitnet.genetics.markers import behaves_as_cross, in_base_pairs, positions_of
from traitnet.mapping.panel import Panel

LOCATIONS = ("cis", "trans")
_UNKNOWN, _CIS, _TRANS = -1, 0, 1


def marker_positions(panel: Panel) -> Floats:
    """(markers,): each position along its chromosome, or NaN."""
    return positions_of(panel.data, panel.markers, spelt=False)


def locations(
    panel: Panel, traits: Ints, markers: Ints, window: float | None, quiet: bool = False
) -> Ints:
    """For each pair its place in LOCATIONS, or -1 if the positions do not tell.

    A second call on one panel should be `quiet`, as its notes would be the same.
    """
    genes = panel.loci(panel.traits)
    numbers = {name: number for number, name in enumerate(panel.chromosomes) if name}
    placed = np.array([gene.chromosome is not None for gene in genes])
    homes = np.array([numbers.get(gene.chromosome or "", -1) for gene in genes])
    if window is not None and all(gene.position is None for gene in genes):
        raise InputError("--cis-window needs the positions of traits. Give them with --map.")
    found = np.full(len(traits), _UNKNOWN)
    if not (homes >= 0).any():
        if placed.any() and numbers and not quiet:
            log.warning("No peak is called cis or trans: no trait shares a marker's chromosome.")
        return found
    chromosomes = panel.chromosome_of[markers]
    named = np.array([name is not None for name in panel.chromosomes])
    found[placed[traits] & named[chromosomes] & (homes[traits] != chromosomes)] = _TRANS
    at_marker = marker_positions(panel)
    at_gene = np.array([gene.position for gene in genes], dtype=np.float64)
    if np.isnan(at_marker).all() or np.isnan(at_gene).all():
        return found
    base_pairs = in_base_pairs(panel.data, panel.markers, spelt=False)
    if base_pairs != any(gene.in_base_pairs for gene in genes):
        if not quiet:
            log.warning(
                "No peak is called cis: markers and genes seem to be placed in other units."
            )
        return found
    window = _usual_window(panel, at_marker, base_pairs) if window is None else window
    if not quiet:
        log.info("A peak is cis within %s of its gene's midpoint (--cis-window).", f"{window:,.7g}")
    distances = np.abs(at_marker[markers] - at_gene[traits])
    at_home = (homes[traits] == chromosomes) & ~np.isnan(distances)
    found[at_home] = np.where(distances[at_home] <= window, _CIS, _TRANS)
    return found


def _usual_window(panel: Panel, positions: Floats, base_pairs: bool) -> float:
    """1 Mb in a population. In a cross linkage reaches further: a tenth of a chromosome."""
    if not behaves_as_cross(panel.data):
        return 1e6 if base_pairs else 1.0
    lengths = np.full(len(panel.chromosomes), np.nan)
    np.fmax.at(lengths, panel.chromosome_of, positions)
    return float(f"{np.nanmean(lengths) / 10:.2g}")
