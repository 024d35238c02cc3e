"""Tables of any format."""

from io import StringIO

import pandas as pd
from charset_normalizer import from_bytes

from traitnet.files import PathLike, read_bytes


def decode(content: bytes) -> str:
    return str(from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")


def read_cells(path: PathLike) -> pd.DataFrame:
    """Every cell as text, with the header as columns."""
    text = decode(read_bytes(path))
    separator = "\t" if "\t" in text.partition("\n")[0] else ","
    return pd.read_csv(StringIO(text), sep=separator, dtype=str, keep_default_na=False)
