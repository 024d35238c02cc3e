"""`scan` beside R/qtl2's scan1 in yeast, GEMMA in mice, and PLINK 2 in simulated people."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REFERENCE, RSCRIPT, SEED, process, seconds, show

import traitnet as tn

PEOPLE, MARKERS = 2000, 300_000
PLAIN = "--permutations", "0", "--pcs", "0", "--no-kinship"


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


def write_people(prefix, markers, awkward=False):
    """Unlinked markers with frequencies from 0.05 to 0.5, and normal traits and covariates.

    An awkward study has 1% missing calls, an X chromosome, and frequencies down to 0.0005.
    """
    random, ids = np.random.default_rng(SEED), [f"p{i}" for i in range(PEOPLE)]
    homes = 1 + np.arange(markers) * (23 if awkward else 22) // markers
    male, codes = np.arange(PEOPLE) % 2 == 0, np.array([3, 2, 0, 1], np.uint8)
    with Path(f"{prefix}.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for some in np.array_split(homes[:, None], markers // 1000):
            evenly = random.random(some.shape, np.float32)
            chances = 0.5 * 0.001**evenly if awkward else 0.05 + 0.45 * evenly
            first, second = random.random((2, len(some), PEOPLE), np.float32) < chances
            copies = first.view(np.uint8) + np.where((some == 23) & male, first, second)
            if awkward:
                copies[random.random(copies.shape) < 0.01] = 3
            fours = codes[copies].reshape(-1, 4)
            bed.write(fours[:, 0] | fours[:, 1] << 2 | fours[:, 2] << 4 | fours[:, 3] << 6)
    positions = 3_000_000 + (np.arange(markers) - homes.searchsorted(homes)) * (
        2 * 10**9 // markers
    )
    names, on = (f"rs{i}" for i in range(markers)), np.where(homes == 23, "X", homes.astype(str))
    variants = map("{} {} 0 {} A G\n".format, on, names, positions)
    Path(f"{prefix}.bim").write_text("".join(variants))
    family = (f"{x} {x} 0 0 {(2 - m) * awkward} -9\n" for x, m in zip(ids, male, strict=True))
    Path(f"{prefix}.fam").write_text("".join(family))
    index = pd.MultiIndex.from_arrays([ids, ids], names=["FID", "IID"])
    for name, count, gaps in (("c", 10, 0), ("y", 10, 0), ("many", 100, 0), ("gaps", 10, 0.05)):
        table = pd.DataFrame(random.normal(size=(PEOPLE, count)), index).add_prefix(name)
        table = table.mask(random.random(table.shape) < gaps).round(5)
        table.to_csv(f"{prefix}.{name}.tsv", sep="\t", na_rep="NA")


def plink_seconds(folder, *words):
    words = "plink2", *words, "--threads", "1", "--out", "out"
    return command_seconds(folder, *words) if shutil.which("plink2") else None


def genome_wide_timings(folder):
    """Whole commands. PLINK fits one slope and writes every row; we fit two and give peaks."""

    def ours(study, traits, *options):
        files = (folder / f"{study}.{end}" for end in ("bed", f"{traits}.tsv", "c.tsv"))
        return process("-m", "traitnet", "scan", *files, "--covariates=c?", "--threads=1", *options)

    def theirs(study, traits):
        files = "--bfile", study, "--pheno", f"{study}.{traits}.tsv", "--covar", f"{study}.c.tsv"
        return plink_seconds(folder, *files, "--glm", "hide-covar")

    def row(job, peer, found):
        return job, peer, found[0], peer and peer / found[0], found[1]

    write_people(folder / "large", MARKERS)
    write_people(folder / "small", MARKERS // 10, awkward=True)
    ours("small", "y", "--permutations", "20", "--pcs", "0")  # compiles
    usual = theirs("large", "y")
    yield row("300,000 markers, 10 traits", usual, ours("large", "y", *PLAIN))
    yield row("100 traits", theirs("large", "many"), ours("large", "many", *PLAIN))
    yield row("10 traits, default settings", usual, ours("large", "y"))
    job = "30,000 markers with rare alleles, 1% missing calls and X"
    yield row(job, theirs("small", "y"), ours("small", "y", *PLAIN))
    job = "The same, with 5% of each trait missing"
    yield row(job, theirs("small", "gaps"), ours("small", "gaps", *PLAIN))
    for name, export in (("out.vcf", ()), ("out.vcf.gz", ("bgz",))) if usual else ():
        read = partial(process, "-c", "import sys, traitnet; traitnet.read(sys.argv[1])")
        for study in ("small", "large")[bool(export) :]:  # the small one compiles
            plink_seconds(folder, "--bfile", study, "--export", "vcf", *export)
            found = read(folder / name)
        job = f"Reading 300,000 markers from {name.removeprefix('out')}"
        yield row(job, plink_seconds(folder, "--vcf", name), found)


def main():
    show("Scan", ["3,244 markers, 6,216 traits", "Seconds", "Ratio", "Highest LOD"], timings())
    with tempfile.TemporaryDirectory() as folder:
        header = ["Traits of 1,814 mice at 10,346 markers", "GEMMA, seconds", "`scan`", "Ratio"]
        show("Mixed model", header, mixed_timings(Path(folder)))
    with tempfile.TemporaryDirectory() as folder:
        header = ["2,000 people, 10 covariates", "PLINK 2, seconds", "traitnet", "Ratio", "Peak MB"]
        show("Genome-wide", header, genome_wide_timings(Path(folder)))
