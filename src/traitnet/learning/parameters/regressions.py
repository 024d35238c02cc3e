"""Ordinary additive regressions, for many families in one pass.

The kernel declines a family that is wide, nearly collinear or fitted all but exactly, or that has
founders. Those are for least_squares.py, which is also its slow twin.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import kernel, summing_kernel
from traitnet.data.dataset import Variable
from traitnet.learning.options import Local
from traitnet.learning.parameters.batch import CHILD, COUNT, PARENTS, SET, Job, Rows, packed
from traitnet.learning.parameters.estimation import flagged
from traitnet.learning.scores.columns import coding_of
from traitnet.network.nodes import GaussianNode

_WIDEST = 32  # columns; beyond that, BLAS is faster
_DISTINCT = 1e-4  # the share of a column's variance that those before it must leave
_CONSTANT = 1e-20  # a variance, as a share of the squared mean
_DECLINED = -1
# What is found for each slot: a state of a factor, or any other parent.
_EFFECT, _AMOUNT, _RARE, _COLUMN, _COVARIANCES = range(5)


class Term(NamedTuple):
    """A parent's part in a regression."""

    effects: Sequence[float]  # its slope, or each state's shift
    amounts: Sequence[float]  # its mean, or each state's count
    covariance: Sequence[Sequence[float]]  # of the effects, good for any contrast among shifts


class Regressions:
    """Each job's child, by its value or the number of its state, on its family's complete rows."""

    def __init__(
        self,
        variables: Sequence[Variable],
        rows: Rows,
        jobs: Sequence[Job],
        local: Local,
        fewest: float,
        covariances: bool = False,
    ) -> None:
        """A state needs `fewest` individuals for a shift of its own.

        `terms` needs the `covariances`, which would take most of an ensemble's memory.
        """
        self.variables, self.jobs, self.levels = variables, jobs, [0] * len(variables)
        for parent in set().union(*(parents for _, _, parents in jobs)):
            self.levels[parent] = _levels(variables[parent], local)
        widths = [max(level, 1) for level in self.levels]
        slots = [sum(map(widths.__getitem__, parents)) for _, _, parents in jobs]
        self.starts = list(accumulate(slots, initial=0))
        self.fits = np.full((len(jobs), 2), np.nan)  # intercept and variance
        self.slots = np.zeros((self.starts[-1], _COVARIANCES + max(widths) * covariances))
        if jobs:
            side = min(max(slots), _WIDEST) + 1
            work = np.empty((side + 3, rows.matrix.shape[1])), np.empty((side + 1, side))
            plan = np.array(self.levels), packed(jobs), np.array(self.starts)
            _regress(*rows, *plan, fewest, *work, self.fits, self.slots)
        self.solved: list[bool] = (self.fits[:, 1] > 0).tolist()

    def terms(self) -> list[list[Term] | None]:
        """For each job and parent; None where it was declined, or has a rare state or a dosage."""
        slots, variables, found = self.slots.tolist(), self.variables, list[list[Term] | None]()
        for (_, _, parents), slot, solved in zip(self.jobs, self.starts, self.solved, strict=False):
            terms = []
            for parent in parents if solved else ():
                width = self.levels[parent] or 1
                effects, amounts, rare, _, *covariances = zip(
                    *slots[slot : slot + width], strict=True
                )
                if not any(rare) and self.levels[parent] == len(variables[parent].states):
                    terms.append(Term(effects, amounts, covariances[:width]))
                slot += width
            found.append(terms if solved and len(terms) == len(parents) else None)
        return found

    def nodes(self) -> list[GaussianNode | None]:
        """For each job; None where it was declined."""
        effects, found = self.slots[:, _EFFECT].copy(), list[GaussianNode | None]()
        slopes, rare = effects.tolist(), flagged(self.slots[:, _RARE] > 0, np.array(self.starts))
        intercepts, variances = self.fits.T[:, :, None].copy()
        for job, (_, child, parents) in enumerate(self.jobs):
            if not self.solved[job]:
                found.append(None)
                continue
            inputs, shifts, borrowed, slot = {}, {}, {}, self.starts[job]
            for parent in parents:
                variable, width = self.variables[parent], self.levels[parent]
                if width:
                    shifts[variable.name] = effects[slot : slot + width]
                    first = slot - self.starts[job]
                    if lone := rare[job] and [s for s in range(width) if first + s in rare[job]]:
                        borrowed[variable.name] = tuple(lone)
                elif variable.states:  # by dosage
                    mean = self.slots[slot, _AMOUNT]
                    shifts[variable.name] = slopes[slot] * (np.arange(len(variable.states)) - mean)
                    intercepts[job] += slopes[slot] * mean
                else:
                    inputs[variable.name] = slopes[slot]
                slot += width or 1
            v = self.variables[child]
            fit = intercepts[job], np.array([[*inputs.values()]]), variances[job], shifts
            found.append(
                GaussianNode(v.name, (), (*inputs,), *fit, v.role, v.transform, (), borrowed)
            )
        return found


def _levels(parent: Variable, local: Local) -> int:
    """The states of a parent that has a shift for each; 0 for one with a slope."""
    if not parent.states:
        return 0
    coding = coding_of(parent, local)
    if parent.founders or coding == "founders" or not 1 < len(parent.states) <= _WIDEST:
        return _DECLINED
    return len(parent.states) if coding == "states" else 0


@summing_kernel
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for row in range(len(one)):
        total += one[row] * other[row]
    return total


@summing_kernel
def _total_at(values: Floats, state: int, amounts: Floats) -> float:
    total = 0.0
    for row in range(len(values)):
        total += amounts[row] if values[row] == state else 0.0
    return total


