"""How each node responded, in the terms that the figures use."""

from functools import cached_property

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import listing
from traitnet.data.founders import founder_shares, founders_paired_in
from traitnet.data.variable import Variable
from traitnet.experiments.ensemble.spread import disputed
from traitnet.experiments.response import CONNECTED, Response
from traitnet.experiments.units import own_prior
from traitnet.inference.beliefs import MEAN, VARIANCE
from traitnet.inference.engine import Budget
from traitnet.network.nodes import Node
from traitnet.plotting.parts.colours import Scale, risk_shade
from traitnet.plotting.parts.labels import distinct, percent, short


class Changes:
    """Arrays have a row per slot (a continuous node, or a state) and a column per point."""

    def __init__(self, response: Response) -> None:
        self.response, self.network = response, response.network
        self._graph = self.network.graph
        self.before: Floats = response.before.moments[MEAN]
        self.after = self._possible(response.after.moments[MEAN])
        self.change = self._possible(response.change)
        self._rounding = response.rounding
        self.unsettled: Bools = np.isnan(self.change) & response.possible

    def lines(self, name: str) -> Ints:
        return self._graph.slots_of([self.network.index(name)])

    def telling_lines(self, name: str) -> Ints:
        return self.lines(name)[is_risk(self.network[name]) :]

    def shown_lines(self, name: str) -> Ints:
        """The line that stands for the node at each point.

        That is an ordered node's highest state. Of other states, it is the one that gains most, or
        the likeliest if none does.
        """
        lines = self.lines(name)
        if self.network[name].has_liability:
            lines = lines[-1:]
        gains = np.nan_to_num(np.fmax(self.change[lines], self.do_range[1, lines]))
        best = np.where(gains.max(axis=0) > 0, gains.argmax(axis=0), self.before[lines].argmax())
        return np.asarray(lines[best])

    def moves(self, line: int) -> Floats:
        """At the first point: the change, or the two ends of its range, if it has either."""
        moves = self.do_range[:, line, 0] if self.unsettled[line, 0] else self.change[line, :1]
        moves = np.unique(moves[~np.isnan(moves)])
        return np.where(np.abs(moves) <= self._rounding[line, 0], 0, moves)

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
    def leaning(self) -> Floats:
        """The change, or the middle of a range that has one sign; else empty."""
        low, high = self.do_range
        return np.where(self.unsettled, one_signed(low, high, self._rounding), self.change)

    @cached_property
    def information(self) -> Floats:
        """What a `Scale` covers: jsi, or else that of `leaning` alone. Empty for ordered nodes."""
        shifts = shift_information(self.leaning / self.spread)
        sizes = np.where(np.isnan(self.jsi), shifts, self.jsi)
        return np.where(
            self._ordered | (self.response.relation != CONNECTED)[:, None], np.nan, sizes
        )

    def shades(self, scale: Scale) -> Floats:
        """From -1 to 1 along the colours, and empty where the sign is not known."""
        before = self._yardstick[MEAN]
        risks = risk_shade(before, before + self.leaning)
        return np.where(self._ordered, risks, scale.position(self.information))

    def may_respond(self) -> dict[str, float]:
        """The nodes that only the ensemble moves, each with its share, the greatest first."""
        return disputed(self.response)

    def elsewhere_note(self) -> str:
        """Names the nodes that a chart of the responders would pass over."""
        shares = [f"{self.labels[name]} ({percent(x)})" for name, x in self.may_respond().items()]
        return f"Unmoved here, but not in all the ensemble: {listing(shares, 6)}." if shares else ""

    @cached_property
    def _ordered(self) -> Bools:
        ordered = np.array([node.has_liability for node in self.network.nodes])
        return np.asarray(ordered[self._graph.slot_nodes, None])

    @cached_property
    def spread(self) -> Floats:
        """Prior SDs: of a trait, or of being in a state. One stands in where there is none."""
        means, variances = self._yardstick
        variances = np.where(self._graph.state_slots[:, None], means * (1 - means), variances)
        return np.sqrt(np.where(variances > 0, variances, 1))

    @cached_property
    def _yardstick(self) -> Floats:
        """Means and variances before; the prior's, where a contrast's baseline is a range."""
        moments = self.response.before.moments[:2]
        if np.isnan(moments).any():
            prior = own_prior(self.network, Budget()).moments[:2]
            moments = np.where(np.isnan(moments), prior, moments)
        return moments

    @cached_property
    def interval(self) -> Floats | None:
        """The ensemble's 95% interval of the change: (low and high, lines, points)."""
        bounds = self._bounds("change_low", "change_high")
        return None if bounds is None or np.isnan(bounds).all() else bounds

    @cached_property
    def do_range(self) -> Floats:
        """The least and greatest change over orientations; empty where they agree."""
        bounds = self._bounds("do_change_low", "do_change_high")
        if bounds is None:
            after = self._bounds("do_low", "do_high")
            bounds = (
                np.full((2, *self.change.shape), np.nan) if after is None else after - self.before
            )
        return np.where(self.unsettled, bounds, np.nan)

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
        """The responders that are continuous or ordered."""
        nodes, found = self.network, self.responders().items()
        return {n: reach for n, reach in found if nodes[n].has_liability or not nodes[n].states}

    def _bounds(self, low: str, high: str) -> Floats | None:
        more = self.response.more
        return self._possible(np.array([more[low], more[high]])) if low in more else None

    def _possible(self, values: Floats) -> Floats:
        return np.where(self.response.possible, values, np.nan)


def is_risk(node: Node) -> bool:
    """A yes/no outcome or ordered trait is told by its second state alone."""
    return node.has_liability and len(node.states) == 2


def many_founders(node: Node) -> tuple[str, ...]:
    """The founders of a locus whose states are the pairs of more than two."""
    founders = founders_paired_in(node.states)
    return founders if len(founders) > 2 else ()


def shares_of(node: Node) -> Floats:
    """(states, founders): each founder's share of the copies in each state of a locus."""
    return founder_shares(Variable(node.name, "genotype", node.states))


def shift_information(sds: Floats) -> Floats:
    """The jsi of a Gaussian that moves by so many SDs."""
    return sds * np.abs(sds) / 2


def one_signed(low: Floats, high: Floats, rounding: Floats) -> Floats:
    """The middle of each range of changes, unless it has both signs. An end may be 0."""
    return np.where((low >= -rounding) | (high <= rounding), (low + high) / 2, np.nan)


def line_label(label: str, state: str | None) -> str:
    return label if state is None else f"{label} = {short(state, 20)}"
