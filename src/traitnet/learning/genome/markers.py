"""The few markers of a whole genome that could be a trait's parent."""

from collections.abc import Collection, Sequence

import numpy as np

from traitnet._core.arrays import Bools, Floats, Singles
from traitnet.data.dataset import Dataset
from traitnet.genetics.markers import markers_in_order, regressors_of
from traitnet.stats.linear import (
    basis_of,
    fitted,
    inverse_root,
    mean_filled,
    squares,
    unit_residuals,
)
from traitnet.stats.mixed import Whitener

_ALPHA = 0.05  # for each trait, shared among the markers and its two scans
_AS_GOOD = 1.5 * 2 * np.log(10)  # 1.5 LOD, as chi-squared
_MOST_PER_TRAIT = 10
_ROWS_PER_TRAIT = 4  # needed in order to scan each trait given all the others
_FEWEST_CARRIERS = 3
_BLOCK = 256


def markers_of_traits(
    data: Dataset, traits: Floats, design: Floats, named: Collection[int], whiten: Whitener | None
) -> set[int]:
    """The places of the `named` markers, and of each trait's QTLs by forward selection.

    `traits` is (traits, individuals), and `design` holds the intercept and the covariates. A marker
    that is already kept stands for a peak if it is within 1.5 LOD of it.
    """
    from scipy.special import chdtri

    places = markers_in_order(data).tolist()
    values = unit_residuals(mean_filled(traits), basis_of(design)) * ~np.isnan(traits)
    basis = basis_of(_whitened(design, whiten))
    values = _unit(_whitened(values, whiten), basis)
    if 1 < len(values) <= len(data) // _ROWS_PER_TRAIT:  # a QTL may show only beside other causes
        alone = np.linalg.solve(values @ values.T + 1e-6 * np.eye(len(values)), values)
        values = np.vstack([values, _unit(alone.astype(float), basis)])
    markers = _directions(data, places, basis, whiten)
    columns = np.count_nonzero(markers.any(axis=2), axis=1)
    needed = chdtri(np.maximum(columns, 1), _ALPHA / len(places) * len(traits) / len(values))
    flat, free = markers.reshape(-1, len(data)), len(data) - len(basis)
    kept = np.isin(places, list(named))

    def excess(residual: Floats) -> Floats:
        along = (flat @ residual.astype(np.float32)).reshape(len(places), -1)
        shares = np.square(along).sum(axis=1) / (residual @ residual + 1e-12)
        return np.asarray(-free * np.log1p(-np.minimum(shares, 0.999999)) - needed)

    # The strongest first, as a QTL is best placed by the trait that it acts on directly.
    firsts = np.array([excess(trait).max() for trait in values])
    for trait in values[np.argsort(-firsts, kind="stable")[: (firsts > 0).sum()]]:
        qtls, residual = list[int](), trait
        while len(qtls) < _MOST_PER_TRAIT and (gains := excess(residual)).max() > 0:
            best = int((gains + _AS_GOOD * kept).argmax())
            kept[best], qtls = True, [*qtls, best]
            residual = trait - fitted(trait, basis_of(np.vstack([*markers[qtls]], dtype=float)))
    return {place for place, wanted in zip(places, kept, strict=True) if wanted}


def are_shared(centred: Floats | Singles) -> Bools:
    """Which rows of (markers, individuals) have several carriers, given dosages less their mean.

    The effect of a rarer marker is only its carriers' own values.
    """
    return np.asarray(np.count_nonzero(np.abs(centred) > 0.25, axis=1) >= _FEWEST_CARRIERS)


def _whitened(rows: Floats, whiten: Whitener | None) -> Floats:
    return np.asarray(whiten(rows), dtype=float) if whiten else rows


def _unit(rows: Floats, basis: Floats) -> Floats:
    """Residuals of length 1. A whitened intercept is no constant, so they are not centred."""
    left = rows - fitted(rows, basis)
    return np.asarray(left * inverse_root(squares(left), squares(rows))[:, None])


def _directions(
    data: Dataset, places: Sequence[int], basis: Floats, whiten: Whitener | None
) -> Singles:
    """(markers, columns, individuals): orthonormal or zero, and free of the covariates."""
    blocks = []
    for start in range(0, len(places), _BLOCK):
        block = regressors_of(data, places[start : start + _BLOCK])
        if block.shape[1] == 1 and not whiten:  # as in a scan, a cross may show dominance
            block = np.hstack([block, (block == 1) + 0 * block])
        rows = mean_filled(block.reshape(-1, len(data)))
        rows -= rows.mean(axis=1, keepdims=True)
        rows = _whitened(rows * are_shared(rows)[:, None], whiten)
        block = (rows - fitted(rows, basis)).reshape(block.shape)
        sizes, vectors = np.linalg.eigh(block @ block.mT)
        scales = (sizes > 1e-3) / np.sqrt(np.maximum(sizes, 1e-3))
        blocks.append(((vectors * scales[:, None]).mT @ block).astype(np.float32))
    width = max(block.shape[1] for block in blocks)
    return np.vstack([np.pad(x, ((0, 0), (0, width - x.shape[1]), (0, 0))) for x in blocks])
