"""Which edges a learned network must have, and which it may not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError, listing, log, require_whole
from traitnet._core.names import Names, matching
from traitnet.data.dataset import Variable
from traitnet.network.checks import outcome_parent_error
from traitnet.network.graph import descendants, topological_order
from traitnet.network.nodes.discrete import continuous_parent_error
from traitnet.network.structure import Edge

MOST_PARENTS = 64


@dataclass(frozen=True)
class Constraints:
    """By default no trait is a parent of a genotype or covariate. Names may be glob patterns."""

    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    tiers: Sequence[Sequence[str]] = ()  # no path leads from a later tier to an earlier one
    max_parents: int | None = None
    max_genotype_parents: int | None = None
    adjust: bool = False  # every covariate is a parent of every trait
    genotype_edges: bool = True
    use_roles: bool = True

    @property
    def named(self) -> set[str]:
        return {name for edge in self.required for name in edge}


class Rules(NamedTuple):
    """Constraints by node number. The matrices are [child, parent]."""

    allowed: Bools
    required: Bools
    most_parents: int
    most_genotypes: int
    genotypes: Bools
    tiers: Ints  # a rough order of the nodes, from which searches start
    permitted: Bools  # by the roles and the user, whether or not the model can hold the edge
    demanded: Bools  # by name, and in this direction
    stages: Ints  # each trait's tier from 1, or 0. All are 0 if barring edges bars the paths too

    def settles(self, parent: int, child: int) -> bool:
        """Whether an edge between these two could only point this way."""
        return bool(self.required[child, parent] or not self.allowed[parent, child])

    def staged(self, dag: Sequence[Collection[int]]) -> Sequence[Collection[int]]:
        """The graph with a further node between each two tiers: a path back is then a cycle."""
        if not self.stages.any():
            return dag
        count = len(dag)  # with any hidden causes, which are in no tier
        stages = np.pad(self.stages, (0, count - len(self.stages))).tolist()
        gates = [[count + stage - 2] * (stage > 1) for stage in range(max(stages) + 1)]
        between = (
            [*np.flatnonzero(self.stages == stage).tolist(), *gates[stage]]
            for stage in range(1, max(stages))
        )
        return [*([*x, *gates[stage]] for x, stage in zip(dag, stages, strict=True)), *between]

    def below(self, dag: Sequence[Collection[int]], node: int) -> Bools:
        """The nodes from which an edge to this one would close a cycle, or lead back a tier."""
        return descendants(self.staged(dag), node)[: len(dag)]

    def leads_back(self, dag: Sequence[Collection[int]]) -> bool:
        """Whether a path of an acyclic graph leads from a later tier to an earlier one."""
        gates = range(len(dag), len(staged := self.staged(dag)))
        return any(descendants(staged, gate)[list(staged[gate])].any() for gate in gates)

    def turns_back(self, dag: Sequence[Collection[int]], parent: int, child: int) -> bool:
        """Whether this edge, which no path doubles, would lead back a tier if it were turned."""
        if not self.stages.any():
            return False
        without = [{*x} - {parent} if node == child else x for node, x in enumerate(dag)]
        return bool(self.below(without, parent)[child])

    def stages_in(self, dag: Sequence[Collection[int]]) -> Ints:
        """Each node's tier: the last that leads to it, or else the first that it leads to, or 0."""
        order = list(TopologicalSorter(dict(enumerate(dag))).static_order())
        last, first = self.stages.copy(), np.where(self.stages, self.stages, len(dag) + 1)
        for node in order:
            last[node] = last[[node, *dag[node]]].max()
        for node in reversed(order):
            first[[*dag[node]]] = np.minimum(first[[*dag[node]]], first[node])
        return np.where((last > 0) | (first > len(dag)), last, first)

    def among(self, nodes: list[int]) -> "Rules":
        return Rules._make(
            x[np.ix_(*[nodes] * x.ndim)] if isinstance(x, np.ndarray) else x for x in self
        )

    def has_room(self, parents: Sequence[int], another: int) -> bool:
        loci = int(self.genotypes[[*parents, another]].sum())
        return len(parents) < self.most_parents and loci <= self.most_genotypes


