"""Genes that explain the same people share the evidence.

Belief propagation gives nearly all of it to whichever it visits first. So each group of rivals is
worked out again, by summing over which of them are causal, with all other genes held as they are.
"""

from typing import NamedTuple

import numpy as np

from traitnet.arrays import Floats, Ints
from traitnet.genes.propagation import Belief, Propagation, absorbed
from traitnet.genes.sparsity import Sparsity
from traitnet.inference.counts import sigmoid

_LEADER_PIP = 0.02  # below this, a gene takes too little to displace another
_CORRELATION = 0.3  # between the hits of rivals
_MOST_CANDIDATES = 500
_BEAM = 24  # how many sets of rivals are extended by each further one
_NEGLIGIBLE = 14.0  # in log units, below the best set


class Shared(NamedTuple):
    log_bf: Floats  # of every gene; for a rival, that which gives its share
    log_odds: Floats  # the prior
    beliefs: dict[int, Belief]  # of the rivals

    @property
    def pip(self) -> Floats:
        return sigmoid(self.log_odds + self.log_bf)


class _Set(NamedTuple):
    genes: tuple[int, ...]
    log_bf: float
    promise: float  # its log posterior odds, if genes were causal independently


def find_rivals(fit: Propagation) -> list[Ints]:
    """Groups in which each gene, taken alone, hits the same people as a leading gene does."""
    leaders = fit.active[fit.pip[fit.active] >= _LEADER_PIP]
    best = np.argsort(-fit.log_bf_alone, kind="stable")[:_MOST_CANDIDATES]
    could_lead = sigmoid(fit.log_odds + fit.log_bf_alone)[best] >= _LEADER_PIP
    genes = np.concatenate([leaders, np.setdiff1d(best[could_lead], leaders)])
    table = fit.model.status.table()
    hits = np.empty((len(genes), table.shape[1]), dtype=np.float32)
    for row, g in zip(hits, genes.tolist(), strict=True):
        row[:] = np.array([1, 1, -1]) @ fit.belief(g, table).hits
        # Any two genes hit cases more than controls, which alone does not make them rivals.
        row -= row.mean()
        row /= max(float(np.linalg.norm(row)), 1e-12)
    group = np.arange(len(genes))
    for one, other in np.argwhere(hits[: len(leaders)] @ hits.T >= _CORRELATION):
        group[group == group[other]] = group[one]
    labels, sizes = np.unique(group, return_counts=True)
    groups = (genes[group == label] for label in labels[sizes > 1])
    return [some[np.lexsort((some, -fit.log_bf_alone[some]))] for some in groups]


def share(fit: Propagation, groups: list[Ints], sparsity: Sparsity) -> Shared:
    shared = Shared(fit.log_bf.copy(), sparsity.log_odds(fit.log_bf), {})
    for group in groups:
        table = fit.table_without(group)
        sets = _likely_sets(fit, group, table)
        sizes = {len(one.genes) for one in sets}
        potentials = {size: sparsity.group_potential(fit.log_bf, group, size) for size in sizes}
        priors = [
            potentials[len(x.genes)] + sparsity.log_weights[list(x.genes)].sum() for x in sets
        ]
        scores = np.array([one.log_bf for one in sets]) + priors
        for g in group.tolist():
            has = np.array([g in one.genes for one in sets])
            if np.isfinite(scores[has]).any() and np.isfinite(scores[~has]).any():
                odds = np.logaddexp.reduce(scores[has]) - np.logaddexp.reduce(scores[~has])
                shared.log_odds[g] = np.clip(shared.log_odds[g], -_NEGLIGIBLE, _NEGLIGIBLE)
                shared.log_bf[g] = odds - shared.log_odds[g]
                own = [one for one in sets if g in one.genes]
                shared.beliefs[g] = _average_belief(fit, g, table, own, scores[has])
    return shared


def _likely_sets(fit: Propagation, group: Ints, table: Floats) -> list[_Set]:
    """A beam search. A set's Bayes factor is the product of each gene's, given those before it."""
    empty = _Set((), 0.0, 0.0)
    sets, tables = [empty], {empty.genes: table}
    for g in group.tolist():
        log_odds, grown = float(np.clip(fit.log_odds[g], -_NEGLIGIBLE, _NEGLIGIBLE)), {}
        for base in [one for one in sets if one.genes in tables]:
            belief = fit.belief(g, tables[base.genes])
            promise = base.promise + belief.log_bf + log_odds
            sets.append(_Set((*base.genes, g), base.log_bf + belief.log_bf, promise))
            grown[sets[-1].genes] = belief.message
        best = sorted(sets, key=lambda one: -one.promise)[:_BEAM]
        kept = [x.genes for x in best if x.promise > best[0].promise - _NEGLIGIBLE]
        tables = {
            genes: absorbed(tables[genes[:-1]], grown[genes]) if genes in grown else tables[genes]
            for genes in ((), *kept)
        }
    return sets


def _average_belief(
    fit: Propagation, g: int, table: Floats, sets: list[_Set], scores: Floats
) -> Belief:
    """About a causal gene, over the likeliest sets that hold it."""
    best = np.argsort(-scores, kind="stable")[:8]
    best = best[scores[best] > scores.max() - 5]
    weights = np.exp(scores[best] - scores.max())
    beliefs = []
    for one in (sets[i] for i in best):
        given = table
        for other in (other for other in one.genes if other != g):
            given = absorbed(given, fit.belief(other, given).message)
        beliefs.append(fit.belief(g, given))
    return Belief(*(np.average(x, axis=0, weights=weights) for x in zip(*beliefs, strict=True)))
