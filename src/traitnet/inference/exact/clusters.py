"""The compiled sum over one row's unknown nodes.

Unknown nodes that share a family form a cluster, and clusters are independent. A cluster's Gaussian
equations are rotated into a triangle without square roots (Gentleman 1973), with a column for each
unknown trait and for each indicator of an unknown genotype that shifts them. That integrates the
traits out, and leaves a few squares to add up in each state of the discrete nodes.
"""

import math
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import inlined_kernel, kernel
from traitnet.inference.flat import Flat, given_parents, has_liability, interval

# A node's kind in one row. Within a cluster, columns and levels follow in this order.
_TRAIT, _TARGET, _SHIFTING, _PLAIN, _SWITCHING, _UNVISITED, _KNOWN = range(7)
_LEAST_CHANCE = 1e-100  # of a liability's interval; further out, its moments lose digits
_NEGLIGIBLE = 1e-280
_WORK_PER_STATE = 16  # cells of the equations that take as long to rotate as a state to visit


class Space(NamedTuple):
    """Scratch. Each discrete node of a cluster is a level of a counter; the first is fastest."""

    values: Floats  # by node; an unknown trait counts as 0
    kinds: Ints
    pending: Ints  # 1 if the node's family has yet to be counted
    columns: Ints  # a trait's, or a genotype's first indicator's
    levels: Ints
    members: Ints  # the cluster's unknown nodes
    equations: Ints  # its families that have an unknown trait
    tables: Ints  # its other families
    table_levels: Ints  # the fastest that each depends on
    sums: Floats  # by level: the log weight of it and all slower ones
    point: Floats  # by column: the value of each indicator, and 1 for the constant
    equation: Floats
    precisions: Floats
    triangle: Floats  # (columns, columns), with ones left out of its diagonal


class Cluster(NamedTuple):
    members: int
    traits: int
    equations: int
    tables: int
    liability: int  # the ordered node that has an equation, or -1. Its column follows the traits'


@inlined_kernel
def _member(flat: Flat, family: int, place: int) -> int:
    """The parent at this place; after the last one, the child."""
    return flat.parents[place] if place < flat.first_parent[family + 1] else family


@kernel
def _gather(flat: Flat, space: Space, start: int, target: int) -> Cluster:
    """The cluster of an unknown node. It has no members if two liabilities are in its equations."""
    kinds, members = space.kinds, space.members
    members[0], kinds[start] = start, _PLAIN if flat.sizes[start] else _TRAIT
    count, done, traits, equations, tables, liability, liabilities = 1, 0, 0, 0, 0, -1, 0
    while done < count:
        node, done = members[done], done + 1
        for child in range(flat.first_child[node], flat.first_child[node + 1] + 1):
            family = flat.children[child] if child < flat.first_child[node + 1] else node
            if not space.pending[family]:
                continue
            space.pending[family], has_trait = 0, False
            for place in range(flat.first_parent[family], flat.first_parent[family + 1] + 1):
                other = _member(flat, family, place)
                if kinds[other] == _UNVISITED:
                    members[count], kinds[other] = other, _PLAIN if flat.sizes[other] else _TRAIT
                    count += 1
                has_trait |= kinds[other] == _TRAIT
            if not has_trait:
                space.tables[tables], tables = family, tables + 1
                continue
            space.equations[equations], equations = family, equations + 1
            if flat.sizes[family]:
                liability, liabilities = family, liabilities + 1
            for place in range(flat.first_parent[family], flat.first_slope[family]):
                other = flat.parents[place]
                if kinds[other] < _SWITCHING:
                    kinds[other] = _SWITCHING if place < flat.first_shift[family] else _SHIFTING
    # Traits with few children go first, which keeps the triangle sparse.
    keys = space.columns
    for i in range(count):
        node = members[i]
        traits += kinds[node] == _TRAIT
        if node == target and kinds[node] == _TRAIT:
            kinds[node] = _TARGET
        keys[node] = kinds[node] * len(kinds) + flat.first_child[node + 1] - flat.first_child[node]
        place = i
        while place and keys[members[place - 1]] > keys[node]:
            members[place], place = members[place - 1], place - 1
        members[place] = node
    return Cluster(count if liabilities < 2 else 0, traits, equations, tables, liability)


