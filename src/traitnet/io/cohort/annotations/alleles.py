"""What an annotation says of an allele, and the spellings under which to look it up."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from traitnet._core.errors import InputError, log
from traitnet.data.cells import GAPS
from traitnet.data.consequences import Consequence
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.genotypes.variants import Site


class Note(NamedTuple):
    gene: str
    effect: Consequence
    score: float = math.nan
    frequency: float = math.nan


class Annotator(Protocol):
    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        """For each alternative allele."""


# Human chromosomes as PLINK numbers them, and the two names of the mitochondrion.
_ALIASES = ({"23", "X"}, {"24", "Y"}, {"26", "M", "MT"})
_SINGLE = frozenset("ACGT")
_NO_GENE = (GAPS | {"Unknown", "NONE", "UNKNOWN"}) - {"na", "nan"}  # those two are genes of the fly
_SPANNING = ("<DEL", "<DUP", "<INV", "<CN")
LAST_POSITION = 2**32
NOT_ALLELES = ("*", "<*>", "<NON_REF>")  # an overlapping deletion, or any other allele

Change = tuple[int, str, str]  # a position, and the bases there before and after


class Chromosomes(dict[str, str]):
    """The annotations' own name, without `chr`, for each name in the genotypes."""

    def __init__(self, written: Iterable[str], source: str) -> None:
        self._written, self._source = {chromosome_name(name): name for name in written}, source
        self._told: set[bool] = set()

    def __missing__(self, written: str) -> str:
        bare = chromosome_name(written)
        aliases = (other for names in _ALIASES if bare in names for other in sorted(names))
        name = next((x for x in (bare, *aliases) if x in self._written), bare)
        if self._written.get(name, written) != written and (name == bare) not in self._told:
            self._told.add(name == bare)
            theirs = self._written[name]
            log.info("Chromosome %s is taken for %s of %s.", written, theirs, self._source)
        self[written] = name
        return name


def info_value(info: str, key: str) -> str:
    return f";{info}".partition(f";{key}=")[2].partition(";")[0]


def allele_value(info: str, key: str, declared: str, site: Site, allele: int) -> str:
    """An INFO field's value for one alternative allele, counted from 0."""
    alleles = len(site.alleles) - 1
    # ANNOVAR repeats its keys for each allele.
    values = [x.partition(";")[0].replace("None", ".") for x in f";{info}".split(f";{key}=")[1:]]
    if len(values) >= alleles > 1:
        return values[allele - alleles]
    text, with_reference = "".join(values[-1:]), "Number=R" in declared
    # SnpSift declares a value for each allele, but writes one for each transcript.
    by_allele = with_reference or ("Number=A" in declared and alleles > 1)
    if not by_allele or "," not in text:
        return text
    if len(values := text.split(",")) != alleles + with_reference:
        raise InputError(
            f"{key} has {len(values)} values for {alleles} alternative alleles. Split the record "
            "before annotating it."
        )
    return values[allele + with_reference]


def genes_in(cell: str) -> list[str]:
    return [x for x in dict.fromkeys(re.split(r" *[;,] *", cell)) if x not in _NO_GENE]


def span(site: Site, info: str, allele: int) -> tuple[int, int]:
    """The first and last base that an allele changes. An insertion's last is before its first."""
    reference, other = site.alleles[0], site.alleles[allele]
    if other.isalpha():
        position, old, _ = trimmed(site.position, reference, other)
        return position, position + len(old) - 1
    if not other.startswith(_SPANNING):
        return site.position, site.position + len(reference) - 1
    lengths = info_value(info, "SVLEN").split(",")
    length, end = lengths[min(allele, len(lengths)) - 1].lstrip("-"), info_value(info, "END")
    if length.isdecimal() and (len(lengths) > 1 or not end.isdecimal()):
        end = str(site.position + int(length))
    if not end.isdecimal() or int(end) >= LAST_POSITION:
        raise InputError(
            f"{site.by_position} has no usable END or SVLEN, so its genes are not known. Add one."
        )
    return site.position + 1, max(int(end), site.position + 1)  # its position is the base before


def spellings(position: int, reference: str, other: str) -> list[Change]:
    """A change as written, without its first base, and at either end of a repeat."""
    if reference in _SINGLE and other in _SINGLE:
        return [(position, reference, other)]
    written = position, reference.upper(), other.upper()
    bare = (position + 1, written[1][1:], written[2][1:])
    anchored = [bare] if written[1][:1] == written[2][:1] else []
    return [trimmed(*written), leftmost(*without_prefix(*written)), *anchored, written]


def leftmost(position: int, reference: str, other: str) -> Change:
    """As `trimmed`, but the first base need not be the one before the change."""
    if reference in _SINGLE and other in _SINGLE:
        return position, reference, other
    reference, other = reference.upper().strip("-"), other.upper().strip("-")
    while reference and reference[-1] == other[-1:]:
        reference, other = reference[:-1], other[:-1]
    return without_prefix(position, reference, other)


def trimmed(position: int, reference: str, other: str) -> Change:
    """The change without the bases that both alleles share. No bases are written as ''."""
    if reference in _SINGLE and other in _SINGLE:
        return position, reference, other
    reference, other = reference.upper().strip("-"), other.upper().strip("-")
    while len(reference) > 1 < len(other) and reference[-1] == other[-1]:
        reference, other = reference[:-1], other[:-1]
    return without_prefix(position, reference, other)


def without_prefix(position: int, reference: str, other: str) -> Change:
    while reference and reference[0] == other[:1]:
        position, reference, other = position + 1, reference[1:], other[1:]
    return position, reference, other


def worst_by_gene(notes: Sequence[Note]) -> Sequence[Note]:
    """One note for each gene, from its worst-affected transcript."""
    if len(notes) < 2:
        return notes
    ranked = sorted(notes, key=lambda x: (-x.effect, -x.score if x.score == x.score else math.inf))
    worst: dict[str, Note] = {}
    for note in ranked:
        worst.setdefault(note.gene, note)
    return list(worst.values())
