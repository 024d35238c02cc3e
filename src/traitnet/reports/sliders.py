"""Every answer that a slider can show, computed ahead: the page only looks them up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, require_range, require_whole
from traitnet.data.transforms import clipped
from traitnet.experiments.respond import respond
from traitnet.experiments.response import SEPARATED
from traitnet.experiments.sweep import span
from traitnet.experiments.units import scaled_nodes
from traitnet.inference.beliefs import MEAN, MEAN_ERROR, VARIANCE, VARIANCE_ERROR
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.network import Network
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import Scale
from traitnet.plotting.parts.focus import Focus, neighbours_in
from traitnet.plotting.parts.labels import tick_labels

SHADES = 50  # colours on each side of no change
MOST_SOURCES = 250
_EVERY_NODE = 100  # up to this size, each node has a slider
_BUSIEST = 50
_STEPS = 10  # about this many on each side of the mean
_DIGITS = 7  # short numbers pack well
_ENSEMBLE_WORK = 500_000  # sliders times members times nodes: under a minute
_SCALED_WORK = 6  # a node with an automatic scale takes as long as this many more
_FEWEST_MEMBERS = 40  # for a 95% interval to lie within them


@dataclass(frozen=True)
class Choices:
    sources: str | Sequence[str] | None
    members: int | None
    sd: float
    budget: Budget

    def __post_init__(self) -> None:
        require_range("--sd", self.sd, 0.01, 100)
        require_whole("--members", self.members or 0, 0, 10**6)


class Slider(NamedTuple):
    """One source, observed or set, at each of its possible values."""

    values: list[Any]  # as `perturb` takes them
    columns: dict[str, Floats]  # as `perturb` names them, each (values, lines)
    shades: Floats  # (values, nodes that can move); empty where a direction is not known
    shown: Ints  # (values, nodes that can move): the line that stands for the node
    fixed: dict[str, Any]  # what is the same at every value
    responders: dict[str, float]

    def content(self, stride: int) -> dict[str, Any]:
        """For the page, with every so many of a continuous source's values."""
        stride = 1 if self.values and isinstance(self.values[0], str) else stride
        kept = slice(len(self.values) // 2 % stride, None, stride)
        return self.fixed | {
            "values": self.values[kept],
            "columns": {name: cells[kept] for name, cells in self.columns.items()},
            "shades": self.shades[kept],
            "shown": self.shown[kept],
        }


def chosen_sources(network: Network, sources: str | Sequence[str] | None) -> list[str]:
    if names := Focus.of(network, sources, None).nodes:
        if len(names) > MOST_SOURCES:
            raise InputError(
                f"--sources names {len(names):,} nodes, and a report has sliders for up to "
                f"{MOST_SOURCES}. Name fewer; `traitnet screen` takes them all."
            )
        return list(names)
    if len(network.nodes) <= _EVERY_NODE:
        return list(network.names)
    neighbours = neighbours_in(network.names, network.edges)
    busiest = sorted(neighbours, key=lambda name: -len(neighbours[name]))[:_BUSIEST]
    return sorted(busiest, key=network.index)


def with_members(network: Network, sliders: int, members: int | None) -> Network:
    """The network with part of its ensemble, since each member answers every question again."""
    if members and network.ensemble is None:
        raise InputError("--members is for an ensemble, and the model has none. Leave it out.")
    if network.ensemble is None or members == 0:
        return replace(network, ensemble=None)
    everyone = network.ensemble.members
    work = len(network.nodes) + _SCALED_WORK * scaled_nodes(network).bit_count()
    count = members or max(_ENSEMBLE_WORK // (sliders * work), _FEWEST_MEMBERS)
    if count >= len(everyone):
        return network
    kept = tuple(everyone[i * len(everyone) // count] for i in range(count))
    return replace(network, ensemble=replace(network.ensemble, members=kept))


def slider(job: tuple[Network, Choices], task: tuple[str, bool]) -> Slider:
    (network, choices), (name, intervene) = job, task
    source = network.index(name)
    values, levels = _stops(network, source, choices)
    evidence = Evidence((source,), levels[None], cut=intervene << source)
    response = respond(network, evidence, choices.budget)
    changes, points = Changes(response), np.flatnonzero(response.possible)
    # A separated node has figures of its own only from an ensemble, or from sampling.
    everything = bool(network.ensemble or response.before.draws or response.after.draws)
    slots = np.flatnonzero((response.relation != SEPARATED) | everything)
    spread = changes.spread[slots, 0]

    columns = {}
    for column, cells in response.columns(slots, points).items():
        if column not in ("slot", "relation") and "before" not in column:
            within = spread if column in ("after", "do_low", "do_high") else np.inf
            columns[column] = _rounded(cells.reshape(len(points), len(slots)), within)
    responders = changes.responders()
    shown = np.array([changes.shown_lines(node)[points] for node in responders], dtype=np.intp)
    shown = shown.reshape(len(responders), len(points)).T
    sizes = changes.jsi[shown, points[:, None]]
    scale = Scale.covering(sizes)
    before = response.before.moments[:, slots, 0]
    strongest = sorted(responders, key=lambda node: -round(responders[node], 9))
    strongest.sort(key=lambda node: not network[node].has_liability)
    fixed = {
        "lines": slots,
        "nodes": [network.index(node) for node in responders],
        "order": [slot for node in strongest for slot in changes.telling_lines(node)],
        "before": _rounded(before[MEAN], spread),
        "var_before": before[VARIANCE],
        "spread": spread,
        "ticks": tick_labels(scale),
        "notes": response.notes,
    }
    if "se_after" in columns:
        fixed |= {"se_before": before[MEAN_ERROR], "se_var_before": before[VARIANCE_ERROR]}
    shades = np.round(scale.position(sizes) * SHADES) + SHADES
    return Slider([values[i] for i in points], columns, shades, shown, fixed, responders)


def _stops(network: Network, source: int, choices: Choices) -> tuple[list[Any], Floats]:
    """States, or round numbers that a reader could type; and the same on the model's scale."""
    node = network.nodes[source]
    if node.states:
        return list(node.states), np.arange(len(node.states), dtype=float)
    mean, variance = (
        Engine.of(network).prior(choices.budget).moments[:2, network.graph.first_slots[source], 0]
    )
    reach = choices.sd * max(np.sqrt(variance) or 1, abs(mean) * 1e-9)
    limits = network.limits.get(node.name, (None, None))
    if node.transform:
        values = node.transform.drawn(mean + reach * np.linspace(-1, 1, 2 * _STEPS + 1))
        if node.transform.automatic:
            low, high = span(network, source, choices.sd, choices.budget)
            values = np.linspace(low, high, len(values))
            limits = node.transform.limits
        values = np.unique(clipped(_rounded(values, np.gradient(values), 2), limits))
        return values.tolist(), node.transform.apply(values)
    steps = 10 ** np.floor(np.log10(reach / _STEPS)) * np.array([1, 2, 2.5, 5, 10])
    step = steps[np.abs(np.log(steps * _STEPS / reach)).argmin()]
    counts = np.arange(round((mean - reach) / step), round((mean + reach) / step) + 1)
    values = np.unique(clipped(_rounded(counts * step, step, 2), limits))
    return values.tolist(), values


def _rounded(values: Floats, within: Floats | float, digits: int = _DIGITS) -> Floats:
    """To so many digits of each value, or of `within` if that is smaller."""
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.minimum(np.abs(values), within)))
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        rounded = np.round(values * up / down) * down / up
    return np.where(np.isfinite(rounded), rounded, values) + 0.0
