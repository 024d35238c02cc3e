"""How near the default settings come to the truth, beside the peers."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REFERENCE, SEED, peer, show, tool, workload

import traitnet as tn


def learned(frame, **options):
    discrete = [name for name in frame if frame[name].dropna().mod(1).eq(0).all()]
    return tn.learn(
        frame, discrete=discrete, genotypes=[n for n in frame if n.startswith("snp")], **options
    )


def blanked(frame, seed):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.2)


def gaps(seeds=30):
    """With a fifth of the cells blank, 64% of the rows have both ends of an edge."""
    distances = []
    for seed in range(SEED, SEED + seeds):
        frame, truth = workload("eqtl", seed)
        tables = blanked(frame, seed), frame.head(round(0.64 * len(frame)))
        graphs = (list(learned(table).edges) for table in tables)
        distances.append([tool("evaluate").structure(edges, truth)["shd"] for edges in graphs])
    yield *np.mean(distances, axis=0), np.diff(distances).std(ddof=1) / seeds**0.5


def structures():
    evaluate, sims = (
        tool("evaluate"),
        [n for n in tool("make_workloads").WORKLOADS if n.startswith("sim")],
    )
    tabu, flop = ("bnlearn_search.R", "tabu"), ("flop_search.py", "bic2")
    for job, names, seeds, rival, plain in (
        ("sim, 25 nodes", sims[:6], 3, tabu, {}),
        ("sim, 50 nodes", sims[6:], 3, tabu, {}),
        ("gauss200_d4", ["gauss200_d4"], 3, flop, {"penalty": 2}),
        ("gauss200_d8", ["gauss200_d8"], 3, flop, {"penalty": 2}),
        ("eqtl", ["eqtl"], 5, None, {}),
        ("snp500", ["snp500"], 2, None, {}),
    ):
        runs = []
        for name in names:
            for seed in range(SEED, SEED + seeds):
                frame, truth = workload(name, seed)
                graphs = {"default": learned(frame).edges}
                if name != "snp500":
                    graphs["search"] = learned(frame, score="bic", **plain).edges
                    graphs["score"] = learned(frame, method="tabu").edges
                    graphs["holed"] = learned(blanked(frame, seed)).edges
                with tempfile.TemporaryDirectory() as folder:
                    frame.to_csv(Path(folder, "d.csv"), index=False)
                    if rival and (theirs := peer(rival[0], Path(folder, "d.csv"), rival[1])):
                        graphs["peer"] = list(map(tuple, theirs["edges"]))
                figures = {
                    key: evaluate.structure(list(edges), truth) for key, edges in graphs.items()
                }
                runs.append(
                    {key: own["shd"] for key, own in figures.items()}
                    | {"name": name, "recall": figures["default"]["recall"]}
                )
        table = pd.DataFrame(runs)
        recall = table.groupby("name")["recall"].mean()
        means = table.mean(numeric_only=True)
        span = f"{recall.min():.0%}" + (f" to {recall.max():.0%}" if len(names) > 1 else "")
        yield (
            job,
            *(means.get(key) for key in ("default", "peer", "search", "score", "holed")),
            span,
        )


def noise():
    def shuffled(frame, seed):
        return frame.apply(np.random.default_rng(seed).permutation)

    edges = [len(learned(shuffled(workload("eqtl", seed)[0], seed)).edges) for seed in range(10)]
    yield "Edges in shuffled eqtl, mean of 10", np.mean(edges)
    yeast = pd.read_csv(
        REFERENCE / "data/yeast-brem-eqtl/expression.tsv.gz", sep="\t", index_col=0
    ).T
    seeds = range(SEED, SEED + 5)
    edges = [
        len(tn.learn(shuffled(yeast.sample(1000, axis=1, random_state=s), s)).edges) for s in seeds
    ]
    yield "Edges in 112 x 1,000 shuffled yeast traits, most of 5", max(edges)
    supports = [
        tn.edges(learned(shuffled(workload(name, seed)[0], seed), bootstrap=200, cutoff=0.05))[
            "support"
        ].max()
        for name in ("eqtl", "apoe")
        for seed in seeds
    ]
    yield "Highest support in shuffled eqtl and apoe, 5 of each", np.nanmax(supports)

    covered = {"given": [], "do": []}
    for seed in range(SEED, SEED + 40):
        data, truth = tn.simulate("cross", seed=seed, design=["f2", "backcross"][seed % 2])
        network = tn.learn(data, bootstrap=200)
        for kind, hits in covered.items():
            found, real = (
                tn.perturb(n, **{kind: {"Gene1": -1}}).table.set_index(["node", "state"])
                for n in (network, truth)
            )
            change = real.query("relation == 'connected'").eval("after - before")
            hits += list(
                change.between(
                    *(found[f"change_{end}"].reindex(change.index) for end in ("low", "high"))
                )
            )
    for kind, hits in covered.items():
        yield (
            f"95% intervals that cover a true effect of `--{kind}`, 40 crosses, %",
            100 * np.mean(hits),
        )


def main():
    header = [
        "Data",
        "Default",
        "Peer",
        "Our search, plain BIC",
        "Tabu, our score",
        "20% blank",
        "Recall",
    ]
    show("Structural Hamming distance", header, structures())
    show("Gaps in eqtl", ["20% blank", "64% of the rows", "SE of the difference"], gaps())
    show("Noise and intervals", ["Check", "Result"], noise())
