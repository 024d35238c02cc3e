"""The Cohort: cases and controls, the few who carry each variant, and their expression."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import InputError, counted
from traitnet.data.consequences import Consequence, effect_of

MARKER_FREQUENCY = 0.02
_EXAMPLES = 5


class Carriers(NamedTuple):
    """Variant v's carriers are the entries from `first[v]` to `first[v + 1]`."""

    first: Ints
    people: NDArray[np.int32]
    copies: NDArray[np.int8]

    @classmethod
    def of(cls, counts: Ints, people: Ints, copies: Ints) -> Self:
        first = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
        return cls(first, np.asarray(people, np.int32), np.asarray(copies, np.int8))

    @classmethod
    def stacked(cls, parts: Sequence["Carriers"]) -> Self:
        pieces = zip(*((part.counts, part.people, part.copies) for part in parts), strict=True)
        return cls.of(*map(np.concatenate, pieces))

    @property
    def counts(self) -> Ints:
        return np.diff(self.first)

    def take(self, variants: Ints) -> "Carriers":
        counts = self.first[variants + 1] - self.first[variants]
        entries = np.repeat(self.first[variants] - np.cumsum(counts) + counts, counts)
        entries += np.arange(len(entries))
        return self.of(counts, self.people[entries], self.copies[entries])

    def sums(self, values: NDArray[Any]) -> Ints:
        """For each variant, the sum of a whole number that is given for each entry."""
        sums = np.zeros(len(self.first) - 1, dtype=np.int64)
        carried = self.counts > 0
        sums[carried] = np.add.reduceat(values, self.first[:-1][carried], dtype=np.int64)
        return sums


@dataclass(frozen=True, eq=False)
class Variants:
    """One row for each variant and gene, with the carriers of its minor allele."""

    names: Sequence[str] | None  # None numbers them
    gene: Ints
    effect: Ints
    score: Floats  # from 0 to 1, or NaN
    frequency: Floats  # of the minor allele in the cohort
    carriers: Carriers
    called: Ints  # (variants, 2): how many controls and cases have a call
    marker: Bools  # common and well called, and so fit to tell of ancestry
    flipped: Bools  # the minor allele is the reference
    known_frequency: Floats | None = None  # in some population, or NaN
    somatic: bool = False


