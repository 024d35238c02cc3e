"""One finding against another: differences, ratios, and what they are adjusted for.

A contrast is evidence of two rows. The first has the finding that stands in for `before`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing
from traitnet.experiments.findings import Finding, to_evidence
from traitnet.experiments.orientations import extremes
from traitnet.experiments.response import SEPARATED, Response
from traitnet.experiments.weak_effects import placings, weak_sources
from traitnet.inference.beliefs import MEAN, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.network.background import intervened
from traitnet.network.graph import Graph, as_set, lineages, nodes_in, union
from traitnet.network.network import BACKGROUND_ROLES, Network

Named = Mapping[str, Finding]


def baseline(given: Named, do: Named, versus: Named) -> tuple[Named, Named]:
    """`given` and `do` with the values of `versus` in place of their own."""
    return (
        {name: versus.get(name, finding) for name, finding in given.items()},
        {name: versus.get(name, finding) for name, finding in do.items()},
    )


def contrast_evidence(network: Network, given: Named, do: Named, versus: Named) -> Evidence:
    for name, finding in versus.items():
        network.index(name)
        if name not in given and name not in do:
            raise InputError(
                f"`--versus {name}={finding}` has nothing to be compared with. Give {name} its "
                "other value with --do or --given."
            )
    after = to_evidence(network, given, do)
    before = to_evidence(network, *baseline(given, do, versus))
    compared = as_set(map(network.index, versus))
    if vague := compared & ~(before.certain & after.certain):
        names = listing(network.nodes[node].name for node in nodes_in(vague))
        raise InputError(f"--versus compares two exact values, but one of {names} is uncertain.")
    return replace(after, values=np.hstack([before.values, after.values]), contrast=True)


def contrasted(response: Response) -> Response:
    """The response to a contrast's second row, with that to its first as `before`."""

    def rows(beliefs: Beliefs) -> tuple[Beliefs, Beliefs]:
        return beliefs.row(0), beliefs.row(1)

    more = {name: values[:, 1:] for name, values in response.more.items()}
    gaussian = response.gaussian and rows(response.gaussian[1])
    before, after = rows(response.after)
    return replace(response, before=before, after=after, more=more, gaussian=gaussian)


def ratios(graph: Graph, before: Floats, after: Floats) -> dict[str, Floats]:
    """Of means or risks, (..., slots, rows), and for nodes of two states of their odds too."""
    discrete, slots = graph.state_slots[:, None], np.arange(graph.first_slots[-1])
    binary = np.array(graph.sizes)[graph.slot_nodes] == 2
    # The other state's own probability is precise where 1 - p is not.
    other = np.where(binary, 2 * np.array(graph.first_slots)[graph.slot_nodes] + 1 - slots, slots)
    with np.errstate(all="ignore"):
        ratio = np.where(discrete | (before > 0) & (after > 0), after / before, np.nan)
        odds_ratio = np.where(binary[:, None], ratio / ratio[..., other, :], np.nan)
    return {"ratio": ratio, "odds_ratio": odds_ratio}


def contrast_columns(response: Response) -> dict[str, Floats]:
    before, after = response.before.moments[MEAN], response.after.moments[MEAN]
    return {"change": response.change, **ratios(response.network.graph, before, after)}


def change_range(response: Response, choices: Sequence[Response]) -> dict[str, Floats]:
    """The least and the greatest difference, of the orientations' responses to both rows."""
    changes = np.array([contrasted(choice).change for choice in choices])
    ends = extremes(changes, np.array([[[choice.possible.all()]] for choice in choices]))
    low, high = np.where(np.isnan(response.change), ends, response.change)
    return {"do_change_low": low, "do_change_high": high}


def adjusted_for(network: Network, evidence: Evidence, compared: int) -> list[str]:
    """What is alike on both sides, and so cannot account for their difference.

    That is the other findings; and for nodes that are set, whatever goes with one of them and has
    a way of its own to something that they move.
    """
    whole, cut, held = network.whole, evidence.cut, evidence.everything
    if sources := compared & cut:
        late = placings(network, network, evidence).late
        acted, natural = intervened(late, cut).whole, whole.graph.lineages
        parents = [() if cut >> i & 1 else above for i, above in enumerate(acted.parents)]
        ancestry = lineages(parents, acted.order)
        moved = as_set(i for i in range(len(natural)) if ancestry[i] & sources)
        above, causes = union(ancestry, moved) & ~moved, union(natural, sources)
        held |= as_set(i for i, own in enumerate(natural) if above >> i & 1 and own & causes)
        held |= as_set(i for x in weak_sources(network, evidence) for i in whole.parents[x])
    return [whole.nodes[node].name for node in nodes_in(held & ~compared)]


def adjustment_note(adjusted: Sequence[str], observed: bool, weak: bool) -> str:
    """`observed`: a node that is compared was given, not set. `weak`: weak links were counted."""
    note = f"The contrast is adjusted for {listing(adjusted, 30) or 'nothing'}"
    note += "." if adjusted or observed else ": the model has no confounder of it."
    note += " It counts links too weak for an edge, which a plain --do leaves out." * weak
    return note + " It is an association; --do gives the effect." * observed


def unlinked_notes(response: Response, sources: int) -> list[str]:
    """Of the traits that a learned model links to the sources by no path either way."""
    network, graph = response.network, response.network.graph
    traits = as_set(i for i, x in enumerate(network.nodes) if x.role not in BACKGROUND_ROLES)
    if not (sources := sources & traits if network.provenance else 0):
        return []
    roles = {network.nodes[node].role for node in nodes_in(sources)}
    lines = [[network.names[name] for name in edge] for edge in network.undirected]
    near = sources | as_set(i for ends in lines if as_set(ends) & sources for i in ends)
    placed = union(graph.lineages, near)
    unlinked = as_set(
        i
        for i, node in enumerate(network.nodes)
        if node.role in roles and not (placed >> i & 1 or graph.lineages[i] & near)
    )
    names = listing(network.nodes[node].name for node in nodes_in(sources))
    ranged, still = (
        listing(network.nodes[i].name for i in nodes_in(as_set(x.tolist()) & unlinked))
        for x in (
            graph.slot_nodes[np.isnan(response.change).any(axis=1)],
            graph.slot_nodes[response.relation == SEPARATED],
        )
    )
    notes = {
        f"No path leads from {names} to {ranged}, and nothing says which came first. So the "
        f"difference is a range, from 0 to the effect if {names} did. For one value, learn with a "
        f"--tier that puts {names} first.": ranged,
        f"No path leads from {names} to {still}, which does not show that there is no effect. To "
        "estimate a weak one, learn with its edge in --require.": still,
    }
    return [note for note, nodes in notes.items() if nodes]
