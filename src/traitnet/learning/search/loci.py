"""QTLs whose support in an ensemble is split among linked markers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from traitnet.learning.problem import Problem
from traitnet.network.equivalence import Pattern
from traitnet.network.graph import Parents
from traitnet.stats.linear import mean_filled, unit_residuals

_LINKED = 0.6  # the correlation of two markers about 25 cM apart in a cross


def with_split_loci(
    dag: Parents, dags: Sequence[Parents], problem: Problem, cutoff: float
) -> list[list[int]]:
    """The graph with the best marker of each locus that reaches the cut-off only as a whole."""
    rules, families = problem.rules, [list(parents) for parents in dag]
    arcs = [(parent, child) for child, parents in enumerate(dag) for parent in parents]
    pattern, ones = Pattern.of(len(dag), arcs, ()), np.ones((1, problem.individuals))
    for child in np.flatnonzero(~rules.genotypes).tolist():
        votes = Counter(p for member in dags for p in member[child] if rules.genotypes[p])
        if not votes:
            continue
        markers = np.array(sorted(votes, key=lambda marker: (-votes[marker], marker)))
        unit = unit_residuals(mean_filled(problem.matrix[markers, : problem.individuals]), ones)
        linked = np.abs(unit @ unit.T) >= _LINKED
        chosen = np.array([np.isin(markers, member[child]) for member in dags])
        # A marker near one that is already a parent stands in for that one, and for no other.
        free = np.asarray(~linked[np.isin(markers, dag[child])].any(axis=0))
        for place, marker in enumerate(markers.tolist()):
            if (
                free[place]
                and chosen[:, linked[place] & free].any(axis=1).sum() >= cutoff * len(dags)
                and rules.has_room(families[child], marker)
                and not pattern.leads(child, marker)
            ):
                pattern.orient(marker, child)
                families[child].append(marker)
                free &= ~linked[place]
    return [sorted(parents) for parents in families]
