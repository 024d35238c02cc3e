import traitnet as tn
from traitnet.cli.options import DEFAULT_SAMPLING, Model, Sampling
from traitnet.cli.output import Output, check_output, emit
from traitnet.cli.reading import DEFAULT_READING, Files, Reading


def predict(
    model: Model,
    files: Files,
    /,
    *,
    target: str,
    output: Output = None,
    reading: Reading = DEFAULT_READING,
    sampling: Sampling = DEFAULT_SAMPLING,
) -> None:
    """Predict one node for each new individual, from whatever else is known of them.

    Parameters
    ----------
    target
        The node to predict. Its own column, if the files have one, is not used.
    """
    check_output(output)
    emit(tn.predict(model, files, target=target, **sampling.options(), **reading.options()), output)
