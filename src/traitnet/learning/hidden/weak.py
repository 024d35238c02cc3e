"""Links too weak for an edge, which a contrast or a prediction must not lose.

The penalty drops each one, but together they confound an effect and improve a prediction. For
contrasts a node is fitted again with all that came before it, unshrunk: shrinking would leave part
of the confounding. For predictions the weak links are shrunk as much as the data suggest.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.data.dataset import Variable
from traitnet.learning.hidden.confounders import residual_of
from traitnet.learning.hidden.explanation import Extended
from traitnet.learning.hidden.indicators import Indicators
from traitnet.learning.hidden.weak_effects import PairRegressions, row_derivatives
from traitnet.learning.hidden.weak_predictors import as_terms, shrunk_step
from traitnet.learning.parameters.design import ParentDesign
from traitnet.learning.parameters.expectation_maximisation import fit_families
from traitnet.learning.problem import Problem
from traitnet.learning.recipe import Recipe
from traitnet.learning.search.probit import ProbitCheck
from traitnet.network.directions import Turns
from traitnet.network.graph import Parents, descendants
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode, Node
from traitnet.network.structure import Edge
from traitnet.network.weak import Adjustment, WeakEffects, WeakTerms

_FEW_TRAITS = 20  # among more, only those that follow an ordered trait are fitted again
_MOST_ADJUSTED, _MOST_PREDICTORS = 100, 500  # columns
_ROWS_PER_COLUMN = 5  # or individuals outside the commonest state; fewer would overfit
_LEAST_SHARED = 0.5  # of a node's individuals, who must have a weak predictor too


class WeakLinks:
    def __init__(self, problem: Problem, recipe: Recipe, dag: Parents, related: bool) -> None:
        """`dag` is the best graph. Among `related` individuals, kinship stands for what is weak."""
        self.fitting = recipe.fitting
        self.problem, rules, variables = problem, problem.rules, problem.variables
        roles = np.array([variable.role for variable in variables])
        self.ordered = np.array([variable.has_liability for variable in variables])
        self.widths = np.array([max(len(variable.states) - 1, 1) for variable in variables])
        self.groups = roles == "covariate", (roles == "trait") | (roles == "outcome")
        limits = recipe.constraints.max_parents, recipe.constraints.max_genotype_parents
        wanted = recipe.prior and limits[0] is None and not any(v.founders for v in variables)
        self.nodes = problem.responses if wanted and not related else []
        if recipe.score.local == "full":
            self.nodes = [node for node in self.nodes if self.ordered[node]]
        self.offered = rules.allowed & ~(rules.genotypes & (limits[1] is not None))
        if not problem.observed.all():
            self.offered &= problem.overlaps >= _LEAST_SHARED * problem.overlaps.diagonal()[:, None]
        # [child, parent]: neither roles nor the user settle which comes first.
        self.open = rules.permitted & rules.permitted.T & np.equal.outer(roles, roles)
        self.earlier = self.offered & ~self.open & ~rules.genotypes
        self._turns = Turns(rules, roles.tolist()) if rules.stages.any() else None
        # Factors that were asked for or saved are causes. Those that were found may not be.
        found = problem.factors is not None and not (recipe.hidden or problem.carried)
        self._leading = self.groups[1] & self.earlier.any(axis=0) & found
        if not (self.ordered.any() or self._leading.any() or self._shows_any(dag)):
            self.nodes = []
        self._room = {node: self._columns_allowed(node) for node in self.nodes}
        # The best graph comes first, and settles these for the members that follow.
        self._told = set[frozenset[str]]()
        self._doubted: dict[int, bool] | None = None

    def _shows_any(self, dag: Parents) -> bool:
        """Whether some trait's weak links explain more than chance. If not, the work is spared."""
        chosen = [node for node in self._chosen(dag) if self.earlier[node].any()]
        for node in chosen:
            columns, wide = self.problem.columns, {*np.flatnonzero(self.earlier[node]), *dag[node]}
            gram, inputs = columns.correlations, (columns.of(dag[node]), columns.of(wide))
            sparse, full = (residual_of(gram, node, x) @ gram[node] for x in inputs)
            freedom = len(inputs[1]) - len(inputs[0])
            excess = self.problem.individuals * (sparse - full) / max(full, 1e-12) - freedom
            if freedom and excess > (1 + math.log(len(chosen))) * math.sqrt(2 * freedom):
                return True
        return False

    def _columns_allowed(self, node: int) -> float:
        seen = self.problem.observed[node]
        rows = seen.sum() / 2
        if self.ordered[node]:
            counts = np.bincount(self.problem.matrix[node, : len(seen)][seen].astype(np.intp))
            rows = counts.sum() - counts.max()
        return float(min(rows / _ROWS_PER_COLUMN, _MOST_ADJUSTED))

    def _chosen(self, dag: Parents) -> list[int]:
        measured, few = len(self.ordered), len(self.problem.traits) <= _FEW_TRAITS
        return [
            node
            for node in self.nodes
            if few or any(x < measured and self.ordered[x] for x in (node, *dag[node]))
        ]

    def added_to(self, network: Network, whole: Extended) -> Network:
        """A network that was fitted to these columns, with its adjustment and its weak terms."""
        if not self.nodes:
            return network
        problem, measured = self.problem, len(self.ordered)
        matrix = problem.matrix
        if len(hidden := whole.matrix[measured:]):
            matrix = np.vstack([matrix, np.tile(np.nan_to_num(hidden), problem.copies)])
        weights = np.tile(problem.weights / problem.copies, problem.copies)
        (adjustment,) = self.adjustments([whole], [network.nodes], matrix, weights[None])
        if adjustment:
            lines = self._untold(adjustment.undirected, whole, weights)
            adjustment = adjustment._replace(undirected=lines)
        weak = self._terms(network, whole.variables, matrix, weights)
        return replace(network, adjustment=adjustment, weak=weak)

    def _untold(self, lines: frozenset[Edge], whole: Extended, weights: Floats) -> frozenset[Edge]:
        """The best graph's edges in doubt that no test directs. Its other arrows are `_told`."""
        dag, names = self._measured(whole), [variable.name for variable in whole.variables]
        arcs = {(names[p], names[c]): (p, c) for c, parents in enumerate(dag) for p in parents}
        if lines:
            check = ProbitCheck(self.problem, weights)
            lines = frozenset(x for x in sorted(lines) if not check.tells(dag, *arcs[x]))
        arrows = (x for x, (p, c) in arcs.items() if x not in lines and {*dag[p], p} != {*dag[c]})
        self._told = set(map(frozenset, arrows))
        return lines

    def _measured(self, whole: Extended) -> list[list[int]]:
        count = len(self.ordered)
        return [[parent for parent in parents if parent < count] for parents in whole.dag[:count]]

    def _in_doubt(self, wide: Sequence[Node], whole: Extended) -> frozenset[Edge]:
        """The edges at ordered nodes whose direction rests on links that were too weak to keep.

        Once both ends have the same further parents, such an edge fits as well when turned. Unless
        the best graph tells it, a member must not direct it: the resamples with the largest effects
        are those that have the edge, so chance arrows would cut an interval short.
        """
        dag = self._measured(whole)
        return frozenset(
            (wide[parent].name, wide[child].name)
            for child, parents in enumerate(dag)
            for parent in parents
            if self.open[child, parent]
            and (self.ordered[parent] or self.ordered[child])
            and not (self.problem.rules.required[child, parent] or child in whole.confounded)
            and {*wide[parent].parents, wide[parent].name} == {*wide[child].parents}
            and {*dag[parent], parent} != {*dag[child]}
            and {wide[parent].name, wide[child].name} not in self._told
            and not self.problem.rules.turns_back(dag, parent, child)
        )

    def adjustments(
        self,
        wholes: Sequence[Extended],
        fits: Sequence[Sequence[Node]],
        matrix: Floats,
        weights: Floats,
    ) -> list[Adjustment | None]:
        """For graphs on the same columns, each fitted under its own weights for the rows."""
        if not self.nodes:
            return [None] * len(wholes)
        families = [self._widened(whole.dag, whole.confounded) for whole in wholes]
        seen = np.tile(self.problem.observed, matrix.shape[1] // self.problem.individuals)
        data = wholes[0].variables, matrix, families, weights
        found: list[dict[int, Node]] = [{} for _ in wholes]
        if any(families):
            found = fit_families(*data, self.fitting, seen, [seen] * len(wholes))
        nodes = [
            [new.get(i, x) for i, x in enumerate(old)] for old, new in zip(fits, found, strict=True)
        ]
        effects = self._weak_effects(wholes, nodes, matrix, seen, weights)
        adjustments = (
            Adjustment(
                tuple(x[i] for i in sorted(x)),
                (),
                self._in_doubt(wide, whole),
                weak,
                self._through_factors(whole, wide, matrix, seen, own),
            )
            for x, wide, whole, weak, own in zip(
                found, nodes, wholes, effects, weights, strict=True
            )
        )
        return [x if x.nodes or x.effects or x.through_factors else None for x in adjustments]

    def _through_factors(
        self, whole: Extended, nodes: Sequence[Node], matrix: Floats, seen: Bools, weights: Floats
    ) -> WeakEffects | None:
        if self._doubted == {} or not self._leading.any():
            return None
        indicators = Indicators(whole, nodes, matrix, seen * weights, self.fitting.local)
        if self._doubted is None:
            found = indicators.doubted(self._leading, self.earlier)
            few = len(found) <= _FEW_TRAITS
            self._doubted = {node: x for node, x in found.items() if few or self.ordered[node]}
        if not self._doubted:
            return None
        offered, count = self.offered & self.groups[1][:, None], len(self.ordered)
        dag = [[indicators.places[name] for name in node.parents] for node in nodes]
        if (staged := self.problem.rules.staged(dag)) is not dag:
            offered &= ~_below(staged)[:count, :count]
        return indicators.effects(self._doubted, offered, self.earlier)

    def _weak_effects(
        self,
        wholes: Sequence[Extended],
        fits: Sequence[Sequence[Node]],
        matrix: Floats,
        seen: Bools,
        weights: Floats,
    ) -> list[WeakEffects | None]:
        variables, count = wholes[0].variables, len(self.ordered)
        sources = self.groups[1] & (self.ordered | (len(self.problem.traits) <= _FEW_TRAITS))
        room = np.array([self._room.get(node, 0) for node in range(count)])
        offered = self.offered & sources & (room > 0)[:, None]
        if not (self.ordered.any() and offered.any()):
            return [None] * len(wholes)
        sources = offered.any(axis=0)
        places = {variable.name: i for i, variable in enumerate(variables)}
        dags = [[[places[name] for name in node.parents] for node in nodes] for nodes in fits]
        scope = {*np.flatnonzero(sources).tolist()}.union(*(x for dag in dags for x in dag))
        design = ParentDesign(variables, matrix, sorted(scope), self.fitting.local)
        regressions, found = PairRegressions(design, matrix, seen, room), []
        for whole, nodes, dag, own in zip(wholes, fits, dags, weights, strict=True):
            arcs = np.zeros((count, len(dag)), dtype=bool)
            for node in range(count):
                arcs[node, dag[node]] = True
            below, staged = _below(dag)[:count], self.problem.rules.staged(dag)
            pairs = offered & ~(below if staged is dag else _below(staged))[:count, :count]
            pairs[list(whole.confounded)] = False  # their QTLs tell the effect
            found.append(regressions.effects(nodes, arcs, below, pairs, ~self.open, own))
        return found

    def _widened(self, dag: Parents, confounded: Collection[int]) -> dict[int, list[int]]:
        """The new parents of each node that gains any. Hidden causes may follow the measured nodes.

        Nodes that a line joins gain the same parents, so that it can still be turned. The
        `confounded` ones gain none, as their QTLs tell the effect.
        """
        chosen = [node for node in self._chosen(dag) if self.earlier[node].any()]
        if not chosen:
            return {}
        count, rules, found = len(self.ordered), self.problem.rules, dict[int, list[int]]()
        arcs = [{parent for parent in parents if parent < count} for parents in dag[:count]]
        lines, earlier = self._placed([sorted(parents) for parents in arcs])
        for child, parent in [(c, p) for c, parents in enumerate(lines) for p in parents]:
            lines[parent].add(child)
            arcs[parent].add(child)
        for block in _blocks(lines, chosen):
            if not self._room.keys() >= set(block) or not set(block).isdisjoint(confounded):
                continue
            free = earlier[block].all(axis=0) & ~descendants(arcs, block[0])
            for node in block if rules.stages.any() else ():
                free &= ~rules.below([found.get(i, x) for i, x in enumerate(dag)], node)[:count]
            added = set[int]()
            for group in self.groups:
                more = added.union(np.flatnonzero(free & group).tolist())
                if all(self.widths[[*more | arcs[x]]].sum() <= self._room[x] for x in block):
                    added = more
            for node in block:
                arcs[node] |= added
                if not added.issubset(dag[node]):
                    found[node] = sorted(added.union(dag[node]))
        return found

    def _placed(self, dag: Parents) -> tuple[list[set[int]], Bools]:
        """Each node's parents by a line, and all that come `earlier` in this graph.

        A line is an open edge. But a trait in no tier would then join the tiers on either side of
        it, and leave none of them an earlier one. So it takes the tier of its place in the graph.
        """
        lines = [{p for p in parents if self.open[child, p]} for child, parents in enumerate(dag)]
        if self._turns is None:
            return lines, self.earlier
        given, stages = self.problem.rules.stages, self.problem.rules.stages_in(dag)
        for child, undirected in enumerate(self._turns.lines(dag)):
            lines[child] = {
                p for p in lines[child] if stages[p] == stages[child] or undirected >> p & 1
            }
        return lines, self.earlier | self.offered & (given > 0) & (given < stages[:, None])

    def _terms(
        self, network: Network, variables: Sequence[Variable], matrix: Floats, weights: Floats
    ) -> dict[str, WeakTerms]:
        """For a network fitted to these completed rows, with any hidden causes as columns."""
        count, dag, found = len(self.ordered), network.parents, {}
        genotypes, designs = self.problem.rules.genotypes, dict[bytes, ParentDesign]()
        usual = np.flatnonzero(self.offered.any(axis=0) & ~genotypes).tolist()  # to share a design
        for child in self._chosen(dag):
            node, seen = network.nodes[child], self.problem.observed[child]
            assert isinstance(node, GaussianNode)
            free = self.offered[child] if self.ordered[child] else self.earlier[child]
            free = free & ~descendants(dag, child)[:count] if free.any() else free
            free = free & ~np.isin(np.arange(count), dag[child])
            groups = [np.flatnonzero(free & x).tolist() for x in (~genotypes, genotypes)]
            if not (groups := [x for x in groups if 0 < len(x) <= _MOST_PREDICTORS]):
                continue
            rows = np.tile(seen, self.problem.copies)
            values = matrix if rows.all() else matrix.compress(rows, axis=1)
            scope = sorted({*usual, *dag[child], *groups[-1]})
            if (key := rows.tobytes() + np.array(scope).tobytes()) not in designs:
                designs = {key: ParentDesign(variables, values, scope, "dosage")}
            slopes, curvatures = row_derivatives(node, network.names, network.sizes, values)
            noise = float(node.variances[0]) ** 0.5
            derivatives = slopes * noise * weights[rows], curvatures * noise**2 * weights[rows]
            step = shrunk_step(designs[key], dag[child], groups, *derivatives)
            if step is not None:
                found[node.name] = as_terms(designs[key], step * noise, count)
        return found


def _below(dag: Sequence[Collection[int]]) -> Bools:
    """[node, other]: whether the other is the node or its descendant."""
    found = np.eye(len(dag), dtype=bool)
    for node in TopologicalSorter(dict(enumerate(dag))).static_order():
        found[node] |= found[list(dag[node])].any(axis=0)
    return found.T


def _blocks(lines: Sequence[Collection[int]], nodes: Sequence[int]) -> Iterator[list[int]]:
    """The connected sets that hold these nodes."""
    done = set[int]()
    for node in nodes:
        if node not in done:
            block = np.flatnonzero(descendants(lines, node)).tolist() if lines[node] else [node]
            done.update(block)
            yield block
