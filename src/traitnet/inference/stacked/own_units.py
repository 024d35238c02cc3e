"""The mean and variance of one additive network's traits in their own units, by Fourier series."""

import threading
from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.data.transforms import clipped, is_automatic
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked.acted import Acted
from traitnet.inference.stacked.curves import Traits
from traitnet.inference.stacked.posterior import Posterior, row_groups
from traitnet.inference.stacked.series import Curves
from traitnet.inference.stacked.stack import stacks
from traitnet.network.graph import as_set, nodes_in
from traitnet.network.network import Network

_MOST_GROUPS = 32  # of rows that agree in their discrete findings; each takes its own passes
_ONLY = np.zeros(1, dtype=np.intp)  # the stack's one network


class _Scaled(NamedTuple):
    nodes: list[int]
    traits: Traits
    nonlinear: int  # setting one of these changes a table


_lock = threading.Lock()
_kept: WeakKeyDictionary[Network, _Scaled | None] = WeakKeyDictionary()


def own_moments(network: Network, evidence: Evidence, targets: int) -> Iterator[tuple[int, Floats]]:
    """Each target that a series can answer for, with its (mean and variance, rows)."""
    if evidence.everything & network.ordered or np.isnan(evidence.values).any():
        return
    with _lock:
        if network not in _kept:
            _kept[network] = _scaled(network)
    scaled, groups = _kept[network], row_groups(network.graph, evidence)
    if scaled is None or evidence.cut & scaled.nonlinear or len(groups) > _MOST_GROUPS:
        return
    wanted = np.array([[bool(targets >> node & 1) for node in scaled.nodes]])
    found = np.empty((len(scaled.nodes), evidence.rows, 2))
    for rows in groups:
        found[:, rows] = _after(scaled.traits, evidence.rows_at(rows), wanted)
    for i in np.flatnonzero(~np.isnan(found).any(axis=(1, 2))):
        node: Any = network.nodes[scaled.nodes[i]]
        found[i, :, 0] = clipped(found[i, :, 0], node.transform.limits)  # against rounding
        yield scaled.nodes[i], found[i].T


def _after(traits: Traits, evidence: Evidence, wanted: Bools) -> Floats:
    """(traits, rows, 2), with NaN for those that are not wanted or in doubt."""
    stack = traits.stack
    slots = stack.layout.graph.slots_of(nodes_in(evidence.cut))
    posterior = Posterior(Acted.of(stack, slots, stack.solved(stack.units(slots))), evidence)
    found = np.full((len(traits.slots), evidence.rows, 2), np.nan)
    if posterior.states.sure[0]:
        moved, moments = traits.averages(posterior, _ONLY, wanted)
        found[moved[0]] = moments
        if evidence.everything and (still := wanted & ~moved).any():
            found[still[0]] = _after(traits, Evidence(), still)[still[0]]
    return found


def _scaled(network: Network) -> _Scaled | None:
    if (stack := next(stacks([network], 1), None)) is None:
        return None
    scales: list[Any] = [node.transform for node in network.nodes]
    nodes = [i for i, scale in enumerate(scales) if is_automatic(scale)]
    curves, numbers = Curves.drawn([scales[i] for i in nodes]), np.arange(len(nodes))[None]
    traits = Traits(stack, network.graph.slots_of(nodes), curves, numbers, moments=True)
    followed = (parent for node in stack.layout.discrete for parent in network.parents[node])
    return _Scaled(nodes, traits, as_set(followed))
