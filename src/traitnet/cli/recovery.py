from typing import Annotated

from cyclopts import Parameter

import traitnet as tn
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.learning import (
    CONSTRAINING,
    MODELLING,
    SEARCHING,
    Constraining,
    Modelling,
    Searching,
    given,
)
from traitnet.cli.options import DEFAULT_COMPUTING, Computing, Flag, Model
from traitnet.cli.output import Output, check_output, emit


def recovery(
    model: Model,
    /,
    *,
    samples: Annotated[list[int], Parameter(consume_multiple=True)],
    replicates: int = 20,
    edges: Flag = False,
    output: Output = None,
    figure: Drawing = NO_DRAWING,
    modelling: Modelling = MODELLING,
    searching: Searching = SEARCHING,
    constraining: Constraining = CONSTRAINING,
    computing: Computing = DEFAULT_COMPUTING,
) -> None:
    """Would a study of this size find this network? Simulate some, and learn each again.

    Kinds of figure: curves (default), edges.

    Parameters
    ----------
    samples
        The sizes of study to try.
    replicates
        How many studies of each size.
    edges
        Show how often each edge is found, instead of the overall figures.
    """
    check_output(output)
    network = tn.load(model)
    figure.check("recovery", network)
    options = given(modelling, searching, constraining, computing)
    result = tn.recovery(network, samples, replicates=replicates, **options)
    emit(result.edges if edges else result.table, output)
    figure.draw(result)
