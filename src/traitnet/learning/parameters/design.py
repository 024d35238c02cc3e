"""Parents as the columns of an additive regression."""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Variable
from traitnet.learning.options import Local
from traitnet.learning.scores.columns import contrasts
from traitnet.learning.scores.founders import coded, state_counts
from traitnet.stats.design import centred_coding


class ParentDesign:
    """`columns` is (1 + the parents' columns, rows): centred, and on a unit scale if continuous."""

    def __init__(
        self,
        variables: Sequence[Variable],
        matrix: Floats,
        parents: Sequence[int],
        local: Local,
        fewest: float = 0.5,
    ) -> None:
        """A state needs more than `fewest` rows for a shift of its own."""
        self.variables = variables
        self.places: dict[int, range] = {}
        # For a discrete parent, (states, its columns); for a continuous one, its mean and scale.
        self.codings: dict[int, Floats] = {}
        blocks, count = [np.ones((1, matrix.shape[1]))], 1
        for parent in parents:
            values = matrix[parent]
            if variables[parent].states:
                coding = contrasts(variables[parent], local)
                counts = state_counts(variables[parent], values)
                shares, unfitted = counts / len(values), counts < fewest
                if unfitted[0] and coding.shape[1] == len(coding) - 1:
                    coding = np.delete(np.eye(len(coding)), shares.argmax(), axis=1)
                # A state that too few have gets the average shift, unless by dosage.
                coding = centred_coding(
                    coding, shares, unfitted & (coding.shape[1] >= len(coding) - 1)
                )
                blocks.append(coded(variables[parent], values, coding))
            else:
                mean = values.sum() / len(values)
                centred = values - mean
                coding = np.array([mean, (centred @ centred / len(values)) ** 0.5 or 1.0])
                blocks.append(centred[None] / coding[1])
            self.codings[parent] = coding
            self.places[parent] = range(count, count + len(blocks[-1]))
            count += len(blocks[-1])
        self.columns = np.concatenate(blocks)

    def effects_of(self, parent: int, coefficients: Floats) -> tuple[Floats, float]:
        """(children, its columns) as shifts or a slope, and the mean that a slope is about."""
        coding = self.codings[parent]
        if self.variables[parent].states:
            return coefficients @ coding.T, 0.0
        return coefficients / coding[1], float(coding[0])

    def parameters(self, coefficients: Floats) -> tuple[float, dict[str, float], dict[str, Floats]]:
        """The intercept, slopes and shifts in the parents' own units."""
        intercept, slopes, shifts = coefficients[0], {}, {}
        for parent, coding in self.codings.items():
            variable, weights = self.variables[parent], coefficients[self.places[parent]]
            if variable.states:
                shifts[variable.name] = coding @ weights
            else:
                slopes[variable.name] = weights[0] / coding[1]
                intercept -= weights[0] * coding[0] / coding[1]
        return intercept, slopes, shifts
