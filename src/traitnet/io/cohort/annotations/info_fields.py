"""Annotations inside a VCF file: VEP's CSQ, SnpEff's ANN, bcftools' BCSQ, or ANNOVAR's."""

import math
import re
from collections.abc import Sequence

from traitnet._core.errors import InputError, unknown
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.annotations.alleles import (
    NOT_ALLELES,
    Annotator,
    Note,
    allele_value,
    info_value,
    leftmost,
    without_prefix,
    worst_by_gene,
)
from traitnet.io.cohort.annotations.annovar import AnnovarFields, gene_model
from traitnet.io.cohort.annotations.scores import Score, number_in
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.genotypes.variants import Site
from traitnet.io.tables import headings

_INFO = re.compile(r"^##INFO=<ID=([^,>]+)(.*)", re.MULTILINE)
_FIELDS = re.compile(r"""(?:Format|annotations): *'?([^"']*\|[^"']*)""")
_GENES = ("symbol", "genename", "gene", "geneid")
_CHANGE = re.compile(r"(\d+)[A-Za-z]+>([A-Za-z]+)")
_COMPOUND = re.compile(r"-[^-]+:\d+_.*")  # SnpEff's C-chr1:123_A>T is C, beside another variant

Entries = list[list[str]]


def fields_of(header: str, source: str, options: GeneOptions, score: Score) -> Annotator:
    """The annotations that a VCF file with this header holds."""
    declared, asked = dict(_INFO.findall(header)), options.get("gene_column")
    if (model := gene_model(declared, asked)) and (asked or not _listed_fields(declared)[1]):
        return AnnovarFields(declared, model, source, options, score)
    return InfoFields(header, source, options, score)


def _listed_fields(declared: dict[str, str]) -> tuple[str, list[str]]:
    """The INFO key that lists consequences, under any name, and the fields of each entry."""
    for key in ("CSQ", "ANN", "vep", "BCSQ", *declared):
        if match := _FIELDS.search(declared.get(key, "")):
            fields = [name.strip() for name in match[1].split("|")]
            if not {"consequence", "annotation"}.isdisjoint(map(headings.key, fields)):
                return key, fields
    return "", []


class InfoFields:
    def __init__(
        self, header: str, source: str, options: GeneOptions, score: Score | None = None
    ) -> None:
        self._source, self._declared = source, dict(_INFO.findall(header))
        self._key, self._fields = _listed_fields(self._declared)
        at = {headings.key(name): i for i, name in enumerate(self._fields)}
        self._genes = [at[key] for key in _GENES if key in at]
        consequence = at.get("consequence", at.get("annotation"))
        if consequence is None or not self._genes or not at.keys() & {"allele", "dnachange"}:
            raise InputError(
                f"{source} does not say which gene each variant is in. Give --annotations, or "
                "annotate it with VEP, SnpEff, ANNOVAR or bcftools, keeping allele, consequence "
                "and gene."
            )
        self._allele, self._number = at.get("allele"), at.get("allelenum")
        self._change = at.get("dnachange", 0)
        self._consequence = consequence
        # Only SnpEff's terms leave unsaid that a transcript is non-coding.
        self._coding = at.get("hgvsc") if "annotation" in at else None
        self._feature = at.get("featuretype")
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
        effect, score, frequency = self._effect(entry), math.nan, math.nan
        if name := self._score.name:
            worst = self._score.worst_in(self._text(name, entry, site, info, allele))
            score = self._score.oriented(worst, effect)
        if name := self._frequency:
            frequency = number_in(self._text(name, entry, site, info, allele), name)
        return [Note(gene, effect, score, frequency) for gene in genes.split("&")]

    def _effect(self, entry: list[str]) -> Consequence:
        terms = entry[self._consequence]
        # SnpEff marks a residue's contacts even for a synonymous change, which has its own entry.
        if _field(entry, self._feature) == "interaction":
            return Consequence.SILENT
        if _field(entry, self._coding).startswith("n."):
            terms += "&non_coding_transcript_variant"
        return effect_of(terms)

    def _gene(self, entry: list[str]) -> str:
        return next(filter(None, (entry[i] for i in self._genes)), "")

    def _text(self, name: str, entry: list[str], site: Site, info: str, allele: int) -> str:
        if name in self._fields:
            return entry[self._fields.index(name)]
        return allele_value(info, name, self._declared[name], site, allele)

    def _by_allele(self, entries: Entries, site: Site) -> list[Entries]:
        """The entries about each alternative allele. Some may be about one that was split off."""
        alleles = site.alleles[1:]
        if self._number is not None and len(alleles) > 1:
            numbers = list(map(str, range(1, len(site.alleles))))
            if all(x[self._number] in numbers for x in entries):  # else alleles were removed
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
        unmatched = (x for x, name in zip(alleles, spellings, strict=True) if not about(name))
        if present - set(spellings) and any(
            len(x + site.alleles[0]) > 2 for x in unmatched if x not in NOT_ALLELES
        ):
            raise InputError(
                "Its alleles are not those of the record. Split the record, and then annotate it."
            )
        return list(map(about, spellings))

    def _allele_of(self, entry: list[str], site: Site) -> str:
        """As written. BCSQ has it only in a change of coding DNA; '' then stands for any."""
        if self._allele is not None:
            return _COMPOUND.sub("", entry[self._allele]).upper()
        changes = _CHANGE.findall(_field(entry, self._change))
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
        notes = [Note(self._gene(x), self._effect(x)) for x in entries]
        return frozenset(x for x in worst_by_gene(notes) if x.effect != Consequence.SILENT)

    def _spellings(self, site: Site) -> list[list[str]]:
        """VEP drops the first base if all alleles share it, or with --minimal, all shared bases."""
        reference, *others = (allele.upper() for allele in site.alleles)
        minimal = [leftmost(*without_prefix(0, reference, x))[2] or "-" for x in others]
        bases = [other for other in others if other.isalpha()]
        anchored = all(x[0] == reference[0] for x in bases)
        if anchored and any(len(x) != len(reference) for x in bases):
            short = [(x[1:] or "-") if x in bases else x for x in others]
            is_vep = self._allele is not None and self._fields[self._consequence] == "Consequence"
            return [short, others, minimal] if is_vep else [others]
        return [others, minimal]


def _field(entry: list[str], at: int | None) -> str:
    return "" if at is None or at >= len(entry) else entry[at]
