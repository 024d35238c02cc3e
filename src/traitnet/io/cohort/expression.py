"""An expression table as a matrix of log values."""

import re
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from traitnet._core.arrays import Bools, Singles
from traitnet._core.errors import InputError, listing, log, require_choice
from traitnet._core.names import matcher
from traitnet.data.cells import TextCells
from traitnet.data.cohort import Dropped
from traitnet.data.gap_codes import refuse_gap_codes
from traitnet.gene_model.read_counts import take_logs
from traitnet.io.study.loading import Loaded
from traitnet.io.tables.numbers import to_numbers

# The totals that HTSeq and STAR list among the genes.
_NOT_GENES = re.compile(r"__\w+|N_(?:unmapped|multimapping|noFeature|ambiguous)")
_VERSION = re.compile(r"(?<=\d{11})\.\d+$")
_LARGEST_LOG = 40


def read_expression(
    table: Loaded,
    usable: Bools,
    status: Bools,
    scale: str | None,
    drop: Collection[str],
    dropped: Dropped,
) -> tuple[list[str], Singles, str]:
    """The genes, their (genes, usable people) log values, and the scale that the table was on."""
    require_choice("--expression-scale", scale or "log", ("log", "counts"))
    genes, rows, unwanted = [], [], matcher(drop)
    for variable, cells, *_ in table.entries:
        name = variable.name
        if _NOT_GENES.fullmatch(name) or unwanted(name):
            dropped.add("expression row", "not a gene", [name], 1)
            continue
        if variable.discrete:
            raise InputError(f"In {table.part.source}, {name} is no quantity. Add --drop for it.")
        genes.append(name)
        rows.append(
            to_numbers(name, cells, table.notation) if isinstance(cells, TextCells) else cells
        )
    with np.errstate(over="ignore"):
        values = np.array(rows, dtype=np.float32).reshape(len(rows), len(usable))
    values[np.isinf(values)] = np.nan
    refuse_gap_codes(genes, values, table.notation)
    values = values if usable.all() else values[:, usable]
    if np.isnan(values).all():
        raise InputError(f"{table.part.source} holds no expression values for these people.")
    low, high = np.nanmin(values), np.nanmax(values)
    if scale == "counts" and low < 0:
        raise InputError(f"{table.part.source} holds {low:g}, so it cannot be counts. Use log.")
    if scale is None and low >= 0 and (high > _LARGEST_LOG or not np.nansum(values % 1)):
        log.info("%s is taken for counts or the like; see --expression-scale.", table.part.source)
        scale = "counts"
    elif scale is None and low < 0 and np.nanmedian(values) > _LARGEST_LOG:
        raise InputError(
            f"{table.part.source} runs from {low:g} to {high:g}, unlike log values or counts. If "
            f"{low:g} marks a gap, add --missing; otherwise add `--expression-scale log`."
        )
    genes = _distinct(genes, values)
    if scale == "counts":
        take_logs(values, status)
    return genes, values, scale or "log"


def _distinct(genes: list[str], values: Singles) -> list[str]:
    """Of a repeated gene's rows, the most expressed takes the bare name, and so its variants."""
    copies = defaultdict(list)
    for row, name in enumerate(genes):
        if match := re.fullmatch(r"(.+)#\d+", name):
            copies[match[1]].append(row)
    repeated = [name for name, rows in copies.items() if len(rows) > 1 and name not in genes]
    for name in repeated:
        genes[max(copies[name], key=lambda row: float(np.nansum(values[row])))] = name
    if repeated:
        log.info("The most expressed row keeps the bare name of %s.", listing(repeated))
    return genes


def unversioned(gene: str) -> str:
    """An Ensembl id without its version."""
    return _VERSION.sub("", gene)
