"""VCF text, scanned for its few calls that are not 0/0.

htslib builds every call of every record, which takes tens of times as long on rare variants. It
also refuses the files that SnpEff writes without a ##fileformat line.
"""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Ints
from traitnet._core.compiled import kernel
from traitnet._core.errors import InputError, counted
from traitnet._core.files import extension, opened
from traitnet.io.cohort import calls
from traitnet.io.cohort.calls import CallBlock, Consumer, Fault, GenotypeFile
from traitnet.io.genotypes import plink
from traitnet.io.genotypes.variants import Site
from traitnet.io.genotypes.vcf import is_failure
from traitnet.io.tables.ids import first_repeat

_BLOCK_BYTES, _LONGEST_HEADER_LINE = 2**22, 2**26
_MOST_STRAY_LINES = 20  # such as a program's log above the header
_TAB, _NEWLINE, _RETURN, _COLON, _DOT, _SLASH, _BAR, _ZERO = b"\t\n\r:./|0"


def open_genotypes(path: Path) -> GenotypeFile | None:
    """The VCF, BCF or PLINK file at this path, or None if its name is none of those."""
    kind = extension(path.name.removesuffix(".bgz"))
    if kind == ".vcf":
        return _open_text(path)
    if kind == ".bcf":
        return calls.open_bcf(path)
    main = plink.main_file(path)
    return None if main is None else calls.open_plink(main)


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    with opened(path) as stream:
        unpacked = gzip.GzipFile(fileobj=stream) if path.suffix == ".bgz" else stream
        yield BufferedReader(cast(Any, unpacked), _BLOCK_BYTES)


def _open_text(path: Path) -> GenotypeFile:
    with _unpacked(path) as stream:
        header = _header(stream, path)
    samples = header[-1].rstrip().split("\t")[9:]
    if repeat := first_repeat(samples):
        raise InputError(f"{path} lists the sample {samples[repeat[0]]!r} twice. Rename one.")

    def stream_calls(rows: Ints, consume: Consumer) -> None:
        person_of = np.full(len(samples) if len(rows) else 0, -1)
        person_of[rows] = np.arange(len(rows))
        with _unpacked(path) as stream:
            number = len(_header(stream, path)) + 1
            while lines := stream.readlines(_BLOCK_BYTES):
                consume(_block(lines, person_of, path, number))
                number += len(lines)

    return GenotypeFile(str(path), samples, "".join(header), stream_calls)


def _header(stream: IO[bytes], path: Path) -> list[str]:
    lines, stray = [], 0
    while stray <= _MOST_STRAY_LINES and (line := stream.readline(_LONGEST_HEADER_LINE)):
        lines.append(line.decode("utf-8-sig", "replace"))
        if lines[-1].startswith("#CHROM\t") and "\r" not in lines[-1].rstrip():
            return lines
        stray += not line.startswith(b"#")
    raise InputError(
        f"{path} has no #CHROM line with tabs between its fields, as a VCF file must. Check that "
        "it is plain UTF-8 text with LF or CRLF line ends, and is named .vcf.gz if compressed."
    )


def _block(lines: list[bytes], person_of: Ints, path: Path, first_number: int) -> CallBlock:
    sites, infos, faults, texts, numbers = [], [], [], [], []
    called = len(person_of) > 0
    for number, line in enumerate(lines, first_number):
        rest = line.split(b"\t", 9)[-1] if called else b""
        try:
            fields = line[: len(line) - len(rest)].decode(errors="replace").split("\t", 9)
            chromosome, position, name, reference, others, _, verdict, info = fields[:8]
            fault = Fault.FAILED if is_failure(verdict) else None
            if called and (len(fields) < 10 or not rest):
                raise ValueError
            if called and fields[8][:3] not in ("GT", "GT:"):
                fault, rest = Fault.UNCALLED, b""
            elif called and ":FT" in fields[8]:
                rest = _without_failed(rest, fields[8].split(":"))
            alleles = (reference, *others.split(",")) if others != "." else (reference,)
            sites.append(Site(name, chromosome, int(position), alleles))
        except (ValueError, IndexError):
            if not line.strip():
                continue
            raise _damaged(path, number, len(person_of)) from None
        infos.append(info.rstrip())
        faults.append(fault)
        texts.append(rest)
        numbers.append(number)
    text = np.frombuffer(b"".join([*texts, b"\n\n\n\n"]), dtype=np.uint8)
    found = np.empty((4, len(text) // 2), dtype=np.int32)
    count = _scan(text, np.cumsum([0, *map(len, texts)]), person_of, found)
    if count < 0:
        raise _damaged(path, numbers[~count], len(person_of))
    return CallBlock(sites, infos, faults, *found[:, :count])


def _without_failed(text: bytes, keys: list[str]) -> bytes:
    """A record's calls, with a gap for each that failed its own filter."""
    at = keys.index("FT") if "FT" in keys else len(keys)
    cells = [cell.split(b":") for cell in text.rstrip().split(b"\t")]
    kept = (b"." if x[at:] and is_failure(x[at].decode(errors="replace")) else x[0] for x in cells)
    return b"\t".join(kept) + b"\n"


def _damaged(path: Path, number: int, samples: int) -> InputError:
    return InputError(
        f"{path}, line {number} is damaged or cut short. A record needs tabs between its fields, "
        f"a whole number as its position, and a call such as 0/1 for each of "
        f"{counted(samples, 'sample')}."
    )


@kernel
def _scan(text: NDArray[np.uint8], starts: Ints, person_of: Ints, found: Ints) -> int:
    """Fill the site, person and alleles of each call. Returns their count, or ~site if damaged."""
    count, last = 0, len(person_of) - 1
    for site in range(len(starts) - 1):
        at, end, sample = starts[site], starts[site + 1], 0
        while at < end and sample <= last:
            call = text[at:]
            usual = (call[0] == _ZERO) & (call[2] == _ZERO) & (call[3] == _TAB)
            if usual & ((call[1] == _SLASH) | (call[1] == _BAR)) & (sample < last):
                at, sample = at + 4, sample + 1
                continue
            first, second, broken = -1, -1, False
            while (second < 0 and not broken) or text[at] in (_SLASH, _BAR):
                at += text[at] in (_SLASH, _BAR)
                begun, allele = at, 0
                if text[at] == _DOT:
                    at, allele, broken = at + 1, -1, True
                while allele >= 0 and _ZERO <= text[at] <= _ZERO + 9 and at < begun + 6:
                    at, allele = at + 1, 10 * allele + text[at] - _ZERO
                if at == begun:
                    return ~site
                if allele != second:
                    first, second = max(first, min(allele, second)), max(allele, second)
            if text[at] not in (_TAB, _COLON, _NEWLINE, _RETURN):
                return ~site
            while text[at] != _TAB and text[at] != _NEWLINE:
                at += 1
            if broken:
                first = second = -1
            elif first < 0:
                first = second
            if (first or second) and person_of[sample] >= 0:
                found[0, count], found[1, count] = site, person_of[sample]
                found[2, count], found[3, count] = first, second
                count += 1
            at, sample = at + 1, sample + 1
        while at < end and text[at] in (_TAB, _NEWLINE, _RETURN):
            at += 1
        if end > starts[site] and (sample <= last or at < end):
            return ~site
    return count
