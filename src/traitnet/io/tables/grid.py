"""A table's cells by column, whatever format held them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.arrays import Ints
from traitnet.data.cells import Cells, TextCells, as_text_cells, merged, number_label
from traitnet.io.tables.numbers import decimal_mark
from traitnet.io.text import tidy


class Declared(NamedTuple):
    """What a format says of a table's columns."""

    annotations: int = 0  # so many first columns describe a variable, and samples have the rest
    uses: tuple[str, ...] = ()  # TASSEL's word for each column


@dataclass(frozen=True)
class Grid:
    source: str
    header: list[str]
    columns: list[Cells]
    rows: Ints  # the number by which a user finds each row
    decimal: str | None = None
    row_word: str = "row"  # "column" once the table has been turned
    declared: Declared = field(default_factory=Declared)

    def take(self, rows: Ints | slice) -> "Grid":
        columns = [c.take(rows) if isinstance(c, TextCells) else c[rows] for c in self.columns]
        return replace(self, columns=columns, rows=self.rows[rows])

    def text(self, column: int) -> list[str]:
        return as_text_cells(self.columns[column]).text()

    def placer(self) -> Callable[[str, int], str]:
        """Describes where a cell is, without keeping the cells alive."""
        source, word, rows = self.source, self.row_word, self.rows
        return lambda name, row: f"{source}, {word} {rows[row]}: {name}"


def grid_of_frame(frame: pd.DataFrame, source: str) -> Grid:
    """The frame's columns, after its index unless that merely counts the rows."""
    index = frame.index
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        names = ["" if name is None else name for name in index.names]
        # Inserting a column into a frame that was built column by column makes pandas warn.
        ids = frame.iloc[:, :0].reset_index(names=names, allow_duplicates=True)
        frame = pd.concat([ids, frame.reset_index(drop=True)], axis=1)
    dtypes = frame.dtypes.tolist()
    numeric = [i for i, dtype in enumerate(dtypes) if dtype.kind in "fiu"]
    block = frame if len(numeric) == len(dtypes) else frame.iloc[:, numeric]
    values = np.array(block.to_numpy(dtype=np.float64, na_value=np.nan).T, order="C")
    columns: dict[int, Cells] = dict(zip(numeric, values, strict=True))
    # Whole numbers too long for a float are ids, and keep their digits as text.
    long = {numeric[i] for i in np.flatnonzero((abs(values[:, :1]) > 2**53).any(axis=1))}
    for i, dtype in enumerate(dtypes):
        if i not in columns or (i in long and dtype.kind != "f"):
            columns[i] = _text_cells(frame.iloc[:, i])
    header = tidy(map(_label, frame.columns.tolist()))
    rows = np.arange(1, len(frame) + 1)
    return Grid(source, header, [columns[i] for i in range(len(dtypes))], rows)


def _text_cells(values: pd.Series) -> TextCells:
    array = values.array
    if isinstance(array, pd.Categorical):
        labels = [*tidy(map(_label, array.categories.tolist())), ""]
        text = merged(np.where(array.codes < 0, len(labels) - 1, array.codes), labels)
        return text._replace(categorical=True, ordered=bool(array.ordered)).take(slice(None))
    try:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
    except TypeError:  # cells that hold lists or the like
        return _text_cells(values.map(str))
    return merged(codes, tidy(map(_label, distinct.tolist())))


def turned_rows(rows: Sequence[Sequence[str]], source: str) -> Grid:
    """A grid whose columns are these rows, each named by its first cell."""
    columns: list[Cells] = []
    for row in rows:
        codes, labels = pd.factorize(np.array(row[1:], dtype=object))
        columns.append(TextCells(codes, tuple(labels)))
    decimal = decimal_mark(cell for row in rows[:30] for cell in row[:100])
    numbers = np.arange(2, len(rows[0]) + 1)
    return Grid(source, [row[0] for row in rows], columns, numbers, decimal, "column")


def _label(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return number_label(float(value))
    if isinstance(value, tuple):
        return " ".join(filter(None, map(_label, value)))
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)
