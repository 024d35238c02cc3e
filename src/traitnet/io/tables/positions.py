"""Tables of marker and gene positions."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing
from traitnet.data.cells import GAPS, Entry, Notation, TextCells, merged
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.options import TableSource
from traitnet.io.tables import headings
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import is_number, to_numbers
from traitnet.io.tables.table import grid_of, open_table

Place = tuple[str, float | None]


def read_map(source: TableSource, names: Collection[str]) -> dict[str, Place]:
    """The places that a table gives for any of these names; for a gene, its midpoint."""
    grid = grid_of(open_table(source), lambda name: False)
    columns = range(len(grid.header))
    if headings.find(headings.CHROMOSOME, list(map(headings.key, grid.header))) is None:
        raise InputError(
            f"{grid.source} needs a header with a name, chr, and pos or else start and end. "
            f"It has {listing(grid.header)}."
        )
    texts = [i for i in columns if i == 0 or isinstance(grid.columns[i], TextCells)]
    hits = {i: sum(name in names for name in grid.text(i)) for i in texts}
    best = max(hits, key=hits.__getitem__)
    if not hits[best]:
        raise InputError(
            f"No name in {grid.source} ({listing(grid.text(best), 3)}) is a marker or trait of "
            f"the data ({listing(names, 3)}). Use the same kind of name in both."
        )
    return places_in(grid, best, [i for i in columns if i != best])


def places_in(
    grid: Grid, name_column: int, columns: list[int], strict: bool = True
) -> dict[str, Place]:
    """The places given by those of these columns whose headings speak of position.

    Unless `strict`, a position that is no number is skipped.
    """
    keys = [headings.key(grid.header[i]) for i in columns]
    chromosome = headings.find(headings.CHROMOSOME, keys)
    if chromosome is None:
        return {}
    single = headings.find(headings.POSITION, keys)
    ends = [headings.find(kind, keys) for kind in (headings.START, headings.END)]
    choices = ([single], ends, [headings.find(headings.GENETIC_POSITION, keys)])
    found = next((some for some in choices if some != [None] * len(some)), [])
    values = [_numbers(grid, columns[i], strict) for i in found if i is not None]
    positions = np.mean(values, axis=0) if values else np.full(len(grid.rows), np.nan)
    # featureCounts lists the chromosome of each exon.
    listed = (set(cell.split(";")) for cell in grid.text(columns[chromosome]))
    homes = [some.pop() if len(some) == 1 else "" for some in listed]
    return places(grid.text(name_column), homes, positions)


def places(names: Iterable[str], chromosomes: Iterable[str], positions: Floats) -> dict[str, Place]:
    rows = zip(names, chromosomes, positions.tolist(), strict=True)
    return {
        name: (chromosome_name(chromosome), None if position != position else position)
        for name, chromosome, position in reversed(list(rows))  # the first mention stands
        if chromosome not in GAPS
    }


def positioned(entries: list[Entry], known: Mapping[str, Place]) -> list[Entry]:
    def moved(entry: Entry) -> Entry:
        chromosome, position = known[entry.variable.name]
        variable = replace(entry.variable, chromosome=chromosome, position=position)
        return Entry(variable, entry.cells, entry.settled)

    return [moved(entry) if entry.variable.name in known else entry for entry in entries]


def _numbers(grid: Grid, column: int, strict: bool) -> Floats:
    cells = grid.columns[column]
    if isinstance(cells, TextCells):
        if not strict:
            cells = merged(cells.codes, [x if is_number(x) else "" for x in cells.labels])
        return to_numbers(grid.header[column], cells, Notation(grid.placer(), grid.decimal or "."))
    return np.asarray(cells, dtype=np.float64)
