"""Annotations inside a VCF file: VEP's CSQ and SnpEff's ANN."""

import math
import re
from collections.abc import Sequence

from traitnet._core.errors import InputError, unknown
from traitnet.data.consequences import effect_of
from traitnet.io.cohort.annotations.alleles import Note, number_in, oriented, trimmed, worst_by_gene
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.genotypes.variants import Site
from traitnet.io.tables import headings

_INFO = re.compile(r"^##INFO=<ID=([^,>]+)(.*)", re.MULTILINE)
_FIELDS = re.compile(r"""(?:Format|annotations): *'?([^"']*\|[^"']*)""")
_GENES = ("symbol", "genename", "gene", "geneid")


class InfoFields:
    def __init__(self, header: str, source: str, options: GeneOptions) -> None:
        self._source, self._declared = source, dict(_INFO.findall(header))
        listed = ((x, _FIELDS.search(self._declared.get(x, ""))) for x in ("CSQ", "ANN", "vep"))
        self._key, match = next((pair for pair in listed if pair[1]), ("", None))
        self._fields = [name.strip() for name in match[1].split("|")] if match else []
        at = {headings.key(name): i for i, name in enumerate(self._fields)}
        self._genes = [at[key] for key in _GENES if key in at]
        consequence = at.get("consequence", at.get("annotation"))
        if consequence is None or "allele" not in at or not self._genes:
            raise InputError(
                f"{source} does not say which gene each variant is in. Give --annotations, or "
                "annotate it with VEP (CSQ) or SnpEff (ANN), keeping allele, consequence and gene."
            )
        self._allele, self._number = at["allele"], at.get("allelenum")
        self._consequence = consequence
        if name := options.get("gene_column"):
            if name not in self._fields:
                raise unknown("field", name, self._fields, source)
            self._genes = [self._fields.index(name)]
        self._score, self._frequency = options.get("score", ""), options.get("frequency", "")
        for name in (self._score, self._frequency):
            if name and name not in self._fields and name not in self._declared:
                raise unknown("field", name, [*self._fields, *self._declared], source)

    def entries(self, info: str) -> list[list[str]]:
        """The fields of each transcript and allele."""
        return [entry.split("|") for entry in _value(info, self._key).split(",") if "|" in entry]

    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        entries = self.entries(info)
        found: list[list[Note]] = [[] for _ in site.alleles[1:]]
        try:
            for allele, entry in zip(self._alleles_of(entries, site), entries, strict=True):
                gene = next(filter(None, (entry[i] for i in self._genes)), None)
                if allele is not None and gene:
                    score = oriented(self._read(self._score, entry, info, allele), self._score)
                    frequency = self._read(self._frequency, entry, info, allele)
                    effect = effect_of(entry[self._consequence])
                    found[allele].append(Note(gene, effect, float(score), frequency))
        except (InputError, IndexError, ValueError) as error:
            why = error if isinstance(error, InputError) else "It does not fit the header."
            place = f"{self._source}, {self._key} at {site.chromosome}:{site.position}"
            raise InputError(f"{place}: {why}") from error
        return list(map(worst_by_gene, found))

    def _read(self, name: str, entry: list[str], info: str, allele: int) -> float:
        if not name:
            return math.nan
        if name in self._fields:
            return number_in(entry[self._fields.index(name)], name)
        values = _value(info, name).replace("None", ".")
        by_allele = "Number=A" in self._declared[name] and "," in values
        return number_in(values.split(",")[allele] if by_allele else values, name)

    def _alleles_of(self, entries: list[list[str]], site: Site) -> list[int | None]:
        """Which alternative allele each entry is about. It may be one that was split off."""
        if self._number is not None and len(site.alleles) > 2:
            return [int(x[self._number]) - 1 if x[self._number] else None for x in entries]
        named = [entry[self._allele].upper() for entry in entries]
        spellings = max(self._spellings(site), key=lambda some: len(set(some).intersection(named)))
        if len(spellings) == 1 and not site.alleles[1].isalpha():  # <DEL> is called "deletion"
            return [0] * len(entries)
        if len(set(spellings)) < len(spellings):
            raise InputError(
                "Two alleles are written alike. Run VEP with --allele_number, or split the record "
                "before annotating it."
            )
        return [spellings.index(name) if name in spellings else None for name in named]

    def _spellings(self, site: Site) -> list[list[str]]:
        """VEP drops the first base if all alleles share it, or with --minimal, all shared bases."""
        reference, *others = (allele.upper() for allele in site.alleles)
        minimal = [trimmed(0, reference, other)[2] or "-" for other in others]
        bases = [other for other in others if other.isalpha()]
        anchored = all(x[0] == reference[0] for x in bases)
        if anchored and any(len(x) != len(reference) for x in bases):
            short = [(x[1:] or "-") if x in bases else x for x in others]
            is_vep = self._fields[self._consequence] == "Consequence"
            return [short, others, minimal] if is_vep else [others]
        return [others, minimal]


def _value(info: str, key: str) -> str:
    return f";{info}".partition(f";{key}=")[2].partition(";")[0]
