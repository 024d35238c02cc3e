"""A genome-wide study cut down to the traits around a target, and their markers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, counted, listing, log, require_range
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.cells import Entry
from traitnet.data.dataset import Dataset, natural_key
from traitnet.genetics.cases import as_outcome
from traitnet.genetics.chromosomes import x_markers
from traitnet.genetics.markers import dosages_of
from traitnet.mapping.panel import is_quantity, trait_values
from traitnet.mapping.scan import Scan, Scanning, adjusted_for_scan, scan_as_it_is
from traitnet.stats.discoveries import discoveries
from traitnet.stats.linear import basis_of, mean_filled, unit_residuals

MOST_TRAITS = 4000
USUAL_SIZES = 10, 30  # the bounds on the number of traits, where cross-validation chooses it
_MOST_CANDIDATES = 5000  # for the elastic net; the others correlate least with the target
_L1_RATIO = 0.5
_UNLINKED = 0.1  # an r² below which two unplaced markers are separate peaks


@dataclass(frozen=True)
class Selecting:
    size: int | None = None
    alpha: float = 0.01
    linkage: float = 0.7
    permutations: int = Scanning.permutations
    pcs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_range("--size", 1 if self.size is None else self.size, 1, MOST_TRAITS)
        require_range("--linkage", self.linkage, 0.01, 1)
        if self.permutations == 0:
            raise InputError("--permutations is 0, but `select` needs them to tell what is a QTL.")

    @property
    def scanning(self) -> Scanning:
        return Scanning(self.permutations, self.alpha, self.pcs, seed=self.seed, locate=False)


def select(data: Dataset, target: str, choice: Selecting, workers: Workers) -> Dataset:
    """The target, the outcomes, the traits nearest to it, their QTLs and the covariates."""
    scanning = choice.scanning
    data = adjusted_for_scan(_with_target(data, target), scanning)
    result = scan_as_it_is(data, scanning, workers)
    log.info("Genomic inflation is %.2f.", result.inflation)
    best = result.table.groupby("trait")["p"].min()
    if target not in best.index:
        raise InputError(f"{target} cannot be tested, so nothing can be chosen around it.")
    if best[target] > choice.alpha:
        log.warning("%s has no significant QTL. It is kept all the same.", target)
    outcomes = sorted(v.name for v in data.variables if v.role == "outcome" and v.name != target)
    others = best.drop([target, *outcomes], errors="ignore")
    candidates = others.index[discoveries(others.to_numpy(), choice.alpha)].tolist()
    chosen = _around(result, target, candidates, choice)
    traits = [target, *outcomes, *chosen]
    markers = _representatives(data, _peaks(result, traits, choice.alpha), choice.linkage)
    log.info(
        "%s of %s have a QTL at a false discovery rate of %g. Kept %s with %s, and %s.",
        f"{len(candidates):,}",
        counted(len(others), "other trait"),
        choice.alpha,
        f"{len(chosen):,}",
        listing([target, *outcomes]),
        counted(len(markers), "marker"),
    )
    wanted = choice.size or USUAL_SIZES[0]
    if len(chosen) + 1 < wanted <= len(others):
        log.warning("Too few traits have a QTL to keep %d. Raise --alpha for more.", wanted)
    covariates = sorted((v.name for v in data.variables if v.role == "covariate"), key=natural_key)
    if not x_markers(data.variables, data.genome).isdisjoint(
        markers
    ):  # sex, even if it was called a trait
        covariates += [
            v.name for v in data.variables if v.sex and v.name not in covariates + traits
        ]
    kept = data.keep(map(data.index, [*traits, *sorted(markers, key=natural_key), *covariates]))
    variables = (
        v.remarked(f"QTL of {listing(markers[v.name], 4)}") if v.name in markers else v
        for v in kept.variables
    )
    return replace(kept, variables=tuple(variables))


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
    mixed = any(v.role == "trait" and not v.discrete for v in data.variables)
    if len(variable.states) != 2 or variable.role_known or not mixed:
        return data
    log.info("%s has two values, so it is taken as an outcome.", target)
    outcome = as_outcome(Entry(variable, data.columns[place], True))
    variables, columns = list(data.variables), list(data.columns)
    variables[place], columns[place] = outcome.variable, outcome.column
    return replace(data, variables=tuple(variables), columns=tuple(columns))


def _around(result: Scan, target: str, candidates: list[str], choice: Selecting) -> list[str]:
    """The candidates that tell most about the target, beyond what the covariates tell."""
    if not candidates:
        return []
    data = result.panel.data
    values = trait_values(data, [data.index(name) for name in (target, *candidates)])
    rows = ~np.isnan(values[0])
    basis = basis_of(result.panel.design[:, rows])
    columns = unit_residuals(mean_filled(values[:, rows]), basis) * np.sqrt(rows.sum())
    closest = np.argsort(-np.abs(columns[1:] @ columns[0]), kind="stable")
    offered = columns[1:][closest[:_MOST_CANDIDATES]].T
    wanted = choice.size or USUAL_SIZES[0]
    if len(candidates) >= wanted:
        entered, useful = _elastic_net(offered, columns[0], choice)
        wanted = choice.size or int(np.clip(useful + 1, *USUAL_SIZES))
        closest = np.concatenate([closest[entered], np.delete(closest, entered)])
    return [candidates[i] for i in closest[: wanted - 1]]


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


def _peaks(result: Scan, traits: Sequence[str], alpha: float) -> list[tuple[str, str]]:
    """(marker, trait) for each significant peak: those of the target, then the highest first."""
    table = result.table[result.table["trait"].isin(traits) & (result.table["p"] <= alpha)]
    table = pd.concat([table[table["trait"] == traits[0]], table[table["trait"] != traits[0]]])
    peaks = list(zip(table["marker"], table["trait"], strict=True))
    # Markers without a chromosome are one group, in which a trait may well have several peaks.
    for trait in table.loc[table["chromosome"].isna(), "trait"]:
        curve = result.curve(trait)
        curve = curve[curve["chromosome"].isna() & (curve["lod"] > result.thresholds[trait])]
        ranked = curve.sort_values("lod", ascending=False, kind="stable")["marker"]
        apart = _representatives(result.panel.data, [(name, trait) for name in ranked], _UNLINKED)
        peaks += [(marker, trait) for marker in apart]
    return peaks


def _representatives(
    data: Dataset, peaks: Sequence[tuple[str, str]], linkage: float
) -> dict[str, list[str]]:
    """The markers to keep, with their traits. An earlier one stands for those with r² ≥ linkage."""
    names = list(dict.fromkeys(marker for marker, _ in peaks))
    dosages = dosages_of(data, [data.index(name) for name in names])
    kept: list[str] = []
    directions, stands_for = np.empty_like(dosages), {}
    standardised = unit_residuals(mean_filled(dosages), basis_of(np.ones((1, len(data)))))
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
