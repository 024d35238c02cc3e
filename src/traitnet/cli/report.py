from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import DEFAULT_SAMPLING, Sampling, Spread, Threads


def report(
    model: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("report.html"),
    sources: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    members: int | None = None,
    sd: Spread = 2.0,
    samples: Annotated[bool, Parameter(show_default=False)] = False,
    threads: Threads = None,
    sampling: Sampling = DEFAULT_SAMPLING,
) -> None:
    """Write one HTML file that anyone can open and explore, offline and without Python.

    Parameters
    ----------
    model
        A model, or what `traitnet genes -o result.json` wrote.
    output
        Where to save the page.
    sources
        Give these nodes a slider: a name, or a pattern such as 'Cyp*'. Repeatable. By default
        every node has one; past 100 nodes, the 50 with most edges.
    members
        How many networks of the ensemble give the intervals. By default all, unless that is slow.
    samples
        In a report on genes, include sample ids and each patient's values.
    """
    tn.report(
        model,
        output,
        sources=sources,
        members=members,
        sd=sd,
        samples=samples,
        threads=threads,
        **sampling.options(),
    )
    log.info("Open %s in a browser.", output)
