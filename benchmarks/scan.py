"""`scan` beside R/qtl2's scan1 on the yeast cross of docs/yeast.md, and beside GEMMA in mice."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd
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


def command_seconds(folder, *words):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, one_thread = used(), os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    subprocess.run(words, cwd=folder, env=one_thread, capture_output=True, check=True)
    return used() - start


def mixed_timings(folder):
    """Whole commands. GEMMA's time for twenty is its kinship and twenty times its mean of two."""
    mice = REFERENCE / "data/hs-mice"
    table = pd.read_csv(mice / "traits.csv", index_col=0)
    traits = [name for name in table if "." in name and "Date" not in name][:20]
    kinship = each = None
    if shutil.which("gemma"):
        for suffix in ("bed", "bim"):
            shutil.copy(mice / f"mice.{suffix}", folder)
        family = pd.read_csv(mice / "mice.fam", sep=" ", header=None).iloc[:, :5]
        family = family.join(table[[traits[0], traits[10]]], on=1)
        family.to_csv(folder / "mice.fam", sep=" ", header=False, index=False, na_rep="NA")
        gemma = partial(command_seconds, folder, "gemma", "-bfile", "mice")
        kinship = gemma("-gk", "1")
        each = [gemma("-k", "output/result.cXX.txt", "-lmm", "1", "-n", n) for n in "12"]
    for count in (1, 20):
        words = "scan", mice / "mice.bed", mice / "traits.csv", "--traits", ",".join(traits[:count])
        words += "--permutations", "0", "--threads", "1"
        ours = command_seconds(folder, sys.executable, "-m", "traitnet", *words)
        theirs = each and kinship + (each[0] if count == 1 else count * sum(each) / 2)
        yield str(count), theirs, ours, theirs and theirs / ours


def main():
    show("Scan", ["3,244 markers, 6,216 traits", "Seconds", "Ratio", "Highest LOD"], timings())
    with tempfile.TemporaryDirectory() as folder:
        header = ["Traits of 1,814 mice at 10,346 markers", "GEMMA, seconds", "`scan`", "Ratio"]
        show("Mixed model", header, mixed_timings(Path(folder)))
