"""Options that mean the same in several commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(show_default=False)]
Model = Annotated[Path, Parameter(help="A model: .json, .bif or .net.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]
Threads = Annotated[int | None, Parameter(help="How many cores to use; all by default.")]
Given = Annotated[
    tuple[str, ...],
    Parameter(
        show_default=False,
        help="Observe NODE=VALUE. Uncertain: `Tlr12=-1+-0.2`, `Q4=AA:0.9,AB:0.1`. Repeatable.",
    ),
]
Do = Annotated[
    tuple[str, ...],
    Parameter(show_default=False, help="Set NODE=VALUE, cut off from its parents. Repeatable."),
]
Spread = Annotated[float, Parameter(help="How many prior SDs to go from the mean.")]
Intervene = Annotated[
    bool, Parameter(show_default=False, help="Set the values instead of observing them.")
]


@Parameter(name="*", group="Large networks")
@dataclass(frozen=True, kw_only=True)
class Sampling:
    memory: str = "1GB"
    """The budget for exact tables. Past it, discrete states are sampled."""
    draws: int | None = None
    """How many states to sample; by default, up to 131,072."""
    seed: Seed = 0

    def options(self) -> dict[str, Any]:
        return vars(self)


@Parameter(name="*", group="Long runs")
@dataclass(frozen=True, kw_only=True)
class Computing:
    threads: Threads = None
    scheduler: str | None = None
    """The address of a Dask scheduler, to run on its workers instead."""
    checkpoint: Path | None = None
    """Keep finished work in this file, and go on from it after an interruption."""

    def options(self) -> dict[str, Any]:
        return vars(self)


DEFAULT_SAMPLING, DEFAULT_COMPUTING = Sampling(), Computing()
