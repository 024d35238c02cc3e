"""A network from data and a structure that the user gives."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from traitnet._core.errors import InputError, listing, log, unknown
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.rare import without_lone_states
from traitnet.genetics.ancestry import with_named_components
from traitnet.learning.confounding import roughly_filled
from traitnet.learning.genome.mixed import MixedModel
from traitnet.learning.genome.study import study_to_fit
from traitnet.learning.hidden.carried import with_carried
from traitnet.learning.hidden.given import with_hidden_causes
from traitnet.learning.parameters.assembly import Assembly
from traitnet.learning.recipe import Recipe
from traitnet.learning.redundancy import PERSONAL, redundancy
from traitnet.learning.scores.founders import with_loci_numbered
from traitnet.learning.scores.score import Score, Scorer, outlier_costs
from traitnet.network.checks import check_node_count, outcome_parent_error
from traitnet.network.constraints import report_turned
from traitnet.network.equivalence import Pattern, equivalence_class
from traitnet.network.graph import Parents, nodes_in, topological_order
from traitnet.network.network import BACKGROUND_ROLES, Network
from traitnet.network.nodes.discrete import continuous_parent_error
from traitnet.network.structure import Edge, Structure


def fit(data: Dataset, structure: Structure, recipe: Recipe) -> Network:
    """Columns that the structure does not name become nodes without edges."""
    if (structure.factors or structure.confounded) and not (recipe.prior and recipe.seeks_hidden):
        log.warning("The model's hidden causes are left out of a plain or a full regression.")
        structure = replace(structure, factors=0, confounded=())
    data = with_named_components(
        with_carried(data, structure.factors).sorted(), structure.nodes, recipe.seed
    )
    for name in structure.nodes:
        if name not in data.names:
            raise unknown("column", name, data.names, "the data, but the structure names it")
    data, relatives, _ = study_to_fit(data.sorted(), {*structure.nodes}, recipe)
    check_node_count(len(data.variables))
    data = without_lone_states(data) if recipe.prior else data
    reasons = redundancy(data.variables, data.matrix(), structure.nodes).reasons
    unfit = [
        name
        for name, why in reasons.items()
        if why == "has no values"
        or (why in PERSONAL and recipe.prior)
        or (why == "is constant" and not data.variables[data.names[name]].tabled)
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

    structure, associations = _with_associations(structure, data)
    dag, undirected = _oriented(structure, data)
    for edge in structure.edges:
        if (data.gaps(data.names[edge[0]]) | data.gaps(data.names[edge[1]])).all():
            raise InputError("No individual has both {} and {}. Take out their edge.".format(*edge))
    data = with_loci_numbered(data)
    matrix = data.matrix()
    variables, rows = list(data.variables), np.asarray(~np.isnan(matrix).all(axis=0))
    matrix = matrix.compress(rows, axis=1)
    log_odds = -outlier_costs(variables, matrix, recipe.score)
    count = len(variables)
    if mixed := relatives and MixedModel(variables, matrix, relatives.among(rows), recipe, count):
        mixed.check_children(dag)
        variables, matrix, log_odds = mixed.variables, mixed.matrix, log_odds + mixed.odds
    whole = None
    if structure.factors or structure.confounded:
        whole = with_hidden_causes(structure, variables, matrix, dag, recipe)
        variables, matrix, dag = whole.variables, whole.matrix, whole.dag
        log_odds = whole.padded(log_odds)
    assembly = Assembly(variables, matrix, recipe.score, recipe.fitting, recipe.seed, log_odds)
    settings = {name: recipe.settings[name] for name in ("score", "prior", "prevalence", "seed")}
    network = replace(assembly.network(dag, settings), undirected=undirected | associations)
    network = whole.folded(network) if whole else network
    network = mixed.restored(network) if mixed else network
    # An arrow from a discrete node to a continuous one may be there as no other was possible.
    causal = frozenset(
        (parent, child)
        for parent, child in network.background_edges - network.undirected
        if network[child].role == "covariate"
        and bool(network[parent].states) == bool(network[child].states)
    )
    return replace(network, nodes=tuple(network.nodes[i] for i in network.order), causal=causal)


def _with_associations(structure: Structure, data: Dataset) -> tuple[Structure, frozenset[Edge]]:
    """The structure with arrows for the associations among genotypes and covariates, and those.

    A learned background may have colliders that its list of undirected edges does not show. So the
    directions as listed stay, unless directions without a collider fit the data as well.
    """
    variables = {variable.name: variable for variable in data.variables}
    inside = {name for name, variable in variables.items() if variable.role in BACKGROUND_ROLES}
    among = [edge for edge in structure.edges if inside.issuperset(edge) and edge[0] != edge[1]]
    backwards = {(a, b) for a, b in among if variables[b].discrete > variables[a].discrete}
    report_turned(sorted(backwards - structure.undirected))
    lines = structure.undirected.intersection(among)
    if not (lines or backwards):
        return structure, frozenset()
    data = data.keep(map(data.index, sorted({name for edge in among for name in edge})))
    arcs = {e: tuple(map(data.index, e[::-1] if e in backwards else e)) for e in among}
    free = {e for e in lines if variables[e[0]].discrete == variables[e[1]].discrete}
    names = list(data.names)
    listed = [nodes_in(p) for p in Pattern.of(len(names), arcs.values(), ()).parents]
    pattern = Pattern.of(len(names), [arcs[e] for e in among if e not in free], map(arcs.get, free))  # type: ignore[arg-type]
    order, choices = topological_order([nodes_in(p) for p in pattern.parents], names), []
    with suppress(InputError):
        order, choices = topological_order(listed, names), [listed]
    dag = pattern.extension(order, force=True) or listed
    if choices and dag != listed and _fits_better(data, listed, dag):
        dag = listed
    kept = {
        edge: edge if data.names[edge[0]] in dag[data.names[edge[1]]] else edge[::-1]
        for edge in among
    }
    edges = tuple(dict.fromkeys(kept.get(edge, edge) for edge in structure.edges))
    associations = frozenset(kept[edge] for edge in lines | backwards)
    return replace(structure, edges=edges, undirected=structure.undirected - lines), associations


def _fits_better(data: Dataset, one: Parents, other: Parents) -> bool:
    scorer, gain = (
        Scorer(data.variables, roughly_filled(data.variables, data.matrix()), Score()),
        0.0,
    )
    nothing = np.full(len(one), -np.inf)
    for child, (these, those) in enumerate(zip(one, other, strict=True)):
        if these != those:
            gain += scorer.row(child, these, nothing) - scorer.row(child, those, nothing)
    return gain > 1e-6


def _rank(variable: Variable) -> tuple[bool, bool, bool]:
    """Outcomes come last, tables before regressions, and traits after the rest."""
    return variable.role == "outcome", not variable.tabled, variable.role == "trait"


def _oriented(structure: Structure, data: Dataset) -> tuple[Parents, frozenset[Edge]]:
    """A DAG that adds no collider, and the edges whose direction in it is arbitrary."""
    names, variables = list(data.names), data.variables
    arrows, unoriented, forced = [], [], set()
    for edge in structure.edges:
        arc = data.names[edge[0]], data.names[edge[1]]
        ranks = [_rank(variables[i]) for i in arc]
        if edge in structure.undirected and arc[0] != arc[1]:
            if ranks[0] == ranks[1]:
                unoriented.append(arc)
            else:
                arrows.append(arc if ranks[0] < ranks[1] else (arc[1], arc[0]))
                if all(variables[i].role == "trait" for i in arc):
                    forced.add(arrows[-1])
        elif ranks[0][0] > ranks[1][0]:
            raise outcome_parent_error(edge[1], edge[0])
        elif variables[arc[1]].tabled and not variables[arc[0]].discrete:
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
    # A direction that only the model's form forced is as open as the user left it.
    known = set(arrows) - forced
    pattern = equivalence_class(dag, lambda *arc: arc in known) if forced else pattern.close()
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
