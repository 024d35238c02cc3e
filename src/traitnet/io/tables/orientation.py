"""Which way round a table lies, and its variables when the samples are in rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.cells import GAPS, Entry, Notation, TextCells, as_text_cells
from traitnet.data.variable import plain_variables
from traitnet.io.options import ReadOptions, names
from traitnet.io.tables import headings, ids
from traitnet.io.tables.calls import coding
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.layout.phenotypes import as_declared
from traitnet.io.tables.layout.summaries import without_summaries
from traitnet.io.tables.numbers import is_fraction, is_number
from traitnet.io.tables.part import Part, loader
from traitnet.io.tables.transposed import turned

_FEATURE = re.compile(r"ENS[A-Z]*[GTP]\d{6}|rs\d+$|ILMN_|cg\d{8}|\d+(?:_[a-z])?_at$|D\d+Mit\d")


@dataclass(frozen=True)
class Unoriented:
    """A table whose samples may be in its rows or in its columns."""

    grid: Grid
    options: ReadOptions

    @cached_property
    def id_column(self) -> int | None:
        return ids.find_id_column(self.grid, self.options)

    @cached_property
    def name_column(self) -> int | None:
        """The column whose heading says that it names genes or markers, if its cells agree."""
        keys = list(map(headings.key, self.grid.header[:6]))
        if self.grid.declared.annotations or keys[:2] == ["name", "description"]:  # GCT
            return 0
        if self._bed_names is not None:
            return self._bed_names
        for i, key in enumerate(keys):
            if headings.VARIABLE.fullmatch(key) and self._holds_names(i, numbers="id" in key):
                return i
            if key and not headings.ANNOTATION.fullmatch(key):
                break
        last = len(self.grid.header) - 1
        named = headings.VARIABLE.fullmatch(headings.key(self.grid.header[last]))
        alone = named and not any(
            isinstance(cells, TextCells) for cells in self.grid.columns[:last]
        )
        return last if alone and self._holds_names(last, numbers=False) else None

    @cached_property
    def _bed_names(self) -> int | None:
        """In QTLtools', FastQTL's and tensorQTL's files the fourth column names a phenotype."""
        kinds = headings.CHROMOSOME, headings.START, headings.END
        columns = range(len(self.grid.header))
        for some in (columns[:5], columns[::-1][:5]):
            keys = [headings.key(self.grid.header[i]) for i in some]
            placed = len(keys) == 5 and all(map(re.Pattern.fullmatch, kinds, keys))
            if placed and (keys[3] in ("id", "pid") or self._holds_names(some[3], numbers=False)):
                return some[3]
        return None

    def possible_ids(self) -> list[Sequence[str]]:
        """The ids if the samples are in rows, and if they are in columns."""
        known = self.name_column is not None and self.id_column in (None, self.name_column)
        in_rows = [] if known or self.id_column is None else self.grid.text(self.id_column)
        return [[] if self._bed_names else in_rows, self.grid.header[1:]]

    def part(self, others: Collection[str], wanted: Collection[str]) -> Part:
        """Decide by the ids of the other inputs, or by the variables that a model wants."""
        if not self._samples_in_columns(others, wanted):
            return self._upright(others, new_individuals=bool(wanted))
        part = turned(self.grid, self.name_column or 0)
        samples = counted(len(part.samples or ()), "sample")
        log.info("%s has its %s in columns.", self.grid.source, samples)
        return part

    def _upright(self, others: Collection[str], new_individuals: bool) -> Part:
        grid = self.grid
        id_column = self._matching_column(others)
        further = [] if new_individuals else ids.other_id_columns(grid, id_column, self.options)
        asked = not set(names(self.options, "id")).isdisjoint(grid.header)
        candidates = () if asked else further
        line = None if new_individuals else ids.replicated_lines(grid, id_column, candidates)
        for i in () if asked or line is not None else further:
            grid = _independent(grid, i, id_column, alone=not others)
        if line is not None:
            return _replicated(grid, line, id_column, further, self.options)
        if further:
            labels = listing(grid.header[i] for i in further)
            log.info("%s: left out as ids: %s.", grid.source, labels)
        return upright(grid, id_column, further, self.options)

    def _matching_column(self, others: Collection[str]) -> int | None:
        """The ids. If they match no other input, a column that does; it may well repeat."""
        grid, found = self.grid, self.id_column
        if not others or (found is not None and any(x in others for x in grid.text(found))):
            return found
        for i, cells in enumerate(grid.columns):
            name = grid.header[i]
            if isinstance(cells, TextCells) and (
                ids.may_hold_ids(name) or ids.may_hold_lines(name)
            ):
                matched = 2 * sum(label in others for label in cells.labels) > len(cells.labels)
                repeats = len(cells.labels) < len(grid.rows)
                family = headings.PEDIGREE.fullmatch(headings.key(name))
                if matched and repeats and not family and not names(self.options, "id"):
                    return i
        return found

    def _samples_in_columns(self, others: Collection[str], wanted: Collection[str]) -> bool:
        grid = self.grid
        if grid.declared.annotations or self._bed_names or grid.declared.uses:
            return not grid.declared.uses
        if wanted and not self.options.get("samples_in"):
            across = sum(name in wanted for name in grid.header)
            down = sum(name in wanted for name in set(grid.text(self.name_column or 0)))
            if across != down:
                return down > across
        if others:
            down, across = (sum(one in others for one in some) for some in self.possible_ids())
            # One stray match, such as a column called 1, is no evidence.
            if down != across and (down > across or across > min(2, len(grid.header) - 2)):
                return across > down
        if asked := self.options.get("samples_in"):
            return asked == "columns"
        named = not set(names(self.options, "id")).isdisjoint(grid.header)
        if named or headings.SAMPLE.fullmatch(self._id_key()):
            return False
        if self.name_column is not None:
            return not headings.ID.fullmatch(self._id_key())
        if self.id_column != 0:
            return False
        labels = as_text_cells(grid.columns[0]).labels[:50]
        if 2 * sum(bool(_FEATURE.match(label)) for label in labels) > len(labels):
            return True
        if not self._id_key() and len(grid.rows) > 5 * len(grid.header) > 50:
            log.info(
                "%s: its %s are taken as samples. If they are genes, add `--samples-in columns`.",
                grid.source,
                counted(len(grid.rows), "row"),
            )
        return False

    def _id_key(self) -> str:
        return "" if self.id_column is None else headings.key(self.grid.header[self.id_column])

    def _holds_names(self, column: int, numbers: bool) -> bool:
        text = self.grid.columns[column]
        if not isinstance(text, TextCells) or 2 * len(text.labels) <= len(self.grid.rows):
            return False
        some = tuple(label for label in text.labels[:30] if label not in GAPS)
        if 2 * sum(map(is_number, some)) >= len(some):
            return numbers and bool(some) and not any(map(is_fraction, some))
        return coding(some, GAPS) is None


