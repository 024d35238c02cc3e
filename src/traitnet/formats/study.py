"""A study's files as one Dataset."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Unpack

import numpy as np
import pandas as pd

from traitnet.data.dataset import Dataset, Role, Variable, natural_key
from traitnet.files import PathLike
from traitnet.formats.options import ReadOptions, names
from traitnet.formats.table import read_cells

__all__ = ["ReadOptions", "Source", "inspect", "read", "read_for"]

Source = PathLike | pd.DataFrame | Dataset
ROLES: dict[str, Role] = {
    "genotypes": "genotype",
    "covariates": "covariate",
    "outcome": "outcome",
    "traits": "trait",
}


def read(*sources: Source | Sequence[Source], **options: Unpack[ReadOptions]) -> Dataset:
    """Read files or data frames."""
    source = sources[0][0] if isinstance(sources[0], list | tuple) else sources[0]
    if isinstance(source, Dataset):
        return source
    frame = source if isinstance(source, pd.DataFrame) else read_cells(str(source))
    samples = tuple(frame["id"].astype(str)) if "id" in frame else None
    variables, columns = [], []
    for name in frame.columns.drop("id", errors="ignore"):
        chosen = [o for o in options if any(fnmatchcase(name, p) for p in names(options, o))]
        if "drop" in chosen:
            continue
        role = next((ROLES[option] for option in chosen if option in ROLES), None)
        cells = frame[name].astype(object).replace(["", "NA"], None)
        values = pd.to_numeric(cells, errors="coerce").astype(float)
        text = values.isna().sum() > cells.isna().sum()
        few = values.nunique() <= 5 and (values.dropna() % 1 == 0).all()
        states: tuple[str, ...] = ()
        column = values.to_numpy()
        if "continuous" not in chosen and (text or few or "discrete" in chosen):
            labels = cells if text else values.map("{:g}".format, na_action="ignore")
            states = tuple(sorted(labels.dropna().unique(), key=natural_key))
            column = pd.Index(states).get_indexer(pd.Index(labels)).astype(np.int16)
        variables.append(Variable(name, role or "trait", states, role is not None))
        columns.append(column)
    return Dataset(tuple(variables), tuple(columns), samples)


def read_for(
    variables: Sequence[Variable],
    *sources: Source | Sequence[Source],
    **options: Unpack[ReadOptions],
) -> Dataset:
    """Read new individuals with a model's types and states."""
    data = read(*sources, **options)
    present = [variable for variable in variables if variable.name in data.names]
    frame = data.to_frame()
    columns = [
        pd.Index(v.states).get_indexer(pd.Index(frame[v.name])).astype(np.int16)
        if v.discrete and not v.transform
        else frame[v.name].to_numpy(dtype=float)
        for v in present
    ]
    return Dataset(tuple(present), tuple(columns), data.samples)


def inspect(*sources: Source | Sequence[Source], **options: Unpack[ReadOptions]) -> pd.DataFrame:
    """How the files were understood: one row per variable."""
    data = read(*sources, **options)
    rows = []
    for i, v in enumerate(data.variables):
        gaps = int(data.gaps(i).sum())
        kind = "discrete" if v.discrete else "continuous"
        rows.append((v.name, v.role, kind, len(data) - gaps, gaps, ", ".join(v.states), v.note))
    return pd.DataFrame(
        rows, columns=["variable", "role", "type", "n", "missing", "summary", "note"]
    )
