"""One input's share of a study, as the readers hand it over."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import listing, log
from traitnet.data.cells import Entry, Notation
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.genome import Genome
from traitnet.data.packed.markers import PackedMarkers
from traitnet.io.tables.dates import MONTH

_DATE = re.compile(
    rf"\d\d?[-. ]?{MONTH}(?:-\d\d)?|{MONTH}-\d\d"
    r"|\d{4}-(?:03|04|09|10|11|12)-[01]\d(?: 00:00:00)?",
    re.IGNORECASE,
)


class Gathered(NamedTuple):
    """Entries and packed markers. A rank is a place in the order of the input."""

    entries: list[Entry]
    entry_ranks: list[int]  # entries past the end of this come last
    markers: PackedMarkers | None
    ranks: Ints


@dataclass(frozen=True)
class Part:
    """The ids are known at once; the cells are loaded for the individuals that survive the join."""

    source: str
    samples: Sequence[str] | None
    load: Callable[[Ints | None], list[Entry]]  # these individuals, or all
    notation: Notation
    id_column: str | None = None
    bookkeeping: Sequence[str] = ()  # the columns that are no variables, such as FID
    selected: bool = False  # `load` itself keeps only the markers that were asked for
    saved: Mapping[str, Variable] = field(default_factory=dict)
    full_ids: Sequence[str] | None = None  # FID_IID, where the input gives families
    genome: Genome = field(default_factory=Genome)  # of a cross, or saved; else see `Entry.locus`
    # The line of each row, where lines repeat. `samples` may then name the lines, once each.
    lines: Sequence[str] | None = None
    gather: Callable[[Ints | None], Gathered] | None = None  # as `load`, leaving markers packed


def loader(entries: list[Entry]) -> Callable[[Ints | None], list[Entry]]:
    """A `Part.load` for entries that are already in memory."""
    return lambda rows: entries if rows is None else [entry.take(rows) for entry in entries]


def by_individual(source: str, samples: Sequence[str] | None) -> Notation:
    """Point to a cell by its individual, where the input has no rows to count."""
    return Notation(
        lambda name, row: f"{source}, individual {samples[row] if samples else row + 1}: {name}"
    )


def part_of_dataset(data: Dataset) -> Part:
    def load(rows: Ints | None, data: Dataset = data) -> list[Entry]:
        loci = (
            data.genome.loci[v.name] if slot >= 0 else None
            for v, slot in zip(data.variables, data.slots, strict=True)
        )
        return loader(list(map(Entry, data.variables, data.columns, repeat(True), loci)))(rows)

    def gather(rows: Ints | None) -> Gathered:
        markers = data.packed.take(rows) if data.packed and rows is not None else data.packed
        ranks = np.argsort(data.slots)[len(data.unpacked) :]
        return Gathered(load(rows, data.without_packed()), list(data.unpacked), markers, ranks)

    notation = by_individual("the dataset", data.samples)
    genome = data.without_packed().genome  # a marker that is unpacked brings its own locus
    return Part("the dataset", data.samples, load, notation, genome=genome, gather=gather)


def checked_names(entries: list[Entry], source: str) -> list[Entry]:
    """Keep variables of one name apart, and point out names that a spreadsheet has damaged."""
    counts = Counter(entry.variable.name for entry in entries)
    if dates := list(filter(_DATE.fullmatch, counts)):
        log.warning(
            "%s has names that a spreadsheet may have turned into dates: %s. They are kept as "
            "they are; restore the gene symbols if you can.",
            source,
            listing(dates),
        )
    if len(counts) == len(entries):
        return entries
    repeated = [name for name, count in counts.items() if count > 1]
    log.warning(
        "%s repeats %s. Every copy is kept, numbered in the file's order: %s#1, %s#2.",
        source,
        listing(repeated),
        *[repeated[0]] * 2,
    )
    seen: Counter[str] = Counter()
    renamed = []
    for entry in entries:
        name = entry.variable.name
        while counts[entry.variable.name] > 1 and name in counts:
            seen[entry.variable.name] += 1
            name = f"{entry.variable.name}#{seen[entry.variable.name]}"
        renamed.append(entry._replace(variable=replace(entry.variable, name=name)))
    return renamed
