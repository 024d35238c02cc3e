"""Changes of scale that a model remembers, so that evidence can be given in the original units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from traitnet._core.arrays import Floats

Limits = tuple[float | None, float | None]  # the least and the most that something can be


@dataclass(frozen=True)
class Transform:
    """`log`; `bins` cut at `knots`; or a broken line through (`knots`, `scores`).

    The line is `rank-normal` if the user asked for it, and answers are then on its scale. It is
    `automatic` if `learn` chose it, and answers are in the trait's own units: a Gaussian value
    gives the trait by the line through (`levels`, `knots`), cut off at `limits`. Levels differ from
    scores where values are tied, as one score then stands for a whole range of levels; and far out
    in a tail, where a value counts for less than a straight line would make it.
    """

    kind: Literal["log", "rank-normal", "bins", "automatic"]
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()
    limits: Limits = (None, None)

    @property
    def automatic(self) -> bool:
        return self.kind == "automatic"

    @property
    def sound(self) -> bool:
        """Whether the numbers make a rising curve."""
        lists = self.knots, self.scores, self.levels, [x for x in self.limits if x is not None]
        rising = all(list(points) == sorted(set(points)) for points in lists)
        is_line = len(self.knots) == len(self.scores) == len(self.levels or self.scores) > 1
        return rising and (is_line or self.kind in ("log", "bins"))

    def apply(self, values: Floats) -> Floats:
        """Original units to the model's scale, or to bin numbers. Gaps stay NaN."""
        if self.kind == "log":
            with np.errstate(divide="ignore", invalid="ignore"):
                return np.log(values)
        if self.kind == "bins":
            return np.where(np.isnan(values), np.nan, np.searchsorted(self.knots, values))
        return self._along(values, self.knots, self.scores)

    def undo(self, values: Floats) -> Floats:
        """The inverse of `apply`, for a continuous node."""
        if self.kind == "log":
            return np.exp(values)
        return self._along(values, self.scores, self.knots)

    def given(self, values: Floats) -> Floats:
        """`undo` without its rounding error, which could leave a value just outside a limit."""
        found = self.undo(values)
        if self.kind == "log":
            return found
        sizes = np.maximum(np.abs(found), min(abs(knot) for knot in self.knots if knot))
        unit = 10 ** (12 - np.floor(np.log10(sizes)))
        return np.asarray(np.round(found * unit) / unit + 0.0)

    def drawn(self, values: Floats) -> Floats:
        """The trait, in its original units, for draws of its Gaussian node."""
        if not self.levels:
            return clipped(self.undo(values), self.limits)
        return clipped(self._along(values, self.levels, self.knots), self.limits)

    def slope(self, values: Floats) -> Floats:
        """The derivative of `apply`."""
        if self.kind == "log":
            return 1 / values
        below, above = self._end_slopes(self.knots, self.scores)
        slopes = np.r_[below, np.diff(self.scores) / np.diff(self.knots), above]
        return np.where(np.isnan(values), np.nan, slopes[np.searchsorted(self.knots, values)])

    @cached_property
    def pieces(self) -> tuple[Floats, Floats, Floats]:
        """Where `drawn` bends, (bends,); and its intercept and slope between, (bends + 1,)."""
        levels = self.levels or self.scores
        limits = np.array([limit for limit in self.limits if limit is not None])
        bends = np.unique(np.r_[levels, self._along(limits, self.knots, levels)])
        x = np.r_[bends[0] - 1, bends, bends[-1] + 1]
        y = self.drawn(x)
        slopes = np.diff(y) / np.diff(x)
        return bends, y[1:] - slopes * x[1:], slopes

    def _along(self, x: Floats, xs: tuple[float, ...], ys: tuple[float, ...]) -> Floats:
        slopes = np.where(x < xs[0], *self._end_slopes(xs, ys))
        return np.asarray(np.interp(x, xs, ys) + slopes * (x - np.clip(x, xs[0], xs[-1])))

    def _end_slopes(self, xs: tuple[float, ...], ys: tuple[float, ...]) -> tuple[float, float]:
        """An automatic line goes on as it ends; one of ranks, at its overall slope."""
        low, high = (1, -2) if self.automatic else (-1, 0)
        return (ys[low] - ys[0]) / (xs[low] - xs[0]), (ys[-1] - ys[high]) / (xs[-1] - xs[high])


def clipped(values: Floats, limits: Limits) -> Floats:
    low, high = limits
    return np.clip(values, -np.inf if low is None else low, np.inf if high is None else high)


def is_automatic(transform: Transform | None) -> bool:
    return transform is not None and transform.automatic
