"""Which of an outcome's two states is the case. It is always the second."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.errors import InputError, listing, log
from traitnet.data.cells import Entry
from traitnet.data.dataset import MISSING, Variable

CASES = frozenset(
    {"1", "case", "cases", "affected", "patient", "patients", "disease", "diseased", "sick", "ill"}
    | {"yes", "y", "true", "positive", "pos", "present", "dead", "died", "deceased"}
)
CONTROLS = frozenset(
    {"0", "control", "controls", "ctrl", "ctl", "ctr", "con", "hc", "unaffected", "healthy", "well"}
    | {"normal", "none", "no", "n", "false", "negative", "neg", "absent", "alive"}
)
_CODE = re.compile(r"^\d (?=\D)")  # as in "1 = Yes"
_DENIAL = re.compile(r"(?:no|not|never|without) (.+)|(.+) (?:free|negative)")


def case_among(states: Sequence[str]) -> str | None:
    """The one of two states that is evidently the case."""
    spaced = (" ".join(re.findall(r"[^\W_]+", state.lower())) for state in states)
    first, second = (_CODE.sub("", label) for label in spaced)
    lean = _leaning(second, first) - _leaning(first, second)
    numbers = first.isdigit() and second.isdigit()
    if not lean or (numbers and set(states) != {"0", "1"}):  # 1/2 is written both ways
        return None
    return states[lean > 0]


def _leaning(label: str, other: str) -> int:
    """Above 0 for a case and below for a control. A control word outranks a denial."""
    if label in CASES:
        return 2
    if label in CONTROLS or label.endswith((" control", " controls")):
        return -2
    if denial := _DENIAL.fullmatch(label):
        return 1 if (denial[1] or denial[2]) in CONTROLS else -1
    joined = other.replace(" ", "")
    return -(label.replace(" ", "") in (prefix + joined for prefix in ("non", "no", "not", "un")))


def asked_cases(choices: Sequence[str], variables: Sequence[Variable]) -> dict[str, str]:
    """The case of each column that --case speaks of: an outcome, or else a single trait."""
    outcomes = [v for v in variables if v.role == "outcome" and len(v.states) < 3]
    traits = [v for v in variables if v.role == "trait" and v.tabled and len(v.states) == 2]
    asked: dict[str, str] = {}
    for choice in choices:
        found = _holding(choice, outcomes)
        if not found and len(found := _holding(choice, traits)) != 1:
            held = listing(f"{v.name} ({listing(v.states)})" for v in outcomes or traits)
            raise InputError(
                f"--case is {choice!r}, which does not pick out a value of one outcome. Write it "
                f"as COLUMN=VALUE, for a column with two values: {held or 'there is none'}."
            )
        for name, state in found.items():
            if asked.setdefault(name, state) != state:
                raise InputError(f"--case names both values of {name}. Keep one.")
    return asked


def _holding(choice: str, variables: Sequence[Variable]) -> dict[str, str]:
    return {v.name: x for v in variables for x in v.states if choice in (x, f"{v.name}={x}")}


def as_outcome(entry: Entry, asked: str | None = None, in_order: bool = False) -> Entry:
    """The outcome with its case second. `in_order` says that an earlier reading saw to that."""
    variable, column = entry.variable, entry.column
    name, states = variable.name, variable.states
    if len(states) != 2:
        values = listing(states) if states else "continuous"
        raise InputError(
            f"An outcome needs two values, such as case and control, or grades in a known order, "
            f"but {name} is {values}. If those are grades, add `--ordered {name}`. Otherwise "
            f"recode it, or say which value means missing, as in `--missing {name}=0`."
        )
    if asked or not in_order:
        case = asked or case_among(states) or (states[1] if variable.ordered else None)
        if case == states[0]:
            variable = replace(variable, ordered=False)
            states, column = states[::-1], np.where(column == MISSING, column, 1 - column)
        variable = replace(
            variable, role="outcome", role_known=True, states=states, case_guessed=not case
        )
    gaps, controls, cases = np.bincount(column - MISSING, minlength=3).tolist()
    counts = f"{states[0]}={controls}, {states[1]}={cases}, {gaps} missing"
    log.info("%s: %s. The case is %s.", name, counts, states[1])
    if variable.case_guessed:
        log.warning(
            "That %s is the case of %s is only a guess. %s", states[1], name, way_out(variable)
        )
    return Entry(variable, column, True)


def way_out(outcome: Variable) -> str:
    """The sentence that tells how to settle the case."""
    return "Add `--case {1!r}` or `--case {0!r}`.".format(*outcome.states)
