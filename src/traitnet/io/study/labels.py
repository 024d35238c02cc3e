"""Whole numbers as a covariate: a batch's are labels, and an age's are quantities."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError
from traitnet.data.cells import Entry

_LABEL = re.compile(
    r"\b(?:batch|plate|block|cage|site|cent(?:er|re)|lane|run|chip|slide|flowcell|tray|rep"
    r"|replicate|herd|family|cohort|group|location|environment|env|trial|lab|operator|id|code"
    r"|region|clinic|hospital|race|ethnicity|population|pop|tank|pen|farm|experiment|wave)"
    r"(?: (?:no|nr|num|number))?$"
)
_QUANTITY = re.compile(
    r"\bage\b|(?:years|yrs|days|weeks|months|hours|count|size)\b|^(?:n|num|number|no) "
    r"|\b(?:dose|weight|height|length|bmi|score|time|duration|parity|education|pc|kg|cm|mg)\b"
)
_FEW_LABELS, _MOST_TRAITS = 30, 200
_STEEPEST = 9  # the degree of a curve that follows the share past menopause, year by year
# A trait follows labels if they explain this much more of it than a smooth curve, at this level.
_SHARE, _LEVEL = 0.05, 1e-4


def is_label(name: str) -> bool:
    return bool(_LABEL.search(_words(name)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def refuse_unclear_covariates(entries: Sequence[Entry], unasked: Collection[str]) -> None:
    """Stop at a covariate of whole numbers that behave as labels, unless its name settles it.

    `unasked` are the variables whose type nobody has given.
    """
    for entry in entries:
        variable, name = entry.variable, entry.variable.name
        if variable.role != "covariate" or variable.discrete or variable.x_only:
            continue
        if name not in unasked or _QUANTITY.search(_words(name)):
            continue
        known = np.isfinite(entry.column)
        levels, codes, sizes = np.unique(
            entry.column[known], return_inverse=True, return_counts=True
        )
        if (levels % 1).any() or not 3 < len(levels) <= known.sum() / 3:
            continue
        if len(levels) > _FEW_LABELS and np.ptp(levels) > 1.5 * len(levels):
            continue  # many labels would be numbered one by one
        if (np.diff(levels) == 1).all() and levels[0] in (0, 1) and np.ptp(sizes) <= 1:
            sign = "in groups of one size"
        elif trait := _jumping_trait(entries, known, codes):
            sign = f"and {trait} jumps from one to the next"
        else:
            continue
        raise InputError(
            f"{name} holds {len(levels)} whole numbers from {levels[0]:g} to {levels[-1]:g}, "
            f"{sign}. Add `--discrete {name!r}` if they are labels, as of batches, or "
            f"`--continuous {name!r}` if they are quantities."
        )


def _jumping_trait(entries: Sequence[Entry], known: Bools, codes: Ints) -> str | None:
    """A trait whose mean ranks at these levels lie on no smooth curve, by a test of lack of fit."""
    from scipy.special import fdtrc

    traits = [e for e in entries if e.variable.is_response]
    traits = traits[:: len(traits) // _MOST_TRAITS + 1]
    for variable, column in ((e.variable, e.column[known]) for e in traits):
        seen = column >= 0 if variable.discrete else np.isfinite(column)
        ranks = pd.Series(column[seen]).rank().to_numpy()
        used, group, sizes = np.unique(codes[seen], return_inverse=True, return_counts=True)
        degree = 2 if len(used) < 10 else min(1 + len(used) // 4, _STEEPEST)
        between, within = len(used) - degree - 1, len(ranks) - len(used)
        if min(between, within) < 1 or np.ptp(ranks) == 0:
            continue
        means = np.bincount(group, ranks) / sizes
        curve = np.polynomial.Polynomial.fit(used, means, degree, w=np.sqrt(sizes))
        misfit = sizes @ (means - curve(used)) ** 2
        noise = max(((ranks - means[group]) ** 2).sum() / within, 1e-9)
        large = misfit - between * noise > _SHARE * len(ranks) * ranks.var()
        if large and fdtrc(between, within, misfit / between / noise) < _LEVEL / len(traits):
            return variable.name
    return None
