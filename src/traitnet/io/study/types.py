"""Settle whether each column is discrete or continuous, and find its states."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.cells import (
    GAPS_AMONG_NUMBERS,
    PLAIN_NUMBER,
    Entry,
    Notation,
    TextCells,
    number_label,
)
from traitnet.data.dataset import MISSING, Column, Variable, natural_key
from traitnet.data.gap_codes import refuse_gap_codes
from traitnet.genetics.cases import case_among
from traitnet.io.study.labels import is_label
from traitnet.io.tables.calls import as_dosage, called, coding, familiar_calls
from traitnet.io.tables.dates import are_dates, are_numbered_dates
from traitnet.io.tables.numbers import is_fraction, is_number, is_padded, is_quantity, to_numbers

Type = Literal["discrete", "continuous"]

_DISCRETE: Type = "discrete"
FEW_VALUES = 5
MAX_STATES = 1000
_MANY_STATES = 20
_CELLS_AT_A_TIME = 2**17  # a block that stays in the processor's cache
_LARGEST = 1e60  # fourth powers must stay finite
_PREVIEW = 24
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
        elif (levels := _numbered(variable.states)) is not None:
            columns[variable.name] = levels[cells]
    refuse_gap_codes(list(columns), list(columns.values()), notation)


@lru_cache(maxsize=256)
def _numbered(states: tuple[str, ...]) -> Floats | None:
    """The number that each state is, and then NaN for a gap."""
    numbers = all(map(PLAIN_NUMBER.fullmatch, states))
    return np.array([*map(float, states), np.nan]) if numbers else None


def _typed(entries: Sequence[Entry], types: Mapping[str, Type], notation: Notation) -> list[Entry]:
    found = [_from_text(entry, types.get(entry.variable.name), notation) for entry in entries]
    if prose := [e.variable.name for e, kept in zip(entries, found, strict=True) if kept is None]:
        log.warning(
            "Left out as dates or labels: %s. Keep one with --discrete.",
            listing(prose),
        )
    kept = [entry for entry in found if entry is not None]
    new = (e for e, old in zip(found, entries, strict=True) if e and not old.settled)
    if partial := [e.variable.name for e in new if e.variable.partial_calls]:
        log.warning("Calls that only rule out one genotype are missing at %s.", listing(partial))
    numeric = [i for i, entry in enumerate(kept) if not entry.settled]
    typed = _from_numbers([kept[i] for i in numeric], types)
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
    states = next((entries[i].variable.states for i in markers if entries[i].variable.states), ())
    for i in markers if states else ():
        variable, column = entries[i].variable, entries[i].column
        if not variable.discrete and np.isnan(column).all():
            gaps = np.full(len(column), MISSING, dtype=np.int8)
            entries[i] = Entry(replace(variable, states=states), gaps, True)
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
    if dates and unasked:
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


def _from_numbers(entries: Sequence[Entry], types: Mapping[str, Type]) -> Iterator[Entry]:
    infinite: list[str] = []
    for some, block in blocks(entries):
        endless, lowest = np.zeros(len(some)), np.fmin.reduce(block, axis=None, initial=0)
        if lowest < -_LARGEST or np.fmax.reduce(block, axis=None, initial=0) > _LARGEST:
            # Among whole numbers, it is rather what R gives as the maximum of nothing.
            logged = (block > np.floor(block)).any(axis=1)
            for i in np.flatnonzero(logged & (np.isneginf(block).sum(axis=1) > 1)).tolist():
                raise InputError(
                    f"{some[i].variable.name} holds -inf several times. If that is the logarithm "
                    "of 0, these are its lowest values: take logs of the values plus a constant. "
                    "Otherwise add `--missing '*=-inf'`."
                )
            endless = np.isinf(block).sum(axis=1)
            block[np.isinf(block)] = np.nan
            for i, row in np.argwhere(np.abs(block) > _LARGEST).tolist():
                raise InputError(
                    f"{some[i].variable.name} has the value {block[i, row]:g}, and the limit is "
                    f"{_LARGEST:g}. Rescale the column, or add --missing for that value."
                )
        coded = _few_whole_values(block)
        for i, (variable, cells, *_) in enumerate(some):
            if endless[i]:
                infinite.append(variable.name)
                lost = counted(int(endless[i]), "infinite value")
                variable = variable.remarked(f"{lost} left missing")
            if i in coded and types.get(variable.name) != "continuous":
                states, column = coded[i]
                yield Entry(variable.changed(states=states), column, True)
            else:
                values = block[i] if endless[i] else np.asarray(cells, dtype=np.float64)
                yield Entry(variable, values, True)
    if infinite:
        log.warning("Infinite values are treated as missing in %s.", listing(infinite))


def blocks(entries: Sequence[Entry]) -> Iterator[tuple[Sequence[Entry], Floats]]:
    """Numeric entries a few at a time, with a (variables, individuals) copy of their cells."""
    step = max(1, _CELLS_AT_A_TIME // max(1, len(entries[0].column))) if entries else 1
    for start in range(0, len(entries), step):
        some = entries[start : start + step]
        yield some, np.array([entry.cells for entry in some], dtype=np.float64)


def _few_whole_values(block: Floats) -> dict[int, tuple[tuple[str, ...], Column]]:
    """The states and state numbers of those rows of the block that are discrete."""
    # The first few individuals rule out most quantities, which spares sorting them.
    candidates = np.flatnonzero(_levels(block[:, :_PREVIEW])[0])
    if not len(candidates):
        return {}
    values = block if len(candidates) == len(block) else block[candidates]
    few, levels = _levels(values)
    codes = -np.isnan(values).view(np.int8)
    for level in levels.T[1:]:
        if not np.isnan(level).all():
            codes += values >= level[:, None]
    return {
        int(candidates[i]): (_states(levels[i].tobytes()), codes[i])
        for i in np.flatnonzero(few & ~np.isnan(levels[:, 0])).tolist()
    }


def _levels(block: Floats) -> tuple[Bools, Floats]:
    """Which rows hold only a few whole numbers, and those numbers, padded with NaN."""
    ordered = np.sort(block, axis=1)
    new = np.empty(ordered.shape, dtype=bool)
    new[:, 0] = ~np.isnan(ordered[:, 0])
    np.greater(ordered[:, 1:], ordered[:, :-1], out=new[:, 1:])
    rows, places = np.divmod(np.flatnonzero(new), block.shape[1])
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    first = rank < FEW_VALUES
    levels = np.full((len(block), FEW_VALUES), np.nan)
    levels[rows[first], rank[first]] = ordered[rows[first], places[first]]
    few = np.bincount(rows, minlength=len(block)) <= FEW_VALUES
    return few & ~(levels > np.floor(levels)).any(axis=1), levels


@lru_cache(maxsize=256)
def _states(levels: bytes) -> tuple[str, ...]:
    return tuple(filter(None, map(number_label, np.frombuffer(levels).tolist())))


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
