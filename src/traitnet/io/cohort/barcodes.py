"""TCGA barcodes, which name a patient in their first three parts and a specimen in the rest."""

import re
from collections.abc import Sequence
from dataclasses import replace

from traitnet._core.errors import InputError, log
from traitnet.io.tables.ids import first_repeat
from traitnet.io.tables.part import Part

_BARCODE = re.compile(r"TCGA[-._](\w\w)[-._]([^\W_]{4})(?:[-._].*)?")


def patient_of(sample: str) -> str:
    match = _BARCODE.fullmatch(sample)
    return f"TCGA-{match[1]}-{match[2]}" if match else sample


def by_patient(parts: Sequence[Part]) -> Sequence[Part]:
    """The parts with barcodes cut to the patient, if more people are then in all of them."""
    written = [part.samples or () for part in parts]
    cut = [list(map(patient_of, ids)) for ids in written]
    if len(set(cut[0]).intersection(*cut)) <= len(set(written[0]).intersection(*written)):
        return parts
    for part, ids, patients in zip(parts, written, cut, strict=True):
        if repeat := first_repeat(patients):
            raise InputError(
                f"{part.source} has both {ids[repeat[0]]} and {ids[repeat[1]]} of one patient. "
                "Keep one specimen each, or pair the ids with --id-map."
            )
    log.info("TCGA barcodes are matched by patient: their first three parts.")
    return [replace(part, samples=ids) for part, ids in zip(parts, cut, strict=True)]
