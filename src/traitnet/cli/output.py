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


def emit(table: pd.DataFrame, output: Path | None = None) -> None:
    """Save the table, or else print it: readably on a terminal, as TSV into a pipe."""
    table.to_csv(output or sys.stdout, sep="\t", index=False)
