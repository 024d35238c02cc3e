"""Choose markers by region, name and allele frequency."""

import re
from collections.abc import Collection, Sequence
from math import inf
from os.path import isfile
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, listing, log
from traitnet._core.files import read_bytes
from traitnet._core.names import is_pattern, matcher, separated
from traitnet.data.cells import Entry
from traitnet.data.dataset import Variable
from traitnet.data.genome import Genome
from traitnet.genetics.chromosomes import PLINK_NUMBERS, may_be_plink_numbers
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.options import ReadOptions, names
from traitnet.io.tables.calls import minor_frequency
from traitnet.io.text import as_utf8

_NUMBER = r"(\d[\d,_]*(?:\.\d+)?(?:e\d+)?)"
_REGION = re.compile(rf"([^:\s]+)(?::{_NUMBER}(?:(-|\N{{EN DASH}}|\.\.){_NUMBER}?)?)?")


class Region(NamedTuple):
    chromosome: str
    start: float
    end: float


def region_key(chromosome: str) -> str:
    name = chromosome_name(chromosome)
    return PLINK_NUMBERS.get(name, name)


class Selection:
    """What --region, --markers and --min-maf ask for, or else the variables of a model."""

    def __init__(self, options: ReadOptions, model: Sequence[Variable] | None = None) -> None:
        self.regions = [_region(word) for word in names(options, "region")]
        self._as_typed = {
            chromosome_name(x.partition(":")[0].strip()) for x in names(options, "region")
        }
        self._chromosomes: set[str] = set()  # as the files write them
        self.min_maf = options.get("min_maf") or 0.0
        self.pass_only = bool(options.get("pass_only"))
        self.for_model = model is not None
        self.hard_calls = bool(options.get("hard_calls"))
        self._called = {v.name for v in model or () if v.discrete and v.transform is None}
        words = [name for word in names(options, "markers") for name in _listed(word)]
        self.by_name = bool(words) or self.for_model
        self._names = set(words) if model is None else {variable.name for variable in model}
        self._wanted = matcher(words) if model is None else self._names.__contains__
        self._met: set[str] = set()

    @property
    def narrows(self) -> bool:
        return bool(self.regions or self.by_name or self.min_maf or self.pass_only)

    def is_common(self, minor_frequencies: Floats | float) -> Bools:
        return np.greater_equal(minor_frequencies, self.min_maf - 1e-12 if self.min_maf else -inf)

    def wants_calls(self, name: str) -> bool:
        return self.hard_calls or name in self._called

    def covers(self, chromosome: str | None, position: float | None) -> bool:
        if not self.regions or chromosome is None:
            return not self.regions
        self._chromosomes.add(chromosome)
        key = region_key(chromosome)
        return any(
            key == on and (start <= position <= end if position is not None else end == inf)
            for on, start, end in self.regions
        )

    def mistaken(self) -> set[str]:
        """Chromosomes that `covers` took for others, as 23 for X, before all had been seen."""
        seen = set(map(chromosome_name, self._chromosomes))
        found = {region_key(name) for name in self._as_typed & seen}
        human = may_be_plink_numbers(seen)
        others = seen - self._as_typed
        return {x for x in others if region_key(x) in found or (x.isdecimal() and not human)}

    def chosen_name(self, aliases: Sequence[str]) -> str | None:
        """The name under which to keep a marker that has these, or None to leave it out."""
        if not self.by_name:
            return aliases[0]
        for alias in aliases:
            if self._wanted(alias):
                self._met.add(alias)
                return alias if self.for_model else aliases[0]
        return None

    def among(self, entries: Sequence[Entry], genome: Genome) -> list[Entry]:
        """What is kept of the settled entries of a table, which is read whole."""
        markers = (entry.variable for entry in entries if entry.variable.role == "genotype")
        codes = tuple(sorted({state for marker in markers for state in marker.states}))

        def keeps(entry: Entry) -> bool:
            locus = genome.locus(entry.variable.name)
            return (
                self.covers(locus.chromosome, locus.position)
                and self.chosen_name([entry.variable.name]) is not None
                and (not self.min_maf or minor_frequency(entry, codes) >= self.min_maf)
            )

        kept = [entry for entry in entries if entry.variable.role != "genotype" or keeps(entry)]
        wrong = self.mistaken()
        return [
            entry
            for entry in kept
            if entry.variable.role != "genotype"
            or genome.locus(entry.variable.name).chromosome not in wrong
        ]

    def report(self, kept: Collection[Variable]) -> None:
        """Refuse a choice that leaves no marker, and name the markers that were not found."""
        absent = sorted(name for name in self._names - self._met if not is_pattern(name))
        if self.narrows and not any(variable.role == "genotype" for variable in kept):
            raise InputError(
                f"No marker is left by --region, --markers, --min-maf or --pass-only"
                f"{f'; not found: {listing(absent)}' if absent else ''}. Widen the choice. A "
                "table's markers need --genotypes, and their positions need --map."
            )
        if absent:
            log.warning("These markers were not found: %s.", listing(absent))


def _region(word: str) -> Region:
    match = _REGION.fullmatch(word.replace(" ", ""))
    if match:
        start, end = (x and float(re.sub("[,_]", "", x)) for x in (match[2], match[4]))
        last = end if match[4] else inf if match[3] or not match[2] else start
        if (start or 0) <= (last or 0):
            return Region(region_key(match[1]), start or 0, last or 0)
    raise InputError(
        f"--region is {word!r}, but must be a chromosome such as 19, or a stretch from low to "
        "high such as 19:45400000-45420000."
    )


def _listed(word: str) -> list[str]:
    """The names in a file of that name, or in a list with commas."""
    if not isfile(word):  # noqa: PTH113 - unlike Path, this takes a list too long for a file name
        return separated([word])
    lines = as_utf8(read_bytes(word), word).decode().splitlines()
    found = [re.split(r"[\s,]", line.strip())[0].strip('"') for line in lines if line.strip()]
    if not found:
        raise InputError(f"{word} is empty, but --markers needs one name on each line.")
    return found
