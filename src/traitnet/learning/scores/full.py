"""Rows of gains for a continuous child with a regression for each combination of genotypes."""

import math

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.learning.scores.additive import cholesky_step, explain
from traitnet.learning.scores.sample import UNFIT, Sample, Terms, add_to_cells, sort_by_cell

MOST_INPUTS = 22  # continuous parents
MOST_PRODUCTS = (MOST_INPUTS + 2) * (MOST_INPUTS + 3) // 2
MOST_GROUPS = 2048
_LOG_TAU = math.log(math.tau)
_FLOOR = 1e-9  # of the trait's overall variance


@kernel
def _group_fit(terms: Terms, rows: float, inputs: int, residual: float, squares: float) -> float:
    """The log likelihood of one group's regression."""
    weighted = rows * terms.row_weight
    if weighted >= inputs + 1 + terms.fewest_spare_rows:
        return -weighted / 2 * (_LOG_TAU + 1 + math.log(max(residual / rows, _FLOOR)))
    if terms.sparse_groups_fit:
        return -(weighted * _LOG_TAU + squares * terms.row_weight) / 2
    return UNFIT


@kernel
def _sums_fit(terms: Terms, sums: Floats, size: int, skipped: int, block: Floats) -> float:
    """The same from a packed triangle of sums over (1, inputs, child), without one input."""
    if sums[0] < 0.5:
        return 0.0
    at = 0
    for i in range(size):
        for j in range(i + 1):
            if i != skipped and j != skipped:
                block[i - (i > skipped), j - (j > skipped)] = sums[at]
            at += 1
    columns, squares = size - 1 - (skipped < size), sums[at - 1]
    return _group_fit(terms, sums[0], columns - 1, squares - explain(block, columns)[0], squares)


@kernel
def _add_by_state(
    products: Floats, rows: NDArray[np.int32], first: int, codes: NDArray[np.uint8], sums: Floats
) -> None:
    """Sum the products of a run of sorted rows, state by state."""
    width = products.shape[1]
    for i in range(len(rows)):
        product, total = products[np.uint64(first + i)], sums[np.uint64(codes[np.uint32(rows[i])])]
        for at in range(0, width, 4):
            k = np.uint64(at)
            a, b = total[k] + product[k], total[k + np.uint64(1)] + product[k + np.uint64(1)]
            c = total[k + np.uint64(2)] + product[k + np.uint64(2)]
            d = total[k + np.uint64(3)] + product[k + np.uint64(3)]
            total[k], total[k + np.uint64(1)] = a, b
            total[k + np.uint64(2)], total[k + np.uint64(3)] = c, d


@kernel
def _cross_products(
    values: Floats,
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    factor: Floats,
    squares: Floats,
) -> None:
    """Over these rows: the family's columns against all columns, and all columns' squares."""
    for i in range(len(squares)):
        squares[i] = 0.0
    for step in range(len(columns)):
        sums = factor[step]
        for i in range(len(sums)):
            sums[i] = 0.0
    for start in range(0, len(rows), 2):
        # Two rows at a time halve the passes over the sums; a last odd row counts half, twice.
        one, two = values[rows[start]], values[rows[min(start + 1, len(rows) - 1)]]
        share = 1.0 if start + 1 < len(rows) else 0.5
        for i in range(len(squares)):
            squares[i] += share * (one[i] * one[i] + two[i] * two[i])
        for step in range(len(columns)):
            sums, a, b = factor[step], share * one[columns[step]], share * two[columns[step]]
            for i in range(len(sums)):
                sums[i] += a * one[i] + b * two[i]