@kernel
def _lay_out(flat: Flat, space: Space, cluster: Cluster, most_states: int) -> int:
    """Give out columns and levels. Returns the constant's column, or -1 if the work is too much."""
    column, states, switched = cluster.traits + (cluster.liability >= 0), 1.0, 1.0
    for i in range(cluster.members):
        node = space.members[i]
        size, kind = max(flat.sizes[node], 1), space.kinds[node]
        space.columns[node] = i if i < cluster.traits else column
        space.levels[node] = i - cluster.traits
        column += size - 1 if kind == _SHIFTING else 0
        states, switched = states * size, switched * (size if kind == _SWITCHING else 1)
    for i in range(cluster.tables):
        family, level = space.tables[i], cluster.members
        for place in range(flat.first_parent[family], flat.first_parent[family + 1] + 1):
            other = _member(flat, family, place)
            level = level if space.kinds[other] == _KNOWN else min(level, space.levels[other])
        space.table_levels[i] = level
    work = max(states, switched * cluster.equations * column / _WORK_PER_STATE)
    return column if cluster.members and work <= most_states and column < len(space.point) else -1


@kernel
def _triangulate(flat: Flat, space: Space, cluster: Cluster, last: int) -> float:
    """Returns the log of what the shifting genotypes do not change. They must be in state 0."""
    equation, precisions, values, total = space.equation, space.precisions, space.values, 0.0
    for i in range(last + 1):
        precisions[i] = equation[i] = space.point[i] = 0.0
        for j in range(i + 1, last + 1):
            space.triangle[i, j] = 0.0
    space.point[last] = 1.0
    for family in space.equations[: cluster.equations]:
        row, mean = given_parents(flat, family, values)
        equation[last] = -mean
        if family == cluster.liability:
            equation[cluster.traits] = 1.0
        elif space.kinds[family] == _KNOWN:
            equation[last] += values[family]
        else:
            equation[space.columns[family]] = 1.0
        for i in range(flat.first_shift[family], flat.first_parent[family + 1]):
            parent, place = flat.parents[i], flat.places[i]
            if space.kinds[parent] <= _TARGET:
                equation[space.columns[parent]] = -flat.numbers[row + place]
            for state in range(1, flat.sizes[parent] if space.kinds[parent] == _SHIFTING else 0):
                shift = flat.numbers[place + state] - flat.numbers[place]
                equation[space.columns[parent] + state - 1] = -shift
        weight = 1 / flat.numbers[row + 1]
        total += math.log(weight / math.tau) / 2
        for i in range(last + 1):
            entry, equation[i] = equation[i], 0.0
            if weight * entry * entry > _NEGLIGIBLE:
                precision = precisions[i] + weight * entry * entry
                keep, gain = precisions[i] / precision, weight * entry / precision
                precisions[i], weight = precision, weight * keep
                ours, theirs = equation[i + 1 : last + 1], space.triangle[i, i + 1 :]
                for j in range(len(ours)):
                    ours[j], theirs[j] = (
                        ours[j] - entry * theirs[j],
                        keep * theirs[j] + gain * ours[j],
                    )
    for i in range(cluster.traits + (cluster.liability >= 0)):
        total -= math.log(precisions[i] / math.tau) / 2 if precisions[i] else np.nan
    return total - float(precisions[last]) / 2


@inlined_kernel
def _rest(space: Space, column: int, last: int) -> float:
    """What the later columns add to a row of the triangle."""
    total = 0.0
    for j in range(column + 1, last + 1):
        total += space.triangle[column, j] * space.point[j]
    return total


@kernel
def _log_density(flat: Flat, node: int, values: Floats) -> float:
    """NaN if an ordered node's state is too far out."""
    row, mean = given_parents(flat, node, values)
    if flat.sizes[node] and not has_liability(flat, node):
        return float(flat.numbers[row + int(values[node])])
    variance = flat.numbers[row + 1]
    if not flat.sizes[node]:
        return float(-((values[node] - mean) ** 2 / variance + math.log(math.tau * variance)) / 2)
    chance = interval(flat, node, int(values[node]), mean, variance)[2]
    return math.log(chance) if chance > _LEAST_CHANCE else np.nan


