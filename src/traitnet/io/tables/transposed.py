"""Matrices with samples in columns and a gene or marker in each row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import InputError, listing, log
from traitnet.data.cells import (
    GAPS_AMONG_NUMBERS,
    PLAIN_NUMBER,
    Cells,
    Entry,
    TextCells,
    as_text_cells,
)
from traitnet.data.variable import plain_variables
from traitnet.io.tables import headings
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.ids import first_repeat
from traitnet.io.tables.numbers import is_number
from traitnet.io.tables.part import Part, by_individual, loader
from traitnet.io.tables.positions import is_position, loci_in, positioned


def turned(grid: Grid, name_column: int) -> Part:
    """The part whose variables are the grid's rows."""
    names = grid.text(name_column)
    if "" in names:
        raise InputError(
            f"{grid.source}, row {grid.rows[names.index('')]} has no name in "
            f"{grid.header[name_column] or 'the first column'}. Add one, or delete the row."
        )
    annotating = _annotation_columns(grid, name_column)
    if annotating:
        left_out = listing(grid.header[i] for i in sorted(annotating))
        log.info("%s: not taken as samples: %s.", grid.source, left_out)
    kept = [i for i in range(len(grid.header)) if i != name_column and i not in annotating]
    samples = [grid.header[i] for i in kept]
    if not samples:
        raise InputError(f"{grid.source} has no samples. If it holds positions, give it as --map.")
    if repeat := first_repeat(samples):
        raise InputError(
            f"{grid.source} has two columns for the sample {samples[repeat[0]]!r}. Keep one."
        )
    rows = _rows([grid.columns[i] for i in kept], grid.decimal)
    entries = list(map(Entry, plain_variables(names), rows))
    if loci := loci_in(grid, name_column, sorted(annotating), strict=False):
        entries = positioned(entries, loci)
    notation = replace(by_individual(grid.source, samples), decimal=grid.decimal)
    annotations = [grid.header[i] for i in sorted(annotating)]
    return Part(
        grid.source, samples, loader(entries), notation, grid.header[name_column], annotations
    )


def _annotation_columns(grid: Grid, name_column: int) -> set[int]:
    """Columns such as chr, start or description, which say something of each gene."""
    others = [i for i in range(len(grid.header)) if i != name_column]
    if declared := grid.declared.annotations:
        return set(range(1, declared))
    keys = {i: headings.key(grid.header[i]) for i in others}
    found = {i for i, key in keys.items() if headings.ANNOTATION.fullmatch(key) or is_position(key)}
    texts = {i: cells for i in others if isinstance(cells := grid.columns[i], TextCells)}
    if name_column == 3 and keys.get(5) == "strand":
        found.add(4)  # QTLtools takes anything there, under any heading
    if 2 * len(texts) < len(others):
        for i, text in texts.items():
            values = set(text.labels) - GAPS_AMONG_NUMBERS
            if values and not any(map(is_number, values)):
                found.add(i)
    return found


def _rows(columns: Sequence[Cells], decimal: str | None) -> list[Cells]:
    """Each row as numbers, or as text if any of its cells is more than a plain number."""
    parsed = [_plain_numbers(cells, decimal) for cells in columns]
    worded = [flags for _, flags in parsed if flags is not None]
    texts = np.flatnonzero(np.any(worded, axis=0)) if worded else np.arange(0)
    if worded and len(texts) == len(worded[0]):
        return list(_text_rows(columns, texts, decimal))
    rows: list[Cells] = list(_transposed([values for values, _ in parsed]))
    if len(texts):
        for i, text in zip(texts.tolist(), _text_rows(columns, texts, decimal), strict=True):
            rows[i] = text
    return rows


def _transposed(columns: Sequence[Floats], step: int = 32) -> Floats:
    """A few columns at a time, since writing one alone would touch a cache line for each cell."""
    matrix = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(columns), step):
        matrix[:, start : start + step] = np.array(columns[start : start + step]).T
    return matrix


def _plain_numbers(cells: Cells, decimal: str | None) -> tuple[Floats, Bools | None]:
    if not isinstance(cells, TextCells):
        return cells, None
    values = np.array(
        [
            float(x) if PLAIN_NUMBER.fullmatch(x) and not (decimal == "," and "." in x) else np.nan
            for x in cells.labels
        ]
    )
    worded = np.isnan(values) & [label not in GAPS_AMONG_NUMBERS for label in cells.labels]
    return values[cells.codes], worded[cells.codes]


def _text_rows(columns: Sequence[Cells], rows: Ints, decimal: str | None) -> list[TextCells]:
    numbers: dict[str, int] = {}
    matrix = np.empty((len(rows), len(columns)), dtype=np.int32)
    for i, cells in enumerate(columns):
        text = as_text_cells(cells.take(rows))
        mark = "." if isinstance(cells, TextCells) else decimal or "."
        known = [numbers.setdefault(x.replace(".", mark), len(numbers)) for x in text.labels]
        matrix[:, i] = np.array(known)[text.codes]
    labels = np.array(list(numbers), dtype=object)
    factors = (pd.factorize(row, sort=True) for row in matrix)
    return [TextCells(codes.astype(np.int32), tuple(labels[used])) for codes, used in factors]
