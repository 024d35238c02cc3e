"""Graphs drawn from their posterior by several chains, and whether the chains agree."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.learning.problem import Problem
from traitnet.learning.search.methods import Search, run
from traitnet.learning.search.metropolis import walk
from traitnet.network.graph import Parents

_DRAWS_PER_MEMBER = 8
_TRACE_POINTS = 250
_LEG_STEPS, _MOST_LEGS = 2 * 10**7, 50
_MOST_STEPS = 10**8  # by default, per chain


class Diagnostics(NamedTuple):
    r_hat: float  # split R-hat of the score: near 1 when the chains agree
    disagreement: float  # the largest standard error, between chains, of a link's probability
    traces: list[list[float]]  # each chain's score along the way

    @property
    def converged(self) -> bool:
        return self.r_hat < 1.1 and self.disagreement < 0.1


class _Chains(NamedTuple):
    problem: Problem
    steps: int  # between draws
    seed: int


class _Leg(NamedTuple):
    chain: int
    number: int
    draws: int
    start: Parents | None


def posterior_dags(
    problem: Problem, members: int, chains: int, steps: int | None, seed: int, workers: Workers
) -> tuple[list[Parents], Diagnostics]:
    """`members` graphs from the chains' draws after burn-in, and how well the chains agree."""
    draws = max(4, -(-members * _DRAWS_PER_MEMBER // chains))
    steps = steps or min(max(10_000 * len(problem.variables) ** 2, 10**6), _MOST_STEPS)
    job, burn_in = _Chains(problem, max(1, steps // draws), seed), draws // 4
    # Long chains go in legs, which show progress, reach a checkpoint and let Ctrl-C through.
    legs = np.array_split(range(burn_in + draws), min(-(-steps // _LEG_STEPS), _MOST_LEGS, draws))
    walked: list[list[tuple[Parents, float]]] = [[] for _ in range(chains)]
    for number, leg in enumerate(legs):
        starts = [chain[-1][0] if chain else None for chain in walked]
        tasks = [_Leg(i, number, len(leg), start) for i, start in enumerate(starts)]
        label = f"Sampling graphs, part {number + 1} of {len(legs)}"
        for chain, more in zip(walked, workers.map(_walk_leg, job, tasks, label), strict=True):
            chain += more
    dags = [dag for chain in walked for dag, _ in chain[burn_in:]]
    scores = np.array([[score for _, score in chain[burn_in:]] for chain in walked])
    links = list(map(_links, dags))
    by_chain = (links[start : start + draws] for start in range(0, len(links), draws))
    counts = [Counter(link for drawn in chain for link in drawn) for chain in by_chain]
    seen = sorted(set().union(*counts))
    shares = np.array([[count[link] for link in seen] for count in counts]) / draws
    diagnostics = Diagnostics(
        _split_r_hat(scores),
        float(shares.std(axis=0, ddof=1).max(initial=0) / chains**0.5),
        scores[:, :: -(-draws // _TRACE_POINTS)].round(2).tolist(),
    )

    # Every draw is as likely to be kept, but sorting by the doubtful links first makes the few
    # that are kept agree with all the draws on those.
    doubt = np.abs(shares.mean(axis=0) - 0.5)
    doubtful = [seen[i] for i in np.argsort(doubt, kind="stable")[:32]]
    keys = [[link in drawn for link in doubtful] for drawn in links]
    order = sorted(range(len(dags)), key=keys.__getitem__)
    kept = [order[(2 * i + 1) * len(dags) // (2 * members)] for i in range(members)]
    return [dags[i] for i in kept], diagnostics


def _walk_leg(job: _Chains, leg: _Leg) -> list[tuple[Parents, float]]:
    """Graphs and their scores. Each chain starts from a local optimum of its own."""
    space, random = job.problem.space(), random_stream(job.seed, "chain", leg.chain, leg.number)
    if leg.start is None:
        run(space, Search(restarts=50), random)
    else:
        space.start(random, leg.start)
    drawn = list[tuple[Parents, float]]()
    for _ in range(leg.draws):
        score = walk(space.rows, space.graph, job.steps, 1.0)
        drawn.append((space.dag, score))
    return drawn


def _links(dag: Parents) -> set[tuple[int, int]]:
    return {(min(p, child), max(p, child)) for child, parents in enumerate(dag) for p in parents}


def _split_r_hat(traces: Floats) -> float:
    length = traces.shape[1] // 2
    halves = traces[:, : 2 * length].reshape(-1, length)
    within = halves.var(axis=1, ddof=1).mean() + 1e-9
    return float(np.sqrt((length - 1) / length + halves.mean(axis=1).var(ddof=1) / within))
