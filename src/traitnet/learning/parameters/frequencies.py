"""Tables of probabilities from weighted counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import kernel
from traitnet._core.frozen import quick_constructor
from traitnet.data.dataset import Variable
from traitnet.learning.parameters.batch import CHILD, COUNT, PARENTS, SET, Job, Rows, packed
from traitnet.learning.parameters.estimation import LONE, Family, FamilyRows, Fitting, flagged
from traitnet.learning.scores.founders import state_chances
from traitnet.network.nodes import DiscreteNode, Node
from traitnet.network.nodes.configurations import MAX_TABLE_CELLS, check_table_size

_node = quick_constructor(DiscreteNode)


def frequencies(family: Family, rows: FamilyRows, fitting: Fitting) -> list[Node]:
    """A lone family's table for each set of weights."""
    child = len(family.loci)
    jobs = [(number, child, range(child)) for number in range(len(rows.weights))]
    data = Rows.of(rows.states, rows.weights, rows.seen[None])
    return tables([*family.loci, family.child], data, jobs, fitting)


def tables(
    variables: Sequence[Variable], rows: Rows, jobs: Sequence[Job], fitting: Fitting
) -> list[Node]:
    """Counts, with a prior spread over configurations, and over states as in the pooled counts."""
    sizes, name_of = [len(v.states) for v in variables], [v.name for v in variables].__getitem__
    cells, lines = [0], [0]  # where each table starts, and each one's configurations
    for _, child, parents in jobs:
        configurations = 1
        for parent in parents:
            configurations *= sizes[parent]
        if configurations * sizes[child] > MAX_TABLE_CELLS:
            check_table_size(name_of(child), [configurations, sizes[child]])
        cells.append(cells[-1] + configurations * sizes[child])
        lines.append(lines[-1] + configurations)
    starts, counts, heads = np.array([cells, lines]), np.zeros(cells[-1]), np.zeros(lines[-1])
    plan, places = packed(jobs), np.empty((2, rows.matrix.shape[1]), np.uint32)
    _count(*rows, np.array(sizes), plan, starts, places, counts, heads)
    if any(variable.founders for variable in variables):
        for (number, child, parents), start in zip(jobs, cells, strict=False):
            if variables[child].founders and not parents:
                own = rows.weights[number] * rows.used_by(number, child)
                chances = state_chances(variables[child], rows.matrix[child])
                counts[start : start + sizes[child]] = chances @ own
    few = heads < fitting.fewest_rows
    _smooth(plan, starts, counts, few, float(fitting.prior), np.empty(max(sizes)))

    counts.setflags(write=False)
    nodes: list[Node] = []
    each = zip(jobs, cells, cells[1:], flagged(few, starts[1]), strict=False)
    for (_, child, parents), start, stop, lent in each:
        v, table = variables[child], counts[start:stop].reshape(-1, sizes[child])
        named = tuple(map(name_of, parents)) if parents else ()
        nodes.append(_node(v.name, v.states, named, table, v.role, v.transform, lent))
    return nodes


@kernel
def _count(
    matrix: Floats, weights: Floats, seen: Bools, used: Bools, sizes: Ints, plan: Ints,
    starts: Ints, places: NDArray[np.uint32], counts: Floats, heads: Floats,
) -> None:  # fmt: skip
    """Add up each job's weights by cell, and its `FamilyRows.heads` by configuration."""
    configurations, cells = places[0], places[1]
    for job in range(starts.shape[1] - 1):
        number, child, count = plan[SET], plan[CHILD], plan[COUNT]
        for row in range(len(cells)):
            cells[row] = 0
        for i in range(count + 1):
            node = plan[PARENTS + i] if i < count else child
            values, size = matrix[node], np.uint32(sizes[node])
            for row in range(len(cells)):
                configurations[row] = cells[row]
                cells[row] = cells[row] * size + np.int32(values[row])
        own, known = weights[number], seen[child % len(seen)]
        kept = used[number % len(used), child % used.shape[1]]
        table, people = counts[starts[0, job] :], heads[starts[1, job] :]
        for row in range(len(cells)):
            weight = own[row] * kept[row]
            table[cells[row]] += weight
            if people[configurations[row]] < LONE:  # more make no difference, and would be slow
                people[configurations[row]] += min(weight, 1.0) * known[row]
        plan = plan[PARENTS + count :]


@kernel
def _smooth(
    plan: Ints, starts: Ints, counts: Floats, few: Bools, prior: float, pooled: Floats
) -> None:
    """Turn counts into probabilities. A configuration with too few rows gets the pooled ones."""
    for job in range(starts.shape[1] - 1):
        table, first = counts[starts[0, job] : starts[0, job + 1]], starts[1, job]
        configurations, is_root = starts[1, job + 1] - first, plan[COUNT] == 0
        size, everyone = len(table) // configurations, 0.0
        for state in range(size):
            count = 0.0
            for row in range(configurations):
                count += table[row * size + state]
            pooled[state] = count + prior / size + 1e-300
            everyone += pooled[state]
        for row in range(configurations):
            line = table[row * size : (row + 1) * size]
            borrows = (is_root or few[first + row]) if prior else _sum(line) < 1e-9
            for state in range(size):
                share = pooled[state] / everyone
                count = share if borrows else line[state] + prior / configurations * share
                line[state] = count if count >= 1e-290 else 0.0
            total = _sum(line)
            for state in range(size):
                line[state] /= total
        plan = plan[PARENTS + plan[COUNT] :]


@kernel
def _sum(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total