def _replicated(
    grid: Grid, line: int, id_column: int | None, labels: Collection[int], options: ReadOptions
) -> Part:
    """The part with each row's line. Without ids of their own, rows are joined by their lines."""
    lines = grid.text(line)
    if id_column not in (None, line):
        return replace(upright(grid, id_column, labels, options), lines=lines)
    part = upright(grid, None, {*labels, line}, options)
    return replace(part, samples=[*dict.fromkeys(lines)], lines=lines, id_column=grid.header[line])


def _independent(grid: Grid, column: int, id_column: int | None, alone: bool) -> Grid:
    """The grid, given a column that names an individual or a line and may do so repeatedly."""
    text, name = as_text_cells(grid.columns[column]), grid.header[column]
    named = np.array([label not in GAPS for label in text.labels])
    if (text.counts()[named] == 1).all():
        return grid
    firsts = np.unique(text.codes, return_index=True)[1]
    variables = (as_text_cells(x).codes for i, x in enumerate(grid.columns) if i != id_column)
    if alone and named.all() and all((x == x[firsts][text.codes]).all() for x in variables):
        log.warning("%s: the rows of each %s agree, so one of them is kept.", grid.source, name)
        return grid.take(np.sort(firsts))
    if id_column is None or headings.LINE.fullmatch(headings.key(name)):
        raise ids.repeat_error(grid, column, text.text())
    log.warning(
        "%s: %s repeats, but each row has its own %s and counts as an individual. Average the "
        "rows of each, unless they are independent.",
        grid.source,
        name,
        grid.header[id_column] or "name",
    )
    return grid


