"""Gene weights, a gene network, and a prior on the number of causal genes."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from os import PathLike

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, listing, log, require_range
from traitnet.data.cells import TextCells
from traitnet.gene_model.priors import Links
from traitnet.io.cohort.annotations.tables import numbers_of
from traitnet.io.tables import headings
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.ids import first_repeat
from traitnet.io.tables.numbers import is_number
from traitnet.io.tables.orientation import checked
from traitnet.io.tables.table import grid_of, open_table

_MOST_CAUSAL = 1_000_000
_RANGE = re.compile(r"(\d+)(?: *(?:-|\.\.|\N{EN DASH}) *(\d+))?")
_LINKED_GENE = re.compile(
    r"(?:gene|protein|node|symbol|interactor|preferredname|officialsymbolinteractor)[12ab]"
    r"|from|to|source|target"
)


def read_weights(source: object, decimal: str | None = None) -> dict[str, float]:
    weights = _pairs(source, "--weights", "gene and weight", decimal)
    for gene, weight in weights.items():
        if not 0 < weight < np.inf and weight == weight:
            raise InputError(
                f"--weights gives {gene} {weight:g}, but a weight must be finite and above 0."
            )
    return weights


def read_causal_genes(source: object, decimal: str | None = None) -> dict[int, float]:
    """From a number, a range such as 5-30, or a table of numbers and their probabilities."""
    if isinstance(source, range) and source:
        require_range("--causal-genes", max(source[0], source[-1]), 1, _MOST_CAUSAL)
        source = dict.fromkeys(source, 1.0)
    if isinstance(source, str | Integral) and (match := _RANGE.fullmatch(str(source))):
        low, high = sorted([int(match[1]), int(match[2] or match[1])])
        require_range("--causal-genes", high, 1, _MOST_CAUSAL)
        return dict.fromkeys(range(low, high + 1), 1.0)
    if isinstance(source, Real):
        raise InputError(f"--causal-genes is {source}, but must be a whole number from 1 up.")
    given = _pairs(source, "--causal-genes", "count and probability", decimal)
    for count, probability in given.items():
        if not count.isdecimal() or not 0 <= probability < np.inf:
            raise InputError(
                f"--causal-genes gives {count} the probability {probability:g}, but needs whole "
                "numbers and probabilities, neither below 0."
            )
    return {int(count): probability for count, probability in given.items()}


def read_links(source: object) -> Links:
    """Pairs, or the columns headed like gene1 and gene2, or else the first two that hold names."""
    if not isinstance(source, str | PathLike | pd.DataFrame):
        return [_link(pair) for pair in (source if isinstance(source, Iterable) else [source])]
    grid = grid_of(
        open_table(source), lambda name: bool(_LINKED_GENE.fullmatch(headings.key(name)))
    )
    headed = [i for i, name in enumerate(grid.header) if _LINKED_GENE.fullmatch(headings.key(name))]
    named = [i for i, cells in enumerate(grid.columns) if isinstance(cells, TextCells)]
    if str(source).lower().endswith(".sif"):
        named = named[::2]
    gene_columns = (headed if len(headed) > 1 else named)[:2]
    if len(gene_columns) < 2:
        raise InputError(
            f"--network needs two columns of genes, but {grid.source} has {listing(grid.header)}. "
            "Head them gene1 and gene2."
        )
    if others := [name for i, name in enumerate(grid.header) if i not in gene_columns]:
        log.info("%s: every row is a link, whatever its %s.", grid.source, listing(others, 3))
    # Without a header the first row is a link, and a header is one between no genes.
    one, other = ([*grid.text(i), grid.header[i]] for i in gene_columns)
    return list(zip(one, other, strict=True))


def _link(pair: object) -> tuple[str, str]:
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise InputError(
            f"--network holds {pair!r:.60}, but needs a table or pairs such as ('TP53', 'MDM2')."
        )
    return str(pair[0]), str(pair[1])


def _number(value: object, key: object, option: str) -> float:
    try:
        return np.nan if value is None or value is pd.NA else float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{option} gives {key} {value!r:.60}, but needs a number.") from None


def _pairs(source: object, option: str, what: str, decimal: str | None) -> dict[str, float]:
    if isinstance(source, Mapping | pd.Series):
        keys = [str(key) for key, _ in source.items()]
        if repeat := first_repeat(keys):
            raise InputError(f"{option} lists {keys[repeat[0]]!r} twice. Keep one.")
        return {str(key): _number(value, key, option) for key, value in source.items()}
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise InputError(
            f"{option} is {source!r:.60}, but needs a table, dict or series of {what}."
        )
    grid = checked(grid_of(open_table(source), lambda name: False, decimal))
    at = _pair_columns(grid)
    if len(at) != 2 or is_number(grid.header[at[1]]):
        raise InputError(
            f"{option} needs a header and two columns, {what}, but {grid.source} starts with "
            f"{listing(grid.header)}."
        )
    keys = grid.text(at[0])
    if repeat := first_repeat(keys):
        raise InputError(f"{grid.source} lists {keys[repeat[0]]!r} twice. Keep one row.")
    return dict(zip(keys, numbers_of(grid, at[1]).tolist(), strict=True))


def _pair_columns(grid: Grid) -> list[int]:
    keys = list(map(headings.key, grid.header))
    for pair in (("gene", "weight"), ("count", "probability")):
        if set(pair).issubset(keys):
            return [keys.index(key) for key in pair]
    return list(range(len(keys)))
