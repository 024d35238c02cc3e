"""Tables of marker and gene positions."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing
from traitnet._core.files import extension
from traitnet.data.cells import GAPS, Entry, Notation, TextCells, merged
from traitnet.data.genome import Locus, Unit
from traitnet.genetics.chromosomes import LARGEST_MAP_POSITION
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.options import TableSource
from traitnet.io.tables import headings
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import is_number, to_numbers
from traitnet.io.tables.table import grid_of, open_table

_BUILD = r"(?:(?:hg|mm|rn|b|build|grc[hmz]|tair|agpv|v)\d+)?"
_PLACE = r"(?:pos|position|location|coord|coordinate)"
_UNIT = r"(?:in)?(?P<unit>bp|basepairs?|kbp?|mbp?)"
_PHYSICAL = re.compile(
    rf"(?:physical|phys|genomic|chrom|chr|snp|marker|map)?{_BUILD}"
    rf"(?:{_PLACE}|tss|(?={_BUILD}(?:bp|basepair|kb|mb))){_BUILD}(?:{_UNIT}{_PLACE}?)?{_BUILD}"
)
_GENETIC = re.compile(
    rf"(?:genetic|map)?(?:{_PLACE}|distance)?(?:in)?(?:cm|centimorgans?){_PLACE}?"
    rf"|genetic(?:{_PLACE}|distance)"
)
_UNIT_AT_END = re.compile(rf"{_UNIT}$")
_PLINK_HEADER = ["chr", "marker", "cM", "bp", "A1", "A2"]
_LONGEST_CHROMOSOME_NAME = 5  # longer ones are patches and scaffolds


def is_position(key: str) -> bool:
    """Whether a heading, as `headings.key` gives it, is that of a position on either map."""
    return bool(_PHYSICAL.fullmatch(key) or _GENETIC.fullmatch(key))


def read_map(source: TableSource, names: Collection[str]) -> dict[str, Locus]:
    """The loci that a table gives for any of these names; for a gene, its midpoint."""
    table = open_table(source)
    if isinstance(table, Delimited) and extension(table.source) in (".map", ".bim"):
        width = len(table.header)  # odd without the column of cM
        if 2 < width <= len(_PLINK_HEADER) and is_number(table.header[2]):
            header = [name for name in _PLINK_HEADER if name != "cM" or width % 2 == 0]
            table = table.with_header(header[:width])
    grid = grid_of(table, lambda name: name in ("chr", "marker"))
    columns = range(len(grid.header))
    keys = list(map(headings.key, grid.header))
    chromosome = headings.find(headings.CHROMOSOME, keys)
    if chromosome is None or _position_columns(keys) == ([], None):
        raise InputError(
            f"{grid.source} needs a header with a name, chr, and pos, cM or else start and end. "
            f"It has {listing(grid.header)}. Rename the columns."
        )
    texts = [i for i in columns if i == 0 or isinstance(grid.columns[i], TextCells)]
    hits = {i: sum(name in names for name in grid.text(i)) for i in texts}
    best = max(hits, key=hits.__getitem__)
    if not hits[best]:
        raise InputError(
            f"No name in {grid.source} ({listing(grid.text(best), 3)}) is a marker or trait of "
            f"the data ({listing(names, 3)}). Use the same kind of name in both."
        )
    grid = _on_one_chromosome(grid, best, chromosome, names)
    return loci_in(grid, best, [i for i in columns if i != best])


def _on_one_chromosome(grid: Grid, name: int, chromosome: int, names: Collection[str]) -> Grid:
    """The grid without a name's copies on Y or a scaffold. Other repeats must agree."""
    written = grid.text(name)
    if len(set(written)) == len(written):
        return grid
    homes = [chromosome_name(home) for home in grid.text(chromosome)]
    spare = [x in GAPS or x in ("Y", "W") or len(x) > _LONGEST_CHROMOSOME_NAME for x in homes]
    order = np.argsort(spare, kind="stable")
    first: dict[str, int] = {}
    for row in order.tolist():
        other = first.setdefault(written[row], row)
        clash = homes[row] != homes[other] and homes[row] not in GAPS and spare[row] == spare[other]
        if clash and written[row] in names:
            raise InputError(
                f"{grid.source} puts {written[row]} on both chromosome {homes[other]} (row "
                f"{grid.rows[other]}) and {homes[row]} (row {grid.rows[row]}). Keep one of them."
            )
    return grid.take(order)


