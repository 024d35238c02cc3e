"""How ancestry links the discrete nodes, to each other and to its components.

Ancestry components are parents of every continuous trait, which adjusts those. They cannot be
parents of a discrete node, so edges between such nodes must pass a test of their own. The
associations that the traits' variances rest on are then put back.
"""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.data.dataset import Variable
from traitnet.learning.problem import Problem
from traitnet.learning.scores.score import Score, Scorer
from traitnet.network.graph import Parents, as_set, lineages, nodes_in, topological_order, union
from traitnet.network.network import BACKGROUND_ROLES
from traitnet.stats.design import covariate_design
from traitnet.stats.linear import basis_of, mean_filled, unit_residuals

_MOST_LINKS = 3  # parents of a marker; more would put most queries past the memory budget


def linked_by_ancestry_alone(variables: Sequence[Variable], matrix: Floats) -> Bools:
    """The pairs of discrete nodes that do not correlate once the components are regressed out."""
    count, rows = matrix.shape
    discrete = [i for i, variable in enumerate(variables) if variable.tabled]
    components = (matrix[i] for i, variable in enumerate(variables) if variable.ancestry)
    basis = basis_of(covariate_design(components, rows))
    residuals = unit_residuals(mean_filled(matrix[discrete]), basis)
    cost = Score().per_edge(rows, count) + Score().per_parameter(rows)
    barred = np.zeros((count, count), dtype=bool)
    least = -np.expm1(-2 * cost / rows)  # the squared correlation that pays for an edge
    barred[np.ix_(discrete, discrete)] = (residuals @ residuals.T) ** 2 < least
    return barred


def with_ancestry_links(problem: Problem, dags: Sequence[Parents]) -> Sequence[Parents]:
    """Each graph with the joint distribution of the components and the traits' discrete parents.

    Those parents, the core, come first and are linked whatever the reason. The components follow
    them, and so do the markers that had been above them.
    """
    variables, rules = problem.variables, problem.rules
    components = [i for i, variable in enumerate(variables) if variable.ancestry]
    discrete = {i for i, v in enumerate(variables) if v.states and v.role in BACKGROUND_ROLES}
    if not (discrete and components) or not rules.required[:, components].any():
        return dags
    scorer = Scorer(variables, roughly_filled(variables, problem.matrix), problem.score)
    names = [variable.name for variable in variables]
    traits = [i for i, variable in enumerate(variables) if variable.role not in BACKGROUND_ROLES]
    named = set(np.argwhere(rules.required).ravel().tolist())
    always = {i for i in discrete if i in named or variables[i].role == "covariate"}

    def chosen(child: int, offered: Bools, cost: float, most: int) -> list[int]:
        parents = np.flatnonzero(rules.required[child]).tolist()
        while len(parents) < min(most, rules.most_parents):
            gains = np.where(offered, 0.0, -np.inf)
            if rules.genotypes[parents].sum() >= rules.most_genotypes:
                gains[rules.genotypes] = -np.inf
            gains[parents] = -np.inf
            scorer.row(child, parents, gains)
            if not gains.max() > cost:
                break
            parents.append(int(gains.argmax()))
        return sorted(parents)

    def linked(dag: Parents) -> Parents:
        if not all(discrete.issuperset(dag[i]) for i in discrete):  # the roles were not used
            return dag
        order, families = topological_order(dag, names), list(dag)
        core = always | discrete.intersection(p for trait in traits for p in dag[trait])
        above = set(nodes_in(union(lineages(dag, order), as_set(core)))) - core
        earlier = np.zeros(len(dag), dtype=bool)
        for node in (node for node in order if node in core):
            families[node] = chosen(node, earlier & rules.permitted[node], 0, _MOST_LINKS)
            earlier[node] = True
        for node in components:
            families[node] = chosen(node, earlier & rules.permitted[node], 0, len(dag))
            earlier[node] = True
        for node in (node for node in reversed(order) if node in above):
            families[node] = chosen(node, earlier & rules.allowed[node], scorer.per_edge, len(dag))
            earlier[node] = True
        return families

    return list(map(linked, dags))


def roughly_filled(variables: Sequence[Variable], matrix: Floats) -> Floats:
    """Each gap at its row's mean, or at the nearest state."""
    filled, discrete = mean_filled(matrix), [variable.discrete for variable in variables]
    filled[discrete] = filled[discrete].round()
    return np.where(np.isnan(matrix), filled, matrix)  # a locus keeps its probabilities
