"""The compiled messages between genes and people.

A gene, with its mode, its variants and its hits, is a tree, so what happens inside it is exact.
Each person's status depends on the sum of the hits of all genes. That sum is held on a short range,
where a step past either end stays at the end.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel, summing_kernel

_RUN = 32  # this many likelihood ratios can be multiplied before taking a logarithm


class GeneEvidence(NamedTuple):
    """All that is observed of the genes. Expression profile 0 never gives a hit."""

    levels: NDArray[np.uint8]  # (rows, people): expression, as a column of `up` and `down`
    row: Ints  # of each gene in `levels`
    up: Floats  # (profiles, levels): the probability of a hit of +1
    down: Floats  # and of -1
    penetrance: Floats  # (strengths, copies): the probability that a harmful variant hits
    first_variant: Ints  # by gene
    harm: Floats  # the prior probability that each variant is harmful
    first_carrier: Ints  # by variant
    people: NDArray[np.int32]  # each appears at most once in a gene
    copies: NDArray[np.int8]


class Gene(NamedTuple):
    """Working space for one gene at a time."""

    ratios: Floats  # (2, people): how much likelier a hit of +1, or of -1, makes each status
    harmful: Floats  # (strengths, profiles, variants): P(harmful | mode)
    log_b: Floats  # (strengths, profiles): the Bayes factor of each mode
    modes: Floats  # P(causal, mode)
    hits: Floats  # (3, people): P(+1 by a variant), P(+1 by expression), P(-1)


@kernel
def _expression_ratio(up: float, down: float, plus: float, minus: float) -> float:
    return 1 + up * (plus - 1) + down * (minus - 1)


@summing_kernel
def weigh_modes(evidence: GeneEvidence, g: int, gene: Gene) -> None:
    """From `ratios`, fill `log_b` and `harmful`."""
    levels, plus, minus = evidence.levels[evidence.row[g]], gene.ratios[0], gene.ratios[1]
    people, first, n = evidence.people, evidence.first_carrier, len(plus)
    for k in range(len(evidence.up)):
        up, down = evidence.up[k], evidence.down[k]
        log_t = 0.0
        for start in range(0, n if k else 0, _RUN):
            product = 1.0
            for i in range(np.uint64(start), np.uint64(min(start + _RUN, n))):
                product *= _expression_ratio(up[levels[i]], down[levels[i]], plus[i], minus[i])
            log_t += math.log(product)
        for c in range(len(evidence.penetrance)):
            penetrance, log_b, product = evidence.penetrance[c], log_t, 1.0
            for v in range(evidence.first_variant[g], evidence.first_variant[g + 1]):
                rho, log_rho = 1.0, 0.0
                for at in range(first[v], first[v + 1] if penetrance[1] else 0):
                    j, q = people[at], penetrance[evidence.copies[at]]
                    t = _expression_ratio(up[levels[j]], down[levels[j]], plus[j], minus[j])
                    rho *= 1 - q + q * plus[j] / t
                    if not 1e-50 < rho < 1e50:
                        rho, log_rho = 1.0, log_rho + math.log(rho)
                harmless, harmful = 1 - evidence.harm[v], evidence.harm[v] * rho
                if log_rho > 0:
                    harmless, log_b = harmless * math.exp(-log_rho), log_b + log_rho
                elif log_rho < 0:
                    harmful *= math.exp(log_rho)
                gene.harmful[c, k, v - evidence.first_variant[g]] = harmful / (harmless + harmful)
                product *= harmless + harmful
                if not 1e-50 < product < 1e50:
                    product, log_b = 1.0, log_b + math.log(product)
            gene.log_b[c, k] = log_b + math.log(product)


@kernel
def scan(evidence: GeneEvidence, genes: Ints, gene: Gene, log_b: Floats) -> None:
    for g in genes:
        weigh_modes(evidence, g, gene)
        _copy(gene.log_b, log_b[g])


@summing_kernel
def believe(
    evidence: GeneEvidence, g: int, gene: Gene, log_prior: Floats, log_odds: float
) -> float:
    """Fill `modes` and `hits`, given the prior of each mode and of the gene. Returns its log BF."""
    weigh_modes(evidence, g, gene)
    modes, (strengths, profiles) = gene.modes, gene.modes.shape
    top, total = -math.inf, 0.0
    for c in range(strengths):
        for k in range(profiles):
            top = max(top, gene.log_b[c, k] + log_prior[c, k])
    for c in range(strengths):
        for k in range(profiles):
            modes[c, k] = math.exp(gene.log_b[c, k] + log_prior[c, k] - top)
            total += modes[c, k]
    log_bf = top + math.log(total)
    pip = 1 / (1 + math.exp(-log_odds - log_bf))

    levels, plus, minus = evidence.levels[evidence.row[g]], gene.ratios[0], gene.ratios[1]
    by_variant, raised, lowered = gene.hits[0], gene.hits[1], gene.hits[2]
    for i in range(len(plus)):
        by_variant[i] = raised[i] = lowered[i] = 0.0
    for k in range(profiles):
        up, down, weight = evidence.up[k], evidence.down[k], 0.0
        for c in range(strengths):
            modes[c, k] *= pip / total
            weight += modes[c, k]
        for i in range(len(plus) if k and weight > 1e-12 * pip else 0):
            rise, fall = up[levels[i]], down[levels[i]]
            share = weight / _expression_ratio(rise, fall, plus[i], minus[i])
            raised[i] += share * rise * plus[i]
            lowered[i] += share * fall * minus[i]
        for v in range(evidence.first_variant[g], evidence.first_variant[g + 1]):
            for at in range(evidence.first_carrier[v], evidence.first_carrier[v + 1]):
                j = evidence.people[at]
                rise, fall = up[levels[j]], down[levels[j]]
                t, hit = _expression_ratio(rise, fall, plus[j], minus[j]), 0.0
                for c in range(strengths):
                    q = evidence.penetrance[c, evidence.copies[at]]
                    harmful = modes[c, k] * gene.harmful[c, k, v - evidence.first_variant[g]]
                    hit += harmful * q * plus[j] / ((1 - q) * t + q * plus[j])
                by_variant[j] += hit
                raised[j] -= hit * rise * plus[j] / t
                lowered[j] -= hit * fall * minus[j] / t
    return log_bf


@summing_kernel
def send(gene: Gene, message: Floats) -> float:
    """Write the gene's (2, people) message on +1 and -1. Returns how far it moved."""
    moved = 0.0
    for i in range(message.shape[1]):
        plus, minus = max(gene.hits[0, i] + gene.hits[1, i], 0.0), max(gene.hits[2, i], 0.0)
        rise, fall = plus / gene.ratios[0, i], minus / gene.ratios[1, i]
        total = rise + fall + max(1 - plus - minus, 0.0)
        rise, fall = rise / total, fall / total
        moved = max(moved, abs(rise - message[0, i]) + abs(fall - message[1, i]))
        message[0, i], message[1, i] = rise, fall
    return moved


