"""Stacked networks in which some nodes are set.

Setting x[s] to v turns x into x + pushes (v - x[s]), for every individual.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.stacked.stack import Stack, product


@dataclass(frozen=True)
class Acted:
    stack: Stack
    slots: Ints  # of the nodes that are set
    pushes: Floats  # (networks, rows, those slots)

    @classmethod
    def of(cls, stack: Stack, slots: Ints, alone: Floats) -> Self:
        """`alone` has the pushes of each slot if no other were set."""
        return cls(
            stack, slots, alone @ np.linalg.inv(alone[:, slots]) if len(slots) > 1 else alone
        )

    def solved(self, inputs: Floats) -> Floats:
        """As the stack's, with the nodes set to 0."""
        found = self.stack.solved(inputs)
        return found - product(self.pushes, found[:, self.slots]) if len(self.slots) else found

    def forms(self, rows: Sequence[int]) -> Floats:
        """(networks, all rows, these rows): the weight of each input in each of these."""
        weights = self.stack.units(np.array(rows, dtype=np.intp))
        weights[:, self.slots] -= self.pushes[:, rows].swapaxes(1, 2)
        return self.stack.traced(weights) if rows else weights


def pushes_below(stack: Stack, slot: int, parents: list[list[int]]) -> Floats:
    """(networks, rows): those of a node, in the equivalent networks where it has these parents.

    They are the slopes on the node in regressions that adjust for the parents, which are given by
    their rows. Noise must not be 0.
    """
    most, padding = max(map(len, parents)), stack.noise.shape[1] - 1
    rows = np.array([[*own, *[padding] * (most - len(own)), slot] for own in parents])
    forms = stack.traced(stack.units(rows))
    covariance = (forms * stack.noise[..., None]).swapaxes(1, 2) @ forms
    among = covariance[:, :-1, :-1]
    slopes = np.linalg.solve(among + np.eye(most) * (among == 0), covariance[:, :-1, -1:])
    residual = forms[..., -1:] - forms[..., :-1] @ slopes
    with_residual = stack.solved(residual * stack.noise[..., None])[..., 0]
    return np.asarray(with_residual / with_residual[:, [slot]])
