"""Evidence put to a network, to its other orientations and to its ensemble."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.errors import counted, listing
from traitnet._core.spelling import spelt
from traitnet.experiments.contrast import change_range, contrast_columns, contrasted
from traitnet.experiments.ensemble.spread import dispute_notes, spread
from traitnet.experiments.notes import borrowing_notes, sampling_note, scale_notes
from traitnet.experiments.orientations import (
    edge_listing,
    extremes,
    oriented_responses,
    unsettled_edges,
)
from traitnet.experiments.response import STILL, Response
from traitnet.inference.beliefs import MEAN, VARIANCE
from traitnet.inference.engine import Budget
from traitnet.inference.evidence import Evidence
from traitnet.inference.singles import shared_answers
from traitnet.network.graph import nodes_in
from traitnet.network.network import Network
from traitnet.network.structure import Edge


def respond(network: Network, evidence: Evidence, budget: Budget) -> Response:
    """The network's response, with the range over unoriented edges and the ensemble's spread."""
    choices = oriented_responses(network, evidence, budget)
    response = _combined(choices, evidence, budget)
    notes = borrowing_notes(choices[0])
    unsettled = unsettled_edges(network, evidence.cut)
    if unsettled and np.isnan(response.change[:, response.possible]).any():
        notes.append(
            "Some effects depend on arrows that the data cannot orient, so they have a range "
            "(do_low to do_high) and no single value. If you know the directions, settle them "
            f"with --require: {edge_listing(unsettled)}."
        )
    notes += _held_notes(network, evidence.cut)
    if network.hidden and evidence.everything != evidence.cut:
        causes = counted(len(network.hidden), "hidden cause")
        notes.append(f"Findings also act through {causes}, which `traitnet hidden` lists.")
    involved = [network.nodes[node].name for node in nodes_in(evidence.everything)]
    if network.twins and (note := network.twin_note(involved)):
        notes.append(f"In the data, {note}: this result holds for either.")
    notes += scale_notes(network, -1)
    notes += dispute_notes(response)
    if draws := max(response.before.draws, response.after.draws):
        notes.append(sampling_note(draws))
    response.notes = list(map(spelt, notes))
    return response


def respond_each(network: Network, questions: Sequence[Evidence], budget: Budget) -> list[Response]:
    """`respond` for each question, without its notes. Questions of one node share their work."""
    known = shared_answers(network, questions, budget)
    return [
        _combined(
            oriented_responses(network, evidence, budget, known.pop(i, None)), evidence, budget
        )
        for i, evidence in enumerate(questions)
    ]


def _combined(choices: list[Response], evidence: Evidence, budget: Budget) -> Response:
    response = _settled(choices) if evidence.cut else choices[0]
    if evidence.contrast:
        response = contrasted(response)
        response.more |= contrast_columns(response)
        if evidence.cut:
            response.more |= change_range(response, choices)
    if response.network.ensemble:
        response.more |= spread(response, evidence, budget)
    return response


def held_edges(network: Network, cut: int) -> list[Edge]:
    """The arrows that are drawn from a node that is set to a covariate that does not follow it."""
    if not cut & network.background:
        return []
    return [
        (parent, child)
        for parent, child in sorted(network.background_edges - network.undirected - network.causal)
        if cut >> network.names[parent] & 1 and network[child].role == "covariate"
    ]


def _held_notes(network: Network, cut: int) -> list[str]:
    held = [f"{parent} -> {child}" for parent, child in held_edges(network, cut)]
    advice = "If one is a cause, learn with it in --require, or leave its end out of --covariates"
    note = (
        f"These edges count as associations, which --do does not follow: {listing(held)}. {advice}."
    )
    return [note] if held else []


def _settled(choices: list[Response]) -> Response:
    """What all orientations agree on. Those under which the evidence is impossible have no say."""
    if len(choices) == 1 and choices[0].possible.all():
        means = choices[0].after.moments[MEAN]
        return replace(choices[0], more={"do_low": means, "do_high": means})
    possible = np.array([choice.possible for choice in choices])
    moments = np.array([choice.after.moments for choice in choices])
    moments = np.where(possible[:, None, None, :], moments, np.nan)
    low, high = extremes(moments, possible[:, None, None, :])
    first = max(choices, key=lambda choice: int(choice.possible.sum()))
    relations = np.array([choice.relation for choice in choices])
    # Sampled answers differ by chance, but a node that only some choices reach differs for certain.
    noise = 8 * high[2:] * (relations == relations[0]).all(axis=0)[:, None]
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
    return replace(first, relation=relations.max(axis=0), after=after, more=more)
