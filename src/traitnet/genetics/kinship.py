"""Kinship from the genotypes, and whether they show relatives at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from traitnet._core.arrays import Bools, Singles, thinned
from traitnet._core.errors import InputError, counted, log
from traitnet.data.dataset import Dataset
from traitnet.genetics.ancestry import FEWEST_MARKERS, principal_components
from traitnet.genetics.chromosomes import not_autosomes
from traitnet.genetics.markers import (
    behaves_as_cross,
    centred_dosages,
    chromosomes_of,
    dosages_of,
    has_many_founders,
    markers_in_order,
    regressors_of,
)
from traitnet.stats.linear import basis_of, fitted

MOST_INDIVIDUALS = 10_000
MOST_MARKERS = 20_000
_FEWEST_CHROMOSOMES = 3
_KEPT_CELLS = 2**27  # of the chromosomes' own matrices; past this they are computed when needed
_FAIR_SHARE = 0.1  # of the variation, which the other chromosomes need for one to be left out
_TRIED_CHROMOSOMES, _PAIRED_ROWS = 10, 500
_KINSHIP_BIN, _FEWEST_PAIRS = 0.04, 20
_PROBES = 1200  # markers that tell whether there are relatives
_LINKED = 12.0  # n r² above which two markers may be linked, whatever the map says
_TRIMMED_MEAN = 0.99314  # of chi-squared below _LINKED
# Excess association is about the sum of an individual's squared relatedness to all the others:
# 0.75 in sibships of four. Below this it inflates a test by a few percent at most.
_NOTABLE_EXCESS = 0.05
_NOTABLE_UNMAPPED = 0.25  # as weak linkage adds to it
_STANDARD_ERRORS = 5
_FAMILY_SHARE = 0.2  # of the genotypes' variance; between sibships lies a half

Chromosomes = dict[str | None, list[int]]  # the places of each one's markers in the data


@dataclass(frozen=True, eq=False)
class Kinship:
    """Centred allele counts' cross products (VanRaden 2008), by chromosome."""

    chromosomes: tuple[str | None, ...]
    markers: tuple[Singles, ...]  # for each, (markers, individuals), or empty if `parts` has it
    parts: tuple[Singles, ...]  # for each, (individuals, individuals), if there is room
    total: Singles

    def matrix(self, rows: Bools, without: str | None = None) -> Singles:
        """(rows, rows), on the scale where everyone's mean diagonal is 1.

        A chromosome is left out only if the others have a fair share of the variation.
        """
        total = self.total
        if without is not None and without in self.chromosomes:
            place = self.chromosomes.index(without)
            others = total - self._part(place)
            total = others if others.trace() > _FAIR_SHARE * total.trace() else total
        scale = np.float32(len(total) / total.trace())
        return scale * (total if rows.all() else total[rows].compress(rows, axis=1))

    def expected(self) -> Singles | None:
        """What each pair would share at a new chromosome: in effect, the pedigree's kinship.

        How sharing at the others predicts it is learned from a few chromosomes. Chance sharing
        predicts nothing, and so drops out. None if there are no chromosomes to compare.
        """
        named = [place for place, name in enumerate(self.chromosomes) if name is not None]
        size, pairs = len(self.total), []
        cells = np.triu_indices(min(size, _PAIRED_ROWS), 1, size)
        for place in thinned(named, _TRIED_CHROMOSOMES):
            part = self._part(place)
            if 0 < (trace := part.trace()) < (1 - _FAIR_SHARE) * self.total.trace():
                here, rest = part[cells], self.total.trace() - trace
                pairs.append([(self.total[cells] - here) * (size / rest), here * (size / trace)])
        if not pairs:
            return None
        elsewhere, here = np.hstack(pairs)
        bins = ((elsewhere - elsewhere.min()) / _KINSHIP_BIN).astype(np.intp)
        counts = np.bincount(bins)
        full = counts >= min(_FEWEST_PAIRS, counts.max())
        seen, shared = (np.bincount(bins, x)[full] / counts[full] for x in (elsewhere, here))
        kinship = self.matrix(np.ones(size, dtype=bool))
        expected = np.asarray(np.interp(kinship, seen, shared), dtype=np.float32)
        np.fill_diagonal(expected, kinship.diagonal())
        return expected

    def _part(self, place: int) -> Singles:
        return self.parts[place] if self.parts else _gram(self.markers[place])


