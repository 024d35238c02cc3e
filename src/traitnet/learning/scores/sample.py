"""The data as the compiled scores see them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel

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
    gram: Floats  # cross products of the centred columns
    values: Floats  # (rows, nodes + 1), standardised, ending in ones: for the full local model
    constants: Floats  # (2, columns of parents): score = [0] - [1] * log residual sum of squares
    units: Floats  # per node: what standardising took from its log likelihood
    lookups: Floats  # (slots, rows + 2): functions of a count, each with its key in the last place
    counts: NDArray[np.int32]  # work space, as are the rest
    whole: NDArray[np.int32]
    real: Floats


@kernel
def add_to_cells(cells: NDArray[np.int32], codes: NDArray[np.uint8], size: int) -> None:
    """Give the rows' cell numbers one more, fastest varying, digit."""
    factor = np.int32(size)
    for row in range(len(codes)):
        cells[row] = cells[row] * factor + codes[row]


@kernel
def sort_by_cell(
    cells: NDArray[np.int32], stops: NDArray[np.int32], rows: NDArray[np.int32]
) -> None:
    """List the rows cell by cell. `stops` gets the place after each cell's last row."""
    for cell in range(len(stops)):
        stops[cell] = 0
    for row in range(len(cells)):
        stops[np.uint32(cells[row])] += 1
    start = 0
    for cell in range(len(stops)):
        stops[cell], start = start, start + stops[cell]
    for row in range(len(cells)):
        at = np.uint32(cells[row])
        place = np.uint32(stops[at])
        rows[place] = row
        stops[at] = place + 1
