"""What a linked QTL of the target may add to an effect, by giving the anchor a second path to it.

Such a QTL shows as linkage of target - effect * source to the anchor's neighbours, given the
anchor. Each neighbour is weighed as its place, against there being none.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.mapping.association import with_gaps_at_the_mean
from traitnet.mapping.mediation.moments import Moments
from traitnet.mapping.mediation.view import View, unit_rows
from traitnet.mapping.panel import MarkerBlock
from traitnet.stats.linear import fitted, squares

# The odds of a further QTL on the chromosome, and its usual share of the target's other variance.
# Chosen on the simulations of benchmarks/mediate.py, with other seeds.
_FURTHER_QTL, _USUAL_SHARE = 0.15, 0.1
# Far markers are tried more sparsely, each standing for those up to the next.
_STEPS = np.unique((1.4 ** np.arange(50)).astype(np.intp))


class Neighbours(NamedTuple):
    columns: Floats  # (neighbours, rows), adjusted and of length 1
    odds: Floats  # (neighbours,): the prior odds of a QTL at each


def neighbours_of(view: View, anchors: Sequence[Sequence[int]]) -> Iterator[Neighbours]:
    """For each set of markers, others along their chromosomes."""
    panel = view.panel
    tried = [_around(panel.chromosome_of, markers) for markers in anchors]
    wanted = panel.twin[np.concatenate([places for places, _ in tried])]
    columns, owners = [view.basis[:0]], [wanted[:0]]
    for block in panel.blocks:
        if len(some := np.intersect1d(block.markers, wanted)):
            block = MarkerBlock(block.chromosome, some, block.columns)
            each = with_gaps_at_the_mean(*panel.columns(block, view.rows))[0]
            each = each if block.columns > 2 else each[:1]  # dominance adds little to a dosage
            columns.append(unit_rows(view.adjusted(each.reshape(-1, each.shape[2]))))
            owners.append(np.tile(some, len(each)))
    every, owner = np.vstack(columns), np.concatenate(owners)
    for places, shares in tried:
        chosen = panel.twin[places][:, None] == owner
        odds = _FURTHER_QTL * (shares / np.maximum(chosen.sum(axis=1), 1)) @ chosen
        yield Neighbours(every[odds > 0], odds[odds > 0])


def _around(chromosome_of: Ints, markers: Sequence[int]) -> tuple[Ints, Floats]:
    """Places of markers on both sides, and the share of its chromosome that each stands for."""
    centres, homes = np.array(markers)[:, None], chromosome_of[list(markers)][:, None]
    first, end = (chromosome_of.searchsorted(homes, side) for side in ("left", "right"))
    places = centres + np.concatenate([-_STEPS[:-1], _STEPS[:-1]])
    shares = np.tile(np.diff(_STEPS), 2) / (end - first) / (homes == homes.T).sum(axis=1)[:, None]
    inside = (places >= first) & (places < end)
    return places[inside], shares[inside]


def with_second_paths(
    moments: Moments,
    locus: Floats,
    near: Neighbours,
    sources: Floats,
    targets: Floats,
    known: Bools,
) -> Moments:
    """With `bias` and `bias_variance`. The arrays are (pairs, rows), or one row for all pairs."""
    with np.errstate(all="ignore"):  # pairs that cannot be tested are dropped later
        effects = np.nan_to_num(moments.estimates(), posinf=0, neginf=0)
    along, source_along = near.columns @ locus.T, sources @ locus.T
    beyond = near.columns - along @ locus
    distinct = squares(beyond) > 1e-8
    along, beyond, priors = along[distinct], beyond[distinct], near.odds[distinct]
    left = (targets - effects[:, None] * sources) * known
    left -= fitted(left, locus)
    noise = np.sqrt(squares(left) / np.maximum(moments.free, 1))[:, None] + 1e-300
    strength = np.where(squares(source_along) > 0, squares(source_along), np.inf)[:, None]
    # For one unit of a QTL at each neighbour: how far the estimate moves, and what shows beyond.
    moved, source_beyond = source_along @ along.T / strength, sources @ beyond.T
    shown = squares(beyond) - source_beyond * moved
    chance = squares(beyond) + source_beyond**2 / strength
    seen, usual = left @ beyond.T / noise, _USUAL_SHARE * np.maximum(moments.n, 0)[:, None]
    whole = chance + usual * shown**2
    logs = np.log(priors) + (seen**2 * (1 / chance - 1 / whole) - np.log(whole / chance)) / 2
    top = logs.max(axis=1, keepdims=True, initial=0)
    weights = np.exp(logs - top)
    weights /= np.exp(-top) + weights.sum(axis=1, keepdims=True)
    means = noise * moved * usual * shown * seen / whole
    variances = (noise * moved) ** 2 * usual * chance / whole
    bias = np.vecdot(weights, means)
    spread = np.vecdot(weights, variances + means**2) - bias**2
    return moments._replace(bias=bias, bias_variance=np.maximum(spread, 0))
