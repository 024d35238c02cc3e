from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet.cli.options import command
from traitnet.cli.output import check_output, emit


@command(tn.sample)
def sample(model: Path, /, *, output: Path | None = None, **options: Any) -> None:
    check_output(output)
    emit(tn.sample(model, **options).to_frame().reset_index(allow_duplicates=True), output)