@kernel
def full_row(sample: Sample, child: int, parents: Ints, gains: Floats) -> float:
    """The family's score. Each finite entry of `gains` grows by the gain of toggling that node."""
    sizes, values, terms, work = sample.sizes, sample.values, sample.terms, sample.real
    rows, nodes = len(values), len(gains)
    cells, by_cell = sample.whole[:rows], sample.whole[rows : 2 * rows]
    columns = sample.whole[2 * rows : 2 * rows + MOST_INPUTS + 2]
    for row in range(rows):
        cells[row] = 0
    columns[0], size, groups = nodes, 1, 1
    for parent in parents:
        if groups * sizes[parent] > MOST_GROUPS or (not sizes[parent] and size > MOST_INPUTS):
            for node in range(nodes):
                gains[node] = -np.inf
            return UNFIT
        if sizes[parent]:
            add_to_cells(cells, sample.codes[parent], sizes[parent])
            groups *= sizes[parent]
        else:
            columns[size] = parent
            size += 1
    columns[size] = child
    size += 1
    stops = sample.whole[2 * rows + MOST_INPUTS + 2 :][:groups]
    sort_by_cell(cells, stops, by_cell)

    width = (size * (size + 1) // 2 + 3) // 4 * 4
    fits, squares, work = work[:nodes], work[nodes : 2 * nodes + 1], work[2 * nodes + 1 :]
    block, work = work[: size * size].reshape(size, size), work[size * size :]
    factor, work = work[: size * (nodes + 1)].reshape(size, nodes + 1), work[size * (nodes + 1) :]
    sums, work = work[: groups * width].reshape(groups, width), work[groups * width :]
    split, products = work[: 256 * width].reshape(256, width), work[256 * width :]
    pairs = products[: rows * width].reshape(rows, width)
    for node in range(nodes):
        fits[node] = 0.0
    for parent in parents:
        fits[parent] = np.nan  # marks a parent until its removal is scored
    score, start = 0.0, 0
    for group in range(groups):
        in_group, total = by_cell[start : stops[group]], sums[group]
        for at in range(width):
            total[at] = 0.0
        for place in range(start, stops[group]):
            row, pair, at = values[by_cell[place]], pairs[place], 0
            for i in range(size):
                for j in range(i + 1):
                    pair[at] = row[columns[i]] * row[columns[j]]
                    total[at] += pair[at]
                    at += 1
            for spare in range(at, width):
                pair[spare] = 0.0
        if not len(in_group):
            continue
        score += _sums_fit(terms, total, size, size, block)

        _cross_products(values, in_group, columns[:size], factor, squares)
        shared, overall = factor[size - 1], squares[child]
        for step in range(size - 1):
            cholesky_step(factor, columns, step)
            loadings = factor[step]
            with_child = loadings[child]
            for i in range(nodes):
                squares[i] -= loadings[i] * loadings[i]
                shared[i] -= loadings[i] * with_child
        for node in range(nodes):
            if gains[node] == -np.inf or np.isnan(fits[node]):
                continue
            if not sizes[node]:
                explained = shared[node] ** 2 / max(squares[node], _FLOOR)
                left = squares[child] - explained
                fits[node] += _group_fit(terms, float(len(in_group)), size - 1, left, overall)
            elif groups * sizes[node] <= MOST_GROUPS:
                for state in range(sizes[node]):
                    for at in range(width):
                        split[state, at] = 0.0
                _add_by_state(pairs, in_group, start, sample.codes[node], split)
                for state in range(sizes[node]):
                    fits[node] += _sums_fit(terms, split[state], size, size, block)
        start = stops[group]

    cost = terms.per_parameter
    score -= cost * groups * size
    for node in range(nodes):
        if groups * sizes[node] > MOST_GROUPS or (not sizes[node] and size > MOST_INPUTS + 1):
            fits[node] -= np.inf
        fits[node] -= cost * groups * (size * sizes[node] if sizes[node] else size + 1)
    stride, position = groups, 0
    for parent in parents:
        states, fit = max(sizes[parent], 1), 0.0
        stride //= states
        position += not sizes[parent]
        for group in range(groups):
            if group // stride % states == 0:
                for at in range(width):
                    split[0, at] = 0.0
                    for state in range(states):
                        split[0, at] += sums[group + state * stride, at]
                skipped = size if sizes[parent] else position
                fit += _sums_fit(terms, split[0], size, skipped, block)
        fits[parent] = fit - cost * (groups // states) * (size if sizes[parent] else size - 1)
    for node in range(nodes):
        gains[node] += fits[node] - score
    return float(score + sample.units[child])
