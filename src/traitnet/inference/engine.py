"""The way into inference: exact if the tables fit the memory budget, otherwise sampled."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, require_whole
from traitnet._core.streams import check_seed
from traitnet.inference.beliefs import VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.forms import PriorForms
from traitnet.inference.exact.fourier import UnresolvedError
from traitnet.inference.exact.plan import Plan, TooLargeError, to_integrate
from traitnet.inference.exact.rowwise import Rows, Rowwise, pattern_shares
from traitnet.inference.exact.singly import Singly
from traitnet.inference.exact.solver import Solver
from traitnet.inference.ordered.layout import Model
from traitnet.inference.ordered.sampler import Sampler
from traitnet.inference.query import Query
from traitnet.inference.sampling.particles import ISLANDS
from traitnet.inference.sampling.prior_draws import PriorDraws
from traitnet.inference.sampling.sampled import MOST_ROWS, sampled_beliefs
from traitnet.network.graph import Graph, as_set, nodes_in
from traitnet.network.network import Network
from traitnet.network.nodes import Nodes

Families = tuple[int, ...] | None  # sets of nodes whose joint mixtures are wanted

_KEPT_QUERIES = 16
_FEWEST_ROWS = 21  # at once, memory permitting: rows share variances, and fill vector instructions
_CELLS_AT_ONCE = 2**21  # more rows at once than this gain nothing, and leave the processor's cache
_PLANNING_CELLS = 3_000  # per node: the table work that takes as long as making a new plan
_ROW_PLANNING_CELLS = 20_000  # per node: the same for making and running one for a row's own gaps
_TIED = 16  # times that where hidden factors tie the gaps together, as a plan cannot part them
_SHARED_CELLS = 600  # per node: with so few, findings can save too little for a plan of their own
_MANY_NODES = 64  # with fewer, single findings are too quick to be worth compiling the integral
_SIDE_SHARE = 1 / 8  # of the budget, for exact answers beside sampled ones
_FEW_PATTERNS = 16  # of gaps: with more, a plan for each takes longer than sequential draws
_FEW_PLANS = 256  # patterns of gaps times nodes: so many plans are quicker than loading a kernel
_SEQUENTIAL_SLOTS = 2**16  # times rows, at once
_MOST_FILTERED = 2000  # hidden nodes, for the sequential sampler's matrix of their covariances
_UNITS = {"": 2**30, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


@dataclass(frozen=True)
class Budget:
    memory: float = 2**30  # bytes, for the tables of one query
    draws: int | None = None  # by default, as many as the network's size allows
    seed: int = 0
    rough: bool = False  # for members of an ensemble, whose spread dwarfs the error of few draws
    common: float | None = None  # bytes for what many queries share, if that is not `memory`
    integrate: bool = True  # whether a Fourier integral may stand in for a table

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.draws is not None:
            require_whole("--draws", self.draws, 2 * ISLANDS, 10**7)

    @property
    def common_memory(self) -> float:
        return self.memory if self.common is None else self.common


def parse_memory(size: str | float) -> float:
    """Bytes, from a size such as `500MB` or a plain number of gigabytes."""
    found = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?) *(?:([kmgt])i?b?)?", str(size).strip().lower())
    if not found:
        raise InputError(f"--memory is {size!r}. Give a size such as 500MB or 4GB.")
    return float(found[1]) * _UNITS[found[2] or ""]


class _Outline(NamedTuple):
    """What of the prior's plan serves any findings on the discrete nodes that it has `tabled`."""

    tabled: int = 0
    order: tuple[int, ...] = ()  # of elimination
    solver: Solver | None = None  # only a small one is kept


