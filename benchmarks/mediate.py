"""`mediate` on simulated crosses, on SysGenSIM's, and on the yeast cross of docs/yeast.md."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REFERENCE, SEED, process, show

import traitnet as tn

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mediation_studies import study

QUICK = {"permutations": 200, "threads": 1}
CROSSES = {
    "300 F2": {},
    "110 haploids": {"n": 110, "ploidy": 1},
    "600 F2, noisy": {"n": 600, "noise": 0.8, "factors": 8},
    "24 traits": {"genes": 30, "hubs": 1, "chromosomes": 2},
}
MODES = {
    "All pairs": lambda made: {},
    "`--anchors`": lambda made: {"anchors": made.anchors},
    "`--target`": lambda made: {"target": made.total.index[-100:].tolist()},
}


def judged(made, mode):
    table = tn.mediate(made.read(), **MODES[mode](made), **QUICK).table
    effect = made.truth(table)
    covered = (table["effect_low"] <= effect) & (effect <= table["effect_high"])
    return table.assign(true=effect != 0, next=made.truth(table, "direct") != 0, covered=covered)


def calibration():
    for mode in MODES:
        for name, sizes in CROSSES.items():
            table = pd.concat(judged(study(SEED + i, **sizes), mode) for i in range(5, 10))
            calls, direct = (table[table[x] > 0.9] for x in ("probability", "direct"))
            likely = table[table["probability"].between(0.5, 0.9)]
            shares = calls["true"], direct["next"], calls["covered"], likely["true"]
            yield mode, name, len(calls), *(share.mean() for share in shares)


def drivers():
    """The likeliest candidate is true if it affects most of the hotspot's targets."""
    rows = []
    for sizes in CROSSES.values():
        for made in (study(SEED + i, **sizes) for i in range(5, 10)):
            found = tn.mediate(made.read(), drivers=True, **QUICK)
            for best in found.table.dropna().drop_duplicates("marker").itertuples():
                effects = made.total.loc[best.source, found.members[best.marker]]
                rows.append((best.probability, (effects != 0).mean() > 0.5))
    table = pd.DataFrame(rows, columns=["probability", "true"])
    for span, some in table.groupby(
        pd.cut(table["probability"], [0, 0.2, 0.5, 0.9, 1]), observed=True
    ):
        yield str(span), len(some), some["true"].mean()


def shuffled():
    studies = [study(SEED + i, genes=150).shuffled(i) for i in range(20)]
    for mode, options in (MODES | {"`--drivers`": lambda made: {"drivers": True}}).items():
        tables = [tn.mediate(made.read(), **options(made), **QUICK).table for made in studies]
        yield mode, sum((table["probability"] > 0.9).any() for table in tables)


def sysgensim():
    for name in ("sparse-300", "dense-999"):
        folder = REFERENCE / "data/sysgensim" / name
        files = folder / "genotypes.tsv.gz", folder / "expression.tsv.gz"
        table = tn.mediate(files, genotypes="Q_*", anchors=folder / "anchors.tsv").table
        edges = pd.read_csv(folder / "edges.tsv", sep="\t")
        table = table.merge(edges, how="left").sort_values("direct", ascending=False)
        true = table["sign"].notna()
        precision = (true.cumsum() / np.arange(1, len(true) + 1))[true].sum() / len(edges)
        yield name, precision, (table["direct"] > 0.9).sum(), true[table["direct"] > 0.9].mean()


def yeast():
    folder = REFERENCE / "data/yeast-brem-eqtl"
    files = folder / "genotypes.tsv.gz", folder / "expression.tsv.gz"
    maps = [folder / "marker_positions.tsv", folder / "gene_positions.tsv"]
    known = pd.read_csv(folder / "yeastract_pairs.tsv.gz", sep="\t")
    table = tn.mediate(files, map=maps).table
    best = table[table["source"].isin(known["source"])][:100]
    flags = [word for file in maps for word in ("--map", file)]
    yield len(best.merge(known)), *process("-m", "traitnet", "mediate", *files, *flags)


def main():
    header = ["Mode", "Cross", "Calls", "True", "Direct: true", "Covered", "True, from 0.5 to 0.9"]
    show("Mediation: probabilities above 0.9", header, calibration())
    show("Mediation: drivers", ["Probability", "Hotspots", "True"], drivers())
    show("Mediation: shuffled genotypes", ["Mode", "Runs of 20 with a call"], shuffled())
    show("Mediation: direct effects", ["Study", "Average precision", "Calls", "True"], sysgensim())
    show("Mediation: all pairs in yeast", ["Of 100 in YEASTRACT", "Seconds", "MB"], yeast())
