"""The additive members of an ensemble answer together, as stacked arrays.

A member that is left out here, or whose answer is in doubt, is for the engine.
"""

import threading
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.experiments.orientations import MOST_ORIENTATIONS
from traitnet.experiments.response import STILL
from traitnet.experiments.units import scaled_nodes
from traitnet.inference.engine import alike, is_single
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked.acted import Acted, pushes_below
from traitnet.inference.stacked.curves import Traits
from traitnet.inference.stacked.posterior import Posterior, slot_values
from traitnet.inference.stacked.series import Curves
from traitnet.inference.stacked.stack import Stack, blank, stacks
from traitnet.network.equivalence import Pattern
from traitnet.network.graph import as_set, nodes_in
from traitnet.network.network import BACKGROUND_ROLES, Ensemble, Network

_CELLS = 2**21  # of a stack's rows, times its members, times its curved traits
_LEAST_CHANCE = 1e-8  # the series is good to 1e-14, which a ratio of rarer risks would show
_lock = threading.Lock()
_kept: "WeakKeyDictionary[Ensemble, list[_Group]]" = WeakKeyDictionary()


class Means(NamedTuple):
    """Of some members, each once for each orientation. What has not moved is exactly as before."""

    members: Ints  # (cases,), with those of a member side by side
    before: Floats  # (cases, slots, 1): in a contrast, after its first row
    after: Floats  # (cases, slots, rows)


def member_means(ensemble: Ensemble, evidence: Evidence) -> Iterator[Means]:
    with _lock:
        if ensemble not in _kept:
            _kept[ensemble] = _groups(ensemble.members)
    for group in _kept[ensemble]:
        if (found := group.means(evidence)) and len(found.members):
            yield found


