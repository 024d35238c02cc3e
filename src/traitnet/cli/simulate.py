import shlex
from pathlib import Path
from typing import Literal

import traitnet as tn
from traitnet.cli.options import Seed
from traitnet.errors import counted, log


def simulate(
    kind: Literal["cross", "panel", "tissue"],
    folder: Path,
    /,
    *,
    samples: int | None = None,
    traits: int | None = None,
    design: Literal["f2", "backcross"] | None = None,
    chromosomes: int | None = None,
    markers: int | None = None,
    populations: int | None = None,
    seed: Seed = 0,
) -> None:
    """Simulate a study, and leave its true network beside the data.

    Parameters
    ----------
    kind
        A mouse cross; a human panel of SNPs, lipids and a disease; or three classes of tissue.
    folder
        Gets data.csv, truth.json and edges.csv.
    samples
        How many individuals.
    traits
        How many traits.
    design
        The kind of cross; f2 by default.
    chromosomes
        How many chromosomes.
    markers
        How many linked markers: on each chromosome of a cross, or in all of a panel.
    populations
        How many populations a panel pools.
    """
    options = {"traits": traits, "design": design, "chromosomes": chromosomes, "markers": markers}
    options["populations"] = populations
    given = {name: value for name, value in options.items() if value is not None}
    data, truth = tn.simulate(kind, folder, samples=samples, seed=seed, **given)
    size = counted(len(data), "individual"), counted(len(truth.nodes), "variable")
    log.info("%s holds %s with %s, and the true network.", folder, *size)
    flags = {"covariate": "--covariates", "outcome": "--outcome"}
    roles = [
        word for node in truth.nodes if node.role in flags for word in (flags[node.role], node.name)
    ]
    log.info("Try: traitnet learn %s", shlex.join([str(folder / "data.csv"), *roles]))
