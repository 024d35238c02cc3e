"""Results to the terminal, a pipe or a file."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    import pandas as pd

Output = Annotated[
    Path | None,
    Parameter(name=["--output", "-o"], help="Save the table: .tsv, .csv, .json, .parquet, .xlsx."),
]
Plot = Annotated[Path | None, Parameter(help="Save a figure: .png, .svg or .pdf.")]

# Rich lays out about 2,000 rows a second, and nobody reads more than this on a screen.
MOST_ROWS_SHOWN = 400


def check_output(output: Path | None) -> None:
    """Refuse a path to which no table can be saved, before the work of making the table."""
    from traitnet.formats.results import check_table_path

    if output is not None:
        check_table_path(output)


def emit(table: pd.DataFrame, output: Path | None = None) -> None:
    """Save the table, or else print it: readably on a terminal, as TSV into a pipe."""
    from traitnet.formats.results import delimited, write_table

    if output is not None:
        write_table(table, output)
    elif sys.stdout.isatty():
        _show(table)
    else:
        sys.stdout.writelines(delimited(table))


def _show(table: pd.DataFrame) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from traitnet.formats.results import as_text

    view = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = []
    for name, column in table.iloc[:MOST_ROWS_SHOWN].items():
        cells = as_text(column, _word, _rounded)
        if any(cells) or not cells:
            numeric = column.dtype.kind in "fiu"
            view.add_column(
                Text(_word(name)),
                justify="right" if numeric else "left",
                overflow="fold",
                min_width=max(map(len, cells), default=0) if numeric else None,
            )
            columns.append(cells)
    for row in zip(*columns, strict=True):
        view.add_row(*map(Text, row))
    console = Console(highlight=False)
    console.print(view, crop=False)
    if len(table) > MOST_ROWS_SHOWN:
        rest = len(table) - MOST_ROWS_SHOWN
        console.print(f"... and {rest:,} more rows. Save all with -o FILE, or pipe them.")


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _rounded(value)
    # A name from a file must not steer the terminal.
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"
