"""The scores that users choose among, and the data laid out for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, get_args

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import address_of, call_address, kernel
from traitnet._core.errors import InputError, listing, require_choice, require_range
from traitnet.data.dataset import Variable
from traitnet.genetics.genotypes import state_alleles
from traitnet.learning.scores import full
from traitnet.learning.scores.additive import additive_row
from traitnet.learning.scores.discrete import WORDS, discrete_row
from traitnet.learning.scores.sample import Sample, Settings

ScoreName = Literal["ebic", "bic", "aic", "bdeu", "k2", "bge"]
Local = Literal["additive", "full", "dosage"]

MOST_STATES = 255
_MOST_CELLS = 2**16  # of a discrete family's table
_MOST_COLUMNS = 400  # of a continuous node's parents
_RIDGE = 1e-11  # keeps adding and removing a redundant column in agreement
_SLOTS = 128  # for tables of log-gamma values


@dataclass(frozen=True)
class Score:
    """`ebic` charges 0.25 ln n per parameter and 1.25 ln p per edge, and more when n is small."""

    name: ScoreName = "ebic"
    penalty: float = 1.0  # multiplies the penalties of ebic, bic and aic
    iss: float = 1.0  # BDeu's imaginary sample size, and the weight of BGe's prior mean
    local: Local = "additive"
    extra: float = 0.0  # a further penalty per parameter
    # BGe's normal-Wishart prior. With a `prior_mean`, columns keep their own units.
    spare_freedom: float = 2.0
    prior_mean: float | Literal["own"] | None = None

    def __post_init__(self) -> None:
        require_choice("score", self.name, get_args(ScoreName))
        require_choice("local model", self.local, get_args(Local))
        require_range("--penalty", self.penalty, 0, 1000)
        require_range("--iss", self.iss, 1e-6, 10**6)
        if self.penalty != 1 and self.name in ("bdeu", "k2", "bge"):
            raise InputError(f"--penalty is for the scores ebic, bic and aic, not {self.name}.")
        if self.iss != 1 and self.name not in ("bdeu", "bge"):
            raise InputError(f"--iss is for the scores bdeu and bge, not {self.name}.")
        if self.name == "bge" and self.local == "full":
            raise InputError("The score bge needs `--local additive` or dosage.")

    def per_parameter(self, rows: float) -> float:
        factor = {"ebic": math.log(rows) / 4, "bic": math.log(rows) / 2, "aic": 1.0}
        return self.penalty * factor.get(self.name, 0.0) + self.extra

    def per_coefficient(self, rows: float) -> float:
        """For a regression that the score itself does not cover, such as an outcome's, BIC's."""
        return (
            math.log(rows) / 2 if self.name in ("bdeu", "k2", "bge") else self.per_parameter(rows)
        )

    def per_edge(self, rows: float, nodes: int) -> float:
        """Few rows for many nodes let chance and outliers through, hence the last factor."""
        if self.name != "ebic":
            return 0.0
        return self.penalty * 1.25 * math.log(nodes) * (1 + 4 * math.log(nodes) / rows)


def outlier_costs(variables: Sequence[Variable], matrix: Floats, score: Score) -> Floats | float:
    """What `ebic` adds to the cost of an edge between two traits that each have an outlier.

    One time in n their outliers fall on one individual by chance, far more often than the normal
    tail allows. The edge must then beat what that coincidence, with ordinary luck, would give.
    """
    count, rows = matrix.shape
    usual = score.per_edge(rows, count) + score.per_parameter(rows)
    uniform = usual - math.log(rows)
    traits = [
        i
        for i, variable in enumerate(variables)
        if not variable.states and variable.role != "outcome"
    ]
    if score.name != "ebic" or uniform <= 0 or len(traits) < 2:
        return 0.0
    squares = np.nan_to_num(matrix[traits] - np.nanmean(matrix[traits], axis=1, keepdims=True)) ** 2
    leverage = squares.max(axis=1) / np.maximum(squares.sum(axis=1), 1e-300)
    outlier, rest = np.sqrt(leverage), np.sqrt(1 - leverage)
    chance = np.outer(outlier, outlier) + np.outer(rest, rest) * math.sqrt(
        -math.expm1(-2 * uniform / rows)
    )
    costs = np.zeros((count, count))
    costs[np.ix_(traits, traits)] = np.maximum(-rows / 2 * np.log1p(-(chance**2)) - usual, 0)
    return costs


def contrasts(variable: Variable, local: Local) -> Floats:
    """(states, columns): how a discrete parent enters an additive regression."""
    size = len(variable.states)
    alleles = (
        state_alleles(variable.states)
        if local == "dosage" and variable.role == "genotype"
        else None
    )
    if size == 1 or [len(set(pair)) for pair in alleles or ()] == [1, 2, 1]:
        return np.arange(size, dtype=float)[:, None]
    return np.eye(size)[:, 1:]


class Scorer:
    """A score on complete data, (variables, rows). Its work space makes it one thread's own."""

    def __init__(
        self,
        variables: Sequence[Variable],
        matrix: Floats,
        score: Score,
        copies: int = 1,
        nodes: int | None = None,
    ) -> None:
        """`copies` of each individual are present; `nodes` counts the whole network, if larger."""
        _check(variables, score)
        self.score, self.copies, self.matrix = score, copies, matrix
        count, rows = matrix.shape
        self.rows = rows / copies
        self.per_edge = score.per_edge(self.rows, nodes or count)
        self.sizes = sizes = np.array([len(v.states) for v in variables], dtype=np.int64)
        self._discrete, self._continuous = np.flatnonzero(sizes), np.flatnonzero(sizes == 0)
        # An outcome's liability is additive whatever the local model.
        own_row = full.full_row if score.local == "full" else additive_row
        kernels = [
            discrete_row if v.states else additive_row if v.role == "outcome" else own_row
            for v in variables
        ]
        self._full, self._additive = full.full_row in kernels, additive_row in kernels

        codes = np.zeros((count, rows if len(self._discrete) else 0), dtype=np.uint8)
        if len(self._discrete):
            codes[self._discrete] = matrix[self._discrete]
        widths = np.maximum(sizes - 1, 0)
        first_byte = np.cumsum(widths) - widths
        words = WORDS * -(-int(widths.sum()) // (8 * WORDS))
        indicators = np.zeros((codes.shape[1], 8 * words), dtype=np.uint8)
        owner = np.repeat(np.arange(count), widths)
        state = (np.arange(len(owner)) - first_byte[owner] + 1).astype(np.uint8)
        indicators[:, : len(owner)] = (codes[owner] == state[:, None]).T

        blocks = [
            contrasts(v, score.local)[codes[i]].T if v.discrete else matrix[i : i + 1]
            for i, v in enumerate(variables if self._additive else ())
        ]
        first_extra = list(accumulate((len(block) - 1 for block in blocks), initial=count))
        self._columns = (
            np.vstack([b[:1] for b in blocks] + [b[1:] for b in blocks]) if blocks else matrix
        )
        constants = self._constants(min(first_extra[-1], _MOST_COLUMNS, max(int(self.rows) - 3, 0)))
        side = constants.shape[1]
        real = (3 + side) * first_extra[-1] + 2 * side * side + words
        if self._full:
            real += (full.MOST_GROUPS + 256 + rows + 1) * (full.MOST_PRODUCTS + 4)
            real += (full.MOST_INPUTS + 5) * (count + 1 + full.MOST_INPUTS)
        dirichlet = {"bdeu": score.iss, "bge": score.iss, "k2": -1.0}.get(score.name, 0.0)
        lookups = np.empty((2 * _SLOTS if dirichlet else 2, codes.shape[1] + 2))
        lookups[:, -1] = np.nan
        robust = score.name == "ebic"
        self._whole = Sample(
            Settings(
                float(score.per_parameter(self.rows)),
                1 / copies,
                float(dirichlet),
                0.5 if score.name == "bge" else 0.0,
                3 if robust else 1,
                robust,
            ),
            sizes,
            np.array(first_extra, dtype=np.int64),
            first_byte,
            codes,
            indicators.view(np.uint64),
            np.empty((0, 0)),
            np.empty((0, 0)),
            constants,
            np.empty(0),
            lookups,
            np.empty((2 * min(codes.shape[1], _MOST_CELLS) + 1, 8 * words + 1), dtype=np.int32),
            np.empty(2 * rows + _MOST_CELLS, dtype=np.int32),
            np.empty(real),
        )
        self.sample = self._with_moments(self._whole, self._columns)
        arguments = self.sample, 0, np.empty(0, dtype=np.int64), np.empty(0)
        self.addresses = np.array([address_of(row, *arguments) for row in kernels])

    def resample(self, rows: Ints) -> None:
        """Score these rows from now on, as many as before, without encoding anything again."""
        sample = self._whole
        if len(self._discrete):
            codes, indicators = (
                sample.codes.take(rows, axis=1),
                sample.indicators.take(rows, axis=0),
            )
            sample = sample._replace(codes=codes, indicators=indicators)
        if len(self._continuous):
            sample = self._with_moments(sample, self._columns.take(rows, axis=1))
        self.sample = sample

    def row(self, child: int, parents: Sequence[int], gains: Floats) -> float:
        """The family's score, without its edges' penalty. Finite `gains` grow by their toggles'."""
        family = np.array(parents, dtype=np.int64)
        return _call_row(self.addresses[child], self.sample, int(child), family, gains)

    def _with_moments(self, sample: Sample, columns: Floats) -> Sample:
        if not len(self._continuous):
            return sample
        score, count = self.score, len(self.sizes)
        means = columns.mean(axis=1)
        centred = columns - means[:, None]
        spread = np.sqrt(np.vecdot(centred, centred) / centred.shape[1])
        spread[(spread <= 1e-14 * np.abs(means)) | (score.prior_mean is not None)] = 1
        centred /= spread[:, None]
        units = -self.rows * np.log(spread[:count])
        if self._full:
            values = np.ones((centred.shape[1], count + 1))
            values[:, :count] = centred[:count].T
            sample = sample._replace(values=values, units=units)
        if not self._additive:
            return sample
        gram, ridge = centred @ centred.T, _RIDGE
        gram /= self.copies if score.name == "bge" else centred.shape[1]
        if score.name == "bge":
            ridge = self._wishart_scale
            if isinstance(score.prior_mean, float):
                gaps = means - score.prior_mean
                gram += self.rows * score.iss / (self.rows + score.iss) * np.outer(gaps, gaps)
        gram.flat[:: len(gram) + 1] += ridge
        return sample._replace(gram=gram, units=np.concatenate([units, gram.diagonal()]))

    @property
    def _wishart_scale(self) -> float:
        return self.score.iss * (self.score.spare_freedom - 1) / (self.score.iss + 1)

    def _constants(self, most: int) -> Floats:
        """By the number of parent columns. Whatever depends on that alone keeps equivalence."""
        if not self._additive:
            return np.zeros((2, 1))
        score, n, columns = self.score, self.rows, np.arange(most + 1)
        if score.name == "bge":  # Kuipers, Moffa and Heckerman (2014)
            freedom = score.spare_freedom + columns + 1
            gammas = [math.lgamma((n + a) / 2) - math.lgamma(a / 2) for a in freedom]
            level = math.log(score.iss / (n + score.iss)) / 2 - n / 2 * math.log(math.pi)
            level += gammas + (freedom + columns) / 2 * math.log(self._wishart_scale)
            return np.array([level - score.extra * columns, (n + freedom) / 2])
        cost = score.per_coefficient(n)
        level = -n / 2 * (math.log(math.tau) + 1) - cost * (columns + 2)
        if score.name == "ebic":
            # Bartlett's correction: by chance, one more column gains n / (n - columns - 2) as much.
            level[1:] -= np.cumsum((cost + self.per_edge) * (n / (n - columns[1:] - 2) - 1))
        return np.array([level, np.full(most + 1, n / 2)])


@kernel
def _call_row(address: int, sample: Sample, child: int, parents: Ints, gains: Floats) -> float:
    return call_address(address, (sample, child, parents, gains))


def _check(variables: Sequence[Variable], score: Score) -> None:
    continuous = [v.name for v in variables if not v.discrete and v.role != "outcome"]
    if continuous and score.name in ("bdeu", "k2"):
        raise InputError(
            f"The score {score.name} needs discrete data, but these are continuous: "
            f"{listing(continuous)}. Use `--discretise 3`, or the score bge."
        )
    for variable in variables:
        if len(variable.states) > MOST_STATES:
            raise InputError(
                f"{variable.name} has {len(variable.states):,} states, and the limit is "
                f"{MOST_STATES}. Name it with --id or --drop."
            )
