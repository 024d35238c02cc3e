"""Founder probabilities in learning, where a locus is one discrete node and one row of the matrix.

The whole part of a value there is the nearest state, which is all that tables and the engine see.
The fraction numbers the individual's probabilities. So they follow the individual through every
subset, resample and imputed copy, and regressions use them in full (Haley and Knott 1992).
"""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import listing, log
from traitnet.data.dataset import MISSING, Dataset, Variable
from traitnet.data.founders import nearest_states
from traitnet.genetics.markers import has_many_founders

_ROWS = 2**24  # a fraction is a row over this, which a float holds exactly


@dataclass(frozen=True)
class UncertainLocus(Variable):
    # (1 + individuals, states). The first row stands for no fraction: a state that is certain.
    chances: Floats = field(default_factory=lambda: np.empty(0), compare=False, repr=False)


def with_loci_numbered(data: Dataset) -> Dataset:
    """The data with one number for each individual at each locus, ready for `matrix()`."""
    variables, columns = list(data.variables), list(data.columns)
    tabled = [v.name for v in variables if v.role == "trait" and v.tabled]
    if tabled and any(map(has_many_founders, variables)):
        log.warning(
            "A discrete trait needs a table over all of a locus's genotypes, so its QTLs may be "
            "missed: %s. A continuous or --ordered trait needs only an effect for each founder.",
            listing(tabled),
        )
    for i, locus in enumerate(data.variables):
        if locus.founders:
            states, known = nearest_states(locus, columns[i]), np.nan_to_num(columns[i], nan=1)
            known = known / known.sum(axis=1, keepdims=True, dtype=np.float64)
            chances = known if len(locus.states) == len(locus.founders) else _as_pairs(known)
            facts = {x.name: getattr(locus, x.name) for x in fields(Variable)}
            variables[i] = UncertainLocus(**facts, chances=np.pad(chances, ((1, 0), (0, 0))))
            fractions = np.arange(1, len(data) + 1) / _ROWS
            columns[i] = np.where(states == MISSING, MISSING, states + fractions)
    return replace(data, variables=tuple(variables), columns=tuple(columns))


def _as_pairs(shares: Floats) -> Floats:
    """(individuals, pairs): chances that give these shares, with the fewest homozygotes.

    The founders' dosages lie end to end from 0 to 2, and the point u is paired with u + 1.
    """
    ends = 2 * shares.cumsum(axis=1)
    starts = ends - 2 * shares
    later, earlier = np.tril_indices(shares.shape[1])
    top = np.minimum(ends[:, earlier], ends[:, later] - 1)
    return np.asarray(np.maximum(top - np.maximum(starts[:, earlier], starts[:, later] - 1), 0))


def coded(variable: Variable, values: Floats, coding: Floats) -> Floats:
    """(columns, rows): a discrete variable's values under a (states, columns) coding."""
    states = values.astype(np.intp)
    certain = coding.T.take(states, axis=1)
    if not isinstance(variable, UncertainLocus):
        return certain
    rows = ((values - states) * _ROWS).astype(np.intp)
    return np.where(rows > 0, (variable.chances @ coding).T[:, rows], certain)


def state_chances(variable: Variable, values: Floats) -> Floats:
    """(states, rows): indicators, or a locus's probabilities."""
    return coded(variable, values, np.eye(len(variable.states)))


def state_counts(variable: Variable, values: Floats) -> Floats:
    """(states,): how many rows have each, or are expected to."""
    if isinstance(variable, UncertainLocus):
        return np.asarray(state_chances(variable, values).sum(axis=1))
    return np.bincount(values.astype(np.intp), minlength=len(variable.states)).astype(float)
