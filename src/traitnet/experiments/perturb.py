"""One set of findings and interventions, and every node's belief after it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from traitnet.experiments.findings import (
    Finding,
    Findings,
    by_name,
    describe,
    impossible,
    to_evidence,
)
from traitnet.experiments.response import Response, respond, to_table
from traitnet.inference.engine import Budget
from traitnet.network.network import Network


@dataclass(frozen=True, eq=False)
class Effect:
    """What `perturb` found. `table` has one row per continuous node or state of a discrete one."""

    network: Network
    given: Mapping[str, Finding]
    do: Mapping[str, Finding]
    response: Response

    def __repr__(self) -> str:
        return f"Effect of {describe(self.given, self.do) or 'no evidence'}\n{self.table!r}"

    @cached_property
    def table(self) -> pd.DataFrame:
        lines = np.arange(len(self.response.relation))
        return to_table(self.network, {}, self.response.columns(lines, np.arange(1)))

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


def perturb(network: Network, given: Findings, do: Findings, budget: Budget) -> Effect:
    given, do = by_name(network, given), by_name(network, do)
    response = respond(network, to_evidence(network, given, do), budget)
    if not response.possible[0]:
        raise impossible(describe(given, do))
    return Effect(network, given, do, response)
