"""Rows of gains for a discrete child.

Every score here is a sum over cells of f(count), less a sum over parent configurations of
g(count), less a penalty. The tables of all candidates are counted at once: a small family's
cells by masks of 64 rows a word, and a larger one's in one pass over the rows, sorted by cell.
"""

import math

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet._core.instructions import VECTOR_BYTES, add_short_rows, ones_in
from traitnet.learning.scores.sample import (
    UNFIT,
    Sample,
    add_to_cells,
    bit_column,
    count_cells,
    sort_by_cell,
)

WORDS = VECTOR_BYTES // 8  # of indicators are summed at a time
MASKS = 4  # words of `bits` are counted at a time
FEW_CELLS = 12  # for masks, whose cost grows with the cells; with AVX2 they break even here
_PROBES = 8  # slots in which a function may be
_BYTE = 255  # rows that a byte can count
_HOPELESS = 25.0  # log units past the most that any parents could gain


@kernel
def _lookup(lookups: Floats, half: int, prior: float, row_weight: float) -> int:
    """The slot of c ln c if `prior` is 0, else of ln Gamma(prior + c) - ln Gamma(prior)."""
    slots = len(lookups) // 2
    home = int(8191.37 / prior) if prior else 0
    for probe in range(_PROBES + 1):  # if all are taken, the first gives way
        slot = half * slots + (home + probe % _PROBES) % slots
        if lookups[slot, -1] == prior or math.isnan(lookups[slot, -1]):
            break
    table = lookups[slot]
    if table[-1] != prior:
        table[0], table[-1] = 0.0, prior
        for count in range(1, len(table) - 1):
            c = count * row_weight
            table[count] = math.lgamma(prior + c) - math.lgamma(prior) if prior else c * math.log(c)
    return slot


@kernel
def _functions(
    lookups: Floats, dirichlet: float, row_weight: float, configurations: int, states: int
) -> tuple[int, int]:
    per_cell = 1.0 if dirichlet < 0 else dirichlet / (configurations * states)
    f = _lookup(lookups, 0, per_cell, row_weight)
    return f, _lookup(lookups, 1, per_cell * states, row_weight)


@kernel
def _sum_rows(
    indicators: NDArray[np.uint64], rows: NDArray[np.int32], packed: NDArray[np.uint64],
    counts: NDArray[np.int32],
) -> None:  # fmt: skip
    """Add these rows' indicators to `counts`, eight bytes to a word, before any can overflow."""
    words, unpacked = indicators.shape[1], packed.view(np.uint8)
    for start in range(0, len(rows), _BYTE):
        some = rows[start : start + _BYTE]
        for word in range(words):
            packed[word] = 0
        for word in range(0, words, WORDS):
            add_short_rows(indicators[:, word : word + WORDS], some, packed[word : word + WORDS])
        for column in range(8 * words):
            counts[column] += unpacked[column]


