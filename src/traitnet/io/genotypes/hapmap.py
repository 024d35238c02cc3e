"""HapMap files, as TASSEL and GAPIT write them: eleven columns on each marker, then its calls."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError
from traitnet.data.cells import GAPS, Entry, Notation, as_text_cells
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.matrix import CallMatrix, call_matrix
from traitnet.io.genotypes.variants import Collector, Site
from traitnet.io.tables.numbers import is_number, to_numbers
from traitnet.io.tables.orientation import checked
from traitnet.io.tables.part import Part, by_individual
from traitnet.io.tables.table import Table, grid_of

DESCRIBING = 11  # columns
_ALLELES = "ACGT+-ID"
_HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}
_NO_CALLS = frozenset({"N", "NN", "N/N", "00", "X", "XX"})


def is_hapmap(keys: Sequence[str]) -> bool:
    """Whether a header with these keys is HapMap's. Programs differ in what they call the rest."""
    return len(keys) > DESCRIBING and keys[1] in ("alleles", "allele") and keys[10] == "qccode"


def read_hapmap(table: Table, selection: Selection) -> Part | None:
    """The file's part, or None if its calls are numbers."""
    grid = checked(grid_of(table, lambda name: name != table.header[3]))
    matrix = call_matrix(grid, 0, range(DESCRIBING, len(grid.header))).checked()
    if "1" in matrix.labels and all(is_number(x) or x in GAPS for x in matrix.labels):
        return None
    place = Notation(grid.placer(), grid.decimal or ".")
    positions = to_numbers(grid.header[3], as_text_cells(grid.columns[3]), place, advise=False)
    described = list(
        zip(matrix.markers, grid.text(1), grid.text(2), np.nan_to_num(positions), strict=True)
    )
    pairs = [_pair(label, matrix) for label in matrix.labels]

    @cache
    def coding(alleles: str) -> tuple[Ints, Ints, set[int]]:
        """Each label's allele numbers and copies of the second, and which are half calls."""
        numbers = np.array([list(map(alleles.find, pair)) for pair in pairs], dtype=np.int8)
        gaps = (numbers < 0).sum(axis=1)
        return numbers, numbers.sum(axis=1, dtype=np.int8), set(np.flatnonzero(gaps == 1).tolist())

    def load(rows: Ints | None) -> list[Entry]:
        collector, by_marker = Collector(grid.source, selection), np.ascontiguousarray(matrix.cells)
        for (name, listed, chromosome, position), cells in zip(described, by_marker, strict=True):
            seen = np.flatnonzero(np.bincount(cells, minlength=len(pairs))).tolist()
            alleles = _alleles(listed, [pairs[i] for i in seen])
            on = "0" if chromosome in GAPS else chromosome
            if site := collector.chosen(Site(name, on, round(position), tuple(alleles))):
                numbers, copies, halves = coding(alleles)
                calls = cells if rows is None else cells[rows]
                if len(alleles) == 2 and halves.isdisjoint(seen):  # the usual case, and quicker
                    collector.add_counts(site, copies.take(calls))
                else:
                    collector.add_alleles(site, numbers[calls])
        return collector.entries()

    notation = by_individual(grid.source, matrix.samples)
    return Part(grid.source, matrix.samples, load, notation, selected=True)


def _pair(label: str, matrix: CallMatrix) -> str:
    """The two alleles of a call, with ? for one that is not known."""
    call = label.upper()
    if call in _NO_CALLS or (label in GAPS and label not in ("-", "--")):
        return "??"
    call = call.replace("/", "")
    pair = (_HETEROZYGOTES.get(call, 2 * call) if len(call) == 1 else call).replace("N", "?")
    if len(pair) != 2 or pair.strip(f"{_ALLELES}?"):
        marker, sample = np.argwhere(matrix.cells == matrix.labels.index(label))[0].tolist()
        raise InputError(
            f"{matrix.cell(marker, sample)}, but a call in a HapMap file is two alleles or one "
            "IUPAC letter. Correct it, or write N for a missing call."
        )
    return pair


def _alleles(listed: str, pairs: Sequence[str]) -> str:
    """The alleles that the file lists, then any others that occur.

    Dashes alone are a missing call, unless a deletion is listed or some heterozygote has one.
    """
    declared = [allele for allele in listed.upper().split("/") if len(allele) == 1]
    occurring = sorted("".join(pair for pair in pairs if pair != "--"))
    found = "".join(x for x in dict.fromkeys(declared + occurring) if x in _ALLELES)
    return found or "N"
