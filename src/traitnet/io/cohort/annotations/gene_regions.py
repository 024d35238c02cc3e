"""A BED file of genes. It says where a variant is, but not what it does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from traitnet._core.errors import InputError
from traitnet.data.consequences import Consequence
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io import text
from traitnet.io.cohort.annotations.alleles import Chromosomes, Note, info_value
from traitnet.io.genotypes.variants import Site

_BIN_BITS, _LAST_POSITION = 17, 2**32
_NOT_REGIONS = (b"#", b"track ", b"browser ", b"track\t", b"browser\t")
_SPANNING = ("<DEL", "<DUP", "<INV", "<CN")


class GeneRegions:
    def __init__(self, path: Path) -> None:
        self._bins: dict[tuple[str, int], list[tuple[int, int, Note]]] = defaultdict(list)
        written = set()
        for chromosome, start, end, gene in _regions(path):
            written.add(chromosome)
            region = start, end, Note(gene, Consequence.UNSPECIFIED)
            for number in range(start >> _BIN_BITS, (end >> _BIN_BITS) + 1):
                self._bins[chromosome_name(chromosome), number].append(region)
        if not written:
            raise InputError(
                f"{path} has no regions. Each needs a chromosome, start, end and gene."
            )
        self._chromosomes = Chromosomes(sorted(written), str(path))

    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        chromosome = self._chromosomes[site.chromosome]
        spans = (_span(site, info, allele) for allele in range(1, len(site.alleles)))
        return [self._overlapping(chromosome, *span) for span in spans]

    def _overlapping(self, chromosome: str, first: int, last: int) -> list[Note]:
        found = {
            note.gene: note
            for number in range(first >> _BIN_BITS, (last >> _BIN_BITS) + 1)
            for start, end, note in self._bins.get((chromosome, number), ())
            if start <= last and first < end
        }
        return list(found.values())


def _span(site: Site, info: str, allele: int) -> tuple[int, int]:
    """The first and last base that an allele changes, counted from 0 as in BED."""
    if not site.alleles[allele].startswith(_SPANNING):
        return site.position - 1, site.position + len(site.alleles[0]) - 2
    lengths = info_value(info, "SVLEN").split(",")
    length, end = lengths[min(allele, len(lengths)) - 1].lstrip("-"), info_value(info, "END")
    if length.isdecimal() and (len(lengths) > 1 or not end.isdecimal()):
        end = str(site.position + int(length))
    if not end.isdecimal() or int(end) >= _LAST_POSITION:
        raise InputError(
            f"{site.by_position} has no usable END or SVLEN, so its genes are not known. Add one."
        )
    return site.position, max(int(end) - 1, site.position)  # its position is the base before it


def _regions(path: Path) -> Iterator[tuple[str, int, int, str]]:
    lines = text.as_utf8(text.read_limited(path), str(path)).splitlines()
    used = [(i, x) for i, x in enumerate(lines, 1) if x.strip() and not x.startswith(_NOT_REGIONS)]
    for number, line in used:
        cells = text.tidy(line.decode().split("\t" if line.count(b"\t") > 2 else None))
        if number == used[0][0] and len(cells) > 3 and cells[1][:1].isalpha():
            continue  # a header
        try:
            start, end, gene = int(cells[1]), int(cells[2]), cells[3]
            if not 0 <= start <= end < _LAST_POSITION or gene in ("", "."):
                raise ValueError
            exons = [(0, end - start)]
            if len(cells) >= 12 and cells[9].isdigit() and cells[5] in ("+", "-", "."):
                sizes, offsets = (map(int, x.rstrip(",").split(",")) for x in cells[10:12])
                exons = list(zip(offsets, sizes, strict=True))
        except (ValueError, IndexError):
            raise InputError(
                f"{path}, line {number} is {' '.join(cells)[:80]!r}, but needs a chromosome, a "
                "start, a later end and a gene, separated by tabs."
            ) from None
        for offset, size in exons:
            yield cells[0], start + offset, min(start + offset + size, end), gene
