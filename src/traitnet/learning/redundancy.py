"""Columns that add nothing: empty, constant, copies of another, or exact sums of others."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, thinned
from traitnet._core.errors import listing
from traitnet.data.dataset import Variable

_EXACT = 1e-9  # the share of a column's variance that others may leave and still explain it
_GLANCE = 128  # rows
# From the mean and variance of such a column, or a slope on it, an individual's value would follow.
PERSONAL = "has fewer than three values", "differs in one individual only"


class Redundancy(NamedTuple):
    reasons: dict[str, str]  # by the name of the redundant column
    twins: dict[str, tuple[str, ...]]  # by the name of the kept one


def redundancy(
    variables: Sequence[Variable], matrix: Floats, preferred: Collection[str]
) -> Redundancy:
    """Of columns that repeat each other, a preferred one is kept, or a covariate, or the first."""
    found = Redundancy({}, {})
    low, high = np.fmin.reduce(matrix, axis=1), np.fmax.reduce(matrix, axis=1)
    for i in np.flatnonzero(~(high - low > 1e-13 * np.abs(high) + 1e-60)).tolist():
        found.reasons[variables[i].name] = "has no values" if np.isnan(low[i]) else "is constant"
    if measured := [i for i, v in enumerate(variables) if v.transform or not v.states]:
        values = matrix[measured]
        counts = np.count_nonzero(~np.isnan(values), axis=1)
        commonest = np.maximum(
            *((values == end[measured, None]).sum(axis=1) for end in (low, high))
        )
        for i in np.flatnonzero((counts < 3) | (counts - commonest == 1)).tolist():
            found.reasons.setdefault(variables[measured[i]].name, PERSONAL[int(counts[i] >= 3)])
    order = sorted(
        (i for i, variable in enumerate(variables) if variable.name not in found.reasons),
        key=lambda i: (variables[i].name not in preferred, variables[i].role == "trait"),
    )
    # A component is a sum of markers by design, and none of them can stand in for another.
    order = [i for i in order if variables[i].role != "outcome" and not variables[i].scores]
    for discrete, find in ((True, _same_groups), (False, _linear_functions)):
        chosen = [i for i in order if variables[i].discrete == discrete]
        for place, others in find(matrix[chosen]).items() if len(chosen) > 1 else ():
            name, names = variables[chosen[place]].name, [variables[chosen[i]].name for i in others]
            if len(names) == 1:
                found.reasons[name] = f"cannot be told from {names[0]}"
                found.twins[names[0]] = (*found.twins.get(names[0], ()), name)
            else:
                found.reasons[name] = f"is an exact linear function of {listing(names)}"
    return found


def _same_groups(columns: Floats) -> dict[int, list[int]]:
    """Columns that split the individuals alike, whatever they call the groups."""
    # Such columns change at the same rows, and a glance at that tells nearly all others apart.
    glance = np.floor(np.fmax(thinned(columns.T, _GLANCE), -1))
    changes = np.packbits(glance[1:] != glance[:-1], axis=0).T.tolist()
    shared = Counter(keys := list(map(bytes, changes)))
    if not (suspects := [i for i, key in enumerate(keys) if shared[key] > 1]):
        return {}
    codes = np.fmax(columns[suspects], -1).astype(np.intp) + 1
    # Each state is renamed after the first row that has it.
    labels = np.zeros((len(codes), codes.max(initial=0) + 1), dtype=np.int32)
    for state in range(1, labels.shape[1]):
        labels[:, state] = (codes == state).argmax(axis=1) + 1
    first: dict[bytes, int] = {}
    copies = {}
    for i, label, states in zip(suspects, labels, codes, strict=True):
        if (original := first.setdefault(label[states].tobytes(), i)) != i:
            copies[i] = [original]
    return copies


def _linear_functions(columns: Floats) -> dict[int, list[int]]:
    gaps = np.isnan(columns)
    unit = np.where(gaps, 0, columns - np.nanmean(columns, axis=1, keepdims=True))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    correlations = unit @ unit.T
    alike = np.abs(correlations) > 1 - _EXACT / 2
    found = {i: [first] for i, first in enumerate(alike.argmax(axis=1).tolist()) if first < i}

    # With too few complete rows, every column is a function of the others.
    rest = [i for i in range(len(columns)) if i not in found]
    if gaps.any():
        unit = columns[:, ~gaps.any(axis=0)]
    if unit.shape[1] < len(rest) + 3:
        return found
    if gaps.any():
        unit = unit - unit.mean(axis=1, keepdims=True)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-300
        correlations = unit @ unit.T
    products = correlations[np.ix_(rest, rest)]
    left = np.linalg.cholesky(products + 1e-12 * np.eye(len(rest))).diagonal() ** 2
    for place in np.flatnonzero((left < _EXACT) & (products.diagonal() > 0.5)).tolist():
        basis = np.flatnonzero(left[:place] >= _EXACT)
        weights = np.linalg.solve(products[np.ix_(basis, basis)], products[basis, place])
        found[rest[place]] = [rest[i] for i in basis[np.abs(weights) > 1e-4]]
    return found
