"""Which arrows of a learned network the data or the user gave."""

from dataclasses import replace
from functools import cache

from traitnet._core.garbage import without_garbage_collection
from traitnet.network.constraints import Rules
from traitnet.network.equivalence import equivalence_class
from traitnet.network.network import BACKGROUND_ROLES, Network


@without_garbage_collection()
def with_directions(network: Network, rules: Rules) -> Network:
    """The network and its members, whose nodes are in the order of the rules, with edges marked."""
    nodes, places = network.nodes, network.names
    has_background = any(node.role in BACKGROUND_ROLES for node in nodes)

    @cache
    def known(parent: int, child: int) -> bool:
        """A direction that only the model's form forces is not known."""
        if parent >= len(nodes):
            return True
        if nodes[parent].role == nodes[child].role == "trait":
            return bool(rules.required[child, parent] or not rules.permitted[parent, child])
        return rules.settles(parent, child)

    @cache
    def stated(parent: int, child: int) -> bool:
        one_way = rules.permitted[child, parent] and not rules.permitted[parent, child]
        return bool(rules.demanded[child, parent] or one_way)

    def marked(member: Network) -> Network:
        # Factors lie above every trait alike, so only confounders bear on directions.
        confounders = tuple(cause for cause in member.hidden if cause.kind == "confounder")
        graph = replace(member, hidden=confounders).whole if confounders else member
        lines = equivalence_class(graph.parents, known).undirected_at
        undirected = frozenset((a, b) for a, b in member.edges if lines[places[a]] >> places[b] & 1)
        among = replace(member, undirected=undirected).background_edges if has_background else ()
        undirected |= {(a, b) for a, b in among if not stated(places[a], places[b])}
        causal = frozenset(
            (a, b)
            for a, b in among
            if rules.demanded[places[b], places[a]] and network[b].role == "covariate"
        )
        return replace(member, undirected=undirected, causal=causal)

    ensemble = network.ensemble
    if ensemble:
        ensemble = replace(ensemble, members=tuple(map(marked, ensemble.members)))
    return replace(marked(network), ensemble=ensemble)
