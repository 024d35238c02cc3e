from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import InputError, listing, log
from traitnet.api.settings import as_network
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output


@command(tn.screen, "screen")
def screen(
    model: Path,
    /,
    *,
    summary: bool = False,
    target: str | None = None,
    output: Path | None = None,
    figure: Figure,
    **options: Any,
) -> None:
    """
    Parameters
    ----------
    summary
        Rank the sources by how far they move the network, instead of listing every effect.
    target
        Rank the sources by how far they move this node.
    """
    check_output(output)
    network = as_network(model)
    figure.check("screen", network)
    if target is not None:
        network.index(target)
        if summary:
            raise InputError("--summary and --target ask for different tables. Leave one out.")
    result = tn.screen(network, **options)
    if target is not None or summary:
        figure.emit(result, result.summary if target is None else result.movers(target), output)
    else:
        figure.emit(result, result.table, output)
        leaders = listing(result.summary.query("influence > 0")["source"].head(5)) or "none"
        log.info("Move the network most: %s. Rank all with --summary or --target NODE.", leaders)
