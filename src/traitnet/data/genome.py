"""The Genome: where markers and genes lie on both maps, and the design of a cross."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from traitnet.data.variable import Variable

Unit = Literal["bp", "Mb"]


class Locus(NamedTuple):
    chromosome: str | None = None
    physical: float | None = None
    unit: Unit | None = None  # of `physical`
    genetic: float | None = None  # in cM
    by_cm: bool = False  # results and --region go by the genetic map

    @property
    def position(self) -> float | None:
        return self.genetic if self.by_cm else self.physical

    @property
    def in_base_pairs(self) -> bool:
        return self.unit == "bp" and not self.by_cm


NOWHERE = Locus()


@dataclass(frozen=True)
class Cross:
    """The design, as far as the files declare it. R/qtl's files only say that there is one."""

    type: str | None = None  # as R/qtl2 names it: f2, bc, risib, do...
    codes: dict[str, str] = field(default_factory=dict)  # R/qtl2's code for each call, in order
    alleles: tuple[str, ...] = ()  # one for each founder
    founders: tuple[str, ...] = ()  # those whose genotypes are given
    # By marker, a digit for each founder: R/qtl2's code, and 0 for no call.
    founder_calls: dict[str, str] = field(default_factory=dict)
    # By individual, R/qtl2's cross_info: the direction, generations or order of founders.
    info: dict[str, tuple[int, ...]] = field(default_factory=dict)
    direction: str | None = None  # the covariate that gives an intercross's direction

    @property
    def inbred(self) -> bool:
        """Whether every individual is homozygous or haploid, so that sex does not bear on X."""
        return (self.type or "").startswith(("ri", "genril", "magic", "dh", "haploid"))


@dataclass(frozen=True, repr=False)
class KeptKinship:
    """The kinship of these individuals, from markers that the data no longer have."""

    samples: tuple[str, ...]
    triangle: bytes  # the lower one, row by row, as little-endian floats of four bytes

    def __post_init__(self) -> None:
        if len(self.triangle) != 2 * len(self.samples) * (len(self.samples) + 1):
            raise ValueError("the kinship needs a value for each pair of its individuals")


@dataclass(frozen=True)
class Genome:
    loci: Mapping[str, Locus] = field(default_factory=dict)  # by the name of a marker or trait
    cross: Cross | None = None
    kinship: KeptKinship | None = None
    # By id, how many replicates are behind each line's means, if the numbers differ.
    replicates: Mapping[str, float] = field(default_factory=dict, repr=False)

    def locus(self, name: str) -> Locus:
        return self.loci.get(name, NOWHERE)

    def keep(self, variables: Iterable[Variable]) -> "Genome":
        names, loci, cross = [variable.name for variable in variables], self.loci, self.cross
        if cross and (calls := cross.founder_calls):
            cross = replace(cross, founder_calls={x: calls[x] for x in names if x in calls})
        return replace(self, loci={name: loci[name] for name in names if name in loci}, cross=cross)
