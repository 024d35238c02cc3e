"""Array types shared by every layer, even thinning, and aligned space."""

from collections.abc import Sequence
from math import prod
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Reals = NDArray[np.floating[Any]]  # of either precision
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_Items = TypeVar("_Items", bound=Sequence[Any] | NDArray[Any])


def thinned(items: _Items, most: int) -> _Items:
    """At most so many of the items, at equal steps from the first."""
    return cast(_Items, items[:: -(-len(items) // most) or 1])


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """They start at a line of the cache; a vector that straddles two takes twice as long."""
    size = prod(shape) * np.dtype(dtype).itemsize
    space = np.zeros(size + 64, np.uint8)
    return space[-space.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
