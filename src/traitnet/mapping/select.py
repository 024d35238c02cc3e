"""A genome-wide study cut down to the traits around a target, and their markers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import InputError, counted, listing, log, require_range
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.cells import Entry
from traitnet.data.dataset import Dataset, natural_key
from traitnet.genetics.ancestry import with_ancestry
from traitnet.genetics.cases import as_outcome
from traitnet.genetics.chromosomes import x_markers
from traitnet.genetics.kept_kinship import with_kept_kinship
from traitnet.genetics.markers import profiles_of
from traitnet.mapping.batches import batch_of, weighed
from traitnet.mapping.factors import with_factors
from traitnet.mapping.further import with_further_peaks
from traitnet.mapping.mediation.targets import mediators
from traitnet.mapping.panel import Panel, is_quantity
from traitnet.mapping.scan import (
    Scanned,
    Scanning,
    adjusted_for_scan,
    report_rare,
    scan_order,
    scanned,
)
from traitnet.stats.discoveries import discoveries
from traitnet.stats.linear import basis_of, mean_filled, unit_residuals

MOST_TRAITS = 4000
USUAL_SIZES = 10, 30  # the bounds on the number of traits, where cross-validation chooses it
_MOST_CANDIDATES = 5000  # for the elastic net; the others correlate least with the target
_L1_RATIO = 0.5
_LIKELY = 0.2  # the probability from which a mediator is kept
_STRONG = 0.3  # a correlation with the target that makes a trait a candidate, with or without a QTL


@dataclass(frozen=True)
class Selecting:
    size: int | None = None
    alpha: float = 0.01
    linkage: float = 0.7
    permutations: int = Scanning.permutations
    pcs: int | None = None
    seed: int = 0
    kinship: bool | None = None
    hidden: int | None = None

    def __post_init__(self) -> None:
        require_range("--size", 1 if self.size is None else self.size, 1, MOST_TRAITS)
        require_range("--linkage", self.linkage, 0.01, 1)
        if self.permutations == 0:
            raise InputError("--permutations is 0, but `select` needs them to tell what is a QTL.")

    @property
    def scanning(self) -> Scanning:
        return Scanning(
            self.permutations, self.alpha, self.pcs, seed=self.seed, kinship=self.kinship
        )


def select(
    data: Dataset, scaled: Dataset, target: str, choice: Selecting, workers: Workers
) -> Dataset:
    """The target, the outcomes, the traits nearest to it, their QTLs and the covariates.

    The choice is made on `scaled`, which is the data with any columns transformed.
    """
    order, scanning = scan_order(data), choice.scanning
    study, related = adjusted_for_scan(_with_target(scaled, target).take(order), scanning)
    found = scanned(study, related, scanning, workers)
    log.info("Genomic inflation is %.2f.", found.inflation)
    if related and choice.pcs is None:  # the few markers that are kept cannot give kinship
        study = with_ancestry(study, None, choice.seed)
    traits = _traits(found, target, choice, workers)
    markers = _representatives(study, _peaks(found, traits, workers), choice.linkage)
    log.info("Kept %s and %s.", counted(len(traits), "trait"), counted(len(markers), "marker"))
    others = study.unpacked.values()
    covariates = sorted((v.name for v in others if v.role == "covariate"), key=natural_key)
    if not x_markers(study.variables, study.genome).isdisjoint(markers):
        covariates += [  # sex, even if it was called a trait
            v.name for v in others if v.sex and v.name not in covariates + traits
        ]
    kept = study.keep(map(study.index, [*traits, *sorted(markers, key=natural_key), *covariates]))
    kept = with_factors(kept, study, choice.hidden, choice.seed).take(np.argsort(order))
    variables, columns = list(kept.variables), list(kept.columns)
    for i, variable in enumerate(kept.variables):
        if variable.name in markers:
            variables[i] = variable.remarked(f"QTL of {listing(markers[variable.name], 4)}")
        if variable.transform:
            place = data.index(variable.name)
            variables[i] = replace(variables[i], transform=data.variables[place].transform)
            columns[i] = data.columns[place]
    kept = replace(kept, variables=tuple(variables), columns=tuple(columns))
    if not (polygenic := found.panel.polygenic):
        return kept
    kinship, back = polygenic.kinship.matrix(np.ones(len(data), dtype=bool)), np.argsort(order)
    return with_kept_kinship(kept, kinship[np.ix_(back, back)])


def _traits(found: Scanned, target: str, choice: Selecting, workers: Workers) -> list[str]:
    """The target, the outcomes, its likely mediators, and the traits that are chosen."""
    panel, peaks = found.panel, found.peaks
    names = panel.names(panel.traits)
    highest = pd.Series(peaks.lod).groupby(peaks.trait).max()
    tested = highest.index.to_numpy()
    p_values = found.p_values(tested, np.asarray(highest, dtype=np.float64))
    if target not in names or (target_place := names.index(target)) not in tested:
        raise InputError(f"{target} cannot be tested, so nothing can be chosen around it.")
    if p_values[tested == target_place] > choice.alpha:
        log.warning("%s has no significant QTL. It is kept all the same.", target)
    outcomes = {v.name for v in panel.data.unpacked.values() if v.role == "outcome"} - {target}
    open_to_choice = np.array(
        [i != target_place and names[i] not in outcomes for i in tested], dtype=bool
    )
    others = tested[open_to_choice]
    has_qtl = np.zeros(len(others), dtype=bool)
    has_qtl[discoveries(p_values[open_to_choice], choice.alpha)] = True
    columns = _beside_target(panel, target_place, others)
    correlated = _strong_correlates(columns, panel.values([target_place, *others]), choice.alpha)
    log.info(
        "%s of %s have a QTL at a false discovery rate of %g, and %s more go closely with %s.",
        f"{has_qtl.sum():,}",
        counted(len(others), "other trait"),
        choice.alpha,
        f"{(correlated & ~has_qtl).sum():,}",
        target,
    )
    candidates = np.flatnonzero(has_qtl | correlated)
    chosen = others[candidates[_around(columns[0], columns[1:][candidates], choice)]]
    wanted = choice.size or USUAL_SIZES[0]
    if p_values[tested == target_place] <= choice.alpha and len(others):
        chosen = _with_mediators(found, target, chosen, wanted, workers)
    if len(chosen) + 1 < wanted <= len(others):
        log.warning(
            "Too few traits have a QTL or go with %s to keep %d. Raise --alpha for more.",
            target,
            wanted,
        )
    return [target, *sorted(outcomes), *(names[i] for i in chosen)]


def _with_mediators(
    found: Scanned, target: str, chosen: Ints, wanted: int, workers: Workers
) -> Ints:
    """The target's likely mediators take the places of the last that were chosen."""
    pairs = mediators(found, found.panel, [target], None, workers)
    order = np.argsort(-pairs.probability, kind="stable")
    likely = list(dict.fromkeys(pairs.source[order][pairs.probability[order] >= _LIKELY].tolist()))
    kept = list(dict.fromkeys([*likely, *chosen.tolist()]))[: max(len(chosen), wanted - 1)]
    if names := found.panel.names([found.panel.traits[i] for i in likely if i in kept]):
        log.info("Kept as likely to mediate a QTL of %s: %s.", target, listing(names))
    return np.array(
        [*(i for i in chosen if i in kept), *(i for i in kept if i not in chosen)], np.intp
    )


