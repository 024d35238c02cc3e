"""The nodes as columns of an additive regression. Node i has column i, and may have later ones."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Variable
from traitnet.data.founders import founder_shares, founders_paired_in
from traitnet.genetics.genotypes import state_alleles
from traitnet.learning.options import Local
from traitnet.learning.scores.founders import coded
from traitnet.network.graph import Parents
from traitnet.stats.factors import Regressions


def coding_of(variable: Variable, local: Local) -> Literal["founders", "dosage", "states"]:
    """What a discrete parent has a coefficient for, in an additive regression."""
    if len(founders_paired_in(variable.states)) > (1 if variable.founders else 2):
        return "founders"
    by_dosage = local == "dosage" and variable.role == "genotype"
    alleles = state_alleles(variable.states) if by_dosage else None
    if len(variable.states) == 1 or (alleles and [len(set(x)) for x in alleles] == [1, 2, 1]):
        return "dosage"
    return "states"


def contrasts(variable: Variable, local: Local) -> Floats:
    """(states, columns): how a discrete parent enters an additive regression."""
    coding, size = coding_of(variable, local), len(variable.states)
    if coding == "founders":
        return founder_shares(variable)[:, 1:]
    return np.arange(size, dtype=float)[:, None] if coding == "dosage" else np.eye(size)[:, 1:]


def encoded(
    variables: Sequence[Variable], matrix: Floats, local: Local
) -> tuple[Floats, list[int]]:
    """(columns, rows), and where each node's further columns start."""

    def coding(variable: Variable) -> Floats:
        """An ordered node's own column is its grade, as which it is regressed on its parents."""
        found = contrasts(variable, local)
        if variable.has_liability:
            found[:, 0] = range(len(found))
        return found

    blocks = [
        coded(v, values, coding(v)) if v.discrete else values[None]
        for v, values in zip(variables, matrix, strict=True)
    ]
    first_extra = list(accumulate((len(block) - 1 for block in blocks), initial=len(blocks)))
    return np.vstack([b[:1] for b in blocks] + [b[1:] for b in blocks]), first_extra


def standardised(columns: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The columns with mean 0 and SD 1, and the SDs that they had; 1 for a constant."""
    means = np.average(columns, axis=1, weights=weights)
    centred = columns - means[:, None]
    shares = centred / centred.shape[1] if weights is None else centred * (weights / weights.sum())
    spreads = np.sqrt(np.vecdot(shares, centred))
    spreads[spreads <= 1e-14 * np.abs(means)] = 1
    centred /= spreads[:, None]
    return centred, spreads


class Columns(NamedTuple):
    """The columns' cross products, by node."""

    correlations: Floats
    spreads: Floats
    of_node: Sequence[Sequence[int]]

    @classmethod
    def under(cls, values: Floats, first_extra: list[int], weights: Floats | None) -> "Columns":
        scaled, spreads = standardised(values, weights)
        scaled *= np.sqrt(1 / scaled.shape[1] if weights is None else weights / weights.sum())
        places = [[node, *range(*run)] for node, run in enumerate(pairwise(first_extra))]
        return cls(scaled @ scaled.T, spreads, places)

    def of(self, nodes: Iterable[int]) -> list[int]:
        return [column for node in nodes for column in self.of_node[node]]

    def regressions(self, children: Sequence[int], dag: Parents) -> Regressions:
        return Regressions(self.correlations, children, [self.of(dag[x]) for x in children])
