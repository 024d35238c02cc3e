"""Array types shared by every layer, and even thinning."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Reals = NDArray[np.floating[Any]]  # of either precision
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

_Items = TypeVar("_Items", bound=Sequence[Any] | NDArray[Any])


def thinned(items: _Items, most: int) -> _Items:
    """At most so many of the items, at equal steps from the first."""
    return cast(_Items, items[:: -(-len(items) // most) or 1])
