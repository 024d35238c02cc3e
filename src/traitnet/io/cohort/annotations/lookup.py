"""A file of annotations, as something in which to look up each variant."""

import re
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from traitnet._core.errors import InputError
from traitnet._core.files import extension
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.cohort.annotations import tables as columns
from traitnet.io.cohort.annotations.alleles import (
    Annotator,
    Chromosomes,
    Note,
    leftmost,
    span,
    spellings,
    worst_by_gene,
)
from traitnet.io.cohort.annotations.gene_regions import GeneRegions
from traitnet.io.cohort.annotations.info_fields import fields_of
from traitnet.io.cohort.annotations.scores import Score
from traitnet.io.cohort.annotations.tables import VariantTable
from traitnet.io.cohort.calls import CallBlock
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.cohort.vcf_text import open_genotypes
from traitnet.io.genotypes.variants import Site
from traitnet.io.options import TableSource

_BASES = r"([ACGTNacgtn]+|-)"
_PLACED = re.compile(rf"(.+?)[:_-](\d+)[:_-]{_BASES}[:_/>-]{_BASES}((?:/{_BASES})*)(?:_b\d+)?")
_LOCATION = re.compile(r"(.+):(\d+)(?:-(\d+))?")
_WORD = re.compile("^[a-z_]*[eiou]")  # such as deletion, which VEP writes for <DEL>
_STRUCTURAL = {"<DEL": ("DELETION", ""), "<DUP": ("DUPLICATION",), "<INV": ("INVERSION",)}


def read_annotations(source: TableSource, options: GeneOptions, any_order: bool) -> Annotator:
    """`any_order` is for genotypes that may have either allele first, as PLINK's do."""
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        if extension(path) == ".bed":
            if given := [
                x for x in ("score", "worse", "frequency", "gene_column") if options.get(x)
            ]:
                flag = "--" + given[0].replace("_", "-")
                raise InputError(f"{flag} needs annotations by variant, but {path} has regions.")
            return GeneRegions(path)
        if sites := open_genotypes(path):
            score, lookup = Score(options), _Lookup(any_order)
            fields = fields_of(sites.header, sites.source, options, score)

            def add(block: CallBlock) -> None:
                for site, info in zip(block.sites, block.infos, strict=True):
                    for allele, notes in enumerate(fields.notes(site, info), 1):
                        change = site.position, site.alleles[0], site.alleles[allele]
                        lookup.add(site.chromosome, *change, notes)

            sites.stream(np.arange(0), add)
            score.check()
            return lookup.finished(sites.source)
    return _from_table(VariantTable(source, options), _Lookup(any_order))


class _Lookup:
    def __init__(self, any_order: bool) -> None:
        self._any_order = any_order
        self._by_change: dict[tuple[str, int, str, str], list[Note]] = defaultdict(list)
        self._by_span: dict[tuple[str, int, int, str], list[Note]] = defaultdict(list)
        self.by_name: dict[tuple[str, str], list[Note]] = defaultdict(list)  # and allele, if given
        self._bare: dict[str, str] = {}

    def add(
        self, chromosome: str, position: int, old: str, new: str, notes: Sequence[Note]
    ) -> None:
        self._by_change[self._named(chromosome), *leftmost(position, old, new)] += notes

    def add_span(
        self, chromosome: str, first: int, last: int, new: str, notes: Sequence[Note]
    ) -> None:
        """A change whose reference bases are not given. `new` may be a word such as deletion."""
        self._by_span[self._named(chromosome), first, last, new.upper().strip("-")] += notes

    def _named(self, chromosome: str) -> str:
        if chromosome not in self._bare:
            self._bare[chromosome] = chromosome_name(chromosome)
        return self._bare[chromosome]

    def finished(self, source: str) -> "_Lookup":
        self._chromosomes = Chromosomes(self._bare, source)
        return self

    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        return [worst_by_gene(self._find(site, info, x)) for x in range(1, len(site.alleles))]

    def _find(self, site: Site, info: str, number: int) -> Sequence[Note]:
        chromosome = self._chromosomes[site.chromosome]
        reference, allele = site.alleles[0], site.alleles[number]
        changes = spellings(site.position, reference, allele)
        swapped = spellings(site.position, allele, reference) if self._any_order else []
        for at, old, new in changes + swapped:
            found = self._by_change.get((chromosome, *leftmost(at, old, new)))
            if found := found or self._by_span.get((chromosome, at, at + len(old) - 1, new)):
                return found
        if self._by_span and (words := _STRUCTURAL.get(allele[:4])):
            keys = ((chromosome, *span(site, info, number), word) for word in words)
            if found := next(filter(None, map(self._by_span.get, keys)), None):
                return found
        # A name alone cannot tell which of several alleles is meant.
        written = [allele, *(new or "-" for _, _, new in changes)]
        if len(site.alleles) == 2:
            written += ["", reference] if self._any_order else [""]
        names = (site.name, *site.name.split(";")) if self.by_name else ()
        return next(filter(None, (self.by_name.get((x, y)) for x in names for y in written)), ())


def _from_table(table: VariantTable, lookup: _Lookup) -> _Lookup:
    chromosomes, names = table.text(columns.CHROMOSOME), table.text(columns.VARIANT)
    old, new = table.text(columns.REFERENCE), table.text(columns.ALTERNATIVE)
    places = table.text(["location"]) if table.by_vep and new else None
    if not places and chromosomes and old and new and (positions := table.positions()):
        ends = table.text(columns.END) if "0" in old else None
        rows = zip(chromosomes, positions, old, new, table.notes, strict=True)
        for row, (chromosome, at, before, after, notes) in enumerate(rows):
            if before == "0" and ends and ends[row].isdecimal():  # ANNOVAR's, for any bases
                lookup.add_span(chromosome, at, int(ends[row]), after, notes)
            else:  # An insertion is listed at the base before it.
                lookup.add(chromosome, at + (before == "-"), before, after, notes)
    elif names or places:
        cells = (x or [""] * len(table.notes) for x in (names, places, new))
        for name, place, allele, notes in zip(*cells, table.notes, strict=True):
            _add_named(lookup, name, place, allele, notes)
    else:
        way_out = "Add one called variant, with ids or 1:1000:A:G, or four: chr, pos, ref and alt."
        raise table.lacks("variants", way_out)
    return lookup.finished(table.grid.source)


def _add_named(lookup: _Lookup, name: str, place: str, allele: str, notes: Sequence[Note]) -> None:
    """VEP's Location outranks the position in its names, which differs between its releases."""
    match = _PLACED.fullmatch(name)
    if located := _LOCATION.fullmatch(place):
        first, last = sorted([int(located[2]), int(located[3] or located[2])])
        # Two bases are replaced, or else are those between which others are inserted.
        if last == first + 1 and not (match and len(match[3]) == len(match[4]) == 2):
            lookup.add_span(located[1], last, first, allele, notes)
        if not (match and match[3] == "-"):
            lookup.add_span(located[1], first, last, allele, notes)
    elif match:
        at = int(match[2]) + (match[3] == "-" and "/" not in name)  # only VEP's is the base after
        lookup.add(match[1], at, match[3], allele if match[5] else match[4], notes)
    if not match and name not in ("", "."):
        lookup.by_name[name, "" if _WORD.search(allele) else allele.upper()] += notes
