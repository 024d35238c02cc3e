"""A scale for each trait on which a linear Gaussian network suits it.

A trait stays as it is if it is Gaussian once its QTLs and covariates are allowed for, or if it is
more nearly linear in the other traits as it is. Otherwise it gets logarithms or ranks.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import compress

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import counted, listing, log
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.transforms import Transform
from traitnet.learning.scales.curves import CROWD, by_logarithms, by_ranks, normal_scores, piles
from traitnet.learning.scales.limits import limits_of
from traitnet.learning.scales.linearity import Candidate, linear_as_they_are
from traitnet.stats.design import covariate_design
from traitnet.stats.linear import basis_of, fitted

_FEWEST = 20  # values, to judge a shape by
_MOST_CAUSES = 6
_MOST_STATES = 30
# These were tuned on simulated crosses with log-normal, counted, heavy-tailed and spoilt traits.
_SKEW, _KURTOSIS = 0.4, 1.0  # less does no harm, however sure
_FENCE = 5.0  # robust SDs
_LEAP = 3.0  # a wild value is this many times as far out as the next
_WIDER = 1.25  # times the values' own SD: the most that a logarithmic scale may imply
_SPOILT = 0.25  # an individual with this share of wild values is left out


def on_suitable_scales(data: Dataset, as_is: Collection[int]) -> Dataset:
    """With wild values pulled in, and with automatic transforms. Covariates get only the first."""
    free = [
        i
        for i, v in enumerate(data.variables)
        if not (
            v.discrete
            or v.transform
            or v.ancestry
            or v.scores
            or v.role == "genotype"
            or i in as_is
        )
    ]
    free = [i for i in free if np.count_nonzero(~data.gaps(i)) >= _FEWEST]
    odd = [i for i in free if not _is_gaussian(data.columns[i][~data.gaps(i)])]
    if not odd:
        return data
    background, variables, columns = _Background(data), list(data.variables), list(data.columns)
    bent: dict[int, tuple[Transform, Floats]] = {}
    candidates = {}
    for i in odd:
        seen, columns[i] = ~data.gaps(i), columns[i].copy()
        values = columns[i][seen]
        basis = background.basis(i, normal_scores(values), seen)
        columns[i][seen], transform, tamed = _scale(values, basis)
        if transform and variables[i].role != "covariate":
            bent[i] = transform, columns[i].copy()
            bent[i][1][seen] = tamed
            candidates[i] = Candidate(transform.apply(bent[i][1]), basis)
    for i in candidates.keys() - linear_as_they_are(data, columns, candidates):
        variables[i], columns[i] = replace(variables[i], transform=bent[i][0]), bent[i][1]
    wild = np.array([np.abs(columns[i] - data.columns[i]) > 0 for i in odd])
    spoilt = wild.sum(axis=0) >= max(3, _SPOILT * len(free))
    if 0 < spoilt.sum() <= _few(spoilt):
        return on_suitable_scales(_without(data, spoilt), as_is)
    _report([variables[i] for i in odd], wild)
    for i in odd:
        if transform := variables[i].transform:
            columns[i] = transform.apply(columns[i])
    return replace(data, variables=tuple(variables), columns=tuple(columns))


def _scale(values: Floats, basis: Floats) -> tuple[Floats, Transform | None, Floats]:
    """The values to use as they are; a transform if they call for one; and the values for that."""
    plain = _without_leaps(values, basis)
    if not np.ptp(plain):
        return plain, None, plain
    piled = any(end is not None for end in piles(plain)) and not _is_gaussian(plain)
    if _is_gaussian(_residuals(plain, basis)):
        return plain, None, plain
    if not piled and plain.min() > 0:
        logs = np.log(values if values.min() > 0 else plain)
        tamed = _without_strays(logs, basis)
        if _is_gaussian(left := _residuals(tamed, basis)) and _misfit(left) < _misfit(
            _residuals(_without_strays(values, basis), basis)
        ):
            kept = np.where(tamed == logs, values if values.min() > 0 else plain, np.exp(tamed))
            if _logs_keep_the_spread(kept, basis):
                return plain, by_logarithms(kept), kept
    if _is_gaussian(_residuals(tamed := _without_strays(values, basis), basis)):
        return tamed, None, tamed
    left = _residuals(plain, basis)
    spreads = fitted(np.abs(left), basis)
    if not piled and spreads.min() > 0 and _is_gaussian(left / spreads):
        return plain, None, plain  # groups differ in their variances, and in nothing worse
    return plain, by_ranks(plain, limits_of(plain)), plain


def _logs_keep_the_spread(values: Floats, basis: Floats) -> bool:
    """Logarithms can pass for Gaussian and yet imply an upper tail that the values do not have."""
    logs = np.log(values)
    left = _residuals(logs, basis)
    implied = np.exp(logs - left + left.std() * normal_scores(left))
    return bool(implied.std() < _WIDER * values.std())


def _misfit(values: Floats) -> float:
    """The skewness or the excess kurtosis, in units of what chance or a harmless amount gives."""
    centred, count = values - values.mean(), len(values)
    squares = centred * centred
    if not (variance := squares.mean()) > 0:
        return 0.0
    squares /= variance
    skew, kurtosis = squares @ centred / math.sqrt(variance) / count, squares @ squares / count - 3
    return float(
        max(
            abs(skew) / max(_SKEW, 4 * math.sqrt(6 / count)),
            kurtosis / max(_KURTOSIS, 6 * math.sqrt(24 / count)),
        )
    )


def _is_gaussian(values: Floats) -> bool:
    return _misfit(values) < 1


def _residuals(values: Floats, basis: Floats) -> Floats:
    left = values - fitted(values, basis)
    return left if left.std() > 1e-9 * values.std() else np.zeros(len(values))


def _few(values: Floats | Bools) -> int:
    """How many values may be mistakes, rather than a tail."""
    return max(1 + (len(values) >= 50), len(values) // 100)


def _without_strays(values: Floats, basis: Floats) -> Floats:
    """With a few values that no Gaussian would give pulled in."""
    distances = np.abs(values - np.median(values))
    wild = distances > _FENCE * 1.4826 * (np.median(distances) or np.inf)
    return _pulled_in(values, wild, basis) if wild.sum() <= _few(values) else values


def _without_leaps(values: Floats, basis: Floats) -> Floats:
    """With a few values that stand far off from all the rest, whatever their shape, pulled in."""
    distances = np.abs(values - np.median(values))
    furthest = np.sort(distances)[::-1]
    if not furthest[CROWD - 1]:  # any summary of the column would give the exceptions away
        return np.full(len(values), np.median(values))
    few = _few(values)
    leaps = np.flatnonzero(furthest[:few] > _LEAP * furthest[1 : few + 1])
    leaps = leaps[furthest[leaps + 1] > 0]
    return _pulled_in(values, distances >= furthest[leaps[-1]], basis) if len(leaps) else values


def _pulled_in(values: Floats, wild: Bools, basis: Floats) -> Floats:
    """To the range of the rest, unless the background explains them, as a rare allele may."""
    if not wild.any():
        return values
    left = np.abs(_residuals(values, basis))
    wild = wild & (left > 0.25 * np.abs(values - np.median(values)))
    return np.clip(values, values[~wild].min(), values[~wild].max())


class _Background:
    """The genotypes and covariates, which can make a Gaussian trait look like anything."""

    def __init__(self, data: Dataset) -> None:
        self.designs = {
            i: covariate_design(column.T[1:] if v.founders else [column], len(data))[1:]
            for i, (v, column) in enumerate(zip(data.variables, data.columns, strict=True))
            if (v.role in ("genotype", "covariate") or (v.discrete and v.role == "trait"))
            and len(v.founders or v.states) <= _MOST_STATES
            and not data.gaps(i).all()
        }
        ones = np.ones((1, len(data)))
        bases = [
            basis_of(design - design.mean(axis=1, keepdims=True)) if len(design) else design
            for design in self.designs.values()
        ]
        self.sizes = np.array([len(basis) for basis in bases], dtype=np.intp)
        self.rows, self.ones = np.vstack([ones[:0], *bases]), ones
        self.owners = np.repeat(np.arange(len(bases)), self.sizes)

    def basis(self, column: int, scores: Floats, seen: Bools) -> Floats:
        """Orthonormal, (terms, those seen): an intercept, and what clearly acts on the scores."""
        design, names, count = self.ones[:, seen], list(self.designs), len(scores)
        basis, rows = basis_of(design), self.rows if seen.all() else self.rows[:, seen]
        cost = self.sizes * 2 + 2 * math.log(len(names) + 1) + 6
        cost = np.where(np.array(names) == column, np.inf, cost)
        for _ in range(min(_MOST_CAUSES, len(names))):
            left = _residuals(scores, basis)
            explained = np.bincount(self.owners, (rows @ left) ** 2, len(names))
            gains = explained * len(seen) / max(float(left @ left), 1e-300) - cost
            if gains.max() <= 0 or len(design) + self.sizes[gains.argmax()] > count / 4:
                break
            design = np.vstack([design, self.designs[names[gains.argmax()]][:, seen]])
            basis = basis_of(design)
        return basis


def _without(data: Dataset, spoilt: Bools) -> Dataset:
    """Values that are wild together would still link their traits after being pulled in."""
    ids = data.samples or [f"row {number + 1}" for number in range(len(data))]
    log.warning(
        "Left out %s, with wild values in many columns: %s. Look for a wrong unit; `--as-is '*'` "
        "keeps everyone.",
        counted(int(spoilt.sum()), "individual"),
        listing(compress(ids, spoilt)),
    )
    return data.take(np.flatnonzero(~spoilt))


def _report(variables: list[Variable], wild: Bools) -> None:
    if total := int(wild.sum()):
        log.warning(
            "Pulled in %s to the range of the rest, in %s. Look for a wrong unit or a code for "
            "missing; --as-is keeps a column as it is.",
            counted(total, "wild value"),
            listing(v.name for v, cells in zip(variables, wild, strict=True) if cells.any()),
        )
    if scaled := [variable.name for variable in variables if variable.transform]:
        log.info(
            "Not Gaussian, and so modelled on a scale that is: %s. Values and answers stay in "
            "their own units.",
            listing(scaled),
        )
