"""The compiled table operations: messages up to the roots and back.

Each step sums out one variable. Its table has that variable's axis first, then its separator's,
then the rows of the batch. Going up works with logarithms, so nothing underflows, and leaves
P(variable | separator, evidence) in the table; going down needs only products of probabilities.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.inference.exact.vector_math import exp_of_negative, log_of_positive

BLOCK = 256  # offsets are listed for about this many cells, and again for the blocks of them


class Program(NamedTuple):
    """Step s owns the entries from `first_x[s]` to `first_x[s + 1]` of each list x."""

    first_axis: Ints
    lengths: Ints  # of each axis
    first_input: Ints
    sources: Ints  # a factor's number, or ~step for a message
    first_stride: Ints  # by input
    strides: Ints  # of an input along each axis of its step's table, in cells
    first_cell: Ints
    first_message: Ints
    first_state: Ints


@kernel
def _list_offsets(lengths: Ints, strides: Ints, offsets: Ints) -> int:
    offsets[0] = 0
    count = 1
    for axis in range(len(lengths) - 1, -1, -1):
        for state in range(1, lengths[axis]):
            later = offsets[state * count :]
            for i in range(count):
                later[i] = offsets[i] + state * strides[axis]
        count *= lengths[axis]
    return count


@kernel
def _transfer(
    table: Floats, part: Floats, width: int, rows: int, up: bool, lengths: Ints, strides: Ints,
    inner: Ints, outer: Ints,
) -> None:  # fmt: skip
    """Add `part`, which lacks some axes, to the table; or else sum the table into `part`."""
    split, cells = len(lengths), 1
    while split and cells < BLOCK:
        split -= 1
        cells *= lengths[split]
    _list_offsets(lengths[split:], strides[split:], inner)
    for block in range(_list_offsets(lengths[:split], strides[:split], outer)):
        big, small = table[block * cells * rows :], part[outer[block] * width :]
        if rows == 1 and up:
            for i in range(cells):
                big[i] += small[np.uint64(inner[i])]
        elif rows == 1:
            for i in range(cells):
                small[np.uint64(inner[i])] += big[i]
        else:
            for i in range(cells):
                here, there = big[i * rows :], small[inner[i] * width :]
                if not up:
                    for row in range(rows):
                        there[row] += here[row]
                elif width == 1:
                    value = there[0]
                    for row in range(rows):
                        here[row] += value
                else:
                    for row in range(rows):
                        here[row] += there[row]


@kernel
def _normalise(table: Floats, message: Floats, totals: Floats) -> None:
    """Turn logarithms into probabilities along the first axis, and keep the log of each total."""
    stride = len(message)
    for start in range(0, stride, len(totals)):
        top = message[start : start + len(totals)]
        for i in range(len(top)):
            top[i], totals[i] = -np.inf, 0.0
        for first in range(start, len(table), stride):
            run = table[first:]
            for i in range(len(top)):
                top[i] = run[i] if run[i] > top[i] else top[i]
        for first in range(start, len(table), stride):
            run = table[first:]
            for i in range(len(top)):
                run[i] = exp_of_negative(run[i] - top[i])
                totals[i] += run[i]
        for i in range(len(top)):
            total = totals[i] if totals[i] else 1.0  # 0 where every state is impossible
            top[i] += log_of_positive(total)
            totals[i] = 1 / total
        for first in range(start, len(table), stride):
            run = table[first:]
            for i in range(len(top)):
                run[i] *= totals[i]


@kernel
def collect(
    program: Program, factors: Floats, starts: Ints, widths: Ints, rows: int, tables: Floats,
    messages: Floats, totals: Floats, inner: Ints, outer: Ints,
) -> None:  # fmt: skip
    for step in range(len(program.first_cell) - 1):
        table = tables[program.first_cell[step] * rows : program.first_cell[step + 1] * rows]
        lengths = program.lengths[program.first_axis[step] : program.first_axis[step + 1]]
        for cell in range(len(table)):
            table[cell] = 0.0
        for entry in range(program.first_input[step], program.first_input[step + 1]):
            source, strides = program.sources[entry], program.strides[program.first_stride[entry] :]
            if source >= 0:
                part, width = factors[starts[source] :], widths[source]
            else:
                part, width = messages[program.first_message[~source] * rows :], rows
            _transfer(table, part, width, rows, True, lengths, strides, inner, outer)
        first, last = program.first_message[step], program.first_message[step + 1]
        _normalise(table, messages[first * rows : last * rows], totals)


@kernel
def distribute(
    program: Program, rows: int, tables: Floats, separators: Floats, marginals: Floats,
    joint: Floats, inner: Ints, outer: Ints,
) -> None:  # fmt: skip
    """Add up each separator's and each variable's posterior. Roots' separators come in as 1."""
    for step in range(len(program.first_cell) - 2, -1, -1):
        lengths = program.lengths[program.first_axis[step] : program.first_axis[step + 1]]
        first, last = program.first_message[step], program.first_message[step + 1]
        separator = separators[first * rows : last * rows]
        for state in range(lengths[0]):
            given = tables[program.first_cell[step] * rows + state * len(separator) :]
            both = joint[state * len(separator) :]
            for cell in range(len(separator)):
                both[cell] = given[cell] * separator[cell]
            marginal = marginals[(program.first_state[step] + state) * rows :]
            if rows == 1:
                total = 0.0
                for cell in range(len(separator)):
                    total += both[cell]
                marginal[0] = total
            else:
                for cell in range(last - first):
                    here = both[cell * rows :]
                    for row in range(rows):
                        marginal[row] += here[row]
        for entry in range(program.first_input[step], program.first_input[step + 1]):
            source, strides = program.sources[entry], program.strides[program.first_stride[entry] :]
            if source < 0:
                part = separators[program.first_message[~source] * rows :]
                _transfer(joint, part, rows, rows, False, lengths, strides, inner, outer)
