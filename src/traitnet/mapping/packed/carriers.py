"""A block of markers as lists of the individuals in each class of genotype.

A marker's products with any values are sums over the two smaller of its three classes. So
they take no multiplication, and the rarer the allele, the less time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints, aligned_zeros
from traitnet._core.compiled import kernel
from traitnet._core.instructions import ROW_BYTES, add_rows, lowest_bit, ones_in
from traitnet.data.packed.calls import Layout, Words

_TILE_WORDS = 2  # the rows of so many times 64 individuals stay in the first cache
_STRIDE = 8  # bits that are listed without a test between them; any surplus is written over
_STEPS = np.array([[1.0, 2], [1, -1], [-2, -1]])  # by the largest class, to the next two in turn


class Lists(NamedTuple):
    """Rows of a table, by tile of individuals and then by class."""

    rows: NDArray[np.uint32]
    ends: Ints  # (1 + tiles times classes,), from 0


class Individuals:
    """Some of a study's individuals, as rows of a table in the order of their bits."""

    def __init__(self, layout: Layout, kept: Bools) -> None:
        some = Layout(layout.individuals[kept], layout.width)
        self.mask, self.order = some.mask, np.argsort(some.bits)
        self.row_of_bit = np.zeros(64 * len(self.mask) + 1, np.uint32)
        self.row_of_bit[some.bits[self.order]] = np.arange(len(self.order))

    def panels(self, values: Floats) -> Floats:
        """(panels, individuals, lanes) from (variables, individuals), padded with zeros."""
        lanes = ROW_BYTES // values.itemsize
        table = aligned_zeros((-(-len(values) // lanes), len(self.order), lanes), values.dtype)
        for panel, start in zip(table, range(0, len(values), lanes), strict=True):
            some = values[start : start + lanes]
            panel[:, : len(some)] = some.take(self.order, axis=1).T
        return table


class Carriers:
    """`classes` is as `Layout.classes` gives it.

    `sizes` and `steps` are (markers, 2): the individuals of each listed class, and how many more
    copies they have than those of the largest. They follow the `largest` in turn.
    """

    def __init__(self, classes: Words, individuals: Individuals) -> None:
        _, markers, words = classes.shape
        sizes, bits = np.zeros((markers, 4), np.int64), np.empty((3, markers, words), np.uint64)
        _sort(classes, individuals.mask, bits, sizes)
        self.sizes, self.largest, self.steps = sizes[:, :2], sizes[:, 3], _STEPS[sizes[:, 3]]
        self.calls = len(individuals.order) - sizes[:, 2]
        both = bits[:2].reshape(2 * markers, words)
        self.lists = _listed(both, int(self.sizes.sum()), _TILE_WORDS, individuals)
        self.gaps = _listed(bits[2], int(sizes[:, 2].sum()), words, individuals)

    def sums(self, panels: Floats) -> Floats:
        """(panels, 2, markers, lanes): over each of the two classes."""
        markers, lanes = len(self.calls), panels.shape[2]
        sums = aligned_zeros((len(panels), 2 * markers, lanes), panels.dtype)
        _sum(panels, *self.lists, sums)
        return sums.reshape(len(panels), 2, markers, lanes)


def _listed(classes: Words, total: int, tile: int, individuals: Individuals) -> Lists:
    tiles = -(-classes.shape[1] // tile)
    rows, ends = np.empty(total + _STRIDE, np.uint32), np.zeros(1 + tiles * len(classes), np.int64)
    if total:
        _list(classes, tile, individuals.row_of_bit, rows, ends)
    return Lists(rows, ends)


@kernel
def _sort(classes: Words, mask: Words, bits: Words, sizes: Ints) -> None:
    """The two smaller classes and the gaps, within the mask; their sizes, and the largest class."""
    for marker in range(len(sizes)):
        largest = most = 0
        for kind in range(3):
            size = 0
            for at in range(len(mask)):
                size += ones_in(classes[kind, marker, at] & mask[at])
            if size > most:
                largest, most = kind, size
        sizes[marker, 3] = largest
        for kind, source in enumerate(((largest + 1) % 3, (largest + 2) % 3, 3)):
            size = 0
            for at in range(len(mask)):
                bits[kind, marker, at] = word = classes[source, marker, at] & mask[at]
                size += ones_in(word)
            sizes[marker, kind] = size


@kernel
def _list(classes: Words, tile: int, row_of_bit: Ints, rows: Ints, ends: Ints) -> None:
    count, lists, words = 0, 0, classes.shape[1]
    for first in range(0, words, tile):
        for kind in range(len(classes)):
            for at in range(first, min(first + tile, words)):
                word, offset = classes[kind, at], np.uint64(64 * at)
                end = count + ones_in(word)
                while count < end:
                    for i in range(_STRIDE):
                        rows[np.uint64(count + i)] = row_of_bit[offset + lowest_bit(word)]
                        word &= word - np.uint64(1)
                    count += _STRIDE
                count = end
            lists += 1
            ends[lists] = count


@kernel
def _sum(panels: Floats, rows: Ints, ends: Ints, sums: Floats) -> None:
    classes = sums.shape[1]
    for panel in range(len(panels)):
        table, found = panels[panel], sums[panel]
        for first in range(0, len(ends) - 1, classes):
            for kind in range(classes):
                start, end = ends[first + kind], ends[first + kind + 1]
                if start < end:
                    add_rows(table, rows[start:end], found[kind])
