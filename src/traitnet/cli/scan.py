from pathlib import Path
from typing import Any

import traitnet as tn
from traitnet._core.errors import counted, log
from traitnet.cli.options import command
from traitnet.cli.output import Figure, check_output


@command(tn.scan, "scan")
def scan(
    data: list[Path], /, *, output: Path | None = None, figure: Figure, **options: Any
) -> None:
    check_output(output)
    figure.check("scan")
    result = tn.scan(data, **options)
    figure.emit(result, result.table, output)
    if options.get("permutations") != 0:
        peaks = result.peaks[result.peaks["significant"]]
        log.info(
            "%s, for %s of %s.",
            counted(len(peaks), "significant peak"),
            f"{peaks['trait'].nunique():,}",
            counted(len(result.thresholds), "trait"),
        )
    log.info("Genomic inflation is %.2f.", result.inflation)
