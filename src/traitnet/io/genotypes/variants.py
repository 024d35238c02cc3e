"""Variant records to genotypes, in one way for VCF, bed and pgen."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import InputError, counted, log
from traitnet.data.cells import Entry
from traitnet.data.dataset import MISSING, Column, Variable
from traitnet.data.genome import Locus
from traitnet.data.packed.calls import CallFile, Layout
from traitnet.data.packed.markers import frequency_remark
from traitnet.data.summary import HOMOZYGOUS
from traitnet.data.variable import X_CALLS
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.genotypes.marker_filter import Selection, region_key
from traitnet.io.tables.calls import call_label

MAX_GENOTYPE_BYTES = 4 * 2**30  # of what is not packed: a call takes one byte and a dosage eight
ABSENT = -2  # the second allele of a haploid call
UNPLACED = "0"


class Site(NamedTuple):
    name: str
    chromosome: str
    position: int
    alleles: tuple[str, ...]  # the reference first
    remark: str = ""
    cm: float = 0  # also 0 where there is no genetic map
    haploid_calls: int = 0
    findings: tuple[str, ...] = ()  # remarks on the calls
    failed: str = ""  # the filters that the record did not pass

    @property
    def by_position(self) -> str:
        alternatives = ",".join(self.alleles[1:]) or "."
        return f"{self.chromosome}:{self.position}:{self.alleles[0]}:{alternatives}"


class Sites(NamedTuple):
    """Many sites that have had no calls yet, by field. That is quicker than a `Site` each."""

    name: list[str]
    chromosome: list[str]
    position: list[int]
    alleles: list[tuple[str, ...]]
    cm: list[float]
    failed: list[str]

    @classmethod
    def of(cls, sites: Sequence[Site]) -> "Sites":
        return cls._make(list(map(attrgetter(field), sites)) for field in cls._fields)

    def part(self, start: int, end: int | None) -> "Sites":
        return Sites._make(field[start:end] for field in self)

    def each(self) -> Iterator[Site]:
        for name, chromosome, position, alleles, cm, failed in zip(*self, strict=True):
            yield Site(name, chromosome, position, alleles, "", cm, 0, (), failed)


class Collector:
    """Gathers the chosen sites of one file."""

    def __init__(self, source: str, selection: Selection) -> None:
        self._source, self.selection = source, selection
        self._sites: list[Site] = []
        self._columns: list[tuple[Variable, Column]] = []
        self._mapped: set[str] = set()  # the chromosomes that have a genetic map
        self._bytes = 0
        self._haploid: dict[str, Ints] = {}  # each individual's haploid calls, on X or on Z
        self.faults: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()  # records, by the reason

    def chosen(self, site: Site) -> Site | None:
        """The site under its name, if it is wanted. One without an id is named by position."""
        # A negative position is PLINK's way to leave a variant out.
        if site.position < 0 or not self.selection.covers(site.chromosome, site.position):
            return None
        if site.failed and (self.selection.pass_only or not self.selection.by_name):
            self.left_out["that failed a filter"] += 1
            return None
        if site.name not in (".", "") and not self.selection.by_name:
            return site
        given = [] if site.name in (".", "") else [site.name, *site.name.split(";")]
        name = self.selection.chosen_name([*given, site.by_position])
        return None if name is None else site._replace(name=name)

    def choose(self, blocks: Iterable[Sites]) -> Iterator[tuple[Ints, Sites]]:
        """The wanted sites of each block that has some, with their numbers in the file."""
        start, narrows = 0, self.selection.by_name or self.selection.regions
        for sites in blocks:
            numbers = np.arange(start, start := start + len(sites.name))
            unnamed = "." in sites.name or "" in sites.name
            if narrows or unnamed or any(sites.failed) or min(sites.position, default=0) < 0:
                chosen = list(map(self.chosen, sites.each()))
                numbers = numbers[[site is not None for site in chosen]]
                sites = Sites.of(list(filter(None, chosen)))
            if len(numbers):
                yield numbers, sites

    def add_packed(self, sites: Sites, file: CallFile, rows: Ints, layout: Layout) -> None:
        """Sites of up to two alleles, whose calls are these rows of the file."""
        for site, copies in zip(sites.each(), layout.copies(file.rows(rows)), strict=True):
            self.add_counts(site, copies)

    def add_counts(self, site: Site, copies: Ints, haploid: Bools | None = None) -> None:
        """Copies of the second allele, negative for a missing call; a haploid has 0 or 2."""
        column = np.maximum(copies, MISSING).astype(np.int8, copy=False)
        totals = np.bincount(column + 1, minlength=4).tolist()
        second, both = totals[2] + 2 * totals[3], 2 * sum(totals[1:])
        if haploid is not None:
            second, both = second - int(column[haploid].sum()) // 2, both - int(haploid.sum())
        if len(site.alleles) == 1 and second:
            self._refuse_unlisted_allele(site)
        self._add(site, column, three_states(site.alleles), second / max(both, 1))

    def add_alleles(self, site: Site, calls: Ints) -> None:
        """(individuals, ploidy) allele numbers: -1 or less for a gap, ABSENT past the last."""
        if calls.max(initial=0) >= len(site.alleles):
            strange = calls.max(axis=1) >= len(site.alleles)
            site, calls = self.without(site, "unlisted-allele call", strange, calls)
        if calls.shape[1] > 2 and (calls[:, 2] != ABSENT).any():
            site = self._tallied(
                site, "half call", (calls == -1).any(axis=1) & (calls >= 0).any(axis=1)
            )
            self.add_dosages(site, *scaled(copies_in(calls), calls), imputed=False)
            return
        first = calls[:, 0]
        second = calls[:, 1] if calls.shape[1] > 1 else np.full_like(first, ABSENT)
        haploid = (second == ABSENT) & (first >= 0)
        second = np.where(second == ABSENT, first, second)
        low, high = np.minimum(first, second), np.maximum(first, second)
        site = self._tallied(site, "half call", (low < 0) & (high >= 0))
        if haploid.any():
            site = self.hemizygous(site, haploid)
        if len(site.alleles) <= 2:
            self.add_counts(site, np.where(low < 0, MISSING, low + high), haploid)
            return
        # The order of the specification: 0/0, 0/1, 1/1, 0/2, 1/2 and so on.
        size, known = len(site.alleles), low >= 0
        seen, numbers = np.unique(high[known].astype(int) * size + low[known], return_inverse=True)
        column = np.full(len(low), MISSING, dtype=np.int8 if len(seen) < 128 else np.int16)
        column[known] = numbers
        pairs = [(site.alleles[i % size], site.alleles[i // size]) for i in seen.tolist() or [0]]
        copies = np.bincount(np.concatenate([low[known], high[known & ~haploid]]), minlength=1)
        states = tuple(call_label(*pair, site.alleles) for pair in pairs)
        self._add(site, column, states, 1 - copies.max() / copies.sum() if known.any() else 0)

    def add_dosages(
        self, site: Site, dosages: Floats, ploidy: int = 2, imputed: bool = True
    ) -> None:
        """Copies of any allele but the first, NaN for a gap."""
        known = dosages[~np.isnan(dosages)]
        self.faults["dosage" if imputed else "polyploid"] += 1
        site = site._replace(alleles=(site.alleles[0], ",".join(site.alleles[1:]) or "."))
        self._add(site, dosages, (), float(known.mean() / ploidy) if len(known) else 0.0, ploidy)

    def without(self, site: Site, fault: str, found: Bools, calls: Ints) -> tuple[Site, Ints]:
        """The calls with these individuals' made missing, and the site with a remark on that."""
        blanked = np.where(found[:, None] & (calls != ABSENT), -1, calls)
        return self._tallied(site, fault, found & (calls >= 0).any(axis=1)), blanked

    def hemizygous(self, site: Site, haploid: Bools) -> Site:
        self.faults["haploid call"] += int(haploid.sum())
        if (on := region_key(site.chromosome)) in ("X", "Z"):
            self._haploid[on] = haploid.astype(np.intp) + self._haploid.get(on, 0)
        return site._replace(haploid_calls=int(haploid.sum()))

    def entries(self) -> list[Entry]:
        """All that was gathered. Records that share an id are named by position instead."""
        for fault, count in self.faults.items():
            if fault == "dosage":
                log.info(
                    "%s: imputed dosages are used as they are at %s; --hard-calls uses the calls.",
                    self._source,
                    counted(count, "marker"),
                )
            elif fault == "polyploid":
                markers = counted(count, "polyploid marker")
                log.info("%s: the alternative allele is counted at %s.", self._source, markers)
            elif fault == "haploid call":
                log.info("%s: %s %s.", self._source, counted(count, fault), HOMOZYGOUS)
            else:
                log.warning("%s: %s left missing.", self._source, counted(count, fault))
        for reason, count in self.left_out.items():
            log.warning("%s: left out %s %s.", self._source, counted(count, "record"), reason)
        if failed := sum(bool(site.failed) for site in self._sites):
            log.warning(
                "%s: kept %s that failed a filter.", self._source, counted(failed, "record")
            )
        uses = Counter(site.name for site in self._sites)
        entries, unwanted = [], self.selection.mistaken()
        for site, (variable, column) in zip(self._sites, self._columns, strict=True):
            if uses[site.name] > 1:
                variable = replace(variable, name=site.by_position)
            cm = float(site.cm) if site.chromosome in self._mapped else None
            if (on := chromosome_name(site.chromosome)) not in unwanted:
                locus = None if on == UNPLACED else Locus(on, float(site.position), "bp", cm)
                entries.append(Entry(variable, column, True, locus))
        if self._haploid:
            on, haploid = min(self._haploid.items(), key=lambda item: item[0])
            single = haploid > haploid.max() / 5  # a few haploid calls may be deletions
            sex = Variable("sex", states=("female", "male"), origin=X_CALLS)
            entries.append(Entry(sex, (single ^ (on == "Z")).astype(np.int8), True))
        return entries

    def _refuse_unlisted_allele(self, site: Site) -> None:
        raise InputError(
            f"{self._source}: calls at {site.by_position} have an allele that is not listed. "
            "Correct the variant's alleles, or leave it out with --region or --markers."
        )

    def _tallied(self, site: Site, fault: str, found: Bools) -> Site:
        if not (count := int(np.count_nonzero(found))):
            return site
        self.faults[fault] += count
        return site._replace(findings=(*site.findings, f"{counted(count, fault)} left missing"))

    def _add(
        self, site: Site, column: Column, states: tuple[str, ...], frequency: float, ploidy: int = 2
    ) -> None:
        minor = frequency if len(site.alleles) > 2 else min(frequency, 1 - frequency)
        if self.selection.min_maf and not self.selection.is_common(minor):
            return
        remarks = (f"failed {site.failed}", *site.findings) if site.failed else site.findings
        remarks += frequency_remark(site.alleles, frequency)
        self._bytes += column.nbytes
        check_size(self._source, self._bytes)
        variable = Variable(
            site.name, "genotype", states, True, haploid_calls=site.haploid_calls, remarks=remarks
        )
        if not states:
            variable = replace(
                variable, allele=site.alleles[1], other_allele=site.alleles[0], ploidy=ploidy
            )
        if site.cm:
            self._mapped.add(site.chromosome)
        self._sites.append(site)
        self._columns.append((variable, column))


