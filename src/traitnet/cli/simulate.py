import shlex
from pathlib import Path
from typing import Any, Literal

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import command


@command(tn.simulate)
def simulate(
    kind: Literal["cross", "panel", "clinic", "tissue", "cohort"], folder: Path, /, **options: Any
) -> None:
    truth = tn.simulate(kind, folder, **options).truth
    if kind == "cohort":
        words = ["genes"]
        for name in ("samples.tsv", "variants.vcf.gz", "annotations.tsv", "expression.tsv"):
            words += ["--" + name.partition(".")[0], str(folder / name)]
        words += ["--covariates", "batch,age"]
    else:
        words = ["learn", str(folder / "data.csv")]
        flags = {"covariate": "--covariates", "outcome": "--outcome"}
        for node in truth.nodes:
            flag = flags.get(node.role, "--ordered" if node.has_liability else None)
            words += [flag, node.name] if flag else []
    log.info("%s holds the study and its truth. Try:\n  traitnet %s", folder, shlex.join(words))
