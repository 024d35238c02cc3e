"""A dataset's markers along the genome, and their genotypes as numbers."""

from collections.abc import Callable, Container, Sequence
from functools import lru_cache, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints, Singles, thinned
from traitnet.data.dataset import Column, Dataset, Variable, natural_key
from traitnet.data.genome import Locus
from traitnet.data.packed.markers import Texts
from traitnet.genetics.chromosomes import locus_of
from traitnet.genetics.genotypes import state_alleles
from traitnet.stats.linear import inverse_root, mean_filled, squares

_MARKERS_COMPARED = 400
_ORDERS = WeakKeyDictionary[Dataset, Ints]()  # as several steps of one command ask


def markers_in_order(data: Dataset) -> Ints:
    """The places of the genotypes in the dataset, by chromosome, position and name."""
    if data not in _ORDERS:
        _ORDERS[data] = _sorted_markers(data)
        _ORDERS[data].flags.writeable = False
    return _ORDERS[data]


def _sorted_markers(data: Dataset) -> Ints:
    roles = data.each(range(len(data.variables)), lambda v: v.role == "genotype", bool)
    if not len(places := np.flatnonzero(roles)):
        return places
    homes, at = chromosomes_of(data, places, spelt=False), positions_of(data, places, spelt=False)
    # R/qtl2's probabilities have no positions, but come in the order of their map.
    unplaced = np.where(data.each(places, lambda v: bool(v.founders), bool), places, 0)
    at = np.where(np.isnan(at), unplaced, at)
    order = np.lexsort((at, homes.numbers))
    places = places[order]
    alike = np.r_[False, (np.diff(at[order]) == 0) & (np.diff(homes.numbers[order]) == 0), False]
    tied = np.flatnonzero(alike[1:] | alike[:-1])
    runs, names = np.cumsum(~alike[tied]).tolist(), map(natural_key, data.names_at(places[tied]))
    keys = list(zip(runs, names, strict=True))
    places[tied] = places[tied][sorted(range(len(keys)), key=keys.__getitem__)]
    return places


class Homes(NamedTuple):
    """Some markers' chromosomes."""

    names: list[str | None]  # in their natural order, with None last
    numbers: Ints  # (markers,): places in `names`

    @classmethod
    def of(cls, chromosomes: Texts) -> "Homes":
        codes, found = pd.factorize(chromosomes)
        names: list[str | None] = [*sorted(map(str, found), key=natural_key)]
        number = {name: i for i, name in enumerate(names)}
        numbers = np.array([*map(number.__getitem__, found), len(names)])[codes]
        return cls(names + [None] * bool((codes < 0).any()), numbers)

    def among(self, wanted: Container[str | None]) -> Bools:
        return np.array([name in wanted for name in self.names], dtype=bool)[self.numbers]


def chromosomes_of(data: Dataset, places: Sequence[int] | Ints, spelt: bool = True) -> Homes:
    """As they were given, or else as the markers' names spell them."""
    locus = _locator(data, spelt)
    return Homes.of(
        data.each(places, lambda v: locus(v.name).chromosome, object, lambda x: x.facts.chromosome)
    )


def positions_of(data: Dataset, places: Sequence[int] | Ints, spelt: bool = True) -> Floats:
    """Likewise, with NaN where there is none."""
    locus = _locator(data, spelt)
    return data.each(places, lambda v: locus(v.name).position, float, lambda x: x.facts.position)


def in_base_pairs(data: Dataset, places: Sequence[int] | Ints, spelt: bool = True) -> bool:
    """Whether any of those positions is."""
    locus = _locator(data, spelt)
    return any(locus(data.variables[i].name).in_base_pairs for i in places)


def _locator(data: Dataset, spelt: bool) -> Callable[[str], Locus]:
    return partial(locus_of, genome=data.genome) if spelt else data.genome.locus


def behaves_as_cross(data: Dataset) -> bool:
    """Whether the genotypes are a cross's, by their files or their values; spelling cannot tell.

    Two parents give every allele a frequency near one half, and each marker close neighbours.
    """
    if data.genome.cross or any(variable.founders for variable in data.unpacked.values()):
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


def dosages_of(data: Dataset, places: Sequence[int] | Ints, precision: type = np.float64) -> Floats:
    """(markers, individuals): copies of one allele, or else state numbers; NaN for a gap."""
    dosages: Floats = np.empty((len(places), len(data)), dtype=precision)
    for at in with_packed_rows(data, places, dosages):
        row, variable, column = dosages[at], data.variables[places[at]], data.columns[places[at]]
        if variable.founders:
            row[:] = column @ copies_by_column(variable)
        else:
            row[:] = _copies(variable.states)[column] if variable.states else column
    return dosages


def centred_dosages(dosages: Singles) -> tuple[Singles, Ints]:
    """Less their means, in place, with 0 for a gap; and the number of each marker's calls."""
    gaps = np.flatnonzero(np.isnan(dosages))
    calls = dosages.shape[1] - np.bincount(gaps // dosages.shape[1], minlength=len(dosages))
    dosages.put(gaps, 0)
    dosages -= (dosages.sum(axis=1) / np.maximum(calls, 1)).astype(np.float32)[:, None]
    dosages.put(gaps, 0)
    return dosages, calls


def with_packed_rows(data: Dataset, places: Sequence[int] | Ints, dosages: Floats) -> Sequence[int]:
    """Fill in the dosages of those markers that are packed. Returns the rows of the others."""
    if not data.packed:
        return range(len(places))
    slots = data.slots[np.asarray(places, dtype=np.intp)]
    packed = np.flatnonzero(slots >= 0)
    for some, rows in data.packed.blocks(slots[packed]):
        dosages[packed[some]] = data.packed.dosages(rows, dosages.dtype.type)
    return list(np.flatnonzero(slots < 0).tolist())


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
    many = data.each(places, has_many_founders, bool)
    if not many.any():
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
