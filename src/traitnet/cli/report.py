from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import command


@command(tn.report, omit="file")
def report(source: list[Path], /, *, output: Path = Path("report.html"), **options: Any) -> None:
    """
    Parameters
    ----------
    source
        A model and what `scan` and `mediate` saved, together or alone; or what `genes` saved.
    output
        Where to save the page.
    """
    tn.report(source, output, **options)
    log.info("Open %s in a browser.", output)
