"""A study laid out for a scan: its individuals, covariates, traits and blocks of markers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import ne
from typing import NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints, Singles
from traitnet._core.errors import InputError, listing, log
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.genome import Locus
from traitnet.data.packed.calls import Bytes, Layout, Words
from traitnet.genetics.chromosomes import x_chromosome, x_markers
from traitnet.genetics.genotypes import state_alleles
from traitnet.genetics.kinship import Kinship
from traitnet.genetics.markers import (
    Homes,
    chromosomes_of,
    dosages_of,
    has_many_founders,
    markers_in_order,
    with_packed_rows,
)
from traitnet.genetics.replication import Replication, replication_of, report_weights
from traitnet.mapping.association import columns_of
from traitnet.mapping.covariates import (
    check_design,
    covariates_of_x,
    is_sex,
    varying_covariates,
    with_all_of,
)
from traitnet.stats.design import covariate_design

MOST_STATES = 64
_BLOCK_CELLS, _BLOCK_MARKERS = 2**20, 512
_KEPT_CELLS = 2**21
_PACKED_CELLS = 2**23  # dense columns take as long for so many calls as compiled code to load


class MarkerBlock(NamedTuple):
    """Distinct markers of one chromosome, with equally many columns."""

    chromosome: int
    markers: Ints  # places in `Panel.markers`
    columns: int


class Polygenic(NamedTuple):
    """The mixed model's random effect. The arrays are of (traits,)."""

    kinship: Kinship
    heritability: Floats
    se: Floats
    without: Mapping[int, Floats] = {}  # by chromosome: heritabilities where it is left out


@dataclass(frozen=True, eq=False)
class Panel:
    data: Dataset  # only the individuals who have every covariate
    markers: Ints  # places in the data, along the genome
    twin: Ints  # for each marker, the first on its chromosome with the same calls
    chromosomes: tuple[str | None, ...]
    chromosome_of: Ints
    blocks: tuple[MarkerBlock, ...]
    traits: tuple[int, ...]  # places in the data, by name
    design: Floats  # (columns, individuals), the intercept first
    x: str | None  # the name of the X chromosome
    x_design: Floats  # more columns, for the X chromosome only
    additive: bool  # whether a called marker with two alleles has one slope, as a dosage has
    polygenic: Polygenic | None = None
    replication: Replication | None = None  # if lines are weighted
    at_hand: Floats | None = None  # all the genotypes of a small study, which is passed over often
    layout: Layout | None = None  # of a study large enough to be tested straight from packed calls

    def names(self, places: Sequence[int] | Ints) -> list[str]:
        return self.data.names_at(places)

    def loci(self, places: Sequence[int]) -> list[Locus]:
        return list(map(self.data.genome.locus, self.names(places)))

    def alleles(self, markers: Ints) -> list[str | None]:
        """The allele whose copies each marker counts, if it is known."""
        return list(self.data.each(self.markers[markers], _allele, object))

    def have_effects(self, markers: Ints) -> Bools:
        """Whether each marker is a dosage, or has two alleles."""
        return self.data.each(self.markers[markers], _counted, bool)

    def genotypes(self, markers: Ints, rows: Bools) -> Floats:
        """(markers, rows): copies of an allele, or else state numbers; NaN for a gap."""
        if self.at_hand is not None:
            return self.at_hand[markers] if rows.all() else self.at_hand[markers].compress(rows, 1)
        genotypes = _genotypes(self.data, self.markers[markers])
        return genotypes if rows.all() else genotypes.compress(rows, axis=1)

    def calls(self, block: MarkerBlock) -> Bytes | None:
        """Packed as `layout` says; None unless every call is 0, 1 or 2 copies."""
        if self.layout is None or block.columns > 2:
            return None
        rows, whole = _packed_rows(self.data, self.markers[block.markers])
        return rows if whole.all() else None

    def probabilities(self, markers: Ints, rows: Bools) -> Singles:
        """(founders, markers, rows), for loci with the same founders; NaN for a gap."""
        found = np.stack([self.data.columns[self.markers[i]].T for i in markers.tolist()], axis=1)
        return found if rows.all() else found.compress(rows, axis=2)

    def columns(self, block: MarkerBlock, rows: Bools) -> tuple[Floats, Bools]:
        """The regressors (columns, markers, rows), and the calls (markers, rows).

        The tests know a marker by these alone, so they may be any numbers.
        """
        first = self.data.variables[self.markers[block.markers[0]]]
        if not first.founders or block.columns == 1:
            return columns_of(self.genotypes(block.markers, rows), block.columns)
        columns = self.probabilities(block.markers, rows)[:-1].astype(np.float64)
        if _counted(first):  # the dosage, beside the chance of a heterozygote
            columns[0] = self.genotypes(block.markers, rows)
        called = ~np.isnan(columns[0])
        return columns if called.all() else np.nan_to_num(columns), called

    def on(self, chromosome: int) -> "Panel":
        """The panel with only this chromosome's blocks, and the heritabilities that hold there."""
        polygenic = self.polygenic
        if polygenic and chromosome in polygenic.without:
            polygenic = polygenic._replace(heritability=polygenic.without[chromosome])
        blocks = tuple(block for block in self.blocks if block.chromosome == chromosome)
        return replace(self, blocks=blocks, polygenic=polygenic)

    def block_of(self, marker: int) -> MarkerBlock:
        """One marker by itself."""
        columns = _width(self.data.variables[self.markers[marker]], self.additive)
        return MarkerBlock(int(self.chromosome_of[marker]), np.array([marker]), columns)

    def merged_blocks(self, wanted: Ints | None = None) -> list[MarkerBlock]:
        """All or some of the markers in few blocks, for tests that only ask for the highest LOD.

        Without kinship all autosomes are tested alike, so a block may reach across them.
        """
        kept = np.isin(np.arange(len(self.markers)), self.twin if wanted is None else wanted)
        alike: dict[tuple[int, int, tuple[str, ...]], list[MarkerBlock]] = {}
        for block in self.blocks:
            apart = self.polygenic or self.chromosomes[block.chromosome] == self.x
            founders = self.data.variables[self.markers[block.markers[0]]].founders
            kind = block.chromosome if apart else -1, block.columns, founders
            alike.setdefault(kind, []).append(block)
        merged = []
        for first, *others in alike.values():
            markers = np.concatenate([x.markers[kept[x.markers]] for x in (first, *others)])
            size = _block_size(len(self.data), first.columns) // 16 * 16  # whole vectors
            cuts = (markers[i : i + size] for i in range(0, len(markers), size))
            merged += [first._replace(markers=some) for some in cuts]
        return merged

    def values(self, traits: Sequence[int]) -> Floats:
        """(traits, individuals), given places in `self.traits`; NaN for gaps."""
        return trait_values(self.data, [self.traits[i] for i in traits])


