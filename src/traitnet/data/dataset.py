"""The Dataset: one column per variable, already typed and joined."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import unknown
from traitnet.data.display import as_html
from traitnet.data.founders import as_states, column_names
from traitnet.data.genome import Genome
from traitnet.data.summary import summary_table
from traitnet.data.variable import MISSING, Column, Role, Variable

__all__ = ["MISSING", "Column", "Dataset", "Role", "Variable", "natural_key"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Individuals by variables. `samples` is None where the input has no ids."""

    variables: tuple[Variable, ...]
    columns: tuple[Column, ...]
    samples: tuple[str, ...] | None = None
    genome: Genome = field(default_factory=Genome)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else len(self.samples or ())

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} individuals and {len(self.variables):,} variables>"

    def _repr_html_(self) -> str:
        return as_html(repr(self).strip("<>"), self.summary())

    def summary(self) -> pd.DataFrame:
        """The table that `inspect` shows, with a row for each variable."""
        return summary_table(self.variables, self.columns, self.genome)

    @cached_property
    def names(self) -> dict[str, int]:
        """The position of each variable."""
        return {variable.name: i for i, variable in enumerate(self.variables)}

    def index(self, name: str) -> int:
        if name not in self.names:
            raise unknown("column", name, self.names, "the data")
        return self.names[name]

    def gaps(self, i: int) -> Bools:
        column = as_states(self.variables[i], self.columns[i])
        return np.asarray(column == MISSING if self.variables[i].discrete else np.isnan(column))

    def matrix(self) -> Floats:
        """(variables, individuals): values and state numbers, NaN for every gap."""
        columns = list(map(as_states, self.variables, self.columns))
        matrix = np.array(columns, dtype=np.float64).reshape(len(columns), len(self))
        discrete = np.array([variable.discrete for variable in self.variables], dtype=bool)
        matrix[(matrix == MISSING) & discrete[:, None]] = np.nan
        return matrix

    def keep(self, positions: Iterable[int]) -> Self:
        """The dataset with these variables only, in this order."""
        kept = list(positions)
        variables = tuple(self.variables[i] for i in kept)
        columns, genome = tuple(self.columns[i] for i in kept), self.genome.keep(variables)
        return replace(self, variables=variables, columns=columns, genome=genome)

    def take(self, rows: Ints) -> Self:
        """The dataset with these individuals only, in this order."""
        samples = self.samples and tuple(self.samples[row] for row in rows)
        return replace(self, columns=tuple(c[rows] for c in self.columns), samples=samples)

    def individual_order(self) -> Ints:
        """Row numbers, in an order that the values alone decide. Equal rows keep their own.

        Continuous columns are compared first, as one of them usually settles it.
        """
        places = [self.names[name] for name in sorted(self.names)]
        places.sort(key=lambda i: self.variables[i].discrete)
        order, tied = np.arange(len(self)), np.arange(len(self))
        groups, start = np.zeros_like(order), 0
        while len(tied) and start < len(places):
            some, rows = places[start : 2 * start + 1], order[tied]
            values = np.vstack([groups, *(self.columns[i][rows].T for i in some)], dtype=float)
            values[np.isnan(values)] = np.inf
            ranks = np.lexsort(values[::-1])
            order[tied], values = rows[ranks], values[:, ranks]
            groups = np.append(0, (values[:, 1:] != values[:, :-1]).any(axis=0).cumsum())
            shared = np.bincount(groups)[groups] > 1
            tied, groups, start = tied[shared], groups[shared], start + len(some)
        return order

    def sorted(self) -> Self:
        """Variables by name and individuals by value, so that neither order can change a result."""
        by_name = self.keep(self.names[name] for name in sorted(self.names, key=natural_key))
        return by_name.take(self.individual_order())

    def to_frame(self) -> pd.DataFrame:
        """A copy with categorical columns for discrete variables, indexed by sample id."""
        cells: dict[str, object] = {}
        for variable, column in zip(self.variables, self.columns, strict=True):
            name = variable.name
            if variable.founders:
                rounded = column.T.astype(float).round(6)
                cells.update(zip(column_names(name, variable.founders), rounded, strict=True))
            elif variable.discrete:
                cells[name] = pd.Categorical.from_codes(column, pd.Index(variable.states))
            else:
                cells[name] = column
        index = None if self.samples is None else pd.Index(self.samples, name="id")
        return pd.DataFrame(cells, index=index)


def natural_key(name: str) -> tuple[list[str], str]:
    """Sort `Q2` before `Q10`."""
    return [part.zfill(24) if part.isdigit() else part for part in _DIGITS.split(name)], name


_DIGITS = re.compile(r"(\d+)")
