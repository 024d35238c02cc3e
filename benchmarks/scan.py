"""`scan` beside R/qtl2's scan1 on the yeast cross of docs/yeast.md."""

import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

from harness import REFERENCE, RSCRIPT, seconds, show

import traitnet as tn


def timings():
    folder, theirs = REFERENCE / "data/yeast-brem-eqtl", None
    files = folder / "genotypes.tsv.gz", folder / "expression.tsv.gz"
    data = tn.read(files, map=folder / "marker_positions.tsv")
    with suppress(OSError, subprocess.CalledProcessError):
        command = [RSCRIPT, Path(__file__).with_suffix(".R"), folder]
        theirs, lod = map(float, subprocess.check_output(command, text=True).split())
        yield "R/qtl2's `scan1`, LODs", theirs, 1, f"{lod:.4f}"
    for job, permutations in (("LODs", 0), ("LODs and thresholds", 1000)):
        scan = partial(tn.scan, data, permutations=permutations, threads=1)
        ours = seconds(scan, 3)
        yield f"`scan`, {job}", ours, theirs and theirs / ours, f"{scan().table['lod'].max():.4f}"


def main():
    show("Scan", ["3,244 markers, 6,216 traits", "Seconds", "Ratio", "Highest LOD"], timings())
