"""One set of findings and interventions, and every node's belief after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, listing
from traitnet._core.spelling import spelt
from traitnet.data.display import Displayed
from traitnet.experiments.contrast import (
    Named,
    adjusted_for,
    adjustment_note,
    baseline,
    contrast_evidence,
    factor_notes,
    unlinked_notes,
)
from traitnet.experiments.findings import (
    Finding,
    Findings,
    by_name,
    describe,
    impossible,
    to_evidence,
)
from traitnet.experiments.respond import respond
from traitnet.experiments.response import Response, to_table
from traitnet.experiments.units import own_mixture
from traitnet.experiments.weak_effects import placings
from traitnet.inference.beliefs import MEAN, VARIANCE
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.inference.mixtures import Gaussians, gaussians
from traitnet.network.background import intervened
from traitnet.network.graph import as_set
from traitnet.network.network import Network

_FAR = 4  # SDs on the model's scale, which 1 individual in 16,000 passes


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Displayed):
    """What `perturb` found.

    Attributes:
        table: One row per continuous node or state of a discrete one: `node`, `state`, `relation`,
            `before`, `after`, `var_before`, `var_after`, `jsi` and `fold_change`. An ensemble, an
            intervention, a contrast or sampling adds columns.
        notes: What a reader must know beside the table.
        exact: Whether no answer was sampled.
        log_evidence, log_evidence_se: The log probability of what was given, and its error.
        adjusted_for: With `versus`, the variables that are alike on both sides of the contrast.
        network, given, do, versus, budget: The question.
    """

    network: Network
    given: Mapping[str, Finding]
    do: Mapping[str, Finding]
    budget: Budget
    response: Response
    versus: Mapping[str, Finding] = field(default_factory=dict)
    adjusted_for: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        against = f" versus {describe(self.versus, {})}" if self.versus else ""
        return f"Effect of {describe(self.given, self.do) or 'no evidence'}{against}"

    @cached_property
    def table(self) -> pd.DataFrame:
        slots = np.arange(len(self.response.relation))
        return to_table(self.network, {}, self.response.columns(slots, np.arange(1)))

    @property
    def notes(self) -> list[str]:
        return self.response.notes

    @property
    def exact(self) -> bool:
        return not (self.response.before.draws or self.response.after.draws)

    @property
    def log_evidence(self) -> float:
        """The natural log of the probability (or density) of what is given, under what is set."""
        return float(self.response.after.log_evidence[0])

    @property
    def log_evidence_se(self) -> float:
        return float(self.response.after.log_evidence_error[0])

    def mixtures(self, name: str) -> tuple[Gaussians, Gaussians]:
        """A continuous node's whole belief, before and after."""
        node = self.network.index(name)
        if self.network.sizes[node]:
            raise InputError(f"{name} is discrete: its belief is the probabilities in the table.")
        sides, slot = (
            (self.response.before, self.response.after),
            self.network.graph.first_slots[node],
        )
        if any(np.isnan(side.moments[:2, slot]).any() for side in sides):
            raise InputError(f"The belief of {name} depends on arrows that the data cannot orient.")
        first = baseline(self.given, self.do, self.versus) if self.versus else ({}, {})
        return self._mixture(node, *first), self._mixture(node, self.given, self.do)

    def _mixture(self, node: int, given: Named, do: Named) -> Gaussians:
        evidence = to_evidence(self.network, given, do)
        asked = self.response.network
        if self.versus:
            contrast = contrast_evidence(self.network, self.given, self.do, self.versus)
            asked = placings(asked, asked, contrast).late
        acted = intervened(asked, evidence.cut)
        belief = gaussians(acted, evidence, node, self.budget)
        transform = self.network.nodes[node].transform
        return own_mixture(transform, belief, bool(evidence.certain >> node & 1))


def perturb(
    network: Network, given: Findings, do: Findings, budget: Budget, versus: Findings = None
) -> Effect:
    given, do, versus = (by_name(network, findings) for findings in (given, do, versus))
    if versus:
        evidence = contrast_evidence(network, given, do, versus)
    else:
        evidence = to_evidence(network, given, do)
    asked = network.adjusted if do.keys() & versus.keys() else network
    response = respond(asked, evidence, budget)
    if not response.possible[0]:
        raise impossible(describe(given, do))
    response.notes += _extrapolation_notes(asked, evidence, budget)
    if not versus:
        return Effect(network, given, do, budget, response)
    if np.isneginf(response.before.log_evidence[0]):
        raise impossible(describe(*baseline(given, do, versus)))
    compared = as_set(map(network.index, versus))
    adjusted = adjusted_for(asked, evidence, compared)
    note = adjustment_note(adjusted, bool(given.keys() & versus.keys()), asked is not network)
    sources = compared & evidence.cut
    notes = [*factor_notes(asked, evidence, sources), *unlinked_notes(response, evidence, sources)]
    response.notes[:0] = map(spelt, [note, *notes])
    return Effect(network, given, do, budget, response, versus, tuple(adjusted))


def _extrapolation_notes(network: Network, evidence: Evidence, budget: Budget) -> list[str]:
    far = []
    for node, values in zip(evidence.nodes, evidence.values, strict=True):
        if not network.sizes[node]:
            moments = Engine.of(network).prior(budget).moments[:, network.graph.first_slots[node]]
            variance = moments[VARIANCE] + evidence.errors.get(node, 0.0) ** 2
            if ((values - moments[MEAN]) ** 2 > _FAR**2 * variance).any():
                far.append(network.nodes[node].name)
    note = f"A value of {listing(far)} lies over {_FAR} SDs from its mean"
    return [f"{note}, so the answer is extrapolation. Check the unit."] if far else []
