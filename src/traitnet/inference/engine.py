"""The way into inference: exact if the tables fit the memory budget, otherwise sampled."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, require_whole
from traitnet._core.streams import check_seed
from traitnet.inference.beliefs import Beliefs, lines_of
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.plan import Exact, TooLargeError
from traitnet.inference.query import Query
from traitnet.inference.sampling.particles import ISLANDS
from traitnet.inference.sampling.sampled import MOST_ROWS, sampled_beliefs
from traitnet.network.graph import nodes_in
from traitnet.network.network import Network

DEFAULT_MEMORY = "1GB"
_FEWEST_ROWS = 21  # at once, memory permitting: rows share variances, and fill vector instructions
_CELLS_AT_ONCE = 2**21  # more rows at once than this gain nothing, and leave the processor's cache
_PLANNING_CELLS = 3_000  # per node: the table work that takes as long as making a new plan
_SIDE_SHARE = 1 / 8  # of the budget, for exact answers beside sampled ones
_UNITS = {"": 2**30, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


@dataclass(frozen=True)
class Budget:
    memory: float = 2**30  # bytes, for the tables of one query
    draws: int | None = None  # by default, as many as the network's size allows
    seed: int = 0

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.draws is not None:
            require_whole("--draws", self.draws, 2 * ISLANDS, 10**7)


def parse_memory(size: str | float) -> float:
    """Bytes, from a size such as `500MB` or a plain number of gigabytes."""
    found = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?) *(?:([kmgt])i?b?)?", str(size).strip().lower())
    if not found:
        raise InputError(f"--memory is {size!r}. Give a size such as 500MB or 4GB.")
    return float(found[1]) * _UNITS[found[2] or ""]


def infer(
    network: Network, evidence: Evidence, budget: Budget, targets: int | None = None
) -> Beliefs:
    """Beliefs about the targets for each row; by default, about all that the evidence can move."""
    beliefs = None
    for rows, part, plan in batches(network, evidence, budget.memory, targets):
        if plan:
            found = plan.beliefs(part)
        else:
            found = _partly_sampled(Query.of(network, part, targets), part, budget)
        if len(rows) == evidence.rows:
            return found
        beliefs = beliefs or Beliefs.blank(network, evidence.rows)
        beliefs.put(rows, found)
    return beliefs or Beliefs.blank(network, 0)


def _partly_sampled(query: Query, evidence: Evidence, budget: Budget) -> Beliefs:
    """Targets whose own tables are small stay exact."""
    network, limit = query.network, budget.memory / 8 * _SIDE_SHARE / evidence.rows
    shifted, small = query.targets & query.discrete, 0
    for node in nodes_in(query.targets & query.hidden):
        if not query.supports[node] & query.switching:
            shifted |= 1 << node
        elif query.cells(query.supports[node] & query.free) * query.targets.bit_count() <= limit:
            small |= 1 << node
    for easy in dict.fromkeys((shifted | small, shifted, shifted & query.discrete)):
        if easy and (plan := _plan(Query.of(network, evidence, easy), limit, None)):
            rest = Query.of(network, evidence, query.targets & ~easy)
            beliefs = plan.beliefs(evidence)
            sampled = sampled_beliefs(rest, evidence, budget.draws, budget.seed)
            lines = lines_of(network, nodes_in(rest.targets))
            beliefs.moments[:, lines], beliefs.draws = sampled.moments[:, lines], sampled.draws
            return beliefs
    return sampled_beliefs(query, evidence, budget.draws, budget.seed)


def batches(
    network: Network,
    evidence: Evidence,
    memory: float,
    targets: int | None,
    families: Sequence[int] | None = None,
) -> Iterator[tuple[Ints, Evidence, Exact | None]]:
    """Rows to answer together, their evidence, and their exact plan if one fits the memory."""
    query = Query.of(network, evidence, targets)
    has_gaps = evidence.rows > 1 and np.isnan(evidence.values).any()
    # One plan can serve rows with different gaps, but its tables are as large as all gaps together.
    if has_gaps:
        limit = min(memory / 8, _PLANNING_CELLS * len(query.order))
    else:  # with nothing to sample, every table is one number and any budget will do
        limit = memory / 8 if query.free else np.inf
    plan = _plan(query, limit, families, 1 << evidence.rows.bit_length() - 1)
    if has_gaps and not plan:
        for rows in _alike(np.isnan(evidence.values)):
            for own, *rest in batches(network, evidence.take(rows), memory, targets, families):
                yield rows[own], *rest  # type: ignore[misc]
    elif plan:
        cells = max(plan.cells, 1)
        at_once = max(_CELLS_AT_ONCE // cells, _FEWEST_ROWS)
        at_once = max(1, min(at_once, int(memory / 8 // cells)))
        if at_once >= evidence.rows:
            yield np.arange(evidence.rows), evidence, plan
            return
        for start in range(0, evidence.rows, at_once):
            rows = np.arange(start, min(start + at_once, evidence.rows))
            yield rows, evidence.rows_at(rows), plan
    else:
        discrete = [bool(network.sizes[node]) for node in evidence.nodes]
        for alike in _alike(evidence.values[discrete]):
            for start in range(0, len(alike), MOST_ROWS):
                rows = alike[start : start + MOST_ROWS]
                yield rows, evidence.rows_at(rows), None


def _plan(
    query: Query, limit: float, families: Sequence[int] | None, uses: int = 1
) -> Exact | None:
    key = limit, uses, None if families is None else tuple(families)
    if key not in query.plans:
        try:
            query.plans[key] = Exact(query, limit, families, uses)
        except TooLargeError:
            query.plans[key] = None
    plan: Exact | None = query.plans[key]
    return plan


def _alike(columns: Floats) -> list[Ints]:
    """The numbers of the columns that are equal, group by group."""
    groups: dict[bytes, list[int]] = {}
    for number, column in enumerate(columns.T):
        groups.setdefault(column.tobytes(), []).append(number)
    return [np.array(group) for group in groups.values()]
