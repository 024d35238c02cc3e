"""A dataset as a table, with its roles, types and positions in a file beside it."""

from dataclasses import replace
from pathlib import Path

import msgspec

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, extension, read_bytes, write_bytes
from traitnet.data.dataset import Dataset, Variable
from traitnet.genetics.genotypes import counted_allele
from traitnet.io.results import check_table_path, write_table

FORMAT = 1


class Roles(msgspec.Struct):
    format: int
    id: str | None  # the column of sample ids
    variables: list[Variable]


def roles_path(table: PathLike) -> Path:
    return Path(f"{table}.roles.json")


def check_dataset_path(path: PathLike) -> None:
    """Refuse a path to which no dataset can be saved, before the work of making it."""
    check_table_path(path)
    if extension(path) == ".json":
        raise InputError(
            f"Cannot save data as {path}. End the name in .csv, .tsv, .parquet or .xlsx."
        )


def write_dataset(data: Dataset, path: PathLike) -> None:
    """Save the table and `PATH.roles.json`, from which `read` restores the same dataset."""
    check_dataset_path(path)
    table, id_column = data.to_frame().reset_index(drop=True), None
    if data.samples is not None:
        id_column = "id"
        while id_column in data.names:
            id_column += "_"
        table.insert(0, id_column, list(data.samples))
    elif extension(path) != ".parquet" and (blank := table.isna().all(axis=1)).any():
        # A row of empty cells would be skipped on reading.
        first = data.variables[0]
        gap = next(word for word in ("NA", ".", "?") if word not in first.states)
        table[first.name] = table[first.name].astype(object).mask(blank, gap)
    write_table(table, path)
    content = msgspec.json.encode(Roles(FORMAT, id_column, list(data.variables)))
    write_bytes(roles_path(path), msgspec.json.format(content, indent=1) + b"\n")


def read_roles(path: Path) -> Roles:
    try:
        roles = msgspec.json.decode(read_bytes(path), type=Roles)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}. Delete it, or write it anew.") from error
    if roles.format != FORMAT:
        raise InputError(f"{path} uses format {roles.format}; this release reads {FORMAT}.")
    for i, variable in enumerate(roles.variables):
        roles.variables[i] = replace(variable, allele=counted_allele(variable))
    return roles
