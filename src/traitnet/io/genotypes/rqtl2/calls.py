"""The genotypes of an R/qtl2 cross and of its founders, by the control file's codes."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import compress

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.cells import GAPS, Entry
from traitnet.data.dataset import MISSING, Variable
from traitnet.data.genome import NOWHERE, Locus
from traitnet.genetics.genotypes import state_alleles
from traitnet.io.genotypes.matrix import CallMatrix, call_matrix
from traitnet.io.genotypes.rqtl2.control import ControlFile
from traitnet.io.tables.calls import call_label, report_partial_calls
from traitnet.io.tables.ids import sample_ids
from traitnet.io.tables.part import Part, by_individual

_TWO_GENOTYPES = ("bc", "riself", "risib", "dh", "haploid")
_PARTIAL = (4, 5)  # "not 3" and "not 1", except where the phase is known


def call_matrices(control: ControlFile, section: str) -> Iterator[CallMatrix]:
    """The calls in each file of this section, such as `geno`."""
    for name in control.words(section):
        grid = control.grid(name, all_text=True)
        columns = range(1, len(grid.header))
        if control.is_transposed(section):
            yield call_matrix(grid, 0, columns).checked()
        else:
            calls = call_matrix(grid, 0, columns)
            samples = sample_ids(grid, 0)
            calls = calls._replace(markers=calls.samples, samples=samples, cells=calls.cells.T)
            yield calls.checked()


def _numbers(control: ControlFile, matrix: CallMatrix) -> Ints:
    """(markers, individuals): R/qtl2's code for each call. An undeclared one is 0, missing."""
    gaps = control.words("na.strings")
    codes = {x: int(code) for x, code in control.genotypes.items() if x not in gaps}
    numbers = np.array([codes.get(x, 0) for x in matrix.labels], dtype=np.int8)[matrix.cells]
    strange = Counter[str]()
    for i, label in enumerate(matrix.labels):
        if label not in codes and label not in gaps and label not in GAPS:
            strange[label] = int(np.count_nonzero(matrix.cells == i))
    seen = listing(f"{label} ({count:,})" for label, count in strange.most_common())
    if strange.total() > np.count_nonzero(numbers):
        raise InputError(
            f"{matrix.source} holds {seen}, but {control.source} declares {listing(codes)}. "
            "Add them there, under genotypes or na.strings."
        )
    if strange:
        calls = counted(strange.total(), "call")
        log.warning("%s: %s left missing, as undeclared: %s.", matrix.source, calls, seen)
    return np.ascontiguousarray(numbers)


def _states(control: ControlFile) -> dict[int, str]:
    """The call that each code stands for. Calls that hide their alleles are spelt anew."""
    labels = {int(code): label for label, code in reversed(control.genotypes.items())}
    three = tuple(labels[code] for code in (1, 2, 3) if code in labels)
    zygosity = [len(set(pair)) for pair in state_alleles(three) or ()]
    if len(three) == 3 and zygosity != [1, 2, 1] and control.type not in _TWO_GENOTYPES:
        given = control.words("alleles")
        a, b = given if len(given) == 2 else ("A", "B")
        labels |= {i: call_label(*x, (a, b)) for i, x in enumerate([(a, a), (a, b), (b, b)], 1)}
        spelt = listing(labels[code] for code in (1, 2, 3))
        log.info("%s: the genotypes %s are called %s.", control.source, listing(three), spelt)
    return labels


def marker_part(control: ControlFile, matrix: CallMatrix, loci: dict[str, Locus]) -> Part:
    """The matrix's markers, with the states that the control file declares."""
    numbers, labels = _numbers(control, matrix), _states(control)
    if control.type in _TWO_GENOTYPES:
        _refuse_third_genotypes(control, matrix, numbers, loci)
    full = [code for code in sorted(labels) if code not in _PARTIAL or "pk" in control.type]

    @cache
    def coding(seen: tuple[bool, ...]) -> tuple[tuple[str, ...], Ints]:
        codes = list(compress(full, seen)) or full
        state_of = np.full(10, MISSING, dtype=np.int8)
        state_of[codes] = range(len(codes))
        return tuple(labels[code] for code in codes), state_of

    def load(rows: Ints | None) -> list[Entry]:
        calls = numbers if rows is None else numbers.take(rows, axis=1)
        seen = np.transpose([(calls == code).any(axis=1) for code in full]).tolist()
        partial = np.count_nonzero(calls > max(full), axis=1).tolist()
        entries = []
        for name, row, its_codes, lost in zip(matrix.markers, calls, seen, partial, strict=True):
            states, state_of = coding(tuple(its_codes))
            variable = Variable(name, "genotype", states, True, partial_calls=lost)
            entries.append(Entry(variable, state_of.take(row), True, loci.get(name)))
        report_partial_calls(entries)
        return entries

    notation = by_individual(matrix.source, matrix.samples)
    return Part(matrix.source, matrix.samples, load, notation)


def _refuse_third_genotypes(
    control: ControlFile, matrix: CallMatrix, numbers: Ints, loci: dict[str, Locus]
) -> None:
    for i in np.flatnonzero((numbers > 2).any(axis=1)).tolist():
        # In a backcross, a male's X can have the third code.
        if control.type != "bc" or loci.get(matrix.markers[i], NOWHERE).chromosome != "X":
            raise InputError(
                f"{matrix.cell(i, int((numbers[i] > 2).argmax()))}, a third genotype, but the "
                f"cross type {control.type} has only two. In {control.source}, give those two the "
                "codes 1 and 2, and list any heterozygote under na.strings."
            )


def founder_calls(control: ControlFile) -> tuple[tuple[str, ...], dict[str, str]]:
    """The founders' names, and each marker's codes in that order."""
    names: list[str] = []
    calls: dict[str, str] = {}
    for matrix in call_matrices(control, "founder_geno"):
        names = names or matrix.samples
        if sorted(matrix.samples) != sorted(names):
            raise InputError(
                f"{matrix.source} has the founders {listing(matrix.samples)}, but the first "
                f"file of founder_geno has {listing(names)}. Give each file the same."
            )
        digits = _numbers(control, matrix)[:, [*map(matrix.samples.index, names)]] + ord("0")
        calls.update(zip(matrix.markers, (row.tobytes().decode() for row in digits), strict=True))
    return tuple(names), calls
