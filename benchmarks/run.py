"""Print the tables of docs/performance.md: all of them, or the parts that are named.

    python benchmarks/run.py [PART...]   (see PARTS)

TRAITNET_REFERENCE names the folder of reference data and peers' timers, and RSCRIPT may name
Rscript. A peer that is not installed leaves its cells empty.
"""

import importlib
import logging
import os
import sys
from concurrent.futures import ProcessPoolExecutor

PARTS = (
    "commands",
    "inference",
    "screens",
    "learning",
    "accuracy",
    "hidden",
    "ordered",
    "scan",
    "mediate",
    "founders",
    "reading",
    "genes",
    "report",
)


def run(part):
    logging.disable(logging.WARNING)
    importlib.import_module(part).main()


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for part in sys.argv[1:] or PARTS:
        # A process each, or peak memory would include what earlier parts still hold.
        with ProcessPoolExecutor(1) as fresh:
            fresh.submit(run, part).result()
