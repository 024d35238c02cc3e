"""The data as the compiled scores see them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet._core.instructions import ones_in

# Stands for minus infinity where a family cannot be fitted, so that differences stay numbers.
UNFIT = -1e9


class Terms(NamedTuple):
    """All that the kernels know of which score they compute."""

    per_parameter: float  # the penalty
    row_weight: float  # below 1 where each individual is present as several imputed copies
    dirichlet: float  # BDeu's imaginary sample size; -1 for K2; 0 for a likelihood
    determinant: float  # the weight of the parents' log determinant, in the BGe score
    fewest_spare_rows: int  # beyond its coefficients, for a group's own regression
    sparse_groups_fit: bool  # whether a smaller group gets the trait's overall distribution


class Sample(NamedTuple):
    """Arrays that a kind of data does not need are empty."""

    terms: Terms
    sizes: Ints  # states per node; 0 for a continuous one
    first_extra: Ints  # node u has column u of `gram`, and the columns from here to the next node's
    first_byte: Ints  # where its states after the first start in a row of `indicators`
    codes: NDArray[np.uint8]  # (nodes, rows)
    indicators: NDArray[np.uint64]  # (rows, words): one byte per state, 0 or 1
    bits: NDArray[
        np.uint64
    ]  # (rows / 64, columns): those of `indicators`; first states from the end
    totals: NDArray[np.int32]  # of the columns of `bits`
    gram: Floats  # cross products of the centred columns
    values: Floats  # (rows, nodes + 1), standardised, ending in ones: for the full local model
    constants: Floats  # (2, columns of parents): score = [0] - [1] * log residual sum of squares
    units: Floats  # per node: what standardising took from its log likelihood
    lookups: Floats  # (slots, rows + 2): functions of a count, each with its key in the last place
    counts: NDArray[np.int32]  # work space, as are the rest
    whole: NDArray[np.int32]
    real: Floats


def lay_out(sample: Sample) -> None:
    """Fill `indicators`, `bits` and `totals` from the codes."""
    sample.indicators.fill(0)
    _flag(sample.codes, sample.sizes, sample.first_byte, sample.indicators.view(np.uint8))
    _pack(sample.codes, sample.sizes, sample.first_byte, sample.bits, sample.totals)


@kernel
def take_rows(whole: Sample, rows: Ints, sample: Sample) -> None:
    """Give a sample of the same size the states of these rows, laid out."""
    for node in range(len(whole.sizes)):
        source, target = whole.codes[node], sample.codes[node]
        for row in range(len(rows)):
            target[row] = source[np.uint64(rows[row])]
    for row in range(len(rows)):
        words, copy = whole.indicators[np.uint64(rows[row])], sample.indicators[row]
        for word in range(len(words)):
            copy[word] = words[word]
    _pack(sample.codes, sample.sizes, sample.first_byte, sample.bits, sample.totals)


@kernel
def bit_column(first_byte: Ints, columns: int, node: int, state: int) -> int:
    return int(first_byte[node] + state - 1 if state else columns - 1 - node)


@kernel
def _flag(
    codes: NDArray[np.uint8], sizes: Ints, first_byte: Ints, flags: NDArray[np.uint8]
) -> None:
    for start in range(0, len(flags), 64):  # a few rows at a time stay in the cache
        for node in range(len(sizes)):
            first = first_byte[node]
            for row in range(start, min(start + 64, len(flags)) if sizes[node] > 1 else 0):
                code = np.int64(codes[node, np.uint64(row)])
                flags[np.uint64(row), np.uint64(first + max(code - 1, 0))] = code > 0


@kernel
def _pack(
    codes: NDArray[np.uint8], sizes: Ints, first_byte: Ints, bits: NDArray[np.uint64],
    totals: NDArray[np.int32],
) -> None:  # fmt: skip
    for node in range(len(sizes)):
        for state in range(sizes[node]):
            column, code, total = (
                bit_column(first_byte, len(totals), node, state),
                np.uint8(state),
                0,
            )
            for start in range(0, codes.shape[1], 64):
                some, word = codes[node, start : start + 64], np.uint64(0)
                for row in range(len(some)):
                    word |= np.uint64(some[row] == code) << np.uint64(row)
                bits[start // 64, column] = word
                total += ones_in(word)
            totals[column] = total


@kernel
def add_to_cells(cells: NDArray[np.int32], codes: NDArray[np.uint8], size: int) -> None:
    """Give the rows' cell numbers one more, fastest varying, digit."""
    factor = np.int32(size)
    for row in range(len(codes)):
        cells[row] = cells[row] * factor + codes[row]


@kernel
def count_cells(cells: NDArray[np.int32], stops: NDArray[np.int32]) -> None:
    """`stops` gets the number of rows up to the end of each cell."""
    for cell in range(len(stops)):
        stops[cell] = 0
    for row in range(len(cells)):
        stops[np.uint32(cells[row])] += 1
    for cell in range(1, len(stops)):
        stops[cell] += stops[cell - 1]


@kernel
def sort_by_cell(
    cells: NDArray[np.int32], stops: NDArray[np.int32], rows: NDArray[np.int32]
) -> None:
    """As `count_cells`, and list the rows cell by cell."""
    count_cells(cells, stops)
    for cell in range(len(stops) - 1, -1, -1):
        stops[cell] = stops[cell - 1] if cell else 0
    for row in range(len(cells)):
        at = np.uint32(cells[row])
        place = np.uint32(stops[at])
        rows[place] = row
        stops[at] = place + 1
