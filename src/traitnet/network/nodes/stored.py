"""A node as the model file has it. The order of the fields is the file's."""

import msgspec
import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.data.dataset import Role
from traitnet.data.transforms import Transform


class StoredRegression(msgspec.Struct, gc=False):
    intercept: float
    coefficients: list[float]
    variance: float


class StoredNode(msgspec.Struct, omit_defaults=True, gc=False):
    name: str
    role: Role = "trait"
    states: tuple[str, ...] | None = None
    parents: tuple[str, ...] | None = None
    table: list[list[float]] | None = None
    discrete_parents: tuple[str, ...] | None = None
    continuous_parents: tuple[str, ...] | None = None
    regressions: list[StoredRegression] | None = None
    shifts: dict[str, list[float]] = {}
    transform: Transform | None = None
    borrowed: list[int] = []
    borrowed_shifts: dict[str, tuple[int, ...]] = {}
    cuts: list[float] | None = None
    prevalence: float | None = None
    allele: str | None = None
    other_allele: str | None = None
    copies: tuple[float, float, float] | None = None

    def check(self) -> None:
        """Refuse a transform or a list of borrowed rows that does not fit the rest."""
        name, rows = self.name, len(self.table or self.regressions or ())
        if self.transform is not None:
            bins = len(self.transform.knots) + 1 if self.transform.kind == "bins" else 0
            if len(self.states or ()) != bins or not self.transform.sound:
                raise InputError(f"The transform of {name} does not fit that node.")
        if self.borrowed and not all(0 <= row < rows for row in self.borrowed):
            raise InputError(f"`borrowed` of {name} must count its rows, from 0 to {rows - 1}.")
        for parent, states in self.borrowed_shifts.items():
            if not all(0 <= state < len(self.shifts.get(parent, ())) for state in states):
                raise InputError(f"`borrowed_shifts` of {name} must count states of its `shifts`.")

    def matrix(self, rows: list[list[float]]) -> Floats:
        if len(set(map(len, rows))) > 1:
            raise InputError(f"The rows of numbers for {self.name} differ in length.")
        return np.array(rows, dtype=np.float64)
