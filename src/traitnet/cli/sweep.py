import traitnet as tn
from traitnet.cli.options import DEFAULT_SAMPLING, Do, Given, Intervene, Model, Sampling, Spread
from traitnet.cli.output import Output, Plot, check_output, emit


def sweep(
    model: Model,
    nodes: list[str],
    /,
    *,
    sd: Spread = 2.0,
    points: int = 21,
    intervene: Intervene = False,
    given: Given = (),
    do: Do = (),
    output: Output = None,
    plot: Plot = None,
    sampling: Sampling = DEFAULT_SAMPLING,
) -> None:
    """Take one node, or two, through their range and follow all the others.

    Parameters
    ----------
    nodes
        The one or two nodes to sweep.
    points
        How many values a continuous node takes.
    """
    check_output(output)
    result = tn.sweep(
        model,
        *nodes,
        sd=sd,
        points=points,
        intervene=intervene,
        given=given,
        do=do,
        **sampling.options(),
    )
    emit(result.table, output)
    if plot:
        tn.plot(result, plot)
