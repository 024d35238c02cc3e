"""The Genome: where markers and genes lie on both maps, and the design of a cross."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Genome:
    loci: Mapping[str, Locus] = field(default_factory=dict)  # by the name of a marker or trait
    cross: Cross | None = None

    def locus(self, name: str) -> Locus:
        return self.loci.get(name, NOWHERE)

    def keep(self, variables: Iterable[Variable]) -> "Genome":
        loci = self.loci
        return Genome({v.name: loci[v.name] for v in variables if v.name in loci}, self.cross)
