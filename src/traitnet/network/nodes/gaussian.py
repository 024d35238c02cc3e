"""A continuous node: a Gaussian around a linear function of its parents."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.data.dataset import Role
from traitnet.data.transforms import Transform
from traitnet.network.nodes.configurations import Given, check_table_size, configuration
from traitnet.network.nodes.stored import StoredNode, StoredRegression


@dataclass(frozen=True, eq=False, slots=True)
class GaussianNode:
    """Gaussian around intercept + coefficients . continuous parents + one shift per `shifts` key.

    Each configuration of `discrete_parents` has its own regression.
    """

    name: str
    discrete_parents: tuple[str, ...]
    continuous_parents: tuple[str, ...]
    intercepts: Floats  # (configurations,)
    coefficients: Floats  # (configurations, continuous parents)
    variances: Floats  # (configurations,)
    shifts: Mapping[str, Floats] = field(default_factory=dict)  # parent -> (its states,)
    role: Role = "trait"
    transform: Transform | None = None
    borrowed: tuple[int, ...] = ()  # configurations with too few rows for a fit of their own
    # The states of a parent that had too few rows for a shift of their own.
    borrowed_shifts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    allele: str | None = None  # the one that a dosage counts
    other_allele: str | None = None
    copies: tuple[float, float, float] | None = None  # of a marker: least, mean and most
    states: tuple[str, ...] = field(default=(), init=False)

    has_liability: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for array in (self.intercepts, self.coefficients, self.variances, *self.shifts.values()):
            array.setflags(write=False)  # an engine keeps what it has worked out from them

    @property
    def parents(self) -> tuple[str, ...]:
        return (*self.discrete_parents, *self.shifts, *self.continuous_parents)

    @property
    def switches(self) -> tuple[str, ...]:
        return self.discrete_parents

    def checked(self, sizes: Mapping[str, int]) -> Self:
        """The node itself, if it is sound. `sizes` has each parent's number of states."""
        for parent in self.parents:
            if bool(sizes[parent]) == (parent in self.continuous_parents):
                kind = "discrete" if sizes[parent] else "continuous"
                raise InputError(f"{parent} is {kind}, but {self.name} lists it as the other kind.")
        shape, slopes = [sizes[parent] for parent in self.switches], len(self.continuous_parents)
        check_table_size(self.name, [*shape, slopes + 2])
        if self.coefficients.shape != (math.prod(shape), slopes):
            raise InputError(
                f"{self.name} needs {math.prod(shape)} regressions, one per combination of its "
                f"discrete parents, with {slopes} coefficients each."
            )
        for parent, shift in self.shifts.items():
            if len(shift) != sizes[parent]:
                raise InputError(f"{self.name} needs one shift for each state of {parent}.")
        numbers = self.intercepts, self.coefficients.ravel(), self.variances, *self.shifts.values()
        if not np.abs(np.concatenate(numbers)).max() < 1e150 or min(self.variances.tolist()) < 0:
            raise InputError(
                f"{self.name} has a negative variance or a parameter that is not finite."
            )
        return self

    def regression(self, given: Given) -> tuple[Any, dict[int, Any], Any]:
        """The intercept, the slope on each continuous parent and the variance, for the states."""
        (sizes, parents, states), switches = given, len(self.discrete_parents)
        row = configuration(sizes, parents[:switches], states)
        intercept, slopes = self.intercepts[row], {}
        for parent, shift in zip(parents[switches:], self.shifts.values(), strict=False):
            intercept = intercept + shift[states[parent]]
        for column, parent in enumerate(parents[switches + len(self.shifts) :]):
            slopes[parent] = self.coefficients[:, column][row]
        return intercept, slopes, self.variances[row]

    def mean_and_variance(self, given: Given) -> tuple[Any, Any]:
        (intercept, slopes, variance), values = self.regression(given), given[2]
        return sum((slope * values[i] for i, slope in slopes.items()), intercept), variance

    def draw(self, given: Given, random: np.random.Generator, count: int) -> Any:
        """Values, (count,), given the parents' values."""
        mean, variance = self.mean_and_variance(given)
        return mean + np.sqrt(variance) * random.standard_normal(count)

    def density_terms(self) -> Floats:
        """The shifts, and then (intercept, variance, slopes) for each configuration, flat."""
        rows = np.column_stack([self.intercepts, self.variances, self.coefficients])
        return np.concatenate([*self.shifts.values(), rows.ravel()])

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(
            self,
            name=names[self.name],
            discrete_parents=tuple(names[parent] for parent in self.discrete_parents),
            continuous_parents=tuple(names[parent] for parent in self.continuous_parents),
            shifts={names[parent]: shift for parent, shift in self.shifts.items()},
            borrowed_shifts={names[p]: states for p, states in self.borrowed_shifts.items()},
        )

    def stored(self) -> StoredNode:
        fits = self.intercepts.tolist(), self.coefficients.tolist(), self.variances.tolist()
        return StoredNode(
            self.name,
            self.role,
            discrete_parents=self.discrete_parents,
            continuous_parents=self.continuous_parents,
            regressions=list(map(StoredRegression, *fits)),
            shifts={parent: shift.tolist() for parent, shift in self.shifts.items()},
            transform=self.transform,
            borrowed=list(self.borrowed),
            borrowed_shifts=dict(self.borrowed_shifts),
            allele=self.allele,
            other_allele=self.other_allele,
            copies=self.copies,
        )

    @classmethod
    def restored(cls, node: StoredNode) -> "GaussianNode":
        fits = node.regressions or ()
        return GaussianNode(
            node.name,
            node.discrete_parents or (),
            node.continuous_parents or (),
            np.array([fit.intercept for fit in fits]),
            node.matrix([fit.coefficients for fit in fits]),
            np.array([fit.variance for fit in fits]),
            {parent: np.array(shift) for parent, shift in node.shifts.items()},
            node.role,
            node.transform,
            tuple(node.borrowed),
            node.borrowed_shifts,
            node.allele,
            node.other_allele,
            node.copies,
        )
