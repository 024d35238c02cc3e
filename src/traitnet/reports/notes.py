"""What a reader of the page must know, who has no command to run and no columns to look up."""

import numpy as np

from traitnet._core.errors import counted, listing
from traitnet.data.founders import founders_paired_in
from traitnet.experiments.notes import borrowing_notes
from traitnet.experiments.orientations import unsettled_edges
from traitnet.experiments.respond import held_edges
from traitnet.experiments.response import CONNECTED, Response
from traitnet.inference.beliefs import MEAN, MEAN_ERROR
from traitnet.inference.evidence import Evidence
from traitnet.network.network import Network
from traitnet.network.nodes import Node, OrderedNode
from traitnet.network.nodes.scales import shown_scale


def answer_notes(response: Response, evidence: Evidence) -> list[str]:
    network, notes = response.network, borrowing_notes(response)
    if np.isnan(response.after.moments[MEAN][:, response.possible]).any():
        edges = (f"{one} — {other}" for one, other in unsettled_edges(network, evidence.cut))
        notes.append(
            f"The data cannot orient {listing(edges)}. An effect that depends on this has a range, "
            "from the least to the greatest change over the possible directions."
        )
    if held := [child for _, child in held_edges(network, evidence.cut)]:
        notes.append(
            f"The edges to {listing(held)} count as associations among covariates, which an "
            "intervention does not follow."
        )
    if network.hidden and not evidence.cut:
        causes = counted(len(network.hidden), "hidden cause")
        notes.append(
            f"The model has {causes}, so a node can respond without a path of arrows to this one."
        )
    sides, moving = (response.before, response.after), response.relation == CONNECTED
    if any(side.moments[MEAN_ERROR, moving].any() for side in sides):
        draws = max(side.draws for side in sides)
        notes.append(
            f"Some answers come from {draws:,} random draws. Their sampling error is given where "
            "it reaches the digits shown."
        )
    return notes


def node_note(network: Network, node: Node) -> str:
    """What kind of thing a node is, where its name and shape do not say."""
    name, sentences = node.name, []
    if isinstance(node, OrderedNode):
        sentences.append(f"From low to high, {name} is {listing(node.states, 12)}.")
        if node.role == "outcome" and node.prevalence is None:
            sentences.append("Its risks are those of the sample, which may be richer in cases.")
    if node.role == "genotype" and len(founders := founders_paired_in(node.states)) > 2:
        sentences.append(f"Each state of {name} is a pair of the {len(founders)} founders.")
    if scale := shown_scale(node):
        sentences.append(
            f"The slider is in the units of the data, and answers for {name} on a {scale} scale."
        )
    for scores in network.scores:
        if name in scores.weights:
            markers = counted(len(scores.markers), "marker")
            sentences.append(f"{name} is a score over {markers}, and was not measured itself.")
    factors = [c for c in network.hidden if c.kind == "factor" and name in c.loadings]
    if factors:
        factors.sort(key=lambda cause: -abs(cause.loadings[name]))
        loadings = (f"{c.name} ({c.loadings[name]:+.2g})" for c in factors)
        sentences.append(f"Hidden factors move it too, per SD of theirs: {listing(loadings, 3)}.")
    if twins := network.twin_note([name]):
        sentences.append(f"In the data, {twins}: its results hold for either.")
    return " ".join(sentences)
