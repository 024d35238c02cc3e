"""Links between discrete nodes that only reflect ancestry.

Ancestry components are parents of every continuous trait, which adjusts those. They cannot be
parents of a discrete node, so edges between such nodes must pass a test of their own.
"""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.data.dataset import Variable
from traitnet.learning.scores.score import Score


def linked_by_ancestry_alone(variables: Sequence[Variable], matrix: Floats) -> Bools:
    """The pairs of discrete nodes that do not correlate once the components are regressed out."""
    count, rows = matrix.shape
    discrete = [i for i, variable in enumerate(variables) if variable.states]
    components = matrix[[i for i, variable in enumerate(variables) if variable.ancestry]]
    basis = np.linalg.qr(np.vstack([np.ones(rows), np.nan_to_num(components)]).T)[0]
    residuals = matrix[discrete]
    residuals = np.nan_to_num(residuals - np.nanmean(residuals, axis=1, keepdims=True))
    residuals -= residuals @ basis @ basis.T
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-12
    cost = Score().per_edge(rows, count) + Score().per_parameter(rows)
    barred = np.zeros((count, count), dtype=bool)
    barred[np.ix_(discrete, discrete)] = (residuals @ residuals.T) ** 2 < -np.expm1(
        -2 * cost / rows
    )
    return barred
