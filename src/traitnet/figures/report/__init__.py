"""One HTML file that a reader explores offline. Its parts load only when one is written."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from traitnet.errors import InputError
from traitnet.figures.kinds import check_path
from traitnet.files import PathLike, extension, write_bytes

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
    from traitnet.figures.report.genes import genes_page
    from traitnet.figures.report.network import network_page
    from traitnet.figures.report.sliders import Choices
    from traitnet.formats.networks import load
    from traitnet.formats.rankings import holds_ranking, load_ranking
    from traitnet.genes.ranking import GeneRanking
    from traitnet.inference.engine import Budget, parse_memory
    from traitnet.network.network import Network
    from traitnet.parallel import Workers

    check_path(file, "report", (".html", ".htm"))
    choices = Choices(sources, members, sd, Budget(parse_memory(memory), draws, seed))
    name = None
    if isinstance(source, str | os.PathLike):
        ranked = extension(source) == ".json" and holds_ranking(source)
        name, source = Path(source).name, load_ranking(source) if ranked else load(source)
    if isinstance(source, Network):
        if samples:
            raise InputError("--samples is for a report on genes: a model holds no individuals.")
        page = network_page(source, name, choices, Workers(threads))
    elif isinstance(source, GeneRanking):
        if sources or members is not None:
            raise InputError("--sources and --members are for a report on a network, not on genes.")
        page = genes_page(source, name, samples)
    else:
        raise InputError(
            f"Cannot report on a {type(source).__name__}. Give a network, the result of "
            "tn.rank_genes, or the path of either."
        )
    write_bytes(file, page.encode())
