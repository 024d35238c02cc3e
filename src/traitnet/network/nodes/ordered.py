"""An ordered trait or an outcome: states from low to high, decided by an unseen liability."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.data.dataset import Role
from traitnet.network.nodes.configurations import Given
from traitnet.network.nodes.gaussian import GaussianNode
from traitnet.network.nodes.stored import StoredNode

_LIABILITY = [field.name for field in fields(GaussianNode) if field.name not in ("role", "states")]


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedNode(GaussianNode):
    """Its state's number is that of the cut points below its liability. Children see the state.

    The parameters that it has as a Gaussian node describe the liability.
    """

    states: tuple[str, ...] = ()
    cuts: Floats = field(default_factory=lambda: np.zeros(1))  # (states - 1,), rising from 0
    prevalence: float | None = None  # of an outcome; without it, risks are those of the sample

    has_liability: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.cuts.setflags(write=False)

    @classmethod
    def over(
        cls,
        liability: GaussianNode,
        states: tuple[str, ...],
        prevalence: float | None = None,
        *,
        cuts: Floats | None = None,
        role: Role = "outcome",
    ) -> Self:
        """The node with this liability."""
        parameters = {name: getattr(liability, name) for name in _LIABILITY}
        cuts = np.zeros(1) if cuts is None else cuts
        return cls(**parameters, role=role, states=states, cuts=cuts, prevalence=prevalence)

    @property
    def bounds(self) -> Floats:
        """(states + 1,): in state k, the liability is above the k-th and at most the next."""
        return np.concatenate([[-np.inf], self.cuts, [np.inf]])

    def checked(self, sizes: Mapping[str, int]) -> Self:
        super().checked(sizes)
        if len(self.states) < 2 or not self.variances.all():
            raise InputError(f"{self.name} needs two states or more, and a variance above 0.")
        rising = self.cuts.shape == (len(self.states) - 1,) and (np.diff(self.cuts) > 0).all()
        if not (rising and self.cuts[0] == 0 and self.cuts[-1] < 1e150):
            raise InputError(
                f"{self.name} needs one cut point between each two states, rising from 0."
            )
        return self

    def draw(self, given: Given, random: np.random.Generator, count: int) -> Any:
        """State numbers, (count,), given the parents' values."""
        return np.searchsorted(self.cuts, super().draw(given, random, count))

    def probabilities(self, given: Given) -> Floats:
        """(..., states): of each state, given the parents' values."""
        from traitnet.stats.ordinal import log_between

        mean, variance = self.mean_and_variance(given)
        scores = (self.bounds - np.asarray(mean)[..., None]) / np.sqrt(variance)[..., None]
        return np.exp(log_between(scores[..., :-1], scores[..., 1:]))

    def stored(self) -> StoredNode:
        stored = super().stored()
        stored.states, stored.prevalence = self.states, self.prevalence
        if len(self.states) > 2 or self.role != "outcome":
            stored.cuts = self.cuts.tolist()
        return stored

    @classmethod
    def restored(cls, node: StoredNode) -> Self:
        cuts = None if node.cuts is None else np.array(node.cuts, dtype=np.float64)
        liability = super().restored(node)
        return cls.over(liability, node.states or (), node.prevalence, cuts=cuts, role=node.role)
