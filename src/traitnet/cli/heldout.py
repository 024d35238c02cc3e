from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import command
from traitnet.cli.output import check_output, emit


@command(tn.heldout)
def heldout(
    model: Path, data: list[Path], /, *, output: Path | None = None, **options: Any
) -> None:
    check_output(output)
    table = tn.heldout(model, data, **options)
    emit(table, output)
    values = table["log_likelihood"]
    log.info("Log likelihood: %.6g in all, %.6g per individual.", values.sum(), values.mean())
