from dataclasses import dataclass

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.errors import counted, log
from traitnet.cli.figures import NO_DRAWING, Drawing
from traitnet.cli.options import DEFAULT_COMPUTING, Computing, Seed
from traitnet.cli.output import Output, check_output, emit
from traitnet.cli.reading import DEFAULT_READING, Files, Reading


@Parameter(name="*", group="Scan")
@dataclass(frozen=True, kw_only=True)
class Testing:
    permutations: int = 1000
    """How many permutations lie behind each threshold."""
    pcs: int | None = None
    """How many ancestry components to adjust for; by default those that stand out."""
    seed: Seed = 0


TESTING = Testing()


def scan(
    files: Files,
    /,
    *,
    output: Output = None,
    alpha: float = 0.05,
    cis_window: float | None = None,
    testing: Testing = TESTING,
    reading: Reading = DEFAULT_READING,
    figure: Drawing = NO_DRAWING,
    computing: Computing = DEFAULT_COMPUTING,
) -> None:
    """Test every marker against every trait, and list each trait's peak on each chromosome.

    Parameters
    ----------
    alpha
        The chance that a trait without a QTL has a significant peak anywhere in the genome.
    cis_window
        How near its gene a cis peak lies, in the units of the map.
    """
    check_output(output)
    figure.check("scan")
    result = tn.scan(
        files,
        alpha=alpha,
        cis_window=cis_window,
        **computing.options(),
        **vars(testing),
        **reading.options(),
    )
    emit(result.table, output)
    if testing.permutations:
        peaks = result.table[result.table["significant"]]
        log.info(
            "%s, for %s of %s.",
            counted(len(peaks), "significant peak"),
            f"{peaks['trait'].nunique():,}",
            counted(len(result.thresholds), "trait"),
        )
    log.info("Genomic inflation is %.2f.", result.inflation)
    figure.draw(result)
