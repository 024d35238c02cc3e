"""The codes and roles that PLINK's and TASSEL's phenotype files have by their formats."""

import re
from pathlib import Path

from traitnet._core.files import extension
from traitnet._core.names import matcher
from traitnet.data.cells import GAPS_AMONG_NUMBERS, Entry, as_text_cells, merged
from traitnet.io.options import ReadOptions, measured, names
from traitnet.io.tables import headings, ids
from traitnet.io.tables.grid import Grid

_STATUS = re.compile(r"pheno.*|(?:aff(?:ected|ection)?|case(?:control)?|cc|disease|)(?:status)?")
_FEW_UNKNOWN = 0.1  # more zeros in a column such as smoking_status are a state of their own
_OWN_READING = ("genotypes", "covariates", "discrete", "continuous")


def as_declared(entries: list[Entry], grid: Grid, options: ReadOptions) -> list[Entry]:
    if grid.declared.uses:
        uses = dict(zip(grid.header, grid.declared.uses, strict=False))
        return [_tassel(entry, uses.get(entry.variable.name, "data")) for entry in entries]
    if not {"fid", "iid"} <= ids.plink_columns(grid.header).keys() and "#IID" not in grid.header:
        return entries
    if -9 not in measured(options):
        entries = [entry.without(["-9"]) for entry in entries]
    if names(options, "case"):  # the user speaks of the values as they are written
        return entries
    given = {Path(word).name for word in names(options, "covariates")}
    if Path(grid.source).name in given or extension(grid.source) in (".cov", ".covar"):
        return entries
    claimed = matcher([word for option in _OWN_READING for word in names(options, option)])
    all_phenotypes = extension(grid.source) in (".phe", ".pheno")
    for i, (variable, *_) in enumerate(entries):
        key = headings.key(variable.name)
        phenotype = _STATUS.fullmatch(key) or (all_phenotypes and key not in ("sex", "gender"))
        if not phenotype and key.endswith("status"):
            written = as_text_cells(entries[i].cells).text()
            phenotype = written.count("0") < _FEW_UNKNOWN * len(written)
        if phenotype and not claimed(variable.name):
            entries[i] = _plink_status(entries[i])
    return entries


def _plink_status(entry: Entry) -> Entry:
    """Among nothing but 0, 1 and 2, a control is 1, a case is 2 and 0 is missing."""
    text = as_text_cells(entry.cells)
    if set(text.labels) - GAPS_AMONG_NUMBERS - {"0"} != {"1", "2"}:
        return entry
    labels = [{"1": "control", "2": "case"}.get(label, "") for label in text.labels]
    return Entry(entry.variable, merged(text.codes, labels)).with_role("outcome")


def _tassel(entry: Entry, use: str) -> Entry:
    entry = entry.without(["-999"])
    if use == "factor":
        entry = entry._replace(cells=as_text_cells(entry.cells)._replace(categorical=True))
    return entry if use == "data" else entry.with_role("covariate")