class Dropped:
    """What was left out and why: how many for each reason, and the first few by name."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], tuple[int, list[str]]] = {}

    def add(self, kind: str, reason: str, names: Iterable[object], count: int) -> None:
        if count:
            before, first = self._found.get((kind, reason), (0, []))
            first = first + [str(name) for name in islice(names, _EXAMPLES - len(first))]
            self._found[kind, reason] = before + count, first

    def add_where(self, kind: str, reason: str, names: Sequence[str] | None, where: Bools) -> None:
        found = np.flatnonzero(where)
        self.add(
            kind, reason, found if names is None else (names[int(i)] for i in found), len(found)
        )

    def count(self, kind: str, reason: str) -> int:
        return self._found.get((kind, reason), (0, []))[0]

    def reasons(self, kind: str) -> str:
        return "; ".join(
            f"{count:,} {reason}" + "".join(f", such as {name}" for name in first[:1])
            for (dropped_kind, reason), (count, first) in self._found.items()
            if dropped_kind == kind
        )

    def copy(self) -> "Dropped":
        other = Dropped()
        other._found = dict(self._found)
        return other

    def to_frame(self) -> pd.DataFrame:
        rows = [(*key, count, ", ".join(first)) for key, (count, first) in self._found.items()]
        return pd.DataFrame(rows, columns=["kind", "reason", "count", "examples"])


@dataclass(frozen=True, eq=False)
class Cohort:
    """Cases and controls with their variants and expression. Make one with `from_arrays`."""

    genes: Sequence[str]
    samples: Sequence[str]
    status: Bools  # true for a case
    covariates: dict[str, Floats] = field(default_factory=dict)
    variants: Variants | None = None
    expression: NDArray[Any] | None = None  # (first genes, people): log values, NaN for a gap
    dropped: Dropped = field(default_factory=Dropped)
    inputs: dict[str, str] = field(default_factory=dict)  # what was read, and how; no sample ids
    sex: Floats | None = None  # 0 or 1, or NaN; if a column that is no covariate gives it

    def __post_init__(self) -> None:
        check_groups(self.status)
        if self.variants is None and self.expression is None:
            raise InputError("There is nothing to rank genes by. Give --variants or --expression.")

    def __repr__(self) -> str:
        return f"<Cohort of {len(self.samples):,} people and {len(self.genes):,} genes>"

    @classmethod
    def from_arrays(
        cls,
        status: ArrayLike,
        *,
        dosages: Any = None,
        variant_genes: ArrayLike | None = None,
        consequences: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        expression: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
        genes: Sequence[str] | None = None,
        samples: Sequence[str] | None = None,
    ) -> Self:
        """A cohort from arrays that list the people in one order.

        `status` is 1 for a case and 0 for a control. `dosages` (variants, people) holds 0, 1 or 2,
        and may be a SciPy sparse array. `variant_genes` numbers each variant's gene from 0, as the
        rows of `expression` (genes, people) are. `covariates` is (people, covariates).
        """
        is_case = _shaped("status", status, None)
        _require(np.isin(is_case, (0, 1)), is_case, "status", "0 or 1")
        n = len(is_case)
        levels = None if expression is None else _shaped("expression", expression, None, n)
        count = 0 if levels is None else len(levels)
        variants = None
        if dosages is not None:
            variants = _variants(dosages, variant_genes, consequences, scores, is_case == 1)
            count = max(count, int(variants.gene.max(initial=0)) + 1)
        if genes is not None and not count <= len(genes) == len(set(genes)):
            raise InputError(f"genes must hold a different name for each of {count:,} genes.")
        columns = np.empty((n, 0)) if covariates is None else np.column_stack([covariates])
        columns = _shaped("covariates", columns.astype(float), n, None)
        _require(np.isfinite(columns), columns, "covariates", "finite")
        return cls(
            list(map(str, range(count) if genes is None else genes)),
            list(map(str, range(n) if samples is None else _shaped("samples", samples, n))),
            is_case == 1,
            {f"covariate {i + 1}": column for i, column in enumerate(columns.T)},
            variants,
            levels,
        )


def is_major(in_controls: Ints, chromosomes: Ints, frequency: Floats) -> Bools:
    """Whether each allele is the commoner one in controls; or in everyone, if they are split.

    An allele that most cases have and no control has is still the one to count.
    """
    return np.where(2 * in_controls == chromosomes, frequency > 0.5, 2 * in_controls > chromosomes)


def column_of(covariate: str) -> str:
    """The column behind an indicator such as `site = Oslo`. Its categories may name people."""
    return covariate.partition(" = ")[0]


def check_groups(status: Bools, advice: str = "") -> None:
    if status.all() or not status.any():
        raise InputError(
            f"There are no {'controls' if status.any() else 'cases'} among the "
            f"{counted(len(status), 'individual')} that can be used. Both are needed.{advice}"
        )


def _variants(dosages: Any, genes: Any, consequences: Any, scores: Any, status: Bools) -> Variants:
    from scipy import sparse

    matrix, n = sparse.csr_array(dosages), len(status)
    if matrix.shape[1:] != (n,):
        raise InputError(f"dosages has the shape {matrix.shape}, but needs {n:,} columns.")
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    _require((matrix.data == 1) | (matrix.data == 2), matrix.data, "dosages", "0, 1 or 2")
    count = matrix.shape[0]
    gene = _shaped("variant_genes", genes, count)
    _require((gene >= 0) if gene.dtype.kind in "iu" else False, gene, "variant_genes", "0, 1, 2...")
    score = np.full(count, np.nan) if scores is None else _shaped("scores", scores, count) + 0.0
    _require(~((score < 0) | (score > 1)), score, "scores", "between 0 and 1")
    effect = np.full(count, Consequence.UNSPECIFIED, dtype=np.int8)
    if consequences is not None:
        terms = _shaped("consequences", consequences, count)
        codes, distinct = pd.factorize(terms, use_na_sentinel=False)
        effect = np.array([effect_of(str(term)) for term in distinct], dtype=np.int8)[codes]
    carriers = Carriers.of(np.diff(matrix.indptr), matrix.indices, matrix.data)
    frequency = carriers.sums(carriers.copies) / (2 * n)
    in_controls = carriers.sums(carriers.copies * ~status[carriers.people])
    flips = is_major(in_controls, 2 * (~status).sum(), frequency)
    if len(major := np.flatnonzero(flips)):
        other = sparse.csr_array(2 - matrix[major].toarray())
        order = np.arange(count)
        order[major] = count + np.arange(len(major))
        flipped = Carriers.of(np.diff(other.indptr), other.indices, other.data)
        carriers = Carriers.stacked([carriers, flipped]).take(order)
    called = np.broadcast_to(np.bincount(status, minlength=2), (count, 2))
    minor = np.minimum(frequency, 1 - frequency)
    marks = minor >= MARKER_FREQUENCY, flips
    return Variants(None, gene.astype(np.int64), effect, score, minor, carriers, called, *marks)


def _shaped(name: str, values: Any, *shape: int | None) -> NDArray[Any]:
    array = np.asarray(values)
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in sizes):
        needed = ", ".join("any" if size is None else str(size) for size in shape)
        raise InputError(f"{name} has the shape {array.shape}, but needs ({needed}).")
    return array


def _require(valid: Any, values: NDArray[Any], name: str, rule: str) -> None:
    if not np.all(valid):
        value = values.flat[int(np.argmin(valid))]
        raise InputError(f"{name} holds {value}, but its values must be {rule}.")
