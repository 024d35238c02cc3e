"""Files of different people, such as one of cases and one of controls, read as one."""

from collections.abc import Iterator, Sequence

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, listing, log
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.cohort.annotations.alleles import Annotator, Note, trimmed, worst_by_gene
from traitnet.io.cohort.calls import CallBlock, Fault, GenotypeFile, check_alleles
from traitnet.io.cohort.merged import MergedGaps
from traitnet.io.genotypes.variants import Site

_SITES_IN_A_BLOCK = 2**13


def pooled_samples(files: Sequence[GenotypeFile]) -> list[str] | None:
    """Everyone, if the files fall into sets that share nobody. Within a set, all must have them."""
    sets: list[list[str]] = []
    for file in files:
        samples = set(file.samples)
        if same := next((people for people in sets if not samples.isdisjoint(people)), None):
            same[:] = [one for one in same if one in samples]
        else:
            sets.append(list(file.samples))
    if len(sets) < 2:
        return None
    sources = listing(file.source for file in files)
    if not all(file.knows_reference for file in files):
        raise InputError(
            f"{sources} hold different people, but PLINK files do not say which allele is the "
            "reference. Merge them first, or give VCF files."
        )
    log.warning(
        "%s hold different people. Those whose files lack a variant are taken not to carry it, "
        "so all must cover the same regions.",
        sources,
    )
    return list(dict.fromkeys(one for people in sets for one in people))


class Pool:
    """Holds the calls of every allele in a gene, and then gives each as a site of its own."""

    def __init__(self, samples: Sequence[str]) -> None:
        self._person = {one: i for i, one in enumerate(samples)}
        self._numbers: dict[tuple[str, int, str, str], int] = {}
        self._sites: list[Site] = []
        self._notes: list[Sequence[Note]] = []
        self._faults: list[Fault | None] = []
        self._calls = [np.zeros((3, 0), dtype=np.int32)]  # allele, person, and copies or -1

    def read(self, file: GenotypeFile, annotator: Annotator) -> None:
        rows = [row for row, one in enumerate(file.samples) if one in self._person]
        people = np.array([self._person[file.samples[row]] for row in rows])
        gaps = MergedGaps(file.source, len(rows))

        def add(block: CallBlock) -> None:
            check_alleles(block, file.source)
            self._add(gaps.filled(block), annotator, people)

        if rows:
            file.stream(np.array(rows), add)

    def _add(self, block: CallBlock, annotator: Annotator, people: Ints) -> None:
        most = max((len(site.alleles) for site in block.sites), default=1)
        numbers = np.full((most, len(block.sites)), -1)
        for at, (site, info, fault) in enumerate(zip(*block[:3], strict=True)):
            for allele, notes in enumerate(annotator.notes(site, info), 1):
                number = self._number(site, allele)
                self._notes[number] = worst_by_gene([*self._notes[number], *notes])
                self._faults[number] = self._faults[number] or fault
                numbers[allele, at] = number if notes else -1
        for allele in range(1, most):
            copies = 1 * (block.first == allele) + (block.second == allele) - (block.first < 0)
            calls = np.array([numbers[allele, block.site], people[block.person], copies], np.int32)
            self._calls.append(calls[:, (calls[0] >= 0) & (copies != 0)])

    def _number(self, site: Site, allele: int) -> int:
        alleles = site.alleles[0], site.alleles[allele]
        key = chromosome_name(site.chromosome), *trimmed(site.position, *alleles)
        if (number := self._numbers.setdefault(key, len(self._sites))) == len(self._sites):
            name = site.name if len(site.alleles) == 2 else "."
            self._sites.append(site._replace(name=name, alleles=alleles))
            self._notes.append(())
            self._faults.append(None)
        return number

    def blocks(self) -> Iterator[CallBlock]:
        """Whose infos are what `notes` needs."""
        calls = np.hstack(self._calls)
        # A variant that is listed twice for one person counts once, by its highest call.
        calls = calls[:, np.argsort(-calls[2], kind="stable")]
        cells = calls[0].astype(np.int64) * len(self._person) + calls[1]
        calls = calls[:, np.unique(cells, return_index=True)[1]]
        for start in range(0, len(self._sites), _SITES_IN_A_BLOCK):
            end = min(start + _SITES_IN_A_BLOCK, len(self._sites))
            site, person, copies = calls[:, slice(*np.searchsorted(calls[0], [start, end]))]
            infos = list(map(str, range(start, end)))
            records = self._sites[start:end], infos, self._faults[start:end]
            alleles = np.maximum(copies - 1, -1), np.sign(copies)
            yield CallBlock(*records, site - start, person, *alleles)

    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        return [self._notes[int(info)]]
