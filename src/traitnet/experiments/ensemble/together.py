"""The additive members of an ensemble answer together, as stacked arrays.

A member that is left out here, or whose answer is in doubt, is for the engine.
"""

import threading
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.experiments.ensemble.lines import Lines
from traitnet.experiments.response import STILL
from traitnet.experiments.units import scaled_nodes
from traitnet.experiments.weak_effects import weak_sources
from traitnet.inference.engine import is_single
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked.acted import Acted, pushes_below
from traitnet.inference.stacked.adjustment import padded
from traitnet.inference.stacked.curves import Traits
from traitnet.inference.stacked.posterior import Posterior, row_groups, slot_values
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
    if evidence.contrast and any(weak_sources(member, evidence) for member in ensemble.members):
        return  # those effects are not stacked
    with _lock:
        if ensemble not in _kept:
            _kept[ensemble] = _groups(ensemble.members)
    for group in _kept[ensemble]:
        yield from (found for found in group.means(evidence) if len(found.members))


def _groups(members: tuple[Network, ...]) -> list["_Group"]:
    first = members[0]
    scales = [node.transform for node in first.nodes]
    if any([node.transform for node in member.nodes] != scales for member in members):
        return []
    curved = (scaled_nodes(first) | first.ordered).bit_count()
    most = max(_CELLS // (first.graph.first_slots[-1] * max(curved, 8)), 1)
    return [_Group(stack, [members[i] for i in stack.numbers]) for stack in stacks(members, most)]


class _Cases(NamedTuple):
    """Members, each once for each choice of parents for the nodes that are set."""

    members: Ints
    acted: Acted
    adjusted: Ints | None = None


class _Group:
    def __init__(self, stack: Stack, members: list[Network]) -> None:
        self.stack, self.members, self.graph = stack, members, stack.layout.graph
        self.nodes = members[0].nodes
        self.ordered = members[0].ordered
        self.curved = scaled_nodes(members[0]) | self.ordered
        roles = enumerate(node.role for node in self.nodes)
        self.background = as_set(i for i, role in roles if role in BACKGROUND_ROLES)

    def means(self, evidence: Evidence) -> Iterator[Means]:
        if evidence.everything & self.ordered or np.isnan(evidence.values).any():
            return
        discrete, left = evidence.cut & as_set(self.stack.layout.discrete), self._everyone
        if not discrete & ~self.background:
            if len((cases := self._acted(evidence.cut)).members):
                yield self._means(evidence, cases)
            left = np.setdiff1d(left, cases.members)
        if discrete and is_single(evidence) and (tables := self._adjusted(evidence.nodes[0], left)):
            yield self._means(evidence, tables)

    def _means(self, evidence: Evidence, asked: _Cases) -> Means:
        cases = asked.members
        before = self._of(self._prior, cases)
        after, modelled = self._answers(asked, evidence, before)
        if evidence.contrast:
            still = self._still(cases, np.diff(modelled))[:, self._rows]
            before, after = after[..., :1], np.where(still, after[..., :1], after[..., 1:])
        doubtful = np.isnan(after.sum(axis=(1, 2)) + before.sum(axis=(1, 2)))
        sure = ~np.isin(cases, cases[doubtful]) if doubtful.any() else slice(None)
        return Means(self.stack.numbers[cases[sure]], before[sure], after[sure])

    def _answers(self, cases: _Cases, evidence: Evidence, before: Floats) -> tuple[Floats, Floats]:
        """The means after the evidence, and the changes on the model's scale."""
        groups, slots = row_groups(self.graph, evidence), before.shape[1]
        if len(groups) == 1:
            posterior = Posterior(cases.acted, evidence, cases.adjusted, rough=True)
            return self._after(posterior, cases.members, before), posterior.changes[:, :slots]
        after, modelled = (blank(len(before), slots, evidence.rows) for _ in range(2))
        for rows in groups:
            after[..., rows], modelled[..., rows] = self._answers(
                cases, evidence.rows_at(rows), before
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
        after = np.abs(changes)
        np.multiply(changes, after > self._of(self._rounding, cases), out=after)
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

    def _acted(self, cut: int) -> _Cases:
        if not cut:
            return _Cases(self._everyone, self._as_stored(0))
        counts, sources = np.ones(len(self.members), dtype=np.intp), nodes_in(cut)
        choices: dict[int, list[Pattern]] = {}
        for i, lines in enumerate(self._lines):
            if lines is None or cut & lines.nonlinear:
                counts[i] = 0
            elif lines.ends & cut:
                choices[i] = lines.choices(cut)
                counts[i] = len(choices[i])
        cases = self._everyone if (counts == 1).all() else self._everyone.repeat(counts)
        stack = self.stack if cases is self._everyone else self.stack.take(cases)
        pushes = self._of(self._pushes(slots := self.graph.slots_of(sources)), cases)
        if len(turned := np.flatnonzero(np.isin(cases, list(choices)))):
            part = stack.take(turned)
            for source in nodes_in(cut & ~self.background):
                parents = [
                    self._continuous_parents(self.members[i], choice, source)
                    for i, patterns in choices.items()
                    for choice in patterns
                ]
                slot = self.graph.first_slots[source]
                pushes[turned, :, np.searchsorted(slots, slot)] = pushes_below(part, slot, parents)
        return _Cases(cases, Acted.of(stack, slots, pushes))

    def _adjusted(self, source: int, members: Ints) -> _Cases | None:
        """For a discrete node that tables follow."""
        places, found = (
            self.stack.layout.places,
            [
                (i, [source, *others])
                for i in members.tolist()
                if (lines := self._lines[i])
                for others in lines.adjustments(self.members[i], source, self.background)
            ],
        )
        if not found:
            return None
        cases, none = np.array([i for i, _ in found]), self._everyone[:0]
        loci = padded([[places[self.nodes[node].name] for node in own] for _, own in found])
        stack = self.stack.take(cases)
        return _Cases(cases, Acted(stack, none, stack.units(none)), loci)

    def _continuous_parents(self, member: Network, choice: Pattern, node: int) -> list[int]:
        """Their rows in the stack, with those of hidden causes."""
        measured = (i for i in nodes_in(choice.parents[node]) if not self.graph.sizes[i])
        causes = enumerate(member.hidden, self.stack.layout.slots)
        hidden = (row for row, cause in causes if self.nodes[node].name in cause.loadings)
        return [*(self.graph.first_slots[i] for i in measured), *hidden]

    @cached_property
    def _lines(self) -> list[Lines | None]:
        places, layout = nodes_in(self.background), self.stack.layout
        inside, tabled = {self.nodes[i].name for i in places}, {*layout.discrete}.difference(places)
        noisy = np.asarray(self.stack.noise[:, layout.own].all(axis=1))
        return [
            Lines.of(member, self.background, inside, tabled, has_noise)
            for member, has_noise in zip(self.members, noisy, strict=True)
        ]
