"""The result of ranking genes."""

from dataclasses import dataclass, field

import pandas as pd

from traitnet.data.display import Displayed

CALL_LEVEL = 0.1  # genes with a q-value up to this are called


@dataclass(frozen=True)
class Summary:
    """How the fit went, and what it learned."""

    cases: int
    controls: int
    covariates: list[str]
    converged: bool
    sweeps: int
    scans: int
    hit_log_odds: float  # what one hit adds to the log odds of being a case
    mechanisms: dict[str, float]  # the share of causal genes that act in each way
    shuffled_calls: list[int]  # the number of calls after each shuffle of status
    settings: dict[str, str | int | float | bool | None]
    version: str
    inputs: dict[str, str] = field(default_factory=dict)  # files, columns and scale


@dataclass(frozen=True, eq=False, repr=False)
class GeneRanking(Displayed):
    """`table` has every gene, best first. `variants` and `patients` explain the leading ones."""

    table: pd.DataFrame
    variants: pd.DataFrame
    patients: pd.DataFrame | None  # None if the result was saved without them
    dropped: pd.DataFrame
    summary: Summary

    @property
    def calls(self) -> pd.DataFrame:
        """The genes that are called at a false discovery rate of 10%."""
        return self.table[self.table["q"] <= CALL_LEVEL]

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return self._heading(), self.table.head(20)

    def _heading(self) -> str:
        return f"{len(self.calls):,} of {len(self.table):,} genes called at q up to {CALL_LEVEL}"
