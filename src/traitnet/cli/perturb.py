import math

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.options import DEFAULT_SAMPLING, Do, Given, Model, Sampling
from traitnet.cli.output import Output, check_output, emit


def perturb(
    model: Model,
    /,
    *,
    given: Given = (),
    do: Do = (),
    output: Output = None,
    figure: Drawing = NO_DRAWING,
    sampling: Sampling = DEFAULT_SAMPLING,
) -> None:
    """Observe or set some nodes, and see what happens to all the others.

    Kinds of figure: network (default), ranked, belief.
    """
    check_output(output)
    network = tn.load(model)
    figure.check("effect", network)
    effect = tn.perturb(network, given, do, **sampling.options())
    emit(effect.table, output)
    if given and not math.isnan(effect.log_evidence):
        error = f" (standard error {effect.log_evidence_se:.2g})" if effect.log_evidence_se else ""
        log.info("Log probability of the evidence: %.10g%s", effect.log_evidence, error)
    figure.draw(effect)
