"""Expression as robust z-scores of one byte each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Singles
from traitnet._core.streams import random_stream
from traitnet.stats.linear import fitted
from traitnet.stats.low_rank import leading_eigenvectors, noise_edge

Levels = NDArray[np.uint8]

STEPS = 8  # levels in one standard deviation
ZERO = 8 * STEPS  # the level of z = 0
BLANK = 2 * ZERO + 1  # the level of a missing value
Z_OF_LEVEL = np.append(np.arange(-ZERO, ZERO + 1) / STEPS, np.nan)
OUTLIER = 2.5  # SDs

_MAD_TO_SD = 1.4826
_TIED_SD = 0.5  # in log units, for a gene that has one value in most people
_FEWEST_GENES_FOR_FACTORS, _MOST_FACTORS = 200, 50
_CELLS_AT_A_TIME = 2**19
_FARTHEST, _LEAST_SPREAD = 12, 0.3  # in the controls' SDs, before any adjustment


class Expression(NamedTuple):
    values: NDArray[Any]  # (genes, people), as given
    levels: Levels  # (genes + 1, people). The last row is blank, as is a gene without spread
    factors: Singles  # (factors, people)
    noisiness: Singles  # of each person


def adjust(expression: NDArray[Any], design: Floats, seed: int) -> Expression:
    """With levels that are free of covariates, hidden factors and each sample's noisiness."""
    genes, n = expression.shape
    levels = np.full((genes + 1, n), BLANK, dtype=np.uint8)
    z = np.empty((genes, n), dtype=np.float32)
    basis = (design.T / n**0.5).astype(np.float32)
    for rows in blocks(genes, n):
        block = z[rows]
        block[:] = expression[rows]
        known = np.isfinite(block)
        _standardise_known(block, known)
        if (tied := ~block.any(axis=1)).any():
            block[tied] = _untied(
                expression[rows][tied], random_stream(seed, "tied expression", rows.start)
            )
        known &= block.any(axis=1, keepdims=True)
        levels[rows][known] = ZERO
        _project_out(block, basis, known)
    usable = int((levels.min(axis=1) != BLANK).sum())
    many = usable >= _FEWEST_GENES_FOR_FACTORS
    factors, noisiness = np.zeros((0, n), dtype=np.float32), np.ones(n, dtype=np.float32)
    if many:
        factors = _hidden_factors(z, usable, seed)
        for rows in blocks(genes, n) if factors.size else ():
            _project_out(z[rows], factors, levels[rows] != BLANK)
        for people in blocks(n, genes):
            sizes = np.abs(z[:, people].T, order="C")
            noisiness[people] = _MAD_TO_SD * _medians(sizes, levels[:-1, people].T != BLANK)
    for rows in blocks(genes, n):
        block, known = z[rows], levels[rows] != BLANK
        if many:
            block /= np.maximum(noisiness, 0.1)
            _standardise_known(block, known)
        np.copyto(levels[rows], level_of(block), "unsafe", known)
    return Expression(expression, levels, factors, np.maximum(noisiness, 0.1))


def level_of(z: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.rint(z * STEPS + ZERO).clip(0, 2 * ZERO))


