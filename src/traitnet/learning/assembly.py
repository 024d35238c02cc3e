"""From a graph and the data to a finished Network: parameters, strengths and what to tell users."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from traitnet import __version__
from traitnet.arrays import Floats
from traitnet.data.dataset import Variable
from traitnet.errors import counted, listing, log
from traitnet.learning.estimation import Fitting
from traitnet.learning.fitting import fit_parameters
from traitnet.learning.scoring.sample import UNFIT
from traitnet.learning.scoring.score import MOST_STATES, Score, Scorer
from traitnet.network.graph import Parents
from traitnet.network.network import Network
from traitnet.network.structure import Edge
from traitnet.parallel import task_random

_FEWEST_ROWS = 4


def assemble(
    variables: Sequence[Variable],
    matrix: Floats,
    dag: Parents,
    score: Score,
    fitting: Fitting,
    seed: int,
    log_odds: Floats | float = 0.0,
) -> Network:
    nodes = fit_parameters(variables, matrix, dag, fitting, task_random(seed, 3))
    sparse = [node.name for node in nodes if node.borrowed]
    if fitting.local == "additive":
        rare = {
            i
            for i, v in enumerate(variables)
            if v.states and _rarest(v, matrix[i]) <= fitting.fewest_rows
        }
        sparse += [
            v.name for v, own in zip(variables, dag, strict=True) if not v.states and rare & {*own}
        ]
    if sparse:
        log.warning(
            "Some combinations of parents have too few individuals for a fit of their own, and "
            "borrow from the pooled fit, in %s: %s.",
            counted(len(sparse), "node"),
            listing(sparse),
        )
    return Network(nodes, strengths=strengths(variables, matrix, dag, score, log_odds))


def _rarest(variable: Variable, column: Floats) -> int:
    states = column[~np.isnan(column)].astype(np.intp)
    return int(np.bincount(states, minlength=len(variable.states)).min())


def strengths(
    variables: Sequence[Variable],
    matrix: Floats,
    dag: Parents,
    score: Score,
    log_odds: Floats | float,
) -> dict[Edge, float]:
    """log10 of the posterior odds of each edge, from the rows in which its family is complete."""
    gaps, count, found = np.isnan(matrix), len(variables), {}
    odds = np.broadcast_to(log_odds, (count, count))
    scorable = np.array([len(variable.states) <= MOST_STATES for variable in variables])
    whole = Scorer(variables, matrix, score) if scorable.all() and not gaps.any() else None
    for child, parents in enumerate(dag):
        family = [*parents, child]
        rows = ~gaps[family].any(axis=0)
        if not parents or rows.sum() < _FEWEST_ROWS or not scorable[family].all():
            continue
        scorer = whole or Scorer(
            [variables[i] for i in family], matrix[family][:, rows], score, nodes=count
        )
        *places, own = family if whole else range(len(family))
        gains = np.full(len(scorer.sizes), -np.inf)
        gains[places] = 0
        if scorer.row(own, places, gains) > UNFIT / 2:
            for parent, gain in zip(parents, gains[places].tolist(), strict=True):
                value = odds[child, parent] - scorer.per_edge - gain
                found[variables[parent].name, variables[child].name] = float(value) / math.log(10)
    return found


def provenance_of(matrix: Floats, settings: dict[str, Any]) -> dict[str, Any]:
    return {"version": __version__, "individuals": matrix.shape[1], "settings": settings}


def parents_first(network: Network) -> Network:
    """The same network with its nodes, and its members', in the order in which it is saved."""

    def ordered(own: Network) -> Network:
        return replace(own, nodes=tuple(own.nodes[i] for i in network.order))

    ensemble = network.ensemble
    if ensemble:
        ensemble = replace(ensemble, members=tuple(map(ordered, ensemble.members)))
    return replace(ordered(network), ensemble=ensemble)
