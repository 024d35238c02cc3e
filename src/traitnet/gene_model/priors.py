"""The prior on which genes are causal: their weights, a network, and how many they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.gene_model.counts import (
    count_log_probabilities,
    count_messages,
    leave_one_out,
    narrowed,
    softplus,
)

Links = Sequence[tuple[str, str]]

_NEIGHBOUR_BOOST, _VOUCHING_PIP = 50.0, 0.1
_LEVELS = np.exp2(np.arange(9.0))  # expected numbers of causal genes
_CERTAIN = 1e6  # in log odds


@dataclass(frozen=True, eq=False)
class Sparsity:
    """P(causal set) is proportional to the potential at its size, times its genes' weights."""

    log_weights: Floats
    log_potential: Floats

    @classmethod
    def of(cls, weights: Floats, counts: Mapping[int, float] | None = None) -> Self:
        """With `counts`, the prior probability of each number of causal genes."""
        shares = np.maximum(weights / weights.sum(), 1e-50)
        if counts is None:
            levels = _LEVELS[max(1, len(weights) / 4) >= _LEVELS]
            # The data cannot rule out many genes of faint effect, so the prior must lean to few.
            return cls.mixture(shares, levels, 1 / levels)
        prior = np.zeros(len(weights) + 1)
        for count, probability in counts.items():
            if count < len(prior):
                prior[count] = probability
        if not prior[:-1].any() or not prior[1:].any():
            raise InputError(
                f"--causal-genes leaves nothing to find among {len(weights):,} genes. Allow a "
                "number above 0 and one below that."
            )
        possible, potential = prior > 0, np.full(len(prior), -np.inf)
        chance = count_log_probabilities(np.log(shares), possible)
        potential[possible] = np.log(prior[possible]) - chance[possible]
        return cls(np.log(shares), potential)

    @classmethod
    def mixture(cls, weights: Floats, levels: Floats, chances: Floats) -> Self:
        """Each gene has the odds level * weight, at one of several levels with these chances."""
        log_weights, counts = np.log(weights), np.arange(len(weights) + 1)
        terms = [
            chance + level * counts - softplus(level + log_weights).sum()
            for level, chance in zip(np.log(levels), np.log(chances), strict=True)
        ]
        return cls(log_weights, np.logaddexp.reduce(terms))

    def log_odds(self, log_bf: Floats) -> Floats:
        """(genes,): each gene's prior log odds, given the evidence for all the others."""
        incoming = narrowed(self.log_weights + log_bf)
        messages = count_messages(incoming, self.log_potential).clip(-_CERTAIN, _CERTAIN)
        return np.asarray(incoming + messages - log_bf)

    def group_potential(self, log_bf: Floats, group: Ints, size: int) -> float:
        """The log potential of `size` causal genes in a group, given the evidence outside it."""
        others = np.append(np.delete(self.log_weights + log_bf, group), 0.0)
        potential = np.append(self.log_potential[size:], -np.inf)[: len(others) + 1]
        return float(leave_one_out(narrowed(others), potential).off[-1])


def weights_of(genes: Sequence[str], given: Mapping[str, float] | None) -> Floats:
    """(genes,). One without a weight gets the median, so that their scale does not matter."""
    if given is None:
        return np.ones(len(genes))
    weights = np.array([given.get(gene, np.nan) for gene in genes])
    if (absent := np.isnan(weights)).all():
        raise _no_shared_genes("--weights", list(given), genes)
    if absent.any():
        log.info("The median weight goes to %s without one.", counted(int(absent.sum()), "gene"))
    return np.where(absent, np.nanmedian(weights), weights)


def numbered_links(genes: Sequence[str], links: Links) -> Ints:
    """(2, links): each link between two of these genes, once in each direction."""
    numbers = pd.Index(genes).get_indexer(pd.Index([end for link in links for end in link]))
    one, other = numbers.reshape(-1, 2).T
    inside = (one >= 0) & (other >= 0) & (one != other)
    if not inside.any():
        raise _no_shared_genes("--network", ["-".join(link) for link in links[:3]], genes)
    pairs = np.unique([(one * len(genes) + other)[inside], (other * len(genes) + one)[inside]])
    log.info("The network has %s among these genes.", counted(len(pairs) // 2, "link"))
    return np.array(np.divmod(pairs, len(genes)))


def network_boost(links: Ints, pip: Floats) -> Floats:
    """(genes,): factors on the weights. Apply them once, or neighbours vouch for each other."""
    gene, neighbour = links
    degree = np.bincount(gene, minlength=len(pip))
    vouching = np.where(pip >= _VOUCHING_PIP, pip, 0)[neighbour]
    support = np.bincount(gene, vouching / np.sqrt(degree[gene] * degree[neighbour]), len(pip))
    return 1 + _NEIGHBOUR_BOOST * support


def _no_shared_genes(option: str, given: Sequence[str], genes: Sequence[str]) -> InputError:
    return InputError(
        f"Nothing in {option} ({listing(given, 3)}) is about the genes of the study "
        f"({listing(genes, 3)}). Use the same kind of gene name in both."
    )
