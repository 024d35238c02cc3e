"""One thread's search space: a scorer, the constraints, the cache of rows and the current graph."""

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.learning.scores.score import Scorer
from traitnet.learning.search.state import (
    COUNT,
    FIRST,
    KEY,
    SCORE,
    SEQUENCE,
    WORK_ROWS,
    Graph,
    RowCache,
    restore,
)
from traitnet.network.constraints import Rules
from traitnet.network.graph import Parents

_CACHE_BYTES = 2**28
_MOST_SLOTS = 2**16


class Space:
    def __init__(self, scorer: Scorer, rules: Rules, log_odds: Floats | float = 0.0) -> None:
        self.scorer, self.rules = scorer, rules
        self.nodes = nodes = len(rules.allowed)
        priors = np.where(rules.allowed, log_odds - scorer.per_edge, -np.inf)
        priors[rules.required] = np.inf
        slots = min(_MOST_SLOTS, 1 << (_CACHE_BYTES // (8 * nodes)).bit_length() - 1)
        self.rows = RowCache(
            scorer.sample,
            scorer.addresses,
            priors,
            np.array([*rules.genotypes, rules.most_parents, rules.most_genotypes], dtype=np.int64),
            np.random.PCG64(0).random_raw(2 * nodes).view(np.int64),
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
        )
        self.best = np.zeros_like(self.graph.families)
        self._required = np.zeros_like(self.best)
        if rules.required.any():
            self._required = self.families(
                [np.flatnonzero(parents).tolist() for parents in rules.required]
            )

    def start(self, random: np.random.Generator, dag: Parents | None = None) -> None:
        """Begin at this graph, by default that of the required edges."""
        self.graph.uniform[0] = random.bit_generator.random_raw()
        self.graph.families[:, KEY] = -1
        self.graph.work[SEQUENCE, : self.nodes] = range(self.nodes)
        self.fresh = dag is None
        self.move_to(dag)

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
        families = np.zeros_like(self.best)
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
        families = self.graph.families
        used = families[:, : FIRST + families[:, COUNT].max()].tolist()
        return [tuple(sorted(family[FIRST : FIRST + family[COUNT]])) for family in used]
