"""Slow, plain versions of the engine, and random networks to hold it to them."""

import itertools
import math
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from traitnet.network.checks import checked
from traitnet.network.nodes import DiscreteNode, GaussianNode


def snp(name, table=((0.25, 0.5, 0.25),), parents=()):
    return DiscreteNode(name, tuple("abc"[: len(table[0])]), parents, np.array(table))


def trait(name, intercept=0.0, slopes=(), variance=1.0, shifts=()):
    slopes = dict(slopes)
    fit = np.array([intercept]), np.array([list(slopes.values())]), np.array([variance])
    return GaussianNode(
        name, (), tuple(slopes), *fit, {k: np.array(v) for k, v in dict(shifts).items()}
    )


def random_network(seed, discrete=None, continuous=None, local="mixed", most_parents=2):
    """Linked genotypes above traits, whose genotype parents switch or shift their regressions."""
    random = np.random.default_rng(seed)
    discrete = random.integers(0, 5) if discrete is None else discrete
    continuous = random.integers(1 if discrete else 2, 8) if continuous is None else continuous
    nodes, sizes = [], {}

    def some(names):
        count = min(len(names), random.integers(most_parents + 1))
        return tuple(random.choice(names, count, replace=False).tolist()) if count else ()

    for i in range(discrete):
        parents, size = some(list(sizes)), int(random.integers(2, 4))
        table = random.dirichlet(np.full(size, 2.0), math.prod(sizes[p] for p in parents))
        nodes.append(DiscreteNode(f"Q{i}", tuple("abc"[:size]), parents, table, "genotype"))
        sizes[f"Q{i}"] = size
    for i in range(continuous):
        loci, inputs = some(list(sizes)), some([f"X{j}" for j in range(i)])
        split = {"full": len(loci), "additive": 0}.get(local, random.integers(len(loci) + 1))
        count = math.prod(sizes[locus] for locus in loci[:split])
        nodes.append(
            GaussianNode(
                f"X{i}",
                loci[:split],
                inputs,
                random.normal(size=count),
                random.uniform(-0.9, 0.9, (count, len(inputs))),
                random.uniform(0.3, 1.2, count),
                {locus: random.normal(0, 0.7, sizes[locus]) for locus in loci[split:]},
            )
        )
    return checked(nodes)


def random_findings(network, random, names):
    return {
        name: str(random.choice(network[name].states))
        if network[name].states
        else float(random.normal(0, 1.5))
        for name in names
    }


def gaussians(network, do):
    """Each state of all discrete nodes, its probability, and the traits' mean and covariance."""
    discrete = [node for node in network.nodes if node.states]
    traits = [node for node in network.nodes if not node.states]
    place = {node.name: i for i, node in enumerate(traits)}
    for combination in itertools.product(*(range(len(node.states)) for node in discrete)):
        state = {node.name: s for node, s in zip(discrete, combination, strict=True)}

        def row(parents, state=state):
            shape = [len(network[parent].states) for parent in parents]
            return np.ravel_multi_index([state[p] for p in parents], shape) if parents else 0

        probability = math.prod(
            float(node.states[state[node.name]] == do[node.name])
            if node.name in do
            else node.table[row(node.parents), state[node.name]]
            for node in discrete
        )
        if not probability:
            continue
        slopes, offsets, noise = np.zeros((len(traits),) * 2), *np.zeros((2, len(traits)))
        for i, node in enumerate(traits):
            if node.name in do:
                offsets[i] = do[node.name]
                continue
            own = row(node.discrete_parents)
            slopes[i, [place[parent] for parent in node.continuous_parents]] = node.coefficients[
                own
            ]
            offsets[i] = node.intercepts[own] + sum(s[state[p]] for p, s in node.shifts.items())
            noise[i] = node.variances[own]
        total = np.linalg.inv(np.eye(len(traits)) - slopes)
        yield state, probability, total @ offsets, total * noise @ total.T


def enumerated(network, given=(), do=()):
    """{node: probabilities, or (mean, variance)} and the log density of what is given."""
    given, do = dict(given), dict(do)
    traits = [node.name for node in network.nodes if not node.states]
    seen = [i for i, name in enumerate(traits) if name in given]
    readings = [np.append(given[traits[i]], 0)[:2] for i in seen]
    values, errors = np.array(readings).reshape(-1, 2).T
    states, logs, means, variances = [], [], [], []
    for state, probability, mean, covariance in gaussians(network, do):
        for name in given.keys() & state.keys():
            label, finding = network[name].states[state[name]], given[name]
            probability *= finding.get(label, 0) if isinstance(finding, dict) else finding == label
        if probability:
            spread, gap = covariance[np.ix_(seen, seen)] + np.diag(errors**2), values - mean[seen]
            gain = np.linalg.solve(spread, covariance[seen]).T
            distance = gap @ np.linalg.solve(spread, gap) + np.linalg.slogdet(math.tau * spread)[1]
            states.append(state)
            logs.append(math.log(probability) - distance / 2)
            means.append(mean + gain @ gap)
            variances.append(np.diag(covariance - gain @ covariance[seen]))
    weights = np.exp(logs - logsumexp(logs))
    mean = weights @ np.array(means)
    variance = weights @ (np.array(variances) + (np.array(means) - mean) ** 2)
    beliefs = {name: np.array([mean[i], variance[i]]) for i, name in enumerate(traits)}
    for name in states[0]:
        beliefs[name] = np.bincount([s[name] for s in states], weights, len(network[name].states))
    return beliefs, logsumexp(logs)


def beliefs_in(table, when="after"):
    """A result table in the form that `enumerated` gives."""
    return {
        name: rows[when].to_numpy()
        if rows["state"].notna().all()
        else rows[[when, f"var_{when}"]].to_numpy()[0]
        for name, rows in table.groupby("node", sort=False)
    }


def assert_same_beliefs(found, expected, tolerance=1e-9):
    for name, figures in expected.items():
        np.testing.assert_allclose(found[name], figures, tolerance, tolerance, err_msg=name)


def without_roles(network):
    """So that every arrow is a cause, as in enumeration. test_background.py has the genotypes."""
    return replace(network, nodes=tuple(replace(node, role="trait") for node in network.nodes))
