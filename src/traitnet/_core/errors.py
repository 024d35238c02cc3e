"""What we tell users: errors, notes, and the phrases that they share."""

import difflib
import logging
from collections.abc import Collection, Iterable
from numbers import Integral, Real

from traitnet._core.spelling import spelt

# Notes go here: `info` for what was done, `warning` for what may change a conclusion.
log = logging.getLogger("traitnet")


class InputError(ValueError):
    """Bad input. The message gives the value, the place and the way out."""

    def __str__(self) -> str:
        return spelt(super().__str__())


def _spell_note(record: logging.LogRecord) -> bool:
    record.msg, record.args = spelt(record.getMessage()), ()
    return True


log.addFilter(_spell_note)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return ", ".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(kind: str, name: object, known: Collection[str], place: str = "") -> InputError:
    """The error for a name that is not among the known ones, with the nearest if one is near."""
    by_lower_case = {option.lower(): option for option in known}
    near = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.7)
    hint = f"Did you mean {by_lower_case[near[0]]!r}? " if near else ""
    where = f" in {place}" if place else ""
    return InputError(f"There is no {kind} {name!r}{where}. {hint}Choose from {listing(known)}.")


def require_choice(kind: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise unknown(kind, value, choices)


def require_range(option: str, value: float, low: float, high: float) -> None:
    if not (isinstance(value, Real) and low <= value <= high):
        raise InputError(f"{option} is {value!r}, but must be a number from {low:,} to {high:,}.")


def require_whole(option: str, value: int, low: int, high: int) -> None:
    require_range(option, value, low, high)
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise InputError(f"{option} is {value!r}, but must be a whole number.")
