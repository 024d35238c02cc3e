import traitnet as tn
from traitnet.cli.options import DEFAULT_SAMPLING, Do, Given, Model, Sampling
from traitnet.cli.output import Output, Plot, check_output, emit
from traitnet.errors import log


def perturb(
    model: Model,
    /,
    *,
    given: Given = (),
    do: Do = (),
    output: Output = None,
    plot: Plot = None,
    sampling: Sampling = DEFAULT_SAMPLING,
) -> None:
    """Observe or set some nodes, and see what happens to all the others."""
    check_output(output)
    effect = tn.perturb(model, given, do, **sampling.options())
    emit(effect.table, output)
    if given:
        error = f" (standard error {effect.log_evidence_se:.2g})" if effect.log_evidence_se else ""
        log.info("Log probability of the evidence: %.10g%s", effect.log_evidence, error)
    if plot:
        tn.plot(effect, plot)
