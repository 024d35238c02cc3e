from typing import Annotated

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.errors import listing, log
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.options import (
    DEFAULT_COMPUTING,
    DEFAULT_SAMPLING,
    Computing,
    Intervene,
    Model,
    Sampling,
    Spread,
)
from traitnet.cli.output import Output, check_output, emit
from traitnet.cli.reading import Names


def screen(
    model: Model,
    /,
    *,
    intervene: Intervene = False,
    sd: Spread = 2.0,
    sources: Names = (),
    summary: Annotated[bool, Parameter(show_default=False)] = False,
    target: str | None = None,
    output: Output = None,
    figure: Drawing = NO_DRAWING,
    sampling: Sampling = DEFAULT_SAMPLING,
    computing: Computing = DEFAULT_COMPUTING,
) -> None:
    """Lower and raise every node in turn, and find those that move the network most.

    Kinds of figure: heatmap.

    Parameters
    ----------
    sources
        Screen only these nodes: a name or a pattern. Repeatable.
    summary
        Rank the sources by how far they move the network, instead of listing every effect.
    target
        Rank the sources by how far they move this node.
    """
    check_output(output)
    network = tn.load(model)
    figure.check("screen", network)
    if target is not None:
        network.index(target)
    result = tn.screen(
        network,
        sources=sources or None,
        sd=sd,
        intervene=intervene,
        **computing.options(),
        **sampling.options(),
    )
    if target is not None:
        emit(result.movers(target), output)
    elif summary:
        emit(result.summary, output)
    else:
        emit(result.table, output)
        leaders = listing(result.summary.query("influence > 0")["source"].head(5)) or "none"
        log.info("Move the network most: %s. Rank all with --summary or --target NODE.", leaders)
    figure.draw(result)
