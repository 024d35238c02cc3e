"""A study as a network takes it: the columns that become nodes, and the kinship behind them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Singles
from traitnet._core.errors import InputError, listing, log
from traitnet._core.names import matching
from traitnet.data.dataset import Dataset
from traitnet.genetics.kept_kinship import kept_kinship
from traitnet.genetics.kinship import MOST_INDIVIDUALS, kinship_of, needs_kinship
from traitnet.genetics.markers import behaves_as_cross, markers_in_order
from traitnet.genetics.replication import replication_of, report_weights
from traitnet.learning.genome.markers import markers_of_traits
from traitnet.learning.recipe import Recipe
from traitnet.stats.design import covariate_design
from traitnet.stats.linear import basis_of, mean_filled, unit_residuals
from traitnet.stats.mixed import MOST_HERITABLE, Whitener, heritability_of
from traitnet.stats.replicates import covariance_of

MOST_MARKERS = 300  # of a cross, that all become nodes
_EXACT_WORK = 2e10  # patterns of gaps times individuals cubed
_FEWEST_FREE = 10  # individuals beyond the covariates, for a heritability
_NAMED = 5
_UPPER = 0.75  # too high a heritability costs a little power, and too low a one gives false edges


class Relatives(NamedTuple):
    """The covariance among individuals: from kinship, unequal replication, or both."""

    kinship: Singles | None
    heritability: dict[str, tuple[float, float]]  # by trait, with its standard error
    genome: Dataset | None  # all the markers, where the data have them
    noise: Floats | None = None  # of each line, as in `stats/replicates.py`
    share: float = 0.0  # of the noise, for all the traits together

    @property
    def common(self) -> float:
        """The one heritability that serves for all the traits together."""
        return float(np.quantile([h for h, _ in self.heritability.values()] or [0], _UPPER))

    @property
    def covariance(self) -> tuple[Singles, float]:
        """A matrix and its weight beside the identity, as `Whitener` and `Independent` take."""
        if self.noise is None:
            assert self.kinship is not None
            return self.kinship, self.common
        kinship = np.eye(len(self.noise), dtype="f") if self.kinship is None else self.kinship
        return covariance_of(kinship, self.common, self.noise, self.share), 1.0

    def among(self, rows: Bools) -> "Relatives":
        if rows.all():
            return self
        genome = self.genome and self.genome.take(np.flatnonzero(rows))
        kinship = None if self.kinship is None else self.kinship[np.ix_(rows, rows)]
        noise = None if self.noise is None else self.noise[rows]
        return self._replace(kinship=kinship, genome=genome, noise=noise)


class Study(NamedTuple):
    data: Dataset
    relatives: Relatives | None = None
    left_out: Sequence[str] = ()  # markers


def is_related(data: Dataset, recipe: Recipe) -> bool:
    """Whether the mixed model is to be used. A note says why."""
    if not (recipe.kinship or data.genome.kinship or len(markers_in_order(data))):
        return False
    if recipe.kinship and not _responses(data):
        raise InputError("--kinship is for traits and outcomes, and the data have none.")
    if recipe.kinship is False or not _responses(data):
        return False
    if data.genome.kinship:
        log.info(
            "Kinship: using a mixed model, with the kinship that came with the data (--no-kinship "
            "turns this off)."
        )
        return True
    return needs_kinship(data, recipe.kinship, recipe.seed)


def study_to_learn(data: Dataset, related: bool, recipe: Recipe) -> Study:
    """Of a whole genome, in relatives or a cross, only markers that a trait needs become nodes."""
    markers = [variable.name for variable in data.variables if variable.role == "genotype"]
    relatives = _weighted(data, _relatives(data) if related else None)
    if relatives and relatives.genome and recipe.all_markers:
        raise InputError(
            "--all-markers would leave the mixed model no markers to tell kinship by. Leave it "
            "out and name the markers that you need in --require, or add --no-kinship."
        )
    whole = relatives.genome if relatives and related else len(markers) > MOST_MARKERS
    if not (whole and _responses(data)) or recipe.all_markers:
        return _without(data, relatives, ())
    if not related and not behaves_as_cross(data):
        return Study(data, relatives)
    ends = matching(
        sorted(recipe.constraints.named), data.names, place="the data, but --require names it"
    )
    named = data.names.keys() & {*ends, *(end for edge in recipe.edge_odds for end in edge)}
    kept = markers_of_traits(
        data,
        data.keep(_responses(data)).matrix(),
        _covariates(data),
        [data.names[name] for name in named],
        Whitener(*relatives.covariance) if relatives else None,
    )
    log.info(
        "Markers: %s of the %s become nodes, as they are QTLs or were named%s.",
        f"{len(kept):,}",
        f"{len(markers):,}",
        "" if related else " (--all-markers keeps them all)",
    )
    return _without(data, relatives, [name for name in markers if data.names[name] not in kept])


def study_to_fit(data: Dataset, nodes: Collection[str], recipe: Recipe) -> Study:
    """Among relatives, the markers that the structure does not name only tell the kinship."""
    if not is_related(data, recipe):
        return Study(data, _weighted(data, None))
    relatives = _relatives(data)
    others = [v.name for v in data.variables if v.role == "genotype" and v.name not in nodes]
    if relatives.genome and others:
        log.info("Markers: %s not in the structure, and only tell kinship.", f"{len(others):,} are")
    return _without(data, _weighted(data, relatives), others if relatives.genome else ())


def _without(data: Dataset, relatives: Relatives | None, markers: Sequence[str]) -> Study:
    if not markers:
        return Study(data, relatives, markers)
    unwanted = set(markers)
    kept = data.keep(i for name, i in data.names.items() if name not in unwanted)
    return Study(kept, relatives, markers)


def _responses(data: Dataset) -> list[int]:
    return [i for i, v in enumerate(data.variables) if v.is_response and not data.gaps(i).all()]


def _covariates(data: Dataset) -> Floats:
    places = (i for i, v in enumerate(data.variables) if v.role == "covariate")
    return covariate_design((data.columns[i] for i in places if not data.gaps(i).all()), len(data))


def _relatives(data: Dataset) -> Relatives:
    kept, traits = data.genome.kinship, data.keep(_responses(data))
    everyone = np.ones(len(data), dtype=bool)
    kinship = kept_kinship(data, kept) if kept else kinship_of(data).matrix(everyone)
    estimates, errors = _heritabilities(kinship, _covariates(data), traits.matrix())
    each = zip(traits.names, estimates.tolist(), errors.tolist(), strict=True)
    heritability = {name: (h, se) for name, h, se in each if np.isfinite(se)}
    if len(heritability) > _NAMED:
        known = estimates[np.isfinite(errors)]
        log.info("Heritability: from %.2f to %.2f, median %.2f.", *np.quantile(known, [0, 1, 0.5]))
    elif heritability:
        told = (f"{name} {h:.2f} (SE {se:.2f})" for name, (h, se) in heritability.items())
        log.info("Heritability: %s.", listing(told))
    return Relatives(kinship, heritability, None if kept else data)


def _weighted(data: Dataset, relatives: Relatives | None) -> Relatives | None:
    """With weights for the lines, if they have unequally many replicates."""
    if not data.genome.replicates:
        return relatives
    if len(data) > MOST_INDIVIDUALS:
        log.info("Lines count alike, as there are over %s.", f"{MOST_INDIVIDUALS:,}")
        return relatives
    if not relatives and any(variable.has_liability for variable in data.variables):
        log.info("Lines count alike, so that an outcome or ordered trait keeps its exact model.")
        return None
    traits = [i for i in _responses(data) if not data.variables[i].discrete]
    if not (replication := replication_of(data, traits, _covariates(data))):
        return relatives
    if not (share := float(np.median(replication.shares))):
        log.info("Lines count alike, as most traits vary no more with fewer replicates.")
        return relatives
    report_weights(replication.noise, share, "in the median trait")
    return (relatives or Relatives(None, {}, None))._replace(noise=replication.noise, share=share)


def _heritabilities(kinship: Singles, design: Floats, values: Floats) -> Floats:
    """(2, traits): estimates and standard errors; NaN where too little is known."""
    found, seen = np.full((2, len(values)), np.nan), ~np.isnan(values)
    usable = seen.sum(axis=1) >= len(design) + _FEWEST_FREE
    usable &= np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
    patterns = np.unique(seen[usable], axis=0)
    if len(patterns) > 1 and (patterns.sum(axis=1) ** 3.0).sum() > _EXACT_WORK:
        # A gap at the mean thins the likeness of relatives in proportion.
        basis, shares = basis_of(design), seen[usable].mean(axis=1)
        filled = unit_residuals(mean_filled(values[usable]), basis) * seen[usable]
        found[:, usable] = np.array(heritability_of(kinship, basis, filled)) / shares
        found[0] = np.minimum(found[0], MOST_HERITABLE)
        return found
    for rows in patterns:
        group = usable & (seen == rows).all(axis=1)
        basis = basis_of(design[:, rows])
        scaled = unit_residuals(values[group][:, rows], basis)
        found[:, group] = heritability_of(kinship[np.ix_(rows, rows)], basis, scaled)
    return found
