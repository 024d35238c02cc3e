"""Gather a file's plain markers, of up to two alleles and with nothing to remark, still packed."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import compress, filterfalse, pairwise
from operator import not_
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Ints
from traitnet.data.packed.calls import CallFile, Layout, sizes_of
from traitnet.data.packed.markers import Facts, Kind, PackedMarkers, are_repeated
from traitnet.data.variable import Variable
from traitnet.genetics.genotypes import chromosome_name, state_alleles
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.variants import UNPLACED, Collector, Site, Sites, three_states
from traitnet.io.tables.part import Gathered

FEWEST_PACKED = 4096  # fewer markers are as quick to use with a variable and a column each
_AT_ONCE = 4096


class Packer(Collector):
    """A collector that makes no variable or column for a plain marker, and keeps no call."""

    def __init__(self, source: str, selection: Selection, layout: Layout) -> None:
        super().__init__(source, selection)
        self._layout, self._scratch = layout, CallFile.scratch(layout.width)
        self._files = {self._scratch: 0}
        self._kinds: dict[tuple[str, ...], int] = {}  # by alleles
        self._chromosomes: dict[str, str] = {}  # as written: one string for all its markers
        self._rank = 0  # of the next site in the file
        self._ranks: list[int] = []  # of those that are not packed
        self._parts: list[Facts] = []
        self._part_ranks: list[Ints] = []
        self._waiting = Sites.of([])  # to be described
        self._whereabouts: tuple[list[int], ...] = [], [], []  # their ranks, files and rows
        self._unwritten: list[tuple[int, Ints]] = []  # places among them, with their calls

    def add_counts(self, site: Site, copies: Ints, haploid: Bools | None = None) -> None:
        remarked = site.failed or site.findings or site.haploid_calls
        if remarked or not (_states_count(site.alleles) and _is_placed(site.chromosome)):
            super().add_counts(site, copies, haploid)
            return
        self._unwritten.append((len(self._waiting.name), copies))
        self._wait(Sites.of([site]), self._scratch, [0])

    def add_packed(self, sites: Sites, file: CallFile, rows: Ints, layout: Layout) -> None:
        plain = np.ones(len(rows), dtype=bool)
        fields: Iterable[Any] = sites.failed, sites.alleles, sites.chromosome
        tests: Iterable[Any] = not_, _states_count, _is_placed
        for test, field in zip(tests, fields, strict=True):
            if failing := set(filterfalse(test, set(field))):
                plain &= [value not in failing for value in field]
        for start, end in pairwise([0, *(1 + np.flatnonzero(np.diff(plain))).tolist(), len(rows)]):
            if plain[start:end].all():
                self._wait(sites.part(start, end), file, rows[start:end].tolist())
            else:
                super().add_packed(sites.part(start, end), file, rows[start:end], layout)

    def gathered(self) -> Gathered:
        """All that was gathered. Markers that share a name are unpacked, to be named anew."""
        self._describe()
        markers: PackedMarkers | None = None
        ranks: Ints = np.empty(0, np.intp)
        if self._parts:
            facts, ranks = Facts.joined(self._parts), np.concatenate(self._part_ranks)
            self._parts, self._part_ranks = [], []
            names = np.append(facts.name, np.array([x.name for x in self._sites], dtype=object))
            loose = are_repeated(names)[: len(facts.name)]
            loose |= np.count_nonzero(~loose) < FEWEST_PACKED
            self._unpack(self._markers(facts.take(loose)), ranks[loose])
            markers, ranks = self._placed(facts.take(~loose), ranks[~loose])
        order = np.argsort(self._ranks).tolist()
        self._sites = [self._sites[i] for i in order]
        self._columns = [self._columns[i] for i in order]
        unwanted = self.selection.mistaken()
        kept = (chromosome_name(site.chromosome) not in unwanted for site in self._sites)
        return Gathered(self.entries(), list(compress(sorted(self._ranks), kept)), markers, ranks)

    def _add(self, *arguments: Any) -> None:
        super()._add(*arguments)
        self._ranks += [self._rank] * (len(self._sites) - len(self._ranks))
        self._rank += 1

    def _wait(self, sites: Sites, file: CallFile, rows: list[int]) -> None:
        ranks = range(self._rank, self._rank + len(rows))
        files = [self._files.setdefault(file, len(self._files))] * len(rows)
        lists: Iterable[Any] = (*self._waiting, *self._whereabouts)
        for waiting, more in zip(lists, (*sites, ranks, files, rows), strict=True):
            waiting.extend(more)
        self._rank += len(rows)
        if len(self._waiting.name) >= _AT_ONCE or len(self._unwritten) >= self._layout.block:
            self._describe()

    def _describe(self) -> None:
        """Turn the waiting sites into arrays, and apply --min-maf."""
        sites, layout = self._waiting, self._layout
        names, chromosomes, positions, alleles, cm, _ = sites
        if not names:
            return
        ranks, files, rows = (np.array(x, dtype=np.int64) for x in self._whereabouts)
        if self._unwritten:
            places, copies = zip(*self._unwritten, strict=True)
            rows[list(places)] = self._scratch.append(layout.packed(np.maximum(copies, -1)))
        self._waiting, self._whereabouts, self._unwritten = Sites.of([]), ([], [], []), []
        for new in dict.fromkeys(alleles):
            self._kinds.setdefault(new, len(self._kinds))
        facts = Facts(
            np.array(names, dtype=object),
            np.array(list(map(self._chromosomes.setdefault, chromosomes, chromosomes)), object),
            np.array(positions, dtype=np.float64),
            np.array(cm, dtype=np.float64),
            np.empty(len(names)),
            np.array(list(map(self._kinds.__getitem__, alleles)), dtype=np.int32),
            files.astype(np.int32),
            rows,
        )
        markers = PackedMarkers(facts, (), tuple(self._files), layout)
        for some, calls in markers.blocks(np.arange(len(names))):
            _, one, two, missing = sizes_of(layout.classes(calls))
            called = len(layout.individuals) - missing
            facts.frequency[some] = (one + 2 * two) / np.maximum(2 * called, 1)
        for i in np.flatnonzero((facts.frequency > 0) & (np.array([*map(len, alleles)]) == 1)):
            self._refuse_unlisted_allele(next(sites.part(int(i), None).each()))
        kept = self.selection.is_common(np.minimum(facts.frequency, 1 - facts.frequency))
        self._mapped.update(facts.chromosome[kept & (facts.cm != 0)])
        self._parts.append(facts.take(kept))
        self._part_ranks.append(ranks[kept])

    def _markers(self, facts: Facts) -> PackedMarkers:
        kinds = (Kind(Variable("", "genotype", three_states(x), True), x) for x in self._kinds)
        return PackedMarkers(facts, tuple(kinds), tuple(self._files), self._layout)

    def _unpack(self, markers: PackedMarkers, ranks: Ints) -> None:
        facts = markers.facts
        for i, copies in enumerate(markers.columns(np.arange(len(markers)))):
            self._rank, alleles = int(ranks[i]), markers.kinds[facts.kind[i]].alleles
            site = Site(facts.name[i], facts.chromosome[i], int(facts.position[i]), alleles)
            super().add_counts(site._replace(cm=facts.cm[i]), copies)

    def _placed(self, facts: Facts, ranks: Ints) -> tuple[PackedMarkers | None, Ints]:
        """The markers with their loci as `entries` would give them."""
        codes, written = pd.factorize(facts.chromosome)
        names = np.array(list(map(chromosome_name, written)), dtype=object)
        mapped = np.array([name in self._mapped for name in written], dtype=bool)
        kept = ~np.isin(names, list(self.selection.mistaken()))[codes]
        facts = facts._replace(
            chromosome=names[codes], cm=np.where(mapped[codes], facts.cm, np.nan)
        )
        return self._markers(facts.take(kept)) if kept.any() else None, ranks[kept]


@lru_cache(maxsize=256)
def _is_placed(chromosome: str) -> bool:
    return chromosome_name(chromosome) != UNPLACED


@lru_cache(maxsize=4096)
def _states_count(alleles: tuple[str, ...]) -> bool:
    """Whether the labels of the states will be understood as 0, 1 and 2 copies."""
    if len(alleles) == 1:
        return True
    first, second = alleles
    pairs = (first, first), (first, second), (second, second)
    return first != second and state_alleles(three_states(alleles)) == pairs
