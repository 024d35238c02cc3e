"""Total effects: for each QTL of each target, the anchored sources that could account for it.

A target's linkage to an anchor is the evidence. It is shared out among the sources anchored nearby,
the markers there, which stand for causes that were not measured, and the target's own gene.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, thinned
from traitnet._core.parallel import Workers
from traitnet.mapping.association import lod_of
from traitnet.mapping.batches import heritability_levels
from traitnet.mapping.mediation.anchors import Anchors
from traitnet.mapping.mediation.evidence import (
    correlations,
    hidden_causes,
    likelihoods,
    linkage_odds,
    prominence,
    unrelated,
)
from traitnet.mapping.mediation.moments import Moments, joined, moments_of
from traitnet.mapping.mediation.second_paths import neighbours_of, with_second_paths
from traitnet.mapping.mediation.view import (
    UNLINKED,
    View,
    batch_from,
    centred,
    curves_of,
    unit_rows,
    view_of,
)
from traitnet.mapping.peaks import by_chromosome
from traitnet.mapping.scan import Scanned
from traitnet.stats.linear import squares

LEAST_PROBABILITY = 0.01
_HOPELESS = 0.004  # odds from linkage alone, which the source's own variation cannot make up for
_LINKED, _TIGHT = 8.0, 0.5  # n r², and r²
_OWN_QTL = 0.5
_SEPARATELY = 0.1  # the odds that each of several anchors reaches the target in its own way
DISAGREEING = 0.01  # a p-value
_UNCONFIRMED = 0.4
_ACTIVITY = 0.25  # the spread of a source's correlation with a target that it acts on
_LEVEL_STEP = 0.2  # traits whose heritabilities round alike share their weights
_CELLS, _NEIGHBOURS = 2**21, 32
# If a source is not the cause: the chances that it is the reverse, a sibling, or just linked.
_OTHERWISE = {"given": (0.01, 0.04, 0.95), "cis": (0.01, 0.04, 0.95), "any": (0.15, 0.15, 0.7)}


class Pairs(NamedTuple):
    """Arrays of (pairs,). Traits and markers are places in the panel's."""

    source: Ints
    target: Ints
    marker: Ints
    probability: Floats
    direct: Floats
    moments: Moments

    def take(self, rows: Ints | Bools) -> "Pairs":
        return Pairs._make([*(part[rows] for part in self[:5]), self.moments.take(rows)])


def joined_pairs(parts: Iterable[Pairs]) -> Pairs:
    parts = list(parts)
    none = [np.empty(0, np.intp)] * 3 + [np.empty(0)] * 2
    columns = map(np.concatenate, zip(none, *(part[:5] for part in parts), strict=True))
    return Pairs._make([*columns, joined(part.moments for part in parts)])


class _Chromosome(NamedTuple):
    number: int
    anchors: Ints  # places in `Anchors`
    positions: Floats  # (anchors, distinct markers): where a source's one QTL may lie, or 0
    linked: Floats  # (anchors, distinct markers): 1 or 0
    tight: Floats  # (anchors,): how many markers could stand for the anchor


class _Study(NamedTuple):
    found: Scanned
    anchors: Anchors
    levels: Floats  # (traits,): heritabilities
    qtls: float  # the number of trans QTLs that a trait is expected to have


class _Hopeful(NamedTuple):
    anchor: Ints
    target: Ints
    odds: Floats  # from linkage alone, against no QTL there
    rivals: Floats  # the same for all but the sources


def coarse_levels(found: Scanned) -> Floats:
    """(traits,): heritabilities in few steps."""
    return np.minimum((heritability_levels(found.panel) / _LEVEL_STEP).round() * _LEVEL_STEP, 0.9)


