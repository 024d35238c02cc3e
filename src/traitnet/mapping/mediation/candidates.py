"""The mediators of one QTL, among all traits."""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.mapping.locations import LOCATIONS, locations
from traitnet.mapping.mediation.evidence import (
    Likelihoods,
    correlations,
    heritable,
    hidden_causes,
    likelihoods,
    linkage_odds,
    prominence,
)
from traitnet.mapping.mediation.moments import Moments, moments_of
from traitnet.mapping.mediation.second_paths import neighbours_of, with_second_paths
from traitnet.mapping.mediation.view import UNLINKED, View, batch_from, centred, curves_of, view_of
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.mapping.peaks import by_chromosome

CIS, TRANS, UNPLACED = LOCATIONS.index("cis"), LOCATIONS.index("trans"), -1
_REGION = 0.3  # of the peak's LOD
_OWN_QTL = 0.3  # the chance that a gene has a cis QTL
_UNMEASURED_GENES = 3  # at any locus, beside those that are measured
_NEIGHBOURLY = 2.0  # a gene at the locus is so much likelier than others to follow its cause
_DISTANT = 0.4  # the odds that a measured gene elsewhere carries an effect
_USUAL_COUNTS = np.array([0.25, 0.25, 0.5, 1.0])  # of reverse, sibling, linked and unlinked traits
_OWN_GENE = 0.03  # a QTL at the target's own gene is so much less likely to need a mediator


class Locus(NamedTuple):
    """A QTL to be explained."""

    marker: int
    others: list[int]  # the target's other peaks on the chromosome
    heritability: float
    places: Ints  # (traits,): whether each one's gene is CIS, TRANS or UNPLACED
    at_own_gene: bool = False


class Ranked(NamedTuple):
    """Arrays of (candidates,). Those that cannot be tested are left out."""

    sources: Ints
    probability: Floats
    direct: Floats
    moments: Moments


def places_at(panel: Panel, intervals: Ints, window: float | None, quiet: bool = False) -> Ints:
    """(QTLs, traits), for (QTLs, markers): a gene is CIS if it is so at any of the markers."""
    traits = np.arange(len(panel.traits))
    each, markers = np.broadcast_arrays(traits, intervals[:, :, None])
    found = locations(panel, each.ravel(), markers.ravel(), window, quiet).reshape(each.shape)
    places = np.where((found == CIS).any(axis=1), CIS, found[:, 0])
    # Without positions, the chromosome is all that there is to go by.
    homes = np.array([gene.chromosome or "" for gene in panel.loci(panel.traits)])
    for row, marker in zip(places, intervals[:, 0], strict=True):
        row[(row == UNPLACED) & (homes == panel.chromosomes[panel.chromosome_of[marker]])] = CIS
    return places


def ranked(panel: Panel, locus: Locus, target: Floats, sources: Ints, pooled: bool) -> Ranked:
    """For the target's values (individuals,), with NaN for a gap."""
    rows, chromosome = np.isfinite(target), int(panel.chromosome_of[locus.marker])
    view = view_of(panel, locus.heritability, chromosome, rows)
    view = view.given(view.loci(locus.others)[0]) if locus.others else view
    shared, regional, linked = _linkage(panel, locus, target, sources)
    plain = _moments(view, locus.marker, target, sources, tame=False)
    view = view.given(view.factors(sources[~linked]))
    moments = _moments(view, locus.marker, target, sources, tame=True)
    kept = plain.testable & moments.testable
    moments, places = moments.take(kept), locus.places[sources[kept]]
    apart = moments.take(~linked[kept])
    found = likelihoods(moments, hidden_causes(correlations(apart), apart.free), pooled)
    odds = _odds(found, shared[kept], regional[kept], places == CIS, heritable(plain.take(kept)))
    near, anywhere = places == CIS, (places == UNPLACED).all()
    odds[near] *= prominence(plain.take(kept))[near] / (near.sum() + _UNMEASURED_GENES)
    odds[~near] *= (1 if anywhere else _DISTANT) / ((~near).sum() + 1)
    odds *= _OWN_GENE if locus.at_own_gene else 1
    # One gene at the locus may be the first link, and one elsewhere the last.
    first, last = (odds * some / (1 + odds[some].sum()) for some in (near, ~near))
    return Ranked(sources[kept], first + last, first * (1 - last.sum()) + last, plain.take(kept))


