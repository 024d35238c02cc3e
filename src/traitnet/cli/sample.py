import traitnet as tn
from traitnet.cli.options import Do, Model, Seed
from traitnet.cli.output import Output, check_output, emit


def sample(
    model: Model, /, *, samples: int = 100, do: Do = (), seed: Seed = 0, output: Output = None
) -> None:
    """Draw individuals from a model.

    Parameters
    ----------
    samples
        How many individuals to draw.
    """
    check_output(output)
    individuals = tn.sample(model, samples, do=do, seed=seed).to_frame()
    emit(individuals.reset_index(allow_duplicates=True), output)
