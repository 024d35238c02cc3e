"""The continuous nodes, given the discrete ones.

Every number here may be an array over states, and broadcasting keeps each over no more discrete
nodes than it depends on. The same code serves tables of all states and lists of sampled ones.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.evidence import Evidence
from traitnet.inference.query import Component, Query, States
from traitnet.inference.threshold import Truncated
from traitnet.network.graph import Graph, nodes_in
from traitnet.network.nodes import GaussianNode, Nodes, OrderedNode

# The log density given to a value that hits a point of zero variance: it outweighs any spread.
POINT_MASS = 2.0**14


@dataclass(slots=True)
class Regression:
    """intercept + slopes . hidden nodes + noise: the value of a node, or 0 for a finding."""

    intercept: Any
    slopes: dict[int, Any]
    variance: Any
    truncated: Truncated | None = None  # a bounded node's liability, whose moments the rest are


class Inputs(NamedTuple):
    """The numbers that a plan is run on: a network's parameters, and the findings."""

    nodes: Nodes
    values: Mapping[int, Any]  # NaN where a row has none
    errors: Mapping[int, float]
    bounds: Mapping[int, Floats]  # of the ordered nodes
    point_mass: float = POINT_MASS

    @classmethod
    def of(
        cls, query: Query, nodes: Nodes, evidence: Evidence, rows_first: bool = False
    ) -> "Inputs":
        """Rows run along the last axis; with `rows_first`, that is left for draws."""

        def laid(values: Any) -> Any:
            return values[:, None] if rows_first and isinstance(values, np.ndarray) else values

        ordered = ((index, nodes[index]) for index in nodes_in(query.graph.ordered))
        return cls(
            nodes,
            {node: laid(values) for node, values in evidence.by_node.items()},
            evidence.errors,
            {index: node.bounds for index, node in ordered if isinstance(node, OrderedNode)},
        )


class Conditioned(NamedTuple):
    log_likelihood: Any
    posterior: dict[int, Regression]  # of the hidden nodes, parents first
    residuals: dict[int, Regression]  # each finding's mean less its value, given those before


def local_regression(
    graph: Graph, index: int, states: States, inputs: Inputs, known: int
) -> Regression:
    """A node's regression under these states, with its known parents folded into the intercept."""
    node = inputs.nodes[index]
    assert isinstance(node, GaussianNode)
    intercept, slopes, variance = node.regression((graph.sizes, graph.parents[index], states))
    for parent in tuple(slopes):
        if known >> parent & 1:
            intercept = intercept + slopes.pop(parent) * inputs.values[parent]
    return Regression(intercept, slopes, variance)


def condition(query: Query, component: Component, states: States, inputs: Inputs) -> Conditioned:
    """Absorb a component's findings by reversing arcs (Shachter and Kenley 1989).

    A variance is only ever added, multiplied or divided, so zero and tiny ones stay exact.
    """
    graph, values = query.graph, inputs.values
    hidden = [node for node in query.order if component.hidden >> node & 1]
    observed = nodes_in(component.observed & ~query.bounded)
    equations = [local_regression(graph, node, states, inputs, query.known) for node in hidden]
    for node in observed:
        if query.known >> node & 1:
            equations.append(local_regression(graph, node, states, inputs, query.known))
            equations[-1].intercept = equations[-1].intercept - values[node]
        else:
            equations.append(_measurement(node, values[node], inputs.errors.get(node, 0.0)))

    place = {node: number for number, node in enumerate(hidden)}
    users: dict[int, set[int]] = {node: set() for node in reversed(hidden)}
    for number, equation in enumerate(equations):
        for node in equation.slopes:
            users[node].add(number)
    # Liabilities go last and those to be drawn last of all, so that they become the roots.
    lateness = {n: 2**20 * ((query.bounded >> n & 1) + (query.drawn >> n & 1)) for n in hidden}
    eliminated = []
    while users:
        node = min(
            users, key=lambda n: lateness[n] + len(users[n]) + len(equations[place[n]].slopes)
        )
        pivot = equations[place[node]]
        for parent in pivot.slopes:
            users[parent].remove(place[node])
        # Hidden children come first, in the graph's order, so that no cycle can arise.
        for number in sorted(users.pop(node)):
            gain = reverse_arc(node, pivot, equations[number])
            for parent in equations[number].slopes:
                users[parent].add(number)
            if number < len(hidden):
                pivot.slopes[hidden[number]] = gain
        eliminated.append((node, pivot))

    residuals = dict(zip(observed, equations[len(hidden) :], strict=True))
    log_likelihood = log_density(residuals, inputs)
    regressions = dict(reversed(eliminated))
    for node in islice(regressions, (component.observed & query.bounded).bit_count()):
        bounds, state = inputs.bounds[node], states[node]
        uniform = states[~node] if query.drawn >> node & 1 else None
        interval = bounds[state], bounds[state + 1]
        log_likelihood = log_likelihood + _truncate(regressions, node, interval, uniform)
    return Conditioned(log_likelihood, regressions, residuals)