def _groups(members: tuple[Network, ...]) -> list["_Group"]:
    first = members[0]
    scales = [node.transform for node in first.nodes]
    if any([node.transform for node in member.nodes] != scales for member in members):
        return []
    curved = (scaled_nodes(first) | first.ordered).bit_count()
    most = max(_CELLS // (first.graph.first_slots[-1] * max(curved, 8)), 1)
    return [_Group(stack, [members[i] for i in stack.numbers]) for stack in stacks(members, most)]


class _Lines(NamedTuple):
    """A member's unoriented edges among traits, and what else makes an intervention hard."""

    ends: int
    nonlinear: int  # genotypes and covariates that a table or a covariate follows when they are set
    pattern: Pattern | None  # None if they are more than a matter of regression


class _Group:
    def __init__(self, stack: Stack, members: list[Network]) -> None:
        self.stack, self.members, self.graph = stack, members, stack.layout.graph
        self.nodes = members[0].nodes
        self.ordered = members[0].ordered
        self.curved = scaled_nodes(members[0]) | self.ordered
        roles = enumerate(node.role for node in self.nodes)
        self.background = as_set(i for i, role in roles if role in BACKGROUND_ROLES)

    def means(self, evidence: Evidence) -> Means | None:
        discrete = as_set(self.stack.layout.discrete)
        unfit = evidence.everything & self.ordered | evidence.cut & discrete & ~self.background
        if unfit or np.isnan(evidence.values).any():
            return None
        cases, acted = self._acted(evidence.cut)
        if not len(cases):
            return None
        before = self._of(self._prior, cases)
        after, modelled = self._answers(acted, evidence, cases, before)
        if evidence.contrast:
            still = self._still(cases, np.diff(modelled))[:, self._rows]
            before, after = after[..., :1], np.where(still, after[..., :1], after[..., 1:])
        doubtful = np.isnan(after.sum(axis=(1, 2)) + before.sum(axis=(1, 2)))
        sure = ~np.isin(cases, cases[doubtful]) if doubtful.any() else slice(None)
        return Means(self.stack.numbers[cases[sure]], before[sure], after[sure])

    def _answers(
        self, acted: Acted, evidence: Evidence, cases: Ints, before: Floats
    ) -> tuple[Floats, Floats]:
        """The means after the evidence, and the changes on the model's scale."""
        seen = [bool(self.graph.sizes[n]) and not evidence.cut >> n & 1 for n in evidence.nodes]
        groups, slots = alike(evidence.values[seen]), before.shape[1]
        if is_single(evidence) or len(groups) == 1:
            posterior = Posterior(acted, evidence)
            return self._after(posterior, cases, before), posterior.changes[:, :slots]
        after, modelled = (blank(len(cases), slots, evidence.rows) for _ in range(2))
        for rows in groups:
            after[..., rows], modelled[..., rows] = self._answers(
                acted, evidence.rows_at(rows), cases, before
            )
        return after, modelled

    def _of(self, values: Floats, cases: Ints) -> Floats:
        return values if cases is self._everyone else values[cases]

    @cached_property
    def _prior(self) -> Floats:
        """(members, slots, 1), in the traits' own units."""
        means, cases = self.stack.means[:, : self.stack.layout.slots, None].copy(), self._everyone
        self._enter_curved(Posterior(self._as_stored(0), Evidence()), cases, means)
        return means

    def _after(self, posterior: Posterior, cases: Ints, before: Floats) -> Floats:
        """NaN where the answer is in doubt."""
        changes, evidence = posterior.changes[:, : before.shape[1]], posterior.evidence
        after = changes * ~self._still(cases, changes)
        after[:, self.graph.slots_within(self.curved)] = 0
        after += before
        self._enter_curved(posterior, cases, after)
        certain = self.graph.slots_of(nodes_in(evidence.certain))
        after[:, certain] = slot_values(self.graph, evidence, certain)
        for node, values in zip(evidence.nodes, evidence.values, strict=True):
            transform = self.nodes[node].transform
            if transform and (self.curved & evidence.certain) >> node & 1:
                after[:, self.graph.first_slots[node]] = transform.given(values)
        after[~posterior.states.sure] = np.nan
        return after

    def _enter_curved(self, posterior: Posterior, cases: Ints, means: Floats) -> None:
        """Put in own units and risks, where they can differ from the prior."""
        free = ~self.graph.slots_within(posterior.evidence.certain)
        if scaled := self._scaled:
            moved, found = scaled.averages(posterior, cases, free[scaled.slots])
            some, traits = moved.nonzero()
            means[some, scaled.slots[traits]] = found
        if cuts := self._cuts:
            moved, found = cuts.averages(posterior, cases, free[cuts.slots])
            above = np.empty((*moved.shape, means.shape[2]))
            above[moved] = found
            for slot in np.unique(cuts.slots):
                own = np.flatnonzero(cuts.slots == slot)
                cut = moved[:, own[0]]
                chances = -np.diff(above[cut][:, own], axis=1, prepend=1, append=0)
                sure = chances > _LEAST_CHANCE
                means[cut, slot : slot + len(own) + 1] = np.where(sure, chances, np.nan)

    @cached_property
    def _scaled(self) -> Traits | None:
        if not (nodes := nodes_in(self.curved & ~self.ordered)):
            return None
        transforms: list[Any] = [self.nodes[node].transform for node in nodes]
        numbers = np.tile(np.arange(len(nodes)), (len(self.members), 1))
        return Traits(self.stack, self.graph.slots_of(nodes), Curves.drawn(transforms), numbers)

    @cached_property
    def _cuts(self) -> Traits | None:
        """A liability, once for each of its cuts."""
        if not (nodes := nodes_in(self.ordered)):
            return None
        members: list[Any] = self.members
        cuts = np.array([np.hstack([each.nodes[i].cuts for i in nodes]) for each in members])
        slots = [self.graph.first_slots[i] for i in nodes for _ in range(self.graph.sizes[i] - 1)]
        numbers = np.arange(cuts.size).reshape(cuts.shape)
        return Traits(self.stack, np.array(slots), Curves.above(cuts.ravel()), numbers)

    def _still(self, cases: Ints, changes: Floats) -> Bools:
        """Which changes on the model's scale only rounding has made."""
        return np.asarray(np.abs(changes) <= self._of(self._rounding, cases))

    @cached_property
    def _rows(self) -> Ints:
        """(slots,): the row of each in the stack. A liability's serves all of its node's states."""
        first = np.array(self.graph.first_slots)[self.graph.slot_nodes]
        return np.where(self.graph.slots_within(self.ordered), first, np.arange(len(first)))

    @cached_property
    def _rounding(self) -> Floats:
        spreads = np.sqrt(self.stack.noise[:, self._rows])
        noise = np.abs(self.stack.means[:, self._rows]) * 8 * np.finfo(float).eps
        return np.asarray(
            np.maximum(STILL * np.where(spreads > 0, spreads, 1e-4), noise)[..., None]
        )

    @cached_property
    def _everyone(self) -> Ints:
        return np.arange(len(self.members))

    def _as_stored(self, cut: int) -> Acted:
        slots = self.graph.slots_of(nodes_in(cut))
        return Acted.of(self.stack, slots, self._pushes(slots))

    def _pushes(self, slots: Ints) -> Floats:
        units = self.stack.units(slots)
        return self._held.solved(units) if len(slots) else units

    @cached_property
    def _held(self) -> Stack:
        """Edges among genotypes and covariates are associations, which `do` does not follow."""
        return self.stack.held(self.graph.slots_within(self.background))

    def _acted(self, cut: int) -> tuple[Ints, Acted]:
        """A case for each member and each choice of parents for the nodes that are set."""
        if not cut:
            return self._everyone, self._as_stored(0)
        counts, sources = np.ones(len(self.members), dtype=np.intp), nodes_in(cut)
        choices: dict[int, list[Pattern]] = {}
        for i, lines in enumerate(self._lines):
            if lines is None or cut & lines.nonlinear:
                counts[i] = 0
            elif lines.ends & cut:
                found = lines.pattern.settled_at(cut) if lines.pattern else ()
                choices[i] = list(islice(found, MOST_ORIENTATIONS + 1))
                counts[i] = len(choices[i]) % (MOST_ORIENTATIONS + 1)
        cases = self._everyone if (counts == 1).all() else self._everyone.repeat(counts)
        stack = self.stack if cases is self._everyone else self.stack.take(cases)
        pushes = self._of(self._pushes(slots := self.graph.slots_of(sources)), cases)
        if len(turned := np.flatnonzero(np.isin(cases, list(choices)))):
            part = stack.take(turned)
            for source in nodes_in(cut & ~self.background):
                parents = [
                    self._continuous_parents(self.members[i], choice, source)
                    for i, patterns in choices.items()
                    for choice in patterns[: counts[i]]
                ]
                slot = self.graph.first_slots[source]
                pushes[turned, :, np.searchsorted(slots, slot)] = pushes_below(part, slot, parents)
        return cases, Acted.of(stack, slots, pushes)

    def _continuous_parents(self, member: Network, choice: Pattern, node: int) -> list[int]:
        """Their rows in the stack, with those of hidden causes."""
        measured = (i for i in nodes_in(choice.parents[node]) if not self.graph.sizes[i])
        causes = enumerate(member.hidden, self.stack.layout.slots)
        hidden = (row for row, cause in causes if self.nodes[node].name in cause.loadings)
        return [*(self.graph.first_slots[i] for i in measured), *hidden]

    @cached_property
    def _lines(self) -> list[_Lines | None]:
        """None for a member in which a trait is or may be above a genotype or covariate."""
        names, places = self.members[0].names, nodes_in(self.background)
        inside = {self.nodes[i].name for i in places}
        noisy = np.asarray(self.stack.noise[:, self.stack.layout.own].all(axis=1))
        tabled = set(self.stack.layout.discrete).difference(places)
        found: list[_Lines | None] = []
        for member, has_noise in zip(self.members, noisy, strict=True):
            lines = [edge for edge in member.undirected if not inside.issuperset(edge)]
            ends = {name for edge in lines for name in edge}
            if ends & inside or not all(inside.issuperset(member.nodes[i].parents) for i in places):
                found.append(None)
                continue
            reversible = lines and has_noise and not any(member[name].states for name in ends)
            reversible = reversible and all(
                (one in cause.loadings) == (other in cause.loadings)
                for cause in member.hidden
                for one, other in lines
            )
            pattern = None
            if reversible:
                arcs = {edge: (names[edge[0]], names[edge[1]]) for edge in member.edges}
                undirected = [arcs.pop(edge) for edge in lines]
                pattern = Pattern.of(len(names), arcs.values(), undirected).close()
            followed = as_set(names[p] for i in tabled for p in member.nodes[i].parents)
            nonlinear = self.background if member.causal else followed
            found.append(_Lines(as_set(map(names.__getitem__, ends)), nonlinear, pattern))
        return found
