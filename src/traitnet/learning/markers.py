"""A dataset's markers along the genome, and their genotypes as numbers."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from traitnet.arrays import Floats
from traitnet.data.dataset import Dataset, Variable, natural_key
from traitnet.data.genotypes import chromosome_name, state_alleles

# chr3_81832, 3:81832:A:G and the mouse's D5Mit357. Not c1 or Q4_2, which may be mere numbering.
_PLACED_NAME = re.compile(
    r"(?i:chr)(\d{1,2}|[XYxy]|[IVX]+)(?:[_:.@-].*)?|(\d{1,2}|[XY]):\d+(?:[_:].*)?"
    r"|D(\d{1,2}|X)(?:M|Mit|Nds|Rat|S)\d+\w*"
)


def markers_in_order(data: Dataset) -> list[int]:
    """The places of the genotypes in the dataset, by chromosome, position and name."""

    def place(i: int) -> tuple[object, ...]:
        marker = data.variables[i]
        return _chromosome_key(marker.chromosome), marker.position or 0, natural_key(marker.name)

    return sorted((i for i, v in enumerate(data.variables) if v.role == "genotype"), key=place)


@lru_cache(maxsize=256)
def _chromosome_key(chromosome: str | None) -> tuple[object, ...]:
    return chromosome is None, natural_key(chromosome or "")


def chromosomes_in_names(markers: Sequence[Variable]) -> list[str] | None:
    """Each marker's chromosome, if the name of every one of them gives it."""
    found = []
    for marker in markers:
        if not (match := _PLACED_NAME.fullmatch(marker.name)):
            return None
        found.append(chromosome_name((match[1] or match[2] or match[3]).lstrip("0") or "0"))
    return found


def dosages_of(data: Dataset, places: Sequence[int], precision: type = np.float64) -> Floats:
    """(markers, individuals): copies of one allele, or else state numbers; NaN for a gap."""
    dosages: Floats = np.empty((len(places), len(data)), dtype=precision)
    for row, i in zip(dosages, places, strict=True):
        states, column = data.variables[i].states, data.columns[i]
        row[:] = _copies(states)[column] if states else column
    return dosages


@lru_cache(maxsize=4096)
def _copies(states: tuple[str, ...]) -> Floats:
    pairs = state_alleles(states)
    copies = [2 - pair.count(pairs[0][0]) for pair in pairs] if pairs else range(len(states))
    return np.array([*copies, np.nan])
