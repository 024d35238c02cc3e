"""When a study's genotypes are founder probabilities: given as such, or computed from its calls."""

from collections.abc import Collection, Sequence

from traitnet.data.cells import Entry
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.founders import locus_variable
from traitnet.data.genome import Cross, Genome
from traitnet.genetics.chromosomes import x_chromosome
from traitnet.genetics.founders.probabilities import locus_of_cross, with_probabilities
from traitnet.io.options import ReadOptions
from traitnet.io.study.sex import with_one_copy


def wants_probabilities(options: ReadOptions, cross: Cross | None) -> bool:
    asked = options.get("probabilities")
    return cross is not None and len(cross.founders) > 2 if asked is None else asked


def as_loci(
    entries: Sequence[Entry],
    wanted: Collection[str],
    sex: Entry | None,
    samples: tuple[str, ...] | None,
    genome: Genome,
) -> list[Entry]:
    """The wanted entries, with probabilities for their calls. The other markers inform those."""
    kept = [entry for entry in entries if entry.variable.name in wanted]
    if all(e.variable.role != "genotype" or e.variable.founders for e in kept):
        return kept
    variables, columns, *_ = zip(*entries, strict=True)
    x = x_chromosome(variables, genome)
    males = with_one_copy(sex, x) if sex and x else None
    data = with_probabilities(Dataset(variables, columns, samples, genome), males, wanted)
    return [
        Entry(*x, True)
        for x in zip(data.variables, data.columns, strict=True)
        if x[0].name in wanted
    ]


def loci_for(variables: Sequence[Variable], options: ReadOptions, cross: Cross | None) -> set[str]:
    """The nodes of a model that new individuals' calls must give through the founders."""
    markers = [v for v in variables if v.role == "genotype" and v.discrete]
    if cross is None or len(cross.founders) <= 2:
        return {marker.name for marker in markers if options.get("probabilities")}
    states = locus_variable("", *locus_of_cross(cross)).states
    # A call has three states at most, so a node with more is a locus whoever its founders are.
    return {marker.name for marker in markers if marker.states == states or len(marker.states) > 3}
