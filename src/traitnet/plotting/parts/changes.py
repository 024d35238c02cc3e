"""How each node responded, in the terms that the figures use."""

from functools import cached_property

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.experiments.response import CONNECTED, Response
from traitnet.inference.beliefs import MEAN, VARIANCE
from traitnet.network.nodes import Node
from traitnet.plotting.parts.labels import distinct, short


class Changes:
    """Arrays have a row per slot (a continuous node, or a state) and a column per point."""

    def __init__(self, response: Response) -> None:
        self.response, self.network = response, response.network
        self._graph = self.network.graph
        self.before: Floats = response.before.moments[MEAN]
        self.after = self._possible(response.after.moments[MEAN])
        self.change = self._possible(response.change)
        self.unsettled: Bools = np.isnan(self.after) & response.possible

    def lines(self, name: str) -> Ints:
        return self._graph.slots_of([self.network.index(name)])

    def telling_lines(self, name: str) -> Ints:
        """An outcome is told by its risk alone."""
        return self.lines(name)[self.network[name].has_liability :]

    def shown_lines(self, name: str) -> Ints:
        """The line that stands for the node at each point: its likeliest state, or its risk."""
        lines = self.telling_lines(name)
        least = np.fmax(self.after[lines], self.before[lines] + self.do_range[0, lines])
        return np.asarray(lines[np.nan_to_num(least).argmax(axis=0)])

    def relation(self, name: str) -> int:
        return int(self.response.relation[self.lines(name)[0]])

    def node_of(self, line: int) -> Node:
        return self.network.nodes[int(self._graph.slot_nodes[line])]

    def label(self, line: int, whole: bool = False) -> str:
        node = self.node_of(line)
        state = node.states[line - self.lines(node.name)[0]] if node.states else None
        return line_label(node.name if whole else self.labels[node.name], state)

    @cached_property
    def labels(self) -> dict[str, str]:
        return distinct(self.network.names)

    @cached_property
    def jsi(self) -> Floats:
        """Infinite, and not empty, where a variance or probability is zero and the mean moved."""
        jsi = self._possible(self.response.jsi)
        known = ~np.isnan(self.change + self.response.after.moments[VARIANCE])
        limit = np.where(self.change == 0, 0, np.copysign(np.inf, self.change))
        return np.where(np.isnan(jsi) & known, limit, jsi)

    @cached_property
    def spread(self) -> Floats:
        """Prior SDs: of a trait, or of being in a state. One stands in where there is none."""
        variances = np.where(
            self._graph.state_slots[:, None],
            self.before * (1 - self.before),
            self.response.before.moments[VARIANCE],
        )
        return np.sqrt(np.where(variances > 0, variances, 1))

    @cached_property
    def interval(self) -> Floats | None:
        """The ensemble's 95% interval of the change: (low and high, lines, points)."""
        bounds = self._bounds("change_low", "change_high")
        return None if bounds is None or np.isnan(bounds).all() else bounds

    @cached_property
    def do_range(self) -> Floats:
        """The least and greatest change over orientations; empty where they agree."""
        bounds = self._bounds("do_low", "do_high")
        if bounds is None:
            return np.full((2, *self.change.shape), np.nan)
        return np.where(self.unsettled, bounds - self.before, np.nan)

    @cached_property
    def reach(self) -> Floats:
        """For each line, the furthest that it moves, or may move, in prior SDs."""
        moves = np.abs([self.change, *self.do_range]) / self.spread
        return np.asarray(np.nan_to_num(moves).max(axis=(0, 2)))

    def responders(self, discrete: bool | None = None) -> dict[str, float]:
        """The connected nodes, of one type if asked, each with its reach."""
        return {
            node.name: float(self.reach[self.lines(node.name)].max())
            for node in self.network.nodes
            if self.relation(node.name) == CONNECTED and discrete in (None, bool(node.states))
        }

    def traits_and_outcomes(self) -> dict[str, float]:
        """The responders that have one line to tell them by."""
        return {
            n: reach for n, reach in self.responders().items() if len(self.telling_lines(n)) == 1
        }

    def _bounds(self, low: str, high: str) -> Floats | None:
        more = self.response.more
        return self._possible(np.array([more[low], more[high]])) if low in more else None

    def _possible(self, values: Floats) -> Floats:
        return np.where(self.response.possible, values, np.nan)


def line_label(label: str, state: str | None) -> str:
    return label if state is None else f"{label} = {short(state, 20)}"
