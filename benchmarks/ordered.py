"""How well `learn` finds networks with ordered traits, also where its assumptions do not hold."""

import numpy as np
import pandas as pd
from harness import SEED, show

import traitnet as tn

KINDS = "probit", "logistic", "rare", "unordered effects", "strong", "skewed"


def random_network(seed, kind="probit", samples=5000, nodes=15, ordered=6):
    """A study, the names of its traits with two to four grades, and its true edges."""
    random = np.random.default_rng(seed)
    graded, values, arcs = random.choice(nodes, ordered, replace=False).tolist(), [], []
    for node in range(nodes):
        if kind == "logistic" and node in graded:
            value = random.logistic(size=samples) / 1.7
        elif kind == "skewed":
            value = (random.gamma(4, size=samples) - 4) / 2
        else:
            value = random.normal(size=samples)
        for parent in random.choice(node, min(node, random.integers(1, 3)), replace=False):
            cause = values[parent]
            if kind == "unordered effects" and parent in graded:
                cause = random.permutation(5)[cause]
            size = random.uniform(0.3, 0.7) * (3 if kind == "strong" and node in graded else 1)
            value += size * random.choice([-1, 1]) * (cause - cause.mean()) / cause.std()
            arcs.append((parent, node))
        if node in graded:
            cuts = 1 + graded.index(node) % 3
            shares = (
                [0.95, 0.98, 0.995][:cuts]
                if kind == "rare"
                else np.arange(1, cuts + 1) / (cuts + 1)
            )
            value = np.searchsorted(np.quantile(value, shares), value)
        values.append(value)
    names = [f"x{number}" for number in random.permutation(nodes)]
    frame = pd.DataFrame(dict(zip(names, values, strict=True)))
    return frame, [names[node] for node in graded], [(names[a], names[b]) for a, b in arcs]


def accuracy():
    for kind in KINDS:
        scores = [
            [
                tn.compare(tn.learn(frame, threads=1, **{role: names}), edges).loc[
                    0, ["precision", "recall"]
                ]
                for role in ("ordered", "continuous")
            ]
            for frame, names, edges in (random_network(seed, kind) for seed in range(12))
        ]
        yield kind, *np.mean(np.array(scores, dtype=float), axis=0).ravel()


def weakly_linked(seed, nodes=8):
    """How to draw a study with strong and weak effects; its traits' names, and the yes/no ones."""
    random = np.random.default_rng(seed)
    binary, kinds = random.choice(nodes, 3, replace=False), random.random((nodes, nodes))
    sizes = [random.uniform(*ends, kinds.shape) for ends in ((0.4, 0.7), (0.08, 0.2))]
    slopes = np.select([kinds < 0.22, kinds < 0.55], sizes) * random.choice([-1, 1], kinds.shape)
    pulls, names = random.normal(0, 0.25, (nodes, 2)), [f"x{i}" for i in random.permutation(nodes)]

    def draw(count, stream, **setting):
        random = np.random.default_rng([seed, stream])
        covariates, values = random.normal(size=(2, count)), np.zeros((nodes, count))
        for i, name in enumerate(names):
            value = slopes[i] @ values + pulls[i] @ covariates
            if i in binary:
                value = value + random.logistic(size=count) / 1.7 > 0.2
            else:
                value += random.normal(size=count)
            values[i] = setting.get(name, value)
        return pd.DataFrame(np.vstack([values, covariates]).T, columns=[*names, "c0", "c1"])

    return draw, names, [names[i] for i in binary]


def contrasts():
    """Of each yes/no trait on each other trait, without tiers."""
    tables = []
    for draw, names, binary in map(weakly_linked, range(SEED, SEED + 30)):
        network = tn.learn(draw(800, 0), covariates="c*", ordered=binary, bootstrap=40, threads=1)
        for source in binary:
            high, low = (draw(100_000, 1, **{source: value}).mean() for value in (1, 0))
            table = tn.perturb(network, do={source: 1}, versus={source: 0}).table
            table = table.groupby("node").tail(1).set_index("node").assign(true=high - low)
            tables.append(table.loc[names].drop(source))
    found = pd.concat(tables)
    for real, rows in found.groupby(found["true"] != 0):
        covered = rows["true"].between(rows["change_low"], rows["change_high"])
        shares = covered, rows["change"].isna(), rows["change"] == 0
        yield "there" if real else "none", len(rows), *(100 * x.mean() for x in shares)


def main():
    header = ["Simulation", "Ordered: precision", "Recall", "Continuous: precision", "Recall"]
    show("Ordered traits", header, accuracy())
    header = ["True effect", "Contrasts", "Covered, %", "A range, %", "Exactly 0, %"]
    show("Contrasts without tiers", header, contrasts())
