"""One or two nodes taken through their range."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, counted, require_range, require_whole
from traitnet._core.frames import text_array
from traitnet.data.display import Displayed
from traitnet.data.transforms import clipped
from traitnet.experiments.findings import (
    Finding,
    Findings,
    by_name,
    describe,
    impossible,
    to_evidence,
)
from traitnet.experiments.groups import response_groups
from traitnet.experiments.respond import respond
from traitnet.experiments.response import CONNECTED, Response, to_table
from traitnet.inference.beliefs import MEAN, VARIANCE
from traitnet.inference.engine import Budget, Engine
from traitnet.network.graph import as_set
from traitnet.network.network import Network
from traitnet.network.nodes import Node

MOST_TABLE_ROWS = 30_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayed):
    """What `sweep` found.

    Attributes:
        table: The rows of `perturb` for each point, which `value` (and `value2`) gives.
        groups: For one swept node, a label for each trait that responds, such as "up 1".
        notes: What a reader must know beside the table.
        points: (swept nodes, points), on the model's scale.
        network, nodes, intervene, given, do: The question.
    """

    network: Network
    nodes: tuple[str, ...]
    intervene: bool
    given: Mapping[str, Finding]
    do: Mapping[str, Finding]
    points: Floats  # (nodes, points), on the model's scale
    response: Response

    @property
    def title(self) -> str:
        return f"Sweep of {' and '.join(self.nodes)}"

    @property
    def notes(self) -> list[str]:
        return self.response.notes

    @cached_property
    def table(self) -> pd.DataFrame:
        slots, rows = np.arange(len(self.response.relation)), np.flatnonzero(self.response.possible)
        values = {
            column: shown_values(self.network[name], stops[rows]).repeat(len(slots))
            for column, name, stops in zip(
                ("value", "value2"), self.nodes, self.points, strict=False
            )
        }
        columns = self.response.columns(slots, rows)
        if len(self.nodes) == 1:
            labels = text_array([self.groups.get(node.name) for node in self.network.nodes])
            columns["group"] = labels.take(self.network.graph.slot_nodes[columns["slot"]])
        return to_table(self.network, values, columns)

    @cached_property
    def groups(self) -> dict[str, str]:
        """The label of each continuous trait that responds: those that move together share one."""
        response, graph = self.response.modelled, self.network.graph
        variances = response.before.moments[VARIANCE]
        change = response.change[:, response.possible]
        traits = (response.relation == CONNECTED) & (variances[:, 0] > 0)
        traits &= ~np.isnan(self.response.change[:, response.possible]).any(axis=1)
        curves = change[traits] / np.sqrt(variances[traits])
        labels = response_groups(curves, self.points[0, response.possible])
        names = (self.network.nodes[node].name for node in graph.slot_nodes[traits])
        return {name: label for name, label in zip(names, labels, strict=True) if label}


def sweep(
    network: Network,
    nodes: Sequence[str],
    sd: float,
    points: int,
    intervene: bool,
    given: Findings,
    do: Findings,
    budget: Budget,
) -> Sweep:
    if not 1 <= len(nodes) <= 2 or len(set(nodes)) < len(nodes):
        raise InputError(f"A sweep takes one node or two different ones, not {list(nodes)}.")
    given, do = by_name(network, given), by_name(network, do)
    swept = [network.index(name) for name in nodes]
    for name in nodes:
        if name in given or name in do:
            raise InputError(f"{name} is being swept, so it cannot also be given a value.")
    require_whole("--points", points, 2, 100_000)
    ranges = [levels(network, node, sd, points, budget) for node in swept]
    check_table_rows(
        int(np.prod([len(stops) for stops in ranges])) * network.graph.first_slots[-1], "--points"
    )
    grid = np.array(np.meshgrid(*ranges, indexing="ij")).reshape(len(swept), -1)

    evidence = to_evidence(network, given, do)
    evidence = replace(
        evidence,
        nodes=(*swept, *evidence.nodes),
        values=np.vstack([grid, evidence.values.repeat(grid.shape[1], axis=1)]),
        cut=evidence.cut | (as_set(swept) if intervene else 0),
    )
    response = respond(network, evidence, budget)
    if not response.possible.any():
        raise impossible(f"{describe(given, do)} at every point of the sweep".strip())
    if not response.possible.all():
        left_out = counted(int((~response.possible).sum()), "point")
        response.notes.append(f"Left out as impossible in this model: {left_out}.")
    return Sweep(network, tuple(nodes), intervene, given, do, grid, response)


def levels(network: Network, node: int, sd: float, points: int, budget: Budget) -> Floats:
    """Every state of a discrete node; or equal steps over its `span`. On the model's scale."""
    require_range("--sd", sd, 1e-6, 1000)
    if network.sizes[node]:
        return np.arange(network.sizes[node], dtype=float)
    low, high = span(network, node, sd, budget)
    stops = np.linspace(low, high, points)
    transform = network.nodes[node].transform
    return transform.apply(stops) if transform and transform.automatic else stops


def span(network: Network, node: int, sd: float, budget: Budget) -> Floats:
    """The two ends, in the units of the answers: `sd` prior SDs from the mean, or a limit."""
    moments = Engine.of(network).prior(budget).moments[:, network.graph.first_slots[node], 0]
    ends = moments[MEAN] + np.sqrt(moments[VARIANCE]) * np.array([-sd, sd])
    transform = network.nodes[node].transform
    limits = network.limits.get(network.nodes[node].name, (None, None))
    if transform is None:
        return clipped(ends, limits)
    if transform.automatic:
        low, high = transform.drawn(ends)
        # Where nearly everyone is at a limit, both ends would be.
        return np.array([low, high] if low < high else [transform.knots[0], transform.knots[-1]])
    values = transform.undo(ends)
    inside = clipped(values, limits)
    return np.where(inside == values, ends, transform.apply(inside))


def shown_values(node: Node, levels: Floats | Ints) -> Any:
    """Levels as users would give them: states by name, numbers in the original units."""
    if node.states:
        return text_array(node.states).take(levels.astype(np.intp))
    return node.transform.given(levels.astype(float)) if node.transform else levels


def check_table_rows(count: int, option: str) -> None:
    if count > MOST_TABLE_ROWS:
        raise InputError(
            f"The table would have {count:,} rows, and the limit is {MOST_TABLE_ROWS:,}. "
            f"Ask for less with {option}."
        )