def _with_target(data: Dataset, target: str) -> Dataset:
    place = data.index(target)
    variable = data.variables[place]
    if variable.role in ("genotype", "covariate"):
        raise InputError(f"--target is {target}, which is a {variable.role}. Name a trait.")
    if not is_quantity(variable):
        raise InputError(
            f"--target is {target}, whose states {listing(variable.states)} have no order. Name a "
            "trait that is a number or has two values."
        )
    mixed = any(v.role == "trait" and not v.discrete for v in data.unpacked.values())
    if len(variable.states) != 2 or variable.role_known or not mixed:
        return data
    log.info("%s has two values, so it is taken as an outcome.", target)
    outcome = as_outcome(Entry(variable, data.columns[place], True))
    return data.with_columns({place: (outcome.variable, outcome.column)})


def _beside_target(panel: Panel, target: int, others: Ints) -> Floats:
    """(1 + others, the target's individuals): residuals of length 1, free of any kinship too."""
    batch = batch_of(panel, [target])
    values = mean_filled(panel.values([target, *others])[:, batch.rows])
    residuals = unit_residuals(values, basis_of(batch.design))
    together = batch._replace(values=residuals, sizes=np.ones(len(values)))
    return weighed(panel, together, None).batch.values


def _strong_correlates(columns: Floats, values: Floats, alpha: float) -> Bools:
    """Which later rows of `columns` go with the first, strongly and beyond chance among them all.

    Extremes are pulled in, so that no wild individual decides. `values` shows the gaps.
    """
    known, individuals = ~np.isnan(values), columns.shape[1]
    overlaps = np.maximum((known[1:] & known[0]).sum(axis=1), 1)
    by_chance = -NormalDist().inv_cdf(alpha / 2 / max(len(overlaps), 1)) / np.sqrt(individuals)
    # Filling gaps with the mean has weakened each correlation.
    least = np.maximum(np.tanh(by_chance), _STRONG * np.sqrt(overlaps / individuals))
    pulled, ranked = 1 + individuals // 100, np.sort(columns, axis=1)
    tamed = np.clip(columns, ranked[:, pulled, None], ranked[:, -1 - pulled, None])
    tamed = unit_residuals(tamed, np.ones((1, individuals)))
    return np.asarray(np.abs(tamed[1:] @ tamed[0]) > least)


