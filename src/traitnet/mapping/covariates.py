"""What a scan adjusts for: on every chromosome, and on X alone."""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Floats, thinned
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.dataset import Dataset, Variable, natural_key
from traitnet.genetics.chromosomes import SEX_COLUMNS, x_markers
from traitnet.genetics.markers import (
    behaves_as_cross,
    dosages_of,
    has_many_founders,
)
from traitnet.stats.design import covariate_design
from traitnet.stats.linear import basis_of

MOST_COVARIATE_COLUMNS = 200
_DIRECTIONS = ("pgm", "cross_direction")
_SPARE_INDIVIDUALS = 4  # beyond one for each column of the covariates
_X_MARKERS_COMPARED = 512
_TELLING_MARKERS = 20  # so many on X tell who has one copy of it
_MISCALLED = 0.03  # the share of heterozygous calls that one copy may show


def varying_covariates(data: Dataset) -> list[int]:
    """The places of the covariates that take several values, by name."""
    found = [i for i, variable in data.unpacked.items() if variable.role == "covariate"]
    found.sort(key=lambda i: natural_key(data.variables[i].name))
    return [i for i in found if len(np.unique(data.columns[i][~data.gaps(i)])) > 1]


def with_all_of(data: Dataset, covariates: Sequence[int]) -> Dataset:
    """The individuals who have every one of these covariates."""
    gapped = [i for i in covariates if data.gaps(i).any()]
    if not gapped:
        return data
    kept = ~np.any([data.gaps(i) for i in gapped], axis=0)
    names = listing(data.variables[i].name for i in gapped)
    if not kept.any():
        raise InputError(f"No individual has all of {names}. Leave some out with --drop.")
    log.warning("Left out %s without %s.", counted(int((~kept).sum()), "individual"), names)
    return data.take(np.flatnonzero(kept))


def check_design(design: Floats, data: Dataset, covariates: Sequence[int]) -> None:
    """Refuse a design with too many columns, for a scan or for the individuals."""
    names = listing(data.variables[i].name for i in covariates)
    if len(design) - 1 > MOST_COVARIATE_COLUMNS:
        raise InputError(
            f"The covariates ({names}) make {len(design) - 1:,} columns, and a scan takes up to "
            f"{MOST_COVARIATE_COLUMNS}. Leave some out with --drop."
        )
    if len(data) < (needed := len(basis_of(design)) + _SPARE_INDIVIDUALS):
        raise InputError(
            f"The data have {counted(len(data), 'individual')}, and a scan needs {needed}"
            + (f" with these covariates: {names}. Leave some out with --drop." if names else ".")
        )


def is_sex(variable: Variable) -> bool:
    return variable.sex or variable.name.lower() in SEX_COLUMNS


def covariates_of_x(data: Dataset, x: str, on_x_only: Sequence[int]) -> tuple[Floats, set[int]]:
    """The covariates of X, and the markers there that cannot be tested for want of sex."""
    # Sex and the direction of a cross decide which X genotypes an individual can have.
    cross = data.genome.cross
    direction = cross.direction if cross else None
    sexes = [i for i, variable in data.unpacked.items() if is_sex(variable)]
    directions = [
        i
        for i in on_x_only
        if (name := data.variables[i].name) == direction or name.lower() in _DIRECTIONS
    ]
    columns, unsafe = list(data.keep(sexes + directions).columns), set[int]()
    # Among many founders, both sexes have the same ones.
    if not (
        sexes or (cross and cross.inbred) or any(map(has_many_founders, data.unpacked.values()))
    ):
        markers = sorted(map(data.index, x_markers(data.variables, data.genome)))
        # With two states, a marker cannot show both kinds of homozygote beside the heterozygote.
        markers = [i for i in markers if _possible_states(data, i) not in (1, 2)]
        dosages = dosages_of(data, thinned(markers, _X_MARKERS_COMPARED))
        heterozygous = (np.abs(dosages - 1) < 0.5).sum(axis=0)
        columns.append((heterozygous <= _MISCALLED * np.isfinite(dosages).sum(axis=0)).astype(int))
        # In a cross the sexes differ in their alleles too, so a rough stand-in is not enough.
        if len(markers) < _TELLING_MARKERS and heterozygous.any() and behaves_as_cross(data):
            unsafe = set(markers)
        log.warning(
            "Chromosome %s is scanned without sex, so %s. Add a column called sex, or name it "
            "with --sex.",
            x,
            f"markers whose genotypes go with sex are left out: {listing(data.keep(markers).names)}"
            if unsafe
            else "individuals with no heterozygous call there are taken to have one copy",
        )
    return covariate_design(columns, len(data))[1:], unsafe


def _possible_states(data: Dataset, marker: int) -> int:
    """A genotype that has no probability in anyone does not count."""
    variable, column = data.variables[marker], data.columns[marker]
    return int((column > 0).any(axis=0).sum()) if variable.founders else len(variable.states)
