"""Genotypes written as numbers: the codes for a missing call, and the range of a dosage."""

from collections.abc import Sequence

import numpy as np

from traitnet._core.errors import InputError, log
from traitnet.data.cells import Entry, Notation, TextCells
from traitnet.io.study.types import blocks

# What PLINK, VCFtools and EIGENSOFT write for a missing call among 0, 1 and 2.
NO_CALL_CODES = (-9.0, -1.0, 9.0)
_ROUNDING = 0.01


def without_no_calls(entries: list[Entry], source: str) -> list[Entry]:
    """Blank those codes in each marker whose other values are calls or dosages."""
    numeric = _numeric_markers(entries)
    held: list[list[bool]] = []
    whole: list[bool] = []
    has_two = False
    for _, block in blocks([entries[i] for i in numeric]):
        found = [block == code for code in NO_CALL_CODES]
        strange = ((block < -_ROUNDING) | (block > 3)) & ~np.any(found, axis=0)
        held += (np.any(found, axis=2) & ~strange.any(axis=1)).T.tolist()
        calls = np.asarray(~(block > np.floor(block)).any(axis=1))
        whole += calls.tolist()
        has_two = has_two or bool((block[calls] == 2).any())
    used: set[str] = set()
    for i, flags, is_whole in zip(numeric, held, whole, strict=True):
        codes = [f"{code:g}" for code, flag in zip(NO_CALL_CODES, flags, strict=True) if flag]
        # Where no marker has a 2, the calls may be -1, 0 and 1.
        if codes := [code for code in codes if code != "-1" or has_two or not is_whole]:
            entries[i] = entries[i].without(codes)
            used.update(codes)
    if used:
        written = " or ".join(sorted(used, key=float))
        log.info("%s: a genotype of %s is taken as a missing call.", source, written)
    return entries


def check_dosages(entries: Sequence[Entry], notation: Notation) -> None:
    """Refuse a marker with fractions that has a value outside 0 to 2."""
    for some, block in blocks([entries[i] for i in _numeric_markers(entries)]):
        imputed = (block > np.floor(block)).any(axis=1, keepdims=True)
        for i, row in np.argwhere(imputed & (np.abs(block - 1) > 1 + _ROUNDING)).tolist():
            raise InputError(
                f"{notation.place(some[i].variable.name, row)} holds {block[i, row]:g}, but a "
                "dosage lies between 0 and 2. Add --missing for that value, or name the column "
                "with --covariates if it is a score."
            )


def _numeric_markers(entries: Sequence[Entry]) -> list[int]:
    return [
        i
        for i, (variable, cells, settled, _) in enumerate(entries)
        if variable.role == "genotype" and not settled and not isinstance(cells, TextCells)
    ]
