"""Configurations of discrete parents. They are row-major: the last parent varies fastest."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from traitnet._core.errors import InputError

MAX_TABLE_CELLS = 2**26

# Every node's number of states, the positions of one node's parents, and their states or values.
Given = tuple[Sequence[int], Sequence[int], Mapping[int, Any]]


def configuration(sizes: Sequence[int], parents: Iterable[int], states: Mapping[int, Any]) -> Any:
    """The row of a node's table that these states of its parents select: a number or an array."""
    row = None
    for parent in parents:
        row = states[parent] if row is None else row * sizes[parent] + states[parent]
    return 0 if row is None else row


def check_table_size(name: str, sizes: Iterable[int]) -> None:
    """Refuse a node's table from its dimensions alone, before anything is allocated."""
    cells = math.prod(sizes)
    if cells > MAX_TABLE_CELLS:
        raise InputError(
            f"The table of {name} would have about 10^{math.log10(cells):.0f} cells, and the limit "
            f"is {MAX_TABLE_CELLS:,}. Give it fewer discrete parents."
        )
