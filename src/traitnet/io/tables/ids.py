"""Find a table's sample ids."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from traitnet._core.errors import InputError
from traitnet._core.names import matcher, separated
from traitnet.data.cells import GAPS, TextCells, as_text_cells
from traitnet.io.options import ReadOptions, asked_orders, names
from traitnet.io.tables import headings
from traitnet.io.tables.calls import coding
from traitnet.io.tables.dates import are_dates
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import is_fraction, is_quantity

_PLINK = re.compile(r"#?(?:[fis]id|[pm]at|sex|phenotype)", re.IGNORECASE)
# What pandas and R call the column of row names when they read their own files back.
_ROW_NAMES = re.compile(r"|Unnamed: 0|\.\.\.1|Row\.names")
_ANY_ID = re.compile(f"{headings.ID.pattern}|{headings.PERHAPS_ID.pattern}")
_FEWEST_IDS = 10  # fewer strains or donors are groups
_MOSTLY_REPEATS = 0.9  # lines per row; a few repeats are more likely mistakes than a design
_ABOUT_VARIABLES = ("genotypes", "covariates", "outcome", "traits", "discrete", "continuous")


def may_hold_ids(name: str) -> bool:
    key = headings.key(name)
    kinds = (headings.ID, headings.PERHAPS_ID, headings.PEDIGREE)
    return not key or any(kind.fullmatch(key) for kind in kinds)


def may_hold_lines(name: str) -> bool:
    """Breeders' gen and geno are also a generation and a marker, so they never find the ids."""
    return (key := headings.key(name)) in ("gen", "geno") or bool(headings.LINE.fullmatch(key))


def find_id_column(grid: Grid, options: ReadOptions) -> int | None:
    """The column that --id names, or is named like ids, or is text whose values all differ."""
    for name in names(options, "id"):
        if name in grid.header:
            return grid.header.index(name)
    if "taxa" in grid.declared.uses:
        return grid.declared.uses.index("taxa")
    free = _unclaimed(grid, options)
    keys = list(map(headings.key, grid.header))
    named = [i for i, key in enumerate(keys) if headings.ID.fullmatch(key) and free(i)]
    if named:
        # A table of tissues may have both a subject, which repeats, and a sample, which does not.
        named.sort(key=lambda i: keys[i] != "iid")
        return next((i for i in named if _all_differ(grid, i)), named[0])
    for i, key in enumerate(keys):
        perhaps = headings.PERHAPS_ID.fullmatch(key) and free(i)
        if perhaps and _all_differ(grid, i) and not _holds_calls(grid, i):
            return i
    if _ROW_NAMES.fullmatch(grid.header[0]):
        return 0
    texts = (i for i, cells in enumerate(grid.columns) if isinstance(cells, TextCells))
    return next((i for i in texts if _looks_like_ids(grid, i) and free(i)), None)


def _unclaimed(grid: Grid, options: ReadOptions) -> Callable[[int], bool]:
    """Tells whether no option speaks of a column."""
    words = [word for option in _ABOUT_VARIABLES for word in names(options, option)]
    claimed = set(separated([*words, *asked_orders(options, grid.header)], grid.header))
    dropped = matcher(names(options, "drop"))
    return lambda i: grid.header[i] not in claimed and not dropped(grid.header[i])


def other_id_columns(grid: Grid, id_column: int | None, options: ReadOptions) -> list[int]:
    """The further columns that tell individuals or lines apart, perhaps with repeats."""
    free = _unclaimed(grid, options)
    found = []
    for i, name in enumerate(grid.header):
        key = headings.key(name)
        if i != id_column and _ANY_ID.fullmatch(key) and free(i) and not _holds_calls(grid, i):
            labels = as_text_cells(grid.columns[i]).labels
            if len(labels) >= _FEWEST_IDS and not any(map(is_fraction, labels[:20])):
                found.append(i)
    return found


def replicated_lines(grid: Grid, id_column: int | None, others: Sequence[int]) -> int | None:
    """The one among these columns that gives every row a line or strain, many of them repeated.

    Plain numbers count only as the ids themselves: `entry` may as well be the age at entry.
    """
    for i in (id_column, *others):
        if i is not None and may_hold_lines(grid.header[i]):
            labels = as_text_cells(grid.columns[i]).labels
            named = i == id_column or not all(map(is_quantity, labels))
            if named and _FEWEST_IDS <= len(labels) < _MOSTLY_REPEATS * len(grid.rows):
                return i if GAPS.isdisjoint(labels) else None
    return None


