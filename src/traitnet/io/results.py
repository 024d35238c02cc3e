"""Result tables out: TSV, CSV, JSON, Parquet and Excel."""

import re
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, listing
from traitnet._core.files import PathLike, check_target, extension, write_bytes
from traitnet._core.frames import text_array
from traitnet.io.extras import require

EXCEL_ROWS, EXCEL_COLUMNS = 1_048_575, 16_384
_ROWS_AT_A_TIME = 20_000
# What a spreadsheet would run as a formula. Earlier guards count, so that reading can undo ours.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?![\d.]*(?:[eE][+-]?\d+)?$))")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Save a table in the format that the extension names, whole or not at all."""
    check_table_path(path)
    write_bytes(path, _WRITERS[extension(path)](table))
    roles_path(path).unlink(missing_ok=True)  # it described the table that was here before


def roles_path(table: PathLike) -> Path:
    return Path(f"{table}.roles.json")


def check_table_path(path: PathLike) -> None:
    """Refuse a path to which no table can be saved, before the work of making the table."""
    if extension(path) not in _WRITERS:
        raise InputError(f"Cannot save a table as {path}. End the name in {listing(_WRITERS)}.")
    check_target(path)
    if extension(path) == ".parquet":
        require("pyarrow", "parquet", path)


def delimited(table: pd.DataFrame, separator: str = "\t", guard: bool = False) -> Iterator[str]:
    """Blocks of lines at full precision. `guard` keeps a spreadsheet from running any text."""
    special = re.compile(f'[{separator}"\r\n]')

    def cell(value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "true" if value else "false"
        text = str(value)
        if guard and isinstance(value, str) and _FORMULA.match(text):
            text = "'" + text
        return '"' + text.replace('"', '""') + '"' if special.search(text) else text

    yield separator.join(map(cell, table.columns)) + "\n"
    for start in range(0, len(table), _ROWS_AT_A_TIME):
        block = table.iloc[start : start + _ROWS_AT_A_TIME]
        columns = [
            _full_precision(column) if column.dtype == float else as_text(column, cell, repr)
            for _, column in block.items()
        ]
        yield "\n".join(map(separator.join, zip(*columns, strict=True))) + "\n"


def _full_precision(column: pd.Series) -> list[str]:
    """A JSON encoder spells numbers exactly, and many times faster than `repr`."""
    values = column.to_numpy()
    cells = msgspec.json.encode(values.tolist()).decode().replace("null", "")[1:-1].split(",")
    for row in np.flatnonzero(np.isinf(values)).tolist():
        cells[row] = str(values[row])
    return cells


def as_text(
    column: pd.Series, word: Callable[[Any], str], number: Callable[[float], str]
) -> list[str]:
    """A column's cells, empty where missing. Results repeat values, so each is spelt once."""
    codes, values = pd.factorize(column)
    spell = number if column.dtype.kind == "f" else word
    return list(np.array([*map(spell, values.tolist()), ""], dtype=object)[codes])


def unguarded(text: str) -> str:
    """Undo the apostrophe with which a saved CSV file keeps a name such as +/+ as text."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _tsv(table: pd.DataFrame) -> bytes:
    return "".join(delimited(table)).encode()


def _csv(table: pd.DataFrame) -> bytes:
    text = "".join(delimited(table, ",", guard=True))
    # Without the mark, Excel takes UTF-8 for the local code page.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _rows(table: pd.DataFrame) -> list[list[Any]]:
    """Plain Python values. Neither JSON nor Excel has an infinite number, so that is text."""
    cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return [[str(cell) if cell in (np.inf, -np.inf) else cell for cell in row] for row in cells]


def _json(table: pd.DataFrame) -> bytes:
    header = list(map(str, table.columns))
    records = [dict(zip(header, row, strict=True)) for row in _rows(table)]
    return msgspec.json.encode(records, enc_hook=np.generic.item) + b"\n"


def _parquet(table: pd.DataFrame) -> bytes:
    table = table.copy(deep=False)
    for name, column in table.items():
        if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
            table[name] = text_array(column)
    return table.to_parquet(index=False)


def _excel(table: pd.DataFrame) -> bytes:
    import xlsxwriter

    if len(table) > EXCEL_ROWS or table.shape[1] > EXCEL_COLUMNS:
        raise InputError(
            f"The table has {len(table):,} rows and {table.shape[1]:,} columns, but a sheet holds "
            f"{EXCEL_ROWS:,} and {EXCEL_COLUMNS:,}. Save it as .tsv or .parquet."
        )
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        # The default handler would make formulas and links of some text.
        sheet.add_write_handler(str, type(sheet).write_string)
        sheet.write_row(0, 0, list(map(str, table.columns)), book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(_rows(table), 1):
            sheet.write_row(number, 0, row)
    return content.getvalue()


_WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    ".tsv": _tsv,
    ".csv": _csv,
    ".json": _json,
    ".parquet": _parquet,
    ".xlsx": _excel,
    ".txt": _tsv,
}
