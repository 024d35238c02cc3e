"""Changes of scale that a model remembers, so that evidence can be given in the original units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from traitnet._core.arrays import Floats


@dataclass(frozen=True)
class Transform:
    """`log`; `rank-normal`, a broken line through (`knots`, `scores`); or `bins` cut at `knots`."""

    kind: Literal["log", "rank-normal", "bins"]
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()

    def apply(self, values: Floats) -> Floats:
        """Original units to the model's scale, or to bin numbers. Gaps stay NaN."""
        if self.kind == "log":
            with np.errstate(divide="ignore", invalid="ignore"):
                return np.log(values)
        if self.kind == "bins":
            return np.where(np.isnan(values), np.nan, np.searchsorted(self.knots, values))
        return _broken_line(values, self.knots, self.scores)

    def undo(self, values: Floats) -> Floats:
        """A continuous node's scale back to the original units."""
        if self.kind == "log":
            return np.exp(values)
        return _broken_line(values, self.scores, self.knots)


def _broken_line(x: Floats, xs: tuple[float, ...], ys: tuple[float, ...]) -> Floats:
    """Interpolate, and carry on beyond the ends at the overall slope."""
    slope = (ys[-1] - ys[0]) / (xs[-1] - xs[0])
    return np.asarray(np.interp(x, xs, ys) + slope * (x - np.clip(x, xs[0], xs[-1])))
