"""The options of `genes`, which docs/genes.md describes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import pandas as pd

from traitnet._core.names import Names
from traitnet._core.parallel import WorkerOptions
from traitnet.io.options import TableOptions, TableSource


class GeneOptions(TableOptions, WorkerOptions, total=False):
    variants: TableSource | Sequence[TableSource]
    annotations: TableSource
    expression: TableSource
    status: str
    control: Names
    sequenced: TableSource | Sequence[str]
    gene_column: str
    score: str
    frequency: str
    keep_failed: bool
    expression_scale: Literal["log", "counts"]

    max_maf: float
    pcs: int | None
    mean_shifts: bool
    weights: TableSource | Mapping[str, float] | pd.Series
    network: TableSource | Iterable[tuple[str, str]]
    causal_genes: int | TableSource | Mapping[int, float] | pd.Series | range
    permutations: int
    seed: int
