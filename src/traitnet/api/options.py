"""The arguments that several public functions share. _core/options.py says how to declare one.

The options of reading are in io/, and those of the model and the search in learning/.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Union

from traitnet._core.files import PathLike
from traitnet._core.names import Names
from traitnet._core.options import Default
from traitnet.io.options import ReadOptions, TableOptions, TableSource

if TYPE_CHECKING:
    from traitnet.data.dataset import Dataset
    from traitnet.network.network import Network
    from traitnet.network.structure import Structure

Source = Union[TableSource, "Dataset"]
Data = Source | Sequence[Source]
Model = Union["Network", PathLike]
Graph = Union[TableSource, "Network", "Structure", Iterable[Sequence[str]]]
Findings = Mapping[str, Any] | Names

READING = TableOptions, ReadOptions
PERMUTATIONS, SCAN_ALPHA = 1000, 0.05
SD = 2.0

# For any parameter of this name that its function's docstring does not describe.
TEXTS = {
    "data": "Tables, R/qtl crosses, VCF or PLINK files, joined by sample id.",
    "model": "A model, or its file: .json, .bif or .net.",
    "seed": "The same seed gives the same result.",
    "given": "Observe NODE=VALUE. Uncertain: `Tlr12=-1+-0.2`, `Q4=AA:0.9,AB:0.1`.",
    "do": "Set NODE=VALUE, cut off from its parents.",
    "sd": "How many prior SDs a continuous node goes from its mean.",
    "intervene": "Set the values instead of observing them.",
    "permutations": "How many permutations lie behind each threshold.",
    "pcs": "How many ancestry components to adjust for; by default, those that stand out.",
    "threads": "How many cores to use; all by default.",
    "prevalence": "The outcome's share in the population, to correct a case/control sample.",
}


class ScaleOptions(TypedDict, total=False):
    """Transforms"""

    log: Names
    """Model these columns by their logarithms."""
    rank_normal: Names
    """Model these columns by the normal scores of their ranks."""


class TransformOptions(TypedDict, total=False):
    """Transforms"""

    as_is: Names
    """Keep these columns as they are, even if they are skewed or have wild values."""
    discretise: int
    """Cut every continuous column into this many quantiles; 3 is a good choice."""


class ConstraintOptions(TypedDict, total=False):
    """Constraints"""

    require: Graph | Sequence[Graph]
    """Edges that must be there: a table, the output of scan, or 'A->B'."""
    forbid: Graph | Sequence[Graph]
    """Edges that may not be there. Patterns such as 'rs*->age' work."""
    edge_odds: TableSource | Mapping[tuple[str, str], float]
    """A table of from, to and odds: how many times likelier each edge is. Or that of mediate."""
    tier: Sequence[Names]
    """Names or patterns, with commas, for each tier. Earliest first: no path leads backwards."""
    max_parents: int
    """The most parents that a node may have."""
    max_genotype_parents: int
    """The most genotypes among them."""
    adjust: bool
    """Make every covariate a parent of every trait."""
    no_genotype_edges: bool
    """Leave out the edges among genotypes, which show linkage."""
    unconstrained: bool
    """Ignore roles, so that a trait may be a parent of a genotype."""


class BudgetOptions(TypedDict, total=False):
    """Large networks"""

    memory: Annotated[str | float, Default("1GB")]
    """The budget for exact tables. Past it, discrete states are sampled."""
    draws: int
    """How many states to sample; by default, as many as the network's size allows."""


class WorkerOptions(TypedDict, total=False):
    """Long runs"""

    threads: int
    scheduler: str
    """The address of a Dask scheduler, to run on its workers instead."""
    checkpoint: PathLike
    """Keep finished work in this file, and go on from it after an interruption."""
