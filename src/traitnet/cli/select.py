from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import command
from traitnet.cli.output import check_output, emit


@command(tn.select)
def select(data: list[Path], /, *, output: Path, **options: Any) -> None:
    """
    Parameters
    ----------
    output
        Save the smaller study, for `learn`: .csv, .tsv or .parquet.
    """
    from traitnet.io.datasets import check_dataset_path

    check_dataset_path(output)
    check_output(output)
    kept = tn.select(data, **options)
    tn.save(kept, output)
    emit(kept.summary())
    log.info("Support for edges learned from %s is optimistic: the same data chose them.", output)
