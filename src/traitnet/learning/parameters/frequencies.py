"""Tables of probabilities from weighted counts."""

import math

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.learning.parameters.estimation import Family, FamilyRows, Fitting, listed
from traitnet.learning.scores.founders import state_chances
from traitnet.network.nodes import DiscreteNode, Node
from traitnet.network.nodes.configurations import check_table_size


def frequencies(family: Family, rows: FamilyRows, fitting: Fitting) -> list[Node]:
    """Counts, with a prior spread over configurations, and over states as in the pooled counts."""
    child, parents = family.child, tuple([locus.name for locus in family.loci])
    check_table_size(child.name, family.shape)
    shape = len(rows.weights), math.prod(family.shape[:-1]), len(child.states)
    counts, heads = np.zeros((shape[0], shape[1] * shape[2])), np.zeros(shape[:2])
    states, sizes, weights, seen = map(
        np.ascontiguousarray, (rows.states, family.shape, rows.weights, rows.seen)
    )
    _count(states, sizes, weights, seen, np.zeros((2, len(seen)), np.uint32), counts, heads)
    if child.founders and not parents:
        counts[:] = rows.weights @ state_chances(child, rows.states[-1]).T
    tables, few = counts.reshape(shape), heads < fitting.fewest_rows
    _smooth(tables, few, float(fitting.prior), not parents, np.empty(shape[2]))
    return [
        DiscreteNode(child.name, child.states, parents, tables[i], child.role, child.transform, x)
        for i, x in enumerate(listed(few))
    ]


@kernel
def _count(
    states: Floats, sizes: Ints, weights: Floats, seen: Bools, places: NDArray[np.uint32],
    counts: Floats, heads: Floats,
) -> None:  # fmt: skip
    """Add up each set's weights by cell, and its `FamilyRows.heads` by configuration."""
    configurations, cells = places[0], places[1]
    for node in range(len(sizes)):
        values, size = states[node], np.uint32(sizes[node])
        for row in range(len(cells)):
            configurations[row] = cells[row]
            cells[row] = cells[row] * size + np.int32(values[row])
    for number in range(len(weights)):
        own, table, people = weights[number], counts[number], heads[number]
        for row in range(len(cells)):
            table[cells[row]] += own[row]
            people[configurations[row]] += min(own[row], 1.0) * seen[row]


@kernel
def _smooth(tables: Floats, few: Bools, prior: float, is_root: bool, pooled: Floats) -> None:
    """Turn counts into probabilities. A configuration with too few rows gets the pooled ones."""
    sets, configurations, size = tables.shape
    for number in range(sets):
        table, everyone = tables[number], 0.0
        for state in range(size):
            count = 0.0
            for row in range(configurations):
                count += table[row, state]
            pooled[state] = count + prior / size + 1e-300
            everyone += pooled[state]
        for row in range(configurations):
            counts = table[row]
            borrows = (is_root or few[number, row]) if prior else _sum(counts) < 1e-9
            for state in range(size):
                share = pooled[state] / everyone
                count = share if borrows else counts[state] + prior / configurations * share
                counts[state] = count if count >= 1e-290 else 0.0
            total = _sum(counts)
            for state in range(size):
                counts[state] /= total


@kernel
def _sum(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
