"""New parents for some of a network's nodes, fitted to the network itself rather than to data."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.streams import random_stream
from traitnet.inference.ordered.lattice import strides
from traitnet.learning.options import Local
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_families
from traitnet.network.graph import as_set, union
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode, Node

# Numbers of points: primes, tried in turn. With the first, effects err by about 0.005 SD.
_COUNTS = 16411, 131101
_FEWEST = 300  # points in the rarest state, for a count to do
_PRIOR = 0.01  # only keeps a separated probit finite


def projected(network: Network, families: Mapping[int, Sequence[int]]) -> dict[int, Node]:
    """These children with these parents, as near to the network's distribution as they can be."""
    scope = {*families}.union(*families.values())
    for count in _COUNTS:
        matrix = _even_draws(network, union(network.graph.lineages, as_set(scope)), count)
        sizes = {i: network.sizes[i] for i in scope if network.nodes[i].has_liability}
        if all((matrix[i] == k).sum() >= _FEWEST for i in sizes for k in range(sizes[i])):
            break
    nodes = (network.nodes[child] for child in families)
    grouped = any(isinstance(node, GaussianNode) and node.switches for node in nodes)
    local: Local = "full" if grouped else "additive"
    data = network.variables, matrix, [families], np.ones((1, count))
    return fit_families(*data, Fitting(local, _PRIOR))[0]


class _Axis:
    """One coordinate of a lattice's points, in the guise of a random generator."""

    def __init__(self, stride: float, shift: float) -> None:
        self.stride, self.shift = stride, shift

    def random(self, count: int) -> Floats:
        places = (np.arange(count) * round(self.stride * count) + int(self.shift * count)) % count
        return (places + 0.5) / count

    def standard_normal(self, count: int) -> Floats:
        from scipy.special import ndtri

        return np.asarray(ndtri(self.random(count)))


def _even_draws(network: Network, wanted: int, count: int) -> Floats:
    """(nodes, count), with 0 for the nodes outside the set. They err far less than random ones."""
    order = [i for i in network.order if wanted >> i & 1]
    shifts = random_stream(0, "projection").random(len(order))
    matrix, values = np.zeros((len(network.nodes), count)), dict[int, Floats]()
    for i, axis in zip(order, map(_Axis, strides(count, len(order)), shifts), strict=True):
        given = network.sizes, network.parents[i], values
        matrix[i] = values[i] = network.nodes[i].draw(given, cast(np.random.Generator, axis), count)
    return matrix
