import traitnet as tn
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.learn import check, finish
from traitnet.cli.learning import (
    MODELLING,
    RESCALING,
    Modelling,
    ModelOutput,
    Prevalence,
    Rescaling,
    given,
)
from traitnet.cli.reading import DEFAULT_READING, Files, Reading


def fit(
    files: Files,
    /,
    *,
    structure: str,
    output: ModelOutput = None,
    prevalence: Prevalence = None,
    reading: Reading = DEFAULT_READING,
    modelling: Modelling = MODELLING,
    rescaling: Rescaling = RESCALING,
    drawing: Drawing = NO_DRAWING,
) -> None:
    """Fit the parameters of a structure that you give.

    Parameters
    ----------
    structure
        An edge list, an adjacency matrix, a bnlearn model string or another model.
    """
    check(output, drawing)
    options = given(modelling, rescaling, prevalence=prevalence)
    network = tn.fit(files, structure, **reading.options(), **options)
    finish(network, output, drawing)
