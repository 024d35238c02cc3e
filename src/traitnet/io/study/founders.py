"""When a study's genotypes are founder probabilities: given as such, or computed from its calls."""

from collections.abc import Sequence

from traitnet.data.cells import Entry
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.founders import locus_variable
from traitnet.data.genome import Cross, Genome
from traitnet.genetics.chromosomes import x_markers
from traitnet.genetics.founders.probabilities import locus_of_cross, with_probabilities
from traitnet.io.options import ReadOptions
from traitnet.io.study.sex import code_x_by_sex, males_in


def wants_probabilities(options: ReadOptions, cross: Cross | None) -> bool:
    asked = options.get("probabilities")
    return cross is not None and len(cross.founders) > 2 if asked is None else asked


def as_loci(
    kept: Sequence[Entry],
    markers: Sequence[Entry],
    sex: Entry | None,
    samples: tuple[str, ...] | None,
    genome: Genome,
) -> list[Entry]:
    """`kept` with probabilities for calls. All of `markers` inform them, kept or not."""
    wanted = {e.variable.name for e in kept if e.variable.role == "genotype"}
    markers = [e for e in markers if e.variable.role == "genotype"]
    if all(entry.variable.founders for entry in markers):
        return list(kept)
    variables, columns, *_ = zip(*code_x_by_sex(markers, sex, genome), strict=True)
    data = Dataset(variables, columns, samples, genome)
    males = males_in(sex) if sex and x_markers(variables, genome) else None
    data = with_probabilities(data, males, wanted)
    found = {v.name: Entry(v, x, True) for v, x in zip(data.variables, data.columns, strict=True)}
    return [found.get(entry.variable.name, entry) for entry in kept]


def loci_for(variables: Sequence[Variable], options: ReadOptions, cross: Cross | None) -> set[str]:
    """The nodes of a model that new individuals' calls must give through the founders."""
    markers = [v for v in variables if v.role == "genotype" and v.discrete]
    if cross is None or len(cross.founders) <= 2:
        return {marker.name for marker in markers if options.get("probabilities")}
    states = locus_variable("", *locus_of_cross(cross)).states
    # A call has three states at most, so a node with more is a locus whoever its founders are.
    return {marker.name for marker in markers if marker.states == states or len(marker.states) > 3}
