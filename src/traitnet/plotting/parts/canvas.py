"""Where a figure is drawn: its style, its panels and its file."""

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from traitnet._core.errors import InputError, log
from traitnet._core.files import PathLike, extension, write_bytes
from traitnet.plotting.parts.colours import INK, MUTED

FONT_SIZE = 9.0
SMALL_FONT_SIZE = 7.5

_DPI = 200
_MOST_PIXELS = 40e6
# For the scripts that DejaVu Sans, which comes with matplotlib, does not have.
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
_UNDATED: dict[str, dict[str, Any]] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # names are text, whatever dollar signs they hold
    "text.hinting": "none",  # so that text is as wide at any resolution as it was measured
    "axes.titlesize": FONT_SIZE + 1,
    "axes.titlelocation": "left",
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": FONT_SIZE - 1,
    "legend.title_fontsize": FONT_SIZE - 1,
    "xtick.labelsize": FONT_SIZE - 1,
    "ytick.labelsize": FONT_SIZE - 1,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "traitnet",
}


class Canvas:
    """A figure of our own, or the one panel that the caller gave."""

    def __init__(self, figure: Figure, given: Axes | None) -> None:
        self.figure, self.given = figure, given
        self._margin = 0.08

    @property
    def first(self) -> Axes:
        return self.given or self.figure.axes[0]

    def room(self, most: int) -> int:
        """How many panels there can be."""
        return 1 if self.given else most

    def sized(self, width: float, height: float) -> Figure:
        """Our own figure at this size in inches, laid out so that labels find room."""
        self.figure.set_size_inches(width, height)
        self.reserve()
        return self.figure

    def reserve(self, head: float = 0) -> None:
        """Add a strip of so many points above the panels."""
        height = self.figure.get_figheight() * 72 + head
        self.figure.set_figheight(height / 72)
        rect = (0, 0, 1, 1 - head / height)
        self.figure.set_layout_engine("constrained", w_pad=self._margin, h_pad=0.06, rect=rect)

    def widen_margins(self, inches: float) -> None:
        """To the left and right of each panel of our own figure."""
        if self.given is None:
            self._margin = inches
            self.reserve()

    def panel(self, width: float, height: float) -> Axes:
        return self.given or self.sized(width, height).add_subplot()

    def sheet(self, width: float, height: float) -> Axes:
        """One panel without margins, of this size in points."""
        if self.given:
            return self.given
        self.figure.set_size_inches(width / 72, height / 72)
        self.figure.set_layout_engine("none")
        return self.figure.add_axes((0, 0, 1, 1))

    def stack(self, count: int, width: float, height: float) -> list[Axes]:
        """Panels one above another with one x axis, each of about this size in inches."""
        if self.given:
            return self.panels(count, width, height)
        figure = self.sized(width, count * height + 0.6)
        return list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])

    def panels(
        self, count: int, width: float, height: float, projection: str | None = None
    ) -> list[Axes]:
        """Rows of panels, each of about this size in inches."""
        if self.given is None:
            columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
            rows = math.ceil(count / columns)
            figure = self.sized(max(columns * width + 0.8, 5), rows * height + 0.3)
            places = range(1, count + 1)
            return [figure.add_subplot(rows, columns, i, projection=projection) for i in places]
        if count > 1:
            raise InputError(
                f"This figure has {count} panels, and ax is one. Name one node, or leave ax out."
            )
        if projection and self.given.name != projection:
            raise InputError(f"This figure needs an ax made with projection={projection!r}.")
        return [self.given]


class BeforeDrawing(Artist):
    """Runs a function once the panel's size is settled, ahead of all else in the panel."""

    zorder = -math.inf

    def __init__(self, adjust: Callable[[], None]) -> None:
        super().__init__()
        self._adjust = adjust
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        self._adjust()


def text_width(text: str, size: float, bold: bool = False) -> float:
    """In points."""
    font = FontProperties(size=size, weight="bold" if bold else "normal")
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def size_in_points(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width * 72 / ax.figure.dpi, ax.bbox.height * 72 / ax.figure.dpi


@contextmanager
def drawing(ax: Axes | None, file: PathLike | None) -> Iterator[Canvas]:
    """Draw in our style whatever the caller's settings, and then save."""
    ready = ax.get_figure(root=True) if ax else Figure() if file else None
    with _shown() if ready is None else nullcontext(ready) as figure, _styled():
        if ax is None:
            figure.set_facecolor("white")
        earlier = {text: text.get_text() for text in ax.findobj(Text)} if ax else {}
        yield Canvas(figure, ax)
        # The titles and labels of a caller's panel were made before our style could reach them.
        for text, words in earlier.items():
            if text.get_text() != words:
                text.set_parse_math(False)
        if file is not None:
            _save(figure, file)
        _report_missing_letters(ax or figure)


@contextmanager
def _shown() -> Iterator[Figure]:
    """Made outside our style: a notebook's backend changes settings as it starts, for good."""
    from matplotlib import pyplot

    figure = pyplot.figure()
    try:
        yield figure
    except BaseException:
        pyplot.close(figure)
        raise


@contextmanager
def _styled() -> Iterator[None]:
    style = _STYLE | {"font.family": _fonts()}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # `_report_missing_letters` says it once
        yield


def _report_missing_letters(drawn: Artist) -> None:
    letters = {x for text in drawn.findobj(Text) for x in text.get_text() if not x.isascii()}
    for family in _fonts()[:-1] if letters else ():
        font = get_font(findfont(FontProperties(family=[family])))
        letters = {letter for letter in letters if not font.get_char_index(ord(letter))}
    if missing := "".join(sorted(letters)[:20]):
        advice = "Save the figure as .svg, which keeps names as text, or install"
        log.warning("No font here has %s. %s %s.", missing, advice, _FALLBACK_FONTS[0])


@cache
def _fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]


def _save(figure: Figure, file: PathLike) -> None:
    width, height = figure.get_size_inches()
    dpi = min(_DPI, math.sqrt(_MOST_PIXELS / (width * height)), 30_000 / max(width, height))
    content, suffix = io.BytesIO(), extension(file)
    figure.savefig(content, format=suffix[1:], dpi=dpi, metadata=_UNDATED.get(suffix))
    write_bytes(file, content.getvalue())
