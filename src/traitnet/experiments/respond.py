"""Evidence put to a network, to its other orientations and to its ensemble."""

from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.spelling import spelt
from traitnet.experiments.notes import borrowing_notes, sampling_note, scale_notes
from traitnet.experiments.orientations import edge_listing, orientations, unsettled_edges
from traitnet.experiments.response import STILL, Response
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.graph import nodes_in
from traitnet.network.network import Ensemble, Network

_LEAST_MEMORY = 2**24


def respond(network: Network, evidence: Evidence, budget: Budget) -> Response:
    """The network's response, with the range over unoriented edges and the ensemble's spread."""
    choices = _responses(network, evidence, budget)
    response = choices[0]
    notes = borrowing_notes(response)
    if evidence.cut:
        response = _settled(choices)
        if np.isnan(response.after.moments[MEAN][:, response.possible]).any():
            notes.append(
                "Some effects depend on arrows that the data cannot orient, so they have a range "
                "(do_low to do_high) and no single value. If you know the directions, settle them "
                f"with --require: {edge_listing(unsettled_edges(network, evidence.cut))}."
            )
    involved = [network.nodes[node].name for node in nodes_in(evidence.everything)]
    if network.twins and (note := network.twin_note(involved)):
        notes.append(f"In the data, {note}: this result holds for either.")
    notes += scale_notes(network, -1)
    if network.ensemble:
        response.more |= _spread(response, evidence, budget)
    if draws := max(response.before.draws, response.after.draws):
        notes.append(sampling_note(draws))
    response.notes = list(map(spelt, notes))
    return response


def _responses(network: Network, evidence: Evidence, budget: Budget) -> list[Response]:
    """One response for each orientation that matters."""
    graph, engine, found = network.graph, Engine.of(network), []
    for choice in map(Engine.of, orientations(network, evidence.cut)):
        before, after = engine.prior(budget), choice.infer(evidence, budget)
        connected = choice.query(evidence).connected
        moved = graph.slots_within(connected)
        if before.draws and not after.draws:
            # What could be answered exactly should not be compared with an estimate.
            exact = engine.infer(Evidence(), budget, connected)
            before = replace(
                before, moments=np.where(moved[:, None], exact.moments, before.moments)
            )
        after.moments[:, ~moved] = before.moments[:, ~moved]
        _enter_findings(network, evidence, after)
        relation = moved.astype(np.intp)
        relation += graph.slots_within(evidence.everything)
        relation += graph.slots_within(evidence.cut)
        found.append(Response(network, relation, before, after))
    return found


def _enter_findings(network: Network, evidence: Evidence, beliefs: Beliefs) -> None:
    nodes = nodes_in(evidence.certain)
    rows = {node: i for i, node in enumerate(evidence.nodes)}
    slots = network.graph.slots_of(nodes)
    owner = network.graph.slot_nodes[slots]
    values = evidence.values[[rows[node] for node in owner.tolist()]]
    states = slots - np.array(network.graph.first_slots)[owner]
    discrete = network.graph.state_slots[slots, None]
    beliefs.moments[:, slots] = 0
    beliefs.moments[MEAN, slots] = np.where(discrete, values == states[:, None], values)


def _settled(choices: list[Response]) -> Response:
    """What all orientations agree on. Those under which the evidence is impossible have no say."""
    possible = np.array([choice.possible for choice in choices])
    moments = np.array([choice.after.moments for choice in choices])
    moments = np.where(possible[:, None, None, :], moments, np.nan)
    low, high = np.fmin.reduce(moments), np.fmax.reduce(moments)
    first = max(choices, key=lambda choice: int(choice.possible.sum()))
    noise = 8 * high[2:]  # sampled answers differ by chance
    differ = high[MEAN] - low[MEAN] > first.rounding + noise[MEAN]
    spreads = high[VARIANCE] - low[VARIANCE] > STILL * high[VARIANCE] + noise[VARIANCE]
    agreed = np.where(first.possible, first.after.moments, low)
    more = {
        "do_low": np.where(differ, low[MEAN], agreed[MEAN]),
        "do_high": np.where(differ, high[MEAN], agreed[MEAN]),
    }
    agreed[:, differ] = np.nan
    agreed[1::2, spreads] = np.nan
    logs = np.array([choice.after.log_evidence for choice in choices])
    error = 8 * max(choice.after.log_evidence_error.max() for choice in choices)
    same = np.isclose(logs.min(axis=0), logs.max(axis=0), rtol=STILL, atol=STILL + error)
    after = replace(first.after, moments=agreed, log_evidence=np.where(same, logs[0], np.nan))
    relation = np.max([choice.relation for choice in choices], axis=0)
    return Response(first.network, relation, first.before, after, more)


def _spread(response: Response, evidence: Evidence, budget: Budget) -> dict[str, Floats]:
    """Intervals and sign agreement, for as many rows at a time as fit the memory."""
    ensemble, change = response.network.ensemble, response.change
    assert ensemble is not None
    step = max(
        1, int(max(budget.memory, _LEAST_MEMORY) // (32 * len(ensemble.members) * len(change)))
    )
    chunks = np.split(np.arange(evidence.rows), range(step, evidence.rows, step))
    parts = [
        _spread_of(ensemble, change[:, rows], evidence.rows_at(rows), budget) for rows in chunks
    ]
    return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def _spread_of(
    ensemble: Ensemble, change: Floats, evidence: Evidence, budget: Budget
) -> dict[str, Floats]:
    """A member that leaves an effect's orientation open counts with the whole of its range."""
    lows, highs = np.full((2, len(ensemble.members), *change.shape), np.nan)
    votes = np.zeros((3, *change.shape))  # down, still, up
    for i, member in enumerate(ensemble.members):
        choices = _responses(member, evidence, budget)
        changes = np.array([np.where(c.possible, c.change, np.nan) for c in choices])
        lows[i], highs[i] = np.fmin.reduce(changes), np.fmax.reduce(changes)
        votes += (np.sign(changes) == np.arange(-1, 2).reshape(3, 1, 1, 1)).mean(axis=1)
        Engine.of(member).forget_plans()  # those of hundreds of members would add up
    sign = np.sign(change)
    side = np.where(np.isnan(sign), np.where(votes[2] >= votes[0], 2, 0), sign + 1).astype(int)
    agreeing = np.take_along_axis(votes, side[None], axis=0)[0]
    blank = np.full(change.shape, np.nan)
    return {
        "change_low": _quantile(lows, 0.025) if ensemble.gives_intervals else blank,
        "change_high": _quantile(highs, 0.975) if ensemble.gives_intervals else blank,
        "sign_agreement": agreeing / np.where(votes.any(axis=0), votes.sum(axis=0), np.nan),
    }


def _quantile(values: Floats, level: float) -> Floats:
    """Along the first axis, without the members under which the evidence is impossible."""
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    place = np.clip(level * (count + 1) - 1, 0, np.maximum(count - 1, 0))[None]
    below, above = (
        np.take_along_axis(ordered, nearest(place).astype(int), axis=0)
        for nearest in (np.floor, np.ceil)
    )
    return np.asarray((below + (above - below) * (place % 1))[0])
