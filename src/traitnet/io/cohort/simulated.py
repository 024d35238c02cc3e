"""A simulated cohort as a folder of files, with the truth beside the data."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from traitnet._core.files import PathLike, make_folder, replacing
from traitnet.data.cohort import Carriers
from traitnet.io.results import write_table
from traitnet.simulation.cohort import simulate_cohort

_HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{}
"""
_SPACING = 100


def write_simulated_cohort(
    folder: PathLike, *, samples: int = 600, genes: int = 1000, causal: int = 8, seed: int = 0
) -> pd.DataFrame:
    """Write samples.tsv, variants.vcf.gz, annotations.tsv, expression.tsv and truth.tsv.

    Returns the truth. The covariates are batch and age; ancestry must be found from the genotypes.
    """
    cohort = simulate_cohort(samples, genes, causal, seed)
    ids, names = cohort.samples["sample"].tolist(), cohort.truth["gene"].to_numpy()
    annotations = cohort.variants.assign(gene=names[cohort.variants["gene"]]).round(3)
    annotations.insert(0, "variant", [f"1:{_SPACING * (v + 1)}:C:T" for v in annotations.index])
    expression = pd.DataFrame(cohort.expression.round(2), pd.Index(names, name="gene"), ids)
    make_folder(folder)
    write_table(cohort.samples, Path(folder, "samples.tsv"))
    write_table(annotations, Path(folder, "annotations.tsv"))
    write_table(expression.reset_index(), Path(folder, "expression.tsv"))
    write_table(cohort.truth, Path(folder, "truth.tsv"))
    with (
        replacing(Path(folder, "variants.vcf.gz")) as scratch,
        scratch.open("wb") as stream,
        gzip.GzipFile("", "wb", 4, stream, mtime=0) as packed,
    ):
        packed.write(_HEADER.format("\t".join(ids)).encode())
        packed.writelines(_records(cohort.carriers, samples))
    return cohort.truth


def _records(carriers: Carriers, samples: int) -> Iterator[bytes]:
    spelt = np.array([b"\t0/0", b"\t0/1", b"\t1/1"])
    for v in range(len(carriers.counts)):
        entries, calls = slice(*carriers.first[v : v + 2]), np.full(samples, spelt[0])
        calls[carriers.people[entries]] = spelt[carriers.copies[entries]]
        yield b"1\t%d\t.\tC\tT\t.\tPASS\t.\tGT%b\n" % (_SPACING * (v + 1), calls.tobytes())
