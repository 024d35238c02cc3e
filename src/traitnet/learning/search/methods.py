"""The searches by name, and how hard each tries."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, require_choice, require_whole
from traitnet.learning.search.climb import best_move, climb
from traitnet.learning.search.exact import best_dag
from traitnet.learning.search.metropolis import walk
from traitnet.learning.search.order import order_search
from traitnet.learning.search.space import Space
from traitnet.learning.search.state import GAIN, flip, keep, restore
from traitnet.network.graph import Parents

Method = Literal["order", "hc", "tabu", "anneal", "beam", "exact", "pc", "mcmc"]

_MOST_BEAM_STEPS = 100  # per node
_HOTTEST, _COLDEST, _COOLING_STAGES = 30.0, 0.3, 40


@dataclass(frozen=True)
class Search:
    method: Method = "order"
    restarts: int | None = None  # by default, as suits the method and the number of nodes
    width: int = 10  # the length of the tabu list, or the graphs in a beam

    def __post_init__(self) -> None:
        require_choice("method", self.method, get_args(Method))
        require_whole("--restarts", self.restarts or 0, 0, 10**6)
        require_whole("--width", self.width, 1, 1000)
        if self.width != Search.width and self.method not in ("tabu", "beam"):
            raise InputError(f"--width is for the methods tabu and beam, not {self.method}.")
        if self.restarts is not None and self.method in ("beam", "exact", "pc", "mcmc"):
            raise InputError(f"The method {self.method} has no --restarts.")


def run(
    space: Space, search: Search, random: np.random.Generator, start: Parents | None = None
) -> None:
    """Leave the best graph found in the space."""
    space.start(random, None if search.method == "exact" else start)
    rows, graph, restarts = space.rows, space.graph, search.restarts
    if search.method == "exact":
        space.start(random, best_dag(space))
    elif search.method in ("hc", "tabu"):
        tabu = np.zeros(search.width if search.method == "tabu" else 0, dtype=np.int64)
        climb(
            rows,
            graph,
            (0 if len(tabu) else 10) if restarts is None else restarts,
            tabu,
            space.best,
        )
    elif search.method == "anneal":
        _anneal(space, restarts or 0)
    elif search.method == "beam":
        _beam(space, search.width)
    else:
        restarts = default_restarts(space.nodes) if restarts is None else restarts
        jumps = min(restarts, max(4, restarts // 25))
        kicks = (restarts - jumps) // (jumps + 1)
        order_search(rows, graph, space.rules.tiers, start is None, jumps, kicks, space.best)


def default_restarts(nodes: int) -> int:
    return max(20, min(500, 40_000 // nodes))


def _anneal(space: Space, restarts: int) -> None:
    """Heat a local optimum until it has clearly melted, then cool it slowly."""
    rows, graph, steps = space.rows, space.graph, 4 * space.nodes**2 + 2000
    record = climb(rows, graph, 0, np.zeros(0, dtype=np.int64), space.best)
    best = graph.families.copy()
    for _ in range(restarts + 1):
        hottest, melted = _COLDEST, 1.5 * graph.linked.sum() + space.nodes / 2
        while hottest < _HOTTEST and graph.linked.sum() < melted:
            hottest *= 1.2
            walk(rows, graph, steps // 4, hottest)
        for temperature in np.geomspace(hottest, _COLDEST, _COOLING_STAGES):
            walk(rows, graph, steps, temperature)
        if climb(rows, graph, 0, np.zeros(0, dtype=np.int64), space.best) > record:
            record = space.score
            keep(graph, best)
    restore(rows, graph, best)


class _Offer(NamedTuple):
    score: float
    families: Ints  # before the move
    parent: int
    child: int
    reverse: bool
    key: int


def _beam(space: Space, width: int) -> None:
    """Each graph of the beam offers its best moves uphill, and the best results form the next."""
    rows, graph = space.rows, space.graph
    record, best = space.score, graph.families.copy()
    beam = [(best, 0)]
    for _ in range(_MOST_BEAM_STEPS * space.nodes):
        offers: list[_Offer] = []
        for families, key in beam:
            restore(rows, graph, families)
            score = space.score
            while True:
                least = max(offers[-1].score - score, 0.0) if len(offers) == width else 0.0
                taken = np.array([offer.key for offer in offers], dtype=np.int64)
                gain, parent, child, reverse, after = best_move(
                    graph, rows.codes, key, taken, least
                )
                if parent < 0:
                    break
                offers.append(_Offer(score + gain, families, parent, child, reverse, after))
                offers = sorted(offers, key=lambda offer: -offer.score)[:width]
        beam = []
        for offer in offers:
            restore(rows, graph, offer.families)
            flip(rows, graph, offer.parent, offer.child)
            if offer.reverse:
                flip(rows, graph, offer.child, offer.parent)
            beam.append((graph.families.copy(), offer.key))
            if space.score > record + GAIN:
                record, best = space.score, beam[-1][0]
        if not beam:
            break
    restore(rows, graph, best)
