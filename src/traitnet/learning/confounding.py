"""Links between discrete nodes that only reflect ancestry.

Ancestry components are parents of every continuous trait, which adjusts those. They cannot be
parents of a discrete node, so edges between such nodes must pass a test of their own.
"""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.data.dataset import Variable
from traitnet.learning.scores.score import Score
from traitnet.stats.design import covariate_design
from traitnet.stats.linear import basis_of, mean_filled, unit_residuals


def linked_by_ancestry_alone(variables: Sequence[Variable], matrix: Floats) -> Bools:
    """The pairs of discrete nodes that do not correlate once the components are regressed out."""
    count, rows = matrix.shape
    discrete = [i for i, variable in enumerate(variables) if variable.states]
    components = (matrix[i] for i, variable in enumerate(variables) if variable.ancestry)
    basis = basis_of(covariate_design(components, rows))
    residuals = unit_residuals(mean_filled(matrix[discrete]), basis)
    cost = Score().per_edge(rows, count) + Score().per_parameter(rows)
    barred = np.zeros((count, count), dtype=bool)
    least = -np.expm1(-2 * cost / rows)  # the squared correlation that pays for an edge
    barred[np.ix_(discrete, discrete)] = (residuals @ residuals.T) ** 2 < least
    return barred


def roughly_filled(variables: Sequence[Variable], matrix: Floats) -> Floats:
    """Each gap at its row's mean, or at the nearest state."""
    filled, discrete = mean_filled(matrix), [variable.discrete for variable in variables]
    filled[discrete] = filled[discrete].round()
    return filled
