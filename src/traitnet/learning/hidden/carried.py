"""The factors that `select` saved as columns. They take the place of a search for factors."""

import numpy as np

from traitnet.data.dataset import Dataset
from traitnet.learning.problem import Problem
from traitnet.stats.factors import FactorScores

_KNOWN = 1e-12  # their variance around the saved values


def with_carried(data: Dataset, count: int | None) -> Dataset:
    """The data with only the first `count` of those columns; with none, if they are too few."""
    carried = [i for i, variable in enumerate(data.variables) if variable.factor]
    if any(data.variables[i].discrete for i in carried):  # cut into quantiles, as all traits were
        count = 0
    unwanted = [] if count is None else carried[count:] if count <= len(carried) else carried
    return (
        data.keep(i for i in range(len(data.variables)) if i not in unwanted) if unwanted else data
    )


def carried_scores(problem: Problem) -> FactorScores | None:
    if not problem.carried:
        return None
    weights = np.zeros((len(problem.carried), len(problem.design[0])))
    weights[np.arange(len(weights)), problem.carried] = 1
    return FactorScores(weights, _KNOWN * np.eye(len(weights)))
