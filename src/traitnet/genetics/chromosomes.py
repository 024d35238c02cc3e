"""Chromosomes: their names, which is X, and the places that markers' names spell."""

import re
from collections.abc import Collection

from traitnet.data.dataset import Variable
from traitnet.data.genome import Genome, Locus
from traitnet.data.packed.views import Variables

SEX_COLUMNS = ("sex", "gender")
# PLINK's numbers for the human chromosomes that are not autosomes.
PLINK_NUMBERS = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
NOT_AUTOSOMES = frozenset({"M", "Z", "W", *PLINK_NUMBERS, *PLINK_NUMBERS.values()})
LARGEST_MAP_POSITION = 3000  # in cM or Mb; a larger one is in base pairs
# PLINK numbers X after the autosomes: in pigs, mice, sheep, cattle, horses and dogs.
_LIVESTOCK_X, _X_LENGTHS = (19, 20, 27, 30, 32, 39), (110e6, 175e6)
SPANNING = 20  # so many markers show how long a chromosome is

# chr3_81832, 3:81832:A:G and the mouse's D5Mit357. Not c1 or Q4_2, which may be mere numbering.
_PLACED_NAME = re.compile(
    r"(?i:chr)(\d{1,2}|[XYZWxyzw]|[IVX]+)(?:[_:.@-](\d+)?.*)?|(\d{1,2}|[XYZW]):(\d+)(?:[_:].*)?"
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
    """What these names call X, or Z in birds. In yeast X is ten; in cattle 23 is an autosome."""
    if "X" in chromosomes and "IX" not in chromosomes and "XI" not in chromosomes:
        return "X"
    if "Z" in chromosomes:
        return "Z"
    return "23" if "23" in chromosomes and may_be_plink_numbers(chromosomes) else None


def may_be_plink_numbers(chromosomes: Collection[str | None]) -> bool:
    """Whether 23 to 26 can stand for X, Y, XY and MT among these names."""
    numbers = (int(name) for name in chromosomes if name and name.isdecimal())
    return max(numbers, default=0) <= 26 and "X" not in chromosomes and "Z" not in chromosomes


def x_chromosome(variables: Collection[Variable], genome: Genome) -> str | None:
    """The chromosome of which one sex has a single copy, if any of these markers is on it."""
    return _x_of(_marker_loci(variables, genome).values(), genome)


def x_markers(variables: Collection[Variable], genome: Genome) -> set[str]:
    """The names of the markers on X, or on Z."""
    loci = _marker_loci(variables, genome)
    x = _x_of(loci.values(), genome)
    return {name for name, locus in loci.items() if locus.chromosome == x} if x else set()


def not_autosomes(variables: Collection[Variable], genome: Genome) -> frozenset[str]:
    """What this genome may call its sex chromosomes and mitochondria."""
    loci = _marker_loci(variables, genome).values()
    names, x = {locus.chromosome for locus in loci}, _x_of(loci, genome)
    if x and x.isdecimal() and x != "23":  # followed by Y, XY and MT
        return NOT_AUTOSOMES.difference(PLINK_NUMBERS) | {str(int(x) + i) for i in range(4)}
    numbered = x == "23" or ("23" not in names and may_be_plink_numbers(names))
    found = NOT_AUTOSOMES if numbered else NOT_AUTOSOMES.difference(PLINK_NUMBERS)
    return found if x == "X" else found - {"X"}


def _marker_loci(variables: Collection[Variable], genome: Genome) -> dict[str, Locus]:
    if isinstance(variables, Variables):  # those that are unpacked show X, and each one's length
        variables = variables.unpacked
    return {v.name: locus_of(v.name, genome) for v in variables if v.role == "genotype"}


def _x_of(loci: Collection[Locus], genome: Genome) -> str | None:
    names = {locus.chromosome for locus in loci}
    if (x := x_among(names)) in ("X", "Z"):
        return x
    last = max((int(name) for name in names if name and name.isdecimal()), default=0)
    for number in () if genome.cross else _LIVESTOCK_X:
        if number <= last <= number + 3 and _is_mammalian_x(number, loci):
            return str(number)
    if x is None:
        return None
    # A cross names its X. The human X is thrice as long as 22, but autosomes go by falling size.
    on_22, on_23 = ([x.position or 0 for x in loci if x.chromosome == on] for on in ("22", "23"))
    short = min(len(on_22), len(on_23)) >= SPANNING and max(on_23) < 1.5 * max(on_22)
    return None if genome.cross or short else "23"


def _is_mammalian_x(number: int, loci: Collection[Locus]) -> bool:
    """Whether this chromosome is as long as an X, and over twice as long as the one before it."""
    before, positions = (
        [x.physical or 0 for x in loci if x.chromosome == on and x.unit == "bp"]
        for on in (str(number - 1), str(number))
    )
    if min(len(before), len(positions)) < SPANNING:
        return False
    return max(2 * max(before), _X_LENGTHS[0]) < max(positions) < _X_LENGTHS[1]
