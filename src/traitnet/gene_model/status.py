"""Status given the covariates and the number of hits: a logistic regression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, listing
from traitnet.gene_model.counts import sigmoid
from traitnet.stats.design import covariate_design
from traitnet.stats.glm import fit_binary, logit
from traitnet.stats.linear import basis_of

MOST_HITS = 6
_RIDGE = 0.01
_USUAL_EFFECT, _EFFECT_SD, _EFFECT_RANGE = 3.0, 1.0, (0.5, 3.0)
_MOST_LOG_ODDS = 30.0


@dataclass(frozen=True, eq=False)
class StatusModel:
    status: Bools
    design: Floats  # (people, coefficients)
    coefficients: Floats
    effect: float = _USUAL_EFFECT  # the log odds ratio of one hit
    signed: bool = False  # hits of -1 can occur

    @classmethod
    def without_genes(cls, status: Bools, design: Floats, signed: bool = False) -> Self:
        return cls(status, design, _logistic(status, design, _RIDGE), signed=signed)

    @property
    def sums(self) -> Floats:
        return np.arange(-MOST_HITS if self.signed else 0, MOST_HITS + 1.0)

    @property
    def zero(self) -> int:
        """The position of no hits among the sums."""
        return MOST_HITS if self.signed else 0

    @property
    def _baseline(self) -> Floats:
        return np.asarray(np.clip(self.design @ self.coefficients, -_MOST_LOG_ODDS, _MOST_LOG_ODDS))

    @property
    def baseline_odds(self) -> Floats:
        """(people,): the odds of being a case, without a hit."""
        return np.exp(self._baseline)

    def table(self) -> Floats:
        """(sums, people): the probability of each person's own status."""
        log_odds = self._baseline + self.effect * self.sums[:, None]
        return sigmoid(log_odds * (2.0 * self.status - 1))

    def improved(self, sums: Floats) -> Self:
        """One step of Fisher scoring, given the distribution of each person's sum of hits."""
        table = self.table()
        likelihood = (sums * table).sum(axis=0).clip(1e-12, 1 - 1e-12)
        slopes = sums * table * (1 - table)
        change = np.column_stack([self.design * slopes.sum(axis=0)[:, None], self.sums @ slopes])
        precision = np.append(np.full(len(self.coefficients), _RIDGE), _EFFECT_SD**-2)
        gradient = (2.0 * self.status - 1) / likelihood @ change
        gradient -= precision * np.append(self.coefficients, self.effect - _USUAL_EFFECT)
        information = change.T / (likelihood * (1 - likelihood)) @ change + np.diag(precision)
        step = np.linalg.solve(information, gradient)
        if not _EFFECT_RANGE[0] <= self.effect + step[-1] <= _EFFECT_RANGE[1]:
            step[-1] = np.clip(self.effect + step[-1], *_EFFECT_RANGE) - self.effect
            rest = gradient[:-1] - information[:-1, -1] * step[-1]
            step[:-1] = np.linalg.solve(information[:-1, :-1], rest)
        step /= max(1.0, abs(step).max())
        effect = float(self.effect + step[-1])
        return replace(self, coefficients=self.coefficients + step[:-1], effect=effect)


def design_of(covariates: Mapping[str, Floats], people: int) -> Floats:
    """An intercept, and uncorrelated columns of unit variance that span the covariates."""
    ones, *scaled = covariate_design((1.0 * x for x in covariates.values()), people)
    return np.column_stack([ones, *(basis_of(np.array(scaled)) * people**0.5 if scaled else ())])


def refuse_separation(covariates: Mapping[str, Floats], status: Bools, advice: str) -> None:
    """Covariates that give the status away leave nothing for genes to explain."""
    if culprits := separating(covariates, status):
        verb = "separates" if len(culprits) == 1 else "separate"
        raise InputError(
            f"{listing(culprits)} {verb} cases from controls, so no gene's effect can be told "
            f"from it. {advice}"
        )


def separating(covariates: Mapping[str, Floats], status: Bools) -> list[str]:
    """Those that tell cases from controls alone; or all, if they do so together."""
    culprits = [name for name, values in covariates.items() if _separates(values, status)]
    if culprits or len(covariates) < 2:
        return culprits
    design = design_of(covariates, len(status))
    return list(covariates) if _separates(design @ _logistic(status, design, 1e-6), status) else []


def informative_share(design: Floats, status: Bools) -> float:
    """The share of the variance of status that the covariates leave for genes to explain."""
    risk = sigmoid(design @ _logistic(status, design, _RIDGE))
    return float(np.mean(risk * (1 - risk)) / status.var())


def _separates(values: Floats, status: Bools) -> bool:
    """Whether one group lies beyond the other. A rare category within one group does no harm."""
    for x in (values, -values):
        low, high = x[~status], x[status]
        if low.max() <= high.min():
            return bool(np.mean(x == low.max()) <= 0.1 or low.max() < high.min())
    return False


def _logistic(status: Bools, design: Floats, ridge: float) -> Floats:
    fit = fit_binary(logit, design.T, status.astype(float), np.ones((1, len(status))), ridge)
    return np.asarray(fit.coefficients[0])
