"""States that one individual alone has, and which could therefore name them."""

from dataclasses import replace

import numpy as np

from traitnet._core.errors import listing, log
from traitnet.data.dataset import MISSING, Dataset

RARE = "(rare)"
_LONGEST_CODE = 2  # digits of a grade or a count, which names nobody


def without_lone_states(data: Dataset) -> Dataset:
    """The data with such states of each column merged into one, but for genotypes and grades."""
    variables, columns, changed = list(data.variables), list(data.columns), []
    for i, variable in enumerate(variables):
        if not variable.tabled or variable.role == "genotype" or variable.transform:
            continue
        if all(map(_is_code, variable.states)):
            continue
        counts = np.bincount(columns[i][columns[i] != MISSING], minlength=len(variable.states))
        labels = [
            RARE if count == 1 and not _is_code(state) else state
            for state, count in zip(variable.states, counts, strict=True)
        ]
        if labels != list(variable.states):
            states = (*(label for label in labels if label != RARE), RARE)
            numbers = np.array([*map(states.index, labels), MISSING], dtype=columns[i].dtype)
            variables[i] = replace(variable, states=states, ordered=False)
            columns[i] = numbers[columns[i]]
            changed.append(variable.name)
    if not changed:
        return data
    log.info("States that one individual alone has are called %s in: %s.", RARE, listing(changed))
    return replace(data, variables=tuple(variables), columns=tuple(columns))


def _is_code(state: str) -> bool:
    return state.isdigit() and len(state) <= _LONGEST_CODE