@summing_kernel
def _centre(values: Floats, roots: Floats, total: float, column: Floats) -> float:
    """Return the mean, and leave the values less that, times the roots of their weights.

    A column that only rounding keeps from being constant is spoilt, so that it is declined.
    """
    for row in range(len(values)):
        column[row] = values[row] * roots[row] if roots[row] else 0.0
    mean = _dot(column, roots) / total
    for row in range(len(values)):
        column[row] -= mean * roots[row]
    if _dot(column, column) <= _CONSTANT * total * mean**2:
        column[0] = np.nan
    return mean


@summing_kernel
def _add_factor(values: Floats, work: Floats, fewest: float, slots: Floats, width: int) -> int:
    """A centred column for each state but one. Rare states have none, and are 0 in the others."""
    weights, roots, heads = work[-1], work[-2], work[-3]
    total, base = 0.0, 0
    for state in range(len(slots)):
        slots[state, _AMOUNT] = _total_at(values, state, weights)
        slots[state, _RARE] = _total_at(values, state, heads) < fewest
        if not slots[state, _RARE]:
            total += slots[state, _AMOUNT]
            if slots[base, _RARE] or slots[state, _AMOUNT] > slots[base, _AMOUNT]:
                base = state
    for state in range(len(slots)):
        slots[state, _COLUMN] = -1
        if state == base or slots[state, _RARE]:
            continue
        column, share = work[width], slots[state, _AMOUNT] / total
        for row in range(len(values)):
            column[row] = ((values[row] == state) - share) * roots[row]
        for other in range(len(slots)):
            for row in range(len(values) if slots[other, _RARE] else 0):
                column[row] *= values[row] != other
        slots[state, _COLUMN] = width
        width += 1
    return width


@kernel
def _sweep(columns: Floats, gram: Floats) -> bool:
    """Leave the inverse, and in the last column the coefficients and the residual squares."""
    side = len(columns)
    for i in range(side):
        for j in range(i + 1):
            gram[i, j] = gram[j, i] = _dot(columns[i], columns[j])
        gram[side, i] = gram[i, i]
    for k in range(side):
        pivot = gram[k, k]
        if not pivot > _DISTINCT * gram[side, k]:
            return False
        if k == side - 1:
            break
        gram[k, k] = 1.0
        for j in range(side):
            gram[k, j] /= pivot
        for i in range(side):
            if i != k:
                factor, gram[i, k] = gram[i, k], 0.0
                for j in range(side):
                    gram[i, j] -= factor * gram[k, j]
    return True


@kernel
def _read_off(gram: Floats, last: int, variance: float, is_factor: bool, slots: Floats) -> None:
    """Enter one parent's slope, or its shifts with a mean of 0."""
    total = level = 0.0
    others = min(len(slots), slots.shape[1] - _COVARIANCES)
    for slot in range(len(slots)):
        column = int(slots[slot, _COLUMN])
        for other in range(others if column >= 0 else 0):
            if slots[other, _COLUMN] >= 0:
                covariance = variance * gram[column, int(slots[other, _COLUMN])]
                slots[slot, _COVARIANCES + other] = covariance
        slots[slot, _EFFECT] = gram[column, last] if column >= 0 else 0.0
        amount = slots[slot, _AMOUNT] * (1 - slots[slot, _RARE])
        total, level = total + amount, level + amount * slots[slot, _EFFECT]
    for slot in range(len(slots) if is_factor else 0):
        if not slots[slot, _RARE]:
            slots[slot, _EFFECT] -= level / total


@summing_kernel
def _regress(
    matrix: Floats, weights: Floats, seen: Bools, used: Bools, levels: Ints, plan: Ints,
    starts: Ints, fewest: float, work: Floats, gram: Floats, fits: Floats, slots: Floats,
) -> None:  # fmt: skip
    own, roots, heads = work[-1], work[-2], work[-3]
    for job in range(len(fits)):
        number, child, parents = plan[SET], plan[CHILD], plan[PARENTS : PARENTS + plan[COUNT]]
        plan, mine = plan[PARENTS + len(parents) :], slots[starts[job] : starts[job + 1]]
        given, known, response = weights[number], seen[child % len(seen)], matrix[child]
        kept, declined = used[number % len(used), child % used.shape[1]], len(mine) > _WIDEST
        for row in range(len(own)):
            own[row] = given[row] * kept[row] * (response[row] == response[row])
        for parent in parents:
            values, declined = matrix[parent], declined or levels[parent] == _DECLINED
            for row in range(len(own)):
                own[row] *= values[row] == values[row]
        if declined:
            continue
        total = individuals = 0.0
        for row in range(len(own)):
            roots[row], heads[row] = math.sqrt(own[row]), min(own[row], 1.0) * known[row]
            total, individuals = total + own[row], individuals + own[row] * known[row]

        slot = width = 0
        for parent in parents:
            if levels[parent]:
                states = mine[slot : slot + levels[parent]]
                width = _add_factor(matrix[parent], work, fewest, states, width)
            else:
                mine[slot, _AMOUNT] = _centre(matrix[parent], roots, total, work[width])
                mine[slot, _COLUMN], width = width, width + 1
            slot += max(levels[parent], 1)
        mean, spare = _centre(response, roots, total, work[width]), individuals - width - 1
        if spare > 0.5 and _sweep(work[: width + 1], gram):
            variance, slot = gram[width, width] / total * individuals / spare, 0
            for parent in parents:
                some = mine[slot : slot + max(levels[parent], 1)]
                _read_off(gram, width, variance, levels[parent] > 0, some)
                mean -= 0.0 if levels[parent] else some[0, _EFFECT] * some[0, _AMOUNT]
                slot += len(some)
            fits[job, 0], fits[job, 1] = mean, variance