def _position_columns(keys: Sequence[str]) -> tuple[list[int], int | None]:
    """The column of the physical position, or else its bounds; and that of the genetic one."""
    bare = [_UNIT_AT_END.sub("", key) for key in keys]
    bounds = (headings.find(kind, bare) for kind in (headings.START, headings.END))
    single = headings.find(_PHYSICAL, keys)
    physical = [i for i in bounds if i is not None] if single is None else [single]
    return physical, headings.find(_GENETIC, keys)


def loci_in(
    grid: Grid, name_column: int, columns: list[int], strict: bool = True
) -> dict[str, Locus]:
    """The loci given by those of these columns whose headings speak of position.

    Unless `strict`, a position that is no number is skipped.
    """
    keys = [headings.key(grid.header[i]) for i in columns]
    chromosome = headings.find(headings.CHROMOSOME, keys)
    if chromosome is None:
        return {}
    found, cm = _position_columns(keys)
    values = [_numbers(grid, columns[i], strict) for i in found]
    if len(values) == 2 and extension(grid.source) == ".bed":
        values[0] = np.minimum(values[0] + 1, values[1])  # only its start counts from 0
    physical = np.mean(values, axis=0) if values else None
    genetic = None if cm is None else _numbers(grid, columns[cm], strict and not found)
    # featureCounts lists the chromosome of each exon.
    listed = (set(cell.split(";")) for cell in grid.text(columns[chromosome]))
    homes = [some.pop() if len(some) == 1 else "" for some in listed]
    stated = found and (_PHYSICAL.fullmatch(keys[found[0]]) or _UNIT_AT_END.search(keys[found[0]]))
    prefix = (stated["unit"] or "")[:1] if stated else ""
    if prefix == "k" and physical is not None:
        physical = (1000 * physical).round(3)
    if physical is not None and genetic is not None and not genetic.any():
        genetic = None  # as PLINK writes the lack of a genetic map
    unit: Unit | None = "Mb" if prefix == "m" else "bp" if prefix else None
    return loci_of(grid.text(name_column), homes, physical, genetic, unit)


def loci_of(
    names: Sequence[str],
    chromosomes: Sequence[str],
    physical: Floats | None,
    genetic: Floats | None,
    unit: Unit | None = None,
) -> dict[str, Locus]:
    """The locus of each name that has a chromosome. A name's first mention stands."""
    if physical is None and genetic is not None and (genetic > LARGEST_MAP_POSITION).any():
        physical, genetic = genetic, None  # base pairs, in a format that has only room for cM
    maps = ([np.nan] * len(names) if x is None else x.tolist() for x in (physical, genetic))
    by_cm = physical is None and genetic is not None
    return {
        name: Locus(
            chromosome_name(on), at if at == at else None, unit, cm if cm == cm else None, by_cm
        )
        for name, on, at, cm in reversed(list(zip(names, chromosomes, *maps, strict=True)))
        if on not in GAPS
    }


def combined(maps: Sequence[Mapping[str, Locus]]) -> dict[str, Locus]:
    """Several files' loci, each with a unit. A later file outranks an earlier, map by map."""
    tops = [max((x.physical or 0 for x in loci.values()), default=0) for loci in maps]
    # Beside a short stretch in base pairs, small numbers are base pairs too.
    short = max(tops, default=0) <= 100 * LARGEST_MAP_POSITION and (
        any(x.unit == "bp" for loci in maps for x in loci.values())
        or any(top > LARGEST_MAP_POSITION for top in tops)
    )
    found: dict[str, Locus] = {}
    for loci, top in zip(maps, tops, strict=True):
        for name, locus in loci.items():
            if locus.physical is not None and not locus.unit:
                locus = locus._replace(unit="bp" if short or top > LARGEST_MAP_POSITION else "Mb")
            found[name] = overlaid(found.get(name), locus)
    return found


def overlaid(old: Locus | None, new: Locus) -> Locus:
    """The new locus, with the old one's position on a map that it lacks."""
    if old is None or old.chromosome != new.chromosome:
        return new
    if new.by_cm:
        return new._replace(physical=old.physical, unit=old.unit)
    return new._replace(genetic=old.genetic) if new.genetic is None else new


def positioned(entries: list[Entry], loci: Mapping[str, Locus]) -> list[Entry]:
    """The entries, each with its locus if the map has one."""
    return [Entry(*entry[:3], loci.get(entry.variable.name, entry.locus)) for entry in entries]


def _numbers(grid: Grid, column: int, strict: bool) -> Floats:
    cells = grid.columns[column]
    if isinstance(cells, TextCells):
        if not strict:
            cells = merged(cells.codes, [x if is_number(x) else "" for x in cells.labels])
        return to_numbers(grid.header[column], cells, Notation(grid.placer(), grid.decimal or "."))
    return np.asarray(cells, dtype=np.float64)
