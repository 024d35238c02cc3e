"""Factor analysis of what a set of regressions leaves, by EM on cross products alone.

Each response is a regression on its own inputs, plus loadings on shared standard normal factors,
plus its own noise. `gram` is always the columns' covariance matrix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.stats.linear import basis_of, fitted

_RIDGE = 1e-9
_LEAST_NOISE = 1e-3  # of what the inputs leave: no response may be a factor itself


class FactorScores(NamedTuple):
    """The factors given one individual's centred columns: a mean linear in them, and a spread."""

    weights: Floats  # (factors, columns)
    covariance: Floats  # (factors, factors)

    @property
    def number(self) -> int:
        return len(self.weights)

    def cross_products(self, gram: Floats) -> tuple[Floats, Floats]:
        """The factors' expected products with the columns, and with each other."""
        with_columns = self.weights @ gram
        return with_columns, with_columns @ self.weights.T + self.covariance

    def partial(self, gram: Floats) -> Floats:
        """The columns' expected covariance once the factors are regressed out."""
        return _partial(gram, *self.cross_products(gram))

    def entropy(self, gram: Floats) -> float:
        """Per individual: the marginal log likelihood's bound, less that given the factors."""
        spreads = np.linalg.slogdet([self.covariance, self.cross_products(gram)[1]])[1]
        return float(spreads[0] - spreads[1]) / 2

    def without(self, direction: Floats) -> "FactorScores":
        """One factor fewer: those at right angles to this direction."""
        kept = np.linalg.svd(direction[None])[2][1:]
        return FactorScores(kept @ self.weights, kept @ self.covariance @ kept.T)


class FactorValues(NamedTuple):
    """The factors of some individuals, as far as their columns tell."""

    means: Floats  # (factors, rows)
    covariance: Floats  # (factors, factors), around those means

    def take(self, rows: Ints) -> "FactorValues":
        return self._replace(means=self.means[:, rows])

    def partial(self, gram: Floats, centred: Floats) -> Floats:
        """As in FactorScores, given the centred (columns, rows) behind `gram`."""
        means = self.means - self.means.mean(axis=1, keepdims=True)
        among = means @ means.T / means.shape[1] + self.covariance
        return _partial(gram, means @ centred.T / means.shape[1], among)

    def drawn(self, random: np.random.Generator, apart_from: Floats | None = None) -> Floats:
        """(factors, rows). Noise outside the span of `apart_from` gives exact cross products."""
        noise = random.standard_normal(self.means.shape)
        if apart_from is not None:
            noise = basis_of(noise - fitted(noise, apart_from)) * noise.shape[1] ** 0.5
        return np.asarray(self.means + np.linalg.cholesky(self.covariance) @ noise)


def _partial(gram: Floats, with_columns: Floats, among: Floats) -> Floats:
    return np.asarray(gram - with_columns.T @ np.linalg.solve(among, with_columns))


class FactorFit(NamedTuple):
    scores: FactorScores
    loadings: Floats  # (responses, factors)
    variances: Floats  # (responses,)
    gain: float  # in log likelihood per individual, over the regressions without factors

    @property
    def leverages(self) -> Floats:
        """Each response's share of all that is known about the factors along its loadings."""
        spread = np.vecdot(self.loadings @ self.scores.covariance, self.loadings)
        known = 1 - spread / (np.vecdot(self.loadings, self.loadings) + 1e-300)
        return np.asarray(spread / self.variances / np.maximum(known, _RIDGE))


class Regressions:
    """Each of the `responses` on its `inputs`, all of them numbers of columns."""

    def __init__(self, gram: Floats, responses: Sequence[int], inputs: Sequence[Sequence[int]]):
        self.gram, self.responses = gram, np.array(responses, dtype=np.intp)
        sizes = np.array([len(columns) for columns in inputs], dtype=np.intp)
        # Padded to one width, so that every step is a few array operations.
        self._used = used = np.arange(max(sizes.max(), 1)) < sizes[:, None]
        self._inputs = padded = np.zeros(used.shape, dtype=np.intp)
        padded[used] = [column for columns in inputs for column in columns]
        self._cells = np.nonzero(used)[0], padded[used]
        products = gram[padded[:, :, None], padded[:, None]] * (used[:, :, None] & used[:, None])
        products += np.eye(used.shape[1]) * np.where(used, _RIDGE, 1)[:, None]
        self._inverses = np.linalg.inv(products)
        targets = gram[self.responses[:, None], padded] * used
        self._slopes = np.matvec(self._inverses, targets)
        left = gram[self.responses, self.responses] - np.vecdot(self._slopes, targets)
        self.variances: Floats = np.maximum(left, _RIDGE)

    def residuals(self, slopes: Floats | None = None) -> Floats:
        """(responses, columns): each residual as a combination of the columns."""
        weights = np.zeros((len(self.responses), len(self.gram)))
        weights[self._cells] = -(self._slopes if slopes is None else slopes)[self._used]
        weights[np.arange(len(weights)), self.responses] = 1
        return weights

    def start(self, directions: Floats, sizes: Floats) -> FactorScores:
        """Scores from eigenvectors (factors, responses) of the residuals' correlation matrix."""
        signal = np.maximum(sizes - 1, 0.05)
        weights = directions * (np.sqrt(signal) / (1 + signal))[:, None] / np.sqrt(self.variances)
        return FactorScores(weights @ self.residuals(), np.diag(1 / (1 + signal)))

    def fit(self, scores: FactorScores, steps: int, tolerance: float = 0.0) -> FactorFit:
        """EM from these scores, until a step gains less than `tolerance` per individual."""
        fit = self._step(scores)
        for _ in range(steps - 1):
            before, fit = fit.gain, self._step(fit.scores)
            if fit.gain - before < tolerance:
                break
        return fit

    def _step(self, scores: FactorScores) -> FactorFit:
        with_columns, among = scores.cross_products(self.gram)
        with_inputs = with_columns.T[self._inputs] * self._used[:, :, None]
        on_inputs = self._inverses @ with_inputs
        shared = with_columns.T[self.responses] - np.vecmat(self._slopes, with_inputs)
        left = among - with_inputs.mT @ on_inputs
        loadings = np.linalg.solve(left, shared[:, :, None])[:, :, 0]
        kept = np.maximum(1 - np.vecdot(loadings, shared) / self.variances, _LEAST_NOISE)
        slopes, variances = self._slopes - np.matvec(on_inputs, loadings), kept * self.variances
        # Rescaling to the factors' expected spread speeds EM up (Liu, Rubin and Wu 1998).
        root = np.linalg.cholesky(among)
        loadings = loadings @ root
        entropy = np.linalg.slogdet(scores.covariance)[1] / 2 - np.log(root.diagonal()).sum()
        pulls = loadings.T / variances
        covariance = np.linalg.inv(np.eye(scores.number) + pulls @ loadings)
        improved = FactorScores(covariance @ pulls @ self.residuals(slopes), covariance)
        return FactorFit(improved, loadings, variances, float(entropy - np.log(kept).sum() / 2))
