"""A graph as it is to look, before it is laid out or drawn by anything in particular."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.plotting.parts.colours import INK, MUTED, WHITE, Scale, ink_on

Shape = Literal["ellipse", "box", "rounded", "hexagon", "double"]
Measure = Callable[[str, float, bool], float]  # the width of a text, by font size and boldness

NAME_SIZE = 9.0
DETAIL_SIZE = 7.5
LEADING = 1.22


@dataclass(frozen=True)
class Mark:
    """A node."""

    lines: Sequence[str] = ()
    detail: Sequence[str] = ()  # in smaller type, below
    shape: Shape = "ellipse"
    fill: str = WHITE
    border: str = MUTED
    ink: str | None = None
    bold: bool = False
    dashed: bool = False

    @property
    def text_colour(self) -> str:
        return self.ink or ink_on(self.fill)

    @property
    def rows(self) -> list[tuple[str, float, bool]]:
        """Each line of text with its size and boldness."""
        name = [(line, NAME_SIZE, self.bold) for line in self.lines]
        return name + [(line, DETAIL_SIZE, False) for line in self.detail]

    def size(self, measure: Measure) -> tuple[float, float]:
        """In points, with room for the text."""
        width = max((measure(*row) for row in self.rows), default=0)
        height = LEADING * sum(size for _, size, _ in self.rows)
        if self.shape == "ellipse":
            tall = 1.3 * height + 7
            return max(40, (width + 3) / np.sqrt(1 - (height / tall) ** 2)), tall
        return max(30, width + {"hexagon": 22, "double": 18}.get(self.shape, 12)), height + 9


@dataclass(frozen=True)
class Stroke:
    """An edge."""

    width: float = 0.9
    colour: str = "#4d565f"
    arrow: bool = True
    dashed: bool = False
    crossed: bool = False
    hollow: bool = False  # the arrowhead is an outline
    both: bool = False  # there is a head at each end, and no cause above the other


Key = tuple[Mark | Stroke | None, str]  # a line of the legend; without a sample, a heading


@dataclass(frozen=True)
class Diagram:
    title: str
    marks: dict[str, Mark]
    strokes: dict[tuple[str, str], Stroke]
    keys: list[Key]
    note: str = ""
    scale: Scale | None = None


def emphasis(mark: Mark) -> tuple[str, float]:
    """The colour and width of the border."""
    return (INK, 1.5) if mark.bold else (mark.border, 0.7)


def outline(shape: Shape, width: float, height: float) -> Floats:
    """(corners, 2): a polygon around the origin."""
    half = np.array([width, height]) / 2
    turns = np.linspace(0, 2 * np.pi, 72, endpoint=False) + np.pi / 72
    circle = np.column_stack([np.cos(turns), np.sin(turns)])
    if shape == "ellipse":
        return np.asarray(circle * half)
    if shape == "rounded":
        radius = min(6, height / 3)
        return np.asarray(circle * radius + np.sign(circle) * (half - radius))
    x, y = half
    if shape == "hexagon":
        inner = x - min(8, width / 4)
        return np.array([(x, 0), (inner, y), (-inner, y), (-x, 0), (-inner, -y), (inner, -y)])
    return np.array([(x, y), (-x, y), (-x, -y), (x, -y)])
