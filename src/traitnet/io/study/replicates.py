"""Lines that were measured many times, as one individual each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, listing, log
from traitnet.data.dataset import Column, Dataset, Variable
from traitnet.io.study.join import Joined
from traitnet.io.tables.part import Part
from traitnet.stats.design import covariate_design


def with_replicates(parts: Sequence[Part], joined: Joined) -> Joined:
    """The join with a row for each replicate, named after its line."""
    found = [(part, rows) for part, rows in zip(parts, joined.rows, strict=True) if part.lines]
    if not found or joined.samples is None:
        return joined
    everyone = np.arange(len(joined.samples))
    by_line = [x for x in found if len(x[0].samples or ()) < len(x[0].lines or ())]
    if len(by_line) > 1:
        raise InputError(
            f"Lines repeat in both {by_line[0][0].source} and {by_line[1][0].source}, so their "
            "rows cannot be paired. Put them in one table, or average the lines in one of them."
        )
    part, rows = (by_line or found)[0]
    lines, ids, rows = part.lines or (), part.samples or (), everyone if rows is None else rows
    if not by_line:
        return Joined(tuple(lines[row] for row in rows.tolist()), joined.rows)
    places = {ids[row]: place for place, row in enumerate(rows.tolist())}
    replicate_rows = np.array([row for row, line in enumerate(lines) if line in places])
    at = np.array([places[lines[row]] for row in replicate_rows])
    others = zip(parts, joined.rows, strict=True)
    return Joined(
        tuple(joined.samples[place] for place in at),
        [replicate_rows if x is part else at if some is None else some[at] for x, some in others],
    )


def averaged(data: Dataset) -> Dataset:
    """One individual for each id, with its traits' means.

    Covariates that differ within a line are allowed for and then left out, as a line has no value.
    """
    if data.samples is None or len(names := tuple(dict.fromkeys(data.samples))) == len(data):
        return data
    number = {name: i for i, name in enumerate(names)}
    lines = np.array([number[name] for name in data.samples])
    columns, differing = [], []
    for i, column in enumerate(data.columns):
        known = np.flatnonzero(~data.gaps(i))
        rows = np.unique(lines, return_index=True)[1]
        rows[lines[known]] = known
        columns.append(column[rows])
        if len(
            odd := known[column[known] != columns[i][lines[known]]]
            if column.ndim == 1
            else known[:0]
        ):
            _check(data.variables[i], data.samples[int(odd[0])])
            differing.append(i)
    covariates = [i for i in differing if data.variables[i].role == "covariate"]
    design = covariate_design((data.columns[i] for i in covariates), len(data))[1:]
    traits = [i for i in differing if data.variables[i].role == "trait"]
    for i in traits:
        columns[i] = _line_means(data.columns[i], design, lines)
    counts, allowed = np.bincount(lines), listing(data.variables[i].name for i in covariates)
    log.warning(
        "Replicates: the %s rows are %s lines, with %s each. Traits are averaged%s, and each line "
        "is one individual.",
        f"{len(data):,}",
        f"{len(names):,}",
        " to ".join(map(str, sorted({counts.min(), counts.max()}))),
        f", allowing for {allowed}" if covariates else "",
    )
    sizes = _usual_counts(data, traits, lines)
    replicates = dict(zip(names, sizes.tolist(), strict=True)) if np.ptp(sizes) else {}
    genome = replace(data.genome, replicates=replicates)
    whole = replace(data, columns=tuple(columns), samples=names, genome=genome)
    return whole.keep(i for i in range(len(columns)) if i not in covariates)


def _usual_counts(data: Dataset, traits: Sequence[int], lines: Ints) -> Floats:
    """(lines,): the number of values behind a mean, averaged over the traits that the line has."""
    counts = np.array([np.bincount(lines, ~data.gaps(i)) for i in traits])
    counts = counts.reshape(len(traits), lines.max() + 1)
    measured = np.count_nonzero(counts, axis=0)
    sizes = counts.sum(axis=0) / np.maximum(measured, 1)
    return np.where(measured, sizes, max(sizes.max(), 1))  # an empty line makes no inequality


def _check(variable: Variable, line: str) -> None:
    """Refuse a column that differs within this line, if no mean can stand for it."""
    name = variable.name
    if variable.role == "genotype":
        raise InputError(
            f"The rows of the line {line} differ at the marker {name}, so they are no replicates. "
            "Correct the calls or, if the rows are individuals, name the column of lines in --drop."
        )
    if variable.discrete and variable.role != "covariate":
        raise InputError(
            f"The replicates of the line {line} differ in {name}, which is discrete and has no "
            f"mean. Add `--covariates {name}` for a block, site or sex; `--continuous {name}` for "
            f"a score or a yes/no trait coded 0 and 1; or `--drop {name}`."
        )


def _line_means(values: Column, design: Floats, lines: Ints) -> Floats:
    """Least squares means: the covariates' effects come from differences within lines."""
    known, count = ~np.isnan(values), lines.max() + 1
    lines, table = lines[known], np.vstack([values, design])[:, known]
    sizes = np.bincount(lines, minlength=count)
    means = np.array([np.bincount(lines, row, count) for row in table]) / np.maximum(sizes, 1)
    within = table - means[:, lines]
    slopes = np.linalg.lstsq(within[1:].T.round(12), within[0], rcond=1e-9)[0]
    adjusted = means[0] - slopes @ (means[1:] - design.mean(axis=1, keepdims=True))
    return np.where(sizes > 0, adjusted, np.nan)
