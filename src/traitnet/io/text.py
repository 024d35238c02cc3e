"""Bytes to text, and text to records."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, check_limit, read_bytes
from traitnet.io.results import unguarded

MAX_TABLE_BYTES = 2 * 2**30

_TOO_LARGE = "Split it, or give genotypes as PLINK or VCF files."
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_INVISIBLE = "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\0"


def read_limited(path: PathLike) -> bytes:
    return read_bytes(path, MAX_TABLE_BYTES, _TOO_LARGE)


def check_size(source: object, size: int) -> None:
    check_limit(source, size, MAX_TABLE_BYTES, _TOO_LARGE)


def decode(content: bytes) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without any byte-order mark."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=100,  # names and numbers look like noise to a test made for prose
        preemptive_behaviour=False,
    )
    # Text that is valid as UTF-8 is UTF-8, however the library ranks it.
    match = min(matches, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    if match is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)


def as_utf8(content: bytes, source: str) -> bytes:
    """The same text in UTF-8, with accents composed so that equal names compare equal."""
    end = _end_of_special_bytes(content)
    if not end:
        return content
    try:
        text = unicodedata.normalize("NFC", decode(content[:end]))
    except InputError as error:
        raise InputError(f"Cannot read {source}. {error}") from error
    for letter in _INVISIBLE:
        text = text.replace(letter, "")
    return text.replace("\N{NO-BREAK SPACE}", " ").encode() + memoryview(content)[end:]


def _end_of_special_bytes(content: bytes, step: int = 2**16) -> int:
    """Where only ASCII follows. A large table is mostly that, which needs no decoding."""
    for start in reversed(range(0, len(content), step)):
        piece = content[start : start + step]
        if not piece.isascii() or b"\0" in piece:
            return start + step
    return 0


def lines(content: bytes, start: int = 0) -> Iterator[bytes]:
    return (match[0] for match in _LINE.finditer(content, start))


def find_separator(sample: Iterable[bytes]) -> str:
    """The separator of these lines; a space stands for any run of spaces."""
    text = "\n".join(line[:2000].decode(errors="ignore").rstrip("\r\n") for line in sample)
    # One line's spaces may be those of a name; a separator is in most lines.
    rare = [
        m for m in "| " if 2 * sum(m in line for line in text.split("\n")) > text.count("\n") + 1
    ]
    candidates = [mark for mark in "\t;," if mark in text] or rare
    if len(candidates) < 2:  # nothing to choose, so spare the import
        return candidates[0] if candidates else ","
    import clevercsv

    dialect = clevercsv.Detector().detect(text, delimiters=candidates, method="consistency")
    return (dialect.delimiter if dialect else "") or candidates[0]


def records(some_lines: Iterable[bytes], separator: str) -> Iterator[list[str]]:
    """The tidied cells of each record."""
    text = (line.decode().strip() if separator == " " else line.decode() for line in some_lines)
    for record in csv.reader(text, delimiter=separator, skipinitialspace=True):
        yield tidy(record)


def tidy(cells: Iterable[str]) -> list[str]:
    stripped = list(map(str.strip, cells))
    return list(map(unguarded, stripped)) if "'" in "".join(stripped) else stripped
