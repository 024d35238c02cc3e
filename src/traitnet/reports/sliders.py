"""Which nodes get a slider, where each stops, and how finely its answers fit into the file."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, counted, log, require_range, require_whole
from traitnet._core.parallel import Workers
from traitnet.data.transforms import clipped
from traitnet.experiments.respond import respond_each
from traitnet.experiments.sweep import span
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.network.network import Network
from traitnet.plotting.parts.focus import Focus, neighbours_in
from traitnet.reports.answers import Answers, Baseline, Slider
from traitnet.reports.page import rounded

_MOST_PAIRS = 4_000_000  # sources times nodes
MOST_SLIDER_BYTES = 19_000_000
_LEAST_BYTES, _BYTES_PER_NODE = 7_000_000, 22_000
_OVERSHOOT = 1.15  # by which all the sliders may pass what the first few promised
_STEPS = 10
_MUCH_WORK = 500_000  # members times sources times lines: a second. Past it, half the stops do
_FEWEST_TASKS = 8  # for threads, and for a progress bar
_LONG_WAIT = 120  # seconds of one thread
_CELLS_AT_ONCE = 1_000_000  # sliders times stops times lines


class Precision(NamedTuple):
    digits: int  # decimal places, for a trait with an SD of 1
    steps: int  # stops on each side of the mean


# The page shows three digits at most, so downloads are the first to lose.
_LADDER = (
    *(Precision(digits, _STEPS) for digits in (9, 7, 6, 5, 4, 3)),
    *(Precision(3, steps) for steps in (5, 2, 1)),
    Precision(2, 1),
)


@dataclass(frozen=True)
class Choices:
    sources: str | Sequence[str] | None
    members: int | None
    sd: float
    budget: Budget

    def __post_init__(self) -> None:
        require_range("--sd", self.sd, 0.01, 100)
        require_whole("--members", self.members or 0, 0, 10**6)


class _Job(NamedTuple):
    network: Network
    baseline: Baseline
    choices: Choices
    precision: Precision


def chosen_sources(network: Network, sources: str | Sequence[str] | None) -> list[int]:
    most = _MOST_PAIRS // len(network.nodes)
    names = list(Focus.of(network, sources, None).nodes)
    if len(names) > most:
        raise InputError(
            f"--sources names {len(names):,} nodes, and a report on {len(network.nodes):,} has "
            f"sliders for up to {most:,}. Name fewer; `traitnet screen` takes them all."
        )
    neighbours = neighbours_in(network.names, network.edges)
    names = names or sorted(neighbours, key=lambda name: -len(neighbours[name]))[:most]
    return sorted(map(network.index, names))


def with_members(network: Network, members: int | None) -> Network:
    """The network with as much of its ensemble as was asked for: by default, all."""
    if members and network.ensemble is None:
        raise InputError("--members is for an ensemble, and the model has none. Leave it out.")
    if members == 0:
        return replace(network, ensemble=None)
    if network.ensemble is None or members is None or members >= len(network.ensemble.members):
        return network
    everyone = network.ensemble.members
    kept = tuple(everyone[i * len(everyone) // members] for i in range(members))
    return replace(network, ensemble=replace(network.ensemble, members=kept))


def all_sliders(
    network: Network, baseline: Baseline, sources: list[int], choices: Choices, workers: Workers
) -> tuple[dict[tuple[int, bool], Slider], Precision]:
    """By source and whether it is set, as finely as a file that can be sent allows."""
    room = min(max(_BYTES_PER_NODE * len(network.nodes), _LEAST_BYTES), MOST_SLIDER_BYTES)
    cells = 2 * len(sources) * (2 * _STEPS + 1) * len(baseline.before)
    count = min(max(-(-cells // _CELLS_AT_ONCE), _FEWEST_TASKS), len(sources))
    # The first few stand for all. The others go with their neighbours, which share work.
    first, rest = sources[::count], [source for i, source in enumerate(sources) if i % count]
    others = [rest[start : start + len(first)] for start in range(0, len(rest), len(first))]

    @cache
    def trial(steps: int) -> list[Answers]:
        early = first[:2] if members and len(first) > 1 and steps == most_steps else []
        found = _with_forecast(network, early, len(sources), choices, steps)
        return found + _answers(network, first[len(early) :], choices, steps)

    def size(sliders: list[Slider]) -> int:
        return sum(len(slider.text) for slider in sliders)

    members = len(network.ensemble.members) if network.ensemble else 0
    most_steps = (
        _STEPS if members * len(sources) * len(baseline.before) < _MUCH_WORK else _STEPS // 2
    )
    ladder = list(dict.fromkeys(Precision(d, min(steps, most_steps)) for d, steps in _LADDER))
    for precision in ladder:
        found = [answers.slider(baseline, precision.digits) for answers in trial(precision.steps)]
        if size(found) * len(sources) > room * len(first) and precision != ladder[-1]:
            continue
        job = _Job(network, baseline, choices, precision)
        for some in workers.map(_sliders, job, others, "Answering for each slider"):
            found += some
        if size(found) <= _OVERSHOOT * room:
            break
    return {(slider.source, slider.intervene): slider for slider in found}, precision


def _with_forecast(
    network: Network, sources: list[int], total: int, choices: Choices, steps: int
) -> list[Answers]:
    """The answers for a few sources. The quickest tells of the rest, as any may have to compile."""
    found, seconds = [], []
    for source in sources:
        start = time.thread_time()
        found += _answers(network, [source], choices, steps)
        seconds.append(time.thread_time() - start)
    if seconds and (wait := min(seconds) * total) > _LONG_WAIT:
        log.info(
            "With this ensemble, %s take about %s of one core, or more. For a quicker report, "
            "give fewer --members or --sources; `--members 0` leaves out the intervals.",
            counted(total, "slider"),
            counted(round(wait / 60), "minute"),
        )
    return found


def _sliders(job: _Job, sources: list[int]) -> list[Slider]:
    found = _answers(job.network, sources, job.choices, job.precision.steps)
    return [answers.slider(job.baseline, job.precision.digits) for answers in found]


def _answers(network: Network, sources: list[int], choices: Choices, steps: int) -> list[Answers]:
    asked = []
    for source in sources:
        values, levels = stops(network, source, choices, steps)
        asked += [(values, Evidence((source,), levels[None], cut=cut)) for cut in (0, 1 << source)]
    responses = respond_each(network, [evidence for _, evidence in asked], choices.budget)
    return [Answers(*question, found) for question, found in zip(asked, responses, strict=True)]


def stops(network: Network, source: int, choices: Choices, steps: int) -> tuple[list[Any], Floats]:
    """States, or round numbers that a reader could type; and the same on the model's scale.

    There are about `steps` on each side of the mean.
    """
    node = network.nodes[source]
    if node.states:
        return list(node.states), np.arange(len(node.states), dtype=float)
    mean, variance = (
        Engine.of(network).prior(choices.budget).moments[:2, network.graph.first_slots[source], 0]
    )
    reach = choices.sd * max(np.sqrt(variance) or 1, abs(mean) * 1e-9)
    limits = network.limits.get(node.name, (None, None))
    if node.transform:
        values = node.transform.drawn(mean + reach * np.linspace(-1, 1, 2 * steps + 1))
        if node.transform.automatic:
            low, high = span(network, source, choices.sd, choices.budget)
            values = np.linspace(low, high, len(values))
            limits = node.transform.limits
        values = np.unique(clipped(rounded(values, np.gradient(values), 2), limits))
        return values.tolist(), node.transform.apply(values)
    strides = 10 ** np.floor(np.log10(reach / steps)) * np.array([1, 2, 2.5, 5, 10])
    step = strides[np.abs(np.log(strides * steps / reach)).argmin()]
    counts = np.arange(round((mean - reach) / step), round((mean + reach) / step) + 1)
    values = np.unique(clipped(rounded(counts * step, step, 2), limits))
    return values.tolist(), values
