"""How the members of an ensemble differ in their answers."""

from collections import defaultdict

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import listing
from traitnet.experiments.contrast import contrast_columns, contrasted
from traitnet.experiments.orientations import (
    extremes,
    oriented_responses,
)
from traitnet.experiments.response import SEPARATED, Response
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.background import forget_copies
from traitnet.network.network import Ensemble

_LEAST_MEMORY = 2**24
_DISPUTED = 0.5  # the share of members from which "separated" would mislead


def spread(response: Response, evidence: Evidence, budget: Budget) -> dict[str, Floats]:
    """Intervals and sign agreement, for as many rows at a time as fit the memory."""
    ensemble, change = response.network.ensemble, response.change
    assert ensemble is not None
    if evidence.contrast:
        return _spread_of(ensemble, change, evidence, budget)
    step = max(
        1, int(max(budget.memory, _LEAST_MEMORY) // (32 * len(ensemble.members) * len(change)))
    )
    chunks = np.split(np.arange(evidence.rows), range(step, evidence.rows, step))
    parts = [
        _spread_of(ensemble, change[:, rows], evidence.rows_at(rows), budget) for rows in chunks
    ]
    return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def disputed(response: Response) -> dict[str, float]:
    """Separated nodes that most members move, each with its share of them, largest first."""
    if "share_moved" not in response.more:
        return {}
    network, shares = response.network, np.fmax.reduce(response.more["share_moved"], axis=1)
    slots = np.flatnonzero((response.relation == SEPARATED) & (shares >= _DISPUTED))
    found: dict[str, float] = {}
    for slot in sorted(slots, key=lambda slot: -shares[slot]):
        found.setdefault(network.nodes[network.graph.slot_nodes[slot]].name, float(shares[slot]))
    return found


def dispute_notes(response: Response) -> list[str]:
    nodes = listing(f"{name} ({share:.0%})" for name, share in disputed(response).items())
    note = f"Separated in the reported network, but moved in most of its ensemble: {nodes}."
    return [f"{note} See share_moved."] if nodes else []


def _spread_of(
    ensemble: Ensemble, change: Floats, evidence: Evidence, budget: Budget
) -> dict[str, Floats]:
    """A member that leaves an effect's orientation open counts with the whole of its range."""
    ends: defaultdict[str, list[tuple[Floats, Floats]]] = defaultdict(list)
    votes = np.zeros((3, *change.shape))  # down, still, up
    for member in ensemble.members:
        choices = oriented_responses(member, evidence, budget)
        possible = np.array([c.possible[None] for c in choices])
        if evidence.contrast:
            choices, possible = (
                list(map(contrasted, choices)),
                possible[..., :1] & possible[..., 1:],
            )
        measures = [
            contrast_columns(c) if evidence.contrast else {"change": c.change} for c in choices
        ]
        found = {x: np.where(possible, [each[x] for each in measures], np.nan) for x in measures[0]}
        for name, values in found.items():
            ends[name].append(extremes(values, possible))
        changes = found["change"]
        votes += (np.sign(changes) == np.arange(-1, 2).reshape(3, 1, 1, 1)).mean(axis=1)
        Engine.of(member).forget_plans()  # those of hundreds of members would add up
        forget_copies(member)
    sign = np.sign(change)
    side = np.where(np.isnan(sign), np.where(votes[2] >= votes[0], 2, 0), sign + 1).astype(int)
    agreeing = np.take_along_axis(votes, side[None], axis=0)[0]
    voters = np.where(votes.any(axis=0), votes.sum(axis=0), np.nan)
    columns = {}
    for name, pairs in ends.items():
        lows, highs = np.array(pairs).swapaxes(0, 1) + (0 if ensemble.gives_intervals else np.nan)
        columns[f"{name}_low"] = _quantile(lows, 0.025)
        columns[f"{name}_high"] = _quantile(highs, 0.975)
    moved = (votes[0] + votes[2]) / voters
    return columns | {"sign_agreement": agreeing / voters, "share_moved": moved}


def _quantile(values: Floats, level: float) -> Floats:
    """Along the first axis, without the members under which the evidence is impossible."""
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    place = np.clip(level * (count + 1) - 1, 0, np.maximum(count - 1, 0))[None]
    below, above = (
        np.take_along_axis(ordered, nearest(place).astype(int), axis=0)
        for nearest in (np.floor, np.ceil)
    )
    with np.errstate(invalid="ignore"):  # a ratio may be infinite
        between = np.where(below == above, below, below + (above - below) * (place % 1))
    return np.asarray(between[0])