def panel_of(data: Dataset, additive: bool = False) -> Panel:
    """The study laid out for a scan. One without markers or traits is refused."""
    markers, traits = markers_in_order(data), _traits(data)
    if not len(markers):
        raise InputError(
            "No column is known to be a genotype, so there is nothing to scan. Name the markers "
            "with --genotypes, as in `--genotypes 'rs*'`."
        )
    covariates = varying_covariates(data)
    on_x_only = [i for i in covariates if data.variables[i].x_only]
    adjusted = [i for i in covariates if i not in on_x_only]
    data = with_all_of(data, adjusted)
    design = covariate_design(data.keep(adjusted).columns, len(data))
    check_design(design, data, adjusted)
    if named := [data.variables[i].name for i in adjusted if not data.variables[i].ancestry]:
        log.info("Adjusting for %s.", listing(named))
    if on_x_only:
        names = listing(data.variables[i].name for i in on_x_only)
        log.info("Not adjusting the autosomes for %s. To do so, add `--covariates NAME`.", names)
    x = x_chromosome(data.variables, data.genome)
    x_design = np.empty((0, len(data)))
    if x is not None:
        x_design, unsafe = covariates_of_x(data, x, on_x_only)
        if not len(markers := markers[~np.isin(markers, list(unsafe))]):
            raise InputError(f"All markers are on {x}, which needs sex. Name its column in --sex.")
    chromosomes, numbers = _chromosomes(data, markers)
    order = np.argsort(numbers, kind="stable")
    markers, chromosome_of = markers[order], numbers[order]
    twin = _twins(data, markers, chromosome_of)
    if replication := replication_of(data, traits, design):
        noisiest = data.variables[traits[replication.shares.argmax()]].name
        which = f"of {noisiest}" + ", the noisiest trait" * (len(traits) > 1)
        report_weights(replication.noise, replication.shares.max(), which)
    panel = Panel(
        data,
        markers,
        twin,
        tuple(chromosomes),
        chromosome_of,
        tuple(_blocks(data, markers, chromosome_of, twin, additive)),
        tuple(traits),
        design,
        x,
        x_design,
        additive,
        replication=replication,
    )
    if data.packed and len(markers) * len(data) >= _PACKED_CELLS:
        return replace(panel, layout=data.packed.layout)
    if len(markers) * len(data) > _KEPT_CELLS or any(v.founders for v in data.unpacked.values()):
        return panel
    everyone = np.ones(len(data), dtype=bool)
    return replace(panel, at_hand=panel.genotypes(np.arange(len(markers)), everyone))