def upright(
    grid: Grid,
    id_column: int | None,
    labels: Collection[int] = (),
    options: ReadOptions | None = None,
) -> Part:
    """The part whose variables are the grid's columns, but for these columns of labels.

    With `options`, PLINK's and TASSEL's tables are read as those programs read them.
    """
    skipped = ids.bookkeeping_columns(grid, id_column).union(labels)
    entries = [
        Entry(variable, grid.columns[i])
        for i, variable in enumerate(plain_variables(grid.header))
        if i not in skipped and variable.name
    ]
    if options is not None:
        entries = as_declared(entries, grid, options)
    notation = Notation(grid.placer(), grid.decimal)
    part = Part(
        grid.source, None, loader(entries), notation, None, [grid.header[i] for i in skipped]
    )
    if id_column is None:
        return part
    samples, full_ids = ids.sample_ids(grid, id_column), ids.full_ids(grid, id_column)
    return replace(part, samples=samples, full_ids=full_ids, id_column=grid.header[id_column])


def checked(grid: Grid) -> Grid:
    """The grid without rows of totals; one with no header or no data is refused."""
    if not len(grid.rows) or not grid.header:
        raise InputError(f"{grid.source} has no rows of data. It needs one for each individual.")
    return without_summaries(grid)


def plink_header(first: Sequence[str], rest: Sequence[Sequence[str]]) -> list[str] | None:
    """The header for a PLINK phenotype file that has none: FID, IID and then numbers."""
    if len(first) < 3 or not starts_with_individual(first, rest, 1):
        return None
    # A number in the second column may as well be a trait, unless the first is a family's.
    if is_number(first[1]) and any(row[0] != row[1] for row in [first, *rest]):
        alone = all(row[0] != first[0] for row in rest)
        if alone or len({row[1] for row in rest}) < len(rest):
            return None
    return ["FID", "IID", *(f"PHENO{number}" for number in range(1, len(first) - 1))]


def starts_with_individual(first: Sequence[str], rest: Sequence[Sequence[str]], at: int) -> bool:
    """Whether the first row has an id like those below it in this column, and then only numbers."""
    if len(first) <= at + 1 or not rest or any(len(row) != len(first) for row in rest):
        return False
    if not all(is_number(cell) or cell in GAPS for cell in first[at + 1 :]):
        return False
    if not first[at] or headings.ID.fullmatch(headings.key(first[at])) or is_fraction(first[at]):
        return False
    shape, *shapes = (re.sub(r"\d+", "0", row[at]) for row in [first, *rest])
    doubled = at > 0 and all(row[0] == row[1] for row in [first, *rest])
    return (doubled or shape in shapes) and all(row[at] != first[at] for row in rest)


def lacks_header(header: Sequence[str]) -> bool:
    """Whether the first row is data. Whole numbers can be names, as of samples or factors."""
    some = [name for name in header[:200] if name]
    fractions = sum(map(is_fraction, some))
    numbers = [name for name in some if is_number(name)]
    repeats = len(set(numbers)) < len(numbers)
    return 2 * len(numbers) >= len(some) and (3 * fractions >= len(numbers) or repeats)
