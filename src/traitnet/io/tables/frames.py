"""Data frames of other libraries, and on disk: Parquet, and R's .rds and .rda."""

import os
import warnings
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import pandas as pd

from traitnet._core.errors import InputError, listing, unknown
from traitnet.io.extras import reading_as, require
from traitnet.io.text import check_size


def as_pandas(source: Any) -> Any:
    """Another library's data frame, or an AnnData, as a pandas frame; anything else as it is."""
    if isinstance(source, str | os.PathLike | pd.DataFrame | list | tuple | Mapping | None):
        return source
    if hasattr(source, "obs") and hasattr(source, "to_df"):
        frame = source.obs if source.X is None else pd.concat([source.obs, source.to_df()], axis=1)
        counted = frame.index.equals(pd.RangeIndex(len(frame)).astype(str))  # for want of ids
        return frame.reset_index(drop=True) if counted else frame.rename_axis("id")
    if type(source).__module__.startswith("traitnet."):
        return source
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return source
    if frame.implementation.is_pandas_like():  # it may have ids in its index
        return frame.to_pandas()
    # Column by column, since polars would need pyarrow to make a pandas frame itself.
    return pd.DataFrame({column.name: _pandas_column(column) for column in frame.iter_columns()})


def _pandas_column(column: Any) -> Any:
    import narwhals

    if column.dtype.is_numeric() and not column.dtype.is_decimal():
        return column.to_numpy()
    if column.dtype == narwhals.Enum:
        return pd.Categorical(column.to_list(), list(column.dtype.categories), ordered=True)
    if column.dtype == narwhals.Categorical:
        ordered = narwhals.is_ordered_categorical(column)
        return column.to_pandas() if ordered else pd.Categorical(column.to_list())
    return pd.Series(column.to_list(), dtype=object)


def read_parquet(content: bytes, source: str) -> pd.DataFrame:
    parquet = require("pyarrow.parquet", "parquet", source)
    with reading_as("Parquet", source):
        size = parquet.read_metadata(BytesIO(content))
        check_size(f"{source}, once unpacked,", size.num_rows * size.num_columns * 2)
        return pd.read_parquet(BytesIO(content))


def read_r(content: bytes, source: str, name: str | None) -> pd.DataFrame:
    """The data frame or matrix of this name, or else the only one in the file."""
    rdata = require("rdata", "r", source)
    with reading_as("R data", source), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about R classes that it reads as plain lists
        found = _tables(rdata.conversion.convert(rdata.parser.parse_data(content)), "")
    if not found:
        raise InputError(
            f"{source} holds no data frame. Save one with saveRDS(), or a cross with write.cross()."
        )
    if len(found) == 1:
        return next(iter(found.values()))
    if name is None:
        raise InputError(f"{source} holds several tables: {listing(found)}. Choose with --sheet.")
    if name not in found:
        raise unknown("table", name, found, source)
    return found[name]


def _tables(value: Any, name: str) -> dict[str, pd.DataFrame]:
    if isinstance(value, dict) and not isinstance(value.get("geno"), dict):  # a list, not a cross
        inner = (_tables(v, f"{name}${key}".lstrip("$")) for key, v in value.items())
        return {key: table for tables in inner for key, table in tables.items()}
    if getattr(value, "ndim", 0) == 2 and hasattr(value, "to_pandas"):  # a matrix with names
        value = value.to_pandas().rename_axis(index=None, columns=None)
    return {name: value} if isinstance(value, pd.DataFrame) else {}
