"""Moments from weighted draws: island by island, and then together with their standard errors."""

from collections.abc import Iterator

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.gaussian import Inputs, posterior
from traitnet.inference.moments import Moments, mixture
from traitnet.inference.query import Query, States
from traitnet.inference.sampling.particles import ISLANDS
from traitnet.network.graph import nodes_in, union

_AT_ONCE = 2**23  # draws times nodes times rows in memory


def given_draws(
    query: Query, traits: int, states: States, inputs: Inputs, rows: int, each: int
) -> Iterator[tuple[int, slice, Floats, Floats]]:
    """A trait's slot, some islands, and its means and variances there: (rows, islands, draws)."""
    support = union(query.supports, traits)
    at_once = max(1, _AT_ONCE // (support.bit_count() * each * rows))
    for start in range(0, ISLANDS, at_once):
        draws = slice(start * each, (start + at_once) * each)
        some = {n: s if isinstance(s, int) else s[draws] for n, s in states.items()}
        given = Moments(posterior(query, support, some, inputs), [query.graph.ordered])
        for node in nodes_in(traits):
            slots = enumerate(given.belief(query, inputs, node), query.graph.first_slots[node])
            for slot, (mean, variance) in slots:
                islands = slice(start, start + at_once)
                yield slot, islands, _by_island(mean, each), _by_island(variance, each)


def _by_island(values: Floats | float, each: int) -> Floats:
    """Values that may lack the axis of rows or of draws, shaped to broadcast."""
    values = np.asarray(values)
    if values.ndim == 0 or values.shape[-1] == 1:
        return values.reshape(-1, 1, 1)
    return values.reshape(-1, values.shape[-1] // each, each)


def pooled(shares: Floats, means: Floats, variances: Floats) -> Floats:
    """The islands' common mean and variance, then the jackknife standard errors of both."""
    mean, variance = mixture(shares, means, variances)
    gaps, count = means - mean[..., None], means.shape[-1]
    # How far each moment moves when one island is left out.
    leverage = shares / np.maximum(1 - shares, 1 / count**2)
    moves = leverage * np.array([gaps, variances + gaps * gaps - variance[..., None]])
    errors = np.sqrt((moves * moves).sum(axis=-1) * (count - 1) / count)
    return np.array([mean, variance, *errors])
