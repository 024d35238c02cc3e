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

    # Genotypes and numbers look like noise to the library's test of prose, so that is turned off.
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(content, steps=1, chunk_size=1, threshold=100, cp_isolation=encodings).best()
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
    marks = [mark for mark in "\t;," if mark in text]
    if len(marks) == 1:  # the import would take longer than reading most tables
        return marks[0]
    from clevercsv import Detector

    dialect = Detector().detect(text, delimiters=marks or ["|", " "], method="consistency")
    return (dialect and dialect.delimiter) or ","


def records(some_lines: Iterable[bytes], separator: str) -> Iterator[list[str]]:
    """The tidied cells of each record."""
    text = (line.decode().strip() if separator == " " else line.decode() for line in some_lines)
    for record in csv.reader(text, delimiter=separator, skipinitialspace=True):
        yield tidy(record)


def tidy(cells: Iterable[str]) -> list[str]:
    stripped = list(map(str.strip, cells))
    return list(map(unguarded, stripped)) if "'" in "".join(stripped) else stripped
