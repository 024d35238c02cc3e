"""Means and covariances of a linear Gaussian network, and of mixtures of such."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.gaussian import Inputs, Regression
from traitnet.inference.query import Query
from traitnet.inference.threshold import chances
from traitnet.network.graph import as_set, nodes_in


class Moments:
    """Every node's mean and variance, and the covariances within each set in `together`."""

    def __init__(self, equations: dict[int, Regression], together: Iterable[int] = ()) -> None:
        self._truncated = {n: each.truncated for n, each in equations.items() if each.truncated}
        self.means: dict[int, Any] = {}
        for node, equation in equations.items():
            mean = equation.intercept
            for parent, slope in equation.slopes.items():
                mean = mean + slope * self.means[parent]
            self.means[node] = mean

        self._place = place = {node: i for i, node in enumerate(equations)}
        slopes = [{place[p]: s for p, s in each.slopes.items()} for each in equations.values()]
        noise = [each.variance for each in equations.values()]
        self._covariances: Any
        if _are_numbers(noise) and all(_are_numbers(each.values()) for each in slopes):
            self._covariances = _all_covariances(slopes, noise)
        else:
            groups = [
                [place[node] for node in nodes_in(nodes) if node in place] for nodes in together
            ]
            self._covariances = _needed_covariances(slopes, noise, groups)

    def covariance(self, one: int, other: int) -> Any:
        i, j = self._place[one], self._place[other]
        return self._covariances[max(i, j)][min(i, j)]

    def matrix(self, nodes: Iterable[int]) -> Floats:
        """(nodes, nodes) of covariances, where no slope or variance differs between states."""
        places = [self._place[node] for node in nodes]
        return np.asarray(self._covariances[np.ix_(places, places)])

    def variance(self, node: int) -> Any:
        return self.covariance(node, node)

    def belief(self, query: Query, inputs: Inputs, node: int) -> list[tuple[Any, Any]]:
        """The mean and variance of each of a node's slots. Ordered nodes must be `together`."""
        mean, variance = self.means[node], self.variance(node)
        if not query.graph.ordered >> node & 1:
            return [(mean, variance)]
        bounds = inputs.bounds[node]
        for seen in nodes_in(query.liabilities(node) & ~query.drawn):
            shared = self.covariance(node, seen)
            slope = shared / np.maximum(self.variance(seen), 1e-300)
            fit = mean - slope * self.means[seen], slope, variance - slope * shared
            return [(p, 0.0) for p in self._truncated[seen].chances_of_other(bounds, *fit)]
        return [(p, 0.0) for p in chances(bounds, mean, variance)]


def _are_numbers(values: Iterable[Any]) -> bool:
    return all(isinstance(value, float) for value in values)


def _all_covariances(slopes: list[dict[int, Any]], noise: list[Any]) -> Floats:
    matrix = np.zeros((len(noise), len(noise)))
    for i, inputs in enumerate(slopes):
        row = matrix[i, :i]
        for parent, slope in inputs.items():
            row += slope * matrix[parent, :i]
        if inputs:
            matrix[:i, i] = row
        matrix[i, i] = noise[i] + max(sum(slope * row[p] for p, slope in inputs.items()), 0)
    return matrix


class _Sparse(dict[int, Any]):
    def __missing__(self, key: int) -> float:
        return 0.0


def _needed_covariances(
    slopes: list[dict[int, Any]], noise: list[Any], groups: list[list[int]]
) -> list[_Sparse]:
    """Each entry is a table of its own, so only those that lead to a wanted one are made."""
    lineage: list[int] = []
    for i, inputs in enumerate(slopes):
        lineage.append(1 << i)
        for parent in inputs:
            lineage[i] |= lineage[parent]
    needed = [as_set(inputs) for inputs in slopes]
    for group in groups:
        for i in group:
            needed[i] |= as_set(j for j in group if j < i and lineage[i] & lineage[j])
    for i in reversed(range(len(slopes))):
        for j in nodes_in(needed[i]):
            for parent in slopes[i]:
                if parent != j and lineage[parent] & lineage[j]:
                    needed[max(parent, j)] |= 1 << min(parent, j)

    rows = [_Sparse() for _ in slopes]
    for i, inputs in enumerate(slopes):
        for j in nodes_in(needed[i]):
            related = (parent for parent in inputs if lineage[parent] & lineage[j])
            rows[i][j] = _total(inputs[p] * rows[max(p, j)][min(p, j)] for p in related)
        explained = _total(slope * rows[i][parent] for parent, slope in inputs.items())
        rows[i][i] = noise[i] + (np.maximum(explained, 0) if len(inputs) > 1 else explained)
    return rows


def _total(terms: Iterable[Any]) -> Any:
    terms = iter(terms)
    return sum(terms, next(terms, 0.0))


def mixture(weights: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of Gaussians mixed along the last axis.

    Deviations are taken from the mixture's own mean, so a large offset costs no precision.
    """
    mean = np.einsum("...k,...k->...", weights, means)
    gaps = means - mean[..., None]
    between = np.einsum("...k,...k,...k->...", weights, gaps, gaps)
    return mean, between + np.einsum("...k,...k->...", weights, variances)
