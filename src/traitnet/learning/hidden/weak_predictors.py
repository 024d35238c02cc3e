"""Predictors too weak for an edge, shrunk as much as the data suggest."""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.learning.parameters.design import ParentDesign
from traitnet.network.weak import WeakTerms

_VARIANCES = np.geomspace(1e-5, 1, 26)  # of weak effects per SD, in units of the node's noise
_LEAST_EVIDENCE = 0.5  # in log likelihood, that a group of weak predictors has any effect


def shrunk_step(
    design: ParentDesign,
    parents: Sequence[int],
    groups: Sequence[Sequence[int]],
    slopes: Floats,
    curvatures: Floats,
) -> Floats | None:
    """One Newton step from the sparse fit, with each group's ridge by marginal likelihood.

    The derivatives and the step are in SDs of the node's noise.
    """

    def places(nodes: Sequence[int]) -> list[int]:
        return [place for node in nodes for place in design.places[node]]

    own = [0, *places(parents)]
    scaled = np.multiply(design.columns, np.sqrt(curvatures), dtype=np.float32)
    information, gradient = (scaled @ scaled.T).astype(float), design.columns @ slopes
    spreads = np.sqrt(information.diagonal() / information[0, 0]) + 1e-12
    ridge = np.full(len(gradient), np.inf)
    ridge[own] = 1e-5 * information[0, 0]
    settled = np.linalg.solve(information[np.ix_(own, own)] + np.diag(ridge[own]), information[own])
    gradient -= gradient[own] @ settled  # the parents' own fit stays, but for what the rest change
    for run in map(places, groups):
        left = information[np.ix_(run, run)] - information[np.ix_(run, own)] @ settled[:, run]
        sizes, directions = np.linalg.eigh(left / np.outer(spreads[run], spreads[run]))
        gains = 1 + _VARIANCES[:, None] * np.maximum(sizes, 0)
        squares = (gradient[run] / spreads[run] @ directions) ** 2
        evidence = (_VARIANCES[:, None] * squares / gains - np.log(gains)).sum(axis=1) / 2
        if evidence.max() > _LEAST_EVIDENCE:
            ridge[run] = spreads[run] ** 2 / _VARIANCES[evidence.argmax()] + 1e-9
    kept: Bools = np.isfinite(ridge)
    if kept.sum() == len(own):
        return None
    step = np.zeros(len(gradient))
    step[kept] = np.linalg.solve(information[kept][:, kept] + np.diag(ridge[kept]), gradient[kept])
    return step


def as_terms(design: ParentDesign, step: Floats, measured: int) -> WeakTerms:
    _, slopes, shifts = design.parameters(step)
    moved = (i for i, run in design.places.items() if i < measured and step[run].any())
    nodes = {design.variables[i].name: i for i in moved}
    return WeakTerms(
        float(step[0]),
        {
            x: (float(design.codings[i][0]), float(slopes[x]))
            for x, i in nodes.items()
            if x in slopes
        },
        {x: tuple(shifts[x].tolist()) for x in nodes if x in shifts},
    )
