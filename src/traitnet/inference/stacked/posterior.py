"""The means of stacked networks after findings and interventions."""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.engine import alike, is_single
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked.acted import Acted
from traitnet.inference.stacked.adjustment import Adjustment
from traitnet.inference.stacked.likelihood import EXACT, Likelihood
from traitnet.inference.stacked.saddle import Saddle
from traitnet.inference.stacked.stack import Layout, blank, product
from traitnet.network.graph import Graph, nodes_in

_FAINTEST = 1e-5  # of the peak; a lower likelihood would keep fewer than nine digits
_IMPOSSIBLE = 1e-250
_ROUNDING = 1e-14  # of a probability, where the likelihood is at its peak
_MOST_TERMS = 4000  # past this, the engine answers each network sooner
_LEAST_LEFT = 1e-5  # of a finding's variance: if the others leave less, digits are lost


def slot_values(graph: Graph, evidence: Evidence, slots: Ints) -> Floats:
    """(slots, rows), of nodes that are certain: the value, or 1 for the state that was given."""
    rows = {node: i for i, node in enumerate(evidence.nodes)}
    owner = graph.slot_nodes[slots]
    values = evidence.values[[rows[node] for node in owner.tolist()]]
    states = slots - np.searchsorted(graph.slot_nodes, owner)
    return np.where(graph.state_slots[slots, None], values == states[:, None], values)


def row_groups(graph: Graph, evidence: Evidence) -> list[Ints]:
    """The rows that can share a `Posterior`."""
    if is_single(evidence):
        return [np.arange(evidence.rows)]
    seen = [bool(graph.sizes[node]) and not evidence.cut >> node & 1 for node in evidence.nodes]
    return alike(evidence.values[seen])


class Findings(NamedTuple):
    """The continuous ones, whitened: given the genotypes, they are independent with variance 1."""

    forms: Floats  # (networks, system's rows, findings)
    effects: Floats  # (networks, states, findings): the forms' part for the genotypes
    gaps: Floats  # (networks, findings, rows): from their means
    sound: Bools  # (networks,): whether they could be whitened


class States(NamedTuple):
    changes: Floats  # (networks, states, rows): in probability
    sure: Bools  # (networks,)
    heights: Floats  # (networks,): the share of the waves that is left when they have cancelled
    sampled: bool = False  # whether any network's changes come from a sample of frequencies


