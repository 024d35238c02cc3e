"""One line about each variable of a dataset."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from traitnet._core.errors import counted, listing
from traitnet._core.spelling import spelt
from traitnet.data.founders import as_states
from traitnet.data.genome import Genome, Locus
from traitnet.data.packed.calls import sizes_of
from traitnet.data.packed.markers import PackedMarkers, frequency_remark
from traitnet.data.packed.views import Columns, Variables
from traitnet.data.variable import MISSING, ORIGINS, Column, Variable

HOMOZYGOUS = "coded as homozygous (0/2)"


def summary_table(
    variables: Sequence[Variable], columns: Sequence[Column], genome: Genome
) -> pd.DataFrame:
    rows, packed = list[tuple[object, ...]](), None
    if isinstance(variables, Variables) and isinstance(columns, Columns):
        packed, variables, columns = columns, variables.unpacked, columns.unpacked
    for variable, column in zip(variables, map(as_states, variables, columns), strict=True):
        known = column[column != MISSING] if variable.discrete else column[~np.isnan(column)]
        kind = "discrete" if variable.discrete else "continuous"
        note = _note(variable, known, genome)
        values = len(known), len(column) - len(known), _values(variable, known)
        position = _position(genome.locus(variable.name))
        rows.append((variable.name, variable.role, kind, *values, note, position))
    if packed:
        rows = [*_packed_rows(packed.markers), *reversed(rows)]
        rows = list(map(rows.__getitem__, packed.slots.tolist()))
    headings = ["variable", "role", "type", "n", "missing", "summary", "note", "position"]
    return pd.DataFrame(rows, columns=headings)


def _packed_rows(markers: PackedMarkers) -> Iterator[tuple[object, ...]]:
    """The same rows, from each marker's counts of 0, 1 and 2 copies."""
    facts, layout = markers.facts, markers.layout
    for some, calls in markers.blocks(np.arange(len(markers))):
        fields = facts.name, facts.chromosome, facts.position, facts.frequency, facts.kind
        for (*counts, missing), name, chromosome, position, frequency, kind in zip(
            sizes_of(layout.classes(calls)).T.tolist(),
            *(field[some].tolist() for field in fields),
            strict=True,
        ):
            (variable, alleles), n = markers.kinds[kind], sum(counts)
            clauses = frequency_remark(alleles, frequency)
            if variable.states:
                kind, values = "discrete", _counts(variable.states, counts)
            else:
                kind, values = "continuous", _values(variable, np.repeat([0.0, 1, 2], counts))
                clauses = (f"dosage of {variable.allele}", *clauses)
            if n in counts:
                clauses += ("constant" if n else "no values",)
            place = _position(Locus(chromosome, position))
            yield name, variable.role, kind, n, missing, values, "; ".join(clauses), place


def _counts(states: Sequence[str], counts: Sequence[int]) -> str:
    return listing(map("{}={}".format, states, counts), 12)


def _note(variable: Variable, known: Column, genome: Genome) -> str:
    in_cross = genome.cross is not None
    hemizygous = "females" if genome.locus(variable.name).chromosome == "Z" else "males"
    partial, haploid = variable.partial_calls, variable.haploid_calls
    clauses = (
        in_cross and variable.role == "genotype" and "marker of a cross",
        variable.origin and f"from {ORIGINS[variable.origin]}",
        variable.x_only and ("design of the cross" if in_cross else "adjusted for on X"),
        variable.ordered and ("ordered trait" if variable.liability else "ordered"),
        variable.founders and f"probabilities of {listing(variable.founders, 20)}",
        variable.ancestry and "ancestry",
        variable.factor and "hidden factor",
        partial and f"{counted(partial, 'partly informative call')} left missing",
        haploid and f"{counted(haploid, 'hemizygous call')} {HOMOZYGOUS}",
        variable.allele and f"dosage of {variable.allele}",
        variable.ploidy != 2 and f"ploidy {variable.ploidy}",
        *variable.remarks,
        variable.coded_by_sex and f"{hemizygous} {HOMOZYGOUS}",
        variable.case_guessed and "the case is a guess",
        _remark(variable, known),
    )
    return "; ".join(clause for clause in clauses if clause)


def _values(variable: Variable, known: Column) -> str:
    if variable.discrete:
        counts = np.bincount(known, minlength=len(variable.states)).tolist()
        return _counts(variable.states, counts)
    if not len(known):
        return ""
    with np.errstate(over="ignore", invalid="ignore"):
        spread = f", sd {known.std(ddof=1):.4g}" if len(known) > 1 else ""
        return f"mean {known.mean():.4g}{spread}, {known.min():.4g} to {known.max():.4g}"


def _position(locus: Locus) -> str:
    at = "" if locus.position is None else f":{locus.position:.10g}"
    return f"{locus.chromosome}{at}" if locus.chromosome else ""


def _remark(variable: Variable, known: Column) -> str:
    if not len(known):
        return "no values"
    if (known == known[0]).all():
        return "constant"
    if variable.discrete and not variable.role_known:
        coded = variable.states in (("0", "1", "2"), ("1", "2", "3"))
        return spelt("no role given" + (": if it is a genotype, add --genotypes" if coded else ""))
    return ""
