"""The options of `scan` and `select`, which docs/scan.md describes."""

from traitnet._core.parallel import WorkerOptions
from traitnet.io.options import ReadOptions


class _SharedOptions(ReadOptions, WorkerOptions, total=False):
    permutations: int
    alpha: float
    pcs: int | None
    seed: int


class ScanOptions(_SharedOptions, total=False):
    cis_window: float | None


class SelectOptions(_SharedOptions, total=False):
    size: int | None
    linkage: float
