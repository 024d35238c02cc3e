"""What is known beforehand about genes: a weight for each, and a network among them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, counted, listing, log

Links = Sequence[tuple[str, str]]

_NEIGHBOUR_BOOST, _VOUCHING_PIP = 50.0, 0.1


def weights_of(genes: Sequence[str], given: Mapping[str, float] | None) -> Floats:
    """A gene without a weight gets the median, so that the scale of the weights does not matter."""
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
    ends = pd.Index(genes).get_indexer(pd.Index([end for link in links for end in link]))
    one, other = ends.reshape(-1, 2).T
    inside = (one >= 0) & (other >= 0) & (one != other)
    if not inside.any():
        raise _no_shared_genes("--network", ["-".join(link) for link in links[:3]], genes)
    pairs = np.unique([(one * len(genes) + other)[inside], (other * len(genes) + one)[inside]])
    log.info("The network has %s among these genes.", counted(len(pairs) // 2, "link"))
    return np.array(np.divmod(pairs, len(genes)))


def network_boost(links: Ints, pip: Floats) -> Floats:
    """A factor on each gene's weight. Apply it once, or neighbours vouch for each other."""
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