class Posterior:
    """For rows without gaps, which are of one node or agree in their discrete findings.

    With `adjusted`, it sets one discrete node, and those are the loci of its `Adjustment`.
    A `rough` one, as for the members of an ensemble, may sample the likelihood's frequencies.
    Nothing here is a `cached_property`: before Python 3.12, those take turns among threads.
    """

    def __init__(
        self, acted: Acted, evidence: Evidence, adjusted: Ints | None = None, rough: bool = False
    ) -> None:
        self._adjusted, self._rough = adjusted, rough
        self._learns = evidence.everything != evidence.cut or adjusted is not None
        self.acted, self.evidence, stack = acted, evidence, acted.stack
        values = slot_values(stack.layout.graph, evidence, acted.slots)
        pushed = product(acted.pushes, values - stack.means[:, acted.slots, None])
        self.findings, self.lone = self._findings(pushed), lone_states(stack.layout, evidence)
        self.states = self._states() if self.lone is None else self._given_states(self.lone)
        # Of the means: (networks, system's rows, rows).
        self.changes = self._learnt(pushed) if self._learns else pushed

    def likelihood(self, reach: Floats, whole: bool) -> Likelihood | Saddle | Adjustment:
        stack, evidence = self.acted.stack, self.evidence
        if self._adjusted is not None:
            return Adjustment(stack, self._adjusted, evidence.values[0].astype(np.intp))
        layout, masks = stack.layout, np.ones(len(stack.layout.states))
        for node in nodes_in(evidence.everything & ~evidence.cut):
            if size := layout.graph.sizes[node]:
                own = evidence.likelihood(node, size)[:, 0]
                masks[layout.first_states[node] :][:size] = own / (own.max() or 1)
        exact = Likelihood.of(stack, masks, *self.findings[1:3], reach, whole)
        return Saddle(stack, exact, evidence.contrast) if self._rough else exact

    def _findings(self, pushed: Floats) -> Findings:
        stack, evidence = self.acted.stack, self.evidence
        graph = stack.layout.graph
        seen = [n for n in nodes_in(evidence.everything & ~evidence.cut) if not graph.sizes[n]]
        slots = [graph.first_slots[node] for node in seen]
        forms, identity = self.acted.forms(slots), np.eye(len(seen))
        errors = np.array([evidence.errors.get(node, 0.0) ** 2 for node in seen])
        covariance = (forms * stack.noise[..., None]).swapaxes(1, 2) @ forms + identity * errors
        spreads = np.sqrt(np.einsum("mii->mi", covariance))
        spreads[spreads == 0] = 1
        levels, axes = np.linalg.eigh(covariance / spreads[:, None] / spreads[..., None])
        sound = ((levels > _LEAST_LEFT) & (stack.noise[:, slots] + errors > 0)).all(axis=1)
        scales = np.where(sound[:, None], levels, np.inf) ** -0.5
        whitening = axes / spreads[..., None] * scales[:, None]
        values = evidence.values[[evidence.nodes.index(node) for node in seen]]
        gaps = whitening.swapaxes(1, 2) @ (values - stack.means[:, slots, None] - pushed[:, slots])
        forms = forms @ whitening
        return Findings(forms, forms[:, stack.layout.states], gaps, sound)

    def _states(self) -> States:
        stack, rows = self.acted.stack, self.evidence.rows
        prior = stack.chances[..., None]
        changes, sure = blank(*stack.chances.shape, rows), self.findings.sound.copy()
        heights = np.ones(len(prior))
        if not prior.size or not self._learns:
            return States(changes, sure, heights)
        likelihood = self.likelihood(heights * EXACT, whole=False)
        sure &= likelihood.counts <= _MOST_TERMS
        first = slice(stack.layout.sizes[0])
        for terms in likelihood.terms(sure, prior.shape[1]):
            factors, _, cancel, known = terms
            some, split = factors.networks, stack.forest.split(factors) if known is None else known
            joint = terms.joint(split)
            total = joint[:, first].sum(axis=1)
            largest = split[:, first, 0, :1].sum(axis=1) if cancel else total
            least = _FAINTEST * np.nan_to_num(largest) + _IMPOSSIBLE
            sure[some], total = (total >= least).all(axis=1), np.fmax(total, least)
            fractions = total / np.fmax(largest, total)
            heights[some] = fractions.min(axis=1)
            change = np.clip(joint / total[:, None], 0, 1) - prior[some]
            changes[some] = change * (np.abs(change) > _ROUNDING / fractions[:, None])
        sampled = isinstance(likelihood, Saddle) and bool(likelihood.sampled.any())
        return States(changes, sure, heights, sampled)

    def _given_states(self, states: Ints) -> States:
        stack = self.acted.stack
        changes, chances = blank(*stack.chances.shape, len(states)), stack.chances[:, states]
        for row, state in enumerate(states.tolist()):
            change, chance = changes[..., row], np.maximum(chances[:, [row]], _IMPOSSIBLE)
            np.divide(stack.forest.with_state(state), chance, out=change)
            np.minimum(change, 1, out=change)
            change -= stack.chances
            change *= np.abs(change) > _ROUNDING
        return States(
            changes, np.asarray((chances >= _IMPOSSIBLE).all(axis=1)), np.ones(len(changes))
        )

    def _learnt(self, pushed: Floats) -> Floats:
        """With what the findings add to the means."""
        stack, findings, states = self.acted.stack, self.findings, self.states.changes
        left = findings.gaps - findings.effects.swapaxes(1, 2) @ states
        inputs = product(findings.forms * stack.noise[..., None], left)
        inputs[:, stack.layout.span] = states
        return self.acted.solved(inputs) + pushed if self.evidence.cut else stack.solved(inputs)


def lone_states(layout: Layout, evidence: Evidence) -> Ints | None:
    """(rows,): their numbers, if the evidence only observes one discrete node."""
    if evidence.cut or not is_single(evidence) or evidence.nodes[0] not in layout.first_states:
        return None
    return np.asarray(layout.first_states[evidence.nodes[0]] + evidence.values[0], np.intp)
