"""How the members of an ensemble differ in their answers."""

from collections.abc import Sequence
from dataclasses import replace
from operator import is_
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import listing
from traitnet.experiments.contrast import contrast_columns, contrasted, ratios
from traitnet.experiments.ensemble.together import Means, member_means
from traitnet.experiments.orientations import (
    extremes,
    oriented_responses,
)
from traitnet.experiments.response import SEPARATED, Response
from traitnet.inference.beliefs import MEAN, Beliefs
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.background import forget_copies
from traitnet.network.graph import Graph
from traitnet.network.network import Ensemble, Network

_LEAST_MEMORY = 2**24
DISPUTED = 0.25  # the share of members from which notes, tables and pictures qualify "separated"


def spread(response: Response, evidence: Evidence, budget: Budget) -> dict[str, Floats]:
    """Intervals and sign agreement, for as many rows at a time as fit the memory."""
    ensemble, change = response.network.ensemble, response.change
    assert ensemble is not None
    if evidence.contrast:
        prior = Engine.of(response.network).prior(budget)  # spares each member its own
        unmoved = np.where(response.before.moments[MEAN] <= 0, np.nan, 1)
        contrast = _Contrast(response.network.graph, prior, unmoved)
        return _spread_of(ensemble, change, evidence, budget, contrast)
    step = max(
        1, int(max(budget.memory, _LEAST_MEMORY) // (32 * len(ensemble.members) * len(change)))
    )
    chunks = np.split(np.arange(evidence.rows), range(step, evidence.rows, step))
    parts = [
        _spread_of(ensemble, change[:, rows], evidence.rows_at(rows), budget) for rows in chunks
    ]
    return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def disputed(response: Response) -> dict[str, float]:
    """Separated nodes that enough members move, each with its share, largest first."""
    if "share_moved" not in response.more:
        return {}
    network, shares = response.network, np.fmax.reduce(response.more["share_moved"], axis=1)
    slots = np.flatnonzero((response.relation == SEPARATED) & (shares >= DISPUTED))
    slots = slots[np.argsort(-shares[slots], kind="stable")]
    found: dict[str, float] = {}
    for node, share in zip(
        network.graph.slot_nodes[slots].tolist(), shares[slots].tolist(), strict=True
    ):
        found.setdefault(network.nodes[node].name, share)
    return found


def dispute_notes(response: Response) -> list[str]:
    nodes = listing(f"{name} ({share:.0%})" for name, share in disputed(response).items())
    note = f"Separated in the reported network, but moved in this share of its ensemble: {nodes}."
    return [f"{note} See share_moved."] if nodes else []


class _Contrast(NamedTuple):
    """What the members take from the reported network, for the nodes that they do not move."""

    graph: Graph
    prior: Beliefs
    unmoved: Floats  # (slots, 1): a trait's ratio, which is 1 or, if its mean is not positive, NaN

    def settled(self, measures: dict[str, Floats]) -> dict[str, Floats]:
        still = (measures["change"] == 0) & ~self.graph.state_slots[:, None]
        return measures | {"ratio": np.where(still, self.unmoved, measures["ratio"])}


def _spread_of(
    ensemble: Ensemble,
    change: Floats,
    evidence: Evidence,
    budget: Budget,
    contrast: _Contrast | None = None,
) -> dict[str, Floats]:
    left, parts = dict(enumerate(ensemble.members)), []
    for means in member_means(ensemble, evidence):
        parts.append(_of_many(means, contrast))
        for number in set(means.members.tolist()):
            del left[number]
    rough = replace(budget, rough=True)
    parts += [_of_one(member, evidence, rough, contrast) for member in left.values()]

    votes = np.sum([part.votes for part in parts], axis=0)
    sign = np.sign(change)
    side = np.where(np.isnan(sign), np.where(votes[2] >= votes[0], 2, 0), sign + 1).astype(int)
    agreeing = np.take_along_axis(votes, side[None], axis=0)[0]
    voters = np.where(votes.any(axis=0), votes.sum(axis=0), np.nan)
    columns, blank = {}, 0 if ensemble.gives_intervals else np.nan
    for name in parts[0].ends:
        lows, highs = zip(*(part.ends[name] for part in parts), strict=True)
        ordered = _ordered(lows)
        columns[f"{name}_low"] = _quantile(ordered, 0.025) + blank
        ordered = ordered if all(map(is_, lows, highs)) else _ordered(highs)
        columns[f"{name}_high"] = _quantile(ordered, 0.975) + blank
    moved = (votes[0] + votes[2]) / voters
    return columns | {"sign_agreement": agreeing / voters, "share_moved": moved}


class _Part(NamedTuple):
    """A member that leaves an effect's orientation open counts with the whole of its range."""

    ends: dict[str, tuple[Floats, Floats]]  # of each measure, (members, slots, rows)
    votes: Floats  # (down, still and up, slots, rows); a member's orientations share its one


def _of_one(
    member: Network, evidence: Evidence, budget: Budget, contrast: _Contrast | None
) -> _Part:
    choices = oriented_responses(
        member, evidence, budget, prior=contrast.prior if contrast else None
    )
    Engine.of(member).forget_plans()  # those of hundreds of members would add up
    forget_copies(member)
    possible = np.array([c.possible[None] for c in choices])
    if contrast:
        choices, possible = list(map(contrasted, choices)), possible[..., :1] & possible[..., 1:]
    measures = [
        contrast.settled(contrast_columns(c)) if contrast else {"change": c.change} for c in choices
    ]
    found = {x: np.where(possible, [each[x] for each in measures], np.nan) for x in measures[0]}
    ranges = {name: extremes(values, possible) for name, values in found.items()}
    ends = {name: (low[None], high[None]) for name, (low, high) in ranges.items()}
    return _Part(ends, _votes(found["change"]) / len(choices))


def _of_many(means: Means, contrast: _Contrast | None) -> _Part:
    changes = means.after - means.before
    found = {"change": changes}
    if contrast:
        found = contrast.settled(found | ratios(contrast.graph, means.before, means.after))
    _, starts, counts = np.unique(means.members, return_index=True, return_counts=True)
    if len(starts) == len(changes):
        return _Part({name: (values, values) for name, values in found.items()}, _votes(changes))
    ends = {
        name: (np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts))
        for name, values in found.items()
    }
    shares = counts.repeat(counts)
    return _Part(ends, np.sum([_votes(changes[shares == n]) / n for n in set(counts)], axis=0))


