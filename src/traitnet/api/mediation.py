"""Which trait carries a QTL's effect."""

from typing import TYPE_CHECKING, Any

from traitnet._core.errors import InputError
from traitnet._core.names import Names, as_list
from traitnet.api.options import (
    PERMUTATIONS,
    READING,
    SCAN_ALPHA,
    Data,
    ScaleOptions,
    WorkerOptions,
)
from traitnet.api.public import public
from traitnet.api.settings import dataset, settings, stated, workers
from traitnet.io.options import TableSource

if TYPE_CHECKING:
    from traitnet.mapping.mediation.mediate import Mediation


@public(*READING, ScaleOptions, WorkerOptions)
def mediate(
    *data: Data,
    target: Names | None = None,
    source: Names | None = None,
    anchors: TableSource | None = None,
    drivers: bool = False,
    genotypes: Names | None = None,
    covariates: Names | None = None,
    permutations: int = PERMUTATIONS,
    alpha: float = SCAN_ALPHA,
    cis_window: float | None = None,
    pcs: int | None = None,
    kinship: bool | None = None,
    seed: int = 0,
    **options: Any,
) -> "Mediation":
    """Find which trait carries a QTL's effect, and what each gene with a QTL of its own regulates.

    Parameters
    ----------
    target
        Rank the mediators of these traits' QTLs. With sources or anchors, list only these targets.
    source
        List the targets of these traits. Without it or a target, all pairs are tested.
    anchors
        A table of trait and marker: the markers that act on each source. By default, its cis peak.
    drivers
        Find the hotspots instead, and rank the genes that may drive each.
    alpha
        The chance of a false QTL for a trait, or of a false hotspot, anywhere in the genome.
    cis_window
        How near its gene a cis peak lies, in the units of the map.
    kinship
        Use a mixed model, or do not. By default it is used if the genotypes show relatives.

    Returns
    -------
    Mediation
        `table` has a row for each source and target, or for each hotspot and candidate, best first.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.mediate(data, target="Gene2").table.columns[:5].tolist()
    ['source', 'target', 'marker', 'probability', 'direct']
    """
    options = stated(locals())
    from traitnet.api.scales import on_named_scales
    from traitnet.io.networks.structures import read_anchors
    from traitnet.mapping.mediation.mediate import find_drivers, mediate
    from traitnet.mapping.scan import Scanning

    if drivers and (others := [x for x in ("target", "source", "anchors") if x in options]):
        raise InputError(f"--drivers looks at all traits, so it cannot go with --{others[0]}.")
    if empty := [x for x in ("target", "source") if x in options and not as_list(options[x])]:
        raise InputError(f"--{empty[0]} is an empty list. Name a trait, or leave it out for all.")
    if permutations == 0:
        raise InputError("--permutations is 0, but `mediate` needs them to tell what is a QTL.")
    scanning = settings(Scanning, options)
    pairs = None if anchors is None else read_anchors(anchors)
    study = on_named_scales(dataset(data, options), options)
    if drivers:
        return find_drivers(study, scanning, workers(options))
    return mediate(study, source, target, pairs, scanning, workers(options))
