"""Simulated crosses of any design, as R/qtl2's files, with the truth beside them."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

FOUNDERS = {"ail3": 3, "riself4": 4, "risib4": 4, "genril5": 5, "dh6": 6, "magic19": 19}
FOUNDERS |= dict.fromkeys(["do", "hs", "risib8", "riself8", "genail8"], 8)
OUTBRED = ("f2", "ail", "ail3", "do", "hs", "genail8")
NO_X = ("riself", "riself4", "riself8", "magic19", "dh", "dh6")


class Bred(NamedTuple):
    control: str
    origins: dict  # by marker, (individuals, 2): each copy's founder
    traits: pd.DataFrame


def breed(folder, design, count=6, markers=8, autosomes=1, spacing=2.0, seed=0, traits=None):
    """`traits` makes a table from the origins and a generator. Odd individuals are male."""
    random, founders = np.random.default_rng(seed), FOUNDERS.get(design, 2)
    ids, male = [f"i{i}" for i in range(count)], np.arange(count) % 2 == 1
    info = _info(design, founders, count, random)
    chromosomes = [*map(str, range(1, autosomes + 1)), *["X"] * (design not in NO_X)]
    places, origins, alleles, calls = {}, {}, {}, {}
    for chromosome in chromosomes:
        copies, at = random.integers(founders, size=(count, 2)), 0.0
        for number in range(markers):
            name, gap = f"c{chromosome}m{number}", round(random.uniform(0.2, 1.8) * spacing, 2)
            at += gap
            switched = random.random((count, 2)) < gap / 100 * (2 if founders == 2 else 8)
            copies = np.where(switched, random.integers(founders, size=(count, 2)), copies)
            own = _allowed(copies, design, chromosome == "X", male, info)
            snp = np.arange(2) if founders == 2 else random.permutation(np.arange(founders) % 2)
            code = snp[own].sum(axis=1)
            if design not in OUTBRED and founders == 2 and design != "bc":
                code //= 2
            calls[name] = np.where(random.random(count) < 0.1, "-", np.array([*"AHB"])[code])
            alleles[name] = np.where(random.random(founders) < 0.03, "-", np.array([*"AB"])[snp])
            places[name], origins[name] = (chromosome, round(at, 2)), own
    table = traits(origins, random) if traits else {"y": random.normal(size=count)}
    tables = {
        "geno": pd.DataFrame(calls, ids),
        "gmap": pd.DataFrame(places, ["chr", "pos"]).T,
        "pheno": pd.DataFrame(table, ids),
        "covar": pd.DataFrame({"sex": np.where(male, "m", "f")}, ids),
    }
    if founders > 2:
        tables["founder_geno"] = pd.DataFrame(alleles, [*"ABCDEFGHIJKLMNOPQRS"][:founders])
    control = {
        "crosstype": design,
        "genotypes": {"A": 1, "H": 2, "B": 3},
        "na.strings": ["-", "NA"],
    }
    control |= {name: f"{name}.csv" for name in tables}
    control |= {"sex": {"covar": "sex", "f": "female", "m": "male"}}
    control |= {"x_chr": "X"} if "X" in chromosomes else {}
    if design in ("riself", "risib", "dh"):
        tables["geno"] = tables["geno"].replace("H", "B")
        control["genotypes"] = {"A": 1, "B": 2}
    if info is not None:
        tables["info"], control["cross_info"] = pd.DataFrame(info, ids), {"file": "info.csv"}
    folder.mkdir(exist_ok=True)
    for name, frame in tables.items():
        frame.rename(columns=lambda x: f"k{x}" if isinstance(x, int) else x).to_csv(
            folder / f"{name}.csv", index_label="marker" if name == "gmap" else "id"
        )
    (folder / "cross.json").write_text(json.dumps(control))
    return Bred(str(folder / "cross.json"), origins, tables["pheno"])


def _info(design, founders, count, random):
    generations = 4 + np.arange(count)[:, None] % 5
    if design in ("f2", "risib"):
        return np.arange(count)[:, None] // 2 % 2
    if design in ("do", "hs", "ail3", "dh6"):
        return generations
    if design == "ail":
        return np.hstack([generations, np.full((count, 1), 2)])
    if design.startswith("gen"):
        return np.hstack([generations, random.integers(1, 4, size=(count, founders))])
    if design.startswith("ri") and founders > 2:
        return np.array([random.permutation(founders) + 1 for _ in range(count)])
    return None


def _allowed(copies, design, on_x, male, info):
    copies = copies.copy()
    if design == "bc" or (design == "f2" and on_x):
        copies[:, 1] = 0 if design == "bc" else info[:, 0]
    if on_x and design in ("risib4", "risib8"):
        possible = info[:, [0, 1, 2, 0] if design == "risib4" else [0, 1, 2, 4, 5, 2, 0, 4]] - 1
        copies[:, 0] = possible[np.arange(len(copies)), copies[:, 0]]
    single = male & on_x if design in (*OUTBRED, "bc") else np.ones(len(copies), bool)
    copies[single, 1] = copies[single, 0]
    return copies
