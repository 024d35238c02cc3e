"""What makes an intervention in a member of an ensemble more than linear algebra."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, Self

from traitnet.experiments.orientations import MOST_ORIENTATIONS
from traitnet.network.equivalence import Pattern
from traitnet.network.graph import as_set, nodes_in
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode


class Lines(NamedTuple):
    ends: int  # of the member's unoriented edges among traits
    nonlinear: int  # genotypes and covariates that a table or a covariate follows when they are set
    pattern: Pattern | None  # None if turning those edges is more than a matter of adjustment

    @classmethod
    def of(
        cls, member: Network, background: int, inside: set[str], tabled: set[int], noisy: bool
    ) -> Self | None:
        """None for a member in which a trait is or may be above a genotype or covariate.

        Those are the `background`, with the names `inside`. `tabled` has the discrete traits.
        """
        lines = [edge for edge in member.undirected if not inside.issuperset(edge)]
        ends, nodes = {name for edge in lines for name in edge}, member.nodes
        parents = (node.parents for node in nodes if node.name in inside)
        if ends & inside or not all(map(inside.issuperset, parents)):
            return None
        pattern, names = None, member.names
        if lines and noisy and all(_is_reversible(member, *line) for line in lines):
            arcs = {edge: (names[edge[0]], names[edge[1]]) for edge in member.edges}
            undirected = [arcs.pop(edge) for edge in lines]
            pattern = Pattern.of(len(names), arcs.values(), undirected).close()
        followed = as_set(names[parent] for i in tabled for parent in nodes[i].parents)
        nonlinear = background if member.causal else followed & background
        return cls(as_set(map(names.__getitem__, ends)), nonlinear, pattern)

    def choices(self, cut: int) -> list[Pattern]:
        """The orientations at these nodes; none if they are too many, or cannot be turned."""
        found = list(
            islice(self.pattern.settled_at(cut) if self.pattern else (), MOST_ORIENTATIONS + 1)
        )
        return found if len(found) <= MOST_ORIENTATIONS else []

    def adjustments(self, member: Network, source: int, background: int) -> Sequence[Sequence[int]]:
        """For each orientation, the discrete nodes that make observing one the same as setting it.

        For a trait they are its parents. For a genotype they are its Markov blanket among the
        genotypes and covariates, none of which follows it.
        """
        if not background >> source & 1:
            if not self.ends >> source & 1:
                return [member.parents[source]]
            return [nodes_in(choice.parents[source]) for choice in self.choices(1 << source)]
        families = ((*member.parents[node], node) for node in nodes_in(background))
        blanket = {node for family in families if source in family for node in family} - {source}
        discrete = all(isinstance(member.nodes[node], DiscreteNode) for node in blanket)
        return [sorted(blanket)] if discrete and not member.causal else []


def _is_reversible(member: Network, one: str, other: str) -> bool:
    alike = type(member[one]) is type(member[other]) and not member[one].has_liability
    return alike and all((one in x.loadings) == (other in x.loadings) for x in member.hidden)
