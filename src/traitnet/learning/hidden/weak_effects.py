"""What one trait adds to another, for each pair that the graph allows, with an edge or without.

The target's residual is regressed on its parents, the source and the source's parents. A confounder
is then kept if it is strong at either end: double selection (Belloni, Chernozhukov, Hansen 2014).
Parents below the source are left out, as their slopes have already taken up part of its effect.
These effects are weak, so for a probit one Newton step from the sparse fit is enough.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.learning.parameters.design import ParentDesign
from traitnet.network.nodes import GaussianNode, Node, OrderedNode
from traitnet.network.structure import Edge
from traitnet.network.weak import WeakEffects
from traitnet.stats.ordinal import row_terms

_RIDGE = 1e-8  # of the information, for states that a resample lacks
_CELLS = 2**21  # of the systems that are solved together


def row_derivatives(
    node: Node, places: Mapping[str, int], sizes: Sequence[int], matrix: Floats
) -> tuple[Floats, Floats]:
    """Of each row's log likelihood by the node's mean: the first, and minus the second."""
    assert isinstance(node, GaussianNode)
    child, parents = places[node.name], [places[name] for name in node.parents]
    values = {i: matrix[i].astype(np.intp) if sizes[i] else matrix[i] for i in (*parents, child)}
    means, variance = node.mean_and_variance((sizes, parents, values))
    ones = np.ones(matrix.shape[1])
    if not isinstance(node, OrderedNode):
        return (matrix[child] - means) / variance, ones / variance
    terms = row_terms((means * ones)[None], node.cuts[None], values[child])
    return terms.slopes[0], terms.curvatures[0]


class _Rows(NamedTuple):
    values: Floats
    columns: Floats
    seen: Bools
    weights: Floats

    def among(self, rows: Bools) -> "_Rows":
        return self if rows.all() else _Rows(*(x.compress(rows, axis=-1) for x in self))


class PairRegressions:
    def __init__(self, design: ParentDesign, matrix: Floats, seen: Bools, room: Floats) -> None:
        """Of each measured node: the rows in which it was `seen`, and the columns that it bears."""
        self.design, self.matrix, self.seen, self.room = design, matrix, seen, room
        self.places = {variable.name: i for i, variable in enumerate(design.variables)}
        self.sizes = [len(variable.states) for variable in design.variables]
        self.owners = np.zeros(len(design.columns), dtype=np.intp)
        for node, run in design.places.items():
            self.owners[run] = node

    def effects(
        self,
        nodes: Sequence[Node],
        arcs: Bools,
        below: Bools,
        pairs: Bools,
        settled: Bools,
        weights: Floats,
    ) -> WeakEffects | None:
        """The masks are [target, source]: the edges, the pairs to fit, and those of known order.

        `below` has each node's descendants.
        """
        own = arcs[:, self.owners]
        own[:, 0] = True
        brought = own | (self.owners == np.arange(len(own))[:, None])
        steps, alike = np.zeros((len(pairs), own.shape[1])), defaultdict(list)
        every = _Rows(self.matrix, self.design.columns, self.seen, weights).among(weights > 0)
        fitted = np.zeros_like(pairs)
        for target in np.flatnonzero(pairs.any(axis=1)).tolist():
            alike[target if self.sizes[target] else self.seen[target].tobytes()].append(target)
        for group in map(np.array, alike.values()):
            rows, sources = pairs[group].nonzero()
            targets = group[rows]
            wide = own[targets] & ~below[sources][:, self.owners] | brought[sources]
            worth = (wide & ~own[targets]).any(axis=1) & (
                wide.sum(axis=1) <= self.room[targets] + 1
            )
            if not worth.any():
                continue
            rows, sources, wide = rows[worth], sources[worth], wide[worth]
            used = np.flatnonzero(wide.any(axis=0) | own[group].any(axis=0))
            information, gradients = self._derivatives(nodes, group, used, every)
            gradients -= _solved(information, gradients, own[group][:, used]) @ information
            gained = _solved(information, gradients[rows], wide[:, used])
            pair, column = ((self.owners[used] == sources[:, None]) & (used > 0)).nonzero()
            steps[group[rows[pair]], used[column]] = gained[pair, column]
            fitted[group[rows], sources] = True
        return self._named(steps, fitted, settled) if fitted.any() else None

    def _derivatives(
        self, nodes: Sequence[Node], group: Ints, used: Ints, every: _Rows
    ) -> tuple[Floats, Floats]:
        """The information, which the group shares, and each target's gradient."""
        first = group[0]
        rows = every._replace(columns=every.columns[used]).among(every.seen[first])
        if self.sizes[first]:
            slopes, curvatures = row_derivatives(nodes[first], self.places, self.sizes, rows.values)
        else:  # least squares needs no fit to start from
            slopes, curvatures = rows.values[group] - rows.values[group, :1], np.ones(1)
        gradients = np.atleast_2d(slopes * rows.weights) @ rows.columns.T
        scaled = np.multiply(rows.columns, np.sqrt(curvatures * rows.weights), out=rows.columns)
        return scaled @ scaled.T, gradients

    def _named(self, steps: Floats, fitted: Bools, settled: Bools) -> WeakEffects:
        design, names = self.design, list(self.places)
        targets, sources = (np.flatnonzero(fitted.any(axis=axis)).tolist() for axis in (1, 0))
        steps = steps[targets]
        each = (design.effects_of(source, steps[:, design.places[source]]) for source in sources)
        sizes, means = zip(*each, strict=True)
        known: list[Edge] = [(names[s], names[t]) for t, s in np.argwhere(fitted & settled)]
        return WeakEffects(
            dict(zip((names[source] for source in sources), means, strict=True)),
            tuple(names[target] for target in targets),
            np.hstack(sizes),
            frozenset(known),
        )


def _solved(information: Floats, gradients: Floats, sets: Bools) -> Floats:
    """(sets, columns): each one's Newton step within its own set of columns."""
    width, found = sets.sum(axis=1).max(), np.zeros(sets.shape)
    information = information + (_RIDGE * information[0, 0] + 1e-300) * np.eye(len(information))
    step = max(_CELLS // width**2, 1)
    for rows in (
        np.arange(x, min(x + step, len(sets)))[:, None] for x in range(0, len(sets), step)
    ):
        places = np.argsort(~sets[rows[:, 0]], axis=1, kind="stable")[:, :width]
        inside = sets[rows, places]
        systems = information[places[:, :, None], places[:, None]]
        systems = np.where(inside[:, :, None] & inside[:, None], systems, np.eye(width))
        sides = gradients[rows, places] * inside
        found[rows, places] = np.linalg.solve(systems, sides[:, :, None])[:, :, 0]
    return found
