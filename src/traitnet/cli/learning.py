"""The options of the commands that fit or learn a network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from traitnet.cli.options import Flag, Seed
from traitnet.cli.reading import Names

ModelOutput = Annotated[
    Path | None, Parameter(name=["--output", "-o"], help="Save the model, best as .json.")
]


def given(*groups: object, **others: object) -> dict[str, Any]:
    """The options that were given, as keywords for the API."""
    options = {name: value for group in groups for name, value in vars(group).items()} | others
    return {name: value for name, value in options.items() if value not in (None, ())}


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class Modelling:
    local: Literal["additive", "full", "dosage"] | None = None
    """A shift per genotype (default), a regression per combination, or one slope per SNP."""
    prior: float = 1.0
    """Imaginary sample size for smoothing. With 0: plain frequencies and least squares."""
    score: Literal["ebic", "bic", "aic", "bdeu", "k2", "bge"] | None = None
    """The measure of a network. The default, ebic, allows for the number of variables."""
    penalty: float | None = None
    """Multiplies the penalty of ebic, bic or aic."""
    iss: float | None = None
    """The imaginary sample size of bdeu and bge; 1 by default."""
    seed: Seed = 0


Prevalence = Annotated[
    float | None,
    Parameter(help="The outcome's share in the population, to correct a case/control sample."),
]
Components = Annotated[
    int | None,
    Parameter(help="Ancestry components to adjust for; by default as many as are needed. 0: none."),
]


@Parameter(name="*", group="Transforms")
@dataclass(frozen=True, kw_only=True)
class Rescaling:
    log: Names = ()
    """Model these columns by their logarithms."""
    rank_normal: Names = ()
    """Model these columns by the normal scores of their ranks."""
    discretise: int | None = None
    """Cut every continuous column into this many quantiles; 3 is a good choice."""


@Parameter(name="*", group="Search")
@dataclass(frozen=True, kw_only=True)
class Searching:
    method: Literal["order", "hc", "tabu", "anneal", "beam", "exact", "pc", "mcmc"] = "order"
    """How to search."""
    bootstrap: int | None = None
    """Learn from this many resamples too, for support on edges and intervals on effects."""
    cutoff: float | None = None
    """Report the edges that reach this support, instead of the best single network."""
    restarts: int | None = None
    """How many times to escape from a local optimum."""
    width: int | None = None
    """The length of the tabu list, or the width of the beam; 10 by default."""
    alpha: Names = ()
    """The significance level of pc, 0.01 by default. Several, or 0.001:0.1, make an ensemble."""
    test: Literal["mi", "x2", "zf", "cor"] | None = None
    """The test of pc; by default mi, the likelihood ratio."""
    chains: int | None = None
    """The chains of mcmc; 4 by default."""
    steps: int | None = None
    """The steps of each chain."""
    members: int | None = None
    """How many graphs mcmc keeps; 500 by default."""


@Parameter(name="*", group="Constraints")
@dataclass(frozen=True, kw_only=True)
class Constraining:
    require: Names = ()
    """Edges that must be there: a table, the output of scan, or 'A->B'. Repeatable."""
    forbid: Names = ()
    """Edges that may not be there. Patterns such as 'rs*->age' work."""
    edge_odds: Path | None = None
    """A table of from, to and odds: how many times likelier than usual each edge is."""
    tier: Names = ()
    """Names or patterns, with commas. Repeat it, earliest first: no edge leads backwards."""
    max_parents: int | None = None
    """The most parents that a node may have."""
    max_genotype_parents: int | None = None
    """The most genotypes among them."""
    adjust: Flag = False
    """Make every covariate a parent of every trait."""
    no_genotype_edges: Flag = False
    """Leave out the edges among genotypes, which show linkage."""
    unconstrained: Flag = False
    """Ignore roles, so that a trait may be a parent of a genotype."""


MODELLING, RESCALING, SEARCHING, CONSTRAINING = (
    Modelling(),
    Rescaling(),
    Searching(),
    Constraining(),
)
