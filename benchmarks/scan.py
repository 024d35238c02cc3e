"""Time `scan` beside R/qtl2's scan1 on the yeast cross of docs/yeast.md, on one thread.

    OPENBLAS_NUM_THREADS=1 python benchmarks/scan.py FOLDER [RSCRIPT]

Seconds are CPU time, with the data already in memory. Ours are the best of three.
"""

import logging
import subprocess
import sys
import time
from pathlib import Path

import traitnet as tn

REPEATS = 3


def timed(data: tn.Dataset, permutations: int) -> tuple[float, float]:
    """The seconds, and the highest LOD."""
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        table = tn.scan(data, permutations=permutations, threads=1).table
        seconds.append(time.process_time() - start)
    return min(seconds), table["lod"].max()


def main(folder: Path, rscript: str = "Rscript") -> None:
    logging.disable(logging.WARNING)
    files = folder / "genotypes.tsv.gz", folder / "expression.tsv.gz"
    data = tn.read(files, map=folder / "marker_positions.tsv")
    command = [rscript, Path(__file__).with_suffix(".R"), folder]
    peer, lod = map(float, subprocess.check_output(command, text=True).split())
    print("job\tseconds\ttimes faster\thighest LOD")
    print(f"R/qtl2 scan1, LODs\t{peer:.2f}\t1\t{lod:.4f}")
    for job, permutations in (("LODs", 0), ("LODs and thresholds", 1000)):
        seconds, lod = timed(data, permutations)
        print(f"scan, {job}\t{seconds:.2f}\t{peer / seconds:.0f}\t{lod:.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
