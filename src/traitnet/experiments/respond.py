"""Evidence put to a network, to its other orientations and to its ensemble."""

from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import counted, listing
from traitnet._core.spelling import spelt
from traitnet.experiments.notes import borrowing_notes, sampling_note, scale_notes
from traitnet.experiments.orientations import edge_listing, orientations, unsettled_edges
from traitnet.experiments.response import STILL, Response
from traitnet.experiments.units import in_own_units
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.background import forget_copies, intervened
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
    notes += _held_notes(network, evidence.cut)
    if network.hidden and evidence.everything != evidence.cut:
        causes = counted(len(network.hidden), "hidden cause")
        notes.append(f"Findings also act through {causes}, which `traitnet hidden` lists.")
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


def _held_notes(network: Network, cut: int) -> list[str]:
    """Where an arrow is drawn from a node that is set to a covariate that does not follow it."""
    if not cut & network.background:
        return []
    held = [
        f"{parent} -> {child}"
        for parent, child in sorted(network.background_edges - network.undirected - network.causal)
        if cut >> network.names[parent] & 1 and network[child].role == "covariate"
    ]
    advice = "If one is a cause, learn with it in --require, or leave its end out of --covariates"
    note = (
        f"These edges count as associations, which --do does not follow: {listing(held)}. {advice}."
    )
    return [note] if held else []


def _responses(network: Network, evidence: Evidence, budget: Budget) -> list[Response]:
    """One response for each orientation that matters."""
    graph, engine, found = network.graph, Engine.of(network), []
    everyone = (1 << len(network.nodes)) - 1
    for oriented in orientations(network, evidence.cut):
        acted = intervened(oriented or network, evidence.cut)
        choice = Engine.of(acted)
        connected = choice.query(evidence).connected & everyone
        before = engine.prior(budget)
        if len(acted.nodes) == len(network.nodes):
            after = choice.infer(evidence, budget)
        else:
            after = choice.infer(evidence, budget, connected)
            after.moments = after.moments[:, : graph.first_slots[-1]]
        if oriented is None:  # nothing can be said of whatever the evidence could reach
            connected = engine.query(replace(evidence, cut=0)).connected & everyone
            if evidence.everything == evidence.cut:
                connected &= ~network.background | evidence.cut
            after.moments[:2] = np.nan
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
        response = Response(network, relation, before, after)
        found.append(in_own_units(response, acted, evidence, budget))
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
    low, high = _extremes(moments, possible[:, None, None, :])
    first = max(choices, key=lambda choice: int(choice.possible.sum()))
    noise = 8 * high[2:]  # sampled answers differ by chance
    differ = high[MEAN] - low[MEAN] > first.rounding + noise[MEAN]
    differ |= np.isnan(high[MEAN]) & possible.any(axis=0)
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
    return replace(first, relation=relation, after=after, more=more)


def _extremes(choices: Floats, possible: Bools) -> tuple[Floats, Floats]:
    """Along the first axis, among the possible choices; NaN if one of those has no answer."""
    unknown = (np.isnan(choices) & possible).any(axis=0)
    low, high = (np.where(unknown, np.nan, end.reduce(choices)) for end in (np.fmin, np.fmax))
    return low, high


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
        lows[i], highs[i] = _extremes(changes, np.array([c.possible[None] for c in choices]))
        votes += (np.sign(changes) == np.arange(-1, 2).reshape(3, 1, 1, 1)).mean(axis=1)
        Engine.of(member).forget_plans()  # those of hundreds of members would add up
        forget_copies(member)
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
