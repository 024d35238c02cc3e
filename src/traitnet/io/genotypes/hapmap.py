"""HapMap files, as TASSEL and GAPIT write them: eleven columns on each marker, then its calls."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError
from traitnet.data.cells import GAPS, Entry, Notation, as_text_cells
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.matrix import call_matrix
from traitnet.io.genotypes.variants import Collector, Site
from traitnet.io.tables import headings
from traitnet.io.tables.numbers import is_number, to_numbers
from traitnet.io.tables.orientation import checked
from traitnet.io.tables.part import Part, by_individual
from traitnet.io.tables.table import Table, grid_of

_DESCRIBING = 11  # columns
_NEEDED = (
    re.compile("rs|rsid|snp|marker"),
    re.compile("alleles?"),
    headings.CHROMOSOME,
    re.compile("pos|position"),
)
_OTHER = re.compile("strand|assembly|cent(?:er|re)|(?:prot|assay|panel)(?:lsid)?|qc(?:code)?|")
_ALLELES = "ACGT+-ID"
_HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}
_NO_CALLS = frozenset({"N", "NN", "N/N", "00", "X", "XX"})


class _Columns(NamedTuple):
    needed: list[int]  # the name, alleles, chromosome and position
    samples: list[int]
    complete: bool  # otherwise it may be any table of markers, with codes of its own


def _columns(header: Sequence[str]) -> _Columns | None:
    """Where the headings put each of HapMap's columns, which may have been moved or deleted."""
    ends = dict.fromkeys(
        [*range(len(header))[: _DESCRIBING + 1], *range(len(header))[-_DESCRIBING:]]
    )
    keys = {i: headings.key(header[i]) for i in ends}
    found = [next((i for i in ends if kind.fullmatch(keys[i])), None) for kind in _NEEDED]
    # Programs differ in what they call the columns between these two.
    if found[1] == 1 and keys.get(_DESCRIBING - 1) == "qccode":
        needed = [at if i is None or i >= _DESCRIBING else i for at, i in enumerate(found)]
        return _Columns(needed, list(range(_DESCRIBING, len(header))), True)
    needed = [i for i in found if i is not None]
    if len(needed) < len(found):
        return None
    others = {i for i in ends if _OTHER.fullmatch(keys[i])}
    notes = others.union(needed, (i for i in ends if headings.ANNOTATION.fullmatch(keys[i])))
    samples = [i for i in range(len(header)) if i not in notes]
    return _Columns(needed, samples, len(others) > 3)


def read_hapmap(table: Table, selection: Selection) -> Part | None:
    """The table's part, or None if it is not HapMap's or its calls are numbers."""
    if not (columns := _columns(table.header)):
        return None
    numeric = table.header[columns.needed[3]]
    grid = checked(grid_of(table, lambda name: name != numeric))
    columns = _columns(grid.header)  # which has lost its empty columns
    if not columns or not (columns.samples or columns.complete):
        return None
    names, listing, homes, places = columns.needed
    matrix = call_matrix(grid, names, columns.samples).checked()
    if any(written := set(matrix.labels) - GAPS - {"0"}) and all(map(is_number, written)):
        return None
    pairs = list(map(call_alleles, matrix.labels))
    if "" in pairs:
        if not columns.complete:
            return None
        marker, sample = np.argwhere(matrix.cells == pairs.index(""))[0].tolist()
        raise InputError(
            f"{matrix.cell(marker, sample)}, but a call in a HapMap file is two alleles or one "
            "IUPAC letter. Correct it, or write N for a missing call."
        )
    place = Notation(grid.placer(), grid.decimal or ".")
    at = to_numbers(grid.header[places], as_text_cells(grid.columns[places]), place, advise=False)
    described = list(
        zip(matrix.markers, grid.text(listing), grid.text(homes), np.nan_to_num(at), strict=True)
    )
    for row in np.flatnonzero(np.isnan(at)).tolist():
        if all(matrix.labels[i] in GAPS for i in np.unique(matrix.cells[row])):
            raise InputError(
                f"{grid.source}, row {grid.rows[row]} has neither a position nor a call. Delete it "
                "if it holds units or notes."
            )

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


def call_alleles(label: str) -> str:
    """The two alleles of a call, with ? for one that is not known; nothing if it is no call."""
    call = label.upper()
    if call in _NO_CALLS or (label in GAPS and label not in ("-", "--")):
        return "??"
    call = call.replace("/", "")
    pair = (_HETEROZYGOTES.get(call, 2 * call) if len(call) == 1 else call).replace("N", "?")
    return "" if len(pair) != 2 or pair.strip(f"{_ALLELES}?") else pair


def _alleles(listed: str, pairs: Sequence[str]) -> str:
    """The alleles that the file lists, then any others that occur.

    Dashes alone are a missing call, unless a deletion is listed or some heterozygote has one.
    """
    declared = [allele for allele in listed.upper().split("/") if len(allele) == 1]
    occurring = sorted("".join(pair for pair in pairs if pair != "--"))
    found = "".join(x for x in dict.fromkeys(declared + occurring) if x in _ALLELES)
    return found or "N"
