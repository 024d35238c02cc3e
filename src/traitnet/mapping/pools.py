"""The values that are permuted for each trait, and which traits share their permutations.

Permuting what the covariates leave of a trait keeps its skew and its outliers (Freedman and Lane
1983). Relatives are not exchangeable, so their residuals are whitened first. The result depends on
a trait only through the shape of those values. So among many traits, those of one shape pool.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.mapping.batches import batch_of, groups_of, heritability_levels, noise_levels, weighed
from traitnet.mapping.panel import Panel

_MOST_UNPOOLED = 20
# Pooled traits agree this closely in the logarithms of their size, largest residual and kurtosis.
_STEPS = np.array([0.05, 0.1, 0.2])
_HERITABILITY_STEP = 0.25
_ROBUST_STEPS = 10


class Pools(NamedTuple):
    errors: Floats  # (traits, individuals): centred and of length 1, with NaN for a gap
    traits: list[list[int]]  # that share their permutations, the one with the fewest values first


def pools_of(panel: Panel) -> Pools:
    errors = np.full((len(panel.traits), len(panel.data)), np.nan)
    for group in groups_of(panel, range(len(panel.traits))):
        errors[group] = _errors(panel, group)
    sizes, squares = np.isfinite(errors).sum(axis=1), np.nan_to_num(errors * errors)
    varying = np.flatnonzero(squares.any(axis=1)).tolist()
    if len(panel.traits) <= _MOST_UNPOOLED:
        return Pools(errors, [[trait] for trait in varying])
    # The LOD of a genotype that only the most extreme individual has goes with this.
    extreme = -np.log1p(-np.minimum(squares.max(axis=1), 1 - 1e-12))
    measures = np.transpose([sizes, np.sqrt(extreme), (squares * squares).sum(axis=1)])
    levels = np.c_[heritability_levels(panel), noise_levels(panel)] / _HERITABILITY_STEP
    shapes = np.floor(np.column_stack([np.log(measures + 1e-300) / _STEPS, levels])).tolist()
    pools: dict[tuple[float, ...], list[int]] = {}
    for trait in sorted(varying, key=sizes.tolist().__getitem__):
        pools.setdefault(tuple(shapes[trait]), []).append(trait)
    return Pools(errors, [pools[shape] for shape in sorted(pools)])


def _errors(panel: Panel, traits: Sequence[int]) -> Floats:
    """(traits, individuals): residuals from a robust fit of the covariates (Huber's).

    Least squares would spread an outlier over everyone, and so make its permutations too tame.
    """
    batch, basis, _ = weighed(panel, batch_of(panel, traits), None)
    values = batch.values
    present = np.ones(values.shape, dtype=bool) if batch.observed is None else batch.observed
    usual = int(0.9 * values.shape[1])
    for _ in range(_ROBUST_STEPS if len(basis) > 1 else 0):
        limit = np.partition(np.abs(values), usual, axis=1)[:, usual, None]
        values -= (np.clip(values, -limit, limit) @ basis.T) @ basis * present
    values -= present * (values.sum(axis=1) / np.maximum(present.sum(axis=1), 1))[:, None]
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-300
    errors = np.full((len(traits), len(batch.rows)), np.nan)
    errors[:, batch.rows] = np.where(present, values, np.nan)
    return errors
