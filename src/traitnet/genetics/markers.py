"""A dataset's markers along the genome, and their genotypes as numbers."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Column, Dataset, Variable, natural_key
from traitnet.data.founders import as_states
from traitnet.genetics.genotypes import state_alleles

_MARKERS_COMPARED = 400


def markers_in_order(data: Dataset) -> list[int]:
    """The places of the genotypes in the dataset, by chromosome, position and name."""

    def place(i: int) -> tuple[object, ...]:
        name = data.variables[i].name
        locus = data.genome.locus(name)
        return _chromosome_key(locus.chromosome), locus.position or 0, natural_key(name)

    return sorted((i for i, v in enumerate(data.variables) if v.role == "genotype"), key=place)


@lru_cache(maxsize=256)
def _chromosome_key(chromosome: str | None) -> tuple[object, ...]:
    return chromosome is None, natural_key(chromosome or "")


def behaves_as_cross(data: Dataset) -> bool:
    """Whether the genotypes are a cross's, by their files or their values; spelling cannot tell.

    Two parents give every allele a frequency near one half, and each marker close neighbours.
    """
    if data.genome.cross:
        return True
    places = markers_in_order(data)
    dosages = dosages_of(data, places[:: -(-len(places) // _MARKERS_COMPARED) or 1])
    low = np.fmin.reduce(dosages, axis=1, initial=np.inf)
    spans = np.fmax.reduce(dosages, axis=1, initial=-np.inf) - low
    scaled = (dosages - low[:, None])[spans > 0] / spans[spans > 0, None]
    if len(scaled) < 2:
        return False
    means = np.nanmean(scaled, axis=1)
    if np.mean(np.abs(means - 0.5) < 0.08 + 1 / np.sqrt(len(data))) < 0.85:
        return False
    alike = np.abs(np.corrcoef(np.nan_to_num(scaled - means[:, None])))
    np.fill_diagonal(alike, 0)
    # Ancestry, unlike linkage, makes a marker about as like the distant ones as the closest.
    return bool(np.median(alike.max(axis=1)) > max(0.45, 1.5 * float(np.median(alike))))


def dosages_of(data: Dataset, places: Sequence[int], precision: type = np.float64) -> Floats:
    """(markers, individuals): copies of one allele, or else state numbers; NaN for a gap."""
    dosages: Floats = np.empty((len(places), len(data)), dtype=precision)
    for row, i in zip(dosages, places, strict=True):
        states, column = data.variables[i].states, as_states(data.variables[i], data.columns[i])
        row[:] = _copies(states)[column] if states else column
    return dosages


def copies_of(variable: Variable, column: Column) -> tuple[float, float, float] | None:
    """The least that a marker's coding allows, its mean, and the most; None if there are none."""
    if variable.role != "genotype" or (variable.states and not state_alleles(variable.states)):
        return None
    values = _copies(variable.states)[column] if variable.states else column
    if not len(values := values[~np.isnan(values)]):
        return None
    # Besides 0 to 2, tables have -1/0/1 and 1/2/3.
    low, high = float(values.min()), float(values.max())
    least = 1.0 if (low, high) == (1, 3) else float(min(0, np.floor(round(low, 1))))
    most = float(max(np.ceil(round(high, 1)), least + 2))
    if variable.ploidy != 2:
        least, most = 0.0, float(variable.ploidy)
    return least, round(float(values.mean()), 3), most


@lru_cache(maxsize=4096)
def _copies(states: tuple[str, ...]) -> Floats:
    pairs = state_alleles(states)
    copies = [2 - pair.count(pairs[0][0]) for pair in pairs] if pairs else range(len(states))
    return np.array([*copies, np.nan])
