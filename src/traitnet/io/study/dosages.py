"""Genotypes written as numbers: the codes for a missing call, and the range of a dosage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.errors import InputError, log
from traitnet.data.cells import Entry, Notation, TextCells
from traitnet.io.study.numeric import blocks
from traitnet.io.tables.calls import PLOIDIES

# What PLINK, VCFtools and EIGENSOFT write for a missing call among 0, 1 and 2.
NO_CALL_CODES = (-9.0, -1.0, 9.0)
ROUNDING = 0.01
_FEWEST_IMPUTED = 5  # markers that reach past 2, before that is taken as polyploidy and not a slip


def without_no_calls(entries: list[Entry], source: str) -> list[Entry]:
    """Blank those codes in each marker whose other values are calls or dosages.

    A polyploid's markers are settled here, as dosages.
    """
    numeric = _numeric_markers(entries)
    ploidy = _ploidy([entries[i] for i in numeric])
    held: list[list[bool]] = []
    whole: list[bool] = []
    has_two = False
    for _, block in blocks([entries[i] for i in numeric]):
        found = [block == code for code in NO_CALL_CODES]
        outside = (block < -ROUNDING) | (block > max(3, ploidy + ROUNDING))
        strange = outside & ~np.any(found, axis=0)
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
    if ploidy > 2:
        log.info("%s: genotypes from 0 to %d are taken as a polyploid's dosages.", source, ploidy)
        for i in numeric:
            variable, values = replace(entries[i].variable, ploidy=ploidy), entries[i].column
            entries[i] = Entry(variable, values.astype(np.float64), True, entries[i].locus)
    return entries


def _ploidy(markers: Sequence[Entry]) -> int:
    """More than 2 if the table's values fill the range from 0 to 4, 6 or 8."""
    counts, past_two, imputed = np.zeros(10, dtype=np.intp), 0, False
    for _, block in blocks(markers):
        block[(block == 9) | (block < 0)] = np.nan
        tops = np.fmax.reduce(block, axis=1, initial=0)
        if not past_two and (tops <= 2 + ROUNDING).all():
            counts[:3] += 1
            continue
        past_two += int((tops > 2 + ROUNDING).sum())
        known = block[block < 9]
        imputed = imputed or bool((known > np.floor(known)).any())
        counts += np.bincount(known.round().astype(np.intp), minlength=10)
    top = int(np.flatnonzero(counts).max(initial=0))
    enough = past_two >= max(len(markers) / 4, _FEWEST_IMPUTED if imputed else 1)
    return top if top in PLOIDIES and counts[:top].all() and enough else 2


def check_dosages(entries: Sequence[Entry], notation: Notation) -> None:
    """Refuse a value outside a marker's range, as 2.5 among fractions or 7 among 0/1/2."""
    polyploid = [e for e in entries if e.variable.ploidy != 2 and not e.variable.discrete]
    for some, block in blocks([entries[i] for i in _numeric_markers(entries)] + polyploid):
        most = np.array([[entry.variable.ploidy] for entry in some])
        outside = (block < -ROUNDING) | (block > most + ROUNDING)
        if not outside.any():
            continue
        counted = (block > np.floor(block)).any(axis=1, keepdims=True) | (most != 2)
        # Whole numbers may instead be -1/0/1, 1/2/3, or the numbers of alleles or founders.
        usual = (block == 0).any(axis=1) & (block == 1).any(axis=1) & ~(block == 3).any(axis=1)
        few = 2 * outside.sum(axis=1) < (~np.isnan(block)).sum(axis=1)
        stray = (usual & few)[:, None] & ((block < -1) | (block > 5))
        for i, row in np.argwhere((counted & outside) | stray).tolist():
            raise InputError(
                f"{notation.place(some[i].variable.name, row)} holds {block[i, row]:g}, but a "
                f"dosage lies between 0 and {most[i, 0]}. Add --missing for that value, or name "
                "the column with --covariates if it is a score."
            )


def _numeric_markers(entries: Sequence[Entry]) -> list[int]:
    return [
        i
        for i, (variable, cells, settled, _) in enumerate(entries)
        if variable.role == "genotype" and not settled and not isinstance(cells, TextCells)
    ]
