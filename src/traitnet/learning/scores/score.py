"""The scores that users choose among, and the data laid out for them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple, get_args

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import address_of, call_address, kernel
from traitnet._core.errors import InputError, listing, require_choice, require_range
from traitnet.data.dataset import Variable
from traitnet.genetics.markers import has_many_founders
from traitnet.learning.options import DEFAULTS, Local, ScoreName
from traitnet.learning.scores import full
from traitnet.learning.scores.additive import additive_row
from traitnet.learning.scores.columns import encoded, standardised
from traitnet.learning.scores.discrete import FEW_CELLS, MASKS, WORDS, discrete_row
from traitnet.learning.scores.sample import UNFIT, Sample, Terms, lay_out
from traitnet.stats.factors import FactorValues

MOST_STATES = 255
_MOST_CELLS = 2**16  # of a discrete family's table
_MOST_COLUMNS = 400  # of a continuous node's parents
_RIDGE = 1e-11  # keeps adding and removing a redundant column in agreement
_SLOTS = 128  # for tables of log-gamma values
_WISHART_FREEDOM = 2.0  # of BGe's prior, beyond the number of nodes


class Formula(NamedTuple):
    """A score, as a case of what the kernels compute: a penalised or a marginal likelihood."""

    penalty: Callable[[float], float] | None = None  # per parameter, from the number of rows
    extended: bool = False  # also charges for edges, outliers and small samples
    dirichlet: Literal["iss", "ones"] | None = None  # imaginary counts: --iss in all, or 1 a cell
    wishart: bool = False  # a marginal likelihood for continuous nodes too


_FORMULAS: dict[ScoreName, Formula] = {
    "ebic": Formula(lambda rows: math.log(rows) / 4, extended=True),
    "bic": Formula(lambda rows: math.log(rows) / 2),
    "aic": Formula(lambda rows: 1.0),
    "bdeu": Formula(dirichlet="iss"),
    "k2": Formula(dirichlet="ones"),
    "bge": Formula(dirichlet="iss", wishart=True),
}


@dataclass(frozen=True)
class Score:
    """`ebic` charges 0.25 ln n per parameter and 1.25 ln p per edge, and more when n is small."""

    name: ScoreName = DEFAULTS["score"]
    penalty: float = DEFAULTS["penalty"]  # multiplies the penalties of ebic, bic and aic
    iss: float = DEFAULTS["iss"]  # BDeu's imaginary sample size, and the weight of BGe's prior mean
    local: Local = DEFAULTS["local"]
    extra: float = 0.0  # a further penalty per parameter

    def __post_init__(self) -> None:
        require_choice("score", self.name, get_args(ScoreName))
        require_choice("local model", self.local, get_args(Local))
        require_range("--penalty", self.penalty, 0, 1000)
        require_range("--iss", self.iss, 1e-6, 10**6)
        for flag, value, uses in (
            ("--penalty", self.penalty, [x for x, f in _FORMULAS.items() if f.penalty]),
            ("--iss", self.iss, [x for x, f in _FORMULAS.items() if f.dirichlet == "iss"]),
        ):
            if value != 1 and self.name not in uses:
                scores = f"{', '.join(uses[:-1])} and {uses[-1]}"
                raise InputError(f"{flag} is for the scores {scores}, not {self.name}.")
        if self.formula.wishart and self.local == "full":
            raise InputError(f"The score {self.name} needs `--local additive` or dosage.")

    @property
    def formula(self) -> Formula:
        return _FORMULAS[self.name]

    def per_parameter(self, rows: float) -> float:
        usual = self.formula.penalty
        return self.penalty * (usual(rows) if usual else 0.0) + self.extra

    def per_coefficient(self, rows: float) -> float:
        """For a regression that the score itself does not cover, such as an outcome's, BIC's."""
        return self.per_parameter(rows) if self.formula.penalty else math.log(rows) / 2

    def per_edge(self, rows: float, nodes: int) -> float:
        """Few rows for many nodes let chance and outliers through, hence the last factor."""
        if not self.formula.extended:
            return 0.0
        return self.penalty * 1.25 * math.log(nodes) * (1 + 4 * math.log(nodes) / rows)

    def edge_costs(self, rows: Floats | float, nodes: int, parameters: Ints | int = 1) -> Floats:
        """What an edge with so many parameters costs, for each number of rows."""
        counts, places = np.unique(rows, return_inverse=True)
        edge = np.array([self.per_edge(count, nodes) for count in counts])[places]
        each = np.array([self.per_coefficient(count) for count in counts])[places]
        return np.asarray(edge + each * parameters)


def overlaps_of(observed: Bools) -> Floats:
    """(variables, variables): how many individuals have both."""
    seen = observed.astype(np.float32)
    return np.asarray(seen @ seen.T, dtype=float)


def outlier_costs(variables: Sequence[Variable], matrix: Floats, score: Score) -> Floats | float:
    """(nodes, nodes), or 0: what `ebic` adds for an edge between two traits with outliers.

    One time in n their outliers fall on one individual by chance, far more often than the normal
    tail allows. The edge must then beat what that coincidence, with ordinary chance, would give.
    """
    count = len(matrix)
    traits = [i for i, v in enumerate(variables) if not v.states and v.role != "outcome"]
    if not score.formula.extended or len(traits) < 2:
        return 0.0
    squares = (matrix[traits] - np.nanmean(matrix[traits], axis=1, keepdims=True)) ** 2
    seen = ~np.isnan(squares)
    rows = np.full((1, 1), float(seen.shape[1])) if seen.all() else np.maximum(overlaps_of(seen), 2)
    usual = score.edge_costs(rows, count)
    uniform = np.maximum(usual - np.log(rows), 0)
    if not uniform.any():
        return 0.0
    # The outlier's share of a trait's squares, among the individuals who have the other trait too.
    largest = np.nanmax(squares, axis=1, keepdims=True)
    others = np.nansum(squares, axis=1, keepdims=True) - largest
    leverage = largest / np.maximum(largest + others * rows / rows.diagonal()[:, None], 1e-300)
    outlier, rest = np.sqrt(leverage), np.sqrt(1 - leverage)
    chance = outlier * outlier.T + rest * rest.T * np.sqrt(-np.expm1(-2 * uniform / rows))
    gain = -rows / 2 * np.log1p(-np.minimum(chance**2, 1 - 1e-16))
    costs = np.zeros((count, count))
    costs[np.ix_(traits, traits)] = np.maximum(gain - usual, 0) * (uniform > 0)
    return costs


class Scorer:
    """A score on complete data, (variables, rows). Its work space keeps it to one thread."""

    def __init__(
        self,
        variables: Sequence[Variable],
        matrix: Floats,
        score: Score,
        copies: int = 1,
        nodes: int | None = None,
        factors: FactorValues | None = None,
        adds: bool = True,
    ) -> None:
        """`copies` of each individual are present; `nodes` counts the whole network, if larger.

        `factors` are regressed out, as if they were parents of every continuous node. Without
        `adds`, no gain may be asked for but that of removing a parent.
        """
        _check(variables, score)
        self.score, self.copies, self.matrix, self._factors = score, copies, matrix, factors
        count, rows = matrix.shape
        self.rows = rows / copies
        self.per_edge = score.per_edge(self.rows, nodes or count)
        states = [len(v.states) for v in variables]
        self.sizes = sizes = np.array(states, dtype=np.int64)
        # A liability is additive whatever the local model.
        trait_row = full.full_row if score.local == "full" else additive_row
        kernels = [
            additive_row if v.has_liability else discrete_row if v.states else trait_row
            for v in variables
        ]
        self._full, self._additive = full.full_row in kernels, additive_row in kernels

        self._has_tables = discrete_row in kernels
        self._has_codes = self._has_tables or (self._full and any(states))
        if all(states) and self._has_codes:
            codes = matrix.astype(np.uint8, order="C")
        else:
            codes = np.zeros((count, rows * self._has_codes), dtype=np.uint8)
            if self._has_codes:
                codes[sizes > 0] = matrix[sizes > 0]
        counted = self._has_tables and adds
        first_byte = list(accumulate((size and size - 1 for size in states), initial=0))
        words = WORDS * -(-first_byte[-1] // (8 * WORDS)) * counted
        indicators = np.empty((codes.shape[1], words), dtype=np.uint64)
        bits = np.zeros((MASKS * -(-rows // (64 * MASKS)) * counted, 8 * words + count), np.uint64)

        self._columns, first_extra = (
            encoded(variables, matrix, score.local) if self._additive else (matrix, [count])
        )
        constants = self._constants(min(first_extra[-1], _MOST_COLUMNS, max(int(self.rows) - 3, 0)))
        side = constants.shape[1]
        real = (3 + side) * first_extra[-1] + 2 * side * side + words + FEW_CELLS * len(bits)
        if self._full:
            real += (full.MOST_GROUPS + 256 + rows + 1) * (full.MOST_PRODUCTS + 4)
            real += (full.MOST_INPUTS + 5) * (count + 1 + full.MOST_INPUTS)
        terms = _terms(score, self.rows, copies)
        lookups = np.empty((2 * _SLOTS if terms.dirichlet else 2, codes.shape[1] + 2))
        lookups[:, -1] = np.nan
        self.whole = Sample(
            terms,
            sizes,
            np.array(first_extra, dtype=np.int64),
            np.array(first_byte, dtype=np.int64),
            codes,
            indicators,
            bits,
            np.zeros(bits.shape[1], dtype=np.int32),
            np.empty((0, 0)),
            np.empty((0, 0)),
            constants,
            np.empty(0),
            lookups,
            np.empty((2 * min(codes.shape[1], _MOST_CELLS) + 1, 8 * words + 1), dtype=np.int32),
            np.empty(2 * rows + _MOST_CELLS, dtype=np.int32),
            np.empty(real),
        )
        if counted:
            lay_out(self.whole)
        self.sample = self._with_moments(self.whole, self._columns, factors)
        arguments = self.sample, 0, sizes[:0], self.whole.real
        found = {row: address_of(row, *arguments) for row in dict.fromkeys(kernels)}
        self.addresses = np.array([found[row] for row in kernels])

    @property
    def only_counts(self) -> bool:
        return not (self._full or self._additive)

    def detach(self) -> None:
        """Give `sample` states of its own, which `take_rows` may overwrite from `whole`."""
        if (sample := self.sample).codes is self.whole.codes:
            own = "codes", "indicators", "bits", "totals"
            self.sample = sample._replace(**{name: getattr(sample, name).copy() for name in own})

    def resample(self, rows: Ints) -> None:
        """Score these rows from now on, as many as before, without encoding anything again."""
        self.detach()
        if self._has_codes:
            self.whole.codes.take(rows, axis=1, out=self.sample.codes)
        if self._has_tables:
            lay_out(self.sample)
        if not self.only_counts:
            factors = self._factors and self._factors.take(rows)
            self.sample = self._with_moments(self.sample, self._columns.take(rows, axis=1), factors)

    def row(self, child: int, parents: Sequence[int], gains: Floats) -> float:
        """The family's score, without its edges' penalty. Finite `gains` grow by their toggles'."""
        family = np.array(parents, dtype=np.int64)
        return _call_row(self.addresses[child], self.sample, int(child), family, gains)

    def losses(self, families: Mapping[int, Sequence[int]]) -> dict[int, list[float]]:
        """By child, what its score would lose with each parent; nothing if it cannot be fitted."""
        plan = [x for child, parents in families.items() for x in (child, len(parents), *parents)]
        found, gains = np.empty(len(plan)), np.empty(len(self.sizes))
        _find_losses(self.addresses, self.sample, np.array(plan, dtype=np.int64), gains, found)
        values, start, losses = found.tolist(), 0, {}
        for child, parents in families.items():
            score, _, *each = values[start : start + 2 + len(parents)]
            losses[child], start = each if score > UNFIT / 2 else [], start + 2 + len(parents)
        return losses

    def _with_moments(
        self, sample: Sample, columns: Floats, factors: FactorValues | None
    ) -> Sample:
        if self.only_counts:
            return sample
        count, (centred, spread) = len(self.sizes), standardised(columns)
        units = -self.rows * np.log(spread[:count])
        if self._full:
            values = np.ones((centred.shape[1], count + 1))
            values[:, :count] = centred[:count].T
            sample = sample._replace(values=values, units=units)
        if not self._additive:
            return sample
        gram = centred @ centred.T
        gram /= centred.shape[1]
        gram = gram if factors is None else factors.partial(gram, centred)
        return self._with_gram(sample._replace(units=units), gram)

    def use(self, correlations: Floats) -> None:
        """Score these cross products of the standardised columns from now on."""
        self.sample = self._with_gram(self.sample, correlations.copy())

    def _with_gram(self, sample: Sample, gram: Floats) -> Sample:
        wishart, units = self.score.formula.wishart, sample.units[: len(self.sizes)]
        if wishart:
            gram *= self.rows
        gram.flat[:: len(gram) + 1] += self._wishart_scale if wishart else _RIDGE
        return sample._replace(gram=gram, units=np.concatenate([units, gram.diagonal()]))

    @property
    def _wishart_scale(self) -> float:
        return self.score.iss * (_WISHART_FREEDOM - 1) / (self.score.iss + 1)

    def _constants(self, most: int) -> Floats:
        """By the number of parent columns. Whatever depends on that alone keeps equivalence."""
        if not self._additive:
            return np.zeros((2, 1))
        score, n, columns = self.score, self.rows, np.arange(most + 1)
        if score.formula.wishart:  # Kuipers, Moffa and Heckerman (2014)
            freedom = _WISHART_FREEDOM + columns + 1
            gammas = [math.lgamma((n + a) / 2) - math.lgamma(a / 2) for a in freedom]
            level = math.log(score.iss / (n + score.iss)) / 2 - n / 2 * math.log(math.pi)
            level += gammas + (freedom + columns) / 2 * math.log(self._wishart_scale)
            return np.array([level - score.extra * columns, (n + freedom) / 2])
        cost = score.per_coefficient(n)
        level = -n / 2 * (math.log(math.tau) + 1) - cost * (columns + 2)
        if score.formula.extended:
            # Bartlett's correction: by chance, one more column gains n / (n - columns - 2) as much.
            level[1:] -= np.cumsum((cost + self.per_edge) * (n / (n - columns[1:] - 2) - 1))
        return np.array([level, np.full(most + 1, n / 2)])


