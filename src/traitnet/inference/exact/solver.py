"""Exact beliefs: a plan, run on one network's parameters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.affine import Affine
from traitnet.inference.exact.forms import Forms, PriorForms, indicator_cases
from traitnet.inference.exact.fourier import Findings, UnresolvedError, sparse_sums
from traitnet.inference.exact.plan import Plan
from traitnet.inference.exact.tree import Calibrated, Factors
from traitnet.inference.gaussian import POINT_MASS, Inputs, condition, log_density, posterior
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
        for node, shape, axes, fixed in plan.tables:
            table = nodes[node].density_terms().reshape(shape).transpose(axes)[..., None]
            self._tables.append((table if fixed else table.copy(), fixed))

    def calibrate(
        self, evidence: Evidence, affine: Affine | None = None, point_mass: float = POINT_MASS
    ) -> Calibrated:
        plan = self.plan
        if evidence.certain & plan.query.free & ~plan.query.uncertain:
            return Calibrated(plan.tree, plan.program, self._unforeseen(evidence), evidence.rows)
        factors = self._factors(evidence, affine, point_mass)
        calibrated = Calibrated(plan.tree, plan.program, Factors.of(factors), evidence.rows)
        at_points = any(f.max() > POINT_MASS / 2 for f in factors[len(factors) - len(plan.axes) :])
        if at_points and point_mass == POINT_MASS:
            # Take the stand-in density of point masses out again: raising it by 1 counts the hits.
            possible = calibrated.log_evidence > -np.inf
            raised = self.calibrate(evidence, affine, POINT_MASS + 1).log_evidence[possible]
            hits = np.round(raised - calibrated.log_evidence[possible])
            calibrated.log_evidence[possible] -= hits * POINT_MASS
        return calibrated

    @cached_property
    def _prior_factors(self) -> tuple[Factors, Ints]:
        """Also, for each cell of a free node's own table, the slot of its state; for others, -1."""
        query, tables = self.plan.query, self._factors(Evidence(), None, POINT_MASS)
        slots = [np.full(table.shape, -1) for table in tables]
        for own, (node, *_) in zip(slots, self.plan.tables, strict=False):
            if query.free >> node & 1:
                own[..., 0] = query.graph.slots_of([node])
        return Factors.of(tables), np.concatenate(slots, axis=None)

    def _unforeseen(self, evidence: Evidence) -> Factors:
        """The prior's plan takes findings on its free nodes by ruling their other states out."""
        graph, (prior, slots) = self.plan.query.graph, self._prior_factors
        logs = np.zeros((graph.first_slots[-1] + 1, evidence.rows))
        logs[:-1][graph.slots_within(evidence.certain)] = -np.inf
        first = np.array([[graph.first_slots[node]] for node in evidence.nodes])
        logs[first + evidence.values.astype(np.intp), np.arange(evidence.rows)] = 0
        return Factors.by_row(prior.flat[:, None] + logs[slots], prior.starts, prior.constant)

    def _factors(
        self, evidence: Evidence, affine: Affine | None, point_mass: float
    ) -> list[Floats]:
        plan, query, sizes = self.plan, self.plan.query, self.plan.query.graph.sizes
        fixed = query.fixed_states(evidence)
        factors = [
            table[..., *map(fixed.get, given), _LAST_AXIS] if given else table
            for table, given in self._tables
        ]
        factors += [safe_log(evidence.likelihood(node, sizes[node])) for node in plan.uncertain]
        inputs = Inputs.of(query, self.nodes, evidence)._replace(point_mass=point_mass)
        for component, axes in zip(plan.components, plan.axes, strict=True):
            states = fixed | query.mesh(axes)
            if affine:
                probed = condition(query, component, states, affine.at_probes(inputs, len(axes)))
                residuals = {n: affine.at_rows(e, len(axes)) for n, e in probed.residuals.items()}
                table = log_density(residuals, inputs)
            else:
                table = condition(query, component, states, inputs).log_likelihood
            factors.append(_filled(table, [sizes[node] for node in axes]))
        return factors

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
            given = affine.at_probes(inputs, len(axes)) if affine else inputs
            together = [family for family, _, _ in turn if family.bit_count() > 1]
            moments = Moments(
                posterior(query, support, states, given), [*together, query.graph.ordered]
            )
            for family, _, scope in turn:
                weights = calibrated.joint(scope).reshape(calibrated.spread(scope, axes))
                yield Mixture(family, weights, states, moments)

    def beliefs(self, evidence: Evidence) -> Beliefs:
        plan, query, rows = self.plan, self.plan.query, evidence.rows
        first = query.graph.first_slots
        affine = Affine.of(query, evidence) if plan.turns else None
        calibrated = self.calibrate(evidence, affine)
        beliefs = Beliefs.blank(query.graph, rows)
        beliefs.log_evidence = calibrated.log_evidence
        means, variances = beliefs.moments[MEAN], beliefs.moments[VARIANCE]
        for node in nodes_in(query.targets & query.fixed):
            means[first[node]] = 1
        if query.targets & query.free and not plan.fourier:
            means[plan.state_slots] = calibrated.marginals
        if not (plan.additive or plan.turns):
            return beliefs
        inputs = Inputs.of(query, self.nodes, evidence)
        if plan.additive:
            slots = [first[node] for node in plan.additive.targets]
            given = query.fixed_states(evidence), inputs
            forms = plan.additive.forms(*given, self._kept_forms, rows)
            if plan.fourier:
                self._integrate(calibrated, *given, list(forms), beliefs)
            else:
                means[slots], variances[slots] = plan.additive.moments(calibrated, forms)
        if affine:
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
            terms, slots = np.empty((affine.terms, len(group), len(weights))), []
            for i, (family, own, _, moments) in enumerate(group):
                node, shape = family.bit_length() - 1, (*own.shape[:-1], 1)
                terms[: affine.count].reshape(affine.count, -1, *shape)[:, i] = moments.means[node]
                terms[-1, i].reshape(shape)[...] = moments.variance(node)
                slots.append(query.graph.first_slots[node])
            beliefs.moments[:2, slots] = affine.mixed(weights, terms)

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
        (residual,) = condition(query, plan.integrated, states, inputs).residuals.values()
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
            variances[slots],
            np.zeros((len(slots), rows)),
            np.arange(rows),
        )
        wanted = query.graph.slots_within(query.targets)[plan.state_slots]
        found = plan.fourier.posterior(findings, sparse_sums(weights), wanted)
        if found.imprecise.any() and plan.fits_without_integral:  # a sample would be worse
            raise UnresolvedError
        beliefs.log_evidence += found.log_density
        means[plan.state_slots] = found.marginals
        means[slots] += found.means
        variances[slots] = found.variances


def _filled(table: Any, shape: Sequence[int]) -> Floats:
    """The table with a value in every cell, and a last axis of the rows or of 1."""
    table = np.asarray(table)
    full = (*shape, table.shape[-1] if table.ndim else 1)
    if table.shape == full:
        return np.asarray(table)
    filled = np.empty(full)
    filled[...] = table
    return filled
