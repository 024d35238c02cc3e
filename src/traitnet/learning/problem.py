"""What a search works on: complete or completed data, a score and constraints."""

from collections.abc import Sequence
from dataclasses import dataclass

from traitnet.arrays import Floats
from traitnet.data.dataset import Variable
from traitnet.learning.scoring.score import Score, Scorer
from traitnet.learning.search.space import Space
from traitnet.network.constraints import Rules


@dataclass(frozen=True, eq=False)
class Problem:
    variables: Sequence[Variable]
    matrix: Floats  # (variables, rows), without gaps
    score: Score
    rules: Rules
    log_odds: Floats | float = 0.0  # [child, parent]
    copies: int = 1  # imputed copies of the individuals, one after the other

    @property
    def individuals(self) -> int:
        return int(self.matrix.shape[1]) // self.copies

    def space(self) -> Space:
        return Space(
            Scorer(self.variables, self.matrix, self.score, self.copies), self.rules, self.log_odds
        )
