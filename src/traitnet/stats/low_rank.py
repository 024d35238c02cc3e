"""The leading directions of a matrix that is too large to decompose."""

from collections.abc import Callable

import numpy as np

from traitnet._core.arrays import Floats, Singles


def leading_eigenvectors(
    times_gram: Callable[[Singles], Singles],
    size: int,
    width: int,
    passes: int,
    random: np.random.Generator,
) -> tuple[Floats, Singles]:
    """The `width` largest eigenvalues of X'X, and their vectors (width, size), by block Lanczos.

    `times_gram` multiplies (size, any) by X'X, and is called at most `passes` times. The last few
    vectors are the least accurate.
    """
    if size <= width * passes:
        basis = np.eye(size, dtype=np.float32)
        products = times_gram(basis)
    else:
        basis = products = np.empty((size, 0), dtype=np.float32)
        block = random.standard_normal((size, width), dtype=np.float32)
        for _ in range(passes):
            # Unlike a projection, this stays orthogonal when only rounding error is left.
            block = np.linalg.qr(np.hstack([basis, block]))[0][:, -width:]
            basis, block = np.hstack([basis, block]), times_gram(block)
            products = np.hstack([products, block])
    values, vectors = np.linalg.eigh((basis.T @ products).astype(np.float64))
    return values[::-1][:width], (basis @ vectors[:, ::-1][:, :width]).T.astype(np.float32)


def noise_edge(rows: float, columns: float) -> float:
    """The largest eigenvalue of X'X where X is noise of variance 1 (Marchenko and Pastur 1967)."""
    return float((rows**0.5 + columns**0.5) ** 2)
