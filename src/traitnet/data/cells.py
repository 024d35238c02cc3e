"""Columns as they come from a file, before their types are settled."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError
from traitnet.data.dataset import MISSING, Column, Role, Variable
from traitnet.data.founders import as_states
from traitnet.data.genome import Locus

PLAIN_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)

_SHORT_COMMA = re.compile(r",(?=\d\d?$)")  # which can only be decimal
_DASHES = ("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}")
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!")
_WORDS = ("NA", "na", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NULL")
GAPS = frozenset(
    ("", ".", "?", "./.", ".|.", "missing", "Missing", *_WORDS, *_DASHES, *_SPREADSHEET_ERRORS)
)
# Among words these can be meant: no treatment, a null allele, sodium.
GAPS_AMONG_NUMBERS = GAPS | {"None", "none", "null", "Null", "Na", "MISSING", "unknown", "Unknown"}


class TextCells(NamedTuple):
    """A column of text, as positions in a list of distinct labels. An empty cell is ''."""

    codes: Ints
    labels: tuple[str, ...]
    categorical: bool = False  # the source says that these are categories
    ordered: bool = False  # and that their order means something

    def text(self) -> list[str]:
        return list(np.array(self.labels, dtype=object)[self.codes].tolist())

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.labels))

    def take(self, rows: Ints | slice) -> "TextCells":
        """These rows, and only the labels that they use."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.labels)) > 0
        if used.all():
            return self._replace(codes=codes)
        labels = tuple(compress(self.labels, used.tolist()))
        return self._replace(codes=(used.cumsum() - 1).astype(codes.dtype)[codes], labels=labels)

    def first_row(self, labels: Iterable[str]) -> tuple[int, str]:
        """The first cell that holds one of these labels."""
        wanted = set(labels)
        row = int(np.array([label in wanted for label in self.labels])[self.codes].argmax())
        return row, self.labels[self.codes[row]]

    def recode(self, numbers: Sequence[int]) -> Column:
        """State numbers, given that of each label."""
        small = max(numbers, default=0) < 128
        return np.array(numbers, dtype=np.int8 if small else np.int16).take(self.codes)


Cells = TextCells | NDArray[Any]  # text, or numbers with NaN for a gap


class Entry(NamedTuple):
    """A variable with what is known of it. Once `settled`, `cells` is a column of a Dataset."""

    variable: Variable
    cells: Cells
    settled: bool = False
    locus: Locus | None = None  # from the reader to the Genome; later steps do not pass it on

    def take(self, rows: Ints) -> "Entry":
        cells = self.column[rows] if self.variable.founders else self.cells.take(rows)
        return Entry(self.variable, cells, self.settled, self.locus)

    def with_role(self, role: Role) -> "Entry":
        return Entry(self.variable.changed(role=role, role_known=True), *self[1:])

    @property
    def column(self) -> Column:
        assert not isinstance(self.cells, TextCells)
        return self.cells

    def text_cells(self) -> TextCells:
        """The cells as text."""
        if self.variable.discrete:
            states, column = self.variable.states, as_states(self.variable, self.column)
            codes = np.where(column == MISSING, len(states), column)
            return TextCells(codes, (*states, ""), ordered=self.variable.ordered).take(slice(None))
        return as_text_cells(self.cells)

    def without(self, values: Collection[str]) -> "Entry":
        """The entry with these values made missing; -9 also stands for -9.0."""
        if self.variable.founders:
            return self
        numbers = [float(value) for value in values if PLAIN_NUMBER.fullmatch(value)]
        numbers += [float(value) for value in values if value.lower() in ("inf", "-inf")]
        if not isinstance(self.cells, TextCells) and not self.variable.discrete:
            found = np.isin(self.cells, numbers)
            return self._replace(cells=np.where(found, np.nan, self.cells)) if found.any() else self
        text = self.text_cells()
        plain = (_SHORT_COMMA.sub(".", x.replace("\N{MINUS SIGN}", "-")) for x in text.labels)
        labels = [
            "" if label in values or (PLAIN_NUMBER.fullmatch(x) and float(x) in numbers) else label
            for label, x in zip(text.labels, plain, strict=True)
        ]
        if tuple(labels) == text.labels:
            return self
        codes, distinct, *_ = merged(text.codes, labels)
        blanked = text._replace(codes=codes, labels=distinct)
        return Entry(replace(self.variable, states=()), blanked, locus=self.locus)


@dataclass(frozen=True)
class Notation:
    """How an input writes its cells, and where a user can find one."""

    place: Callable[[str, int], str]  # from a variable's name and an individual's position
    decimal: str | None = None
    literal: bool = False  # among words, only an empty cell is missing
    measured: frozenset[float] = frozenset()  # numbers that only look like codes for a gap

    def gaps(self, labels: Sequence[str]) -> frozenset[str]:
        """What stands for a missing value in a column of words with these labels."""
        if self.literal:
            return frozenset([""])
        return GAPS.difference(_DASHES) if "+" in labels else GAPS

    def bad_cell(self, name: str, text: TextCells, labels: Iterable[str], why: str) -> InputError:
        row, label = text.first_row(labels)
        return InputError(f"{self.place(name, row)} holds {label[:60]!r}, {why}")


def number_label(value: float) -> str:
    return "" if value != value else repr(value + 0).removesuffix(".0")


def as_text_cells(cells: Cells) -> TextCells:
    if isinstance(cells, TextCells):
        return cells
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    return TextCells(codes, tuple(map(number_label, values.tolist())))


def merged(codes: Ints, labels: Sequence[str]) -> TextCells:
    """Text cells from labels that may repeat."""
    if len(set(labels)) == len(labels):
        return TextCells(codes, tuple(labels))
    numbers, distinct = pd.factorize(np.array(labels, dtype=object))
    return TextCells(numbers[codes], tuple(distinct))


@lru_cache(maxsize=256)
def state_values(states: tuple[str, ...]) -> Floats | None:
    """The number that each state is, and then NaN for a gap; None unless all are numbers."""
    numbers = all(map(PLAIN_NUMBER.fullmatch, states))
    return np.array([*map(float, states), np.nan]) if numbers else None
