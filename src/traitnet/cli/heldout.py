import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import DEFAULT_SAMPLING, Model, Sampling
from traitnet.cli.output import Output, check_output, emit
from traitnet.cli.reading import DEFAULT_READING, Files, Reading


def heldout(
    model: Model,
    files: Files,
    /,
    *,
    output: Output = None,
    reading: Reading = DEFAULT_READING,
    sampling: Sampling = DEFAULT_SAMPLING,
) -> None:
    """The log likelihood of individuals that the model has not seen. Higher is better."""
    check_output(output)
    table = tn.heldout(model, files, **sampling.options(), **reading.options())
    emit(table, output)
    values = table["log_likelihood"]
    log.info("Log likelihood: %.6g in all, %.6g per individual.", values.sum(), values.mean())
