"""A file of annotations, as something in which to look up each variant."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError
from traitnet._core.files import extension
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.cohort.annotations import tables as columns
from traitnet.io.cohort.annotations.alleles import (
    Annotator,
    Chromosomes,
    Note,
    trimmed,
    without_prefix,
    worst_by_gene,
)
from traitnet.io.cohort.annotations.gene_regions import GeneRegions
from traitnet.io.cohort.annotations.info_fields import InfoFields
from traitnet.io.cohort.annotations.scores import Score
from traitnet.io.cohort.annotations.tables import VariantTable
from traitnet.io.cohort.calls import CallBlock
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.cohort.vcf_text import open_genotypes
from traitnet.io.genotypes.variants import Site
from traitnet.io.options import TableSource

_BASES = r"([ACGTNacgtn]+|-)"
_PLACED = re.compile(rf"(.+?)[:_-](\d+)[:_-]{_BASES}[:_/>-]{_BASES}((?:/{_BASES})*)(?:_b\d+)?")


def read_annotations(source: TableSource, options: GeneOptions, any_order: bool) -> Annotator:
    """`any_order` is for genotypes that may have either allele first, as PLINK's do."""
    if not isinstance(source, pd.DataFrame):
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
            fields = InfoFields(sites.header, sites.source, options, score)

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
        self.by_name: dict[tuple[str, str], list[Note]] = defaultdict(list)  # and allele, if given
        self._bare: dict[str, str] = {}

    def add(
        self, chromosome: str, position: int, old: str, new: str, notes: Sequence[Note]
    ) -> None:
        if chromosome not in self._bare:
            self._bare[chromosome] = chromosome_name(chromosome)
        self._by_change[self._bare[chromosome], *trimmed(position, old, new)] += notes

    def finished(self, source: str) -> "_Lookup":
        self._chromosomes = Chromosomes(self._bare, source)
        return self

    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        return [worst_by_gene(self._find(site, allele)) for allele in site.alleles[1:]]

    def _find(self, site: Site, allele: str) -> Sequence[Note]:
        chromosome, reference = self._chromosomes[site.chromosome], site.alleles[0]
        change = trimmed(site.position, reference, allele)
        if found := self._by_change.get((chromosome, *change)):
            return found
        # In a repeat, ANNOVAR and VEP may place an indel after the shared bases.
        others = [without_prefix(site.position, reference, allele)]
        others += [(change[0], change[2], change[1])] if self._any_order else []
        for other in others:
            if found := self._by_change.get((chromosome, *other)):
                return found
        # A name alone cannot tell which of several alleles is meant.
        spellings = [allele, change[2] or "-", allele[1:] or "-"]
        if len(site.alleles) == 2:
            spellings += ["", reference] if self._any_order else [""]
        names = (site.name, *site.name.split(";")) if self.by_name else ()
        return next(filter(None, (self.by_name.get((x, y)) for x in names for y in spellings)), ())


def _from_table(table: VariantTable, lookup: _Lookup) -> _Lookup:
    chromosomes = table.text(columns.CHROMOSOME)
    old, new = table.text(columns.REFERENCE), table.text(columns.ALTERNATIVE)
    if chromosomes and old and new and (positions := table.positions()):
        rows = zip(chromosomes, positions, old, new, table.notes, strict=True)
        for chromosome, at, *change, notes in rows:
            # An insertion is listed at the base before it.
            lookup.add(chromosome, at + (change[0] == "-"), change[0], change[1], notes)
    elif names := table.text(columns.VARIANT):
        for name, allele, notes in zip(names, new or [""] * len(names), table.notes, strict=True):
            if match := _PLACED.fullmatch(name):
                other = allele if match[5] else match[4]
                lookup.add(match[1], int(match[2]), match[3], other, notes)
            elif name not in ("", "."):
                lookup.by_name[name, allele.upper()] += notes
    else:
        way_out = "Add one called variant, with ids or 1:1000:A:G, or four: chr, pos, ref and alt."
        raise table.lacks("variants", way_out)
    return lookup.finished(table.grid.source)
