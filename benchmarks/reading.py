"""`read` beside `pandas.read_csv` on large tables, clean and as people save them."""

import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import seconds, show

from traitnet.io.study.read import read

MEGABYTES = 200
DISTINCT_ROWS = 500


def table(megabytes: float, corner: str, width: int, kind: str) -> bytes:
    """A table with a name in the first cell of each row, and 1% of the other cells missing."""
    random = np.random.default_rng(0)
    shape = DISTINCT_ROWS, width
    if kind == "numbers":
        cells = random.normal(size=shape).round(5).astype(str)
    else:
        cells = random.choice(["0", "1", "2"] if kind == "codes" else ["AA", "AG", "GG"], shape)
    rows = [",".join(row) for row in np.where(random.random(shape) < 0.01, "NA", cells).tolist()]
    count = int(megabytes * 1e6 / (len(rows[0]) + 8))
    header = ",".join([corner, *(f"c{i}" for i in range(width))])
    return "\n".join([header, *(f"r{i},{rows[i % len(rows)]}" for i in range(count)), ""]).encode()


def european(content: bytes) -> bytes:
    """A byte-order mark, a title, semicolons, decimal commas and Windows line ends."""
    body = content.translate(bytes.maketrans(b",.", b";,")).replace(b"\n", b"\r\n")
    return b"\xef\xbb\xbfMy study\r\n\r\n" + body + b"\r\n"


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def timings(megabytes: float):
    tables = {
        "50 traits, a tenth the size": (megabytes / 10, "id", 50, "numbers"),
        "50 traits": (megabytes, "id", 50, "numbers"),
        "50 traits, European": (megabytes, "id", 50, "numbers"),
        "10,000 traits": (megabytes, "id", 10_000, "numbers"),
        "500 samples in columns": (megabytes, "gene", 500, "numbers"),
        "5,000 markers as 0/1/2": (megabytes, "id", 5000, "codes"),
        "5,000 markers as letters": (megabytes, "id", 5000, "letters"),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, shape in tables.items():
            path.write_bytes(table(*shape))
            theirs = seconds(partial(pd.read_csv, path), 2)
            if "European" in name:
                path.write_bytes(european(path.read_bytes()))
            ours = seconds(partial(read, path), 2)
            yield (
                name,
                ours,
                theirs,
                ours / theirs,
                peak_megabytes(partial(read, path)) if "50 " in name else None,
            )


def main() -> None:
    header = [f"{MEGABYTES} MB table", "Ours, s", "pandas, s", "Ratio", "Peak MB"]
    show("Reading", header, timings(MEGABYTES))