def total_effects(
    found: Scanned, anchors: Anchors, qtls: float, workers: Workers
) -> tuple[Ints, Ints, Floats]:
    """For the pairs with any hope: the places in `anchors`, the targets, and the probabilities."""
    panel, study = found.panel, _Study(found, anchors, coarse_levels(found), qtls)
    homes, everyone = anchors.chromosomes(panel), np.ones(len(panel.data), dtype=bool)
    instruments = anchors.instruments(view_of(panel, 0.0))
    numbers = sorted(set[int]().union(*homes))
    on = np.array([[number in home for number in numbers] for home in homes])
    tasks = [(number, np.flatnonzero(some)) for number, some in zip(numbers, on.T, strict=True)]
    chromosomes = workers.map(_chromosome, (study, instruments), tasks, "Anchors")
    size = max(
        1, _CELLS // max(len(homes), len(everyone), *(x.linked.shape[1] for x in chromosomes))
    )
    groups = [
        some
        for level in np.unique(study.levels)
        for alike in [np.flatnonzero(study.levels == level)]
        for some in np.split(alike, range(size, len(alike), size))
    ]
    parts = workers.map(_hopeful, (study, chromosomes), groups, "Linkage to anchors")
    anchor, target, odds, rivals = map(np.concatenate, zip(*parts, strict=True))
    shares = _tasks(study, anchor, target)
    work = [(anchor[some], target[some]) for some in shares]
    for some, factors in zip(shares, workers.map(_support, study, work, "Weighing"), strict=True):
        odds[some] *= factors
    near = (len(everyone) * (instruments @ instruments.T) ** 2 > _LINKED) & (
        on.astype(np.float32) @ on.T > 0
    )
    np.fill_diagonal(near, True)
    along = np.argsort([markers[0] for markers in anchors.markers], kind="stable")
    for neighbours in np.split(along, range(_NEIGHBOURS, len(along), _NEIGHBOURS)):
        neighbours, others = np.sort(neighbours), np.flatnonzero(near[neighbours].any(axis=0))
        at_anchor, some = (
            np.flatnonzero(np.isin(anchor, x, kind="table")) for x in (neighbours, others)
        )
        every = np.zeros((len(others), len(panel.traits)))
        every[others.searchsorted(anchor[some]), target[some]] = odds[some]
        sums = near[np.ix_(neighbours, others)].astype(np.float64) @ every
        rivals[at_anchor] += sums[neighbours.searchsorted(anchor[at_anchor]), target[at_anchor]]
    return anchor, target, _one_way(anchors, near, anchor, target, odds / (1 + rivals))


def _one_way(anchors: Anchors, near: Bools, anchor: Ints, target: Ints, chances: Floats) -> Floats:
    """Where two traits' anchors are linked, one linkage cannot show that each causes the other."""
    size = len(anchors.sources)
    as_source = anchors.sources.searchsorted(target).clip(max=size - 1)
    some = np.flatnonzero((anchors.sources[as_source] == target) & near[anchor, as_source])
    keys, opposite = anchor[some] * size + as_source[some], as_source[some] * size + anchor[some]
    _, forward, backward = np.intersect1d(keys, opposite, return_indices=True)
    both = np.ones(len(chances))
    both[some[forward]] = chances[some[forward]] + chances[some[backward]]
    return chances / np.maximum(both, 1)


def reconciled(pairs: Pairs, anchors: Anchors) -> Pairs:
    """With no direct effect likelier than an effect at all.

    An anchor that is given is known to be its gene's own, so the direct effect is evidence too. It
    is marked down if the source's level should have borne it out, and did not.
    """
    total, direct, moments = pairs[3:]
    if anchors.kind == "given":
        direct = direct * _agreeing(anchors, anchors.sources.searchsorted(pairs.source), moments)
        level = moves_level(moments.locus_xx / moments.left_xx, moments.free, moments.columns)
        direct = direct * (1 - _UNCONFIRMED * level * np.maximum(direct - total, 0))
        total = np.maximum(total, direct)
    return pairs._replace(probability=total, direct=np.minimum(direct, total))


def pair_moments(
    found: Scanned, anchors: Anchors, anchor: Ints, target: Ints, workers: Workers
) -> Moments:
    """For these places in `anchors` and targets, on the traits' own scales."""
    study = _Study(found, anchors, coarse_levels(found), 0.0)
    shares = _tasks(study, anchor, target)
    work = [(anchor[some], target[some]) for some in shares]
    moments = joined(workers.map(_plain_moments, study, work, "Effects"))
    return moments.take(np.argsort(np.concatenate([np.empty(0, np.intp), *shares])))


