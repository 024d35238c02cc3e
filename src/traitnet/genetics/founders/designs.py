"""What a breeding design means for a chromosome: the founders' shares, and how often they change.

The names of designs, and the meaning of each individual's `info`, are those of R/qtl2.
"""

import re
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError

_ON_X = 2 / 3  # X recombines only while it is in a female
# Of the founders in the order in which they were crossed, mother first.
_X_SHARES_OF_SIB_LINES = {2: (2, 1), 4: (1, 1, 1, 0), 8: (1, 1, 2, 0, 1, 1, 0, 0)}


class Design(NamedTuple):
    founders: int
    copies: int  # that vary; the other copy of a backcross is always the first founder's
    expansion: float  # new draws for each Morgan, beside those of the generations
    by_generation: bool = False  # `info` starts with the generations, each of which adds a draw
    inbreeding: bool = False  # recombination dies away as the lines become fixed


# With f founders, a crossover that is sure to change the founder counts as f / (f - 1) draws.
_DESIGNS = {
    "bc": Design(2, 1, 2),
    "dh": Design(2, 1, 2),
    "haploid": Design(2, 1, 2),
    "f2": Design(2, 2, 2),
    "ail": Design(2, 2, 0, by_generation=True),
    "ail3": Design(3, 2, 0, by_generation=True),
    "riself": Design(2, 1, 4, inbreeding=True),
    "riself4": Design(4, 1, 3 * 4 / 3, inbreeding=True),
    "riself8": Design(8, 1, 4 * 8 / 7, inbreeding=True),
    "riself16": Design(16, 1, 5 * 16 / 15, inbreeding=True),
    "risib": Design(2, 1, 8, inbreeding=True),
    "risib4": Design(4, 1, 8, inbreeding=True),
    "risib8": Design(8, 1, 8, inbreeding=True),
    "magic19": Design(19, 1, 5, inbreeding=True),
    "dh6": Design(6, 1, 6 / 5 - 2, by_generation=True),
    "hs": Design(8, 2, 3 * 8 / 7 - 1, by_generation=True),
    # What the stock's partly inbred progenitors brought, set to the rate in R/qtl2 0.38.
    "do": Design(8, 2, 5.285, by_generation=True),
}
_GENERAL = re.compile(r"gen(ril|ail)([2-9]|[1-9]\d)")
NAMES = (*_DESIGNS, "genrilN", "genailN")


def design_of(name: str) -> Design | None:
    if general := _GENERAL.fullmatch(name):
        return Design(int(general[2]), 1 if general[1] == "ril" else 2, 0, by_generation=True)
    return _DESIGNS.get(name)


class Descent(NamedTuple):
    """Of one individual's chromosome."""

    shares: Floats  # (founders,)
    expansion: float


def descent_of(name: str, design: Design, info: tuple[int, ...], on_x: bool) -> Descent:
    shares, expansion = np.ones(design.founders), design.expansion
    if design.by_generation:
        if not info or info[0] < 1:
            raise InputError("its number of generations, from 1 up")
        expansion = max(expansion + info[0], 2) * (_ON_X if on_x else 1)
    if _GENERAL.fullmatch(name):
        shares = np.array(info[1:], dtype=float)
        if len(shares) != design.founders or not shares.any():
            raise InputError(
                f"its generations, and a weight for each of {design.founders} founders"
            )
    if on_x and name.startswith("risib"):
        expansion = 6
        order = np.array(info) - 1 if design.founders > 2 else np.array([0, 1]) ^ any(info)
        if sorted(order) == list(range(design.founders)):  # or else any founder can be there
            shares[order] = _X_SHARES_OF_SIB_LINES[design.founders]
    return Descent(shares / shares.sum(), expansion)


def redraws(design: Design, centimorgans: Floats, expansions: Floats) -> Floats:
    """(intervals, individuals): the chance that a copy's founder is drawn anew.

    Crossovers do not interfere (Haldane). For two founders these are the exact chances.
    """
    fraction = -np.expm1(-np.maximum(centimorgans, 1e-6)[:, None] / 50) / 2
    if design.inbreeding:
        return np.asarray(expansions * fraction / (1 + (expansions - 2) * fraction))
    return np.asarray(1 - (1 - 2 * fraction) * (1 - fraction) ** (expansions - 2))
