"""A dataset as a table, with its roles, types and positions in a file beside it."""

import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, extension, read_bytes, write_bytes
from traitnet.data.dataset import Dataset
from traitnet.data.genome import Cross, Genome, KeptKinship, Locus
from traitnet.data.scores import MarkerScores
from traitnet.data.variable import SAMPLE_FILE, X_CALLS, Variable
from traitnet.genetics.chromosomes import LARGEST_MAP_POSITION
from traitnet.io.results import check_table_path, roles_path, write_table

FORMAT = 3


class _RolesFile(msgspec.Struct):
    format: int
    id: str | None  # the column of sample ids
    variables: list[Variable]
    loci: dict[str, dict[str, Any]] = {}
    cross: Cross | None = None
    kinship: KeptKinship | None = None
    replicates: dict[str, Annotated[float, msgspec.Meta(ge=1)]] = {}
    scores: list[MarkerScores] = []  # saved once for all the variables that share them


def check_dataset_path(path: PathLike) -> None:
    """Refuse a path to which no dataset can be saved, before the work of making it."""
    check_table_path(path)
    if extension(path) == ".json":
        raise InputError(
            f"Cannot save data as {path}. End the name in .csv, .tsv, .parquet or .xlsx."
        )


def write_dataset(data: Dataset, path: PathLike) -> None:
    """Save the table and `PATH.roles.json`, from which `read` restores the same dataset."""
    check_dataset_path(path)
    table, id_column = data.to_frame().reset_index(drop=True), None
    if data.samples is not None:
        id_column = "id"
        while id_column in data.names:
            id_column += "_"
        table.insert(0, id_column, list(data.samples))
    elif extension(path) != ".parquet" and (blank := table.isna().all(axis=1)).any():
        # A row of empty cells would be skipped on reading.
        first = data.variables[0]
        gap = next(word for word in ("NA", ".", "?") if word not in first.states)
        table[table.columns[0]] = table.iloc[:, 0].astype(object).mask(blank, gap)
    write_table(table, path)
    plain = {field.name: field.default for field in fields(Variable)} | {"role": None}
    facts: dict[str, Any] = {
        "format": FORMAT if any(v.liability for v in data.variables) else 2,
        "id": id_column,
        "variables": [_stated(replace(v, scores=None), plain) for v in data.variables],
        "loci": {name: _stated(x, Locus._field_defaults) for name, x in data.genome.loci.items()},
        "cross": data.genome.cross,
        "scores": list({id(v.scores): v.scores for v in data.variables if v.scores}.values()),
    }
    if kinship := data.genome.kinship:
        facts["kinship"] = kinship
    if replicates := data.genome.replicates:
        facts["replicates"] = replicates
    content = msgspec.json.encode(facts)
    write_bytes(roles_path(path), msgspec.json.format(content, indent=1) + b"\n")


def _stated(record: Variable | Locus, defaults: dict[str, Any]) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    return {key: x for key, default in defaults.items() if (x := getattr(record, key)) != default}


def read_roles(path: Path) -> tuple[str | None, dict[str, Variable], Genome]:
    """The name of the table's column of ids, its variables by name, and their genome."""
    try:
        content = msgspec.json.decode(read_bytes(path), type=dict[str, Any])
        if (number := content.get("format", FORMAT)) not in range(1, FORMAT + 1):
            raise InputError(f"{path} uses format {number}; this release reads up to {FORMAT}.")
        saved = msgspec.convert(_from_format_1(content) if number == 1 else content, _RolesFile)
        rows = {name: tuple(Locus(**facts)) for name, facts in saved.loci.items()}
        loci = msgspec.convert(rows, dict[str, Locus])
    except (msgspec.DecodeError, TypeError, KeyError) as error:
        raise InputError(f"{path} is damaged: {error}. Delete it, or write it anew.") from error
    scores = {name: found for found in saved.scores for name in found.weights}
    variables = {v.name: replace(v, scores=scores.get(v.name)) for v in saved.variables}
    return saved.id, variables, Genome(loci, saved.cross, saved.kinship, saved.replicates)


# The clauses of a note in format 1, and the field that each stands for.
_CLAUSES = {
    "x_only": r"design of the cross|adjusted for on X",
    "ancestry": r"ancestry",
    "case_guessed": r"the case is a guess",
    "allele": r"dosage of (\S+)",
    "partial_calls": r"([\d,]+) partly informative calls? left missing",
    "haploid_calls": r"([\d,]+) hemizygous calls? coded as homozygous \(0/2\)",
    "coded_by_sex": r"males coded as homozygous \(0/2\)",
}
_ORIGINS = {"from PLINK's sample file": SAMPLE_FILE, "from haploid calls on X": X_CALLS}


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 wrote facts as a note in English, and one position without its unit."""
    variables = msgspec.convert(content["variables"], list[dict[str, Any]])
    loci = {}
    # Markers and genes may have come from files with different units. A small number may be in
    # Mb or in cM, so its unit stays unknown.
    in_base_pairs = {
        variable["role"] == "genotype"
        for variable in variables
        if (variable.get("position") or 0) > LARGEST_MAP_POSITION
    }
    for variable in variables:
        if chromosome := variable.get("chromosome"):
            at = variable.get("position")
            known = at is not None and (variable["role"] == "genotype") in in_base_pairs
            unit = "bp" if known else None
            loci[variable["name"]] = {"chromosome": chromosome, "physical": at, "unit": unit}
        for clause in filter(None, str(variable.get("note", "")).split("; ")):
            for key, pattern in _CLAUSES.items():
                if match := re.fullmatch(pattern, clause):
                    value: Any = match[1] if match.groups() else True
                    variable[key] = int(value.replace(",", "")) if key.endswith("calls") else value
                    break
            else:
                if clause == "marker of a cross":
                    content["cross"] = {}
                elif clause in _ORIGINS:
                    variable["origin"] = _ORIGINS[clause]
                else:
                    variable.setdefault("remarks", []).append(clause)
    return content | {"variables": variables, "loci": loci}
