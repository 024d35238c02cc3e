"""What every estimator is given: a node, its parents and their rows, with sets of weights.

A set of weights is the data themselves, a resample, or a posterior draw.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import require_choice, require_range
from traitnet.data.dataset import Variable
from traitnet.learning.options import Local
from traitnet.network.nodes.configurations import configuration

LONE = 1.5  # a group of fewer individuals would put one of them into the model


@dataclass(frozen=True)
class Fitting:
    local: Local = "additive"
    prior: float = 1.0  # imaginary individuals
    prevalence: float | None = None  # the outcome's share in the population

    def __post_init__(self) -> None:
        require_choice("local model", self.local, get_args(Local))
        require_range("--prior", self.prior, 0, 10**9)
        if self.prevalence is not None:
            require_range("--prevalence", self.prevalence, 1e-6, 0.99)

    @property
    def fewest_rows(self) -> float:
        """A group needs more rows than this, beyond its coefficients, for a fit of its own."""
        return LONE if self.prior else 0.5


class FamilyRows(NamedTuple):
    """A family's rows. The child comes last in `states` or in `values`."""

    states: Floats  # (discrete nodes, rows), as the matrix has them
    values: Floats  # (continuous nodes, rows)
    weights: Floats  # (sets, rows)
    seen: Bools  # (rows,): whether the child's value was observed
    covariances: Floats | None = None  # (continuous, continuous, rows), where values are estimates

    @property
    def heads(self) -> Floats:
        """Weights that count each individual with an observed child once at most."""
        return np.minimum(self.weights, 1) * self.seen


class Family:
    """A node and its parents. `scope` has their positions, with the child last."""

    def __init__(self, variables: Sequence[Variable], child: int, parents: Sequence[int]) -> None:
        self.node, self.child = child, variables[child]
        self.scope = [*parents, child]
        self.variables = [variables[i] for i in self.scope]
        self.discrete = [i for i in self.scope if variables[i].states]
        self.continuous = [i for i in self.scope if not variables[i].states]
        self.loci = [variables[i] for i in self.discrete if i != child]
        self.inputs = tuple(variables[i].name for i in self.continuous if i != child)
        self.shape = [len(variables[i].states) for i in self.discrete]

    def rows(self, matrix: Floats, weights: Floats, seen: Bools | None = None) -> FamilyRows:
        seen = np.ones(matrix.shape[1], dtype=bool) if seen is None else seen
        return FamilyRows(
            matrix.take(self.discrete, 0), matrix.take(self.continuous, 0), weights, seen
        )

    def totals(self, rows: FamilyRows, amounts: Floats) -> Floats:
        """(sets, cells of the discrete nodes): the sum of each set's amounts."""
        cells, sets = math.prod(self.shape), len(amounts)
        states = dict(enumerate(rows.states.astype(np.intp)))
        cell = configuration(self.shape, range(len(self.shape)), states)
        places = cell + cells * np.arange(sets)[:, None] if sets > 1 else cell
        sums = np.bincount(places.ravel(), amounts.ravel(), sets * cells)
        return np.asarray(sums, dtype=float).reshape(sets, cells)


def listed(flags: Bools) -> list[tuple[int, ...]]:
    """For each set, the places of its flags."""
    return flagged(flags.ravel(), flags.shape[1] * np.arange(len(flags) + 1))


def flagged(flags: Bools, starts: Ints) -> list[tuple[int, ...]]:
    """For each run from one start to the next, the places of its flags within it."""
    found: list[tuple[int, ...]] = [()] * (len(starts) - 1)
    (places,) = flags.nonzero()
    if len(places):
        ends = places.searchsorted(starts)
        counts, bounds = ends[1:] - ends[:-1], ends.tolist()
        within = (places - starts[:-1].repeat(counts)).tolist()
        for run in counts.nonzero()[0].tolist():
            found[run] = tuple(within[bounds[run] : bounds[run + 1]])
    return found
