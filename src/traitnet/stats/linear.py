"""Least squares and residuals. Each row of an array is a variable, each column an individual."""

import numpy as np

from traitnet._core.arrays import Floats, Ints, Reals

NOTHING_LEFT = 1e-9  # the share of a row's squares below which others explain it fully
_SINGULAR = 1e-11  # an eigenvalue's share of the largest


def basis_of(design: Floats) -> Floats:
    """Orthonormal rows that span the rows of the design, however many of those are redundant."""
    if len(design) == 1 and (length := np.linalg.norm(design)):
        return np.asarray(design / length)
    _, sizes, rows = np.linalg.svd(design, full_matrices=False)
    return np.asarray(rows[sizes > 1e-7 * sizes[0]])


def fitted(values: Reals, basis: Reals) -> Reals:
    """The part of each row that lies in the span of an orthonormal basis."""
    return (values @ basis.T) @ basis


def unit_residuals(values: Floats, basis: Floats) -> Floats:
    """What a basis with an intercept leaves of each row, at length 1; 0 if it leaves nothing."""
    left = values - values.mean(axis=1, keepdims=True)
    whole = squares(left) + 1e-16 * squares(values)
    if len(basis) > 1:
        left -= fitted(left, basis)
    return np.asarray(left * inverse_root(squares(left), whole)[:, None])


def mean_filled(values: Floats) -> Floats:
    """The rows with each gap at its row's mean."""
    known = ~np.isnan(values)
    means = np.nansum(values, axis=1) / np.maximum(known.sum(axis=1), 1)
    return np.where(known, values, means[:, None])


def squares(rows: Reals) -> Floats:
    """Each row's sum of squares."""
    return np.asarray(np.einsum("mi,mi->m", rows, rows))


def inverse_root(left: Floats, whole: Floats) -> Floats:
    """1 / sqrt(left), but 0 where `left` is only the rounding error of `whole`."""
    some = left > NOTHING_LEFT * whole
    return np.asarray(some / np.sqrt(np.where(some, left, 1)))


def solve_normal_equations(products: Floats, targets: Floats) -> tuple[Floats, Ints]:
    """The shortest solutions (..., columns), and the number of coefficients that the data fix."""
    values, vectors = np.linalg.eigh(products)
    kept = values > _SINGULAR * values[..., -1:]
    along = np.vecmat(targets, vectors) * kept / np.where(kept, values, 1)
    return np.matvec(vectors, along), kept.sum(axis=-1)