@inlined_kernel
def _truncate(flat: Flat, space: Space, cluster: Cluster, last: int) -> tuple[float, float]:
    """The log chance of the liability's state and its variance there; its mean joins the point."""
    column, node = cluster.traits, cluster.liability
    mean, variance = -_rest(space, column, last), 1 / space.precisions[column]
    low, high, chance = interval(flat, node, int(space.values[node]), mean, variance)
    if not chance > _LEAST_CHANCE:
        return np.nan, 0.0
    low, high, scale = max(low, -99.0), min(high, 99.0), chance * math.sqrt(math.tau)
    below, above = math.exp(-low * low / 2) / scale, math.exp(-high * high / 2) / scale
    space.point[column] = mean + math.sqrt(variance) * (below - above)
    left = 1 + low * below - high * above - (below - above) ** 2
    return math.log(chance), variance * max(left, 0.0)


@kernel
def _sum_states(
    flat: Flat, space: Space, cluster: Cluster, last: int, target: int, parts: Floats
) -> tuple[float, int]:
    """The cluster's log evidence, and how many of the `parts` it wrote: none, without a target."""
    values, sums, levels = space.values, space.sums, cluster.members - cluster.traits
    discrete = space.members[cluster.traits :]
    changed, count, top, total = levels, 0, -np.inf, 0.0
    while True:
        if changed == levels or space.kinds[discrete[changed]] == _SWITCHING:
            sums[levels], changed = _triangulate(flat, space, cluster, last), levels - 1
        for level in range(changed, -1, -1):
            node, log = discrete[level], sums[level + 1]
            for state in range(
                flat.sizes[node] - 1 if space.kinds[node] == _SHIFTING else 0, 0, -1
            ):
                column = space.columns[node] + state - 1
                space.point[column] = 1.0 * (values[node] == state)
                gap = space.point[column] + _rest(space, column, last)
                log -= space.precisions[column] * gap * gap / 2
            for i in range(cluster.tables):
                if space.table_levels[i] == level:
                    log += _log_density(flat, space.tables[i], values)
            sums[level] = log
        log, spread = sums[0], 0.0
        if cluster.liability >= 0:
            log_chance, spread = _truncate(flat, space, cluster, last)
            log += log_chance
        if log > top:
            top, total = log, 1 + total * math.exp(top - log)
        elif log != -np.inf:
            total += math.exp(log - top)
        if target >= 0:
            mean, variance, column = values[target], 0.0, cluster.traits - 1
            if not flat.sizes[target]:
                mean = -_rest(space, column, last)
                variance = 1 / space.precisions[column]
                variance += spread * space.triangle[column, column + 1] ** 2
            parts[count, 0], parts[count, 1], parts[count, 2] = log, mean, variance
            count += 1
        changed = 0
        while changed < levels and values[discrete[changed]] == flat.sizes[discrete[changed]] - 1:
            values[discrete[changed]], changed = 0.0, changed + 1
        if changed == levels:
            return top + math.log(total), count
        values[discrete[changed]] += 1


@kernel
def sum_rows(
    flat: Flat, order: Ints, space: Space, table: Floats, target: int, most_states: Ints,
    logs: Floats, counts: Ints, parts: Floats,
) -> int:  # fmt: skip
    """Each row's log evidence, or NaN if it is beyond this method. Returns how many rows are done.

    `table` is (rows, nodes), with NaN for what is unknown. For each state of the target's cluster,
    a row adds its log weight and the target's mean and variance to `parts`, while there is room.
    """
    used = 0
    for row in range(len(table)):
        if used + most_states[row] > len(parts):
            return row
        for node in order[::-1]:
            known = not math.isnan(table[row, node])
            needed = known or node == target
            for child in range(flat.first_child[node], flat.first_child[node + 1]):
                if needed:
                    break
                needed = space.pending[flat.children[child]] > 0
            space.values[node] = table[row, node] if known else 0.0
            space.kinds[node], space.pending[node] = _KNOWN if known else _UNVISITED, needed
        total, count = 0.0, 0
        for node in order:
            if space.kinds[node] == _UNVISITED and space.pending[node] and not math.isnan(total):
                waiting = target >= 0 and space.pending[target] > 0
                cluster = _gather(flat, space, node, target)
                last = _lay_out(flat, space, cluster, most_states[row])
                own = target if waiting and not space.pending[target] else -1
                log, written = np.nan, 0
                if last >= 0:
                    log, written = _sum_states(flat, space, cluster, last, own, parts[used:])
                total, count = total + log, count + written
        for node in order:
            if space.pending[node]:
                total += _log_density(flat, node, space.values)
        logs[row], counts[row], used = total, count, used + count
    return len(table)
