"""The prior on which genes are causal: a weight for each gene, and a potential on their number."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError
from traitnet.gene_model.counts import (
    count_log_probabilities,
    count_messages,
    leave_one_out,
    narrowed,
    softplus,
)

_LEVELS = np.exp2(np.arange(9.0))
_CERTAIN = 1e6  # in log odds


@dataclass(frozen=True, eq=False)
class Sparsity:
    """P(causal set) is proportional to the potential at its size, times its genes' weights."""

    log_weights: Floats
    log_potential: Floats

    @classmethod
    def of(cls, weights: Floats, counts: Mapping[int, float] | None = None) -> Self:
        """With `counts`, the prior probability of each number of causal genes."""
        shares = np.maximum(weights / weights.sum(), 1e-50)
        if counts is None:
            levels = _LEVELS[max(1, len(weights) / 4) >= _LEVELS]
            # The data cannot rule out many genes of faint effect, so the prior must lean to few.
            return cls.mixture(shares, levels, 1 / levels)
        prior = np.zeros(len(weights) + 1)
        for count, probability in counts.items():
            if count < len(prior):
                prior[count] = probability
        if not prior[:-1].any() or not prior[1:].any():
            raise InputError(
                f"--causal-genes leaves nothing to find among {len(weights):,} genes. Allow a "
                "number above 0 and one below that."
            )
        possible, potential = prior > 0, np.full(len(prior), -np.inf)
        chance = count_log_probabilities(np.log(shares), possible)
        potential[possible] = np.log(prior[possible]) - chance[possible]
        return cls(np.log(shares), potential)

    @classmethod
    def mixture(cls, weights: Floats, levels: Floats, chances: Floats) -> Self:
        """Each gene has the odds level * weight, at one of several levels with these chances."""
        log_weights, counts = np.log(weights), np.arange(len(weights) + 1)
        terms = [
            chance + level * counts - softplus(level + log_weights).sum()
            for level, chance in zip(np.log(levels), np.log(chances), strict=True)
        ]
        return cls(log_weights, np.logaddexp.reduce(terms))

    def log_odds(self, log_bf: Floats) -> Floats:
        """Each gene's prior log odds, given the evidence for all the others."""
        incoming = narrowed(self.log_weights + log_bf)
        messages = count_messages(incoming, self.log_potential).clip(-_CERTAIN, _CERTAIN)
        return np.asarray(incoming + messages - log_bf)

    def group_potential(self, log_bf: Floats, group: Ints, size: int) -> float:
        """The log potential of `size` causal genes in a group, given the evidence outside it."""
        others = np.append(np.delete(self.log_weights + log_bf, group), 0.0)
        potential = np.append(self.log_potential[size:], -np.inf)[: len(others) + 1]
        return float(leave_one_out(narrowed(others), potential).off[-1])
