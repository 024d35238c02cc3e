"""The values that are permuted for each trait, and which traits share their permutations.

Permuting what the covariates leave of a trait keeps its skew and its outliers (Freedman and Lane
1983). Relatives are not exchangeable, so their residuals are whitened first. The result depends on
a trait only through the shape of those values. So among many traits, those of one shape pool.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, thinned
from traitnet.mapping.association import Markers, lod_of
from traitnet.mapping.batches import batch_of, groups_of, heritability_levels, noise_levels, weighed
from traitnet.mapping.panel import Panel
from traitnet.stats.linear import basis_of

_MOST_UNPOOLED = 20
# Pooled traits agree this closely in the logarithms of their size, largest residual and kurtosis.
_STEPS = np.array([0.05, 0.1, 0.2])
_HERITABILITY_STEP = 0.25
# And this closely at the rarest genotype: in the LODs of their two largest residuals, where those
# matter, and in the skew of its mean.
_LOD_STEPS, _LEAST_LOD, _SKEW_STEP = np.array([0.25, 0.5]), 1.5, 0.4
# Those steps widen if they make more pools than this, and so many times more than without them.
_AFFORDABLE, _MOST_SPLIT = 300, 4
_SAMPLED_BLOCKS, _SAMPLED_CELLS = 100, 2**22
_ROBUST_STEPS = 10
_OUTLYING = 3  # times the 90th percentile of the residuals, or 5 SDs of normal ones


class Pools(NamedTuple):
    errors: Floats  # (traits, individuals): centred and of length 1, with NaN for a gap
    traits: list[
        list[int]
    ]  # that share their permutations, in the order of their largest residuals


def pools_of(panel: Panel) -> Pools:
    errors = np.full((len(panel.traits), len(panel.data)), np.nan)
    for group in groups_of(panel, range(len(panel.traits))):
        errors[group] = _errors(panel, group)
    sizes, squares = np.isfinite(errors).sum(axis=1), np.nan_to_num(errors * errors)
    varying = np.flatnonzero(squares.any(axis=1)).tolist()
    if len(panel.traits) <= _MOST_UNPOOLED:
        return Pools(errors, [[trait] for trait in varying])
    largest = np.partition(squares, -2, axis=1)[:, :-3:-1]
    # The LOD of a genotype that only the most extreme individual has goes with this.
    extreme = -np.log1p(-np.minimum(largest[:, 0], 1 - 1e-12))
    measures = np.transpose([sizes, np.sqrt(extreme), (squares * squares).sum(axis=1)])
    levels = np.c_[heritability_levels(panel), noise_levels(panel)] / _HERITABILITY_STEP
    shapes = np.column_stack([np.log(measures + 1e-300) / _STEPS, levels])
    order = sorted(varying, key=extreme.tolist().__getitem__)
    most = max(_AFFORDABLE, _MOST_SPLIT * len(_alike(shapes, order)))
    # Where genotypes are rare, a threshold is all but set by these LODs, and so differs with them.
    leverage = _greatest_leverage(panel)
    lods = lod_of(leverage * largest, sizes[:, None].astype(np.float64))
    skews = np.abs(np.nansum(squares * errors, axis=1)) * np.sqrt(sizes * leverage)
    steps = np.c_[np.maximum(lods - _LEAST_LOD, 0) / _LOD_STEPS, skews / _SKEW_STEP]
    while len(pools := _alike(np.c_[shapes, steps], order)) > most:
        steps /= 2
    return Pools(errors, pools)


def _alike(measures: Floats, traits: Sequence[int]) -> list[list[int]]:
    """The traits in groups whose measures have the same whole parts."""
    shapes, pools = np.floor(measures).tolist(), dict[tuple[float, ...], list[int]]()
    for trait in traits:
        pools.setdefault(tuple(shapes[trait]), []).append(trait)
    return [pools[shape] for shape in sorted(pools)]


def _greatest_leverage(panel: Panel) -> float:
    """About 1 over the size of the rarest class of genotype, in a sample of the markers."""
    everyone, greatest = np.ones(len(panel.data), dtype=bool), 0.0
    blocks = thinned(panel.blocks, _SAMPLED_BLOCKS)
    each = max(1, _SAMPLED_CELLS // (len(blocks) * len(everyone)))
    for block in blocks:
        some = block._replace(markers=thinned(block.markers, each))
        columns, called = panel.columns(some, everyone)
        markers = Markers(columns, called, basis_of(panel.design[:1]), rough=True, tolerated=1)
        leverages = np.square(markers.directions).sum(axis=0)[~markers.untested]
        greatest = max(greatest, float(leverages.max(initial=0)))
    return min(greatest, 1)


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
    if len(basis) > 1:
        # The fit shrank the usual residuals, which made an outlier stand out more than it does.
        sizes = np.maximum(present.sum(axis=1, keepdims=True), len(basis) + 1)
        usual_values = np.clip(values, -_OUTLYING * limit, _OUTLYING * limit)
        values += usual_values * (np.sqrt((sizes - 1) / (sizes - len(basis))) - 1)
    values -= present * (values.sum(axis=1) / np.maximum(present.sum(axis=1), 1))[:, None]
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-300
    errors = np.full((len(traits), len(batch.rows)), np.nan)
    errors[:, batch.rows] = np.where(present, values, np.nan)
    return errors
