"""Data frames on disk: Parquet, and R's .rds and .rda."""

import warnings
from io import BytesIO
from typing import Any

import pandas as pd

from traitnet._core.errors import InputError, listing, unknown
from traitnet.io.extras import reading_as, require
from traitnet.io.text import check_size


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
