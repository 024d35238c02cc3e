"""The values that are permuted for each trait, and which traits share their permutations.

Permuting what the covariates leave of a trait keeps its skew and its outliers (Freedman and Lane
1983). Relatives are not exchangeable, so their residuals are whitened first. The result depends on
a trait only through the shape of those values. So among many traits, those of one shape pool.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints, Reals, thinned
from traitnet.mapping.association import Markers, lod_of
from traitnet.mapping.batches import batch_of, groups_of, heritability_levels, noise_levels, weighed
from traitnet.mapping.panel import Panel
from traitnet.stats.linear import basis_of, unit_residuals

_MOST_UNPOOLED = 20
# Pooled traits agree this closely in the logarithms of their size, largest residual and kurtosis.
_STEPS = np.array([0.05, 0.1, 0.2])
_HERITABILITY_STEP = 0.25
# And this closely at the rarest genotype: in the LODs of their two largest residuals, where those
# matter, and in the skew of its mean.
_LOD_STEPS, _LEAST_LOD, _SKEW_STEP = np.array([0.25, 0.5]), 1.5, 0.4
# Those steps widen if they make more pools than this, and so many times more than without them.
_AFFORDABLE, _MOST_SPLIT = 300, 4
_DECISIVE = 0.8  # of the threshold
_SAMPLED_BLOCKS, _SAMPLED_CELLS = 100, 2**22
_MOST_FILLED = 0.1  # of the individuals
_LOD_ERROR = 0.003  # relatively; chance LODs go with the individuals for each residual degree
_ROBUST_STEPS = 10
_OUTLYING = 3  # times the 90th percentile of the residuals, or 5 SDs of normal ones


class Pools(NamedTuple):
    errors: Floats  # (traits, individuals): centred and of length 1, with NaN for a gap
    traits: list[list[int]]  # that share permutations, in the order of their largest residuals
    narrow: Sequence[list[int]] = ()  # the parts of those that were widened to save time
    outlying: Reals = np.zeros(0)  # if pooled: each one's outlier's LOD at the rarest genotype

    def narrowed(self, traits: Ints, thresholds: Floats) -> "Pools":
        """Closer pools for these pooled traits. One whose outlier sets its threshold goes alone."""
        alone = set(traits[self.outlying[traits] > _DECISIVE * thresholds].tolist())
        others = set(traits.tolist()) - alone
        narrow = [pool for pool in self.narrow if others.intersection(pool)]
        return Pools(self.errors, narrow + [[trait] for trait in sorted(alone)])

    def with_few_gaps_filled(self, panel: Panel) -> "Pools":
        """So that pools have the same individuals, and can meet the markers together."""
        errors, anyone = self.errors.copy(), np.isfinite(self.errors).any(axis=0)
        for pool in self.traits:
            if _can_fill(panel, values := errors[pool][:, anyone]):
                filled = np.array([_with_own_quantiles(row) for row in values])
                errors[np.c_[pool], anyone] = unit_residuals(filled, np.ones((1, len(filled.T))))
        return self._replace(errors=errors)


def _can_fill(panel: Panel, errors: Floats) -> bool:
    """Whether there are gaps, and the highest LODs would be the same without them."""
    missing, size = np.isnan(errors).mean(axis=1).max(), errors.shape[1]
    spent = len(panel.design) + len(panel.x_design) + max(x.columns for x in panel.blocks)
    if not 0 < missing <= _MOST_FILLED or missing * spent > _LOD_ERROR * (size - spent):
        return False
    # Gaps can leave an outlier alone in a rare genotype. That must stay below a usual threshold.
    alone = lod_of(np.nanmax(errors * errors, axis=1), np.array(float(size)))
    return bool(alone.max() <= np.log10(len(panel.markers)))


def _with_own_quantiles(values: Floats) -> Floats:
    """In place of the gaps, which keeps the shape. Zeros would make the other values stand out."""
    known = np.sort(values[~np.isnan(values)])
    count = len(values) - len(known)
    return np.append(known, known[(2 * np.arange(count) + 1) * len(known) // max(2 * count, 1)])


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
    pools = narrow = _alike(np.c_[shapes, steps], order)
    while len(pools) > most:
        steps /= 2
        pools = _alike(np.c_[shapes, steps], order)
    whole = set(map(tuple, pools))
    return Pools(errors, pools, [pool for pool in narrow if tuple(pool) not in whole], lods[:, 0])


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
