"""Ensembles of networks: from resamples, from the posterior, or from a range of test levels."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_complete
from traitnet.learning.problem import Problem
from traitnet.network.constraints import Rules
from traitnet.network.equivalence import Pattern, equivalence_class
from traitnet.network.graph import Parents, nodes_in
from traitnet.network.network import Ensemble, EnsembleKind, Network
from traitnet.network.structure import Edge

# Prepares to learn from resamples of a problem: given rows and a generator, it returns a graph.
Learner = Callable[[Problem], Callable[[Ints, np.random.Generator], Parents]]

_TASK_CELLS = 2**19  # of data, times resamples: enough that setting up a task does not count
_REPEATS = 0.5  # per parameter: what rows that occur twice add to a fit by chance
_MEMBER_WEIGHTS = 2**21  # members times rows in memory


class _Resampling(NamedTuple):
    problem: Problem
    learner: Learner
    seed: int


def bootstrap_dags(
    problem: Problem, learner: Learner, count: int, seed: int, workers: Workers
) -> list[Parents]:
    if problem.score.name == "ebic":
        problem = replace(problem, score=replace(problem.score, extra=_REPEATS))
    step = min(max(_TASK_CELLS // problem.matrix.size, 1), 25)
    tasks = [range(start, min(start + step, count)) for start in range(0, count, step)]
    found = workers.map(_learn_resamples, _Resampling(problem, learner, seed), tasks, "Resampling")
    return [dag for dags in found for dag in dags]


def _learn_resamples(job: _Resampling, numbers: range) -> list[Parents]:
    learn, dags = job.learner(job.problem), []
    copies = job.problem.individuals * np.arange(job.problem.copies)[:, None]
    for number in numbers:
        random = random_stream(job.seed, "member", number)
        dags.append(learn((_resample(job.problem, random) + copies).ravel(), random))
    return dags


def _resample(problem: Problem, random: np.random.Generator) -> Ints:
    return random.integers(problem.individuals, size=problem.individuals)


def ensemble_of(
    kind: EnsembleKind,
    dags: Sequence[Parents],
    problem: Problem,
    variables: Sequence[Variable],
    fitting: Fitting,
    seed: int,
) -> Ensemble:
    """Each resample's own estimates; for MCMC, draws by the Bayesian bootstrap (Rubin 1981)."""
    names, found = [variable.name for variable in problem.variables], []
    seen = np.tile(problem.observed, problem.copies)
    step = max(1, _MEMBER_WEIGHTS // problem.matrix.shape[1])
    for start in range(0, len(dags), step):
        some = dags[start : start + step]
        weights = np.array(
            [member_weights(kind, problem, seed, start + i) for i in range(len(some))]
        )
        weights *= np.tile(problem.weights, problem.copies)
        fitted = fit_complete(variables, problem.matrix, some, weights, fitting, seen)
        for dag, nodes in zip(some, fitted, strict=True):
            found.append(Network(tuple(nodes), undirected_edges(dag, problem.rules.settles, names)))
    return Ensemble(kind, tuple(found))


def member_weights(kind: EnsembleKind, problem: Problem, seed: int, number: int) -> Floats:
    count, random = problem.individuals, random_stream(seed, "member", number)
    if kind == "pc":
        return np.full(count * problem.copies, 1 / problem.copies)
    if kind == "bootstrap":
        weights = np.bincount(_resample(problem, random), minlength=count).astype(float)
    else:
        weights = count * random.dirichlet(np.ones(count))
    if problem.copies == 1:
        return weights
    # Each individual comes from one imputed copy, so that members differ by what is missing too.
    chosen = random.integers(problem.copies, size=count) == np.arange(problem.copies)[:, None]
    return np.asarray((weights * chosen).ravel())


def undirected_edges(
    dag: Parents, known: Callable[[int, int], bool], names: Sequence[str]
) -> frozenset[Edge]:
    undirected = equivalence_class(dag, known).undirected_at
    return frozenset(
        (names[parent], names[child])
        for child, near in enumerate(undirected)
        for parent in nodes_in(near)
        if parent in dag[child]
    )


def averaged_dag(dags: Sequence[Parents], rules: Rules, cutoff: float) -> list[list[int]]:
    """The links that reach the cut-off, firmest first, in the commonest direction that fits."""
    votes = Counter(
        (parent, child) for dag in dags for child, parents in enumerate(dag) for parent in parents
    )

    def support(arc: tuple[int, int]) -> int:
        return votes[arc] + votes[arc[1], arc[0]]

    pattern = Pattern.of(len(rules.allowed), np.argwhere(rules.required.T).tolist(), ())
    for parent, child in sorted(votes, key=lambda arc: (-support(arc), -votes[arc], arc)):
        if (
            support((parent, child)) >= cutoff * len(dags)
            and not pattern.near(child) >> parent & 1
            and rules.has_room(nodes_in(pattern.parents[child]), parent)
            and not pattern.leads(child, parent)
        ):
            pattern.orient(parent, child)
    return [nodes_in(parents) for parents in pattern.parents]
