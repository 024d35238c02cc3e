"""One HTML file that a reader explores offline. Its parts load only when one is written."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, extension, write_bytes
from traitnet.plotting.kinds import check_path

if TYPE_CHECKING:
    from traitnet.gene_model.ranking import GeneRanking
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
    from traitnet._core.parallel import Workers
    from traitnet.gene_model.ranking import GeneRanking
    from traitnet.inference.engine import Budget, parse_memory
    from traitnet.io.networks.formats import load
    from traitnet.io.rankings import holds_ranking, load_ranking
    from traitnet.network.network import Network
    from traitnet.reports.genes import genes_page
    from traitnet.reports.network import network_page
    from traitnet.reports.sliders import Choices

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