def repeat_error(grid: Grid, column: int, ids: Sequence[str]) -> InputError:
    name, word = grid.header[column], grid.row_word
    present = [i for i, one in enumerate(ids) if one]
    first, second = (present[i] for i in first_repeat([ids[i] for i in present]) or (0, 0))
    lines = "" if may_hold_lines(name) else "Lines are averaged for you under the heading 'line'. "
    return InputError(
        f"{grid.source} has the id {ids[first]!r} in both {word} {grid.rows[first]} and {word} "
        f"{grid.rows[second]}: {name or 'the first column'} is repeated, with {len(set(ids)):,} "
        f"values in {len(ids):,} {word}s. Replicates are not independent, so average the traits of "
        f"each, as with groupby({name!r}).mean(numeric_only=True) in pandas, and keep one {word}. "
        f"{lines}If these are not ids, add `--drop {name!r}`, or name another column with --id."
    )


def plink_columns(header: Sequence[str]) -> dict[str, int]:
    """Where PLINK's headings are. Far from IID, a name such as Pat is rather a gene's."""
    found = [
        (i, name.lstrip("#").lower()) for i, name in enumerate(header) if _PLINK.fullmatch(name)
    ]
    centre = next((i for i, key in found if key == "iid"), 0)
    found.sort(key=lambda pair: -abs(pair[0] - centre))
    return {key: i for i, key in found if abs(i - centre) < 8 or header[i].isupper()}


def bookkeeping_columns(grid: Grid, id_column: int | None) -> set[int]:
    """The columns that are never variables: the ids, row names and PLINK's pedigree."""
    columns = set() if id_column is None else {id_column}
    if _ROW_NAMES.fullmatch(grid.header[0]):
        columns.add(0)
    at = plink_columns(grid.header)
    if "iid" in at or "fid" in at:
        columns |= {i for key, i in at.items() if key == "iid" or headings.PEDIGREE.fullmatch(key)}
    return columns


def sample_ids(grid: Grid, column: int) -> list[str]:
    """The ids in this column, each present and none repeated."""
    ids = grid.text(column)
    name = grid.header[column]
    if "" not in ids and first_repeat(ids):
        ids = full_ids(grid, column) or ids
    if "" in ids:
        raise InputError(
            f"{grid.source}, {grid.row_word} {grid.rows[ids.index('')]} has no id in "
            f"{name or 'the first column'}. Add one, or delete the row if it holds units or notes."
        )
    if not _all_differ(grid, column) and first_repeat(ids):
        raise repeat_error(grid, column, ids)
    return ids


def full_ids(grid: Grid, column: int) -> list[str] | None:
    """FID_IID, if this column is PLINK's IID and the table has families."""
    at = plink_columns(grid.header)
    if at.get("iid") != column or "fid" not in at:
        return None
    return list(map("{}_{}".format, grid.text(at["fid"]), grid.text(column)))


def as_r_name(one: str) -> str:
    """What R's make.names, and so read.csv, makes of an id in a header."""
    return re.sub(r"[^\w.]", ".", one if re.match(r"[^\W\d_]|\.(?!\d)", one) else f"X{one}")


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


def _holds_calls(grid: Grid, column: int) -> bool:
    """Under "genotype", breeders write the names of lines, and others the calls of one marker."""
    if headings.key(grid.header[column]) != "genotype":
        return False
    labels = as_text_cells(grid.columns[column]).labels
    return len(labels) < _FEWEST_IDS or coding(labels, GAPS) is not None


def _looks_like_ids(grid: Grid, column: int) -> bool:
    text = as_text_cells(grid.columns[column])
    if len(text.labels) < len(grid.rows) or not GAPS.isdisjoint(text.labels):
        return False
    # Three people can differ in anything; only the first column is then believed.
    if len(text.labels) < (2 if column == 0 else 6) or coding(text.labels[:9], GAPS):
        return False
    if are_dates(text.labels):
        return False
    return bool(np.mean(list(map(is_quantity, text.labels[:50]))) < 0.5)
