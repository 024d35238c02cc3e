"""The searches by name, and how hard each tries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, require_choice, require_whole
from traitnet.learning.options import DEFAULTS, Method
from traitnet.learning.search.climb import best_move, climb
from traitnet.learning.search.exact import best_dag
from traitnet.learning.search.metropolis import walk
from traitnet.learning.search.order import order_search
from traitnet.learning.search.space import Compiled, Space
from traitnet.learning.search.state import GAIN, flip, keep, restore
from traitnet.network.graph import Parents

_WITH_RESTARTS, _WITH_WIDTH = ("order", "hc", "tabu", "anneal"), ("tabu", "beam")
_MOST_BEAM_STEPS = 100  # per node
_HOTTEST, _COLDEST, _COOLING_STAGES = 30.0, 0.3, 40


@dataclass(frozen=True)
class Search:
    method: Method = DEFAULTS["method"]
    restarts: int | None = None  # by default, as suits the method and the number of nodes
    width: int = DEFAULTS["width"]  # the length of the tabu list, or the graphs in a beam

    def __post_init__(self) -> None:
        require_choice("method", self.method, get_args(Method))
        require_whole("--restarts", self.restarts or 0, 0, 10**6)
        require_whole("--width", self.width, 1, 1000)
        if self.width != Search.width and self.method not in _WITH_WIDTH:
            wide = " and ".join(_WITH_WIDTH)
            raise InputError(f"--width is for the methods {wide}, not {self.method}.")
        if self.restarts is not None and self.method not in _WITH_RESTARTS:
            raise InputError(f"The method {self.method} has no --restarts.")


def run(
    space: Space, search: Search, random: np.random.Generator, start: Parents | None = None
) -> None:
    """Leave the best graph found in the space."""
    space.start(random, start)
    if compiled := _COMPILED.get(search.method):
        space.improve(compiled(space, search))
    else:
        _STEPWISE[search.method](space, search)


def run_on_resamples(
    space: Space, search: Search, picks: Ints, randoms: Sequence[np.random.Generator]
) -> list[Parents]:
    """The best graph for each set of rows."""
    if space.scorer.only_counts and (compiled := _COMPILED.get(search.method)):
        space.fresh = True
        return space.resampled(compiled(space, search), picks, randoms)
    dags = list[Parents]()
    for rows, random in zip(picks, randoms, strict=True):
        space.resample(rows)
        run(space, search, random)
        dags.append(space.dag)
    return dags


def default_restarts(nodes: int) -> int:
    return max(20, min(500, 40_000 // nodes))


def _order(space: Space, search: Search) -> Compiled:
    restarts = default_restarts(space.nodes) if search.restarts is None else int(search.restarts)
    jumps = min(restarts, max(4, restarts // 25))
    kicks = (restarts - jumps) // (jumps + 1)
    return Compiled(order_search, (space.rules.tiers, space.fresh, jumps, kicks, space.best))


def _climb(space: Space, restarts: int = 0, tabu: int = 0) -> Compiled:
    return Compiled(climb, (int(restarts), np.zeros(tabu, dtype=np.int64), space.best))


def _hill_climb(space: Space, search: Search) -> Compiled:
    return _climb(space, 10 if search.restarts is None else search.restarts)


def _tabu(space: Space, search: Search) -> Compiled:
    return _climb(space, search.restarts or 0, search.width)


def _exact(space: Space, search: Search) -> None:
    space.move_to(None)  # its subsets are built on the required parents
    space.move_to(best_dag(space))


def _anneal(space: Space, search: Search) -> None:
    """Heat a local optimum until it has clearly melted, then cool it slowly."""
    rows, graph, steps = space.rows, space.graph, 4 * space.nodes**2 + 2000
    record = space.improve(_climb(space))
    best = graph.families.copy()
    for _ in range((search.restarts or 0) + 1):
        hottest, melted = _COLDEST, 1.5 * graph.linked.sum() + space.nodes / 2
        while hottest < _HOTTEST and graph.linked.sum() < melted:
            hottest *= 1.2
            walk(rows, graph, steps // 4, hottest)
        for temperature in np.geomspace(hottest, _COLDEST, _COOLING_STAGES):
            walk(rows, graph, steps, temperature)
        if space.improve(_climb(space)) > record:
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


def _beam(space: Space, search: Search) -> None:
    """Each graph of the beam offers its best moves uphill, and the best results form the next."""
    rows, graph, width = space.rows, space.graph, search.width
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
                gain, *move = best_move(graph, rows.codes, key, taken, least)
                if (offer := _Offer._make((score + gain, families, *move))).parent < 0:
                    break
                offers = sorted([*offers, offer], key=lambda offer: -offer.score)[:width]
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


# Each goes on from the space's graph, and leaves its best there.
_COMPILED: dict[Method, Callable[[Space, Search], Compiled]] = {
    "order": _order,
    "hc": _hill_climb,
    "tabu": _tabu,
    # These two make ensembles of their own, and use the default search where they need one graph.
    "pc": _order,
    "mcmc": _order,
}
_STEPWISE: dict[Method, Callable[[Space, Search], None]] = {
    "anneal": _anneal,
    "beam": _beam,
    "exact": _exact,
}