@summing_kernel
def absorb(table: Floats, message: Floats, result: Floats) -> None:
    """From P(status | s), as (sums, people), to its mean over s plus this gene's hit."""
    rise, fall, last = message[0], message[1], len(table) - 1
    for s in range(last + 1):
        here, above, below, out = table[s], table[min(s + 1, last)], table[max(s - 1, 0)], result[s]
        for i in range(len(rise)):
            out[i] = here[i] + rise[i] * (above[i] - here[i]) + fall[i] * (below[i] - here[i])


@summing_kernel
def _add_hit(sums: Floats, message: Floats, result: Floats) -> None:
    """The distribution of each person's sum, once this gene's hit is added."""
    rise, fall, last = message[0], message[1], len(sums) - 1
    for s in range(last + 1):
        here, out = sums[s], result[s]
        below, rising = (sums[s - 1], rise) if s else (here, fall)
        above, falling = (sums[s + 1], fall) if s < last else (here, rise)
        for i in range(len(rise)):
            moving = rising[i] * below[i] + falling[i] * above[i]
            out[i] = here[i] * (1 - rise[i] - fall[i]) + moving


@summing_kernel
def _listen(sums: Floats, table: Floats, ratios: Floats, same: Floats) -> None:
    plus, minus, last = ratios[0], ratios[1], len(sums) - 1
    for i in range(len(same)):
        plus[i] = minus[i] = same[i] = 0.0
    for s in range(last + 1):
        weight, here = sums[s], table[s]
        above, below = table[min(s + 1, last)], table[max(s - 1, 0)]
        for i in range(len(same)):
            same[i] += weight[i] * here[i]
            plus[i] += weight[i] * above[i]
            minus[i] += weight[i] * below[i]
    for i in range(len(same)):
        plus[i] /= same[i]
        minus[i] /= same[i]


@kernel
def _copy(source: Floats, target: Floats) -> None:
    for row in range(len(source)):
        for i in range(source.shape[1]):
            target[row, i] = source[row, i]


@kernel
def sweep(
    evidence: GeneEvidence, genes: Ints, gene: Gene, log_priors: Floats, log_odds: Floats,
    messages: Floats, tables: Floats, sums: Floats, log_b: Floats,
) -> float:  # fmt: skip
    """Update these genes in turn, and return the largest change in a message.

    `sums[0]` holds the hits of earlier genes, and gains those of these. The last of `tables` has
    absorbed all later genes. So no gene is ever divided out of a count.
    """
    for j in range(len(genes) - 1, 0, -1):
        absorb(tables[j], messages[j], tables[j - 1])
    moved = 0.0
    for j, g in enumerate(genes):
        _listen(sums[j % 2], tables[j], gene.ratios, gene.hits[0])
        believe(evidence, g, gene, log_priors[j], log_odds[g])
        _copy(gene.log_b, log_b[g])
        moved = max(moved, send(gene, messages[j]))
        _add_hit(sums[j % 2], messages[j], sums[1 - j % 2])
    if len(genes) % 2:
        _copy(sums[1], sums[0])
    return moved
