"""Numbers such as -9 or 999, which stand for a missing value although nothing says so."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, counted, listing
from traitnet.data.cells import Notation, number_label

_CELLS_AT_A_TIME = 2**17
_PREVIEW = 24
_WIDE = 50  # columns; among more, some will look odd by chance
_FEWEST_OTHERS = 20  # before a number that is not all nines can stand out
_NINES = np.array([9, *(10**digits - less for digits in range(2, 10) for less in (1, 0.1, 0.01))])
# What people choose as a code: -1, -8, 77, 998 or -1000. Not 200 or 264, where a trial may end.
_REPEATED = [int(digit * size) for digit in "123456789" for size in range(2, 10)]
_BELOW_NINES = [10**size - less for size in range(2, 10) for less in (2, 3, 4)]
_NEGATIVE = [1, 7, 8, *_REPEATED, *_BELOW_NINES, *(10**size for size in range(2, 10))]
_CHOSEN = np.array([*_REPEATED, *_BELOW_NINES, *np.negative(_NEGATIVE)])
_FEW_LEVELS = 5  # so few values are a design, such as hours 0, 2, 6 and 48
_NEARBY = 10

Columns = Sequence[NDArray[Any]] | NDArray[Any]


def refuse_gap_codes(names: Sequence[str], columns: Columns, notation: Notation) -> None:
    """Stop at a code for a gap in these (variables, individuals) numbers, which are NaN at gaps."""
    for code, rows in gap_codes(columns).items():
        if code in notation.measured:
            continue
        name, column, label = names[rows[0]], columns[rows[0]], number_label(code)
        coded = column == code
        others = f" The same goes for {listing(names[i] for i in rows[1:])}." if rows[1:] else ""
        raise InputError(
            f"{notation.place(name, int(coded.argmax()))} holds {label}, in "
            f"{counted(int(coded.sum()), 'cell')}, while its other values run from "
            f"{np.nanmin(column[~coded]):.4g} to {np.nanmax(column[~coded]):.4g}.{others} If that "
            f"is a code for a missing value, add `--missing {label}`, or for this column alone "
            f"`--missing {f'{name}={label}'!r}`. If it was measured, add `--not-missing {label}`."
        )


def gap_codes(columns: Columns) -> dict[float, list[int]]:
    """Each code, with the variables in which it lies far outside the other values."""
    found: dict[float, list[int]] = defaultdict(list)
    for start, block in _blocks(columns):
        low = np.fmin.reduce(block, axis=1, initial=np.inf).astype(float)
        high = np.fmax.reduce(block, axis=1, initial=-np.inf).astype(float)
        for ends in (low, high):
            suspect = high > low + 3
            if len(columns) >= _WIDE:
                suspect &= _all_nines(ends) | np.isin(ends, _CHOSEN)
            for row in _outlying(block, np.where(suspect, ends, 0)):
                found[round(float(ends[row]), 2)].append(start + row)
    if len(columns) < _WIDE:
        return dict(found)
    # In a matrix of counts, 99 tops one gene by chance, and is an ordinary value of many more.
    return {
        code: rows
        for code, rows in found.items()
        if (len(rows) > 1 or _all_nines(np.array(code))) and _stands_out(code, rows, columns)
    }


def _stands_out(code: float, rows: list[int], columns: Columns) -> bool:
    """Whether these variables hold a third of its cells, and it outnumbers the numbers nearby."""
    everywhere = nearby = 0
    for _, block in _blocks(columns):
        close = block[(block >= code - _NEARBY) & (block <= code + _NEARBY)]
        everywhere += int(np.count_nonzero(close == code))
        nearby += int(np.count_nonzero((close == np.floor(close)) & (close != code)))
    expected = nearby / (2 * _NEARBY) if code > _NEARBY else 0
    held = sum(np.count_nonzero(columns[i] == code) for i in rows)
    return bool(3 * held >= everywhere > 2 * expected + 4 * expected**0.5)


def _blocks(columns: Columns) -> Iterator[tuple[int, NDArray[Any]]]:
    step = max(1, _CELLS_AT_A_TIME // max(1, len(columns[0]))) if len(columns) else 1
    for start in range(0, len(columns), step):
        yield start, np.asarray(columns[start : start + step])


def _all_nines(values: Floats) -> Bools:
    """Whether each is exactly a number such as 9, -99 or 999.9, in either precision."""
    nines = _NINES.round(2)
    return np.isin(abs(values), [nines, nines.astype(np.float32)]) | np.isin(values, (-9.9, -9.99))


def _outlying(block: NDArray[Any], ends: Floats) -> list[int]:
    """The rows whose extreme value, `ends`, is a round number that stands apart from the rest.

    Zero never counts, as it is so often measured. The margins were chosen to pass real tables of
    clinical, expression and count data, with their censored times and heaped answers.
    """
    nines = _all_nines(ends)
    rows = np.flatnonzero(np.isfinite(ends) & (ends != 0) & (nines | (ends == np.floor(ends))))
    # The first few individuals show most ends to be no distance from the rest.
    early = abs(block[rows, :_PREVIEW] - ends[rows, None])
    nearest = np.fmin.reduce(early, axis=1, where=early > 0, initial=np.inf)
    close = 5 * nearest < np.fmax.reduce(early, axis=1, initial=0)
    rows = rows[~close | nines[rows] | (ends[rows] < 0)]
    values = block[rows]
    copies = np.count_nonzero(values == ends[rows, None], axis=1)
    kept = (copies > 1) | (nines[rows] & (ends[rows] != 9))
    if not kept.any():
        return []
    rows, values, repeated = rows[kept], values[kept].astype(float), copies[kept] > 1
    code, nines = ends[rows], nines[rows]
    whole = values == np.floor(values)
    # Surveys have families of codes, such as 997, 998 and 999.
    reach = np.where(nines & ((code < 0) | (code > 100)), 2, 0)[:, None]
    distance = abs(values - code[:, None])
    rest = np.isfinite(values) & (distance > 0) & ~(whole & (distance <= reach))
    count = rest.sum(axis=1)
    distance[~rest] = 0
    gap = distance.min(axis=1, where=rest, initial=np.finfo(np.float32).max)
    span = distance.max(axis=1) - gap
    mean, square = ((distance**power).sum(axis=1) / np.maximum(count, 1) for power in (1, 2))
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    fractional = 2 * (rest & ~whole).sum(axis=1) > count  # then a tie is no accident
    negative = (code < 0) & (gap > 3) & ~(rest & (values < 0)).any(axis=1)
    graded = (span < 5) | (code % 5 == 0)  # doses and titres leap, as in 1, 2 and 10
    apart = negative | np.where(fractional, gap > 3 * deviation, (gap > 3 * span) & ~graded)
    varied = (np.diff(np.sort(distance, axis=1), axis=1) > 0).sum(axis=1) > _FEW_LEVELS
    apart &= nines | np.isin(code, _CHOSEN) | (varied & (negative | (gap > 5 * span)))
    enough = count >= _FEWEST_OTHERS
    plain = repeated & apart & (nines | enough)
    far = gap >= np.where(enough | repeated, span, 3 * span)
    return list(rows[(span > 0) & (plain | (nines & (negative | far)))].tolist())