@kernel
def _mask_cells(
    sample: Sample, child: int, parents: Ints, masks: NDArray[np.uint64], stops: NDArray[np.int32]
) -> None:
    """Each cell's rows as bits, one cell after the other. `stops` adds up their numbers."""
    bits, words, cells = sample.bits, len(sample.bits), 1
    for word in range(words):
        masks[word] = ~np.uint64(0)
    for i in range(len(parents) + 1):
        node = parents[i] if i < len(parents) else child
        size = sample.sizes[node]
        for cell in range(cells * size - 1, -1, -1):
            column = bit_column(sample.first_byte, bits.shape[1], node, cell % size)
            wider, mask = masks[cell // size * words :], masks[cell * words :]
            for word in range(words):
                mask[word] = wider[word] & bits[word, column]
        cells *= size
    count = 0
    for cell in range(cells):
        for word in range(cell * words, (cell + 1) * words):
            count += ones_in(masks[word])
        stops[cell] = count


@kernel
def _sum_bits(
    bits: NDArray[np.uint64], mask: NDArray[np.uint64], counts: NDArray[np.int32]
) -> None:
    """Add the indicators of the rows in this mask to `counts`."""
    for word in range(0, len(bits), MASKS):
        a, b, c, d = bits[word], bits[word + 1], bits[word + 2], bits[word + 3]
        p, q, r, s = mask[word], mask[word + 1], mask[word + 2], mask[word + 3]
        for i in range(len(counts) - 1):
            counts[i] += (
                ones_in(a[i] & p) + ones_in(b[i] & q) + ones_in(c[i] & r) + ones_in(d[i] & s)
            )


@kernel
def _tally_cells(
    sample: Sample, stops: NDArray[np.int32], by_masks: bool, counts: NDArray[np.int32]
) -> int:
    """Fill a row of `counts` for each cell that has rows, and return how many those are.

    The fullest cell is not counted: it has what the others leave of the totals.
    """
    work, by_cell = sample.real.view(np.uint64), sample.whole[sample.codes.shape[1] :]
    filled = start = fullest = 0
    for stop in stops:
        if stop > start:
            counts[filled, -1] = stop - start
            fullest = filled if stop - start > counts[fullest, -1] else fullest
            filled, start = filled + 1, stop
    left, place, start = counts[fullest], 0, 0
    for column in range(len(left) - 1):
        left[column] = sample.totals[column]
    for cell in range(len(stops)):
        if stops[cell] > start and place != fullest:
            tally = counts[place]
            for column in range(len(tally) - 1):
                tally[column] = 0
            if by_masks:
                _sum_bits(sample.bits, work[cell * len(sample.bits) :], tally)
            else:
                _sum_rows(sample.indicators, by_cell[start : stops[cell]], work, tally)
            for column in range(len(tally) - 1):
                left[column] -= tally[column]
        place, start = place + (stops[cell] > start), stops[cell]
    return filled


@kernel
def _tally_configurations(
    stops: NDArray[np.int32], states: int, counts: NDArray[np.int32], middle: int
) -> int:
    """Add up the cells' rows, which start at `middle`, in the rows before. Return how many."""
    first, place, start = middle, middle, 0
    for begins in range(0, len(stops), states):
        kept = 0
        for stop in stops[begins : begins + states]:
            if stop > start:
                first -= 1 - kept
                both, tally = counts[first], counts[place]
                for column in range(len(tally)):
                    both[column] = both[column] * np.int32(kept) + tally[column]
                place, start, kept = place + 1, stop, 1
    return middle - first


@kernel
def _sum_lookups(
    table: Floats, counts: NDArray[np.int32], first: int, last: int, column: int, size: int
) -> float:
    """Sum a function over the cells `first` to `last`, split by the states of one candidate."""
    total = others = 0.0
    for cell in range(first, last):
        tally = counts[np.uint64(cell)]
        rest = tally[len(tally) - 1]
        for state in range(size - 1):
            count = tally[np.uint64(column + state)]
            others += table[np.uint32(count)]
            rest -= count
        total += table[np.uint32(rest)]
    return total + others


@kernel
def _without(
    stops: NDArray[np.int32], states: int, stride: int, size: int, f: Floats, g: Floats
) -> float:
    """The fit of the family's table, summed over one parent's axis."""
    total = 0.0
    for outer in range(0, len(stops), stride * size):
        for start in range(outer, outer + stride, states):
            in_configuration = 0
            for cell in range(start, start + states):
                count = 0
                for at in range(cell, cell + stride * size, stride):
                    count += stops[at] - (stops[at - 1] if at else 0)
                total += f[count]
                in_configuration += count
            total -= g[in_configuration]
    return total


@kernel
def discrete_row(sample: Sample, child: int, parents: Ints, gains: Floats) -> float:
    """The family's score. Each finite entry of `gains` grows by the gain of toggling that node."""
    sizes, lookups, counts, terms = sample.sizes, sample.lookups, sample.counts, sample.terms
    dirichlet, weight, rows = terms.dirichlet, terms.row_weight, sample.codes.shape[1]
    states, most_cells = sizes[child], len(sample.whole) - 2 * rows
    per_configuration = terms.per_parameter * (states - 1)
    configurations = 1
    for parent in parents:
        configurations = min(configurations * sizes[parent], most_cells)
    if configurations * states > most_cells:
        for node in range(len(gains)):
            gains[node] = -np.inf
        return UNFIT

    offered = 0
    for node in range(len(gains)):
        offered += gains[node] > -np.inf
    for parent in parents:
        offered -= gains[parent] > -np.inf
    cells, by_cell = sample.whole[:rows], sample.whole[rows : 2 * rows]
    stops = sample.whole[2 * rows : 2 * rows + configurations * states]
    by_masks = len(sample.bits) > 0 and len(stops) <= FEW_CELLS
    if by_masks:
        _mask_cells(sample, child, parents, sample.real.view(np.uint64), stops)
    else:
        for row in range(rows):
            cells[row] = 0
        for i in range(len(parents) + 1):
            node = parents[i] if i < len(parents) else child
            add_to_cells(cells, sample.codes[node], sizes[node])
        if offered:
            sort_by_cell(cells, stops, by_cell)
        else:
            count_cells(cells, stops)

    # A row of `counts` for each cell that has rows, and before those one for each configuration.
    # Its last entry is its number of rows.
    first = middle = last = min(configurations, rows)
    if offered:
        last += _tally_cells(sample, stops, by_masks, counts[middle:])
        first -= _tally_configurations(stops, states, counts, middle)

    f, g = _functions(lookups, dirichlet, weight, configurations, states)
    score = _without(stops, states, states, 1, lookups[f], lookups[g])
    score -= per_configuration * configurations
    # No family can beat the empty one if its penalty is more than the whole entropy.
    spare = rows * weight * math.log(states) - per_configuration * (configurations - 1)
    stride = len(stops)
    for parent in parents:
        stride //= sizes[parent]
        fewer = configurations // sizes[parent]
        f, g = _functions(lookups, dirichlet, weight, fewer, states)
        fit = _without(stops, states, stride, sizes[parent], lookups[f], lookups[g])
        gains[parent] += fit - per_configuration * fewer - score
    for node in range(len(gains)):
        is_parent = False
        for parent in parents:
            is_parent |= parent == node
        if is_parent or gains[node] == -np.inf:
            continue
        more = configurations * sizes[node]
        hopeless = per_configuration * (more - configurations) > _HOPELESS + min(-score, spare)
        if more * states > most_cells or hopeless:
            gains[node] = -np.inf
            continue
        if dirichlet > 0:
            f, g = _functions(lookups, dirichlet, weight, more, states)
        column = sample.first_byte[node]
        fit = _sum_lookups(lookups[f], counts, middle, last, column, sizes[node])
        fit -= _sum_lookups(lookups[g], counts, first, middle, column, sizes[node])
        gains[node] += fit - per_configuration * more - score
    return float(score)
