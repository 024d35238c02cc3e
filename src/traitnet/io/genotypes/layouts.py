"""Tables that a genetics program has laid out in its own way."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from traitnet._core.errors import InputError, log
from traitnet.data.cells import GAPS, Cells, Entry, TextCells, merged
from traitnet.data.dataset import MISSING, Variable
from traitnet.io.genotypes import hapmap, plink, rqtl
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.options import ReadOptions
from traitnet.io.tables import headings, ids
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import is_number, to_numbers
from traitnet.io.tables.orientation import checked, upright
from traitnet.io.tables.part import Part, loader
from traitnet.io.tables.table import Table, grid_of

_RAW = ["fid", "iid", "pat", "mat", "sex", "phenotype"]
_COUNTED = re.compile(r"(.+)_([^_()]+)(?:\(/(.+)\))?")  # rs1_A, or rs1_A(/G)


def read_layout(
    table: Table, options: ReadOptions, selection: Selection, is_text: Callable[[str], bool]
) -> Part | None:
    """The table's part if its layout is one of a known format, or else None."""
    if part := hapmap.read_hapmap(table, selection):
        return part
    if len(table.header) > 1 and table.header[-1].lower() in ("<marker>", "<trait>"):
        raise InputError(
            f"{table.source} has {table.header[-1]} in its last column, but TASSEL's format has "
            "it in the first. Move that column."
        )
    keys = list(map(headings.key, table.header[:6]))
    if keys == _RAW and any(map(_COUNTED.fullmatch, table.header[6:8])):
        return _plink_export(checked(grid_of(table, is_text, options.get("decimal"))))
    if table.header[0].lower() == "<marker>":
        return _tassel_markers(grid_of(table, lambda name: name == table.header[0]))
    if not isinstance(table, Delimited):
        return None
    if cross := rqtl.read_cross(table, options):
        return cross
    if phenotypes := rqtl.turned_phenotypes(table):
        return upright(phenotypes, ids.find_id_column(phenotypes, options))
    return None


def _plink_export(grid: Grid) -> Part:
    """A .raw file: the columns of a .fam file, and then the copies of an allele of each marker."""
    part = upright(grid, _RAW.index("iid"))
    entries = []
    for heading, cells in zip(grid.header[6:], grid.columns[6:], strict=True):
        if not (match := _COUNTED.fullmatch(heading)):
            entries.append(Entry(Variable(heading), cells))
        elif match[2] != "HET":  # which only repeats the column before it
            name, allele, other = match.groups()
            variable = Variable(name, "genotype", (), True, allele=allele, other_allele=other)
            entries.append(_counted(variable, cells))
    described = {"SEX": grid.text(4), "phenotype": grid.text(5)}
    return replace(part, load=loader(entries + plink.sample_columns(grid.source, described)))


def _counted(marker: Variable, cells: Cells) -> Entry:
    """Calls get all three states, seen or not, as in a .bed file. Dosages stay as they are."""
    if isinstance(cells, TextCells):
        return Entry(marker, cells)
    numbers = np.nan_to_num(cells, nan=MISSING)
    if not (np.isnan(cells) | (cells == 0) | (cells == 1) | (cells == 2)).all():
        return Entry(marker, cells)
    return Entry(replace(marker, states=("0", "1", "2")), numbers.astype(np.int8), True)


def _tassel_markers(grid: Grid) -> Part:
    """Calls such as a:b or R, or numbers. TASSEL's own are an allele's share, from 0 to 1."""
    part = upright(checked(grid), 0)
    entries = [entry.with_role("genotype") for entry in part.load(None)]
    written = set[str]().union(*(e.cells.labels for e in entries if isinstance(e.cells, TextCells)))
    iupac = written - GAPS <= set("ACGTRYSWKMN") and len(written & set("ACGT")) > 2
    for i, entry in enumerate(entries):
        if isinstance(text := entry.cells, TextCells):
            calls = list(map(hapmap.call_alleles, text.labels)) if iupac else list(text.labels)
            calls = [x.replace(":", "/") if "?" not in x else "" for x in calls]
            numbers = all(is_number(x) or x in GAPS for x in calls)
            cells = (
                to_numbers(entry.variable.name, text, part.notation)
                if numbers
                else merged(text.codes, calls)
            )
            entries[i] = entry._replace(cells=cells)
    if not any(
        isinstance(e.cells, TextCells) or (np.abs(e.column - 0.5) > 0.5).any() for e in entries
    ):
        log.info("%s: shares from 0 to 1 are doubled, to give dosages.", grid.source)
        entries = [entry._replace(cells=2 * entry.column) for entry in entries]
    return replace(part, load=loader(entries))