def check_size(source: object, size: int) -> None:
    if size > MAX_GENOTYPE_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_GENOTYPE_BYTES // 2**30} GB of genotypes "
            "that cannot stay packed, such as dosages. Choose some markers with --region, "
            "--markers or --min-maf."
        )


def copies_in(calls: Ints) -> Floats:
    """Each individual's copies of any allele but the first; NaN unless the call is whole."""
    whole = (calls != -1).all(axis=1) & (calls[:, 0] >= 0)
    return np.where(whole, (calls > 0).sum(axis=1), np.nan)


def scaled(copies: Floats, calls: Ints) -> tuple[Floats, int]:
    """The copies as if everyone had the commonest ploidy, and that ploidy."""
    ploidies = np.maximum((calls != ABSENT).sum(axis=1), 1)
    told = ploidies > 1  # a lone `.` says nothing
    ploidy = max(2, int(np.bincount(ploidies[told], minlength=1).argmax()))
    told |= calls[:, 0] >= 0
    return np.where(told, copies * ploidy / ploidies, copies), ploidy


@lru_cache(maxsize=256)
def three_states(alleles: tuple[str, ...]) -> tuple[str, ...]:
    """Both homozygotes and the heterozygote, seen or not, so that a state's number is a count."""
    pairs = [(0, 0), (0, 1), (1, 1)][: 2 * len(alleles) - 1]
    return tuple(call_label(alleles[i], alleles[j], alleles) for i, j in pairs)
