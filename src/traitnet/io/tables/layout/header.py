"""Find the header of a table below any title, comments or export details."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from traitnet.data.cells import GAPS
from traitnet.io.tables import headings
from traitnet.io.tables.numbers import is_fraction, is_number, is_quantity

Row = Sequence[str]


def find_header(rows: Sequence[Row]) -> int:
    """The position of the header among the first rows, of which some must hold something."""
    used = _used_columns(rows)
    filled = [i for i, row in enumerate(rows) if any(row)]
    below = dict(pairwise(filled))
    header = next(i for i in filled if i not in below or not _is_title(rows, i, below[i], used))
    passed = [i for i in filled if i < header and rows[i][0][:1] != "#"]
    # What looked like a title above a row of data is a header that is too short.
    if passed and _is_data(rows[header]) and not any(map(is_number, rows[passed[-1]])):
        several = _count(rows[passed[-1]]) > 1
        return passed[-1] if several or all(map(is_number, rows[header])) else header
    return header


def _used_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that hold something, in the rows of the usual length."""
    filled = [row for row in rows if any(row)]
    several = [row for row in filled if _count(row) > 1]
    body = several if len(several) > 1 or len(filled) < 4 else filled
    lengths = Counter(map(len, body or filled))
    usual = max(lengths, key=lambda length: (lengths[length], length))
    columns = zip(*(row for row in filled if len(row) == usual), strict=True)
    return [i for i, column in enumerate(columns) if any(column)]


def _is_title(rows: Sequence[Row], i: int, below: int, used: list[int]) -> bool:
    row, count = rows[i], _count(rows[i])
    if row[0].startswith(("# ", "##")):
        return count != len(used) or not any(map(is_number, rows[below]))
    if count >= len(used):  # a title may happen to have as many commas
        return _is_id(rows[below][0]) and not any(map(_is_id, row)) and _heads(rows, below)
    if count == len(used) - 1 and len(row) > used[-1] and not row[used[0]]:
        return False  # only the corner is empty
    if 2 * count <= len(used) or row[0].startswith("#"):
        return True
    if _count(rows[below]) == len(used) and _heads(rows, below):
        return True
    # Lines such as "Exported, 3 May" end before the table does, and an empty row follows them.
    for later in rows[i:]:
        if not any(later):
            return True
        if any(later[used[-1] :]):
            break
    return False


def _heads(rows: Sequence[Row], i: int) -> bool:
    """Whether this row is all words, above rows that have numbers in one column."""
    body = [row for row in rows[i + 1 : i + 6] if len(row) == len(rows[i])]
    numeric = (all(map(is_number, column)) for column in zip(*body, strict=True))
    return not any(is_quantity(cell) or cell in GAPS - {""} for cell in rows[i]) and any(numeric)


def _is_id(cell: str) -> bool:
    return bool(headings.ID.fullmatch(headings.key(cell)))


def _count(row: Row) -> int:
    return len(row) - row.count("")


def _is_data(row: Row) -> bool:
    return 2 * sum(map(is_number, row)) >= _count(row) or any(map(is_fraction, row))
