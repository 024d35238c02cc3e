"""The arrays that sequential draws read and write."""

from typing import NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.ordered.schedule import Schedule
from traitnet.inference.ordered.states import quantile_table
from traitnet.network.graph import Graph
from traitnet.network.nodes import DiscreteNode, Nodes, OrderedNode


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
    quantiles: Floats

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
            quantile_table(),
        )


class Proposal(NamedTuple):
    points: int  # on each island
    strides: Floats  # (nodes,)
    offsets: Floats  # (islands, nodes)
    shifts: Floats  # (rows, nodes): added to a liability's mean, in its SDs
    factors: Floats  # (rows, slots): by which the chances of states are multiplied


class Tally(NamedTuple):
    """Weighted means. A weight is `exp(log_scales)` times what `masses` has summed."""

    columns: Ints  # (slots,): where a slot's moments go, or -1
    means: Floats  # (rows, islands, columns)
    variances: Floats
    log_scales: Floats  # (groups,)
    masses: Floats  # (groups, islands)
    squares: Floats  # (groups,): of the weights
    records: Floats  # (rows, slots, 4): from which the proposal learns


class Space(NamedTuple):
    """One draw's working memory."""

    values: Floats  # (nodes,): findings, states, and the hidden nodes' means
    hidden: Ints  # the hidden nodes in turn
    places: Ints  # (nodes,): in `hidden`, or -1
    covariance: Floats  # (hidden, hidden)
    kept_means: Floats  # those two before the first random step
    kept_covariance: Floats
    gains: Floats  # (steps, hidden): how far one SD of a step's surprise moves each hidden node
    spreads: Floats  # (steps,)
    states: Floats  # (4, states + 1), as in states.py
    found: Floats  # (slots, 2): means and variances
    records: Floats  # (slots, 4)
    wanted: Ints  # the group's slots that have a column

    @classmethod
    def of(cls, model: Model, plan: Schedule) -> Self:
        nodes, slots = len(model.sizes), len(model.tops)
        hidden, steps = int(plan.earlier.max()) + 1, int(np.diff(plan.first).max())
        return cls(
            np.empty(nodes),
            np.empty(hidden, dtype=np.intp),
            np.empty(nodes, dtype=np.intp),
            np.empty((hidden, hidden)),
            np.empty(hidden),
            np.empty((hidden, hidden)),
            np.empty((steps, hidden)),
            np.ones(steps),
            np.empty((4, model.sizes.max() + 1)),
            np.zeros((slots, 2)),
            np.zeros((slots, 4)),
            np.empty(slots + 1, dtype=np.intp),
        )
