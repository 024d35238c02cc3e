"""A BED file of genes. It says where a variant is, but not what it does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from traitnet._core.errors import InputError
from traitnet.data.consequences import Consequence
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io import text
from traitnet.io.cohort.annotations.alleles import LAST_POSITION, Chromosomes, Note, genes_in, span
from traitnet.io.genotypes.variants import Site

_BIN_BITS = 17
_NOT_REGIONS = (b"#", b"track ", b"browser ", b"track\t", b"browser\t")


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
        spans = (span(site, info, allele) for allele in range(1, len(site.alleles)))
        return [self._overlapping(chromosome, *bases) for bases in spans]

    def _overlapping(self, chromosome: str, first: int, last: int) -> list[Note]:
        """The bases count from 1, and a region's start from 0."""
        found = {
            note.gene: note
            for number in range((first - 1) >> _BIN_BITS, (last >> _BIN_BITS) + 1)
            for start, end, note in self._bins.get((chromosome, number), ())
            if start < last and first <= end
        }
        return list(found.values())


def _regions(path: Path) -> Iterator[tuple[str, int, int, str]]:
    lines = text.as_utf8(text.read_limited(path), str(path)).splitlines()
    used = [(i, x) for i, x in enumerate(lines, 1) if x.strip() and not x.startswith(_NOT_REGIONS)]
    for number, line in used:
        cells = text.tidy(line.decode().split("\t" if line.count(b"\t") > 2 else None))
        if number == used[0][0] and len(cells) > 3 and cells[1][:1].isalpha():
            continue  # a header
        try:
            start, end, gene = int(cells[1]), int(cells[2]), cells[3]
            if not 0 <= start <= end < LAST_POSITION or gene in ("", "."):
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
        for (offset, size), name in product(exons, genes_in(gene)):
            yield cells[0], start + offset, min(start + offset + size, end), name
