"""One thread's search space: a scorer, the constraints, the cache of rows and the current graph."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import address_of, call_address, kernel
from traitnet.learning.scores.sample import Sample, take_rows
from traitnet.learning.scores.score import Scorer
from traitnet.learning.search.state import (
    COUNT,
    FIRST,
    KEY,
    SCORE,
    WORK_ROWS,
    Graph,
    RowCache,
    begin,
    forget,
    keep,
    restore,
)
from traitnet.network.constraints import Rules
from traitnet.network.graph import Parents

_CACHE_BYTES = 2**28
_MOST_SLOTS = 2**16


class Compiled(NamedTuple):
    """A search that is one kernel. It takes the rows and the graph, and then its options."""

    kernel: Callable[..., float]
    options: tuple[Any, ...]


class Space:
    def __init__(self, scorer: Scorer, rules: Rules, log_odds: Floats | float = 0.0) -> None:
        self.scorer, self.rules = scorer, rules
        self.nodes = nodes = len(rules.allowed)
        priors = np.where(rules.allowed, log_odds - scorer.per_edge, -np.inf)
        priors[rules.required] = np.inf
        slots = min(_MOST_SLOTS, 1 << (_CACHE_BYTES // (8 * nodes)).bit_length() - 1)
        limits = rules.most_parents, rules.most_genotypes
        self.rows = RowCache(
            scorer.sample,
            scorer.addresses,
            priors,
            np.concatenate([rules.genotypes, limits], dtype=np.int64),
            _codes(2 * nodes),
            np.zeros(4 * slots + 1, dtype=np.int32),
            np.zeros(slots, dtype=np.int64),
            np.empty((slots, nodes + 2)),
        )
        self.graph = Graph(
            np.zeros((nodes, FIRST + rules.most_parents + 1), dtype=np.int64),
            np.empty((nodes, nodes + 2)),
            np.zeros((nodes, nodes), dtype=bool),
            np.zeros((WORK_ROWS, nodes + FIRST + 1), dtype=np.int64),
            np.zeros(1, dtype=np.uint64),
            rules.stages if rules.stages.any() else rules.stages[:0],
        )
        self.best, self._required = np.zeros((2, *self.graph.families.shape), dtype=np.int64)
        self.fresh = True
        if rules.required.any():
            self._required = self.families(
                [np.flatnonzero(parents).tolist() for parents in rules.required]
            )

    def start(self, random: np.random.Generator, dag: Parents | None = None) -> None:
        """Begin at this graph, by default that of the required edges."""
        assert dag is None or not self.rules.leads_back(dag), "the kernels would follow a cycle"
        self.graph.uniform[0] = random.bit_generator.random_raw()
        self.fresh = dag is None
        begin(self.rows, self.graph, self._required if dag is None else self.families(dag))

    def improve(self, search: Compiled) -> float:
        return _search(self._address(search), self.rows, self.graph, search.options)

    def resampled(
        self, search: Compiled, picks: Ints, randoms: Sequence[np.random.Generator]
    ) -> list[Parents]:
        """`resample`, `start` and `improve` for each set of rows, if the scorer `only_counts`.

        Such searches are so short that threads would spend their time handing over the GIL.
        """
        self.scorer.detach()
        self._forget()
        seeds = np.array([random.bit_generator.random_raw() for random in randoms], np.uint64)
        found = np.zeros((len(picks), *self.best.shape), dtype=np.int64)
        task = self._address(search), self.rows, self.graph, search.options
        _search_resamples(*task, self.scorer.whole, picks, seeds, self._required, found)
        families = _parents_in(found.reshape(-1, found.shape[2]))
        return [families[i : i + self.nodes] for i in range(0, len(families), self.nodes)]

    def _address(self, search: Compiled) -> int:
        return address_of(search.kernel, self.rows, self.graph, *search.options)

    def move_to(self, dag: Parents | None) -> None:
        """Make this the current graph; None is that of the required edges."""
        restore(self.rows, self.graph, self._required if dag is None else self.families(dag))

    def resample(self, rows: Ints) -> None:
        self.scorer.resample(rows)
        self._forget()

    def use(self, correlations: Floats) -> None:
        self.scorer.use(correlations)
        self._forget()

    def _forget(self) -> None:
        self.rows.keys[:] = 0
        self.rows.places[-1] = 0
        self.rows = self.rows._replace(sample=self.scorer.sample)

    def families(self, dag: Parents) -> Ints:
        """(nodes, FIRST + most parents + 1): the graph as `Graph.families` holds it."""
        families = np.zeros(self.best.shape, dtype=np.int64)
        for family, parents in zip(families, dag, strict=True):
            family[KEY] = np.bitwise_xor.reduce(self.rows.codes[list(parents)])
            family[COUNT], family[FIRST : FIRST + len(parents)] = len(parents), parents
        return families

    @property
    def score(self) -> float:
        return float(self.graph.gains[:, SCORE].sum())

    @property
    def dag(self) -> list[tuple[int, ...]]:
        """Each node's parents, in ascending order."""
        return _parents_in(self.graph.families)


@lru_cache(maxsize=8)
def _codes(count: int) -> Ints:
    return np.asarray(np.random.PCG64(0).random_raw(count).view(np.int64))


def _parents_in(families: Ints) -> list[tuple[int, ...]]:
    counts = families[:, COUNT]
    parents = families[:, FIRST : FIRST + counts.max()]
    parents = np.where(np.arange(parents.shape[1]) < counts[:, None], parents, len(families))
    parents.sort(axis=1)
    return [tuple(x[:count]) for x, count in zip(parents.tolist(), counts.tolist(), strict=True)]


@kernel
def _search(address: int, rows: RowCache, graph: Graph, options: tuple[Any, ...]) -> float:
    return call_address(address, (rows, graph) + options)  # noqa: RUF005


@kernel
def _search_resamples(
    address: int, rows: RowCache, graph: Graph, options: tuple[Any, ...], whole: Sample,
    picks: Ints, seeds: NDArray[np.uint64], required: Ints, found: Ints,
) -> None:  # fmt: skip
    for number in range(len(picks)):
        take_rows(whole, picks[number], rows.sample)
        forget(rows)
        graph.uniform[0] = seeds[number]
        begin(rows, graph, required)
        _search(address, rows, graph, options)
        keep(graph, found[number])
