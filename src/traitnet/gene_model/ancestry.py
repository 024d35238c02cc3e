"""Ancestry components of a cohort, from one common variant in each gene."""

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, counted, log, require_whole
from traitnet.data.cohort import Cohort
from traitnet.genetics.ancestry import FEWEST_MARKERS, MOST_COMPONENTS, principal_components

_MOST_MARKERS, _MOST_CELLS = 4000, 50_000_000


def ancestry_of(cohort: Cohort, pcs: int | None, seed: int) -> dict[str, Floats]:
    """Components by name, each (people,): `pcs` of them, or as many as stand out from noise."""
    require_whole("--pcs", pcs or 0, 0, MOST_COMPONENTS)
    variants, n = cohort.variants, len(cohort.samples)
    if variants is None or variants.somatic:
        if pcs:
            raise InputError(f"--pcs is {pcs}, but ancestry needs inherited genotypes. Omit it.")
        return {}
    common = np.flatnonzero(variants.marker)
    markers = np.sort(common[np.unique(variants.gene[common], return_index=True)[1]])
    if pcs == 0 or (pcs is None and len(markers) < FEWEST_MARKERS):
        few = f"it takes {FEWEST_MARKERS} genes with a common variant, and there are {len(markers)}"
        log.info("Ancestry: not adjusted, as %s.", few if pcs is None else "--pcs is 0")
        return {}
    most = min(_MOST_MARKERS, _MOST_CELLS // n)
    carriers = variants.carriers.take(markers[:: -(-len(markers) // most) or 1])
    dosages = np.zeros((len(carriers.counts), n))
    dosages[np.repeat(np.arange(len(dosages)), carriers.counts), carriers.people] = carriers.copies
    components = principal_components(dosages, pcs, seed)
    if len(components):
        found = counted(len(components), "principal component")
        log.info("Ancestry: adjusting for %s of the genotypes (`--pcs 0` turns this off).", found)
    else:
        log.info("Ancestry: not adjusted, as no component of the genotypes stands out from noise.")
    return {f"ancestry PC{i}": component for i, component in enumerate(components, 1)}
