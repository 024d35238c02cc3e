"""The usual records of a large VCF file, from its text straight to packed calls.

Those have two alleles and whole diploid calls. Every other record is left to htslib.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import IO, NamedTuple

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.compiled import kernel
from traitnet.data.packed.calls import Bytes
from traitnet.io.genotypes.variants import Site

CONTIG = re.compile(rb"\w[\w.:*|+-]*")
_CHUNK_BYTES = 2**22
_TAB, _NEWLINE, _RETURN, _DOT, _SLASH, _ZERO, _COLON, _BAR = b"\t\n\r./0:|"
_NO_CALL, _ODD = 1, 4  # a bed file's code, and a bit that none of its codes has


class Records(NamedTuple):
    """Lines of a file."""

    sites: list[Site | None]  # None for a line that is not usual
    calls: Bytes  # (lines, bytes), as in a bed file
    others: list[bytes]  # the lines that are not usual


def records_in(
    stream: IO[bytes], samples: int, hard_calls: bool, fails: Callable[[str], bool]
) -> Iterator[Records]:
    """The rest of the stream, which is past the header. `fails` judges a FILTER."""
    width = -(-samples // 4)
    codes = np.zeros(4 * width, np.uint8)
    for text, size in _whole_lines(stream):
        letters, start = np.frombuffer(text, np.uint8, size), 0
        while start < size:
            most = 1 + size // (2 * samples + 16)
            calls, ends = np.empty((most, width), np.uint8), np.empty((most, 2), np.int64)
            count = _parse(letters, start, samples, codes, calls, ends)
            found = Records([], calls[:count], [])
            for head, end in ends[:count].tolist():
                site = _site(text[start:head].decode(), hard_calls, fails) if head else None
                found.sites.append(site)
                if site is None:
                    found.others.append(text[start:end])
                start = end
            yield found


def _whole_lines(stream: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Texts, each with the size of its whole lines. A cut line comes apart, to spare a copy."""
    while text := stream.read(_CHUNK_BYTES):
        yield text, (size := text.rfind(b"\n") + 1)
        if line := (text[size:] + stream.readline()).rstrip(b"\r\n"):
            yield line + b"\n", len(line) + 1


def _site(head: str, hard_calls: bool, fails: Callable[[str], bool]) -> Site | None:
    chromosome, position, name, reference, other, _, verdict, _, fields = head.split("\t")
    alleles = _alleles(reference, other)
    if alleles and name and position.isdecimal() and _is_usual(chromosome, fields, hard_calls):
        return Site(
            name, chromosome, int(position), alleles, "", 0, 0, (), verdict * fails(verdict)
        )
    return None


@lru_cache(maxsize=4096)
def _alleles(reference: str, other: str) -> tuple[str, str] | None:
    return (reference.upper(), other.upper()) if reference.isalpha() and other.isalpha() else None


@lru_cache(maxsize=256)
def _is_usual(chromosome: str, fields: str, hard_calls: bool) -> bool:
    first, *others = fields.split(":")
    needed = "FT" in others or ("DS" in others and not hard_calls)
    return first == "GT" and not needed and bool(CONTIG.fullmatch(chromosome.encode()))


@kernel
def _parse(text: Bytes, at: int, samples: int, codes: Bytes, calls: Bytes, ends: Ints) -> int:
    """How many lines were read. `ends` gets FORMAT's, or 0 if a call is odd; and the line's."""
    line = 0
    while line < len(calls) and at < len(text):
        tabs = 0
        while at + 1 < len(text) and text[at] <= _RETURN and text[at] != _TAB:
            at += 1  # a blank line goes with the next
        while tabs < 9 and text[at] != _NEWLINE:
            tabs += text[at] == _TAB
            at += 1
        head, last = at - 1, at + 4 * samples - 1
        if tabs < 9:
            end = 0
        elif last < len(text) and text[last] == _NEWLINE and _bare_calls(text[at:], samples, codes):
            end = last
        else:
            end = _any_calls(text, at, samples, codes)
        if end:
            at, row = end, calls[line]
            for i in range(len(row)):
                j = np.uint64(4 * i)
                row[np.uint64(i)] = (
                    codes[j]
                    | codes[j + np.uint64(1)] << 2
                    | codes[j + np.uint64(2)] << 4
                    | codes[j + np.uint64(3)] << 6
                )
        while text[at] != _NEWLINE:
            at += 1
        at += 1
        ends[line, 0], ends[line, 1] = head if end else 0, at
        line += 1
    return line


@kernel
def _code(first: int, between: int, second: int) -> int:
    """That of a call such as 0/1, or else one with the bit _ODD. Without branches, for speed."""
    digits = (first | 1 == _ZERO + 1) & (second | 1 == _ZERO + 1)
    dots = (first == _DOT) & (second == _DOT)
    whole = ((between == _SLASH) | (between == _BAR)) & (digits | dots)
    code = (~(first & second) & 1) << 1 | ~(first | second) & 1
    return (_NO_CALL if dots else code) | (0 if whole else _ODD)


@kernel
def _bare_calls(text: Bytes, samples: int, codes: Bytes) -> bool:
    """Whether the text starts with so many calls of three letters, with tabs between them."""
    seen = np.uint8(0)
    for i in range(samples - 1):
        j = np.uint64(4 * i)
        code = _code(text[j], text[j + np.uint64(1)], text[j + np.uint64(2)])
        codes[np.uint64(i)] = code
        seen = np.uint8(seen | code | (0 if text[j + np.uint64(3)] == _TAB else _ODD))
    last = 4 * samples - 4
    codes[samples - 1] = _code(text[last], text[last + 1], text[last + 2])
    return bool((seen | codes[samples - 1]) < _ODD)


@kernel
def _any_calls(text: Bytes, at: int, samples: int, codes: Bytes) -> int:
    """Where the line ends, if it has so many usual calls, perhaps with further fields; else 0."""
    for i in range(samples):
        code = _code(text[at], text[at + 1], text[at + 2]) if at + 3 < len(text) else _ODD
        if code < _ODD:
            codes[i] = code
            at += 3
        elif text[at] == _DOT:
            codes[i] = _NO_CALL
            at += 1
        else:
            return 0
        if text[at] == _COLON:
            while text[np.uint64(at)] > _NEWLINE:
                at += 1
        elif text[at] == _RETURN:
            at += 1
        if text[at] != (_TAB if i < samples - 1 else _NEWLINE):
            return 0
        at += 1
    return at - 1
