"""Setting a discrete node, as observing it while adjusting for some others.

P(y | do x) is the sum over their configurations c of P(c) P(y | x, c). Like a likelihood, that is
a weighted sum of products of one factor per node.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.stacked.elimination import NONE
from traitnet.inference.stacked.forest import Factors
from traitnet.inference.stacked.likelihood import Terms, configurations, in_groups
from traitnet.inference.stacked.stack import Stack


@dataclass(frozen=True)
class Adjustment:
    stack: Stack
    loci: Ints  # (networks, loci): the node that is set, then the others, padded with NONE
    states: Ints  # (rows,): those at which it is set

    @property
    def counts(self) -> Floats:
        """(networks,): how many terms each needs."""
        return np.asarray(self._sizes.prod(axis=1, dtype=float))

    @property
    def _sizes(self) -> Ints:
        return np.array([*self.stack.layout.sizes, 1])[self.loci]

    def terms(self, wanted: Bools, cells: float) -> Iterator[Terms]:
        """The weights are NaN where a state cannot go with some configuration of the others."""
        layout, sizes = self.stack.layout, self._sizes
        for some in in_groups(wanted, self.counts * cells):
            chosen, real = configurations(sizes[some], layout.cells.shape[1])
            factors = Factors(some, self.loci[some], chosen.astype(complex))
            split, size = self.stack.forest.split(factors), sizes[0, 0]
            chances = (split[:, : layout.sizes[0], 0].sum(axis=1) * real).reshape(
                len(some), -1, size
            )
            others = chances.sum(axis=2, keepdims=True)
            inverse = others / np.where(chances > 1e-250, chances, np.where(others, np.nan, 1))
            weights = np.where(np.arange(size)[:, None] == self.states, inverse[..., None], 0j)
            yield Terms(factors, weights.reshape(*real.shape, -1), False, split)


def padded(loci: list[list[int]]) -> Ints:
    most = max(map(len, loci))
    return np.array([[*own, *[NONE] * (most - len(own))] for own in loci])
