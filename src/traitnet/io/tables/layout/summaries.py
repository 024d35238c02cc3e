"""Rows of means, deviations and counts below a table, which are no individuals."""

import re
from collections import Counter
from itertools import islice

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import listing, log
from traitnet.data.cells import Cells, TextCells, number_label
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.ids import may_hold_ids

_MOST_ROWS, _MOST_COLUMNS, _FEWEST_ABOVE = 12, 6, 3
_TOTAL = re.compile(
    r"(?:grand |overall )?(?:totals?|sum|mean|average|median|sd|stdev):?", re.IGNORECASE
)
# Below a row of means these are plain, but alone they may be names, such as the gene Max.
_LATER = re.compile(
    r"(?:n|count|s\.?[de]\.?m?\.?|st.* (?:dev|err).*|var\w*|cv|lsd|min\w*|max\w*|range)\W*",
    re.IGNORECASE,
)
# The most that the chance may be of individuals who look so much like a summary.
_CHANCE = 1e-4


def without_summaries(grid: Grid) -> Grid:
    """The grid without its last rows, if their labels or their values show that they sum it up."""
    count = len(grid.rows)
    first = _label_column(grid)
    labels = first.take(slice(-_MOST_ROWS, None)).text() if isinstance(first, TextCells) else []
    oddness = _oddness(first, labels) if isinstance(first, TextCells) else [1.0] * _MOST_ROWS
    oddness = oddness[max(0, len(oddness) - count + 2) :] if count > 2 else []
    filled = (x for x in grid.columns if not isinstance(x, TextCells) and x[-1] == x[-1])
    columns = list(islice(filled, _MOST_COLUMNS if oddness else 0))
    values = np.array(columns, dtype=np.float64).reshape(len(columns), count)
    for size in range(len(oddness), 0, -1):
        if _sums_up(values, labels[-size:] or [""] * size, oddness[-size:]):
            named = listing(filter(None, labels[-size:])) or "the last"
            where = f"from row {grid.rows[-size]} on ({named})"
            log.warning("%s: left out the summary of the table, %s.", grid.source, where)
            return grid.take(slice(count - size))
    return grid


def _label_column(grid: Grid) -> Cells:
    """Where a summary would have its name: among the ids, and otherwise in the first column."""
    texts = (
        (x, y) for x, y in zip(grid.header, grid.columns, strict=True) if isinstance(y, TextCells)
    )
    named = (
        cells
        for name, cells in texts
        if may_hold_ids(name) and cells.counts()[cells.codes[-1]] == 1
    )
    first = grid.columns[0]
    if isinstance(first, TextCells) and _is_worded(first.labels[first.codes[-1]]):
        return first
    return next(named, first)


def _is_worded(label: str) -> bool:
    return bool(_TOTAL.fullmatch(label) or _LATER.fullmatch(label))


def _oddness(first: TextCells, last: list[str]) -> list[float]:
    """For the last rows whose labels are unlike the others, how common such labels are."""
    counts = first.counts()
    some = first.take(slice(min(200, max(2, len(first.codes) - _MOST_ROWS))))
    shapes = Counter(map(_shape, some.text()))
    lone = (sum(count == 1 for count in shapes.values()) + 1) / (shapes.total() + 1)
    found: list[float] = []
    for label, code in zip(reversed(last), first.codes[::-1], strict=False):
        if label and (counts[code] > 1 or (shapes[_shape(label)] > 1 and not _is_worded(label))):
            break
        found.insert(0, 1.0 if not label and "" in shapes else lone)
    return found


def _shape(label: str) -> str:
    return re.sub(r"\d+", "0", label)


def _sums_up(values: Floats, labels: list[str], oddness: list[float]) -> bool:
    """Whether all the last rows of these (columns, rows) values are statistics of those above."""
    above, last = values[:, : -len(labels)], values[:, -len(labels) :].T
    named = list(map(_is_worded, labels))
    declared = any(map(_TOTAL.fullmatch, labels))
    # SD alone may be a rat strain, a state or a fly's gene, so its values must agree.
    if all(named) and _TOTAL.fullmatch(labels[0]) and labels[0].lower() != "sd":
        return True
    usable = np.isfinite(above[:, :1000]).sum(axis=1) >= _FEWEST_ABOVE
    if not usable.any():
        return False
    if not usable.all():
        above, last = above[usable], last[:, usable]
    # One column rules out most rows, which spares a long table the work on the others.
    probe = int((last > np.floor(last)).sum(axis=0).argmax())
    if not _near(last[:, probe, None], _moments(above[probe])).any():
        return False
    moments = np.array(list(map(_moments, above))).T
    ranks = np.array([np.quantile(x[np.isfinite(x)], [0, 0.25, 0.5, 0.75, 1]) for x in above]).T
    chance, telling = 1.0, False
    for row, odd, is_named in zip(last, oddness, named, strict=True):
        by_moment = _chance(row, moments, above)
        # An individual may well be the smallest or largest, so that only counts beside a moment.
        by_rank = _chance(row, ranks, above) if odd < 0.5 or is_named else None
        if by_moment is None and by_rank is None and not (is_named and declared):
            return False
        chance *= odd * (by_moment or by_rank or 1) / (100 if is_named else 1)
        telling |= by_moment is not None
    limit = _CHANCE if min(oddness) < 1 else _CHANCE**2
    return telling and (chance < limit or (declared and all(named)))


def _moments(column: Floats) -> Floats:
    """Mean, count, sum, variance, SD, standard error and coefficient of variation."""
    known = np.isfinite(column)
    column = column if known.all() else column[known]
    with np.errstate(all="ignore"):
        size, mean = len(column), column.mean()
        variances = (column @ column / size - mean**2) * np.array([1, size / (size - 1)])
        scaled = np.outer(np.sqrt(variances), [1, size**-0.5, 1 / mean, 100 / mean])
        return np.array([mean, size, mean * size, *variances, *scaled.ravel()])


def _near(written: Floats, exact: Floats) -> Bools:
    """Whether the exact numbers would be rounded to the written ones."""
    places = [len(number_label(x).partition(".")[2]) for x in written.ravel().tolist()]
    margin = 0.501 * 10.0 ** -np.reshape(places, written.shape) + 1e-6 * abs(written)
    with np.errstate(invalid="ignore"):
        return np.asarray(abs(exact - written) <= margin)


def _chance(row: Floats, statistics: Floats, above: Floats) -> float | None:
    """If the row is one of the statistics as rounded, the chance that an individual would be."""
    filled = np.isfinite(row)
    row, statistics, above = row[filled], statistics[:, filled], above[filled]
    if not len(row) or not _near(row, statistics).all(axis=1).any():
        return None
    alike = _near(row[:, None], above)
    if alike.all(axis=0).any():
        return float(alike.all(axis=0).mean())
    return float(np.prod((alike.sum(axis=1) + 1) / (above.shape[1] + 1)))
