"""The engine's answers: one slot per continuous node or state of a discrete one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.network.graph import Graph

MEAN, VARIANCE, MEAN_ERROR, VARIANCE_ERROR = range(4)


@dataclass(eq=False)
class Beliefs:
    """`moments` is (4, slots, rows): means or probabilities, variances, and their standard errors.

    Only the slots of the query's targets are filled in. An impossible row has -inf `log_evidence`.
    """

    moments: Floats
    log_evidence: Floats
    log_evidence_error: Floats
    draws: int = 0  # 0 when every number is exact

    @classmethod
    def blank(cls, graph: Graph, rows: int) -> Self:
        return cls(np.zeros((4, graph.first_slots[-1], rows)), np.zeros(rows), np.zeros(rows))

    def row(self, number: int) -> "Beliefs":
        one = slice(number, number + 1)
        logs = self.log_evidence[one], self.log_evidence_error[one]
        return Beliefs(self.moments[:, :, one], *logs, self.draws)

    def put(self, rows: slice | Ints, part: "Beliefs") -> None:
        self.moments[:, :, rows] = part.moments
        self.log_evidence[rows] = part.log_evidence
        self.log_evidence_error[rows] = part.log_evidence_error
        self.draws = max(self.draws, part.draws)
