"""Quasi-random points: rank-1 lattices, of which each island takes a randomly shifted copy."""

import math
from functools import cache

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.streams import random_stream

_SEARCHED = 24  # dimensions; later ones take the first candidate
_CANDIDATES = 32
_WEIGHT = 1.0  # small enough that pairs of dimensions count most


def strides(count: int, dimensions: int) -> Floats:
    """(dimensions,): point k is the fraction of k times these. `count` is prime."""
    searched = [_chosen(count, dimension)[0] for dimension in range(min(dimensions, _SEARCHED))]
    rest = random_stream(0, "strides", count).integers(1, count, dimensions - len(searched))
    return np.asarray(np.append(searched, rest) / count)


@cache
def _chosen(count: int, dimension: int) -> tuple[int, Floats]:
    """The stride that adds least to the worst-case error, and that error's terms so far."""
    earlier = _chosen(count, dimension - 1)[1] if dimension else np.ones(count)
    numbers = np.arange(count)
    terms = 1 + _WEIGHT * ((numbers / count - 0.5) ** 2 - 1 / 12)
    candidates = 1 + random_stream(0, "stride", count, dimension).permutation(count // 2)
    offers = terms[np.outer(candidates[:_CANDIDATES], numbers) % count]
    best = int((offers @ earlier).argmin()) if dimension else 0
    return int(candidates[best]), earlier * offers[best]


def next_prime(number: int) -> int:
    while any(number % factor == 0 for factor in range(2, math.isqrt(number) + 1)):
        number += 1
    return max(number, 2)
