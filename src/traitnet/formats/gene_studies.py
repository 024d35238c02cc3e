"""A gene study from its files to its ranking."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

from traitnet.data.cohort import Cohort
from traitnet.errors import InputError
from traitnet.formats.cohort.options import GeneOptions
from traitnet.formats.options import TableSource
from traitnet.formats.recipes import split
from traitnet.genes.ranking import GeneRanking

__all__ = ["Cohort", "GeneOptions", "GeneSource", "rank_genes"]

GeneSource = TableSource | Cohort

_FILES = ("samples", "variants", "annotations", "expression", "weights", "network")


def rank_genes(samples: GeneSource, options: Mapping[str, Any]) -> GeneRanking:
    # Imported here, since every command imports this module.
    from traitnet.formats.cohort import priors
    from traitnet.formats.cohort.study import read_cohort
    from traitnet.genes.rank import Settings, rank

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
