"""One line about each variable of a dataset."""

import numpy as np
import pandas as pd

from traitnet._core.errors import listing
from traitnet._core.spelling import spelt
from traitnet.data.dataset import MISSING, Column, Dataset, Variable

COLUMNS = ["variable", "role", "type", "n", "missing", "summary", "note", "position"]


def summarise(data: Dataset) -> pd.DataFrame:
    rows = []
    for variable, column in zip(data.variables, data.columns, strict=True):
        known = column[column != MISSING] if variable.discrete else column[~np.isnan(column)]
        rows.append(
            (
                variable.name,
                variable.role,
                "discrete" if variable.discrete else "continuous",
                len(known),
                len(column) - len(known),
                _values(variable, known),
                "; ".join(filter(None, [variable.note, _remark(variable, known)])),
                _position(variable),
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def _values(variable: Variable, known: Column) -> str:
    if variable.discrete:
        counts = np.bincount(known, minlength=len(variable.states)).tolist()
        return listing(map("{}={}".format, variable.states, counts), 12)
    if not len(known):
        return ""
    with np.errstate(over="ignore", invalid="ignore"):
        spread = f", sd {known.std(ddof=1):.4g}" if len(known) > 1 else ""
        return f"mean {known.mean():.4g}{spread}, {known.min():.4g} to {known.max():.4g}"


def _position(variable: Variable) -> str:
    at = "" if variable.position is None else f":{variable.position:.10g}"
    return f"{variable.chromosome}{at}" if variable.chromosome else ""


def _remark(variable: Variable, known: Column) -> str:
    if not len(known):
        return "no values"
    if (known == known[0]).all():
        return "constant"
    if variable.discrete and not variable.role_known:
        coded = variable.states in (("0", "1", "2"), ("1", "2", "3"))
        return spelt("no role given" + (": if it is a genotype, add --genotypes" if coded else ""))
    return ""
