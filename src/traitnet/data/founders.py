"""A locus known by probabilities: its column is (individuals, founders), and each row sums to 1.

Its states are the founders where individuals have one copy, and otherwise the pairs of founders.
With two founders, the genotypes themselves take the founders' place, so that dominance shows.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing
from traitnet.data.variable import MISSING, Column, Variable


def locus_variable(name: str, founders: tuple[str, ...], paired: bool) -> Variable:
    states = pair_names(founders) if paired else founders
    return Variable(name, "genotype", states, role_known=True, founders=founders)


@lru_cache(maxsize=64)
def pair_names(founders: tuple[str, ...]) -> tuple[str, ...]:
    """A/A, A/B, B/B, A/C and so on."""
    return tuple(f"{a}/{b}" for i, b in enumerate(founders) for a in founders[: i + 1])


@lru_cache(maxsize=4096)
@lru_cache(maxsize=4096)
def founders_paired_in(states: tuple[str, ...]) -> tuple[str, ...]:
    """The founders of which these states are `pair_names`, if there are such."""
    doubled = tuple(x.partition("/")[0] for x in states if len(set(x.split("/"))) == 1)
    return doubled if pair_names(doubled) == states else ()


def founder_shares(locus: Variable) -> Floats:
    """(states, founders): the share of each state's copies that each founder gave."""
    one = np.eye(len(locus.founders or founders_paired_in(locus.states)))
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


def as_states(variable: Variable, column: Column) -> Column:
    """Any column with one value for each individual."""
    return nearest_states(variable, column) if column.ndim == 2 else column


def in_order_of(
    states: tuple[str, ...], locus: Variable, column: Column
) -> tuple[Variable, Column]:
    """The locus with these states, a model's, if they are made of the same founders."""
    founders = founders_paired_in(states) or states
    if sorted(founders) != sorted(locus.founders):
        raise InputError(
            f"The model has {listing(founders, 20)} at {locus.name}, but the data have the "
            f"probabilities of {listing(locus.founders, 20)}. Name them alike, or leave it out "
            f"with `--drop {locus.name}`."
        )
    places = [*map(locus.founders.index, founders)]
    return locus_variable(locus.name, founders, founders != states), column[:, places]
