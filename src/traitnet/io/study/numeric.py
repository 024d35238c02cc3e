"""Columns of numbers, a block at a time: which are discrete, and which values are unusable."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.cells import Entry, number_label
from traitnet.data.dataset import Column

FEW_VALUES = 5
_CELLS_AT_A_TIME = 2**17  # a block that stays in the processor's cache
_LARGEST = 1e60  # fourth powers must stay finite
_PREVIEW = 24


def from_numbers(entries: Sequence[Entry], types: Mapping[str, str]) -> Iterator[Entry]:
    """Each entry settled: discrete if it has a few whole values, unless asked to be continuous."""
    infinite: list[str] = []
    for some, block in blocks(entries):
        endless, lowest = np.zeros(len(some)), np.fmin.reduce(block, axis=None, initial=0)
        if lowest < -_LARGEST or np.fmax.reduce(block, axis=None, initial=0) > _LARGEST:
            # Among whole numbers, it is rather what R gives as the maximum of nothing.
            logged = (block > np.floor(block)).any(axis=1)
            for i in np.flatnonzero(logged & (np.isneginf(block).sum(axis=1) > 1)).tolist():
                raise InputError(
                    f"{some[i].variable.name} holds -inf several times. If that is the logarithm "
                    "of 0, these are its lowest values: take logs of the values plus a constant. "
                    "Otherwise add `--missing '*=-inf'`."
                )
            endless = np.isinf(block).sum(axis=1)
            block[np.isinf(block)] = np.nan
            for i, row in np.argwhere(np.abs(block) > _LARGEST).tolist():
                raise InputError(
                    f"{some[i].variable.name} has the value {block[i, row]:g}, and the limit is "
                    f"{_LARGEST:g}. Rescale the column, or add --missing for that value."
                )
        coded = _few_whole_values(block)
        for i, (variable, cells, *_) in enumerate(some):
            if endless[i]:
                infinite.append(variable.name)
                lost = counted(int(endless[i]), "infinite value")
                variable = variable.remarked(f"{lost} left missing")
            if i in coded and types.get(variable.name) != "continuous":
                states, column = coded[i]
                yield Entry(variable.changed(states=states), column, True)
            else:
                values = block[i] if endless[i] else np.asarray(cells, dtype=np.float64)
                yield Entry(variable, values, True)
    if infinite:
        log.warning("Infinite values are treated as missing in %s.", listing(infinite))


def blocks(entries: Sequence[Entry]) -> Iterator[tuple[Sequence[Entry], Floats]]:
    """Numeric entries a few at a time, with a (variables, individuals) copy of their cells."""
    step = max(1, _CELLS_AT_A_TIME // max(1, len(entries[0].column))) if entries else 1
    for start in range(0, len(entries), step):
        some = entries[start : start + step]
        yield some, np.array([entry.cells for entry in some], dtype=np.float64)


def _few_whole_values(block: Floats) -> dict[int, tuple[tuple[str, ...], Column]]:
    """The states and state numbers of those rows of the block that are discrete."""
    # The first few individuals rule out most quantities, which spares sorting them.
    candidates = np.flatnonzero(_levels(block[:, :_PREVIEW])[0])
    if not len(candidates):
        return {}
    values = block if len(candidates) == len(block) else block[candidates]
    few, levels = _levels(values)
    codes = -np.isnan(values).view(np.int8)
    for level in levels.T[1:]:
        if not np.isnan(level).all():
            codes += values >= level[:, None]
    return {
        int(candidates[i]): (_states(levels[i].tobytes()), codes[i])
        for i in np.flatnonzero(few & ~np.isnan(levels[:, 0])).tolist()
    }


def _levels(block: Floats) -> tuple[Bools, Floats]:
    """Which rows hold only a few whole numbers, and those numbers, padded with NaN."""
    ordered = np.sort(block, axis=1)
    new = np.empty(ordered.shape, dtype=bool)
    new[:, 0] = ~np.isnan(ordered[:, 0])
    np.greater(ordered[:, 1:], ordered[:, :-1], out=new[:, 1:])
    rows, places = np.divmod(np.flatnonzero(new), block.shape[1])
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    first = rank < FEW_VALUES
    levels = np.full((len(block), FEW_VALUES), np.nan)
    levels[rows[first], rank[first]] = ordered[rows[first], places[first]]
    few = np.bincount(rows, minlength=len(block)) <= FEW_VALUES
    return few & ~(levels > np.floor(levels)).any(axis=1), levels


@lru_cache(maxsize=256)
def _states(levels: bytes) -> tuple[str, ...]:
    return tuple(filter(None, map(number_label, np.frombuffer(levels).tolist())))
