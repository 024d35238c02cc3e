"""One finding against another: differences, ratios, and what they are adjusted for.

A contrast is evidence of two rows. The first has the finding that stands in for `before`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing
from traitnet._core.names import as_list, matcher
from traitnet.experiments.findings import Finding, to_evidence
from traitnet.experiments.orientations import extremes
from traitnet.experiments.response import SEPARATED, Response
from traitnet.experiments.weak_effects import factor_sources, placings, weak_sources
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
    """The least and the greatest of each measure, of the orientations' responses to both rows."""

    def measures(x: Response) -> dict[str, Floats]:
        return {"before": x.before.moments[MEAN], **contrast_columns(x)}

    each, found = [measures(contrasted(choice)) for choice in choices], {}
    possible = np.array([[[choice.possible.all()]] for choice in choices])
    for name, agreed in measures(response).items():
        ends = extremes(np.array([x[name] for x in each]), possible)
        found[f"do_{name}_low"], found[f"do_{name}_high"] = np.where(np.isnan(agreed), ends, agreed)
    return found


def adjusted_for(network: Network, evidence: Evidence, compared: int) -> list[str]:
    """What is alike on both sides, and so cannot account for their difference.

    That is the other findings; and for nodes that are set, whatever goes with one of them and has
    a way of its own to something that they move, or is a covariate in the regression of one.
    """
    whole, cut, held = network.whole, evidence.cut, evidence.everything
    if sources := compared & cut:
        late, early, _ = placings(network, network, evidence)
        settled, ranged = factor_sources(network, evidence)
        acted, natural = intervened(early if ranged else late, cut).whole, whole.graph.lineages
        parents = [() if cut >> i & 1 else above for i, above in enumerate(acted.parents)]
        ancestry = lineages(parents, acted.order)
        moved = as_set(i for i in range(len(natural)) if ancestry[i] & sources)
        above, causes = union(ancestry, moved) & ~moved, union(natural, sources)
        held |= as_set(i for i, own in enumerate(natural) if above >> i & 1 and own & causes)
        fitted = {i for node in nodes_in(moved & ~whole.background) for i in parents[node]}
        held |= as_set(i for i in fitted if whole.nodes[i].role == "covariate") & above
        held |= as_set(i for x in weak_sources(network, evidence) for i in whole.parents[x])
        if settled or ranged:
            held &= ~as_set(whole.names[x.name] for x in network.hidden if x.kind == "factor")
    return [whole.nodes[node].name for node in nodes_in(held & ~compared)]


def adjustment_note(adjusted: Sequence[str], observed: bool, weak: bool) -> str:
    """`observed`: a node that is compared was given, not set. `weak`: weak links were counted."""
    note = f"The contrast is adjusted for {listing(adjusted, 30) or 'nothing'}"
    note += "." if adjusted or observed else ": the model has no confounder of it."
    note += " It counts links too weak for an edge, which a plain --do leaves out." * weak
    return note + " It is an association; --do gives the effect." * observed


def unlinked_notes(response: Response, evidence: Evidence, sources: int) -> list[str]:
    """Of the traits to which a learned model has no path from the sources, though it could."""
    network, graph = response.network, response.network.graph
    traits = as_set(i for i, x in enumerate(network.nodes) if x.role not in BACKGROUND_ROLES)
    if not (sources := sources & traits if network.provenance else 0):
        return []
    roles = {network.nodes[node].role for node in nodes_in(sources)}
    lines = [[network.names[name] for name in edge] for edge in network.undirected]
    near = sources | as_set(i for ends in lines if as_set(ends) & sources for i in ends)
    above, settled = union(graph.lineages, near), _put_before(network, sources)
    free = as_set(
        i for i, x in enumerate(network.nodes) if x.role in roles and not graph.lineages[i] & near
    ) & ~(settled or 0)
    guessed = free & above if settled is not None else 0
    names = listing(network.nodes[node].name for node in nodes_in(sources))
    open_, unmoved = (
        as_set(graph.slot_nodes[slots].tolist())
        for slots in (np.isnan(response.change).any(axis=1), response.relation == SEPARATED)
    )
    if factor_sources(network, evidence)[1]:  # `factor_notes` explains those ranges
        open_ = 0
    ranged, still, earlier = (
        listing(network.nodes[i].name for i in nodes_in(nodes))
        for nodes in (open_ & free & ~above, unmoved & free & ~above, unmoved & guessed)
    )
    notes = {
        f"No path leads from {names} to {ranged}, and nothing says which came first. So the "
        f"difference is a range, from 0 to the effect if {names} did. For one value, learn with a "
        f"--tier that puts {names} first.": ranged,
        f"No path leads from {names} to {still}, which does not show that there is no effect. To "
        "estimate a weak one, learn with its edge in --require.": still,
        f"The search put {earlier} before {names}, so the difference there is 0. It can get that "
        f"wrong: if {names} came first, say so with --tier.": earlier,
    }
    return [note for note, nodes in notes.items() if nodes]


def _put_before(network: Network, sources: int) -> int | None:
    """The nodes that --tier or --require put before the sources. None if no search was made."""
    match network.provenance:
        case {"settings": {"constraints": {"tiers": [*tiers], "required": [*required]}}}:
            pairs = [*combinations(tiers, 2), *(x for x in required if len(as_list(x)) == 2)]
        case _:
            return None

    def named(words: object) -> int:
        is_named = matcher(as_list(words))
        return as_set(i for name, i in network.names.items() if is_named(name))

    return as_set(i for one, other in pairs if named(other) & sources for i in nodes_in(named(one)))


def factor_notes(network: Network, evidence: Evidence, sources: int) -> list[str]:
    """A factor is only what traits share, and they may share the effect that is asked for."""
    factors = [cause.name for cause in network.hidden if cause.kind == "factor"]
    settled, ranged = factor_sources(network, evidence)
    traits = (x for x in nodes_in(sources & network.ordered) if network.nodes[x].role == "trait")
    assumed = [x for x in traits if factors and x not in {*settled, *ranged}]
    doubtful, adjusted = (listing(network.nodes[i].name for i in x) for x in (ranged, assumed))
    shared, asked = f"What the traits share ({listing(factors)})", f"`--hidden {len(factors)}`"
    notes = {
        f"{shared} may be a hidden cause of {doubtful} or its effect, so the difference is a "
        f"range. Learn with {asked} if it is a cause, and `--hidden 0` if not.": doubtful,
        f"{shared} counts as a hidden confounder. If {adjusted} is its cause, that takes away part "
        "of the effect: learn with `--hidden 0` and a --tier.": adjusted,
    }
    return [note for note, nodes in notes.items() if nodes]
