"""One HTML file that a reader explores offline. Its parts load only when one is written."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from traitnet.errors import InputError
from traitnet.figures.kinds import check_path
from traitnet.files import PathLike, write_bytes

if TYPE_CHECKING:
    from traitnet.genes.ranking import GeneRanking
    from traitnet.network.network import Network


def report(
    source: Network | GeneRanking | PathLike,
    file: PathLike,
    *,
    sources: str | Sequence[str] | None = None,
    members: int | None = None,
    sd: float = 2.0,
    samples: bool = False,
    memory: str | float = "1GB",
    draws: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> None:
    """Write a page (.html) for a network, a ranking of genes, or the file that holds either.

    Each of `sources` (names or patterns) gets a slider that goes about `sd` prior SDs each way,
    with intervals from `members` networks of the ensemble. For a ranking, `samples` adds sample
    ids and each patient's values.
    """
    from traitnet.figures.report.network import network_page
    from traitnet.figures.report.sliders import Choices
    from traitnet.formats.networks import load
    from traitnet.inference.engine import Budget, parse_memory
    from traitnet.network.network import Network
    from traitnet.parallel import Workers

    check_path(file, "report", (".html", ".htm"))
    name = None
    if isinstance(source, str | Path):
        name, source = Path(source).name, load(source)
    if not isinstance(source, Network):
        raise InputError("Cannot")
    choices = Choices(sources, members, sd, Budget(parse_memory(memory), draws, seed))
    page = network_page(source, name, choices, Workers(threads))
    write_bytes(file, page.encode())
