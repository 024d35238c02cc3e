"""Annotated blocks of calls, gathered into the carriers of each minor allele."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.cohort import MARKER_FREQUENCY, Carriers, Dropped, Variants, is_major
from traitnet.data.consequences import Consequence
from traitnet.genetics.chromosomes import NOT_AUTOSOMES
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.cohort.annotations.alleles import NOT_ALLELES, Annotator, Note
from traitnet.io.cohort.annotations.scores import as_probabilities
from traitnet.io.cohort.calls import CallBlock, Fault, check_alleles
from traitnet.io.cohort.merged import MergedGaps
from traitnet.io.genotypes.variants import Site

NO_GENE = "in no gene"
_WELL_CALLED = 0.98


class Gatherer:
    """Keeps what may harm a gene, and one common variant of each gene to tell ancestry by."""

    def __init__(self, status: Bools, dropped: Dropped, keep_failed: bool) -> None:
        self._status, self._dropped = status, dropped
        self._tolerated = Fault.FAILED if keep_failed else None
        self._marked: set[str] = set()
        self._names: list[str] = []
        self._notes: list[Note] = []
        self._carriers: list[Carriers] = []
        self._by_variant: list[tuple[Any, ...]] = []
        self._uncalled = 0
        self._gaps: dict[str, MergedGaps] = {}

    def add(self, block: CallBlock, annotator: Annotator, source: str) -> None:
        gaps = self._gaps.setdefault(source, MergedGaps(source, len(self._status)))
        check_alleles(block, source)
        counts = _AlleleCounts(gaps.filled(block), self._status)
        common = (counts.minor >= MARKER_FREQUENCY) & counts.well_called
        slots, markers, lost = [], [], defaultdict(list)
        fit, first_slots = common.tolist(), counts.first_slot.tolist()
        for site, info, fault, first in zip(*block[:3], first_slots, strict=False):
            for allele, notes in enumerate(annotator.notes(site, info), 1):
                if site.alleles[allele] in NOT_ALLELES:
                    continue
                if not notes or fault not in (None, self._tolerated):
                    lost[fault.value if fault and notes else NO_GENE].append((site, allele))
                    continue
                marker = fit[first + allele] and self._takes_marker(site, notes[0].gene)
                altering = [note for note in notes if note.effect != Consequence.SILENT]
                if not (used := altering or notes[:marker]):
                    lost["silent"].append((site, allele))
                for note in used:
                    slots.append(first + allele)
                    markers.append(marker and note is notes[0])
                    self._names.append(_name(site, allele))
                    self._notes.append(note)
        for reason, alleles in lost.items():
            self._dropped.add("variant", reason, (_name(*x) for x in alleles), len(alleles))
        kept = np.array(slots, dtype=np.int64)
        self._carriers.append(counts.carriers(kept))
        flipped = counts.major[kept]
        is_marker = np.array(markers, bool)
        self._by_variant.append((counts.minor[kept], counts.called[kept], is_marker, flipped))
        self._uncalled += counts.uncalled

    def _takes_marker(self, site: Site, gene: str) -> bool:
        if gene in self._marked or chromosome_name(site.chromosome) in NOT_AUTOSOMES:
            return False
        self._marked.add(gene)
        return True

    def variants(self, genes: dict[str, int]) -> Variants | None:
        """`genes` numbers the genes, and gains any new ones."""
        if not self._notes:
            return None
        if self._uncalled:
            calls = counted(self._uncalled, "call")
            log.info("%s missing, half called or filtered: none is a carrier.", calls)
        minor, called, marker, flipped = map(np.concatenate, zip(*self._by_variant, strict=True))
        turned = (i for i in np.flatnonzero(flipped) if self._notes[i].effect != Consequence.SILENT)
        if names := listing([self._names[i] for i in turned], 5):
            log.info("The reference allele is the minor one, and so is counted, at %s.", names)
        carriers = Carriers.stacked(self._carriers)
        self._carriers.clear()
        by_variant = {"frequency": minor, "called": called, "marker": marker, "flipped": flipped}
        return noted_variants(self._names, self._notes, genes, carriers=carriers, **by_variant)


def noted_variants(
    names: list[str], notes: Sequence[Note], genes: dict[str, int], **others: Any
) -> Variants:
    """A variant for each name and note. `others` are the remaining fields of `Variants`."""
    named, effects, scores, frequencies = zip(*notes, strict=True)
    effect, score, known = np.array(effects, np.int8), np.array(scores), np.array(frequencies)
    if (strange := (known < 0) | (known > 1)).any():
        raise InputError(
            f"The frequency of {names[int(strange.argmax())]} is {known[strange][0]:g}, but must "
            "lie between 0 and 1. Name a column of fractions with --frequency."
        )
    scored = (effect == Consequence.MISSENSE) | (effect == Consequence.UNSPECIFIED)
    gene = np.array([genes[name] for name in named])
    score = as_probabilities(np.where(scored, score, np.nan))
    return Variants(names, gene, effect, score, known_frequency=known, **others)


def _name(site: Site, allele: int) -> str:
    if len(site.alleles) == 2 and site.name not in (".", ""):
        return site.name
    return f"{site.chromosome}:{site.position}:{site.alleles[0]}:{site.alleles[allele]}"


class _AlleleCounts:
    """Counts for each slot: the alleles of a block, site by site, with the reference first."""

    def __init__(self, block: CallBlock, status: Bools) -> None:
        self._block, self._people = block, len(status)
        alleles = np.array([len(site.alleles) for site in block.sites], dtype=np.int64)
        self.first_slot = np.concatenate([[0], np.cumsum(alleles)])
        self._site_of = np.repeat(np.arange(len(alleles)), alleles)
        gap = block.first < 0
        groups = 2 * block.site[gap] + status[block.person[gap]]
        gaps = np.bincount(groups, minlength=2 * len(alleles)).reshape(-1, 2)
        self.uncalled = int(gap.sum())
        self.called = (np.bincount(status) - gaps)[self._site_of].astype(np.int32)
        self.well_called = self.called.sum(axis=1) >= _WELL_CALLED * len(status)

        one, other = block.first > 0, (block.second > 0) & (block.second != block.first)
        start = self.first_slot[block.site]
        slot = np.concatenate([(start + block.first)[one], (start + block.second)[other]])
        people = np.concatenate([block.person[one], block.person[other]])
        copies = np.concatenate([1 + (block.first == block.second)[one], other[other]])
        order = np.argsort(slot * len(status) + people)
        sizes = np.bincount(slot, minlength=len(self._site_of))
        self._alternative = Carriers.of(sizes, people[order], copies[order])
        totals = self._alternative.sums(self._alternative.copies)
        chromosomes = np.maximum(2 * self.called.sum(axis=1), 1)
        frequency = totals / chromosomes
        in_controls = self._alternative.copies * ~status[self._alternative.people]
        self.major = is_major(self._alternative.sums(in_controls), 2 * self.called[:, 0], frequency)
        not_reference = np.bincount(self._site_of, totals, len(alleles))[self._site_of]
        counted_allele = np.where(self.major, 1 - not_reference / chromosomes, frequency)
        self.minor = np.minimum(counted_allele, 1 - counted_allele)

    def carriers(self, slots: Ints) -> Carriers:
        """Of each allele, or of the reference where the allele is the commoner."""
        major = np.flatnonzero(self.major[slots])
        others = [self._of_reference(site) for site in self._site_of[slots[major]]]
        chosen = slots.copy()
        chosen[major] = len(self.major) + np.arange(len(major))
        return Carriers.stacked([self._alternative, *others]).take(chosen)

    def _of_reference(self, site: int) -> Carriers:
        block, copies = self._block, np.full(self._people, 2)
        calls = slice(*np.searchsorted(block.site, np.array([site, site + 1], block.site.dtype)))
        copies[block.person[calls]] = 1 * (block.first[calls] == 0) + (block.second[calls] == 0)
        people = np.flatnonzero(copies)
        return Carriers.of(np.array([len(people)]), people, copies[people])