def _genotypes(data: Dataset, places: Ints) -> Floats:
    genotypes, listed = np.empty((len(places), len(data))), places.tolist()
    for row in with_packed_rows(data, places, genotypes):
        states, column = data.variables[listed[row]].states, data.columns[listed[row]]
        if column.ndim == 2:
            genotypes[row] = dosages_of(data, [listed[row]])[0]
        else:
            genotypes[row] = _coding(states)[0].take(column) if states else column
    return genotypes


def _packed_rows(data: Dataset, places: Ints) -> tuple[Bytes, Bools]:
    """The calls of a study that has packed markers, and whether each marker's can be packed."""
    assert data.packed
    slots, layout = data.slots[places], data.packed.layout
    if (whole := slots >= 0).all():
        return data.packed.rows(slots), whole
    rows, others = np.empty((len(places), layout.width), np.uint8), ~whole
    rows[whole] = data.packed.rows(slots[whole])
    genotypes = np.nan_to_num(_genotypes(data, places[others]), copy=False, nan=-3)
    copies = np.where(genotypes == -3, -1, genotypes.clip(0, 2)).astype(np.int8)
    plain = data.each(places[others], lambda v: not v.founders and len(v.states) in (0, 1, 3), bool)
    whole[others] = plain & (np.where(copies < 0, -3, copies) == genotypes).all(axis=1)
    rows[others] = layout.packed(copies)
    return rows, whole


@lru_cache(maxsize=4096)
def _coding(states: tuple[str, ...]) -> tuple[Floats, str | None]:
    """Each state as a number, then NaN for a gap; and the allele that those count, if one."""
    pairs = state_alleles(states) or ()
    alleles = list(dict.fromkeys(allele for pair in pairs for allele in pair))
    copies = [pair.count(alleles[-1]) for pair in pairs]
    if len(alleles) == 2 and len(set(copies)) == len(states):
        numbered = states[-1].isdigit()  # then the allele goes by the code of its homozygote
        return np.array([*copies, np.nan]), states[-1] if numbered else alleles[-1]
    return np.array([*range(len(states)), np.nan]), states[-1] if len(states) <= 2 else None


def _allele(marker: Variable) -> str | None:
    if has_many_founders(marker):
        return None
    return _coding(marker.states)[1] if marker.states else marker.allele


def _counted(marker: Variable) -> bool:
    return not marker.states or _allele(marker) is not None


def _width(marker: Variable, additive: bool) -> int:
    return 1 if additive and _counted(marker) else max(len(marker.founders or marker.states) - 1, 1)


def trait_values(data: Dataset, places: Sequence[int]) -> Floats:
    """Two states count as 0 and 1, grades by their rank, and others as the numbers they spell."""
    values = np.array([data.columns[i] for i in places], np.float64).reshape(len(places), len(data))
    for row, i in enumerate(places):
        if states := data.variables[i].states:
            ranked = len(states) <= 2 or data.variables[i].has_liability
            numbers = range(len(states)) if ranked else map(float, states)
            values[row] = np.array([*numbers, np.nan])[data.columns[i]]
    return values


def is_quantity(variable: Variable) -> bool:
    """Whether the variable has an order: continuous, graded, or with two or numbered states."""
    if len(variable.states) <= 2 or variable.has_liability:
        return True
    try:
        return bool(np.isfinite([*map(float, variable.states)]).all())
    except ValueError:
        return False


def _traits(data: Dataset) -> list[int]:
    found = [i for i, v in data.unpacked.items() if v.is_response]
    if sexes := [i for i in found if is_sex(v := data.variables[i]) and not v.role_known]:
        names = listing(data.variables[i].name for i in sexes)
        log.info("Not scanned: %s. To adjust for it, name it with --covariates.", names)
        found = [i for i in found if i not in sexes]
    usable = [i for i in found if is_quantity(data.variables[i])]
    if unordered := sorted(data.variables[i].name for i in set(found).difference(usable)):
        log.warning(
            "Not scanned, having several categories but no order: %s. To adjust for such a column, "
            "name it with --covariates.",
            listing(unordered),
        )
    if not usable:
        raise InputError("The data have no trait to scan. Add a table of traits, with sample ids.")
    return sorted(usable, key=lambda i: data.variables[i].name)


