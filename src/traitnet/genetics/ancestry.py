"""Ancestry, as the principal components of the genotypes (Price et al. 2006)."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints, Singles, thinned
from traitnet._core.errors import InputError, counted, listing, log, require_range
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.scores import MarkerScores
from traitnet.genetics.chromosomes import not_autosomes
from traitnet.genetics.markers import (
    behaves_as_cross,
    centred_dosages,
    chromosomes_of,
    dosages_of,
    in_base_pairs,
    markers_in_order,
    positions_of,
)
from traitnet.genetics.scores import centred_blocks, computed, scored_marker
from traitnet.stats.linear import basis_of, squares
from traitnet.stats.low_rank import leading_eigenvectors, noise_edge

MOST_COMPONENTS = 100
FEWEST_MARKERS = 100  # fewer are taken for candidate loci
FEWEST_MEGABASES = 20  # and so are markers that lie in fewer stretches of 1 Mb
_MOST_FOUND = 20
_MOST_MARKERS = 8_000  # enough to tell populations apart at an Fst of 1 / sqrt(8,000 n)
_MOST_LOOKED_AT = 3 * _MOST_MARKERS
_LEAST_VARIANCE = 0.04  # that of a minor allele frequency of 2%
_LEAST_CALLED = 0.8
_LINKAGE_SAMPLE = 800
_BLOCK = 512
_NOISE_MARGIN = 1.15
_DECIMALS = 8  # of a loading, which is about 0.001
_ADDED_NAME = re.compile(r"g*PC([1-9]\d?)")
_COMPONENT_NAME = re.compile(r"(?:g|geno_?)?PC_?\d+(?:_AVG)?", re.IGNORECASE)

_Dosages = Callable[[Ints], Any]  # a new array of (those markers, individuals), in single precision


def with_ancestry(data: Dataset, pcs: int | None, seed: int) -> Dataset:
    """The data with ancestry components as covariates: `pcs` of them, or as many as are needed."""
    if pcs is not None:
        require_range("--pcs", pcs, 0, MOST_COMPONENTS)
    present = [variable.name for variable in data.unpacked.values() if variable.ancestry]
    if present and pcs in (None, len(present)):
        log.info("Ancestry: adjusting for %s, which came with the data.", listing(present))
        return data
    if present:
        if pcs and pcs > len(present):
            raise InputError(
                f"--pcs is {pcs}, but the data came with {listing(present)}. Compute more from the "
                "whole genome, with `traitnet select --pcs N`."
            )
        data = data.keep(i for name, i in data.names.items() if name not in present[pcs:])
        log.info("Ancestry: leaving out %s, as --pcs asks.", listing(present[pcs:]))
        return data
    markers = markers_in_order(data)
    if not len(markers) and not pcs:
        return data
    data, given = _with_given_components(data) if pcs is None else (data, [])
    others = chromosomes_of(data, markers).among(not_autosomes(data.variables, data.genome))
    places = markers[~others]
    if reason := _reason_to_leave(data, places, pcs):
        if not given:
            log.info("Ancestry: not adjusted, as %s.", reason)
        return data
    places = places if len(places) else markers
    components, used, weights = _decomposed(
        lambda some: dosages_of(data, some, np.float32), places, len(data), pcs, seed
    )
    if given:  # they may be components of something else, such as expression
        basis = basis_of(np.nan_to_num([np.ones(len(data)), *(data.columns[i] for i in given)]))
        components = components[((components @ basis.T) ** 2).sum(axis=1) < 0.9 * len(data)]
    if not len(components):
        if not given:
            log.info("Ancestry: not adjusted, as no component stands out from noise.")
        return data
    log.info(
        "Ancestry: adjusting for %s of the genotypes, %s.",
        counted(len(components), "principal component"),
        "as --pcs asks" if pcs else "as they show population structure (`--pcs 0` turns this off)",
    )
    return _with_components(data, components, used.tolist(), weights)


def _with_given_components(data: Dataset) -> tuple[Dataset, list[int]]:
    """Mark the covariates that are named like components, so that `learn` treats them as such."""
    given = [
        i
        for i, v in data.unpacked.items()
        if v.role == "covariate" and not v.discrete and _COMPONENT_NAME.fullmatch(v.name)
    ]
    if not given:
        return data, given
    names = listing(data.variables[i].name for i in given)
    log.info("Ancestry: adjusting for %s, given as covariates.", names)
    marked = {i: (replace(data.variables[i], ancestry=True), data.columns[i]) for i in given}
    return data.with_columns(marked), given


def _reason_to_leave(data: Dataset, autosomal: Ints, pcs: int | None) -> str | None:
    if pcs is not None:
        return None if pcs else "--pcs is 0"
    if len(autosomal) < FEWEST_MARKERS:
        return f"it takes {FEWEST_MARKERS} autosomal markers, and there are {len(autosomal)}"
    if behaves_as_cross(data):
        return "the genotypes are those of a designed cross (`--pcs N` adjusts anyway)"
    if (covered := _megabases(data, autosomal)) < FEWEST_MEGABASES:
        return (
            f"the markers lie within {covered} Mb, and their components would be the loci "
            "themselves. In a mixed sample, give genome-wide components as --covariates"
        )
    return None


def _megabases(data: Dataset, places: Ints) -> int:
    """How many stretches of 1 Mb hold a marker. One without a position may be anywhere."""
    megabase = 1e6 if in_base_pairs(data, places) else 1
    positions = np.nan_to_num(positions_of(data, places))
    stretches = chromosomes_of(data, places).numbers + 1j * (positions // megabase)
    return len(np.unique(stretches[positions != 0])) + int((positions == 0).sum())


def _with_components(
    data: Dataset, components: Floats, places: Sequence[int], weights: Floats
) -> Dataset:
    """The columns come from the loadings, just as those of new individuals will."""
    prefix, numbers = "PC", range(1, len(components) + 1)
    taken = {name for name in data.names_at(range(len(data.variables))) if prefix in name}
    while any(f"{prefix}{number}" in taken for number in numbers):
        prefix = f"g{prefix}"
    names = [f"{prefix}{number}" for number in numbers]
    used = data.keep(places)  # unpacked once, for several passes
    markers = tuple(scored_marker(used, place) for place in range(len(places)))
    loadings = np.empty((len(names), len(markers)))
    for some, centred in centred_blocks(markers, used):
        centred = np.nan_to_num(centred)
        loadings[:, some] = components @ centred.T * weights[some] / np.vecdot(centred, centred)

    def scaled(spreads: Floats) -> MarkerScores:
        rows = map(tuple, (loadings / spreads[:, None]).round(_DECIMALS).tolist())
        return MarkerScores(markers, dict(zip(names, rows, strict=True)))

    unscaled = computed(scaled(np.ones(len(names))), used)
    scores = scaled(np.nanstd(list(unscaled.values()), axis=1))
    added = (Variable(n, "covariate", role_known=True, ancestry=True, scores=scores) for n in names)
    pairs = zip(added, computed(scores, used).values(), strict=True)
    return data.with_columns(dict(enumerate(pairs, len(data.variables))))


def with_named_components(data: Dataset, names: Iterable[str], seed: int) -> Dataset:
    """The data with the components that `learn` would add, if these names ask for some."""
    absent = {name for name in names if name not in data.names}
    numbers = [int(found[1]) for name in absent if (found := _ADDED_NAME.fullmatch(name))]
    if not numbers or not len(markers_in_order(data)):
        return data
    found_again = with_ancestry(data, None, seed)
    if sum(v.scores is not None for v in found_again.unpacked.values()) == max(numbers):
        return found_again
    return with_ancestry(data, max(numbers), seed)


def principal_components(dosages: Floats, count: int | None, seed: int) -> Floats:
    """(components, individuals), each with mean 0 and variance 1.

    `dosages` is (markers, individuals), best in the order of the genome, with NaN for gaps. With
    no `count`, the components are those that stand out from noise, which may be none.
    """
    rows, individuals = np.arange(len(dosages)), dosages.shape[1]
    return _decomposed(dosages.astype(np.float32).__getitem__, rows, individuals, count, seed)[0]


def _decomposed(
    dosages: _Dosages, places: Ints, individuals: int, count: int | None, seed: int
) -> tuple[Floats, Ints, Floats]:
    """The components, the places of the markers that they come from, and those markers' weights."""
    random = random_stream(seed, "ancestry")
    nothing = np.empty((0, individuals)), np.empty(0, dtype=np.intp), np.empty(0)
    if count == 0:
        return nothing
    markers, used = _common_markers(dosages, thinned(places, _MOST_LOOKED_AT), individuals)
    most = min(len(markers), individuals - 2)
    if count is not None and count > most:
        raise _too_many(count, most)
    if most < 1 or (count is None and len(markers) < 10):
        return nothing
    weights = _linkage_weights(markers, random)
    markers *= np.sqrt(weights)[:, None]
    wanted = count or min(_MOST_FOUND, most)
    values, vectors = leading_eigenvectors(
        lambda block: markers.T @ (markers @ block), individuals, wanted + 10, 8, random
    )
    values, vectors = values[:wanted], vectors[:wanted]
    if count is None:
        noise = noise_edge(individuals, weights.sum())  # the weights count independent markers
        vectors = vectors[(values > _NOISE_MARGIN * noise) & _widespread(markers, weights, vectors)]
    elif (rank := int((values > 1e-5 * values[0]).sum())) < count:
        raise _too_many(count, rank)
    components = vectors.astype(np.float64)
    components -= components.mean(axis=1, keepdims=True)
    extremes = np.take_along_axis(components, np.abs(components).argmax(axis=1)[:, None], axis=1)
    components *= np.sign(extremes) / components.std(axis=1, keepdims=True)
    return components, used, weights.astype(np.float64)


