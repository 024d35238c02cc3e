"""What an annotation says of an allele, and the spellings under which to look it up."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from traitnet._core.errors import log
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


def trimmed(position: int, reference: str, other: str) -> tuple[int, str, str]:
    """The change without the bases that both alleles share. No bases are written as ''."""
    if reference in _SINGLE and other in _SINGLE:
        return position, reference, other
    reference, other = reference.upper().strip("-"), other.upper().strip("-")
    while len(reference) > 1 < len(other) and reference[-1] == other[-1]:
        reference, other = reference[:-1], other[:-1]
    return without_prefix(position, reference, other)


def without_prefix(position: int, reference: str, other: str) -> tuple[int, str, str]:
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
