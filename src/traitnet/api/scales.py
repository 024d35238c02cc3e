"""From the options of scale to the data on those scales."""

from collections.abc import Mapping
from typing import Any

from traitnet._core.errors import InputError, listing
from traitnet._core.names import as_list, matching
from traitnet.data.dataset import Dataset
from traitnet.data.transforms import Limits
from traitnet.learning.scales.automatic import on_suitable_scales
from traitnet.learning.scales.limits import limits_in
from traitnet.learning.scales.named import rescaled


def on_named_scales(data: Dataset, options: Mapping[str, Any]) -> Dataset:
    """The data with the columns that `log`, `rank_normal` and `discretise` name transformed."""
    logs, ranks = _named(data, options, "log"), _named(data, options, "rank_normal")
    bins = options.get("discretise")
    return rescaled(data, logs, ranks, bins) if logs or ranks or bins is not None else data


def on_model_scales(
    data: Dataset, options: Mapping[str, Any], automatic: bool
) -> tuple[Dataset, dict[str, Limits]]:
    """The data as a network takes them, and what each continuous column can be."""
    kept, scaled = _named(data, options, "as_is"), on_named_scales(data, options)
    if both := [data.variables[i].name for i in sorted(kept) if scaled.variables[i].transform]:
        raise InputError(
            f"--as-is keeps {listing(both)}, which --log or --rank-normal names too. Choose one."
        )
    return on_suitable_scales(scaled, kept) if automatic else scaled, limits_in(data)


def _named(data: Dataset, options: Mapping[str, Any], option: str) -> set[int]:
    patterns, place = as_list(options.get(option)), "--" + option.replace("_", "-")
    if not patterns:
        return set()
    if options.get("discretise") is not None:
        raise InputError(
            f"{place} does nothing beside --discretise, as quantiles are the same on any "
            "scale. Leave one out."
        )
    found = set(map(data.index, matching(patterns, data.names, place=f"the data, as {place} asks")))
    if all(data.variables[i].discrete for i in found):
        raise InputError(f"{place} is for continuous columns, and {listing(patterns)} is not.")
    return found
