"""Columns that are weighted sums of markers, such as ancestry components."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class ScoredMarker:
    """A marker's dosage counts `allele`; without one it is the number that the data give.

    Calls that are neither count as their place among `states`.
    """

    name: str
    mean: float
    allele: str | None = None
    other_allele: str | None = None
    states: tuple[str, ...] = ()
    ploidy: int = 2


@dataclass(frozen=True, repr=False)
class MarkerScores:
    """Each named score is the sum of weight * (dosage - mean) over the markers."""

    markers: tuple[ScoredMarker, ...] = field(hash=False)
    weights: dict[str, tuple[float, ...]] = field(hash=False)

    def __post_init__(self) -> None:
        for name, weights in self.weights.items():
            if len(weights) != len(self.markers) or not any(weights):
                raise ValueError(f"{name} needs one weight for each marker, not all of them 0")


@dataclass(frozen=True, repr=False)
class Polygenic:
    """What a model keeps of the mixed model. Each mapping goes by the trait's name."""

    heritability: dict[str, tuple[float, float]]  # with its standard error
    scores: MarkerScores | None = None  # what the markers add, beyond the trait's parents
    variances: dict[str, float] = field(default_factory=dict)  # of those, in new individuals

    def __post_init__(self) -> None:
        scored = self.scores.weights.keys() if self.scores else set()
        if scored != self.variances.keys() or not all(x > 0 for x in self.variances.values()):
            raise ValueError("each polygenic score needs a variance above 0")


def polygenic_name(trait: str) -> str:
    return f"polygenic score of {trait}"
