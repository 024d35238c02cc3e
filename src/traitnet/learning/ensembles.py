"""Ensembles of networks: from resamples, from the posterior, or from a range of test levels."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.garbage import without_garbage_collection
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.learning.hidden.confounders import Pair
from traitnet.learning.hidden.explanation import Explanation, Extended, explained
from traitnet.learning.hidden.weak import WeakLinks
from traitnet.learning.overlap import OverlapCheck
from traitnet.learning.parameters.expectation_maximisation import fit_complete, informative
from traitnet.learning.problem import Problem
from traitnet.network.constraints import Rules
from traitnet.network.equivalence import Pattern
from traitnet.network.graph import Parents, nodes_in
from traitnet.network.network import Ensemble, EnsembleKind, Network

# Prepares to learn from resamples of a problem: given rows and a generator, it returns a graph.
Learner = Callable[[Problem], Callable[[Ints, np.random.Generator], Parents]]

_TASK_CELLS = 2**19  # of data, times resamples: enough that setting up a task does not count
_REPEATS = 0.5  # per parameter: what rows that occur twice add to a fit by chance
_FEWEST_USED = 3  # rows with a node, in a resample; with fewer, its imputed rows count too
_MEMBER_WEIGHTS = 2**21  # members times rows in memory


class _Resampling(NamedTuple):
    problem: Problem
    learner: Learner
    seed: int


def bootstrap_dags(
    problem: Problem, learner: Learner, count: int, seed: int, workers: Workers
) -> list[Parents]:
    """With gaps, the resamples take the problem's copies in turn."""
    if problem.score.name == "ebic":
        problem = replace(problem, score=replace(problem.score, extra=_REPEATS))
    tasks = _batches(count, problem.copies, min(max(_TASK_CELLS // problem.observed.size, 1), 25))
    found = workers.map(_learn_resamples, _Resampling(problem, learner, seed), tasks, "Resampling")
    dags = dict(zip(chain(*tasks), chain(*found), strict=True))
    return [dags[number] for number in range(count)]


def _batches(count: int, copies: int, size: int) -> list[range]:
    """Numbers of members that share an imputed copy: that of the remainder by `copies`."""
    shares = (range(copy, count, copies) for copy in range(copies))
    return [share[start : start + size] for share in shares for start in range(0, len(share), size)]


def _learn_resamples(job: _Resampling, numbers: range) -> list[Parents]:
    problem = job.problem.only_copy(numbers[0] % job.problem.copies)
    learn, dags = job.learner(problem), []
    for number in numbers:
        random = random_stream(job.seed, "member", number)
        dags.append(learn(_resample(problem, random), random))
    return dags


def with_thin_edges_resampled(
    dags: Sequence[Parents], problem: Problem, seed: int
) -> list[Parents]:
    """A posterior on imputed values is too sure of thin edges, so resamples decide those."""
    check = OverlapCheck(problem)
    streams = (random_stream(seed, "thin edges", number) for number in range(len(dags)))
    return [
        check.improved(check.without_echoes(dag), _resample(problem, random), random)
        for dag, random in zip(dags, streams, strict=True)
    ]


def _resample(problem: Problem, random: np.random.Generator) -> Ints:
    return random.integers(problem.individuals, size=problem.individuals)


@without_garbage_collection()
def ensemble_of(
    kind: EnsembleKind,
    dags: Sequence[Parents],
    links: WeakLinks,
    variables: Sequence[Variable],
    seed: int,
    pairs: Collection[Pair] = (),
) -> Ensemble:
    """Each resample's own estimates; for MCMC, draws by the Bayesian bootstrap (Rubin 1981).

    Each member estimates the factors again, and tries confounders for the `pairs`.
    """
    problem, found = links.problem, {}
    copies = 1 if kind == "pc" else problem.copies
    step = max(1, _MEMBER_WEIGHTS * copies // problem.matrix.shape[1])
    for numbers in _batches(len(dags), copies, step):
        part = problem if kind == "pc" else problem.only_copy(numbers[0] % copies)
        some, seen = [dags[number] for number in numbers], np.tile(part.observed, part.copies)
        weights = np.array([member_weights(kind, part, seed, number) for number in numbers])
        used = [] if seen.all() else [informative(seen, dag) for dag in some]
        for rows, row_weights in zip(used, weights, strict=False):
            rows[rows @ row_weights < _FEWEST_USED] = True
        weights *= np.tile(part.weights, part.copies)
        plain = []
        for i, number in enumerate(numbers):
            whole = _extended(part, variables, some[i], weights[i], pairs, seed, number)
            if not (added := len(whole.variables) - len(variables)):
                plain.append((i, whole))
                continue
            known = [
                np.pad(x, ((0, added), (0, 0)), constant_values=True)
                for x in (seen, *used[i : i + 1])
            ]
            (found[number],) = _members([whole], weights[[i]], links, known[0], known[1:])
        if plain:  # they have the same columns, and so share the work on each family
            rest, wholes = map(list, zip(*plain, strict=True))
            members = _members(wholes, weights[rest], links, seen, used and [used[i] for i in rest])
            found |= {numbers[i]: member for i, member in zip(rest, members, strict=True)}
    return Ensemble(kind, tuple(found[number] for number in range(len(dags))))


def _members(
    wholes: Sequence[Extended],
    weights: Floats,
    links: WeakLinks,
    seen: Bools,
    used: Sequence[Bools],
) -> list[Network]:
    variables, matrix, dags = wholes[0].variables, wholes[0].matrix, [x.dag for x in wholes]
    fits = fit_complete(variables, matrix, dags, weights, links.fitting, seen, used)
    each = zip(wholes, fits, links.adjustments(wholes, fits, matrix, weights), strict=True)
    return [whole.folded(Network(tuple(nodes), adjustment=wide)) for whole, nodes, wide in each]


def _extended(
    problem: Problem,
    variables: Sequence[Variable],
    dag: Parents,
    weights: Floats,
    pairs: Collection[Pair],
    seed: int,
    number: int,
) -> Extended:
    found = (
        explained(problem, dag, weights, pairs) if problem.factors or pairs else Explanation(dag)
    )
    random = random_stream(seed, "hidden causes", number) if found.factors else None
    return Extended(found, problem, variables, problem.matrix, random, weights)


def member_weights(kind: EnsembleKind, problem: Problem, seed: int, number: int) -> Floats:
    """For each row. An individual's weight is shared among the copies."""
    count, random = problem.individuals, random_stream(seed, "member", number)
    if kind == "pc":
        weights = np.ones(count)
    elif kind == "bootstrap":
        weights = np.bincount(_resample(problem, random), minlength=count).astype(float)
    else:
        weights = count * random.dirichlet(np.ones(count))
    return np.tile(weights / problem.copies, problem.copies)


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
