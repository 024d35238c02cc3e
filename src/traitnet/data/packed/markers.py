"""Packed markers as arrays, from which each one's variable, column and locus is made on demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.data.genome import Locus
from traitnet.data.packed.calls import Bytes, CallFile, Layout
from traitnet.data.variable import Column, Variable

Texts = NDArray[Any]  # of Python's strings

_DOSAGES = np.array([0, 1, 2, np.nan])


class Kind(NamedTuple):
    """What markers with the same alleles share. Their states, or dosages, are 0, 1 and 2 copies."""

    variable: Variable
    alleles: tuple[str, ...]


class Facts(NamedTuple):
    """Arrays of (markers,)."""

    name: Texts
    chromosome: Texts
    position: Floats  # in base pairs
    cm: Floats  # NaN without a genetic map
    frequency: Floats  # of the second allele, when the file was read
    kind: Ints
    file: Ints
    row: Ints

    def take(self, markers: Ints | Bools) -> "Facts":
        if markers.dtype == bool and markers.all():
            return self
        return Facts._make(part[markers] for part in self)

    @classmethod
    def joined(cls, parts: Sequence["Facts"]) -> "Facts":
        return cls._make(map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]


def are_repeated(names: Texts) -> Bools:
    """Whether each is there more than once. Sorted hashes take less memory than a hash table."""
    hashes = np.fromiter(map(hash, names), np.int64, len(names))
    ordered = np.sort(hashes)
    found = np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
    found[found] = pd.Index(names[found], dtype=object).duplicated(keep=False)
    return found


def frequency_remark(alleles: Sequence[str], frequency: float) -> tuple[str, ...]:
    return (f"{alleles[1]} has frequency {frequency:.4g}",) if len(alleles) == 2 else ()


@dataclass(frozen=True, eq=False)
class PackedMarkers:
    facts: Facts
    kinds: tuple[Kind, ...]
    files: tuple[CallFile, ...]
    layout: Layout

    def __len__(self) -> int:
        return len(self.facts.name)

    def keep(self, markers: Ints | Bools) -> Self:
        return replace(self, facts=self.facts.take(markers))

    def take(self, rows: Ints) -> Self:
        """For these individuals only, in this order."""
        return replace(self, layout=Layout(self.layout.individuals[rows], self.layout.width))

    def followed_by(self, others: Sequence[Self]) -> Self:
        """With the markers of others that have the same layout."""
        parts, kinds, files = [self.facts], self.kinds, self.files
        for other in others:
            facts = other.facts
            parts.append(facts._replace(kind=facts.kind + len(kinds), file=facts.file + len(files)))
            kinds, files = kinds + other.kinds, files + other.files
        return replace(self, facts=Facts.joined(parts), kinds=kinds, files=files)

    def rows(self, markers: Ints) -> Bytes:
        """Their calls, still packed."""
        if len(self.files) == 1:
            return self.files[0].rows(self.facts.row[markers])
        found = np.empty((len(markers), self.layout.width), np.uint8)
        homes = self.facts.file[markers]
        for home in np.unique(homes).tolist():
            found[homes == home] = self.files[home].rows(self.facts.row[markers[homes == home]])
        return found

    def blocks(self, markers: Ints) -> Iterator[tuple[slice, Bytes]]:
        """The same, a few at a time, each with its part of `markers`."""
        for start in range(0, len(markers), self.layout.block):
            some = slice(start, start + self.layout.block)
            yield some, self.rows(markers[some])

    def dosages(self, rows: Bytes, precision: type = np.float64) -> Floats:
        """(markers, individuals), with NaN for a gap."""
        copies = self.layout.copies(rows)
        dosages: Floats = copies.astype(precision)
        np.copyto(dosages, np.nan, where=copies < 0)
        return dosages

    def variable(self, marker: int) -> Variable:
        variable, alleles = self.kinds[int(self.facts.kind[marker])]
        remarks = frequency_remark(alleles, self.facts.frequency[marker])
        return variable.changed(name=self.facts.name[marker], remarks=remarks)

    def column(self, marker: int) -> Column:
        row, file = int(self.facts.row[marker]), self.files[int(self.facts.file[marker])]
        return self._typed(self.layout.copies(file.stretch(row, row))[0], marker)

    def _typed(self, copies: Column, marker: int) -> Column:
        discrete = self.kinds[int(self.facts.kind[marker])].variable.discrete
        return copies if discrete else _DOSAGES.take(copies)

    def columns(self, markers: Ints) -> Iterator[Column]:
        for some, rows in self.blocks(markers):
            yield from map(self._typed, self.layout.copies(rows), markers[some].tolist())

    def locus(self, marker: int) -> Locus:
        facts = self.facts
        cm = float(facts.cm[marker])
        position = float(facts.position[marker])
        return Locus(facts.chromosome[marker], position, "bp", cm if cm == cm else None)


@dataclass(frozen=True, eq=False)
class PackedLoci(Mapping[str, Locus]):
    """A genome's loci, with those of its packed markers."""

    others: Mapping[str, Locus]
    markers: PackedMarkers
    unpacked: frozenset[str]  # names that need no index of the markers', which is large

    @cached_property
    def _names(self) -> "pd.Index[Any]":
        return pd.Index(self.markers.facts.name, dtype=object)

    def __getitem__(self, name: str) -> Locus:
        if name in self.others or name in self.unpacked:
            return self.others[name]
        place = self._names.get_loc(name)
        assert isinstance(place, int | np.integer)
        return self.markers.locus(int(place))

    def __iter__(self) -> Iterator[str]:
        yield from self.markers.facts.name
        yield from self.others

    def __len__(self) -> int:
        return len(self.markers) + len(self.others)

    __eq__ = Mapping.__eq__
