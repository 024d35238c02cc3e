"""Chromosomes: their names, which is X, and the places that markers' names spell."""

import re
from collections.abc import Collection

from traitnet.data.dataset import Variable
from traitnet.data.genome import Genome, Locus

SEX_COLUMNS = ("sex", "gender")
# PLINK's numbers for the human chromosomes that are not autosomes.
PLINK_NUMBERS = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
NOT_AUTOSOMES = frozenset({"M", *PLINK_NUMBERS, *PLINK_NUMBERS.values()})
LARGEST_MAP_POSITION = 3000  # in cM or Mb; a larger one is in base pairs

# chr3_81832, 3:81832:A:G and the mouse's D5Mit357. Not c1 or Q4_2, which may be mere numbering.
_PLACED_NAME = re.compile(
    r"(?i:chr)(\d{1,2}|[XYxy]|[IVX]+)(?:[_:.@-](\d+)?.*)?|(\d{1,2}|[XY]):(\d+)(?:[_:].*)?"
    r"|D(\d{1,2}|X)(?:M|Mit|Nds|Rat|S)\d+\w*"
)


def locus_of(marker: str, genome: Genome) -> Locus:
    """The locus that was given, or else the one that the name spells."""
    if marker in genome.loci or not (match := _PLACED_NAME.fullmatch(marker)):
        return genome.locus(marker)
    chromosome = (match[1] or match[3] or match[5]).lstrip("0").upper() or "0"
    if not (digits := match[2] or match[4]):
        return Locus(chromosome)
    return Locus(chromosome, float(digits), "bp" if int(digits) > LARGEST_MAP_POSITION else "Mb")


def x_among(chromosomes: Collection[str | None]) -> str | None:
    """What this genome calls its X. In yeast X is ten, and in cattle 23 is an autosome."""
    if "X" in chromosomes:
        return None if "IX" in chromosomes or "XI" in chromosomes else "X"
    numbers = [int(name) for name in chromosomes if name and name.isdecimal()]
    return "23" if 23 in numbers and max(numbers) <= 26 else None


def x_markers(variables: Collection[Variable], genome: Genome) -> set[str]:
    """The names of the markers on X."""
    homes = {v.name: locus_of(v.name, genome).chromosome for v in variables if v.role == "genotype"}
    x = x_among(set(homes.values()))
    return {name for name, home in homes.items() if home == x} if x else set()
