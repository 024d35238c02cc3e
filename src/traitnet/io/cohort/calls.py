"""Genotype files as a stream of blocks that hold only the calls with something to say."""

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError
from traitnet.io.genotypes import plink
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.variants import ABSENT, Collector, Site
from traitnet.io.genotypes.vcf import is_failure, open_vcf, stream_records

_CALLS_IN_A_BLOCK, _SITES_IN_A_BLOCK = 2**20, 2**13


class Fault(Enum):
    """Why a record cannot be used."""

    FAILED = "failed a filter"
    UNCALLED = "no called genotypes"


class CallBlock(NamedTuple):
    """Calls other than two reference alleles, in the order of their sites.

    A haploid call has its allele twice, and a polyploid one its two highest distinct alleles. Any
    call that is not whole, or failed its own filter, has -1 twice.
    """

    sites: list[Site]
    infos: list[str]
    faults: list[Fault | None]
    site: Ints  # (calls,), as are the rest: an index into `sites`
    person: Ints
    first: Ints  # the number of each allele
    second: Ints


Consumer = Callable[[CallBlock], None]


class GenotypeFile(NamedTuple):
    source: str
    samples: Sequence[str]
    header: str  # of a VCF or BCF file
    stream: Callable[[Ints, Consumer], None]  # the calls of these samples
    knows_reference: bool = True


def check_alleles(block: CallBlock, source: str) -> None:
    alleles = np.array([len(site.alleles) for site in block.sites], dtype=np.int64)
    if (strange := np.maximum(block.first, block.second) >= alleles[block.site]).any():
        site = block.sites[block.site[strange.argmax()]]
        raise InputError(
            f"{source}: a call at {site.by_position} has an allele that is not listed. Correct "
            "the variant's alleles."
        )


def open_plink(path: Path) -> GenotypeFile:
    samples = plink.read_people(plink.sample_file(path)).samples or ()

    def stream(rows: Ints, consume: Consumer) -> None:
        blocks = _Blocks(str(path), consume)
        plink.collect(path, len(samples), rows, blocks)
        blocks.flush()

    return GenotypeFile(str(path), samples, "", stream, knows_reference=False)


def open_bcf(path: Path) -> GenotypeFile:
    with open_vcf(path) as reader:
        samples, header = list(reader.samples), str(reader.raw_header)

    def stream(rows: Ints, consume: Consumer) -> None:
        blocks = _Blocks(str(path), consume)

        def add(site: Site, record: Any) -> None:
            called = "GT" in record.FORMAT
            failed = Fault.FAILED if is_failure(record.FILTER or "") else None
            blocks.fault = Fault.UNCALLED if len(rows) and not called else failed
            blocks.info = ";".join(f"{key}={_text(value)}" for key, value in record.INFO)
            calls = record.genotype.array()[rows, :-1] if called else np.zeros((0, 2), int)
            if called and "FT" in record.FORMAT:
                calls[list(map(is_failure, record.format("FT").astype(str)[rows]))] = -1
            blocks.add_alleles(site, calls)

        stream_records(path, add, sites_only=True)
        blocks.flush()

    return GenotypeFile(str(path), samples, header, stream)


def _text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


class _Blocks(Collector):
    """Passes dense calls on as sparse blocks. It keeps none, so no file is too large."""

    def __init__(self, source: str, consume: Consumer) -> None:
        super().__init__(source, Selection({"hard_calls": True}))
        self._consume, self.info, self._count = consume, "", 0
        self.fault: Fault | None = None
        self._held: list[tuple[Site, str, Fault | None, Ints, Ints, Ints]] = []

    def check_size(self, markers: int, size: int) -> None:
        pass

    def chosen(self, site: Site) -> Site:
        return site

    def add_counts(self, site: Site, copies: Ints, haploid: Bools | None = None) -> None:
        people = np.flatnonzero(copies)
        known = copies[people]
        self._hold(site, people, np.where(known < 0, -1, known - 1), np.where(known < 0, -1, 1))

    def add_alleles(self, site: Site, calls: Ints) -> None:
        second = calls.max(axis=1)
        first = np.where(calls < second[:, None], calls, ABSENT).max(axis=1)
        first = np.where(first == ABSENT, second, first)
        broken = (calls == -1).any(axis=1) | (second < 0)
        people = np.flatnonzero(broken | (first > 0) | (second > 0))
        self._hold(site, people, *(np.where(broken, -1, x)[people] for x in (first, second)))

    def _hold(self, site: Site, people: Ints, first: Ints, second: Ints) -> None:
        fault = self.fault or (Fault.FAILED if site.failed else None)
        self._held.append((site, self.info, fault, people, first, second))
        self._count += len(people)
        if self._count > _CALLS_IN_A_BLOCK or len(self._held) > _SITES_IN_A_BLOCK:
            self.flush()

    def flush(self) -> None:
        if self._held:
            sites, infos, faults, *calls = zip(*self._held, strict=True)
            numbers = np.repeat(np.arange(len(sites)), list(map(len, calls[0])))
            records = list(sites), list(infos), list(faults)
            self._consume(CallBlock(*records, numbers, *map(np.concatenate, calls)))
        self._held, self._count = [], 0
