"""MAF files and other tables of somatic mutations, with a row for each mutation and sample."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError, listing, log
from traitnet.data.cells import GAPS
from traitnet.data.cohort import Carriers, Dropped, Variants
from traitnet.io.cohort.annotations import tables as columns
from traitnet.io.cohort.annotations.alleles import Note, worst_by_gene
from traitnet.io.cohort.annotations.tables import VariantTable
from traitnet.io.cohort.barcodes import patient_of
from traitnet.io.cohort.calls import Fault
from traitnet.io.cohort.carriers import NO_GENE, noted_variants
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.genotypes.vcf import is_failure
from traitnet.io.options import TableSource
from traitnet.io.tables.table import text_rows

_REFUSALS = {
    "validationstatus": re.compile("invalid|wildtype"),
    "gdcvalidationstatus": re.compile("invalid"),
    "mutationstatus": re.compile("wildtype"),
    # GDC's other marks also stand on calls that it releases.
    "gdcfilter": re.compile("gapfiller|contest|multiallelic|nonselected|bcr_duplicate|badseq"),
}
_NOT_SOMATIC = ("germline", "loh", "none", "post-transcriptional modification")


class Mutations:
    """A table lists only those with a mutation, so who else was sequenced must be said."""

    def __init__(self, source: TableSource, options: GeneOptions) -> None:
        self.table = table = VariantTable(source, options)
        self.source, self._keep_failed = table.grid.source, options.get("keep_failed", False)
        if (owners := table.text(columns.SAMPLE)) is None:
            way_out = "--variants takes VCF, BCF, PLINK, or a MAF file with Tumor_Sample_Barcode."
            raise table.lacks("samples", way_out)
        if "" in owners:
            row = table.grid.rows[owners.index("")]
            raise InputError(f"{self.source}, row {row} has no sample. Add one, or delete the row.")
        self._owners, self.samples = owners, list(dict.fromkeys(owners))
        if (sequenced := options.get("sequenced")) is None:
            log.info(
                "%s: only those with a row are known to have been sequenced. To count others as "
                "non-carriers, list everyone with --sequenced.",
                self.source,
            )
            return
        listed = _listed(sequenced, owners)
        if not set(listed).issuperset(owners):
            self._owners, listed = list(map(patient_of, owners)), list(map(patient_of, listed))
        if absent := sorted(set(self._owners).difference(listed)):
            raise InputError(
                f"{self.source} has mutations of {listing(absent, 3)}, but --sequenced lists "
                f"{listing(listed, 3)}. List everyone who was sequenced, by the same ids."
            )
        self.samples = list(dict.fromkeys(listed))

    def variants(
        self, rows: Ints, status: Bools, genes: dict[str, int], dropped: Dropped
    ) -> Variants | None:
        """Among these of `samples`. Rows with one place and change are one variant."""
        person_of = {self.samples[row]: i for i, row in enumerate(rows.tolist())}
        found: dict[tuple[str, str], tuple[list[Note], set[int]]] = {}
        listed = self._names(), self._owners, self.table.notes, self._failed()
        for name, owner, notes, failed in zip(*listed, strict=True):
            if failed or not notes:
                dropped.add("variant", Fault.FAILED.value if notes else NO_GENE, [name], 1)
                continue
            for note in notes:
                seen, people = found.setdefault((name, note.gene), ([], set()))
                seen.append(note)
                people.update([person_of[owner]] if owner in person_of else [])
        if not found:
            return None
        counts = np.array([len(people) for _, people in found.values()])
        everyone = np.array([i for _, people in found.values() for i in sorted(people)])
        neither = np.zeros(len(found), dtype=np.bool_)
        return noted_variants(
            [name for name, _ in found],
            [worst_by_gene(notes)[0] for notes, _ in found.values()],
            genes,
            frequency=counts / len(status),
            carriers=Carriers.of(counts, everyone, np.ones_like(everyone)),
            called=np.broadcast_to(np.bincount(status), (len(found), 2)),
            marker=neither,
            flipped=neither,
            somatic=True,
        )

    def _failed(self) -> Bools:
        """(rows,): those that a filter or a later check turned down, or that are not somatic."""
        failed = np.zeros(len(self._owners), dtype=np.bool_)
        if not self._keep_failed:
            if verdicts := self.table.text(["filter"]):
                failed |= [x not in GAPS and is_failure(x.upper()) for x in verdicts]
            for heading, refusal in _REFUSALS.items():
                if verdicts := self.table.text([heading]):
                    failed |= [bool(refusal.search(x.lower())) for x in verdicts]
            # A table with no somatic call is about other variants, and is taken as it is.
            statuses = [x.lower() for x in self.table.text(["mutationstatus"]) or ()]
            if "somatic" in statuses:
                failed |= [x in _NOT_SOMATIC for x in statuses]
        return failed

    def _names(self) -> list[str]:
        table = self.table
        place = [table.text(columns.CHROMOSOME), table.positions()]
        if not all(place):
            return table.text(columns.VARIANT[:1]) or [f"row {row}" for row in table.grid.rows]
        old, new = table.text(columns.REFERENCE), table.text(columns.ALTERNATIVE)
        if old and new and (first := table.text(["tumorseqallele1"])):  # either may be the change
            new = [b if b not in (x, "") else a for x, a, b in zip(old, first, new, strict=True)]
        change = [old, new]
        parts = [*place, *(change if all(change) else [table.text(columns.CONSEQUENCE)])]
        return [":".join(map(str, row)) for row in zip(*filter(None, parts), strict=True)]


def _listed(source: TableSource | Sequence[str], owners: Sequence[str]) -> list[str]:
    """The column with most of these ids. A header does no harm, since it matches nobody."""
    if isinstance(source, Iterable) and not isinstance(source, str | pd.DataFrame):
        return list(map(str, source))
    patients, columns = set(map(patient_of, owners)), zip(*text_rows(source), strict=True)
    ids = max(columns, key=lambda cells: len(patients.intersection(map(patient_of, cells))))
    return list(filter(None, ids))
