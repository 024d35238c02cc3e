"""Rows of gains for a continuous child that genotypes only shift.

A discrete parent is a few indicator columns of one matrix of cross products, so the cost does not
depend on the number of individuals. One Cholesky step at a time serves all candidates.
"""

import math

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.learning.scores.sample import UNFIT, Sample

TINY = 1e-13  # of a variance: what rounding may leave of an exact fit
_SERIES = 0.04  # below this, ten terms give -log(1 - x) to the last digit


@kernel
def cholesky_step(factor: Floats, columns: Ints, step: int) -> None:
    """Row `step` comes in as cross products with one column; take the earlier columns out of it."""
    row, column = factor[step], columns[step]
    floor = TINY * row[column] + 1e-300
    for earlier in range(step):
        other = factor[earlier]
        weight = other[column]
        for i in range(len(row)):
            row[i] -= weight * other[i]
    # A column that adds nothing to the earlier ones is left out.
    scale = 1 / math.sqrt(row[column]) if row[column] > floor else 0.0
    for i in range(len(row)):
        row[i] *= scale


@kernel
def explain(block: Floats, size: int) -> tuple[float, float]:
    """For a lower triangle A with a last row b, give b' inverse(A) b and the determinant of A."""
    explained, determinant = 0.0, 1.0
    for j in range(size):
        pivot = block[j, j]
        if pivot <= TINY:
            determinant = 0.0
            continue
        determinant *= pivot
        explained += block[size, j] ** 2 / pivot
        for i in range(j + 1, size + 1):
            ratio = block[i, j] / pivot
            for k in range(j + 1, min(i + 1, size)):
                block[i, k] -= ratio * block[k, j]
    return explained, determinant


@kernel
def _column(first_extra: Ints, node: int, which: int) -> int:
    return int(first_extra[node] + which - 1) if which else node


@kernel
def additive_row(sample: Sample, child: int, parents: Ints, gains: Floats) -> float:
    """The family's score. Each finite entry of `gains` grows by the gain of toggling that node."""
    gram, extra, weight = sample.gram, sample.first_extra, sample.terms.determinant
    level, slope = sample.constants[0], sample.constants[1]
    width, nodes, most = len(gram), len(gains), len(level) - 1
    columns, count = sample.whole[: most + 1].view(np.int32), 0
    for parent in parents:
        for which in range(1 + extra[parent + 1] - extra[parent]):
            if count == most:
                for node in range(nodes):
                    gains[node] = -np.inf
                return UNFIT
            columns[count] = _column(extra, parent, which)
            count += 1

    work, side = sample.real, most + 1
    left, shared, saved = work[:width], work[width : 2 * width], work[2 * width : 3 * width]
    block = work[3 * width :][: side * side].reshape(side, side)
    inverse = work[3 * width + side * side :][: count * count].reshape(count, count)
    factor = work[3 * width + 2 * side * side :][: count * width].reshape(count, width)
    child_products, diagonal = gram[child], sample.units[nodes:]
    for i in range(width):
        left[i], shared[i] = (
            diagonal[i],
            child_products[i],
        )  # what the parents leave of each, and of its link
    log_determinant = 0.0
    for step in range(count):
        row, products = factor[step], gram[columns[step]]
        for i in range(width):
            row[i] = products[i]
        cholesky_step(factor, columns, step)
        with_child = row[child]
        for i in range(width):
            left[i] -= row[i] * row[i]
            shared[i] -= row[i] * with_child
        if weight:
            log_determinant += 2 * math.log(row[columns[step]])
    floor = TINY * diagonal[child]
    residual = max(left[child], floor)
    log_residual = math.log(residual)
    score = level[count] - slope[count] * log_residual - weight * log_determinant

    # Removals come from the inverse of the parents' own factor.
    for i in range(count):
        pivot = factor[i, columns[i]]
        for j in range(i + 1):
            value = 1.0 if i == j else 0.0
            for k in range(j, i):
                value -= factor[k, columns[i]] * inverse[k, j]
            inverse[i, j] = value / pivot if pivot else 0.0
    start = 0
    for number, parent in enumerate(parents):
        size = 1 + extra[parent + 1] - extra[parent]
        for j in range(size):
            for i in range(j, size + 1):
                value = 0.0
                for k in range(start + (i if i < size else j), count):
                    value += inverse[k, start + j] * (
                        inverse[k, start + i] if i < size else factor[k, child]
                    )
                block[i, j] = value
        lost, determinant = explain(block, size)
        fit = level[count - size] - slope[count - size] * math.log(residual + lost)
        if weight:
            fit -= weight * (log_determinant + math.log(determinant))
        saved[number] = gains[parent] + fit - score
        gains[parent] = -np.inf
        start += size

    # Most candidates are one column and explain little: a series does those in vector steps.
    quick = count < most and not weight
    if quick:
        cost, scale = level[count + 1] - level[count], slope[count]
        for node in range(nodes):
            x = shared[node] * shared[node] / (max(left[node], TINY) * residual)
            easy = (x < _SERIES) & (extra[node + 1] == extra[node])
            tail = 1 / 6 + x * (1 / 7 + x * (1 / 8 + x * (1 / 9 + x / 10)))
            series = x * (1 + x * (1 / 2 + x * (1 / 3 + x * (1 / 4 + x * (1 / 5 + x * tail)))))
            gains[node] += cost + scale * series if easy else 0.0
            left[node] = -1.0 if easy else left[node]
    for node in range(nodes):
        if left[node] == -1.0 or gains[node] == -np.inf:
            continue
        size = 1 + extra[node + 1] - extra[node]
        if count + size > most:
            gains[node] = -np.inf
            continue
        for j in range(size):
            column = _column(extra, node, j)
            block[j, j], block[size, j] = left[column], shared[column]
            for i in range(j + 1, size):
                other = _column(extra, node, i)
                value = gram[other, column]
                for k in range(count):
                    value -= factor[k, other] * factor[k, column]
                block[i, j] = value
        explained, determinant = explain(block, size)
        fit = level[count + size] - slope[count + size] * math.log(max(residual - explained, floor))
        if weight:
            fit -= weight * (log_determinant + math.log(determinant))
        gains[node] += fit - score
    for number, parent in enumerate(parents):
        gains[parent] = saved[number]
    return float(score + sample.units[child])
