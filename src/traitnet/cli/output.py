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

# Rich lays out about 2,000 rows a second, and nobody reads more than this on a screen.
MOST_ROWS_SHOWN = 400
_GAP = 2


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

    console = Console(highlight=False)
    shown = table.iloc[:MOST_ROWS_SHOWN]
    texts = [([_word(name), *as_text(c, _word, _rounded)], c) for name, c in shown.items()]
    texts = [(cells, column) for cells, column in texts if any(cells[1:]) or shown.empty]
    widths = _widths([cells for cells, _ in texts], console.width)
    roomy = sum(widths) + _GAP * (len(widths) - 1) <= console.width
    console.width = max(console.width, sum(widths) + _GAP * len(widths))
    view = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, int(roomy), 0, 0)
    )
    for (cells, column), width in zip(texts, widths, strict=True):
        numeric = column.dtype.kind in "fiu"
        view.add_column(Text(cells[0]), justify="right" if numeric else "left", width=width)
    for row in zip(*(cells[1:] for cells, _ in texts), strict=True):
        view.add_row(*map(Text, row))
    console.print(view)
    if len(table) > MOST_ROWS_SHOWN:
        rest = len(table) - MOST_ROWS_SHOWN
        console.print(f"... and {rest:,} more rows. Save all with -o FILE, or pipe them.")


def _widths(columns: list[list[str]], room: int) -> list[int]:
    """Narrow the widest columns until the table fits, but never so that a word must be split."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, cells)) for cells in columns]
    least = [max(map(cell_len, " ".join(cells).split()), default=0) for cells in columns]
    while sum(widths) + _GAP * (len(widths) - 1) > room and widths != least:
        widest = max((i for i, w in enumerate(widths) if w > least[i]), key=widths.__getitem__)
        widths[widest] -= 1
    return widths


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _rounded(value)
    # A name from a file must not steer the terminal.
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"
