"""Read a column with the type and states that a model or a saved roles file gives it."""

from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing, log
from traitnet.data.cells import GAPS_AMONG_NUMBERS, Entry, Notation, TextCells, as_text_cells
from traitnet.data.dataset import MISSING, Column, Variable
from traitnet.data.founders import in_order_of
from traitnet.data.rare import RARE
from traitnet.genetics.genotypes import state_alleles, state_numbers
from traitnet.genetics.markers import copies_of
from traitnet.io.study.dosages import NO_CALL_CODES, ROUNDING
from traitnet.io.study.polyploids import polyploid_dosage
from traitnet.io.study.types import quantities
from traitnet.io.tables.calls import as_dosage, called, coding, is_no_call
from traitnet.io.tables.numbers import is_number

_SAME_ON_BOTH_STRANDS = ({"A", "T"}, {"C", "G"})
_NEAR_HALF = 0.1  # closer to one half, a frequency cannot tell the strand
_FEWEST_FOR_STRAND = 10  # individuals
_LOG_ODDS_OF_A_FLIP = 14  # about a million to one, since a model may have thousands of markers


class AlleleError(InputError):
    """A marker's alleles are not the model's."""


def conformed(entry: Entry, wanted: Variable, notation: Notation) -> Entry:
    """The entry as `wanted`. One with a transform keeps any raw, continuous values."""
    if entry.variable.founders:
        return Entry(*in_order_of(wanted.states, entry.variable, entry.column), True)
    if wanted.role == "genotype" and wanted.transform is None:
        column = _genotypes(entry, wanted, notation)
        _check_strand(wanted, column)
        return Entry(wanted, column, True)
    if wanted.discrete and (wanted.transform is None or _is_binned(entry, wanted)):
        return Entry(wanted, _state_numbers(entry.text_cells(), wanted, notation), True)
    wanted = replace(wanted, states=())
    if wanted.role == "genotype":
        return Entry(wanted, _dosages(entry, replace(wanted, copies=None), notation), True)
    return Entry(wanted, _numbers(entry, notation), True)


def _genotypes(entry: Entry, wanted: Variable, notation: Notation) -> Column:
    if not wanted.discrete:
        return _in_range(_dosages(entry, wanted, notation), wanted, notation)
    text = entry.text_cells()
    if wanted.allele and all(map(is_number, wanted.states)):  # counts, as PLINK exports them
        text = as_text_cells(_dosages(entry, wanted, notation))
    elif (counted := entry.variable.allele) and (pairs := state_alleles(wanted.states)):
        alleles = {one for pair in pairs for one in pair}
        if len(alleles) == 2 and counted in alleles and not is_number(wanted.states[0]):
            by_count = {str(x.count(counted)): s for x, s in zip(pairs, wanted.states, strict=True)}
            text = text._replace(labels=tuple(by_count.get(x, x) for x in text.labels))
    return _state_numbers(text, wanted, notation)


def _dosages(entry: Entry, wanted: Variable, notation: Notation) -> Floats:
    """Copies of the allele that the model counts."""
    entry = polyploid_dosage(entry, notation) or entry
    allele, given = wanted.allele, entry.variable
    if calls := _as_calls(entry, notation):
        states = calls.variable.states
        pairs = state_alleles(states) or [(state, state) for state in states]
        # A file may list an allele that nobody has, and real ones list some wrongly.
        seen = np.unique(calls.column[calls.column != MISSING]).tolist()
        _check_alleles(wanted, {one for state in seen for one in pairs[state]})
        if allele and state_alleles(states):
            return np.array([*(pair.count(allele) for pair in pairs), np.nan])[calls.column]
        return as_dosage(calls, allele).column
    values = _numbers(entry, notation)
    if not allele or not given.allele:
        return values
    _check_alleles(wanted, {given.allele, given.other_allele or given.allele})
    if allele != given.allele and not (wanted.other_allele or given.other_allele):
        _check_alleles(wanted, {given.allele, "another"})
    return values if allele == given.allele else given.ploidy - values


def _numbers(entry: Entry, notation: Notation) -> Floats:
    raw = entry._replace(variable=replace(entry.variable, role="trait"))
    return quantities([raw], notation)[0].column


