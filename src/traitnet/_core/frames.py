"""Text columns and parsed numbers that behave alike on pandas 2 and 3.

On pandas 2, `dtype="str"` turns a missing value into the text "nan" or "None", so it is not used.
"""

from typing import Any

import numpy as np
import pandas as pd

# The dtype that pandas itself gives to text. Use it for cells that are text or missing already.
TEXT: Any = pd.Series([""]).dtype


def text_array(values: Any) -> Any:
    """A pandas array of `values` as text, in which missing values are NaN."""
    if isinstance(TEXT, pd.StringDtype):
        return pd.array(values, dtype=TEXT)
    return pd.array(pd.array(values, dtype="string").to_numpy(object, na_value=np.nan), dtype=TEXT)


# For `read_csv`. Before 3.1, pandas by default gets the last digit of some numbers wrong.
EXACT_NUMBERS: dict[str, Any] = (
    {"float_precision": "round_trip"}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    else {}
)