def _moments(view: View, marker: int, target: Floats, sources: Ints, tame: bool) -> Moments:
    columns, called = view.bases([[marker]])[0]
    values = view.adjusted(centred(target[None, view.rows], tame))[0]
    candidates, observed = view.values(sources, tame)
    moments = moments_of(view.basis, columns, values, called, candidates, observed).swapped()
    if tame:  # these give no effects
        return moments
    near = next(neighbours_of(view, [[marker]]))
    return with_second_paths(moments, columns, near, candidates, values[None], observed & called)


def _linkage(
    panel: Panel, locus: Locus, target: Floats, sources: Ints
) -> tuple[Floats, Floats, Bools]:
    """Each source's Bayes factors for having the target's QTL, and for having any in that region.

    Also whether it shows a trace of one.
    """
    rows = np.isfinite(target)
    values = centred(np.vstack([target, panel.values(sources.tolist())])[:, rows], tame=True)
    others = [panel.columns(panel.block_of(marker), rows)[0][:, 0] for marker in locus.others]
    batch = batch_from(panel, values, rows, locus.heritability, others)
    blocks = by_chromosome(panel.blocks)[panel.chromosome_of[locus.marker]]
    markers, lods, _ = curves_of(
        panel, batch._replace(values=batch.values[:1], sizes=batch.sizes[:1]), blocks
    )
    region = markers[lods[0] >= _REGION * lods[0, markers.searchsorted(locus.marker)]]
    parts = (
        MarkerBlock(x.chromosome, np.intersect1d(x.markers, region), x.columns) for x in blocks
    )
    _, lods, columns = curves_of(panel, batch, [part for part in parts if len(part.markers)])
    odds = linkage_odds(lods, columns)
    linked = (lods[1:] > UNLINKED + (columns - 1) / 2).any(axis=1)
    return odds[1:] @ (odds[0] / odds[0].sum()), odds[1:].mean(axis=1), np.asarray(linked)


def _odds(
    found: Likelihoods, shared: Floats, regional: Floats, near: Bools, shares: Floats
) -> Floats:
    """Each source's Bayes factor for being the mediator, against all else that it might be.

    How common each other account is, is learned from the other traits. At a hotspot, many follow
    the same cause as the target, and to look like a mediator says little.
    """
    others = np.transpose(
        [shared * found.reverse, shared * found.sibling, regional * found.linked, found.unlinked]
    )
    count = len(others) - 1 + _USUAL_COUNTS.sum()
    priors = np.tile(np.add(_USUAL_COUNTS, [0, 0, 0, len(others)]), (len(others), 1)) / count
    for _ in range(10):
        priors[near, 2:] = _OWN_QTL, 1 - _OWN_QTL
        chances = priors * others
        chances /= chances.sum(axis=1, keepdims=True)
        chances[near, 2:] = chances[near, 2:].sum(axis=1, keepdims=True) * [0, 1]
        priors = (chances.sum(axis=0) - chances + _USUAL_COUNTS) / count
    # Most of those follow weakly. Only the ones that the locus moves nearly as far are comparable.
    order, priors[near, 2:] = np.argsort(-shares), (_OWN_QTL, 1 - _OWN_QTL)
    stronger = np.cumsum(chances[order, :2], axis=0)[
        (-shares[order]).searchsorted(-shares / 2, "right") - 1
    ]
    comparable = (stronger - chances[:, :2] + _USUAL_COUNTS[:2]) / count
    priors[:, :2] = np.maximum(comparable, 0)
    priors[near, :2] *= _NEIGHBOURLY
    priors[near, 2] *= (1 - shares[near] / 2) ** 2  # as strong a cis QTL
    mediator = np.where(near, found.at_the_locus() * (1 - shares / 2) ** 2, found.mediator)
    return np.asarray(shared * mediator / np.vecdot(priors, others))
