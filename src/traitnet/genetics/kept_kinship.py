"""Kinship that stays with a dataset once the markers behind it have gone."""

from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Singles
from traitnet._core.errors import InputError, listing
from traitnet.data.dataset import Dataset
from traitnet.data.genome import KeptKinship

_STORED = "<f4"


def with_kept_kinship(data: Dataset, kinship: Singles) -> Dataset:
    """The data with their kinship, which goes by id. Individuals without one are numbered."""
    samples = data.samples or tuple(str(row) for row in range(1, len(data) + 1))
    triangle = kinship[np.tri(len(data), dtype=bool)].astype(_STORED).tobytes()
    genome = replace(data.genome, kinship=KeptKinship(samples, triangle))
    return replace(data, samples=samples, genome=genome)


def kept_kinship(data: Dataset, kept: KeptKinship) -> Singles:
    """(individuals, individuals), in the order of the data."""
    places = {name: i for i, name in enumerate(kept.samples)}
    samples = data.samples or ("those without ids",)
    if strangers := [name for name in samples if name not in places]:
        raise InputError(
            f"The kinship that `select` saved does not have {listing(strangers)}. Select again "
            "from all the individuals, with the ids that they now have, or add --no-kinship."
        )
    lower = np.tri(len(places), dtype=bool)
    matrix = np.zeros(lower.shape, dtype=np.float32)
    matrix[lower] = matrix.T[lower] = np.frombuffer(kept.triangle, _STORED)
    rows = [places[name] for name in samples]
    return matrix[np.ix_(rows, rows)]
