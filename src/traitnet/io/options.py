"""The options that every reader of study data shares."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

import pandas as pd

from traitnet._core.errors import InputError, require_choice, require_range, unknown
from traitnet._core.files import PathLike
from traitnet._core.names import Names, as_list

TableSource = PathLike | pd.DataFrame


class TableOptions(TypedDict, total=False):
    """See docs/input.md. `Names` are column names, glob patterns or the paths of whole inputs."""

    id: Names
    covariates: Names
    case: Names
    discrete: Names
    continuous: Names
    drop: Names
    missing: Names
    id_map: TableSource | Mapping[str, str]
    sheet: str
    samples_in: Literal["rows", "columns"]
    decimal: Literal[".", ","]


class ReadOptions(TableOptions, total=False):
    """With the roles and marker filters of a network's data."""

    genotypes: Names
    outcome: Names
    traits: Names
    map: TableSource | Sequence[TableSource]
    region: Names
    markers: Names
    min_maf: float
    pass_only: bool
    hard_calls: bool
    sex: str


def names(options: ReadOptions, option: str) -> list[str]:
    """The values of a repeatable option, however many were given."""
    return as_list(options.get(option))


def check(options: ReadOptions) -> None:
    for option in options:
        if option not in ReadOptions.__annotations__:
            raise unknown("option", option, ReadOptions.__annotations__)
    require_range("--min-maf", options.get("min_maf") or 0.0, 0, 0.5)
    require_choice("--samples-in", options.get("samples_in") or "rows", ("rows", "columns"))
    if options.get("decimal") not in (None, ".", ","):
        raise InputError(f"--decimal is {options['decimal']!r}, but must be '.' or ','.")
