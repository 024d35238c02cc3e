"""Annotations inside a VCF file: VEP's CSQ, SnpEff's ANN and bcftools' BCSQ."""

import math
import re
from collections.abc import Sequence

from traitnet._core.errors import InputError, unknown
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.annotations.alleles import Note, info_value, trimmed, worst_by_gene
from traitnet.io.cohort.annotations.scores import Score, number_in
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.genotypes.variants import Site
from traitnet.io.tables import headings

_INFO = re.compile(r"^##INFO=<ID=([^,>]+)(.*)", re.MULTILINE)
_FIELDS = re.compile(r"""(?:Format|annotations): *'?([^"']*\|[^"']*)""")
_GENES = ("symbol", "genename", "gene", "geneid")
_CHANGE = re.compile(r"(\d+)[A-Za-z]+>([A-Za-z]+)")

Entries = list[list[str]]


class InfoFields:
    def __init__(
        self, header: str, source: str, options: GeneOptions, score: Score | None = None
    ) -> None:
        self._source, self._declared = source, dict(_INFO.findall(header))
        listed = (
            (x, _FIELDS.search(self._declared.get(x, ""))) for x in ("CSQ", "ANN", "vep", "BCSQ")
        )
        self._key, match = next((pair for pair in listed if pair[1]), ("", None))
        self._fields = [name.strip() for name in match[1].split("|")] if match else []
        at = {headings.key(name): i for i, name in enumerate(self._fields)}
        self._genes = [at[key] for key in _GENES if key in at]
        consequence = at.get("consequence", at.get("annotation"))
        if consequence is None or not self._genes or not at.keys() & {"allele", "dnachange"}:
            raise InputError(
                f"{source} does not say which gene each variant is in. Give --annotations, or "
                "annotate it with VEP, SnpEff or bcftools, keeping allele, consequence and gene."
            )
        self._allele, self._number = at.get("allele"), at.get("allelenum")
        self._change = at.get("dnachange", 0)
        self._consequence = consequence
        if name := options.get("gene_column"):
            if name not in self._fields:
                raise unknown("field", name, self._fields, source)
            self._genes = [self._fields.index(name)]
        self._score, self._frequency = score or Score(options), options.get("frequency", "")
        for name in (self._score.name, self._frequency):
            if name and name not in self._fields and name not in self._declared:
                raise unknown("field", name, [*self._fields, *self._declared], source)

    def entries(self, info: str) -> list[list[str]]:
        """The fields of each transcript and allele."""
        # BCSQ's `@123` is left out: its carriers are counted at the record that it points to.
        return [x.split("|") for x in info_value(info, self._key).split(",") if "|" in x]

    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        try:
            return [
                worst_by_gene(
                    [x for entry in entries for x in self._noted(entry, site, info, allele)]
                )
                for allele, entries in enumerate(self._by_allele(self.entries(info), site))
            ]
        except (InputError, IndexError, ValueError) as error:
            why = error if isinstance(error, InputError) else "It does not fit the header."
            place = f"{self._source}, {self._key} at {site.chromosome}:{site.position}"
            raise InputError(f"{place}: {why}") from error

    def _noted(self, entry: list[str], site: Site, info: str, allele: int) -> list[Note]:
        if not (genes := self._gene(entry)):
            return []
        effect, score, frequency = effect_of(entry[self._consequence]), math.nan, math.nan
        if name := self._score.name:
            worst = self._score.worst_in(self._text(name, entry, site, info, allele))
            score = self._score.oriented(worst, effect)
        if name := self._frequency:
            frequency = number_in(self._text(name, entry, site, info, allele), name)
        return [Note(gene, effect, score, frequency) for gene in genes.split("&")]

    def _gene(self, entry: list[str]) -> str:
        return next(filter(None, (entry[i] for i in self._genes)), "")

    def _text(self, name: str, entry: list[str], site: Site, info: str, allele: int) -> str:
        if name in self._fields:
            return entry[self._fields.index(name)]
        text, declared = info_value(info, name).replace("None", "."), self._declared[name]
        with_reference = "Number=R" in declared
        # SnpSift declares a value for each allele, but writes one for each transcript.
        by_allele = with_reference or ("Number=A" in declared and len(site.alleles) > 2)
        if not by_allele or "," not in text:
            return text
        if len(values := text.split(",")) != len(site.alleles) - 1 + with_reference:
            raise InputError(
                f"{name} has {len(values)} values for {len(site.alleles) - 1} alternative alleles. "
                "Split the record before annotating it."
            )
        return values[allele + with_reference]

    def _by_allele(self, entries: Entries, site: Site) -> list[Entries]:
        """The entries about each alternative allele. Some may be about one that was split off."""
        alleles = site.alleles[1:]
        if self._number is not None and len(alleles) > 1:
            numbers = map(str, range(1, len(site.alleles)))
            return [[x for x in entries if x[self._number] == number] for number in numbers]
        if len(alleles) < 2 and not "".join(alleles).isalpha():  # <DEL> is called "deletion"
            return [entries] * len(alleles)
        named = [self._allele_of(entry, site) for entry in entries]
        # SnpEff also lists changes from a germline allele to a tumour's, as G-C.
        present = {name for name in named if name.isalpha() or name == "-"}
        if len(alleles) == 1 and {alleles[0]} == set(named):
            return [entries]
        spellings = max(self._spellings(site), key=lambda some: len(present.intersection(some)))
        if len(set(spellings)) < len(spellings):
            raise InputError(
                "Two alleles are written alike. Run VEP with --allele_number, or split the record "
                "before annotating it."
            )
        pairs = list(zip(named, entries, strict=True))

        def about(name: str) -> Entries:
            return [entry for allele, entry in pairs if allele in (name, "")]

        if len(alleles) == 1 and present - {spellings[0]}:
            plain = len(site.alleles[0]) == len(alleles[0]) == 1
            if not plain or not (spellings[0] in present or present <= set("ACGT")):
                names = sorted(present, key=lambda name: (name != spellings[0], name))
                return [self._after_splitting(list(map(about, names)), site)]
        return list(map(about, spellings))

    def _allele_of(self, entry: list[str], site: Site) -> str:
        """As written. BCSQ has it only in a change of coding DNA; '' then stands for any."""
        if self._allele is not None:
            return entry[self._allele].upper()
        changes = _CHANGE.findall("".join(entry[self._change : self._change + 1]))
        at_site = [allele for position, allele in changes if int(position) == site.position]
        return str((at_site or [allele for _, allele in changes] or [""])[0]).upper()

    def _after_splitting(self, choices: list[Entries], site: Site) -> Entries:
        """Splitting trims alleles, so that one may take another's name. Its length still tells."""
        change = len(site.alleles[1]) - len(site.alleles[0])
        in_frame = "frameshift" if change else "frameshift|inframe"
        impossible = re.compile("inframe|missense|synonymous" if change % 3 else in_frame)
        fitting = [
            choice
            for choice in choices
            if not any(impossible.search(x[self._consequence]) for x in choice)
        ]
        if len({self._harm(choice) for choice in fitting}) != 1:
            raise InputError(
                "It is about alleles that the record no longer has, and which is this one cannot "
                "be told. Annotate the file after splitting and normalising its records."
            )
        return fitting[0]

    def _harm(self, entries: Entries) -> frozenset[Note]:
        notes = [Note(self._gene(x), effect_of(x[self._consequence])) for x in entries]
        return frozenset(x for x in worst_by_gene(notes) if x.effect != Consequence.SILENT)

    def _spellings(self, site: Site) -> list[list[str]]:
        """VEP drops the first base if all alleles share it, or with --minimal, all shared bases."""
        reference, *others = (allele.upper() for allele in site.alleles)
        minimal = [trimmed(0, reference, other)[2] or "-" for other in others]
        bases = [other for other in others if other.isalpha()]
        anchored = all(x[0] == reference[0] for x in bases)
        if anchored and any(len(x) != len(reference) for x in bases):
            short = [(x[1:] or "-") if x in bases else x for x in others]
            is_vep = self._allele is not None and self._fields[self._consequence] == "Consequence"
            return [short, others, minimal] if is_vep else [others]
        return [others, minimal]
