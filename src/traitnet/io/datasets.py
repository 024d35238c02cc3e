"""A dataset as a table, with its roles, types and positions in a file beside it."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, extension, read_bytes, write_bytes
from traitnet.data.dataset import Dataset
from traitnet.data.genome import Cross, Genome, Locus, Unit
from traitnet.data.transforms import Transform
from traitnet.data.variable import Origin, Role, Variable
from traitnet.io.results import check_table_path, write_table
from traitnet.io.tables.positions import combined

FORMAT = 2


class _SavedVariable(msgspec.Struct, omit_defaults=True):
    name: str
    role: Role
    states: tuple[str, ...] = ()
    role_known: bool = False
    transform: Transform | None = None
    ancestry: bool = False
    sex: bool = False
    x_only: bool = False
    origin: Origin | None = None
    case_guessed: bool = False
    allele: str | None = None
    other_allele: str | None = None
    partial_calls: int = 0
    haploid_calls: int = 0
    coded_by_sex: bool = False
    ordered: bool = False
    remarks: tuple[str, ...] = ()


class _SavedLocus(msgspec.Struct, omit_defaults=True):
    chromosome: str
    physical: float | None = None
    unit: Unit | None = None
    genetic: float | None = None
    by_cm: bool = False


class _RolesFile(msgspec.Struct):
    format: int
    id: str | None  # the column of sample ids
    variables: list[_SavedVariable]
    loci: dict[str, _SavedLocus] = {}
    cross: Cross | None = None


def roles_path(table: PathLike) -> Path:
    return Path(f"{table}.roles.json")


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
        table[first.name] = table[first.name].astype(object).mask(blank, gap)
    write_table(table, path)
    loci = {name: x._asdict() for name, x in data.genome.loci.items()}
    facts = {"format": FORMAT, "id": id_column, "variables": data.variables, "loci": loci}
    saved = msgspec.convert(facts, _RolesFile, from_attributes=True)
    saved.cross = data.genome.cross
    content = msgspec.json.encode(saved)
    write_bytes(roles_path(path), msgspec.json.format(content, indent=1) + b"\n")


def read_roles(path: Path) -> tuple[str | None, dict[str, Variable], Genome]:
    """The name of the table's column of ids, its variables by name, and their genome."""
    try:
        content = msgspec.json.decode(read_bytes(path), type=dict[str, Any])
        if (number := content.get("format", FORMAT)) not in (1, FORMAT):
            raise InputError(f"{path} uses format {number}; this release reads up to {FORMAT}.")
        saved = msgspec.convert(content, _RolesFile)
        if number == 1:
            saved = msgspec.convert(_from_format_1(content), _RolesFile)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}. Delete it, or write it anew.") from error
    loci = {name: Locus(**asdict(locus)) for name, locus in saved.loci.items()}
    variables = {variable.name: Variable(**asdict(variable)) for variable in saved.variables}
    if number == 1:  # markers and genes may have come from files with different units
        markers = {name for name, variable in variables.items() if variable.role == "genotype"}
        genes = {name: loci.pop(name) for name in list(loci) if name not in markers}
        loci = combined([loci, genes])
    return saved.id, variables, Genome(loci, saved.cross)


# The clauses of a note in format 1, and the field that each stands for.
_CLAUSES = {
    "x_only": r"design of the cross|adjusted for on X",
    "ancestry": r"ancestry",
    "origin": r"from (PLINK's sample file|haploid calls on X)",
    "case_guessed": r"the case is a guess",
    "allele": r"dosage of (\S+)",
    "partial_calls": r"([\d,]+) partly informative calls? left missing",
    "haploid_calls": r"([\d,]+) hemizygous calls? coded as homozygous \(0/2\)",
    "coded_by_sex": r"males coded as homozygous \(0/2\)",
}


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 wrote facts as a note in English, and one position without its unit."""
    loci = content["loci"] = {}
    for variable in content["variables"]:
        if chromosome := variable.get("chromosome"):
            loci[variable["name"]] = {
                "chromosome": chromosome,
                "physical": variable.get("position"),
            }
        for clause in filter(None, str(variable.get("note", "")).split("; ")):
            for key, pattern in _CLAUSES.items():
                if match := re.fullmatch(pattern, clause):
                    value: Any = match[1] if match.groups() else True
                    variable[key] = int(value.replace(",", "")) if key.endswith("calls") else value
                    break
            else:
                if clause == "marker of a cross":
                    content["cross"] = {}
                else:
                    variable.setdefault("remarks", []).append(clause)
    return content
