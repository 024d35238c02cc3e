"""Networks with ordered nodes, and a plain simulation that shares no code with the engine."""

import math
from dataclasses import replace

import numpy as np
from scipy import stats

from traitnet.network.checks import checked
from traitnet.network.hidden import HiddenCause
from traitnet.network.nodes import DiscreteNode, GaussianNode, OrderedNode


def ordered(liability, cuts=(0,), role="trait"):
    states = ("no", "yes") if len(cuts) == 1 else tuple("abcde"[: len(cuts) + 1])
    return OrderedNode.over(liability, states, cuts=np.array(cuts, dtype=float), role=role)


def random_ordered(seed, count, continuous=5, tables=2, switching=None, factor=None):
    """Any kind of node may be a parent of any other, but no continuous one of a table."""
    random, nodes = np.random.default_rng(seed), []
    switching = seed % 3 == 1 if switching is None else switching
    for i, kind in enumerate(
        random.permutation(list("O" * count + "X" * continuous + "T" * tables))
    ):
        allowed = [node for node in nodes if node.states or kind != "T"]
        parents = [allowed[j] for j in random.permutation(len(allowed))[: random.integers(1, 4)]]
        discrete, slopes = (
            [p for p in parents if bool(p.states) == want] for want in (True, False)
        )
        switches = discrete if kind == "T" else discrete[: int(switching)]
        rows, names = math.prod(len(p.states) for p in switches), tuple(p.name for p in switches)
        if kind == "T":
            nodes.append(
                DiscreteNode(f"T{i}", tuple("abc"), names, random.dirichlet([2] * 3, rows))
            )
            continue
        node = GaussianNode(
            f"{kind}{i}",
            names,
            tuple(p.name for p in slopes),
            random.normal(0, 0.5, rows),
            random.uniform(-0.8, 0.8, (rows, len(slopes))),
            random.uniform(0.5, 1.5, rows),
            {p.name: random.normal(0, 0.7, len(p.states)) for p in discrete[len(switches) :]},
        )
        cuts = np.append(0, random.uniform(0.3, 1, random.integers(3)).cumsum())
        nodes.append(ordered(node, cuts) if kind == "O" else node)
    network = checked(nodes)
    if seed % 4 == 2 if factor is None else factor:
        loadings = {n.name: random.normal(0, 0.5) for n in nodes if isinstance(n, GaussianNode)}
        network = replace(network, hidden=(HiddenCause("factor", "factor", loadings),))
    return network


def random_findings(network, random, observed, cut):
    """Some that are given, a third of them uncertain, and some that are set."""
    given, do = {}, {}
    for place, i in enumerate(random.permutation(len(network.nodes))[: observed + cut]):
        node, vague = network.nodes[i], place < observed and random.random() < 1 / 3
        if node.states:
            weights = dict(zip(node.states, random.random(len(node.states)), strict=True))
            finding = weights if vague else node.states[random.integers(len(node.states))]
        else:
            finding = (random.normal(), 0.6) if vague else random.normal()
        (given if place < observed else do)[node.name] = finding
    return given, do


def individuals(network, given, do, count):
    """Each node's values, and weights for the findings. Observed states are met by rejection."""
    random, values, weights = np.random.default_rng(0), {}, np.ones(count)
    causes = [(cause.loadings, random.standard_normal(count)) for cause in network.hidden]
    for node in (network.nodes[i] for i in network.order):
        name, finding = node.name, given.get(node.name)
        if name in do:
            values[name] = np.full(count, node.states.index(do[name]) if node.states else do[name])
            continue
        row = np.zeros(count, dtype=int)
        for parent in node.switches:
            row = row * len(network[parent].states) + values[parent]
        if isinstance(node, DiscreteNode):
            value = (random.random((count, 1)) > node.table.cumsum(axis=1)[row, :-1]).sum(axis=1)
        else:
            mean, spread = node.intercepts[row], np.sqrt(node.variances)[row]
            mean += sum(shift[values[parent]] for parent, shift in node.shifts.items())
            mean += sum(loadings.get(name, 0) * draws for loadings, draws in causes)
            for parent, slopes in zip(node.continuous_parents, node.coefficients.T, strict=True):
                mean += slopes[row] * values[parent]
            value = mean + spread * random.standard_normal(count)
            if node.states:
                value = (value[:, None] > node.cuts).sum(axis=1)
        if isinstance(finding, tuple):
            weights *= stats.norm.pdf(value, *finding)
        elif isinstance(finding, float):
            weights *= stats.norm.pdf(finding, mean, spread)
            value = np.full(count, finding)
        elif finding is not None:
            likelihood = finding if isinstance(finding, dict) else {finding: 1}
            weights *= np.array([likelihood.get(state, 0) for state in node.states])[value]
        values[name] = value
    return values, weights


def simulated(network, given, do, count):
    """Each slot's mean and variance, their standard errors, and the log evidence with its own."""
    values, weights = individuals(network, given, do, count)
    kept = weights > 0
    shares, columns = weights[kept] / weights.sum(), []
    for node in network.nodes:
        own = values[node.name][kept]
        columns += [own == state for state in range(len(node.states))] or [own]
    columns = np.array(columns, dtype=float)
    means = columns @ shares
    squares = (columns - means[:, None]) ** 2
    variances = squares @ shares
    errors = np.sqrt([squares @ shares**2, (squares - variances[:, None]) ** 2 @ shares**2])
    # A state that hardly anyone has says little of its own error.
    errors += 2 * (shares @ shares)
    return (
        (means, variances),
        errors,
        np.log(weights.mean()),
        weights.std() / weights.mean() / count**0.5,
    )
