"""A gene study from its files to its ranking."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

from traitnet._core.errors import InputError
from traitnet.api.recipes import split
from traitnet.data.cohort import Cohort
from traitnet.gene_model.ranking import GeneRanking
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.options import TableSource

__all__ = ["Cohort", "GeneOptions", "GeneSource", "rank_genes"]

GeneSource = TableSource | Cohort

_FILES = ("samples", "variants", "annotations", "expression", "weights", "network")


def rank_genes(samples: GeneSource, options: Mapping[str, Any]) -> GeneRanking:
    # Imported here, since every command imports this module.
    from traitnet.gene_model.rank import Settings, rank
    from traitnet.io.cohort import priors
    from traitnet.io.cohort.read import read_cohort

    reading, workers, given = split(options, GeneOptions)
    given |= reading
    sources = {"samples": samples, **given}
    files = {f"{x} file": name for x in _FILES if (name := _base_names(sources.get(x)))}
    own = {name: given.pop(name) for name in Settings.__annotations__ if name in given}
    readers: dict[str, Any] = {
        "weights": priors.read_weights,
        "network": priors.read_links,
        "causal_genes": priors.read_causal_genes,
    }
    settings = Settings(
        **{x: readers[x](value) if x in readers else value for x, value in own.items()}
    )
    if not isinstance(samples, Cohort):
        samples = read_cohort(samples, cast(GeneOptions, given))
    elif given:
        raise InputError(f"{min(given)} is for reading files, but a Cohort holds its own data.")
    return rank(replace(samples, inputs=files | samples.inputs), settings, workers)


def _base_names(source: object) -> str:
    """Without folders, which are of no use to a reader elsewhere. Data in memory has no name."""
    several = source if isinstance(source, list | tuple) else [source]
    return ", ".join(Path(x).name for x in several if isinstance(x, str | PathLike))
