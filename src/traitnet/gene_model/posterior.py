"""One whole fit: from the observations and a status to each gene's probability."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.streams import random_stream
from traitnet.gene_model import rivals
from traitnet.gene_model.evidence import Observed
from traitnet.gene_model.expression import Levels
from traitnet.gene_model.priors import Sparsity, network_boost
from traitnet.gene_model.propagation import GeneModel, Propagation
from traitnet.gene_model.ranking import CALL_LEVEL
from traitnet.gene_model.shifts import Departures, find_departures, find_shifts
from traitnet.gene_model.status import StatusModel

_SHIFT_ALONE = 0.1  # the prior share of causal genes that act only by their mean level
_SHIFT_BESIDE_CODING = 0.3
_STRATUM = 20  # status is shuffled among this many people of like risk


class RankingProblem(NamedTuple):
    observed: Observed
    status: Bools
    design: Floats
    weights: Floats
    causal_genes: Mapping[int, float] | None
    links: Ints | None
    seed: int


class Posterior(NamedTuple):
    fit: Propagation
    shared: rivals.SharedEvidence
    groups: list[rivals.Group]
    shift: Floats  # by gene: cases less controls, in SDs
    log_bf_alone: Floats
    levels: Levels  # the expression that explains each gene

    @property
    def order(self) -> Ints:
        """(genes,): their numbers, the likeliest first."""
        return np.argsort(-self.shared.log_odds - self.shared.log_bf, kind="stable")

    @property
    def q(self) -> Floats:
        """The expected share of false calls among the genes down to each, with ties alike."""
        doubt = 1 - self.shared.pip
        rising = np.sort(doubt)
        last = np.searchsorted(rising, doubt * (1 + 1e-9), side="right")
        return np.asarray(np.cumsum(rising)[last - 1] / last)


class Shuffle(NamedTuple):
    calls: int
    best_log_bf: float


def solve(problem: RankingProblem) -> Posterior:
    """Each gene's posterior, from propagation and then from sharing evidence among rivals."""
    evidence, _, modes, expression = problem.observed
    signed = bool(evidence.down.any())
    shifts = find_shifts(evidence.levels, problem.status, problem.design)
    support = np.zeros((len(evidence.row), len(modes)))
    if not signed and len(evidence.up) > 1:
        evidence = evidence._replace(levels=shifts.levels)
        modes = modes * (1 - _SHIFT_ALONE)
        modes[0, 0] = _SHIFT_ALONE
        support[:, 0] = shifts.log_bf[evidence.row]
        support[:, 1:] = np.log1p(_SHIFT_BESIDE_CODING * np.expm1(support[:, :1]))
    status = StatusModel.without_genes(problem.status, problem.design, signed)
    sparsity = Sparsity.of(problem.weights, problem.causal_genes)
    fit = Propagation(GeneModel(evidence, status, modes, sparsity, support))
    fit.run()
    groups = rivals.find_rivals(fit)
    shared, shift = rivals.share(fit, groups, sparsity), shifts.difference[evidence.row]
    found = Posterior(
        fit, shared, groups, shift, fit.log_bf_alone, problem.observed.evidence.levels
    )
    far = expression and find_departures(expression, shifts.clear, status, evidence.up)
    if problem.links is not None:
        weights = problem.weights * network_boost(problem.links, _raised(found, far).shared.pip)
        shared = rivals.share(fit, groups, Sparsity.of(weights, problem.causal_genes))
    return _raised(found._replace(shared=shared), far)


def _raised(found: Posterior, far: Departures | None) -> Posterior:
    """With the evidence that centring the groups hid.

    It is added after the fit. Such a gene may be a mere marker of disease, and so must not explain
    away the patients of other genes.
    """
    if far is None:
        return found
    fit, shared = found.fit, found.shared
    kept = found.shift, found.log_bf_alone, shared.log_bf
    shift, alone, log_bf = (values.copy() for values in kept)
    by_shift = np.log(_SHIFT_ALONE) + fit.model.log_support[far.genes, 0]
    least = np.logaddexp(far.log_bf, by_shift)
    # Twice, so that rivals whose outliers were in plain sight go on sharing their evidence.
    least -= 2 * np.maximum(alone - log_bf, 0)[far.genes]
    hidden = least > log_bf[far.genes]
    log_bf[far.genes[hidden]] = least[hidden]
    alone[far.genes[hidden]] = np.maximum(alone[far.genes], least)[hidden]
    outlying = hidden & (far.log_bf > by_shift)
    genes, levels = far.genes[outlying], found.levels.copy() if outlying.any() else found.levels
    shift[genes], levels[genes] = far.difference[outlying], far.levels[outlying]
    evidence = fit.model.evidence._replace(levels=levels)
    beliefs = shared.beliefs | {g: fit.belief(g, table, evidence) for g, table in fit.tables(genes)}
    shared = shared._replace(log_bf=log_bf, beliefs=beliefs)
    return Posterior(fit, shared, found.groups, shift, alone, levels)


def solve_shuffled(problem: RankingProblem, number: int) -> Shuffle:
    """Fit again with status shuffled among people of like risk, so covariates keep their effect."""
    random, n = random_stream(problem.seed, "shuffled status", number), len(problem.status)
    risk = problem.design @ StatusModel.without_genes(problem.status, problem.design).coefficients
    by_risk = np.lexsort((random.random(n), risk))
    strata = np.arange(n) * max(n // _STRATUM, 1) // n
    status = np.empty_like(problem.status)
    status[by_risk] = problem.status[by_risk[np.lexsort((random.random(n), strata))]]
    found = solve(problem._replace(status=status))
    return Shuffle(int((found.q <= CALL_LEVEL).sum()), float(found.shared.log_bf.max()))
