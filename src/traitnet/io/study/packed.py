"""Packed markers pass by the steps of reading. Any that a step may change are unpacked for it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Ints
from traitnet._core.names import is_pattern, matcher, separated
from traitnet.data.cells import Entry
from traitnet.data.dataset import Dataset
from traitnet.data.packed.markers import Kind, PackedMarkers, are_repeated
from traitnet.genetics.chromosomes import SPANNING
from traitnet.io.genotypes.variants import check_size
from traitnet.io.options import ReadOptions, asked_orders, names
from traitnet.io.tables.calls import as_dosage

# The options that leave a packed marker as it is, or need no more than its name.
_PASSING = ("genotypes", "continuous", "drop")
_CHANGING = ("covariates", "outcome", "traits", "discrete", "sex")


@dataclass
class Held:
    """One input's packed markers. A rank is a place in the order of the file."""

    source: str
    entry_ranks: dict[str, int]  # of the variables that are not packed
    markers: PackedMarkers
    ranks: Ints
    _released: list[Entry] = field(default_factory=list)

    def with_released(self, entries: list[Entry]) -> list[Entry]:
        """The input's entries, with the markers that were released since the last call."""
        released, self._released = self._released, []
        return sorted(entries + released, key=lambda entry: self.rank_of(entry.variable.name))

    def release(self, chosen: Bools) -> None:
        if not chosen.any():
            return
        markers, places = self.markers, np.flatnonzero(chosen)
        check_size(self.source, len(places) * len(markers.layout.individuals))
        for place, column in zip(places.tolist(), markers.columns(places), strict=True):
            self._released.append(
                Entry(markers.variable(place), column, True, markers.locus(place))
            )
        self.entry_ranks.update(zip(markers.facts.name[places], self.ranks[places], strict=True))
        self._forget(chosen)

    def rank_of(self, name: str) -> float:
        return self.entry_ranks.get(name, np.inf)

    def release_all(self) -> None:
        self.release(np.ones(len(self.markers), dtype=bool))

    def release_named(self, wanted: Collection[str]) -> None:
        self.release(self._names().isin(list(wanted)))

    def release_chromosome(self, name: str | None) -> None:
        self.release(self.markers.facts.chromosome == name)

    def release_outermost(self) -> None:
        """The last markers of each chromosome, which tell later steps how long it is."""
        facts = self.markers.facts
        homes = pd.factorize(facts.chromosome)[0]
        order, last = np.lexsort((facts.position, homes)), np.zeros(len(homes), dtype=bool)
        last[order] = np.arange(len(order)) >= np.bincount(homes).cumsum()[homes[order]] - SPANNING
        self.release(last)

    def follow(self, options: ReadOptions, names_file: Callable[[str], bool]) -> None:
        """Do what the options ask of these markers, or release those that they name."""

        def named(word: str) -> Bools:
            found = self._names()
            if names_file(word):
                return np.ones(len(found), dtype=bool)
            if is_pattern(word):
                return np.fromiter(map(matcher([word]), found.to_numpy()), bool, len(found))
            return np.asarray(found.isin([word, *separated([word])]))

        gaps = (word.rpartition("=")[0] for word in names(options, "missing"))
        changed = (word for key in _CHANGING for word in names(options, key))
        for word in filter(None, [*gaps, *changed, *asked_orders(options, ())]):
            self.release(named(word))
        for key in _PASSING:
            # One marker for each part of a list shows the later steps that it names something.
            for word in dict.fromkeys(x for y in names(options, key) for x in (y, *separated([y]))):
                if (found := named(word)).any():
                    first = np.arange(len(found)) == found.argmax()
                    self.release(first)
                    if key == "drop":
                        self._forget(found[~first])
                    elif key == "continuous":
                        self._count(found[~first])

    def _count(self, chosen: Bools) -> None:
        """Make these markers dosages."""
        facts, kinds = self.markers.facts, self.markers.kinds
        single = np.array([len(kind.alleles) < 2 for kind in kinds], dtype=bool)[facts.kind]
        counts = tuple(map(_as_count, kinds))
        facts = facts._replace(kind=facts.kind + len(kinds) * (chosen & ~single))
        self.markers = replace(self.markers, facts=facts, kinds=kinds + counts)
        self.release(chosen & single)

    def _forget(self, chosen: Bools) -> None:
        self.markers, self.ranks = self.markers.keep(~chosen), self.ranks[~chosen]

    def _names(self) -> "pd.Index[Any]":
        return pd.Index(self.markers.facts.name, dtype=object)


def _as_count(kind: Kind) -> Kind:
    if len(kind.variable.states) < 3:
        return kind
    return kind._replace(variable=as_dosage(Entry(kind.variable, np.zeros(1, np.int8))).variable)


def reconcile(held: Sequence[Held], others: Sequence[str]) -> None:
    """Release the markers that share a name, and those of a file with other individuals."""
    first = held[0].markers.layout
    for one in held[1:]:
        layout = one.markers.layout
        if layout.width != first.width or not np.array_equal(layout.individuals, first.individuals):
            one.release_all()
    every = np.concatenate([*(one.markers.facts.name for one in held), np.array(others, object)])
    parts = np.split(are_repeated(every), np.cumsum([len(one.markers) for one in held]))
    for one, part in zip(held, parts, strict=False):
        one.release(part)


def with_packed(data: Dataset, held: Sequence[Held | None], homes: Mapping[str, int]) -> Dataset:
    """The dataset with each input's packed markers in their places.

    `homes` has the number of the input that each variable came from.
    """
    found = {i: one for i, one in enumerate(held) if one and len(one.markers)}
    if not found:
        return data
    first, *others = (one.markers for one in found.values())
    markers, inputs = first.followed_by(others), [homes[name] for name in data.names]
    pairs = zip(inputs, data.names, strict=True)
    ranks = [found[i].rank_of(name) if i in found else 0 for i, name in pairs]
    order = np.lexsort(
        (
            np.concatenate([ranks, *(one.ranks for one in found.values())]),
            np.append(inputs, np.repeat(list(found), [len(x.ranks) for x in found.values()])),
        )
    )
    slots = order - len(inputs)
    in_order = data.keep(order[slots < 0].tolist())
    slots[slots < 0] = ~np.arange(len(inputs))
    return in_order.interleaved(markers, slots)
