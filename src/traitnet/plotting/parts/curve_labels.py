"""Labels at the ends of curves, moved apart so that none overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from traitnet._core.arrays import Floats
from traitnet.plotting.parts.canvas import FONT_SIZE, BeforeDrawing, size_in_points
from traitnet.plotting.parts.colours import INK

LABEL_PITCH = 1.3 * (FONT_SIZE - 1)


class Tip(NamedTuple):
    x: float
    y: float
    text: str
    colour: str


def label_tips(ax: Axes, tips: Sequence[Tip]) -> None:
    """To the right of the panel, each joined to its curve by a dotted line."""
    if not tips:
        return
    tips = sorted(tips, key=lambda tip: tip.y)
    beside = ax.transAxes + ScaledTranslation(16 / 72, 0, ax.figure.dpi_scale_trans)
    leader = {"arrowstyle": "-", "lw": 0.7, "ls": (0, (1, 1.2)), "relpos": (0, 0.5), "shrinkA": 1}
    labels = [
        ax.annotate(
            tip.text,
            (tip.x, tip.y),
            (1, 0.5),
            textcoords=beside,
            arrowprops=leader | {"color": tip.colour, "patchA": None},
            annotation_clip=False,
            va="center",
            color=INK,
            size=FONT_SIZE - 1,
        )
        for tip in tips
    ]

    def place() -> None:
        height = size_in_points(ax)[1]
        pitch = min(LABEL_PITCH, height / len(tips))
        bottom, top = ax.bbox.intervaly
        ys = ax.transData.transform([(tip.x, tip.y) for tip in tips])[:, 1]
        places = spread_out((ys - bottom) / (top - bottom), pitch / height)
        for label, y in zip(labels, places, strict=True):
            label.set_position((1, y))
            label.set_fontsize(pitch / LABEL_PITCH * (FONT_SIZE - 1))

    ax.add_artist(BeforeDrawing(place))
    place()


def spread_out(wanted: Floats, gap: float) -> Floats:
    """The nearest places within 0 to 1 that keep their ascending order and this gap."""
    from scipy.optimize import isotonic_regression

    steps = gap * np.arange(len(wanted))
    lowest = isotonic_regression(wanted - steps).x
    return np.asarray(np.clip(lowest, gap / 2, 1 - gap / 2 - steps[-1]) + steps)
