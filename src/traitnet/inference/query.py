"""What a question involves, worked out from the graph alone, before any number is touched."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from traitnet.inference.evidence import Evidence
from traitnet.network.graph import Graph, as_set, lineages, nodes_in, union

# Each discrete node's state: a number, or an array. The arrays broadcast against each other, as the
# axes of a table or as one axis of draws. The key ~node has a drawn liability's quantile.
States = dict[int, Any]

MANY_TRAITS = 100  # with this many untouched, it pays to keep their prior forms


class Component(NamedTuple):
    """Continuous findings that are tied together by their unobserved continuous ancestors."""

    hidden: int  # with the bounded nodes, for their liabilities
    observed: int
    scope: int  # the free discrete nodes on which their likelihood depends


class Query:
    """A pattern of evidence, and the set of nodes whose beliefs are wanted.

    Discrete nodes are `fixed` or `free`; continuous ones are `known` or `hidden`. Nodes that are
    not ancestors of a target or a finding are none of these, and are never visited.

    An ordered node that is only asked about is hidden: its liability is all there is to it. One
    with a finding or a child is discrete, and `bounded`. It has no table: in each of its states,
    that its liability lies between that state's cut points is one more finding.
    """

    def __init__(self, graph: Graph, pattern: tuple[int, int, int], targets: int | None):
        self.graph = graph
        self.certain, self.uncertain, self.cut = pattern
        self.parents, ancestry = graph.parents, graph.lineages
        if self.cut:
            self.parents = tuple(() if self.cut >> i & 1 else p for i, p in enumerate(self.parents))
            ancestry = lineages(self.parents, graph.order)

        self.ancestry = ancestry
        upstream = union(ancestry, self.certain | self.uncertain)
        # A node is d-separated from the evidence exactly when they have no ancestor in common.
        self.connected = as_set(i for i, lineage in enumerate(ancestry) if lineage & upstream)
        self.targets = (self.connected if targets is None else targets) & ~self.certain
        relevant = upstream | union(ancestry, self.targets)

        self.order = [node for node in graph.order if relevant >> node & 1]
        discrete, one_state = _with_states(graph.sizes)
        self.discrete = relevant & discrete
        self.bounded = relevant & graph.ordered & ~self.cut
        if self.bounded:
            used = as_set(parent for node in self.order for parent in self.parents[node])
            self.discrete &= ~self.bounded | used | self.certain | self.uncertain
            self.bounded &= self.discrete
        self.fixed = self.discrete & (self.certain | one_state)
        self.free = self.discrete & ~self.fixed
        self.known = self.certain & ~self.discrete
        self.hidden = relevant & ~self.discrete & ~self.known

    @classmethod
    def about_prior(cls, graph: Graph) -> "Query":
        """The query for every node without evidence."""
        return cls(graph, (0, 0, 0), (1 << len(graph.sizes)) - 1)

    def fixed_states(self, evidence: Evidence) -> States:
        states = ((node, evidence.by_node.get(node, 0.0)) for node in self._fixed_nodes)
        return {n: int(s) if isinstance(s, float) else s.astype(np.intp) for n, s in states}

    @cached_property
    def _fixed_nodes(self) -> list[int]:
        return nodes_in(self.fixed)

    @cached_property
    def components(self) -> list[Component]:
        found: list[Component] = []
        upstream: dict[int, int] = {}
        findings = (self.known & ~self.cut) | (self.uncertain & self.hidden) | self.bounded
        for node in self.order if findings else ():
            if (self.discrete & ~self.bounded) >> node & 1:
                continue
            reach = 1 << node
            for parent in self.parents[node]:
                if self.hidden >> parent & 1:
                    reach |= upstream[parent]
                elif self.free >> parent & 1:
                    reach |= 1 << parent
            upstream[node] = reach
            if findings >> node & 1:
                hidden, observed, scope = reach & self.hidden, 1 << node, reach & self.free
                hidden |= observed & self.bounded
                for other in [other for other in found if other.hidden & hidden]:
                    found.remove(other)
                    hidden |= other.hidden
                    observed |= other.observed
                    scope |= other.scope
                found.append(Component(hidden, observed, scope))
        return found

    @cached_property
    def supports(self) -> list[int]:
        """For each node, the hidden, observed and free nodes on which its moments depend."""
        found = [0] * len(self.parents)
        for component in self.components:
            for node in nodes_in(component.hidden & self.hidden):
                found[node] = component.hidden | component.observed | component.scope
        for node in self.order:
            if self.free >> node & 1:
                found[node] = 1 << node
            elif self.hidden >> node & 1 and not found[node]:
                found[node] = 1 << node
                for parent in self.parents[node]:
                    found[node] |= found[parent]
        return found

    @cached_property
    def switching(self) -> int:
        """The nodes that are not linear in the free ones: ordered ones, and those that switch."""
        graph, continuous = self.graph, nodes_in(self.hidden | self.known)
        return graph.ordered | as_set(
            i for i in continuous if as_set(self.parents[i][: graph.switches[i]]) & self.free
        )

    @cached_property
    def untouched(self) -> int:
        """The hidden targets that are as in the prior once the discrete nodes are known."""
        reached = self.known
        for component in self.components:
            reached |= component.hidden
        ancestry = self.graph.lineages
        return as_set(t for t in nodes_in(self.targets & self.hidden) if not ancestry[t] & reached)

    def liabilities(self, node: int) -> int:
        """The bounded nodes whose liabilities bear on a hidden node, given all states."""
        support = self.supports[node] & self.hidden
        return self.bounded & sum(c.observed for c in self.components if c.hidden & support)

    @cached_property
    def drawn(self) -> int:
        """Bounded nodes whose liability must be sampled: only one at a time has a closed form."""
        drawn = 0
        if self.bounded.bit_count() > 1:
            related = [component.observed & self.bounded for component in self.components]
            related += map(self.liabilities, nodes_in(self.hidden & self.graph.ordered))
            for nodes in related:
                drawn |= as_set(nodes_in(nodes & ~drawn)[:-1])
        return drawn

    @cached_property
    def skewed(self) -> int:
        """The hidden targets that are not Gaussian even given all states."""
        return as_set(
            filter(self.liabilities, nodes_in(self.targets & self.hidden if self.bounded else 0))
        )

    @property
    def sequential(self) -> bool:
        """Whether any sampling would have to draw the state or liability of an ordered node."""
        return bool(self.drawn or self.bounded & self.free)

    def cells(self, scope: int) -> int:
        return math.prod(
            size ** (scope & nodes).bit_count() for size, nodes in self._by_size.items()
        )

    @cached_property
    def _by_size(self) -> dict[int, int]:
        nodes: dict[int, int] = {}
        for node in nodes_in(self.free):
            size = self.graph.sizes[node]
            nodes[size] = nodes.get(size, 0) | 1 << node
        return nodes

    def mesh(self, axes: Iterable[int]) -> States:
        """States that give each of these nodes an axis, and leave the last axis for rows."""
        nodes = list(axes)
        return {
            node: np.arange(self.graph.sizes[node]).reshape(-1, *[1] * (len(nodes) - axis))
            for axis, node in enumerate(nodes)
        }


@lru_cache(maxsize=8)
def _with_states(sizes: tuple[int, ...]) -> tuple[int, int]:
    """The set of nodes that have states, and that of those with just one."""
    discrete = [node for node, size in enumerate(sizes) if size]
    return as_set(discrete), as_set(node for node in discrete if sizes[node] == 1)
