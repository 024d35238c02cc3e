"""CSV, TSV and their kin. We read the first rows to learn the layout, and pandas the rest."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.frames import EXACT_NUMBERS
from traitnet.data.cells import GAPS, GAPS_AMONG_NUMBERS, Cells, TextCells, merged
from traitnet.io import text
from traitnet.io.extras import reading_as
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.layout.declared import unwrapped
from traitnet.io.tables.layout.header import find_header
from traitnet.io.tables.numbers import (
    decimal_mark,
    is_fraction,
    is_number,
    is_padded,
    may_be_grouped,
)

MAX_COLUMNS = 1_000_000
_HEAD_ROWS, _HEAD_BYTES, _FEWEST_HEAD_ROWS = 60, 2**18, 8
_WIDE = 1000
# All but the last of the comment lines at the top; the last may be a header such as #IID.
_COMMENTS = re.compile(rb"(?:(?:#[^\r\n]*)?(?>\r\n|\r|\n)(?=[#\r\n]))*")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")


class Delimited:
    """A table's text, with its separator and header found."""

    def __init__(
        self, content: bytes, source: str, separator: str | None = None, path: Path | None = None
    ) -> None:
        """`path` is a file that holds exactly this content, if there is one."""
        self.source = source
        self._content = text.as_utf8(content, source)
        # On skipping a header that ends in a lone CR, pandas would swallow an empty first cell.
        if next(text.lines(self._content), b"").endswith(b"\r"):
            self._content = self._content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._content, self.declared = unwrapped(self._content, source)
        self._path = path if self._content is content else None
        content = self._content
        if len(_CONTROL.findall(content, 0, 2000)) > 4:
            raise InputError(
                f"{source} is not a table of text. If it is a workbook or is compressed, end its "
                "name in .xlsx or .gz."
            )
        top = _COMMENTS.match(content)
        start = top.end() if top else 0
        sample = (line for line in text.lines(content, start) if line.strip())
        self._separator = separator or text.find_separator(
            line for line in islice(sample, 20) if not line.startswith((b"# ", b"##", b"sep="))
        )
        with reading_as("a table", source):
            rows, offsets = self._first_rows(start)
        if not any(map(any, rows)):
            raise InputError(f"{source} is empty. It needs a header and a row per individual.")
        at = find_header(rows)
        self.header, self.head = rows[at], [row for row in rows[at + 1 :] if any(row)]
        self._body = offsets[at]
        # Skipping spaces takes pandas off its fast path. Any that we miss are stripped later.
        self._spaced = f"{self._separator} ".encode() in content[self._body : offsets[-1]]
        self._first_number = len(content[:start].splitlines()) + at + 2
        self._width = max(map(len, rows[at:]))
        if self._width > MAX_COLUMNS:
            raise InputError(
                f"{source} has {self._width:,} columns, but the limit is {MAX_COLUMNS:,}. "
                "Split it, or give genotypes as PLINK or VCF files."
            )
        if titles := [row for row in rows[:at] if any(row) and row[0][:1] != "#"]:
            title = " ".join(filter(None, titles[0]))[:60]
            number = self._first_number - 1
            log.info("%s: the header is in row %d, below %r.", source, number, title)
        if self._has_row_names():
            self.header = ["", *self.header]

    def with_header(self, header: list[str]) -> "Delimited":
        """The same table, whose first row turned out to be data."""
        line = self._separator.join(header).encode() + b"\n"
        table = Delimited(line + self._content, self.source, self._separator)
        table._first_number -= 1
        return table

    def _first_rows(self, start: int) -> tuple[list[list[str]], list[int]]:
        """The first records, and the byte at which each offsets."""
        position = start

        def counted_lines() -> Iterator[bytes]:
            nonlocal position
            for line in text.lines(self._content, start):
                position += len(line)
                yield line

        rows, offsets, filled = [], [], 0
        for row in text.records(counted_lines(), self._separator):
            rows.append(row)
            offsets.append(position)
            filled += any(row)
            wide = filled >= _FEWEST_HEAD_ROWS and position - start > _HEAD_BYTES
            if wide or filled >= _HEAD_ROWS or len(row) > MAX_COLUMNS:
                break
        return rows, offsets

    def _has_row_names(self) -> bool:
        """R's write.table puts no name above the row names, so its header is one cell short."""
        firsts = [row[0] for row in self.head]
        longer = all(len(row) == len(self.header) + 1 for row in self.head)
        named = self._separator in "\t " or not any(map(is_number, firsts))
        distinct = len(set(firsts)) == len(firsts) and not any(map(is_fraction, firsts))
        return longer and named and distinct and any(row[-1] for row in self.head)

    def rows(self) -> list[list[str]]:
        """The header and every row that holds something, all of one length."""
        width = len(self.header)
        rows = [self.header]
        with reading_as("a table", self.source):
            for number, row in enumerate(self._records(), self._first_number):
                if any(row) and (len(row) < width or any(row[width:])):
                    raise self._ragged(number, len(row))
                rows += [row[:width]] if any(row) else []
        while width > 1 and not any(row[width - 1] for row in rows):
            width -= 1
        return [row[:width] for row in rows]

    def grid(self, is_text: Callable[[str], bool], decimal: str | None = None) -> Grid:
        """Columns of plain numbers as numbers, and all others as text."""
        width = self._width
        header = self.header + [""] * (width - len(self.header))
        padded = [row + [""] * (width - len(row)) for row in self.head]
        previews = [set(cells) for cells in zip(*padded, strict=True)]
        if not previews:
            names = list(filter(None, header))
            nothing: Cells = TextCells(np.arange(0), ())
            return Grid(self.source, names, [nothing] * len(names), np.arange(0))
        seen = set().union(*previews)
        decimal = decimal or self._decimal(seen, previews)
        worded = {x for x in seen - GAPS if not is_number(x) or is_padded(x)}
        labels = {i for i, use in enumerate(self.declared.uses) if use in ("taxa", "factor")}
        as_text = labels.union(range(min(self.declared.annotations, 1))) | {
            i
            for i, cells in enumerate(previews)
            if is_text(header[i]) or cells <= GAPS or not worded.isdisjoint(cells)
        }
        # Each spelling costs pandas time in every column, so a wide table gets those that it shows.
        gaps = list(GAPS_AMONG_NUMBERS & (seen | {"", "NA"}) if width > 30 else GAPS)
        # Naming a dtype slows pandas down, so it is left to infer text wherever it safely can.
        texts = set(filter(_is_word, worded))
        dtypes = {i: object if texts.isdisjoint(previews[i]) else None for i in as_text}
        columns = self._parse(range(width), dtypes, gaps, decimal)
        if later_words := [i for i, cells in columns.items() if cells is None]:
            columns |= self._parse(later_words, dict.fromkeys(later_words, object), gaps, decimal)
        cells = [column for column in columns.values() if column is not None]
        kept = self._named_columns(header, cells)
        count = len(_is_empty(cells[0]))
        rows = np.arange(count) + self._first_number
        grid = Grid(self.source, [header[i] for i in kept], [cells[i] for i in kept], rows, decimal)
        grid = replace(grid, declared=self.declared)
        blank = self._blank_rows(np.flatnonzero(_is_empty(cells[kept[-1]])), count, kept[-1] + 1)
        if blank and blank[0] == count - len(blank):
            return grid.take(slice(blank[0]))
        return grid.take(np.delete(np.arange(count), blank)) if blank else grid

    def _decimal(self, seen: set[str], previews: list[set[str]]) -> str | None:
        mark = decimal_mark(islice(sorted(seen), 0, None, len(seen) // 3000 + 1))
        if mark is None and self._separator == ";":
            for name, cells in zip(self.header, previews, strict=False):
                if may_be_grouped(list(cells)):
                    raise InputError(
                        f"In {self.source}, {name} holds {min(c for c in cells if '.' in c)!r}, "
                        "which can be read in two ways. Say which mark is decimal with --decimal."
                    )
        return mark

    def _parse(
        self, wanted: Iterable[int], as_text: dict[int, Any], gaps: list[str], decimal: str | None
    ) -> dict[int, Cells | None]:
        """These columns; None for one that is not what its first rows promised."""
        positions = list(wanted)
        stream = BytesIO(self._content)
        stream.seek(self._body)
        # Given the file itself, pandas can read it on several cores.
        direct = self._path is not None and self._first_number == 2
        spellings: Any = {i: gaps for i in positions if i not in as_text} if as_text else gaps
        with reading_as("a table", self.source), warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            try:
                frame = pd.read_csv(
                    self._path if self._path and direct else stream,
                    skiprows=int(direct),
                    compression=None,
                    sep=r"\s+" if self._separator == " " else self._separator,
                    header=None,
                    names=range(self._width),
                    usecols=positions if len(positions) < self._width else None,
                    dtype={i: dtype for i, dtype in as_text.items() if dtype} or None,
                    na_values=spellings,
                    keep_default_na=False,
                    decimal=decimal or ".",
                    skipinitialspace=self._spaced,
                    skip_blank_lines=False,
                    low_memory=self._width < _WIDE,
                    **EXACT_NUMBERS,
                )
            except pd.errors.ParserError as error:
                raise self._fault() from error
        return {
            i: _cells(column, i in as_text)
            for i, (_, column) in zip(positions, frame.items(), strict=True)
        }

    def _fault(self) -> InputError:
        """Why pandas gave up: a long row, or else a quotation that swallows all later rows."""
        number = self._first_number - 1
        try:
            for number, row in enumerate(self._records(), self._first_number):
                if len(row) > self._width:
                    return self._ragged(number, len(row))
        except csv.Error:  # the next cell is past the longest that the module takes
            number += 1
        return InputError(
            f"{self.source}, row {number}: a quotation mark is never closed. Close it or remove it."
        )

    def _named_columns(self, header: list[str], columns: list[Cells]) -> list[int]:
        """The columns to keep. Only the first may lack a name, since it may hold row names."""
        used = [i for i, name in enumerate(header) if name or not _is_empty(columns[i]).all()]
        if used[-1] >= len(self.header):
            row = int(_is_empty(columns[used[-1]]).argmin())
            raise self._ragged(self._first_number + row, used[-1] + 1)
        if nameless := [i + 1 for i in used[1:] if not header[i]]:
            log.warning(
                "%s: left out column %s for lack of a name.", self.source, listing(nameless)
            )
        return [i for i in used if header[i] or i == used[0]]

    def _blank_rows(self, suspects: Ints, count: int, width: int) -> list[int]:
        """Of the rows whose last cell is empty, the blank ones. pandas would pad a short one."""
        blank = []
        with reading_as("a table", self.source):
            for row, record in self._look_up(suspects, count, width):
                if not any(record):
                    blank.append(row)
                elif len(record) < width:
                    raise self._ragged(self._first_number + row, len(record))
        return blank

    def _look_up(self, rows: Ints, count: int, width: int) -> Iterator[tuple[int, list[str]]]:
        """The records of these rows, but for those that are plainly full."""
        if not len(rows):
            return
        starts = self._line_starts()
        if len(starts) - 1 != count:  # a quoted cell spans lines, or line ends are mixed
            wanted = set(rows.tolist())
            yield from ((i, record) for i, record in enumerate(self._records()) if i in wanted)
            return
        mark = self._separator.encode()
        for row, start, end in np.column_stack([rows, starts[rows], starts[rows + 1]]).tolist():
            line = self._content[start:end]
            plain = mark != b" " and b'"' not in line and line[:1].isalnum()
            if not plain or line.count(mark) < width - 1:
                yield row, next(text.records([line], self._separator), [])

    def _line_starts(self) -> Ints:
        content, step = np.frombuffer(self._content, dtype=np.uint8), 2**18
        found = (
            np.flatnonzero(content[start : start + step] == ord("\n")) + (start + 1)
            for start in range(self._body, len(content), step)
        )
        starts = np.concatenate([[self._body], *found])
        return starts if starts[-1] == len(content) else np.append(starts, len(content))

    def _records(self) -> Iterator[list[str]]:
        return text.records(text.lines(self._content, self._body), self._separator)

    def _ragged(self, number: int, cells: int) -> InputError:
        return InputError(
            f"{self.source}, row {number} has {counted(cells, 'cell')}, but the header has "
            f"{len(self.header):,}. Give every row one cell per column, put quotes around a cell "
            "that holds the separator, and delete any notes below the table."
        )


def _is_word(cell: str) -> bool:
    """Whether pandas leaves a column with this cell as text. It would convert TRUE or 007."""
    return cell not in GAPS and cell.lower() not in ("true", "false") and not is_number(cell)


def _cells(column: pd.Series, is_text: bool) -> Cells | None:
    if not is_text:
        values = column.to_numpy()
        values.flags.writeable = True  # Numba would compile anew for a read-only view
        return values if values.dtype.kind in "fiu" else None
    codes, distinct = column.array.factorize()
    labels = np.asarray(distinct).tolist()
    if set(map(type, labels)) != {str}:
        return None
    tidied = text.tidy(labels)
    codes = codes.astype(np.int8) if len(labels) < 128 else codes
    return TextCells(codes, tuple(labels)) if tidied == labels else merged(codes, tidied)


def _is_empty(cells: Cells) -> Bools:
    if isinstance(cells, TextCells):
        return np.asarray(cells.codes == (cells.labels.index("") if "" in cells.labels else -1))
    return np.asarray(np.isnan(cells))
