"""What a search works on: complete or completed data, a score and constraints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.data.dataset import Variable
from traitnet.learning.scores.score import Score, Scorer
from traitnet.learning.search.space import Space
from traitnet.network.constraints import Rules


@dataclass(frozen=True, eq=False)
class Problem:
    variables: Sequence[Variable]
    matrix: Floats  # (variables, rows); a search needs it without gaps
    score: Score
    rules: Rules
    log_odds: Floats | float  # [child, parent]
    observed: Bools  # (variables, individuals)
    weights: Floats  # of the individuals, for parameters that hold in the population
    copies: int = 1  # imputed copies of the individuals, one after the other

    @property
    def individuals(self) -> int:
        return int(self.matrix.shape[1]) // self.copies

    def has_value(self, node: int) -> Bools:
        """For each row, whether this node's value was observed rather than imputed."""
        return np.tile(self.observed[node], self.copies)

    def space(self) -> Space:
        return Space(
            Scorer(self.variables, self.matrix, self.score, self.copies), self.rules, self.log_odds
        )