def _votes(changes: Floats) -> Floats:
    sides = changes < 0, changes == 0, changes > 0
    return np.array([side.sum(axis=0, dtype=np.int32) for side in sides], dtype=float)


def _ordered(parts: Sequence[Floats]) -> Floats:
    """(slots, rows, members), ascending, with the gaps last."""
    _, slots, rows = parts[0].shape
    values = np.empty((rows, slots, sum(map(len, parts))))
    np.concatenate(parts, out=values.T)
    values.sort()
    return values.swapaxes(0, 1)


def _quantile(ordered: Floats, level: float) -> Floats:
    """Along the last axis, without the members under which the evidence is impossible."""
    count = np.full((*ordered.shape[:-1], 1), ordered.shape[-1])
    gappy = np.isnan(ordered[..., -1])
    count[gappy] = np.count_nonzero(~np.isnan(ordered[gappy]), axis=-1, keepdims=True)
    place = np.clip(level * (count + 1) - 1, 0, np.maximum(count - 1, 0))
    below, above = (
        np.take_along_axis(ordered, nearest(place).astype(int), axis=-1)
        for nearest in (np.floor, np.ceil)
    )
    with np.errstate(invalid="ignore"):  # a ratio may be infinite
        between = np.where(below == above, below, below + (above - below) * (place % 1))
    return np.asarray(between[..., 0])
