import traitnet as tn
from traitnet.cli.output import Output, check_output, emit


def compare(found: str, truth: str, /, *, output: Output = None) -> None:
    """Compare two networks: precision, recall and structural Hamming distance.

    Parameters
    ----------
    found
        A model, an edge list or an adjacency matrix.
    truth
        The network to hold it against.
    """
    check_output(output)
    emit(tn.compare(found, truth), output)
