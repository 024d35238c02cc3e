import traitnet as tn
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.options import DEFAULT_SAMPLING, Do, Given, Intervene, Model, Sampling, Spread
from traitnet.cli.output import Output, check_output, emit
from traitnet.plotting.kinds import sweep_subject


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
    figure: Drawing = NO_DRAWING,
    sampling: Sampling = DEFAULT_SAMPLING,
) -> None:
    """Take one node, or two, through their range and follow all the others.

    Kinds of figure for one node: curves (default), change, states. For two: heatmap (default),
    surface, states.

    Parameters
    ----------
    nodes
        The one or two nodes to sweep.
    points
        How many values a continuous node takes.
    """
    check_output(output)
    network = tn.load(model)
    figure.check(sweep_subject(len(nodes)), network)
    result = tn.sweep(
        network,
        *nodes,
        sd=sd,
        points=points,
        intervene=intervene,
        given=given,
        do=do,
        **sampling.options(),
    )
    emit(result.table, output)
    figure.draw(result)
