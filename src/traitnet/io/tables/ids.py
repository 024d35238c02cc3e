"""Find a table's sample ids."""

import re
from collections.abc import Sequence

import numpy as np

from traitnet._core.errors import InputError
from traitnet._core.names import matcher
from traitnet.data.cells import GAPS, TextCells, as_text_cells
from traitnet.io.options import ReadOptions, names
from traitnet.io.tables import headings
from traitnet.io.tables.calls import coding
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import is_fraction, is_quantity

# What pandas and R call the column of row names when they read their own files back.
_ROW_NAMES = re.compile(r"|Unnamed: 0|\.\.\.1|Row\.names")
_ABOUT_VARIABLES = ("genotypes", "covariates", "outcome", "traits", "discrete", "continuous")


def may_hold_ids(name: str) -> bool:
    key = headings.key(name)
    kinds = (headings.ID, headings.PERHAPS_ID, headings.PEDIGREE)
    return not key or any(kind.fullmatch(key) for kind in kinds)


def find_id_column(grid: Grid, options: ReadOptions) -> int | None:
    """The column that --id names, or is named like ids, or is text whose values all differ."""
    for name in names(options, "id"):
        if name in grid.header:
            return grid.header.index(name)
    claimed = {word for option in _ABOUT_VARIABLES for word in names(options, option)}
    dropped = matcher(names(options, "drop"))

    def free(i: int) -> bool:
        name = grid.header[i]
        return name not in claimed and not dropped(name)

    keys = list(map(headings.key, grid.header))
    named = [i for i, key in enumerate(keys) if headings.ID.fullmatch(key) and free(i)]
    if named:
        # A table of tissues may have both a subject, which repeats, and a sample, which does not.
        named.sort(key=lambda i: keys[i] != "iid")
        return next((i for i in named if _all_differ(grid, i)), named[0])
    for i, key in enumerate(keys):
        if headings.PERHAPS_ID.fullmatch(key) and free(i) and _all_differ(grid, i):
            return i
    if _ROW_NAMES.fullmatch(grid.header[0]):
        return 0
    texts = (i for i, cells in enumerate(grid.columns) if isinstance(cells, TextCells))
    return next((i for i in texts if _looks_like_ids(grid, i) and free(i)), None)


def bookkeeping_columns(grid: Grid, id_column: int | None) -> set[int]:
    """The columns that are never variables: the ids, row names and PLINK's pedigree."""
    columns = set() if id_column is None else {id_column}
    if _ROW_NAMES.fullmatch(grid.header[0]):
        columns.add(0)
    keys = list(map(headings.key, grid.header[:8]))
    if "iid" in keys or "fid" in keys:
        columns |= {i for i, k in enumerate(keys) if k == "iid" or headings.PEDIGREE.fullmatch(k)}
    return columns


def sample_ids(grid: Grid, column: int) -> list[str]:
    """The ids in this column, each present and none repeated."""
    ids = grid.text(column)
    name = grid.header[column]
    keys = list(map(headings.key, grid.header[:8]))
    if headings.key(name) == "iid" and "fid" in keys:
        ids = with_families(grid.text(keys.index("fid")), ids)
    if "" in ids:
        raise InputError(
            f"{grid.source}, {grid.row_word} {grid.rows[ids.index('')]} has no id in "
            f"{name or 'the first column'}. Add one, or delete the row if it holds units or notes."
        )
    if not _all_differ(grid, column) and (repeat := first_repeat(ids)):
        first, second = grid.rows[list(repeat)]
        raise InputError(
            f"{grid.source} has the id {ids[repeat[0]]!r} in both {grid.row_word} {first} and "
            f"{grid.row_word} {second}. Keep one for each individual, name another column with "
            f"--id, or add `--drop {name!r}` if these are not ids."
        )
    return ids


def with_families(families: Sequence[str], ids: list[str]) -> list[str]:
    """PLINK's ids need only differ within a family; where they repeat, use FID_IID as it does."""
    if len(set(ids)) == len(ids):
        return ids
    return [f"{family}_{one}" for family, one in zip(families, ids, strict=True)]


def first_repeat(ids: Sequence[str]) -> tuple[int, int] | None:
    if len(set(ids)) == len(ids):
        return None
    seen: dict[str, int] = {}
    return next((seen[one], i) for i, one in enumerate(ids) if seen.setdefault(one, i) != i)


def _all_differ(grid: Grid, column: int) -> bool:
    labels = as_text_cells(grid.columns[column]).labels
    return len(labels) == len(grid.rows) and not any(map(is_fraction, labels[:20]))


def _looks_like_ids(grid: Grid, column: int) -> bool:
    text = as_text_cells(grid.columns[column])
    if len(text.labels) < len(grid.rows) or not GAPS.isdisjoint(text.labels):
        return False
    # Three people can differ in anything; only the first column is then believed.
    if len(text.labels) < (2 if column == 0 else 6) or coding(text.labels[:9], GAPS):
        return False
    return bool(np.mean(list(map(is_quantity, text.labels[:50]))) < 0.5)
