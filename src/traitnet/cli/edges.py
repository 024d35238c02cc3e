from dataclasses import replace

import traitnet as tn
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.options import Model
from traitnet.cli.output import Output, check_output, emit


def edges(model: Model, /, *, output: Output = None, figure: Drawing = NO_DRAWING) -> None:
    """List a model's edges, with how sure each one is.

    --around also cuts the table down. Kinds of figure: network (default), junction-tree, moral.
    """
    check_output(output)
    network = tn.load(model)
    (figure if figure.plot else replace(figure, around=None)).check("network", network)
    emit(tn.edges(network, around=figure.around), output)
    figure.draw(network)
