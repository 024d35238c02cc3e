import traitnet as tn
from traitnet.cli.options import Model
from traitnet.cli.output import Output, Plot, check_output, emit


def edges(
    model: Model, /, *, around: str | None = None, output: Output = None, plot: Plot = None
) -> None:
    """List a model's edges, with how sure each one is.

    Parameters
    ----------
    around
        Only the Markov blanket of this node: its parents, children and their other parents.
    """
    check_output(output)
    network = tn.load(model)
    emit(tn.edges(network, around=around), output)
    if plot:
        tn.plot(network, plot, around=around)
