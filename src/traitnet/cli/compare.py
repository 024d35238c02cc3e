from pathlib import Path

import traitnet as tn
from traitnet.cli.options import command
from traitnet.cli.output import check_output, emit


@command(tn.compare)
def compare(found: str, truth: str, /, *, output: Path | None = None) -> None:
    check_output(output)
    emit(tn.compare(found, truth), output)
