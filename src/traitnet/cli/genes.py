from pathlib import Path
from typing import Any, Literal

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet._core.files import extension
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output


@command(tn.rank_genes, "generanking")
def genes(
    *,
    output: Path | None = None,
    show: Literal["genes", "variants", "patients", "dropped"] = "genes",
    with_patients: bool = False,
    figure: Figure,
    **options: Any,
) -> None:
    """
    Parameters
    ----------
    output
        Save the whole result as .json, or the table as .tsv, .csv, .parquet or .xlsx.
    show
        Which table: the ranking, what lies behind the leading genes, or what was left out.
    with_patients
        Put sample ids and each patient's values into the .json file too.
    """
    check_output(output)
    figure.check("generanking")
    whole = output is not None and extension(output) == ".json"
    if with_patients and not whole:
        raise InputError(
            "--with-patients is for -o FILE.json. For their table, add --show patients."
        )
    ranking = tn.rank_genes(**options)
    if whole:
        tn.save(ranking, output, with_patients=with_patients)
    table = getattr(ranking, "table" if show == "genes" else show)
    figure.emit(ranking, table, None if whole else output)