def against_controls(
    values: NDArray[Any], status: Bools, basis: Floats, noisiness: Singles
) -> Floats:
    """(genes, people): z-scores by the controls' centre and spread, with NaN for a gap.

    What `basis` spans is removed, except for its last row: the part of status that is its own.
    """
    z, known = values.astype(np.float32), np.isfinite(values)

    basis = basis.astype(np.float32)

    def spread() -> Singles:
        z[:] -= _medians(z[:, ~status], known[:, ~status])[:, None]
        return _MAD_TO_SD * _medians(abs(z[:, ~status]), known[:, ~status])[:, None]

    scale = spread()
    tied = scale < 1e-6
    z[:] = (z / np.where(tied, _TIED_SD, scale)).clip(-_FARTHEST, _FARTHEST)
    for group in (status, ~status):
        z[:, group] = np.where(
            known[:, group], z[:, group], _medians(z[:, group], known[:, group])[:, None]
        )
    raw, far = z.copy(), np.zeros_like(z)
    # The cases that stand out are set aside, or the fit would spread their values over everyone.
    for _ in range(3):
        shift = (raw - far) @ basis[-1] / (status @ basis[-1])
        z[:] = (raw - far - fitted(raw - far, basis)) / noisiness + shift[:, None] * status + far
        scale = np.maximum(spread(), np.where(tied, 1, _LEAST_SPREAD))
        out = status & (z * np.sign(z[:, status].sum(axis=1))[:, None] > OUTLIER * scale)
        far[:] = out * ((z * out).sum(axis=1) / np.maximum(out.sum(axis=1), 1))[:, None]
    return np.where(known, z / scale, np.nan)


def blocks(count: int, width: int) -> Iterator[slice]:
    step = max(16, _CELLS_AT_A_TIME // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _untied(values: NDArray[Any], random: np.random.Generator) -> Singles:
    """Scores for rows without a MAD, such as a gene that is on in a few people and off in the rest.

    Noise stands in for the spread that the later steps divide by. Rows without outliers become 0.
    """
    z, known = values.astype(np.float32), np.isfinite(values)
    z[:] = np.where(known, z - _medians(z.copy(), known)[:, None], 0) / _TIED_SD
    outlying = abs(z).max(axis=1, keepdims=True) > OUTLIER
    return np.asarray((z + random.standard_normal(z.shape, dtype=np.float32)) * known * outlying)


def _project_out(block: Singles, basis: Singles, known: NDArray[np.bool_]) -> None:
    # Fitted on capped values, so that one wild cell cannot make outliers of everyone like it.
    block -= fitted(block.clip(-8, 8), basis)
    _standardise_known(block, known)


def _standardise_known(block: Singles, known: NDArray[np.bool_]) -> None:
    """Centre each row on its median and scale it by its MAD. Gaps and flat rows become 0."""
    block -= _medians(block.copy(), known)[:, None]
    scale = _MAD_TO_SD * _medians(abs(block), known)
    if not known.all():
        block[~known] = 0
    block *= np.divide(1, scale, out=np.zeros_like(scale), where=scale > 1e-6)[:, None]


def _medians(scratch: Singles, known: NDArray[np.bool_]) -> Singles:
    """Of the known cells of each row, or 0 if it has none. The rows are reordered."""
    if known.all():
        half = scratch.shape[1] // 2
        scratch.partition(half, axis=1)  # with one pivot, NumPy uses vector instructions
        upper = scratch[:, half]
        return upper if scratch.shape[1] % 2 else (upper + scratch[:, :half].max(axis=1)) / 2
    counts, rows = known.sum(axis=1), np.arange(len(scratch))
    scratch[~known] = np.inf
    scratch.sort(axis=1)
    middle = (scratch[rows, counts // 2] + scratch[rows, (counts - 1) // 2]) / 2
    return np.where(counts > 0, middle, np.float32(0))


def _hidden_factors(z: Singles, usable: int, seed: int) -> Singles:
    """(factors, people): the singular vectors that stand clear of noise."""
    genes, n = z.shape

    def capped() -> Iterator[Singles]:
        return (z[rows].clip(-3, 3) for rows in blocks(genes, n // 8))

    def times_gram(vectors: Singles) -> Singles:
        return np.asarray(sum((block @ vectors).T @ block for block in capped())).T

    if not (width := min(_MOST_FACTORS, n // 10)):
        return z[:0]
    random = random_stream(seed, "expression factors")
    values, vectors = leading_eigenvectors(times_gram, n, width, 4, random)
    variance = sum(float(np.vdot(block, block)) for block in capped()) / (usable * n)
    return vectors.compress(values > 1.2**2 * variance * noise_edge(usable, n), axis=0)
