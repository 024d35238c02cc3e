import math
from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import log
from traitnet.api.settings import as_network
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output


@command(tn.perturb, "effect")
def perturb(model: Path, /, *, output: Path | None = None, figure: Figure, **options: Any) -> None:
    check_output(output)
    network = as_network(model)
    figure.check("effect", network)
    effect = tn.perturb(network, **options)
    figure.emit(effect, effect.table, output)
    if "given" in options and not math.isnan(effect.log_evidence):
        error = f" (standard error {effect.log_evidence_se:.2g})" if effect.log_evidence_se else ""
        log.info("Log probability of the evidence: %.10g%s", effect.log_evidence, error)
