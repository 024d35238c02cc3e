"""Each trait's polygenic effect as a weight for each marker, for new individuals."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from traitnet._core.arrays import Floats, Singles
from traitnet._core.errors import log
from traitnet._core.streams import random_stream
from traitnet.data.scores import MarkerScores, Polygenic
from traitnet.genetics.chromosomes import locus_of, not_autosomes
from traitnet.genetics.kinship import MOST_MARKERS
from traitnet.genetics.markers import markers_in_order
from traitnet.genetics.scores import centred_blocks, scored_marker
from traitnet.learning.genome.markers import are_shared
from traitnet.learning.genome.study import Relatives
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode
from traitnet.stats.linear import basis_of, fitted
from traitnet.stats.low_rank import leading_eigenvectors
from traitnet.stats.mixed import Whitener

MOST_TRAITS = 200
_MOST_WEIGHTS = 500_000  # in a model; past this the markers are thinned
_DIGITS = 4
_MOST_DIRECTIONS = 1000


def polygenic_of(
    network: Network,
    relatives: Relatives,
    traits: Mapping[str, tuple[Floats, Floats]],
    scales: Mapping[str, float],
) -> Polygenic:
    """The heritabilities, and what the markers add to each trait beyond what its parents pass on.

    `traits` has each one's values and fixed effects; `scales` turn outcomes into liabilities.
    """
    heritability = {x: h for x, h in relatives.heritability.items() if x in network.names}
    genome, plain = relatives.genome, Polygenic(heritability)
    heritable = [name for name in traits if heritability.get(name, (0,))[0]]
    if not genome or not heritable or any(variable.founders for variable in genome.variables):
        return plain
    if len(traits) > MOST_TRAITS:
        log.info(
            "With over %d traits, `predict` uses only the markers that are nodes.", MOST_TRAITS
        )
        return plain
    others = not_autosomes(genome.variables, genome.genome)
    places = [
        i
        for i in markers_in_order(genome).tolist()
        if locus_of(genome.variables[i].name, genome.genome).chromosome not in others
        and not genome.gaps(i).all()
    ]
    step = -(-len(places) // min(MOST_MARKERS, _MOST_WEIGHTS // len(traits)))
    markers = tuple(scored_marker(genome, place) for place in places[::step])
    blocks = centred_blocks(markers, genome)
    centred = np.vstack([np.nan_to_num(block).astype(np.float32) for _, block in blocks])
    if not (shared := are_shared(centred)).any():
        return plain
    markers, centred = tuple(compress(markers, shared)), centred[shared]
    kinship = centred.T @ centred
    scale = len(kinship) / float(kinship.trace())
    kinship *= np.float32(scale)

    # For each trait, (2, individuals): its weights on them, and each one's prediction by the rest.
    whole = {name: np.zeros((2, len(kinship))) for name in traits}
    whole |= {x: _predictor(kinship, heritability[x][0], *traits[x]) for x in heritable}
    weights, variances, broad = {}, {}, _broad_directions(kinship)
    for name in traits:
        node = network[name]
        assert isinstance(node, GaussianNode)
        slopes = zip(node.continuous_parents, node.coefficients.mean(axis=0), strict=True)
        direct = whole[name] - sum(slope * whole[x] for x, slope in slopes if x in whole)
        direct *= scales.get(name, 1)
        if (
            each := scale * (centred @ fitted(direct[0].astype(np.float32), broad)).astype(float)
        ).any():
            decimals = _DIGITS - int(np.log10(np.abs(each).max()))
            weights[name] = tuple(each.round(decimals).tolist())
            variances[name] = float(direct[1][~np.isnan(traits[name][0])].var())
    return Polygenic(heritability, MarkerScores(markers, weights), variances) if weights else plain


def _broad_directions(kinship: Singles) -> Singles:
    """(directions, individuals): the kinship's leading eigenvectors, at most half of them.

    From weights along them all, anyone with the genotypes could solve for each trait value.
    """
    count, random = min(len(kinship) // 2, _MOST_DIRECTIONS), random_stream(0, "broad kinship")
    return leading_eigenvectors(kinship.__matmul__, len(kinship), count, 3, random)[1]


def _predictor(kinship: Singles, heritability: float, values: Floats, fixed: Floats) -> Floats:
    """(2, individuals): the best linear unbiased predictor is the kinship times the first row.

    The second has what it gives for each individual without that one's own value.
    """
    from scipy.linalg.lapack import strtri

    rows = ~np.isnan(values)
    whiten = Whitener(kinship[np.ix_(rows, rows)], heritability)
    white = whiten(values[rows] - values[rows].mean())
    white -= fitted(white, basis_of(whiten(fixed[:, rows]).astype(float)))
    factor = np.tril(whiten.factor)
    inverse = strtri(factor, lower=True)[0]
    pulls = white.astype(np.float32) @ inverse
    found = np.zeros((2, len(values)))
    found[0, rows] = heritability * pulls
    found[1] = kinship @ found[0].astype(np.float32)
    residuals = factor @ white.astype(np.float32)
    found[1, rows] = residuals - pulls / np.square(inverse).sum(axis=0)
    return found
