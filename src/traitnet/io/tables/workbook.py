"""Excel and OpenDocument workbooks. A sheet becomes CSV text, and is read like any other."""

import csv
from io import BytesIO, StringIO
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from traitnet._core.errors import InputError, listing, log, unknown
from traitnet.data.cells import number_label
from traitnet.io.archives import Archive
from traitnet.io.extras import reading_as
from traitnet.io.tables.delimited import Delimited


def read_sheet(content: bytes, source: str, sheet: str | None) -> Delimited:
    """The named sheet, or else the only one that holds a table."""
    if content.startswith(b"PK"):
        Archive(content, source)  # refuses one that would unpack past the limit
    with reading_as("a workbook", source):
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        if sheet is not None and len(book.sheet_names) > 1 and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names, source)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([sheet] if sheet in book.sheet_names else shown)
        }
        tables = [name for name, cells in sheets.items() if cells.height > 1 and cells.width > 1]
        if len(tables) > 1:
            raise InputError(
                f"{source} has several tables: {listing(tables)}. Choose one with --sheet."
            )
        name = tables[0] if tables else max(sheets, key=lambda name: sheets[name].height)
        rows = sheets[name].to_python(skip_empty_area=False)
    if len(sheets) > 1:
        log.info("%s: reading the sheet %r.", source, name)
    text = StringIO()
    csv.writer(text).writerows(map(_text, row) for row in rows)
    return Delimited(text.getvalue().encode(), source, ",")


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()  # as the spreadsheet shows it, and saves it in a CSV file
    return number_label(cell) if isinstance(cell, float) else str(cell)
