"""The options of `genes`, which docs/genes.md describes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import pandas as pd

from traitnet.formats.options import Names, TableSource
from traitnet.parallel import WorkerOptions


class GeneOptions(WorkerOptions, total=False):
    variants: TableSource | Sequence[TableSource]
    annotations: TableSource
    expression: TableSource
    status: str
    case: Names
    control: Names
    covariates: Names
    sequenced: TableSource | Sequence[str]
    gene_column: str
    score: str
    frequency: str
    keep_failed: bool
    expression_scale: Literal["log", "counts"]

    id: Names
    id_map: TableSource | Mapping[str, str]
    missing: Names
    discrete: Names
    continuous: Names
    drop: Names
    sheet: str
    samples_in: Literal["rows", "columns"]
    decimal: Literal[".", ","]

    max_maf: float
    pcs: int | None
    mean_shifts: bool
    weights: TableSource | Mapping[str, float] | pd.Series
    network: TableSource | Iterable[tuple[str, str]]
    causal_genes: int | TableSource | Mapping[int, float] | pd.Series | range
    permutations: int
    seed: int
