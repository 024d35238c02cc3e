"""Genes that explain the same people share the evidence.

Belief propagation gives nearly all of it to whichever it visits first. So each group of rivals is
worked out again, by summing over which of them are causal, with all other genes held as they are.
"""

from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.gene_model.counts import sigmoid
from traitnet.gene_model.priors import Sparsity
from traitnet.gene_model.propagation import Belief, Propagation, absorbed

_LEADER_PIP = 0.02  # below this, a gene takes too little to displace another
_SOME_EVIDENCE = 1.0  # in log units
_RIVALS, _TWINS = 0.45, 0.85  # correlations between the hits of two genes
_MOST_CANDIDATES = 1000
_BEAM = 24  # how many sets of rivals are extended by each further one
_NEGLIGIBLE = 14.0  # in log units, below the best set


class SharedEvidence(NamedTuple):
    log_bf: Floats  # of every gene; for a rival, that which gives its share
    log_odds: Floats  # the prior
    beliefs: dict[int, Belief]  # of the rivals

    @property
    def pip(self) -> Floats:
        return sigmoid(self.log_odds + self.log_bf)


class Group(NamedTuple):
    genes: Ints
    twins: dict[int, set[int]]  # of each gene: those with all but the same hits


class _Set(NamedTuple):
    genes: tuple[int, ...]
    log_bf: float
    promise: float  # its log posterior odds, if genes were causal independently


def find_rivals(fit: Propagation) -> list[Group]:
    """Groups in which each gene, taken alone, hits the same people as a leading gene does."""
    best = np.maximum(fit.log_bf, fit.log_bf_alone)
    could_lead = (best > _SOME_EVIDENCE) & (sigmoid(fit.log_odds + best) >= _LEADER_PIP)
    genes = np.flatnonzero(could_lead)
    genes = genes[np.argsort(-best[genes], kind="stable")[:_MOST_CANDIDATES]]
    leaders = np.flatnonzero(fit.pip[genes] >= _LEADER_PIP)
    table = fit.model.status.table()
    hits = np.empty((len(genes), table.shape[1]), dtype=np.float32)
    for row, g in zip(hits, genes.tolist(), strict=True):
        row[:] = np.array([1, 1, -1]) @ fit.belief(g, table).hits
        # Any two genes hit cases more than controls, which alone does not make them rivals.
        row -= row.mean()
        row /= max(float(np.linalg.norm(row)), 1e-12)
    group = np.arange(len(genes))
    correlation = hits @ hits.T
    for leader in leaders:
        group[np.isin(group, group[correlation[leader] >= _RIVALS])] = group[leader]
    labels, sizes = np.unique(group, return_counts=True)
    groups = []
    for rivals in (np.flatnonzero(group == label) for label in labels[sizes > 1]):
        twins = {int(genes[i]): set(genes[correlation[i] >= _TWINS].tolist()) for i in rivals}
        groups.append(Group(genes[rivals], twins))
    return groups


def share(fit: Propagation, groups: list[Group], sparsity: Sparsity) -> SharedEvidence:
    """Every gene's evidence, with that of rivals summed over which of them are causal."""
    shared = SharedEvidence(fit.log_bf.copy(), sparsity.log_odds(fit.log_bf), {})
    for group, twins in groups:
        table = fit.table_without(group)
        sets = _likely_sets(fit, Group(group, twins), table)
        sizes = {len(one.genes) for one in sets}
        by_size = {size: sparsity.group_potential(fit.log_bf, group, size) for size in sizes}
        priors = [by_size[len(x.genes)] + sparsity.log_weights[list(x.genes)].sum() for x in sets]
        scores = np.array([one.log_bf for one in sets]) + priors
        for g in group.tolist():
            has = np.array([g in one.genes for one in sets])
            if np.isfinite(scores[has]).any() and np.isfinite(scores[~has]).any():
                odds = np.logaddexp.reduce(scores[has]) - np.logaddexp.reduce(scores[~has])
                shared.log_odds[g] = np.clip(shared.log_odds[g], -_NEGLIGIBLE, _NEGLIGIBLE)
                shared.log_bf[g] = odds - shared.log_odds[g]
                holding = [one for one in sets if g in one.genes]
                shared.beliefs[g] = _average_belief(fit, g, table, holding, scores[has])
    return shared


def _likely_sets(fit: Propagation, group: Group, table: Floats) -> list[_Set]:
    """A beam search. A set's Bayes factor is the product of each gene's, given those before it."""
    empty = _Set((), 0.0, 0.0)
    sets, tables = [empty], {empty.genes: table}
    for g in group.genes.tolist():
        log_odds, grown = float(np.clip(fit.log_odds[g], -_NEGLIGIBLE, _NEGLIGIBLE)), {}
        for base in [one for one in sets if one.genes in tables]:
            belief = fit.belief(g, tables[base.genes])
            # A second twin would only double the effect of the first, which is no evidence for it.
            gain = belief.log_bf
            gain = gain if group.twins[g].isdisjoint(base.genes) else min(gain, 0.0)
            sets.append(_Set((*base.genes, g), base.log_bf + gain, base.promise + gain + log_odds))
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
    fields = zip(*beliefs, strict=True)
    return Belief._make(np.average(field, axis=0, weights=weights) for field in fields)