def _too_many(count: int, most: int) -> InputError:
    return InputError(
        f"--pcs is {count}, but the common, well-called markers give only "
        f"{counted(max(most, 0), 'component')}. Ask for fewer, or give more markers."
    )


def _common_markers(dosages: _Dosages, places: Ints, individuals: int) -> tuple[Singles, Ints]:
    """Standardised, gaps at the mean, and their places. Rare or poor ones mark single people."""
    rows = []
    for start in range(0, len(places), _BLOCK):
        block, called = centred_dosages(dosages(places[start : start + _BLOCK]))
        sizes = squares(block)
        usable = sizes >= np.maximum(_LEAST_VARIANCE * called, min(5, individuals / 10))
        usable &= (called >= _LEAST_CALLED * individuals) & (sizes > 0)
        rows.append(places[start + np.flatnonzero(usable)])
    share = min(1, _MOST_MARKERS / max(sum(map(len, rows)), 1))
    chosen = (some[_evenly(len(some), round(share * len(some)))] for some in rows)
    used = np.concatenate([np.empty(0, dtype=np.intp), *chosen])
    markers, _ = centred_dosages(dosages(used))
    markers *= np.sqrt(individuals / squares(markers))[:, None]
    return markers, used


def _evenly(total: int, count: int) -> Ints:
    return np.linspace(0, total - 1, min(total, count)).round().astype(np.intp)


