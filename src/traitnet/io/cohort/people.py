"""The table of samples: who is a case, and the covariates."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, counted, listing, log, unknown
from traitnet._core.names import separated
from traitnet.data.cells import GAPS, Entry
from traitnet.data.cohort import Dropped, check_groups, column_of
from traitnet.genetics.cases import CASES, CONTROLS
from traitnet.genetics.chromosomes import SEX_COLUMNS
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.options import ReadOptions, names
from traitnet.io.study import roles
from traitnet.io.study.loading import Loaded
from traitnet.io.study.types import Type, settle
from traitnet.io.tables import headings
from traitnet.stats.design import indicators

_STATUS = re.compile(
    r"(?:case|disease|affection)?status|pheno(?:type)?1?|case(?:control)?|affected"
)
_UNKNOWN = ("unknown", "Unknown", "UNKNOWN")
_MOST_COVARIATES = 500


class CasesAndControls(NamedTuple):
    usable: Bools  # of the joined individuals; the rest is about the usable ones
    status: Bools
    covariates: dict[str, Floats]
    column: str  # of the status
    case_values: list[str]
    sex: Floats | None


def read_people(table: Loaded, options: GeneOptions, dropped: Dropped) -> CasesAndControls:
    entries = {entry.variable.name: entry for entry in table.entries}
    reading = cast(ReadOptions, options)
    name = _status_column(list(entries), options.get("status"), table.part.source)
    case, control, values_of_cases = _groups(entries[name], table, reading)
    chosen = roles.named("--covariates", names(reading, "covariates"), entries, {})
    others = [other for other in entries if other != name and other not in chosen]
    sex = next((entries[x] for x in others if headings.key(x) in SEX_COLUMNS), None)
    if unused := [other for other in others if entries[other] is not sex]:
        log.info("%s: not used, as not among --covariates: %s.", table.part.source, listing(unused))
    kinds = ("discrete", "continuous")
    types = roles.decide({x: roles.named(f"--{x}", names(reading, x), entries, {}) for x in kinds})
    given = [entries[column].with_role("covariate") for column in chosen]
    covariates = _columns(settle(given, cast(dict[str, Type], types), table.notation))
    usable = case | control
    dropped.add("sample", "no status", (), int((~usable).sum()))
    for column, values in covariates.items():
        gaps = usable & ~np.isfinite(values)
        dropped.add("sample", f"no value of {column_of(column)}", (), int(gaps.sum()))
        usable = usable & ~gaps
    lost = dropped.reasons("sample")
    check_groups(case[usable], f" Left out: {lost}." if lost else " Check --status and --case.")
    covariates = {x: values[usable] for x, values in covariates.items()}
    sexes = None if sex is None else _sexes(sex)[usable]
    return CasesAndControls(usable, case[usable], covariates, name, values_of_cases, sexes)


def _sexes(entry: Entry) -> Floats:
    """0 and 1 for the two commonest values, with M and male as one, and NaN for others."""
    words = entry.text_cells()
    labels = ["" if x in {*GAPS, *_UNKNOWN, "-9"} else x.lower() for x in words.labels]
    initials = np.array([x[:1] if x[:1] in "fm" else x for x in labels])
    if {"1", "2"} <= set(labels):
        initials[initials == "0"] = ""  # PLINK's code for unknown
    sexes, people = np.full(len(words.codes), np.nan), initials[words.codes]
    for number, (initial, _) in enumerate(Counter(filter(None, people)).most_common(2)):
        sexes[people == initial] = number
    return sexes


def _status_column(columns: list[str], asked: str | None, source: str) -> str:
    if asked is not None:
        if asked not in columns:
            raise unknown("column", asked, columns, f"{source}, as --status asks")
        return asked
    found = [name for name in columns if _STATUS.fullmatch(headings.key(name))]
    found = [name for name in found if headings.key(name) == "status"] or found
    if len(found) != 1:
        raise InputError(
            f"Say with --status which column of {source} tells cases from controls. It has "
            f"{listing(columns) or 'only ids'}."
        )
    return found[0]


def _groups(entry: Entry, table: Loaded, options: ReadOptions) -> tuple[Bools, Bools, list[str]]:
    name = entry.variable.name
    entry = entry.without(_UNKNOWN).with_role("outcome")
    words = settle([entry], {}, table.notation)[0].text_cells()
    values = [label for label in words.labels if label]
    cases, controls = (_chosen(options, option, values, name) for option in ("case", "control"))
    rest = [value for value in values if value not in cases + controls]
    spellings = {value.lower() for value in values}
    usual = len(spellings) <= 2 and spellings <= CASES | CONTROLS  # a third may mean missing
    if not cases and not controls and usual:
        cases = [value for value in values if value.lower() in CASES]
        controls = [value for value in values if value not in cases]
    elif bool(cases) != bool(controls) and (len(rest) < 2 or (cases and _are_groups(rest))):
        cases, controls = cases or rest, controls or rest
    elif not cases or not controls:
        raise InputError(
            f"In {table.part.source}, {name} holds {listing(values)}. Say which value marks a case "
            f"with --case{', and which a control with --control' if len(values) > 2 else ''}."
        )
    if both := set(cases).intersection(controls):
        raise InputError(
            f"{listing(sorted(both))} is named by both --case and --control. Keep one."
        )
    case, control = (np.isin(words.labels, some)[words.codes] for some in (cases, controls))
    groups = (
        f"{counted(int(case.sum()), 'case')} ({listing(cases)})",
        f"{counted(int(control.sum()), 'control')} ({listing(controls)})",
    )
    log.info("%s: %s, %s, %d missing.", name, *groups, (~case & ~control).sum())
    return case, control, cases


def _chosen(options: ReadOptions, option: str, values: list[str], column: str) -> list[str]:
    found = separated(names(options, option), values)
    for word in found:
        if word not in values:
            raise unknown("value", word, values, f"{column}, as --{option} asks")
    return found


def _are_groups(values: Sequence[str]) -> bool:
    """Names such as populations can all be controls. Among codes, one may well mean missing."""
    return all(x[0].isalpha() and x.lower() not in CASES | CONTROLS for x in values)


def _columns(entries: Sequence[Entry]) -> dict[str, Floats]:
    """Quantities as they are, and an indicator for each category but the first."""
    if sum(max(len(entry.variable.states) - 1, 1) for entry in entries) > _MOST_COVARIATES:
        widest = max(entries, key=lambda entry: len(entry.variable.states)).variable.name
        raise InputError(
            f"--covariates makes over {_MOST_COVARIATES} columns, most of them for {widest}. Name "
            "fewer, or merge categories."
        )
    columns = {}
    for entry in entries:
        name, states, values = entry.variable.name, entry.variable.states, entry.column
        if not states:
            columns[name] = values
        numbers = range(len(states) > 1, len(states))
        for number, indicator in zip(numbers, indicators(values, numbers), strict=True):
            label = name if len(states) < 3 else f"{name} = {states[number]}"
            columns[label] = np.where(values < 0, np.nan, indicator)
    return columns
