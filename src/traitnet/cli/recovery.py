from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet.api.settings import as_network
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output


@command(tn.recovery, "recovery")
def recovery(
    model: Path,
    /,
    *,
    edges: bool = False,
    output: Path | None = None,
    figure: Figure,
    **options: Any,
) -> None:
    """
    Parameters
    ----------
    edges
        Show how often each edge is found, instead of the overall figures.
    """
    check_output(output)
    network = as_network(model)
    figure.check("recovery", network)
    result = tn.recovery(network, **options)
    figure.emit(result, result.edges if edges else result.table, output)
