"""R/qtl crosses: csv and csvr, and both files of csvs and csvsr."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet.data.cells import GAPS, Entry, Notation, TextCells, as_text_cells, merged
from traitnet.data.dataset import Variable
from traitnet.data.genome import Cross, Genome
from traitnet.io.options import ReadOptions
from traitnet.io.tables import headings, ids
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid, turned_rows
from traitnet.io.tables.numbers import decimal_mark, is_number, to_numbers
from traitnet.io.tables.orientation import lacks_header, upright
from traitnet.io.tables.part import Part, loader
from traitnet.io.tables.positions import loci_of, positioned

CONTROL_FILES = (".yaml", ".yml", ".json")  # of R/qtl2

_CHROMOSOME = re.compile(r"(?:chr|lg)?[\w.]{1,12}", re.IGNORECASE)
_MOST_CODES = 14  # of a four-way cross
_PARTIAL = {"D": "not B", "C": "not A", "4": "not 3", "5": "not 1"}
_FOUR_WAY = frozenset(map(str, range(1, 15)))
_PARTIAL_IN_FOUR_WAY = {code: f"not full ({code})" for code in _FOUR_WAY.difference("1234")}


def read_cross(table: Delimited, options: ReadOptions) -> Part | None:
    """The cross in this table, or None if it is not laid out as one."""
    if shape := _shape([table.header, *table.head]):
        grid = table.grid(lambda name: True, options.get("decimal"))
    elif table.header[0] and table.header[1:2] == [""]:
        rows = table.rows()
        if not (shape := _shape(list(zip(*(row[:40] for row in rows), strict=True)))):
            return None
        grid = turned_rows(rows, table.source)
    else:
        return None
    return _cross(grid, *shape, options)


def turned_phenotypes(table: Delimited) -> Grid | None:
    """The phenotype file of csvsr, where the ids may be in any row."""
    firsts = [headings.key(row[0]) for row in [table.header, *table.head]]
    if firsts[0] == "id" or not ("id" in firsts or lacks_header(table.header)):
        return None
    rows = table.rows()
    samples = next((row[1:] for row in rows if headings.key(row[0]) == "id"), None)
    # Under a row of group names, a row that starts with id is the header of an ordinary table.
    numbered = samples and all(one[-1:].isdigit() for one in samples) and len(samples) > len(rows)
    data_above = samples and any(map(is_number, table.header))
    return turned_rows(rows, table.source) if numbered or data_above else None


def marker(name: str, calls: TextCells) -> Entry:
    return Entry(Variable(name, "genotype", role_known=True), calls)


def _shape(rows: Sequence[Sequence[str]]) -> tuple[int, int] | None:
    """How many columns precede the markers, and how many rows of the map precede the individuals.

    Under the header come chromosomes and then perhaps positions, both blank under the phenotypes.
    """
    if len(rows) < 3 or rows[1][0] or not any(rows[0]) or not any(rows[1]):
        return None
    width = max(i for i, name in enumerate(rows[0]) if name) + 1
    first = next(i for i, cell in enumerate(rows[1]) if cell)
    chromosomes = rows[1][first:width]
    if not chromosomes or not all(map(_CHROMOSOME.fullmatch, chromosomes)):
        return None
    positions = [cell for cell in rows[2][first:width] if cell]
    has_positions = not any(rows[2][:first]) and bool(positions) and all(map(is_number, positions))
    height = 1 + has_positions
    calls = {cell for row in rows[1 + height :] for cell in row[first:width]} - GAPS
    if not 0 < len(calls) <= _MOST_CODES or any(len(x) > 2 and is_number(x) for x in calls):
        return None
    # Otherwise this may be a plain table, whose first individual lacks its first few values.
    mapped = set(positions if has_positions else chromosomes)
    numbered = any(name[-1].isdigit() for name in chromosomes)
    if has_positions or not any(map(is_number, calls)):
        return (first, height) if (has_positions or numbered) and not mapped <= calls else None
    return (first, height) if len(mapped - calls) > 1 and len(chromosomes) > 10 else None


def _cross(grid: Grid, first: int, height: int, options: ReadOptions) -> Part:
    names, columns = grid.header[first:], [as_text_cells(cells) for cells in grid.columns[first:]]
    chromosomes, *rest = ([c.labels[c.codes[row]] for c in columns] for row in range(height))
    positions = None
    if rest:
        where = Notation(
            lambda name, i: f"{grid.source}: the position of {names[i]}",
            decimal_mark(rest[0]) or grid.decimal,
        )
        positions = to_numbers("position", merged(np.arange(len(names)), rest[0]), where)
    body = np.arange(height, len(grid.rows))
    columns = [text.take(body) for text in columns]
    codes = {label for text in columns for label in text.labels} - GAPS
    kind = "4way" if _is_four_way(codes, columns) else None
    intercross = set("AH") <= codes <= set("AHBCD") or set("123") <= codes <= set("12345")
    partial = _PARTIAL_IN_FOUR_WAY if kind else _PARTIAL if intercross else {}
    markers = []
    for name, text in zip(names, columns, strict=True):
        # A four-way marker at which only one parent is heterozygous has two genotypes, as 5 and 6.
        meant = {} if kind and set(text.labels).isdisjoint("1234") else partial
        markers.append(
            marker(name, text._replace(labels=tuple(meant.get(x, x) for x in text.labels)))
        )
    traits = replace(grid, header=grid.header[:first], columns=grid.columns[:first]).take(body)
    part = upright(traits, ids.find_id_column(traits, options))
    entries = part.load(None) + positioned(markers, loci_of(names, chromosomes, None, positions))
    return replace(part, load=loader(entries), genome=Genome(cross=Cross(kind)))


def _is_four_way(codes: set[str], columns: Sequence[TextCells]) -> bool:
    """Whether 4 is a genotype. In an intercross it is rare beside 1 and 2."""
    if not codes <= _FOUR_WAY or codes <= set("123"):
        return False
    full: Counter[str] = Counter()
    for text in columns:
        if "1" in text.labels and "2" in text.labels:
            full.update(dict(zip(text.labels, text.counts().tolist(), strict=True)))
    as_common = full["4"] > (full["1"] + full["2"] + full["3"]) / 6  # a third is expected
    return as_common or ("4" in codes and not codes <= set("12345"))
