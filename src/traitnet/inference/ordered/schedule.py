"""The order in which each row's nodes are visited, worked out for all rows at once.

A row falls into groups that share no unobserved node, and each group is a problem of its own.
Within one, a finding comes as early as the states that it depends on allow, so that later draws
already heed it. Nodes with no finding below them come last.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.evidence import Evidence
from traitnet.inference.query import Query
from traitnet.network.graph import nodes_in

# What a step does: a continuous node stays unobserved, a state is drawn, a liability is drawn.
HIDDEN, CHOOSES, DRAWS_LIABILITY = 1, 2, 4
_MOST_ENUMERATED = 512  # configurations: about as many as the fewest draws


class Schedule(NamedTuple):
    values: Floats  # (rows, nodes), NaN for no finding
    errors: Floats  # (nodes,): measurement SDs
    likelihoods: Floats  # (slots,)
    groups: Ints  # (rows, nodes): the group of each node that has a step

    # For each step:
    nodes: Ints
    flags: Ints
    earlier: Ints  # how many hidden nodes its group has before it

    # For each group:
    rows: Ints
    first: Ints  # its first step; one more entry ends the last group
    first_random: Ints  # the steps before this one are the same in every draw
    last_finding: Ints  # a step, or -1
    cells: Ints  # its configurations if all can be visited in turn, or 0 if it must be sampled
    switching: Bools  # whether covariances depend on the states that are drawn
    blind: Ints  # how many states it draws before its last finding


def schedule(query: Query, evidence: Evidence) -> Schedule:
    graph, count = query.graph, len(query.parents)
    values, errors = np.full((count, evidence.rows), np.nan), np.zeros(count)
    values[list(evidence.nodes)] = evidence.values
    errors[list(evidence.errors)] = list(evidence.errors.values())
    likelihoods = np.ones(graph.first_slots[-1])
    finding = ~np.isnan(values)
    unknown = ~finding | (errors > 0)[:, None]
    for node, likelihood in evidence.likelihoods.items():
        likelihoods[graph.slots_of([node])], finding[node] = likelihood, True
    finding[nodes_in(query.cut)] = False

    def among(nodes: int) -> Bools:
        return np.array([nodes >> node & 1 for node in range(count)], dtype=bool)[:, None]

    sizes, wanted = np.array(graph.sizes)[:, None], among(query.targets)
    hidden, free = unknown & (sizes == 0), unknown & (sizes > 0)
    arcs = [(parent, child) for child in query.order for parent in query.parents[child]]
    tails, heads = np.array(arcs, dtype=np.intp).reshape(-1, 2).T
    informed, visited = finding.copy(), finding | wanted & ~among(query.cut)
    for parent, child in reversed(arcs):
        informed[parent] |= informed[child] & unknown[parent]
        visited[parent] |= visited[child] & unknown[parent]
    live = unknown[tails] & visited[heads]  # (arcs, rows)

    def any_at(ends: Ints, chosen: Bools) -> Bools:
        found, (arc, row) = np.zeros(values.shape, dtype=bool), np.nonzero(chosen)
        found[ends[arc], row] = True
        return found

    needed = finding | any_at(tails, live)
    liability = among(graph.ordered) & needed & any_at(heads, live & hidden[tails])
    flags = HIDDEN * hidden + CHOOSES * (free & needed) + DRAWS_LIABILITY * liability
    selects = [i < graph.switches[c] for c in query.order for i in range(len(query.parents[c]))]
    regressions = among(graph.ordered) | (sizes == 0)
    switched = any_at(heads, live & np.array(selects, dtype=bool)[:, None]) & regressions

    place = np.zeros(count, dtype=np.intp)
    place[query.order] = 1 + np.arange(len(query.order))
    level = np.where(free, place[:, None], 0)  # the last free node on which each depends
    for parent, child in arcs:
        np.maximum(level[child], level[parent] * unknown[parent], out=level[child])
    rank = 3 * level + np.where(free, 0, 1 + (sizes > 0)) + 3 * (count + 1) * ~informed

    nodes, rows = np.nonzero(visited)
    labels = _labels(tails, heads, live, count)[nodes, rows]
    order = np.lexsort((place[nodes], rank[nodes, rows], labels))
    nodes, rows, labels = nodes[order], rows[order], labels[order]
    opens = np.diff(labels, prepend=-1) != 0
    first, group = np.append(np.flatnonzero(opens), len(nodes)), opens.cumsum() - 1
    starts, steps, flags = first[:-1], np.arange(len(nodes)), flags[nodes, rows]
    groups = np.zeros((evidence.rows, count), dtype=np.intp)
    groups[rows, nodes] = group

    def total(each: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(group, each, len(starts)), dtype=float)

    # A group's last liability is of use only to the hidden nodes that are asked about.
    is_hidden = flags & HIDDEN > 0
    flags[first[1:][total(is_hidden & wanted[nodes, 0]) == 0] - 1] &= ~DRAWS_LIABILITY
    chooses, earlier = flags & CHOOSES > 0, is_hidden.cumsum() - is_hidden
    cells = np.exp(total(np.log(np.where(chooses, sizes[nodes, 0], 1))).clip(max=50)).round()
    exact = (cells <= _MOST_ENUMERATED) & (total(flags & DRAWS_LIABILITY > 0) == 0)
    last_finding = np.maximum.reduceat(np.where(finding[nodes, rows], steps, -1), starts)
    return Schedule(
        np.ascontiguousarray(values.T),
        errors,
        likelihoods,
        groups,
        nodes,
        flags,
        earlier - earlier[starts][group],
        rows[starts],
        first,
        np.minimum.reduceat(np.where(flags > HIDDEN, steps, first[group + 1]), starts),
        last_finding,
        np.where(exact, cells, 0).astype(np.intp),
        total(switched[nodes, rows]) > 0,
        total(chooses & (steps < last_finding[group])).astype(np.intp),
    )


def _labels(tails: Ints, heads: Ints, live: Bools, count: int) -> Ints:
    """(nodes, rows): equal for the nodes of one row that its live arcs join."""
    rows, (arc, row) = live.shape[1], np.nonzero(live)
    one, other = tails[arc] * rows + row, heads[arc] * rows + row
    labels = np.arange(count * rows)
    while (labels[one] != labels[other]).any():
        least = np.minimum(labels[one], labels[other])
        np.minimum.at(labels, np.append(labels[one], labels[other]), np.append(least, least))
        while (labels != (further := labels[labels])).any():
            labels = further
    return labels.reshape(count, rows)
