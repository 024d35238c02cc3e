"""The nodes of many graphs, from data without gaps."""

from collections.abc import Sequence

from traitnet._core.arrays import Bools, Floats
from traitnet.data.dataset import Variable
from traitnet.learning.parameters.batch import Job, Rows
from traitnet.learning.parameters.estimation import LONE, Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_families
from traitnet.learning.parameters.frequencies import tables
from traitnet.learning.parameters.regressions import Regressions
from traitnet.network.graph import Parents
from traitnet.network.nodes import Node


def fit_graphs(
    variables: Sequence[Variable],
    matrix: Floats,
    dags: Sequence[Parents],
    weights: Floats,
    fitting: Fitting,
    seen: Bools | None = None,
    used: Sequence[Bools] = (),
) -> list[tuple[Node, ...]]:
    """As `fit_families`, for all nodes. All tables take one pass, as do ordinary regressions."""
    rows, nodes = Rows.of(matrix, weights, seen, used), range(len(variables))
    tabled = [i for i in nodes if variables[i].tabled]
    linear = [i for i in nodes if not variables[i].states]
    found: list[dict[int, Node]] = [{} for _ in dags]

    def jobs_of(children: list[int]) -> list[Job]:
        return [(number, i, dag[i]) for number, dag in enumerate(dags) for i in children]

    if tabled:
        fits = iter(tables(variables, rows, jobs_of(tabled), fitting))
        found = [dict(zip(tabled, fits, strict=False)) for _ in dags]
    jobs = jobs_of(linear)
    if fitting.local == "full":
        jobs = [job for job in jobs if not any(variables[i].states for i in job[2])]
    if jobs:
        regressions = Regressions(variables, rows, jobs, fitting.local, LONE).nodes()
        for (number, child, _), node in zip(jobs, regressions, strict=True):
            if node:
                found[number][child] = node
    if any(len(some) < len(nodes) for some in found):
        left = [
            {i: dag[i] for i in nodes if i not in x} for dag, x in zip(dags, found, strict=True)
        ]
        rest = fit_families(variables, matrix, left, weights, fitting, seen, used)
        found = [some | more for some, more in zip(found, rest, strict=True)]
    return [tuple(map(some.__getitem__, nodes)) for some in found]