def _chromosomes(data: Dataset, markers: Ints) -> Homes:
    named, given = chromosomes_of(data, markers), chromosomes_of(data, markers, spelt=False)
    placed = data.each(
        markers, lambda v: v.name in data.genome.loci, bool, lambda x: np.ones(len(x), dtype=bool)
    )
    if None not in named.names and not placed.any():
        log.info("Chromosomes are read from the markers' names. --map gives positions too.")
        return named
    if not placed.all():  # those on X need sex, however little is known of the others
        on_x = pd.Index(data.names_at(markers)).isin(x_markers(data.variables, data.genome))
        names = np.array(named.names, dtype=object)[named.numbers]
        given = Homes.of(np.where(on_x | placed, names, np.array(None)))
    if given.names == [None]:
        log.info("The markers have no chromosomes, so they are scanned as one group. See --map.")
    elif unplaced := data.names_at(markers[given.among([None])]):
        log.warning("Scanned as one group, having no chromosome: %s.", listing(unplaced))
    return given


def _twins(data: Dataset, markers: Ints, chromosome_of: Ints) -> Ints:
    """Markers are alike whichever allele they count, or rounding would choose between them."""
    digests = np.concatenate([_digests(data, some) for some in _in_blocks(data, markers)])
    digests += (2 * chromosome_of + data.each(markers, _counted, bool)).astype(np.uint64)
    distinct, firsts = np.unique(digests, return_index=True)
    twin = firsts[distinct.searchsorted(digests)]
    for some in _in_blocks(data, np.flatnonzero(twin != np.arange(len(twin)))):
        patterns = (_patterns(data, markers[x]) for x in (some, twin[some]))
        differ = some[np.fromiter(map(ne, *patterns), bool)]
        twin[differ] = differ
    return twin


def _in_blocks(data: Dataset, items: Ints) -> list[Ints]:
    size = data.packed.layout.block if data.packed else _BLOCK_MARKERS
    return [items[start : start + size] for start in range(0, len(items), size)]


def _digests(data: Dataset, places: Ints) -> Words:
    return np.fromiter(map(hash, _patterns(data, places)), np.int64).view(np.uint64)


def _patterns(data: Dataset, places: Ints) -> list[bytes]:
    """Each marker's calls, or their mirror image if that comes first."""

    def unpacked(place: int) -> bytes:
        column, states = data.columns[place], len(data.variables[place].states)
        if column.dtype == np.int8:
            return min(calls := column.tobytes(), calls.translate(_mirror(states)))
        mirrored = np.where(column < 0, column, states - 1 - column) if states else column
        return bytes(min(column.tobytes(), (mirrored if column.ndim == 1 else column).tobytes()))

    if not data.packed:
        return list(map(unpacked, places.tolist()))
    rows, whole = _packed_rows(data, places)
    none, one, two, missing = data.packed.layout.classes(rows)
    first = np.arange(len(rows)), (none | two).astype(bool).argmax(axis=1)
    mirrored = (none[first] < two[first]) & data.each(places, lambda v: v.discrete, bool)
    words = np.hstack([one | missing, np.where(mirrored[:, None], none, two) | missing])
    found = list(words.view(f"V{words[0].nbytes}").ravel().tolist())
    for row in np.flatnonzero(~whole).tolist():
        found[row] = unpacked(places[row])
    return found


@lru_cache
def _mirror(states: int) -> bytes:
    """A table for `bytes.translate` that reverses the numbers of so many states."""
    return bytes([*reversed(range(states)), *range(states, 256)])


def _block_size(individuals: int, columns: int) -> int:
    return min(_BLOCK_MARKERS, max(16, _BLOCK_CELLS // (individuals * columns)))


def _blocks(
    data: Dataset, markers: Ints, chromosome_of: Ints, twin: Ints, additive: bool
) -> Iterator[MarkerBlock]:
    distinct = np.flatnonzero(twin == np.arange(len(twin)))
    widths = data.each(markers[distinct], lambda v: _width(v, additive), np.int32)
    founders = sorted({v.founders for v in data.unpacked.values()} | {()})
    sets = data.each(markers[distinct], lambda v: founders.index(v.founders), np.int32)
    kinds = np.array([sets, widths, chromosome_of[distinct]], np.int32)
    order = np.lexsort(kinds)
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[:, order]).any(axis=0)) + 1):
        places, (_, columns, chromosome) = distinct[alike], kinds[:, alike[0]].tolist()
        if columns >= MOST_STATES:
            raise InputError(
                f"{data.variables[markers[places[0]]].name} has {columns + 1} genotypes, and a "
                f"scan takes up to {MOST_STATES}. Leave it out with --drop."
            )
        most = _block_size(len(data), columns)
        for some in np.array_split(places, -(-len(places) // most)):
            yield MarkerBlock(chromosome, some, columns)
