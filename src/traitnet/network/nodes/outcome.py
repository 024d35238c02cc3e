"""An outcome: two states, decided by an unseen Gaussian liability."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from traitnet._core.errors import InputError
from traitnet.network.nodes.configurations import Given
from traitnet.network.nodes.gaussian import GaussianNode
from traitnet.network.nodes.stored import StoredNode

_LIABILITY = [field.name for field in fields(GaussianNode) if field.name not in ("role", "states")]


@dataclass(frozen=True, eq=False, kw_only=True)
class OutcomeNode(GaussianNode):
    """It is in its second state where the liability, which the parameters describe, is above 0."""

    states: tuple[str, ...] = ()
    prevalence: float | None = None  # without it, risks are those of the sample

    has_liability: ClassVar[bool] = True

    @classmethod
    def over(
        cls, liability: GaussianNode, states: tuple[str, ...], prevalence: float | None = None
    ) -> Self:
        """The outcome with this liability."""
        parameters = {name: getattr(liability, name) for name in _LIABILITY}
        return cls(**parameters, role="outcome", states=states, prevalence=prevalence)

    def checked(self, sizes: Mapping[str, int]) -> Self:
        super().checked(sizes)
        if len(self.states) != 2 or not self.variances.all():
            raise InputError(f"The outcome {self.name} needs two states, and a variance above 0.")
        return self

    def draw(self, given: Given, random: np.random.Generator, count: int) -> Any:
        """Whether each is a case, (count,)."""
        return super().draw(given, random, count) > 0

    def stored(self) -> StoredNode:
        stored = super().stored()
        stored.states, stored.prevalence = self.states, self.prevalence
        return stored

    @classmethod
    def restored(cls, node: StoredNode) -> Self:
        return cls.over(super().restored(node), node.states or (), node.prevalence)
