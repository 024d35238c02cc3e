"""What is known of one column."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Final, Literal, Self

from numpy.typing import NDArray

from traitnet.data.scores import MarkerScores
from traitnet.data.transforms import Transform

Role = Literal["genotype", "covariate", "trait", "outcome"]
Origin = Literal["plink", "x_calls"]
SAMPLE_FILE: Final = "plink"
X_CALLS: Final = "x_calls"
ORIGINS = {SAMPLE_FILE: "PLINK's sample file", X_CALLS: "haploid calls on X"}

# float64 with NaN for a gap, or state numbers (int8 or int16) with MISSING for a gap.
Column = NDArray[Any]
MISSING = -1


@dataclass(frozen=True)
class Variable:
    name: str
    role: Role = "trait"
    states: tuple[str, ...] = ()  # empty for a continuous variable
    role_known: bool = False  # from the user or the file, rather than "trait" by default
    transform: Transform | None = None
    ancestry: bool = False  # a principal component of the genotypes, and so a parent of every trait
    factor: bool = False  # hidden, and estimated by `select` from the traits that it left out
    sex: bool = False  # tells who has one X chromosome
    x_only: bool = False  # a covariate that nobody asked for, which a scan uses on X alone
    origin: Origin | None = None  # of a column that came along with the genotypes
    case_guessed: bool = False  # that an outcome's second state is the case
    allele: str | None = None  # the one that a dosage counts
    other_allele: str | None = None  # the one that a dosage does not count
    partial_calls: int = 0  # left missing, as they only rule out one genotype
    haploid_calls: int = 0  # in the file, and coded as homozygous
    coded_by_sex: bool = False  # males' calls were made homozygous
    ordered: bool = False  # the states run from low to high
    liability: bool = False  # an ordered trait, which may have any parents and children
    remarks: tuple[str, ...] = ()  # for people to read
    ploidy: int = 2  # of a dosage: the most copies that an individual can have
    copies: tuple[float, float, float] | None = None  # of a model's marker: least, mean and most
    founders: tuple[str, ...] = ()  # of a locus whose column has their probabilities: founders.py
    scores: MarkerScores | None = None  # how it is computed from the markers; shared by its like

    @property
    def discrete(self) -> bool:
        return bool(self.states)

    @property
    def has_liability(self) -> bool:
        """Whether it is an outcome or an ordered trait."""
        return self.role == "outcome" or (self.liability and self.role == "trait" and self.discrete)

    @property
    def tabled(self) -> bool:
        """Whether it needs a table of probabilities, and so can have no continuous parent."""
        return self.discrete and not self.has_liability

    @property
    def is_response(self) -> bool:
        """Whether it is a trait or an outcome, rather than part of the background."""
        return self.role in ("trait", "outcome")

    def changed(self, **fields: Any) -> Self:
        """As `dataclasses.replace`, which would take most of the time of reading a wide table."""
        new = object.__new__(type(self))
        vars(new).update(vars(self), **fields)
        return new

    def remarked(self, remark: str) -> Self:
        return self.changed(remarks=(*self.remarks, remark))


def plain_variables(names: Iterable[str]) -> list[Variable]:
    """Variables of which only the names are known."""
    blank = Variable("")
    return [blank.changed(name=name) for name in names]
