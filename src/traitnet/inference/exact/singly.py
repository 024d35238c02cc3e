"""Many single findings at once, as in a screen: they all share the prior's tree and forms."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.forms import Indicators, PriorForms
from traitnet.inference.exact.fourier import Findings, Fourier, UnresolvedError, sparse_sums
from traitnet.inference.exact.plan import Plan, TooLargeError
from traitnet.inference.exact.solver import Solver
from traitnet.inference.query import Query
from traitnet.network.graph import Graph, as_set, nodes_in, union
from traitnet.network.nodes import Nodes
from traitnet.network.nodes.discrete import safe_log

_COPIES = 12  # of a row's tables and slots, with temporaries
_CELLS_AT_ONCE = 2**23
_USES = 2**10  # of the tree, which is worth a longer search for a good order
_ANY_VARIANCE = 1e200  # for an observed trait's own, whose precision is of no account


class Singly:
    """Answers for the `covered` nodes, discrete and additive, given any one of the `sources`."""

    def __init__(self, solver: Solver, prior: PriorForms, traits: list[int], limit: float) -> None:
        self._graph = graph = solver.plan.query.graph
        tree, free = solver.plan.tree, solver.plan.query.free
        indicators = Indicators(tree, union(graph.lineages, as_set(traits)) & free)
        fixed = (
            Fourier.cells(tree, indicators) + 3 * indicators.count * len(traits) + len(traits) ** 2
        )
        per_row = _COPIES * (sum(tree.cells) + graph.first_slots[-1])
        self._at_once = int(min(limit - fixed, max(_CELLS_AT_ONCE, per_row)) // per_row)
        if self._at_once < 1:
            raise TooLargeError
        self._fourier = Fourier(tree, indicators)
        self._logs = safe_log(solver.calibrate(Evidence()).conditionals)
        self._forms = prior.given(traits, indicators.runs, {})
        self._shared = prior.covariances(traits)
        self._sums = sparse_sums(self._forms.effects)
        self._state_slots, self._trait_slots = solver.plan.state_slots, graph.slots_of(traits)
        # Each slot's number among the tree's states, and among the traits; or else -1.
        self._states, self._traits = np.full((2, graph.first_slots[-1]), -1)
        self._states[self._state_slots] = np.arange(len(self._state_slots))
        self._traits[self._trait_slots] = np.arange(len(traits))
        self.covered = as_set(traits) | free
        exact = (trait for trait, v in zip(traits, self._forms.variances, strict=True) if not v)
        self.sources = self.covered & ~as_set(exact)

    @classmethod
    def of(
        cls, graph: Graph, nodes: Nodes, kept_forms: Callable[[], PriorForms], limit: float
    ) -> "Singly | None":
        """None if no trait is additive, or if it would take more than `limit` cells."""
        whole = Query.about_prior(graph)
        plain = as_set(i for i, lineage in enumerate(graph.lineages) if not lineage & graph.ordered)
        traits = [
            t for t in nodes_in(whole.hidden & plain) if not whole.supports[t] & whole.switching
        ]
        if not traits:
            return None
        try:
            plan = Plan(Query(graph, (0, 0, 0), whole.free & plain), limit, None, _USES)
            return cls(Solver(plan, nodes, kept_forms), kept_forms(), traits, limit)
        except TooLargeError:
            return None

    def each(self, findings: Sequence[Evidence]) -> Iterator[Beliefs | None]:
        """For findings on one source each; None for one that the integral cannot resolve.

        A variance is NaN if it would not be precise.
        """
        rows = sum(evidence.rows for evidence in findings)
        if rows <= self._at_once or len(findings) == 1:
            with suppress(UnresolvedError):
                yield from self._together(findings) if findings else ()
                return
        if len(findings) == 1:
            yield None
        else:
            yield from self.each(findings[: len(findings) // 2])
            yield from self.each(findings[len(findings) // 2 :])

    def _together(self, findings: Sequence[Evidence]) -> list[Beliefs]:
        counts = [evidence.rows for evidence in findings]
        sources = np.repeat([evidence.nodes[0] for evidence in findings], counts)
        found = self._beliefs(sources, np.concatenate([each.values[0] for each in findings]))
        return [
            Beliefs(found.moments[..., a:b].copy(), found.log_evidence[a:b], np.zeros(b - a))
            for a, b in pairwise(accumulate(counts, initial=0))
        ]

    def _beliefs(self, sources: Ints, values: Floats) -> Beliefs:
        graph, forms, fourier, rows = self._graph, self._forms, self._fourier, len(sources)
        slots = np.array(graph.first_slots)[sources]
        measured = self._traits[slots] >= 0
        traits = self._traits[slots[measured]]
        findings = Findings(
            self._logs,
            np.zeros((len(self._state_slots), rows)),
            np.zeros(rows),
            np.full(rows, 1 / math.tau),  # a genotype's row reads nothing, with a density of 1
            forms.variances.repeat(rows, axis=1),
            np.zeros((len(self._trait_slots), rows)),
            np.zeros(rows, dtype=np.intp),
        )
        findings.effects[np.ix_(fourier.layout.states, measured)] = forms.effects[0, traits].T
        findings.gaps[measured] = values[measured] - forms.bases[traits, 0]
        findings.noise[measured] = forms.variances[traits, 0]
        findings.variances[traits, measured] = _ANY_VARIANCE
        findings.shared[:, measured] = self._shared[:, traits]
        states = self._states[slots + np.where(measured, 0, values).astype(np.intp)]
        wanted = np.ones(len(self._state_slots), dtype=bool)
        found = fourier.posterior(fourier.clamped(findings, states), self._sums, wanted)

        beliefs = Beliefs.blank(graph, rows)
        beliefs.log_evidence = found.log_density
        means, variances = beliefs.moments[MEAN], beliefs.moments[VARIANCE]
        means[self._state_slots] = found.marginals
        means[self._trait_slots] = forms.bases + found.means
        variances[self._trait_slots] = np.where(found.imprecise, np.nan, found.variances)
        variances[slots, np.arange(rows)] = 0
        return beliefs
