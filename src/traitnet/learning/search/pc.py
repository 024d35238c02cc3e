"""PC-stable (Colombo and Maathuis 2014): edges go where a test finds no dependence."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.network.constraints import Rules
from traitnet.network.equivalence import Pattern
from traitnet.network.graph import Parents, as_set, nodes_in

# The p-values of a node against several others, given a set.
Test = Callable[[int, list[int], Sequence[int]], Floats]

_MOST_SETS = 2000  # per node and size of set: a hub's strongest neighbours come first


def pc_dag(test: Test, discrete: Bools, rules: Rules, alpha: float) -> list[list[int]]:
    """A DAG in the class that the tests point to, or the nearest that there is."""
    linked, weakest, separators = _skeleton(test, discrete, rules, alpha)
    count = len(linked)
    pairs = sorted(np.argwhere(np.triu(linked)).tolist(), key=lambda pair: weakest[*pair])
    pattern = Pattern.of(count, np.argwhere(rules.required.T).tolist(), pairs)
    for one, other in pairs:
        for parent, child in ((one, other), (other, one)):
            if pattern.undirected_at[parent] >> child & 1 and rules.settles(parent, child):
                if pattern.leads(child, parent):
                    pattern.unlink(parent, child)
                else:
                    pattern.orient(parent, child)

    colliders = [
        (max(weakest[middle, a], weakest[middle, b]), middle, a, b)
        for middle in range(count)
        for a, b in combinations(nodes_in(pattern.near(middle)), 2)
        if (a, b) in separators and not separators[a, b] >> middle & 1
    ]
    # Where tests disagree, the collider of the firmer edges wins.
    for _, middle, *spouses in sorted(colliders):
        if not any(pattern.leads(middle, spouse) for spouse in spouses):
            for spouse in spouses:
                pattern.orient(spouse, middle)

    return _within(rules, pattern.extension(range(count), force=True) or [], weakest)


def _within(rules: Rules, dag: Parents, weakest: Floats) -> list[list[int]]:
    """The firmest edges that there is room for. One that would lead back a tier is turned."""
    kept, leads_back = [list[int]() for _ in dag], rules.leads_back(dag)
    arcs = ((child, parent) for child, parents in enumerate(dag) for parent in parents)
    for child, parent in sorted(arcs, key=lambda arc: (not rules.required[arc], weakest[arc])):
        if leads_back and rules.below(kept, child)[parent]:
            child, parent = parent, child
            if not rules.allowed[child, parent]:
                continue
        if rules.has_room(kept[child], parent):
            kept[child].append(parent)
    return [sorted(parents) for parents in kept]


def _skeleton(
    test: Test, discrete: Bools, rules: Rules, alpha: float
) -> tuple[Bools, Floats, dict[tuple[int, int], int]]:
    """The links, each pair's largest p-value, and the set that gave it for pairs that are apart."""
    linked, fixed = rules.allowed | rules.allowed.T, rules.required | rules.required.T
    weakest, separators = np.zeros(linked.shape), {}
    size = 0
    while linked.sum(axis=1).max() > size:
        # Each size works from the neighbours as they stood before it, so order does not matter.
        near, firmness = linked.copy(), weakest.copy()
        for node in range(len(linked)):
            # Its parents are enough to separate a node from any that is not below it.
            neighbours = np.flatnonzero(near[node] & (discrete | ~discrete[node]))
            neighbours = neighbours[np.argsort(firmness[node, neighbours], kind="stable")]
            doubtful = neighbours[~fixed[node, neighbours]].tolist()
            pool = neighbours[rules.allowed[node, neighbours]].tolist()
            for given in islice(_strongest_first(pool, size), _MOST_SETS):
                others = [other for other in doubtful if other not in given]
                if not others:
                    continue
                p_values = test(node, others, given)
                for place in np.flatnonzero(p_values > weakest[node, others]).tolist():
                    other = others[place]
                    weakest[node, other] = weakest[other, node] = p_values[place]
                    if p_values[place] > alpha:
                        linked[node, other] = linked[other, node] = False
                        separators[min(node, other), max(node, other)] = as_set(given)
                        doubtful.remove(other)
        size += 1
    return linked, weakest, separators


def _strongest_first(pool: list[int], size: int) -> Iterator[tuple[int, ...]]:
    """All sets of this size, those within the first k nodes before any with a later one."""
    if not size:
        yield ()
        return
    for last in range(size - 1, len(pool)):
        for rest in combinations(pool[:last], size - 1):
            yield (*rest, pool[last])
