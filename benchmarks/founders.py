"""Whole scans on founder probabilities beside R/qtl2's, which takes about ten minutes."""

import pandas as pd
from harness import REFERENCE, peer, process, show

import traitnet as tn

STUDIES = {
    "MAGIC": ("arabmagic_tair9.zip", (), {}),
    "Diversity Outbred": ("do.zip", ("Sex", "log"), {"covariates": "Sex", "log": "WBC,NEUT"}),
}


def timings():
    for title, (name, arguments, options) in STUDIES.items():
        file = REFERENCE / "data/qtl2-populations" / name
        peaks = tn.scan(file, permutations=0, **options).table
        flags = [word for key, value in options.items() for word in (f"--{key}", value)]
        command = "-m", "traitnet", "scan", file, *flags
        ours, memory = process(*command, "--permutations", "0", "--threads", "1")
        if (found := peer("qtl2_scan.R", file, *arguments)) is None:
            yield title, ours, memory, None, None, None
            continue
        both = (
            pd.DataFrame(found["peaks"]).query("lod > 6").merge(peaks, on=["trait", "chromosome"])
        )
        theirs, apart = sum(found["seconds"].values()), (both["lod_y"] / both["lod_x"] - 1).abs()
        yield title, ours, memory, theirs, theirs / ours, f"{apart.max():.1%}"


def main():
    header = ["Study", "Seconds", "MB", "R/qtl2's seconds", "Ratio", "Largest difference in LOD"]
    show("Founder probabilities", header, timings())
