"""Many single findings at once, as in a screen: they all share the prior's tree and forms."""

import math

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.forms import Indicators, PriorForms
from traitnet.inference.exact.fourier import Findings, Fourier, sparse_sums
from traitnet.inference.exact.solver import Solver
from traitnet.network.graph import as_set, nodes_in
from traitnet.network.nodes.discrete import safe_log

_LEAST_VARIANCE = 1e-3  # of a trait's noise: what is left after a subtraction has lost digits


class Singly:
    """Answers for the `covered` nodes, the discrete and the additive, given any one of `sources`.

    `solver` is the prior's, with the free discrete nodes as its targets.
    """

    def __init__(self, solver: Solver, prior: PriorForms) -> None:
        self._graph = graph = solver.plan.query.graph
        tree, traits = solver.plan.tree, nodes_in(prior.traits)
        indicators = Indicators(tree, solver.plan.query.free)
        self._fourier = Fourier(tree, indicators)
        self._logs = safe_log(solver.calibrate(Evidence()).conditionals)
        self._forms, self._shared = prior.given(traits, indicators.runs, {}), prior.covariances
        self._sums = sparse_sums(self._forms.effects)
        self._state_slots, self._trait_slots = solver.plan.state_slots, graph.slots_of(traits)
        # Each slot's number among the tree's states, and among the traits; or else -1.
        self._states, self._traits = np.full((2, graph.first_slots[-1]), -1)
        self._states[self._state_slots] = np.arange(len(self._state_slots))
        self._traits[self._trait_slots] = np.arange(len(traits))
        self.covered = prior.traits | solver.plan.query.free
        exact = (trait for trait, v in zip(traits, self._forms.variances, strict=True) if not v)
        self.sources = self.covered & ~as_set(exact)

    def beliefs(self, sources: Ints, values: Floats) -> Beliefs:
        """One row for each source and its value. A variance is NaN if it would not be precise."""
        graph, forms, fourier, rows = self._graph, self._forms, self._fourier, len(sources)
        slots = np.array(graph.first_slots)[sources]
        measured = self._traits[slots] >= 0
        traits = self._traits[slots[measured]]
        findings = Findings(
            self._logs,
            np.zeros((len(self._state_slots), rows)),
            np.zeros(rows),
            np.full(rows, 1 / math.tau),  # a genotype's row reads nothing, with a density of 1
            np.zeros((len(self._trait_slots), rows)),
            np.zeros(rows, dtype=np.intp),
        )
        findings.effects[np.ix_(fourier.layout.states, measured)] = forms.effects[0, traits].T
        findings.gaps[measured] = values[measured] - forms.bases[traits, 0]
        findings.noise[measured] = forms.variances[traits, 0]
        findings.shared[:, measured] = self._shared[:, traits]
        states = self._states[slots + np.where(measured, 0, values).astype(np.intp)]
        wanted = np.ones(len(self._state_slots), dtype=bool)
        found = fourier.posterior(fourier.clamped(findings, states), self._sums, wanted)

        beliefs = Beliefs.blank(graph, rows)
        beliefs.log_evidence = found.log_density
        means, variances = beliefs.moments[MEAN], beliefs.moments[VARIANCE]
        means[self._state_slots] = found.marginals
        means[self._trait_slots] = forms.bases + found.means
        left = forms.variances + found.added_variances
        imprecise = left < _LEAST_VARIANCE * forms.variances
        variances[self._trait_slots] = np.where(imprecise, np.nan, np.maximum(left, 0))
        variances[slots, np.arange(rows)] = 0
        return beliefs
