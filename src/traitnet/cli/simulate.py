import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.learning import given
from traitnet.cli.options import Seed


@Parameter(name="*", group="Design")
@dataclass(frozen=True, kw_only=True)
class Design:
    samples: int | None = None
    """How many individuals."""
    traits: int | None = None
    """How many traits, in a cross or a tissue study."""
    design: Literal["f2", "backcross"] | None = None
    """The kind of cross; f2 by default."""
    chromosomes: int | None = None
    """How many chromosomes a cross has."""
    markers: int | None = None
    """How many linked markers: on each chromosome of a cross, or in all of a panel."""
    populations: int | None = None
    """How many populations a panel pools."""
    genes: int | None = None
    """How many genes a cohort has."""
    causal: int | None = None
    """How many of them are causal."""


_USUAL = Design()


def simulate(
    kind: Literal["cross", "panel", "tissue", "cohort"],
    folder: Path,
    /,
    *,
    seed: Seed = 0,
    design: Design = _USUAL,
) -> None:
    """Simulate a study, and leave the truth beside the data.

    Parameters
    ----------
    kind
        A mouse cross; a human panel of SNPs, lipids and a disease; three classes of tissue; or
        the exomes and expression of cases and controls.
    folder
        Where the files go.
    """
    truth = tn.simulate(kind, folder, seed=seed, **given(design)).truth
    if kind == "cohort":
        command = ["genes", *as_flags(cohort_inputs(folder))]
    else:
        command = ["learn", str(folder / "data.csv")]
        flags = {"covariate": "--covariates", "outcome": "--outcome"}
        for node in truth.nodes:
            command += [flags[node.role], node.name] if node.role in flags else []
    log.info("%s holds the study and its truth. Try:\n  traitnet %s", folder, shlex.join(command))


def cohort_inputs(folder: Path) -> dict[str, Any]:
    """The options of `genes` for a simulated cohort."""
    files = "samples.tsv", "variants.vcf.gz", "annotations.tsv", "expression.tsv"
    return {name.partition(".")[0]: folder / name for name in files} | {"covariates": "batch,age"}


def as_flags(options: dict[str, Any]) -> list[str]:
    return [word for name, value in options.items() for word in (f"--{name}", str(value))]
