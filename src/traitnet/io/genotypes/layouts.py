"""Tables that a genetics program has laid out in its own way."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from traitnet._core.errors import InputError, log
from traitnet.data.cells import GAPS, Cells, Entry, TextCells, as_text_cells, merged
from traitnet.data.dataset import MISSING, Variable
from traitnet.io.genotypes import hapmap, plink, rqtl
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.options import ReadOptions
from traitnet.io.tables import ids
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import is_number, to_numbers
from traitnet.io.tables.orientation import checked, upright
from traitnet.io.tables.part import Part, loader
from traitnet.io.tables.table import Table, grid_of

_RAW = {"fid", "iid", "pat", "mat", "sex", "phenotype"}
_COUNTED = re.compile(r"(.+)[_ ]([^_ ()]+)(?:\(/(.+)\))?")  # rs1_A, or rs1_A(/G)


def read_layout(
    table: Table, options: ReadOptions, selection: Selection, is_text: Callable[[str], bool]
) -> Part | None:
    """The table's part if its layout is one of a known format, or else None."""
    if part := hapmap.read_hapmap(table, selection):
        return part
    tags = {name.lower(): name for name in table.header if name.startswith("<")}
    if "<trait>" in tags and len(table.header) > 1 and table.header[0] != tags["<trait>"]:
        place = "its last column" if table.header[-1] == tags["<trait>"] else "a later column"
        raise InputError(
            f"{table.source} has {tags['<trait>']} in {place}, but TASSEL's format has it in the "
            "first. Move that column."
        )
    if tag := tags.get("<marker>"):
        return _tassel_markers(grid_of(table, lambda name: name == tag), tag)
    if ids.plink_columns(table.header).keys() >= _RAW and any(
        map(_COUNTED.fullmatch, table.header)
    ):
        return _plink_export(checked(grid_of(table, is_text, options.get("decimal"))))
    if not isinstance(table, Delimited):
        return None
    if cross := rqtl.read_cross(table, options):
        return cross
    if phenotypes := rqtl.turned_phenotypes(table):
        return upright(phenotypes, ids.find_id_column(phenotypes, options))
    return None


def _plink_export(grid: Grid) -> Part:
    """A .raw file: the columns of a .fam file, and then the copies of an allele of each marker."""
    at = ids.plink_columns(grid.header)
    part, entries = upright(grid, at["iid"]), []
    matches = list(map(_COUNTED.fullmatch, grid.header))
    # Beside alleles in capitals, small letters are the end of a trait's name, as in hdl_mmol.
    if any(match and not match[2].strip("ACGT") for match in matches):
        matches = [x if x and (x[2] == x[2].upper() or x[3]) else None for x in matches]
    for i, (heading, cells) in enumerate(zip(grid.header, grid.columns, strict=True)):
        if i in at.values() or heading in part.bookkeeping:
            continue
        if not (match := matches[i]) or not _may_be_counts(cells):
            entries.append(Entry(Variable(heading), cells))
        elif match[2] != "HET":  # which only repeats the column before it
            name, allele, other = match.groups()
            variable = Variable(name, "genotype", (), True, allele=allele, other_allele=other)
            entries.append(_counted(variable, cells))
    status = grid.columns[at["phenotype"]]
    if isinstance(status, TextCells) and any(map(is_number, status.labels)):
        status = to_numbers(grid.header[at["phenotype"]], status, part.notation)
    described = {"SEX": grid.text(at["sex"]), "phenotype": as_text_cells(status).text()}
    return replace(part, load=loader(entries + plink.sample_columns(grid.source, described)))


def _may_be_counts(cells: Cells) -> bool:
    """A trait that was added beside the markers may have a name such as weight_kg."""
    if isinstance(cells, TextCells):
        return any(map(is_number, cells.labels)) or GAPS.issuperset(cells.labels)
    return bool(((cells > 2) | ((cells < 0) & (cells != -9))).mean() < 0.1)


def _counted(marker: Variable, cells: Cells) -> Entry:
    """Calls get all three states, seen or not, as in a .bed file. Dosages stay as they are."""
    if isinstance(cells, TextCells):
        return Entry(marker, cells)
    numbers = np.nan_to_num(cells, nan=MISSING)
    if not (np.isnan(cells) | (cells == 0) | (cells == 1) | (cells == 2)).all():
        return Entry(marker, cells)
    return Entry(replace(marker, states=("0", "1", "2")), numbers.astype(np.int8), True)


def _tassel_markers(grid: Grid, tag: str) -> Part:
    """Calls such as a:b or R, or numbers. TASSEL's own are an allele's share, from 0 to 1."""
    part = upright(checked(grid), grid.header.index(tag))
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
