"""The options that choose the model and the search."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypedDict

from traitnet._core.options import Default, defaults

Local = Literal["additive", "full", "dosage"]
ScoreName = Literal["ebic", "bic", "aic", "bdeu", "k2", "bge"]
Method = Literal["order", "hc", "tabu", "anneal", "beam", "exact", "pc", "mcmc"]


class ModelOptions(TypedDict, total=False):
    """Model"""

    local: Annotated[Local, Default("additive")]
    """A shift per genotype, a regression per combination, or one slope per SNP."""
    prior: Annotated[float, Default(1.0)]
    """Imaginary sample size for smoothing. With 0: plain frequencies and least squares."""
    score: Annotated[ScoreName, Default("ebic")]
    """The measure of a network. ebic allows for the number of variables."""
    penalty: Annotated[float, Default(1.0)]
    """Multiplies the penalty of ebic, bic or aic."""
    iss: Annotated[float, Default(1.0)]
    """The imaginary sample size of bdeu and bge."""


class SearchOptions(TypedDict, total=False):
    """Search"""

    method: Annotated[Method, Default("order")]
    """How to search."""
    bootstrap: Annotated[int, Default(0)]
    """Learn from this many resamples too, for support on edges and intervals on effects."""
    hidden: int
    """How many hidden factors move the traits; by default the data choose. 0: no hidden causes."""
    cutoff: float
    """Report the edges that reach this support, instead of the best single network."""
    restarts: int
    """How many times to escape from a local optimum; by default, as suits the method."""
    width: Annotated[int, Default(10)]
    """The length of the tabu list, or the width of the beam."""
    alpha: Annotated[float | str | Sequence[float | str], Default(0.01)]
    """The significance level of pc. Several, or a range such as 0.001:0.1, make an ensemble."""
    test: Annotated[Literal["mi", "x2", "zf", "cor"], Default("mi")]
    """The test of pc; mi is the likelihood ratio."""
    chains: Annotated[int, Default(4)]
    """The chains of mcmc."""
    steps: int
    """The steps of each chain."""
    members: Annotated[int, Default(500)]
    """How many graphs mcmc keeps."""


DEFAULTS = defaults(ModelOptions, SearchOptions)
