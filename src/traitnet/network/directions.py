"""Which arrows of a learned network the data or the user gave."""

from collections.abc import Sequence
from dataclasses import replace
from operator import or_

import numpy as np

from traitnet.network.constraints import Rules
from traitnet.network.equivalence import Pattern, equivalence_class
from traitnet.network.graph import Parents, as_set, nodes_in, reached
from traitnet.network.network import BACKGROUND_ROLES, Network


class Turns:
    """Which edges of a graph could point the other way, under these rules."""

    def __init__(self, rules: Rules, roles: Sequence[str]) -> None:
        # [child, parent]. Among traits, a direction that only the model's form forces is not known.
        traits = np.array([role == "trait" for role in roles])
        turnable = np.where(traits[:, None] & traits, rules.permitted, rules.allowed).T
        self.rules, self.settled = rules, rules.required | ~turnable

    def lines(self, dag: Parents) -> list[int]:
        """For each node, the set of its neighbours by such an edge. Hidden causes may follow."""
        return self._in_tiers(equivalence_class(dag, self._known), dag).undirected_at

    def _in_tiers(self, pattern: Pattern, dag: Parents) -> Pattern:
        """With an arrow for each line that would, if turned, force a path to an earlier tier."""
        stages = self.rules.stages
        for stage in range(1, stages.max()):
            early, late = (
                as_set(np.flatnonzero(x).tolist()) for x in (stages == stage, stages > stage)
            )
            either = list(map(or_, pattern.children, pattern.undirected_at))
            below = reached(either, late)
            for child in nodes_in(below) if below & early else ():
                for parent in (x for x in dag[child] if pattern.undirected_at[child] >> x & 1):
                    turned = pattern.copy()
                    turned.orient(child, parent)
                    if reached(turned.close().children, late) & early:
                        pattern.orient(parent, child)
                        pattern.close()
        return pattern

    def _known(self, parent: int, child: int) -> bool:
        return parent >= len(self.settled) or self.settled.item(child, parent)


class Directions:
    """For a network and its members, which have their nodes in the same order."""

    def __init__(self, network: Network, rules: Rules, columns: Sequence[str]) -> None:
        """The rules are for these `columns`, of which those that hold factors are no nodes."""
        self.places, self.order = network.names, network.order
        if len(columns) > len(self.places):
            rules = rules.among([i for i, name in enumerate(columns) if name in self.places])
        self.names, roles = list(self.places), [node.role for node in network.nodes]
        self.has_background = not set(roles).isdisjoint(BACKGROUND_ROLES)
        self.rules, self.turns = rules, Turns(rules, roles)

    def finished(self, member: Network) -> Network:
        """With its edges marked, and its nodes in the order in which the network is saved."""
        names, places = self.names, self.places
        # Factors lie above every trait alike, so only confounders bear on directions.
        if confounders := tuple(cause for cause in member.hidden if cause.kind == "confounder"):
            dag = replace(member, hidden=confounders).whole.parents
        else:
            dag = member.parents
        undirected = frozenset(
            (names[parent], names[child])
            for child, near in enumerate(self.turns.lines(dag))
            if near
            for parent in dag[child]
            if near >> parent & 1
        )
        causal = member.causal
        if self.has_background:
            among = replace(member, undirected=undirected).background_edges
            undirected |= {(a, b) for a, b in among if not self._stated(places[a], places[b])}
            causal = frozenset(
                (a, b)
                for a, b in among
                if self.rules.demanded[places[b], places[a]] and member[b].role == "covariate"
            )
        nodes = tuple(map(member.nodes.__getitem__, self.order))
        return replace(member, nodes=nodes, undirected=undirected, causal=causal)

    def _stated(self, parent: int, child: int) -> bool:
        rules = self.rules
        one_way = rules.permitted[child, parent] and not rules.permitted[parent, child]
        return bool(rules.demanded[child, parent] or one_way)
