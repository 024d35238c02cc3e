from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet.api.settings import as_network
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output
from traitnet.plotting.kinds import sweep_subject


@command(tn.sweep, "sweep", "grid", omit="nodes")
def sweep(
    model: Path, swept: list[str], /, *, output: Path | None = None, figure: Figure, **options: Any
) -> None:
    """
    Parameters
    ----------
    swept
        The one or two nodes to sweep.
    """
    check_output(output)
    network = as_network(model)
    figure.check(sweep_subject(len(swept)), network)
    result = tn.sweep(network, *swept, **options)
    figure.emit(result, result.table, output)
