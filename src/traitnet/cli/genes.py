from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet._core.files import extension
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.learning import given
from traitnet.cli.options import DEFAULT_COMPUTING, Computing, Flag, Seed
from traitnet.cli.output import check_output, emit
from traitnet.cli.reading import Names, Words


@Parameter(name="*", group="People")
@dataclass(frozen=True, kw_only=True)
class People:
    status: str | None = None
    """The column that tells cases from controls, if it is not called status or phenotype."""
    case: Words = ()
    """The value that marks a case, unless it is 1, case, affected or yes."""
    control: Words = ()
    """The value that marks a control, if not all others do. Repeatable."""
    covariates: Names = ()
    """Columns to adjust for: a name, a pattern or a list with commas. Repeatable."""
    pcs: int | None = None
    """How many ancestry components to adjust for; by default, those that stand out."""


@Parameter(name="*", group="Variants and expression")
@dataclass(frozen=True, kw_only=True)
class Data:
    variants: Annotated[tuple[Path, ...], Parameter(show_default=False, consume_multiple=True)] = ()
    """VCF, BCF or PLINK files, or one MAF file."""
    annotations: Path | None = None
    """Each variant's gene and consequence: a table, an annotated VCF or a BED file of genes."""
    gene_column: str | None = None
    """The annotation that names genes, such as Gene for VEP's Ensembl ids."""
    score: str | None = None
    """The annotation that says how harmful a missense variant is, such as REVEL."""
    frequency: str | None = None
    """The annotation with population allele frequencies; by default, the cohort's are used."""
    max_maf: float | None = None
    """Leave out commoner variants. Without it they are kept, with a small prior."""
    keep_failed: Flag = False
    """Keep the VCF records that failed a filter."""
    sequenced: Path | None = None
    """For a MAF file: everyone who was sequenced, one id on each line."""
    expression: Path | None = None
    """A table of genes by samples, or samples by genes."""
    expression_scale: Literal["log", "counts"] | None = None
    """By default, told from the values. TPM and the like go as counts."""


@Parameter(name="*", group="Priors")
@dataclass(frozen=True, kw_only=True)
class Priors:
    weights: Path | None = None
    """A table of genes and their relative prior odds."""
    network: Path | None = None
    """A table of linked genes. Neighbours of likely genes gain weight."""
    causal_genes: str | None = None
    """How many genes are causal: a range such as 5-30, or a table of count and probability."""
    mean_shifts: Flag = False
    """Take any difference in mean expression for a cause. Only if disease cannot alter it."""


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Tables:
    id: Names = ()
    """The column of sample ids."""
    id_map: Path | None = None
    """Two columns that pair the ids of --samples with those of other files."""
    missing: Words = ()
    """A value that stands for a gap, everywhere or as COLUMN=VALUE."""
    discrete: Names = ()
    """Covariates that are categories."""
    continuous: Names = ()
    """Covariates that are quantities."""
    drop: Names = ()
    """Names in the expression table that are not genes."""
    sheet: str | None = None
    """Which sheet of a workbook to read."""
    samples_in: Literal["rows", "columns"] | None = None
    """Where the expression table has its samples, if the ids do not show it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers do not show it."""


_PEOPLE, _DATA, _PRIORS, _TABLES = People(), Data(), Priors(), Tables()


def genes(
    *,
    samples: Path,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    show: Literal["genes", "variants", "patients", "dropped"] = "genes",
    with_patients: Flag = False,
    permutations: int = 0,
    seed: Seed = 0,
    people: People = _PEOPLE,
    data: Data = _DATA,
    priors: Priors = _PRIORS,
    tables: Tables = _TABLES,
    figure: Drawing = NO_DRAWING,
    computing: Computing = DEFAULT_COMPUTING,
) -> None:
    """Rank genes by how well their rare variants and outlying expression explain who is a case.

    Parameters
    ----------
    samples
        A table of ids, status and covariates, or a PLINK .fam file.
    output
        Save the whole result as .json, or the table as .tsv, .csv, .parquet or .xlsx.
    show
        Which table: the ranking, what lies behind the leading genes, or what was left out.
    with_patients
        Put sample ids and each patient's values into the .json file too.
    permutations
        Check the calls against this many fits with status shuffled.
    """
    from traitnet.io.rankings import save_ranking

    check_output(output)
    figure.check("generanking")
    whole = output is not None and extension(output) == ".json"
    if with_patients and not whole:
        raise InputError(
            "--with-patients is for -o FILE.json. For their table, add --show patients."
        )
    options = given(people, data, priors, tables, computing, permutations=permutations, seed=seed)
    ranking = tn.rank_genes(samples, **{x: y for x, y in options.items() if y is not False})
    if output is not None and whole:
        save_ranking(ranking, output, patients=with_patients)
    emit(getattr(ranking, "table" if show == "genes" else show), None if whole else output)
    figure.draw(ranking)
