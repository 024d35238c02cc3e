from __future__ import annotations

from pathlib import Path

import traitnet as tn
from traitnet._core.errors import counted, log
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.learning import (
    CONSTRAINING,
    MODELLING,
    RESCALING,
    SEARCHING,
    Components,
    Constraining,
    Modelling,
    ModelOutput,
    Prevalence,
    Rescaling,
    Searching,
    given,
)
from traitnet.cli.options import DEFAULT_COMPUTING, Computing
from traitnet.cli.output import emit
from traitnet.cli.reading import DEFAULT_READING, Files, Reading


def learn(
    files: Files,
    /,
    *,
    output: ModelOutput = None,
    prevalence: Prevalence = None,
    pcs: Components = None,
    reading: Reading = DEFAULT_READING,
    modelling: Modelling = MODELLING,
    rescaling: Rescaling = RESCALING,
    searching: Searching = SEARCHING,
    constraining: Constraining = CONSTRAINING,
    drawing: Drawing = NO_DRAWING,
    computing: Computing = DEFAULT_COMPUTING,
) -> None:
    """Learn a network's structure and parameters, and list its edges."""
    check(output, drawing)
    options = given(modelling, rescaling, searching, constraining, prevalence=prevalence, pcs=pcs)
    finish(tn.learn(files, **computing.options(), **reading.options(), **options), output, drawing)


def check(output: Path | None, drawing: Drawing) -> None:
    from traitnet.io.networks.formats import check_model_path

    drawing.check("network")
    if output is not None:
        check_model_path(output)


def finish(network: tn.Network, output: Path | None, drawing: Drawing) -> None:
    from collections import Counter

    if output is not None:
        tn.save(network, output)
    emit(tn.edges(network))
    kinds = Counter(f"{'discrete' if n.states else 'continuous'} {n.role}" for n in network.nodes)
    log.info(
        "%s among %s, from %s.%s",
        counted(len(network.edges), "edge"),
        " and ".join(counted(count, kind) for kind, count in kinds.items()),
        counted(network.provenance["individuals"], "individual"),
        "" if output else " Add -o model.json to keep the model.",
    )
    drawing.draw(network)