def _chromosome(job: tuple[_Study, Floats], task: tuple[int, Ints]) -> _Chromosome:
    ((found, anchors, levels, _), instruments), (number, here) = job, task
    panel, everyone = found.panel, np.ones(len(found.panel.data), dtype=bool)
    blocks = by_chromosome(panel.blocks)[number]
    markers, lods, columns = curves_of(
        panel, batch_from(panel, instruments[here], everyone, 0), blocks
    )
    statistics = 2 * np.log(10) * lods
    linked = statistics > _LINKED + 2 * (columns - 1)
    tight = (-np.expm1(-statistics / len(everyone)) > _TIGHT).sum(axis=1)
    positions = np.zeros(lods.shape)
    single = np.array([len(anchors.markers[i]) == 1 for i in here])
    if anchors.kind == "given":
        twins = panel.twin[[anchors.markers[i][0] for i in here[single]]]
        positions[single, markers.searchsorted(twins)] = 1
    else:
        sources = anchors.sources[here]
        values = centred(panel.values(sources.tolist()), tame=True)
        batch = batch_from(panel, values, everyone, float(np.median(levels[sources])))
        odds = linkage_odds(curves_of(panel, batch, blocks).lods, columns) * linked
        positions[single] = (odds / (odds.sum(axis=1, keepdims=True) + 1e-300))[single]
    return _Chromosome(number, here, positions, linked.astype(np.float64), tight.astype(np.float64))


def _hopeful(job: tuple[_Study, list[_Chromosome]], targets: Ints) -> _Hopeful:
    (found, anchors, levels, qtls), chromosomes = job
    panel, level = found.panel, float(levels[targets[0]])
    values = centred(panel.values(targets.tolist()), tame=True)
    batch = batch_from(panel, values, np.ones(len(panel.data), dtype=bool), level)
    # A trait whose permutations give high LODs has its own marked down.
    trust = np.fmin(np.nanmedian(found.thresholds) / found.thresholds[targets, None], 1)
    distinct, blocks = (
        sum(len(block.markers) for block in panel.blocks),
        by_chromosome(panel.blocks),
    )
    odds, rivals = np.zeros((2, len(anchors.sources), len(targets)))
    tight = np.zeros(len(odds))
    as_source = anchors.sources.searchsorted(targets).clip(max=len(odds) - 1)
    as_source[(anchors.sources[as_source] != targets) | (anchors.kind == "any")] = -1
    for number, here, positions, linked, counts in chromosomes:
        _, lods, columns = curves_of(panel, batch, blocks[number])
        each = linkage_odds(lods * trust, columns).T
        odds[here] += positions @ each
        at_home, usual = np.isin(as_source, here), qtls / 2 / distinct
        each[:, at_home] *= (
            1 + _OWN_QTL / usual * positions[here.searchsorted(as_source[at_home])].T
        )
        rivals[here] += (usual * linked) @ each
        tight[here] += counts
    priors = qtls / 2 * np.minimum(1 / len(odds), np.maximum(tight, 1) / distinct)[:, None]
    odds *= priors
    if len(several := np.flatnonzero([len(markers) > 1 for markers in anchors.markers])):
        view = view_of(panel, level)
        some = Anchors(
            anchors.kind, anchors.sources[several], [anchors.markers[i] for i in several]
        )
        shares = (some.instruments(view) @ unit_rows(view.adjusted(values)).T) ** 2
        lods = lod_of(shares, np.array(len(panel.data) - len(view.basis) - 1.5)).astype(np.float64)
        odds[several] = priors[several] * linkage_odds(lods * trust.T, 1.0)
        rivals[several] += _SEPARATELY * odds[several]
    anchor, target = np.nonzero(
        (odds > _HOPELESS * (1 + rivals)) & (anchors.sources[:, None] != targets)
    )
    return _Hopeful(anchor, targets[target], odds[anchor, target], rivals[anchor, target])


