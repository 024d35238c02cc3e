from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import counted, log
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output


@command(tn.mediate, "mediation")
def mediate(
    data: list[Path], /, *, output: Path | None = None, figure: Figure, **options: Any
) -> None:
    check_output(output)
    figure.check("drivers" if options.get("drivers") else "mediation")
    result = tn.mediate(data, **options)
    figure.emit(result, result.table, output)
    calls = int((result.table["probability"] > 0.9).sum())
    log.info("%s: %s with a probability above 0.9.", result.title, counted(calls, "row"))
