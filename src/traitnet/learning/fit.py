"""A network from data and a structure that the user gives."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from traitnet._core.errors import InputError, listing, log, unknown
from traitnet.data.dataset import Dataset, Variable
from traitnet.learning.parameters.assembly import Assembly, parents_first
from traitnet.learning.recipe import Recipe
from traitnet.learning.redundancy import redundancy
from traitnet.learning.scores.score import outlier_costs
from traitnet.network.checks import check_node_count, outcome_parent_error
from traitnet.network.equivalence import Pattern
from traitnet.network.graph import Parents, topological_order
from traitnet.network.network import Network
from traitnet.network.nodes.discrete import continuous_parent_error
from traitnet.network.structure import Edge, Structure


def fit(data: Dataset, structure: Structure, recipe: Recipe) -> Network:
    """Columns that the structure does not name become nodes without edges."""
    for name in structure.nodes:
        if name not in data.names:
            raise unknown("column", name, data.names, "the data, but the structure names it")
    check_node_count(len(data.variables))
    data = data.sorted()
    reasons = redundancy(data.variables, data.matrix(), structure.nodes).reasons
    unfit = [
        name
        for name, why in reasons.items()
        if why == "has no values"
        or (why == "is constant" and _rank(data.variables[data.names[name]])[:2] != (False, False))
    ]
    if named := [f"{name} {reasons[name]}" for name in unfit if name in structure.nodes]:
        raise InputError(f"Cannot fit the structure: {listing(named)}. Take out its edges.")
    if reasons:
        told = (f"{name} {why}{' (left out)' * (name in unfit)}" for name, why in reasons.items())
        log.warning("Redundant columns: %s.", listing(told, 30))
    data = data.keep(i for name, i in data.names.items() if name not in unfit)
    if not data.variables:
        raise InputError("No column varies, so there is nothing to fit.")
    if apart := [name for name in data.names if name not in {*structure.nodes}]:
        log.info("Not in the structure, and so without edges: %s.", listing(apart))

    dag, undirected = _oriented(structure, data)
    for edge in structure.edges:
        if (data.gaps(data.names[edge[0]]) | data.gaps(data.names[edge[1]])).all():
            raise InputError("No individual has both {} and {}. Take out their edge.".format(*edge))
    matrix = data.matrix()
    matrix = matrix.compress(~np.isnan(matrix).all(axis=0), axis=1)
    log_odds = -outlier_costs(data.variables, matrix, recipe.score)
    assembly = Assembly(data.variables, matrix, recipe.score, recipe.fitting, recipe.seed, log_odds)
    settings = {name: recipe.settings[name] for name in ("score", "prior", "prevalence", "seed")}
    return parents_first(replace(assembly.network(dag, settings), undirected=undirected))


def _rank(variable: Variable) -> tuple[bool, bool, bool]:
    """Outcomes come last, discrete nodes before continuous ones, and traits after the rest."""
    return variable.role == "outcome", not variable.states, variable.role == "trait"


def _oriented(structure: Structure, data: Dataset) -> tuple[Parents, frozenset[Edge]]:
    """A DAG that adds no collider, and the edges whose direction in it is arbitrary."""
    names, variables = list(data.names), data.variables
    arrows, unoriented = [], []
    for edge in structure.edges:
        arc = data.names[edge[0]], data.names[edge[1]]
        ranks = [_rank(variables[i]) for i in arc]
        if edge in structure.undirected and arc[0] != arc[1] and not (ranks[0][0] and ranks[1][0]):
            if ranks[0] == ranks[1]:
                unoriented.append(arc)
            else:
                arrows.append(arc if ranks[0] < ranks[1] else (arc[1], arc[0]))
        elif ranks[0][0]:
            raise outcome_parent_error(edge[1], edge[0])
        elif ranks[0][:2] > ranks[1][:2]:
            raise continuous_parent_error(edge[1], edge[0])
        else:
            arrows.append(arc)

    def parents(arcs: list[tuple[int, int]]) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in names]
        for parent, child in arcs:
            found[child].append(parent)
        return found

    order = topological_order(parents(arrows), names)
    with suppress(InputError):  # the directions as listed stay, if they can
        order = topological_order(parents(arrows + unoriented), names)
    pattern = Pattern.of(len(names), arrows, unoriented)
    dag = pattern.extension(order)
    if dag is None:
        raise InputError(
            "The undirected edges cannot be oriented without a cycle or a new collider. Give some "
            f"of them a direction: {listing(f'{names[a]} - {names[b]}' for a, b in unoriented)}."
        )
    pattern.close()
    undirected = frozenset(
        (names[parent], names[child])
        for child, above in enumerate(dag)
        for parent in above
        if pattern.undirected_at[child] >> parent & 1
    )
    if undirected:
        log.info(
            "These arrows are arbitrary: %s.", listing(f"{a} -> {b}" for a, b in sorted(undirected))
        )
    return dag, undirected
