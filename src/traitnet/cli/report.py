from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import log
from traitnet.cli.options import command


@command(tn.report, omit="file")
def report(source: Path, /, *, output: Path = Path("report.html"), **options: Any) -> None:
    """
    Parameters
    ----------
    output
        Where to save the page.
    """
    tn.report(source, output, **options)
    log.info("Open %s in a browser.", output)
