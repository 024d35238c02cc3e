"""One set of findings and interventions, and every node's belief after it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError
from traitnet.data.display import Displayed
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
from traitnet.inference.engine import Budget
from traitnet.inference.evidence import Evidence
from traitnet.inference.mixtures import Gaussians, gaussians
from traitnet.network.background import intervened
from traitnet.network.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Displayed):
    """What `perturb` found.

    Attributes:
        table: One row per continuous node or state of a discrete one: `node`, `state`, `relation`,
            `before`, `after`, `var_before`, `var_after`, `jsi` and `fold_change`. An ensemble, an
            intervention or sampling adds columns.
        notes: What a reader must know beside the table.
        exact: Whether no answer was sampled.
        log_evidence, log_evidence_se: The log probability of what was given, and its error.
        network, given, do, budget: The question.
    """

    network: Network
    given: Mapping[str, Finding]
    do: Mapping[str, Finding]
    budget: Budget
    response: Response

    @property
    def title(self) -> str:
        return f"Effect of {describe(self.given, self.do) or 'no evidence'}"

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
        if np.isnan(self.response.after.moments[:2, self.network.graph.first_slots[node]]).any():
            raise InputError(f"The belief of {name} depends on arrows that the data cannot orient.")
        evidence = to_evidence(self.network, self.given, self.do)
        before = gaussians(self.network, Evidence(), node, self.budget)
        acted = intervened(self.network, evidence.cut)
        after = gaussians(acted, evidence, node, self.budget)
        transform, given = self.network[name].transform, bool(evidence.certain >> node & 1)
        return own_mixture(transform, before, False), own_mixture(transform, after, given)


def perturb(network: Network, given: Findings, do: Findings, budget: Budget) -> Effect:
    given, do = by_name(network, given), by_name(network, do)
    response = respond(network, to_evidence(network, given, do), budget)
    if not response.possible[0]:
        raise impossible(describe(given, do))
    return Effect(network, given, do, budget, response)
