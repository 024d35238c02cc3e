"""Ensembles of networks: from resamples, from the posterior, or from a range of test levels."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from threading import Lock
from typing import Any, NamedTuple, TypeVar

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
from traitnet.learning.parameters.expectation_maximisation import informative
from traitnet.learning.parameters.graphs import fit_graphs
from traitnet.learning.problem import Problem
from traitnet.network.constraints import Rules
from traitnet.network.equivalence import Pattern
from traitnet.network.graph import Parents
from traitnet.network.network import Ensemble, EnsembleKind, Network

# Given (resamples, rows) and a generator for each, it returns their graphs.
Learn = Callable[[Ints, Sequence[np.random.Generator]], list[Parents]]
_Member = TypeVar("_Member")

_TASK_CELLS = 2**19  # of data, times resamples: enough that setting up a task does not count
_FEW_CELLS = 2**16  # of data
_REPEATS = 0.5  # per parameter: what rows that occur twice add to a fit by chance
_FEWEST_USED = 3  # rows with a node, in a resample; with fewer, its imputed rows count too
_MEMBER_WEIGHTS = 2**21  # members times rows in memory


class _Learned(NamedTuple):
    dags: list[Parents]
    counts: Any = None  # (members, individuals): how often each was drawn, if that is at hand


class Resamples(NamedTuple):
    """Graphs that are yet to be learned. With gaps, they take the problem's copies in turn."""

    problem: Problem
    learner: Callable[[Problem], Learn]
    number: int
    seed: int

    def dags(self, workers: Workers) -> list[Parents]:
        return self.learned(workers, lambda _, learned: learned.dags)

    def learned(
        self, workers: Workers, then: Callable[[range, _Learned], list[_Member]]
    ) -> list[_Member]:
        """What `then` makes of the graphs, within each task."""
        problem = self.problem
        if problem.score.name == "ebic":
            problem = replace(problem, score=replace(problem.score, extra=_REPEATS))
        size = min(max(_TASK_CELLS // problem.observed.size, 1), 25)
        tasks, job = _batches(self.number, problem.copies, size), self._replace(problem=problem)
        # The last ones are cut up, so that threads end together.
        tasks[-2:] = [task[i::3] for task in tasks[-2:] for i in range(min(len(task), 3))]
        # On few data `then` is mostly Python. Threads that shared the GIL there would stay in step;
        # by taking turns, one is in it while another searches.
        turn = Lock() if problem.observed.size <= _FEW_CELLS else nullcontext()

        def in_turn(numbers: range, learned: _Learned) -> list[_Member]:
            with turn:
                return then(numbers, learned)

        found = workers.map_then(_learn_from_resamples, job, tasks, "Resampling", in_turn)
        return _in_order(tasks, found)


def _in_order(batches: Sequence[range], found: Sequence[Sequence[_Member]]) -> list[_Member]:
    members = dict(zip(chain(*batches), chain(*found), strict=True))
    return [members[number] for number in range(len(members))]


def _batches(count: int, copies: int, size: int) -> list[range]:
    """Numbers of members that share an imputed copy: that of the remainder by `copies`."""
    shares = (range(copy, count, copies) for copy in range(copies))
    return [share[start : start + size] for share in shares for start in range(0, len(share), size)]


def _learn_from_resamples(job: Resamples, numbers: range) -> _Learned:
    problem = job.problem.only_copy(numbers[0] % job.problem.copies)
    randoms = [random_stream(job.seed, "member", number) for number in numbers]
    picks = np.array([_resample(problem, random) for random in randoms])
    counts = np.array([np.bincount(rows, minlength=len(rows)) for rows in picks], dtype=np.uint8)
    return _Learned(job.learner(problem)(picks, randoms), counts)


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


class Members:
    """Each resample's own estimates; for MCMC, draws by the Bayesian bootstrap (Rubin 1981).

    Each member estimates the factors again, and tries confounders for the `pairs`.
    """

    def __init__(
        self,
        kind: EnsembleKind,
        links: WeakLinks,
        variables: Sequence[Variable],
        seed: int,
        pairs: Collection[Pair],
        before: Callable[[Sequence[Parents]], Sequence[Parents]],
        after: Callable[[Network], Network],
    ) -> None:
        """The graphs pass through `before`, and each member through `after`."""
        self.kind, self.links, self.variables, self.seed = kind, links, variables, seed
        self.pairs, self.before, self.after = pairs, before, after
        self.copies = 1 if kind == "pc" else links.problem.copies
        self._copy = lru_cache(maxsize=2)(links.problem.only_copy)  # tasks take them in turn

    def fitted(self, numbers: range, learned: _Learned) -> list[Network]:
        """These members, which share an imputed copy."""
        part = self.links.problem if self.kind == "pc" else self._copy(numbers[0] % self.copies)
        dags, seen = self.before(learned.dags), np.tile(part.observed, part.copies)
        if learned.counts is None:
            weights = np.array([member_weights(self.kind, part, self.seed, x) for x in numbers])
        else:
            weights = learned.counts.astype(float)
        used = [] if seen.all() else [informative(seen, dag) for dag in dags]
        for rows, row_weights in zip(used, weights, strict=False):
            rows[rows @ row_weights < _FEWEST_USED] = True
        weights *= np.tile(part.weights, part.copies)
        plain, found = {}, {}
        for i, number in enumerate(numbers):
            whole = self._extended(part, dags[i], weights[i], number)
            if not (added := len(whole.variables) - len(self.variables)):
                plain[i] = whole
                continue
            known = [
                np.concatenate([x, np.ones((added, x.shape[1]), dtype=bool)])
                for x in (seen, *used[i : i + 1])
            ]
            (found[i],) = self._networks([whole], weights[[i]], known[0], known[1:])
        if rest := list(plain):  # they have the same columns, and so are fitted together
            data = weights[rest], seen, used and [used[i] for i in rest]
            found |= zip(rest, self._networks(list(plain.values()), *data), strict=True)
        return [self.after(found[i]) for i in range(len(numbers))]

    def _extended(self, problem: Problem, dag: Parents, weights: Floats, number: int) -> Extended:
        found = Explanation(dag)
        if problem.factors or self.pairs:
            found = explained(problem, dag, weights, self.pairs)
        random = random_stream(self.seed, "hidden causes", number) if found.factors else None
        return Extended(found, problem, self.variables, problem.matrix, random, weights)

    def _networks(
        self, wholes: Sequence[Extended], weights: Floats, seen: Bools, used: Sequence[Bools]
    ) -> list[Network]:
        variables, matrix, dags = wholes[0].variables, wholes[0].matrix, [x.dag for x in wholes]
        fits = fit_graphs(variables, matrix, dags, weights, self.links.fitting, seen, used)
        each = zip(wholes, fits, self.links.adjustments(wholes, fits, matrix, weights), strict=True)
        return [whole.folded(Network(nodes, adjustment=wide)) for whole, nodes, wide in each]


def ensemble_of(
    dags: Sequence[Parents] | Resamples, members: Members, workers: Workers
) -> Ensemble:
    step = max(1, _MEMBER_WEIGHTS * members.copies // members.links.problem.matrix.shape[1])
    with nullcontext() if workers.scheduler else without_garbage_collection():
        if isinstance(dags, Resamples):
            return Ensemble(members.kind, tuple(dags.learned(workers, members.fitted)))
        batches, here = _batches(len(dags), members.copies, step), Workers(workers.threads)
        found = here.map(_fit_members, (members, dags), batches, "Fitting")
        return Ensemble(members.kind, tuple(_in_order(batches, found)))


def _fit_members(job: tuple[Members, Sequence[Parents]], numbers: range) -> list[Network]:
    members, dags = job
    return members.fitted(numbers, _Learned([dags[number] for number in numbers]))


def member_weights(kind: EnsembleKind, problem: Problem, seed: int, number: int) -> Floats:
    """For each row. An individual's weight is shared among the copies."""
    count, random = problem.individuals, random_stream(seed, "member", number)
    if kind == "pc":
        weights = np.ones(count)
    elif kind == "bootstrap":
        weights = np.bincount(_resample(problem, random), minlength=count).astype(float)
    else:
        weights = count * random.dirichlet(np.ones(count))
    return weights if problem.copies == 1 else np.tile(weights / problem.copies, problem.copies)


def averaged_dag(dags: Sequence[Parents], rules: Rules, cutoff: float) -> list[list[int]]:
    """The links that reach the cut-off, firmest first, in the commonest direction that fits."""
    votes = Counter(
        (parent, child) for dag in dags for child, parents in enumerate(dag) for parent in parents
    )

    def support(arc: tuple[int, int]) -> int:
        return votes[arc] + votes[arc[1], arc[0]]

    dag = [np.flatnonzero(parents).tolist() for parents in rules.required]
    start = rules.staged(dag)
    pattern = Pattern.of(len(start), ((p, c) for c, x in enumerate(start) for p in x), ())
    for parent, child in sorted(votes, key=lambda arc: (-support(arc), -votes[arc], arc)):
        if (
            support((parent, child)) >= cutoff * len(dags)
            and not pattern.near(child) >> parent & 1
            and rules.has_room(dag[child], parent)
            and not pattern.leads(child, parent)
        ):
            pattern.orient(parent, child)
            dag[child].append(parent)
    return [sorted(parents) for parents in dag]
