"""The Dataset: one column per variable, already typed and joined."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import unknown
from traitnet.data.display import as_html
from traitnet.data.founders import as_states, column_names
from traitnet.data.genome import Genome
from traitnet.data.packed.calls import are_distinct
from traitnet.data.packed.markers import PackedLoci, PackedMarkers
from traitnet.data.packed.views import Columns, Variables
from traitnet.data.summary import summary_table
from traitnet.data.variable import MISSING, Column, Role, Variable

__all__ = ["MISSING", "Column", "Dataset", "Role", "Variable", "natural_key"]

_COMPARED_AT_ONCE = 4096  # columns, which bounds the memory for putting twins in order
_DISCRETE_AT_FIRST = 64  # columns; fewer seldom tell all individuals apart


@dataclass(frozen=True, eq=False)
class Dataset:
    """Individuals by variables. `samples` is None where the input has no ids.

    Most markers of a large file stay `packed`: their variables and columns are made on demand.
    """

    variables: Sequence[Variable]
    columns: Sequence[Column]
    samples: tuple[str, ...] | None = None
    genome: Genome = field(default_factory=Genome)

    def __len__(self) -> int:
        if self.packed:
            return len(self.packed.layout.individuals)
        return len(self.columns[0]) if self.columns else len(self.samples or ())

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} individuals and {len(self.variables):,} variables>"

    def _repr_html_(self) -> str:
        return as_html(repr(self).strip("<>"), self.summary())

    def summary(self) -> pd.DataFrame:
        """The table that `inspect` shows, with a row for each variable."""
        return summary_table(self.variables, self.columns, self.genome)

    @cached_property
    def packed(self) -> PackedMarkers | None:
        """The markers that are packed, if any are.

        They never include the X chromosome, nor the last few markers of any other. So the
        `unpacked` variables alone tell which chromosomes there are, and how long.
        """
        if isinstance(self.variables, Variables) and isinstance(self.columns, Columns):
            return self.columns.markers
        return None

    @cached_property
    def slots(self) -> Ints:
        """(variables,): each one's place among the packed markers, or else a negative number."""
        if self.packed and isinstance(self.columns, Columns):
            return self.columns.slots
        return ~np.arange(len(self.variables))

    @cached_property
    def unpacked(self) -> dict[int, Variable]:
        """Every variable but the packed markers, by its position."""
        if not self.packed:
            return dict(enumerate(self.variables))
        return {i: self.variables[i] for i in np.flatnonzero(self.slots < 0).tolist()}

    def interleaved(self, markers: PackedMarkers, slots: Ints) -> Self:
        """This dataset, of which nothing is packed, with these markers among its variables."""
        loci = PackedLoci(self.genome.loci, markers, frozenset(self.names))
        return replace(
            self,
            variables=Variables(tuple(self.variables), markers, slots),
            columns=Columns(tuple(self.columns), markers, slots),
            genome=replace(self.genome, loci=loci),
        )

    def without_packed(self) -> Self:
        if not self.packed:
            return self
        loci = self.genome.loci
        genome = replace(self.genome, loci=loci.others if isinstance(loci, PackedLoci) else loci)
        return replace(self, genome=genome)._copied(list(self.unpacked))

    def each(
        self,
        places: Sequence[int] | Ints,
        fact: Callable[[Variable], Any],
        dtype: type,
        of_packed: Callable[[PackedMarkers], NDArray[Any]] | None = None,
    ) -> NDArray[Any]:
        """(places,): a fact about each of these variables.

        `of_packed` gives it for all packed markers. Without that, it must go by their alleles.
        """
        places = np.asarray(places, dtype=np.intp)
        slots = self.slots[places]
        found: NDArray[Any] = np.empty(len(places), dtype)
        variables = map(self.unpacked.__getitem__, places[slots < 0].tolist())
        found[slots < 0] = np.fromiter(map(fact, variables), dtype)
        if self.packed and of_packed:
            found[slots >= 0] = of_packed(self.packed)[slots[slots >= 0]]
        elif self.packed:
            codes, kinds = pd.factorize(self.packed.facts.kind[slots[slots >= 0]])
            by_kind = (fact(self.packed.kinds[kind].variable) for kind in kinds.tolist())
            found[slots >= 0] = np.fromiter(by_kind, dtype)[codes]
        return found

    def names_at(self, places: Sequence[int] | Ints) -> list[str]:
        if not self.packed:
            return [self.variables[i].name for i in np.asarray(places, np.intp).tolist()]
        return list(self.each(places, lambda v: v.name, object, lambda x: x.facts.name))

    @cached_property
    def names(self) -> dict[str, int]:
        """The position of each variable."""
        places = range(len(self.variables))
        return dict(zip(self.names_at(places), places, strict=True))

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
        if self.packed and len(kept) > len(self.packed):
            slots, lost = self.slots[kept], np.ones(len(self.slots), dtype=bool)
            lost[kept] = False
            if all(self.variables[i].role != "genotype" for i in np.flatnonzero(lost).tolist()):
                others = self.without_packed().keep((~slots[slots < 0]).tolist())
                slots[slots < 0] = ~np.arange(len(others.variables))
                return others.interleaved(self.packed, slots)
        return self._copied(kept)

    def _copied(self, places: list[int]) -> Self:
        variables, columns = (tuple(_at(x, places)) for x in (self.variables, self.columns))
        genome = self.genome.keep(variables)
        return replace(self, variables=variables, columns=columns, genome=genome)

    def with_columns(self, changes: Mapping[int, tuple[Variable, Column]]) -> Self:
        """The dataset with these unpacked variables replaced, or added at places past its end."""
        pairs = {i: (v, self.columns[i]) for i, v in self.unpacked.items()} | dict(changes)
        variables, columns = zip(*pairs.values(), strict=True)
        changed = replace(self.without_packed(), variables=variables, columns=columns)
        if not self.packed:
            return changed
        slots = np.resize(self.slots, len(self.packed) + len(pairs))
        slots[list(pairs)] = ~np.arange(len(pairs))
        return changed.interleaved(self.packed, slots)

    def take(self, rows: Ints) -> Self:
        """The dataset with these individuals only, in this order."""
        if self.packed and not are_distinct(rows):
            return self._copied(list(range(len(self.variables)))).take(rows)
        if self.packed:
            return self.without_packed().take(rows).interleaved(self.packed.take(rows), self.slots)
        samples = self.samples and tuple(self.samples[row] for row in rows)
        return replace(self, columns=tuple(c[rows] for c in self.columns), samples=samples)

    def individual_order(self) -> Ints:
        """Row numbers, in an order that the values alone decide. Equal rows keep their own.

        Continuous columns are compared first, as one of them usually settles it.
        """
        discrete = self.each(range(len(self.variables)), lambda v: v.discrete, bool)
        places = (i for some in (~discrete, discrete) for i in self._by_name(np.flatnonzero(some)))
        order, tied = np.arange(len(self)), np.arange(len(self))
        groups, step = np.zeros_like(order), _DISCRETE_AT_FIRST if discrete.all() else 1
        left = len(self.variables)
        while len(tied) and (some := list(islice(places, min(step, _COMPARED_AT_ONCE)))):
            rows = order[tied]
            values = np.concatenate([_rows_of(x, rows) for x in _at(self.columns, some)])
            if values.dtype.kind == "f":  # states stay small integers, which sort much faster
                values[np.isnan(values)] = np.inf
            ranks = np.lexsort((*values[::-1], groups))
            order[tied], left = rows[ranks], left - len(some)
            if not left:
                break
            values, groups = values.take(ranks, axis=1), groups[ranks]
            differ = (values[:, 1:] != values[:, :-1]).any(axis=0) | (groups[1:] != groups[:-1])
            groups = np.append(0, differ.cumsum())
            shared = np.bincount(groups)[groups] > 1
            tied, groups, step = tied[shared], groups[shared], 2 * step
        return order

    def _by_name(self, places: Ints) -> list[int]:
        names = self.names_at(places)
        return list(places[sorted(range(len(names)), key=names.__getitem__)].tolist())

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


def _at(items: Sequence[Any], places: list[int]) -> Iterator[Any]:
    if isinstance(items, Variables | Columns):
        return items.at(np.array(places, dtype=np.intp))
    return map(items.__getitem__, places)


def _rows_of(column: Column, rows: Ints) -> Column:
    """(1 or founders, rows)."""
    return column[rows].T if column.ndim > 1 else column[rows][None]


def natural_key(name: str) -> tuple[list[str], str]:
    """Sort `Q2` before `Q10`."""
    return [part.zfill(24) if part.isdigit() else part for part in _DIGITS.split(name)], name


_DIGITS = re.compile(r"(\d+)")