def _truncate(
    regressions: dict[int, Regression], node: int, interval: tuple[Any, Any], uniform: Any
) -> Any:
    """Put a draw of a bounded node's liability in its place, or else its moments.

    All other nodes are linear in it, so their means and variances need nothing more.
    """
    liability = regressions[node]
    mean = sum(
        (s * regressions[drawn].intercept for drawn, s in liability.slopes.items()),
        liability.intercept,
    )
    truncated = Truncated.of(mean, liability.variance, *interval)
    if uniform is None:
        mean, variance = truncated.moments()
        regressions[node] = Regression(mean, {}, variance, truncated)
    else:
        regressions[node] = Regression(truncated.at(uniform), {}, 0.0)
    return truncated.log_evidence


def _measurement(node: int, values: Any, error: float) -> Regression:
    """A reading of a hidden node. Where a row has none, it says nothing and has density 1."""
    if isinstance(values, float):
        return Regression(-values, {node: 1.0}, error**2)
    present = ~np.isnan(values)
    if present.all():
        return Regression(-values, {node: 1.0}, error**2)
    variance = np.where(present, error**2, 1 / math.tau)
    return Regression(np.where(present, -values, 0), {node: present.astype(float)}, variance)


def reverse_arc(node: int, parent: Regression, child: Regression) -> Any:
    """Take `node` out of its child's equation, and condition it on that equation instead."""
    slope = child.slopes.pop(node)
    variance = child.variance + slope * slope * parent.variance
    certain = variance == 0  # then the child has nothing to tell
    gain = slope * parent.variance / (variance + certain)
    keep = (child.variance + certain) / (variance + certain)
    for other in parent.slopes.keys() | child.slopes.keys():
        ours, theirs = parent.slopes.get(other), child.slopes.get(other)
        if ours is None:
            parent.slopes[other] = -gain * theirs
        elif theirs is None:
            parent.slopes[other], child.slopes[other] = keep * ours, slope * ours
        else:
            parent.slopes[other] = keep * ours - gain * theirs
            child.slopes[other] = theirs + slope * ours
    parent.intercept, child.intercept = (
        keep * parent.intercept - gain * child.intercept,
        child.intercept + slope * parent.intercept,
    )
    parent.variance, child.variance = keep * parent.variance, variance
    return gain


def log_density(residuals: dict[int, Regression], inputs: Inputs) -> Any:
    """Of the findings that left these residuals."""
    return sum(_log_density(e, inputs.values[n], inputs.point_mass) for n, e in residuals.items())


def _log_density(residual: Regression, value: Any, point_mass: float) -> Any:
    gap, variance = residual.intercept, residual.variance
    point = variance == 0
    variance = variance + point
    density = gap * gap * (-0.5 / variance) - 0.5 * np.log(math.tau * variance)
    if not np.any(point):
        return density
    hit = np.abs(gap) <= 1e-9 * (1 + np.abs(value))
    return np.where(point, np.where(hit, point_mass, -np.inf), density)


def posterior(query: Query, support: int, states: States, inputs: Inputs) -> dict[int, Regression]:
    """The regressions of the hidden nodes in `support` after the findings, parents first."""
    equations: dict[int, Regression] = {}
    wanted = support & query.hidden
    for component in query.components:
        if component.hidden & wanted:
            equations |= condition(query, component, states, inputs).posterior
    for node in query.order:
        if wanted >> node & 1 and node not in equations:
            equations[node] = local_regression(query.graph, node, states, inputs, query.known)
    return equations
