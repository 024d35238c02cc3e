"""A study laid out for a scan: its individuals, covariates, traits and blocks of markers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Singles
from traitnet._core.errors import InputError, listing, log
from traitnet.data.dataset import Dataset, Variable, natural_key
from traitnet.data.genome import Genome, Locus
from traitnet.genetics.chromosomes import locus_of, x_chromosome, x_markers
from traitnet.genetics.genotypes import state_alleles
from traitnet.genetics.kinship import Kinship
from traitnet.genetics.markers import (
    dosages_of,
    has_many_founders,
    markers_in_order,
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
    markers: tuple[int, ...]  # places in the data, along the genome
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

    def names(self, places: Sequence[int]) -> list[str]:
        return _names(self.data, places)

    def loci(self, places: Sequence[int]) -> list[Locus]:
        return list(map(self.data.genome.locus, self.names(places)))

    def alleles(self, markers: Ints) -> list[str | None]:
        """The allele whose copies each marker counts, if it is known."""
        variables = (self.data.variables[self.markers[i]] for i in markers.tolist())
        return list(map(_allele, variables))

    def have_effects(self, markers: Ints) -> Bools:
        """Whether each marker is a dosage, or has two alleles."""
        return np.array([_counted(self.data.variables[self.markers[i]]) for i in markers], bool)

    def genotypes(self, markers: Ints, rows: Bools) -> Floats:
        """(markers, rows): copies of an allele, or else state numbers; NaN for a gap."""
        if self.at_hand is not None:
            return self.at_hand[markers] if rows.all() else self.at_hand[markers].compress(rows, 1)
        genotypes = np.empty((len(markers), len(rows)))
        for row, marker in zip(genotypes, markers.tolist(), strict=True):
            place = self.markers[marker]
            states, column = self.data.variables[place].states, self.data.columns[place]
            if column.ndim == 2:
                row[:] = dosages_of(self.data, [place])[0]
            else:
                row[:] = _coding(states)[0].take(column) if states else column
        return genotypes if rows.all() else genotypes.compress(rows, axis=1)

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

    def values(self, traits: Sequence[int]) -> Floats:
        """(traits, individuals), given places in `self.traits`; NaN for gaps."""
        return trait_values(self.data, [self.traits[i] for i in traits])


def panel_of(data: Dataset, additive: bool = False) -> Panel:
    """The study laid out for a scan. One without markers or traits is refused."""
    markers, traits = markers_in_order(data), _traits(data)
    if not markers:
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
        if not (markers := [i for i in markers if i not in unsafe]):
            raise InputError(f"All markers are on {x}, which needs sex. Name its column in --sex.")
    written = _chromosomes([data.variables[i] for i in markers], data.genome)
    chromosomes = sorted(set(written), key=lambda name: (name is None, natural_key(name or "")))
    numbers = {name: number for number, name in enumerate(chromosomes)}
    order = sorted(range(len(markers)), key=lambda i: numbers[written[i]])
    markers, chromosome_of = [markers[i] for i in order], [numbers[written[i]] for i in order]
    twin = _twins(data, markers, chromosome_of)
    if replication := replication_of(data, traits, design):
        noisiest = data.variables[traits[replication.shares.argmax()]].name
        which = f"of {noisiest}" + ", the noisiest trait" * (len(traits) > 1)
        report_weights(replication.noise, replication.shares.max(), which)
    panel = Panel(
        data,
        tuple(markers),
        twin,
        tuple(chromosomes),
        np.array(chromosome_of),
        tuple(_blocks(data, markers, chromosome_of, twin, additive)),
        tuple(traits),
        design,
        x,
        x_design,
        additive,
        replication=replication,
    )
    if len(markers) * len(data) > _KEPT_CELLS or any(v.founders for v in data.variables):
        return panel
    everyone = np.ones(len(data), dtype=bool)
    return replace(panel, at_hand=panel.genotypes(np.arange(len(markers)), everyone))


def _names(data: Dataset, places: Sequence[int]) -> list[str]:
    return [data.variables[i].name for i in places]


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
    """Two states count as 0 and 1, and more as the numbers that they spell."""
    values = data.keep(places).matrix()
    for row, i in enumerate(places):
        if len(states := data.variables[i].states) > 2:
            values[row] = np.array([*map(float, states), np.nan])[data.columns[i]]
    return values


def is_quantity(variable: Variable) -> bool:
    """Whether the variable has an order: it is continuous, or has two states or numbered ones."""
    try:
        return len(variable.states) <= 2 or bool(np.isfinite([*map(float, variable.states)]).all())
    except ValueError:
        return False


def _traits(data: Dataset) -> list[int]:
    found = [i for i, v in enumerate(data.variables) if v.is_response]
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


def _chromosomes(markers: Sequence[Variable], genome: Genome) -> Sequence[str | None]:
    named = [locus_of(marker.name, genome).chromosome for marker in markers]
    if all(named) and not any(marker.name in genome.loci for marker in markers):
        log.info("Chromosomes are read from the markers' names. --map gives positions too.")
        return named
    on_x = x_markers(markers, genome)  # these need sex, however little is known of the others
    given = [
        x if m.name in on_x or m.name in genome.loci else None
        for m, x in zip(markers, named, strict=True)
    ]
    if not any(given):
        log.info("The markers have no chromosomes, so they are scanned as one group. See --map.")
    elif unplaced := [m.name for m, x in zip(markers, given, strict=True) if x is None]:
        log.warning("Scanned as one group, having no chromosome: %s.", listing(unplaced))
    return given


def _twins(data: Dataset, markers: Sequence[int], chromosome_of: Sequence[int]) -> Ints:
    def calls(i: int) -> bytes:
        """The same whichever allele is counted, or rounding would choose between such markers."""
        column, last = data.columns[i], len(data.variables[i].states) - 1
        mirrored = (
            np.where(column < 0, column, last - column) if column.dtype.kind == "i" else column
        )
        return min(column.tobytes(), mirrored.tobytes())

    twin = np.arange(len(markers))
    first: dict[tuple[int, bool, int], int] = {}
    for place, i in enumerate(markers):
        pattern = calls(i)
        other = first.setdefault(
            (chromosome_of[place], _counted(data.variables[i]), hash(pattern)), place
        )
        if other != place and calls(markers[other]) == pattern:
            twin[place] = other
    return twin


def _blocks(
    data: Dataset, markers: Sequence[int], chromosome_of: Sequence[int], twin: Ints, additive: bool
) -> Iterator[MarkerBlock]:
    def kind(place: int) -> tuple[int, int, tuple[str, ...]]:
        marker = data.variables[markers[place]]
        return chromosome_of[place], _width(marker, additive), marker.founders

    distinct = sorted(np.flatnonzero(twin == np.arange(len(twin))).tolist(), key=kind)
    for (chromosome, columns, _), alike in groupby(distinct, key=kind):
        places = np.array(list(alike))
        if columns >= MOST_STATES:
            raise InputError(
                f"{data.variables[markers[places[0]]].name} has {columns + 1} genotypes, and a "
                f"scan takes up to {MOST_STATES}. Leave it out with --drop."
            )
        most = min(_BLOCK_MARKERS, max(16, _BLOCK_CELLS // (len(data) * columns)))
        for some in np.array_split(places, -(-len(places) // most)):
            yield MarkerBlock(chromosome, some, columns)
