"""Colours that colour-blind readers can tell apart, and the scale for signed effects."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from traitnet._core.arrays import Floats

INK = "#1d2329"
MUTED = "#66707a"
FAINT = "#c3c8cd"
WHITE = "#ffffff"
OBSERVED = "#8fdcb4"
SET = "#00694b"
UNSETTLED = "#f7ecb0"
DOUBT = "#c98500"
HIDDEN = "#9a4fb5"
ACCENT = "#f2b134"
PALE_ACCENT = "#fdeec9"
UP = "#c4472c"
DOWN = "#2f74b0"
BEFORE = "#8b939b"
AFTER = "#5b3fa8"
GRID = "#eceef0"
HITS = {"coding": "#e39b00", "low expression": DOWN, "high expression": "#a3281c"}
MECHANISMS = HITS | {
    "coding + low expression": "#7cc6e8",
    "coding + high expression": "#cc79a7",
    "mean shift": "#00694b",
}
ROLES = {"genotype": "#d9d3ec", "covariate": "#e3e3df", "trait": "#dcebf5", "outcome": "#f8d5c0"}

# Blue through grey to red. The middle is not white, which is kept for separated nodes.
DIVERGING = ("#14447e", "#4f93c7", "#a3c9e3", "#e4e3e1", "#f3b897", "#e0714b", "#9c221b")
_GROUPS = {
    "up": ("#b5301f", "#e99b1c", "#cc79a7", "#7a5230"),
    "down": ("#1c5aa3", "#5bbbe8", "#2a9d8a", "#2b2350"),
}
_STATES = ("#3b2a78", "#1f9e89", "#e39b00", "#cc79a7", "#56b4e9", "#8f1d1a", "#66707a", "#000000")

FULL_ODDS_RATIO = 4  # at which a risk has the deepest colour
_NOTICEABLE = 0.01  # a jsi below this has no say in where the scale ends
_SMALLEST_LIMIT = 0.05  # so that a network in which nothing happens looks like one


@dataclass(frozen=True)
class Scale:
    """Colour follows the square root of jsi, which grows with the square of a change."""

    limit: float
    clipped: bool = False  # some values lie beyond the limit

    @classmethod
    def covering(cls, values: ArrayLike) -> "Scale":
        """Wide enough for all the values but those that would wash out the rest."""
        sizes = np.abs(np.asarray(values, dtype=float))
        noticeable = sizes[np.isfinite(sizes) & (sizes >= _NOTICEABLE)]
        limit = _SMALLEST_LIMIT
        if len(noticeable):
            typical = np.quantile(noticeable, 0.9, method="lower")
            limit = max(limit, min(noticeable.max(), 4 * typical))
        step = 10 ** math.floor(math.log10(limit))
        limit = step * next(n for n in (1, 2, 3, 4, 6, 8, 10, 20) if n * step >= limit)
        return cls(limit, bool((sizes > limit).any()))

    @property
    def ticks(self) -> list[float]:
        return [self.limit * share for share in (-1, -0.25, 0, 0.25, 1)]

    def position(self, values: ArrayLike) -> Floats:
        """From -1 to 1 along the colours."""
        shares = np.clip(np.asarray(values, dtype=float) / self.limit, -1, 1)
        return np.asarray(np.sign(shares) * np.sqrt(np.abs(shares)))

    def colour(self, value: float) -> str:
        return shade_colour(float(self.position(value)))


def shade_colour(shade: float) -> str:
    """The colour at a position from -1 to 1."""
    stops = np.array([_channels(colour) for colour in DIVERGING])
    places = np.linspace(-1, 1, len(stops))
    return "#" + "".join(f"{round(np.interp(shade, places, channel)):02x}" for channel in stops.T)


def risk_shade(before: Floats, after: Floats) -> Floats:
    """From -1 to 1, by the odds ratio: a small risk can halve with next to no information."""
    after = np.clip(after, 0, 1)
    with np.errstate(all="ignore"):
        shades = np.log(after * (1 - before) / (before * (1 - after))) / np.log(FULL_ODDS_RATIO)
    return np.where(after == before, 0, np.clip(shades, -1, 1))


def sign_colour(change: float) -> str:
    return UP if change > 0 else DOWN if change < 0 else MUTED


def ink_on(fill: str) -> str:
    """Dark or white text, whichever has more contrast."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in _channels(fill))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.25 else WHITE


def group_key(group: str | None) -> tuple[str, str]:
    """The legend entry and colour of a group such as "up 2". The weakest groups share theirs."""
    if group is None:
        return "in no group", "#9aa1a8"
    side, number = group.split()
    colours = _GROUPS[side]
    if int(number) >= len(colours):
        return f"{side} {len(colours)}+", colours[-1]
    return group, colours[int(number) - 1]


def state_colour(position: int) -> str:
    return _STATES[position % len(_STATES)]


def _channels(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))
