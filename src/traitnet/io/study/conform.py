"""Read a column with the type and states that a model or a saved roles file gives it."""

from dataclasses import replace

from traitnet._core.errors import InputError, listing
from traitnet.data.cells import GAPS_AMONG_NUMBERS, Entry, Notation, TextCells
from traitnet.data.dataset import MISSING, Column, Variable
from traitnet.genetics.genotypes import state_alleles, state_numbers
from traitnet.io.study.types import quantities
from traitnet.io.tables.calls import as_dosage, called, coding, is_no_call
from traitnet.io.tables.numbers import is_number


def conformed(entry: Entry, wanted: Variable, notation: Notation) -> Entry:
    """The entry as `wanted`. One with a transform keeps any raw, continuous values."""
    if wanted.discrete and (wanted.transform is None or _is_binned(entry, wanted)):
        return Entry(wanted, _state_numbers(entry.text_cells(), wanted, notation), True)
    wanted = replace(wanted, states=())
    allele, in_data = wanted.allele, entry.variable.allele
    if allele and in_data and allele != in_data:
        _check_allele(wanted, allele, {in_data, entry.variable.other_allele or "another"})
        return Entry(wanted, 2 - entry.column, True)
    if wanted.role == "genotype" and (calls := _as_calls(entry, notation)):
        seen = {one for pair in state_alleles(calls.variable.states) or () for one in pair}
        if allele and len(seen) > 1:  # a few individuals may well lack the counted allele
            _check_allele(wanted, allele, seen)
        return Entry(wanted, as_dosage(calls, allele).cells, True)
    raw = entry._replace(variable=replace(entry.variable, role="trait"))
    return Entry(wanted, quantities([raw], notation)[0].cells, True)


def _is_binned(entry: Entry, wanted: Variable) -> bool:
    """Whether the column already holds the names of the bins, as a model's own samples do."""
    labels = entry.cells.labels if isinstance(entry.cells, TextCells) else entry.variable.states
    return any(label in wanted.states and not is_number(label) for label in labels)


def _check_allele(wanted: Variable, counted: str, alleles: set[str]) -> None:
    if counted not in alleles:
        raise InputError(
            f"The model counts the allele {counted} of {wanted.name}, but the data have "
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
        if number is None and label not in gaps and not failed:
            why = (
                f"which is not a state of {wanted.name}. Its states are {listing(wanted.states)}. "
                "Correct the cell, or add --missing for that value."
            )
            raise notation.bad_cell(wanted.name, text, [label], why)
        numbers.append(MISSING if number is None else number)
    return text.recode(numbers)
