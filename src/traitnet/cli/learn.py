from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_model_output, emit_model


@command(tn.learn, "network")
def learn(
    data: list[Path], /, *, output: Path | None = None, figure: Figure, **options: Any
) -> None:
    """
    Parameters
    ----------
    output
        Save the model, best as .json.
    """
    check_model_output(output, figure)
    emit_model(tn.learn(data, **options), output, figure)
