"""A dataset's markers along the genome, and their genotypes as numbers."""

from collections.abc import Sequence
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from traitnet._core.arrays import Floats, thinned
from traitnet.data.dataset import Column, Dataset, Variable, natural_key
from traitnet.genetics.genotypes import state_alleles
from traitnet.stats.linear import inverse_root, mean_filled, squares

_MARKERS_COMPARED = 400
_ORDERS = WeakKeyDictionary[Dataset, list[int]]()  # as several steps of one command ask


def markers_in_order(data: Dataset) -> list[int]:
    """The places of the genotypes in the dataset, by chromosome, position and name."""
    if data not in _ORDERS:
        _ORDERS[data] = _sorted_markers(data)
    return list(_ORDERS[data])


def _sorted_markers(data: Dataset) -> list[int]:
    def place(i: int) -> tuple[object, ...]:
        name = data.variables[i].name
        locus = data.genome.locus(name)
        # R/qtl2's probabilities have no positions, but come in the order of their map.
        at = i if locus.position is None and data.variables[i].founders else locus.position or 0
        return _chromosome_key(locus.chromosome), at, natural_key(name)

    return sorted((i for i, v in enumerate(data.variables) if v.role == "genotype"), key=place)


@lru_cache(maxsize=256)
def _chromosome_key(chromosome: str | None) -> tuple[object, ...]:
    return chromosome is None, natural_key(chromosome or "")


def behaves_as_cross(data: Dataset) -> bool:
    """Whether the genotypes are a cross's, by their files or their values; spelling cannot tell.

    Two parents give every allele a frequency near one half, and each marker close neighbours.
    """
    if data.genome.cross or any(variable.founders for variable in data.variables):
        return True
    places = markers_in_order(data)
    dosages = dosages_of(data, thinned(places, _MARKERS_COMPARED))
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
        variable, column = data.variables[i], data.columns[i]
        if variable.founders:
            row[:] = column @ copies_by_column(variable)
        else:
            row[:] = _copies(variable.states)[column] if variable.states else column
    return dosages


def has_many_founders(variable: Variable) -> bool:
    """Whether it is a locus that no count of one allele describes."""
    return len(variable.founders) > 2 and _alleles_in(variable.founders) != 2


@lru_cache(maxsize=64)
def _alleles_in(genotypes: tuple[str, ...]) -> int:
    return len({allele for pair in state_alleles(genotypes) or () for allele in pair})


def copies_by_column(locus: Variable) -> Floats:
    """What each of its probabilities adds to a dosage. Of many founders, that is the first's."""
    if has_many_founders(locus):
        return np.append(2.0, np.zeros(len(locus.founders) - 1))
    calls = _alleles_in(locus.founders) == 2
    return _copies(locus.founders)[:-1] if calls else np.array([0.0, 2.0])


def regressors_of(data: Dataset, places: Sequence[int], precision: type = np.float64) -> Floats:
    """(markers, columns, individuals): each founder's dosage, or else one dosage and zeros."""
    many = [has_many_founders(data.variables[i]) for i in places]
    if not any(many):
        return dosages_of(data, places, precision)[:, None]
    width = max(len(data.variables[i].founders) for i in places)
    found: Floats = np.zeros((len(places), width, len(data)), dtype=precision)
    for rows, i, is_locus in zip(found, places, many, strict=True):
        dosages = 2 * data.columns[i].T if is_locus else dosages_of(data, [i])
        rows[: len(dosages)] = dosages
    return found


def profiles_of(data: Dataset, places: Sequence[int]) -> Floats:
    """A row for each marker, such that products of rows are correlations. A gap is the mean."""
    found = regressors_of(data, places)
    filled = mean_filled(found.reshape(-1, len(data)))
    centred = (filled - filled.mean(axis=1, keepdims=True)).reshape(-1, found.shape[1] * len(data))
    return np.asarray(centred * inverse_root(squares(centred), np.ones(1))[:, None])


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
