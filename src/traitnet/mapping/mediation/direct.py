"""Direct effects: sources compete for each target, in a sum of single effects (Wang et al. 2020).

A source that acts on the target does so through both its parts: what its anchor predicts, and the
rest. An effect may instead be the anchor alone (a linked cause), the rest alone (a consequence, or
a shared cause), or another trait or QTL.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Singles
from traitnet._core.parallel import Workers
from traitnet.mapping.mediation.anchors import Anchors
from traitnet.mapping.mediation.pairs import LEAST_PROBABILITY, coarse_levels, moves_level
from traitnet.mapping.mediation.view import View, unit_rows, view_of
from traitnet.mapping.scan import Scanned
from traitnet.stats.linear import squares

_FEWEST_EFFECTS, _MOST_EFFECTS, _ROWS_PER_EFFECT = 3, 20, 25
_MOST_OTHERS = 1000  # traits without an anchor, and as many QTLs
# The squared z of an anchor's effect and of any other, chosen on SysGenSIM's studies and ours.
_USUAL_SIZES = np.array([8, 25], dtype=np.float32)
_WIDENING = 0.5
_RELIABLE = 0.85  # the share of a source's variation within genotypes that is not noise
# How many effects of each kind a target has, relative to the others and to no further effect.
_ANCHOR_ALONE, _REST_ALONE, _NO_MORE = 0.3, 2.0, 2.0
_BOTH_WAYS = 0.03  # the chance that a given anchor changes a gene's activity as well as its level
_CELLS = 2**17


class _Regressors(NamedTuple):
    traits: Ints  # the trait behind each row, or -1
    rows: Singles  # of length 1: the instruments, the sources' rests, and then the others
    blend: Singles  # (2, sources): the source's true level, from its instrument and rest
    priors: Singles  # (2, sources): log odds of acting through the level, and through activity
    alone: Singles  # (rows,): log odds of each by itself


class _Found(NamedTuple):
    anchor: Ints
    target: Ints
    chance: Floats


def direct_effects(
    found: Scanned, anchors: Anchors, targets: Ints, qtls: float, workers: Workers
) -> tuple[Ints, Ints, Floats]:
    """For the pairs with any chance: places in `anchors`, targets and probabilities."""
    view = view_of(found.panel, float(np.median(coarse_levels(found))))
    peaks, every = found.peaks, np.arange(len(found.panel.traits))
    # From traits without a QTL, so that no factor is a hub in disguise.
    view = view.given(
        view.factors(np.setdiff1d(every, peaks.trait[peaks.lod > found.thresholds[peaks.trait]]))
    )
    values, observed = view.values(targets, tame=True)
    regressors = _regressors(found, view, anchors, targets, qtls)
    size, count = max(16, _CELLS // len(regressors.rows)), len(anchors.sources)
    tasks = [
        (targets[some], unit_rows(values[some] * observed[some]).astype(np.float32), observed[some])
        for some in np.split(np.arange(len(targets)), range(size, len(targets), size))
    ]
    # A source with several targets is likelier to have another.
    first = workers.map(_single_effects, (regressors, 1), tasks, "Finding hubs")
    degrees = sum((np.bincount(x.anchor, x.chance, count) for x in first), np.ones(count))
    priors = regressors.priors + np.log(degrees / degrees.mean(), dtype=np.float32)
    parts = workers.map(
        _single_effects, (regressors._replace(priors=priors), 2), tasks, "Direct effects"
    )
    anchor, target, chance = map(np.concatenate, zip(*parts, strict=True))
    # Where each of two traits claims the other, at most one is likely to be right.
    size = len(found.panel.traits)
    keys, opposite = (
        anchors.sources[anchor] * size + target,
        target * size + anchors.sources[anchor],
    )
    _, forward, backward = np.intersect1d(keys, opposite, return_indices=True)
    against = np.zeros(len(chance))
    against[forward] = chance[backward]
    return anchor, target, chance * (1 - against) / (1 - chance * against)


def _regressors(
    found: Scanned, view: View, anchors: Anchors, targets: Ints, qtls: float
) -> _Regressors:
    panel, peaks, count = found.panel, found.peaks, len(anchors.sources)
    instruments, sources = anchors.instruments(view), view.values(anchors.sources, tame=True)[0]
    along = np.vecdot(instruments, sources)
    rests = sources - along[:, None] * instruments
    ratio = along**2 / (squares(rests) + 1e-12 * along**2 + 1e-300)
    blend = unit_rows(np.transpose([np.sqrt(ratio) / _RELIABLE, np.ones(count)])).T
    level, active = np.ones(count), np.zeros(count)
    if anchors.kind == "given":
        columns = np.array([sum(panel.block_of(m).columns for m in x) for x in anchors.markers])
        level = moves_level(ratio, len(panel.data) - len(view.basis), columns.astype(np.float64))
        active = 1 - level * (1 - _BOTH_WAYS)
    # A trait that lies between a source and a target has a QTL too.
    strong = peaks.take(np.argsort(-peaks.lod, kind="stable"))
    strong = strong.take(strong.lod > found.thresholds[strong.trait])
    outcomes = [
        i for i, at in enumerate(panel.traits) if panel.data.variables[at].role == "outcome"
    ]
    between = _first(strong.trait, [*anchors.sources, *outcomes])
    markers = _first(
        strong.marker[np.isin(strong.trait, targets)],
        [x[0] for x in anchors.markers if len(x) == 1],
    )
    loci = np.vstack([sources[:0], *(x for x, _ in view.bases(markers[:, None].tolist()))])
    others = view.values(between, tame=True)[0], loci[:_MOST_OTHERS]
    rows = unit_rows(np.vstack([instruments, rests, *others]))
    traits = np.full(len(rows), -1)
    traits[count : 2 * count + len(between)] = [*anchors.sources, *between]
    sizes, many = [count, count, *map(len, others)], count + len(between) + 1
    odds = [_ANCHOR_ALONE / many, _REST_ALONE / many, 1 / many, _ANCHOR_ALONE / many]
    alone = np.log(np.repeat(odds, sizes))
    priors = np.log(np.array([level, active]) * min(2 * qtls, 1) / many + 1e-30)
    return _Regressors(traits, *(x.astype(np.float32) for x in (rows, blend, priors, alone)))


def _first(places: Ints, without: list[int]) -> Ints:
    return np.array(
        list(dict.fromkeys(places[~np.isin(places, without)].tolist()))[:_MOST_OTHERS],
        dtype=np.intp,
    )


def _single_effects(job: tuple[_Regressors, int], task: tuple[Ints, Singles, Bools]) -> _Found:
    (regressors, sweeps), (targets, left, observed) = job, task
    count, left = regressors.blend.shape[1], left.copy()
    most = min(max(left.shape[1] // _ROWS_PER_EFFECT, _FEWEST_EFFECTS), _MOST_EFFECTS)
    fits = np.zeros((most, *left.shape), dtype=np.float32)
    n, is_target = observed.sum(axis=1), targets[:, None] == regressors.traits
    for _ in range(sweeps):
        absent, active = np.ones((len(targets), count)), np.flatnonzero(left.any(axis=1))
        for number, fit in enumerate(fits):
            if not len(active):
                break
            share = (n[active, None] / left.shape[1]).astype(np.float32)
            noise = np.vecdot(left[active], left[active]) / np.maximum(n[active] - number - 2, 1)
            error = np.sqrt(noise[:, None] * share + 1e-12, dtype=np.float32)
            whole = left[active] + fit[active]
            means, chances, none = _one_effect(
                regressors, whole / error @ regressors.rows.T, is_target[active]
            )
            fit[active] = means @ regressors.rows * (error / share) * observed[active]
            left[active] = whole - fit[active]
            absent[active] *= 1 - chances
            active = active[(none < 0.3) | fits[number + 1 :, active].any(axis=(0, 2))]
    target, anchor = np.nonzero(absent < 1 - LEAST_PROBABILITY)
    return _Found(anchor, targets[target], 1 - absent[target, anchor].clip(1e-6))


def _one_effect(
    regressors: _Regressors, z: Singles, is_target: Bools
) -> tuple[Singles, Singles, Singles]:
    """From z (targets, rows): the posterior means, each source's chance, and that of no effect."""
    count, blend = regressors.blend.shape[1], regressors.blend
    anchored, rest = slice(count), slice(count, 2 * count)
    z[is_target] = 0
    logs = z * z
    # An effect far larger than usual widens its prior, or whatever shrinks least would win.
    sizes = np.maximum(logs.max(axis=1, keepdims=True) * _WIDENING, _USUAL_SIZES)
    shrunk, cost = (x.T[:, :, None] for x in (sizes / (1 + sizes), np.log1p(sizes) / 2))
    kinds = list(zip((anchored, slice(count, None)), shrunk, cost, strict=True))
    for rows, kept, spent in kinds:
        logs[:, rows] *= kept / 2
        logs[:, rows] -= spent
    logs[is_target] = -1e30
    level = z[:, anchored] * blend[0] + z[:, rest] * blend[1]
    by_level = level * level * (shrunk[1] / 2) + regressors.priors[0] - cost[1]
    by_level[is_target[:, rest]] = -1e30
    by_activity = logs[:, anchored] + logs[:, rest] + regressors.priors[1]
    logs += regressors.alone
    logs[:, anchored][is_target[:, rest]] -= regressors.alone[0]  # its own anchor is no surprise
    parts = logs, by_level, by_activity
    top = np.max([part.max(axis=1, keepdims=True, initial=0) for part in parts], axis=0)
    total = none = np.float32(_NO_MORE) * np.exp(-np.minimum(top, 40))
    for part in parts:
        part -= top
        np.exp(np.maximum(part, -40, out=part), out=part)
        total = total + part.sum(axis=1, keepdims=True)
    logs[:, anchored] += by_activity
    logs[:, rest] += by_activity
    means, level = logs * z, by_level * level * (shrunk[1] / total)
    for rows, kept, _ in kinds:
        means[:, rows] *= kept / total
    means[:, anchored] += level * blend[0]
    means[:, rest] += level * blend[1]
    return means, (by_level + by_activity) / total, (none / total)[:, 0]
