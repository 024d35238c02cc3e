"""Time `read` beside `pandas.read_csv` on large tables, clean and as people save them.

    python benchmarks/reading.py [MEGABYTES]

Seconds are CPU time, the better of two. Memory is the peak that Python's allocator saw.
"""

import logging
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from traitnet.formats.study import read

REPEATS = 2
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


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(megabytes: float) -> None:
    logging.disable()
    tables = {
        "50 traits, a tenth the size": (megabytes / 10, "id", 50, "numbers"),
        "50 traits": (megabytes, "id", 50, "numbers"),
        "50 traits, European": (megabytes, "id", 50, "numbers"),
        "10,000 traits": (megabytes, "id", 10_000, "numbers"),
        "500 samples in columns": (megabytes, "gene", 500, "numbers"),
        "5,000 markers as 0/1/2": (megabytes, "id", 5000, "codes"),
        "5,000 markers as letters": (megabytes, "id", 5000, "letters"),
    }
    print("table\tpandas_s\tread_s\tratio\tread_mb")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, shape in tables.items():
            path.write_bytes(table(*shape))
            theirs = seconds(partial(pd.read_csv, path))
            if "European" in name:
                path.write_bytes(european(path.read_bytes()))
            ours = seconds(partial(read, path))
            memory = peak_megabytes(partial(read, path))
            print(
                f"{name}\t{theirs:.2f}\t{ours:.2f}\t{ours / theirs:.2f}\t{memory:.0f}", flush=True
            )
    random = np.random.default_rng(0)
    for rows, columns in ((700, 30), (200, 10_000)):
        frame = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("c")
        frame.iloc[:, : columns // 3] = random.integers(3, size=(rows, columns // 3))
        print(f"frame of {rows} x {columns:,}\t\t{seconds(partial(read, frame)):.4f}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 200)
