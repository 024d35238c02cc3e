"""The result of ranking genes."""

from dataclasses import dataclass

import pandas as pd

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


@dataclass(frozen=True, eq=False)
class GeneRanking:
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

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self.table.head(10)}"

    def _repr_html_(self) -> str:
        return f"<p>{self._heading()}</p>{self.table.head(20).to_html(index=False)}"

    def _heading(self) -> str:
        return f"{len(self.calls):,} of {len(self.table):,} genes called at q up to {CALL_LEVEL}"
