"""Exact beliefs: a plan, run on one network's parameters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.affine import Affine
from traitnet.inference.exact.forms import Forms, PriorForms, indicator_cases
from traitnet.inference.exact.fourier import Findings, sparse_sums
from traitnet.inference.exact.plan import Plan
from traitnet.inference.exact.tree import Calibrated
from traitnet.inference.gaussian import POINT_MASS, Inputs, condition, posterior
from traitnet.inference.moments import Moments, mixture
from traitnet.inference.query import States
from traitnet.network.graph import nodes_in
from traitnet.network.nodes import Nodes
from traitnet.network.nodes.discrete import safe_log

_LAST_AXIS = np.zeros(1, dtype=np.intp)  # as an index, it broadcasts to the rows if states vary


class Mixture(NamedTuple):
    """Given each state of the discrete nodes, the hidden continuous ones are Gaussian."""

    nodes: int
    weights: Floats  # an axis for each node of `states` that is free, and then the rows
    states: States
    moments: Moments


class Solver:
    """`kept_forms` gives the network's prior forms, which its solvers share."""

    def __init__(self, plan: Plan, nodes: Nodes, kept_forms: Callable[[], PriorForms]) -> None:
        self.plan, self.nodes, self._kept_forms, self._tables = plan, nodes, kept_forms, []
        self._places = {table[0]: place for place, table in enumerate(plan.tables)}
        for node, shape, axes, fixed in plan.tables:
            table = nodes[node].density_terms().reshape(shape).transpose(axes)[..., None]
            self._tables.append((table if fixed else table.copy(), fixed))

    def calibrate(self, evidence: Evidence, point_mass: float = POINT_MASS) -> Calibrated:
        plan, query, sizes = self.plan, self.plan.query, self.plan.query.graph.sizes
        fixed = query.fixed_states(evidence)
        factors = [
            table[..., *map(fixed.get, given), _LAST_AXIS] if given else table
            for table, given in self._tables
        ]
        for node in nodes_in(
            evidence.certain & query.free
        ):  # findings that the plan did not foresee
            place, state = self._places[node], np.asarray(evidence.by_node[node], dtype=np.intp)
            factors[place] = factors[place] + _log_identity(sizes[node])[:, state.reshape(-1)]
        factors += [safe_log(evidence.likelihood(node, sizes[node])) for node in plan.uncertain]
        inputs = Inputs.of(query, self.nodes, evidence)._replace(point_mass=point_mass)
        for component, axes in zip(plan.components, plan.axes, strict=True):
            table = condition(query, component, fixed | query.mesh(axes), inputs).log_likelihood
            factors.append(_filled(table, [sizes[node] for node in axes]))
        calibrated = Calibrated(plan.tree, plan.program, factors, evidence.rows)
        at_points = any(f.max() > POINT_MASS / 2 for f in factors[len(factors) - len(plan.axes) :])
        if at_points and point_mass == POINT_MASS:
            # Take the stand-in density of point masses out again: raising it by 1 counts the hits.
            possible = calibrated.log_evidence > -np.inf
            raised = self.calibrate(evidence, POINT_MASS + 1).log_evidence[possible]
            hits = np.round(raised - calibrated.log_evidence[possible])
            calibrated.log_evidence[possible] -= hits * POINT_MASS
        return calibrated

    def mixtures(
        self, calibrated: Calibrated, evidence: Evidence, affine: Affine | None = None
    ) -> Iterator[Mixture]:
        """With `affine`, the means are those of its probes and not of the rows."""
        plan, query = self.plan, self.plan.query
        fixed, inputs = query.fixed_states(evidence), Inputs.of(query, self.nodes, evidence)
        for turn in plan.turns:
            support = steps = 0
            for _, family_support, scope in turn:
                support, steps = support | family_support, steps | scope
            axes = nodes_in(steps)
            states = fixed | query.mesh(plan.tree.nodes[step] for step in axes)
            if affine:
                inputs = inputs._replace(values=evidence.by_node | affine.probes(len(axes)))
            together = [family for family, _, _ in turn if family.bit_count() > 1]
            moments = Moments(
                posterior(query, support, states, inputs), [*together, query.graph.ordered]
            )
            for family, _, scope in turn:
                weights = calibrated.joint(scope).reshape(calibrated.spread(scope, axes))
                yield Mixture(family, weights, states, moments)

    def beliefs(self, evidence: Evidence) -> Beliefs:
        plan, query, rows = self.plan, self.plan.query, evidence.rows
        first = query.graph.first_slots
        calibrated = self.calibrate(evidence)
        beliefs = Beliefs.blank(query.graph, rows)
        beliefs.log_evidence = calibrated.log_evidence
        means, variances = beliefs.moments[MEAN], beliefs.moments[VARIANCE]
        means[[first[node] for node in nodes_in(query.targets & query.fixed)]] = 1
        if query.targets & query.free and not plan.fourier:
            means[plan.state_slots] = calibrated.marginals
        inputs = Inputs.of(query, self.nodes, evidence)
        if plan.additive:
            slots = [first[node] for node in plan.additive.targets]
            given = query.fixed_states(evidence), inputs
            forms = plan.additive.forms(*given, self._kept_forms, rows)
            if plan.fourier:
                self._integrate(calibrated, *given, list(forms), beliefs)
            else:
                means[slots], variances[slots] = plan.additive.moments(calibrated, forms)
        if affine := Affine.of(query, evidence) if plan.turns else None:
            self._mix_alike(affine, self.mixtures(calibrated, evidence, affine), beliefs)
            return beliefs
        for nodes, weights, _, moments in self.mixtures(calibrated, evidence):
            node, shape = nodes.bit_length() - 1, weights.shape[:-1]
            for slot, belief in enumerate(moments.belief(query, inputs, node), first[node]):
                flat = (
                    _filled(t, shape).reshape(weights.size // rows, -1).T
                    for t in (weights, *belief)
                )
                means[slot], variance = mixture(*flat)
                variances[slot] = 0 if query.graph.sizes[node] else variance
        return beliefs

    def _mix_alike(self, affine: Affine, mixtures: Iterable[Mixture], beliefs: Beliefs) -> None:
        """Traits with the same discrete ancestors have the same weights, and go together."""
        query = self.plan.query
        groups: dict[int, list[Mixture]] = {}
        for each in mixtures:
            scope = query.supports[each.nodes.bit_length() - 1] & query.free
            groups.setdefault(scope, []).append(each)
        for group in groups.values():
            weights = group[0].weights.reshape(-1, group[0].weights.shape[-1])
            means = np.empty((len(group), affine.count, len(weights)))
            variances, slots = np.empty((len(group), len(weights))), []
            for i, (family, own, _, moments) in enumerate(group):
                node, shape = family.bit_length() - 1, (*own.shape[:-1], 1)
                means[i].reshape(-1, *shape)[...] = moments.means[node]
                variances[i].reshape(shape)[...] = moments.variance(node)
                slots.append(query.graph.first_slots[node])
            beliefs.moments[:2, slots] = affine.mixed(weights, means, variances)

    def _integrate(
        self,
        calibrated: Calibrated,
        fixed: States,
        inputs: Inputs,
        forms: list[tuple[Bools, Forms]],
        beliefs: Beliefs,
    ) -> None:
        """Absorb the finding that has no table, after all others."""
        plan, query, rows = self.plan, self.plan.query, calibrated.rows
        assert plan.integrated and plan.additive and plan.fourier  # noqa: PT018
        indicators, slots = plan.additive.indicators, query.graph.slots_of(plan.additive.targets)
        states = fixed | indicator_cases(indicators.runs)
        (residual,) = condition(query, plan.integrated, states, inputs).residuals
        cases = np.broadcast_to(residual.intercept, (indicators.count + 1, rows))
        effects = np.zeros((len(plan.state_slots), rows))
        effects[plan.fourier.layout.states] = cases[1:] - cases[0]
        means, variances = beliefs.moments[MEAN], beliefs.moments[VARIANCE]
        weights = np.empty((rows, len(slots), indicators.count))
        for some, part in forms:
            means[slots[some]], weights[:, some], variances[slots[some]] = part
        findings = Findings(
            safe_log(calibrated.conditionals)
            + np.where(calibrated.log_evidence > -np.inf, 0, -np.inf),
            effects,
            -cases[0],
            np.broadcast_to(residual.variance, rows),
            np.zeros((len(slots), rows)),
            np.arange(rows),
        )
        wanted = query.graph.slots_within(query.targets)[plan.state_slots]
        found = plan.fourier.posterior(findings, sparse_sums(weights), wanted)
        beliefs.log_evidence += found.log_density
        means[plan.state_slots] = found.marginals
        means[slots] += found.means
        variances[slots] += np.maximum(found.added_variances, 0)


@cache
def _log_identity(size: int) -> Floats:
    return safe_log(np.eye(size))


def _filled(table: Any, shape: Sequence[int]) -> Floats:
    """The table with a value in every cell, and a last axis of the rows or of 1."""
    table = np.asarray(table)
    full = (*shape, table.shape[-1] if table.ndim else 1)
    if table.shape == full:
        return np.asarray(table)
    filled = np.empty(full)
    filled[...] = table
    return filled