def _tasks(study: _Study, anchor: Ints, target: Ints) -> list[Ints]:
    """The places of the pairs that can share a view, each lot in the order of its anchors."""
    homes = [x.pop() if len(x) == 1 else -1 for x in study.anchors.chromosomes(study.found.panel)]
    keys = np.array(homes)[anchor] + study.levels[target]
    order = np.lexsort((anchor, keys))
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else []


def _view(study: _Study, anchor: Ints, target: Ints) -> tuple[View, list[int]]:
    """For one lot of pairs, and the chromosomes of their anchors."""
    panel = study.found.panel
    markers = [marker for i in np.unique(anchor) for marker in study.anchors.markers[i]]
    homes = np.unique(panel.chromosome_of[markers]).tolist()
    level = float(study.levels[target[0]])
    return view_of(panel, level, homes[0] if len(homes) == 1 else None), homes


def _moments(view: View, anchors: Anchors, anchor: Ints, target: Ints, tame: bool) -> Moments:
    places, starts = np.unique(anchor, return_index=True)
    targets, rows = np.unique(target, return_inverse=True)
    values, observed = view.values(targets, tame)
    markers, parts = [anchors.markers[i] for i in places], []
    sources, nearby = view.values(anchors.sources[places], tame), neighbours_of(view, markers)
    for (columns, called), some, source, known in zip(
        view.bases(markers), np.split(rows, starts[1:]), *sources, strict=True
    ):
        part = moments_of(view.basis, columns, source, called & known, values[some], observed[some])
        if not tame:  # only these give effects
            both = called & known & observed[some]
            part = with_second_paths(part, columns, next(nearby), source[None], values[some], both)
        parts.append(part)
    return joined(parts)


def _plain_moments(study: _Study, task: tuple[Ints, Ints]) -> Moments:
    return _moments(_view(study, *task)[0], study.anchors, *task, tame=False)


def _support(study: _Study, task: tuple[Ints, Ints]) -> Floats:
    """The Bayes factor that each source's variation within genotypes adds to the linkage."""
    (found, anchors, *_), (plain, homes) = study, _view(study, *task)
    panel, peaks = found.panel, found.peaks
    columns = max(block.columns for block in panel.blocks)
    near = np.isin(panel.chromosome_of[peaks.marker], homes) & (peaks.lod > UNLINKED + columns / 2)
    every = np.arange(len(panel.traits))
    view = plain.given(plain.factors(np.setdiff1d(every, [*peaks.trait[near], *task[1]])))
    moments = _moments(view, anchors, *task, tame=True)
    factors, moments = np.zeros(len(task[0])), moments.take(testable := moments.testable)
    sample = unit_rows(view.values(thinned(every, 60), tame=True)[0])
    sample = sample[squares(sample) > 0]
    usual = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    hidden = hidden_causes(usual, len(panel.data) - len(view.basis))
    each = likelihoods(moments, hidden)
    reverse, sibling, linked = _OTHERWISE[anchors.kind]
    mediator = each.mediator if anchors.kind == "any" else each.at_the_locus() * prominence(moments)
    support = mediator / (reverse * each.reverse + sibling * each.sibling + linked * each.linked)
    if anchors.kind == "given":  # an allele may change what its gene does, and leave the level
        active = unrelated(correlations(moments), moments.free, hidden, _ACTIVITY) / each.unlinked
        level = moves_level(moments.locus_xx / moments.left_xx, moments.free, moments.columns)
        support = level * support + (1 - level) * active
    factors[testable] = support * _agreeing(anchors, task[0][testable], moments)
    return factors


def _agreeing(anchors: Anchors, anchor: Ints, moments: Moments) -> Floats:
    """1, or less where a source's several anchors point to different effects."""
    several = np.array([len(markers) > 1 for markers in anchors.markers])[anchor]
    factors = np.ones(len(anchor))
    factors[several] = np.minimum(moments.take(several).agreement() / DISAGREEING, 1)
    return factors


def moves_level(ratio: Floats, free: Floats | float, columns: Floats | float) -> Floats:
    """The chance that an anchor moves its source, from what it explains over the rest."""
    odds = linkage_odds(free / 2 * np.log10(1 + ratio), columns)
    return odds / (2 + odds)