def kinship_of(data: Dataset) -> Kinship:
    """From up to MOST_MARKERS autosomal markers, evenly spread. A missing call is the mean."""
    width = max(len(v.founders) if has_many_founders(v) else 1 for v in data.unpacked.values())
    chromosomes = _autosomes(data, MOST_MARKERS // width)
    markers = tuple(_centred(data, places) for places in chromosomes.values())
    if not any(some.any() for some in markers):
        raise InputError("--kinship needs autosomal markers that vary, and the data have none.")
    parts = tuple(map(_gram, markers)) if len(markers) * len(data) ** 2 <= _KEPT_CELLS else ()
    total = np.zeros((len(data), len(data)), dtype=np.float32)
    for part in parts or map(_gram, markers):
        total += part
    return Kinship(tuple(chromosomes), () if parts else markers, parts, total)


def needs_kinship(data: Dataset, asked: bool | None, seed: int) -> bool:
    """Whether to use the mixed model: as asked, or else if there are relatives. A note says why."""
    if asked is False or not (asked or shows_relatives(data, seed)):
        return False
    if len(data) > MOST_INDIVIDUALS:
        raise InputError(
            ("" if asked else "The genotypes show relatives, who need a mixed model. ")
            + f"The mixed model takes up to {MOST_INDIVIDUALS:,} individuals, and the data have "
            f"{len(data):,}. Take fewer, or keep one of each family and add --no-kinship."
        )
    log.info(
        "Kinship: using a mixed model for the %s, as %s.",
        counted(len(data), "individual"),
        "--kinship asks" if asked else "the genotypes show relatives (--no-kinship turns this off)",
    )
    return True


def shows_relatives(data: Dataset, seed: int) -> bool:
    """Whether markers on different chromosomes go together, beyond chance and ancestry.

    That is what relatives do to a scan. In an F2, sharing at one chromosome says nothing of the
    next, however much it varies among pairs.
    """
    chromosomes = _autosomes(data, _PROBES)
    unmapped = chromosomes.pop(None, [])
    mapped = sum(map(len, chromosomes.values())) >= len(unmapped)
    if mapped:
        groups = list(chromosomes.values())
        halves = [[i for places in groups[start::2] for i in places] for start in (0, 1)]
    else:
        halves = [unmapped[: len(unmapped) // 2], unmapped[len(unmapped) // 2 :]]
    if sum(map(len, halves)) < FEWEST_MARKERS:
        return False
    if any(
        map(has_many_founders, data.unpacked.values())
    ):  # such stocks are bred from few families
        return not mapped or len(chromosomes) > 1
    if mapped and len(chromosomes) < _FEWEST_CHROMOSOMES:
        return False
    one, other = (_centred(data, places) for places in halves)
    notable = _NOTABLE_EXCESS if mapped else _NOTABLE_UNMAPPED
    if not _associated(one, other, 1, notable):
        return False
    if behaves_as_cross(data):  # it gets no ancestry components, and has strong linkage
        return mapped
    components = principal_components(np.vstack([one, other]).astype(np.float64), None, seed)
    basis = basis_of(np.vstack([np.ones(len(data)), components])).astype(np.float32)
    ancestral = [fitted(half, basis).astype(np.float32) for half in (one, other)]
    share = sum(np.vdot(x, x) for x in ancestral) / (np.vdot(one, one) + np.vdot(other, other))
    if share - _share_by_drift(data, halves[0]) > _FAMILY_SHARE:
        return True
    # Taking out a component of few markers makes those markers go together a little.
    notable += 2 * len(components) * len(data) / (len(one) + len(other)) ** 2
    return _associated(one - ancestral[0], other - ancestral[1], len(basis), notable)


def _share_by_drift(data: Dataset, places: Sequence[int]) -> float:
    """The most of the variance that can lie between populations, given the heterozygotes.

    Populations that have drifted apart lack them (Wahlund's effect), and large families do not.
    """
    dosages = dosages_of(data, places, np.float32)
    dosages = dosages[np.isfinite(dosages).any(axis=1)]
    dosages -= np.nanmin(dosages)
    means = np.nanmean(dosages, axis=1)
    expected = (means * (1 - means / np.nanmax(dosages))).sum()
    inbreeding = max(float(np.nanvar(dosages, axis=1).sum() / expected) - 1, 0)
    return 2 * inbreeding / (1 + inbreeding)


def _associated(one: Singles, other: Singles, fixed: int, notable: float) -> bool:
    """Whether the mean n r² between two sets of markers is notably and surely above 1."""
    free = one.shape[1] - fixed
    one, other = _balanced(one), _balanced(other)
    statistics = free * np.square(one @ other.T)
    if min(len(one), len(other)) < 2 or free < 2:
        return False
    if len(unlinked := statistics[statistics < _LINKED]) < statistics.size / 2:
        return True
    # One over the number of independent markers in each set.
    alike = [max(np.square(x @ x.T).mean() - 1 / free, 1 / len(x)) for x in (one, other)]
    error = np.sqrt(2 * alike[0] * alike[1])
    return bool(unlinked.mean() / _TRIMMED_MEAN - 1 > max(notable, _STANDARD_ERRORS * error))


def _balanced(markers: Singles) -> Singles:
    """The common markers at length 1. Inbred or poorly called individuals weigh as others do."""
    sizes = np.linalg.norm(markers, axis=1)
    common = sizes > 0.3 * np.quantile(sizes, 0.9)
    markers = markers[common] / sizes[common, None]
    markers /= np.linalg.norm(markers, axis=0) + np.float32(1e-12)
    markers -= markers.mean(axis=1, keepdims=True)
    return np.asarray(markers / np.linalg.norm(markers, axis=1, keepdims=True))


def _autosomes(data: Dataset, most: int) -> Chromosomes:
    places = markers_in_order(data)
    homes = chromosomes_of(data, places)
    kept = thinned(np.flatnonzero(~homes.among(not_autosomes(data.variables, data.genome))), most)
    chromosomes: Chromosomes = {}
    for i, home in zip(places[kept].tolist(), homes.numbers[kept].tolist(), strict=True):
        chromosomes.setdefault(homes.names[home], []).append(i)
    return chromosomes


def _centred(data: Dataset, places: Sequence[int]) -> Singles:
    dosages = np.asarray(regressors_of(data, places, np.float32), dtype=np.float32)
    return centred_dosages(dosages.reshape(-1, len(data)))[0]


def _gram(markers: Singles) -> Singles:
    return markers.T @ markers
