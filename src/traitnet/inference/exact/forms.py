"""Additive traits as linear functions of their genotypes' indicators."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.tree import Tree
from traitnet.inference.gaussian import Inputs, posterior
from traitnet.inference.moments import Moments
from traitnet.inference.query import Query, States
from traitnet.network.graph import Graph, as_set, nodes_in, union
from traitnet.network.nodes import Nodes


class Indicators:
    """One for each state after the first, of the tree's nodes that are in `support`.

    They are numbered so that each step's subtree owns one run of them, its own first.
    """

    def __init__(self, tree: Tree, support: int) -> None:
        self.own = [
            size - 1 if support >> node & 1 else 0
            for node, size in zip(tree.nodes, tree.sizes, strict=True)
        ]
        self.below = list(self.own)
        for step, children in enumerate(tree.children):
            self.below[step] += sum(self.below[child] for child in children)
        self.count = sum(self.own)
        self.first = [0] * len(tree.nodes)
        self._place(tree.roots, 0)
        for step in reversed(range(len(tree.nodes))):
            self._place(tree.children[step], self.first[step] + self.own[step])
        runs = zip(tree.nodes, self.first, self.own, strict=True)
        self.runs = {node: range(first, first + own) for node, first, own in runs if own}

    def _place(self, steps: list[int], start: int) -> None:
        for step in steps:
            self.first[step] = start
            start += self.below[step]


def indicator_cases(runs: dict[int, range]) -> States:
    """Case 0 has every genotype in its first state; case k turns indicator k - 1 on."""
    states, count = {}, sum(map(len, runs.values()))
    for node, run in runs.items():
        states[node] = np.zeros((count + 1, 1), dtype=np.intp)
        states[node][run.start + 1 : run.stop + 1, 0] = range(1, len(run) + 1)
    return states


class Forms(NamedTuple):
    """Traits as linear functions of indicators. Any axis of rows may have length 1."""

    bases: Floats  # (traits, rows): the mean with every indicator off
    effects: Floats  # (rows, traits, indicators)
    variances: Floats  # (traits, rows)


def linear_forms(
    query: Query,
    traits: list[int],
    runs: dict[int, range],
    fixed: States,
    inputs: Inputs,
    rows: int,
) -> tuple[Forms, Moments]:
    """`runs` numbers each genotype's indicators, one for each state after the first."""
    states, count = fixed | indicator_cases(runs), sum(map(len, runs.values()))
    given = Moments(posterior(query, union(query.supports, as_set(traits)), states, inputs))
    cases, variances = np.empty((len(traits), count + 1, rows)), np.empty((len(traits), rows))
    for i, node in enumerate(traits):
        cases[i], variances[i] = given.means[node], given.variance(node)
    effects = np.ascontiguousarray((cases[:, 1:] - cases[:, :1]).transpose(2, 0, 1))
    return Forms(cases[:, 0], effects, variances), given


class PriorForms:
    """The forms of all of a network's additive traits, for the many that a finding leaves alone."""

    def __init__(self, graph: Graph, nodes: Nodes) -> None:
        query = Query.about_prior(graph)
        traits = [t for t in nodes_in(query.hidden) if not query.supports[t] & query.switching]
        self.traits, self._place = as_set(traits), {trait: i for i, trait in enumerate(traits)}
        loci = nodes_in(union(query.supports, self.traits) & query.free)
        bounds = accumulate((graph.sizes[locus] - 1 for locus in loci), initial=0)
        self._runs = {
            locus: range(*pair) for locus, pair in zip(loci, pairwise(bounds), strict=True)
        }
        fixed, inputs = query.fixed_states(Evidence()), Inputs.of(query, nodes, Evidence())
        self._forms, self._moments = linear_forms(query, traits, self._runs, fixed, inputs, 1)

    def covariances(self, traits: list[int]) -> Floats:
        """(traits, traits), given the genotypes."""
        return self._moments.matrix(traits)

    def given(self, traits: list[int], runs: dict[int, range], fixed: States) -> Forms:
        places = [self._place[trait] for trait in traits]
        bases, effects = self._forms.bases[places], self._forms.effects[0, places]
        for node in sorted(fixed.keys() & self._runs.keys()):
            shifts = np.insert(effects[:, self._runs[node]], 0, 0, axis=1)
            bases = bases + shifts[:, np.atleast_1d(fixed[node])]
        chosen = np.zeros((1, len(places), sum(map(len, runs.values()))))
        shared = [node for node in runs if node in self._runs]
        ours, theirs = (
            [i for node in shared for i in layout[node]] for layout in (self._runs, runs)
        )
        chosen[0][:, theirs] = effects[:, ours]
        return Forms(bases, chosen, self._forms.variances[places])
