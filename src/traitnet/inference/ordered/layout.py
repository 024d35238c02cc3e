"""The arrays that sequential draws read and write.

Many draws advance together, each in its lane: the last axis of the working arrays.
"""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.ordered.schedule import Schedule
from traitnet.network.graph import Graph
from traitnet.network.nodes import DiscreteNode, Nodes, OrderedNode

TABLE_STEPS, DEEPEST = 512, 38.5  # per SD, and the SDs beyond which a normal tail is 0
_LANES = 128  # enough to hide the cost of a step, and few enough to stay in the cache
_MOST_COVARIANCES = 2**22


@cache
def _normal_table() -> Floats:
    """(knots, 5): three Taylor terms of the tail at x, and two of the quantile of exp(-x^2 / 2).

    Tails are then good to 1e-10, and quantiles to 1e-6.
    """
    from scipy.special import ndtr, ndtri_exp

    x = np.maximum(np.arange(DEEPEST * TABLE_STEPS + 1), 1e-9) / TABLE_STEPS
    slope, quantile = -np.exp(-x * x / 2) / math.sqrt(math.tau) / TABLE_STEPS, ndtri_exp(-x * x / 2)
    tail = ndtr(-x), slope, -x * slope / 2 / TABLE_STEPS
    return np.column_stack([*tail, quantile, np.diff(quantile, append=0)])


class Model(NamedTuple):
    """A network's parameters, laid flat."""

    sizes: Ints
    switches: Ints
    tabled: Bools
    first_parent: Ints
    parents: Ints
    first_term: Ints
    terms: Floats  # a table's probabilities, or a regression's `density_terms`
    first_slot: Ints
    tops: Floats  # (slots,): the cut point above each state of an ordered node
    normal: Floats

    @classmethod
    def of(cls, graph: Graph, nodes: Nodes) -> Self:
        tabled = [isinstance(node, DiscreteNode) for node in nodes]
        terms = [
            n.table.ravel() if isinstance(n, DiscreteNode) else n.density_terms() for n in nodes
        ]
        tops = np.full(graph.first_slots[-1], np.inf)
        for node, slot in zip(nodes, graph.first_slots, strict=False):
            if isinstance(node, OrderedNode):
                tops[slot : slot + len(node.cuts)] = node.cuts
        return cls(
            np.array(graph.sizes),
            np.array(graph.switches),
            np.array(tabled),
            np.cumsum([0, *map(len, graph.parents)]),
            np.array([parent for above in graph.parents for parent in above], dtype=np.intp),
            np.cumsum([0, *map(len, terms)]),
            np.concatenate(terms),
            np.array(graph.first_slots),
            tops,
            _normal_table(),
        )


class Proposal(NamedTuple):
    points: int  # on each island
    learning: bool  # whether the tally's records are wanted
    strides: Floats  # (nodes,)
    offsets: Floats  # (islands, nodes)
    shifts: Floats  # (rows, nodes): added to a liability's mean, in its SDs
    factors: Floats  # (rows, slots): by which the chances of states are multiplied
    floors: Floats  # (rows, slots): the least chances of states


class Tally(NamedTuple):
    """Weighted means. A weight is `exp(log_scales)` times what `masses` has summed.

    If it has more islands than the proposal, each draw is tallied as an island of its own.
    """

    columns: Ints  # (slots,): where a slot's moments go, or -1
    means: Floats  # (rows, islands, columns)
    variances: Floats
    log_scales: Floats  # (groups,)
    masses: Floats  # (groups, islands)
    squares: Floats  # (groups,): of the weights
    # (rows, slots, 5), summed with the weights. Of the draws that took a state: their number, their
    # liabilities' excess over what was expected there, and its square. Then the proposal's chance
    # of the state, and that times the liability expected in it.
    records: Floats


class Choice(NamedTuple):
    """Working memory for one node's states: (states + 1, lanes), and then (lanes,)."""

    edges: Floats  # the standardised cut point below each
    tails: Floats  # the normal tail beyond that
    chances: Floats
    offers: Floats  # the proposal's chances
    totals: Floats
    shares: Floats
    taken: Floats  # the offer of the state that was drawn


class Space(NamedTuple):
    """Working memory. Covariances have one lane, unless they depend on states that are drawn."""

    choice: Choice
    values: Floats  # (nodes, lanes): findings, states, and the hidden nodes' means
    log_weights: Floats  # (lanes,)
    means: Floats  # of the node at hand, and where its row of parameters starts
    rows: Ints
    hidden: Ints  # the hidden nodes in turn
    places: Ints  # (nodes,): in `hidden`, or -1
    covariance: Floats  # (hidden, hidden, lanes)
    kept: Floats  # (hidden, hidden + 1): covariances and means before the first random step
    gains: Floats  # (steps, hidden, lanes): how far one SD of surprise moves each hidden node
    spreads: Floats  # (steps, lanes)
    surprises: Floats  # (steps, lanes), in those SDs
    found: Floats  # (slots, 2, lanes): means and variances
    offered: Floats  # (slots, 2, lanes): the proposal's chances, and the liabilities it expected
    ones: Floats  # (slots,)

    @classmethod
    def of(cls, model: Model, plan: Schedule) -> Self:
        nodes, slots, states = len(model.sizes), len(model.tops), model.sizes.max() + 1
        hidden, steps = int(plan.earlier.max()) + 1, int(np.diff(plan.first).max())
        lanes, width = _LANES, 1
        if plan.switching.any():
            lanes = width = max(1, min(lanes, _MOST_COVARIANCES // (hidden * steps)))
        return cls(
            Choice(*np.zeros((4, states, lanes)), *np.zeros((3, lanes))),
            np.zeros((nodes, lanes)),
            np.zeros(lanes),
            np.zeros(lanes),
            np.zeros(lanes, dtype=np.intp),
            np.zeros(hidden, dtype=np.intp),
            np.zeros(nodes, dtype=np.intp),
            np.zeros((hidden, hidden, width)),
            np.zeros((hidden, hidden + 1)),
            np.zeros((steps, hidden, width)),
            np.ones((steps, lanes)),
            np.zeros((steps, lanes)),
            np.zeros((slots, 2, lanes)),
            np.zeros((slots, 2, lanes)),
            np.ones(slots),
        )
