"""Tables of any format."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from traitnet._core.files import extension, is_gzipped
from traitnet.io.options import TableSource
from traitnet.io.tables import frames
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid, grid_of_frame
from traitnet.io.text import decode, read_limited

__all__ = ["decode", "grid_of", "open_table", "parse_table", "text_rows"]

Table = Delimited | Grid

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
R_FILES = (".rds", ".rda", ".rdata")


def open_table(given: TableSource, sheet: str | None = None) -> Table:
    source = frames.as_pandas(given)
    if isinstance(source, pd.DataFrame):
        return grid_of_frame(source, "the data frame")
    plain = Path(source).is_file() and not is_gzipped(source)
    path = Path(source).absolute() if plain else None
    return parse_table(read_limited(source), str(source), sheet, path)


def parse_table(content: bytes, name: str, sheet: str | None, path: Path | None = None) -> Table:
    kind = extension(name)
    # Many programs name tab-separated text .xls, so that Excel opens it.
    if kind in WORKBOOKS and (kind != ".xls" or content.startswith((b"\xd0\xcf", b"PK"))):
        from traitnet.io.tables.workbook import read_sheet

        return read_sheet(content, name, sheet)
    if kind in (".parquet", ".pq"):
        return grid_of_frame(frames.read_parquet(content, name), name)
    if kind in R_FILES:
        return grid_of_frame(frames.read_r(content, name, sheet), name)
    return Delimited(content, name, path=path)


def grid_of(table: Table, is_text: Callable[[str], bool], decimal: str | None = None) -> Grid:
    """The table's columns. `is_text` tells which of them must keep their digits as written."""
    if isinstance(table, Delimited):
        return table.grid(is_text, decimal)
    return replace(table, decimal=decimal) if decimal else table


def text_rows(source: TableSource) -> list[list[str]]:
    """The header and the rows, as text."""
    table = open_table(source)
    if isinstance(table, Delimited):
        return table.rows()
    columns = map(table.text, range(len(table.columns)))
    return [table.header, *map(list, zip(*columns, strict=True))]