def rules_for(
    constraints: Constraints, variables: Sequence[Variable], set_aside: Sequence[str] = ()
) -> Rules:
    names, count = [variable.name for variable in variables], len(variables)
    roles = np.array([variable.role for variable in variables])
    discrete = np.array([variable.tabled for variable in variables])
    genotypes, covariates = roles == "genotype", roles == "covariate"
    upstream = genotypes | covariates

    places = {name: i for i, name in enumerate([*names, *set_aside])}

    def nodes(words: Names, option: str) -> list[int]:
        found = matching(words, places, place=f"the data, but {option} names it")
        return [places[name] for name in found if places[name] < count]

    permitted = ~np.eye(count, dtype=bool)
    if constraints.use_roles:
        permitted &= ~np.outer(upstream, ~upstream)
    if not constraints.genotype_edges:
        permitted &= ~np.outer(genotypes, genotypes)
    tiers = np.full(count, -1)
    for tier, patterns in enumerate(constraints.tiers):
        named = nodes(patterns, "a tier")
        if twice := [names[node] for node in named if 0 <= tiers[node] < tier]:
            raise InputError(f"{listing(twice)} cannot be in two tiers.")
        permitted[np.ix_(np.flatnonzero(tiers >= 0).tolist(), named)] = False
        tiers[named] = tier
    forbidden = np.zeros((count, count), dtype=bool)
    for parent, child in constraints.forbidden:
        forbidden[np.ix_(nodes(child, "--forbid"), nodes(parent, "--forbid"))] = True
    permitted &= ~forbidden
    if any(factors := [variable.factor for variable in variables]):
        permitted[factors] = permitted[:, factors] = False
        covariates &= ~np.array(factors)
    required = np.zeros((count, count), dtype=bool)
    for parent, child in constraints.required:
        required[np.ix_(nodes(child, "--require"), nodes(parent, "--require"))] = True
    mixed = discrete[:, None] & np.array([not variable.states for variable in variables])
    outcomes = roles == "outcome"
    # An association in the background can be stored the other way round.
    turned = mixed & upstream[:, None] & upstream & permitted
    allowed = (permitted & ~mixed) | (turned.T & (required.T | ~forbidden))
    allowed &= outcomes[:, None] | ~outcomes
    ancestry = np.array([variable.ancestry for variable in variables])
    allowed[ancestry] = False

    demanded = required & ~turned
    if constraints.required:
        report_turned([(names[p], names[c]) for c, p in np.argwhere(required & turned).tolist()])
        required = demanded | (required & turned & allowed.T).T
        for child_node, parent_node in np.argwhere(required & ~allowed).tolist():
            raise _conflict(variables[parent_node], variables[child_node], constraints)
    if constraints.adjust:
        wanted = np.outer(~upstream, covariates)
        if not covariates.any():
            raise InputError("--adjust needs covariates. Name them with --covariates.")
        if len(barred := np.argwhere(wanted & ~allowed)):
            edges = listing(f"{names[parent]} -> {names[child]}" for child, parent in barred)
            log.warning("Not adjusted, as the edge is forbidden or of the wrong type: %s.", edges)
        required |= wanted & allowed
    required |= allowed & ancestry & ~covariates[:, None]
    if required.any():
        topological_order([np.flatnonzero(named).tolist() for named in required], names)

    most = _limit("--max-parents", constraints.max_parents, required, names)
    loci = _limit(
        "--max-genotype-parents", constraints.max_genotype_parents, required & genotypes, names
    )
    order = 4 * (tiers + 1) + 2 * (~upstream & constraints.use_roles) + ~discrete
    order[outcomes] = order.max() + 1
    stages = _stages(tiers, ~upstream)
    rules = Rules(allowed, required, most, loci, genotypes, order, permitted, demanded, stages)
    if stages.any() and rules.leads_back([np.flatnonzero(x).tolist() for x in required]):
        raise InputError(
            "The edges of --require make a path from a later --tier to an earlier one. Turn one of "
            "them round, or change the tiers."
        )
    return rules


def _stages(tiers: Ints, traits: Bools) -> Ints:
    """A path can lead back only through a trait that is in no tier."""
    stages, placed = np.zeros(len(tiers), dtype=np.int64), traits & (tiers >= 0)
    if placed.any() and (traits & ~placed).any() and np.ptp(tiers[placed]):
        stages[placed] = np.unique(tiers[placed], return_inverse=True)[1] + 1
    return stages


def report_turned(edges: Sequence[Edge]) -> None:
    if edges:
        log.warning(
            "A discrete node cannot follow a continuous one, so these are kept as associations, "
            "which adjust for each other but which --do does not follow: %s.",
            listing(f"{parent} - {child}" for parent, child in edges),
        )


def _limit(option: str, limit: int | None, required: Bools, names: Sequence[str]) -> int:
    needed = required.sum(axis=1)
    if limit is None:
        return min(len(names), int(needed.max()) + MOST_PARENTS)
    require_whole(option, limit, 0, 10**6)
    if needed.max() > limit:
        name = names[int(needed.argmax())]
        raise InputError(
            f"{name} is required to have {needed.max()} parents, but {option} is {limit}."
        )
    return min(limit, len(names))


def _conflict(parent: Variable, child: Variable, constraints: Constraints) -> InputError:
    if parent.role == "outcome" != child.role:
        return outcome_parent_error(child.name, parent.name)
    if child.tabled and not parent.discrete:
        return continuous_parent_error(child.name, parent.name)
    reason = "it is also forbidden. Take it out of one or the other"
    if parent.name == child.name:
        reason = "no node can be its own parent"
    elif constraints.use_roles and parent.role == "trait" and not child.is_response:
        reason = f"a trait cannot be a parent of a {child.role}. Reverse it, or use --unconstrained"
    return InputError(f"The edge {parent.name} -> {child.name} is required, but {reason}.")
