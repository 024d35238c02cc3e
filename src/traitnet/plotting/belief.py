"""A node's whole belief before and after: the true mixture, or the probability of each state."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from traitnet._core.arrays import Floats
from traitnet.data.transforms import is_automatic
from traitnet.experiments.perturb import Effect
from traitnet.inference.mixtures import Gaussians
from traitnet.network.nodes import Node
from traitnet.network.nodes.scales import shown_scale
from traitnet.plotting.parts import legends
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.changes import Changes, many_founders, shares_of
from traitnet.plotting.parts.colours import AFTER, BEFORE, INK
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.parts.labels import UNKNOWN_DIRECTIONS, chance, effect_title, sides
from traitnet.plotting.sweep.axes import label_states

_MOST_PANELS = 6
_POINTS = 400
_BLOCK = 4096  # components at a time, as a sampled mixture can have 100,000
_SIDES = {"before": BEFORE, "after": AFTER}
_OPACITY = 0.45
_LEAST_POINT = 0.01  # a smaller chance of single values would not rise above the axis


def belief(effect: Effect, canvas: Canvas, focus: Focus) -> None:
    changes = Changes(effect.response)
    sizes = changes.responders()
    everything = {} if effect.given or effect.do else dict.fromkeys(effect.network.names, 0.0)
    names = focus.pick(sizes or everything, canvas.room(_MOST_PANELS))
    if not names:
        return legends.blank(canvas, effect_title(effect), note=changes.elsewhere_note())
    keys = [
        legends.patch_key(side, fc=(colour, _OPACITY), ec=colour)
        for side, colour in zip(sides(effect), _SIDES.values(), strict=True)
    ]
    size = (4.2, 2.7) if len(names) == 1 else (2.3, 1.8)
    axes = canvas.panels(len(names), *size)
    for ax, name in zip(axes, names, strict=True):
        draw = _probabilities if effect.network[name].states else _densities
        if np.isnan(changes.before[changes.lines(name)]).any():  # a contrast of two ranges
            legends.message(ax, UNKNOWN_DIRECTIONS)
        else:
            keys += draw(ax, effect, changes, name)
        legends.panel_title(ax, name)
    drawn = {label for ax in axes for label in ax.get_legend_handles_labels()[1]}
    keys[:2] = [key for key, side in zip(keys, _SIDES, strict=False) if side in drawn]
    note = focus.left_out(len(names), len(sizes))
    return legends.caption(canvas, effect_title(effect), note, changes.elsewhere_note(), keys=keys)


def density(x: Floats, weights: Floats, means: Floats, variances: Floats) -> Floats:
    """The density of a mixture of normals at each x."""
    total = np.zeros(len(x))
    for start in range(0, len(weights), _BLOCK):
        w, m, v = (part[start : start + _BLOCK] for part in (weights, means, variances))
        total += np.exp(-((x[:, None] - m) ** 2) / (2 * v)) @ (w / np.sqrt(2 * np.pi * v))
    return total


def _densities(ax: Axes, effect: Effect, changes: Changes, name: str) -> list[legends.LegendEntry]:
    (row,), scale = changes.lines(name), shown_scale(effect.network[name])
    ax.set(xlabel=f"Value ({scale})" if scale else "Value", ylabel="Density")
    ax.locator_params(nbins=4)
    if np.isnan(changes.jsi[row, 0]):
        return _range_of_mean(ax, effect, changes, name)
    return _draw_mixtures(ax, effect.network[name], effect.mixtures(name))


def _range_of_mean(
    ax: Axes, effect: Effect, changes: Changes, name: str
) -> list[legends.LegendEntry]:
    """Where no one belief comes after: the belief before, and where the mean can go."""
    (row,), response = changes.lines(name), effect.response
    means = changes.before[row, 0] + changes.moves(row)
    if effect.versus or not len(means):
        legends.message(ax, UNKNOWN_DIRECTIONS)
        return []
    unmoved = replace(effect, given={}, do={}, response=replace(response, after=response.before))
    keys = _draw_mixtures(ax, effect.network[name], unmoved.mixtures(name)[:1])
    style: dict[str, Any] = {"fill": False, "ec": AFTER, "hatch": "////", "lw": 0.8}
    ax.axvspan(means[0], means[-1], **style)
    return [*keys, legends.patch_key(f"range of the mean after: {UNKNOWN_DIRECTIONS}", **style)]


def _draw_mixtures(
    ax: Axes, node: Node, mixtures: Sequence[Gaussians]
) -> list[legends.LegendEntry]:
    sliced = is_automatic(node.transform)
    x = np.unique([np.linspace(*_extent(*mixture, sliced), _POINTS) for mixture in mixtures])
    keys: list[legends.LegendEntry] = []
    for (side, colour), (weights, means, variances) in zip(_SIDES.items(), mixtures, strict=False):
        if sliced:  # the slices of a curve are narrow, but they are not points
            variances = np.where(variances > 0, variances + (2 * np.ptp(x) / _POINTS) ** 2, 0)
        # A component much narrower than the picture is a point, whose density would dwarf the rest.
        point = variances <= (np.ptp(x) / _POINTS) ** 2
        if not point.all():
            y = density(x, weights[~point], means[~point], variances[~point])
            ax.fill_between(x, y, color=colour, alpha=_OPACITY, lw=0)
            ax.plot(x, y, color=colour, lw=1.2, label=side)
        if weights[point].sum() > _LEAST_POINT:
            places, same = np.unique(means[point], return_inverse=True)
            heights, frame = 0.95 * np.bincount(same, weights[point]), ax.get_xaxis_transform()
            ax.vlines(places, 0, heights, color=colour, transform=frame, label=side)
            ax.plot(places, heights, "o", color=colour, ms=4, transform=frame)
            keys = [legends.line_key("one value; full height is certain", c=INK, marker="o", ms=4)]
    ax.set_ylim(bottom=0)
    return keys


def _extent(weights: Floats, means: Floats, variances: Floats, skewed: bool) -> tuple[float, float]:
    """Where all but the last thousandth lies; or hundredth, as a long tail would fill the panel."""
    limits = []
    for sign in (-1, 1):
        reach = sign * means + (0 if skewed else 3.2) * np.sqrt(variances)
        tail = 1e-2 if skewed and variances.any() else 1e-3
        order = np.argsort(-reach)
        limits.append(sign * reach[order[np.searchsorted(np.cumsum(weights[order]), tail)]])
    return limits[0], limits[1]


def _probabilities(
    ax: Axes, effect: Effect, changes: Changes, name: str
) -> list[legends.LegendEntry]:
    node, rows = effect.network[name], changes.lines(name)
    before = changes.before[rows, 0]
    low, high = before + changes.do_range[:, rows, 0]
    after = np.fmin(changes.after[rows, 0], low)
    unsettled, founders = changes.unsettled[rows, 0], many_founders(node)
    if founders and not unsettled.any():
        shares = shares_of(node)
        before, after, states = before @ shares, after @ shares, founders
        ax.set(ylim=(0, 1.12 * max(*before, *after)), ylabel="Share of copies", xlabel="Founder")
    else:
        states = node.states
        ax.set(ylim=(0, 1.12), yticks=(0, 0.5, 1), ylabel="Probability", xlabel="State")
    x = np.arange(len(states))
    for side, shift, heights in (("before", -0.2, before), ("after", 0.2, after)):
        colour = _SIDES[side]
        bars = ax.bar(x + shift, heights, 0.37, fc=(colour, _OPACITY), ec=colour, label=side)
        if len(rows) <= 3 and not unsettled.any():
            ax.bar_label(bars, [chance(node, height) for height in heights], size=6, padding=1.5)
    label_states(ax, states)
    if not unsettled.any():
        return []
    span = np.nan_to_num(high - low)
    ax.bar(x + 0.2, span, 0.37, after, fill=False, ec=AFTER, hatch="////", lw=0.6)
    return [legends.range_key()]
