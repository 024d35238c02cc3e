"""Dates in their usual spellings, which are neither quantities nor ids."""

import re
from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.cells import GAPS_AMONG_NUMBERS, as_text_cells

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
_NAMED = (
    rf"(?:{MONTH}|(?:jan|febr)uary|march|april|june|july|august|(?:septem|octo|novem|decem)ber)\.?"
)
_YEAR, _DAY = r"(?:19|20)\d\d", r"(?:0?[1-9]|[12]\d|3[01])"
_SPELLINGS = (
    rf"{_YEAR}(?:[-/.年] ?){_DAY}(?:[-/.月] ?){_DAY}[.日]?",
    rf"{_DAY}(?:[-/.] ?){_DAY}(?:[-/.] ?){_YEAR}\.?",
    rf"{_DAY}/{_DAY}/\d\d|[0-3]\d[-.][0-3]\d[-.]\d\d|{_DAY}\.{_DAY}\.\d\d",
    rf"{_DAY}(?:st|nd|rd|th|\.)?(?: of)?[-/ ]?{_NAMED}(?:[-/, ]*(?:{_YEAR}|\d\d))?",
    rf"{_DAY}\.? (?:de )?[^\W\d]{{3,10}}\.? (?:de )?{_YEAR}",  # the month in another language
    rf"{_NAMED} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}|{_NAMED}[- ]{_YEAR}|{_YEAR}-{_NAMED}-{_DAY}",
    rf"{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",
)
_HEADING = re.compile(r"(?<![a-z])(?:(?:birth)?date|dob|born)(?![a-z])")
_TIME = r"(?:(?:T|,? )\d\d?:\d\d[\d:.]*(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[+-][\d:]+))?)?"
_DATE = rf"(?i)(?:[a-z]{{3,9}},? )?(?:{'|'.join(_SPELLINGS)}){_TIME}"


def are_dates(labels: Sequence[str]) -> bool:
    """Whether nearly all of a column's distinct cells are dates."""
    some = [label for label in labels[:50] if label not in GAPS_AMONG_NUMBERS]
    if not any(len(label) > 4 for label in some[:3]):
        return False
    return sum(bool(re.fullmatch(_DATE, label)) for label in some) > 0.8 * len(some)


def are_numbered_dates(name: str, numbers: Floats) -> bool:
    """Whether these are dates such as 20240131, or a spreadsheet's days under a date's heading."""
    if len(numbers) < 6 or 0 < abs(numbers.item(0)) < 1e4:
        return False
    if _HEADING.search(name.lower()):
        known = numbers[~np.isnan(numbers)]
        if len(known) and 1e4 < known.min() <= known.max() < 6e4:
            return True
    compact = 19e6 < numbers.item(0) < 21e6
    return compact and are_dates(as_text_cells(numbers).labels)
