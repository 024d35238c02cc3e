"""A discrete node: a table of probabilities for each configuration of its discrete parents."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing
from traitnet.data.dataset import Role
from traitnet.data.transforms import Transform
from traitnet.network.nodes.configurations import Given, check_table_size, configuration
from traitnet.network.nodes.stored import StoredNode

_ROUNDING = 0.01  # how far from 1 a row of rounded probabilities may sum
_SMALL = 50  # cells that Python checks sooner than NumPy; an ensemble has many such tables


@dataclass(frozen=True, eq=False, slots=True)
class DiscreteNode:
    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Floats  # (configurations, states): P(state | configuration)
    role: Role = "trait"
    transform: Transform | None = None
    borrowed: tuple[int, ...] = ()  # configurations with too few rows for a fit of their own
    allele: str | None = None
    other_allele: str | None = None
    copies: tuple[float, float, float] | None = None  # of a marker: least, mean and most

    has_liability: ClassVar[bool] = False
    borrowed_shifts: ClassVar[Mapping[str, tuple[int, ...]]] = {}

    def __post_init__(self) -> None:
        self.table.setflags(write=False)  # an engine keeps what it has worked out from it

    @property
    def switches(self) -> tuple[str, ...]:
        return self.parents

    def checked(self, sizes: Mapping[str, int]) -> Self:
        """The node with rows that sum to one. `sizes` has each parent's number of states."""
        if not self.states:
            raise InputError(f"{self.name} has no states.")
        shape = [sizes[parent] for parent in self.parents]
        if not all(shape):
            raise continuous_parent_error(self.name, self.parents[shape.index(0)])
        check_table_size(self.name, [*shape, len(self.states)])
        if self.table.shape != (math.prod(shape), len(self.states)):
            raise InputError(
                f"The table of {self.name} needs {math.prod(shape)} rows, one per combination of "
                f"its parents, of {len(self.states)} probabilities each."
            )
        if self.table.size <= _SMALL and all(map(_sums_to_one, self.table.tolist())):
            return self
        totals = self.table.sum(axis=1)
        error = np.abs(totals - 1)
        if not (error.max() <= _ROUNDING + 1e-9 and self.table.min() >= 0):
            row = int(np.argmin((error <= _ROUNDING + 1e-9) & (self.table >= 0).all(axis=1)))
            raise InputError(
                f"Row {row + 1} of the table of {self.name} is {listing(self.table[row])}. "
                "Probabilities must not be negative and must sum to 1."
            )
        # A table that is right to the last digits stays as it is, so that saving is exact.
        return self if error.max() < 1e-13 else replace(self, table=self.table / totals[:, None])

    def draw(self, given: Given, random: np.random.Generator, count: int) -> Any:
        """State numbers, (count,), given the parents' values."""
        row, uniform = configuration(*given), random.random(count)
        totals, states = self.table.cumsum(axis=1), np.zeros(count, dtype=np.intp)
        for threshold in (totals[:, :-1] / totals[:, -1:]).T:
            states += uniform >= threshold[row]
        return states

    def density_terms(self) -> Floats:
        """Log probabilities, (configurations * states,); -inf for what is impossible."""
        return safe_log(self.table).ravel()

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, name=names[self.name], parents=tuple(names[p] for p in self.parents))

    def stored(self) -> StoredNode:
        stored = StoredNode(self.name, self.role, self.states, self.parents, self.table.tolist())
        stored.transform, stored.borrowed = self.transform, list(self.borrowed)
        stored.allele, stored.other_allele = self.allele, self.other_allele
        stored.copies = self.copies
        return stored

    @classmethod
    def restored(cls, node: StoredNode) -> Self:
        table = node.states or (), node.parents or (), node.matrix(node.table or [])
        marker = node.allele, node.other_allele, node.copies
        return cls(node.name, *table, node.role, node.transform, tuple(node.borrowed), *marker)


def _sums_to_one(row: list[float]) -> bool:
    return abs(sum(row) - 1) < 1e-14 and min(row) >= 0


def safe_log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def continuous_parent_error(child: str, parent: str) -> InputError:
    return InputError(
        f"{child} is discrete, so it cannot be a child of the continuous {parent}. Reverse the "
        f"edge; or add `--ordered {child}` for a yes/no or graded trait, `--outcome {child}` for a "
        f"result, or `--continuous {child}`."
    )
