"""The frozen Network and its ensemble."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, counted, listing, unknown
from traitnet._core.frames import text_array
from traitnet.data.dataset import Variable
from traitnet.data.display import as_html
from traitnet.data.genome import Locus
from traitnet.data.scores import MarkerScores, Polygenic
from traitnet.data.transforms import Limits
from traitnet.network.graph import Graph, as_set, nodes_in, topological_order
from traitnet.network.hidden import HiddenCause, confounded_pairs, with_roots
from traitnet.network.nodes import Node
from traitnet.network.structure import Edge, Structure
from traitnet.network.weak import Adjustment, WeakTerms

EnsembleKind = Literal["bootstrap", "mcmc", "pc"]
BACKGROUND_ROLES = ("genotype", "covariate")


class EdgeEffect(NamedTuple):
    """What one step in the parent adds to the child, or to its liability."""

    size: float
    error: float | None
    per: str  # the step, such as "unit", "allele" or "male vs female"
    allele: str | None


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Other plausible networks, each with its own parameters and its nodes in the same order."""

    kind: EnsembleKind
    members: tuple[Network, ...]

    @property
    def gives_intervals(self) -> bool:
        """A range of significance levels is no sample from a distribution."""
        return self.kind != "pc"


@dataclass(frozen=True, eq=False)
class Network:
    """A conditional Gaussian network. It never changes; `network["name"]` gives a node.

    Attributes:
        nodes: Each node with its parents and parameters: discrete, Gaussian or ordered.
        names: The position of each node, by name.
        edges: The (parent, child) pairs.
        undirected: The edges that could equally point the other way.
        strengths: Each edge's log10 odds, where it was fitted to data.
        effects: Each edge's size, standard error, step and counted allele.
        twins: For a node, the columns that were set aside because the data cannot tell them apart.
        ensemble: Other plausible networks (`kind` and `members`), or None.
        limits: The least and the most that a continuous node can be, in its own units, or None.
        provenance: The settings, seed and version that made it.
        causal: The edges into covariates that the user gave as causes. `do` follows no other edge
            among genotypes and covariates.
        scores: The weights by which nodes such as ancestry components follow from the markers.
        hidden: Factors and confounders that were not measured, with their loadings on the nodes.
        polygenic: Under the mixed model, each trait's `heritability` and its markers' weights.
        loci: Where each marker lies, if the data had a map.
        adjustment: The fits with weak confounders too, from which `adjusted` is made, or None.
        weak: For a node, what `predict` adds for the predictors that are too weak for an edge.
    """

    nodes: tuple[Node, ...]
    undirected: frozenset[Edge] = frozenset()
    strengths: Mapping[Edge, float] = field(default_factory=dict)
    effects: Mapping[Edge, EdgeEffect] = field(default_factory=dict)
    twins: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    ensemble: Ensemble | None = None
    provenance: Mapping[str, Any] = field(default_factory=dict)
    limits: Mapping[str, Limits] = field(default_factory=dict)
    causal: frozenset[Edge] = frozenset()
    scores: tuple[MarkerScores, ...] = ()
    hidden: tuple[HiddenCause, ...] = ()
    polygenic: Polygenic | None = None
    loci: Mapping[str, Locus] = field(default_factory=dict)
    adjustment: Adjustment | None = None
    weak: Mapping[str, WeakTerms] = field(default_factory=dict)

    def __repr__(self) -> str:
        size = f"{counted(len(self.nodes), 'node')} and {counted(len(self.edges), 'edge')}"
        if self.ensemble:
            size += f", with a {self.ensemble.kind} ensemble of {len(self.ensemble.members):,}"
        return f"<Network of {size}>"

    def __getstate__(self) -> dict[str, Any]:
        """What is derived stays behind when a network goes to another process."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    def _repr_html_(self) -> str:
        return as_html(repr(self).strip("<>"), self.edge_table(self.edges))

    def __getitem__(self, name: str) -> Node:
        return self.nodes[self.index(name)]

    def index(self, name: str) -> int:
        if name not in self.names:
            for kept, twins in self.twins.items():
                if name in twins:
                    raise InputError(f"{name} cannot be told from {kept} in the data. Use {kept}.")
            raise unknown("node", name, self.names, "the model")
        return self.names[name]

    @cached_property
    def names(self) -> dict[str, int]:
        """The position of each node."""
        return {node.name: i for i, node in enumerate(self.nodes)}

    @cached_property
    def parents(self) -> list[tuple[int, ...]]:
        place = self.names.__getitem__
        return [tuple(map(place, node.parents)) for node in self.nodes]

    @cached_property
    def order(self) -> list[int]:
        """Positions with parents before children."""
        return topological_order(self.parents, list(self.names))

    @cached_property
    def sizes(self) -> list[int]:
        """Each node's number of states; 0 for a continuous node."""
        return [len(node.states) for node in self.nodes]

    @cached_property
    def ordered(self) -> int:
        """The set of nodes that have a liability: ordered traits and outcomes."""
        return as_set(i for i, node in enumerate(self.nodes) if node.has_liability)

    @cached_property
    def background(self) -> int:
        """The set of genotypes and covariates, but for those that a trait is or may be above."""
        outside = {node.name for node in self.nodes if node.role not in BACKGROUND_ROLES}
        arcs = [*self.edges, *(edge[::-1] for edge in self.undirected)]
        while below := {b for a, b in arcs if a in outside and b not in outside}:
            outside |= below
        return as_set(i for name, i in self.names.items() if name not in outside)

    @cached_property
    def background_edges(self) -> frozenset[Edge]:
        """The edges that join two nodes of the background."""
        inside = (self.nodes[i] for i in nodes_in(self.background))
        return frozenset((parent, node.name) for node in inside for parent in node.parents)

    @property
    def whole(self) -> Network:
        """The same distribution with the hidden causes as nodes, after the measured ones."""
        return self._with_roots if self.hidden else self

    @cached_property
    def _with_roots(self) -> Network:
        return Network(with_roots(self.nodes, self.hidden), self.undirected, causal=self.causal)

    @property
    def adjusted(self) -> Network:
        """The network for contrasts: weak confounders and weak effects are edges too."""
        members = self.ensemble.members if self.ensemble else ()
        return self._adjusted if any(each.adjustment for each in (self, *members)) else self

    @cached_property
    def _adjusted(self) -> Network:
        fits, hidden, lines, *effects = self.adjustment or Adjustment((), self.hidden)
        ensemble = self.ensemble
        if ensemble:
            ensemble = replace(ensemble, members=tuple(x.adjusted for x in ensemble.members))
        refitted = {node.name: node for node in fits}
        nodes = tuple(refitted.get(node.name, node) for node in self.nodes)
        # Where the effects go depends on the question.
        left = Adjustment((), hidden, frozenset(), *effects) if any(effects) else None
        plain = replace(self, ensemble=ensemble, adjustment=left)
        return replace(plain, nodes=nodes, hidden=hidden, undirected=self.undirected | lines)

    @cached_property
    def graph(self) -> Graph:
        parents, switches = tuple(self.parents), tuple(len(node.switches) for node in self.nodes)
        return Graph(parents, tuple(self.order), tuple(self.sizes), switches, self.ordered)

    @cached_property
    def slot_labels(self) -> dict[str, Any]:
        """The "node" and the "state" of each of the graph's slots, as columns of text."""
        return {
            "node": text_array([self.nodes[i].name for i in self.graph.slot_nodes]),
            "state": text_array([state for node in self.nodes for state in node.states or [None]]),
        }

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        return tuple((parent, node.name) for node in self.nodes for parent in node.parents)

    @property
    def structure(self) -> Structure:
        factors = sum(cause.kind == "factor" for cause in self.hidden)
        pairs = tuple((first, second) for _, first, second in confounded_pairs(self.hidden))
        return Structure(tuple(self.names), self.edges, self.undirected, factors, pairs)

    @property
    def variables(self) -> list[Variable]:
        """What a dataset needs in order to hold individuals of this network."""
        return [
            Variable(
                node.name,
                node.role,
                node.states,
                role_known=True,
                transform=node.transform,
                allele=node.allele,
                other_allele=node.other_allele,
                copies=node.copies,
                ordered=node.has_liability and (node.role == "trait" or len(node.states) > 2),
                liability=node.has_liability and node.role == "trait",
            )
            for node in self.nodes
        ]

    def edge_table(self, edges: Sequence[Edge]) -> pd.DataFrame:
        """One row for each of these edges: its direction, strength, support and effect."""
        support, direction_support = self.edge_support(edges)
        columns = {
            "from": text_array([parent for parent, _ in edges]),
            "to": text_array([child for _, child in edges]),
            "directed": np.array([edge not in self.undirected for edge in edges], dtype=bool),
            "strength": np.array([self.strengths.get(edge, np.nan) for edge in edges]),
            "support": support,
            "direction_support": direction_support,
        }
        if self.effects:
            effects = [self.effects.get(edge, (None,) * 4) for edge in edges]
            for i, name in enumerate(("effect", "se", "per", "allele")):
                cells = [effect[i] for effect in effects]
                columns[name] = np.array(cells, dtype=float) if i < 2 else text_array(cells)
        if any(name in self.twins for edge in edges for name in edge):
            columns["note"] = text_array([self.twin_note(edge) or None for edge in edges])
        return pd.DataFrame(columns)

    def edge_support(self, edges: Sequence[Edge]) -> tuple[Floats, Floats]:
        """The share of members that link each pair, and the share of those that point this way."""
        members = self.ensemble.members if self.ensemble else ()
        votes: Counter[Edge] = Counter()
        for member in members:  # two votes for an edge's direction, or one each way if it has none
            votes.update(member.edges)
            votes.update(edge[::-1] if edge in member.undirected else edge for edge in member.edges)
        along, against = np.array([(votes[a, b], votes[b, a]) for a, b in edges]).reshape(-1, 2).T
        with np.errstate(invalid="ignore"):
            return (along + against) / (2 * len(members)), along / (along + against)

    def twin_note(self, names: Iterable[str]) -> str:
        """Which columns cannot be told from these nodes, in words; empty if there are none."""
        found = (name for name in names if self.twins.get(name))
        return "; ".join(
            f"{listing(self.twins[name])} cannot be told from {name}" for name in found
        )
