"""Hidden factors, from the traits that `select` leaves out: thousands say more than thirty."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats, thinned
from traitnet._core.errors import InputError, counted, log, require_whole
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Dataset, Variable
from traitnet.genetics.markers import dosages_of, markers_in_order
from traitnet.stats.design import covariate_design
from traitnet.stats.linear import basis_of, fitted, mean_filled, squares, unit_residuals
from traitnet.stats.low_rank import leading_eigenvectors, noise_edge

_FEWEST_TRAITS = 100  # left out; with fewer, `learn` finds the factors itself
_MOST_FOUND, _ROWS_PER_FACTOR = 20, 10
_NOISE_MARGIN = 1.5  # over the largest eigenvalue of noise
_IMPERSONATING = 0.9  # a kept trait that the factors explain this well is a hub behind the others
_MOST_MARKERS = 10_000  # searched for the factors' own QTLs
_QTL = 3.7  # standard errors; chance passes this at one of 200 unlinked markers in 25 genomes


def with_factors(kept: Dataset, whole: Dataset, count: int | None, seed: int) -> Dataset:
    """The smaller study with a column for each factor: `count`, or as many as stand out."""
    require_whole("--hidden", count or 0, 0, 100)
    if count is not None:  # in place of any from an earlier selection
        kept = kept.keep(i for i, variable in enumerate(kept.variables) if not variable.factor)
    traits = [i for i, v in whole.unpacked.items() if v.role == "trait" and not v.discrete]
    others = [i for i in traits if whole.variables[i].name not in kept.names]
    most = min(len(others), len(whole)) // 2
    if count and count > most:
        raise InputError(
            f"--hidden is {count}, but the traits that are left out show at most {most}."
        )
    wanted = count or min(_MOST_FOUND, len(whole) // _ROWS_PER_FACTOR)
    if count == 0 or not wanted or (not count and len(others) < _FEWEST_TRAITS):
        return kept
    covariates = (
        x for v, x in zip(kept.variables, kept.columns, strict=True) if v.role == "covariate"
    )
    basis = basis_of(covariate_design(covariates, len(whole)))
    values = _residuals(whole, others, basis).astype(np.float32)
    random = random_stream(seed, "factors of the other traits")
    sizes, vectors = leading_eigenvectors(
        lambda block: values.T @ (values @ block), len(whole), wanted + 10, 6, random
    )
    factors = vectors[:wanted].astype(np.float64)
    if not count:
        noise = _NOISE_MARGIN * noise_edge(len(others), len(whole)) / len(whole)
        chosen = _residuals(whole, sorted(set(traits).difference(others)), basis)
        factors = _without_hubs(factors[sizes[:wanted] > noise], chosen)
    if not len(factors):
        return kept
    factors = _without_qtls(factors, whole, kept, basis) * len(whole) ** 0.5
    log.info("Kept %s, from the other traits.", counted(len(factors), "hidden factor"))
    prefix = "hidden"
    while any(name.startswith(prefix) for name in kept.names):
        prefix = f"_{prefix}"
    numbers = range(1, len(factors) + 1)
    added = (Variable(f"{prefix}{x}", "covariate", role_known=True, factor=True) for x in numbers)
    return replace(kept, variables=(*kept.variables, *added), columns=(*kept.columns, *factors))


def _residuals(data: Dataset, traits: Sequence[int], basis: Floats) -> Floats:
    """(traits, individuals), each of length 1. Capped, so that no factor is one odd individual."""
    values = unit_residuals(mean_filled(data.keep(traits).matrix()), basis)
    return unit_residuals(values.clip(-3 / len(data) ** 0.5, 3 / len(data) ** 0.5), basis)


def _without_hubs(factors: Floats, traits: Floats) -> Floats:
    while len(factors) and len(traits):
        shares = traits @ factors.T
        if squares(shares).max() < _IMPERSONATING:
            break
        factors = np.linalg.svd(shares[[squares(shares).argmax()]])[2][1:] @ factors
    return factors


def _without_qtls(factors: Floats, whole: Dataset, kept: Dataset, basis: Floats) -> Floats:
    """Orthonormal again, after each has lost what its own significant markers explain."""
    places = thinned(markers_in_order(whole), _MOST_MARKERS).tolist()
    places += [whole.index(v.name) for v in kept.variables if v.role == "genotype"]
    markers = unit_residuals(mean_filled(dosages_of(whole, places)), basis)
    left = factors.copy()
    for factor, rest in zip(factors, left, strict=True):
        loci: list[int] = []
        while len(markers) and len(loci) < len(whole) // _ROWS_PER_FACTOR:
            shares = (markers @ rest) ** 2 / (rest @ rest + 1e-12)
            if shares.max() * len(whole) < _QTL**2:
                break
            loci.append(int(shares.argmax()))
            rest[:] = factor - fitted(factor, basis_of(markers[loci]))
    vectors, triangle = np.linalg.qr(left.T)
    return np.asarray(vectors.T[np.abs(triangle.diagonal()) > 1e-3])
