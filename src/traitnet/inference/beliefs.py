"""The engine's answers: one line per continuous node or state of a discrete one."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.network.graph import nodes_in
from traitnet.network.network import Network

MEAN, VARIANCE, MEAN_ERROR, VARIANCE_ERROR = range(4)


@dataclass(eq=False)
class Beliefs:
    """`figures` is (4, lines, rows): means or probabilities, variances, and their standard errors.

    Only the lines of the query's targets are filled in. An impossible row has -inf `log_evidence`.
    """

    moments: Floats
    log_evidence: Floats
    log_evidence_error: Floats
    draws: int = 0  # 0 when every figure is exact

    @classmethod
    def blank(cls, network: Network, rows: int) -> Self:
        return cls(np.zeros((4, first_lines(network)[-1], rows)), np.zeros(rows), np.zeros(rows))

    def spread_risks(self, network: Network, outcomes: int) -> None:
        """Each outcome's risk was entered on its first line; give both states their own."""
        for node in nodes_in(outcomes):
            line = first_lines(network)[node]
            self.moments[:, line + 1] = self.moments[:, line]
            self.moments[MEAN, line] = 1 - self.moments[MEAN, line]
            self.moments[VARIANCE::2, line : line + 2] = 0

    def put(self, rows: slice | Ints, part: "Beliefs") -> None:
        self.moments[:, :, rows] = part.moments
        self.log_evidence[rows] = part.log_evidence
        self.log_evidence_error[rows] = part.log_evidence_error
        self.draws = max(self.draws, part.draws)


def first_lines(network: Network) -> list[int]:
    """Where each node's lines start, and where the last ones end."""
    if "lines" not in network.memo:
        lengths = (max(size, 1) for size in network.sizes)
        network.memo["lines"] = list(accumulate(lengths, initial=0))
    lines: list[int] = network.memo["lines"]
    return lines


def lines_of(network: Network, nodes: list[int]) -> Ints:
    first = first_lines(network)
    return np.array([line for i in nodes for line in range(first[i], first[i + 1])], dtype=np.intp)
