from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import DEFAULT_COMPUTING, Computing
from traitnet.cli.output import emit
from traitnet.cli.reading import DEFAULT_READING, Files, Reading
from traitnet.cli.scan import TESTING, Testing


def select(
    files: Files,
    /,
    *,
    target: str,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    size: int | None = None,
    alpha: float = 0.01,
    linkage: float = 0.7,
    testing: Testing = TESTING,
    reading: Reading = DEFAULT_READING,
    computing: Computing = DEFAULT_COMPUTING,
) -> None:
    """Cut a genome-wide study down to the traits around a target, and their markers.

    Parameters
    ----------
    target
        The trait to choose around.
    output
        Save the smaller study, for `learn`: .csv, .tsv or .parquet.
    size
        How many traits to keep, with the target. By default from 10 to 30, by cross-validation.
    alpha
        The false discovery rate among the traits that are taken to have a QTL.
    linkage
        The r² from which one marker stands for another.
    """
    from traitnet.data.summary import summarise
    from traitnet.io.datasets import check_dataset_path, write_dataset

    check_dataset_path(output)
    kept = tn.select(
        files,
        target=target,
        size=size,
        alpha=alpha,
        linkage=linkage,
        **computing.options(),
        **vars(testing),
        **reading.options(),
    )
    write_dataset(kept, output)
    emit(summarise(kept))
    log.info("Support for edges learned from %s is optimistic: the same data chose them.", output)
