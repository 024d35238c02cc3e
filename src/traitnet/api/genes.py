"""A gene study from its files to its ranking."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from traitnet._core.errors import InputError
from traitnet._core.names import Names
from traitnet.api.options import WorkerOptions
from traitnet.api.public import public
from traitnet.api.settings import among, settings, stated, workers
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.options import TableOptions, TableSource

if TYPE_CHECKING:
    import pandas as pd

    from traitnet.data.cohort import Cohort
    from traitnet.gene_model.ranking import GeneRanking

_FILES = ("samples", "variants", "annotations", "expression", "weights", "network")
_TABLES = ("causal_genes", "sequenced")


@public(GeneOptions, TableOptions, WorkerOptions)
def rank_genes(
    samples: Union[TableSource, "Cohort"],
    *,
    variants: TableSource | Sequence[TableSource] | None = None,
    annotations: TableSource | None = None,
    expression: TableSource | None = None,
    covariates: Names | None = None,
    max_maf: float | None = None,
    pcs: int | None = None,
    weights: Union[TableSource, Mapping[str, float], "pd.Series[float]", None] = None,
    network: TableSource | Iterable[tuple[str, str]] | None = None,
    causal_genes: Union[
        int, range, TableSource, Mapping[int, float], "pd.Series[float]", None
    ] = None,
    mean_shifts: bool = False,
    permutations: int = 0,
    seed: int = 0,
    **options: Any,
) -> "GeneRanking":
    """Rank genes by how well their rare variants and outlying expression explain who is a case.

    Parameters
    ----------
    samples
        A table of ids, status and covariates, or a PLINK .fam file.
    covariates
        Columns to adjust for: names or patterns.
    max_maf
        Leave out commoner variants. Without it they are kept, with a small prior.
    weights
        A table of genes and their relative prior odds.
    network
        A table of linked genes. Neighbours of likely genes gain weight.
    causal_genes
        How many genes are causal: a range such as 5-30, or a table of count and probability.
    mean_shifts
        Take any difference in mean expression for a cause. Only if disease cannot alter it.
    permutations
        Check the calls against this many fits with status shuffled.
    case
        The value that marks a case, unless it is 1, case, affected or yes.
    drop
        Names in the expression table that are not genes.

    Returns
    -------
    GeneRanking
        `table` has every gene, best first, with its posterior probability `pip` and its `q`.
        `variants` and `patients` explain the leading ones; `dropped` says what was left out.

    Examples
    --------
    >>> folder, truth = tn.simulate("cohort", "exomes", samples=100, genes=40, causal=2)
    >>> ranking = tn.rank_genes(
    ...     "exomes/samples.tsv",
    ...     variants="exomes/variants.vcf.gz",
    ...     annotations="exomes/annotations.tsv",
    ...     expression="exomes/expression.tsv",
    ... )
    >>> len(ranking.table)
    40
    """
    options = stated(locals())
    from traitnet.data.cohort import Cohort
    from traitnet.gene_model.rank import Settings, rank
    from traitnet.io.cohort.priors import read_causal_genes, read_links, read_weights
    from traitnet.io.cohort.read import read_cohort
    from traitnet.io.tables.frames import as_pandas

    options |= {x: as_pandas(options[x]) for x in (*_FILES[1:], *_TABLES) if x in options}
    samples, decimal = as_pandas(samples), options.get("decimal")
    readers: dict[str, Any] = {
        "weights": partial(read_weights, decimal=decimal),
        "network": read_links,
        "causal_genes": partial(read_causal_genes, decimal=decimal),
    }
    priors = {name: read(options[name]) for name, read in readers.items() if name in options}
    choices, reading = settings(Settings, options, **priors), among(options, GeneOptions)
    if isinstance(samples, Cohort) and reading:
        raise InputError(f"{min(reading)} is for reading files, but a Cohort holds its own data.")
    cohort = samples if isinstance(samples, Cohort) else read_cohort(samples, reading)
    if max_maf is not None and cohort.variants is None:
        raise InputError("--max-maf is about --variants. Give that too.")
    if mean_shifts and cohort.expression is None:
        raise InputError("--mean-shifts is about --expression. Give that too.")
    files = {f"{x} file": name for x in _FILES if (name := _base_names(options.get(x)))}
    return rank(replace(cohort, inputs=files | cohort.inputs), choices, workers(options))


def _base_names(source: object) -> str:
    """Without folders, which are of no use to a reader elsewhere. Data in memory has no name."""
    several = source if isinstance(source, list | tuple) else [source]
    return ", ".join(Path(x).name for x in several if isinstance(x, str | os.PathLike))
