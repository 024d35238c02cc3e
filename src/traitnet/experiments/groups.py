"""Traits that respond together along a sweep: the coordinated sub-pathways of Moharil et al."""

from collections import Counter

import numpy as np

from traitnet._core.arrays import Floats

_WEAKEST = 0.1  # prior SDs: a trait that never moves this far is in no group
_APART = 0.18  # curves of one shape are this far apart when one is 1.44 times the other


def response_groups(curves: Floats, direction: Floats) -> list[str | None]:
    """Label each row of (traits, points), changes in prior SDs, as "up 1", "down 2" and so on.

    Up means that the group rises along `direction`. Stronger groups have lower numbers.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist

    labels: list[str | None] = [None] * len(curves)
    moving = np.flatnonzero(np.abs(curves).max(axis=1, initial=0) >= _WEAKEST)
    curves = curves[moving]
    sizes = np.linalg.norm(curves, axis=1)
    clusters = np.ones(len(moving), dtype=int)
    if len(moving) > 1:
        distances = pdist(curves) / (sizes[:, None] + sizes)[~np.tri(len(moving), dtype=bool)]
        clusters = fcluster(linkage(distances, "average"), _APART, "distance")
    counts = np.maximum(np.bincount(clusters), 1)
    rises = np.bincount(clusters, curves @ (direction - direction.mean()))
    strengths = np.bincount(clusters, sizes) / counts
    numbers: Counter[str] = Counter()
    names = {}
    for cluster in sorted(set(clusters.tolist()), key=lambda cluster: -strengths[cluster]):
        side = "up" if rises[cluster] > 0 else "down"
        numbers[side] += 1
        names[cluster] = f"{side} {numbers[side]}"
    for trait, cluster in zip(moving, clusters.tolist(), strict=True):
        labels[trait] = names[cluster]
    return labels
