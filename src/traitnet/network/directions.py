"""Which arrows of a learned network the data or the user gave."""

from dataclasses import replace
from functools import cache

from traitnet.network.constraints import Rules
from traitnet.network.equivalence import equivalence_class
from traitnet.network.network import BACKGROUND_ROLES, Network


class Directions:
    """For a network and its members, whose nodes are in the order of the rules."""

    def __init__(self, network: Network, rules: Rules) -> None:
        self.rules, self.places, self.order = rules, network.names, network.order
        self.names, self.roles = list(self.places), [node.role for node in network.nodes]
        self.has_background = any(role in BACKGROUND_ROLES for role in self.roles)
        self.known, self.stated, self.placed = (
            cache(self._known),
            cache(self._stated),
            cache(self._placed),
        )

    def finished(self, member: Network) -> Network:
        """With its edges marked, and its nodes in the order in which the network is saved."""
        names, places = self.names, self.places
        # Factors lie above every trait alike, so only confounders bear on directions.
        if confounders := tuple(cause for cause in member.hidden if cause.kind == "confounder"):
            dag = replace(member, hidden=confounders).whole.parents
        else:
            dag = [self.placed(node.parents) for node in member.nodes]
        lines = equivalence_class(dag, self.known).undirected_at
        undirected = frozenset(
            (names[parent], names[child])
            for child, near in enumerate(lines)
            if near
            for parent in dag[child]
            if near >> parent & 1
        )
        causal = member.causal
        if self.has_background:
            among = replace(member, undirected=undirected).background_edges
            undirected |= {(a, b) for a, b in among if not self.stated(places[a], places[b])}
            causal = frozenset(
                (a, b)
                for a, b in among
                if self.roles[places[b]] == "covariate"
                and self.rules.demanded[places[b], places[a]]
            )
        nodes = tuple(map(member.nodes.__getitem__, self.order))
        return replace(member, nodes=nodes, undirected=undirected, causal=causal)

    def _placed(self, names: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(map(self.places.__getitem__, names))

    def _known(self, parent: int, child: int) -> bool:
        """A direction that only the model's form forces is not known."""
        rules = self.rules
        if parent >= len(self.roles):
            return True
        if self.roles[parent] == self.roles[child] == "trait":
            return bool(rules.required[child, parent] or not rules.permitted[parent, child])
        return rules.settles(parent, child)

    def _stated(self, parent: int, child: int) -> bool:
        rules = self.rules
        one_way = rules.permitted[child, parent] and not rules.permitted[parent, child]
        return bool(rules.demanded[child, parent] or one_way)
