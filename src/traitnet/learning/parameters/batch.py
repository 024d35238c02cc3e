"""Many families on one matrix, each under its own set of weights, as the kernels take them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints

Job = tuple[int, int, Sequence[int]]  # the number of a set of weights, a child and its parents
SET, CHILD, COUNT, PARENTS = range(4)


class Rows(NamedTuple):
    """An axis of length 1 in `seen` or `used` holds for all."""

    matrix: Floats  # (nodes, rows)
    weights: Floats  # (sets, rows)
    seen: Bools  # (nodes, rows): false where a value was imputed
    used: Bools  # (sets, nodes, rows): false where a row is left out of a node's fit

    @classmethod
    def of(
        cls, matrix: Floats, weights: Floats, seen: Bools | None = None, used: Sequence[Bools] = ()
    ) -> "Rows":
        everyone = np.ones((1, matrix.shape[1]), dtype=bool)
        return cls(
            np.ascontiguousarray(matrix),
            np.ascontiguousarray(weights),
            everyone if seen is None else np.ascontiguousarray(seen),
            np.array(used) if used else everyone[None],
        )

    def used_by(self, number: int, child: int) -> Bools:
        return np.asarray(self.used[number % len(self.used), child % self.used.shape[1]])


def packed(jobs: Iterable[Job]) -> Ints:
    """Each job in turn: its SET, its CHILD, the COUNT of its PARENTS, and those."""
    flat: list[int] = []
    for number, child, parents in jobs:
        flat += number, child, len(parents), *parents
    return np.array(flat, dtype=np.int64)
