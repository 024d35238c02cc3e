"""Local distributions. Configurations of parents are row-major: the last parent varies fastest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Role
from traitnet.data.transforms import Transform


@dataclass(frozen=True, eq=False, slots=True)
class DiscreteNode:
    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Floats  # (configurations, states): P(state | configuration)
    role: Role = "trait"
    transform: Transform | None = None
    borrowed: tuple[int, ...] = ()  # configurations with too few rows for a fit of their own

    def __post_init__(self) -> None:
        _freeze(self.table)

    has_liability = False


@dataclass(frozen=True, eq=False, slots=True)
class ContinuousNode:
    """Gaussian around intercept + coefficients . continuous parents + one shift per `shifts` key.

    Each configuration of `discrete_parents` has its own regression. With two `states` the node is
    an outcome: the Gaussian is its unseen liability, and it is in the second state above 0.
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
    borrowed: tuple[int, ...] = ()
    states: tuple[str, ...] = ()
    prevalence: float | None = None  # of an outcome; without it, risks are those of the sample
    allele: str | None = None  # the one that a dosage counts
    # The states of a parent that had too few rows for a shift of their own.
    borrowed_shifts: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _freeze(self.intercepts, self.coefficients, self.variances, *self.shifts.values())

    @property
    def parents(self) -> tuple[str, ...]:
        return (*self.discrete_parents, *self.shifts, *self.continuous_parents)

    @property
    def has_liability(self) -> bool:
        return bool(self.states)


GaussianNode = ContinuousNode


class OutcomeNode:
    @staticmethod
    def over(liability: GaussianNode, states: tuple[str, ...]) -> GaussianNode:
        return replace(liability, states=states, role="outcome")


Node = DiscreteNode | ContinuousNode


def _freeze(*arrays: Floats) -> None:
    """A network keeps what it has worked out, so its numbers must not change behind its back."""
    for array in arrays:
        array.setflags(write=False)


def is_outcome(node: Node) -> bool:
    return isinstance(node, ContinuousNode) and bool(node.states)