def _linkage_weights(markers: Singles, random: np.random.Generator) -> Singles:
    """Weights under which a block of linked markers counts about as much as one marker.

    Ancestry correlates a marker with much of the genome, and linkage with little of it. So two
    markers are linked if they are far more alike than the first is to distant ones.
    """
    total, individuals = markers.shape
    sample = markers[:, np.sort(random.permutation(individuals)[:_LINKAGE_SAMPLE])]
    sample -= sample.mean(axis=1, keepdims=True)
    sample /= np.linalg.norm(sample, axis=1, keepdims=True) + np.float32(1e-20)
    probes = _evenly(total, 400)
    distant = np.abs(np.arange(total)[:, None] - probes) > total / 10
    usual = np.quantile(np.abs(sample @ sample[probes].T) * distant, 0.92, axis=1)
    limits, linked = 2.5 * usual, np.zeros(total, dtype=np.float32)
    for start in range(0, total, _BLOCK):  # each pair once
        end = min(start + _BLOCK, total)
        alike = np.abs(sample[start:end] @ sample[start:].T)
        linked[start:end] += np.einsum("ij,ij->i", alike, alike > limits[start:end, None])
        later = alike[:, end - start :]
        linked[end:] += np.einsum("ij,ij->j", later, later > limits[end:])
    return np.asarray(1 / np.maximum(linked, 1))


def _widespread(markers: Singles, weights: Singles, vectors: Singles) -> NDArray[np.bool_]:
    """Whether each component draws on most of the genome, as one inversion or region does not."""
    loadings = (markers @ vectors.T) ** 2 / weights[:, None]
    stretches = np.array([part.mean(axis=0) for part in np.array_split(loadings, 5)])
    return np.asarray(np.median(stretches, axis=0) > 0.3 * stretches.mean(axis=0))
