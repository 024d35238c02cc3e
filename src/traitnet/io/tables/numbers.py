"""Numbers as people write them: decimal commas, grouped thousands, percentages and signs."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.cells import GAPS_AMONG_NUMBERS, Notation, TextCells


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+|\d+)"
    return re.compile(
        rf"[+-]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+| ?%)?|inf(?:inity)?)",
        re.IGNORECASE | re.ASCII,
    )


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}(?: ?%)?")
_PADDED = re.compile(r"0\d+")
_BOUND = re.compile(
    r"[<>≤≥].+|.*\b(?:[LU]?LO[DQ]|B[DQ]L|BLQ|below|above|(?:not? |non-?|un)detect\w*|traces?)\b.*",
    re.IGNORECASE,
)
_PERHAPS_LOW = re.compile(r"n[./]? ?d\.?|undetermined", re.IGNORECASE)  # not detected, or not done
# Such as 12 kg, <0.5, (1.5) or 2.5mg.
_DECORATED = re.compile(r"[^\w\s]{0,2}\s?\d[\d.,]*(?:\s\D+|\W+)?|\W*\d+[.,]\d+\D*")


def _ascii(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_SIGNS)


def is_number(text: str) -> bool:
    text = _ascii(text)
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def number_in(text: str, mark: str | None = None) -> float:
    """The number in a cell; NaN if there is none, or if it takes the decimal mark to tell."""
    text = _ascii(text.strip())
    mark = decimal_mark([text]) or mark or (None if "," in text else ".")
    return _value(text, mark) if mark and _NUMBER[mark].fullmatch(text) else np.nan


def _value(cell: str, mark: str) -> float:
    """12.5% is 0.125, which is what a workbook holds for it."""
    return float(cell.translate(_TO_PLAIN[mark]).replace("%", "e-2"))


def is_fraction(text: str) -> bool:
    return ("." in text or "," in text) and is_number(text)


def is_padded(text: str) -> bool:
    """Whether this is a code such as 007, which would lose something as a number."""
    return bool(_PADDED.fullmatch(text))


def is_quantity(text: str) -> bool:
    """Whether this is a number, perhaps with a unit or a sign such as <."""
    return is_number(text) or bool(_DECORATED.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use. 1,234 tells nothing; 12,5 and 0,125 do."""
    lead = 0
    telling = False
    for cell in cells:
        if "." in cell or "," in cell:
            vote = bool(_NUMBER["."].fullmatch(cell)) - bool(_NUMBER[","].fullmatch(cell))
            lead, telling = lead + vote, telling or bool(vote)
    return None if not telling else "." if lead >= 0 else ","


def may_be_grouped(cells: Sequence[str]) -> bool:
    """Whether cells such as 987 and 1.234 could all be whole numbers."""
    marked = [cell for cell in cells if "." in cell]
    plain = any(len(cell) == 3 and cell.isdigit() for cell in cells)
    return plain and bool(marked) and all(map(_EITHER_WAY.fullmatch, marked))


def to_numbers(name: str, words: TextCells, notation: Notation, advise: bool = True) -> Floats:
    """The column as numbers. A cell that is neither a number nor a gap is an error.

    `advise` adds the options that get round such a cell in a table of individuals.
    """
    cells = {label: _ascii(label) for label in words.labels if label not in GAPS_AMONG_NUMBERS}
    mark = _column_mark(name, words, cells, notation)
    if stray := [label for label, cell in cells.items() if not _NUMBER[mark].fullmatch(cell)]:
        if bounds := list(filter(_BOUND.fullmatch, stray)):
            why = (
                "which is a limit and not a number. Such values are low or high, so leaving them "
                "out would bias the result. Write a number in their place, such as half of a "
                "lower limit."
            )
            raise notation.bad_cell(name, words, bounds, why)
        why = "which is not a number. Correct it, or delete the row if it holds units or notes."
        if advise and (low := list(filter(_PERHAPS_LOW.fullmatch, stray))):
            stray, why = low, "which is not a number. If it means not detected, write a low number."
        if advise:
            why += f" Otherwise add --missing for that value, or --discrete or --drop for {name!r}."
        raise notation.bad_cell(name, words, stray, why)
    if any(cell[-1] == "%" for cell in cells.values()) and (
        bare := [x for x, cell in cells.items() if cell[-1] != "%" and _value(cell, mark)]
    ):
        why = "while other cells hold percentages. Write all its numbers in one way."
        raise notation.bad_cell(name, words, bare, why)
    values = [_value(cells[x], mark) if x in cells else np.nan for x in words.labels]
    return np.array(values, dtype=np.float64)[words.codes]


def _column_mark(name: str, words: TextCells, cells: dict[str, str], notation: Notation) -> str:
    evident = decimal_mark(cells.values())
    mark = evident or notation.decimal
    unclear = [label for label, cell in cells.items() if _EITHER_WAY.fullmatch(cell)]
    if mark is None:
        if doubtful := [label for label in unclear if "," in label]:
            why = "which can be read in two ways. Say which mark is decimal with --decimal."
            raise notation.bad_cell(name, words, doubtful, why)
        return "."
    grouped = [label for label in unclear if mark not in cells[label]]
    # Beside 12.5, a cell of 1,234 is more likely a slip than a thousand, unless 1,234.5 occurs.
    if evident and grouped and not any("." in cell and "," in cell for cell in cells.values()):
        why = f"but the decimal mark of its column is {mark!r}. Write all its numbers in one way."
        raise notation.bad_cell(name, words, grouped, why)
    return mark