class Engine:
    """Answers questions about one network, and keeps its latest plans and its prior.

    It does not refer to the Network, so it goes when that is dropped, and is never pickled with it.
    Threads may share one: what it keeps is complete before it is kept, and is never changed.
    """

    _of: ClassVar["WeakKeyDictionary[Network, Engine]"] = WeakKeyDictionary()

    def __init__(self, graph: Graph, nodes: Nodes, measured: int) -> None:
        """Beliefs are about the first `measured` nodes; hidden causes may follow those."""
        self.graph, self.nodes, self._measured = graph, nodes, measured
        self._priors: dict[Budget, Beliefs] = {}
        self._queries = lru_cache(_KEPT_QUERIES)(partial(Query, graph))
        self._forms = lru_cache(1)(partial(PriorForms, graph, nodes))
        self._draws = lru_cache(1)(partial(PriorDraws, graph, nodes))
        self._model = lru_cache(1)(partial(Model.of, graph, nodes))
        self._solvers = lru_cache(_KEPT_QUERIES)(partial(_solver, nodes, self._forms))
        self._singly = lru_cache(1)(partial(Singly.of, graph, nodes, self._forms))
        self._rowwise = lru_cache(1)(partial(Rowwise.of, graph, nodes, measured))
        self._outlines: dict[float, _Outline] = {}

    @classmethod
    def of(cls, network: Network) -> "Engine":
        """The network's one engine."""
        return cls._of.get(network) or cls._of.setdefault(
            network, cls(network.whole.graph, network.whole.nodes, len(network.nodes))
        )

    def forget_plans(self) -> None:
        """Free all but the prior's moments and the outline of its plan."""
        for kept in (
            self._queries,
            self._forms,
            self._draws,
            self._model,
            self._solvers,
            self._singly,
            self._rowwise,
        ):
            kept.cache_clear()

    def query(self, evidence: Evidence, targets: int | None = None) -> Query:
        """The query for this evidence; by default, about every node that it can affect."""
        pattern = evidence.certain, evidence.everything & ~evidence.certain, evidence.cut
        return self._queries(pattern, targets)

    def prior(self, budget: Budget) -> Beliefs:
        """One row of beliefs about every node without evidence. Callers must not change it."""
        if budget not in self._priors:
            shared = replace(budget, memory=budget.common_memory)
            self._priors[budget] = self.infer(Evidence(), shared, (1 << self._measured) - 1)
        return self._priors[budget]

    def infer(self, evidence: Evidence, budget: Budget, targets: int | None = None) -> Beliefs:
        """Each row's beliefs about the targets; by default, about all that evidence can move."""
        beliefs, left = None, np.ones(evidence.rows, dtype=bool)
        for rows in self.row_by_row(evidence, budget.memory, targets):
            beliefs = beliefs or Beliefs.blank(self.graph, evidence.rows)
            rows.write(beliefs, self.graph)
            left[rows.numbers] = False
        if beliefs is None:
            return self._of_measured(self._planned(evidence, budget, targets))
        if len(rest := np.flatnonzero(left)):
            beliefs.put(rest, self._planned(evidence.take(rest), budget, targets))
        return self._of_measured(beliefs)

    def row_by_row(self, evidence: Evidence, memory: float, target: int | None) -> Iterable[Rows]:
        """The rows that are quicker without a plan, among many patterns of gaps.

        There are none unless the findings are plain, and `target` is a set of one node or none.
        """
        if target is None or target.bit_count() > 1 or target & evidence.everything:
            return ()
        plain = not (evidence.cut or evidence.errors or evidence.likelihoods)
        if not plain or evidence.certain == evidence.everything:
            return ()
        shares, count = pattern_shares(evidence), len(self.nodes)
        if shares.sum() * count <= _FEW_PLANS or not (rowwise := self._rowwise()):
            return ()
        cells = _ROW_PLANNING_CELLS * count * shares * (_TIED if rowwise.factors else 1)
        if shared := self._solver_of_all(evidence, memory, target, None, integrate=True):
            cells = np.minimum(cells, shared.plan.cells)
        return rowwise.rows(evidence, target.bit_length() - 1, cells, memory)

    def _planned(self, evidence: Evidence, budget: Budget, targets: int | None) -> Beliefs:
        try:
            return self._infer(evidence, budget, targets)
        except UnresolvedError:
            return self._infer(evidence, replace(budget, integrate=False), targets)

    def infer_each(self, findings: Sequence[Evidence], budget: Budget) -> list[Beliefs]:
        """`infer` for each. In a large additive network, single findings share their work."""
        singles = [i for i, e in enumerate(findings) if is_single(e) and not e.cut]
        shares = singles and budget.integrate and len(self.nodes) >= _MANY_NODES
        singly = self._singly(budget.common_memory / 8) if shares else None
        found: dict[int, Beliefs] = {}
        if singly:
            singles = [i for i in singles if findings[i].certain & singly.sources]
            for i, beliefs in zip(
                singles, singly.each([findings[i] for i in singles]), strict=True
            ):
                if beliefs:
                    found[i] = self._completed(beliefs, findings[i], singly.covered, budget)
        return [found.get(i) or self.infer(each, budget) for i, each in enumerate(findings)]

    def _completed(
        self, beliefs: Beliefs, evidence: Evidence, covered: int, budget: Budget
    ) -> Beliefs:
        """With the nodes that are not `covered`, or lack a variance, from a query of their own."""
        beliefs, graph = self._of_measured(beliefs), self.graph
        blank = np.flatnonzero(np.isnan(beliefs.moments[VARIANCE]).any(axis=1))
        rest = (~covered | as_set(graph.slot_nodes[blank].tolist())) & (1 << self._measured) - 1
        if rest and (rest := rest & self.query(evidence).targets):
            others, slots = self.infer(evidence, budget, rest), graph.slots_of(nodes_in(rest))
            beliefs.moments[:, slots], beliefs.draws = others.moments[:, slots], others.draws
        return beliefs

    def _of_measured(self, beliefs: Beliefs) -> Beliefs:
        beliefs.moments = beliefs.moments[:, : self.graph.first_slots[self._measured]]
        return beliefs

    def _infer(self, evidence: Evidence, budget: Budget, targets: int | None) -> Beliefs:
        beliefs = None
        for rows, part, solver in self.batches(
            evidence, budget.memory, targets, integrate=budget.integrate
        ):
            found = solver.beliefs(part) if solver else self._partly_sampled(part, budget, targets)
            if len(rows) == evidence.rows:
                return found
            beliefs = beliefs or Beliefs.blank(self.graph, evidence.rows)
            beliefs.put(rows, found)
        return beliefs or Beliefs.blank(self.graph, 0)

    def sampler(self, query: Query, evidence: Evidence, budget: Budget) -> Sampler:
        return Sampler(self._model(), query, evidence, budget.seed, budget.rough)

    def _partly_sampled(self, evidence: Evidence, budget: Budget, targets: int | None) -> Beliefs:
        """Targets whose own tables are small stay exact."""
        query, limit = (
            self.query(evidence, targets),
            budget.memory / 8 * _SIDE_SHARE / evidence.rows,
        )
        for easy in dict.fromkeys(_easier(query, evidence, limit)):
            own = self.query(evidence, easy)
            # The integral takes little time for its space, so its rows may take turns in that.
            room = limit * evidence.rows if to_integrate(own, limit, 1) else limit
            if easy and (solver := self._solvers(own, room, None, 1, budget.integrate)):
                rest = self.query(evidence, query.targets & ~easy)
                beliefs = Beliefs.blank(self.graph, evidence.rows)
                turns = min(math.ceil(solver.plan.cells / max(limit, 1)) or 1, evidence.rows)
                for rows in np.array_split(np.arange(evidence.rows), turns):
                    beliefs.put(rows, solver.beliefs(evidence.rows_at(rows)))
                sampled = self._sampled(rest, evidence, budget)
                slots = self.graph.slots_of(nodes_in(rest.targets))
                beliefs.moments[:, slots], beliefs.draws = sampled.moments[:, slots], sampled.draws
                return beliefs
        return self._sampled(query, evidence, budget)

    def _sampled(self, query: Query, evidence: Evidence, budget: Budget) -> Beliefs:
        general = budget.draws, budget.seed, self._draws
        if not _goes_in_sequence(query):
            return sampled_beliefs(query, self.nodes, evidence, *general)
        beliefs, failed = self.sampler(query, evidence, budget).beliefs(budget.draws)
        for row in failed[:, None]:
            one = evidence.take(row)
            own = self.query(one, query.targets)
            solver = self._solvers(own, budget.memory / 8, None, 1)
            beliefs.put(
                row,
                solver.beliefs(one) if solver else sampled_beliefs(own, self.nodes, one, *general),
            )
        return beliefs

    def _outline(self, evidence: Evidence, memory: float) -> _Outline:
        """The prior's, if it serves this evidence; or else an empty one."""
        sizes = self.graph.sizes
        if evidence.certain != evidence.everything or not all(sizes[n] for n in evidence.nodes):
            return _Outline()
        if memory not in self._outlines:
            outline, everyone = _Outline(), (1 << self._measured) - 1
            if solver := next(self.batches(Evidence(), memory, everyone, integrate=True))[2]:
                plan = solver.plan
                kept = solver if plan.cells <= _SHARED_CELLS * len(sizes) else None
                outline = _Outline(plan.query.free & ~plan.query.bounded, (*plan.tree.nodes,), kept)
            self._outlines[memory] = outline
        outline = self._outlines[memory]
        return _Outline() if evidence.certain & ~outline.tabled else outline

    def _solver_of_all(
        self,
        evidence: Evidence,
        memory: float,
        targets: int | None,
        families: Families,
        integrate: bool,
        order: tuple[int, ...] = (),
    ) -> Solver | None:
        """One plan can serve rows with different gaps, but its tables are those of all together."""
        query = self.query(evidence, targets)
        if _has_gaps(evidence):
            limit = min(memory / 8, _PLANNING_CELLS * len(query.order))
        else:  # with nothing to sample, every table is one number and any budget will do
            limit = memory / 8 if query.free else np.inf
        uses = 1 << evidence.rows.bit_length() - 1
        return self._solvers(query, limit, families, uses, integrate, order)

    def batches(
        self,
        evidence: Evidence,
        memory: float,
        targets: int | None,
        families: Families = None,
        integrate: bool = False,
    ) -> Iterator[tuple[Ints, Evidence, Solver | None]]:
        """Rows to answer together, their evidence, and an exact solver if one fits the memory."""
        outline = (
            self._outline(evidence, memory) if (targets, families) == (None, None) else _Outline()
        )
        most = min(memory / 8, _SHARED_CELLS * len(self.nodes))
        if (
            outline.solver
            and not evidence.cut
            and 0 < outline.solver.plan.cells * evidence.rows <= most
        ):
            yield np.arange(evidence.rows), evidence, outline.solver
            return
        query = self.query(evidence, targets)
        solver = self._solver_of_all(evidence, memory, targets, families, integrate, outline.order)
        patterns = alike(np.isnan(evidence.values)) if not solver and _has_gaps(evidence) else []
        if patterns and not (
            len(patterns) > _FEW_PATTERNS and query.drawn and _goes_in_sequence(query)
        ):
            for rows in patterns:
                for some, part, found in self.batches(
                    evidence.take(rows), memory, targets, families, integrate
                ):
                    yield rows[some], part, found
            return
        groups: list[Ints] = [np.arange(evidence.rows)]
        if solver:
            cells = max(solver.plan.cells, 1)
            at_once = max(_CELLS_AT_ONCE // cells, _FEWEST_ROWS)
            at_once = max(1, min(at_once, int(memory / 8 // cells)))
        elif _goes_in_sequence(query):
            at_once = max(_SEQUENTIAL_SLOTS // self.graph.first_slots[-1], MOST_ROWS)
        else:
            discrete = [bool(self.graph.sizes[node]) for node in evidence.nodes]
            groups, at_once = alike(evidence.values[discrete]), MOST_ROWS
        for group in groups:
            for start in range(0, len(group), at_once):
                rows = group[start : start + at_once]
                yield (
                    rows,
                    evidence if len(rows) == evidence.rows else evidence.rows_at(rows),
                    solver,
                )


def is_single(evidence: Evidence) -> bool:
    """Whether it is of one node, which has an exact value in every row."""
    lone = evidence.everything.bit_count() == 1 and evidence.certain == evidence.everything
    return lone and evidence.rows > 0


def _has_gaps(evidence: Evidence) -> bool:
    return evidence.rows > 1 and bool(np.isnan(evidence.values).any())


def _goes_in_sequence(query: Query) -> bool:
    return query.sequential and query.hidden.bit_count() <= _MOST_FILTERED


def _easier(query: Query, evidence: Evidence, limit: float) -> Iterator[int]:
    """Sets of the targets that may have an exact answer, the largest first."""
    if query.sequential:
        if not np.isnan(evidence.values).any():
            below = as_set(
                i for i in query.order if query.ancestry[i] & query.bounded & query.free & ~(1 << i)
            )
            yield query.targets & ~below
        return
    shifted, small, count = query.targets & query.discrete, 0, query.targets.bit_count()
    for node in nodes_in(query.targets & query.hidden):
        if not query.supports[node] & query.switching:
            shifted |= 1 << node
        elif query.cells(query.supports[node] & query.free) * count <= limit:
            small |= 1 << node
    yield from (shifted | small, shifted, shifted & query.discrete)


def _solver(nodes: Nodes, kept_forms: Callable[[], PriorForms], *question: Any) -> Solver | None:
    try:
        return Solver(Plan(*question), nodes, kept_forms)
    except TooLargeError:
        return None


def alike(columns: Floats) -> list[Ints]:
    """The numbers of the columns that are equal, group by group."""
    groups: dict[bytes, list[int]] = {}
    for number, column in enumerate(columns.T):
        groups.setdefault(column.tobytes(), []).append(number)
    return [np.array(group) for group in groups.values()]
