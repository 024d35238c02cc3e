"""Least squares."""

import numpy as np

from traitnet._core.arrays import Floats


def basis_of(design: Floats) -> Floats:
    """Orthonormal rows that span the rows of the design, however many of those are redundant."""
    _, sizes, rows = np.linalg.svd(design, full_matrices=False)
    return np.asarray(rows[sizes > 1e-7 * sizes[0]])