def _in_range(dosages: Floats, wanted: Variable, notation: Notation) -> Floats:
    """The dosages without codes for no call. Any other outside the coding is refused."""
    # A model of release 0.1.0 does not say whether its table had 0/1/2, -1/0/1 or 1/2/3.
    unknown = (0, 0, wanted.ploidy) if wanted.allele or wanted.ploidy != 2 else (-1, 0, 3)
    least, _, most = wanted.copies or unknown
    outside = (dosages < least - ROUNDING) | (dosages > most + ROUNDING)
    for row in np.flatnonzero(outside & ~np.isin(dosages, NO_CALL_CODES)).tolist():
        raise InputError(
            f"{notation.place(wanted.name, row)} holds {dosages[row]:g}, but its dosages lie "
            f"between {least:g} and {most:g}. Correct it, or add --missing for that value."
        )
    return np.where(outside, np.nan, dosages)


def _check_strand(wanted: Variable, column: Column) -> None:
    """An A/T or C/G marker on the other strand shows only in that its frequency is mirrored."""
    alleles = {one for pair in state_alleles(wanted.states) or () for one in pair}
    if wanted.allele and wanted.other_allele:
        alleles = {wanted.allele, wanted.other_allele}
    if not wanted.copies or alleles not in _SAME_ON_BOTH_STRANDS:
        return
    known = column[column != MISSING] if wanted.discrete else column[~np.isnan(column)]
    found = copies_of(wanted, known)
    if not found or len(known) < _FEWEST_FOR_STRAND or (known == known[0]).all():
        return
    most = wanted.copies[2]
    before, now = float(np.clip(wanted.copies[1] / most, 0.01, 0.99)), found[1] / most
    log_odds = len(known) * most * (2 * now - 1) * np.log((1 - before) / before)
    if min(abs(before - 0.5), abs(now - 0.5)) > _NEAR_HALF and log_odds > _LOG_ODDS_OF_A_FLIP:
        raise InputError(
            f"{wanted.name} seems to be typed on the other strand: its alleles pair with each "
            f"other, and one has gone from a frequency of {before:.0%} in the model to {now:.0%}. "
            f"Put it on the model's strand, or leave it out with `--drop {wanted.name}`."
        )


def _is_binned(entry: Entry, wanted: Variable) -> bool:
    """Whether the column already holds the names of the bins, as a model's own samples do."""
    labels = entry.cells.labels if isinstance(entry.cells, TextCells) else entry.variable.states
    return any(label in wanted.states and not is_number(label) for label in labels)


def _check_alleles(wanted: Variable, alleles: set[str]) -> None:
    """A few individuals may lack either of the model's alleles, but can have no third."""
    counted, other = wanted.allele, wanted.other_allele
    if counted and len({counted, other or counted, *alleles}) > 2:
        beside = f" beside {other}" if other else ""
        raise AlleleError(
            f"The model counts the allele {counted} of {wanted.name}{beside}, but the data have "
            f"{' and '.join(sorted(alleles))}. Put them on the model's strand and reference, or "
            f"leave it out with `--drop {wanted.name}`."
        )


def _as_calls(entry: Entry, notation: Notation) -> Entry | None:
    if entry.variable.discrete:
        return None if all(map(is_number, entry.variable.states)) else entry
    text = entry.cells
    if not isinstance(text, TextCells):
        return None
    found = coding(text.labels, notation.gaps(text.labels))
    return called(entry.variable, text, found) if found else None


def _state_numbers(text: TextCells, wanted: Variable, notation: Notation) -> Column:
    found = state_numbers(text.labels, wanted.states, wanted.role == "genotype")
    gaps = notation.gaps(wanted.states)
    if all(map(is_number, wanted.states)):
        gaps |= GAPS_AMONG_NUMBERS
    numbers = []
    for label, number in zip(text.labels, found, strict=True):
        failed = wanted.role == "genotype" and is_no_call(label, wanted.states)
        unknown = number is None and label not in gaps and not failed
        if unknown and RARE in wanted.states:
            number = wanted.states.index(RARE)
        elif unknown and wanted.copies and _is_possible(label, wanted):
            log.warning("%s: %s is left missing, as the model never saw it.", wanted.name, label)
        elif unknown:
            why = (
                f"which is not a state of {wanted.name}. Its states are {listing(wanted.states)}. "
                "Correct the cell, or add --missing for that value."
            )
            raise notation.bad_cell(wanted.name, text, [label], why)
        numbers.append(MISSING if number is None else number)
    return text.recode(numbers)


def _is_possible(call: str, marker: Variable) -> bool:
    """Whether the call is made of the marker's own alleles, as GG is beside AA and AG."""
    if is_number(call):
        return "0" in marker.states and call in ("1", "2")
    alleles = {one for pair in state_alleles(marker.states) or () for one in pair}
    pairs = state_alleles((call,))
    return bool(pairs and alleles.issuperset(pairs[0]))
