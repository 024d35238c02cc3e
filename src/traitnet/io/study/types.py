"""Settle whether each column is discrete or continuous, and find its states."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from traitnet._core.errors import InputError, listing, log
from traitnet.data.cells import (
    GAPS_AMONG_NUMBERS,
    Entry,
    Notation,
    TextCells,
    state_values,
)
from traitnet.data.dataset import MISSING, Variable, natural_key
from traitnet.data.gap_codes import refuse_gap_codes
from traitnet.genetics.cases import case_among
from traitnet.io.study.labels import is_label
from traitnet.io.study.numeric import FEW_VALUES, from_numbers
from traitnet.io.tables.calls import as_dosage, called, coding, familiar_calls, report_partial_calls
from traitnet.io.tables.dates import are_dates, are_numbered_dates
from traitnet.io.tables.numbers import is_fraction, is_number, is_padded, is_quantity, to_numbers

Type = Literal["discrete", "continuous"]

_DISCRETE: Type = "discrete"
MAX_STATES = 1000
_MANY_STATES = 20
_REMARKS = re.compile(r"(?:remark|comment|note)s?", re.IGNORECASE)
_SERIAL = re.compile(r"\d{3}")


def settle(entries: Sequence[Entry], types: Mapping[str, Type], notation: Notation) -> list[Entry]:
    """Give each entry the type asked for, or else that of its values. Free text is left out."""
    numbered = [
        e.variable.name for e in entries if _holds_labels(e) and e.variable.name not in types
    ]
    if numbered:
        log.info("Taken as labels, not as quantities: %s.", listing(numbered))
    typed = _typed(entries, dict.fromkeys(numbered, _DISCRETE) | dict(types), notation)
    unchecked = {e.variable.name for e in entries if not e.settled}
    unchecked -= {name for name, kind in types.items() if kind == "discrete"}
    check_gap_codes([e for e in typed if e.variable.name in unchecked], notation)
    return typed


def _holds_labels(entry: Entry) -> bool:
    """Whether this is a covariate with a name such as batch, and many whole numbers that repeat."""
    if entry.settled or entry.variable.role != "covariate" or not is_label(entry.variable.name):
        return False
    values = [x for x in entry.text_cells().labels if x not in GAPS_AMONG_NUMBERS]
    repeated = FEW_VALUES < len(values) <= len(entry.text_cells().codes) / 2
    return repeated and all(value.removeprefix("-").isdigit() for value in values)


def check_gap_codes(entries: Sequence[Entry], notation: Notation) -> None:
    """Stop at a number such as -9 or 999 in these settled entries. Genotypes have known codes."""
    columns = {}
    for variable, cells, *_ in entries:
        if variable.role == "genotype" or isinstance(cells, TextCells):
            continue
        if not variable.discrete:
            columns[variable.name] = cells
        elif (levels := state_values(variable.states)) is not None:
            columns[variable.name] = levels[cells]
    refuse_gap_codes(list(columns), list(columns.values()), notation)


def _typed(entries: Sequence[Entry], types: Mapping[str, Type], notation: Notation) -> list[Entry]:
    found = [_from_text(entry, types.get(entry.variable.name), notation) for entry in entries]
    if prose := [e.variable.name for e, kept in zip(entries, found, strict=True) if kept is None]:
        log.warning(
            "Left out as dates or labels: %s. Keep one with --discrete.",
            listing(prose),
        )
    kept = [entry for entry in found if entry is not None]
    new = (e for e, old in zip(found, entries, strict=True) if e and not old.settled)
    report_partial_calls(new)
    numeric = [i for i, entry in enumerate(kept) if not entry.settled]
    typed = from_numbers([kept[i] for i in numeric], types)
    for i, entry in zip(numeric, typed, strict=True):
        kept[i] = entry
    kept = _with_borrowed_states(kept)
    return [_retyped(entry, types.get(entry.variable.name), notation) for entry in kept]


def quantities(entries: Sequence[Entry], notation: Notation) -> list[Entry]:
    """The entries as continuous variables."""
    return _typed(entries, {entry.variable.name: "continuous" for entry in entries}, notation)


def _with_borrowed_states(entries: list[Entry]) -> list[Entry]:
    """A marker that was never typed has no states of its own; it takes those of its first peer."""
    markers = [i for i, entry in enumerate(entries) if entry.variable.role == "genotype"]
    peer = next((entries[i].variable for i in markers if entries[i].variable.states), Variable(""))
    for i in markers if peer.states else ():
        variable, column = entries[i].variable, entries[i].column
        other_alleles = variable.allele and not peer.allele  # the peer's states spell its own
        if not (variable.discrete or other_alleles) and np.isnan(column).all():
            gaps = np.full(len(column), MISSING, dtype=np.int8)
            entries[i] = Entry(replace(variable, states=peer.states), gaps, True)
    return entries


def _from_text(entry: Entry, asked: Type | None, notation: Notation) -> Entry | None:
    variable, text = entry.variable, entry.cells
    unasked = asked is None and not variable.role_known and not entry.settled
    if not isinstance(text, TextCells):
        return None if unasked and are_numbered_dates(variable.name, text) else entry
    gaps = notation.gaps(text.labels)
    if variable.role == "genotype" and (found := coding(text.labels, gaps)):
        return called(variable, text, found)
    counts = dict(zip(text.labels, text.counts().tolist(), strict=True))
    values = {label: count for label, count in counts.items() if label not in gaps}
    dates = are_dates(text.labels)
    remarks = _REMARKS.fullmatch(variable.name) and not all(map(is_number, values))
    if unasked and (dates or remarks):
        return None
    if asked == "continuous" or not values or (not dates and _holds_numbers(text, values, asked)):
        return Entry(variable, to_numbers(variable.name, text, notation))
    if asked is None:
        if unasked and not text.ordered and _name_individuals(values):
            return None
        _check_spelling(variable.name, text, values, notation)
    coded = all(len(value) == 2 and value.isupper() for value in values)
    if coded and "" in counts and "NA" in counts and "NA" in gaps:
        why = (
            f"beside empty cells and {listing(values, 3)}. Add `--missing ''` if it is a state "
            "like those, or `--missing NA` if it is missing."
        )
        raise notation.bad_cell(variable.name, text, ["NA"], why)
    states = tuple(values) if text.ordered else _in_order(list(values))
    return _discrete(variable.changed(ordered=text.ordered), text, states)


def _name_individuals(counts: Mapping[str, int]) -> bool:
    """Whether these are remarks or names, which mostly differ, or record numbers that repeat."""
    rows = sum(counts.values())
    serial = rows < 20 * len(counts) and all(map(_SERIAL.search, counts))
    return len(counts) > _MANY_STATES and (serial or 2 * len(counts) > rows)


def _holds_numbers(text: TextCells, counts: Mapping[str, int], asked: Type | None) -> bool:
    """Whether the column is meant as numbers, so that any word in it is a mistake."""
    values = [label for label in counts if label not in GAPS_AMONG_NUMBERS]
    numbers = list(filter(is_number, values))
    if len(numbers) == len(values):
        coded = asked == "discrete" or (len(values) <= FEW_VALUES and not text.categorical)
        if coded and any(map(is_padded, values)):
            return False
        if asked == "discrete" and any("%" in value for value in values):
            return False
        factor = text.ordered or (text.categorical and not any(map(is_fraction, values)))
        return bool(values) and not factor and (asked is None or len(values) == len(counts))
    if asked == "discrete" or text.ordered or (text.categorical and len(values) <= FEW_VALUES):
        return False
    total = sum(counts[label] for label in values)
    measures = list(filter(is_quantity, values))
    if len(values) > FEW_VALUES:
        varied = 2 * sum(map(is_fraction, values)) > len(values)  # however often <LOD occurs
        return varied or 2 * sum(counts[label] for label in measures) >= total
    share = sum(counts[label] for label in numbers) / total
    graded = measures == values and share < 0.9 and not any(map(is_fraction, values))  # 0, 1, 2+
    return share >= 0.5 and not graded


def _check_spelling(
    name: str, text: TextCells, counts: Mapping[str, int], notation: Notation
) -> None:
    """A slip of the keyboard must not become a state of its own."""
    way_out = (
        f"Correct it, or add --missing for that value, or `--discrete {name!r}` if it is meant."
    )
    commonest: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: -counts[label]):
        key = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if commonest.setdefault(key, label) != label:
            why = f"while other cells hold {commonest[key]!r}. {way_out}"
            raise notation.bad_cell(name, text, [label], why)
    calls = familiar_calls(counts)
    mostly = sum(counts[call] for call in calls) > 0.7 * sum(counts.values())
    if mostly and 1 < len(calls) < len(counts):
        why = f"which is not a genotype like {calls[0]}. {way_out}"
        raise notation.bad_cell(name, text, counts.keys() - calls, why)


def _in_order(labels: list[str]) -> tuple[str, ...]:
    """Numbers by size and words naturally, but controls before cases."""
    try:
        return tuple(sorted(labels, key=lambda label: (float(label), label)))
    except ValueError:
        natural = sorted(labels, key=natural_key)
    swap = len(natural) == 2 and case_among(natural) == natural[0]
    return tuple(reversed(natural) if swap else natural)


def _discrete(variable: Variable, text: TextCells, states: tuple[str, ...]) -> Entry:
    if len(states) > MAX_STATES:
        raise InputError(
            f"{variable.name} has {len(states):,} different values, but a discrete variable can "
            f"have {MAX_STATES:,}. Group them, or leave it out with --drop."
        )
    number = {state: i for i, state in enumerate(states)}
    column = text.recode([number.get(label, MISSING) for label in text.labels])
    return Entry(variable.changed(states=states), column, True)


def _retyped(entry: Entry, asked: Type | None, notation: Notation) -> Entry:
    """Apply a type that differs from the one that the values or the format gave."""
    variable = entry.variable
    if asked == "continuous" and variable.discrete:
        if variable.role == "genotype" and not all(map(is_number, variable.states)):
            return as_dosage(entry)
        values = to_numbers(variable.name, entry.text_cells(), notation)
        return Entry(replace(variable, states=(), ordered=False), values, True)
    if asked != "discrete" or variable.discrete:
        return entry
    text = entry.text_cells()
    states = _in_order([label for label in text.labels if label])
    fractions = list(filter(is_fraction, states))
    if fractions and variable.role == "genotype":
        why = (
            "an imputed dosage, which is never rounded. Leave out --discrete, or use --hard-calls."
        )
        raise notation.bad_cell(variable.name, text, fractions, why)
    if fractions and len(states) > _MANY_STATES:
        why = f"one of {len(states):,} different numbers. Group them, or leave out --discrete."
        raise notation.bad_cell(variable.name, text, fractions, why)
    return _discrete(variable, text, states) if states else entry
