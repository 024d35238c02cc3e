"""A locus known by probabilities: its column is (individuals, founders), and each row sums to 1.

Its states are the founders where individuals have one copy, and otherwise the pairs of founders.
With two founders, the genotypes themselves take the founders' place, so that dominance shows.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.variable import MISSING, Column, Variable


def locus_variable(name: str, founders: tuple[str, ...], paired: bool) -> Variable:
    states = pair_names(founders) if paired else founders
    return Variable(name, "genotype", states, role_known=True, founders=founders)


@lru_cache(maxsize=64)
def pair_names(founders: tuple[str, ...]) -> tuple[str, ...]:
    """A/A, A/B, B/B, A/C and so on."""
    return tuple(f"{a}/{b}" for i, b in enumerate(founders) for a in founders[: i + 1])


def founder_shares(locus: Variable) -> Floats:
    """(states, founders): the share of each state's copies that each founder gave."""
    one = np.eye(len(locus.founders))
    if len(locus.states) == len(one):
        return one
    later, earlier = np.tril_indices(len(one))
    return np.asarray((one[earlier] + one[later]) / 2)


def nearest_states(locus: Variable, probabilities: Column) -> Column:
    """(individuals,): the state that is closest to each one's probabilities."""
    shares = founder_shares(locus)
    closeness = 2 * probabilities @ shares.T - (shares * shares).sum(axis=1)
    states = np.where(np.isnan(closeness[:, 0]), MISSING, closeness.argmax(axis=1))
    return states.astype(np.int16)


def column_names(locus: str, founders: Sequence[str]) -> list[str]:
    """The headings under which a table holds the locus."""
    return [f"{locus}_{founder}" for founder in founders]
