"""A sweep of a locus of many founders is drawn where both copies are one founder's."""

from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Bools
from traitnet._core.errors import InputError
from traitnet.experiments.sweep import Sweep
from traitnet.inference.beliefs import Beliefs
from traitnet.plotting.parts.changes import many_founders, shares_of


def at_homozygotes(sweep: Sweep) -> Sweep:
    """The levels of such a locus then number its founders. Its other states lie between these."""
    if not any(many_founders(sweep.network[name]) for name in sweep.nodes):
        return sweep
    kept, points = np.full(sweep.points.shape[1], True), sweep.points.copy()
    for levels, name in zip(points, sweep.nodes, strict=True):
        if many_founders(node := sweep.network[name]):
            shares = shares_of(node)[levels.astype(np.intp)]
            kept &= shares.max(axis=1) == 1
            levels[:] = shares.argmax(axis=1)
    if not kept.any():
        raise InputError("A locus is drawn at its homozygotes, and this sweep has none.")
    whole = sweep.response
    response = replace(
        whole,
        after=_at(whole.after, kept),
        more={name: values[:, kept] for name, values in whole.more.items()},
        gaussian=whole.gaussian and (whole.gaussian[0], _at(whole.gaussian[1], kept)),
    )
    return replace(sweep, points=points[:, kept], response=response)


def _at(beliefs: Beliefs, rows: Bools) -> Beliefs:
    logs = beliefs.log_evidence[rows], beliefs.log_evidence_error[rows]
    return Beliefs(beliefs.moments[:, :, rows], *logs, beliefs.draws)
