from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet.cli.options import command
from traitnet.cli.output import check_output, emit


@command(tn.hidden)
def hidden(model: Path, /, *, output: Path | None = None, **options: Any) -> None:
    check_output(output)
    emit(tn.hidden(model, **options), output)
