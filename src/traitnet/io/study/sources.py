"""Open each input with the reader that its name or layout calls for."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from traitnet._core.errors import InputError, listing, log
from traitnet._core.files import PathLike, extension
from traitnet._core.names import matcher
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.founders import column_names
from traitnet.io.archives import Archive
from traitnet.io.genotypes import plink, rqtl
from traitnet.io.genotypes.layouts import read_layout
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.probabilities import read_r_probabilities
from traitnet.io.genotypes.vcf import read_vcf
from traitnet.io.options import ReadOptions, TableSource, names
from traitnet.io.study.join import Pairs
from traitnet.io.tables import headings, ids
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.frames import as_pandas
from traitnet.io.tables.grid import grid_of_frame
from traitnet.io.tables.numbers import is_number
from traitnet.io.tables.orientation import (
    Unoriented,
    checked,
    lacks_header,
    plink_header,
    starts_with_individual,
    upright,
)
from traitnet.io.tables.part import Part, part_of_dataset
from traitnet.io.tables.table import R_FILES, WORKBOOKS, Table, grid_of, open_table, parse_table
from traitnet.io.text import read_limited

Source = PathLike | pd.DataFrame | Dataset  # once `flattened` has turned other frames into pandas'
Sources = TableSource | Dataset | Sequence[TableSource | Dataset]

_NEEDS_CONVERSION = {".ped": "--pedmap PREFIX", ".bgen": "--bgen FILE ref-first"}
_KINDS_FOR_OPTION = {
    "sheet": (*WORKBOOKS, *R_FILES, ".zip"),
    "pass_only": (".vcf", ".bcf"),
    "hard_calls": (".vcf", ".bcf", ".pgen", ".bed"),
}


def flattened(sources: Sequence[Sources]) -> list[Source]:
    """The paths, data frames and datasets in these nested lists."""
    found: list[Source] = []
    for source in map(as_pandas, sources):
        if isinstance(source, str | os.PathLike | pd.DataFrame | Dataset):
            found.append(source)
        elif isinstance(source, list | tuple):
            found += flattened(source)
        else:
            raise InputError(f"Cannot read a {type(source).__name__}. Give a path or a data frame.")
    if not found:
        raise InputError("There is nothing to read. Give at least one file or data frame.")
    return found


def refuse_idle_options(sources: Sequence[Source], options: ReadOptions) -> None:
    kinds = {_kind(source) for source in _distinct(sources) if isinstance(source, Path)}
    for option, needed in _KINDS_FOR_OPTION.items():
        if options.get(option) and kinds.isdisjoint(needed):
            flag = f"--{option.replace('_', '-')}"
            raise InputError(
                f"{flag} is for {listing(needed, 9)} files, but none is given. Leave it out."
            )


def _kind(path: Path) -> str:
    return extension(path.name.removesuffix(".bgz"))


def open_sources(
    sources: Sequence[Source],
    options: ReadOptions,
    selection: Selection,
    pairs: Pairs,
    model: Sequence[Variable] = (),
) -> list[tuple[Source, Part]]:
    """Each source with its parts. Tables are turned so that their ids meet those of the others."""
    opener = _Opener(options, selection, model)
    opened = [
        (source, item)
        for number, source in enumerate(_distinct(sources), 1)
        for item in opener.open(
            source, "the data frame" if len(sources) == 1 else f"input {number}"
        )
    ]
    candidates = [_possible_ids(item, pairs) if len(opened) > 1 else set() for _, item in opened]
    wanted = {variable.name for variable in model}
    parts = []
    for i, (source, item) in enumerate(opened):
        if isinstance(item, Unoriented):
            item = item.part(set().union(*candidates[:i], *candidates[i + 1 :]), wanted)
        parts.append((source, item))
    for name in names(options, "id"):
        if all(part.id_column != name for _, part in parts):
            headers = (x.grid.header for _, x in opened if isinstance(x, Unoriented))
            columns = listing(dict.fromkeys(one for header in headers for one in header if one))
            raise InputError(f"--id names {name!r}, which no table has. Choose from {columns}.")
    return parts


def _distinct(sources: Sequence[Source]) -> Iterator[Source]:
    """A shell pattern such as geno.* also brings an index, or every file of a PLINK set."""
    seen = set()
    for source in sources:
        if isinstance(source, pd.DataFrame | Dataset):
            yield source
            continue
        path = Path(source).expanduser()
        path = plink.main_file(path) or path
        companion = path.name.endswith((".tbi", ".csi", ".roles.json")) and len(sources) > 1
        if not companion and path.resolve() not in seen:
            seen.add(path.resolve())
            yield path


def _possible_ids(item: Part | Unoriented, pairs: Pairs) -> set[str]:
    found = set(item.samples or ()) if isinstance(item, Part) else set().union(*item.possible_ids())
    found |= {ids.as_r_name(one) for one in found if not one.isidentifier()}
    return found.union(*(pair for pair in pairs if not found.isdisjoint(pair)))


class _Opener:
    def __init__(self, options: ReadOptions, selection: Selection, model: Sequence[Variable]):
        self._options, self._selection = options, selection
        self._discrete = {variable.name for variable in model if variable.discrete}
        # A model's variables are never ids, whatever their values.
        claimed = [*names(options, "discrete"), *(variable.name for variable in model)]
        self._id_options: ReadOptions = {**options, "discrete": claimed}

    def open(self, source: Source, label: str) -> Sequence[Part | Unoriented]:
        if isinstance(source, Dataset):
            return [part_of_dataset(source)]
        if isinstance(source, pd.DataFrame):
            return [self._table(grid_of_frame(source, label))]
        path, sheet = Path(source), self._options.get("sheet")
        kind = _kind(path)
        if kind in (".vcf", ".bcf"):
            return [read_vcf(path, self._selection)]
        if plink.main_file(path):
            return [plink.read_plink(path, self._selection)]
        if kind in _NEEDS_CONVERSION:
            raise InputError(
                f"Cannot read {kind} files such as {path}. Convert it with: "
                f"`plink2 {_NEEDS_CONVERSION[kind]} --make-pgen`"
            )
        if kind in (*rqtl.CONTROL_FILES, ".zip"):
            return self._bundle(path)
        if kind == ".rds" and (probabilities := read_r_probabilities(path)):
            return [probabilities]
        table = open_table(path, sheet)
        saved = Path(f"{path}.roles.json")
        return [self._saved(table, saved) if saved.is_file() else self._table(table)]

    def _bundle(self, path: Path) -> Sequence[Part | Unoriented]:
        from traitnet.io.genotypes.rqtl2.cross import read_folder, read_zip

        if extension(path) != ".zip":
            return read_folder(path)
        archive = Archive(read_limited(path), str(path))
        if len(archive.names) != 1 or extension(archive.names[0]) in rqtl.CONTROL_FILES:
            return read_zip(archive, str(path))
        name, sheet = archive.names[0], self._options.get("sheet")
        return [self._table(parse_table(archive.read(name), f"{path}/{name}", sheet))]

    def _table(self, table: Table) -> Part | Unoriented:
        is_text = self._is_text(table.header[:8])
        if part := read_layout(table, self._id_options, self._selection, is_text):
            return part
        if isinstance(table, Delimited) and not any(table.declared):
            if header := plink_header(table.header, table.head):
                log.info("%s has no header, so it is read as %s.", table.source, listing(header))
                table = table.with_header(header)
            person = starts_with_individual(table.header, table.head, 0)
            headless = lacks_header(table.header) or (person and not is_number(table.header[0]))
            if headless and self._options.get("samples_in") is None:
                raise InputError(
                    f"{table.source} starts with data ({listing(table.header, 4)}). Add a header "
                    "that names the columns, or `--samples-in rows` if these are their names."
                )
        grid = grid_of(table, self._is_text(table.header[:8]), self._options.get("decimal"))
        return Unoriented(checked(grid), self._id_options)

    def _is_text(self, leading: Sequence[str]) -> Callable[[str], bool]:
        discrete = matcher(names(self._options, "discrete"))
        keys = {name: headings.key(name) for name in leading}
        labels = {x for x, key in keys.items() if "id" in key and headings.VARIABLE.fullmatch(key)}
        labels |= self._discrete | set(names(self._options, "id"))
        return lambda name: name in labels or ids.may_hold_ids(name) or discrete(name)

    def _saved(self, table: Table, path: Path) -> Part | Unoriented:
        from traitnet.io.datasets import read_roles

        id_column, variables, genome = read_roles(path)
        numeric = {x for v in variables.values() for x in column_names(v.name, v.founders)}
        if {*variables, *numeric}.isdisjoint(table.header) or id_column not in (
            None,
            *table.header,
        ):
            log.warning("%s is not used, since it describes another table.", path)
            return self._table(table)
        log.info("Roles, types and positions come from %s.", path)
        numeric |= {name for name, variable in variables.items() if not variable.discrete}
        grid = grid_of(table, lambda name: name not in numeric, self._options.get("decimal"))
        asked = [name for name in (*names(self._options, "id"), id_column) if name in grid.header]
        part = upright(checked(grid), grid.header.index(asked[0] or "") if asked else None)
        return replace(part, saved=variables, genome=genome)
