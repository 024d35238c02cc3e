"""Numbers that change along a slider, as a few small integers each. `curves.js` undoes this.

A curve is kept as its coefficients on polynomials of rising degree. A straight line, which is
what an additive model gives, has only two that are not zero, and a smooth curve few more.
"""

from typing import Any

import numpy as np

from traitnet._core.arrays import Floats

_LETTERS = range(32, 0xD800)  # code points that JSON and UTF-8 hold as they are


def polynomials(levels: Floats) -> Floats:
    """(degrees, levels): orthonormal over these levels."""
    x = (levels - levels.mean()) / (np.ptp(levels) or 1)
    basis = np.full((len(x), len(x)), len(x) ** -0.5)
    for degree in range(1, len(x)):
        row = basis[degree - 1] * x
        for _ in range(2):  # once leaves rounding errors that grow with the degree
            row -= basis[:degree].T @ (basis[:degree] @ row)
        basis[degree] = row / (np.linalg.norm(row) or 1)
    return basis


def encoded(differences: Floats, basis: Floats, step: float) -> dict[str, Any]:
    """`differences` is (levels, lines), in units of the last digit that is to be kept.

    Coefficients are rounded to `step` of those units, which leaves errors with an SD of 0.29 steps.
    """
    gaps = ~np.isfinite(differences)
    if gappy := gaps.any():
        differences = np.where(gaps, 0, differences)
    terms = np.rint(basis @ differences / step)
    degrees = np.flatnonzero(terms.any(axis=1)).max(initial=-1) + 1
    return {
        "terms": [_compact(row) for row in terms[:degrees]],
        "step": step,
        "gaps": (gaps.T + np.uint8(ord("0"))).tobytes().decode() if gappy else "",
    }


def _compact(terms: Floats) -> Any:
    """Small whole numbers take a letter each, in the order 0, -1, 1, -2 and so on."""
    if (largest := np.abs(terms).max()) >= len(_LETTERS) // 2:
        return terms.astype(np.int64) if largest < 2**53 else terms
    codes = _LETTERS.start + np.abs(2 * terms) - (terms < 0)
    return codes.astype("<u2").tobytes().decode("utf-16-le")