def _terms(score: Score, rows: float, copies: int) -> Terms:
    formula = score.formula
    return Terms(
        per_parameter=float(score.per_parameter(rows)),
        row_weight=1 / copies,
        dirichlet={"iss": float(score.iss), "ones": -1.0, None: 0.0}[formula.dirichlet],
        determinant=0.5 if formula.wishart else 0.0,
        fewest_spare_rows=3 if formula.extended else 1,
        sparse_groups_fit=formula.extended,
    )


@kernel
def _call_row(address: int, sample: Sample, child: int, parents: Ints, gains: Floats) -> float:
    return call_address(address, (sample, child, parents, gains))


@kernel
def _find_losses(addresses: Ints, sample: Sample, plan: Ints, gains: Floats, found: Floats) -> None:
    """`plan` has each child, its number of parents and those. The child's place gets the score."""
    start = 0
    while start < len(plan):
        child, parents = plan[start], plan[start + 2 : start + 2 + plan[start + 1]]
        for node in range(len(gains)):
            gains[node] = -np.inf
        for parent in parents:
            gains[parent] = 0.0
        found[start] = call_address(addresses[child], (sample, child, parents, gains))
        for i in range(len(parents)):
            found[start + 2 + i] = -gains[parents[i]]
        start += 2 + len(parents)


def _check(variables: Sequence[Variable], score: Score) -> None:
    continuous = [v.name for v in variables if not v.states and v.role != "outcome"]
    if continuous and score.formula.dirichlet and not score.formula.wishart:
        raise InputError(
            f"The score {score.name} needs discrete data, but these are continuous: "
            f"{listing(continuous)}. Use `--discretise 3`, or the score bge."
        )
    for variable in variables:
        if score.local == "full" and has_many_founders(variable):
            raise InputError(
                f"`--local full` fits a regression for each genotype, and {variable.name} has "
                f"{len(variable.states)}. Leave it out, or use the calls with --no-probabilities."
            )
        if len(variable.states) > MOST_STATES:
            raise InputError(
                f"{variable.name} has {len(variable.states):,} states, and the limit is "
                f"{MOST_STATES}. Name it with --id or --drop."
            )