def _around(target: Floats, candidates: Floats, choice: Selecting) -> Ints:
    """The candidates that tell most about the target. All are residuals of length 1."""
    closest = np.argsort(-np.abs(candidates @ target), kind="stable")
    wanted, scale = choice.size or USUAL_SIZES[0], np.sqrt(len(target))
    if len(candidates) >= wanted:
        offered = candidates[closest[:_MOST_CANDIDATES]].T * scale
        entered, useful = _elastic_net(offered, target * scale, choice)
        wanted = choice.size or int(np.clip(useful + 1, *USUAL_SIZES))
        closest = np.concatenate([closest[entered], np.delete(closest, entered)])
    return closest[: wanted - 1]


def _elastic_net(predictors: Floats, response: Floats, choice: Selecting) -> tuple[Ints, int]:
    """The predictors in the order in which they enter, and how many cross-validation keeps."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import enet_path

    largest = float(np.abs(response @ predictors).max()) / (len(response) * _L1_RATIO)
    penalties = max(largest, 1e-9) * np.geomspace(1, 0.02, 40)

    def path(x: Floats, y: Floats) -> Floats:
        with warnings.catch_warnings():
            # Only the order of entry is used, which does not hang on the last digits.
            warnings.simplefilter("ignore", ConvergenceWarning)
            fitted = enet_path(x, y, l1_ratio=_L1_RATIO, alphas=penalties, precompute=False)
        return np.asarray(fitted[1])

    slopes = np.abs(path(predictors, response))
    entered = np.flatnonzero(slopes.any(axis=1))
    steps = (slopes[entered] > 0).argmax(axis=1)
    entered = entered[np.lexsort((-slopes[entered, steps], steps))]
    if choice.size:
        return entered, len(entered)
    errors = np.zeros(len(penalties))
    folds = random_stream(choice.seed, "folds").permutation(len(response)) % 5
    for held in (folds == fold for fold in range(5)):
        x, y = predictors - predictors[~held].mean(axis=0), response - response[~held].mean()
        errors += ((x[held] @ path(x[~held], y[~held]) - y[held, None]) ** 2).sum(axis=0)
    return entered, int((steps <= errors.argmin()).sum())


def _peaks(found: Scanned, traits: Sequence[str], workers: Workers) -> list[tuple[str, str]]:
    """(marker, trait) for each significant peak: those of the target, then the highest first."""
    panel, peaks = found.panel, found.peaks
    names, markers = np.array(panel.names(panel.traits), dtype=object), panel.names(panel.markers)
    wanted = pd.Index(names).isin(traits)[peaks.trait]
    peaks = peaks.take(wanted & (peaks.lod > found.thresholds[peaks.trait]))
    peaks = with_further_peaks(panel, peaks, found.thresholds, workers)
    peaks = peaks.take(np.lexsort((-peaks.lod, names[peaks.trait] != traits[0])))
    report_rare(panel, peaks.marker)
    return [(markers[m], names[t]) for m, t in zip(peaks.marker, peaks.trait, strict=True)]


def _representatives(
    data: Dataset, peaks: Sequence[tuple[str, str]], linkage: float
) -> dict[str, list[str]]:
    """The markers to keep, with their traits. An earlier one stands for those with r² ≥ linkage."""
    names = list(dict.fromkeys(marker for marker, _ in peaks))
    standardised = profiles_of(data, [data.index(name) for name in names])
    kept: list[str] = []
    directions, stands_for = np.empty_like(standardised), {}
    for name, direction in zip(names, standardised, strict=True):
        alike = (directions[: len(kept)] @ direction) ** 2
        if alike.max(initial=0) >= linkage - 1e-9:
            stands_for[name] = kept[int(alike.argmax())]
        else:
            directions[len(kept)], stands_for[name] = direction, name
            kept.append(name)
    traits: dict[str, dict[str, None]] = {name: {} for name in kept}
    for marker, trait in peaks:
        traits[stands_for[marker]][trait] = None
    return {name: list(linked) for name, linked in traits.items()}
