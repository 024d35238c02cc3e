"""Chromosomes: their names, which is X, and the places that markers' names spell."""

import re
from collections.abc import Collection

from traitnet.data.dataset import Variable

Place = tuple[str | None, float | None]

# PLINK's numbers for the human chromosomes that are not autosomes.
PLINK_NUMBERS = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
NOT_AUTOSOMES = frozenset({"M", *PLINK_NUMBERS, *PLINK_NUMBERS.values()})
LARGEST_MAP_POSITION = 3000  # in cM or Mb, rather than base pairs

# chr3_81832, 3:81832:A:G and the mouse's D5Mit357. Not c1 or Q4_2, which may be mere numbering.
_PLACED_NAME = re.compile(
    r"(?i:chr)(\d{1,2}|[XYxy]|[IVX]+)(?:[_:.@-](\d+)?.*)?|(\d{1,2}|[XY]):(\d+)(?:[_:].*)?"
    r"|D(\d{1,2}|X)(?:M|Mit|Nds|Rat|S)\d+\w*"
)


def place_of(marker: Variable) -> Place:
    """The chromosome and position that were given, or else those that the name spells."""
    if marker.chromosome is not None or not (match := _PLACED_NAME.fullmatch(marker.name)):
        return marker.chromosome, marker.position
    chromosome, position = match[1] or match[3] or match[5], match[2] or match[4]
    return chromosome.lstrip("0").upper() or "0", float(position) if position else None


def x_among(chromosomes: Collection[str | None]) -> str | None:
    """What this genome calls its X. In yeast X is ten, and in cattle 23 is an autosome."""
    if "X" in chromosomes:
        return None if "IX" in chromosomes or "XI" in chromosomes else "X"
    numbers = [int(name) for name in chromosomes if name and name.isdecimal()]
    return "23" if 23 in numbers and max(numbers) <= 26 else None


def x_markers(variables: Collection[Variable]) -> set[str]:
    homes = {v.name: place_of(v)[0] for v in variables if v.role == "genotype"}
    x = x_among(set(homes.values()))
    return {name for name, home in homes.items() if home == x} if x else set()
